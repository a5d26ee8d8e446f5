//! The first half of a tick: what agents have written.

use std::io;
use std::mem;
use std::time::{Duration, Instant};

use super::inode::{Inode, open_to_read};
use super::{TWINS, Tree, twin_name};
use crate::folder::Folder;
use crate::sysfs::taken_part;
use crate::{Errno, FileId, Files};

/// A shell empties a file when it opens it, and writes when the command has its answer.
const REFILL_AFTER: Duration = Duration::from_secs(2);
/// Where watches cannot be relied on, every entry is looked at once in this many ticks.
const SCAN_TICKS: u64 = 8;

/// What an agent wrote to a setting.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Write {
    /// The setting.
    pub file: FileId,
    /// At most 4096 of them.
    pub bytes: Vec<u8>,
    /// What [`Files::write`] said.
    pub outcome: Result<(), Errno>,
}

/// A write that is yet to be applied.
struct Pending {
    modified: i64,
    bytes: Vec<u8>,
}

impl Tree {
    /// Gives `files` the last write to each setting, oldest first, and returns them.
    ///
    /// It changes nothing on the disk: [`Tree::publish`] normalises, reverts and reports trouble.
    pub fn collect<F: Files + ?Sized>(&mut self, files: &mut F, now: Instant) -> Vec<Write> {
        self.hear_news();
        let mut pending = self.read_touched(now);
        // Modification times can be as coarse as 10 ms, so the order of events settles ties.
        pending.sort_unstable_by_key(|(file, event, write)| (write.modified, *event, *file));
        self.emptied.retain(|_, since| now.duration_since(*since) < REFILL_AFTER);
        let apply = |(file, _, Pending { bytes, .. })| {
            let outcome = files.write(file, &bytes);
            Write { file, bytes, outcome }
        };
        pending.into_iter().map(apply).collect()
    }

    /// Has an entry looked at. For a setting, that is the business of the next collection.
    pub(super) fn suspect(&mut self, id: FileId) {
        if self.index.is_setting(id) {
            self.touched.entry(id).or_default();
        } else {
            self.suspects.insert(id);
        }
    }

    pub(super) fn is_scanning(&self) -> bool {
        !self.watch.is_on() || self.tick < self.scan_until
    }

    fn hear_news(&mut self) {
        let news = self.watch.news();
        if news.has_gaps {
            self.scan_until = self.tick + SCAN_TICKS;
        }
        for id in news.held {
            self.slot(id).is_held = true;
        }
        for (id, event) in news.touched {
            if self.index.is_setting(id) {
                self.touched.insert(id, event);
            } else {
                self.suspects.insert(id);
            }
        }
        if self.is_scanning() {
            for id in self.index.ids() {
                if self.index.is_setting(id) {
                    self.suspect(id);
                } else if u64::from(id.0) % SCAN_TICKS == self.tick % SCAN_TICKS {
                    self.due.insert(id);
                }
            }
        }
    }

    fn read_touched(&mut self, now: Instant) -> Vec<(FileId, u64, Pending)> {
        let mut pending = Vec::new();
        if self.touched.is_empty() {
            return pending;
        }
        let node = self.root.folder().folder(&self.node).ok().and_then(|found| found.right());
        for (id, event) in mem::take(&mut self.touched) {
            let mut last = None;
            let is_sound = node
                .as_ref()
                .is_some_and(|node| self.read_setting(node, id, now, &mut last).unwrap_or(false));
            if !is_sound {
                self.due.insert(id);
            }
            pending.extend(last.map(|write| (id, event, write)));
        }
        pending
    }

    /// Looks for the last write to a setting or its twin. Says if the setting is a plain file.
    fn read_setting(
        &mut self,
        node: &Folder,
        id: FileId,
        now: Instant,
        last: &mut Option<Pending>,
    ) -> io::Result<bool> {
        let slot = &mut self.slots[id.0 as usize];
        let (mut is_changed, mut is_emptied) = (false, false);
        let mut read = |known: &mut Inode, path: &str| {
            let Some(opened) = open_to_read(node, path)? else { return io::Result::Ok(false) };
            let found = known.reread(&opened, &slot.text)?;
            if known.was_written(&found) {
                is_changed = true;
                self.due.insert(id);
                if found.text.is_empty() {
                    is_emptied = true;
                } else if last.as_ref().is_none_or(|last| last.modified <= found.modified) {
                    let bytes = written_part(&known.text, &found.text).to_vec();
                    *last = Some(Pending { modified: found.modified, bytes });
                }
            }
            *known = found;
            Ok(true)
        };
        if let Some(twin) = &mut slot.twin {
            read(twin, &format!("{TWINS}/{}", twin_name(id)))?;
        }
        let is_sound = read(&mut slot.shown, &self.index.entry(id).path)?;
        if is_emptied {
            self.emptied.entry(id).or_insert(now);
        } else if is_changed && !slot.shown.text.is_empty() {
            self.emptied.remove(&id);
        }
        Ok(is_sound)
    }
}

/// What an agent wrote, going by a file's text before and after.
///
/// sysfs ignores offsets and keeps nothing of an old text, so programs need not truncate or seek.
pub(super) fn written_part<'a>(before: &[u8], after: &'a [u8]) -> &'a [u8] {
    let lines = |text: &'a [u8]| text.split_inclusive(|&byte| byte == b'\n');
    let appended = after.strip_prefix(before).filter(|_| before.ends_with(b"\n"));
    let part = match appended.and_then(|appended| lines(appended).next_back()) {
        Some(last_line) => last_line,
        // A shorter line leaves the end of the old text behind it.
        None if after.len() == before.len() => lines(after).next().unwrap_or(after),
        None => after,
    };
    // A write beyond the end leaves zeros before it.
    taken_part(&part[part.iter().take_while(|&&byte| byte == 0).count()..])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_left_of_the_old_text_is_not_taken_for_the_write() {
        for (after, written) in [
            ("90\n", "90\n"),
            ("90", "90"),
            ("1650000\n", "1650000\n"),
            ("165000\n", "165000\n"),
            ("90\n000\n", "90\n"),
            ("90\0\x7f\nstack\0\0", "90"),
            ("165000\n90\n80\n", "80\n"),
            ("165000\n\0\0\x0080\n", "80\n"),
            ("s 1 1500\nc\n", "s 1 1500\nc\n"),
        ] {
            assert_eq!(
                written_part(b"165000\n", after.as_bytes()),
                written.as_bytes(),
                "{after:?}"
            );
        }
    }
}
