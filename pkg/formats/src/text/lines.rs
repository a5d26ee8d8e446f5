//! Text a line at a time, without copying.

use std::fmt;
use std::io::{ErrorKind, Read};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use super::Source;
use super::decode::Stream;
use crate::InputError;
use crate::limits::{LONGEST_LINE, MIB};

/// A cursor over the lines of a source. It starts before the first.
pub struct Lines {
    source: Source,
    text: Stream,
    buffer: Vec<u8>,
    line: Range<usize>,
    unread: Range<usize>,
    number: u64,
    longest: usize,
}

impl Lines {
    /// Opens `source` at its start.
    pub fn open(source: &Source) -> Result<Self, InputError> {
        Self::open_counting(source, Arc::default())
    }

    /// The same, adding each stored byte that is read to `count`.
    pub(crate) fn open_counting(
        source: &Source,
        count: Arc<AtomicU64>,
    ) -> Result<Self, InputError> {
        let text = source.open(count)?;
        let buffer = vec![0; MIB / 4];
        let (source, longest) = (source.clone(), LONGEST_LINE);
        Ok(Self { source, text, buffer, line: 0..0, unread: 0..0, number: 0, longest })
    }

    /// With another limit on the bytes of a line, for a file that kwatt itself has written.
    #[must_use]
    pub fn allowing(self, longest_line: usize) -> Self {
        Self { longest: longest_line, ..self }
    }

    /// Moves to the next line, if there is one.
    pub fn advance(&mut self) -> Result<bool, InputError> {
        self.number += 1;
        let mut length = 0;
        let has_end = loop {
            let unsearched = &self.buffer[self.unread.start + length..self.unread.end];
            let end = memchr::memchr(b'\n', unsearched);
            length += end.unwrap_or(unsearched.len());
            if length > self.longest {
                let limit = self.longest / MIB;
                return Err(self.error(format_args!("the line is over the limit of {limit} MiB")));
            }
            if end.is_some() || !self.refill()? {
                break end.is_some();
            }
        };
        self.line = self.unread.start..self.unread.start + length;
        self.unread.start = self.line.end + usize::from(has_end);
        Ok(has_end || length > 0)
    }

    /// Moves to the next line that is not blank, if there is one.
    pub fn advance_past_blanks(&mut self) -> Result<bool, InputError> {
        while self.advance()? {
            if !self.line().trim_ascii_end().is_empty() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The present line, without its end.
    #[inline]
    pub fn line(&self) -> &[u8] {
        &self.buffer[self.line.clone()]
    }

    /// The number of the present line, from 1.
    pub fn number(&self) -> u64 {
        self.number
    }

    /// Where the lines come from.
    pub fn source(&self) -> &Source {
        &self.source
    }

    /// A problem with the present line.
    #[cold]
    pub(crate) fn error(&self, problem: impl fmt::Display) -> InputError {
        InputError::new(&self.source, problem).at_line(self.number)
    }

    /// A field of the present line that holds something it should not.
    #[cold]
    pub(crate) fn bad_field(&self, field: &str, found: &str, expected: &str) -> InputError {
        InputError::field(&self.source, field, found, expected).at_line(self.number)
    }

    /// Reads more text, and tells whether there was any.
    fn refill(&mut self) -> Result<bool, InputError> {
        if self.unread.start > 0 {
            self.buffer.copy_within(self.unread.clone(), 0);
            self.unread = 0..self.unread.len();
        } else if self.unread.end == self.buffer.len() {
            self.buffer.resize(self.buffer.len() * 2, 0);
        }
        loop {
            match self.text.read(&mut self.buffer[self.unread.end..]) {
                Ok(length) => {
                    self.unread.end += length;
                    return Ok(length > 0);
                }
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => return Err(InputError::new(&self.source, error)),
            }
        }
    }
}
