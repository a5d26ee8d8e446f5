//! Putting back what is missing from a tree, or is of the wrong kind.

use std::io;

use super::inode::Inode;
use super::watch::Spot;
use super::{Place, Published, TWINS, Tree};
use crate::FileId;
use crate::folder::{Folder, split};
use crate::index::Parent;

/// Among the twins, where no agent sees it half written.
const DRAFT: &str = "draft";

impl Tree {
    /// Opens the node's folders, making them again if need be.
    pub(super) fn enter(&mut self) -> io::Result<Place> {
        let (node, is_new) = self.root.folder().force_folder(&self.node)?;
        let (twins, are_twins_new) = node.force_folder(TWINS)?;
        if is_new || are_twins_new || self.is_scanning() {
            self.watch.add(Spot::Twins, &twins);
            self.take_up(None, &node, is_new);
        }
        Ok(Place { node, twins })
    }

    pub(super) fn mend_folder(
        &mut self,
        place: &Place,
        id: FileId,
        published: &mut Published,
    ) -> io::Result<Folder> {
        let parent = self.parent_of(place, id, published)?;
        let (folder, is_new) = parent.force_folder(self.index.name(id))?;
        published.restored.extend(is_new.then_some(id));
        self.take_up(Some(id), &folder, is_new);
        Ok(folder)
    }

    pub(super) fn mend_link(
        &mut self,
        place: &Place,
        id: FileId,
        target: &str,
        published: &mut Published,
    ) -> io::Result<()> {
        let is_new =
            self.parent_of(place, id, published)?.force_link(self.index.name(id), target)?;
        published.restored.extend(is_new.then_some(id));
        Ok(())
    }

    pub(super) fn put_back_file(
        &mut self,
        place: &Place,
        id: FileId,
        mode: u32,
        published: &mut Published,
    ) -> io::Result<()> {
        let parent = self.parent_of(place, id, published)?;
        let slot = &mut self.slots[id.0 as usize];
        let draft = place.twins.force_file(DRAFT, mode, &slot.text)?;
        place.twins.rename(DRAFT, &parent, self.index.name(id))?;
        slot.shown = Inode::holding(&slot.text, &draft.metadata);
        published.restored.push(id);
        Ok(())
    }

    /// Opens the folder that an entry is in, mending the way to it.
    pub(super) fn parent_of(
        &mut self,
        place: &Place,
        id: FileId,
        published: &mut Published,
    ) -> io::Result<Folder> {
        let found = place.node.folder(split(&self.index.entry(id).path).0)?;
        match (found.right(), self.index.parent(id)) {
            (Some(folder), _) => Ok(folder),
            (None, Some(parent)) => self.mend_folder(place, parent, published),
            (None, None) => Err(io::ErrorKind::NotFound.into()),
        }
    }

    /// Watches a folder. If it is not the one that was there before, all in it is in doubt.
    fn take_up(&mut self, id: Parent, folder: &Folder, is_new: bool) {
        if self.watch.add(Spot::Layout(id), folder) || is_new {
            self.due.extend(self.index.children(id));
        }
    }
}
