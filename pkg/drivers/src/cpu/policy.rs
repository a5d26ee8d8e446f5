//! One cpufreq policy: what is asked of it, and what it makes of that.

use std::ops::RangeInclusive;

use kwatt_hardware::devices::{Cpufreq, Epp, Family, Governor, Request};
use kwatt_tree::Errno;
use serde::{Deserialize, Serialize};

use crate::text::{self, Value, spaced, step_above, step_below};
use crate::{Drivers, Outcome, Refusal};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum PolicyFile {
    Boost,
    /// `cpuinfo_max_freq`.
    Ceiling,
    Current,
    Governor,
    Max,
    Min,
    Preference,
    Preferences,
    /// `scaling_setspeed`.
    Speed,
}

/// The clocks are requests, which come back into force when what narrows them is lifted.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct PolicySettings {
    pub(super) governor: Governor,
    min_khz: u32,
    max_khz: u32,
    speed_khz: u32,
    preference: u8,
    boosts: bool,
    /// acpi-cpufreq's policies boot showing 0, although they boost.
    shows_boost: bool,
}

impl PolicySettings {
    pub(crate) fn at_power_on(cpufreq: &Cpufreq) -> Self {
        let mut settings = Self {
            governor: cpufreq.governor,
            min_khz: cpufreq.min_khz,
            max_khz: cpufreq.max_khz,
            speed_khz: cpufreq.max_khz,
            preference: cpufreq.initial_request().preference,
            boosts: cpufreq.boost,
            shows_boost: cpufreq.policy_boost.unwrap_or(cpufreq.boost),
        };
        settings.set_governor(cpufreq, cpufreq.governor);
        settings
    }

    pub(super) fn request(&self, cpufreq: &Cpufreq) -> Request {
        let (min_khz, max_khz) = self.range_khz(cpufreq).into_inner();
        let (speed_khz, preference) = (self.speed_khz(cpufreq), self.preference(cpufreq));
        Request {
            governor: self.governor,
            min_khz,
            max_khz,
            speed_khz,
            preference,
            boost: self.boosts,
        }
    }

    pub(super) fn set_boost(&mut self, boost: bool) {
        (self.boosts, self.shows_boost) = (boost, boost);
    }

    /// `cpuinfo_max_freq`. A table driver shows its boost clock there whether it boosts or not.
    fn ceiling_khz(&self, cpufreq: &Cpufreq) -> u32 {
        if self.boosts || !cpufreq.table_khz.is_empty() {
            cpufreq.max_khz
        } else {
            cpufreq.base_khz
        }
    }

    /// The clocks from which the governor may choose.
    fn range_khz(&self, cpufreq: &Cpufreq) -> RangeInclusive<u32> {
        let possible = |khz: u32| khz.clamp(cpufreq.min_khz, self.ceiling_khz(cpufreq));
        let max = step_below(&cpufreq.table_khz, possible(self.max_khz));
        step_above(&cpufreq.table_khz, possible(self.min_khz)).min(max)..=max
    }

    /// The clock under `userspace`.
    fn speed_khz(&self, cpufreq: &Cpufreq) -> u32 {
        let range = self.range_khz(cpufreq);
        step_above(&cpufreq.table_khz, self.speed_khz.clamp(*range.start(), *range.end()))
    }

    pub(super) fn preference(&self, cpufreq: &Cpufreq) -> u8 {
        if self.pins_preference(cpufreq) { 0 } else { self.preference }
    }

    /// The preference as its file shows it.
    pub(super) fn preference_word(&self, cpufreq: &Cpufreq) -> String {
        let preference = self.preference(cpufreq);
        let word = Epp::WORDS.iter().find(|(_, value)| *value == preference);
        word.map_or_else(|| preference.to_string(), |(word, _)| (*word).to_owned())
    }

    fn pins_preference(&self, cpufreq: &Cpufreq) -> bool {
        self.governor == Governor::Performance && cpufreq.is_autonomous()
    }

    fn set_governor(&mut self, cpufreq: &Cpufreq, governor: Governor) {
        self.governor = governor;
        // Intel's driver brings the preference back afterwards, and AMD's does not.
        if self.pins_preference(cpufreq) && cpufreq.family == Family::AmdPstate {
            self.preference = 0;
        }
    }

    fn store_preference(&mut self, cpufreq: &Cpufreq, word: &str) -> Result<Outcome, Refusal> {
        let epp = cpufreq.epp.as_ref().ok_or(Refusal::UNSUPPORTED)?;
        let preference = match epp.words.iter().any(|listed| listed == word) {
            true => Epp::value_of(word).unwrap_or(epp.default),
            false if cpufreq.family == Family::IntelPstate => text::decimal(word)?,
            false => return Err(Refusal::Malformed),
        };
        match self.pins_preference(cpufreq) {
            true if preference > 0 => return Err(Errno::Busy.into()),
            true => {}
            false => self.preference = preference,
        }
        Ok(Outcome::Resolved.if_so(self.preference_word(cpufreq) != word, Outcome::Accepted))
    }

    fn store_clock(
        &mut self,
        cpufreq: &Cpufreq,
        file: PolicyFile,
        text: &str,
    ) -> Result<Outcome, Refusal> {
        let asked = text::in_any_base(text)?.try_into().unwrap_or(u32::MAX);
        let possible = cpufreq.min_khz..=self.ceiling_khz(cpufreq);
        let (bounds, kept) = match file {
            PolicyFile::Max => {
                self.max_khz = asked;
                (possible, *self.range_khz(cpufreq).end())
            }
            PolicyFile::Min => {
                self.min_khz = asked;
                let range = self.range_khz(cpufreq);
                (cpufreq.min_khz..=*range.end(), *range.start())
            }
            _ if self.governor != Governor::Userspace => return Err(Refusal::INVALID),
            _ => {
                self.speed_khz = asked;
                (self.range_khz(cpufreq), self.speed_khz(cpufreq))
            }
        };
        let if_inside = Outcome::Resolved.if_so(kept != asked, Outcome::Accepted);
        Ok(Outcome::Clamped.if_so(!bounds.contains(&asked), if_inside))
    }
}

impl Drivers {
    pub(crate) fn show_policy(&self, index: usize, file: PolicyFile) -> Result<Value, Errno> {
        let cpufreq = self.blueprint.devices.cpufreq.as_ref().ok_or(Errno::NoDevice)?;
        let policy = &self.settings.policies[index];
        Ok(match file {
            PolicyFile::Boost => policy.shows_boost.into(),
            PolicyFile::Ceiling => policy.ceiling_khz(cpufreq).into(),
            PolicyFile::Current => self.current_khz(index).unwrap_or(cpufreq.min_khz).into(),
            PolicyFile::Governor => policy.governor.name().into(),
            PolicyFile::Max => (*policy.range_khz(cpufreq).end()).into(),
            PolicyFile::Min => (*policy.range_khz(cpufreq).start()).into(),
            PolicyFile::Preference => policy.preference_word(cpufreq).into(),
            PolicyFile::Preferences => match cpufreq.family {
                Family::AmdPstate if policy.pins_preference(cpufreq) => "performance".into(),
                _ => spaced(cpufreq.epp.iter().flat_map(|epp| &epp.words)).into(),
            },
            PolicyFile::Speed => match policy.governor {
                Governor::Userspace => policy.speed_khz(cpufreq).into(),
                _ => "<unsupported>".into(),
            },
        })
    }

    pub(crate) fn store_policy(
        &mut self,
        index: usize,
        file: PolicyFile,
        text: &str,
    ) -> Result<Outcome, Refusal> {
        let cpufreq = self.blueprint.devices.cpufreq.as_ref().ok_or(Errno::NoDevice)?;
        let current_khz = self.current_khz(index);
        let policy = &mut self.settings.policies[index];
        match file {
            PolicyFile::Ceiling | PolicyFile::Current | PolicyFile::Preferences => {
                return Err(Refusal::ReadOnly);
            }
            PolicyFile::Max | PolicyFile::Min | PolicyFile::Speed => {
                return policy.store_clock(cpufreq, file, text);
            }
            PolicyFile::Preference => return policy.store_preference(cpufreq, text.trim()),
            PolicyFile::Boost => match text::switch(text)? {
                boost if boost == policy.shows_boost => {}
                _ if !self.settings.cpufreq.boost => return Err(Refusal::INVALID),
                boost => policy.set_boost(boost),
            },
            PolicyFile::Governor => {
                let named =
                    cpufreq.governors.iter().find(|governor| governor.name() == text.trim());
                let governor = *named.ok_or(Refusal::INVALID)?;
                // `userspace` begins at the clock that it finds.
                if policy.governor != Governor::Userspace && governor == Governor::Userspace {
                    policy.speed_khz = current_khz.unwrap_or(cpufreq.max_khz);
                }
                policy.set_governor(cpufreq, governor);
            }
        }
        Ok(Outcome::Accepted)
    }

    /// The clock of a policy's first CPU, once that has been observed.
    fn current_khz(&self, index: usize) -> Option<u32> {
        let place = self.blueprint.places[self.blueprint.policies[index][0]];
        let runs = &self.sensors.packages[place.socket as usize].cpus;
        let run = runs.get(runs.partition_point(|run| run.cpus.end <= place.rank))?;
        Some((run.mhz * 1e3).round() as u32)
    }
}
