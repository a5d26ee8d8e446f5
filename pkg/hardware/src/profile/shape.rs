//! Holding a profile file to the schema, and laying it over the one that it extends.

use std::collections::BTreeSet;

use kwatt_formats::{InputError, quantity};
use kwatt_model::BadValue;

use crate::range::Range;
use crate::yaml::{Content, Field, Value};

const SOURCE_KINDS: [&str; 4] = ["published", "corpus", "measured", "derived"];

/// What a value of a profile may be.
#[derive(Debug, Clone, Copy)]
pub(super) enum Shape {
    /// A number that describes hardware, and so needs a source.
    Figure(Range),
    /// A number that somebody chose.
    Setting(Range),
    /// Any single value.
    Text,
    Switch,
    Word(&'static [&'static str]),
    /// A Kubernetes quantity.
    Quantity,
    PciCode,
    /// Anything at all.
    Free,
    /// Text under any keys.
    Labels,
    List(&'static Shape),
    /// A mapping with these keys.
    Record(&'static [(&'static str, Shape)]),
    /// A mapping with any keys. A record in it is replaced whole, not merged.
    Named(&'static Shape),
}

/// Checks one file and takes the sources out of it.
pub(super) struct Checker<'a> {
    /// The ids that the file and those it extends declare.
    pub(super) sources: &'a BTreeSet<String>,
}

impl Checker<'_> {
    /// The bare value of `field`. It is `sourced` if a mapping around it has a `src`.
    pub(super) fn strip(
        &self,
        field: &Field<'_>,
        shape: Shape,
        sourced: bool,
    ) -> Result<Value, InputError> {
        if !field.is_present() {
            return Ok(field.holding(Content::Null));
        }
        let is_literal = matches!(shape, Shape::Labels);
        let sourced = !is_literal && self.has_source(field)? || sourced;
        if !is_literal && field.get("v").is_present() {
            let mut entries = field.entries()?.into_iter();
            if let Some((_, stray)) = entries.find(|(key, _)| !["v", "src"].contains(key)) {
                return Err(stray.unknown_key(["v", "src"].into_iter()));
            }
            return self.strip(&field.get("v"), shape, sourced);
        }
        let content = match shape {
            Shape::List(item) => {
                let strip =
                    |field: Field<'_>| self.strip(&field.required("a value")?, *item, sourced);
                Content::List(field.items()?.into_iter().map(strip).collect::<Result<_, _>>()?)
            }
            Shape::Named(entry) => self.strip_entries(field, sourced, |_, _| Ok(*entry))?,
            Shape::Record(keys) => self.strip_entries(field, sourced, |key, entry| {
                let known = keys.iter().map(|(key, _)| *key);
                shape_of(key, keys).ok_or_else(|| entry.unknown_key(known))
            })?,
            _ => {
                check_leaf(field, shape, sourced)?;
                field.content().clone()
            }
        };
        Ok(field.holding(content))
    }

    fn strip_entries(
        &self,
        field: &Field<'_>,
        sourced: bool,
        shape_of: impl Fn(&str, &Field<'_>) -> Result<Shape, InputError>,
    ) -> Result<Content, InputError> {
        let entries = field.entries()?.into_iter().filter(|(key, _)| *key != "src");
        let entries = entries.map(|(key, entry)| {
            Ok((key.to_owned(), self.strip(&entry, shape_of(key, &entry)?, sourced)?))
        });
        entries.collect::<Result<_, _>>().map(Content::Mapping)
    }

    fn has_source(&self, field: &Field<'_>) -> Result<bool, InputError> {
        let src = field.get("src");
        match src.text()?.split_once(':') {
            _ if !src.is_present() => Ok(false),
            Some(("assumed", reason)) if !reason.is_empty() => Ok(true),
            Some((kind, reference)) if SOURCE_KINDS.contains(&kind) => {
                let id = reference.split_once('#').map_or(reference, |(id, _)| id);
                match self.sources.contains(id.trim()) {
                    true => Ok(true),
                    false => Err(src.refuse("the id of an entry of sources")),
                }
            }
            _ => Err(src.refuse(format_args!(
                "assumed:<reason>, or one of {} with :<source id>",
                SOURCE_KINDS.join(", ")
            ))),
        }
    }
}

fn check_leaf(field: &Field<'_>, shape: Shape, sourced: bool) -> Result<(), InputError> {
    match shape {
        Shape::Figure(range) if !sourced => field.number(range).and_then(|_| {
            Err(field.error("has no source: write {v: ..., src: ...}, or put a src above it"))
        }),
        Shape::Figure(range) | Shape::Setting(range) => field.number(range).map(drop),
        Shape::Text => field.text().map(drop),
        Shape::Switch => field.switch().map(drop),
        Shape::Word(words) if !words.contains(&field.text()?) => {
            Err(field.refuse(format_args!("one of {words:?}")))
        }
        Shape::Quantity => field.parse(quantity::bytes).map(drop),
        Shape::PciCode => field.parse(pci_code).map(drop),
        Shape::Labels => field.labels().map(drop),
        _ => Ok(()),
    }
}

fn shape_of(key: &str, keys: &[(&str, Shape)]) -> Option<Shape> {
    keys.iter().find(|(name, _)| *name == key).map(|(_, shape)| *shape)
}

/// Lays `child` over `base`. Mappings merge key by key; anything else is replaced.
pub(super) fn merge(base: Value, mut child: Value, shape: Shape) -> Value {
    let (Content::Mapping(mut inherited), Content::Mapping(own)) =
        (base.content, &mut child.content)
    else {
        return child;
    };
    for (key, value) in own.iter_mut() {
        let Some(index) = inherited.iter().position(|(name, _)| name == key) else { continue };
        let (_, older) = inherited.remove(index);
        let inner = match shape {
            Shape::Record(keys) => shape_of(key, keys),
            Shape::Named(inner @ Shape::Named(_)) => Some(*inner),
            _ => None,
        };
        if let Some(shape) = inner {
            let newer = std::mem::replace(value, value.with(Content::Null));
            *value = merge(older, newer, shape);
        }
    }
    own.splice(..0, inherited);
    child
}

/// The first four digits of a PCI class or id: `0302` of `0x030200`.
pub(super) fn pci_code(text: &str) -> Result<String, BadValue> {
    let digits = text.strip_prefix("0x").unwrap_or(text);
    let is_code = matches!(digits.len(), 4 | 6) && digits.chars().all(|c| c.is_ascii_hexdigit());
    match is_code {
        true => Ok(digits[..4].to_ascii_lowercase()),
        false => Err(BadValue { expected: "4 or 6 hexadecimal digits, such as 0x10de" }),
    }
}

impl Field<'_> {
    /// A number whose range the schema has checked.
    pub(crate) fn figure(&self) -> Result<Option<f64>, InputError> {
        self.number(Range::new(f64::MIN, f64::MAX))
    }
}
