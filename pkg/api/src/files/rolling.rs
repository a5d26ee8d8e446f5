//! A file that is appended to for ever, and yet stays small.

use std::io;
use std::path::PathBuf;

use tokio::fs::{self, OpenOptions};
use tokio::io::AsyncWriteExt;
use tokio::sync::Mutex;

/// Once it is full it is renamed to `<name>.1`, in place of the one before, and begun anew.
#[derive(Debug)]
pub(crate) struct RollingFile {
    /// Locked so that a reader never sees half a line, or no file.
    path: Mutex<PathBuf>,
    header: String,
    largest: u64,
}

impl RollingFile {
    pub(super) fn new(path: PathBuf, header: impl Into<String>, largest: u64) -> Self {
        Self { path: Mutex::new(path), header: header.into(), largest }
    }

    pub(super) async fn truncate(&self) -> io::Result<()> {
        fs::write(&*self.path.lock().await, &self.header).await
    }

    pub(super) async fn append(&self, lines: &[u8]) -> io::Result<()> {
        let path = self.path.lock().await;
        let mut size = fs::metadata(&*path).await.map_or(0, |file| file.len());
        if size > 0 && size + lines.len() as u64 > self.largest {
            fs::rename(&*path, path.with_added_extension("1")).await?;
            size = 0;
        }
        let mut file = OpenOptions::new().create(true).append(true).open(&*path).await?;
        let header = if size == 0 { self.header.as_bytes() } else { &[] };
        file.write_all(&[header, lines].concat()).await?;
        file.flush().await
    }

    pub(crate) async fn read(&self) -> io::Result<Vec<u8>> {
        fs::read(&*self.path.lock().await).await
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn it_keeps_the_latest_lines_in_two_files_with_headers() {
        let folder = tempfile::tempdir().unwrap();
        let file = RollingFile::new(folder.path().join("series.csv"), "n\n", 6);
        for number in 1..=5 {
            file.append(format!("{number}\n").as_bytes()).await.unwrap();
        }
        assert_eq!(file.read().await.unwrap(), b"n\n5\n");
        assert_eq!(std::fs::read(folder.path().join("series.csv.1")).unwrap(), b"n\n3\n4\n");
        assert_eq!(folder.path().read_dir().unwrap().count(), 2);
    }
}
