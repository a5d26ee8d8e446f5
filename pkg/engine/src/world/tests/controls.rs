//! Nodes with governors, and devices that are set one by one.

use kwatt_physics::{
    DataPath, Governor, GpuControls, PackageLimits, PeerLink, Policy, ReceiverGate, Sensors,
};

use super::*;

fn world_with(governor: Governor, gpus: u32) -> World {
    world_of(&[altered(host(gpus), |hardware| {
        hardware.cpu.scaling = scaling(governor);
        let gate = Some(ReceiverGate { slow: 0.25, middle: 0.5, middle_pairs: 0.0 });
        hardware.gpu.peer_link = Some(PeerLink { bytes_per_second: 1e9, gate });
        hardware.gpu.clocks.held_path = Watts(10.0);
    })])
}

fn control(world: &mut World, controls: Controls) -> Sensors {
    world.set_controls(NODE, &controls, Onset::Lagged).unwrap();
    world.sensors(NODE).unwrap()
}

fn on_gpus(gpus: &[GpuControls]) -> Controls {
    Controls { gpus: gpus.into(), ..Controls::default() }
}

/// How long the only job takes, where [`FULL`] loses 0.8625 + 0.11 · 0.12 + 0.0275 · 0.05 of what
/// the clock loses above the knee.
fn seconds_at(clock: f64) -> f64 {
    100.0 / (1.0 - (1.0 - clock) * 0.877_075)
}

#[track_caller]
fn assert_ends_after(world: &mut World, seconds: f64) {
    let end = advance(world, 10_000)[0].time.offset().as_secs();
    assert!((end - seconds).abs() < 1e-5, "{end} s, expected {seconds} s");
}

#[test]
fn a_limit_on_one_package_leaves_the_other_alone_and_slows_the_job() {
    let mut world = world_with(Governor::Performance, 0);
    start(&mut world, 0, work(100, 0), FULL, 16, 0);
    let limits = PackageLimits { sustained: Some(Watts(150.0)), settling: None, instant: None };
    let sensors = control(&mut world, Controls { packages: vec![limits], ..Controls::default() });
    let watts: Vec<_> = sensors.packages.iter().map(|it| it.reading.power.0).collect();
    assert_eq!(watts, [150.0, 210.0]);
    let clock = (110.0_f64 / 170.0).powf(1.0 / 1.43);
    assert_close(sensors.packages[0].cpus[0].mhz, 3_200.0 * clock);

    advance(&mut world, 50);
    let energies = world.sensors(NODE).unwrap().packages.into_iter().map(|it| it.energy.0);
    assert_eq!(energies.collect::<Vec<_>>(), [7_500.0, 10_500.0]);
    assert_close(world.energy().parts.cpu.0, 18_000.0);
    assert_ends_after(&mut world, seconds_at((1.0 + clock) / 2.0));
}

#[test]
fn a_sustained_limit_settles_and_an_instant_one_binds_at_once() {
    let mut world = world_with(Governor::Performance, 0);
    start(&mut world, 0, work(100, 0), FULL, 16, 0);
    let limit = |sustained, instant| {
        let limits = PackageLimits { sustained, settling: Some(Span::from_secs(2)), instant };
        Controls { packages: vec![limits; 2], ..Controls::default() }
    };
    world.set_controls(NODE, &limit(Some(Watts(200.0)), None), Onset::Immediate).unwrap();
    let sensors = control(&mut world, limit(Some(Watts(100.0)), Some(Watts(180.0))));
    assert_eq!(sensors.packages[1].reading.power, Watts(180.0));
    advance(&mut world, 2);
    let power = world.sensors(NODE).unwrap().packages[1].reading.power;
    assert_close(power.0, 100.0 + 100.0 / std::f64::consts::E);
}

#[test]
fn a_governor_raises_only_the_cpus_that_a_job_keeps_busy() {
    let mut world = world_with(Governor::Autonomous { preference: 128 }, 0);
    start(&mut world, 0, work(100, 0), FULL, 5, 0);
    let package = world.sensors(NODE).unwrap().packages.remove(1);
    let cpus: Vec<_> = package.cpus.into_iter().map(|it| (it.cpus, it.busy, it.mhz)).collect();
    assert_eq!(cpus, [(0..2, 1.0, 2_800.0), (2..3, 0.5, 2_000.0), (3..8, 0.0, 1_200.0)]);
    let (busy, clock) = (5.0_f64 / 16.0, 1_700.0_f64 / 3_200.0);
    assert_close(2.0 * package.reading.power.0, 80.0 + 340.0 * busy.powf(1.15) * clock.powf(1.43));
    assert_ends_after(&mut world, seconds_at(2_800.0 / 3_200.0));
}

#[test]
fn a_policy_slows_only_the_job_on_its_cpus() {
    let mut world = world_with(Governor::Performance, 0);
    let mut policies = vec![PERFORMANCE; 8];
    policies[..4].fill(Policy { max_mhz: 2_400.0, ..PERFORMANCE });
    control(&mut world, Controls { policies: vec![policies; 2], ..Controls::default() });
    start(&mut world, 0, work(100, 0), FULL, 8, 0);
    start(&mut world, 1, work(100, 0), FULL, 8, 0);
    let speeds = |world: &World, key| {
        50.0 / (100.0 - world.job(JobKey(key)).unwrap().work_left.cpu.as_secs())
    };
    advance(&mut world, 50);
    assert!((100.0 * speeds(&world, 0) - seconds_at(0.75)).abs() < 1e-4);
    assert!((speeds(&world, 1) - 1.0).abs() < 1e-6);
}

#[test]
fn a_gpu_follows_its_own_cap_clock_and_data_path() {
    let mut world = world_with(Governor::Performance, 4);
    start(&mut world, 0, work(0, 100), FULL, 1, 3);
    let usual = GpuControls::default();
    let gpus = [
        GpuControls { cap: Some(Watts(200.0)), ..usual },
        GpuControls { clock: 0.7, ..usual },
        usual,
        GpuControls { data_path: DataPath::High, ..usual },
    ];
    control(&mut world, on_gpus(&gpus));
    let dynamic = 270.0 * (0.88 + 0.12 * 0.65);
    let expected = [200.0, 30.0 + dynamic * 0.7_f64.powf(1.5), 30.0 + dynamic, 40.0];
    gpu_watts(&world).into_iter().zip(expected).for_each(|(it, watts)| assert_close(it, watts));
    assert_close(world.node(NODE).unwrap().gpus[1].throughput, 0.88 * 0.7 + 0.12);
}

#[test]
fn a_job_stands_still_while_its_gpu_is_lost() {
    let mut world = world_with(Governor::Performance, 1);
    start(&mut world, 0, work(0, 100), FULL, 1, 1);
    control(&mut world, on_gpus(&[GpuControls { is_lost: true, ..GpuControls::default() }]));
    assert_eq!((advance(&mut world, 500).len(), gpu_watts(&world)), (0, vec![30.0]));
    control(&mut world, Controls::default());
    assert_ends_after(&mut world, 600.0);
}

#[test]
fn a_slow_receiver_holds_up_the_ring() {
    let mut world = world_with(Governor::Performance, 3);
    start(&mut world, 0, work(0, 100), &Behaviour { peer_intensity: 0.5, ..*FULL }, 1, 3);
    let awake = GpuControls { data_path: DataPath::High, ..GpuControls::default() };
    control(&mut world, on_gpus(&[awake, awake, GpuControls::default()]));
    advance(&mut world, 10);
    let gpus = world.sensors(NODE).unwrap().gpus;
    let bytes: Vec<_> = gpus.iter().map(|it| [it.peer_sent, it.peer_received]).collect();
    assert_eq!(bytes, [[5e9, 5e9], [2.5e9, 5e9], [5e9, 2.5e9]]);
    assert_ends_after(&mut world, 100.0 * (0.5 + 0.5 / 0.5));
}

#[test]
fn a_node_without_cooling_throttles_until_it_is_repaired() {
    let mut world = world_with(Governor::Performance, 0);
    world.set_facility(Facility { amplitude: kwatt_model::Celsius::ZERO, ..Facility::default() });
    start(&mut world, 0, work(9_000, 0), FULL, 16, 0);
    control(&mut world, Controls { cooling_has_failed: true, ..Controls::default() });
    advance(&mut world, 300);
    let hot = world.sensors(NODE).unwrap().packages[0].reading;
    assert!((hot.temperature.0 - 91.0).abs() < 0.1 && (hot.throttle - 0.5).abs() < 0.01, "{hot:?}");
    let repaired = control(&mut world, Controls::default()).packages[0].reading;
    assert_eq!((repaired.throttle, repaired.power), (0.0, Watts(210.0)));
}
