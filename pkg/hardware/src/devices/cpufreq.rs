//! Frequency scaling.

use kwatt_formats::InputError;
use kwatt_physics::{self as physics, CpuModel, Policy};
use serde::Deserialize;

use super::governor::{Epp, Governor, Tunable, read_governors, read_tunables};
use crate::yaml::Field;

/// A cpufreq driver and its policies, which all start alike.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Cpufreq {
    /// Such as `intel_pstate`.
    pub driver: String,
    /// Whose it is.
    pub family: Family,
    /// Such as `active`.
    pub mode: String,
    /// At power-on.
    pub governor: Governor,
    /// Those on offer, which include that one.
    pub governors: Vec<Governor>,
    /// Whether the threads of a core share a policy.
    pub is_per_core: bool,
    /// The lowest clock.
    pub min_khz: u32,
    /// The highest clock without boost.
    pub base_khz: u32,
    /// The highest clock.
    pub max_khz: u32,
    /// The clocks that can be asked for, rising. Empty if any can.
    pub table_khz: Vec<u32>,
    /// Where boost is switched, if it can be.
    pub boost_scope: Option<BoostScope>,
    /// Whether boost is on at power-on.
    pub boost: bool,
    /// What a policy's own `boost` file shows at power-on, if there is one.
    pub policy_boost: Option<bool>,
    /// Whether it has Intel's hardware-managed P-states.
    pub has_hwp: bool,
    /// Whether a policy has only the files that every driver has.
    pub is_minimal: bool,
    /// The energy-performance preference, if there is one.
    pub epp: Option<Epp>,
    /// Those of the governors on offer.
    pub tunables: Vec<Tunable>,
}

/// A group of drivers with files of their own.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Family {
    /// `intel_pstate` and `intel_cpufreq`.
    IntelPstate,
    /// `amd-pstate` and `amd-pstate-epp`.
    AmdPstate,
    /// Any other.
    Generic,
}

/// Where boost is switched.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum BoostScope {
    /// In `cpufreq/boost`.
    Global,
    /// There, and in each policy.
    PerCpu,
    /// In `intel_pstate/no_turbo`.
    NoTurbo,
}

/// What is in force in one policy.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Request {
    /// `scaling_governor`.
    pub governor: Governor,
    /// `scaling_min_freq`.
    pub min_khz: u32,
    /// `scaling_max_freq`.
    pub max_khz: u32,
    /// `scaling_setspeed`.
    pub speed_khz: u32,
    /// `energy_performance_preference`.
    pub preference: u8,
    /// Whether it boosts.
    pub boost: bool,
}

impl Cpufreq {
    pub(crate) fn read(field: &Field<'_>, cpu: &CpuModel) -> Result<Self, InputError> {
        let driver = Some(field.get("driver").text()?).filter(|driver| !driver.is_empty());
        let driver = driver.unwrap_or("acpi-cpufreq");
        let (family, is_active) = match driver {
            "intel_pstate" | "intel_cpufreq" => (Family::IntelPstate, driver == "intel_pstate"),
            "amd-pstate-epp" | "amd-pstate" => (Family::AmdPstate, driver == "amd-pstate-epp"),
            _ => (Family::Generic, false),
        };
        let mode = field.get("driverMode").section(Field::string)?;
        let (governor, governors) = read_governors(field, is_active)?;

        let [min_khz, max_khz] = [cpu.min_mhz, cpu.max_mhz].map(|mhz| (mhz * 1e3).round() as u32);
        let is_possible = |khz: &u32| (min_khz..=max_khz).contains(khz);
        let possible = format!("from cpuinfoMinKHz to cpuinfoMaxKHz, {min_khz} to {max_khz}");
        let (base, table) = (field.get("baseKHz"), field.get("availableKHz"));
        let table_khz = table.ladder()?;
        table.must(table_khz.iter().all(is_possible), format_args!("clocks {possible}"))?;
        let base_khz = base.whole()?.or(table_khz.last().copied()).unwrap_or(max_khz);
        base.must(is_possible(&base_khz), format_args!("a clock {possible}"))?;

        let (boost, scope) = (field.get("boost").flag()?, field.get("boostScope"));
        let boost_scope = scope.typed::<Option<_>>()?.or(match family {
            Family::IntelPstate => Some(BoostScope::NoTurbo),
            _ => boost.map(|_| BoostScope::Global),
        });
        let is_misplaced =
            boost_scope == Some(BoostScope::NoTurbo) && family != Family::IntelPstate;
        scope.must(!is_misplaced, "global or per-cpu, as only intel_pstate has no_turbo")?;
        let boost = boost.unwrap_or(true);
        let policy_boost = field.get("policyBoost").flag()?;
        Ok(Self {
            driver: driver.to_owned(),
            family,
            mode: mode.unwrap_or_else(|| if is_active { "active" } else { "passive" }.to_owned()),
            governor,
            tunables: read_tunables(&field.get("tunables"), &governors)?,
            governors,
            is_per_core: field.get("policyGrouping").text()? == "per-core",
            min_khz,
            base_khz,
            max_khz,
            table_khz,
            boost_scope,
            boost,
            policy_boost: match boost_scope {
                Some(BoostScope::Global) => policy_boost,
                Some(BoostScope::PerCpu) => policy_boost.or(Some(boost)),
                Some(BoostScope::NoTurbo) | None => None,
            },
            has_hwp: field.get("hwp").switch()?.unwrap_or(false),
            is_minimal: field.get("minimal").switch()?.unwrap_or(false),
            epp: field.get("epp").section(Epp::read)?,
        })
    }

    /// Whether the driver chooses the clock itself, and `powersave` leaves that to the processor.
    pub fn is_autonomous(&self) -> bool {
        self.driver == "amd-pstate-epp" || self.has_hwp && self.driver != "intel_cpufreq"
    }

    /// The value of one of a governor's files, among `values` in the order of the tunables.
    pub fn tunable(&self, values: &[u32], governor: Governor, file: &str) -> Option<u32> {
        let is_it = |tunable: &Tunable| tunable.governor == governor && tunable.file == file;
        values.get(self.tunables.iter().position(is_it)?).copied()
    }

    /// What a policy with this `request` asks of the model, while the tunables have these `values`.
    pub fn policy(&self, request: Request, values: &[u32]) -> Policy {
        let Request { governor, min_khz, max_khz, speed_khz, preference, boost } = request;
        let share = |file, usual| {
            let percent = self.tunable(values, governor, file).filter(|percent| *percent > 0);
            f64::from(percent.unwrap_or(usual).min(100)) / 100.0
        };
        let governor = match governor {
            Governor::Performance => physics::Governor::Performance,
            Governor::Powersave if self.is_autonomous() => {
                physics::Governor::Autonomous { preference }
            }
            Governor::Powersave => physics::Governor::Powersave,
            Governor::Userspace => physics::Governor::Userspace { mhz: megahertz(speed_khz) },
            Governor::Schedutil => physics::Governor::Schedutil,
            Governor::Ondemand => {
                physics::Governor::Ondemand { up_threshold: share("up_threshold", 95) }
            }
            Governor::Conservative => physics::Governor::Conservative {
                up_threshold: share("up_threshold", 80),
                step: share("freq_step", 5),
            },
        };
        let reaches_boost = boost && self.table_khz.last() == Some(&max_khz);
        let max_mhz = megahertz(if reaches_boost { self.max_khz } else { max_khz });
        Policy { governor, min_mhz: megahertz(min_khz), max_mhz, boost }
    }

    /// What every policy holds at power-on.
    pub fn initial_request(&self) -> Request {
        let ceiling_khz = if self.boost { self.max_khz } else { self.base_khz };
        let max_khz = self.table_khz.last().copied().unwrap_or(ceiling_khz);
        Request {
            governor: self.governor,
            min_khz: self.table_khz.first().copied().unwrap_or(self.min_khz),
            max_khz,
            speed_khz: max_khz,
            preference: self.epp.as_ref().map_or(Epp::USUAL, |epp| epp.default),
            boost: self.boost,
        }
    }

    /// The tunables' values at power-on.
    pub fn initial_values(&self) -> Vec<u32> {
        self.tunables.iter().map(|tunable| tunable.value).collect()
    }
}

/// A clock of cpufreq, as the model takes it.
pub fn megahertz(khz: u32) -> f64 {
    f64::from(khz) / 1e3
}
