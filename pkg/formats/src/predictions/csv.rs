//! A table of predictions as text.

use super::{ById, Cell, columns};
use crate::InputError;
use crate::limits::MOST_PREDICTIONS;
use crate::table::{Header, Precision, Table};
use crate::text::{Lines, Source};

pub(super) fn read(source: &Source, into: &mut ById) -> Result<(), InputError> {
    let problem = "is not a file of predictions, expected Parquet, a pickled dict, or CSV under a \
                   header such as job_id,predicted_power or job_id,predicted_runtime";
    let table = match Table::find(Lines::open(source)?, |header| columns::has_id(header.names()))? {
        Some(table) => Some(table),
        None => Table::find(Lines::open(source)?, may_be_header)?,
    };
    let mut table = table.ok_or_else(|| InputError::new(source, problem))?;
    let names: Vec<_> = table.header().names().iter().map(String::as_str).collect();
    let chosen = columns::choose(&names, into.quantity).map_err(|problem| table.error(problem))?;
    let [id, value] = chosen.map(|position| table.column_at(position));
    table.allow_rows(MOST_PREDICTIONS as usize)?;
    while table.advance()? {
        let value = match table.number(value, Precision::Fractional)? {
            Some(number) => Cell::Real(number),
            None if table.text(value).is_empty() => Cell::Empty,
            None => return Err(table.bad_cell(value, into.quantity.expected())),
        };
        let id = Cell::text(table.text(id).as_bytes());
        into.insert(&id, &value).map_err(|problem| table.error(problem))?;
    }
    Ok(())
}

/// A row of data has a number for its prediction. So has the header that pandas gives a Series
/// without a name, but that has no id.
fn may_be_header(header: &Header) -> bool {
    match header.names() {
        [] | [_] => false,
        [first, rest @ ..] => {
            rest == ["0"] && !first.contains(|c: char| c.is_ascii_digit())
                || rest.iter().all(|name| name.starts_with(char::is_alphabetic))
        }
    }
}
