//! Inputs as files, for the readers that take a path.

use std::path::{Path, PathBuf};
use std::{env, fs, process};

/// An empty folder of this process.
pub(crate) fn folder(name: &str) -> PathBuf {
    let path = env::temp_dir().join(format!("kwatt-fuzz-{}", process::id())).join(name);
    let _ = fs::remove_dir_all(&path);
    fs::create_dir_all(&path).expect("the scratch folder can be made");
    path
}

/// A file that is alone in its folder.
pub(crate) fn file(name: &str, content: &[u8]) -> PathBuf {
    write(&folder("input"), name, content)
}

/// A folder of the parts of `input` between form feeds, under the `names` in turn.
pub(crate) fn files(names: &[&str], input: &[u8]) -> PathBuf {
    let folder = folder("input");
    for (name, part) in names.iter().zip(input.split(|byte| *byte == b'\x0c')) {
        write(&folder, name, part);
    }
    folder
}

pub(crate) fn write(folder: &Path, name: &str, content: &[u8]) -> PathBuf {
    let path = folder.join(name);
    fs::write(&path, content).expect("the scratch folder can be written");
    path
}
