//! All emulated hardware at one instant. As JSON it is the answer of `/debug/emulate`.

use std::collections::BTreeMap;

use kwatt_model::{Celsius, Joules, Text, Time, Watts};
use schemars::JsonSchema;
use serde::Serialize;

use crate::{Component, ComponentKind, Event, Governor, calendar};

/// The emulated nodes, and the facility around them.
#[derive(Debug, Clone, Default, PartialEq, Serialize, JsonSchema)]
pub struct Snapshot {
    /// The number of the last tick.
    pub seq: u64,
    /// The name of the cluster spec.
    #[schemars(with = "String")]
    pub cluster: Text,
    /// When the readings were taken. Like all times here, it counts from the Unix epoch.
    #[serde(with = "calendar")]
    #[schemars(with = "calendar::Date")]
    pub time: Time,
    /// The nodes of the spec.
    pub nodes: Vec<Node>,
    /// The room.
    pub facility: Facility,
}

/// The room, with all hosts in it, emulated or not.
#[derive(Debug, Clone, Default, PartialEq, Serialize, JsonSchema)]
pub struct Facility {
    /// When its ledger began.
    #[serde(rename = "startTime", with = "calendar")]
    #[schemars(with = "calendar::Date")]
    pub start_time: Time,
    /// The air, without any zone's offset.
    #[serde(rename = "ambientC")]
    #[schemars(with = "f64")]
    pub ambient: Celsius,
    /// The draw of all hosts.
    #[serde(rename = "itPowerW")]
    #[schemars(with = "f64")]
    pub it_power: Watts,
    /// Their energy.
    #[serde(rename = "itEnergyJ")]
    #[schemars(with = "f64")]
    pub it_energy: Joules,
    /// All power over that of the hosts.
    pub pue: f64,
    /// The draw of the cooling.
    #[serde(rename = "coolingPowerW")]
    #[schemars(with = "f64")]
    pub cooling_power: Watts,
    /// Its energy.
    #[serde(rename = "coolingEnergyJ")]
    #[schemars(with = "f64")]
    pub cooling_energy: Joules,
    /// Its cooling zones.
    pub zones: Vec<CoolingZone>,
    /// Its racks.
    pub racks: Vec<Rack>,
}

/// A part of the room with air of its own.
#[derive(Debug, Clone, Default, PartialEq, Serialize, JsonSchema)]
pub struct CoolingZone {
    /// As in the spec.
    #[schemars(with = "String")]
    pub name: Text,
    /// The air that enters its nodes.
    #[serde(rename = "ambientC")]
    #[schemars(with = "f64")]
    pub ambient: Celsius,
}

/// The hosts that share a rack.
#[derive(Debug, Clone, Default, PartialEq, Serialize, JsonSchema)]
pub struct Rack {
    /// As in the spec.
    #[schemars(with = "String")]
    pub name: Text,
    /// Their draw.
    #[serde(rename = "powerW")]
    #[schemars(with = "f64")]
    pub power: Watts,
    /// Their energy.
    #[serde(rename = "energyJ")]
    #[schemars(with = "f64")]
    pub energy: Joules,
}

/// One emulated node. Empty text stands for "none".
#[derive(Debug, Clone, Default, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "EmulatedNode")]
pub struct Node {
    /// Unique in the cluster.
    #[schemars(with = "String")]
    pub name: Text,
    /// Its pool in the spec.
    #[schemars(with = "String")]
    pub pool: Text,
    /// Its hardware profile.
    #[schemars(with = "String")]
    pub profile: Text,
    /// Its rack.
    #[serde(skip_serializing_if = "is_empty")]
    #[schemars(with = "String")]
    pub rack: Text,
    /// Its cooling zone.
    #[serde(skip_serializing_if = "is_empty")]
    #[schemars(with = "String")]
    pub cooling_zone: Text,
    /// The folder of its files.
    #[schemars(with = "String")]
    pub root: Text,
    /// When its ledger began.
    #[serde(with = "calendar")]
    #[schemars(with = "calendar::Date")]
    pub start_time: Time,
    /// Whether this is its first tick in this process.
    #[serde(skip_serializing_if = "is_empty")]
    pub started: bool,
    /// Whether its tree was rendered anew, and not resumed.
    #[serde(skip_serializing_if = "is_empty")]
    pub fresh: bool,
    /// How many missing entries were added to a resumed tree.
    #[serde(skip_serializing_if = "is_empty")]
    pub added: u32,
    /// That of its NVIDIA driver.
    #[serde(skip_serializing_if = "is_empty")]
    #[schemars(with = "String")]
    pub driver_version: Text,
    /// What happened to it in the last tick. This is only shown; exports take events one by one.
    #[serde(skip_serializing_if = "is_empty")]
    pub events: Vec<Event>,
    /// Why its last tick failed.
    #[serde(rename = "err", skip_serializing_if = "is_empty")]
    #[schemars(with = "String")]
    pub error: Text,
    /// By component id, the governors that it had before its present one.
    #[serde(skip_serializing_if = "is_empty")]
    #[schemars(with = "BTreeMap<String, Vec<Governor>>")]
    pub previous_governors: BTreeMap<Text, Vec<Governor>>,
    /// The machine as a whole.
    pub host: Host,
    /// Its packages, memory and GPUs.
    pub components: Vec<Component>,
    /// Its zones under `intel-rapl`, which is what Kepler reads.
    #[serde(skip)]
    pub rapl_zones: Vec<RaplZone>,
}

impl Node {
    pub(crate) fn components_of(&self, kind: ComponentKind) -> impl Iterator<Item = &Component> {
        self.components.iter().filter(move |component| component.kind == kind)
    }
}

/// A node as the meter of its power supply sees it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, JsonSchema)]
pub struct Host {
    /// False for a virtual machine, of which no hardware metric is exported.
    pub measured: bool,
    /// Its whole draw.
    #[serde(rename = "powerW")]
    #[schemars(with = "f64")]
    pub power: Watts,
    /// Its energy, by the ledger.
    #[serde(rename = "energyJ")]
    #[schemars(with = "f64")]
    pub energy: Joules,
    /// The draw that is no component's.
    #[serde(rename = "otherW")]
    #[schemars(with = "f64")]
    pub other: Watts,
    /// The air that enters it.
    #[serde(rename = "inletC")]
    #[schemars(with = "f64")]
    pub inlet: Celsius,
}

/// One RAPL energy counter.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct RaplZone {
    /// What its `name` file holds, such as `package-0` or `dram`.
    pub name: Text,
    /// The id of the component that it belongs to.
    pub owner: Text,
    /// Its folder in `class/powercap`, such as `intel-rapl:0:1`.
    pub folder: Text,
    /// What it has counted, as if it never wrapped.
    pub energy: Joules,
}

pub(crate) fn is_empty<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
