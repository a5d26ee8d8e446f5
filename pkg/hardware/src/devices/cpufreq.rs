//! Frequency scaling.

use kwatt_formats::InputError;
use kwatt_physics::CpuModel;
use serde::{Deserialize, Serialize};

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

/// Intel's uncore frequency driver.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Uncore {
    /// The clusters of each die, if they are scaled one by one.
    pub clusters: Option<u32>,
    /// The lowest clock.
    pub min_khz: u32,
    /// The highest clock.
    pub max_khz: u32,
    /// Whether clusters have the files of Efficiency Latency Control.
    pub has_elc: bool,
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

impl Cpufreq {
    pub(super) fn read(field: &Field<'_>, cpu: &CpuModel) -> Result<Self, InputError> {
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
}

/// The governor at power-on, and those on offer.
fn read_governors(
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

fn read_tunables(field: &Field<'_>, offered: &[Governor]) -> Result<Vec<Tunable>, InputError> {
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

    fn read(epp: &Field<'_>) -> Result<Self, InputError> {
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

impl Uncore {
    const MOST_CLUSTERS: u32 = 16;

    pub(super) fn read(uncore: &Field<'_>) -> Result<Self, InputError> {
        let (min, clusters) = (uncore.get("initialMinKHz"), uncore.get("clustersPerDie"));
        let (min_khz, max_khz) =
            (min.required_whole()?, uncore.get("initialMaxKHz").required_whole()?);
        min.must(min_khz <= max_khz, "at most initialMaxKHz")?;
        let count = clusters.whole()?.unwrap_or(1).max(1);
        clusters
            .must(count <= Self::MOST_CLUSTERS, format_args!("at most {}", Self::MOST_CLUSTERS))?;
        Ok(Self {
            clusters: (uncore.get("layout").text()? == "per-cluster").then_some(count),
            min_khz,
            max_khz,
            has_elc: uncore.get("elc").flag()?.unwrap_or(false),
        })
    }
}
