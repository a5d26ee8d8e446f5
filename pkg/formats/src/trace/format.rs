//! Telling formats apart by their content.

use super::jobs_csv;
use crate::text::{Lines, Source};
use crate::{InputError, excerpt};

/// A format of traces.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    /// The Standard Workload Format.
    Swf,
    /// A table of batch jobs with DR_EVT's columns.
    JobsCsv,
    /// Pods, as JSON Lines.
    Pods,
}

impl Format {
    /// The name in messages and results.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Swf => "swf",
            Self::JobsCsv => "csv",
            Self::Pods => "jsonl",
        }
    }

    /// The format of `source`, or `None` if it is blank.
    pub(super) fn of(source: &Source) -> Result<Option<Self>, InputError> {
        let mut lines = Lines::open(source)?;
        if !lines.advance_past_blanks()? {
            return Ok(None);
        }
        let line = String::from_utf8_lossy(lines.line().trim_ascii());
        let is_number = |word: &&str| word.parse::<f64>().is_ok();
        let starts_with_numbers = line.split_whitespace().take(2).filter(is_number).count() == 2;
        // A lone brace opens a JSON document of many lines. Tables are tried before SWF, since a
        // row above their header may start with a semicolon or a number.
        if line.starts_with('{') && line != "{" {
            Ok(Some(Self::Pods))
        } else if jobs_csv::table(Lines::open(source)?)?.is_some() {
            Ok(Some(Self::JobsCsv))
        } else if line.starts_with(';') || starts_with_numbers {
            Ok(Some(Self::Swf))
        } else {
            Err(lines.error(format_args!(
                "{} starts no known trace format, expected SWF, CSV with the columns \
                 job_submit_time, num_nodes and time_limit, or JSON Lines with one pod a line",
                excerpt(&line)
            )))
        }
    }
}
