//! The governors of cpufreq, and what tunes them.

use kwatt_formats::InputError;
use serde::{Deserialize, Serialize};

use crate::yaml::Field;

/// One of the kernel's governors.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[expect(missing_docs, reason = "the kernel's names")]
pub enum Governor {
    Conservative,
    Ondemand,
    Userspace,
    Powersave,
    Performance,
    Schedutil,
}

/// The energy-performance preference.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Epp {
    /// The words on offer: `default`, or those of [`Epp::WORDS`].
    pub words: Vec<String>,
    /// What `default` stands for.
    pub default: u8,
}

/// One file of a governor.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Tunable {
    /// Whose it is.
    pub governor: Governor,
    /// Its name.
    pub file: String,
    /// At power-on.
    pub value: u32,
}

impl Governor {
    const ALL: [Self; 6] = [
        Self::Conservative,
        Self::Ondemand,
        Self::Userspace,
        Self::Powersave,
        Self::Performance,
        Self::Schedutil,
    ];
    /// All that a driver offers which chooses the clock itself.
    pub const ACTIVE: [Self; 2] = [Self::Performance, Self::Powersave];

    /// The kernel's word.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Conservative => "conservative",
            Self::Ondemand => "ondemand",
            Self::Userspace => "userspace",
            Self::Powersave => "powersave",
            Self::Performance => "performance",
            Self::Schedutil => "schedutil",
        }
    }
}

/// The governor at power-on, and those on offer.
pub(super) fn read_governors(
    cpufreq: &Field<'_>,
    is_active: bool,
) -> Result<(Governor, Vec<Governor>), InputError> {
    let mut offered = cpufreq.get("availableGovernors").each(Field::typed)?;
    if offered.is_empty() {
        offered = if is_active { Governor::ACTIVE.to_vec() } else { Governor::ALL.to_vec() };
    }
    let first = cpufreq.get("governor");
    let name = if first.is_present() { first.text()? } else { Governor::Performance.name() };
    Ok((first.choice(name, &offered, Governor::name)?, offered))
}

pub(super) fn read_tunables(
    field: &Field<'_>,
    offered: &[Governor],
) -> Result<Vec<Tunable>, InputError> {
    let mut tunables = Vec::new();
    for (name, files) in field.entries()? {
        let governor = files.choice(name, &Governor::ALL, Governor::name)?;
        for (file, value) in files.entries()?.into_iter().filter(|(_, value)| value.is_present()) {
            let (file, value) = (value.file_name(file)?, value.required_whole()?);
            tunables.push(Tunable { governor, file, value });
        }
    }
    tunables.retain(|tunable| offered.contains(&tunable.governor));
    Ok(tunables)
}

impl Epp {
    /// The kernel's words, and the values that they stand for.
    pub const WORDS: [(&str, u8); 4] =
        [("performance", 0), ("balance_performance", 128), ("balance_power", 192), ("power", 255)];
    /// What a processor without a preference goes by.
    pub const USUAL: u8 = Self::WORDS[1].1;

    /// The value of one of the [`Epp::WORDS`].
    pub fn value_of(word: &str) -> Option<u8> {
        Self::WORDS.iter().find(|(known, _)| *known == word).map(|(_, value)| *value)
    }

    pub(super) fn read(epp: &Field<'_>) -> Result<Self, InputError> {
        let known: Vec<_> =
            ["default"].into_iter().chain(Self::WORDS.map(|(word, _)| word)).collect();
        let mut words =
            epp.get("available").each(|word| word.choice(word.text()?, &known, |w| w))?;
        if words.is_empty() {
            words = known;
        }
        let first = epp.get("default");
        let default = match first.text()? {
            "" | "default" => Some(Self::USUAL),
            word => Self::value_of(word).or_else(|| word.parse().ok()),
        };
        Ok(Self {
            words: words.into_iter().map(str::to_owned).collect(),
            default: default.ok_or_else(|| first.refuse("a word such as power, or 0 to 255"))?,
        })
    }
}
