//! A way in for `tests/fuzz`, past the HTTP client.

use crate::wire::{Filtered, HostPriority};

/// Whether `body` reads as an extender's answer to either verb.
pub fn answer(body: &[u8]) -> bool {
    let names = |reply: Filtered| reply.passed.objects.map(|list| list.names()).transpose();
    Filtered::read(body).and_then(names).is_ok() || HostPriority::read_list(body).is_ok()
}
