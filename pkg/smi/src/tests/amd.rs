use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use super::*;

const SECOND: &str = "sys/devices/pci0000:11/0000:11:00.0";

/// They are cards 1 and 2, after the machine's own display.
fn two_gpus(release: &str) -> Tree {
    let tree =
        Tree::new(&format!(r#"{{"rocm-smi": {{}}, "amd-smi": {{"variant": "{release}"}}}}"#));
    fs::create_dir_all(tree.path("sys/class/drm/card0")).unwrap();
    for (index, card) in [(0, "card1"), (1, "card2")] {
        let device = format!("sys/devices/pci0000:1{index}/0000:1{index}:00.0");
        tree.put_all(
            &device,
            "product_name AMD Instinct MI300X\ndevice 0x74a1\nvbios_version 113-M3000100-102
             unique_id 0123456789abcdef\ngpu_busy_percent 42\npower_dpm_force_performance_level auto
             pp_dpm_sclk 0: 500Mhz *|1: 2100Mhz 
             pp_power_profile_mode PROFILE_INDEX(NAME)| 0 BOOTUP_DEFAULT*:| 5 COMPUTE :",
        );
        tree.put_all(
            &format!("{device}/hwmon/hwmon{}", index + 2),
            "power1_input 131000000\npower1_cap 600000000\npower1_cap_default 600000000
             power1_cap_min 100000000\npower1_cap_max 750000000\ntemp1_input 41500\ntemp1_label junction",
        );
        tree.put_all(
            &format!("state/amdgpu/{card}"),
            "gfx_version gfx942\nperf_levels auto manual\nod_writable 1\nstatus ok",
        );
        let drm = tree.path(&format!("{device}/drm/{card}"));
        fs::create_dir_all(&drm).unwrap();
        symlink(drm, tree.path("sys/class/drm").join(card)).unwrap();
    }
    tree
}

fn cap(tree: &Tree) -> String {
    tree.get(&format!("{SECOND}/hwmon/hwmon3/power1_cap"))
}

fn parsed(tree: &Tree, line: &str) -> Value {
    serde_json::from_str(&tree.exits(0, line)).unwrap()
}

#[test]
fn rocm_smi_has_three_forms() {
    let tree = two_gpus("7.2");
    let text = tree.exits(0, "rocm-smi -d 1 --showmax");
    assert_has(&text, "\nGPU[1]\t\t: Max Graphics Package Power (W): 600.0\n=");
    assert!(text.lines().filter(|line| line.starts_with('=')).all(|line| line.len() == 90));
    assert_eq!(
        tree.exits(0, "rocm-smi -Pt --json -d 0"),
        "{\"card0\": {\"Temperature (Sensor junction) (C)\": \"41.5\", \
         \"Current Socket Graphics Package Power (W)\": \"131.0\"}}\n"
    );
    assert_eq!(
        tree.exits(0, "rocm-smi --showuse --csv"),
        "device,GPU use (%)\ncard0,42\ncard1,42\n\n"
    );
    let product = parsed(&tree, "rocm-smi --showproductname --json");
    assert_eq!(product["card1"]["Card SKU"], "M3000100");
    assert_has(&tree.exits(0, "rocm-smi"), "131.0W");
}

#[test]
fn rocm_smi_knows_no_showpowercap() {
    let said = two_gpus("7.2").complains(2, "rocm-smi --showpowercap");
    assert!(said.starts_with("usage: rocm-smi"));
    assert!(said.ends_with("rocm-smi: error: unrecognized arguments: --showpowercap\n"));
}

#[test]
fn rocm_smi_sets_and_resets_a_cap() {
    let tree = two_gpus("7.2");
    assert_has(
        &tree.exits(0, "rocm-smi --setpoweroverdrive 300"),
        "Successfully set power to: 300W",
    );
    assert_eq!(cap(&tree), "300000000\n");
    tree.exits(0, "rocm-smi -d 1 --resetpoweroverdrive");
    assert_eq!(cap(&tree), "600000000\n");
}

#[test]
fn rocm_smi_hides_a_failure_unless_it_has_a_log_level() {
    let mut tree = two_gpus("7.2");
    assert_has(&tree.complains(0, "rocm-smi --setpoweroverdrive 751"), "greater than: 750W");
    assert_has(
        &tree.complains(1, "rocm-smi --setpoweroverdrive 99 --loglevel info"),
        "less than: 100W",
    );
    assert_has(&tree.complains(0, "rocm-smi --setperflevel low"), "Not supported");
    tree.put("state/amdgpu/card2/status", "locked");
    assert_has(&tree.complains(0, "rocm-smi --setpoweroverdrive 300"), "Permission denied");
    tree.variables.push(("HWEMU_UNPRIVILEGED", "true".into()));
    assert_eq!(tree.exits(0, "rocm-smi --setpoweroverdrive 300"), "");
    tree.put("state/amdgpu/card1/unprivileged_set_noop", "0");
    assert_has(&tree.complains(0, "rocm-smi --setperflevel manual"), "GPU[0]\t: Permission denied");
    assert_eq!(cap(&tree), "600000000\n");
}

#[test]
fn rocm_smi_asks_before_it_raises_a_cap() {
    let mut tree = two_gpus("7.2");
    assert_has(&tree.complains(1, "rocm-smi --setpoweroverdrive 700"), "Confirmation not given");
    assert_eq!(cap(&tree), "600000000\n");
    tree.exits(0, "rocm-smi --setpoweroverdrive 700 --autorespond y");
    tree.input = "y\n";
    tree.exits(0, "rocm-smi --setpoweroverdrive 720");
    assert_eq!(cap(&tree), "720000000\n");
}

#[test]
fn a_profile_is_written_by_the_kernels_number_and_enters_manual() {
    let tree = two_gpus("7.2");
    assert_has(
        &tree.exits(0, "rocm-smi -l"),
        "2. Available power profile (#7 of 7): BOOTUP DEFAULT*",
    );
    assert_has(&tree.exits(0, "rocm-smi --setprofile 4"), "Successfully set profile to: COMPUTE");
    assert_eq!(tree.get(&format!("{SECOND}/pp_power_profile_mode")), "5\n");
    assert_has(&tree.exits(0, "rocm-smi --showperflevel"), "Performance Level: manual");
}

#[test]
fn amd_smi_shows_limits_and_power() {
    let tree = two_gpus("7.2");
    let watts = |value: u32| json!({"value": value, "unit": "W"});
    let limit = &parsed(&tree, "amd-smi static --limit --json")["gpu_data"][1]["limit"];
    assert_eq!(
        limit["ppt0"],
        json!({"max_power_limit": watts(750), "min_power_limit": watts(100), "socket_power_limit": watts(600)})
    );
    assert_eq!(limit["ppt1"]["max_power_limit"], "N/A");
    let text = tree.exits(0, "amd-smi metric -g 0000:11:00.0 --power");
    assert_eq!(text, "GPU: 1\n    POWER:\n        SOCKET_POWER: 131 W\n\n");
    assert_eq!(parsed(&tree, "amd-smi list --json")[0]["bdf"], "0000:10:00.0");

    tree.put("state/amdgpu/card1/status", "lost");
    assert_eq!(tree.exits(0, "amd-smi metric -p --csv"), "gpu,socket_power\n0,N/A\n1,131\n");
}

#[test]
fn amd_smi_sets_a_cap_in_the_words_of_its_release() {
    for (release, good, bad) in [("7.2", "-o ppt0", "-o"), ("7.1", "-o", "-o ppt0")] {
        let tree = two_gpus(release);
        tree.complains(1, &format!("amd-smi set {bad} 400"));
        tree.exits(0, &format!("amd-smi set -g 1 {good} 300"));
        let said = tree.exits(0, &format!("amd-smi set {good} 800"));
        assert_has(&said, "Power cap must be between 100W and 750W");
        assert_eq!(cap(&tree), "300000000\n");
        tree.exits(0, "amd-smi reset -o");
        assert_eq!(cap(&tree), "600000000\n");
    }
}

#[test]
fn amd_smi_fails_with_one() {
    let mut tree = two_gpus("7.2");
    for (words, said) in [
        ("frob", "Command 'frob' is invalid"),
        ("metric --frob", "Parameter '--frob' is invalid"),
        ("metric -g 2", "Can not find a device: GPU '2'"),
        ("set", "requires a target"),
        ("set -o ppt0 many", "Value 'many'"),
        ("set --perf-level LOW", "Unable to set performance level LOW"),
        ("set --clk-limit sclk max 9000", "Unable to change max of sclk"),
    ] {
        assert_has(&tree.complains(1, &format!("amd-smi {words}")), said);
    }
    tree.variables.push(("HWEMU_UNPRIVILEGED", "yes".into()));
    assert_has(&tree.complains(1, "amd-smi reset -o"), "Command requires elevation");
}
