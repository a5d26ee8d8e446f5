//! The second half of a tick: making the files show what they should.

use std::collections::BTreeSet;
use std::io;
use std::mem;
use std::path::Path;
use std::sync::Arc;

use super::inode::{Inode, Text, open_to_read};
use super::{Place, Tree};
use crate::{Class, File, FileId, Files, Kind, TreeError};

/// inotify does not say who wrote. A file that the tree wrote itself is most likely written again,
/// and checked on that occasion, so it gets a look of its own only after this many quiet ticks.
const QUIET_TICKS: u64 = 4;

/// What [`Tree::publish`] did.
#[derive(Debug, Default)]
#[must_use = "it may hold an error"]
pub struct Published {
    /// The files that got a new text.
    pub written: Vec<FileId>,
    /// The entries that had been damaged or deleted. A folder stands for all that is in it.
    pub restored: Vec<FileId>,
    /// The first failure, such as a full disk. What has failed is tried again in the next tick.
    pub error: Option<TreeError>,
}

impl Tree {
    /// Writes the files whose text has changed, and restores what was damaged.
    ///
    /// A plain file cannot fail to be read. So while [`Files::read`] fails, a sensor is empty, which
    /// no program takes for a value, and any other file keeps its last text.
    pub fn publish<F: Files + ?Sized>(&mut self, files: &mut F) -> Published {
        self.take_changes(files);
        let (tick, slots) = (self.tick, &self.slots);
        self.due.extend(self.suspects.extract_if(.., |id| {
            slots[id.0 as usize].written_in.is_none_or(|then| tick - then >= QUIET_TICKS)
        }));
        let mut published = Published::default();
        if !self.due.is_empty() || !self.behind.is_empty() || self.is_scanning() {
            match self.enter() {
                Ok(place) => {
                    self.work_off_due(&place, &mut published);
                    self.update_twins(&place, &mut published);
                }
                Err(cause) => published.error = Some(self.root.trouble(&self.node, cause)),
            }
            self.watch.make_room();
        }
        let restored: BTreeSet<_> = mem::take(&mut published.restored).into_iter().collect();
        let is_topmost =
            |id: &FileId| self.index.parent(*id).is_none_or(|it| !restored.contains(&it));
        published.restored.extend(restored.iter().copied().filter(is_topmost));
        self.tick += 1;
        published
    }

    fn take_changes<F: Files + ?Sized>(&mut self, files: &mut F) {
        let mut changed = Vec::new();
        files.take_changed(&mut changed);
        if self.tick == 0 {
            changed = self.index.ids().collect();
        }
        // A setting that was written is read anew, whether or not the write changed anything.
        changed.extend(self.due.iter().filter(|&&id| self.index.is_setting(id)));
        let mut text = String::new();
        for id in changed {
            let Some(class) = self.index.class(id) else { continue };
            let slot = &mut self.slots[id.0 as usize];
            text.clear();
            match files.read(id, &mut text) {
                Ok(()) => slot.text = Text::from_slice(text.as_bytes()),
                Err(_) if class == Class::Sensor => slot.text.clear(),
                Err(_) => {}
            }
            if slot.text != slot.shown.text {
                self.due.insert(id);
            }
        }
    }

    fn work_off_due(&mut self, place: &Place, published: &mut Published) {
        let index = Arc::clone(&self.index);
        let mut left = BTreeSet::new();
        // Mending a folder makes more entries due, and each of those comes after it.
        while let Some(id) = self.due.pop_first() {
            let is_done = match &index.entry(id).kind {
                Kind::Folder => self.mend_folder(place, id, published).map(|_| true),
                Kind::Link(target) => self.mend_link(place, id, target, published).map(|()| true),
                Kind::File(file) => self.show(place, id, *file, published),
            };
            if !is_done.unwrap_or_else(|cause| self.fail(id, cause, published)) {
                left.insert(id);
            }
        }
        self.due = left;
    }

    /// Makes a file show its text. Says no if an agent is at work on it.
    fn show(
        &mut self,
        place: &Place,
        id: FileId,
        file: File,
        published: &mut Published,
    ) -> io::Result<bool> {
        if file.class == Class::Sensor && self.write_in_place(place, id)? {
            self.count_write(id, published);
            return Ok(true);
        }
        let Some(opened) = open_to_read(&place.node, &self.index.entry(id).path)? else {
            self.put_back_file(place, id, file.mode, published)?;
            self.count_write(id, published);
            return Ok(true);
        };
        let slot = &mut self.slots[id.0 as usize];
        let found = slot.shown.reread(&opened, &slot.text)?;
        if file.class != Class::Setting {
            published.restored.extend((found.text != slot.shown.text).then_some(id));
            slot.shown = found;
        } else if slot.shown.was_written(&found) || self.emptied.contains_key(&id) {
            self.suspect(id);
            return Ok(false);
        }
        if slot.shown.text == slot.text {
            self.behind.extend(slot.twin.is_some().then_some(id));
            return Ok(true);
        }
        if !self.write_twin(place, id, Some(&opened))? {
            return Ok(false);
        }
        self.swap(place, id, published)?;
        self.count_write(id, published);
        Ok(true)
    }

    /// Says no if the length changes, which a reader would see half done, or the file is damaged.
    fn write_in_place(&mut self, place: &Place, id: FileId) -> io::Result<bool> {
        let slot = &mut self.slots[id.0 as usize];
        if slot.text.len() == slot.shown.text.len()
            && slot.text != slot.shown.text
            && let Some(opened) =
                slot.shown.open_to_write(&place.node, &self.index.entry(id).path)?
            && Inode::read(&opened, &slot.text)?.text == slot.shown.text
        {
            slot.shown = Inode::overwrite(&opened, &slot.text)?;
            return Ok(true);
        }
        Ok(false)
    }

    fn count_write(&mut self, id: FileId, published: &mut Published) {
        published.written.push(id);
        self.slot(id).written_in = Some(self.tick);
        if self.slot(id).twin.is_some() {
            self.behind.insert(id);
        }
    }

    /// Notes a failure, and says that the work is not done.
    pub(super) fn fail(&self, id: FileId, cause: io::Error, published: &mut Published) -> bool {
        let path = Path::new(&self.node).join(&self.index.entry(id).path);
        published.error.get_or_insert_with(|| self.root.trouble(path, cause));
        false
    }
}
