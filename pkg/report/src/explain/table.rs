//! A table of a result folder, read by column name.

use std::path::Path;

use kwatt_formats::InputError;
use kwatt_formats::table::{self, Column, Precision};
use kwatt_formats::text::is_same_name;
use kwatt_model::{Span, Time};

use crate::row::unguarded;

/// A cursor over the rows. A column that the table lacks reads as empty.
pub(super) struct Table(table::Table);

impl Table {
    pub(super) fn open(path: &Path, needed: &[&str]) -> Result<Self, InputError> {
        let table = table::Table::open(path, &needed[..1])?;
        needed.iter().try_for_each(|name| table.required_column(&[name]).map(drop))?;
        Ok(Self(table))
    }

    /// Moves to the next row, if there is one.
    pub(super) fn advance(&mut self) -> Result<bool, InputError> {
        self.0.advance()
    }

    pub(super) fn text(&self, column: &str) -> String {
        self.column(column).map(|it| unguarded(&self.0.text(it)).to_owned()).unwrap_or_default()
    }

    pub(super) fn required<T>(
        &self,
        column: &str,
        expected: &str,
        parse: impl FnOnce(&str) -> Option<T>,
    ) -> Result<T, InputError> {
        parse(&self.text(column)).ok_or_else(|| self.refuse(column, expected))
    }

    /// `None` for an empty cell.
    pub(super) fn optional<T>(
        &self,
        column: &str,
        expected: &str,
        parse: impl FnOnce(&str) -> Option<T>,
    ) -> Result<Option<T>, InputError> {
        let is_filled = !self.text(column).is_empty();
        is_filled.then(|| self.required(column, expected, parse)).transpose()
    }

    pub(super) fn number(&self, column: &str) -> Result<Option<f64>, InputError> {
        self.amount(column, "a number")
    }

    pub(super) fn time(&self, column: &str) -> Result<Option<Time>, InputError> {
        Ok(self.amount(column, "seconds")?.map(at_seconds))
    }

    pub(super) fn refuse(&self, column: &str, expected: &str) -> InputError {
        match self.0.required_column(&[column]) {
            Ok(column) => self.0.bad_cell(column, expected),
            Err(error) => error,
        }
    }

    fn amount(&self, name: &str, expected: &str) -> Result<Option<f64>, InputError> {
        let Some(column) = self.0.filled(self.column(name)) else { return Ok(None) };
        let number = self.0.number(column, Precision::Fractional)?;
        number.map(Some).ok_or_else(|| self.0.bad_cell(column, expected))
    }

    fn column(&self, name: &str) -> Option<Column> {
        let position = self.0.header().names().iter().position(|it| is_same_name(it, name));
        position.map(|position| self.0.column_at(position))
    }
}

pub(super) fn at_seconds(seconds: f64) -> Time {
    Time::at(Span::from_secs(1).scaled(seconds))
}
