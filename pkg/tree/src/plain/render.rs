//! Making a tree, or taking over the one that an earlier process left.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::Path;
use std::sync::Arc;

use rustix::fs::OFlags;

use super::collect::written_part;
use super::inode::{Inode, Text, open_to_read};
use super::watch::{Spot, Watch};
use super::{Slot, TWINS, Tree, Trees, twin_of};
use crate::folder::{Folder, Found};
use crate::index::Parent;
use crate::{Class, File, FileId, Files, Kind, TreeError, lock};

/// What [`Trees::open`] did and found.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Rendered {
    /// How many entries were missing: all, in a new tree.
    pub added: usize,
    /// The texts of the settings and counters that were there and not empty, in the layout's order.
    /// A setting may hold anything that an agent wrote while no emulator ran.
    pub kept: Vec<(FileId, String)>,
}

impl Trees {
    /// Adds what is missing of a node's tree, and changes no file that is there.
    ///
    /// The first [`Tree::publish`] brings all files in line with `files`, so continue from
    /// [`Rendered::kept`] before it.
    pub fn open<F: Files + ?Sized>(
        &self,
        node: &str,
        files: &F,
    ) -> Result<(Tree, Rendered), TreeError> {
        let index = lock(&self.indexes).of(node, files.layout())?;
        let tree = Tree {
            root: self.root.clone(),
            node: node.to_owned(),
            watch: Watch::new(&self.watcher, &index),
            slots: index.ids().map(|_| Slot::default()).collect(),
            tick: 0,
            scan_until: 0,
            // An agent may be faster than the watches.
            touched: index.ids().filter(|&id| index.is_setting(id)).map(|id| (id, 0)).collect(),
            emptied: BTreeMap::new(),
            suspects: BTreeSet::new(),
            due: BTreeSet::new(),
            behind: BTreeSet::new(),
            index,
        };
        let mut render = Render { tree, files, rendered: Rendered::default(), text: String::new() };
        render.node(self.root.folder())?;
        render.rendered.kept.sort_unstable();
        Ok((render.tree, render.rendered))
    }
}

struct Render<'a, F: ?Sized> {
    tree: Tree,
    files: &'a F,
    rendered: Rendered,
    text: String,
}

/// Why an entry could not be rendered.
enum Obstacle {
    Io(io::Error),
    Expected(&'static str),
}

impl From<io::Error> for Obstacle {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

impl<F: Files + ?Sized> Render<'_, F> {
    fn node(&mut self, root: &Folder) -> Result<(), TreeError> {
        let (node, is_new) =
            open_folder(root, &self.tree.node, false).map_err(|it| self.error("", it))?;
        self.twins(&node).map_err(|error| self.error(TWINS, error.into()))?;
        self.fill(None, &node, is_new)
    }

    /// Programs may still have the twins of an earlier process open.
    fn twins(&mut self, node: &Folder) -> io::Result<()> {
        let (twins, _) = node.force_folder(TWINS)?;
        self.tree.watch.add(Spot::Twins, &twins);
        for name in twins.names()? {
            if let Some(id) = twin_of(&name, &self.tree.index)
                && let Some(opened) = open_to_read(&twins, &name)?
            {
                self.tree.slot(id).twin = Some(Box::new(Inode::read(&opened, b"")?));
                self.tree.behind.insert(id);
            }
        }
        Ok(())
    }

    fn fill(&mut self, parent: Parent, folder: &Folder, is_new: bool) -> Result<(), TreeError> {
        let index = Arc::clone(&self.tree.index);
        for &id in index.children(parent) {
            let (entry, name) = (index.entry(id), index.name(id));
            let was_added = match &entry.kind {
                Kind::Folder => match open_folder(folder, name, is_new) {
                    Ok((inner, is_new)) => {
                        Ok(self.fill(Some(id), &inner, is_new).map(|()| is_new)?)
                    }
                    Err(obstacle) => Err(obstacle),
                },
                Kind::Link(target) => link(folder, name, target, is_new),
                Kind::File(file) => self.file(id, *file, folder, is_new),
            };
            let was_added = was_added.map_err(|obstacle| self.error(&entry.path, obstacle))?;
            self.rendered.added += usize::from(was_added);
        }
        self.tree.watch.add(Spot::Layout(parent), folder);
        Ok(())
    }

    fn file(
        &mut self,
        id: FileId,
        file: File,
        folder: &Folder,
        is_new: bool,
    ) -> Result<bool, Obstacle> {
        self.text.clear();
        if self.files.read(id, &mut self.text).is_err() {
            self.text.clear();
        }
        let (text, name) = (self.text.as_bytes(), self.tree.index.name(id));
        let slot = &mut self.tree.slots[id.0 as usize];
        slot.text = Text::from_slice(text);
        match if is_new { Found::Nothing } else { folder.file(name, OFlags::RDONLY)? } {
            Found::Wrong => Err(Obstacle::Expected("a plain file with no other name")),
            Found::Nothing => {
                slot.shown =
                    Inode::holding(text, &folder.make_file(name, file.mode, text)?.metadata);
                Ok(true)
            }
            Found::Right(opened) => {
                opened.ensure_mode(file.mode)?;
                slot.shown = Inode::read(&opened, text)?;
                let kept = written_part(b"", &slot.shown.text);
                if matches!(file.class, Class::Setting | Class::Counter) && !kept.is_empty() {
                    self.rendered.kept.push((id, String::from_utf8_lossy(kept).into_owned()));
                }
                Ok(false)
            }
        }
    }

    fn error(&self, path: &str, obstacle: Obstacle) -> TreeError {
        let Tree { root, node, .. } = &self.tree;
        let path = root.path().join(Path::new(node).join(path)).components().collect();
        match obstacle {
            Obstacle::Io(cause) => TreeError::Path { path, cause },
            Obstacle::Expected(expected) => {
                TreeError::WrongKind { node: node.clone(), path, expected }
            }
        }
    }
}

/// Says if it was added. In a new parent there is no need to look first.
fn open_folder(parent: &Folder, name: &str, is_new: bool) -> Result<(Folder, bool), Obstacle> {
    match if is_new { Found::Nothing } else { parent.folder(name)? } {
        Found::Right(folder) => Ok((folder, false)),
        Found::Nothing => Ok((parent.make_folder(name)?, true)),
        Found::Wrong => Err(Obstacle::Expected("a folder")),
    }
}

fn link(parent: &Folder, name: &str, target: &str, is_new: bool) -> Result<bool, Obstacle> {
    match if is_new { Found::Nothing } else { parent.link(name)? } {
        Found::Right(_) => Ok(parent.force_link(name, target)?),
        Found::Nothing => Ok(parent.make_link(name, target).map(|()| true)?),
        Found::Wrong => Err(Obstacle::Expected("a symbolic link")),
    }
}
