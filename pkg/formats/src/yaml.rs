//! YAML as a tree in which every value knows its file and line, so that a problem found long after
//! parsing, even after files were merged, can still be shown in its place.

use std::fmt;
use std::rc::Rc;

use kwatt_model::Labels;
use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::Value as Json;
use serde_saphyr::budget::BudgetBreach;
use serde_saphyr::{
    Error, Location, MessageFormatter, NonFiniteFloatPolicy, Spanned, UserMessageFormatter,
};

use crate::limits::{DEEPEST_YAML, LARGEST_DOCUMENT, MIB, MOST_ALIASED_VALUES, MOST_YAML_VALUES};
use crate::{InputError, excerpt};

const ODD_BLANK: &str = "has a no-break space, as in text from a web page; expected a plain one";

/// One value and where it stands.
#[derive(Debug, Clone)]
pub struct Value {
    source: Rc<str>,
    /// None in what did not come from a file.
    line: Option<u64>,
    /// What it holds.
    pub content: Content,
}

/// What a value holds.
#[derive(Debug, Clone)]
pub enum Content {
    /// Nothing.
    Null,
    /// The text is as written, so that the label `6.10` does not become `6.1`.
    Scalar(String, Meaning),
    /// A sequence.
    List(Vec<Value>),
    /// In the order of the file. Each value has the line of its key.
    Mapping(Vec<(String, Value)>),
}

impl Content {
    /// What a message says was found.
    pub fn described(&self) -> String {
        match self {
            Self::Null => "missing".to_owned(),
            Self::Scalar(text, _) => excerpt(text),
            Self::List(_) => "a list".to_owned(),
            Self::Mapping(_) => "a mapping".to_owned(),
        }
    }
}

/// What YAML takes a scalar for.
#[derive(Debug, Clone, Copy)]
pub enum Meaning {
    /// Anything else.
    Text,
    /// A number.
    Number(f64),
    /// `true` or `false`.
    Switch(bool),
}

impl Value {
    /// Reads one document.
    pub fn parse(source: &str, text: &str) -> Result<Self, InputError> {
        let text = text.trim_start_matches('\u{feff}');
        let options = serde_saphyr::options! {
            with_snippet: false,
            strict_booleans: true,
            non_finite_float_policy: NonFiniteFloatPolicy::AsString,
            alias_limits: serde_saphyr::alias_limits! { max_total_replayed_events: MOST_ALIASED_VALUES },
            budget: serde_saphyr::budget! {
                max_depth: DEEPEST_YAML,
                max_nodes: MOST_YAML_VALUES,
                max_events: 2 * MOST_YAML_VALUES,
                max_total_scalar_bytes: LARGEST_DOCUMENT,
                enforce_alias_anchor_ratio: false,
            },
        };
        let parsed = serde_saphyr::from_str_with_options(text, options);
        let parsed = parsed.map_err(|error| syntax_error(source, text, &error))?;
        let document = Self::place(parsed, &source.into(), text);
        document.check_keys().map(|()| document)
    }

    /// A document that has come from the API server.
    pub fn from_json(source: &Rc<str>, json: &Json) -> Self {
        let inner = |json| Self::from_json(source, json);
        let content = match json {
            Json::Null => Content::Null,
            Json::Bool(switch) => Content::Scalar(switch.to_string(), Meaning::Switch(*switch)),
            Json::Number(number) => {
                let meaning = number.as_f64().map_or(Meaning::Text, Meaning::Number);
                Content::Scalar(number.to_string(), meaning)
            }
            Json::String(text) => Content::Scalar(text.clone(), Meaning::Text),
            Json::Array(items) => Content::List(items.iter().map(inner).collect()),
            Json::Object(entries) => {
                Content::Mapping(entries.iter().map(|(key, v)| (key.clone(), inner(v))).collect())
            }
        };
        Self { source: Rc::clone(source), line: None, content }
    }

    /// The labels or annotations of a Node.
    pub fn from_labels(source: &str, labels: &Labels) -> Self {
        Self::from_json(&source.into(), &serde_json::json!(labels))
    }

    /// Other content in the same place.
    pub fn with(&self, content: Content) -> Self {
        Self { source: Rc::clone(&self.source), line: self.line, content }
    }

    /// An error at this value's line.
    pub fn report(&self, problem: impl fmt::Display) -> InputError {
        self.line.into_iter().fold(InputError::new(&self.source, problem), InputError::at_line)
    }

    /// The error for a value, known as `name`, that is not what was `expected`.
    pub fn refuse(&self, name: &str, expected: impl fmt::Display) -> InputError {
        let (name, found) = (name.replace(char::is_control, " "), self.content.described());
        self.report(format_args!("{name} is {found}, expected {expected}"))
    }

    /// To YAML a no-break space is text. In place of an indent it would silently move a key.
    fn check_keys(&self) -> Result<(), InputError> {
        let check = |(key, value): &(String, Self)| {
            if key.starts_with(is_odd_blank) || key.ends_with(is_odd_blank) {
                return Err(value.report(format_args!("the key {} {ODD_BLANK}", excerpt(key))));
            }
            value.check_keys()
        };
        match &self.content {
            Content::Null | Content::Scalar(..) => Ok(()),
            Content::List(items) => items.iter().try_for_each(Self::check_keys),
            Content::Mapping(entries) => entries.iter().try_for_each(check),
        }
    }

    fn place(parsed: Spanned<Parsed>, source: &Rc<str>, text: &str) -> Self {
        let content = match parsed.value {
            Parsed::Null => Content::Null,
            Parsed::Text(words) => Content::Scalar(words, Meaning::Text),
            Parsed::Plain(meaning) => {
                Content::Scalar(written(text, parsed.defined).unwrap_or_default().into(), meaning)
            }
            Parsed::List(items) => {
                Content::List(items.into_iter().map(|i| Self::place(i, source, text)).collect())
            }
            Parsed::Mapping(entries) => {
                // A block begins below its key, and the key is what a message names.
                let entry = |(key, value): (Spanned<String>, _)| {
                    let line = Some(key.defined.line());
                    (key.value, Self { line, ..Self::place(value, source, text) })
                };
                Content::Mapping(entries.into_iter().map(entry).collect())
            }
        };
        Self { source: Rc::clone(source), line: Some(parsed.defined.line().max(1)), content }
    }
}

fn written(text: &str, place: Location) -> Option<&str> {
    let start = usize::try_from(place.span().byte_offset()?).ok()?;
    text.get(start..)?.get(..usize::try_from(place.span().byte_len()?).ok()?)
}

fn is_odd_blank(c: char) -> bool {
    c.is_whitespace() && !c.is_ascii()
}

fn syntax_error(source: &str, text: &str, mut error: &Error) -> InputError {
    let line = error.location().map(|place| place.line());
    while let Error::AliasError { error: cause, .. } = error {
        error = cause;
    }
    let problem = limit_passed(error).unwrap_or_else(|| {
        let message = UserMessageFormatter.format_message(error).replace(char::is_control, " ");
        // The parser may notice it only on the next line.
        let is_near = |number: u64| line.is_some_and(|line| (number..=number + 1).contains(&line));
        let odd = (1..).zip(text.lines()).find(|it| is_near(it.0) && it.1.contains(is_odd_blank));
        let hint = odd.map(|(number, _)| format!("; line {number} {ODD_BLANK}"));
        format!("invalid YAML: {message}{}", hint.unwrap_or_default())
    });
    line.into_iter().fold(InputError::new(source, problem), InputError::at_line)
}

fn limit_passed(error: &Error) -> Option<String> {
    Some(match error {
        Error::AliasReplayLimitExceeded { .. } => {
            format!("its aliases stand for more than {MOST_ALIASED_VALUES} values")
        }
        Error::Budget { breach: BudgetBreach::Depth { .. }, .. } => {
            format!("is nested over {DEEPEST_YAML} deep")
        }
        Error::Budget {
            breach: BudgetBreach::Nodes { .. } | BudgetBreach::Events { .. }, ..
        } => {
            format!("has more than {MOST_YAML_VALUES} keys and values")
        }
        Error::Budget { breach: BudgetBreach::ScalarBytes { .. }, .. } => {
            format!("with its aliases it is over the limit of {} MiB", LARGEST_DOCUMENT / MIB)
        }
        _ => return None,
    })
}

/// A value as the parser hands it over.
enum Parsed {
    Null,
    Text(String),
    Plain(Meaning),
    List(Vec<Spanned<Parsed>>),
    Mapping(Vec<(Spanned<String>, Spanned<Parsed>)>),
}

impl<'de> Deserialize<'de> for Parsed {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(AnyValue)
    }
}

struct AnyValue;

impl<'de> Visitor<'de> for AnyValue {
    type Value = Parsed;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a YAML value")
    }

    fn visit_unit<E>(self) -> Result<Parsed, E> {
        Ok(Parsed::Null)
    }

    fn visit_bool<E>(self, switch: bool) -> Result<Parsed, E> {
        Ok(Parsed::Plain(Meaning::Switch(switch)))
    }

    fn visit_i64<E>(self, number: i64) -> Result<Parsed, E> {
        Ok(Parsed::Plain(Meaning::Number(number as f64)))
    }

    fn visit_u64<E>(self, number: u64) -> Result<Parsed, E> {
        Ok(Parsed::Plain(Meaning::Number(number as f64)))
    }

    fn visit_f64<E>(self, number: f64) -> Result<Parsed, E> {
        Ok(Parsed::Plain(Meaning::Number(number)))
    }

    fn visit_str<E>(self, text: &str) -> Result<Parsed, E> {
        Ok(Parsed::Text(text.to_owned()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Parsed, A::Error> {
        let items = std::iter::from_fn(|| items.next_element().transpose());
        items.collect::<Result<_, _>>().map(Parsed::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Parsed, A::Error> {
        let entries = std::iter::from_fn(|| entries.next_entry().transpose());
        entries.collect::<Result<_, _>>().map(Parsed::Mapping)
    }
}
