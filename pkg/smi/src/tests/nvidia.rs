use std::io::{BufRead, BufReader, pipe};
use std::thread;

use super::*;

const LIMITS: &str = "nvidia-smi --query-gpu=power.limit --format=csv,noheader,nounits";
const TERMINATING: &str = "\nTerminating early due to previous errors.\n";

fn two_gpus() -> Tree {
    let tree = Tree::new(r#"{"nvidia-smi": {}}"#);
    tree.put_all("state/nvml", "driver_version 590.48.01\ncuda_version 13.1");
    for index in 0..2 {
        let files = format!(
            "name NVIDIA H100 NVL\nuuid GPU-abc{index}\npci_bus_id 00000000:1{index}:00.0
             pci_device_id 0x232110DE\narchitecture hopper\ncompute_capability 9.0\nstatus ok
             power_min_limit_mw 200000\npower_max_limit_mw 400000\npower_default_limit_mw 310000
             power_limit_mw 400000\nenforced_power_limit_mw 400000\npersistence_mode Enabled
             power_draw_mw 58606\npower_instant_mw 61000\nutilization_gpu_pct 7\npstate P0
             utilization_memory_pct 3\nmemory_total_mib 95830\nmemory_used_mib 830\ntemperature_c 34
             clocks_sm_mhz 345\nclocks_mem_mhz 2619\nclocks_max_sm_mhz 1785\nclocks_max_mem_mhz 2619
             supported_clocks 2619: 1785 345|405: 345\nclocks_event_reasons 0x0000000000000004
             locked_gpu_clocks none\nlocked_mem_clocks [N/A]"
        );
        tree.put_all(&format!("state/nvml/gpu{index}"), &files);
    }
    tree
}

#[test]
fn gpus_are_chosen_by_index_uuid_or_bus() {
    let tree = two_gpus();
    for id in ["-i 1", "--id=GPU-abc1", "-i 0000:11:00.0", "-i 00000000:11:00.0"] {
        let listed = tree.exits(0, &format!("nvidia-smi -L {id}"));
        assert_eq!(listed, "GPU 1: NVIDIA H100 NVL (UUID: GPU-abc1)\n");
    }
    assert_eq!(tree.exits(6, "nvidia-smi -L -i 0,2"), "No devices were found\n");
}

#[test]
fn a_query_has_canonical_headings_and_units() {
    let tree = two_gpus();
    let fields = "count,power.draw,clocks.mem,clocks_throttle_reasons.active,memory.free,fan.speed";
    let query = format!("nvidia-smi -i 0 --query-gpu={fields} --format=csv");
    assert_eq!(
        tree.exits(0, &query),
        "count, power.draw [W], clocks.current.memory [MHz], clocks_event_reasons.active, \
         memory.free [MiB], fan.speed [%]\n2, 58.61 W, 2619 MHz, 0x0000000000000004, 95000 MiB, [N/A]\n"
    );
    let bare = tree.exits(0, &format!("{query},noheader,nounits"));
    assert_eq!(bare, "2, 58.61, 2619, 0x0000000000000004, 95000, [N/A]\n");
    let unknown = tree.exits(2, "nvidia-smi --query-gpu=name,watts --format=csv");
    assert_eq!(unknown, "Field \"watts\" is not a valid field to query.\n");
}

#[test]
fn a_limit_shows_at_once() {
    let tree = two_gpus();
    assert_eq!(
        tree.exits(0, "nvidia-smi -i 1 -pl 250.5"),
        "Power limit for GPU 00000000:11:00.0 was set to 250.50 W from 400.00 W.\nAll done.\n"
    );
    assert_eq!(tree.get("state/nvml/gpu1/power_limit_mw"), "250500\n");
    for query in [LIMITS, &LIMITS.replace("power.limit", "enforced.power.limit")] {
        assert_eq!(tree.exits(0, query), "400.00\n250.50\n");
    }
}

#[test]
fn what_the_driver_will_refuse_never_shows_as_the_limit() {
    let tree = two_gpus();
    for garbage in ["", "many", "1"] {
        tree.put("state/nvml/gpu0/power_limit_mw", garbage);
        assert_eq!(tree.exits(0, LIMITS), "400.00\n400.00\n");
    }
}

#[test]
fn a_limit_out_of_range_for_one_gpu_changes_none() {
    let tree = two_gpus();
    tree.put("state/nvml/gpu1/power_min_limit_mw", "300000");
    assert_eq!(
        tree.exits(2, "nvidia-smi -pl 250"),
        format!(
            "Provided power limit 250.00 W is not a valid power limit which should be between \
             300.00 W and 400.00 W for GPU 00000000:11:00.0{TERMINATING}"
        )
    );
    assert_eq!(tree.exits(0, LIMITS), "400.00\n400.00\n");
}

#[test]
fn other_settings_reach_their_files() {
    let tree = two_gpus();
    for (flags, said, file, text) in [
        ("-pm 0", "Disabled persistence mode for GPU", "persistence_mode", "Disabled\n"),
        (
            "-lgc 900",
            "\"(gpuClkMin 900, gpuClkMax 900)\" for GPU",
            "locked_gpu_clocks",
            "900,900\n",
        ),
        ("-rgc", "GPU clocks reset to default for GPU", "locked_gpu_clocks", "none\n"),
    ] {
        assert_has(&tree.exits(0, &format!("nvidia-smi {flags}")), said);
        assert_eq!(tree.get(&format!("state/nvml/gpu1/{file}")), text);
    }
}

#[test]
fn an_unsupported_setting_is_a_warning() {
    let tree = two_gpus();
    assert_eq!(
        tree.exits(0, "nvidia-smi -i 0 -lmc 405"),
        "Setting locked Memory clocks is not supported for GPU 00000000:10:00.0.\n\
         Treating as warning and moving on.\nAll done.\n"
    );
    assert!(tree.exits(3, "nvidia-smi -lmc 405 -eow").ends_with(TERMINATING));
    assert_has(&tree.exits(3, "nvidia-smi -ac 2619,1785"), "deprecated");
    assert_eq!(tree.get("state/nvml/gpu0/locked_mem_clocks"), "[N/A]\n");
}

#[test]
fn a_locked_limit_and_a_plain_user_are_refused() {
    let (locked, mut unprivileged) = (two_gpus(), two_gpus());
    locked.put("state/nvml/gpu0/status", "locked");
    unprivileged.variables.push(("HWEMU_UNPRIVILEGED", "1".into()));
    for tree in [locked, unprivileged] {
        let said = tree.exits(4, "nvidia-smi -pl 300");
        assert_has(&said, &format!("GPU 00000000:10:00.0: Insufficient Permissions{TERMINATING}"));
        assert_eq!(tree.get("state/nvml/gpu0/power_limit_mw"), "400000\n");
    }
}

#[test]
fn a_lost_gpu_is_named_and_the_others_still_answer() {
    let tree = two_gpus();
    tree.put("state/nvml/gpu0/status", "lost");
    let said = tree.exits(15, LIMITS);
    assert_has(&said, "Unable to determine the device handle for GPU0: 0000:10:00.0: GPU is lost.");
    assert!(said.ends_with("\n400.00\n"));
    tree.exits(15, "nvidia-smi -pl 300");
    tree.exits(0, "nvidia-smi -pl 300 -i 1");
}

#[test]
fn bad_calls_have_their_exits() {
    let tree = two_gpus();
    for flags in ["--frob", "-L -q", "-pl 300 -pm 1", "-pl 300 -l", "-d POWER", "-L=1", "topo"] {
        assert_has(&tree.exits(255, &format!("nvidia-smi {flags}")), "Invalid combination");
    }
    for flags in [
        "-pl",
        "-pl NaN",
        "-pl -5",
        "-pm 2",
        "-lgc 900,600",
        "-l 0",
        "-q -d FANS",
        "--query-gpu=name",
        "--query-gpu=name --format=xml",
    ] {
        tree.exits(2, &format!("nvidia-smi {flags}"));
    }
}

#[test]
fn the_table_is_square() {
    let table = two_gpus().exits(0, "nvidia-smi");
    assert_has(
        &table,
        "\
|   1  NVIDIA H100 NVL                On  |   00000000:11:00.0 Off |                  N/A |
| N/A   34C    P0             58W /  400W |     830MiB /  95830MiB |      7%      Default |",
    );
    assert!(table.lines().skip(1).all(|line| [0, 91].contains(&line.len())), "{table}");
}

#[test]
fn the_log_has_the_sections_that_were_asked_for() {
    let tree = two_gpus();
    let whole = tree.exits(0, "nvidia-smi -q");
    assert_has(&whole, &format!("{:55}: 61.00 W", "        Instantaneous Power Draw"));
    assert!(!whole.contains("Error"), "{whole}");

    let lines =
        [(8, "Memory", 2619), (12, "Graphics", 1785), (12, "Graphics", 345), (8, "Memory", 405)]
            .map(|(indent, key, mhz)| format!("{:55}: {mhz} MHz\n", " ".repeat(indent) + key));
    let clocks = tree.exits(0, "nvidia-smi -q -d SUPPORTED_CLOCKS");
    assert_has(&clocks, &format!("GPU 00000000:11:00.0\n    Supported Clocks\n{}", lines.concat()));
    assert!(!clocks.contains("Power"));
}

#[test]
fn a_loop_has_one_header_and_ends_with_its_reader() {
    let (reader, mut writer) = pipe().unwrap();
    let reading = thread::spawn(|| {
        BufReader::new(reader).lines().take(4).map(Result::unwrap).collect::<Vec<_>>()
    });
    let ran = two_gpus().run_into("nvidia-smi --query-gpu=index --format=csv -lms 1", &mut writer);
    assert_eq!(ran, (0, String::new()));
    assert_eq!(reading.join().unwrap(), ["index", "0", "1", "0"]);
}
