//! However a sweep ends, the node is left as it was found.

use std::fs::{self, File};
use std::io;

use rustix::process::Signal;
use serde_json::json;

use super::*;

const LIMIT: &str = "sys/class/powercap/intel-rapl:1/constraint_0_power_limit_uw";
const CEILING: &str = "sys/devices/system/cpu/cpu7/cpufreq/scaling_max_freq";
const LOAD: &str = "/sim/v1/nodes/cpu-0/load";
/// Not the profile's, which a sweep could take from elsewhere.
const BEFORE: [&str; 2] = ["150000000", "3000000"];
const LIMITS: &str = "--write-limits --power-limit-w 90 --freq-max-mhz 1500 --util 0.5";

/// Through FUSE a write applies at once, so nothing needs to be waited for.
#[test]
fn limits_and_load_are_put_back() {
    let root = Root::new();
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("small.yaml"), SMALL).unwrap();
    let launch = root.launch(&spec(&[("cpu", "small")]), "--fuse --speed=20");
    let emulator = Emulator::start(launch.env("SIM_PROFILES_DIR", folder.path()), root);
    let bench = Bench { emulator: &emulator, folder: folder.path() };
    emulator.write(NODE, LIMIT, BEFORE[0]);
    emulator.write(NODE, CEILING, BEFORE[1]);

    or_fail(outcome(&mut bench.sweep("--hold 2s")));
    bench.assert_restored();
    assert_eq!(emulator.server.read(LOAD)["source"], "none");

    emulator.server.send("PUT", LOAD, r#"{"gpuUtil": 0.25, "cpuClass": "cpu.io_bound"}"#);
    let load = emulator.server.read(LOAD);
    bench.after_each_signal();
    bench.after_the_output_fails();
    bench.after_a_limit_is_refused();
    assert_eq!(emulator.server.read(LOAD), load);
}

struct Bench<'a> {
    emulator: &'a Emulator,
    folder: &'a Path,
}

impl Bench<'_> {
    fn sweep(&self, flags: &str) -> Command {
        kwatt(self.folder, &sweep(self.emulator, &format!("{LIMITS} {flags}")))
    }

    /// The same, started by a shell after this `script`.
    fn sweep_after(&self, script: &str, flags: &str) -> Command {
        let mut shell = isolated(tool("env"), self.folder);
        // The tests themselves may run under `nohup`.
        shell.args(["--default-signal", "/bin/sh", "-c", &format!("{script}; exec \"$@\""), "sh"]);
        shell.arg(env!("CARGO_BIN_EXE_kwatt")).args(self.sweep(flags).get_args());
        shell
    }

    fn limits(&self) -> [String; 2] {
        [LIMIT, CEILING].map(|file| self.emulator.read(NODE, file))
    }

    #[track_caller]
    fn assert_restored(&self) {
        assert_eq!(self.limits(), BEFORE);
        assert_ne!(self.emulator.server.read(LOAD)["cpuUtil"], 0.5);
    }

    fn start(&self, mut command: Command) -> Process {
        let mut process = Process::spawn(&mut command, self.folder.join("log"));
        process
            .wait_for("the limits", |_| (self.limits() == ["90000000", "1500000"]).then_some(()));
        process
    }

    #[track_caller]
    fn interrupt(&self, mut process: Process, signal: Signal, name: &str) {
        process.signal(signal);
        assert_eq!(process.wait().code(), Some(1));
        assert!(process.log().contains(&format!("interrupted by {name}")), "{}", process.log());
        self.assert_restored();
    }

    fn after_each_signal(&self) {
        for (signal, name) in
            [(Signal::INT, "SIGINT"), (Signal::TERM, "SIGTERM"), (Signal::HUP, "SIGHUP")]
        {
            let process = self.start(self.sweep_after(":", "--hold 1d --period 1d --out empty"));
            self.interrupt(process, signal, name);
            assert!(!self.folder.join("empty").exists());
        }

        let mut process = self.start(self.sweep_after("trap '' HUP", "--hold 1d --out kept"));
        let lines = || fs::read_to_string(self.folder.join("kept")).unwrap().matches('\n').count();
        process.signal(Signal::HUP);
        let before = lines();
        process.wait_for("more samples", |_| (lines() > before + 2).then_some(()));
        self.interrupt(process, Signal::TERM, "SIGTERM");
        assert!(fs::read_to_string(self.folder.join("kept")).unwrap().ends_with("}\n"));
    }

    fn after_the_output_fails(&self) {
        let (_, unread) = io::pipe().unwrap();
        assert_fails(self.sweep("--hold 1d").stdout(unread), 1, "Broken pipe");
        self.assert_restored();

        let full = File::options().write(true).open("/dev/full").unwrap();
        assert_fails(self.sweep("--hold 1d").stdout(full), 1, "No space left on device");
        self.assert_restored();

        assert_fails(&mut self.sweep_after("ulimit -f 100", "--hold 1d --out cut"), 1, "too large");
        assert!(fs::read_to_string(self.folder.join("cut")).unwrap().ends_with("}\n"));
        self.assert_restored();
    }

    /// The first package has taken its limit when the second refuses.
    fn after_a_limit_is_refused(&self) {
        let fault = json!({"kind": "limit-locked", "device": "cpu1"}).to_string();
        self.emulator.server.send("POST", "/sim/v1/nodes/cpu-0/faults", &fault);
        assert_fails(&mut self.sweep(""), 1, "intel-rapl:1/constraint_0_power_limit_uw: No data");
        assert_eq!(self.emulator.read(NODE, &LIMIT.replace(":1", ":0")), "165000000");
        self.assert_restored();
    }
}
