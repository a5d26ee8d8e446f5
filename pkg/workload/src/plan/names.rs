//! Kubernetes names and label values, from a user's text.

use std::collections::HashMap;

use sha2::{Digest, Sha256};

use crate::Engine;

/// The value of the run label for the run named `id`.
pub fn run_label(id: &str) -> String {
    Sha256::digest(id).iter().take(5).map(|byte| format!("{byte:02x}")).collect()
}

/// `text` with only what a DNS label may hold, and at most `longest` of that.
pub(super) fn slug(text: &str, longest: usize) -> String {
    let lower = text.trim().to_lowercase();
    let dashed: String =
        lower.chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '-' }).collect();
    let trimmed = dashed.trim_matches('-');
    match trimmed[..trimmed.len().min(longest)].trim_end_matches('-') {
        "" => "job".into(),
        slug => slug.into(),
    }
}

pub(super) fn fnv1a(bytes: impl IntoIterator<Item = u8>) -> u64 {
    let mix = |hash: u64, byte| (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3);
    bytes.into_iter().fold(0xcbf2_9ce4_8422_2325, mix)
}

/// Hands out object names that are unique in their namespace.
pub(super) struct Names {
    run: String,
    engine: Engine,
    taken: HashMap<String, Taken>,
}

impl Names {
    pub(super) fn new(run: &str, engine: Engine) -> Self {
        Self { run: run.into(), engine, taken: HashMap::new() }
    }

    pub(super) fn of(&mut self, namespace: &str, key: &str) -> String {
        let plain = match self.engine {
            Engine::Legacy => format!("sim-{}", slug(key, 50)),
            Engine::V1 => {
                let hash = fnv1a(self.run.bytes().chain([0]).chain(key.bytes())) >> 32;
                format!("sim-{}-{hash:08x}", slug(key, 37))
            }
        };
        let taken = self.taken.entry(namespace.into()).or_default();
        taken.unique(&plain, |suffix| format!("{plain}-{suffix}"))
    }
}

/// The names in use, each with the number of its last variant.
#[derive(Default)]
pub(super) struct Taken(HashMap<String, u32>);

impl Taken {
    /// `plain` if it is free, and else its first free `variant`, which count from 2.
    pub(super) fn unique(&mut self, plain: &str, variant: impl Fn(u32) -> String) -> String {
        let (mut name, mut last) = (plain.to_owned(), self.0.get(plain).copied().unwrap_or(1));
        while self.0.contains_key(&name) {
            last += 1;
            name = variant(last);
        }
        self.0.extend([(name.clone(), 1), (plain.to_owned(), last)]);
        name
    }
}
