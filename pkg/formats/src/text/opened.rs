//! Which files an input consists of. Only its readers know, because files name other files.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

thread_local! {
    static OPENED: RefCell<Option<BTreeSet<PathBuf>>> = const { RefCell::new(None) };
}

/// What `read` gives, and the paths that it has opened on this thread.
pub fn with_opened_files<T>(read: impl FnOnce() -> T) -> (T, BTreeSet<PathBuf>) {
    let outer = OPENED.replace(Some(BTreeSet::new()));
    let result = read();
    let opened = OPENED.replace(outer).unwrap_or_default();
    opened.iter().for_each(|path| note(path));
    (result, opened)
}

/// What `look` gives. The files that it opens do not count, since it only finds out what they are.
pub fn at_a_glance<T>(look: impl FnOnce() -> T) -> T {
    let outer = OPENED.take();
    let result = look();
    OPENED.set(outer);
    result
}

pub(super) fn note(path: &Path) {
    OPENED.with_borrow_mut(|opened| opened.as_mut().map(|paths| paths.insert(path.into())));
}
