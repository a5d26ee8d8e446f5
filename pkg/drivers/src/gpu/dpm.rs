//! What can be written to amdgpu's power management: levels, overdrive and policies.

use kwatt_hardware::devices::{Choice, Dpm, Level, Rejection};
use kwatt_tree::Errno;
use serde::{Deserialize, Serialize};

use crate::{ClockDomain, Outcome, Refusal, text};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum DpmFile {
    Level,
    Overdrive,
    Choice(Choosing),
    /// `pp_dpm_*` of a clock.
    Table(ClockDomain),
    /// `pp_dpm_pcie`.
    Link,
    /// A clock in hwmon.
    Hertz(ClockDomain),
}

/// A file in which one of several options is chosen by its number, without effect on the power.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Choosing {
    PowerProfile,
    SocPstate,
    XgmiPlpd,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct DpmSettings {
    pub(super) level: Level,
    /// Where `profile_exit` leads.
    before_profiling: Level,
    pub(super) edited: Overdrive,
    pub(super) committed: Overdrive,
    /// By [`Choosing`].
    pub(super) chosen: [usize; 3],
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Overdrive {
    pub(super) sclk_mhz: [u32; 2],
    pub(super) mclk_max_mhz: u32,
}

impl ClockDomain {
    pub(super) const AMD: [Self; 4] = [Self::Graphics, Self::Memory, Self::Fabric, Self::Soc];

    /// Its steps, rising. Those of the compute clock are its two ends.
    pub(super) fn table(self, dpm: &Dpm) -> &[u32] {
        match self {
            Self::Graphics => &dpm.sclk_mhz,
            Self::Memory => &dpm.mclk_mhz,
            Self::Fabric => &dpm.fclk_mhz,
            Self::Soc => &dpm.socclk_mhz,
        }
    }
}

impl Choosing {
    pub(super) const ALL: [Self; 3] = [Self::PowerProfile, Self::SocPstate, Self::XgmiPlpd];

    pub(super) fn options(self, dpm: &Dpm) -> Option<&Choice> {
        match self {
            Self::PowerProfile => dpm.power_profile.as_ref(),
            Self::SocPstate => dpm.soc_pstate.as_ref(),
            Self::XgmiPlpd => dpm.xgmi_plpd.as_ref(),
        }
    }
}

impl DpmFile {
    /// The write after which the file shows `text`. If it never could, the text is itself a write.
    pub(crate) fn write_for(self, text: &str) -> String {
        let chosen = text
            .lines()
            .find(|line| line.contains('*'))
            .and_then(|line| line.split_whitespace().next());
        let clocks = text.lines().filter_map(|line| line.split_once(": ")?.1.strip_suffix("Mhz"));
        match (self, chosen, &clocks.collect::<Vec<_>>()[..]) {
            (Self::Choice(_), Some(number), _) => number.to_owned(),
            (Self::Overdrive, _, [min, max, memory @ ..]) => {
                let memory: String =
                    memory.iter().skip(1).map(|mhz| format!("m 1 {mhz}\n")).collect();
                format!("s 0 {min}\ns 1 {max}\n{memory}c")
            }
            _ => text.to_owned(),
        }
    }
}

impl Overdrive {
    fn stock(dpm: &Dpm) -> Self {
        Self { sclk_mhz: dpm.sclk_mhz, mclk_max_mhz: dpm.mclk_mhz.last().copied().unwrap_or(0) }
    }
}

impl DpmSettings {
    pub(crate) fn at_power_on(dpm: &Dpm) -> Self {
        Self {
            level: dpm.level,
            before_profiling: Level::Auto,
            edited: Overdrive::stock(dpm),
            committed: Overdrive::stock(dpm),
            chosen: Choosing::ALL.map(|it| it.options(dpm).map_or(0, |options| options.default)),
        }
    }

    /// Whether the level pins the clocks for a profiler.
    pub(super) fn is_profiling(&self) -> bool {
        use Level::{ProfileMinMclk, ProfileMinSclk, ProfilePeak, ProfileStandard};
        matches!(self.level, ProfileStandard | ProfileMinSclk | ProfileMinMclk | ProfilePeak)
    }

    pub(super) fn obeys_overdrive(&self) -> bool {
        matches!(self.level, Level::Manual | Level::PerfDeterminism)
    }

    pub(super) fn store(
        &mut self,
        dpm: &Dpm,
        file: DpmFile,
        text: &str,
    ) -> Result<Outcome, Refusal> {
        match file {
            DpmFile::Level => return self.store_level(dpm, text),
            // A plain file keeps only its last write, so that may hold a command on each line.
            DpmFile::Overdrive => {
                let mut after = *self;
                text.lines().try_for_each(|command| after.store_overdrive(dpm, command))?;
                *self = after;
            }
            DpmFile::Choice(Choosing::PowerProfile) if self.level != Level::Manual => {
                return Err(Refusal::INVALID);
            }
            DpmFile::Choice(choosing) => {
                let options = choosing.options(dpm).ok_or(Refusal::UNSUPPORTED)?;
                self.chosen[choosing as usize] =
                    text::within(text.trim(), 0..=options.names.len() - 1)?;
            }
            DpmFile::Table(_) | DpmFile::Link | DpmFile::Hertz(_) => return Err(Refusal::ReadOnly),
        }
        Ok(Outcome::Accepted)
    }

    fn store_level(&mut self, dpm: &Dpm, text: &str) -> Result<Outcome, Refusal> {
        let named = Level::ALL.into_iter().find(|level| text.starts_with(level.name()));
        let level = named.ok_or(Refusal::INVALID)?;
        if !dpm.levels.contains(&level) {
            let rejection = dpm.rejections.iter().find(|(rejected, _)| *rejected == level);
            return Err(Refusal::Driver(match rejection {
                None | Some((_, Rejection::Invalid)) => Errno::Invalid,
                Some((_, Rejection::Unsupported)) => Errno::Unsupported,
                Some((_, Rejection::Busy)) => Errno::Busy,
            }));
        }
        match (level, self.is_profiling()) {
            (Level::ProfileExit, false) => return Err(Refusal::INVALID),
            (Level::ProfileExit, true) => self.level = self.before_profiling,
            (_, false) => (self.before_profiling, self.level) = (self.level, level),
            (_, true) => self.level = level,
        }
        Ok(Outcome::Resolved.if_so(self.level.name() != text, Outcome::Accepted))
    }

    fn store_overdrive(&mut self, dpm: &Dpm, text: &str) -> Result<(), Refusal> {
        if !dpm.overdrive_is_writable {
            return Err(Refusal::UNSUPPORTED);
        }
        if !self.obeys_overdrive() {
            return Err(Refusal::INVALID);
        }
        let clock = |domain: ClockDomain, mhz| match domain.table(dpm) {
            [] => Err(Refusal::UNSUPPORTED),
            table => text::within(mhz, table[0]..=table[table.len() - 1]),
        };
        match text.split_whitespace().collect::<Vec<_>>()[..] {
            ["s", "0", mhz] => self.edited.sclk_mhz[0] = clock(ClockDomain::Graphics, mhz)?,
            ["s", "1", mhz] => self.edited.sclk_mhz[1] = clock(ClockDomain::Graphics, mhz)?,
            ["m", "1", mhz] => self.edited.mclk_max_mhz = clock(ClockDomain::Memory, mhz)?,
            ["c"] if !self.edited.sclk_mhz.is_sorted() => return Err(Refusal::INVALID),
            ["c"] => self.committed = self.edited,
            ["r"] => (self.edited, self.committed) = (Overdrive::stock(dpm), Overdrive::stock(dpm)),
            _ => return Err(Refusal::Malformed),
        }
        Ok(())
    }
}
