//! JSON as programs write it, read several times faster than serde can.
//!
//! Nothing here reports an error. At anything unusual it gives `None`, and serde reads the line.

use serde_json::value::RawValue;

use super::json::{Json, Str};

/// A cursor in a line that has no escape and no control character.
pub(super) struct Plain<'a>(&'a str);

impl<'a> Plain<'a> {
    pub(super) fn new(line: &'a str) -> Option<Self> {
        // A fold has no early exit, so the compiler gives it vector instructions.
        let is_odd = line.bytes().fold(false, |odd, byte| odd | (byte < b' ') | (byte == b'\\'));
        (!is_odd).then_some(Self(line.trim_ascii()))
    }

    pub(super) fn is_at_end(&self) -> bool {
        self.0.is_empty()
    }

    /// An object that is not empty. `member` is given each key, and reads its value.
    #[inline]
    pub(super) fn object(
        &mut self,
        mut member: impl FnMut(&mut Self, &'a str) -> Option<()>,
    ) -> Option<()> {
        self.pass(b'{')?;
        loop {
            let key = self.string()?;
            self.pass_separator(b':')?;
            member(self, key)?;
            if self.pass_separator(b',').is_none() {
                return self.pass(b'}');
            }
        }
    }

    /// Passes over a list of strings that is not empty.
    pub(super) fn pass_strings(&mut self) -> Option<()> {
        self.pass(b'[')?;
        loop {
            self.string()?;
            if self.pass_separator(b',').is_none() {
                return self.pass(b']');
            }
        }
    }

    #[inline]
    pub(super) fn text(&mut self, field: &mut Option<Str<'a>>) -> Option<()> {
        fill(field, self.string()?.into())
    }

    pub(super) fn switch(&mut self, field: &mut Option<bool>) -> Option<()> {
        let is_on = self.0.starts_with('t');
        self.0 = self.0.strip_prefix(if is_on { "true" } else { "false" })?;
        fill(field, is_on)
    }

    /// A number without a sign. An exponent is left unread, and so fails what follows.
    pub(super) fn number(&mut self, field: &mut Option<f64>) -> Option<()> {
        fill(field, self.decimal()?.parse().ok().filter(|number: &f64| number.is_finite())?)
    }

    /// A string or a number, as it is written.
    pub(super) fn scalar(&mut self) -> Option<Json<'a>> {
        let from = self.0;
        let length =
            if from.starts_with('"') { self.string()?.len() + 2 } else { self.decimal()?.len() };
        from.get(..length).map(Json)
    }

    /// An object or a list, as it is written. One that begins like the `last` is that one again,
    /// and needs no check.
    pub(super) fn nested(&mut self, field: &mut Option<Json<'a>>, last: &mut String) -> Option<()> {
        if last.is_empty() || !self.0.starts_with(last.as_str()) {
            let mut values = serde_json::Deserializer::from_str(self.0).into_iter::<&RawValue>();
            let json = values.next().filter(|_| self.0.starts_with(['{', '[']))?.ok()?;
            json.get().clone_into(last);
        }
        fill(field, Json(self.take(last.len())?))
    }

    #[inline]
    fn string(&mut self) -> Option<&'a str> {
        self.pass(b'"')?;
        let text = self.take(next_quote(self.0.as_bytes())?)?;
        self.pass(b'"').map(|()| text)
    }

    #[inline]
    fn decimal(&mut self) -> Option<&'a str> {
        let digits = |bytes: &[u8]| bytes.iter().take_while(|byte| byte.is_ascii_digit()).count();
        let bytes = self.0.as_bytes();
        let whole = digits(bytes);
        let length = match bytes.split_at(whole) {
            ([] | [b'0', _, ..], _) => return None,
            (_, [b'.', rest @ ..]) => whole + 1 + Some(digits(rest)).filter(|count| *count > 0)?,
            _ => whole,
        };
        self.take(length)
    }

    #[inline]
    fn take(&mut self, length: usize) -> Option<&'a str> {
        let (taken, rest) = self.0.split_at_checked(length)?;
        self.0 = rest;
        Some(taken)
    }

    #[inline]
    fn pass(&mut self, mark: u8) -> Option<()> {
        self.0.as_bytes().first().filter(|first| **first == mark)?;
        self.take(1).map(drop)
    }

    /// With the blank that some writers put after it.
    #[inline]
    fn pass_separator(&mut self, mark: u8) -> Option<()> {
        self.pass(mark)?;
        self.pass(b' ').or(Some(()))
    }
}

/// Fills a field that is empty. A repeated key is for serde to name.
#[inline]
pub(super) fn fill<T>(field: &mut Option<T>, value: T) -> Option<()> {
    field.is_none().then(|| *field = Some(value))
}

/// Looks at eight bytes at a time. Strings are too short for `memchr` to pay for its start.
#[inline]
fn next_quote(bytes: &[u8]) -> Option<usize> {
    const ONES: u64 = u64::from_le_bytes([1; 8]);
    let (mut rest, mut passed) = (bytes, 0);
    while let Some((word, later)) = rest.split_first_chunk() {
        let zero_at_quotes = u64::from_le_bytes(*word) ^ (ONES * u64::from(b'"'));
        let marks = zero_at_quotes.wrapping_sub(ONES) & !zero_at_quotes & (ONES << 7);
        if marks != 0 {
            return Some(passed + marks.trailing_zeros() as usize / 8);
        }
        (rest, passed) = (later, passed + 8);
    }
    rest.iter().position(|byte| *byte == b'"').map(|place| passed + place)
}
