//! Reading a tree into serde types, with errors in the same form as all others.

use std::fmt;

use kwatt_formats::InputError;
use serde::de::value::{MapDeserializer, SeqDeserializer};
use serde::de::{self, DeserializeOwned, Deserializer, IntoDeserializer, Visitor};

use super::{Content, Field, Meaning};
use crate::range::Range;

impl Field<'_> {
    pub(crate) fn typed<T: DeserializeOwned>(&self) -> Result<T, InputError> {
        T::deserialize(self.clone()).map_err(|mismatch| mismatch.at(self))
    }

    /// Gives serde's complaint, which knows no place, the place of this field.
    fn blame<T>(&self, result: Result<T, Mismatch>) -> Result<T, Mismatch> {
        result.map_err(|mismatch| Mismatch::Placed(mismatch.at(self)))
    }
}

/// Why a value does not fit a type.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Mismatch {
    #[error(transparent)]
    Placed(#[from] InputError),
    #[error("expected {0}")]
    Expected(String),
    #[error("{0} is missing")]
    MissingKey(&'static str),
    #[error("{0} is unknown")]
    UnknownKey(String, &'static [&'static str]),
}

impl Mismatch {
    fn at(self, field: &Field<'_>) -> InputError {
        match self {
            Self::Placed(error) => error,
            Self::Expected(expected) => field.refuse(expected),
            Self::MissingKey(key) => field.get(key).error("is missing"),
            Self::UnknownKey(key, known) => field.get(&key).unknown_key(known.iter().copied()),
        }
    }
}

impl de::Error for Mismatch {
    fn custom<T: fmt::Display>(expected: T) -> Self {
        Self::Expected(expected.to_string())
    }

    fn invalid_type(_: de::Unexpected<'_>, expected: &dyn de::Expected) -> Self {
        Self::custom(expected)
    }

    fn unknown_variant(_: &str, known: &'static [&'static str]) -> Self {
        Self::Expected(format!("one of {}", known.join(", ")))
    }

    fn unknown_field(key: &str, known: &'static [&'static str]) -> Self {
        Self::UnknownKey(key.to_owned(), known)
    }

    fn missing_field(key: &'static str) -> Self {
        Self::MissingKey(key)
    }
}

impl IntoDeserializer<'_, Mismatch> for Field<'_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

impl Field<'_> {
    /// A number that is written as one.
    fn unquoted(&self, range: Range) -> Result<f64, InputError> {
        let number = self.required_number(range)?;
        match self.content() {
            Content::Scalar(_, Meaning::Text) => Err(self.refuse("a number without quotes")),
            _ => Ok(number),
        }
    }
}

impl<'de> Deserializer<'de> for Field<'_> {
    type Error = Mismatch;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mismatch> {
        self.blame(match self.content() {
            Content::Null => visitor.visit_unit(),
            Content::Scalar(text, Meaning::Text) => visitor.visit_str(text),
            Content::Scalar(_, Meaning::Switch(switch)) => visitor.visit_bool(*switch),
            Content::Scalar(text, Meaning::Number(number)) => match text.parse() {
                Ok(whole) => visitor.visit_i64(whole),
                Err(_) => visitor.visit_f64(*number),
            },
            Content::List(_) => self.clone().deserialize_seq(visitor),
            Content::Mapping(_) => self.clone().deserialize_map(visitor),
        })
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mismatch> {
        if self.is_present() { visitor.visit_some(self) } else { visitor.visit_none() }
    }

    fn deserialize_u32<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mismatch> {
        visitor.visit_u32(self.unquoted(Range::whole(0.0, u32::MAX.into()))? as u32)
    }

    fn deserialize_f64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mismatch> {
        match self.content() {
            Content::Scalar(_, Meaning::Number(number)) => visitor.visit_f64(*number),
            _ => Err(self.refuse("a number without quotes or a unit").into()),
        }
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mismatch> {
        visitor.visit_str(self.text()?)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mismatch> {
        self.blame(visitor.visit_seq(SeqDeserializer::new(self.items()?.into_iter())))
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mismatch> {
        self.blame(visitor.visit_map(MapDeserializer::new(self.entries()?.into_iter())))
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _name: &'static str,
        _keys: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Mismatch> {
        self.deserialize_map(visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _name: &'static str,
        _words: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Mismatch> {
        self.blame(visitor.visit_enum(self.text()?.into_deserializer()))
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u64 f32 char str bytes byte_buf unit unit_struct
        newtype_struct tuple tuple_struct identifier ignored_any
    }
}
