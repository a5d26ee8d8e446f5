//! A date that lost its format in a spreadsheet is a number of days since 1900. Read as seconds, a
//! month would pass in half a minute.

use std::ops::Range;

use super::{Column, Precision, Table};
use crate::InputError;

/// From 1982 to 2064.
const DAYS: Range<f64> = 30_000.0..60_000.0;
const ROWS_LOOKED_AT: usize = 100;
/// What the general format of a cell leaves of a time of day. Seconds come with 3 or 6.
const SHOWN_DECIMALS: usize = 5;

impl Table {
    /// Fails if the first cells of `column` look like such days.
    pub(crate) fn refuse_date_serials(&self, column: Column) -> Result<(), InputError> {
        let mut table = self.again()?;
        let mut longest: Option<(usize, f64, InputError)> = None;
        for _ in 0..ROWS_LOOKED_AT {
            // Whatever else is wrong with a row is for its reader to report.
            if table.advance() != Ok(true) {
                break;
            }
            let number = table.number(column, Precision::Fractional).ok().flatten();
            let Some(days) = number.filter(|days| DAYS.contains(days)) else { return Ok(()) };
            let text = table.text(column);
            let decimals = text.split_once(['.', ',']).map_or(0, |(_, decimals)| decimals.len());
            if longest.as_ref().is_none_or(|(most, ..)| decimals > *most) {
                let expected = "a date or seconds: this looks like a spreadsheet's count of days";
                longest = Some((decimals, days, table.bad_cell(column, expected)));
            }
        }
        match longest {
            Some((SHOWN_DECIMALS, _, error)) => Err(error),
            Some((7.., days, error)) if is_whole_second(days) => Err(error),
            _ => Ok(()),
        }
    }
}

/// Whether a number of days has a time of day that no clock shows as a fraction, and that is no
/// round fraction of a second itself.
fn is_whole_second(days: f64) -> bool {
    let is_whole = |number: f64| (number - number.round()).abs() < 1e-3;
    is_whole(days.fract() * 86_400.0) && !is_whole(days.fract() * 1e6)
}
