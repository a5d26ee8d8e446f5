//! The clocks of an AMD GPU under its performance level.

use kwatt_hardware::devices::{Board, Dpm, Level, PinnedClocks};
use kwatt_physics::{DataPath, GpuControls};

use super::dpm::{Choosing, DpmFile, DpmSettings, Overdrive};
use super::view::Gpu;
use crate::text::{Value, step_below};
use crate::{ClockDomain, Governing, Speed};

/// An AMD GPU whose clocks are known.
#[derive(Clone, Copy)]
pub(super) struct Leveled<'a> {
    gpu: Gpu<'a>,
    dpm: &'a Dpm,
    settings: &'a DpmSettings,
}

impl<'a> Gpu<'a> {
    pub(super) fn leveled(self) -> Option<Leveled<'a>> {
        let Board::Amd(amd) = &self.gpus.board else { return None };
        let settings = self.drivers.settings.dpm.get(self.index)?;
        Some(Leveled { gpu: self, dpm: amd.dpm.as_ref()?, settings })
    }
}

impl Leveled<'_> {
    pub(super) fn show(self, file: DpmFile) -> Value {
        match file {
            DpmFile::Level => self.settings.level.name().into(),
            DpmFile::Overdrive => self.overdrive_table(),
            DpmFile::Choice(choosing) => self.options(choosing),
            DpmFile::Hertz(domain) => (u64::from(self.mhz(domain)) * 1_000_000).into(),
            DpmFile::Table(domain) => {
                let (mut steps, mhz) = (domain.table(self.dpm).to_vec(), self.mhz(domain));
                // A fine clock that lies between its ends is listed there.
                let active = steps.binary_search(&mhz).inspect_err(|at| steps.insert(*at, mhz));
                marked(steps.iter().map(|mhz| format!("{mhz}Mhz")), active.unwrap_or_else(|at| at))
            }
            DpmFile::Link => {
                let is_slow =
                    self.mhz(ClockDomain::Graphics) == self.dpm.sclk_mhz[0] && !self.gpu.is_busy();
                marked(
                    self.dpm.pcie.iter().cloned(),
                    if is_slow { 0 } else { self.dpm.pcie.len() - 1 },
                )
            }
        }
    }

    pub(super) fn controls(self) -> GpuControls {
        let [lowest, highest] = self.ends(ClockDomain::Memory);
        let data_path = match (self.settings.level, self.range(ClockDomain::Memory)) {
            (Level::Low | Level::ProfileMinMclk, _) => DataPath::Low,
            (Level::High, _) => DataPath::High,
            (_, [_, ceiling]) if ceiling == highest && self.settings.is_profiling() => {
                DataPath::High
            }
            (_, [_, ceiling]) if ceiling == highest => DataPath::Auto,
            (_, [_, ceiling]) if ceiling == lowest => DataPath::Low,
            _ => DataPath::Middle,
        };
        GpuControls {
            clock: f64::from(self.range(ClockDomain::Graphics)[1])
                / f64::from(self.dpm.sclk_mhz[1]),
            data_path,
            gating_is_off: self.settings.is_profiling(),
            ..GpuControls::default()
        }
    }

    pub(super) fn speeds(self) -> Vec<(ClockDomain, Speed)> {
        let domains =
            ClockDomain::AMD.into_iter().filter(|domain| !domain.table(self.dpm).is_empty());
        let speed = |domain| Speed {
            mhz: self.mhz(domain).into(),
            limit_mhz: self.range(domain)[1].into(),
            max_mhz: self.ends(domain)[1].into(),
        };
        domains.map(|domain| (domain, speed(domain))).collect()
    }

    pub(super) fn governing(self) -> Governing {
        let is_held_back = self.range(ClockDomain::Graphics)[1] < self.dpm.sclk_mhz[1];
        let preset = match self.settings.level {
            Level::Auto => "auto",
            Level::High => "sustained",
            Level::Low => "low",
            Level::ProfilePeak => "peak",
            _ if self.settings.obeys_overdrive() && is_held_back => "efficient",
            _ => "",
        };
        Governing { native: self.settings.level.name().to_owned(), preset }
    }

    fn ends(self, domain: ClockDomain) -> [u32; 2] {
        let table = domain.table(self.dpm);
        [table.first(), table.last()].map(|mhz| mhz.copied().unwrap_or(0))
    }

    /// The lowest and the highest clock that the level allows.
    fn range(self, domain: ClockDomain) -> [u32; 2] {
        let [lowest, highest] = self.ends(domain);
        let pinned = |clocks: PinnedClocks| {
            let mhz = match domain {
                ClockDomain::Graphics => clocks.sclk_mhz,
                ClockDomain::Memory => clocks.mclk_mhz,
                ClockDomain::Fabric => clocks.fclk_mhz,
                ClockDomain::Soc => clocks.socclk_mhz,
            };
            [mhz.unwrap_or(highest); 2]
        };
        let Overdrive { sclk_mhz, mclk_max_mhz } = self.settings.committed;
        let range = match (self.settings.level, domain) {
            (Level::Low, _)
            | (Level::ProfileMinSclk, ClockDomain::Graphics)
            | (Level::ProfileMinMclk, ClockDomain::Memory | ClockDomain::Fabric) => [lowest; 2],
            (Level::High, _) => [highest; 2],
            (Level::ProfilePeak, _) => pinned(self.dpm.peak),
            _ if self.settings.is_profiling() => pinned(self.dpm.standard),
            (_, ClockDomain::Graphics) if self.settings.obeys_overdrive() => sclk_mhz,
            (_, ClockDomain::Memory) if self.settings.obeys_overdrive() => [lowest, mclk_max_mhz],
            _ => [lowest, highest],
        };
        range.map(|mhz| match domain {
            ClockDomain::Graphics => mhz.clamp(lowest, highest),
            _ => step_below(domain.table(self.dpm), mhz),
        })
    }

    fn mhz(self, domain: ClockDomain) -> u32 {
        let [floor, ceiling] = self.range(domain);
        if domain != ClockDomain::Graphics {
            return if self.gpu.history().data_path_is_up(self.dpm.auto_hold) {
                ceiling
            } else {
                floor
            };
        }
        let [lowest, highest] = self.dpm.sclk_mhz;
        let under_cap = (f64::from(highest) * self.gpu.sensors.clock_under_cap).round() as u32;
        let mhz = if self.gpu.is_busy() { ceiling.min(under_cap).max(lowest) } else { floor };
        if self.dpm.sclk_is_fine || mhz == lowest { mhz } else { highest }
    }

    fn overdrive_table(self) -> Value {
        let Overdrive { sclk_mhz, mclk_max_mhz } = self.settings.edited;
        let memory = self.dpm.mclk_mhz.first().map(|lowest| ("MCLK", [*lowest, mclk_max_mhz]));
        let parts = [("SCLK", sclk_mhz)].into_iter().chain(memory);
        Value::lines(
            parts.map(|(name, [min, max])| format!("OD_{name}:\n0: {min}Mhz\n1: {max}Mhz")),
        )
    }

    fn options(self, choosing: Choosing) -> Value {
        let names = choosing.options(self.dpm).into_iter().flat_map(|options| &options.names);
        let chosen = self.settings.chosen[choosing as usize];
        let lines = names.enumerate().map(|(number, name)| match (choosing, number == chosen) {
            (Choosing::PowerProfile, true) => format!("{number:2} {name:>14}*:"),
            (Choosing::PowerProfile, false) => format!("{number:2} {name:>14} :"),
            (_, true) => format!("{number} : {name}*"),
            (_, false) => format!("{number} : {name}"),
        });
        let heading =
            (choosing == Choosing::PowerProfile).then(|| "PROFILE_INDEX(NAME)".to_owned());
        Value::lines(heading.into_iter().chain(lines))
    }
}

/// Numbered lines, with a star on the `active` one.
fn marked(steps: impl Iterator<Item = String>, active: usize) -> Value {
    let star = |number| if number == active { "*" } else { "" };
    Value::lines(
        steps.enumerate().map(|(number, step)| format!("{number}: {step} {}", star(number))),
    )
}
