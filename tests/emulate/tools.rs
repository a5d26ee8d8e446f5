//! The GPU tools and NVML on the host, with no variables, against a running emulator.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};

use super::harness::*;

const NVIDIA: &[(&str, &str)] = &[("h100", "nvidia-h100-nvl-8gpu")];
const AMD: &[(&str, &str)] =
    &[("mi300", "amd-instinct-mi300x-8gpu"), ("w7900", "amd-radeon-pro-w7900-4gpu")];

fn in_both_modes(pools: &[(&str, &str)], check: fn(&Emulator)) {
    for flags in ["", "--fuse"] {
        let root = Root::new();
        check(&Emulator::start(root.launch(&spec(pools), flags), root));
    }
}

/// The tool is found through PATH.
fn call(emulator: &Emulator, node: &str, line: &str) -> Command {
    let mut words = line.split(' ');
    let mut command = isolated(words.next().unwrap(), emulator.root.path());
    command.env("PATH", emulator.root.path().join(node).join("bin")).args(words);
    command
}

#[track_caller]
fn ask(emulator: &Emulator, node: &str, line: &str) -> String {
    let output = call(emulator, node, line).output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{line}: {output:?}");
    String::from_utf8(output.stdout).unwrap()
}

fn ask_json(emulator: &Emulator, node: &str, line: &str) -> Value {
    serde_json::from_str(&ask(emulator, node, line)).unwrap()
}

fn break_gpu(emulator: &Emulator, node: &str, kind: &str, device: &str) {
    let fault = json!({"kind": kind, "device": device}).to_string();
    let reply = emulator.server.send("POST", &format!("/sim/v1/nodes/{node}/faults"), &fault);
    assert!((200..300).contains(&reply.status), "{reply:?}");
    emulator.pass_a_tick();
}

#[test]
fn nvidia_smi_caps_a_gpu_and_locks_its_clock() {
    in_both_modes(NVIDIA, |emulator| {
        let smi = |flags: &str| ask(emulator, "h100-0", &format!("nvidia-smi {flags}"));
        let query = |gpu: u32, field: &str| -> f64 {
            let flags = format!("-i {gpu} --query-gpu={field} --format=csv,noheader,nounits");
            smi(&flags).trim().parse().unwrap()
        };
        emulator.set_load("h100-0", json!({"gpuUtil": 1}));
        smi("-i 1 -pl 220");
        assert_eq!(query(1, "power.limit"), 220.0);
        smi("-i 2 -lgc 0,900");
        wait_until("the draw is the limit", || {
            (query(1, "power.draw.instant") - 220.0).abs() < 2.0
        });
        wait_until("the clock is locked", || query(2, "clocks.sm") == 900.0);
        assert!(query(0, "power.draw.instant") > 300.0);
        assert!(!smi("-q").contains("Error"));

        break_gpu(emulator, "h100-0", "limit-locked", "gpu0");
        break_gpu(emulator, "h100-0", "gpu-lost", "gpu3");
        for (line, exit) in [("nvidia-smi -i 0 -pl 300", 4), ("nvidia-smi -L", 15)] {
            assert_eq!(call(emulator, "h100-0", line).output().unwrap().status.code(), Some(exit));
        }
    });
}

#[test]
fn the_amd_tools_cap_a_gpu_and_bound_its_clock() {
    in_both_modes(AMD, |emulator| {
        emulator.set_load("mi300-0", json!({"gpuUtil": 1}));
        ask(emulator, "mi300-0", "rocm-smi -d 1 --setpoweroverdrive 300");
        wait_until("the draw is the cap", || {
            let read = ask_json(emulator, "mi300-0", "amd-smi metric -g 1 --power --json");
            read["gpu_data"][0]["power"]["socket_power"]["value"] == 300
        });
        ask(emulator, "mi300-0", "amd-smi set -g 2 3 --clk-limit sclk max 1234");
        wait_until("two clocks are bound", || {
            ask(emulator, "mi300-0", "rocm-smi").matches("1234Mhz").count() == 2
        });

        ask(emulator, "w7900-0", "rocm-smi -d 0 --setprofile 4");
        assert!(ask(emulator, "w7900-0", "rocm-smi -d 0 --showprofile").contains("COMPUTE*"));
        let read = ask_json(emulator, "w7900-0", "rocm-smi -a --json");
        assert_eq!(read["card0"]["Performance Level"], "manual");
        assert_eq!(read["card1"]["Max Graphics Package Power (W)"], "241.0");
        assert_eq!(read["card3"]["GFX Version"], "gfx1100");
    });
}

#[test]
fn a_relative_link_and_kwatt_exec_find_the_same_node() {
    let emulator = Emulator::of(NVIDIA);
    let mut command = isolated("/bin/sh", &emulator.path("h100-0", "bin"));
    let listed = or_fail(outcome(command.args(["-c", "./nvidia-smi -L; ../bin/nvidia-smi -L"])));
    assert_eq!(listed.matches(&emulator.read("h100-0", "state/nvml/gpu7/uuid")).count(), 2);
    assert_eq!(emulator.run("h100-0", "nvidia-smi -L").repeat(2), listed);
}

/// NVIDIA's `nvml.h`, which `hack/install-tools.sh` installs as a Python package.
fn header(folder: &Path) -> PathBuf {
    let script = "from importlib.metadata import files
print(*(file.locate() for file in files('nvidia-nvml-dev') if file.name == 'nvml.h'))";
    python(folder, script).trim().into()
}

#[test]
fn nvml_agrees_with_nvidias_header() {
    in_both_modes(NVIDIA, |emulator| {
        let (folder, libraries) = (tempfile::tempdir().unwrap(), emulator.path("h100-0", "lib"));
        let (header, program) = (header(folder.path()), folder.path().join("check"));
        fs::write(folder.path().join("nvml.c"), include_str!("nvml.c")).unwrap();
        let mut compile = isolated(tool("cc"), folder.path());
        compile.env("PATH", search_path()).env("CPATH", header.parent().unwrap());
        compile.args("nvml.c -o check -Wall -Werror -Wno-deprecated-declarations".split(' '));
        or_fail(outcome(compile.arg("-L").arg(&libraries).args([
            "-lnvidia-ml",
            "-ldl",
            "-pthread",
        ])));

        let text = fs::read_to_string(header).unwrap();
        let declared = text.split("DECLDIR ").filter_map(|rest| rest.split_once('('));
        let names = declared.map(|(name, _)| name.trim()).filter(|name| name.starts_with("nvml"));
        let names: Vec<_> = names.collect();
        assert!(names.len() > 400, "{names:?}");

        break_gpu(emulator, "h100-0", "limit-locked", "gpu6");
        break_gpu(emulator, "h100-0", "gpu-lost", "gpu7");
        or_fail(outcome(
            isolated(program, folder.path()).env("LD_LIBRARY_PATH", libraries).args(names),
        ));
        emulator.pass_a_tick();
        assert_eq!(emulator.read("h100-0", "state/nvml/gpu2/enforced_power_limit_mw"), "260000");
        assert_eq!(emulator.read("h100-0", "state/nvml/gpu2/locked_gpu_clocks"), "600,900");
    });
}
