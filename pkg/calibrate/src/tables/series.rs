//! Which rows of a table count, and which of them belong together.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::str::FromStr;

use kwatt_formats::table::{Column, Table};
use kwatt_formats::text::is_same_name;
use kwatt_formats::{InputError, excerpt};
use kwatt_model::BadValue;

/// Columns that number the repeats of one measurement.
const REPEATS: [&str; 7] = ["run", "rep", "repeat", "repetition", "trial", "seed", "sample"];
const GPUS: [&str; 3] = ["gpu", "gpu_model", "gpu_name"];
/// Stands for the line of a row, unless a column has this name.
pub(super) const LINE: &str = "line";

/// How the rows of a table are chosen and grouped.
#[derive(Debug, Clone, Default)]
pub struct Selection {
    /// A row counts if it meets one of these for each column that they name.
    pub conditions: Vec<Condition>,
    /// The columns that tell sweeps apart, if they are not to be found from the rows.
    pub keys: Option<Vec<String>>,
}

/// `column=value`.
#[derive(Debug, Clone)]
pub struct Condition {
    column: String,
    value: String,
}

impl FromStr for Condition {
    type Err = BadValue;

    fn from_str(text: &str) -> Result<Self, BadValue> {
        let (column, value) = text.split_once('=').ok_or(BadValue { expected: "column=value" })?;
        Ok(Self { column: column.trim().into(), value: value.trim().into() })
    }
}

impl fmt::Display for Condition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}={}", self.column, self.value)
    }
}

/// The measurements of one workload or one server.
#[derive(Debug)]
pub(super) struct Series<Point> {
    /// What tells it from the others.
    pub(super) key: Vec<Condition>,
    pub(super) points: Vec<Point>,
}

impl<Point> Series<Point> {
    pub(super) fn values(&self) -> impl Iterator<Item = &str> {
        self.key.iter().map(|it| it.value.as_str())
    }

    pub(super) fn label(&self) -> String {
        self.key.iter().map(Condition::to_string).collect::<Vec<_>>().join(", ")
    }

    pub(super) fn gpu(&self) -> Option<&str> {
        self.key.iter().find(|it| is_one_of(&it.column, &GPUS)).map(|it| it.value.as_str())
    }

    pub(super) fn map<New>(self, change: impl FnOnce(Vec<Point>) -> Vec<New>) -> Series<New> {
        Series { key: self.key, points: change(self.points) }
    }
}

/// The rows of a table that meet the conditions.
pub(super) struct Rows<Point> {
    /// Those of the columns that hold no measurement, and the line.
    names: Vec<String>,
    rows: Vec<Row<Point>>,
}

struct Row<Point> {
    cells: Vec<String>,
    point: Point,
}

impl<Point> Rows<Point> {
    /// Takes `point` of each such row, which lies in the `measured` columns.
    pub(super) fn read(
        table: &mut Table,
        measured: &[Column],
        selection: &Selection,
        mut point: impl FnMut(&mut Table) -> Result<Point, InputError>,
    ) -> Result<Self, InputError> {
        let all = table.header().names().iter().enumerate();
        let all = all.map(|(index, name)| (table.column_at(index), name.clone()));
        let (columns, mut names): (Vec<_>, Vec<_>) =
            all.filter(|(column, _)| !measured.contains(column)).unzip();
        names.push(LINE.into());
        let position = |name: &str| {
            position(&names, name).ok_or_else(|| {
                let known = names.iter().map(|it| excerpt(it)).collect::<Vec<_>>().join(", ");
                table.error(format_args!("{} is none of the columns {known}", excerpt(name)))
            })
        };
        selection.keys.iter().flatten().try_for_each(|name| position(name).map(drop))?;
        let mut wanted = BTreeMap::<_, Vec<_>>::new();
        for Condition { column, value } in &selection.conditions {
            wanted.entry(position(column)?).or_default().push(value);
        }

        let mut rows = Vec::new();
        while table.advance()? {
            let cells = columns.iter().map(|column| table.text(*column).into_owned());
            let cells: Vec<_> = cells.chain([table.line().to_string()]).collect();
            let mut tests = wanted.iter();
            if tests
                .all(|(at, values)| values.iter().any(|it| it.eq_ignore_ascii_case(&cells[*at])))
            {
                rows.push(Row { cells, point: point(table)? });
            }
        }
        Ok(Self { names, rows })
    }

    /// Sweeps, in each of which a setting changes. `setting` tells the points' settings apart.
    pub(super) fn into_sweeps(
        self,
        selection: &Selection,
        setting: impl Fn(&Point) -> f64,
    ) -> Vec<Series<Point>> {
        let is_key = |at: &usize| match &selection.keys {
            Some(keys) => keys.iter().any(|name| position(&self.names, name) == Some(*at)),
            None => {
                let name = &self.names[*at];
                selection.conditions.iter().any(|it| is_same_name(&it.column, name) && name != LINE)
                    || is_one_of(name, &GPUS)
                    || !is_one_of(name, &REPEATS) && self.tells_sweeps_apart(*at, &setting)
            }
        };
        let keys: Vec<_> = (0..self.names.len()).filter(is_key).collect();
        self.into_series(&keys)
    }

    /// Each row by itself, known by its line and by those of these columns that there are.
    pub(super) fn into_singles(self, shown: &[&str]) -> Vec<Series<Point>> {
        let shown = shown.iter().filter_map(|name| position(&self.names, name));
        let keys: Vec<_> = [self.names.len() - 1].into_iter().chain(shown).collect();
        self.into_series(&keys)
    }

    /// Unlike a further reading, a key mostly stays the same while the setting changes. A key of
    /// numbers also differs between rows of one setting.
    fn tells_sweeps_apart(&self, at: usize, setting: impl Fn(&Point) -> f64) -> bool {
        let mut settings_of = BTreeMap::<_, BTreeSet<_>>::new();
        for row in &self.rows {
            settings_of.entry(&row.cells[at]).or_default().insert(setting(&row.point).to_bits());
        }
        let pairs: usize = settings_of.values().map(BTreeSet::len).sum();
        let lasting: usize = settings_of.values().map(BTreeSet::len).filter(|it| *it > 2).sum();
        let settings: BTreeSet<_> = settings_of.values().flatten().collect();
        let is_text = settings_of.keys().all(|cell| cell.starts_with(char::is_alphabetic));
        settings_of.len() > 1 && 2 * lasting > pairs && (is_text || pairs > settings.len())
    }

    fn into_series(self, keys: &[usize]) -> Vec<Series<Point>> {
        let (mut all, mut places) = (Vec::new(), BTreeMap::new());
        for Row { cells, point } in self.rows {
            let values: Vec<_> = keys.iter().map(|at| cells[*at].to_ascii_lowercase()).collect();
            let place = *places.entry(values).or_insert_with(|| {
                let condition = |at: &usize| Condition {
                    column: self.names[*at].clone(),
                    value: cells[*at].clone(),
                };
                all.push(Series { key: keys.iter().map(condition).collect(), points: Vec::new() });
                all.len() - 1
            });
            all[place].points.push(point);
        }
        all
    }
}

fn position(names: &[String], wanted: &str) -> Option<usize> {
    names.iter().position(|name| is_same_name(name, wanted))
}

fn is_one_of(name: &str, names: &[&str]) -> bool {
    names.iter().any(|it| is_same_name(name, it))
}
