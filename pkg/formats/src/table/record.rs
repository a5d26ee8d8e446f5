//! One row, split into cells.

use std::borrow::Cow;

use csv_core::{ReadRecordResult, Reader, ReaderBuilder};

use super::loose;
use crate::InputError;
use crate::limits::{LONGEST_LINE, MIB};
use crate::text::{Lines, decoded};

/// A row. The splitter is fed line by line, which keeps line numbers exact and memory bounded.
pub(super) struct Record {
    splitter: Reader,
    separator: u8,
    bytes: Vec<u8>,
    byte_count: usize,
    ends: Vec<usize>,
    cell_count: usize,
    line: u64,
}

impl Record {
    /// An empty row that starts on this `line`.
    pub(super) fn new(separator: u8, line: u64) -> Self {
        let splitter = ReaderBuilder::new().delimiter(separator).build();
        Self {
            splitter,
            separator,
            bytes: vec![0; 256],
            byte_count: 0,
            ends: vec![0; 16],
            cell_count: 0,
            line,
        }
    }

    /// Reads the next row, if there is one. Quotes may carry it over several lines.
    pub(super) fn read(&mut self, lines: &mut Lines) -> Result<bool, InputError> {
        if !lines.advance_past_blanks()? {
            return Ok(false);
        }
        (self.byte_count, self.cell_count, self.line) = (0, 0, lines.number());
        let mut is_whole = self.feed_line(lines.line());
        while !is_whole {
            if self.size() > LONGEST_LINE || !lines.advance()? {
                let problem = format!("a quote is not closed within {} MiB", LONGEST_LINE / MIB);
                return Err(InputError::new(lines.source(), problem).at_line(self.line));
            }
            is_whole = self.feed_line(lines.line());
        }
        Ok(true)
    }

    /// Reads the next line as a row of `count` cells, of which the one at `loose` may hold anything.
    pub(super) fn read_around(
        &mut self,
        lines: &mut Lines,
        loose: usize,
        count: usize,
    ) -> Result<bool, InputError> {
        if !lines.advance_past_blanks()? {
            return Ok(false);
        }
        self.bytes.clear();
        self.ends.clear();
        let mut line = lines.line();
        while let [rest @ .., blank @ (b' ' | b'\t')] = line
            && *blank != self.separator
        {
            line = rest;
        }
        for cell in loose::split(line, self.separator, loose, count) {
            self.bytes.extend(loose::unquoted(cell));
            self.ends.push(self.bytes.len());
        }
        (self.cell_count, self.line) = (self.ends.len(), lines.number());
        Ok(true)
    }

    /// Adds a line to the row, and tells whether the row ends there.
    pub(super) fn feed_line(&mut self, line: &[u8]) -> bool {
        self.feed(line) || self.feed(b"\n")
    }

    fn feed(&mut self, mut input: &[u8]) -> bool {
        while !input.is_empty() {
            let (bytes, ends) =
                (&mut self.bytes[self.byte_count..], &mut self.ends[self.cell_count..]);
            let (result, read, written, ended) = self.splitter.read_record(input, bytes, ends);
            input = &input[read..];
            self.byte_count += written;
            self.cell_count += ended;
            match result {
                ReadRecordResult::Record => return true,
                ReadRecordResult::OutputFull => self.bytes.resize(self.bytes.len() * 2, 0),
                ReadRecordResult::OutputEndsFull => self.ends.resize(self.ends.len() * 2, 0),
                ReadRecordResult::InputEmpty | ReadRecordResult::End => {}
            }
        }
        false
    }

    /// The line on which the row starts.
    pub(super) fn line(&self) -> u64 {
        self.line
    }

    pub(super) fn separator(&self) -> u8 {
        self.separator
    }

    pub(super) fn len(&self) -> usize {
        self.cell_count
    }

    /// About how many bytes have been fed to it.
    pub(super) fn size(&self) -> usize {
        self.byte_count + self.cell_count
    }

    pub(super) fn cells(&self) -> impl Iterator<Item = Cow<'_, str>> {
        (0..self.cell_count).map(|index| self.cell(index))
    }

    /// A trimmed cell.
    pub(super) fn cell(&self, index: usize) -> Cow<'_, str> {
        let start = index.checked_sub(1).map_or(0, |before| self.ends[before]);
        let bytes = match &self.bytes[start..self.ends[index]] {
            // After a blank, the splitter takes quotes for text.
            padded @ [b' ', ..] => match padded.trim_ascii() {
                [b'"', quoted @ .., b'"'] => quoted,
                plain => plain,
            },
            plain => plain,
        };
        match decoded(bytes) {
            Cow::Borrowed(text) => text.trim().into(),
            Cow::Owned(text) => text.trim().to_owned().into(),
        }
    }
}
