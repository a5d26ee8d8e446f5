//! The ClusterSpec document: pools of nodes that each follow a profile.
//!
//! These types mirror the YAML key for key, and their comments are what `kubectl explain` shows.
//! [`Resolver::read_cluster`](crate::Resolver) checks a document and makes nodes of it.

mod check;
mod expand;

use kwatt_formats::InputError;
use kwatt_model::{Labels, keys};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::yaml::{Document, Value};
pub(crate) use check::{Flaw, number};
pub(crate) use expand::read;

/// The only `apiVersion`.
pub const API_VERSION: &str = "sim.joulie.io/v1alpha1";
/// The only `kind`.
pub const KIND: &str = "ClusterSpec";
/// The label that names a node's cluster.
const CLUSTER_LABEL: &str = keys::CLUSTER;
/// The label that names its pool.
pub const POOL_LABEL: &str = keys::POOL;
/// The label that names its rack.
pub const RACK_LABEL: &str = "joulie.io/rack";
/// The label that names its cooling zone.
pub const ZONE_LABEL: &str = "joulie.io/cooling-zone";
/// The key of the annotation and of the taint that mark a Node as KWOK's.
pub const KWOK_KEY: &str = keys::FAKE_NODE;

/// The whole document.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ClusterSpec {
    /// [`API_VERSION`].
    pub(crate) api_version: String,
    /// [`KIND`].
    pub(crate) kind: String,
    /// The cluster's name.
    pub(crate) metadata: Metadata,
    /// What it consists of.
    pub(crate) spec: Spec,
}

impl ClusterSpec {
    /// Reads the `text` of a document, and checks only its keys and types. Errors call it `source`.
    pub fn parse(source: &str, text: &str) -> Result<Self, InputError> {
        Value::parse(source, text)?.root().typed()
    }
}

/// A cluster's name.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Metadata {
    /// A DNS label.
    pub(crate) name: String,
}

/// What a cluster consists of.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Spec {
    /// What every pool starts from.
    #[serde(default)]
    pub(crate) defaults: Defaults,
    /// The room.
    #[serde(default)]
    pub(crate) facility: Facility,
    /// Groups of equal nodes; at least one.
    pub(crate) pools: Vec<Pool>,
    /// For the tools around kwatt, which itself never reads it.
    #[schemars(extend("x-kubernetes-preserve-unknown-fields" = true))]
    pub(crate) harness: Option<serde_json::Value>,
}

/// What every pool starts from.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub(crate) struct Defaults {
    /// Whether Node objects are marked and tainted as KWOK's. They are unless this is false.
    pub(crate) kwok: Option<bool>,
    /// Labels for every node.
    pub(crate) labels: Labels,
    /// Annotations for every node.
    pub(crate) annotations: Labels,
    /// The load on every node while no workload runs.
    pub(crate) base_load: Option<BaseLoad>,
}

/// The room. What is not given comes from the environment.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub(crate) struct Facility {
    /// Its mean temperature, in degrees Celsius.
    pub(crate) ambient_c: Option<f64>,
    /// How far that swings either way.
    pub(crate) amplitude_c: Option<f64>,
    /// The hours that one swing takes.
    pub(crate) period_h: Option<f64>,
    /// Its warmer and cooler parts.
    pub(crate) cooling_zones: Vec<CoolingZone>,
}

/// A part of the room.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct CoolingZone {
    /// What pools call it.
    pub(crate) name: String,
    /// How much warmer it is than the room.
    #[serde(default)]
    pub(crate) offset_c: f64,
}

/// Equal nodes.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct Pool {
    /// A DNS label.
    pub(crate) name: String,
    /// The hardware profile of its nodes.
    pub(crate) profile: String,
    /// How many nodes it has.
    pub(crate) count: u32,
    /// What their names begin with; the pool's name unless given.
    pub(crate) prefix: Option<String>,
    /// The number in the first name.
    #[serde(default)]
    pub(crate) start_index: u32,
    /// Their rack.
    pub(crate) rack: Option<String>,
    /// The name of one of the facility's cooling zones.
    pub(crate) cooling_zone: Option<String>,
    /// Labels, over those of the defaults.
    #[serde(default)]
    pub(crate) labels: Labels,
    /// Annotations, over those of the defaults.
    #[serde(default)]
    pub(crate) annotations: Labels,
    /// Taints, after those of the profile.
    #[serde(default)]
    pub(crate) taints: Vec<Taint>,
    /// The base load, over that of the defaults, field by field.
    pub(crate) base_load: Option<BaseLoad>,
    /// Where its nodes differ from the profile.
    #[serde(default)]
    pub(crate) overrides: Overrides,
}

/// The load on every CPU and GPU while no workload runs. Numbers lie in [0, 1].
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct BaseLoad {
    /// The busy share of the CPUs.
    pub(crate) cpu_util: Option<f64>,
    /// The busy share of the GPUs.
    pub(crate) gpu_util: Option<f64>,
    /// The share of time spent waiting for memory.
    pub(crate) memory_intensity: Option<f64>,
    /// A class such as `cpu.compute_bound`.
    pub(crate) cpu_class: Option<String>,
    /// A class such as `gpu.memory_bound`.
    pub(crate) gpu_class: Option<String>,
}

/// A Kubernetes taint.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Taint {
    /// Its name.
    pub(crate) key: String,
    /// Its value, which may be empty.
    #[serde(default)]
    pub(crate) value: String,
    /// What it does.
    pub(crate) effect: TaintEffect,
}

/// What a taint does to a pod that does not tolerate it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub(crate) enum TaintEffect {
    /// Keeps it off.
    NoSchedule,
    /// Only discourages it.
    PreferNoSchedule,
    /// Keeps it off, and would evict it.
    NoExecute,
}

/// Where a pool's nodes differ from their profile.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Overrides {
    /// Whether Node Feature Discovery labels them.
    pub(crate) nfd: Option<Nfd>,
    /// How they offer their GPUs.
    pub(crate) gpus: Option<GpuOverrides>,
}

/// Whether Node Feature Discovery runs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Nfd {
    /// Nodes have its labels.
    Present,
    /// They have none of them.
    Absent,
}

/// How a pool's nodes offer their GPUs.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct GpuOverrides {
    /// Whether the driver stays loaded; only for NVIDIA.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) persistence_mode: Option<PersistenceMode>,
    /// What a pod requests.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) exposure: Option<Exposure>,
    /// The size of a MIG slice, such as `1g.12gb`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) mig_profile: Option<String>,
    /// The slices of one GPU.
    #[serde(rename = "migDevicesPerGPU")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) mig_devices_per_gpu: Option<u32>,
    /// The pods that may take turns on one GPU.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) timeslice_replicas: Option<u32>,
}

/// Whether NVIDIA's driver stays loaded while a GPU is unused.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum PersistenceMode {
    /// It does.
    Enabled,
    /// It does not.
    Disabled,
}

/// What a pod requests to get at a GPU.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Exposure {
    /// Whole devices.
    Whole,
    /// MIG slices, as `nvidia.com/gpu`.
    MigSingle,
    /// MIG slices, as `nvidia.com/mig-<profile>`.
    MigMixed,
    /// Turns on a device, as `nvidia.com/gpu.shared`.
    TimesliceRename,
    /// Turns on a device, as `nvidia.com/gpu`.
    TimesliceNorename,
    /// Nothing: devices are claimed through Dynamic Resource Allocation.
    Dra,
}

impl From<&Taint> for kwatt_model::Taint {
    fn from(taint: &Taint) -> Self {
        let effect = match taint.effect {
            TaintEffect::NoSchedule => kwatt_model::TaintEffect::NoSchedule,
            TaintEffect::PreferNoSchedule => kwatt_model::TaintEffect::PreferNoSchedule,
            TaintEffect::NoExecute => kwatt_model::TaintEffect::NoExecute,
        };
        Self { key: taint.key.clone(), value: taint.value.clone(), effect }
    }
}
