//! Trees in real folders, used as agents use them.

mod damage;
mod readers;
mod restart;
mod writers;

use std::fs;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use tempfile::TempDir;

use super::{Published, Tree, Trees, Write};
use crate::testing::*;
use crate::{FileId, Root};

const NODE: &str = "node-0";

/// A node whose clock moves by a second in each tick.
struct Rig {
    tree: Tree,
    meter: Meter,
    now: Instant,
    folder: TempDir,
}

impl Rig {
    fn with_watches(most: usize) -> Self {
        Self::in_folder(tempfile::tempdir().unwrap(), most)
    }

    fn in_folder(folder: TempDir, most: usize) -> Self {
        let meter = Meter::new();
        let trees = Trees::with_watches(&Root::open(folder.path()).unwrap(), most);
        let (tree, _) = trees.open(NODE, &meter).unwrap();
        let mut rig = Self { tree, meter, now: Instant::now(), folder };
        assert_eq!(rig.tick().1.written, []);
        rig
    }

    fn new() -> Self {
        Self::with_watches(100)
    }

    /// One with watches, and one for which they ran out half way.
    fn both() -> [Self; 2] {
        let rigs = [Self::new(), Self::with_watches(2)];
        assert!(!rigs[1].tree.watch.is_on());
        rigs
    }

    fn path(&self, file: FileId) -> PathBuf {
        self.folder.path().join(NODE).join(self.meter.path(file))
    }

    fn read(&self, file: FileId) -> String {
        read(&self.path(file))
    }

    fn write(&self, file: FileId, text: &str) {
        fs::write(self.path(file), text).unwrap();
    }

    fn collect(&mut self) -> Vec<Write> {
        self.now += Duration::from_secs(1);
        self.tree.collect(&mut self.meter, self.now)
    }

    fn publish(&mut self) -> Published {
        let published = self.tree.publish(&mut self.meter);
        assert!(published.error.is_none(), "{:?}", published.error);
        published
    }

    fn tick(&mut self) -> (Vec<Write>, Published) {
        (self.collect(), self.publish())
    }

    /// What ten ticks restore, in which no write may be collected.
    fn settle(&mut self) -> Vec<FileId> {
        let ticks = (0..10).map(|_| self.tick());
        ticks.inspect(|(writes, _)| assert_eq!(*writes, [])).flat_map(|it| it.1.restored).collect()
    }

    fn assert_whole(&self) {
        for file in [NAME, ENERGY, POWER, LIMIT, WINDOW, CPUINFO] {
            assert!(self.read(file) == self.meter.text(file), "{}", self.meter.path(file));
        }
        assert_eq!(read(&self.path(LINK).join("name")), "package\n");
    }
}
