//! The value of `--begin`.

use jiff::civil::{self, Date};
use jiff::tz::TimeZone;
use kwatt_formats::epoch::{time_of, timestamp};
use kwatt_model::{Span, Time};

use crate::value::whole;

const UNITS: [(&str, i64); 5] =
    [("seconds", 1), ("minutes", 60), ("hours", 3_600), ("days", 86_400), ("weeks", 604_800)];
const NAMED_HOURS: [(&str, i8); 5] =
    [("midnight", 0), ("elevenses", 11), ("noon", 12), ("fika", 15), ("teatime", 16)];

/// The time that `text` meant at `now`.
pub(super) fn parse(text: &str, now: Time, zone: &TimeZone) -> Option<Time> {
    let text = text.to_ascii_lowercase();
    if let Some(delay) = text.strip_prefix("now") {
        let delay = delay.strip_prefix('+')?;
        let count = delay.trim_end_matches(char::is_alphabetic);
        let (_, unit) = UNITS.iter().find(|(name, _)| name.starts_with(&delay[count.len()..]))?;
        return Some(now + Span::from_secs(i64::from(whole::<u32>(count)?) * unit));
    }
    let local = zone.to_datetime(timestamp(now));
    let begin = if let Some(time) = time_of_day(&text) {
        let day = if time < local.time() { local.date().tomorrow().ok()? } else { local.date() };
        day.to_datetime(time)
    } else if let Some(day) = date(&text, local.date()) {
        day.into()
    } else {
        let (day, time) = text.split_once('t').or(text.split_once('-'))?;
        date(day, local.date())?.to_datetime(time_of_day(time)?)
    };
    zone.to_timestamp(begin).ok().map(time_of)
}

/// `HH:MM[:SS][am|pm]`, or a word.
fn time_of_day(text: &str) -> Option<civil::Time> {
    if let Some(&(_, hour)) = NAMED_HOURS.iter().find(|&&(name, _)| name == text) {
        return Some(civil::time(hour, 0, 0, 0));
    }
    let clock = text.trim_end_matches(char::is_alphabetic);
    let (hour, minute, second) = match clock.split(':').map(whole).collect::<Option<Vec<i8>>>()?[..]
    {
        [hour, minute] => (hour, minute, 0),
        [hour, minute, second] => (hour, minute, second),
        _ => return None,
    };
    let hour = match &text[clock.len()..] {
        "" => hour,
        "am" => hour % 12,
        "pm" => hour % 12 + 12,
        _ => return None,
    };
    civil::Time::new(hour, minute, second, 0).ok()
}

/// `YYYY-MM-DD`, `MM/DD[/YY]`, `MM.DD[.YY]`, `MMDD[YY]`, or a word.
fn date(text: &str, today: Date) -> Option<Date> {
    match text {
        "today" => return Some(today),
        "tomorrow" => return today.tomorrow().ok(),
        _ if text.len() == 10 => return text.parse().ok(),
        _ => {}
    }
    let digits = text.replace(['/', '.'], "");
    let pair = |at: usize| whole::<i8>(digits.get(at..at + 2)?);
    let year = match digits.len() {
        4 => today.year(),
        6 => 2_000 + i16::from(pair(4)?),
        _ => return None,
    };
    Date::new(year, pair(0)?, pair(2)?).ok()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::clock::{instant, written};

    #[test]
    fn a_begin_time_counts_from_the_submission() {
        let zone = TimeZone::get("Europe/Berlin").unwrap();
        let now = instant("2024-05-06T14:00:00", &zone).unwrap();
        let begin = |text| parse(text, now, &zone).map(|time| written(time, &zone));
        let cases = [
            ("now+90", "2024-05-06T14:01:30"),
            ("now+1hour", "2024-05-06T15:00:00"),
            ("NOW+2days", "2024-05-08T14:00:00"),
            ("16:00", "2024-05-06T16:00:00"),
            ("1:30pm", "2024-05-07T13:30:00"),
            ("teatime", "2024-05-06T16:00:00"),
            ("tomorrow", "2024-05-07T00:00:00"),
            ("2024-06-01", "2024-06-01T00:00:00"),
            ("2024-06-01T08:15", "2024-06-01T08:15:00"),
            ("06/01/24-08:15:30", "2024-06-01T08:15:30"),
        ];
        for (text, expected) in cases {
            assert_eq!(begin(text).as_deref(), Some(expected), "{text}");
        }
        assert_eq!([begin("now"), begin("soon"), begin("25:00")], [None, None, None]);
    }
}
