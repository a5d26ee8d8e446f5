//! From a write through the model, and back to the files.

use kwatt_model::Celsius;
use kwatt_physics::{CpuLoad, Facility, GpuLoad, Machine, Onset};

use super::*;

/// A node of this `profile` that has settled at full load after these `writes`.
fn settled(profile: &str, writes: &[(&str, &str)]) -> Node {
    let (mut node, room) = (Node::new(profile), Facility::default());
    let inlet = room.inlet(Span::ZERO, Celsius::ZERO);
    let mut machine = Machine::new(built_in(profile).host.hardware, inlet);
    node.set(writes);
    machine.set_controls(&node.drivers.controls(), Onset::Lagged);
    machine.set_cpu_load(CpuLoad { utilization: 1.0, ..CpuLoad::default() });
    let load = GpuLoad { utilization: 1.0, ..GpuLoad::default() };
    machine.set_gpu_loads(vec![load; node.sensors.gpus.len()]);
    machine.settle(inlet);
    node.sensors = machine.sensors(inlet);
    node.run(1.0);
    node
}

#[test]
fn every_profile_runs_within_its_clocks_and_limits() {
    for profile in PROFILES {
        for part in settled(profile, &[]).drivers.components() {
            let limit = part.requested_limit.unwrap_or(Watts(500.0));
            assert!((0.0..=limit.0 + 1e-6).contains(&part.power.0), "{profile}: {part:?}");
            for speed in part.speed.iter().chain(part.clocks.iter().map(|(_, speed)| speed)) {
                assert!((1.0..=speed.limit_mhz + 1e-6).contains(&speed.mhz), "{profile}: {part:?}");
            }
        }
    }
}

#[test]
fn a_limit_lowers_the_power_and_the_clock_of_its_own_device() {
    let writes = [
        ("intel-rapl:1/constraint_0_power_limit_uw", "100000000"),
        ("gpu1/power_limit_mw", "200000"),
    ];
    let node = settled(H100, &writes);
    let powers: Vec<_> = node.drivers.components().iter().map(|it| it.power.0.round()).collect();
    assert!(powers[0] > 100.0 && powers[1] == 100.0 && powers[4] > 200.0, "{powers:?}");
    assert!(node.number("policy24/scaling_cur_freq") < node.number("policy0/scaling_cur_freq"));
    assert!(node.number("gpu1/clocks_sm_mhz") < node.number("gpu0/clocks_sm_mhz"));
    node.shows(&[
        ("gpu1/power_draw_mw", "200000"),
        ("gpu1/clocks_event_reasons", "0x0000000000000004"),
    ]);
}

#[test]
fn a_policy_sets_the_clock_of_its_own_cpu() {
    let node = settled(EPYC, &[("policy130/scaling_max_freq", "1900000")]);
    node.shows(&[
        ("policy130/scaling_cur_freq", "1900000"),
        ("policy131/scaling_cur_freq", "3718066"),
        ("policy2/scaling_cur_freq", "3718066"),
    ]);
}
