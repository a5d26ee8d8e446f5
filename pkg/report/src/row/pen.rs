//! Digits and short words, gathered on the stack, where each costs little more than a store.

use std::io::{self, Write};
use std::ops::Range;

use kwatt_model::Span;

const ROOM: usize = 256;
/// The most that is stored at once.
const STROKE: usize = 32;
const EIGHT_DIGITS: u64 = 100_000_000;
const MILLION: u64 = 1_000_000;

/// Appends to a buffer, which has it all once the pen is [lifted](Pen::lift).
pub(crate) struct Pen<'a> {
    out: &'a mut Vec<u8>,
    held: [u8; ROOM + STROKE],
    length: usize,
}

impl<'a> Pen<'a> {
    #[inline]
    pub(crate) fn new(out: &'a mut Vec<u8>) -> Self {
        Self { out, held: [0; _], length: 0 }
    }

    /// Passes on what it holds.
    #[inline(never)]
    pub(crate) fn lift(&mut self) -> &mut Vec<u8> {
        self.out.extend_from_slice(&self.held[..std::mem::take(&mut self.length)]);
        self.out
    }

    /// The first `count` of `bytes`. Storing them all is much faster than a copy of unknown length.
    #[inline(always)]
    pub(crate) fn first_of(&mut self, bytes: &[u8], count: usize) -> &mut Self {
        let mut at = self.length;
        if at > ROOM {
            self.lift();
            at = 0;
        }
        self.held[at..at + bytes.len()].copy_from_slice(bytes);
        self.length = at + count;
        self
    }

    #[inline(always)]
    pub(crate) fn byte(&mut self, byte: u8) -> &mut Self {
        self.first_of(&[byte], 1)
    }

    #[inline(always)]
    pub(crate) fn word(&mut self, word: &str) -> &mut Self {
        self.bytes(word.as_bytes())
    }

    #[inline(always)]
    fn bytes(&mut self, bytes: &[u8]) -> &mut Self {
        if bytes.len() <= STROKE {
            return self.first_of(bytes, bytes.len());
        }
        self.lift().extend_from_slice(bytes);
        self
    }

    #[inline(always)]
    pub(crate) fn integer(&mut self, value: u64) -> &mut Self {
        if value >= EIGHT_DIGITS {
            return self.long_integer(value);
        }
        let digits = digits_of(value);
        let leading_zeros = (digits | 1 << 56).trailing_zeros() / 8;
        self.digits(digits >> (8 * leading_zeros), 8 - leading_zeros)
    }

    #[inline(never)]
    fn long_integer(&mut self, value: u64) -> &mut Self {
        self.integer(value / EIGHT_DIGITS).digits(digits_of(value % EIGHT_DIGITS), 8)
    }

    #[inline(always)]
    fn digits(&mut self, digits: u64, count: u32) -> &mut Self {
        self.first_of(&(digits | u64::from_le_bytes([b'0'; 8])).to_le_bytes(), count as usize)
    }

    /// Seconds, exactly, without trailing zeros.
    #[inline(always)]
    pub(crate) fn seconds(&mut self, span: Span) -> &mut Self {
        let micros = span.as_micros();
        if micros < 0 {
            self.negative(micros.unsigned_abs())
        } else {
            self.millionths(micros as u64)
        }
    }

    /// A number with up to six decimals.
    #[inline(always)]
    pub(crate) fn number(&mut self, value: f64) -> &mut Self {
        match scaled::<6>(value) {
            Some(0) => self.byte(b'0'),
            Some(units) if value < 0.0 => self.negative(units),
            Some(units) => self.millionths(units),
            None => self.huge(value, 0),
        }
    }

    /// A number with exactly `PLACES` decimals, which are at most eight.
    #[inline]
    pub(crate) fn fixed<const PLACES: u32>(&mut self, value: f64) -> &mut Self {
        let Some(units) = scaled::<PLACES>(value) else { return self.huge(value, PLACES as usize) };
        let one = 10_u64.pow(PLACES);
        self.sign(value < 0.0 && units > 0).integer(units / one).byte(b'.');
        self.digits(digits_of(units % one) >> (8 * (8 - PLACES)), PLACES)
    }

    /// Ascending runs of node numbers, as Batsim writes a set of hosts: `0 4-6`.
    #[inline]
    pub(crate) fn node_set(&mut self, runs: impl IntoIterator<Item = Range<u32>>) -> &mut Self {
        let mut runs = runs.into_iter().peekable();
        while let Some(Range { start, mut end }) = runs.next() {
            while let Some(adjoining) = runs.next_if(|next| next.start == end) {
                end = adjoining.end;
            }
            self.integer(start.into());
            if end - start > 1 {
                self.byte(b'-').integer((end - 1).into());
            }
            self.first_of(b" ", runs.peek().is_some().into());
        }
        self
    }

    #[inline(always)]
    pub(crate) fn sign(&mut self, is_negative: bool) -> &mut Self {
        if is_negative { self.byte(b'-') } else { self }
    }

    #[cold]
    fn negative(&mut self, millionths: u64) -> &mut Self {
        self.byte(b'-').millionths(millionths)
    }

    #[inline(never)]
    fn millionths(&mut self, millionths: u64) -> &mut Self {
        self.integer(millionths / MILLION);
        match millionths % MILLION {
            0 => self,
            fraction => {
                let digits = digits_of(fraction * 100);
                self.byte(b'.').digits(digits, 8 - digits.leading_zeros() / 8)
            }
        }
    }

    #[cold]
    fn huge(&mut self, value: f64, places: usize) -> &mut Self {
        self.word(&format!("{value:.places$}"))
    }
}

impl Write for Pen<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.bytes(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.lift();
        Ok(())
    }
}

/// The size of `value` in units of its last decimal, if that fits an integer.
#[inline(always)]
fn scaled<const PLACES: u32>(value: f64) -> Option<u64> {
    let units = value.abs() * 10_u64.pow(PLACES) as f64 + 0.5;
    (units < 9e18).then_some(units as i64 as u64)
}

/// The eight digits of a number below 10^8, a byte each, the first lowest. All are split at once.
#[inline(always)]
fn digits_of(value: u64) -> u64 {
    let value = value as u32;
    let fours = u64::from(value / 10_000) | u64::from(value % 10_000) << 32;
    let hundreds = ((fours * 10_486) >> 20) & 0x7f_0000_007f;
    let twos = hundreds | (fours - 100 * hundreds) << 16;
    let tens = ((twos * 103) >> 10) & 0x000f_000f_000f_000f;
    tens | (twos - 10 * tens) << 8
}

/// What `write` leaves in a buffer.
#[cfg(test)]
pub(crate) fn penned(write: impl FnOnce(&mut Pen)) -> String {
    let mut out = Vec::new();
    let mut pen = Pen::new(&mut out);
    write(&mut pen);
    String::from_utf8(std::mem::take(pen.lift())).unwrap()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn integers_of_every_length_are_written_in_full() {
        let round = (0..20).flat_map(|power| [10_u64.pow(power) - 1, 10_u64.pow(power)]);
        for value in (0..EIGHT_DIGITS).step_by(997).chain(round).chain([u64::MAX]) {
            assert_eq!(penned(|pen| _ = pen.integer(value)), value.to_string());
        }
    }

    #[test]
    fn words_keep_their_order_however_long_the_line() {
        let words: Vec<_> =
            (0..100).map(|length| format!("{length}{}", "x".repeat(length))).collect();
        let words = words.iter().chain(words[..30].iter().cycle().take(200));
        let line = penned(|pen| words.clone().for_each(|word| _ = pen.word(word)));
        assert_eq!(line, words.cloned().collect::<String>());
    }
}
