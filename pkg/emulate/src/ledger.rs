//! The JSON files from which a restart carries on.

use std::collections::BTreeMap;

use kwatt_drivers::{Device, Drivers, Saved};
use kwatt_formats::InputError;
use kwatt_model::{Joules, Text, Time};
use kwatt_physics::Parts;
use kwatt_telemetry::calendar;
use kwatt_tree::{Root, TreeError};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::StartError;

pub(crate) const SCHEMA_VERSION: u32 = 1;

/// `<node>/state/hwemu.json`, which tells whose tree this is.
#[derive(Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Marker {
    pub(crate) node: Text,
    pub(crate) profile: Text,
    pub(crate) profile_digest: Text,
}

/// `<node>/state/ledger.json`.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct NodeLedger {
    schema_version: u32,
    pub(crate) node: Text,
    #[serde(with = "calendar")]
    pub(crate) start_time: Time,
    host_j: Joules,
    components_j: BTreeMap<String, Joules>,
    #[serde(rename = "gpuIO")]
    gpu_io: BTreeMap<String, Traffic>,
    /// If so, any plain files beside it are out of date.
    pub(crate) uses_fuse: bool,
    /// What a restart reads. The figures above are for others.
    pub(crate) drivers: Saved,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Traffic {
    peer_rx_bytes: u64,
    peer_tx_bytes: u64,
}

impl NodeLedger {
    pub(crate) fn new(node: Text, start_time: Time, uses_fuse: bool, drivers: &Drivers) -> Self {
        let components = drivers.components();
        let gpus = components.iter().filter(|it| matches!(it.device, Device::Gpu(_)));
        let traffic = gpus.map(|gpu| {
            let traffic =
                Traffic { peer_rx_bytes: gpu.peer_received, peer_tx_bytes: gpu.peer_sent };
            (gpu.device.to_string(), traffic)
        });
        Self {
            schema_version: SCHEMA_VERSION,
            node,
            start_time,
            host_j: drivers.host_energy(),
            components_j: components.iter().map(|it| (it.device.to_string(), it.energy)).collect(),
            gpu_io: traffic.collect(),
            uses_fuse,
            drivers: drivers.save(),
        }
    }
}

/// `facility-ledger.json`.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct FacilityLedger {
    pub(crate) schema_version: u32,
    pub(crate) cluster: Text,
    #[serde(with = "calendar")]
    pub(crate) start_time: Time,
    pub(crate) it_j: Joules,
    pub(crate) it_parts_j: Parts<Joules>,
    pub(crate) cooling_j: Joules,
    pub(crate) racks_j: BTreeMap<Text, Joules>,
}

/// One of these files, if it exists.
pub(crate) fn read<T: DeserializeOwned>(root: &Root, path: &str) -> Result<Option<T>, StartError> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Versioned {
        schema_version: u32,
    }
    let Some(json) = root.read(path)? else { return Ok(None) };
    let path = root.path().join(path);
    let damaged = |error| InputError::new(path.display(), format_args!("is damaged ({error})"));
    let Versioned { schema_version } = serde_json::from_slice(&json).map_err(damaged)?;
    if schema_version != SCHEMA_VERSION {
        let problem = format_args!("schemaVersion is {schema_version}, expected {SCHEMA_VERSION}");
        return Err(InputError::new(path.display(), problem).into());
    }
    Ok(serde_json::from_slice(&json).map_err(damaged)?)
}

pub(crate) fn text(ledger: &impl Serialize) -> String {
    serde_json::to_string(ledger).expect("a ledger's keys are text or numbers") + "\n"
}

pub(crate) fn write(root: &Root, path: &str, ledger: &impl Serialize) -> Result<(), TreeError> {
    root.replace(path, text(ledger).as_bytes(), 0o644)
}
