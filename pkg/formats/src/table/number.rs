//! Numbers with a decimal point or a decimal comma.

use kwatt_model::BadValue;

/// What a column usually holds, which decides whether `1.200` is in doubt.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Precision {
    /// Counts.
    Whole,
    /// Measurements.
    Fractional,
}

/// Reads the numbers of one table, which must agree on their decimal mark.
pub(super) struct Numbers {
    /// Spreadsheets write semicolons where the decimal mark is a comma.
    has_semicolons: bool,
    mark: Option<u8>,
}

impl Numbers {
    pub(super) fn new(separator: u8) -> Self {
        Self { has_semicolons: separator == b';', mark: None }
    }

    /// `None` for text that is no finite number; an error for one that is in doubt.
    pub(super) fn read(
        &mut self,
        text: &str,
        precision: Precision,
    ) -> Result<Option<f64>, BadValue> {
        let Some(position) = text.bytes().position(|byte| matches!(byte, b'.' | b',')) else {
            return Ok(finite(text));
        };
        let mark = text.as_bytes()[position];
        let number = if mark == b'.' { finite(text) } else { finite(&text.replace(',', ".")) };
        if number.is_none() {
            return Ok(None);
        }
        let may_group = match (self.has_semicolons, precision) {
            (true, Precision::Whole) => true,
            (true, Precision::Fractional) => false,
            (false, _) => mark == b',',
        };
        if may_group && looks_grouped(&text[..position], &text[position + 1..]) {
            let expected =
                "a number that is not ambiguous: this mark may separate thousands or decimals";
            return Err(BadValue { expected });
        }
        if *self.mark.get_or_insert(mark) != mark {
            let expected = "one decimal mark throughout, and no thousands separators";
            return Err(BadValue { expected });
        }
        Ok(number)
    }
}

fn finite(text: &str) -> Option<f64> {
    text.parse().ok().filter(|number: &f64| number.is_finite())
}

fn looks_grouped(before: &str, after: &str) -> bool {
    (1..=3).contains(&before.len())
        && !before.starts_with('0')
        && after.len() == 3
        && after.bytes().all(|byte| byte.is_ascii_digit())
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
        assert_eq!(read(b';', "1.234,5", Fractional), Some(None));
        assert_eq!(read(b',', "inf", Fractional), Some(None));
        assert_eq!(read(b',', "1,200", Fractional), None);
        assert_eq!(read(b';', "1.200", Whole), None);
    }

    #[test]
    fn a_table_has_one_decimal_mark() {
        let mut numbers = Numbers::new(b';');
        assert_eq!(numbers.read("1.200", Fractional), Ok(Some(1.2)));
        assert!(numbers.read("2,5", Fractional).is_err());
    }
}
