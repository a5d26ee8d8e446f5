//! Cuts the text of one row into fields, although fields may hold the delimiter.

use std::cmp::Reverse;
use std::mem;
use std::ops::Range;

use super::shape::{Prose, Shape};

/// A row with thousands of delimiters in its free text stays far below this.
const MOST_TRIALS: usize = 200_000;

pub(super) type Fields = Vec<Range<usize>>;

/// Knows the columns of a table.
pub(super) struct Splitter {
    pub(super) shapes: Vec<Shape>,
    pub(super) delimiter: String,
    /// Whether every row ends with one more delimiter.
    pub(super) is_closed: bool,
}

impl Splitter {
    /// One field for each column, if the text can be a whole row.
    pub(super) fn split(&self, text: &str) -> Option<Fields> {
        // A spreadsheet sees an empty field after the last delimiter.
        let is_blank = |c: char| c == ' ' || c == '\t' && !self.delimiter.contains(c);
        let bare = text.trim_end_matches(is_blank);
        let bare = bare.strip_suffix("\"\"").unwrap_or(bare).trim_end_matches(is_blank);
        let open = bare.strip_suffix(&self.delimiter);
        if self.is_closed {
            return self.split_exactly(open?);
        }
        self.split_exactly(text).or_else(|| self.split_exactly(open?))
    }

    /// The `fields` of a row that ends in free text, once it has grown by `line` to `text`.
    pub(super) fn split_longer(&self, text: &str, fields: &Fields, line: &str) -> Option<Fields> {
        let (before, last) = (&text[..text.len() - line.len()], self.shapes.len() - 1);
        let anew = if line.contains(&self.delimiter) { self.split(text) } else { None };
        if self.resembles_row(line) {
            // Its typed fields must be the row's own, which only seemed to be empty.
            let is_own =
                !self.starts_like_row(line) && !self.have_too_many_times(before.trim_end(), line);
            return anew.filter(|fields| is_own && fields[last].start > before.len());
        }
        anew.or_else(|| {
            let mut fields = fields.clone();
            let open = text.strip_suffix(&self.delimiter).filter(|_| self.is_closed);
            fields[last].end = open.unwrap_or(text).len();
            Some(fields)
        })
    }

    fn split_exactly(&self, text: &str) -> Option<Fields> {
        let pieces = self.pieces(text);
        if pieces.len() <= self.shapes.len() {
            let fits = pieces.len() == self.shapes.len() && self.misfit(text, &pieces).is_none();
            return fits.then_some(pieces);
        }
        let (chosen, best) = (Vec::new(), None);
        let mut search = Search { splitter: self, text, pieces, chosen, best, trials: 0 };
        search.choose_from(0);
        search.best.map(|(_, fields)| fields)
    }

    /// What lies between the delimiters. Slurm quotes nothing, but a spreadsheet does.
    pub(super) fn pieces(&self, text: &str) -> Fields {
        let (bytes, delimiter) = (text.as_bytes(), self.delimiter.as_bytes());
        let is_delimiter = |at: usize| {
            bytes[at] == delimiter[0]
                && (delimiter.len() == 1 || bytes[at..].starts_with(delimiter))
        };
        let mut pieces = Vec::with_capacity(self.shapes.len() + 1);
        let (mut start, mut may_be_quoted) = (0, has_byte(text, b'"'));
        if let (false, [delimiter]) = (may_be_quoted, delimiter) {
            each_place(*delimiter, bytes, |end| {
                pieces.push(mem::replace(&mut start, end + 1)..end)
            });
            pieces.push(start..bytes.len());
            return pieces;
        }
        loop {
            let mut end = start;
            if may_be_quoted && bytes.get(start) == Some(&b'"') {
                let ends = memchr::memchr_iter(b'"', &bytes[start + 1..]).map(|at| start + at + 2);
                let mut ends =
                    ends.zip(1..).filter(|&(end, _)| end == bytes.len() || is_delimiter(end));
                // A quote that is doubled is part of the text.
                let is_doubled =
                    |end: usize, nth: u32| nth.is_multiple_of(2) && bytes[end - 2] == b'"';
                let closed = ends.find(|&(end, nth)| !is_doubled(end, nth)).map(|(end, _)| end);
                (end, may_be_quoted) = (closed.unwrap_or(start), closed.is_some());
            }
            while end < bytes.len() && !is_delimiter(end) {
                end += 1;
            }
            pieces.push(start..end);
            if end == bytes.len() {
                return pieces;
            }
            start = end + delimiter.len();
        }
    }

    /// The first column that does not match its piece.
    pub(super) fn misfit(&self, text: &str, pieces: &[Range<usize>]) -> Option<usize> {
        let is_one_line = !has_byte(text, b'\n');
        pieces.iter().zip(&self.shapes).position(|(piece, shape)| match shape {
            Shape::Free(_) => false,
            Shape::Plain if is_one_line => false,
            _ => !shape.matches(field(text, piece)),
        })
    }

    /// Whether a line could be a row up to its first free text, which may then go on.
    pub(super) fn opens_row(&self, line: &str) -> bool {
        let Some(free) = self.shapes.iter().position(|shape| shape.is_free()) else { return false };
        let pieces = self.pieces(line);
        let is_certain = self.delimiter != ",";
        pieces.len() > free && !(is_certain && self.misfit(line, &pieces[..free]).is_some())
    }

    /// Whether rows start with free text, so that this line could lead into one whatever it is.
    pub(super) fn starts_with_any_text(&self, line: &str) -> bool {
        match self.shapes[0] {
            Shape::Free(Prose::Command) => !self.is_command(line),
            shape => shape.is_free(),
        }
    }

    fn is_command(&self, text: &str) -> bool {
        let program = text.split(' ').next().unwrap_or_default();
        !program.contains(&self.delimiter)
            && ["sbatch", "srun", "salloc"].iter().any(|known| program.ends_with(known))
    }

    /// Whether a line has most of the fields of a row.
    pub(super) fn is_nearly_row(&self, line: &str) -> bool {
        self.pieces(line).len() * 4 >= self.shapes.len() * 3
    }

    /// Whether a line is more likely a damaged row than a line of free text.
    pub(super) fn resembles_row(&self, line: &str) -> bool {
        let pieces = self.pieces(line.strip_suffix(&self.delimiter).unwrap_or(line));
        let is_typed = |(piece, shape): (&Range<usize>, &Shape)| {
            let text = field(line, piece);
            text.starts_with(|c: char| c.is_ascii_digit())
                && shape.is_typed()
                && shape.matches(text)
        };
        let is_aligned =
            pieces.len() == self.shapes.len() && pieces.iter().zip(&self.shapes).any(is_typed);
        pieces.len() > 1 && (self.starts_like_row(line) || is_aligned || self.times(line) > 0)
    }

    fn starts_like_row(&self, line: &str) -> bool {
        let Some((first, rest)) = line.split_once(&self.delimiter) else { return false };
        match self.shapes[0] {
            _ if first.is_empty() || first.contains(' ') => false,
            Shape::Free(_) => false,
            Shape::Plain | Shape::List => {
                rest.trim_end_matches(&self.delimiter).contains(&self.delimiter)
            }
            shape => shape.matches(first),
        }
    }

    /// Whether two lines have more times than one row can.
    pub(super) fn have_too_many_times(&self, one: &str, other: &str) -> bool {
        let columns = self.shapes.iter().filter(|shape| shape.is_time()).count();
        self.times(one) + self.times(other) > columns
    }

    fn times(&self, line: &str) -> usize {
        let is_time = |text: &str| text.len() >= 10 && Shape::Time.matches(text);
        self.pieces(line).iter().filter(|piece| is_time(field(line, piece))).count()
    }
}

/// A field without the blanks or quotes around it.
#[inline]
pub(super) fn field<'a>(text: &'a str, range: &Range<usize>) -> &'a str {
    let field = &text[range.clone()];
    // ASCII has its blanks just below the quote.
    match field.as_bytes() {
        [first, .., last] if *first > b'"' && *last > b'"' => field,
        [only] if *only > b'"' => field,
        _ => unwrapped(field),
    }
}

#[inline(never)]
fn unwrapped(field: &str) -> &str {
    let field = field.trim_ascii();
    match field.as_bytes() {
        [b'"', .., b'"'] => &field[1..field.len() - 1],
        _ => field,
    }
}

pub(super) fn has_byte(text: &str, byte: u8) -> bool {
    memchr::memchr(byte, text.as_bytes()).is_some()
}

/// Visits each place of `wanted`. Delimiters lie so close that `memchr` would spend its time on
/// starting anew, so this looks at eight bytes at once.
#[inline]
pub(super) fn each_place(wanted: u8, bytes: &[u8], mut visit: impl FnMut(usize)) {
    const LOW_BITS: u64 = u64::from_le_bytes([0x7f; 8]);
    let (words, rest) = bytes.as_chunks::<8>();
    for (index, word) in words.iter().enumerate() {
        let difference = u64::from_le_bytes(*word) ^ u64::from_le_bytes([wanted; 8]);
        // The high bit of each byte that does not differ.
        let mut found = !(((difference & LOW_BITS) + LOW_BITS) | difference | LOW_BITS);
        while found != 0 {
            visit(8 * index + found.trailing_zeros() as usize / 8);
            found &= found - 1;
        }
    }
    (bytes.len() - rest.len()..bytes.len()).filter(|&at| bytes[at] == wanted).for_each(visit);
}

/// Tries each way to give the spare pieces to the columns that can hold them.
struct Search<'a> {
    splitter: &'a Splitter,
    text: &'a str,
    pieces: Fields,
    chosen: Fields,
    best: Option<(Merit, Fields)>,
    trials: usize,
}

/// How likely a way to cut a row is, by its clues in the order of their weight.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Merit {
    /// Commands and paths that start as such.
    good_openings: usize,
    /// The length of a job name that its command repeats.
    repeated_name: usize,
    /// Most stray delimiters are a shell's pipes.
    command_length: usize,
    /// Most jobs have one partition.
    list_length: Reverse<usize>,
}

impl Search<'_> {
    fn choose_from(&mut self, first: usize) {
        let Splitter { shapes, delimiter, .. } = self.splitter;
        let [shape, later @ ..] = &shapes[self.chosen.len()..] else {
            return self.consider();
        };
        let latest = self.pieces.len() - later.len() - 1;
        let has_room_later = later.iter().any(|shape| shape.may_hold(delimiter));
        let least = if has_room_later { first } else { latest };
        let most = if shape.may_hold(delimiter) { latest } else { first };
        for last in least..=most {
            self.trials += 1;
            if self.trials > MOST_TRIALS {
                return;
            }
            let range = self.pieces[first].start..self.pieces[last].end;
            self.trials += if shape.is_free() { 0 } else { range.len() / 64 };
            if shape.matches(field(self.text, &range)) {
                self.chosen.push(range);
                self.choose_from(last + 1);
                self.chosen.pop();
            }
        }
    }

    fn consider(&mut self) {
        let prose = |kind| {
            let column = self.splitter.shapes.iter().position(|&shape| shape == Shape::Free(kind));
            column.map_or("", |column| field(self.text, &self.chosen[column]))
        };
        let (name, command) = (prose(Prose::JobName), prose(Prose::Command));
        let is_repeated = name.contains(&self.splitter.delimiter) && command.contains(name);
        let columns = self.chosen.iter().zip(&self.splitter.shapes);
        let lists = columns.filter(|&(_, &shape)| shape == Shape::List);
        let merit = Merit {
            good_openings: usize::from(self.splitter.is_command(command))
                + usize::from(prose(Prose::Path).starts_with('/')),
            repeated_name: if is_repeated { name.len() } else { 0 },
            command_length: command.len(),
            list_length: Reverse(lists.map(|(field, _)| field.len()).sum()),
        };
        // Judging takes time too.
        self.trials += self.text.len() / 64;
        if self.best.as_ref().is_none_or(|(best, _)| merit > *best) {
            self.best = Some((merit, self.chosen.clone()));
        }
    }
}
