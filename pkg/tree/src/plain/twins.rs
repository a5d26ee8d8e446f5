//! How a file changes while other programs use it.
//!
//! Writing in place lets a reader see half of a text, and can wipe out what an agent wrote a
//! microsecond before. Replacing by rename cuts off every program that keeps the file open. So a
//! file that changes gets a twin in the node's `.twins` folder. The new text goes into the twin, and
//! the two swap places in one step. The copy that is now hidden is still read for agents' writes,
//! and is brought up to date later, for those who have it open.
//!
//! Only a sensor whose text keeps its length is simply written in place.

use std::io;
use std::mem;
use std::os::unix::fs::{MetadataExt, fchown};

use super::inode::{Inode, open_to_read};
use super::{Place, Published, Tree, twin_name};
use crate::FileId;
use crate::folder::Opened;

/// A twin that nobody seems to read follows a busy sensor only once in this many ticks.
const UNWANTED_TICKS: u64 = 8;

impl Tree {
    /// Gives a file's text to its twin. Says no if that holds a write which is yet to be collected.
    ///
    /// A twin that is about to take the place of `shown` is made if need be, and gets its owner
    /// and mode, since a `chmod` lasts in sysfs.
    pub(super) fn write_twin(
        &mut self,
        place: &Place,
        id: FileId,
        shown: Option<&Opened>,
    ) -> io::Result<bool> {
        let (slot, name) = (&mut self.slots[id.0 as usize], twin_name(id));
        let mut writable = None;
        if let Some(twin) = &slot.twin {
            writable = twin.open_to_write(&place.twins, &name)?;
            if self.index.is_setting(id)
                && let Some(opened) = open_to_read(&place.twins, &name)?
                && twin.was_written(&Inode::read(&opened, &slot.text)?)
            {
                self.suspect(id);
                return Ok(false);
            }
        }
        let (twin, opened) = match (writable, shown) {
            (Some(opened), _) => (Inode::overwrite(&opened, &slot.text)?, opened),
            (None, Some(shown)) => {
                let opened = place.twins.force_file(&name, shown.mode(), &slot.text)?;
                (Inode::holding(&slot.text, &opened.metadata), opened)
            }
            (None, None) => return Ok(true),
        };
        slot.twin = Some(Box::new(twin));
        if let Some(shown) = shown {
            opened.ensure_mode(shown.mode())?;
            let owner = |opened: &Opened| (opened.metadata.uid(), opened.metadata.gid());
            if owner(&opened) != owner(shown) {
                // Only root may give a file away.
                let _ = fchown(&opened.file, Some(owner(shown).0), Some(owner(shown).1));
            }
        }
        Ok(true)
    }

    pub(super) fn swap(
        &mut self,
        place: &Place,
        id: FileId,
        published: &mut Published,
    ) -> io::Result<()> {
        let parent = self.parent_of(place, id, published)?;
        let (name, hidden_name) = (self.index.name(id), twin_name(id));
        let is_exchanged = place.twins.exchange(&hidden_name, &parent, name)?;
        if !is_exchanged {
            place.twins.rename(&hidden_name, &parent, name)?;
        }
        let slot = &mut self.slots[id.0 as usize];
        if let Some(twin) = &mut slot.twin {
            mem::swap(&mut slot.shown, twin);
        }
        slot.twin.take_if(|_| !is_exchanged);
        slot.swapped_in = Some(self.tick);
        Ok(())
    }

    /// Serves the programs that keep a file open. It comes last, when those that had only just
    /// opened the file are done with it.
    pub(super) fn update_twins(&mut self, place: &Place, published: &mut Published) {
        for id in mem::take(&mut self.behind) {
            let (slot, is_setting) = (&self.slots[id.0 as usize], self.index.is_setting(id));
            let Some(twin) = slot.twin.as_ref().filter(|twin| twin.text != slot.text) else {
                continue;
            };
            // Whoever has emptied it may yet write, and counts on finding it empty.
            if is_setting && twin.text.is_empty() {
                continue;
            }
            let is_time = if slot.swapped_in == Some(self.tick) {
                // Somebody may have opened it just before the swap. A write must not be lost, nor a
                // read get two lengths, and the slighter risk of mixed digits needs a reason.
                slot.is_held && !is_setting && twin.text.len() == slot.text.len()
            } else {
                let is_its_turn = (self.tick + u64::from(id.0)).is_multiple_of(UNWANTED_TICKS);
                slot.is_held || slot.written_in != Some(self.tick) || is_its_turn
            };
            let is_done = is_time
                && self
                    .write_twin(place, id, None)
                    .unwrap_or_else(|it| self.fail(id, it, published));
            if !is_done {
                self.behind.insert(id);
            }
        }
    }
}
