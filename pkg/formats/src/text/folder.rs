//! A folder that stands for the files in it.

use std::fs;
use std::path::{Path, PathBuf};

use crate::InputError;

/// Whether `path` is a folder. `-` never is.
pub fn is_folder(path: &Path) -> bool {
    path != Path::new("-") && path.is_dir()
}

/// What is in `folder`, in the order of the names, but for folders and what is hidden.
pub fn files_in(folder: &Path) -> Result<Vec<PathBuf>, InputError> {
    let mut files: Vec<PathBuf> = fs::read_dir(folder)
        .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect())
        .map_err(|error| InputError::new(folder.display(), error))?;
    files.retain(|file| {
        let name = file.file_name().unwrap_or_default();
        !name.as_encoded_bytes().starts_with(b".") && !file.is_dir()
    });
    files.sort();
    Ok(files)
}
