//! Hardware events as log records.

use std::collections::BTreeMap;

use crate::otlp::{Attribute, LogsData, Record, Resource, Scope, Severity};
use crate::{Device, Event, EventKind, Fault, Write};

const PROFILE: &str = "joulie.sim.profile";
const ERROR: &str = "error.type";

/// Adds events, each to its node's resource, which is made from `own`.
pub fn add_events(data: &mut LogsData, own: &Resource, scope: Scope, events: &[Event]) {
    let mut by_node = BTreeMap::<_, Vec<_>>::new();
    for event in events {
        by_node.entry(&event.node).or_default().push(record(event));
    }
    for (node, records) in by_node {
        data.add(&own.of_node(node), scope, &records);
    }
}

fn record(event: &Event) -> Record<'_> {
    let text = Attribute::text;
    let (severity, attributes) = match &event.kind {
        EventKind::NodeReady { profile, pool, resumed, added } => {
            let resumed = Attribute::switch("joulie.sim.tree.resumed", *resumed);
            let added = Attribute::integer("joulie.sim.tree.added", *added);
            (
                Severity::Info,
                vec![text(PROFILE, profile), text("joulie.sim.pool", pool), resumed, added],
            )
        }
        EventKind::NodeMissing { profile } => {
            (Severity::Warn, vec![text(ERROR, "node_missing"), text(PROFILE, profile)])
        }
        EventKind::ProfileMismatch { profile, node_profile } => {
            let theirs = text("joulie.sim.node.profile", node_profile);
            (Severity::Warn, vec![text(ERROR, "profile_mismatch"), text(PROFILE, profile), theirs])
        }
        EventKind::CapApplied(write) | EventKind::SettingApplied(write) => {
            (Severity::Info, of_write(write))
        }
        EventKind::CapReset(write) => (Severity::Warn, of_write(write)),
        EventKind::WriteRejected(write) => {
            let mut attributes = of_write(write);
            attributes.push(text(ERROR, &write.outcome));
            (Severity::Warn, attributes)
        }
        EventKind::FaultInjected(fault) => (Severity::Warn, of_fault(fault)),
        EventKind::FaultCleared(fault) => (Severity::Info, of_fault(fault)),
    };
    Record { time: event.time, name: event.kind.name(), severity, attributes }
}

fn of_write(write: &Write) -> Vec<Attribute<'_>> {
    let mut attributes = of_device(write.device);
    attributes.extend([
        Attribute::text("joulie.sim.file", &write.file),
        Attribute::text("joulie.sim.outcome", &write.outcome),
        Attribute::text("joulie.sim.value.written", &write.written.0),
        Attribute::text("joulie.sim.value.effective", &write.effective.0),
    ]);
    attributes
}

fn of_fault(fault: &Fault) -> Vec<Attribute<'_>> {
    let mut attributes = of_device(fault.device);
    attributes.push(Attribute::text("joulie.sim.fault.kind", &fault.kind));
    attributes
}

fn of_device<'a>(device: Option<Device>) -> Vec<Attribute<'a>> {
    match device {
        Some(Device { kind, index }) => vec![
            Attribute::shown("hw.id", format_args!("{}{index}", kind.name())),
            Attribute::text("hw.type", kind.name()),
        ],
        None => vec![Attribute::text("hw.id", "host")],
    }
}
