//! The metrics of one node: only what a collector on it could measure.

use super::instruments::*;
use super::single;
use crate::otlp::Metric;
use crate::{Component, ComponentKind, Governor, Node};

const LIMIT_TYPE: &str = "hw.limit_type";
const DOMAIN: &str = "joulie.hw.clock.domain";

type Pair<'a> = (&'a str, &'a str);

pub(super) fn metrics(node: &Node) -> Vec<Metric<'_>> {
    if !node.host.measured {
        return Vec::new();
    }
    let of_host = [
        (&HOST_ENERGY, node.host.energy.0),
        (&HOST_POWER, node.host.power.0),
        (&HOST_AMBIENT, node.host.inlet.0),
    ];
    let parts: Vec<_> = node.components.iter().filter(|part| !part.lost).collect();
    (of_host.into_iter())
        .map(|(instrument, value)| single(instrument, &[("hw.id", "host")], value))
        .chain(sensors(&parts))
        .chain(cpu_speeds(&parts))
        .chain(gpu_speeds(&parts))
        .chain(gpu_work(&parts))
        .chain([power_limits(&parts), governors(node, &parts)])
        .collect()
}

fn sensors<'a>(parts: &[&'a Component]) -> [Metric<'a>; 3] {
    let [mut energy, mut power, mut heat] = [&ENERGY, &POWER, &TEMPERATURE].map(Metric::new);
    for part in parts {
        let place =
            || kind(part).chain(known([("hw.name", &part.name), ("hw.parent", &part.parent)]));
        if part.measured {
            energy.put(place(), part.energy.0);
            power.put(place(), part.power.0);
        }
        if let Some(temperature) = part.temperature {
            heat.put(place(), temperature.0);
        }
    }
    [energy, power, heat]
}

fn cpu_speeds<'a>(parts: &[&'a Component]) -> [Metric<'a>; 2] {
    let [mut speeds, mut limits] = [&CPU_SPEED, &CPU_SPEED_LIMIT].map(Metric::new);
    for part in parts {
        if let Some(speed) = part.speed {
            speeds.put(identity(part), speed.0 as f64);
        }
        for (name, limit) in [("max", part.speed_max), ("throttled", part.speed_limit)] {
            if let Some(limit) = limit {
                limits.put(identity(part).chain([(LIMIT_TYPE, name)]), limit.0 as f64);
            }
        }
    }
    [speeds, limits]
}

fn gpu_speeds<'a>(parts: &[&'a Component]) -> [Metric<'a>; 2] {
    let [mut speeds, mut limits] = [&GPU_SPEED, &GPU_SPEED_LIMIT].map(Metric::new);
    for part in parts {
        for (domain, clock) in part.clocks.by_domain() {
            speeds.put(make(part).chain([(DOMAIN, domain)]), clock.0 as f64);
        }
        for (name, clocks) in [("max", part.clocks_max), ("throttled", part.clocks_limit)] {
            for (domain, clock) in clocks.by_domain() {
                let which = [(DOMAIN, domain), (LIMIT_TYPE, name)];
                limits.put(make(part).chain(which), clock.0 as f64);
            }
        }
    }
    [speeds, limits]
}

fn gpu_work<'a>(parts: &[&'a Component]) -> [Metric<'a>; 2] {
    let [mut utilization, mut io] = [&GPU_UTILIZATION, &GPU_IO].map(Metric::new);
    for gpu in parts.iter().filter(|part| part.kind == ComponentKind::Gpu) {
        utilization.put(identity(gpu).chain([("hw.gpu.task", "general")]), gpu.utilization);
        let Some(peer) = gpu.peer else { continue };
        for (direction, bytes) in [("receive", peer.received), ("transmit", peer.sent)] {
            let way = [("network.io.direction", direction), ("joulie.hw.gpu.io.path", "peer")];
            io.put(identity(gpu).chain(way), bytes as f64);
        }
    }
    [utilization, io]
}

fn power_limits<'a>(parts: &[&'a Component]) -> Metric<'a> {
    let mut limits = Metric::new(&POWER_LIMIT);
    for part in parts {
        for (state, limit) in [("requested", part.requested_limit), ("enforced", part.limit)] {
            if let Some(limit) = limit {
                limits.put(kind(part).chain([("joulie.hw.limit.state", state)]), limit.0);
            }
        }
    }
    limits
}

fn governors<'a>(node: &'a Node, parts: &[&'a Component]) -> Metric<'a> {
    let mut states = Metric::new(&GOVERNOR);
    for part in parts {
        let mut put = |Governor { native, preset }: &'a Governor, value| {
            let state = [
                ("joulie.hw.governor.preset", preset.as_str()),
                ("joulie.hw.governor.native", native),
            ];
            states.put(kind(part).chain(state), value);
        };
        let present = part.governor.as_ref();
        present.into_iter().for_each(|governor| put(governor, 1.0));
        let previous = node.previous_governors.get(&part.id).into_iter().flatten();
        previous.filter(|it| Some(*it) != present).for_each(|governor| put(governor, 0.0));
    }
    states
}

fn kind(part: &Component) -> impl Iterator<Item = Pair<'_>> {
    [("hw.id", part.id.as_str()), ("hw.type", part.kind.name())].into_iter()
}

fn make(part: &Component) -> impl Iterator<Item = Pair<'_>> {
    known([("hw.id", &part.id), ("hw.vendor", &part.vendor), ("hw.model", &part.model)])
}

fn identity(part: &Component) -> impl Iterator<Item = Pair<'_>> {
    make(part).chain(known([("hw.name", &part.name)]))
}

fn known<'a, const N: usize>(pairs: [Pair<'a>; N]) -> impl Iterator<Item = Pair<'a>> {
    pairs.into_iter().filter(|(_, value)| !value.is_empty())
}
