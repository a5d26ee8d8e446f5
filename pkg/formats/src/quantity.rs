//! Kubernetes quantities: `500m`, `1.5Gi`, `12e6`.
//!
//! The arithmetic is exact, and what is finer than the unit counted is rounded up, as Kubernetes
//! does. A negative quantity is an error, and so is one of 2^63 units or more.

use kwatt_model::{BadValue, Bytes, Cores};

/// CPU cores, rounded up to a thousandth.
pub fn cores(text: &str) -> Result<Cores, BadValue> {
    let millis = Scaled::parse(text, 3).and_then(Scaled::rounded_up);
    millis.map(Cores::from_millis).ok_or(BadValue { expected: "a CPU quantity such as 2 or 500m" })
}

/// Memory, rounded up to a byte.
pub fn bytes(text: &str) -> Result<Bytes, BadValue> {
    let bytes = Scaled::parse(text, 0).and_then(Scaled::rounded_up);
    bytes.map(Bytes::new).ok_or(BadValue { expected: "a memory quantity such as 512Mi or 16Gi" })
}

/// A whole number of things, however it is spelled: `1000m` is 1.
pub fn count(text: &str) -> Result<u32, BadValue> {
    Scaled::parse(text, 0)
        .filter(|scaled| !scaled.has_fraction)
        .and_then(|scaled| scaled.whole.try_into().ok())
        .ok_or(BadValue { expected: "a whole number of 0 or more" })
}

struct Scaled {
    whole: u64,
    has_fraction: bool,
}

impl Scaled {
    /// The quantity times ten to the power of `decimals`.
    fn parse(text: &str, decimals: i64) -> Option<Self> {
        let text = text.trim();
        let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
        let (integer, rest) = split_digits(unsigned);
        let (fraction, suffix) = rest.strip_prefix('.').map_or(("", rest), split_digits);
        let (factor, exponent) = multiplier(suffix)?;
        if fraction.is_empty()
            && !text.starts_with('-')
            && let Some(whole) = whole_times(integer, factor, exponent + decimals)
        {
            return Some(Self { whole, has_fraction: false });
        }
        let digits = integer.bytes().chain(fraction.bytes()).map(|digit| u64::from(digit - b'0'));
        if integer.is_empty() && fraction.is_empty() {
            return None;
        }
        if digits.clone().all(|digit| digit == 0) {
            return Some(Self { whole: 0, has_fraction: false });
        }
        if text.starts_with('-') {
            return None;
        }

        // Long multiplication from the last digit, so that any number of digits stays exact.
        // The carry stays below ten times the factor, which fits even for 2^60.
        let mut scaled = Self { whole: 0, has_fraction: false };
        let mut place = exponent + decimals - fraction.len() as i64;
        let (mut digits, mut carry) = (digits.rev(), 0);
        while let Some(digit) = digits.next().or((carry > 0).then_some(0)) {
            carry += digit * factor;
            scaled.add(carry % 10, place)?;
            (carry, place) = (carry / 10, place + 1);
        }
        Some(scaled)
    }

    fn add(&mut self, digit: u64, place: i64) -> Option<()> {
        if digit > 0 && place < 0 {
            self.has_fraction = true;
        } else if digit > 0 {
            let value = 10_u64.checked_pow(place.try_into().ok()?)?.checked_mul(digit)?;
            self.whole = self.whole.checked_add(value)?;
        }
        Some(())
    }

    fn rounded_up(self) -> Option<u64> {
        self.whole.checked_add(self.has_fraction.into()).filter(|&units| units <= i64::MAX as u64)
    }
}

/// The usual case, which needs no long multiplication.
fn whole_times(digits: &str, factor: u64, power_of_ten: i64) -> Option<u64> {
    let scale = 10_u64.checked_pow(power_of_ten.try_into().ok()?)?;
    digits.parse::<u64>().ok()?.checked_mul(factor)?.checked_mul(scale)
}

fn split_digits(text: &str) -> (&str, &str) {
    text.split_at(text.bytes().take_while(u8::is_ascii_digit).count())
}

/// A suffix as a binary factor and a power of ten.
fn multiplier(suffix: &str) -> Option<(u64, i64)> {
    const DECIMAL: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
    const BINARY: [&str; 6] = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
    if let Some(index) = DECIMAL.iter().position(|known| *known == suffix) {
        Some((1, 3 * index as i64 - 9))
    } else if let Some(index) = BINARY.iter().position(|known| *known == suffix) {
        Some((1_024 << (10 * index), 0))
    } else {
        Some((1, suffix.strip_prefix(['e', 'E'])?.parse::<i32>().ok()?.into()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cores_round_up_to_a_thousandth() {
        let cases = [
            ("2", 2_000),
            ("+.5", 500),
            ("5.", 5_000),
            ("250m", 250),
            ("0.1", 100),
            ("1n", 1),
            ("1001u", 2),
            ("1e-2000000000", 1),
            ("1.5Ki", 1_536_000),
            ("-0", 0),
            ("1.00000000000000000000000000000000000000000001", 1_001),
        ];
        for (text, millis) in cases {
            assert_eq!(cores(text), Ok(Cores::from_millis(millis)), "{text}");
        }
    }

    #[test]
    fn bytes_are_exact() {
        let cases = [
            ("129M", 129_000_000),
            ("129e6", 129_000_000),
            ("12E+1", 120),
            ("1E", 1_000_000_000_000_000_000),
            ("0.1Ki", 103),
            ("1.5Gi", 3 << 29),
            ("7Ei", 7 << 60),
            ("0.99999999999999999999Ei", 1 << 60),
            ("1500m", 2),
            ("9007199254740993", (1 << 53) + 1),
        ];
        for (text, expected) in cases {
            assert_eq!(bytes(text), Ok(Bytes::new(expected)), "{text}");
        }
        for text in ["", ".", "Gi", "-1", "1K", "1GB", "1 Gi", "1e", "1e1.5", "8Ei", "1e99", "NaN"]
        {
            assert!(bytes(text).is_err(), "{text}");
        }
    }

    #[test]
    fn a_count_is_whole() {
        assert_eq!(["1000m", "2k", "0", "3.0"].map(count), [Ok(1), Ok(2_000), Ok(0), Ok(3)]);
        for text in ["500m", "1.5", "-1", "4Gi"] {
            assert!(count(text).is_err(), "{text}");
        }
    }
}
