//! A tool's three streams.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufRead, ErrorKind, Write};

/// A failed write ends the output but not the tool, so a setting is never left half applied.
pub(crate) struct Console<'a> {
    input: &'a mut dyn BufRead,
    out: Box<dyn Write + 'a>,
    err: &'a mut dyn Write,
    written: io::Result<()>,
}

impl<'a> Console<'a> {
    pub(crate) fn new(
        input: &'a mut dyn BufRead,
        out: &'a mut dyn Write,
        err: &'a mut dyn Write,
    ) -> Self {
        Self { input, out: Box::new(out), err, written: Ok(()) }
    }

    /// Writes a line to stdout.
    pub(crate) fn say(&mut self, line: impl Display) {
        self.write(&format!("{line}\n"));
    }

    /// Writes a line to stderr.
    pub(crate) fn complain(&mut self, line: impl Display) {
        // If stderr is gone, there is nowhere left to say so.
        let _ = writeln!(self.err, "{line}");
    }

    /// The answer is empty at the end of the input.
    pub(crate) fn ask(&mut self, question: &str) -> String {
        self.write(question);
        let mut answer = String::new();
        let _ = self.input.read_line(&mut answer);
        answer.trim_end().to_owned()
    }

    pub(crate) fn redirect(&mut self, file: File) {
        self.out = Box::new(file);
    }

    pub(crate) fn is_closed(&self) -> bool {
        self.written.is_err()
    }

    /// The exit code. A reader that has seen enough and closed the pipe is no failure.
    pub(crate) fn finish(&mut self, exit: u8) -> u8 {
        match std::mem::replace(&mut self.written, Ok(())) {
            Err(error) if error.kind() != ErrorKind::BrokenPipe => {
                self.complain(format_args!("fakesmi: cannot write the output: {error}"));
                exit.max(1)
            }
            _ => exit,
        }
    }

    fn write(&mut self, text: &str) {
        if !self.is_closed() {
            self.written = self.out.write_all(text.as_bytes()).and_then(|()| self.out.flush());
        }
    }
}
