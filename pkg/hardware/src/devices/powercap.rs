//! RAPL's zones and their limits.

use kwatt_formats::InputError;
use serde::Deserialize;

use crate::yaml::Field;

const USUAL_ENERGY_UNIT_NJ: u64 = 61_035;
const USUAL_POWER_UNIT_UW: u64 = 125_000;
/// The files of a zone, apart from those of its constraints.
const OWN_FILES: [&str; 4] = ["name", "enabled", "energy_uj", "max_energy_range_uj"];

/// One way to reach RAPL.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ControlType {
    /// `intel-rapl` or `intel-rapl-mmio`.
    pub name: String,
    /// Its topmost zones.
    pub zones: Vec<Zone>,
}

/// A part of the node whose energy is counted.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Zone {
    /// How many of it there are. A child goes with its parent.
    pub repeat: Repeat,
    /// Its name, with `%d` for the socket and then for the die.
    pub name_format: String,
    /// What it counts.
    pub domain: Domain,
    /// Whether its limits apply at power-on.
    pub is_enabled: bool,
    /// The step of its counter; above 0.
    pub energy_unit_nj: u64,
    /// The step of its limits; above 0.
    pub power_unit_uw: u64,
    /// The highest value of its counter, if that has not 32 bits.
    pub max_energy_uj: Option<u64>,
    /// Further files, with their fixed text.
    pub extra_files: Vec<(String, String)>,
    /// At most one for each [`Term`].
    pub constraints: Vec<Constraint>,
    /// The zones within it.
    pub children: Vec<Zone>,
}

/// How often a zone occurs.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Repeat {
    /// On each socket.
    PerPackage,
    /// On each die.
    PerDie,
    /// For the whole node.
    #[default]
    Once,
}

/// What a zone counts.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Domain {
    /// The package. Only its limits bind.
    Package,
    /// The package's cores.
    Core,
    /// The package's memory.
    Dram,
    /// All but the GPUs.
    Platform,
    /// Something that draws nothing in the model.
    Other,
}

/// One power limit of a zone.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Constraint {
    /// Which one it is.
    pub term: Term,
    /// At power-on.
    pub limit_uw: u64,
    /// The width of its register, in steps of the zone's power unit; 1 to 64.
    pub limit_bits: u32,
    /// The highest limit that is enforced, if the zone tells.
    pub max_uw: Option<u64>,
    /// The time over which power is averaged, if the zone tells.
    pub window_us: Option<u64>,
    /// Whether the firmware lets it be changed.
    pub is_writable: bool,
}

/// How long the power may exceed a limit.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Term {
    /// PL1.
    LongTerm,
    /// PL2.
    ShortTerm,
    /// PL4.
    PeakPower,
}

impl Term {
    /// The kernel's word.
    pub const fn name(self) -> &'static str {
        match self {
            Self::LongTerm => "long_term",
            Self::ShortTerm => "short_term",
            Self::PeakPower => "peak_power",
        }
    }
}

impl ControlType {
    pub(super) fn read(field: &Field<'_>) -> Result<Self, InputError> {
        Ok(Self {
            name: field.get("name").required_text("intel-rapl or intel-rapl-mmio")?.to_owned(),
            zones: field.get("zones").each(Zone::read)?,
        })
    }
}

impl Zone {
    fn read(zone: &Field<'_>) -> Result<Self, InputError> {
        let name = zone.get("nameFormat").required_text("a name such as package-%d")?;
        let domain = match name {
            _ if name.starts_with("package") => Domain::Package,
            "core" => Domain::Core,
            "dram" => Domain::Dram,
            "psys" => Domain::Platform,
            _ => Domain::Other,
        };
        let above_zero = |key| zone.get(key).whole().map(|number| number.filter(|n: &u64| *n > 0));
        let stated_bits = above_zero("limitBits")?.map(|bits| bits as u32);
        let constraint = |field: &Field<'_>| Constraint::read(field, domain, stated_bits);
        let constraints = zone.get("constraints").distinct("name", constraint)?;
        let extra_file = |(name, text): (&str, Field<'_>)| {
            if OWN_FILES.contains(&name) || name.starts_with("constraint_") {
                return Err(text.error("is a file that the zone has anyway"));
            }
            Ok((text.file_name(name)?, text.string()?))
        };
        let extra_files = zone.get("extraFiles").entries()?.into_iter().map(extra_file);
        Ok(Self {
            repeat: zone.get("repeat").typed::<Option<_>>()?.unwrap_or_default(),
            name_format: name.to_owned(),
            domain,
            is_enabled: zone.get("enabled").flag()?.unwrap_or(!constraints.is_empty()),
            energy_unit_nj: above_zero("energyUnitNJ")?.unwrap_or(USUAL_ENERGY_UNIT_NJ),
            power_unit_uw: above_zero("powerUnitUW")?.unwrap_or(USUAL_POWER_UNIT_UW),
            max_energy_uj: above_zero("maxEnergyRangeUJ")?,
            extra_files: extra_files.collect::<Result<_, _>>()?,
            constraints,
            children: zone.get("children").each(Self::read)?,
        })
    }
}

impl Constraint {
    fn read(field: &Field<'_>, domain: Domain, bits: Option<u32>) -> Result<Self, InputError> {
        let term = field.get("name").typed()?;
        let max_uw = field.get("maxPowerUW").whole()?;
        Ok(Self {
            term,
            limit_uw: field.get("powerLimitUW").whole()?.or(max_uw).unwrap_or(0),
            limit_bits: bits.unwrap_or(match (term, domain) {
                (Term::PeakPower, _) => 13,
                (_, Domain::Platform) => 17,
                _ => 15,
            }),
            max_uw,
            window_us: field.get("timeWindowUS").whole()?,
            is_writable: field.get("rejectWrites").text()?.is_empty(),
        })
    }
}
