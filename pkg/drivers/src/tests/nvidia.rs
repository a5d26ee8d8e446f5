//! The files behind NVML.

use kwatt_physics::DataPath;

use super::*;
use crate::Outcome::{Accepted, ResetPersistenceOff};
use crate::Refusal::{Malformed, OutOfRange};

const LIMIT: &str = "gpu0/power_limit_mw";
const GPU_LOCK: &str = "gpu0/locked_gpu_clocks";
const MEM_LOCK: &str = "gpu0/locked_mem_clocks";

/// The graphics and the memory clock, the performance state and the event reasons.
fn clocks(node: &Node) -> (u64, u64, String, u64) {
    let reasons = node.read("clocks_event_reasons");
    assert_eq!(reasons.len(), 18);
    let reasons = u64::from_str_radix(&reasons[2..], 16).unwrap();
    (node.number("clocks_sm_mhz"), node.number("clocks_mem_mhz"), node.read("pstate"), reasons)
}

#[test]
fn a_board_tells_what_it_is() {
    let node = Node::new(H100);
    node.shows(&[
        ("gpu1/pci_bus_id", "00000000:11:00.0"),
        ("pci_device_id", "0x232110DE"),
        ("power_default_limit_mw", "310000"),
        ("memory_total_mib", "95830"),
        ("driver_version", "590.48.01"),
        // The start of `printf n-0/1 | sha256sum`.
        ("gpu1/uuid", "GPU-fef694ff-70f8-4742-90f6-9bbf04391bbd"),
    ]);
    let supported = Node::new(L40S).read("supported_clocks");
    let lines: Vec<_> = supported.lines().collect();
    assert!(lines[0].starts_with("9001: 2520 2505 ") && lines[0].ends_with(" 225 210"));
    assert!(lines[3].starts_with("405: 645 630 "));
}

#[test]
fn settings_outside_the_boards_range_are_refused() {
    let mut node = Node::new(H100);
    node.check(&[
        (LIMIT, "199999", Err(OutOfRange), "400000"),
        (LIMIT, "400001", Err(OutOfRange), "400000"),
        (LIMIT, "250500", Ok(Accepted), "250500"),
        ("persistence_mode", "1", Err(Malformed), "Enabled"),
        (GPU_LOCK, "900,600", Err(OutOfRange), "none"),
        (MEM_LOCK, "2619,2619", Err(Refusal::UNSUPPORTED), "[N/A]"),
    ]);
    node.shows(&[("enforced_power_limit_mw", "250500")]);
    assert_eq!(node.drivers.controls().gpus[0].cap, Some(Watts(250.5)));

    let lacking = "gpus: {fieldSupport: {power.limit: '[N/A]', power.draw: '[Not Supported]'}}";
    let mut node = Node::amended(H100, lacking);
    node.check(&[(LIMIT, "250000", Err(Refusal::UNSUPPORTED), "[N/A]")]);
    node.shows(&[("power_draw_mw", "[N/A]")]);
}

#[test]
fn clocks_follow_the_load_the_cap_and_the_locks() {
    let mut node = Node::new(L40S);
    let state = |node: &Node| {
        let (gpu, component) =
            (node.drivers.controls().gpus[0], node.drivers.components().remove(4));
        (gpu.clock, gpu.data_path, component.governor.unwrap().preset)
    };
    assert_eq!(clocks(&node), (210, 405, "P8".into(), 0x1));
    node.load_gpu(1.0, 300.0);
    node.run(1.0);
    assert_eq!(clocks(&node), (2_520, 9_001, "P0".into(), 0));
    node.sensors.gpus[0].clock_under_cap = 0.8;
    node.run(1.0);
    assert_eq!(clocks(&node), (2_010, 9_001, "P0".into(), 0x4));

    node.set(&[("persistence_mode", "Enabled"), (GPU_LOCK, "600,1270")]);
    assert_eq!(clocks(&node), (1_260, 9_001, "P0".into(), 0x2));
    assert_eq!(state(&node), (0.5, DataPath::Auto, "efficient"));
    node.set(&[(GPU_LOCK, "none"), (MEM_LOCK, "405,405")]);
    assert_eq!(state(&node), (645.0 / 2_520.0, DataPath::Low, ""));
    node.set(&[(MEM_LOCK, "9001,9001")]);
    assert_eq!(state(&node), (1.0, DataPath::High, "sustained"));
    node.set(&[(GPU_LOCK, "600,1270")]);
    node.load_gpu(0.0, 40.0);
    node.run(1.0);
    assert_eq!(clocks(&node), (600, 9_001, "P0".into(), 0x3));
}

#[test]
fn without_persistence_an_idle_gpu_forgets_its_settings() {
    let mut node = Node::new(L40S);
    node.load_gpu(1.0, 300.0);
    node.set(&[(LIMIT, "200000"), (GPU_LOCK, "600,600")]);
    node.run(1.0);
    assert_eq!(node.drivers.take_controls().unwrap().gpus[0].cap, Some(Watts(200.0)));
    node.take_changed();

    node.load_gpu(0.0, 40.0);
    node.run(1.0);
    node.run(1.0);
    let events = node.drivers.take_events();
    let told = events.iter().map(|it| (it.result, it.is_power_limit, &*it.written, &*it.effective));
    let reset = Ok(ResetPersistenceOff);
    assert!(told.eq([(reset, true, "200000", "350000"), (reset, false, "600,600", "none")]));
    assert_eq!(node.drivers.take_controls().unwrap().gpus[0].cap, Some(Watts(350.0)));
    assert!(node.take_changed().contains(&node.file(LIMIT)));
}

#[test]
fn the_draw_is_the_mean_of_the_last_second() {
    let mut node = Node::new(H100);
    node.load_gpu(0.0, 100.0);
    (0..4).for_each(|_| node.run(0.4));
    node.load_gpu(1.0, 300.0);
    node.run(0.25);
    node.shows(&[("power_draw_mw", "150000"), ("power_instant_mw", "300000")]);
    node.run(1.0);
    node.shows(&[("power_draw_mw", "300000"), ("total_energy_mj", "535000")]);
    // Observations that lie this far apart tell nothing of the last second.
    node.sensors.gpus[0].reading.average_power = Watts(290.0);
    node.run(10.0);
    node.shows(&[("power_draw_mw", "290000")]);
}
