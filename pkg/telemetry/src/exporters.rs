//! The pages of well-known Prometheus exporters, each with all nodes on it.

mod amd;
mod dcgm;
mod kepler012;
mod kepler07;
mod page;
#[cfg(test)]
mod tests;

use std::fmt::Debug;
use std::sync::Arc;

use kwatt_formats::{InputError, Variables};
use kwatt_model::Span;

use crate::{Component, ComponentKind, Node, Snapshot};
use page::Page;

const NVIDIA: &str = "nvidia";

trait Exporter: Debug + Send {
    /// Books the `interval` that ended with this snapshot. The first snapshot has none.
    fn observe(&mut self, _snapshot: &Snapshot, _interval: Option<Span>) {}

    /// Writes the page for the snapshot that was last observed.
    fn write(&self, snapshot: &Snapshot, page: &mut Page);
}

/// The exporters that `SIM_EXPORTERS` names.
///
/// Their counters move when a snapshot is [observed](Self::observe), never when a page is read.
#[derive(Debug)]
pub struct Exporters {
    served: Vec<(&'static str, Box<dyn Exporter>)>,
    last: Option<Arc<Snapshot>>,
}

impl Exporters {
    /// The content type of a page.
    pub const CONTENT_TYPE: &str = "text/plain; version=0.0.4; charset=utf-8";

    /// Reads and checks their variables.
    pub fn from_variables(variables: &Variables) -> Result<Self, InputError> {
        const LIST: &str = "SIM_EXPORTERS";
        let mut served: Vec<(_, Box<dyn Exporter>)> = vec![
            ("kepler-0.7", Box::<kepler07::Kepler>::default()),
            ("kepler-0.12", Box::new(kepler012::Kepler::from_variables(variables)?)),
            ("dcgm-4.8.4", Box::new(dcgm::Dcgm::from_variables(variables)?)),
            ("amd-dme-1.5.2", Box::new(amd::DeviceMetrics)),
        ];
        let known: Vec<_> = served.iter().map(|(name, _)| *name).collect();
        let list = variables.text(LIST).unwrap_or_default().split(',');
        let wanted: Vec<_> = list.map(str::trim).filter(|name| !name.is_empty()).collect();
        if let Some(unknown) = wanted.iter().find(|name| !known.contains(name)) {
            let (field, expected) = (format!("a name in {LIST}"), known.join(" or "));
            return Err(InputError::field("environment", &field, unknown, &expected));
        }
        served.retain(|(name, _)| wanted.contains(name));
        Ok(Self { served, last: None })
    }

    /// Whether there is none, so that no snapshot need be made for them.
    pub fn is_empty(&self) -> bool {
        self.served.is_empty()
    }

    /// Moves on to a snapshot, unless it is no later than the last. Totals add up at any pace.
    /// Kepler's watts and idle power are those of the intervals between the calls.
    pub fn observe(&mut self, snapshot: Arc<Snapshot>) {
        let interval = self.last.as_ref().map(|last| snapshot.time - last.time);
        if interval.is_none_or(|interval| interval > Span::ZERO) {
            for (_, exporter) in &mut self.served {
                exporter.observe(&snapshot, interval);
            }
            self.last = Some(snapshot);
        }
    }

    /// The Prometheus text of an exporter, if it is served. Before the first snapshot it is empty.
    pub fn page(&self, name: &str) -> Option<String> {
        let (_, exporter) = self.served.iter().find(|(served, _)| *served == name)?;
        let mut page = Page::default();
        if let Some(snapshot) = &self.last {
            exporter.write(snapshot, &mut page);
        }
        Some(page.into_text())
    }
}

/// A node's GPUs of one vendor, whether they answer or not.
fn gpus_by<'a>(node: &'a Node, vendor: &'a str) -> impl Iterator<Item = &'a Component> {
    node.components_of(ComponentKind::Gpu).filter(|gpu| gpu.vendor.eq_ignore_ascii_case(vendor))
}

/// The GPUs of one vendor that answer, on all nodes.
fn answering_gpus<'a>(
    snapshot: &'a Snapshot,
    vendor: &'a str,
) -> impl Iterator<Item = (&'a Node, &'a Component)> {
    let of_node = move |node| gpus_by(node, vendor).map(move |gpu| (node, gpu));
    snapshot.nodes.iter().flat_map(of_node).filter(|(_, gpu)| !gpu.lost)
}

/// The nodes on which Kepler finds RAPL.
fn nodes_with_rapl(snapshot: &Snapshot) -> impl Iterator<Item = &Node> {
    let has_rapl = |node: &&Node| node.components_of(ComponentKind::Cpu).any(|cpu| cpu.measured);
    snapshot.nodes.iter().filter(has_rapl)
}

fn mean_cpu_utilization(node: &Node) -> f64 {
    let packages = || node.components_of(ComponentKind::Cpu);
    packages().map(|package| package.utilization).sum::<f64>() / packages().count() as f64
}
