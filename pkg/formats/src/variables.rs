//! Settings from environment variables.

use std::collections::BTreeMap;
use std::path::PathBuf;

use kwatt_model::Span;

use crate::InputError;

/// A copy of the environment. Values are trimmed, and a blank one counts as unset.
#[derive(Debug, Clone, Default)]
pub struct Variables(BTreeMap<String, String>);

impl<K: Into<String>, V: AsRef<str>> FromIterator<(K, V)> for Variables {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(pairs: I) -> Self {
        let trimmed = pairs.into_iter().map(|(k, v)| (k.into(), v.as_ref().trim().to_owned()));
        Self(trimmed.collect())
    }
}

impl Variables {
    /// The names of the variables that are set, in order.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str).filter(|name| !self.is_blank(name))
    }

    /// Every name with its value, in order. Blank ones are among them, so that whoever is handed
    /// these can still tell what [is blank](Self::is_blank).
    pub fn pairs(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    /// A variable as text.
    pub fn text(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    /// Whether it is there with a blank value, which switches a few settings off.
    pub fn is_blank(&self, name: &str) -> bool {
        self.0.get(name).is_some_and(String::is_empty)
    }

    /// A variable as a path.
    pub fn path(&self, name: &str) -> Option<PathBuf> {
        self.text(name).map(PathBuf::from)
    }

    /// A variable as `read` understands it. If `read` gives nothing, the error says what was
    /// `expected`.
    pub fn parse<T>(
        &self,
        name: &str,
        expected: &str,
        read: impl FnOnce(&str) -> Option<T>,
    ) -> Result<Option<T>, InputError> {
        let refuse = |text| InputError::field("environment", name, text, expected);
        self.text(name).map(|text| read(text).ok_or_else(|| refuse(text))).transpose()
    }

    /// A finite number that `is_valid` accepts.
    pub fn number(
        &self,
        name: &str,
        expected: &str,
        is_valid: impl FnOnce(f64) -> bool,
    ) -> Result<Option<f64>, InputError> {
        self.parse(name, expected, |text| {
            text.parse().ok().filter(|number: &f64| number.is_finite() && is_valid(*number))
        })
    }

    /// A number above zero.
    pub fn positive(&self, name: &str) -> Result<Option<f64>, InputError> {
        self.number(name, "a number above 0", |number| number > 0.0)
    }

    /// A duration above zero: bare seconds, or with units.
    pub fn interval(&self, name: &str) -> Result<Option<Span>, InputError> {
        self.parse(name, "a duration above 0, such as 5s or 500ms", |text| {
            text.parse().ok().filter(|span| *span > Span::ZERO)
        })
    }

    /// `true`, `yes` or `1`; or `false`, `no` or `0`.
    pub fn switch(&self, name: &str) -> Result<Option<bool>, InputError> {
        self.parse(name, "true or false", |text| match text.to_ascii_lowercase().as_str() {
            "true" | "yes" | "1" => Some(true),
            "false" | "no" | "0" => Some(false),
            _ => None,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blank_is_unset_and_nonsense_is_named() {
        let variables = Variables::from_iter([("A", " Yes "), ("B", " "), ("C", "nan")]);
        assert_eq!(variables.switch("A"), Ok(Some(true)));
        assert_eq!(variables.switch("B"), Ok(None));
        let error = variables.number("C", "a number", |_| true).unwrap_err();
        assert_eq!(error.to_string(), r#"environment: C is "nan", expected a number"#);
    }
}
