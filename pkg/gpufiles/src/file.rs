//! Reading and writing one value, alike for plain files and for FUSE.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Read};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::thread;
use std::time::Duration;

use crate::{Error, Result};

/// What every file of a FUSE view claims, as in sysfs.
const DRIVER_FILE_SIZE: u64 = 4096;

/// `echo 1 >file` leaves a plain file empty for a moment.
const REREADS: u32 = 8;
const REREAD_PAUSE: Duration = Duration::from_millis(1);

/// A file's value.
pub fn read<T: FromStr>(path: &Path) -> Result<T> {
    read_with(path, |text| text.parse().ok())
}

/// What `parse` makes of a file's trimmed text.
pub(crate) fn read_with<T>(path: &Path, parse: impl Fn(&str) -> Option<T>) -> Result<T> {
    for _ in 0..REREADS {
        let text = text_of(path)?;
        let text = text.trim();
        // Such as `[N/A]`.
        if text.starts_with('[') {
            return Err(Error::Unsupported);
        }
        if let Some(value) = Some(text).filter(|text| !text.is_empty()).and_then(&parse) {
            return Ok(value);
        }
        thread::sleep(REREAD_PAUSE);
    }
    Err(Error::Unknown)
}

/// Through FUSE each system call is a round trip, so this takes a short read for the end.
fn text_of(path: &Path) -> io::Result<String> {
    let mut file = File::open(path)?;
    let mut bytes = vec![0; DRIVER_FILE_SIZE as usize];
    match file.read(&mut bytes)? {
        length if length < bytes.len() => bytes.truncate(length),
        _ => _ = file.read_to_end(&mut bytes)?,
    }
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// Gives a setting a value, in one `write`.
///
/// A plain file is padded to cover its old text and only then cut, so that nobody finds it empty
/// or half old.
pub fn write(path: &Path, value: &str) -> Result<()> {
    let file = OpenOptions::new().write(true).open(path)?;
    let mut bytes = format!("{value}\n").into_bytes();
    if file.metadata()?.len() == DRIVER_FILE_SIZE {
        return Ok(file.write_all_at(&bytes, 0)?);
    }
    // Keeps two writers from cutting each other's text. Not every file system has locks.
    let _ = file.lock();
    let length = bytes.len();
    bytes.resize(length.max(file.metadata()?.len().min(DRIVER_FILE_SIZE) as usize), b'\n');
    file.write_all_at(&bytes, 0)?;
    Ok(file.set_len(length as u64)?)
}

/// The entries `<prefix><number>` of a folder, by rising number. A missing folder has none.
pub fn numbered(folder: &Path, prefix: &str) -> Vec<PathBuf> {
    let mut found: Vec<(u32, PathBuf)> = (fs::read_dir(folder).into_iter().flatten().flatten())
        .filter_map(|entry| {
            let number = entry.file_name().to_str()?.strip_prefix(prefix)?.parse().ok()?;
            Some((number, entry.path()))
        })
        .collect();
    found.sort();
    found.into_iter().map(|(_, path)| path).collect()
}

/// Whether a GPU works, as the `status` file in its state folder says.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Status {
    /// It does.
    Working,
    /// It does, but refuses power limits.
    Locked,
}

impl Status {
    /// Fails if the GPU is lost.
    pub fn of(folder: &Path) -> Result<Self> {
        match read::<String>(&folder.join("status")).as_deref() {
            Ok("lost") => Err(Error::Lost),
            Ok("locked") => Ok(Self::Locked),
            Ok(_) | Err(Error::Unsupported) => Ok(Self::Working),
            Err(&error) => Err(error),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_setting_is_whole_while_two_writers_change_it() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let path = file.path();
        let values = ["none", "1200,1785"];
        write(path, values[0]).unwrap();
        thread::scope(|scope| {
            let writers = values.map(|value| {
                scope.spawn(move || (0..500).for_each(|_| write(path, value).unwrap()))
            });
            while !writers.iter().all(|writer| writer.is_finished()) {
                assert!(fs::metadata(path).unwrap().len() >= 5);
            }
        });
        assert!(values.contains(&fs::read_to_string(path).unwrap().strip_suffix('\n').unwrap()));
    }

    #[test]
    fn what_is_no_value_is_an_error() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("value");
        assert_eq!(read::<u32>(&path), Err(Error::Unsupported));
        assert_eq!(write(&path, "1"), Err(Error::Unsupported));
        for (text, error) in
            [("[N/A]\n", Error::Unsupported), ("", Error::Unknown), ("x\n", Error::Unknown)]
        {
            fs::write(&path, text).unwrap();
            assert_eq!(read::<u32>(&path), Err(error), "{text:?}");
        }
    }

    #[test]
    fn ten_comes_after_two() {
        let folder = tempfile::tempdir().unwrap();
        for name in ["gpu10", "gpu2", "gpus", "version"] {
            fs::write(folder.path().join(name), "").unwrap();
        }
        assert_eq!(
            numbered(folder.path(), "gpu"),
            ["gpu2", "gpu10"].map(|n| folder.path().join(n))
        );
    }
}
