//! Slurm's spellings of numbers, durations, sizes and TRES.

use kwatt_model::slurm::Tres;
use kwatt_model::{BadValue, Bytes, Joules, Span};

const MIB: u64 = 1 << 20;
/// Above every number that Slurm keeps, and so small that no product of a few overflows.
const LARGEST: f64 = 1e20;
const OVERFLOW: BadValue = BadValue { expected: "a total that is small enough to count" };
const PREFIXES: &str = "KMGTP";

/// Digits alone, as a number that fits.
#[inline]
pub(crate) fn whole<T: TryFrom<u64>>(text: &str) -> Option<T> {
    let digit = |byte: u8| byte.is_ascii_digit().then(|| u64::from(byte - b'0'));
    let mut bytes = text.bytes();
    let first = digit(bytes.next()?)?;
    let number = bytes.try_fold(first, |sum, byte| sum.checked_mul(10)?.checked_add(digit(byte)?));
    number?.try_into().ok()
}

/// A count, which Slurm may print as `2K` for 2048.
pub(crate) fn count(text: &str) -> Result<u32, BadValue> {
    let scaled = || {
        let count = scaled(text, 1_024.0, 1.0).filter(|count| *count <= u32::MAX.into())?;
        (count.fract() == 0.0 || text.ends_with(char::is_alphabetic)).then(|| count.round() as u32)
    };
    whole(text).or_else(scaled).ok_or(BadValue { expected: "a whole number, 0 or more" })
}

/// A number from 0 to [`LARGEST`].
pub(crate) fn amount(text: &str) -> Result<f64, BadValue> {
    let is_in_range = |number: &f64| (0.0..=LARGEST).contains(number);
    let number =
        whole::<u32>(text).map(f64::from).or_else(|| text.parse().ok().filter(is_in_range));
    number.ok_or(BadValue { expected: "a number from 0 to 1e20" })
}

/// A size such as `62.50G`. A bare number is MiB.
pub(crate) fn memory(text: &str) -> Result<Bytes, BadValue> {
    let bytes = scaled(text.trim_end_matches(['B', 'b']), 1_024.0, MIB as f64);
    let expected = "a size such as 4000M or 62.50G";
    bytes
        .filter(|bytes| *bytes < u64::MAX as f64)
        .map(|bytes| Bytes::new(bytes as u64))
        .ok_or(BadValue { expected })
}

/// Energy such as `1.25M`, whose prefixes are decimal.
pub(crate) fn energy(text: &str) -> Result<Joules, BadValue> {
    let expected = "joules, such as 203000 or 1.25M";
    scaled(text, 1_000.0, 1.0).map(Joules).ok_or(BadValue { expected })
}

/// A number with one of the [`PREFIXES`] as a power of `base`, or else in units of `bare`.
fn scaled(text: &str, base: f64, bare: f64) -> Option<f64> {
    if let Some(number) = whole::<u32>(text) {
        return Some(f64::from(number) * bare);
    }
    let last = text.chars().next_back()?.to_ascii_uppercase();
    let (number, unit) = match PREFIXES.chars().zip(1..).find(|&(prefix, _)| prefix == last) {
        Some((_, power)) => (&text[..text.len() - 1], base.powi(power)),
        None => (text, bare),
    };
    Some(amount(number).ok()? * unit).filter(|number| *number <= LARGEST)
}

/// `M`, `M:S`, `H:M:S`, `D-H`, `D-H:M` or `D-H:M:S`.
pub(crate) fn duration(text: &str) -> Result<Span, BadValue> {
    let expected = "a duration such as 30 (minutes), 01:30:00 or 2-12:00:00";
    let any = || clock_seconds(text).and_then(Span::try_from_secs);
    printed_duration(text).or_else(any).ok_or(BadValue { expected })
}

/// A short cut for `[D-]HH:MM:SS`, as Slurm prints it.
fn printed_duration(text: &str) -> Option<Span> {
    let (days, clock) = text.as_bytes().split_last_chunk::<8>()?;
    let pair = |at: usize| {
        let (tens, ones) = (clock[at].wrapping_sub(b'0'), clock[at + 1].wrapping_sub(b'0'));
        (tens < 10 && ones < 10).then(|| i64::from(tens * 10 + ones))
    };
    let days: u16 = match days {
        _ if clock[2] != b':' || clock[5] != b':' => return None,
        [] => 0,
        [digits @ .., b'-'] => whole(&text[..digits.len()])?,
        _ => return None,
    };
    Some(Span::from_secs(i64::from(days) * 86_400 + pair(0)? * 3_600 + pair(3)? * 60 + pair(6)?))
}

/// The same, or `None` for no limit.
pub(crate) fn limit(text: &str) -> Result<Option<Span>, BadValue> {
    if is_one_of(text, &["UNLIMITED", "INFINITE", "NONE", "-1"]) {
        return Ok(None);
    }
    duration(text).map(Some)
}

/// A duration whose bare number is seconds, as in `ElapsedRaw`.
pub(crate) fn elapsed(text: &str) -> Result<Span, BadValue> {
    if text.contains([':', '-']) { duration(text) } else { seconds(text) }
}

/// A bare number of seconds.
pub(crate) fn seconds(text: &str) -> Result<Span, BadValue> {
    let span = text.parse().ok().and_then(Span::try_from_secs);
    span.ok_or(BadValue { expected: "seconds, 0 or more" })
}

fn clock_seconds(text: &str) -> Option<f64> {
    let number = |text| amount(text).ok();
    let (days, clock) = match text.bytes().position(|byte| byte == b'-') {
        Some(dash) => (Some(number(&text[..dash])?), &text[dash + 1..]),
        None => (None, text),
    };
    let (mut parts, mut count) = ([0.0; 3], 0);
    for part in clock.split([':']) {
        *parts.get_mut(count)? = number(part)?;
        count += 1;
    }
    let [first, second, third] = parts;
    Some(if days.is_none() && count < 3 {
        first * 60.0 + second
    } else {
        days.unwrap_or(0.0) * 86_400.0 + first * 3_600.0 + second * 60.0 + third
    })
}

/// Whether this is one of the words that Slurm prints in place of a value.
#[inline]
pub(crate) fn is_blank(text: &str) -> bool {
    const WORDS: [&str; 5] = ["Unknown", "None", "N/A", "INVALID", "UNLIMITED"];
    text.as_bytes().first().is_none_or(|first| !first.is_ascii_digit() && is_one_of(text, &WORDS))
}

/// Whether `text` is one of these words, in any case.
pub(crate) fn is_one_of(text: &str, words: &[&str]) -> bool {
    words.iter().any(|word| text.eq_ignore_ascii_case(word))
}

/// Whether `text` starts with this, in any case.
pub(crate) fn starts_with(text: &str, start: &str) -> bool {
    text.get(..start.len()).is_some_and(|text| text.eq_ignore_ascii_case(start))
}

/// `yes` or `no`, in any of their spellings.
pub(crate) fn switch(text: &str) -> Result<bool, BadValue> {
    let is_on = is_one_of(text, &["yes", "true", "on", "up", "1"]);
    let is_off = is_one_of(text, &["no", "false", "off", "down", "0"]);
    if is_on || is_off { Ok(is_on) } else { Err(BadValue { expected: "yes or no" }) }
}

/// So many times `each`, unless that overflows.
pub(crate) fn times<T: TryFrom<u64>>(each: u64, times: u32) -> Result<T, BadValue> {
    each.checked_mul(times.into()).and_then(|all| all.try_into().ok()).ok_or(OVERFLOW)
}

/// The `name=value` pairs of a TRES list.
pub(crate) fn tres_pairs(text: &str) -> impl Iterator<Item = Result<(&str, &str), BadValue>> {
    let expected = "a list such as cpu=4,mem=8G,node=1";
    let pairs = text.split([',']).filter(|pair| !pair.is_empty());
    pairs.map(move |pair| pair.split_once(['=']).ok_or(BadValue { expected }))
}

/// What a TRES list says of the things that we count.
pub(crate) fn tres(text: &str) -> Result<Tres<Option<u64>>, BadValue> {
    let (mut tres, mut typed_gpus) = (Tres::<Option<u64>>::default(), None);
    for pair in tres_pairs(text) {
        let (name, value) = pair?;
        let is = |known: &str| name.trim_ascii().eq_ignore_ascii_case(known);
        if is("node") {
            tres.nodes = Some(count(value)?.into());
        } else if is("cpu") {
            tres.cores = Some(count(value)?.into());
        } else if is("mem") {
            tres.memory = Some(memory(value)?.get());
        } else if is("gres/gpu") {
            tres.gpus = Some(count(value)?.into());
        } else if starts_with(name, "gres/gpu:") {
            *typed_gpus.get_or_insert(0) += u64::from(count(value)?);
        }
    }
    Ok(Tres { gpus: tres.gpus.or(typed_gpus), ..tres })
}

/// The number and the first type of the GPUs in a list such as `gpu:a100:4(S:0-1),nic:2`.
pub(crate) fn gpus(gres: &str) -> Result<(u32, &str), BadValue> {
    let (mut total, mut first_type) = (0_u32, None);
    for entry in gres.split(',') {
        let entry = entry.split('(').next().unwrap_or_default();
        let mut parts = entry.trim_start_matches("gres/").split([':', '=']).peekable();
        if !parts.next().is_some_and(|name| name.eq_ignore_ascii_case("gpu")) {
            continue;
        }
        let mut number = 1;
        while let Some(part) = parts.next() {
            let is_type = parts.peek().is_some() || part.contains(char::is_alphabetic);
            if !is_type {
                number = count(part)?;
            } else if part != "no_consume" {
                first_type.get_or_insert(part);
            }
        }
        total = total.checked_add(number).ok_or(OVERFLOW)?;
    }
    Ok((total, first_type.unwrap_or_default()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_duration_is_read() {
        let cases = [
            ("5", 300),
            ("5:07", 307),
            ("01:02:03", 3_723),
            ("1-12", 129_600),
            ("1-0:30", 88_200),
            ("2-00:00:01", 172_801),
            ("12-23:59:58", 1_123_198),
            ("100:00:00", 360_000),
            ("0.5-00:00:00", 43_200),
        ];
        for (text, seconds) in cases {
            assert_eq!(limit(text), Ok(Some(Span::from_secs(seconds))), "{text}");
        }
        assert_eq!(limit("Unlimited"), Ok(None));
        for text in ["", "1:2:3:4", "-5", "1-", "1h", "NaN", "inf", "9999999999-0"] {
            assert!(duration(text).is_err(), "{text}");
        }
    }

    #[test]
    fn prefixes_are_binary_except_for_energy() {
        assert_eq!(count("2K"), Ok(2_048));
        assert_eq!(memory("62.50G"), memory("64000"));
        assert_eq!(energy("1.25M"), Ok(Joules(1_250_000.0)));
        assert!(count("1.5").is_err() && count("5000000000").is_err() && memory("-1G").is_err());
    }

    #[test]
    fn what_is_not_finite_or_overflows_is_refused() {
        for text in ["NaN", "inf", "-inf", "1e999", "1e21"] {
            assert!(amount(text).is_err() && energy(text).is_err(), "{text}");
            assert!(count(text).is_err() && seconds(text).is_err(), "{text}");
        }
        assert!(memory("16384P").is_err() && memory("16383P").is_ok());
        assert_eq!(gpus("gpu:4294967295,gpu:1"), Err(OVERFLOW));
        assert_eq!(times::<u32>(1 << 31, 2), Err(OVERFLOW));
    }

    #[test]
    fn gpus_are_counted_once() {
        assert_eq!(tres("gres/gpu:a100=2,gres/gpu=2,gres/gpumem=0").unwrap().gpus, Some(2));
        assert_eq!(tres("gres/gpu:a100=2,gres/gpu:v100=1").unwrap().gpus, Some(3));
        assert_eq!(gpus("nic:2,gpu:a100:4(S:0,1),gpu:2080:2,gpu"), Ok((7, "a100")));
    }
}
