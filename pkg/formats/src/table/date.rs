//! Calendar times in their many spellings.

use std::borrow::Cow;

use jiff::Timestamp;
use jiff::civil::{Date, DateTime, Time};
use jiff::tz::{AmbiguousOffset, Offset, TimeZone};
use kwatt_model::BadValue;

use crate::epoch::time_of;

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
const WEEKDAYS: [&str; 7] =
    ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

/// Whether `text` is a calendar time in any spelling.
pub fn is_date(text: &str) -> bool {
    WrittenDate::parse(text).is_some()
}

/// Which comes first in a date such as 01/02/2024.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DayOrder {
    /// As in most of the world.
    DayFirst,
    /// As in the United States.
    MonthFirst,
}

impl DayOrder {
    /// The order that the date in `text` must be in, if the other makes no date.
    pub fn shown_by(text: &str) -> Option<Self> {
        WrittenDate::parse(text)?.only_order()
    }
}

/// The instants that a calendar time may stand for. They differ only in an hour that a change of
/// the clocks repeats. A time that it skips is read as if the clocks had not yet changed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Readings {
    /// The first time that clocks showed it.
    pub earlier: Timestamp,
    /// The last.
    pub later: Timestamp,
}

impl Readings {
    /// Reads a time. One without an offset is in `zone`. If its day and month could be confused,
    /// `order` is asked what the other dates of its file have shown.
    #[inline]
    pub fn parse(
        text: &str,
        zone: &TimeZone,
        order: impl FnOnce() -> Option<DayOrder>,
    ) -> Result<Self, BadValue> {
        if let Some(local) = plain(text) {
            return Self::of(local, zone.to_ambiguous_timestamp(local).offset());
        }
        let expected = "a time such as 2024-01-31T13:05:00";
        let date = WrittenDate::parse_any(text).ok_or(BadValue { expected })?;
        let order = if date.needs_order() { order().or(date.only_order()) } else { None };
        date.resolve(order, zone)
    }

    /// Both as Unix time, the earlier first.
    #[inline]
    pub fn times(self) -> [kwatt_model::Time; 2] {
        [time_of(self.earlier), time_of(self.later)]
    }

    #[inline]
    fn of(local: DateTime, offset: AmbiguousOffset) -> Result<Self, BadValue> {
        let read = |offset: Offset| {
            offset.to_timestamp(local).map_err(|_| BadValue { expected: "an earlier date" })
        };
        match offset {
            AmbiguousOffset::Unambiguous { offset }
            | AmbiguousOffset::Gap { before: offset, .. } => {
                read(offset).map(|only| Self { earlier: only, later: only })
            }
            AmbiguousOffset::Fold { before, after } => {
                Ok(Self { earlier: read(before)?, later: read(after)? })
            }
        }
    }
}

/// A short cut for `YYYY-MM-DDTHH:MM:SS`, of which a trace may hold millions.
#[inline]
fn plain(text: &str) -> Option<DateTime> {
    let bytes: &[u8; 19] = text.as_bytes().try_into().ok()?;
    let marks = [bytes[4], bytes[7], bytes[10], bytes[13], bytes[16]];
    if !matches!(&marks, b"--T::" | b"-- ::") {
        return None;
    }
    let pair = |at: usize| {
        let (tens, ones) = (bytes[at].wrapping_sub(b'0'), bytes[at + 1].wrapping_sub(b'0'));
        (tens < 10 && ones < 10).then(|| (tens * 10 + ones).cast_signed())
    };
    let year = i16::from(pair(0)?) * 100 + i16::from(pair(2)?);
    let date = Date::new(year, pair(5)?, pair(8)?).ok()?;
    Some(date.to_datetime(Time::new(pair(11)?, pair(14)?, pair(17)?, 0).ok()?))
}

/// A calendar time, as far as its own text tells.
pub(super) struct WrittenDate {
    /// The date in each order, where that makes one. Most spellings give the same in both.
    day_first: Option<Date>,
    month_first: Option<Date>,
    time: Time,
    offset: Option<Offset>,
    /// In `03/04/05`, any part may be the year.
    has_short_year: bool,
}

impl WrittenDate {
    pub(super) fn parse(text: &str) -> Option<Self> {
        let Some(local) = plain(text) else { return Self::parse_any(text) };
        let (date, time) = (Some(local.date()), local.time());
        Some(Self { day_first: date, month_first: date, time, offset: None, has_short_year: false })
    }

    fn parse_any(text: &str) -> Option<Self> {
        let text = in_usual_form(text);
        let mut cursor = Cursor(&text);
        let (day_first, month_first, has_short_year) = cursor.date()?;
        day_first.or(month_first)?;
        cursor.skip(&[' ', ',', 'T', 't']);
        let time = if cursor.0.is_empty() { Time::midnight() } else { cursor.time()? };
        let offset = if cursor.0.is_empty() { None } else { Some(offset(cursor.0)?) };
        Some(Self { day_first, month_first, time, offset, has_short_year })
    }

    /// Whether the order of day and month matters.
    pub(super) fn needs_order(&self) -> bool {
        self.day_first != self.month_first
    }

    /// The order that this date must be in, if the other makes no date.
    fn only_order(&self) -> Option<DayOrder> {
        match (self.day_first, self.month_first) {
            // It may be a version or an address as well.
            _ if self.has_short_year => None,
            (Some(_), None) => Some(DayOrder::DayFirst),
            (None, Some(_)) => Some(DayOrder::MonthFirst),
            _ => None,
        }
    }

    pub(super) fn resolve(
        &self,
        order: Option<DayOrder>,
        zone: &TimeZone,
    ) -> Result<Readings, BadValue> {
        let date = match order {
            _ if self.has_short_year => Err("a year of four digits: it is ambiguous with two"),
            None if self.needs_order() => {
                Err("YYYY-MM-DD: it is ambiguous whether the day or the month comes first")
            }
            Some(DayOrder::MonthFirst) => {
                self.month_first.ok_or("the month first, as in other rows")
            }
            _ => self.day_first.ok_or("the day first, as in other rows"),
        };
        let local = date.map_err(|expected| BadValue { expected })?.to_datetime(self.time);
        let offset = match self.offset {
            Some(offset) => AmbiguousOffset::Unambiguous { offset },
            None => zone.to_ambiguous_timestamp(local).offset(),
        };
        Readings::of(local, offset)
    }
}

/// Without a weekday, and with `20240131T130500` and `Jan 31 13:05:00 UTC 2024`, which is what
/// `date` prints, spelled like the others.
fn in_usual_form(text: &str) -> Cow<'_, str> {
    let mut cursor = Cursor(text);
    let text = match place_among(&WEEKDAYS, cursor.letters()) {
        Some(_) => cursor.0.trim_start_matches([',', '.', ' ']),
        None => text,
    };
    let mut cursor = Cursor(text);
    let (day, _, clock) = (cursor.digits(), cursor.eat('T'), cursor.digits());
    if day.len() == 8 && clock.len() == 6 {
        let (year, month, day) = (&day[..4], &day[4..6], &day[6..]);
        let (hour, minute, second) = (&clock[..2], &clock[2..4], &clock[4..]);
        return format!("{year}-{month}-{day} {hour}:{minute}:{second}{}", cursor.0).into();
    }
    if named_month(Cursor(text).letters()).is_some()
        && let [month, day, clock @ .., year] = &text.split_whitespace().collect::<Vec<_>>()[..]
        && clock.first().is_some_and(|clock| clock.contains(':'))
    {
        return format!("{month} {day} {year} {}", clock.join(" ")).into();
    }
    text.into()
}

/// Reads `Z`, `UTC`, `+01:00`, `-0800`, `+2` or `UTC+2`.
pub(crate) fn offset(text: &str) -> Option<Offset> {
    let mut cursor = Cursor(text);
    let name = cursor.letters();
    let is_utc = ["Z", "UTC", "GMT"].iter().any(|utc| name.eq_ignore_ascii_case(utc));
    if cursor.0.is_empty() || !(is_utc || name.is_empty()) {
        return is_utc.then_some(Offset::UTC);
    }
    let sign = if cursor.eat('-') { -1 } else { cursor.eat('+').then_some(1)? };
    let (hours, minutes) = match cursor.digits() {
        joined if joined.len() == 4 => joined.split_at(2),
        hours => (hours, if cursor.eat(':') { cursor.digits() } else { "0" }),
    };
    let (hours, minutes) = (i32::from(two_digits(hours)?), i32::from(two_digits(minutes)?));
    let seconds = sign * (hours * 3_600 + minutes * 60);
    Offset::from_seconds(seconds).ok().filter(|_| cursor.0.is_empty() && minutes < 60)
}

/// The text that is still to be read.
struct Cursor<'a>(&'a str);

impl<'a> Cursor<'a> {
    /// The date if the day comes first and if the month does, and whether its year is short.
    fn date(&mut self) -> Option<(Option<Date>, Option<Date>, bool)> {
        let first = self.date_part();
        let has_dots = self.0.starts_with('.');
        let (second, third) = (self.date_part(), self.date_part());
        let is_short = first.len() != 4 && third.len() == 2;
        let date = |year: &str, month: &str, day: &str| {
            let year = year.parse().ok().filter(|_| year.len() == 4 || is_short)?;
            Date::new(year, two_digits(month).or_else(|| named_month(month))?, two_digits(day)?)
                .ok()
        };
        let certain = if named_month(first).is_some() {
            date(third, first, second)
        } else if first.len() == 4 {
            date(first, second, third)
        } else if has_dots || named_month(second).is_some() {
            date(third, second, first)
        } else {
            return Some((date(third, second, first), date(third, first, second), is_short));
        };
        certain.map(|date| (Some(date), Some(date), is_short))
    }

    fn date_part(&mut self) -> &'a str {
        self.skip(&['-', '/', '.', ',', ' ']);
        Some(self.digits()).filter(|digits| !digits.is_empty()).unwrap_or_else(|| self.letters())
    }

    fn time(&mut self) -> Option<Time> {
        let mut hour = two_digits(self.digits())?;
        let minute = self.eat(':').then(|| two_digits(self.digits()))??;
        let second = if self.eat(':') { two_digits(self.digits())? } else { 0 };
        let fraction = if self.eat('.') || self.eat(',') { self.digits() } else { "" };
        let nanos = fraction.bytes().chain([b'0'; 9]).take(9);
        let nanos = nanos.fold(0, |nanos, digit| nanos * 10 + i32::from(digit - b'0'));
        self.skip(&[' ', '\u{a0}', '\u{202f}']);
        for (half, start) in [("AM", 0), ("PM", 12)] {
            if self.0.get(..2).is_some_and(|text| text.eq_ignore_ascii_case(half)) {
                hour = (1..=12).contains(&hour).then_some(hour % 12 + start)?;
                self.0 = self.0[2..].trim_start();
            }
        }
        Time::new(hour, minute, second, nanos).ok()
    }

    fn digits(&mut self) -> &'a str {
        self.take(u8::is_ascii_digit)
    }

    fn letters(&mut self) -> &'a str {
        self.take(u8::is_ascii_alphabetic)
    }

    fn take(&mut self, is_wanted: impl Fn(&u8) -> bool) -> &'a str {
        let taken;
        (taken, self.0) = self.0.split_at(self.0.bytes().take_while(is_wanted).count());
        taken
    }

    fn eat(&mut self, mark: char) -> bool {
        self.0.strip_prefix(mark).map(|rest| self.0 = rest).is_some()
    }

    fn skip(&mut self, marks: &[char]) {
        self.0 = self.0.trim_start_matches(marks);
    }
}

fn two_digits(text: &str) -> Option<i8> {
    text.parse().ok().filter(|_| text.len() <= 2)
}

fn named_month(text: &str) -> Option<i8> {
    place_among(&MONTHS, text)
}

/// Which of the `names`, from 1, is `text` or starts with its three or more letters.
fn place_among(names: &[&str], text: &str) -> Option<i8> {
    let is_named =
        |name: &str| name.get(..text.len()).is_some_and(|start| start.eq_ignore_ascii_case(text));
    (1..).zip(names).find(|(_, name)| text.len() >= 3 && is_named(name)).map(|(place, _)| place)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str, zone: &TimeZone) -> Result<String, &'static str> {
        WrittenDate::parse(text).ok_or("no date")?;
        Readings::parse(text, zone, || None)
            .map(|time| time.earlier.to_string())
            .map_err(|bad| bad.expected)
    }

    #[test]
    fn spellings_of_one_instant_agree() {
        let spellings = [
            "2024-01-31T13:05:00Z",
            "2024-01-31T13:05:00",
            "2024-01-31 13:05",
            "2024/1/31 13:05:00.000 UTC",
            "2024-01-31T05:05:00-08:00",
            "2024-01-31 18:35:00 +0530",
            "31.01.2024 13:05:00",
            "31/01/2024 13:05",
            "1/31/2024 1:05:00 PM",
            "31-Jan-2024 13:05",
            "January 31, 2024, 1:05 pm",
            "Feb 1 2024 12:05 AM GMT+11",
            "Wed, 31 Jan 2024 13:05:00 GMT",
            "Wednesday, January 31, 2024 1:05 PM",
            "Wed Jan 31 13:05:00 UTC 2024",
            "20240131T140500+0100",
        ];
        for text in spellings {
            assert_eq!(read(text, &TimeZone::UTC).as_deref(), Ok("2024-01-31T13:05:00Z"), "{text}");
        }
        for text in ["", "12", "2024-02-30", "2024-01-31 24:00", "2024-01-31 1:05 EST"] {
            assert_eq!(read(text, &TimeZone::UTC), Err("no date"), "{text}");
        }
    }

    #[test]
    fn a_doubtful_order_is_named() {
        let zone = TimeZone::get("America/Los_Angeles").unwrap();
        assert_eq!(read("2024-07-01 00:00:00.25", &zone).as_deref(), Ok("2024-07-01T07:00:00.25Z"));
        assert!(read("01/02/2024", &zone).unwrap_err().contains("day or the month"));
        assert!(read("1/31/24 13:05", &zone).unwrap_err().contains("year of four digits"));
    }

    #[test]
    fn a_repeated_time_has_two_readings_and_a_skipped_one_has_one() {
        let zone = TimeZone::get("America/Los_Angeles").unwrap();
        let at = |text: &str| text.parse::<Timestamp>().unwrap();
        let repeated = Readings::parse("2024-11-03T01:30:00", &zone, || None).unwrap();
        assert_eq!(repeated.earlier, at("2024-11-03T08:30Z"));
        assert_eq!(repeated.later, at("2024-11-03T09:30Z"));
        let skipped = Readings::parse("2024-03-10 02:30", &zone, || None).unwrap();
        assert_eq!([skipped.earlier, skipped.later], [at("2024-03-10T10:30Z"); 2]);
    }
}
