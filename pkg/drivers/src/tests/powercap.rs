//! The limits and counters of RAPL and HSMP.

use kwatt_physics::PackageLimits;
use kwatt_tree::Errno;

use super::*;
use crate::Device;
use crate::Outcome::{Accepted, Clamped, Quantized};
use crate::Refusal::{Driver, OutOfRange};

const PL1: &str = "intel-rapl:1/constraint_0_power_limit_uw";
const WINDOW: &str = "intel-rapl:1/constraint_0_time_window_us";

/// The sustained and the instant limit of each package.
fn limits(node: &Node) -> Vec<[Option<f64>; 2]> {
    let watts = |it: &PackageLimits| [it.sustained, it.instant].map(|limit| limit.map(|w| w.0));
    node.drivers.controls().packages.iter().map(watts).collect()
}

#[test]
fn a_limit_is_cut_and_wrapped_and_binds_only_up_to_its_maximum() {
    let mut node = Node::new(XEON);
    node.check(&[
        (PL1, "100100000", Ok(Quantized), "100000000"),
        (PL1, "4196000000", Ok(Quantized), "100000000"),
        (PL1, "-1", Err(OutOfRange), "100000000"),
        ("intel-rapl:0:0/constraint_0_power_limit_uw", "1000000", Err(Driver(Errno::NoData)), "0"),
        ("intel-rapl:0/constraint_0_power_limit_uw", "300000000", Ok(Accepted), "300000000"),
    ]);
    assert_eq!(limits(&node), [[Some(165.0), Some(198.0)], [Some(100.0), Some(198.0)]]);
}

#[test]
fn a_write_is_told_once_and_so_are_the_controls_that_it_changes() {
    let mut node = Node::new(XEON);
    assert!(node.drivers.take_controls().is_some());
    let event = Event {
        device: Device::Cpu(1),
        file: format!("sys/devices/virtual/powercap/intel-rapl/{PL1}"),
        is_power_limit: true,
        result: Ok(Quantized),
        written: "90000001".to_owned(),
        effective: "90000000".to_owned(),
    };
    assert_eq!(node.write(PL1, "90000001"), event);
    assert!(node.drivers.take_controls().is_some());
    // As libpowercap does, with whatever follows the string in its buffer.
    assert_eq!(node.drivers.write(node.file(PL1), b"90000000\0\x7f\xff"), Ok(()));
    assert_eq!(node.drivers.take_controls(), None);
}

#[test]
fn a_window_is_cut_to_the_register_and_becomes_the_time_constant() {
    let mut node = Node::new(XEON);
    node.check(&[
        (WINDOW, "0", Err(OutOfRange), "999424"),
        (WINDOW, "1", Ok(Quantized), "976"),
        (WINDOW, "1000000", Ok(Quantized), "999424"),
        (WINDOW, "10000000", Ok(Quantized), "9994240"),
    ]);
    let settling = |node: &Node| node.drivers.controls().packages[1].settling;
    assert_eq!(settling(&node), Some(Span::from_micros(9_994_240)));
    let mut node = Node::amended(XEON, "physics: {rapl: {settleTau: 2s}}");
    node.set(&[(WINDOW, "10000000")]);
    assert_eq!(settling(&node), None);
}

#[test]
fn disabling_a_zone_or_all_of_them_lifts_the_limits() {
    let mut node = Node::new(XEON);
    node.check(&[
        ("intel-rapl:0/enabled", "2", Err(OutOfRange), "1"),
        ("intel-rapl:0/enabled", "0", Ok(Accepted), "0"),
        ("intel-rapl:0:0/enabled", "1", Err(Refusal::ReadOnly), "0"),
    ]);
    assert_eq!(limits(&node), [[None, None], [Some(165.0), Some(198.0)]]);
    node.set(&[("intel-rapl/enabled", "0")]);
    assert_eq!(limits(&node), [[None, None]; 2]);
}

#[test]
fn the_lowest_die_limit_counts_times_the_dies() {
    let mut node = Node::new("intel-xeon-2s-multidie");
    node.shows(&[
        ("intel-rapl:1/name", "package-0-die-1"),
        ("intel-rapl:2/name", "package-1-die-0"),
    ]);
    node.set(&[(PL1, "150000000")]);
    assert_eq!(limits(&node), [[Some(300.0), Some(480.0)], [Some(400.0), Some(480.0)]]);
}

#[test]
fn the_platform_lies_between_the_packages_and_its_limit_never_binds() {
    let mut node = Node::new("intel-xeon6-2s-tpmi");
    node.shows(&[("intel-rapl:1/name", "psys"), ("intel-rapl:2/name", "package-1")]);
    node.set(&[(PL1, "1000000"), ("intel-rapl:1/enabled", "1")]);
    node.set(&[("intel-rapl:2/constraint_2_power_limit_uw", "200000000")]);
    assert_eq!(limits(&node), [[Some(350.0), Some(420.0)], [Some(350.0), Some(200.0)]]);
}

#[test]
fn each_zone_counts_its_part() {
    let cases = [
        (XEON, [("0", 100.0), ("1", 60.0), ("1:0", 8.0)]),
        (EPYC, [("0", 100.0), ("0:0", 70.0), ("1:0", 42.0)]),
        ("intel-xeon-2s-multidie", [("1", 50.0), ("2", 30.0), ("3:0", 8.0)]),
        ("intel-xeon-2s-psys", [("1", 191.0), ("2", 60.0), ("2:0", 8.0)]),
    ];
    for (profile, zones) in cases {
        let mut node = Node::new(profile);
        let count = |node: &Node, zone| node.number(&format!("intel-rapl:{zone}/energy_uj")) as f64;
        let before = zones.map(|(zone, _)| count(&node, zone));
        node.draw(0, 100.0);
        node.draw(1, 60.0);
        node.run(1.0);
        for ((zone, joules), before) in zones.into_iter().zip(before) {
            let counted = (count(&node, zone) - before) / 1e6;
            assert!((counted - joules).abs() < 1e-4, "{profile} {zone}: {counted}");
        }
    }
}

#[test]
fn a_counter_wraps_at_its_range_from_a_seed_of_its_own() {
    let mut node = Node::new(XEON);
    let range = node.number("intel-rapl:0/max_energy_range_uj");
    let mut last = node.number("intel-rapl:0/energy_uj");
    assert_eq!(range, 262_143_328_850);
    assert_ne!(last, node.number("intel-rapl:1/energy_uj"));
    let other = Node {
        drivers: Drivers::new(Arc::clone(node.drivers.blueprint()), "n-1"),
        ..node.restarted()
    };
    assert_ne!(last, other.number("intel-rapl:0/energy_uj"));

    node.draw(0, 100.0);
    let (mut wraps, mut sum) = (0, 0);
    for _ in 0..30 {
        node.run(100.0);
        let now = node.number("intel-rapl:0/energy_uj");
        wraps += u64::from(now < last);
        sum += if now < last { now + range - last } else { now - last };
        last = now;
    }
    assert!(wraps > 0 && sum.abs_diff(300_000_000_000) < 200, "{wraps} {sum}");
    assert_eq!(node.drivers.rapl_zones().next().unwrap().energy.0, 300_000.0);
}

#[test]
fn hsmp_takes_milliwatts_up_to_its_maximum() {
    let (mut node, cap) = (Node::new("amd-epyc-2s-hsmp"), "hwmon1/power1_cap");
    node.check(&[
        (cap, "900000000", Ok(Clamped), "400000000"),
        (cap, "250000999", Ok(Quantized), "250000000"),
        (cap, "-1", Err(OutOfRange), "250000000"),
    ]);
    assert_eq!(limits(&node), [[Some(400.0), None], [Some(250.0), None]]);
    node.draw(1, 123.4564);
    node.run(1.0);
    node.shows(&[("hwmon1/name", "amd_hsmp_hwmon"), ("hwmon1/power1_input", "123456000")]);
}

#[test]
fn intel_gpus_refuse_no_number() {
    let (mut node, max) = (Node::new(FLEX), "hwmon2/power1_max");
    node.check(&[
        (max, "999000000", Ok(Clamped), "150000000"),
        (max, "-5", Ok(Clamped), "40000000"),
        (max, "100130000", Ok(Quantized), "100125000"),
    ]);
    assert_eq!(node.drivers.controls().gpus[0].cap, Some(Watts(100.125)));
    node.check(&[(max, "0", Ok(Accepted), "0")]);
    assert_eq!(node.drivers.controls().gpus[0].cap, None);

    let mut node = Node::amended(FLEX, "gpus: {intel: {driver: xe}}");
    node.load_gpu(1.0, 120.0);
    node.run(2.0);
    node.shows(&[("hwmon2/name", "xe"), ("hwmon2/energy2_input", "240000000")]);
}
