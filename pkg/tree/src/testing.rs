//! A small node for the tests.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tempfile::TempDir;

use crate::{Class, Entry, Errno, File, FileId, Files, Kind, Layout};

pub(crate) const ZONE: FileId = FileId(1);
pub(crate) const NAME: FileId = FileId(2);
pub(crate) const ENERGY: FileId = FileId(3);
pub(crate) const POWER: FileId = FileId(4);
pub(crate) const LIMIT: FileId = FileId(5);
pub(crate) const WINDOW: FileId = FileId(6);
pub(crate) const LINK: FileId = FileId(7);
pub(crate) const CPUINFO: FileId = FileId(9);

/// Its settings take numbers, and round them down to tens.
#[derive(Debug)]
pub(crate) struct Meter {
    layout: Arc<Layout>,
    texts: BTreeMap<FileId, Result<String, Errno>>,
    changed: Vec<FileId>,
}

impl Meter {
    pub(crate) fn new() -> Self {
        let file = |class, mode| Kind::File(File { class, mode });
        let entries = [
            ("sys", Kind::Folder),
            ("sys/zone", Kind::Folder),
            ("sys/zone/name", file(Class::Fixed, 0o444)),
            ("sys/zone/energy", file(Class::Counter, 0o400)),
            ("sys/zone/power", file(Class::Sensor, 0o444)),
            ("sys/zone/limit", file(Class::Setting, 0o644)),
            ("sys/zone/window", file(Class::Setting, 0o664)),
            ("sys/link", Kind::Link("zone".into())),
            ("state", Kind::Folder),
            ("cpuinfo", file(Class::Fixed, 0o444)),
        ];
        let entries = entries.map(|(path, kind)| Entry { path: path.into(), kind }).into();
        let mut meter =
            Self { layout: Arc::new(Layout { entries }), texts: BTreeMap::new(), changed: vec![] };
        meter.set(NAME, "package");
        meter.set(CPUINFO, "processor\n".repeat(20_000));
        for (file, value) in [(ENERGY, 1000), (POWER, 40), (LIMIT, 1650), (WINDOW, 10)] {
            meter.set(file, value);
        }
        meter
    }

    pub(crate) fn set(&mut self, file: FileId, value: impl std::fmt::Display) {
        self.texts.insert(file, Ok(format!("{value}\n")));
        self.changed.push(file);
    }

    pub(crate) fn lose(&mut self, file: FileId) {
        self.texts.insert(file, Err(Errno::NoDevice));
        self.changed.push(file);
    }

    pub(crate) fn text(&self, file: FileId) -> String {
        self.texts[&file].clone().unwrap()
    }

    pub(crate) fn path(&self, file: FileId) -> &str {
        &self.layout.entries[file.0 as usize].path
    }
}

impl Files for Meter {
    fn layout(&self) -> &Arc<Layout> {
        &self.layout
    }

    fn read(&self, file: FileId, text: &mut String) -> Result<(), Errno> {
        self.texts[&file].clone().map(|own| text.push_str(&own))
    }

    fn write(&mut self, file: FileId, bytes: &[u8]) -> Result<(), Errno> {
        let text = String::from_utf8_lossy(bytes);
        let value: u64 = text.trim_end().parse().map_err(|_| Errno::Invalid)?;
        self.set(file, value / 10 * 10);
        Ok(())
    }

    fn take_changed(&mut self, files: &mut Vec<FileId>) {
        files.append(&mut self.changed);
    }
}

/// A folder with one file, which nothing may change.
pub(crate) struct Outside(TempDir);

/// Ways to put something in the place of an entry.
pub(crate) const PLANTS: [fn(&Outside, &Path); 5] = [
    |outside, path| std::os::unix::fs::symlink(outside.file(), path).unwrap(),
    |outside, path| std::os::unix::fs::symlink(outside.0.path(), path).unwrap(),
    |outside, path| std::os::unix::fs::symlink(outside.0.path().join("new"), path).unwrap(),
    |outside, path| fs::hard_link(outside.file(), path).unwrap(),
    |_, path| rustix::fs::mkfifoat(rustix::fs::CWD, path, 0o644.into()).unwrap(),
];

impl Outside {
    pub(crate) fn new() -> Self {
        let outside = Self(tempfile::tempdir().unwrap());
        fs::write(outside.file(), "77\n").unwrap();
        set_mode(&outside.file(), 0o640);
        outside
    }

    fn file(&self) -> PathBuf {
        self.0.path().join("limit")
    }

    pub(crate) fn assert_untouched(&self) {
        assert_eq!(fs::read_dir(self.0.path()).unwrap().count(), 1);
        assert_eq!((read(&self.file()).as_str(), mode(&self.file())), ("77\n", 0o640));
    }
}

pub(crate) fn read(path: &Path) -> String {
    fs::read_to_string(path).unwrap()
}

/// As a program does that keeps its files open.
pub(crate) fn reread(file: &fs::File) -> String {
    let mut buffer = [0; 64];
    let length = std::os::unix::fs::FileExt::read_at(file, &mut buffer, 0).unwrap();
    String::from_utf8_lossy(&buffer[..length]).into_owned()
}

pub(crate) fn mode(path: &Path) -> u32 {
    std::os::unix::fs::MetadataExt::mode(&fs::metadata(path).unwrap()) & 0o777
}

pub(crate) fn set_mode(path: &Path, mode: u32) {
    fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(mode)).unwrap();
}

pub(crate) fn remove(path: &Path) {
    fs::remove_file(path).or_else(|_| fs::remove_dir_all(path)).unwrap();
}
