//! An ordered map that finds its first suitable entry without visiting the unsuitable ones.
//!
//! It is a treap in which every subtree knows the best case of its values: the shortest estimate
//! among its jobs, say, or the most free memory among its nodes. A search skips each subtree whose
//! best case is not good enough.

use std::cmp::Ordering;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// A value that can stand for several.
pub(crate) trait BestCase: Copy + PartialEq {
    /// A value that passes every search that either of the two passes.
    fn best_case(self, other: Self) -> Self;
}

#[derive(Debug, Clone)]
pub(crate) struct Tree<K, V> {
    root: Link<K, V>,
    /// The state of the generator of weights, which affect speed and never a result.
    seed: u64,
}

type Link<K, V> = Option<Box<Branch<K, V>>>;

#[derive(Debug, Clone)]
struct Branch<K, V> {
    key: K,
    value: V,
    best_case: V,
    /// Random, and at least that of either child, which keeps the tree shallow.
    weight: u32,
    left: Link<K, V>,
    right: Link<K, V>,
}

impl<K: Ord + Copy, V: BestCase> Tree<K, V> {
    pub(crate) fn new() -> Self {
        Self { root: None, seed: 0 }
    }

    /// The best case of all values. `None` if there are none.
    pub(crate) fn best_case(&self) -> Option<V> {
        self.root.as_ref().map(|root| root.best_case)
    }

    pub(crate) fn first(&self) -> Option<(K, V)> {
        let mut branch = self.root.as_ref()?;
        while let Some(left) = &branch.left {
            branch = left;
        }
        Some((branch.key, branch.value))
    }

    /// Adds a key that is not in the tree.
    pub(crate) fn insert(&mut self, key: K, value: V) {
        // Knuth's linear congruential generator, of which the high bits are the good ones.
        self.seed = self.seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        let weight = (self.seed >> 32) as u32;

        let mut link = &mut self.root;
        while link.as_ref().is_some_and(|branch| branch.weight >= weight) {
            let Some(branch) = link else { break };
            branch.best_case = branch.best_case.best_case(value);
            link = if key < branch.key { &mut branch.left } else { &mut branch.right };
        }
        let (left, right) = split(link.take(), &key);
        let mut branch = Box::new(Branch { key, value, best_case: value, weight, left, right });
        branch.refresh();
        *link = Some(branch);
    }

    pub(crate) fn remove(&mut self, key: K) {
        remove(&mut self.root, &key);
    }

    /// The first entry beyond `after` whose value is `suitable` and which `accept` takes.
    ///
    /// `suitable` is also asked about best cases, and prunes the search. `accept` sees suitable
    /// entries only, in order.
    pub(crate) fn find(
        &self,
        after: Option<K>,
        suitable: impl Fn(&V) -> bool,
        mut accept: impl FnMut(&V) -> bool,
    ) -> Option<(K, V)> {
        let found = find(&self.root, after.as_ref(), &suitable, &mut accept)?;
        Some((found.key, found.value))
    }
}

/// As a list of entries, since a format may limit how deep values nest.
impl<K: Serialize, V: Serialize> Serialize for Tree<K, V> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (mut entries, mut links) = (Vec::new(), vec![&self.root]);
        while let Some(link) = links.pop() {
            let Some(branch) = link else { continue };
            entries.push((&branch.key, &branch.value));
            links.extend([&branch.right, &branch.left]);
        }
        entries.serialize(serializer)
    }
}

impl<'de, K, V> Deserialize<'de> for Tree<K, V>
where
    K: Ord + Copy + Deserialize<'de>,
    V: BestCase + Deserialize<'de>,
{
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut tree = Self::new();
        for (key, value) in Vec::deserialize(deserializer)? {
            tree.insert(key, value);
        }
        Ok(tree)
    }
}

impl<K, V: BestCase> Branch<K, V> {
    fn refresh(&mut self) {
        self.best_case = self.value;
        for child in [&self.left, &self.right].into_iter().flatten() {
            self.best_case = self.best_case.best_case(child.best_case);
        }
    }
}

/// The entries below `key`, and the rest.
fn split<K: Ord, V: BestCase>(link: Link<K, V>, key: &K) -> (Link<K, V>, Link<K, V>) {
    let Some(mut branch) = link else { return (None, None) };
    if branch.key < *key {
        let (below, rest) = split(branch.right.take(), key);
        branch.right = below;
        branch.refresh();
        (Some(branch), rest)
    } else {
        let (below, rest) = split(branch.left.take(), key);
        branch.left = rest;
        branch.refresh();
        (below, Some(branch))
    }
}

/// Joins two trees, where every key of `left` is below every key of `right`.
fn join<K, V: BestCase>(left: Link<K, V>, right: Link<K, V>) -> Link<K, V> {
    let (mut left, mut right) = match (left, right) {
        (Some(left), Some(right)) => (left, right),
        (only, None) | (None, only) => return only,
    };
    let best_case = left.best_case.best_case(right.best_case);
    let mut top = if left.weight >= right.weight {
        left.right = join(left.right.take(), Some(right));
        left
    } else {
        right.left = join(Some(left), right.left.take());
        right
    };
    top.best_case = best_case;
    Some(top)
}

/// Tells whether the best case may have changed. Where it has not, no branch above needs a look at
/// its other child, which is seldom in the cache.
fn remove<K: Ord, V: BestCase>(link: &mut Link<K, V>, key: &K) -> bool {
    let Some(branch) = link else { return false };
    let below = match key.cmp(&branch.key) {
        Ordering::Less => &mut branch.left,
        Ordering::Greater => &mut branch.right,
        Ordering::Equal => {
            *link = join(branch.left.take(), branch.right.take());
            return true;
        }
    };
    remove(below, key) && {
        let before = branch.best_case;
        branch.refresh();
        branch.best_case != before
    }
}

fn find<'a, K: Ord, V>(
    mut link: &'a Link<K, V>,
    after: Option<&K>,
    suitable: &impl Fn(&V) -> bool,
    accept: &mut impl FnMut(&V) -> bool,
) -> Option<&'a Branch<K, V>> {
    loop {
        let branch = link.as_deref().filter(|branch| suitable(&branch.best_case))?;
        if after.is_none_or(|after| *after < branch.key) {
            if let Some(found) = find(&branch.left, after, suitable, accept) {
                return Some(found);
            }
            if suitable(&branch.value) && accept(&branch.value) {
                return Some(branch);
            }
        }
        link = &branch.right;
    }
}
