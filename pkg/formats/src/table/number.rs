//! Numbers with a decimal point or a decimal comma.

use std::cell::Cell;

use kwatt_model::BadValue;

/// What a column usually holds, which decides whether `1.200` is in doubt.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Precision {
    /// Counts.
    Whole,
    /// Measurements.
    Fractional,
}

/// Between thousands, where they are not a point or a comma.
const SPACERS: [char; 6] = [' ', '\u{a0}', '\u{202f}', '\u{2009}', '\'', '’'];

/// Reads the numbers of one table, which must agree on their decimal mark.
pub struct Numbers {
    /// Spreadsheets write semicolons where the decimal mark is a comma.
    has_semicolons: bool,
    mark: Cell<Option<u8>>,
}

impl Numbers {
    /// For a table with this separator.
    pub fn new(separator: u8) -> Self {
        Self { has_semicolons: separator == b';', mark: Cell::new(None) }
    }

    /// `None` for text that is no finite number; an error for one that is in doubt.
    pub fn read(&self, text: &str, precision: Precision) -> Result<Option<f64>, BadValue> {
        let Some(position) = text.bytes().position(|byte| matches!(byte, b'.' | b',')) else {
            return finite(text).map_or_else(|| self.read_grouped(text), |it| Ok(Some(it)));
        };
        let mark = text.as_bytes()[position];
        let number = if mark == b'.' { finite(text) } else { finite(&text.replace(',', ".")) };
        if number.is_none() {
            return self.read_grouped(text);
        }
        let may_group = match (self.has_semicolons, precision) {
            (true, Precision::Whole) => true,
            (true, Precision::Fractional) => false,
            (false, _) => mark == b',',
        };
        if may_group && is_grouped(text, mark.into()) {
            let expected =
                "a number that is not ambiguous: this mark may separate thousands or decimals";
            return Err(BadValue { expected });
        }
        self.hold_to(mark).map(|()| number)
    }

    /// A number whose marks leave no doubt: `1,234.5`, `1.234.567` or `1 234,5`.
    fn read_grouped(&self, text: &str) -> Result<Option<f64>, BadValue> {
        let after_digits = text.trim_start_matches(|c: char| c.is_ascii_digit() || c == '-');
        let (spacer, marks): (_, &[char]) = match after_digits.chars().next() {
            Some(',') => (',', &['.']),
            Some('.') => ('.', &[',']),
            Some(spacer) if SPACERS.contains(&spacer) => (spacer, &['.', ',']),
            _ => return Ok(None),
        };
        let (whole, decimals) = text.split_at(text.find(marks).unwrap_or(text.len()));
        if !is_grouped(whole, spacer) {
            return Ok(None);
        }
        if let Some(mark) = decimals.bytes().next().or((marks.len() == 1).then(|| marks[0] as u8)) {
            self.hold_to(mark)?;
        }
        Ok(finite(&(whole.replace(spacer, "") + &decimals.replace(',', "."))))
    }

    fn hold_to(&self, mark: u8) -> Result<(), BadValue> {
        let expected = "one decimal mark throughout, and no thousands separators";
        let is_usual = self.mark.replace(Some(mark)).is_none_or(|usual| usual == mark);
        is_usual.then_some(()).ok_or(BadValue { expected })
    }
}

fn finite(text: &str) -> Option<f64> {
    text.parse().ok().filter(|number: &f64| number.is_finite())
}

fn is_grouped(text: &str, spacer: char) -> bool {
    let is_digits = |group: &str| group.bytes().all(|byte| byte.is_ascii_digit());
    text.strip_prefix('-').unwrap_or(text).split_once(spacer).is_some_and(|(first, rest)| {
        (1..=3).contains(&first.len())
            && !first.starts_with('0')
            && is_digits(first)
            && rest.split(spacer).all(|group| group.len() == 3 && is_digits(group))
    })
}

#[cfg(test)]
mod tests {
    use super::Precision::{Fractional, Whole};
    use super::*;

    #[test]
    fn a_mark_that_may_separate_thousands_is_refused() {
        let read = |separator, text, precision| Numbers::new(separator).read(text, precision).ok();
        assert_eq!(read(b',', "1.200", Whole), Some(Some(1.2)));
        assert_eq!(read(b';', "25,412", Fractional), Some(Some(25.412)));
        assert_eq!(read(b';', "25.412", Fractional), Some(Some(25.412)));
        assert_eq!(read(b'\t', "12,5", Fractional), Some(Some(12.5)));
        assert_eq!(read(b',', "inf", Fractional), Some(None));
        assert_eq!(read(b',', "1,200", Fractional), None);
        assert_eq!(read(b';', "1.200", Whole), None);
    }

    #[test]
    fn thousands_are_read_where_the_marks_leave_no_doubt() {
        let read = |text| Numbers::new(b';').read(text, Fractional).unwrap();
        for text in ["1,234,567.5", "1.234.567,5", "1\u{a0}234\u{a0}567,5", "1'234'567.5"] {
            assert_eq!(read(text), Some(1_234_567.5), "{text}");
        }
        assert_eq!(["-1 200", "2.000.000"].map(read), [Some(-1_200.0), Some(2e6)]);
        for text in ["31.01.2024", "1,23.5", "1 2", "1 234 5", "1,234.5.6", "0 100", "1 Jan"] {
            assert_eq!(read(text), None, "{text}");
        }
    }

    #[test]
    fn a_table_has_one_decimal_mark() {
        let numbers = Numbers::new(b';');
        assert_eq!(numbers.read("1.200", Fractional), Ok(Some(1.2)));
        assert!(numbers.read("2,5", Fractional).is_err());
    }
}
