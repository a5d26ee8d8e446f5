//! Writes the samples on a thread of its own, so that a reader that stalls can neither delay them
//! nor keep the limits from being restored.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::Duration;

use super::Events;
use super::error::{Result, SweepError, cannot};

/// How long a sweep that has failed waits for its last lines to be taken.
const GRACE: Duration = Duration::from_secs(5);

pub(super) struct Output {
    lines: Sender<Vec<u8>>,
    /// Nothing is sent here. It is closed when the thread ends.
    ended: Receiver<()>,
}

impl Output {
    /// To a new file, or else to stdout. `tell` gets the outcome when the writing ends.
    pub(super) fn open(path: Option<&Path>, tell: Sender<Result<()>>) -> Result<Self> {
        let file = path.map(create).transpose()?;
        let ((lines, queue), (running, ended)) = (mpsc::channel(), mpsc::channel());
        let write = move || {
            let _ = tell.send(match file {
                Some((path, file)) => to_file(&path, file, &queue).map_err(cannot("write", path)),
                None => to_stdout(&queue).map_err(cannot("write", "to stdout")),
            });
            drop(running);
        };
        let started = thread::Builder::new().name("output".into()).spawn(write);
        started.map_err(|cause| SweepError::System("start a thread", cause))?;
        Ok(Self { lines, ended })
    }

    /// A failure comes as an event.
    pub(super) fn write(&self, line: Vec<u8>) {
        let _ = self.lines.send(line);
    }

    /// A sweep that `is_whole` waits until all is written, or until a signal.
    pub(super) fn close(self, events: &Events, is_whole: bool) -> Result<()> {
        drop(self.lines);
        let outcome = if is_whole { events.recv().unwrap_or(Ok(())) } else { Ok(()) };
        let _ = self.ended.recv_timeout(GRACE);
        outcome
    }
}

fn create(path: &Path) -> Result<(PathBuf, File)> {
    match File::create_new(path) {
        Ok(file) => Ok((path.into(), file)),
        Err(it) if it.kind() == io::ErrorKind::AlreadyExists => {
            Err(SweepError::Exists(path.into()))
        }
        Err(cause) => Err(cannot("create", path)(cause)),
    }
}

/// Leaves whole lines, or no file.
fn to_file(path: &Path, mut file: File, lines: &Receiver<Vec<u8>>) -> io::Result<()> {
    let mut whole = 0;
    let written = (lines.iter())
        .try_for_each(|line| file.write_all(&line).map(|()| whole += line.len() as u64));
    let tidied = if whole == 0 { fs::remove_file(path) } else { file.set_len(whole) };
    written.and(tidied)
}

fn to_stdout(lines: &Receiver<Vec<u8>>) -> io::Result<()> {
    lines.iter().try_for_each(|line| io::stdout().write_all(&line))
}
