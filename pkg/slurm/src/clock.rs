//! Slurm's times, which are local and have no offset.

use std::iter;
use std::ops::Range;

use jiff::tz::{Offset, TimeZone};
use kwatt_formats::InputError;
use kwatt_formats::epoch::{time_of, timestamp};
use kwatt_formats::table::{DayOrder, Readings};
use kwatt_model::{BadValue, Span, Time};

use crate::table::{Column, Row};
use crate::value;

const EXPECTED: BadValue = BadValue { expected: "a time such as 2024-01-31T13:05:00" };
/// How long after its record a simulation may still need to know the local time.
const OVERRUN: Span = Span::from_secs(5 * 365 * 86_400);

/// A calendar time in `zone`, or Unix time. One that a change of the clocks repeats is the earlier.
pub fn instant(text: &str, zone: &TimeZone) -> Result<Time, BadValue> {
    Ok(Local::parse(text.trim(), zone, || None)?.ok_or(EXPECTED)?.earlier)
}

/// The two instants that a local time may be. Nearly always they are the same.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Local {
    pub(crate) earlier: Time,
    pub(crate) later: Time,
}

impl Local {
    /// `None` for a time that has not come.
    #[inline]
    fn parse(
        text: &str,
        zone: &TimeZone,
        order: impl FnOnce() -> Option<DayOrder>,
    ) -> Result<Option<Self>, BadValue> {
        if value::is_blank(text) || text == "0" {
            return Ok(None);
        }
        let [earlier, later] = match value::whole(text) {
            Some(seconds) => [Time::from_secs(seconds); 2],
            None => Readings::parse(text, zone, order)?.times(),
        };
        if (Time::ZERO..Time::at(Span::LONGEST_INPUT)).contains(&earlier) {
            Ok(Some(Self { earlier, later }))
        } else {
            Err(EXPECTED)
        }
    }
}

/// The time between two columns of a row. An end that has not come is [`Time::NEVER`].
pub(crate) fn period(
    row: &Row,
    (start, end): (Column, Column),
    zone: &TimeZone,
) -> Result<Range<Time>, InputError> {
    let from =
        local(row, start, zone)?.ok_or_else(|| row.bad_field(start, EXPECTED.expected))?.earlier;
    let Some(Local { earlier, later }) = local(row, end, zone)? else {
        return Ok(from..Time::NEVER);
    };
    let until = [earlier, later].into_iter().find(|&until| until >= from);
    Ok(from..until.ok_or_else(|| row.bad_field(end, "a time from the start on"))?)
}

/// The time in a column of a row, if it has come.
pub(crate) fn local(
    row: &Row,
    column: Column,
    zone: &TimeZone,
) -> Result<Option<Local>, InputError> {
    Ok(row.get(column, |text| Local::parse(text, zone, || row.day_order()))?.flatten())
}

/// A time as the dump would print it.
pub(crate) fn written(time: Time, zone: &TimeZone) -> String {
    zone.to_datetime(timestamp(time)).to_string()
}

/// How far `zone` is ahead of UTC, from each time on.
pub(crate) fn offsets(zone: &TimeZone, times: Range<Time>) -> Vec<(Time, Span)> {
    let span = |offset: Offset| Span::from_secs(offset.seconds().into());
    let start = timestamp(times.start);
    let changes = zone.following(start).map(|to| (time_of(to.timestamp()), span(to.offset())));
    let changes = changes.take_while(|&(time, _)| time < times.end + OVERRUN);
    iter::once((Time::ZERO, span(zone.to_offset(start)))).chain(changes).collect()
}
