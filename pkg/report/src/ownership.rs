//! Tells earlier results, which may be replaced, from a user's files of the same names.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use kwatt_formats::InputError;

use crate::{Summary, names};

/// kwatt's files tell what they are within so many bytes.
const START: u64 = 1_024;

/// Refuses a folder for a run if it has files with the names of results, and no summary of a run.
pub fn check_result_folder(folder: &Path) -> Result<(), InputError> {
    if has_mark(&folder.join(names::SUMMARY), Summary::ANY_SCHEMA) == Some(true) {
        return Ok(());
    }
    let mut files = names::RESERVED.into_iter().map(|name| folder.join(name));
    files.find(|path| start_of(path).is_some()).map_or(Ok(()), |path| Err(foreign(&path)))
}

/// Refuses to write to `path` if a file is there that lacks `mark` near its start.
pub fn check_replaceable(path: &Path, mark: &str) -> Result<(), InputError> {
    if has_mark(path, mark) == Some(false) { Err(foreign(path)) } else { Ok(()) }
}

fn has_mark(path: &Path, mark: &str) -> Option<bool> {
    start_of(path).map(|start| start.contains(mark))
}

/// `None` where there is nothing to lose.
fn start_of(path: &Path) -> Option<String> {
    path.metadata().ok().filter(|it| it.is_file() && it.len() > 0)?;
    let mut start = Vec::new();
    // A file that cannot be read has no mark.
    let _ = File::open(path).and_then(|file| file.take(START).read_to_end(&mut start));
    Some(String::from_utf8_lossy(&start).into_owned())
}

fn foreign(path: &Path) -> InputError {
    let problem =
        "is not part of earlier results, and would be lost; move it, or choose another --out";
    InputError::new(path.display(), problem)
}
