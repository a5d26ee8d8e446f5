//! A file that is appended to for ever, and yet stays small.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::PathBuf;

/// Once it is full it is renamed to `<name>.1`, in place of the one before, and begun anew.
#[derive(Debug)]
pub struct RollingFile {
    path: PathBuf,
    header: String,
    largest: u64,
}

impl RollingFile {
    /// Touches nothing yet. Each generation of the file will begin with `header`.
    pub fn new(path: PathBuf, header: impl Into<String>, largest: u64) -> Self {
        Self { path, header: header.into(), largest }
    }

    /// Leaves only the header.
    pub fn truncate(&mut self) -> io::Result<()> {
        fs::write(&self.path, &self.header)
    }

    /// Adds whole lines, or none of them.
    pub fn append(&mut self, lines: &[u8]) -> io::Result<()> {
        let mut size = fs::metadata(&self.path).map_or(0, |file| file.len());
        if size > 0 && size + lines.len() as u64 > self.largest {
            fs::rename(&self.path, self.path.with_added_extension("1"))?;
            size = 0;
        }
        if size == 0 {
            self.path.parent().map_or(Ok(()), fs::create_dir_all)?;
        }
        let mut file = File::options().create(true).append(true).open(&self.path)?;
        let header = if size == 0 { self.header.as_bytes() } else { &[] };
        file.write_all(&[header, lines].concat()).or_else(|error| {
            file.set_len(size)?;
            Err(error)
        })
    }

    /// The present generation.
    pub fn read(&self) -> io::Result<Vec<u8>> {
        fs::read(&self.path)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_keeps_the_latest_lines_in_two_files_with_headers() {
        let folder = tempfile::tempdir().unwrap();
        let mut file = RollingFile::new(folder.path().join("series.csv"), "n\n", 6);
        for number in 1..=5 {
            file.append(format!("{number}\n").as_bytes()).unwrap();
        }
        assert_eq!(file.read().unwrap(), b"n\n5\n");
        assert_eq!(fs::read(folder.path().join("series.csv.1")).unwrap(), b"n\n3\n4\n");
        assert_eq!(folder.path().read_dir().unwrap().count(), 2);
    }
}
