//! The times in a table of batch jobs.

use jiff::tz::TimeZone;
use kwatt_model::{Span, Time};

use super::Trace;
use crate::InputError;
use crate::table::{Column, Precision, Readings, Table};
use crate::text::Lines;

/// How a table writes its times.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Timestamps {
    /// As numbers of seconds.
    Epoch,
    /// As dates with a time of day.
    Iso,
}

impl Timestamps {
    /// Both kinds.
    pub const ALL: [Self; 2] = [Self::Epoch, Self::Iso];

    /// The spelling on the command line.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Epoch => "epoch",
            Self::Iso => "iso",
        }
    }
}

/// The instants that a cell may mean, the earlier first. They differ only in the hour that the
/// clocks repeat.
pub(super) type Instants = [Time; 2];

/// The earlier instant, unless only the later one keeps the order with the time `before` it.
pub(super) fn following(before: Time, [earlier, later]: Instants) -> Time {
    if earlier < before && before <= later { later } else { earlier }
}

/// Holds the times of a trace to one kind: the one that was asked for, or else that of the first.
pub(super) struct Clock {
    zone: TimeZone,
    asked: Option<Timestamps>,
    seen: Option<Timestamps>,
}

impl Clock {
    pub(super) fn new(trace: &Trace) -> Self {
        Self { zone: trace.timezone.clone(), asked: trace.options.timestamps, seen: None }
    }

    pub(super) fn read(
        &mut self,
        table: &mut Table,
        column: Column,
    ) -> Result<Instants, InputError> {
        let (kind, offsets) = match table.number(column, Precision::Fractional)? {
            Some(seconds) => (Timestamps::Epoch, Span::try_from_secs(seconds).map(|at| [at; 2])),
            None => (Timestamps::Iso, table.readings(column, &self.zone)?.and_then(unix_times)),
        };
        let expected = match (offsets, self.asked) {
            (None, _) => {
                "seconds, or a date such as 2024-01-31 13:05:00, within a thousand years from 0 or 1970"
            }
            (_, Some(Timestamps::Epoch)) if kind == Timestamps::Iso => {
                "seconds, since the timestamp format is epoch"
            }
            (_, Some(Timestamps::Iso)) if kind == Timestamps::Epoch => {
                "a date, since the timestamp format is iso"
            }
            (Some(offsets), _) if *self.seen.get_or_insert(kind) == kind => {
                return Ok(offsets.map(Time::at));
            }
            _ => "dates throughout or numbers throughout",
        };
        Err(table.bad_cell(column, expected))
    }
}

fn unix_times(readings: Readings) -> Option<[Span; 2]> {
    let offsets = readings.times().map(Time::offset);
    (Span::ZERO..=Span::LONGEST_INPUT).contains(&offsets[0]).then_some(offsets)
}

/// Whether the first submit time of `trace` is a date or Unix time. `open` gives the table of a
/// file, and the column of those times.
pub(super) fn is_calendar(
    trace: &Trace,
    open: fn(Lines) -> Result<(Table, Column), InputError>,
) -> Result<bool, InputError> {
    let mut clock = Clock::new(trace);
    for source in &trace.sources {
        let (mut table, column) = open(Lines::open(source)?)?;
        if table.advance()? {
            let [submit, _] = clock.read(&mut table, column)?;
            if clock.asked.is_none() {
                table.refuse_date_serials(column)?;
            }
            return Ok(clock.seen == Some(Timestamps::Iso) || submit >= Time::EARLIEST_UNIX);
        }
    }
    Ok(false)
}
