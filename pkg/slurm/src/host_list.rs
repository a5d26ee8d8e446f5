//! Host lists, such as `node[01-02,08],gpu[1-2]x[0-3]`.

use std::iter;

use kwatt_formats::limits::{LONGEST_NODE_NAME, MOST_NODES};
use kwatt_model::BadValue;

use crate::value::whole;

pub(crate) const MOST_HOSTS: usize = MOST_NODES as usize;
const MOST_BRACKETS: usize = 8;
const MALFORMED: BadValue = BadValue { expected: "a host list such as node[01-04,08]" };
const TOO_MANY: BadValue = BadValue { expected: "a host list of at most 250000 names" };
const TOO_LONG: BadValue =
    BadValue { expected: "names of at most 253 bytes, with at most 8 pairs of brackets" };
const _: () = assert!(MOST_HOSTS == 250_000 && LONGEST_NODE_NAME == 253, "mend the messages above");

/// How many names a list has. This also checks it, without spelling out any name.
pub(crate) fn count(list: &str) -> Result<usize, BadValue> {
    let mut total = 0;
    for mut pattern in patterns(list) {
        let (mut names, mut length, mut brackets) = (1_usize, 0, 0);
        while let Some((before, ranges, after)) = split_brackets(pattern)? {
            let (mut numbers, mut widest) = (0, 0);
            for range in ranges.split(',') {
                let range = Numbers::parse(range)?;
                (numbers, widest) = (numbers + range.len(), range.widest().max(widest));
            }
            names = names.saturating_mul(numbers);
            (pattern, length, brackets) = (after, length + before.len() + widest, brackets + 1);
        }
        if length + pattern.len() > LONGEST_NODE_NAME || brackets > MOST_BRACKETS {
            return Err(TOO_LONG);
        }
        total = names.saturating_add(total);
    }
    if total > MOST_HOSTS { Err(TOO_MANY) } else { Ok(total) }
}

/// Visits each name of a list, in the order written.
pub(crate) fn expand(list: &str, mut visit: impl FnMut(&str)) -> Result<(), BadValue> {
    count(list)?;
    let mut name = String::new();
    patterns(list).try_for_each(|pattern| spell(pattern, &mut name, &mut visit))
}

fn patterns(list: &str) -> impl Iterator<Item = &str> {
    let mut is_inside = false;
    let separates = move |c: char| {
        is_inside = c == '[' || is_inside && c != ']';
        !is_inside && matches!(c, ',' | ' ')
    };
    list.split(separates).filter(|pattern| !pattern.is_empty())
}

/// What comes before, inside and after the first brackets.
fn split_brackets(pattern: &str) -> Result<Option<(&str, &str, &str)>, BadValue> {
    let Some(open) = pattern.bytes().position(|byte| matches!(byte, b'[' | b']')) else {
        return Ok(None);
    };
    let (before, rest) = pattern.split_at(open);
    let (ranges, after) =
        rest.strip_prefix('[').and_then(|rest| rest.split_once(']')).ok_or(MALFORMED)?;
    Ok(Some((before, ranges, after)))
}

fn spell(pattern: &str, name: &mut String, visit: &mut impl FnMut(&str)) -> Result<(), BadValue> {
    let start = name.len();
    if let Some((before, ranges, after)) = split_brackets(pattern)? {
        name.push_str(before);
        for range in ranges.split(',') {
            let Numbers { first, last, width } = Numbers::parse(range)?;
            for number in first..=last {
                let mut digits = itoa::Buffer::new();
                let digits = digits.format(number);
                name.truncate(start + before.len());
                name.extend(iter::repeat_n('0', width.saturating_sub(digits.len())));
                name.push_str(digits);
                spell(after, name, visit)?;
            }
        }
    } else {
        name.push_str(pattern);
        visit(name);
    }
    name.truncate(start);
    Ok(())
}

/// One range inside brackets.
struct Numbers {
    first: u32,
    last: u32,
    width: usize,
}

impl Numbers {
    fn parse(range: &str) -> Result<Self, BadValue> {
        let (from, to) = range.split_once('-').unwrap_or((range, range));
        match (whole(from), whole(to)) {
            (Some(first), Some(last)) if first <= last => {
                Ok(Self { first, last, width: from.len() })
            }
            _ => Err(MALFORMED),
        }
    }

    fn len(&self) -> usize {
        (self.last - self.first) as usize + 1
    }

    fn widest(&self) -> usize {
        self.width.max(self.last.checked_ilog10().unwrap_or(0) as usize + 1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(list: &str) -> Result<String, BadValue> {
        let mut names = Vec::new();
        expand(list, |name| names.push(name.to_owned()))?;
        assert_eq!(count(list), Ok(names.len()));
        Ok(names.join(" "))
    }

    #[test]
    fn ranges_keep_their_width_and_multiply() {
        assert_eq!(names("node[09-10,8],login").unwrap(), "node09 node10 node8 login");
        assert_eq!(names("r[1-2]n[9-10]-ib").unwrap(), "r1n9-ib r1n10-ib r2n9-ib r2n10-ib");
        assert_eq!(names("").unwrap(), "");
    }

    #[test]
    fn a_broken_or_boundless_list_is_refused() {
        for list in ["n[1-", "n1]", "n[2-1]", "n[a]", "n[]", "n[[1]]"] {
            assert_eq!(names(list), Err(MALFORMED), "{list}");
        }
        assert_eq!(names("n[0-4000000000]x[0-4000000000]y[0-4000000000]"), Err(TOO_MANY));
        for list in ["n".repeat(254), format!("n[{}1-9]", "0".repeat(252)), "[1]".repeat(9)] {
            assert_eq!(names(&list), Err(TOO_LONG), "{list}");
        }
    }
}
