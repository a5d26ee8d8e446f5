//! The write rules of cpufreq and of the uncore.

use kwatt_physics::{Governor, Policy};
use kwatt_tree::Errno;

use super::*;
use crate::Outcome::{Accepted, Clamped, Quantized, Resolved};
use crate::Refusal::{Driver, Malformed, OutOfRange};

const MIN: &str = "policy0/scaling_min_freq";
const MAX: &str = "policy0/scaling_max_freq";
const GOVERNOR: &str = "policy0/scaling_governor";
const SPEED: &str = "policy0/scaling_setspeed";
const EPP: &str = "policy0/energy_performance_preference";
const CEILING: &str = "policy0/cpuinfo_max_freq";

fn first(node: &Node) -> Policy {
    node.drivers.controls().policies[0][0]
}

#[test]
fn clocks_are_clamped_and_the_minimum_yields_to_the_maximum() {
    let mut node = Node::new(XEON);
    node.check(&[
        (MAX, "99999999999", Ok(Clamped), "3900000"),
        (MIN, "1", Ok(Clamped), "1000000"),
        (MIN, "-1", Err(OutOfRange), "1000000"),
        (MAX, "0x1e8480", Ok(Accepted), "2000000"),
        (MAX, "011422640", Ok(Accepted), "2500000"),
        (MIN, "3000000", Ok(Clamped), "2500000"),
    ]);
    assert_eq!((first(&node).min_mhz, first(&node).max_mhz), (2_500.0, 2_500.0));
    node.set(&[(MAX, "3900000")]);
    node.shows(&[(MIN, "3000000"), ("policy1/scaling_min_freq", "1000000")]);
}

#[test]
fn a_policy_reaches_the_model_at_its_cpus_place() {
    let mut node = Node::amended(XEON, "cpufreq: {policyGrouping: per-core}");
    node.set(&[("policy25/scaling_max_freq", "2000000")]);
    node.shows(&[("policy25/related_cpus", "25 73")]);
    let policies = node.drivers.controls().policies.concat();
    let capped = policies.iter().enumerate().filter(|(_, policy)| policy.max_mhz == 2_000.0);
    assert!(capped.map(|(place, _)| place).eq([48 + 1, 48 + 25]));
}

#[test]
fn on_a_table_the_maximum_snaps_down_and_the_minimum_up() {
    let mut node = Node::new(EPYC);
    node.shows(&[
        (MAX, "2450000"),
        (CEILING, "3718066"),
        ("scaling_available_frequencies", "2450000 1900000 1500000 "),
        (
            "scaling_available_governors",
            "conservative ondemand userspace powersave performance schedutil ",
        ),
    ]);
    node.check(&[
        (MAX, "2400000", Ok(Resolved), "1900000"),
        (MIN, "1600000", Ok(Resolved), "1900000"),
    ]);
    assert_eq!(first(&node).max_mhz, 1_900.0);
}

#[test]
fn a_speed_can_be_set_only_under_userspace() {
    let mut node = Node::new(EPYC);
    node.check(&[
        (SPEED, "1900000", Err(Refusal::INVALID), "<unsupported>"),
        (GOVERNOR, "turbo", Err(Refusal::INVALID), "schedutil"),
        (GOVERNOR, "userspace", Ok(Accepted), "userspace"),
    ]);
    node.shows(&[(SPEED, "1500000")]);
    node.check(&[(SPEED, "1600000", Ok(Resolved), "1900000")]);
    assert_eq!(first(&node).governor, Governor::Userspace { mhz: 1_900.0 });
}

#[test]
fn intel_pins_the_preference_under_performance_and_brings_it_back() {
    let mut node = Node::new(XEON);
    node.shows(&[("scaling_available_governors", "performance powersave")]);
    node.check(&[
        (GOVERNOR, "schedutil", Err(Refusal::INVALID), "powersave"),
        (EPP, "255", Ok(Resolved), "power"),
        (EPP, "default", Ok(Resolved), "balance_performance"),
        (EPP, "256", Err(OutOfRange), "balance_performance"),
        (EPP, "200", Ok(Accepted), "200"),
        (GOVERNOR, "performance", Ok(Accepted), "performance"),
        (EPP, "power", Err(Driver(Errno::Busy)), "performance"),
        (EPP, "performance", Ok(Accepted), "performance"),
        (GOVERNOR, "powersave", Ok(Accepted), "powersave"),
    ]);
    assert_eq!(first(&node).governor, Governor::Autonomous { preference: 200 });
}

#[test]
fn amd_takes_only_words_and_lists_one_under_performance() {
    let mut node = Node::new("amd-epyc-2s-hsmp");
    let listed = "energy_performance_available_preferences";
    node.shows(&[(listed, "performance"), ("amd_pstate/status", "active")]);
    node.set(&[(GOVERNOR, "powersave")]);
    node.shows(&[(listed, "default performance balance_performance balance_power power ")]);
    node.check(&[
        (EPP, "128", Err(Malformed), "performance"),
        (EPP, "power", Ok(Accepted), "power"),
    ]);
    node.set(&[("policy0/boost", "0")]);
    node.shows(&[(MAX, "2600000"), (CEILING, "2600000"), ("policy1/scaling_max_freq", "4500000")]);
}

#[test]
fn no_turbo_caps_every_policy_and_remembers_what_it_was_asked() {
    let mut node = Node::new(XEON);
    node.set(&[(MAX, "3000000"), ("no_turbo", "1")]);
    node.shows(&[(MAX, "2400000"), (CEILING, "2400000"), ("policy95/scaling_max_freq", "2400000")]);
    assert_eq!(first(&node).max_mhz, 2_400.0);
    node.set(&[("no_turbo", "0")]);
    node.shows(&[(MAX, "3000000"), (CEILING, "3900000")]);
}

#[test]
fn the_global_boost_rules_that_of_the_policies() {
    let (mut node, own) = (Node::new(EPYC), "policy0/boost");
    node.shows(&[("cpufreq/boost", "1"), (own, "0")]);
    assert!(first(&node).boost);
    node.set(&[("cpufreq/boost", "0")]);
    assert_eq!((first(&node).boost, first(&node).max_mhz), (false, 2_450.0));
    node.check(&[(own, "1", Err(Refusal::INVALID), "0")]);
    node.set(&[("cpufreq/boost", "1"), (own, "0")]);
    node.shows(&[(own, "0"), ("policy1/boost", "1")]);
    assert!(!first(&node).boost);
}

#[test]
fn the_percentages_of_intel_pstate_are_clamped_and_change_nothing() {
    let mut node = Node::new(XEON);
    node.drivers.take_controls();
    node.check(&[
        ("max_perf_pct", "200", Ok(Clamped), "100"),
        ("min_perf_pct", "0", Ok(Clamped), "25"),
        ("max_perf_pct", "50", Ok(Accepted), "50"),
        ("min_perf_pct", "60", Ok(Clamped), "50"),
        ("hwp_dynamic_boost", "1", Ok(Accepted), "1"),
    ]);
    assert_eq!(node.drivers.take_controls(), None);
}

#[test]
fn tunables_keep_their_order_and_reach_the_model() {
    let mut node = Node::new("intel-xeon-6530-2s-rapl");
    node.shows(&[("schedutil/rate_limit_us", "500"), ("cpuinfo_transition_latency", "20000")]);
    node.check(&[
        ("ondemand/up_threshold", "101", Err(OutOfRange), "95"),
        ("conservative/up_threshold", "20", Err(OutOfRange), "80"),
        ("conservative/down_threshold", "80", Err(OutOfRange), "20"),
        ("conservative/freq_step", "101", Ok(Clamped), "100"),
        ("conservative/up_threshold", "50", Ok(Accepted), "50"),
        (GOVERNOR, "conservative", Ok(Accepted), "conservative"),
    ]);
    assert_eq!(first(&node).governor, Governor::Conservative { up_threshold: 0.5, step: 1.0 });
}

#[test]
fn the_uncore_takes_steps_within_its_range_and_follows_the_load() {
    let (mut node, max) = (Node::new("intel-xeon6-2s-tpmi"), "package_01_die_00/max_freq_khz");
    node.check(&[
        (max, "99999", Err(OutOfRange), "2200000"),
        (max, "12800000", Err(OutOfRange), "2200000"),
        (max, "100000", Ok(Clamped), "800000"),
        (max, "1850000", Ok(Quantized), "1800000"),
        ("uncore00/elc_low_threshold_percent", "101", Err(OutOfRange), "10"),
    ]);
    node.sensors.packages[1].utilization = 0.5;
    node.run(1.0);
    node.shows(&[
        ("uncore03/max_freq_khz", "2200000"),
        ("uncore04/max_freq_khz", "1800000"),
        ("uncore03/current_freq_khz", "800000"),
        ("uncore04/current_freq_khz", "1300000"),
    ]);
}
