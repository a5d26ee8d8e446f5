//! CSV rows. They are built by hand because a run writes millions of numbers, and general-purpose
//! writers spend longer on those than the simulation takes.

mod pen;

use kwatt_model::{Span, Time};

pub(crate) use pen::Pen;
#[cfg(test)]
pub(crate) use pen::penned;

/// By byte: separators, quotes and control characters.
const NEEDS_QUOTES: [bool; 256] = {
    let (mut table, mut byte) = ([false; _], 0);
    while byte <= b';' {
        table[byte as usize] = matches!(byte, b',' | b'"' | b';' | ..b' ');
        byte += 1;
    }
    table
};

/// Appends a row of users' `texts`, which stay text in a spreadsheet, and then of `numbers`.
pub fn push_csv_row<'a>(
    buffer: &mut Vec<u8>,
    texts: impl IntoIterator<Item = &'a str>,
    numbers: impl IntoIterator<Item = Option<f64>>,
) {
    let mut row = Row::new(buffer);
    for text in texts {
        row.text(text);
    }
    for number in numbers {
        match number {
            Some(number) => row.number(number),
            None => row.empty(1),
        };
    }
    row.end();
}

/// Appends one row to a buffer, cell by cell. It is there once it is [ended](Row::end).
pub(crate) struct Row<'a>(Pen<'a>);

impl<'a> Row<'a> {
    #[inline]
    pub(crate) fn new(buffer: &'a mut Vec<u8>) -> Self {
        Self(Pen::new(buffer))
    }

    /// Turns the comma after the last cell into the end of the line.
    #[inline]
    pub(crate) fn end(&mut self) {
        if let Some(comma) = self.0.lift().last_mut() {
            *comma = b'\n';
        }
    }

    /// A cell that `write` fills with text that needs no quoting.
    #[inline(always)]
    pub(crate) fn cell(&mut self, write: impl FnOnce(&mut Pen)) -> &mut Self {
        write(&mut self.0);
        self.0.byte(b',');
        self
    }

    #[inline(always)]
    pub(crate) fn empty(&mut self, cells: usize) -> &mut Self {
        for _ in 0..cells {
            self.0.byte(b',');
        }
        self
    }

    /// Text of our own, which needs no quoting.
    #[inline(always)]
    pub(crate) fn word(&mut self, word: &str) -> &mut Self {
        self.cell(|pen| _ = pen.word(word))
    }

    /// A user's text. What a spreadsheet would run as a formula gets a leading apostrophe.
    #[inline(always)]
    pub(crate) fn text(&mut self, text: &str) -> &mut Self {
        if text.is_empty() { self.empty(1) } else { self.guarded(text) }
    }

    fn guarded(&mut self, text: &str) -> &mut Self {
        let is_formula = is_formula(text);
        if is_formula || text.bytes().any(|byte| NEEDS_QUOTES[usize::from(byte)]) {
            self.quoted(if is_formula { "'" } else { "" }, text)
        } else {
            self.word(text)
        }
    }

    #[cold]
    fn quoted(&mut self, guard: &str, text: &str) -> &mut Self {
        self.word(&format!("\"{guard}{}\"", text.replace('"', "\"\"")))
    }

    #[inline]
    pub(crate) fn integer(&mut self, value: u64) -> &mut Self {
        self.cell(|pen| _ = pen.integer(value))
    }

    /// Seconds, exactly, without trailing zeros.
    #[inline(always)]
    pub(crate) fn seconds(&mut self, span: Span) -> &mut Self {
        self.cell(|pen| _ = pen.seconds(span))
    }

    /// A cell of seconds for each span.
    #[inline]
    pub(crate) fn mostly_zero<const N: usize>(&mut self, spans: [Span; N]) -> &mut Self {
        const ZEROS: &[u8; 32] = b"0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,";
        const { assert!(2 * N <= ZEROS.len()) };
        let mut written = 0;
        for (index, span) in spans.into_iter().enumerate().filter(|(_, it)| *it != Span::ZERO) {
            self.0.first_of(ZEROS, 2 * (index - written));
            self.seconds(span);
            written = index + 1;
        }
        self.0.first_of(ZEROS, 2 * (N - written));
        self
    }

    /// An instant as seconds, or nothing.
    #[inline(always)]
    pub(crate) fn time(&mut self, time: Option<Time>) -> &mut Self {
        match time {
            Some(time) => self.seconds(time.offset()),
            None => self.empty(1),
        }
    }

    /// A number with up to six decimals.
    #[inline(always)]
    pub(crate) fn number(&mut self, value: f64) -> &mut Self {
        self.cell(|pen| _ = pen.number(value))
    }

    /// A number with exactly `PLACES` decimals.
    #[inline]
    pub(crate) fn fixed<const PLACES: u32>(&mut self, value: f64) -> &mut Self {
        self.cell(|pen| _ = pen.fixed::<PLACES>(value))
    }
}

#[inline]
fn is_formula(text: &str) -> bool {
    matches!(text.as_bytes(), [b'=' | b'+' | b'-' | b'@' | b'\t' | b'\r', ..])
        && text.parse::<i64>().is_err()
}

/// The text that [`Row::text`] made this cell of.
pub(crate) fn unguarded(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|text| is_formula(text)).unwrap_or(cell)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn written(fill: impl FnOnce(&mut Row)) -> String {
        let mut buffer = Vec::new();
        let mut row = Row::new(&mut buffer);
        fill(&mut row);
        row.end();
        String::from_utf8(buffer).unwrap()
    }

    #[test]
    fn numbers_are_plain_decimals() {
        let row = written(|row| {
            row.number(100.0).number(0.0500004).number(-20.0).number(-1e-9).number(2e15).empty(1);
            row.seconds(Span::from_micros(25_412_000)).fixed::<2>(-3.999).fixed::<4>(0.01);
        });
        assert_eq!(row, "100,0.05,-20,0,2000000000000000,,25.412,-4.00,0.0100\n");
    }

    #[test]
    fn zeros_keep_their_places_among_other_spans() {
        let spans = [0, 0, 3, 4, 0, 5, 0].map(Span::from_secs);
        assert_eq!(written(|row| _ = row.mostly_zero(spans)), "0,0,3,4,0,5,0\n");
    }

    #[test]
    fn a_users_text_stays_text() {
        let row = written(|row| {
            row.text("plain").text("a,\"b\"\n").text("=1+1").text("-7").text("-x");
        });
        assert_eq!(row, "plain,\"a,\"\"b\"\"\n\",\"'=1+1\",-7,\"'-x\"\n");
    }
}
