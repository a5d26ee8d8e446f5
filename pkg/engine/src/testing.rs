//! Hardware, jobs and checks that the tests share.

use std::sync::Arc;

use kwatt_model::{
    Behaviour, Bytes, Celsius, Cores, CpuClass, GpuClass, GpuOffer, Joules, Node, Resources,
    ResponseId, Span, Watts,
};
use kwatt_physics::{
    CapResponse, CurvePoint, Governor, Hardware, Host, Policy, Rating, Scaling, ThrottleBand,
};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use crate::Ledger;

pub(crate) const GPU: &str = "nvidia.com/gpu";
pub(crate) const PERFORMANCE: Policy =
    Policy { governor: Governor::Performance, min_mhz: 1_200.0, max_mhz: 3_200.0, boost: true };

/// A generic server of 16 cores, whose settings take hold at once.
pub(crate) fn host(gpus: u32) -> Host {
    let mut hardware = Hardware { gpu_count: gpus, ..Hardware::default() };
    (hardware.cpu.ramp, hardware.cpu.cap.settling, hardware.gpu.cap.settling) = Default::default();
    let cores = Cores::whole(16);
    let node = Node {
        cores,
        allocatable: Resources { cores, memory: Bytes::UNLIMITED, gpus },
        gpu_offer: GpuOffer {
            resource: if gpus > 0 { GPU } else { "" }.into(),
            ..GpuOffer::default()
        },
        ..Node::default()
    };
    Host { node, hardware: Arc::new(hardware), inlet_offset: Celsius::ZERO }
}

pub(crate) fn altered(mut host: Host, alter: impl FnOnce(&mut Hardware)) -> Host {
    alter(Arc::make_mut(&mut host.hardware));
    host
}

/// A [`host`] that has the response `training`, which draws 110.4 W under any cap up to 120 W.
pub(crate) fn measured_host(gpus: u32) -> Host {
    let response = CapResponse {
        natural: Watts(240.0),
        peak: Watts(300.0),
        floor: Watts(120.0),
        lowest_cap: Watts(100.0),
        loss: 0.4,
        loss_gamma: 2.0,
        fill_gamma: 1.0,
    };
    altered(host(gpus), |it| it.gpu.responses = [(ResponseId::of("training"), response)].into())
}

/// Full load that names this response.
pub(crate) fn responding_as(name: &str) -> Behaviour {
    Behaviour { gpu_response: Some(ResponseId::of(name)), ..Behaviour::FULL_LOAD }
}

/// The clocks of a [`host`] under this governor.
pub(crate) fn scaling(governor: Governor) -> Option<Box<Scaling>> {
    Some(Box::new(Scaling {
        cpus_per_socket: 8,
        initial: Policy { governor, ..PERFORMANCE },
        table_mhz: Vec::new(),
        preference_gain: 1.0,
        preference_drop: 0.2,
    }))
}

/// Nodes with every effect that makes power hard to add up: curves, slow lags, throttling and
/// governors.
pub(crate) fn any_hosts() -> impl Strategy<Value = Vec<Host>> {
    let one =
        (0..3_u32, any::<[bool; 5]>()).prop_map(|(pairs, [curve, lags, hot, dram, governed])| {
            altered(host(2 * pairs), |Hardware { cpu, gpu, platform, identity, .. }| {
                identity.family = format!("{pairs} {curve}");
                if curve {
                    let point = |(load, watts)| CurvePoint { load, power: Watts(watts) };
                    cpu.curve = [(0.0, 100.0), (0.2, 300.0), (1.0, 500.0)].map(point).into();
                    cpu.rating = Rating::Tdp(Watts(450.0));
                }
                if lags {
                    [cpu.ramp, cpu.cap.settling, gpu.cap.settling] = [3, 7, 2].map(Span::from_secs);
                }
                if hot {
                    let band = Some(ThrottleBand { start: Celsius(40.0), full: Celsius(90.0) });
                    (cpu.thermal.throttle, gpu.thermal.throttle) = (band, band);
                }
                if governed {
                    cpu.scaling = scaling(Governor::Autonomous { preference: 128 });
                }
                *platform = Watts(if dram { 16.0 } else { 0.0 });
            })
        });
    prop::collection::vec(one, 1..5)
}

pub(crate) fn any_behaviour() -> impl Strategy<Value = Behaviour> {
    let classes = (select(&CpuClass::ALL[..]), select(&GpuClass::ALL[..]));
    (classes, select(&[0.0, 0.3, 1.0][..]), 0.0..=1.0).prop_map(
        |((cpu, gpu), cpu_utilization, gpu_utilization)| Behaviour {
            cpu_utilization,
            gpu_utilization,
            ..Behaviour::typical(cpu, gpu, true)
        },
    )
}

pub(crate) fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(2026),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

#[track_caller]
pub(crate) fn assert_close(found: f64, expected: f64) {
    assert!(
        (found - expected).abs() <= 1e-9 * expected.abs().max(1.0),
        "found {found}, expected {expected}"
    );
}

/// Jobs + idle + switching = nodes = cluster.
#[track_caller]
pub(crate) fn assert_adds_up(jobs: Joules, nodes: Ledger, cluster: Ledger) {
    assert_close((jobs + nodes.idle + nodes.switching).0, nodes.parts.total().0);
    assert_close((jobs + cluster.idle + cluster.switching).0, cluster.parts.total().0);
    assert_close(jobs.0, cluster.jobs.0);
    assert_close(nodes.parts.cpu.0, cluster.parts.cpu.0);
    assert_close(nodes.parts.gpu.0, cluster.parts.gpu.0);
    assert_close(nodes.parts.platform.0, cluster.parts.platform.0);
    assert!(nodes.idle.0 >= -1e-9 * nodes.parts.total().0, "jobs were charged more than was used");
}
