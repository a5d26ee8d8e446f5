//! Columns of numbers that may state their unit: `cap (W)`, `power [kW]`, `time_ms`, or `50 %` in a
//! cell.

use super::{Column, Header, Precision, Table, in_brackets, name_and_unit, problem};
use crate::text::is_same_name;
use crate::{InputError, excerpt};

/// What a column holds.
#[derive(Debug, Clone, Copy)]
pub struct Measure {
    /// What the column may be called, the best name first.
    pub names: &'static [&'static str],
    /// The spellings of each unit, with what 1 of it stands for.
    pub units: &'static [(&'static [&'static str], f64)],
}

/// The column of a [`Measure`].
#[derive(Debug, Clone, Copy)]
pub struct Measured {
    /// Where it is.
    pub column: Column,
    measure: Measure,
    scale: Option<f64>,
}

/// A cell of a [`Measured`] column.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Amount {
    /// The number, times what its unit stands for.
    pub value: f64,
    /// Whether the cell or the header states a unit.
    pub has_unit: bool,
}

impl Measure {
    fn spellings(self) -> impl Iterator<Item = (&'static str, f64)> {
        self.units.iter().flat_map(|(names, scale)| names.iter().map(|name| (*name, *scale)))
    }

    fn scale_of(self, unit: &str) -> Option<f64> {
        self.spellings().find(|(name, _)| name.eq_ignore_ascii_case(unit)).map(|(_, scale)| scale)
    }

    /// The unit that `title` states, which may be empty, if it is that of the column `name`.
    fn unit_in<'a>(self, title: &'a str, name: &str) -> Option<&'a str> {
        let suffixed = title
            .rsplit_once(['_', ' ', '/'])
            .filter(|(front, unit)| self.scale_of(unit).is_some() && is_same_name(front, name));
        let bracketed = is_same_name(name_and_unit(title).0, name).then(|| in_brackets(title));
        suffixed.map(|(_, unit)| unit).or(bracketed)
    }

    /// The columns that have the best of its names, each with its unit.
    fn among(self, header: &Header) -> Vec<(usize, &str)> {
        let called = |name: &&str| -> Vec<_> {
            let titles = header.names().iter().enumerate();
            titles.filter_map(|(index, title)| Some((index, self.unit_in(title, name)?))).collect()
        };
        self.names.iter().map(called).find(|found| !found.is_empty()).unwrap_or_default()
    }
}

impl Header {
    /// Whether a column holds `measure`.
    pub fn holds(&self, measure: Measure) -> bool {
        !measure.among(self).is_empty()
    }
}

impl Table {
    /// The column of `measure`, which must be there.
    pub fn measured(&self, measure: Measure) -> Result<Measured, InputError> {
        let title = |index: usize| excerpt(&self.header.names()[index]);
        let problem = match measure.among(&self.header)[..] {
            [] => problem::no_column(measure.names),
            [(index, unit)] => match measure.scale_of(unit) {
                None if !unit.is_empty() => {
                    let known: Vec<_> = measure.units.iter().map(|(names, _)| names[0]).collect();
                    let (title, known) = (title(index), known.join(", "));
                    format!("the unit of {title} is unknown, expected none or one of {known}")
                }
                scale => return Ok(Measured { column: Column(index), measure, scale }),
            },
            [(first, _), (second, _), ..] => {
                format!("the columns {} and {} hold the same", title(first), title(second))
            }
        };
        Err(self.error(problem))
    }

    /// A cell as a finite amount, or `None` if it is something else. Its own unit beats the header's.
    pub fn amount(&self, of: Measured) -> Result<Option<Amount>, InputError> {
        let cell = self.record.cell(of.column.0);
        let number = cell.trim_end_matches(|c: char| c.is_alphabetic() || c == '%');
        let scale = match &cell[number.len()..] {
            "" => of.scale,
            unit if of.measure.scale_of(unit).is_none() => return Ok(None),
            unit => of.measure.scale_of(unit),
        };
        let number = self.numbers.read(number.trim_end(), Precision::Fractional);
        let number = number.map_err(|bad| self.bad_cell(of.column, bad.expected))?;
        let value = number.map(|number| number * scale.unwrap_or(1.0)).filter(|it| it.is_finite());
        Ok(value.map(|value| Amount { value, has_unit: scale.is_some() }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::{Lines, Source};

    const POWER: Measure =
        Measure { names: &["power", "watts"], units: &[(&["W"], 1.0), (&["kW"], 1e3)] };

    fn first(title: &str, cell: &str) -> Result<Option<(f64, bool)>, InputError> {
        let source = Source::from_text("t.csv", &format!("id;{title}\n1;{cell}\n"));
        let mut table = Table::find(Lines::open(&source)?, |it| it.holds(POWER))?.unwrap();
        let column = table.measured(POWER)?;
        table.advance()?;
        Ok(table.amount(column)?.map(|it| (it.value, it.has_unit)))
    }

    #[test]
    fn a_unit_stands_in_the_header_or_in_the_cell() {
        for (title, cell) in [
            ("Power (W)", "250"),
            ("power [ kW ]", "0,25"),
            ("power_kw", "2.5e-1"),
            ("watts", "0.25kW"),
            ("power (kW)", "250.00 W"),
            ("watts;power / W", "1;250"),
        ] {
            assert_eq!(first(title, cell), Ok(Some((250.0, true))), "{title}");
        }
        assert_eq!(first("power", "250"), Ok(Some((250.0, false))));
        for cell in ["", "NaN", "inf", "3 hp", "1e308kW"] {
            assert_eq!(first("power", cell), Ok(None), "{cell}");
        }
    }

    #[test]
    fn a_column_in_doubt_is_refused() {
        let refusal = |title| first(title, "1").unwrap_err().to_string();
        assert!(refusal("power (%)").ends_with("is unknown, expected none or one of W, kW"));
        assert!(refusal("power;power_w").ends_with(r#""power" and "power_w" hold the same"#));
    }
}
