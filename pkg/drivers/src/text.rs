//! Values as files show them, and as the kernel reads them.

use std::borrow::Cow;
use std::fmt::Display;
use std::num::{IntErrorKind, ParseIntError};
use std::ops::RangeInclusive;

use crate::Refusal;

/// The most that sysfs hands to a driver.
const PAGE: usize = 4_096;

/// What a file shows, without its final newline.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Value {
    Number(u64),
    Text(Cow<'static, str>),
}

impl Value {
    /// The nearest whole number that is not negative.
    pub(crate) fn rounded(number: f64) -> Self {
        Self::Number(number.round() as u64)
    }

    pub(crate) fn lines(lines: impl IntoIterator<Item = String>) -> Self {
        lines.into_iter().collect::<Vec<_>>().join("\n").into()
    }

    pub(crate) fn append_to(&self, text: &mut String) {
        match self {
            Self::Number(number) => text.push_str(itoa::Buffer::new().format(*number)),
            Self::Text(words) => text.push_str(words),
        }
        text.push('\n');
    }
}

macro_rules! value_from {
    ($variant:ident: $($kind:ty),*) => {$(
        impl From<$kind> for Value {
            fn from(value: $kind) -> Self {
                Self::$variant(value.into())
            }
        }
    )*};
}
value_from!(Number: bool, u8, u32, u64);
value_from!(Text: &'static str, String);

/// A list as the kernel prints most: with a space after every item.
pub(crate) fn spaced(items: impl IntoIterator<Item = impl Display>) -> String {
    items.into_iter().map(|item| format!("{item} ")).collect()
}

/// What a driver sees of a write: a C string, without its final newlines.
pub(crate) fn written(bytes: &[u8]) -> Result<&str, Refusal> {
    let string = bytes.split(|byte| *byte == 0).next().unwrap_or_default();
    let text = str::from_utf8(string).map_err(|_| Refusal::Malformed)?.trim_end_matches('\n');
    let is_legible = text.bytes().all(|byte| byte.is_ascii_graphic() || byte.is_ascii_whitespace());
    match is_legible && !text.is_empty() && bytes.len() <= PAGE {
        true => Ok(text),
        false => Err(Refusal::Malformed),
    }
}

/// A decimal number that `T` can hold.
pub(crate) fn decimal<T: TryFrom<i128>>(text: &str) -> Result<T, Refusal> {
    in_base(text, 10)
}

/// A decimal number in this `range`.
pub(crate) fn within<T>(text: &str, range: RangeInclusive<T>) -> Result<T, Refusal>
where
    T: TryFrom<i128> + PartialOrd,
{
    Some(decimal(text)?).filter(|number| range.contains(number)).ok_or(Refusal::OutOfRange)
}

/// `0` or `1`.
pub(crate) fn switch(text: &str) -> Result<bool, Refusal> {
    within(text, 0..=1_u8).map(|number| number == 1)
}

/// A number as C writes it: `0x` begins a hexadecimal one, and `0` an octal one.
pub(crate) fn in_any_base(text: &str) -> Result<u64, Refusal> {
    match text.strip_prefix("0x").or_else(|| text.strip_prefix("0X")) {
        Some(digits) if digits.starts_with(['+', '-']) => Err(Refusal::Malformed),
        Some(digits) => in_base(digits, 16),
        None => in_base(text, if text.starts_with('0') { 8 } else { 10 }),
    }
}

fn in_base<T: TryFrom<i128>>(digits: &str, base: u32) -> Result<T, Refusal> {
    let refusal = |error: ParseIntError| match error.kind() {
        IntErrorKind::PosOverflow | IntErrorKind::NegOverflow => Refusal::OutOfRange,
        _ => Refusal::Malformed,
    };
    let number = i128::from_str_radix(digits, base).map_err(refusal)?;
    T::try_from(number).map_err(|_| Refusal::OutOfRange)
}

/// The highest step of a rising `table` that is at most `value`, or else its lowest.
pub(crate) fn step_below(table: &[u32], value: u32) -> u32 {
    table.iter().rfind(|step| **step <= value).or(table.first()).copied().unwrap_or(value)
}

/// The lowest step of a rising `table` that is at least `value`, or else its highest.
pub(crate) fn step_above(table: &[u32], value: u32) -> u32 {
    table.iter().find(|step| **step >= value).or(table.last()).copied().unwrap_or(value)
}
