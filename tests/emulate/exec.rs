//! `kwatt exec`: what a program sees, how it ends, and what the machine is spared.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;

use rustix::process::Signal;
use serde_json::json;

use super::harness::*;
use crate::harness::assert_fails;

const POOLS: [(&str, &str); 2] = [("cpu", "intel-xeon-2s-rapl"), ("gpu", "nvidia-l40s-4gpu")];
const ZONE: &str = "class/powercap/intel-rapl:0";

#[test]
fn a_program_runs_as_if_on_the_node() {
    let emulator = Emulator::of(&POOLS);
    it_sees_the_node(&emulator);
    proc_stat_follows_a_file_that_is_replaced(&emulator);
    the_machine_is_unchanged(&emulator);
    arguments_statuses_and_signals_pass_through(&emulator);
    a_user_namespace_will_do(&emulator);
    failures_have_their_own_statuses(&emulator);

    let mut too_late = emulator.exec("cpu-0");
    let _root = emulator.kill();
    assert_fails(too_late.arg("true"), 125, "no emulator is running in");
}

#[test]
fn with_fuse_a_program_is_refused_at_once() {
    let root = Root::new();
    let emulator = Emulator::start(root.launch(&spec(&POOLS), "--fuse"), root);
    it_sees_the_node(&emulator);
    let write = format!("open('/sys/{ZONE}/enabled', 'wb', buffering=0).write(b'perhaps')");
    let mut python = emulator.exec("cpu-0");
    assert_fails(python.arg(python_program()).args(["-c", &write]), 1, "Invalid argument");
}

#[track_caller]
fn shell(emulator: &Emulator, node: &str, script: &str) -> String {
    or_fail(outcome(emulator.exec(node).args(["sh", "-ec", script])))
}

fn it_sees_the_node(emulator: &Emulator) {
    let script = format!(
        "id -u; uname -n; echo $NODE_NAME; getent hosts cpu-0 | cut -d ' ' -f 1
         cat /sys/{ZONE}/name /host-sys/{ZONE}/name
         grep -c 'Platinum 8260' /proc/cpuinfo; grep -c '^cpu[0-9]' /proc/stat
         test ! -e /dev/nvidiactl; exec 3<>/dev/ptmx"
    );
    let expected = "0\ncpu-0\ncpu-0\n127.0.0.1\npackage-0\npackage-0\n96\n96\n";
    assert_eq!(shell(emulator, "cpu-0", &script), expected);
    let cpus = shell(emulator, "cpu-0", "lscpu --parse=CPU,CORE,SOCKET");
    assert!(cpus.contains("\n25,25,1\n") && cpus.contains("\n73,25,1\n"), "{cpus}");
    let gpus = shell(emulator, "gpu-0", "test -e /dev/nvidiactl; nvidia-smi -L");
    assert_eq!(gpus.matches("L40S").count(), 4, "{gpus}");
}

fn proc_stat_follows_a_file_that_is_replaced(emulator: &Emulator) {
    emulator.set_load("cpu-0", json!({"cpuUtil": 1}));
    // Whatever the emulator does with the file, this program sees it renamed over.
    let script = "cp /emu/proc/stat /emu/proc/next; mv /emu/proc/next /emu/proc/stat
        while :; do head -n 1 /proc/stat; sleep 0.1; done";
    let log = emulator.root.path().join("stat.log");
    let mut reader = Process::spawn(emulator.exec("cpu-0").args(["sh", "-ec", script]), log);
    reader.wait_for("the busy time to grow", |reader| {
        let log = reader.log();
        let busy = log.lines().filter_map(|line| line.split_whitespace().nth(1));
        (busy.collect::<BTreeSet<_>>().len() > 3).then_some(())
    });
}

fn the_machine_is_unchanged(emulator: &Emulator) {
    let places = ["/host-sys", "/emu", "/dev/nvidiactl"];
    let look = || {
        let mounts = fs::read_to_string("/proc/self/mountinfo").unwrap();
        let has_leak = mounts.contains("tmpfs kwatt") || Path::new("/proc/stat").is_symlink();
        let host_name = fs::read_to_string("/proc/sys/kernel/hostname").unwrap();
        (has_leak, host_name, places.map(|place| Path::new(place).exists()))
    };
    let before = look();
    emulator.run("gpu-0", "true");
    assert!(!before.0 && before.1 != "cpu-0\n" && look() == before, "{before:?}");
}

fn arguments_statuses_and_signals_pass_through(emulator: &Emulator) {
    let words = ["a b", "$HOME", "; true", "--dir", "--", "*", ""];
    let printed = outcome(emulator.exec("cpu-0").args(["printf", "[%s]"]).args(words));
    assert_eq!(printed.unwrap(), words.map(|word| format!("[{word}]")).concat());
    let folder = emulator.root.path().file_name().unwrap().to_str().unwrap();
    assert_fails(emulator.exec("cpu-0").args(["sh", "-c", "pwd >&2; exit 7"]), 7, folder);

    let mut command = emulator.exec("cpu-0");
    command.args(["sh", "-c", "echo ready; exec sleep 600"]);
    let mut sleeper = Process::spawn(&mut command, emulator.root.path().join("sleep.log"));
    sleeper.wait_for("it runs", |sleeper| sleeper.log().find("ready"));
    sleeper.signal(Signal::USR1);
    assert_eq!(sleeper.wait().signal(), Some(Signal::USR1.as_raw()));
}

/// `unshare` makes a user without privileges out of whoever runs the tests.
fn a_user_namespace_will_do(emulator: &Emulator) {
    let within = |flags: &str, setup: &str| {
        let mut command = isolated(tool("unshare"), emulator.root.path());
        command.env("PATH", search_path()).args(flags.split(' '));
        command.args(["sh", "-ec", &format!("{setup}; exec \"$@\""), "sh"]);
        command.args([env!("CARGO_BIN_EXE_kwatt"), "exec", "--emulate-root=.", "cpu-0", "--"]);
        command
    };
    let mut user = within("--map-user=1000 --map-group=1000", "id -u");
    let printed = outcome(user.args(["sh", "-c", &format!("id -u; cat /sys/{ZONE}/name")]));
    assert_eq!(printed.unwrap(), "1000\n0\npackage-0\n");

    // These limits are those of the new user namespace, and not the machine's.
    let mut confined = within("--map-root-user", "echo 0 >/proc/sys/user/max_mnt_namespaces");
    assert_fails(confined.arg("true"), 125, "cannot make a mount namespace");
}

fn failures_have_their_own_statuses(emulator: &Emulator) {
    assert_fails(emulator.exec("cpu-0").arg("no-such-program"), 127, "no-such-program");
    assert_fails(emulator.exec("cpu-0").arg("/proc/cpuinfo"), 126, "Permission denied");
    let whole_path = emulator.path("cpu-0", "");
    for name in ["cpu-1", "", ".", "lib", "cpu-0/", "gpu-0/../cpu-0", whole_path.to_str().unwrap()]
    {
        assert_fails(emulator.exec(name).arg("true"), 125, "which has cpu-0, gpu-0");
    }
}
