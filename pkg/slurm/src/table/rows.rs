//! Joins lines into rows, since free text may hold newlines.

use std::collections::VecDeque;

use kwatt_formats::InputError;
use kwatt_formats::table::{DayOrder, problem};
use kwatt_formats::text::{Lines, decoded};

use super::shape::Shape;
use super::split::{Splitter, has_byte};
use super::{Column, Header, Line, Row, Table};

const MOST_LINES_IN_ROW: usize = 1_000;
/// Free text does not have many lines with nearly as many delimiters as a row.
const MOST_NEAR_ROWS: usize = 8;
const LONGEST_ROW: usize = 1 << 20;

/// A cursor over the rows of a table.
pub(super) struct Rows<'a> {
    table: &'a Table,
    splitter: Splitter,
    lines: Lines,
    ahead: VecDeque<Line>,
    /// What has been read to see whether it continues the row before.
    following: Option<Part<'a>>,
    /// The lines that were passed over before the latest part.
    filler: String,
}

enum Part<'a> {
    Row(Row<'a>),
    /// A line that is no row by itself.
    Stray(Line),
}

impl<'a> Rows<'a> {
    pub(super) fn open(table: &'a Table) -> Result<Self, InputError> {
        let Header { layout, is_closed, line, .. } = &table.header;
        let is_sacct = table.header.has(&["JobID", "JobIDRaw"]);
        let shapes = table.header.keys().map(|key| Shape::of(&key, is_sacct));
        let (delimiter, is_closed) = (layout.delimiter().into(), *is_closed);
        let splitter = Splitter { shapes: shapes.collect(), delimiter, is_closed };
        let mut lines = Lines::open(&table.source)?;
        while lines.number() < *line && lines.advance()? {}
        Ok(Self {
            table,
            splitter,
            lines,
            ahead: VecDeque::new(),
            following: None,
            filler: String::new(),
        })
    }

    /// The outer error ends the file; the inner is about one row.
    pub(super) fn next(&mut self) -> Result<Option<Result<Row<'a>, InputError>>, InputError> {
        let mut row = match self.next_part()? {
            None => return Ok(None),
            Some(Part::Row(row)) => row,
            Some(Part::Stray(line)) => match self.join(&line)? {
                Some(row) => row,
                None => return Ok(Some(Err(self.complain(line)))),
            },
        };
        // A row can look whole before its free text is.
        while self.following.is_none() {
            self.following = match self.next_part()? {
                None => break,
                Some(Part::Stray(line)) => self.place(line, &mut row)?,
                whole => whole,
            };
        }
        if has_byte(&row.line.text, b'"') {
            row.unescape();
        }
        Ok(Some(Ok(row)))
    }

    /// The order of the first date that makes sense in only one.
    pub(super) fn first_day_order(mut self) -> Option<DayOrder> {
        loop {
            let Ok(row) = self.next().ok()?? else { continue };
            let columns = self.splitter.shapes.iter().enumerate();
            let mut times = columns.filter(|(_, shape)| shape.is_time());
            let order = times.find_map(|(at, _)| DayOrder::shown_by(row.text(Column(Some(at)))));
            if order.is_some() {
                return order;
            }
        }
    }

    /// What a line that is no row by itself starts, unless it continues the row before.
    fn place(&mut self, line: Line, before: &mut Row<'a>) -> Result<Option<Part<'a>>, InputError> {
        if !self.splitter.starts_with_any_text(&line.text)
            && let Some(row) = self.join(&line)?
        {
            return Ok(Some(Part::Row(row)));
        }
        Ok((!self.extend(before, &line)?).then_some(Part::Stray(line)))
    }

    /// Adds a line to the row before it, if it can belong there.
    fn extend(&mut self, row: &mut Row<'a>, line: &Line) -> Result<bool, InputError> {
        let is_long = line.number - row.line.number > MOST_LINES_IN_ROW as u64;
        if is_long || row.line.text.len() > LONGEST_ROW {
            return Ok(false);
        }
        let (text, last) =
            (format!("{}{}", self.filler, line.text), self.splitter.shapes.len() - 1);
        if self.splitter.shapes[last].is_free() {
            let whole = format!("{}\n{text}", row.line.text);
            let Some(fields) = self.splitter.split_longer(&whole, &row.fields, &line.text) else {
                return Ok(false);
            };
            (row.line.text, row.fields) = (whole, fields);
            return Ok(true);
        }
        // A line that ends in a shell's pipe looks like a row whose last field is empty.
        if !row.text(Column(Some(last))).is_empty() {
            return Ok(false);
        }
        self.ahead.push_front(Line { number: line.number, text });
        match self.join(&row.line)? {
            Some(longer) => {
                *row = longer;
                Ok(true)
            }
            None => {
                self.ahead.pop_front();
                Ok(false)
            }
        }
    }

    fn next_part(&mut self) -> Result<Option<Part<'a>>, InputError> {
        if let Some(part) = self.following.take() {
            return Ok(Some(part));
        }
        self.filler.clear();
        while self.look_ahead(0)?
            && let Some(line) = self.ahead.pop_front()
        {
            if self.is_filler(&line.text) {
                if self.filler.len() <= LONGEST_ROW {
                    self.filler.extend([&line.text, "\n"]);
                }
                continue;
            }
            return Ok(Some(match self.splitter.split(&line.text) {
                Some(fields) => Part::Row(Row { table: self.table, line, fields }),
                None => Part::Stray(line),
            }));
        }
        Ok(None)
    }

    /// The row that `first` makes with the lines after it, if it makes one.
    fn join(&mut self, first: &Line) -> Result<Option<Row<'a>>, InputError> {
        if !self.splitter.opens_row(&first.text) {
            return Ok(None);
        }
        let is_nearly_row = self.splitter.is_nearly_row(&first.text);
        // Where rows start with free text, the last line of one looks whole.
        let may_lead_in =
            self.splitter.shapes[0].is_free() && !self.splitter.resembles_row(&first.text);
        let (mut text, mut near_rows) = (first.text.clone(), 0);
        for index in 0..MOST_LINES_IN_ROW {
            if text.len() > LONGEST_ROW || near_rows > MOST_NEAR_ROWS || !self.look_ahead(index)? {
                break;
            }
            let (splitter, next) = (&self.splitter, &self.ahead[index].text);
            if !may_lead_in && splitter.split(next).is_some() {
                break;
            }
            if splitter.is_nearly_row(next) {
                near_rows += 1;
                if is_nearly_row && splitter.have_too_many_times(&first.text, next) {
                    break;
                }
            }
            text.push('\n');
            text.push_str(next);
            if next.contains(&splitter.delimiter)
                && let Some(fields) = splitter.split(&text)
            {
                self.ahead.drain(..=index);
                let line = Line { number: first.number, text };
                return Ok(Some(Row { table: self.table, line, fields }));
            }
        }
        Ok(None)
    }

    /// Reads until `ahead` has this index, and tells whether it has.
    fn look_ahead(&mut self, index: usize) -> Result<bool, InputError> {
        while self.ahead.len() <= index && self.lines.advance()? {
            let text = self.table.header.layout.delimited(decoded(self.lines.line()).into_owned());
            self.ahead.push_back(Line { number: self.lines.number(), text });
        }
        Ok(index < self.ahead.len())
    }

    /// Whether a line is empty, a rule, or the header again, as where files were concatenated.
    fn is_filler(&self, line: &str) -> bool {
        let (names, delimiter) = (&self.table.header.names, &self.splitter.delimiter);
        let is_header = || {
            let mut pairs = line.split(delimiter).zip(names);
            line.contains(delimiter) && pairs.all(|(it, name)| it.trim().trim_matches('"') == name)
        };
        line.chars().all(|c| c.is_whitespace() || matches!(c, '-' | '"') || delimiter.contains(c))
            || line.trim_start_matches([' ', '"']).starts_with(&names[0]) && is_header()
    }

    /// Says why a line is no row.
    fn complain(&self, line: Line) -> InputError {
        let Splitter { shapes, delimiter, is_closed } = &self.splitter;
        let open = line.text.strip_suffix(delimiter).filter(|_| *is_closed);
        let fields = self.splitter.pieces(open.unwrap_or(&line.text));
        let (found, expected) = (fields.len(), shapes.len());
        let misfit = self.splitter.misfit(&line.text, &fields);
        let row = Row { table: self.table, line, fields };
        match misfit {
            Some(index) if found == expected => {
                row.bad_field(Column(Some(index)), shapes[index].expected())
            }
            None if found == expected => {
                row.error(format_args!("the row is cut short: it does not end with {delimiter:?}"))
            }
            _ => row.error(problem::field_count(found, expected, &row.line.text)),
        }
    }
}
