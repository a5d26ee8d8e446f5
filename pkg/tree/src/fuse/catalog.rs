//! The names in a mount. Nothing is stored per entry: an inode number says what it stands for.

use std::collections::HashMap;
use std::sync::Arc;

use fuser::INodeNo;

use super::Provider;
use crate::index::{Index, Indexes, Parent};
use crate::{Class, File, FileId, Kind, LIB, TreeError};

const LEDGER: &str = "ledger.json";
const LEDGER_FOLDER: &str = "state";
const LEDGER_FILE: File = File { class: Class::Counter, mode: 0o444 };

/// An entry of the mount. Nodes go by their place in the provider's list.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Item {
    Top,
    /// The link to the root's `lib`, to which the nodes' own `../lib` lead.
    Lib,
    Node(usize),
    Ledger(usize),
    Entry(usize, FileId),
}

impl From<Item> for INodeNo {
    fn from(item: Item) -> Self {
        let within = |node: usize, number: u64| (node as u64 + 1) << 32 | number;
        Self(match item {
            Item::Top => 1,
            Item::Lib => 2,
            Item::Node(node) => within(node, 0),
            Item::Ledger(node) => within(node, 1),
            Item::Entry(node, id) => within(node, u64::from(id.0) + 2),
        })
    }
}

impl From<INodeNo> for Item {
    /// The kernel asks only about numbers that it was given.
    fn from(INodeNo(number): INodeNo) -> Self {
        match (((number >> 32) as usize).checked_sub(1), number as u32) {
            (None, 2) => Self::Lib,
            (None, _) => Self::Top,
            (Some(node), 0) => Self::Node(node),
            (Some(node), 1) => Self::Ledger(node),
            (Some(node), number) => Self::Entry(node, FileId(number - 2)),
        }
    }
}

#[derive(Debug)]
struct Node {
    name: String,
    index: Arc<Index>,
    /// Where the ledger is, if there is one.
    ledger_folder: Option<FileId>,
}

#[derive(Debug)]
pub(super) struct Catalog {
    nodes: Vec<Node>,
    by_name: HashMap<String, usize>,
    lib: Kind,
}

impl Catalog {
    pub(super) fn new(provider: &dyn Provider) -> Result<Self, TreeError> {
        let (mut indexes, mut nodes, mut by_name) = (Indexes::default(), vec![], HashMap::new());
        for (number, (name, layout)) in provider.nodes().into_iter().enumerate() {
            let index = indexes.of(&name, &layout)?;
            let ledger_folder = index.child(None, LEDGER_FOLDER).filter(|&folder| {
                index.child(Some(folder), LEDGER).is_none() && provider.ledger(number).is_some()
            });
            by_name.insert(name.clone(), number);
            nodes.push(Node { name, index, ledger_folder });
        }
        Ok(Self { nodes, by_name, lib: Kind::Link(format!("../{LIB}")) })
    }

    pub(super) fn kind(&self, item: Item) -> &Kind {
        match item {
            Item::Top | Item::Node(_) => &Kind::Folder,
            Item::Lib => &self.lib,
            Item::Ledger(_) => &Kind::File(LEDGER_FILE),
            Item::Entry(node, id) => &self.nodes[node].index.entry(id).kind,
        }
    }

    /// The node and the file, if this is one that agents may write.
    pub(super) fn setting(&self, item: Item) -> Option<(usize, FileId)> {
        let Item::Entry(node, id) = item else { return None };
        self.nodes[node].index.is_setting(id).then_some((node, id))
    }

    pub(super) fn child(&self, folder: Item, name: &str) -> Option<Item> {
        match in_node(folder) {
            None if name == LIB => Some(Item::Lib),
            None => self.by_name.get(name).copied().map(Item::Node),
            Some((node, folder)) => {
                let entry = self.nodes[node].index.child(folder, name);
                let ledger = self.ledger_in(node, folder).filter(|_| name == LEDGER);
                entry.map(|id| Item::Entry(node, id)).or(ledger)
            }
        }
    }

    /// What `readdir` lists.
    pub(super) fn listing(&self, folder: Item) -> Vec<(&str, Item)> {
        let mut listing = vec![(".", folder), ("..", self.parent(folder))];
        match in_node(folder) {
            None => {
                let names = self.nodes.iter().map(|node| node.name.as_str());
                listing.extend(names.zip((0..).map(Item::Node)));
                listing.push((LIB, Item::Lib));
            }
            Some((node, folder)) => {
                let index = &self.nodes[node].index;
                let children = index.children(folder).iter();
                listing.extend(children.map(|&id| (index.name(id), Item::Entry(node, id))));
                listing.extend(self.ledger_in(node, folder).map(|ledger| (LEDGER, ledger)));
            }
        }
        listing
    }

    /// The paths that containers mount: what is directly in each node's folder, then that folder.
    pub(super) fn views(&self) -> impl Iterator<Item = String> {
        self.nodes.iter().flat_map(|Node { name, index, .. }| {
            let parts = index.children(None).iter().map(|&id| index.entry(id));
            let parts = parts.filter(|part| !matches!(part.kind, Kind::Link(_)));
            parts.map(move |part| format!("{name}/{}", part.path)).chain([name.clone()])
        })
    }

    fn parent(&self, folder: Item) -> Item {
        let Item::Entry(node, id) = folder else { return Item::Top };
        self.nodes[node].index.parent(id).map_or(Item::Node(node), |id| Item::Entry(node, id))
    }

    fn ledger_in(&self, node: usize, folder: Parent) -> Option<Item> {
        (folder.is_some() && folder == self.nodes[node].ledger_folder).then_some(Item::Ledger(node))
    }
}

/// Any folder but the top one is a node's, or in a node's layout.
fn in_node(folder: Item) -> Option<(usize, Parent)> {
    match folder {
        Item::Node(node) => Some((node, None)),
        Item::Entry(node, id) => Some((node, Some(id))),
        Item::Top | Item::Lib | Item::Ledger(_) => None,
    }
}
