//! Which columns of a series hold its times and its values.

use jiff::tz::TimeZone;

use super::quantity::words;
use super::zone::{date_and_zone, unknown_zone, zone_of};
use super::{Options, Quantity, listed};
use crate::table::{Column, Table, is_date, name_and_unit};
use crate::text::is_same_name;
use crate::{InputError, excerpt};

const TIMES: [&str; 10] =
    ["time", "date", "datum", "mtu", "hour", "start", "period", "second", "minute", "zeit"];
const EXACT_TIMES: [&str; 7] = ["t", "ts", "from", "day", "days", "offset", "elapsed"];
const ENDS: [&str; 6] = ["end", "to", "until", "bis", "endtime", "intervalendtime"];
const CLOCKS: [&str; 5] = ["time", "heure", "heures", "uhrzeit", "anfang"];
/// In seconds.
const LENGTHS: [(&[&str], f64); 6] = [
    (&["hour", "hours", "h", "hr", "hrs"], 3_600.0),
    (&["minute", "minutes", "min", "mins"], 60.0),
    (&["ms", "msec", "millis", "milliseconds"], 1e-3),
    (&["s", "sec", "secs", "second", "seconds"], 1.0),
    (&["day", "days", "d"], 86_400.0),
    (&["unix", "epoch", "utc"], 1.0),
];

pub(super) struct Columns {
    pub(super) time: Column,
    /// The time of day, where it is apart from the date.
    pub(super) clock: Option<Column>,
    pub(super) end: Option<Column>,
    pub(super) has_dates: bool,
    pub(super) zone: TimeZone,
    /// What a time of 1 stands for, unless they are dates.
    pub(super) seconds: f64,
    pub(super) value: Column,
    /// What a value of 1 stands for.
    pub(super) scale: f64,
    pub(super) has_unit: bool,
}

pub(super) fn is_time(name: &str) -> bool {
    let is_word = |word: &String| TIMES.iter().any(|time| word.contains(time));
    let words = words(name);
    words.len() <= 5
        && (words.iter().any(is_word)
            || words.first().is_some_and(|it| EXACT_TIMES.contains(&&**it)))
}

pub(super) fn may_be_time(cell: &str) -> bool {
    cell.starts_with(|c: char| c.is_ascii_digit()) || is_date(cell)
}

/// Whether the present row has a time under a name for one.
pub(super) fn has_time(table: &Table) -> bool {
    let mut names = table.header().names().iter().enumerate();
    names.any(|(index, name)| is_time(name) && may_be_time(&table.text(table.column_at(index))))
}

fn has_word(name: &str, wanted: &[&str]) -> bool {
    words(name).iter().any(|word| wanted.contains(&&**word))
}

impl Columns {
    /// For a table that is on its first row.
    pub(super) fn choose(
        table: &Table,
        has_header: bool,
        options: &Options,
        warnings: &mut Vec<String>,
    ) -> Result<Self, InputError> {
        let unnamed = ["time".to_owned(), "value".to_owned()];
        let names = if has_header { table.header().names() } else { &unnamed };
        let cell = |index: usize| table.text(table.column_at(index));
        let has_date = |index: &usize| {
            cell(*index).split(" - ").next().is_some_and(|it| is_date(date_and_zone(it).0))
        };
        let (dated, others): (Vec<usize>, Vec<usize>) = (0..names.len()).partition(has_date);
        let (ends, starts): (Vec<usize>, Vec<usize>) =
            dated.iter().partition(|it| has_word(&names[**it], &ENDS));
        let best = |among: Vec<usize>| {
            among.into_iter().min_by_key(|it| zone_of(&names[*it]) != Some(TimeZone::UTC))
        };
        let numeric = || (0..names.len()).find(|index| is_time(&names[*index]));
        let time = best(starts).or_else(numeric).unwrap_or(0);
        let has_dates = has_date(&time);
        let is_clock =
            |index: &usize| has_word(&names[*index], &CLOCKS) && cell(*index).contains(':');
        let clock = others
            .iter()
            .copied()
            .find(is_clock)
            .filter(|_| has_dates && !cell(time).contains(':'));
        let zone = [time].into_iter().chain(clock).find_map(|index| zone_of(&names[index]));
        let end = best(ends).filter(|end| *end != time && clock.is_none());

        let candidates: Vec<usize> =
            others.into_iter().filter(|it| *it != time && Some(*it) != clock).collect();
        let value = choose_value(table, names, &candidates, options, warnings)?;
        let scale = options.quantity.scale_of(options.unit.unwrap_or(&names[value]));
        let seconds = LENGTHS.into_iter().find(|it| has_word(&names[time], it.0)).map(|it| it.1);
        if seconds.is_none() && cell(time).parse::<f64>().is_ok() {
            warnings.extend(unknown_unit(&names[time], "seconds"));
        }
        // Brackets may hold anything else too, such as `(direct)`.
        if scale.is_none() && (options.quantity == Quantity::Power || names[value].contains('/')) {
            warnings.extend(unknown_unit(&names[value], options.quantity.plain_unit()));
        }
        if has_dates && zone.is_none() && *options.zone == TimeZone::UTC {
            let places = [time].into_iter().chain(clock);
            let mut stated = places.flat_map(|index| [names[index].clone(), cell(index).into()]);
            warnings.extend(stated.find_map(|text| unknown_zone(&text)));
        }
        Ok(Self {
            time: table.column_at(time),
            clock: clock.map(|index| table.column_at(index)),
            end: end.map(|index| table.column_at(index)),
            has_dates,
            zone: zone.unwrap_or_else(|| options.zone.clone()),
            seconds: seconds.unwrap_or(1.0),
            value: table.column_at(value),
            scale: scale.unwrap_or(1.0),
            has_unit: scale.is_some(),
        })
    }
}

fn unknown_unit(name: &str, taken: &str) -> Option<String> {
    let problem =
        || format!("{} has no unit that is known, so its numbers are {taken}", excerpt(name));
    (!name_and_unit(name).1.is_empty()).then(problem)
}

fn choose_value(
    table: &Table,
    names: &[String],
    candidates: &[usize],
    options: &Options,
    warnings: &mut Vec<String>,
) -> Result<usize, InputError> {
    let list = |indexes: &[usize]| listed(indexes.iter().map(|index| &names[*index]));
    let refuse = |problem: String| InputError::new(table.source(), problem);
    if let Some(wanted) = options.column {
        let found = candidates.iter().find(|index| is_same_name(&names[**index], wanted));
        let problem = || format!("has no column {}; it has {}", excerpt(wanted), list(candidates));
        return found.copied().ok_or_else(|| refuse(problem()));
    }
    let is_word = |index: usize| {
        let cell = table.text(table.column_at(index));
        cell.len() > 1 && cell.starts_with(char::is_alphabetic) && !super::is_blank(&cell)
    };
    let numeric: Vec<usize> =
        candidates.iter().copied().filter(|it| candidates.len() == 1 || !is_word(*it)).collect();
    let named: Vec<usize> =
        numeric.iter().copied().filter(|it| options.quantity.is_named(&names[*it])).collect();
    let flag = options.quantity.column_flag();
    match (&named[..], &numeric[..]) {
        ([only], _) | ([], [only]) => Ok(*only),
        ([first, rest @ ..], _) => {
            let (first_name, rest) = (excerpt(&names[*first]), list(rest));
            warnings.push(format!("read the column {first_name}; {flag} can choose {rest}"));
            Ok(*first)
        }
        ([], []) => Err(refuse("has no column of numbers besides its times".into())),
        ([], all) => Err(refuse(format!(
            "has several columns of numbers; choose with {flag} among {}",
            list(all)
        ))),
    }
}
