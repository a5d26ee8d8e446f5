//! One CPU package, its memory, or one GPU.

use kwatt_model::{Celsius, Joules, Text, Watts};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::snapshot::is_empty;

/// A part of a node. What it does not have is empty or `None`, and left out of JSON and metrics.
#[derive(Debug, Clone, Default, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Component {
    /// Its kind and its index, such as `cpu0`, `memory0` or `gpu3`.
    #[schemars(with = "String")]
    pub id: Text,
    /// What it is.
    #[serde(rename = "type")]
    pub kind: ComponentKind,
    /// `package-0`, `dram`, or a GPU's product.
    #[schemars(with = "String")]
    pub name: Text,
    /// Its socket, or its number among the GPUs.
    pub index: u32,
    /// Whether it has a sensor for its power or energy. Otherwise neither is exported.
    pub measured: bool,
    /// Its draw.
    #[serde(rename = "powerW")]
    #[schemars(with = "f64")]
    pub power: Watts,
    /// Its energy, by the ledger.
    #[serde(rename = "energyJ")]
    #[schemars(with = "f64")]
    pub energy: Joules,
    /// Its busy share, from 0 to 1.
    pub utilization: f64,
    /// Its maker. GPU exporters look for `NVIDIA` and `AMD`, in any case.
    #[serde(skip_serializing_if = "is_empty")]
    #[schemars(with = "String")]
    pub vendor: Text,
    /// Its model name.
    #[serde(skip_serializing_if = "is_empty")]
    #[schemars(with = "String")]
    pub model: Text,
    /// A GPU's UUID.
    #[serde(skip_serializing_if = "is_empty")]
    #[schemars(with = "String")]
    pub uuid: Text,
    /// A GPU's address, as NVML spells it.
    #[serde(skip_serializing_if = "is_empty")]
    #[schemars(with = "String")]
    pub pci_bus_id: Text,
    /// Its folder under `sys`.
    #[serde(skip_serializing_if = "is_empty")]
    #[schemars(with = "String")]
    pub sysfs_path: Text,
    /// The id of the package that memory belongs to.
    #[serde(skip_serializing_if = "is_empty")]
    #[schemars(with = "String")]
    pub parent: Text,
    /// Its own energy counter, as if that never wrapped. Unlike the ledger, it can be stuck.
    #[serde(rename = "deviceEnergyJ", skip_serializing_if = "is_empty")]
    #[schemars(with = "f64")]
    pub device_energy: Option<Joules>,
    /// The power limit in force.
    #[serde(rename = "limitW", skip_serializing_if = "is_empty")]
    #[schemars(with = "f64")]
    pub limit: Option<Watts>,
    /// The power limit that was asked for.
    #[serde(rename = "requestedLimitW", skip_serializing_if = "is_empty")]
    #[schemars(with = "f64")]
    pub requested_limit: Option<Watts>,
    /// The mean clock of a package's CPUs.
    #[serde(rename = "speedHz", skip_serializing_if = "is_empty")]
    pub speed: Option<Hertz>,
    /// The highest that they can have.
    #[serde(rename = "speedMaxHz", skip_serializing_if = "is_empty")]
    pub speed_max: Option<Hertz>,
    /// The highest that their settings allow.
    #[serde(rename = "speedLimitHz", skip_serializing_if = "is_empty")]
    pub speed_limit: Option<Hertz>,
    /// A GPU's clocks.
    #[serde(rename = "clockHz", skip_serializing_if = "is_empty")]
    pub clocks: Clocks,
    /// The highest that it can have.
    #[serde(rename = "clockMaxHz", skip_serializing_if = "is_empty")]
    pub clocks_max: Clocks,
    /// The highest that its settings allow.
    #[serde(rename = "clockLimitHz", skip_serializing_if = "is_empty")]
    pub clocks_limit: Clocks,
    /// How its clocks are chosen.
    #[serde(flatten)]
    pub governor: Option<Governor>,
    /// What a GPU has exchanged with the others.
    #[serde(flatten)]
    pub peer: Option<PeerTraffic>,
    /// Its own temperature.
    #[serde(rename = "temperatureC", skip_serializing_if = "is_empty")]
    #[schemars(with = "f64")]
    pub temperature: Option<Celsius>,
    /// Whether it has fallen off the bus, so that nothing of it is exported.
    #[serde(skip_serializing_if = "is_empty")]
    pub lost: bool,
}

impl Component {
    /// What a program on the node would read as its energy.
    pub(crate) fn counter(&self) -> Joules {
        self.device_energy.unwrap_or(self.energy)
    }
}

/// The kinds of [`Component`].
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ComponentKind {
    /// A CPU package.
    #[default]
    Cpu,
    /// The DRAM of one package.
    Memory,
    /// A GPU.
    Gpu,
}

impl ComponentKind {
    /// The value of `hw.type`, and how an id begins.
    pub fn name(self) -> &'static str {
        match self {
            Self::Cpu => "cpu",
            Self::Memory => "memory",
            Self::Gpu => "gpu",
        }
    }
}

/// A frequency.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Hertz(pub u64);

impl Hertz {
    /// To the nearest hertz.
    pub fn from_mhz(mhz: f64) -> Self {
        Self((mhz * 1e6).round() as u64)
    }
}

/// One figure for each of a GPU's clock domains.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Clocks {
    /// The compute units: NVIDIA's `sm`, AMD's `sclk`.
    #[serde(skip_serializing_if = "is_empty")]
    pub graphics: Option<Hertz>,
    /// NVIDIA's `mem`, AMD's `mclk`.
    #[serde(skip_serializing_if = "is_empty")]
    pub memory: Option<Hertz>,
    /// AMD's `fclk`.
    #[serde(skip_serializing_if = "is_empty")]
    pub fabric: Option<Hertz>,
    /// AMD's `socclk`.
    #[serde(skip_serializing_if = "is_empty")]
    pub soc: Option<Hertz>,
}

impl Clocks {
    pub(crate) fn by_domain(self) -> impl Iterator<Item = (&'static str, Hertz)> {
        let Self { graphics, memory, fabric, soc } = self;
        [("graphics", graphics), ("memory", memory), ("fabric", fabric), ("soc", soc)]
            .into_iter()
            .filter_map(|(domain, clock)| Some((domain, clock?)))
    }
}

/// A setting that chooses clocks.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Governor {
    /// In the driver's words, such as `powersave epp=power` or `lgc=345,1200`.
    #[serde(rename = "governorNative", skip_serializing_if = "is_empty")]
    #[schemars(with = "String")]
    pub native: Text,
    /// In words that hold for all vendors, such as `balanced`. Empty if none fits.
    #[serde(rename = "governorPreset", skip_serializing_if = "is_empty")]
    #[schemars(with = "String")]
    pub preset: Text,
}

/// Bytes on a GPU's peer links, by the ledger.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, JsonSchema)]
pub struct PeerTraffic {
    /// From other GPUs.
    #[serde(rename = "peerRxBytes", skip_serializing_if = "is_empty")]
    pub received: u64,
    /// To them.
    #[serde(rename = "peerTxBytes", skip_serializing_if = "is_empty")]
    pub sent: u64,
}
