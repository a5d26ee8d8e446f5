//! Telling formats apart by their content.

use super::{batsim, jobs_csv, lassen};
use crate::table::{Header, Table};
use crate::text::{Lines, Source};
use crate::{InputError, excerpt, openb};

/// A format of traces.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    /// The Standard Workload Format.
    Swf,
    /// A table of batch jobs with DR_EVT's columns.
    JobsCsv,
    /// The allocation history of LLNL's Lassen.
    Lassen,
    /// Pods, as JSON Lines.
    Pods,
    /// The pod list of Alibaba's openb GPU trace.
    Openb,
    /// A Batsim workload.
    Batsim,
}

impl Format {
    /// The name in messages and results.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Swf => "swf",
            Self::JobsCsv => "csv",
            Self::Lassen => "lassen",
            Self::Pods => "jsonl",
            Self::Openb => "openb",
            Self::Batsim => "batsim",
        }
    }

    /// Whether its jobs are pods, and not batch jobs.
    pub const fn has_pods(self) -> bool {
        matches!(self, Self::Pods | Self::Openb)
    }

    /// The format of `source`, which is `given` if that is one. `None` if it is blank.
    pub(super) fn of(source: &Source, given: Option<Self>) -> Result<Option<Self>, InputError> {
        // This comes first, since a workload may be one line that is too long for the others.
        if given.is_none() && batsim::is_workload(source)? {
            return Ok(Some(Self::Batsim));
        }
        let mut lines = Lines::open(source)?;
        if !lines.advance_past_blanks()? {
            return Ok(None);
        }
        if given.is_some() {
            return Ok(given);
        }
        let line = String::from_utf8_lossy(lines.line().trim_ascii());
        let is_number = |word: &&str| word.parse::<f64>().is_ok();
        let starts_with_numbers = line.split_whitespace().take(2).filter(is_number).count() == 2;
        // A lone brace opens a JSON document of many lines. Tables are tried before SWF, since a
        // row above their header may start with a semicolon or a number.
        if line.starts_with('{') && line != "{" {
            Ok(Some(Self::Pods))
        } else if let Some(format) = Self::of_table(source)? {
            Ok(Some(format))
        } else if line.starts_with(';') || starts_with_numbers {
            Ok(Some(Self::Swf))
        } else {
            Err(lines.error(format_args!(
                "{} starts no known trace format, expected SWF, CSV with the columns \
                 job_submit_time, num_nodes and time_limit, an openb pod list, a Batsim \
                 workload, or JSON Lines with one pod a line",
                excerpt(&line)
            )))
        }
    }

    fn of_table(source: &Source) -> Result<Option<Self>, InputError> {
        let has = |is_header: fn(&Header) -> bool| {
            Ok(Table::find(Lines::open(source)?, is_header)?.is_some())
        };
        Ok(match has(jobs_csv::is_header)? {
            true if has(lassen::is_header)? => Some(Self::Lassen),
            true => Some(Self::JobsCsv),
            false => has(openb::is_pod_header)?.then_some(Self::Openb),
        })
    }
}
