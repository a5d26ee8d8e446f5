//! Putting a layout together, with what stands behind each file.

use std::collections::HashSet;
use std::fmt::Display;
use std::ops::Range;

use kwatt_tree::{Class, Entry, File, Kind};

use crate::Device;
use crate::blueprint::{Register, Slot};

#[derive(Default)]
pub(crate) struct Builder {
    pub(crate) entries: Vec<Entry>,
    /// One for each entry.
    pub(crate) slots: Vec<Slot>,
    folders: HashSet<String>,
}

/// A folder that is being filled.
pub(crate) struct Folder<'a> {
    builder: &'a mut Builder,
    /// Empty, or with a final slash.
    prefix: String,
    device: Device,
}

impl Builder {
    /// The folder at `path`, whose files belong to `device`.
    pub(crate) fn folder(&mut self, path: &str, device: Device) -> Folder<'_> {
        self.make_folder(path);
        let prefix = if path.is_empty() { String::new() } else { format!("{path}/") };
        Folder { builder: self, prefix, device }
    }

    /// A link at `path` to `target`, both from the root. As in sysfs, it ends in the target's name.
    pub(crate) fn link(&mut self, path: &str, target: &str) {
        let (from, to) = (parent(path).split('/'), parent(target).split('/'));
        let shared = from.clone().zip(to).take_while(|(a, b)| a == b).count();
        let steps = from.skip(shared).map(|_| "..").chain(target.split('/').skip(shared));
        self.link_as(path, &steps.collect::<Vec<_>>().join("/"));
    }

    /// A link at `path` with this very text.
    pub(crate) fn link_as(&mut self, path: &str, text: &str) {
        self.add(path.to_owned(), Kind::Link(text.to_owned()), Slot::NoFile);
    }

    /// The folder of `parent`'s hwmon device, with its name and its links.
    pub(crate) fn hwmon(&mut self, parent: &str, hwmon: Hwmon<'_>, device: Device) -> Folder<'_> {
        let path = format!("{parent}/hwmon/hwmon{}", hwmon.number);
        let chip = hwmon.part.map_or_else(|| parent.to_owned(), |part| format!("{parent}/{part}"));
        self.make_folder(&chip);
        self.link(&format!("{path}/device"), &chip);
        self.link(&format!("sys/class/hwmon/hwmon{}", hwmon.number), &path);
        let mut folder = self.folder(&path, device);
        folder.fixed("name", hwmon.name);
        folder
    }

    /// Adds files of which a write to one may change the others. An inner group narrows that.
    pub(crate) fn group<T>(&mut self, add: impl FnOnce(&mut Self) -> T) -> T {
        let start = self.slots.len();
        let result = add(self);
        let whole = start..self.slots.len();
        for slot in &mut self.slots[whole.clone()] {
            if let Slot::Live { group, .. } = slot
                && Range::is_empty(group)
            {
                group.clone_from(&whole);
            }
        }
        result
    }

    fn make_folder(&mut self, path: &str) {
        if !path.is_empty() && !self.folders.contains(path) {
            self.folders.insert(path.to_owned());
            self.add(path.to_owned(), Kind::Folder, Slot::NoFile);
        }
    }

    fn add(&mut self, path: String, kind: Kind, slot: Slot) {
        self.make_folder(parent(&path));
        self.entries.push(Entry { path, kind });
        self.slots.push(slot);
    }
}

/// An hwmon device.
pub(crate) struct Hwmon<'a> {
    pub(crate) number: usize,
    pub(crate) name: &'a str,
    /// What it measures, if its parent has several. Exporters tell chips apart by that.
    pub(crate) part: Option<&'a str>,
}

impl Folder<'_> {
    /// A file with one line that never changes.
    pub(crate) fn fixed(&mut self, name: &str, value: impl Display) -> &mut Self {
        self.verbatim(name, format!("{value}\n"))
    }

    /// A file with exactly this text.
    pub(crate) fn verbatim(&mut self, name: &str, text: String) -> &mut Self {
        let slot = Slot::Text { device: self.device, text: text.into() };
        self.add(name, File { class: Class::Fixed, mode: 0o444 }, slot)
    }

    /// A file that follows the node's name or its settings.
    pub(crate) fn derived(&mut self, name: &str, register: Register) -> &mut Self {
        self.live(name, Class::Fixed, 0o444, register)
    }

    pub(crate) fn sensor(&mut self, name: &str, register: Register) -> &mut Self {
        self.live(name, Class::Sensor, 0o444, register)
    }

    pub(crate) fn counter(&mut self, name: &str, register: Register) -> &mut Self {
        self.live(name, Class::Counter, 0o444, register)
    }

    pub(crate) fn setting(&mut self, name: &str, register: Register) -> &mut Self {
        self.live(name, Class::Setting, 0o644, register)
    }

    /// A file with unusual permissions.
    pub(crate) fn live(
        &mut self,
        name: &str,
        class: Class,
        mode: u32,
        register: Register,
    ) -> &mut Self {
        let slot = Slot::Live { device: self.device, register, group: 0..0 };
        self.add(name, File { class, mode }, slot)
    }

    fn add(&mut self, name: &str, file: File, slot: Slot) -> &mut Self {
        self.builder.add([&self.prefix, name].concat(), Kind::File(file), slot);
        self
    }
}

fn parent(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(parent, _)| parent)
}
