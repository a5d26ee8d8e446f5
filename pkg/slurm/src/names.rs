//! Names that many jobs share, each kept once.

use foldhash::HashMap;
use kwatt_model::Text;

/// A name in [`Names`]. The default is the empty one.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Name(u32);

impl Name {
    pub(crate) const EMPTY: Self = Self(0);

    /// This name, or the other if this is empty.
    pub(crate) fn or(self, other: Self) -> Self {
        if self == Self::EMPTY { other } else { self }
    }
}

#[derive(Debug, Default)]
pub(crate) struct Names {
    texts: Vec<Text>,
    numbers: HashMap<Text, Name>,
}

impl Names {
    #[inline]
    pub(crate) fn add(&mut self, text: &str) -> Name {
        if text.is_empty() { Name::EMPTY } else { self.intern(text) }
    }

    fn intern(&mut self, text: &str) -> Name {
        if let Some(&name) = self.numbers.get(text) {
            return name;
        }
        self.texts.push(text.into());
        let name = Name(self.texts.len() as u32);
        self.numbers.insert(text.into(), name);
        name
    }

    pub(crate) fn text(&self, name: Name) -> &str {
        (name.0 as usize).checked_sub(1).map_or("", |index| &self.texts[index])
    }
}
