//! A rolling file for async code.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use kwatt_telemetry::RollingFile as Blocking;
use tokio::sync::Mutex;

/// Locked so that a reader never sees half a line, or no file.
#[derive(Debug)]
pub(crate) struct RollingFile(Arc<Mutex<Blocking>>);

impl RollingFile {
    pub(super) fn new(path: PathBuf, header: impl Into<String>, largest: u64) -> Self {
        Self(Arc::new(Mutex::new(Blocking::new(path, header, largest))))
    }

    pub(super) async fn truncate(&self) -> io::Result<()> {
        self.with(Blocking::truncate).await
    }

    pub(super) async fn append(&self, lines: Vec<u8>) -> io::Result<()> {
        self.with(move |file| file.append(&lines)).await
    }

    pub(crate) async fn read(&self) -> io::Result<Vec<u8>> {
        self.with(|file| file.read()).await
    }

    async fn with<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Blocking) -> io::Result<T> + Send + 'static,
    ) -> io::Result<T> {
        let mut file = self.0.clone().lock_owned().await;
        tokio::task::spawn_blocking(move || work(&mut file)).await?
    }
}
