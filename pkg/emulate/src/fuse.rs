//! Reads and writes that come through FUSE.

use std::sync::Arc;

use kwatt_tree::{Class, Errno, FileId, Files, Layout, Provider};

use crate::tick::Shared;
use crate::{ledger, lock};

impl Provider for Shared {
    fn nodes(&self) -> Vec<(String, Arc<Layout>)> {
        let nodes = self.nodes.iter().map(lock);
        nodes.map(|node| (node.name.to_string(), node.drivers.layout().clone())).collect()
    }

    fn read(&self, index: usize, file: FileId, text: &mut String) -> Result<(), Errno> {
        let mut node = lock(&self.nodes[index]);
        if node.drivers.layout().class(file).is_some_and(Class::moves) {
            self.refresh(index, &mut node);
            self.flush();
        }
        node.drivers.read(file, text)
    }

    fn write(&self, index: usize, file: FileId, bytes: &[u8]) -> Result<(), Errno> {
        let mut node = lock(&self.nodes[index]);
        self.refresh(index, &mut node);
        let outcome = node.drivers.write(file, bytes);
        node.follow_up(&self.site, &self.root).map_err(|_| Errno::NoDevice)?;
        outcome
    }

    fn ledger(&self, index: usize) -> Option<String> {
        let mut node = lock(&self.nodes[index]);
        self.refresh(index, &mut node);
        self.flush();
        Some(ledger::text(&node.ledger()))
    }
}
