//! What amdgpu tells of a GPU.

use kwatt_formats::InputError;
use kwatt_model::Span;
use serde::{Deserialize, Serialize};

use super::nvidia::within;
use crate::yaml::Field;

/// An AMD GPU.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Amd {
    /// Such as `gfx942`.
    pub gfx_version: String,
    /// The release of its firmware.
    pub vbios_version: String,
    /// Whether it tells its power at the instant.
    pub has_power_input: bool,
    /// Whether it tells its averaged power.
    pub has_power_average: bool,
    /// Whether it has a second, fast power limit.
    pub has_ppt1: bool,
    /// How many GPUs follow the first of each board, and have no power files.
    pub secondary_dies: u32,
    /// Its clocks, if they are known.
    pub dpm: Option<Dpm>,
}

/// Dynamic power management. Lists of clocks rise, and are empty where there is no such table.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Dpm {
    /// The levels that can be forced.
    pub levels: Vec<Level>,
    /// How others are refused, where that is not with `EINVAL`.
    pub rejections: Vec<(Level, Rejection)>,
    /// The level at power-on.
    pub level: Level,
    /// The lowest and the highest compute clock, which is above 0.
    pub sclk_mhz: [u32; 2],
    /// Whether that clock may lie between them.
    pub sclk_is_fine: bool,
    /// The memory clocks.
    pub mclk_mhz: Vec<u32>,
    /// The fabric clocks.
    pub fclk_mhz: Vec<u32>,
    /// The clocks of the rest of the chip.
    pub socclk_mhz: Vec<u32>,
    /// The states of the PCIe link, slowest first.
    pub pcie: Vec<String>,
    /// What `profile_standard` pins.
    pub standard: PinnedClocks,
    /// What `profile_peak` pins.
    pub peak: PinnedClocks,
    /// Whether there is an overdrive table.
    pub has_overdrive: bool,
    /// Whether it can be changed.
    pub overdrive_is_writable: bool,
    /// The power profiles.
    pub power_profile: Option<Choice>,
    /// The policies for the chip's performance state.
    pub soc_pstate: Option<Choice>,
    /// The policies for powering the XGMI links down.
    pub xgmi_plpd: Option<Choice>,
    /// How long the data path stays up after its last use.
    pub auto_hold: Span,
    /// Whether `rocm-smi` ignores a set without privileges, and says nothing.
    pub unprivileged_set_is_noop: bool,
}

/// A word of `power_dpm_force_performance_level`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[expect(missing_docs, reason = "the kernel's names")]
pub enum Level {
    Auto,
    Low,
    High,
    Manual,
    ProfileStandard,
    ProfileMinSclk,
    ProfileMinMclk,
    ProfilePeak,
    ProfileExit,
    PerfDeterminism,
}

/// The error with which a level is refused.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
pub enum Rejection {
    /// `EINVAL`
    #[serde(rename = "EINVAL", alias = "einval")]
    Invalid,
    /// `EOPNOTSUPP`
    #[serde(rename = "EOPNOTSUPP", alias = "eopnotsupp", alias = "ENOTSUP")]
    Unsupported,
    /// `EBUSY`
    #[serde(rename = "EBUSY", alias = "ebusy")]
    Busy,
}

/// The clocks of a profiling level. One that is not known is the highest.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct PinnedClocks {
    /// Compute.
    pub sclk_mhz: Option<u32>,
    /// Memory.
    pub mclk_mhz: Option<u32>,
    /// Fabric.
    pub fclk_mhz: Option<u32>,
    /// The rest of the chip.
    pub socclk_mhz: Option<u32>,
}

/// Numbered options.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Choice {
    /// At least one.
    pub names: Vec<String>,
    /// The one at power-on.
    pub default: usize,
}

impl Level {
    /// Every level.
    pub const ALL: [Self; 10] = [
        Self::Auto,
        Self::Low,
        Self::High,
        Self::Manual,
        Self::ProfileStandard,
        Self::ProfileMinSclk,
        Self::ProfileMinMclk,
        Self::ProfilePeak,
        Self::ProfileExit,
        Self::PerfDeterminism,
    ];

    /// The kernel's word.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Auto => "auto",
            Self::Low => "low",
            Self::High => "high",
            Self::Manual => "manual",
            Self::ProfileStandard => "profile_standard",
            Self::ProfileMinSclk => "profile_min_sclk",
            Self::ProfileMinMclk => "profile_min_mclk",
            Self::ProfilePeak => "profile_peak",
            Self::ProfileExit => "profile_exit",
            Self::PerfDeterminism => "perf_determinism",
        }
    }
}

impl Amd {
    pub(super) fn read(gpus: &Field<'_>) -> Result<Self, InputError> {
        let sensor = gpus.get("powerSensor").text()?;
        Ok(Self {
            gfx_version: gpus.get("gfxVersion").string()?,
            vbios_version: gpus.get("vbiosVersion").string()?,
            has_power_input: ["input", "both"].contains(&sensor),
            has_power_average: sensor != "input",
            has_ppt1: gpus.get("ppt1").flag()?.unwrap_or(false),
            secondary_dies: gpus.get("secondaryDies").whole::<u8>()?.map_or(0, u32::from),
            dpm: gpus.get("dpm").section(Dpm::read)?,
        })
    }
}

impl Dpm {
    fn read(dpm: &Field<'_>) -> Result<Self, InputError> {
        let mut levels = dpm.get("levels.accept").each(Field::typed)?;
        if levels.is_empty() {
            levels = vec![Level::Auto, Level::Low, Level::High, Level::Manual];
        }
        let rejection = |(name, errno): (&str, Field<'_>)| {
            let level = errno.choice(name, &Level::ALL, Level::name)?;
            match levels.contains(&level) {
                true => Err(errno.error("is also among the levels that are accepted")),
                false => Ok((level, errno.typed()?)),
            }
        };
        let rejections = dpm.get("levels.reject").entries()?.into_iter().map(rejection);
        let first = dpm.get("default");
        let first_name = if first.is_present() { first.text()? } else { Level::Auto.name() };

        let tables = dpm.get("tables");
        let (min, max) = (tables.get("sclk.minMHz"), tables.get("sclk.maxMHz"));
        let sclk_mhz: [u32; 2] = [min.required_whole()?, max.required_whole()?];
        max.must(sclk_mhz[1] >= sclk_mhz[0].max(1), "above 0, and at least minMHz")?;
        let [mclk, fclk, socclk] = ["mclk", "fclk", "socclk"].map(|key| tables.get(key).ladder());
        let (mclk_mhz, fclk_mhz, socclk_mhz) = (mclk?, fclk?, socclk?);
        let pinned = |pstate: Field<'_>| {
            Ok::<_, InputError>(PinnedClocks {
                sclk_mhz: within(&pstate.get("sclkMHz"), &sclk_mhz)?,
                mclk_mhz: within(&pstate.get("mclkMHz"), &mclk_mhz)?,
                fclk_mhz: within(&pstate.get("fclkMHz"), &fclk_mhz)?,
                socclk_mhz: within(&pstate.get("socclkMHz"), &socclk_mhz)?,
            })
        };
        let has_overdrive = dpm.get("od.enabled").switch()?.unwrap_or(false);
        let choice = |keys, list| dpm.get(keys).section(|field| Choice::read(field, list));
        let hold = dpm.get("autoHoldS").figure()?.and_then(Span::try_from_secs);
        Ok(Self {
            rejections: rejections.collect::<Result<_, _>>()?,
            level: first.choice(first_name, &levels, Level::name)?,
            levels,
            standard: pinned(dpm.get("pstate.standard"))?,
            peak: pinned(dpm.get("pstate.peak"))?,
            sclk_mhz,
            sclk_is_fine: tables.get("sclk.fine").switch()?.unwrap_or(true),
            mclk_mhz,
            fclk_mhz,
            socclk_mhz,
            pcie: tables.get("pcie").each(Field::string)?,
            has_overdrive,
            overdrive_is_writable: has_overdrive && dpm.get("od.writable").flag()?.unwrap_or(true),
            power_profile: choice("powerProfiles", "modes")?,
            soc_pstate: choice("pmPolicy.soc_pstate", "policies")?,
            xgmi_plpd: choice("pmPolicy.xgmi_plpd", "policies")?,
            auto_hold: hold.unwrap_or_default(),
            unprivileged_set_is_noop: dpm.get("unprivilegedSetIsNoop").switch()?.unwrap_or(true),
        })
    }
}

impl Choice {
    fn read(field: &Field<'_>, list: &str) -> Result<Self, InputError> {
        let (names, first) = (field.get(list).words()?, field.get("default"));
        field.get(list).must(!names.is_empty(), "a list of names")?;
        let default = match first.text()? {
            "" => Some(0),
            text => names.iter().position(|name| name == text).or_else(|| text.parse().ok()),
        };
        let default = default.filter(|index| *index < names.len());
        let refuse = || first.refuse(format_args!("one of the {list}, or its number"));
        Ok(Self { default: default.ok_or_else(refuse)?, names })
    }
}
