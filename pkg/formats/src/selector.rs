//! Label selectors as `kubectl -l` takes them: `tier=eco,zone in (a, b),!spot`.

use kwatt_model::{BadValue, Operator, Requirement, Selector};

/// Reads a selector. Blank text selects everything.
pub fn parse(text: &str) -> Result<Selector, BadValue> {
    if text.trim().is_empty() {
        return Ok(Selector::default());
    }
    let mut in_list = false;
    let ends_requirement = |c| {
        in_list = c == '(' || (in_list && c != ')');
        c == ',' && !in_list
    };
    let requirements: Option<_> = text.split(ends_requirement).map(requirement).collect();
    requirements
        .map(Selector)
        .ok_or(BadValue { expected: "a label selector such as a=b,c in (d,e),!f" })
}

fn requirement(text: &str) -> Option<Requirement> {
    let text = text.trim();
    let (key, operator) = match text.strip_prefix('!') {
        Some(key) => (key.trim_start(), Operator::DoesNotExist),
        None => {
            let end = text.find(|c| !is_name_part(c) && c != '/').unwrap_or(text.len());
            (&text[..end], operator(text[end..].trim_start())?)
        }
    };
    is_key(key).then(|| Requirement { key: key.to_owned(), operator })
}

fn operator(text: &str) -> Option<Operator> {
    if text.is_empty() {
        return Some(Operator::Exists);
    }
    let (sign, operand) = ["==", "=", "!=", "in", "notin", ">", "<"]
        .into_iter()
        .find_map(|sign| Some((sign, text.strip_prefix(sign)?.trim_start())))?;
    let list = || -> Option<_> {
        operand.strip_prefix('(')?.strip_suffix(')')?.split(',').map(value).collect()
    };
    match sign {
        "in" => list().map(Operator::In),
        "notin" => list().map(Operator::NotIn),
        ">" => operand.parse().ok().map(Operator::Gt),
        "<" => operand.parse().ok().map(Operator::Lt),
        "!=" => Some(Operator::NotIn(vec![value(operand)?])),
        _ => Some(Operator::In(vec![value(operand)?])),
    }
}

fn value(text: &str) -> Option<String> {
    let text = text.trim();
    (text.is_empty() || is_label_name(text)).then(|| text.to_owned())
}

fn is_key(key: &str) -> bool {
    match key.split_once('/') {
        Some((prefix, name)) => is_name(prefix, 253) && is_label_name(name),
        None => is_label_name(key),
    }
}

/// Whether this can be a label's value, or its key after any prefix.
pub fn is_label_name(text: &str) -> bool {
    is_name(text, 63)
}

fn is_name(text: &str, longest: usize) -> bool {
    let is_edge = |c: char| c.is_ascii_alphanumeric();
    text.len() <= longest
        && text.starts_with(is_edge)
        && text.ends_with(is_edge)
        && text.chars().all(is_name_part)
}

fn is_name_part(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '-' | '_' | '.')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_operator_is_read() {
        let text = "a.io/b=c, d == e,f!=,g in (h, i),j notin(k),l, !m,n>1,o < 2";
        let values = |values: &[&str]| values.iter().map(|value| value.to_string()).collect();
        let expected = [
            ("a.io/b", Operator::In(values(&["c"]))),
            ("d", Operator::In(values(&["e"]))),
            ("f", Operator::NotIn(values(&[""]))),
            ("g", Operator::In(values(&["h", "i"]))),
            ("j", Operator::NotIn(values(&["k"]))),
            ("l", Operator::Exists),
            ("m", Operator::DoesNotExist),
            ("n", Operator::Gt(1)),
            ("o", Operator::Lt(2)),
        ];
        let expected = expected.map(|(key, operator)| Requirement { key: key.into(), operator });
        assert_eq!(parse(text), Ok(Selector(expected.into())));
        assert_eq!(parse(" "), Ok(Selector::default()));
    }

    #[test]
    fn nonsense_is_refused() {
        for text in ["=a", "a=b,", "a=b=c", "a b", "a in b", "a in (b", "!a=b", "a>x", "a/b/c", "é"]
        {
            assert!(parse(text).is_err(), "{text}");
        }
    }
}
