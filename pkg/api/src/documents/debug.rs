//! The documents that both the debug routes and the debug files hold.

use std::collections::BTreeMap;

use kwatt_formats::epoch::timestamp;
use kwatt_live::SiteReport;
use kwatt_telemetry::calendar::Date;
use schemars::JsonSchema;
use serde::Serialize;

use super::model::Model;
use super::state::NodeState;

#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct Nodes<'a> {
    count: usize,
    nodes: Vec<Entry<'a>>,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "NodeEntry")]
struct Entry<'a> {
    node: &'a str,
    selected: bool,
    class: &'a str,
    known: bool,
    seen_by_api: bool,
    state: NodeState<'a>,
    model: Model<'a>,
}

/// IT energy since the start.
#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Energy<'a> {
    /// With that of removed nodes.
    total_joules: f64,
    by_node_joules: BTreeMap<&'a str, f64>,
    #[schemars(with = "Date")]
    last_updated: String,
}

pub(crate) fn nodes(site: &SiteReport) -> Nodes<'_> {
    let entries = site.nodes.iter().map(|node| Entry {
        node: &node.name,
        // A node that is not selected is not kept at all.
        selected: true,
        known: true,
        class: &node.snapshot.hardware.identity.class,
        seen_by_api: node.is_listed,
        state: NodeState::of(node),
        model: Model::of(&node.snapshot.hardware),
    });
    Nodes { count: site.nodes.len(), nodes: entries.collect() }
}

pub(crate) fn energy(site: &SiteReport) -> Energy<'_> {
    let by_node_joules = (site.nodes.iter())
        .map(|node| (node.name.as_str(), node.snapshot.meter.energy.parts.total().0))
        .collect();
    Energy {
        total_joules: site.cluster.energy.parts.total().0,
        by_node_joules,
        last_updated: timestamp(site.cluster.time).to_string(),
    }
}
