//! Jobs that name a measured response to GPU caps.

use super::*;

/// How long 60 s of GPU work takes under `cap`, and what its GPU draws.
fn outcome(host: Host, behaviour: &Behaviour, cap: f64) -> (f64, f64) {
    let mut world = world_of(&[host]);
    world.set_limit(NODE, Limit::GpuCap(Watts(cap)), Onset::Immediate).unwrap();
    start(&mut world, 0, work(0, 60), behaviour, 1, 1);
    let watts = gpu_watts(&world)[0];
    let end = advance(&mut world, 10_000)[0].time;
    assert_eq!(gpu_watts(&world)[0], 30.0);
    (end.offset().as_secs(), watts)
}

#[test]
fn a_named_response_takes_the_place_of_class_and_utilisation() {
    let job = Behaviour { gpu_utilization: 0.2, ..responding_as("training") };
    for (cap, seconds, watts) in
        [(300.0, 60.0, 240.0), (210.0, 60.0 / 0.9, 180.6), (80.0, 100.0, 110.4)]
    {
        let found = outcome(measured_host(1), &job, cap);
        assert!((found.0 - seconds).abs() < 1e-5, "{found:?} under {cap} W");
        assert_close(found.1, watts);
    }
}

#[test]
fn the_class_holds_without_a_name_and_where_the_name_does_not_apply() {
    let usual = outcome(host(1), FULL, 150.0);
    assert_eq!(outcome(measured_host(1), FULL, 150.0), usual);
    assert_eq!(outcome(measured_host(1), &responding_as("other"), 150.0), usual);
    let mut shared = measured_host(1);
    shared.node.gpu_offer.sharing = GpuSharing::TimeShared(2);
    assert_eq!(shared.responses().count(), 0);
    assert_eq!(outcome(shared, &responding_as("training"), 150.0), usual);
}

#[test]
fn each_board_follows_its_own_job() {
    let mut world = world_of(&[measured_host(3)]);
    start(&mut world, 0, work(0, 60), FULL, 1, 1);
    start(&mut world, 1, work(0, 60), &responding_as("training"), 1, 1);
    assert_eq!(gpu_watts(&world)[1..], [240.0, 30.0]);
    assert!(gpu_watts(&world)[0] > 250.0);
    assert_close(advance(&mut world, 60)[1].energy.gpu.0, 240.0 * 60.0);
}
