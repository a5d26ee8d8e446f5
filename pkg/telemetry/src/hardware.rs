//! Snapshots and events as OTLP.

mod events;
pub mod instruments;
mod node;
#[cfg(test)]
mod tests;

use std::mem;

use kwatt_model::Time;

use crate::otlp::{Document, Instrument, Metric, MetricsData, Period, Resource, Scope};
use crate::{Facility, Node, Snapshot};
pub use events::add_events;
use instruments::*;

/// A document is closed once it has passed this size, well below what receivers take.
const FULL_DOCUMENT: usize = 2 << 20;

/// The metrics of one node of `snapshot`, at that snapshot's time. `own` is the simulator.
pub fn node_metrics(own: &Resource, snapshot: &Snapshot, node: &Node) -> Document {
    let mut data = MetricsData::default();
    add_node(&mut data, &own.in_cluster(&snapshot.cluster), node, snapshot.time);
    data.finish()
}

/// The metrics of the facility and of all nodes, stamped `now`, in as many documents as it takes.
pub(crate) fn all_metrics(own: &Resource, snapshot: &Snapshot, now: Time) -> Vec<Document> {
    let (cluster, facility) = (own.in_cluster(&snapshot.cluster), &snapshot.facility);
    let (mut documents, mut data) = (Vec::new(), MetricsData::default());
    let period = Period { start: facility.start_time, end: now };
    data.add(&cluster.of_facility(), Scope::HARDWARE, period, &facility_metrics(facility));
    for node in &snapshot.nodes {
        if data.size() > FULL_DOCUMENT {
            documents.push(mem::take(&mut data).finish());
        }
        add_node(&mut data, &cluster, node, now);
    }
    documents.push(data.finish());
    documents
}

fn add_node(data: &mut MetricsData, cluster: &Resource, node: &Node, now: Time) {
    let period = Period { start: node.start_time, end: now };
    data.add(&cluster.of_node(&node.name), Scope::HARDWARE, period, &node::metrics(node));
}

fn facility_metrics(facility: &Facility) -> Vec<Metric<'_>> {
    let mut metrics = Vec::from(
        [
            (&IT_ENERGY, facility.it_energy.0),
            (&IT_POWER, facility.it_power.0),
            (&COOLING_ENERGY, facility.cooling_energy.0),
            (&COOLING_POWER, facility.cooling_power.0),
            (&FACILITY_AMBIENT, facility.ambient.0),
            (&PUE, facility.pue),
        ]
        .map(|(instrument, value)| single(instrument, &[], value)),
    );
    let [mut ambient, mut energy, mut power] =
        [&ZONE_AMBIENT, &RACK_ENERGY, &RACK_POWER].map(Metric::new);
    for zone in &facility.zones {
        ambient.put([("joulie.cooling_zone.name", zone.name.as_str())], zone.ambient.0);
    }
    for rack in &facility.racks {
        let name = [("joulie.rack.name", rack.name.as_str())];
        energy.put(name, rack.energy.0);
        power.put(name, rack.power.0);
    }
    metrics.extend([ambient, energy, power]);
    metrics
}

fn single<'a>(
    instrument: &'static Instrument,
    attributes: &[(&'a str, &'a str)],
    value: f64,
) -> Metric<'a> {
    let mut metric = Metric::new(instrument);
    metric.put(attributes.iter().copied(), value);
    metric
}
