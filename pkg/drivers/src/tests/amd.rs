//! The files of amdgpu.

use kwatt_physics::DataPath;
use kwatt_tree::Errno;

use super::*;
use crate::Outcome::{Accepted, Quantized, Resolved};
use crate::Refusal::{Driver, OutOfRange};

const LEVEL: &str = "power_dpm_force_performance_level";
const OVERDRIVE: &str = "pp_od_clk_voltage";

fn state(node: &Node) -> (f64, DataPath, bool) {
    let gpu = node.drivers.controls().gpus[0];
    (gpu.clock, gpu.data_path, gpu.gating_is_off)
}

#[test]
fn a_cap_is_cut_to_watts_and_refused_outside_its_range() {
    let (mut node, cap) = (Node::new(MI300X), "hwmon2/power1_cap");
    node.check(&[
        (cap, "751000000", Err(OutOfRange), "750000000"),
        (cap, "4294967296", Err(OutOfRange), "750000000"),
        (cap, "400999999", Ok(Quantized), "400000000"),
    ]);
    assert_eq!(node.drivers.controls().gpus[0].cap, Some(Watts(400.0)));
    node.check(&[(cap, "0", Ok(Resolved), "400000000")]);
    Node::new(W7900).check(&[(cap, "240000000", Err(OutOfRange), "241000000")]);
}

#[test]
fn a_profile_decides_which_power_files_there_are() {
    let mut node = Node::amended(W7900, "gpus: {ppt1: present, secondaryDies: 1}");
    node.sensors.gpus[0].reading.average_power = Watts(99.5);
    node.run(1.0);
    node.shows(&[("hwmon2/power1_average", "99500000"), ("hwmon4/power2_cap", "241000000")]);
    assert_eq!((node.find("power1_input"), node.find("hwmon3/power1_cap")), (None, None));
}

#[test]
fn a_level_is_matched_by_its_start_among_those_of_the_board() {
    let mut node = Node::amended(MI300X, "gpus: {dpm: {levels: {reject: {high: EOPNOTSUPP}}}}");
    node.check(&[
        (LEVEL, "low", Err(Refusal::INVALID), "auto"),
        (LEVEL, "high", Err(Driver(Errno::Unsupported)), "auto"),
        (LEVEL, "man", Err(Refusal::INVALID), "auto"),
        (LEVEL, "manually", Ok(Resolved), "manual"),
    ]);
}

#[test]
fn levels_pin_the_clocks() {
    let mut node = Node::new(W7900);
    let levels = [
        ("low", (500.0 / 3_000.0, DataPath::Low, false), "500000000", "96000000"),
        ("high", (1.0, DataPath::High, false), "3000000000", "1124000000"),
        ("profile_standard", (0.325, DataPath::Middle, true), "975000000", "772000000"),
        ("profile_peak", (0.593, DataPath::High, true), "1779000000", "1124000000"),
        ("profile_exit", (1.0, DataPath::High, false), "3000000000", "1124000000"),
        ("auto", (1.0, DataPath::Auto, false), "500000000", "96000000"),
    ];
    for (level, expected, sclk, mclk) in levels {
        node.set(&[(LEVEL, level)]);
        assert_eq!(state(&node), expected, "{level}");
        node.shows(&[("freq1_input", sclk), ("freq2_input", mclk)]);
    }
}

#[test]
fn under_auto_the_data_path_stays_up_for_a_while() {
    let mut node = Node::new(W7900);
    node.load_gpu(0.8, 200.0);
    node.sensors.gpus[0].clock_under_cap = 0.7;
    node.run(1.0);
    node.shows(&[
        ("pp_dpm_sclk", "0: 500Mhz \n1: 2100Mhz *\n2: 3000Mhz "),
        ("gpu_busy_percent", "80"),
        ("mem_busy_percent", "40"),
    ]);
    node.load_gpu(0.0, 11.0);
    node.run(9.0);
    node.shows(&[
        ("pp_dpm_sclk", "0: 500Mhz *\n1: 3000Mhz "),
        ("pp_dpm_mclk", "0: 96Mhz \n1: 456Mhz \n2: 772Mhz \n3: 1124Mhz *"),
    ]);
    node.run(1.0);
    assert!(node.read("pp_dpm_mclk").starts_with("0: 96Mhz *\n"));
}

#[test]
fn overdrive_needs_a_manual_level_and_a_commit() {
    let mut node = Node::new(MI300X);
    let table =
        |min, max| format!("OD_SCLK:\n0: {min}Mhz\n1: {max}Mhz\nOD_MCLK:\n0: 900Mhz\n1: 1300Mhz");
    node.check(&[
        (OVERDRIVE, "s 1 1050", Err(Refusal::INVALID), &table(500, 2_100)),
        (LEVEL, "manual", Ok(Accepted), "manual"),
        (OVERDRIVE, "s 1 2101", Err(OutOfRange), &table(500, 2_100)),
        (OVERDRIVE, "s 1 1050", Ok(Accepted), &table(500, 1_050)),
        (OVERDRIVE, "s 0 1100\nc", Err(Refusal::INVALID), &table(500, 1_050)),
    ]);
    assert_eq!(state(&node), (1.0, DataPath::Auto, false));
    node.set(&[(OVERDRIVE, "m 1 1150\nc")]);
    assert_eq!(state(&node), (0.5, DataPath::Middle, false));
    node.check(&[(OVERDRIVE, "r", Ok(Accepted), &table(500, 2_100))]);
    assert_eq!(state(&node), (1.0, DataPath::Auto, false));
}

#[test]
fn profiles_and_policies_are_chosen_by_number() {
    let listed = "0 : plpd_disallow\n1 : plpd_default\n2 : plpd_optimized*";
    Node::new(MI300X).check(&[
        ("xgmi_plpd", "2", Ok(Accepted), listed),
        ("xgmi_plpd", "3", Err(OutOfRange), listed),
    ]);
    let (mut node, mode) = (Node::new(W7900), "pp_power_profile_mode");
    assert_eq!(node.write(mode, "5").result, Err(Refusal::INVALID));
    node.set(&[(LEVEL, "manual"), (mode, "5")]);
    assert!(node.read(mode).contains("\n 5        COMPUTE*:\n"));
}
