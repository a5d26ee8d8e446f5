//! A layout as a tree: what is in each folder.

use std::collections::HashMap;
use std::sync::Arc;

use crate::folder::{is_name, split};
use crate::{Class, Entry, FileId, Kind, Layout, TreeError};

/// A folder of a layout, or with `None` the node's own.
pub(crate) type Parent = Option<FileId>;

#[derive(Debug)]
pub(crate) struct Index {
    layout: Arc<Layout>,
    parents: Vec<Parent>,
    /// Each list is sorted by name.
    children: HashMap<Parent, Vec<FileId>>,
}

impl Index {
    fn new(layout: &Arc<Layout>) -> Result<Self, String> {
        let mut folders = HashMap::from([("", None)]);
        let mut parents = Vec::with_capacity(layout.entries.len());
        let mut children: HashMap<Parent, Vec<FileId>> = HashMap::new();
        for (id, Entry { path, kind }) in (0..).map(FileId).zip(&layout.entries) {
            let Some(&parent) = folders.get(split(path).0).filter(|_| path.split('/').all(is_name))
            else {
                return Err(format!("{path:?} is in no folder that the layout lists before it"));
            };
            if *kind == Kind::Folder {
                folders.insert(path, Some(id));
            }
            parents.push(parent);
            children.entry(parent).or_default().push(id);
        }
        let path = |id: &FileId| &layout.entries[id.0 as usize].path;
        for list in children.values_mut() {
            list.sort_unstable_by_key(path);
            if let Some(pair) = list.windows(2).find(|pair| path(&pair[0]) == path(&pair[1])) {
                return Err(format!("the layout lists {:?} twice", path(&pair[0])));
            }
        }
        Ok(Self { layout: Arc::clone(layout), parents, children })
    }

    pub(crate) fn ids(&self) -> impl Iterator<Item = FileId> + use<> {
        (0..).map(FileId).take(self.parents.len())
    }

    pub(crate) fn entry(&self, id: FileId) -> &Entry {
        &self.layout.entries[id.0 as usize]
    }

    pub(crate) fn name(&self, id: FileId) -> &str {
        split(&self.entry(id).path).1
    }

    pub(crate) fn class(&self, id: FileId) -> Option<Class> {
        self.layout.class(id)
    }

    pub(crate) fn is_setting(&self, id: FileId) -> bool {
        self.class(id) == Some(Class::Setting)
    }

    pub(crate) fn parent(&self, id: FileId) -> Parent {
        self.parents[id.0 as usize]
    }

    pub(crate) fn children(&self, folder: Parent) -> &[FileId] {
        self.children.get(&folder).map_or(&[], Vec::as_slice)
    }

    pub(crate) fn child(&self, folder: Parent, name: &str) -> Option<FileId> {
        let children = self.children(folder);
        children.binary_search_by_key(&name, |&id| self.name(id)).ok().map(|at| children[at])
    }
}

/// One index for all nodes that share a layout.
#[derive(Debug, Default)]
pub(crate) struct Indexes(Vec<Arc<Index>>);

impl Indexes {
    /// Checks the node's name, and its layout if that is a new one.
    pub(crate) fn of(&mut self, node: &str, layout: &Arc<Layout>) -> Result<Arc<Index>, TreeError> {
        let refuse = |problem| TreeError::Layout { node: node.to_owned(), problem };
        if !is_name(node) || node.starts_with('.') || [crate::LIB, crate::FUSE].contains(&node) {
            return Err(refuse("a node's folder cannot have this name".to_owned()));
        }
        if let Some(index) = self.0.iter().find(|index| Arc::ptr_eq(&index.layout, layout)) {
            return Ok(Arc::clone(index));
        }
        let index = Arc::new(Index::new(layout).map_err(refuse)?);
        self.0.push(Arc::clone(&index));
        Ok(index)
    }
}
