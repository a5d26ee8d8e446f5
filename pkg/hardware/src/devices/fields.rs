//! Further ways to read a field.

use std::fmt::Display;

use kwatt_formats::InputError;

use crate::range::Range;
use crate::yaml::{Content, Field};

impl<'a> Field<'a> {
    /// What `read` makes of this field, if it is there.
    pub(super) fn section<T>(
        &self,
        read: impl FnOnce(&Self) -> Result<T, InputError>,
    ) -> Result<Option<T>, InputError> {
        self.is_present().then(|| read(self)).transpose()
    }

    /// What `read` makes of each item.
    pub(super) fn each<T>(
        &self,
        read: impl Fn(&Self) -> Result<T, InputError>,
    ) -> Result<Vec<T>, InputError> {
        self.items()?.iter().map(read).collect()
    }

    /// The same, where no two items may agree in `key`.
    pub(super) fn distinct<T>(
        &self,
        key: &str,
        read: impl Fn(&Self) -> Result<T, InputError>,
    ) -> Result<Vec<T>, InputError> {
        let mut seen = Vec::new();
        for field in self.items()?.iter().map(|item| item.get(key)) {
            field.must(!seen.contains(&field.text()?), "one that no other entry has")?;
            seen.push(field.text()?);
        }
        self.each(read)
    }

    /// Refuses this field unless the condition `holds`.
    pub(super) fn must(&self, holds: bool, expected: impl Display) -> Result<(), InputError> {
        if holds { Ok(()) } else { Err(self.refuse(expected)) }
    }

    /// A number, rounded to a whole one.
    pub(super) fn whole<T: TryFrom<u64>>(&self) -> Result<Option<T>, InputError> {
        let fit = |number: f64| T::try_from(number.round() as u64).ok();
        let number = self.number(Range::new(0.0, 1e19))?;
        number.map(|number| fit(number).ok_or_else(|| self.refuse("a smaller number"))).transpose()
    }

    pub(super) fn required_whole<T: TryFrom<u64>>(&self) -> Result<T, InputError> {
        self.whole()?.ok_or_else(|| self.refuse("a whole number"))
    }

    /// A list of clocks, rising and without repeats.
    pub(super) fn ladder(&self) -> Result<Vec<u32>, InputError> {
        let mut steps = self.each(Self::required_whole)?;
        steps.sort_unstable();
        steps.dedup();
        Ok(steps)
    }

    /// A switch, which may be written as the kernel shows it.
    pub(super) fn flag(&self) -> Result<Option<bool>, InputError> {
        match self.text()? {
            "" => Ok(None),
            "0" | "absent" => Ok(Some(false)),
            "1" | "present" => Ok(Some(true)),
            _ => self.switch(),
        }
    }

    pub(super) fn string(&self) -> Result<String, InputError> {
        self.text().map(str::to_owned)
    }

    /// A list of words, or one text with spaces between them.
    pub(super) fn words(&self) -> Result<Vec<String>, InputError> {
        match self.content() {
            Content::Scalar(text, _) => Ok(text.split_whitespace().map(str::to_owned).collect()),
            _ => self.each(Self::string),
        }
    }

    /// The one of the `choices` that `word` names. The word is this field's value or its key.
    pub(super) fn choice<T: Copy>(
        &self,
        word: &str,
        choices: &[T],
        name: impl Fn(T) -> &'static str,
    ) -> Result<T, InputError> {
        choices.iter().copied().find(|choice| name(*choice) == word).ok_or_else(|| {
            let names: Vec<_> = choices.iter().copied().map(&name).collect();
            match self.text().is_ok_and(|text| text == word) {
                true => self.refuse(format_args!("one of {}", names.join(", "))),
                false => self.unknown_key(names.into_iter()),
            }
        })
    }

    /// `name`, which is this field's value or its key, unless it is unfit for a file.
    pub(super) fn file_name(&self, name: &str) -> Result<String, InputError> {
        let is_fit = name.len() <= 64
            && name.starts_with(|c: char| c.is_ascii_alphanumeric())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
        match is_fit {
            true => Ok(name.to_owned()),
            false => Err(self.error("must name a file: up to 64 letters, digits, -, _ and .")),
        }
    }
}
