//! Reading JSON more strictly than serde does by itself, and saying what went wrong.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;
use std::ops::Deref;

use serde::de::value::StrDeserializer;
use serde::de::{DeserializeSeed, Error, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, forward_to_deserialize_any};
use serde_json::value::RawValue;

use crate::excerpt;
use crate::text::is_same_name;

/// A string, borrowed from the line unless it has escapes.
#[derive(Debug, Deserialize, PartialEq, Eq, PartialOrd, Ord)]
#[serde(transparent)]
pub(super) struct Str<'a>(#[serde(borrow)] Cow<'a, str>);

impl Deref for Str<'_> {
    type Target = str;
    fn deref(&self) -> &str {
        &self.0
    }
}

impl<'a> From<&'a str> for Str<'a> {
    fn from(text: &'a str) -> Self {
        Self(text.into())
    }
}

/// A value as it is written in the line.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Json<'a>(pub(super) &'a str);

impl<'de: 'a, 'a> Deserialize<'de> for Json<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        <&RawValue>::deserialize(deserializer).map(|raw| Self(raw.get()))
    }
}

/// A struct that is read from an object or `null`, never from an array. Keys that it lacks are
/// ignored, unless they are its own keys misspelt.
#[derive(Default)]
#[cfg_attr(test, derive(Debug, PartialEq))]
pub(super) struct Object<T>(pub(super) T);

impl<T> Deref for Object<T> {
    type Target = T;
    fn deref(&self) -> &T {
        &self.0
    }
}

impl<'de, T: Deserialize<'de> + Default> Deserialize<'de> for Object<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ObjectVisitor(PhantomData)).map(Self)
    }
}

struct ObjectVisitor<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de> + Default> Visitor<'de> for ObjectVisitor<T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_unit<E: Error>(self) -> Result<T, E> {
        Ok(T::default())
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<T, A::Error> {
        T::deserialize(CheckedKeys { map, known: &[] })
    }
}

/// Hands a map to a struct, which tells it the keys that it knows.
struct CheckedKeys<A> {
    map: A,
    known: &'static [&'static str],
}

impl<'de, A: MapAccess<'de>> Deserializer<'de> for CheckedKeys<A> {
    type Error = A::Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, A::Error> {
        visitor.visit_map(self.map)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _name: &'static str,
        known: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, A::Error> {
        visitor.visit_map(Self { known, ..self })
    }

    forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit
        unit_struct newtype_struct seq tuple tuple_struct map enum identifier ignored_any
    }
}

impl<'de, A: MapAccess<'de>> MapAccess<'de> for CheckedKeys<A> {
    type Error = A::Error;

    fn next_key_seed<K: DeserializeSeed<'de>>(
        &mut self,
        seed: K,
    ) -> Result<Option<K::Value>, A::Error> {
        let Some(key) = self.map.next_key::<Str>()? else { return Ok(None) };
        check_spelling(&key, self.known).map_err(Error::custom)?;
        seed.deserialize(StrDeserializer::new(&key)).map(Some)
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, A::Error> {
        self.map.next_value_seed(seed)
    }
}

/// Refuses a key that differs from a known one only in letter case or punctuation.
#[inline]
pub(super) fn check_spelling(key: &str, known: &[&str]) -> Result<(), String> {
    if known.contains(&key) {
        return Ok(());
    }
    match known.iter().find(|known| is_same_name(key, known)) {
        Some(meant) => Err(format!("the key {} is misspelt, expected {meant}", excerpt(key))),
        None => Ok(()),
    }
}

/// Words for the `error` that reading `text` as a `T` gave. `text` lies at the path `parent`.
pub(super) fn explain<'a, T: Deserialize<'a>>(
    parent: &str,
    text: &'a str,
    error: &serde_json::Error,
) -> String {
    let again =
        serde_path_to_error::deserialize::<_, T>(&mut serde_json::Deserializer::from_str(text));
    let path = again.err().map(|error| error.path().to_string()).unwrap_or_default();
    let dot = if path.starts_with('[') { "" } else { "." };
    let path = format!("{parent}{dot}{path}");
    let path = shortened(path.trim_matches(['.', '?']));

    let message = error.to_string();
    let message = message.rsplit_once(" at line ").map_or(&*message, |(message, _)| message);
    let message = shortened(message)
        .replace("expected f64", "expected a number")
        .replace("expected i64", "expected a whole number");
    let place = if path.is_empty() { path } else { path + ": " };
    if error.is_data() {
        format!("{place}{message}")
    } else {
        format!("{place}invalid JSON at column {}: {message}", error.column())
    }
}

/// serde quotes what it found in full.
fn shortened(text: &str) -> String {
    const KEPT: usize = 100;
    if text.len() <= 3 * KEPT {
        return text.to_owned();
    }
    let (head, tail) =
        (text.floor_char_boundary(KEPT), text.floor_char_boundary(text.len() - KEPT));
    format!("{}...{}", &text[..head], &text[tail..])
}
