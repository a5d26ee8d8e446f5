//! A process that is talked to line by line, and never waited for without end.

use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{self, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, waitid};
use serde_json::Value;

use crate::CommandError;

/// Room for an order to each of 300,000 nodes. Parsed, a line may take 70 times its length.
pub(crate) const LONGEST_LINE: usize = 16 << 20;
/// How long a process that has closed its stdout may take to end.
const TIME_TO_EXIT: Duration = Duration::from_secs(2);

pub(crate) struct Child {
    process: process::Child,
    /// Each pipe has a thread, because either can block.
    input: Option<Sender<Vec<u8>>>,
    /// Holds a token while all that was sent is in the pipe.
    written: Receiver<()>,
    output: Receiver<Vec<u8>>,
    patience: Duration,
    is_reaped: bool,
}

impl Child {
    pub(crate) fn spawn(line: &str, patience: Duration) -> Result<Self, CommandError> {
        let mut shell = process::Command::new("/bin/sh");
        // In a group of its own it can be ended whole, and a Ctrl-C for the inspector spares it.
        shell.args(["-c", line]).process_group(0).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut process = shell.spawn().map_err(CommandError::Start)?;
        let ((input, unsent), (received, output)) =
            (mpsc::channel::<Vec<u8>>(), mpsc::sync_channel(1));
        let (has_written, written) = mpsc::channel();
        let _ = has_written.send(());
        if let Some((mut stdin, stdout)) = process.stdin.take().zip(process.stdout.take()) {
            thread::spawn(move || {
                for line in unsent {
                    if stdin.write_all(&line).is_err() || has_written.send(()).is_err() {
                        break;
                    }
                }
            });
            thread::spawn(move || {
                let mut stdout = BufReader::new(stdout);
                loop {
                    let mut line = Vec::new();
                    let mut limited = stdout.by_ref().take(LONGEST_LINE as u64 + 1);
                    let length = limited.read_until(b'\n', &mut line);
                    if !matches!(length, Ok(1..)) || received.send(line).is_err() {
                        break;
                    }
                }
            });
        }
        Ok(Self { process, input: Some(input), written, output, patience, is_reaped: false })
    }

    /// Waits for the message before to be in the pipe, so that none pile up. If it has closed its
    /// stdin, that shows in its answer.
    pub(crate) fn send(&self, message: &Value) -> Result<(), CommandError> {
        if self.written.recv_timeout(self.patience) == Err(RecvTimeoutError::Timeout) {
            return Err(CommandError::Deaf(self.patience));
        }
        let _ = self.input.as_ref().map(|input| input.send(format!("{message}\n").into_bytes()));
        Ok(())
    }

    pub(crate) fn receive(&mut self) -> Result<Vec<u8>, CommandError> {
        self.output.recv_timeout(self.patience).map_err(|error| match error {
            RecvTimeoutError::Timeout => self
                .exit_within(Duration::ZERO)
                .map_or(CommandError::Stalled(self.patience), CommandError::Ended),
            RecvTimeoutError::Disconnected => {
                self.exit_within(TIME_TO_EXIT).map_or(CommandError::Closed, CommandError::Ended)
            }
        })
    }

    /// Closes its stdin, and waits for it to end.
    pub(crate) fn finish(&mut self) -> Result<(), CommandError> {
        self.input = None;
        match self.exit_within(self.patience) {
            Some(status) if status.success() => Ok(()),
            Some(status) => Err(CommandError::Ended(status)),
            None => Err(CommandError::Stalled(self.patience)),
        }
    }

    fn exit_within(&mut self, patience: Duration) -> Option<ExitStatus> {
        let (began, pid) = (Instant::now(), Pid::from_child(&self.process));
        // It stays unreaped, so that its number is still that of its group.
        let options = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        while waitid(WaitId::Pid(pid), options).ok()?.is_none() {
            if began.elapsed() >= patience {
                return None;
            }
            thread::sleep(Duration::from_millis(2));
        }
        self.end()
    }

    fn end(&mut self) -> Option<ExitStatus> {
        if !std::mem::replace(&mut self.is_reaped, true) {
            let _ = kill_process_group(Pid::from_child(&self.process), Signal::KILL);
        }
        self.process.wait().ok()
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        self.end();
    }
}
