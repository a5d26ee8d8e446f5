//! The result files of the v1 engine, as OTLP/JSON documents.

mod logs;
mod metrics;

use std::collections::BTreeMap;

use kwatt_model::{Joules, Span, Text, Time};
use kwatt_physics::Parts;
use kwatt_telemetry::otlp::Resource;

use crate::{Plan, Progress};

const CLASS: &str = "joulie.workload.class";
const PROFILE: &str = "joulie.sim.profile";

/// A run at one instant.
#[derive(Debug, Clone, Copy)]
pub struct Export<'a> {
    /// The simulator that plays it.
    pub simulator: &'a Resource,
    /// Its plan.
    pub plan: &'a Plan,
    /// Its progress.
    pub progress: &'a Progress,
    /// When it started, counted from the Unix epoch.
    pub started: Time,
    /// How long it has run.
    pub elapsed: Span,
    /// By name, each node's profile, and its energy since the run started.
    pub nodes: &'a BTreeMap<Text, (Text, Parts<Joules>)>,
}

impl Export<'_> {
    fn resource(&self) -> Resource {
        self.simulator.clone().with("joulie.sim.run.id", &self.plan.id)
    }

    fn profile_of(&self, node: &str) -> &str {
        self.nodes.get(node).map_or("", |(profile, _)| profile)
    }
}
