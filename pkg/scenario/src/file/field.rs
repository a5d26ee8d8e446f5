//! Reading a document without stopping at the first violation.
//!
//! A getter that finds a bad value notes it, and answers as if there were none.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::fmt::Display;

use kwatt_formats::InputError;
use kwatt_formats::yaml::{Content, Meaning, Value};
use kwatt_model::names::is_dns_label;
use kwatt_model::{Labels, Span};
use kwatt_report::words::printable;
use serde_json::{Number, Value as Json};

/// A type whose values are written as words.
pub(crate) trait Words: Copy + PartialEq + 'static {
    const WORDS: &[(&str, Self)];

    fn word(self) -> &'static str {
        Self::WORDS.iter().find(|(_, value)| *value == self).map_or("", |(word, _)| word)
    }

    fn named(text: &str) -> Option<Self> {
        Self::WORDS.iter().find(|(word, _)| *word == text).map(|(_, value)| *value)
    }

    fn expected() -> String {
        one_of(Self::WORDS.iter().map(|(word, _)| *word))
    }
}

/// Declares enums with the word of each value.
macro_rules! words {
    ($($name:ident { $($value:ident = $word:literal,)+ })+) => {$(
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub(crate) enum $name { $($value),+ }

        impl $crate::file::field::Words for $name {
            const WORDS: &[(&str, Self)] = &[$(($word, Self::$value)),+];
        }
    )+};
}
pub(crate) use words;

fn one_of<'a>(words: impl IntoIterator<Item = &'a str>) -> String {
    format!("one of {}", words.into_iter().collect::<Vec<_>>().join(", "))
}

/// The violations of one document so far.
#[derive(Debug)]
pub(crate) struct Findings<'a> {
    pub(crate) source: &'a str,
    pub(crate) errors: RefCell<Vec<InputError>>,
}

/// Where a value stands, for a violation that shows only once other files have been read.
#[derive(Debug, Clone, Default)]
pub(crate) struct Place {
    source: String,
    line: Option<u64>,
    path: String,
}

impl Place {
    /// The error that reads as the key's path, followed by `predicate`.
    pub(crate) fn error(&self, predicate: impl Display) -> InputError {
        let error = InputError::new(&self.source, printable(&format!("{} {predicate}", self.path)));
        self.line.into_iter().fold(error, InputError::at_line)
    }
}

/// A text, such as the name of a file, and its place. It is empty if it was refused.
#[derive(Debug, Clone, Default)]
pub(crate) struct Named {
    pub(crate) text: String,
    pub(crate) place: Place,
}

impl PartialEq for Named {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
    }
}

/// A path in a document, at which there may be a value. A null counts as none.
#[derive(Debug, Clone)]
pub(crate) struct Field<'a> {
    /// The value, or else the nearest one around it.
    nearest: &'a Value,
    content: &'a Content,
    path: String,
    findings: &'a Findings<'a>,
}

impl<'a> Field<'a> {
    pub(crate) fn root(document: &'a Value, findings: &'a Findings<'a>) -> Self {
        Self { nearest: document, content: &document.content, path: String::new(), findings }
    }

    pub(crate) fn is_present(&self) -> bool {
        !matches!(self.content, Content::Null)
    }

    pub(crate) fn is_mapping(&self) -> bool {
        matches!(self.content, Content::Mapping(_))
    }

    pub(crate) fn get(&self, key: &str) -> Self {
        let found = match self.content {
            Content::Mapping(entries) => entries.iter().find(|(name, _)| name == key),
            _ => None,
        };
        let absent = || Self { content: &Content::Null, path: self.path_to(key), ..*self };
        found.map_or_else(absent, |(_, value)| self.child(value, self.path_to(key)))
    }

    /// Checks that this is a mapping with no other keys than these.
    pub(crate) fn allow(&self, keys: &[&str]) {
        for (_, field) in self.entries().iter().filter(|(key, _)| !keys.contains(key)) {
            field.fault(format_args!("is an unknown key, expected {}", one_of(keys.to_vec())));
        }
    }

    pub(crate) fn entries(&self) -> Vec<(&'a str, Self)> {
        match self.content {
            Content::Mapping(entries) => (entries.iter())
                .map(|(key, value)| (key.as_str(), self.child(value, self.path_to(key))))
                .collect(),
            _ => self.none_but("a mapping"),
        }
    }

    pub(crate) fn items(&self) -> Vec<Self> {
        let item = |(index, value)| self.child(value, format!("{}[{index}]", self.path));
        match self.content {
            Content::List(items) => items.iter().enumerate().map(item).collect(),
            _ => self.none_but("a list"),
        }
    }

    /// The mappings of a list, of which no two may have the same `name`.
    pub(crate) fn named_items(&self) -> Vec<Self> {
        let (items, others): (Vec<_>, _) = self.items().into_iter().partition(Self::is_mapping);
        others.iter().for_each(|item| item.refuse("a mapping"));
        let mut seen = BTreeSet::new();
        for name in items.iter().map(|item| item.get("name")) {
            if matches!(name.content, Content::Scalar(text, _) if !seen.insert(text)) {
                name.refuse("a name that is not in the list already");
            }
        }
        items
    }

    /// A single value as `read` understands it, if one is given.
    pub(crate) fn optional<T>(
        &self,
        expected: impl Display,
        read: impl FnOnce(&str) -> Option<T>,
    ) -> Option<T> {
        self.is_present().then(|| self.required(expected, read)).flatten()
    }

    /// The same for one that must be given.
    pub(crate) fn required<T>(
        &self,
        expected: impl Display,
        read: impl FnOnce(&str) -> Option<T>,
    ) -> Option<T> {
        let value = match self.content {
            Content::Scalar(text, _) => read(text.trim()),
            _ => None,
        };
        value.or_else(|| {
            self.refuse(expected);
            None
        })
    }

    pub(crate) fn text(&self) -> Option<String> {
        self.optional("text", |text| Some(text.to_owned()))
    }

    pub(crate) fn named(&self, expected: &str) -> Named {
        let text = self.required(expected, |text| (!text.is_empty()).then(|| text.to_owned()));
        Named { text: text.unwrap_or_default(), place: self.place() }
    }

    pub(crate) fn name(&self) -> String {
        let expected = "a name of at most 63 of a-z, 0-9 and inner dashes, and not true or false";
        let is_name = |text: &str| is_dns_label(text) && !["true", "false"].contains(&text);
        self.required(expected, |text| is_name(text).then(|| text.to_owned())).unwrap_or_default()
    }

    pub(crate) fn word<T: Words>(&self) -> Option<T> {
        self.optional(T::expected(), T::named)
    }

    pub(crate) fn required_word<T: Words>(&self) -> Option<T> {
        self.required(T::expected(), T::named)
    }

    pub(crate) fn one_of(&self, words: &[&'static str]) -> Option<&'static str> {
        self.optional(one_of(words.to_vec()), |text| words.iter().copied().find(|it| *it == text))
    }

    pub(crate) fn switch(&self) -> Option<bool> {
        match self.content {
            Content::Scalar(_, Meaning::Switch(switch)) => Some(*switch),
            _ => self.none_but("true or false"),
        }
    }

    pub(crate) fn number(&self, expected: &str, accepts: impl Fn(f64) -> bool) -> Option<f64> {
        let is_valid = |number: &f64| number.is_finite() && accepts(*number);
        self.optional(expected, |text| text.parse().ok().filter(is_valid))
    }

    pub(crate) fn share(&self) -> Option<f64> {
        self.number("a number from 0 to 1", |share| (0.0..=1.0).contains(&share))
    }

    pub(crate) fn count(&self) -> Option<u32> {
        self.optional("a whole number above 0", |text| text.parse().ok().filter(|it| *it > 0))
    }

    pub(crate) fn span(&self) -> Option<Span> {
        self.optional("a duration such as 90s or 1h30m", |text| text.parse().ok())
    }

    pub(crate) fn labels(&self) -> Labels {
        let entries = self.entries().into_iter();
        entries.map(|(key, value)| (key.to_owned(), value.text().unwrap_or_default())).collect()
    }

    /// All that is here. A number that JSON would spell otherwise, such as `6.10`, stays text.
    pub(crate) fn json(&self) -> Json {
        match self.content {
            Content::Null => Json::Null,
            Content::Scalar(_, Meaning::Switch(switch)) => Json::Bool(*switch),
            Content::Scalar(text, Meaning::Text) => text.as_str().into(),
            Content::Scalar(text, Meaning::Number(_)) => (text.parse::<Number>().ok())
                .filter(|number| number.to_string() == *text)
                .map_or_else(|| text.as_str().into(), Json::Number),
            Content::List(_) => self.items().iter().map(Self::json).collect(),
            Content::Mapping(_) => {
                self.entries().into_iter().map(|(key, field)| (key, field.json())).collect()
            }
        }
    }

    pub(crate) fn place(&self) -> Place {
        let (source, path) = (self.findings.source.to_owned(), self.path.clone());
        Place { source, line: self.nearest.report("").line(), path }
    }

    /// Notes that this holds something other than what was `expected`.
    pub(crate) fn refuse(&self, expected: impl Display) {
        self.fault(format_args!("is {}, expected {expected}", self.content.described()));
    }

    /// Notes the violation that reads as this field's path, followed by `predicate`.
    pub(crate) fn fault(&self, predicate: impl Display) {
        self.findings.errors.borrow_mut().push(self.place().error(predicate));
    }

    fn none_but<T: Default>(&self, expected: &str) -> T {
        if self.is_present() {
            self.refuse(expected);
        }
        T::default()
    }

    fn child(&self, value: &'a Value, path: String) -> Self {
        Self { nearest: value, content: &value.content, path, findings: self.findings }
    }

    fn path_to(&self, key: &str) -> String {
        if self.path.is_empty() { key.to_owned() } else { format!("{}.{key}", self.path) }
    }
}
