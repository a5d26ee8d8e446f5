//! The README and `docs/`: their commands run, their links lead somewhere, and their tables say
//! what the code does.

mod commands;
mod generated;
mod links;
mod page;
mod variables;

use std::path::{Path, PathBuf};

use walkdir::WalkDir;

fn checkout() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").canonicalize().unwrap()
}

/// The files in a folder of the checkout and below it, from the checkout's root.
fn files_in(folder: &str) -> Vec<PathBuf> {
    let root = checkout();
    let entries = WalkDir::new(root.join(folder)).sort_by_file_name().into_iter();
    let files = entries.map(Result::unwrap).filter(|entry| entry.file_type().is_file());
    files.map(|file| file.path().strip_prefix(&root).unwrap().to_owned()).collect()
}

fn read(path: impl AsRef<Path>) -> String {
    std::fs::read_to_string(checkout().join(path)).unwrap()
}

#[track_caller]
fn assert_no(faults: impl IntoIterator<Item = String>) {
    let faults: Vec<_> = faults.into_iter().collect();
    assert!(faults.is_empty(), "\n{}", faults.join("\n"));
}
