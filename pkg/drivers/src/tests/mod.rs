//! Tests through the files, as an agent uses them.

mod amd;
mod cpufreq;
mod faults;
mod layout;
mod model;
mod nvidia;
mod powercap;
mod restart;
mod sensors;

use std::sync::{Arc, LazyLock};

use kwatt_formats::Variables;
use kwatt_hardware::{Member, Resolver};
use kwatt_model::{Span, Time, Watts};
use kwatt_physics::{CpuRun, GpuSensors, PackageSensors, Sensors};
use kwatt_tree::{FileId, Files};

use crate::{Blueprint, Drivers, Event, Outcome, Refusal};

const XEON: &str = "intel-xeon-2s-rapl";
const EPYC: &str = "amd-epyc-9534-2s-energy-only";
const H100: &str = "nvidia-h100-nvl-8gpu";
const L40S: &str = "nvidia-l40s-4gpu";
const MI300X: &str = "amd-instinct-mi300x-8gpu";
const W7900: &str = "amd-radeon-pro-w7900-4gpu";
const FLEX: &str = "intel-flex-170-4gpu";

const PROFILES: [&str; 17] = [
    XEON,
    "intel-xeon-6530-2s-rapl",
    "intel-xeon-2s-psys",
    "intel-xeon-2s-multidie",
    "intel-xeon6-2s-no-powercap",
    "intel-xeon6-2s-tpmi",
    "amd-epyc-2s-energy-only",
    EPYC,
    "amd-epyc-2s-hsmp",
    "vm-no-powercap",
    H100,
    "nvidia-h100-sxm-8gpu",
    "nvidia-h100-sxm-4gpu",
    L40S,
    MI300X,
    W7900,
    FLEX,
];

/// The end of a path, what is written to it, and what comes of that: the result and the new text.
type Write<'a> = (&'a str, &'a str, Result<Outcome, Refusal>, &'a str);

/// A node's drivers, and the sensors that they are shown.
struct Node {
    drivers: Drivers,
    sensors: Sensors,
    now: Time,
}

fn member(resolver: &Resolver, profile: &str) -> Member {
    let spec = serde_json::json!({"pools": [{"name": "a", "profile": profile, "count": 1}]});
    resolver.expand_resource("test", &spec, 1).unwrap().members.remove(0)
}

fn built_in(profile: &str) -> Member {
    static RESOLVER: LazyLock<Resolver> =
        LazyLock::new(|| Resolver::from_variables(&Variables::default()).unwrap());
    member(&RESOLVER, profile)
}

impl Node {
    fn new(profile: &str) -> Self {
        Self::of(Blueprint::new(&built_in(profile).devices.unwrap()))
    }

    /// A node whose profile has these lines over those of `base`.
    fn amended(base: &str, lines: &str) -> Self {
        let directory = tempfile::tempdir().unwrap();
        let text =
            format!("schemaVersion: 1\nname: mine\nextends: {base}\nsrc: assumed:x\n{lines}");
        std::fs::write(directory.path().join("mine.yaml"), text).unwrap();
        let variable = ("SIM_PROFILES_DIR".to_owned(), directory.path().display().to_string());
        let resolver = Resolver::from_variables(&[variable].into_iter().collect()).unwrap();
        Self::of(Blueprint::new(&member(&resolver, "mine").devices.unwrap()))
    }

    fn of(blueprint: Arc<Blueprint>) -> Self {
        let devices = blueprint.devices();
        let cpus = vec![CpuRun { cpus: 0..devices.cpu.per_socket(), busy: 0.0, mhz: 1_500.0 }];
        let gpu = GpuSensors { clock_under_cap: 1.0, ..GpuSensors::default() };
        let sensors = Sensors {
            packages: vec![
                PackageSensors { cpus, ..PackageSensors::default() };
                devices.cpu.sockets as usize
            ],
            gpus: vec![gpu; devices.gpus.as_ref().map_or(0, |gpus| gpus.count as usize)],
            platform: devices.dram * f64::from(devices.cpu.sockets) + devices.other,
            ..Sensors::default()
        };
        let mut node = Self { drivers: Drivers::new(blueprint, "n-0"), sensors, now: Time::ZERO };
        node.run(0.0);
        node
    }

    /// The same node, as a new process finds it.
    fn restarted(&self) -> Self {
        Self::of(Arc::clone(self.drivers.blueprint()))
    }

    /// Lets the devices draw their present power for so many `seconds`.
    fn run(&mut self, seconds: f64) {
        let span = Span::try_from_secs(seconds).unwrap();
        let Sensors { packages, gpus, platform, platform_energy, .. } = &mut self.sensors;
        packages.iter_mut().for_each(|package| package.energy += package.reading.power * span);
        gpus.iter_mut().for_each(|gpu| gpu.energy += gpu.reading.power * span);
        *platform_energy += *platform * span;
        self.now = self.now + span;
        self.drivers.observe(self.now, &self.sensors);
    }

    fn draw(&mut self, socket: usize, watts: f64) {
        self.sensors.packages[socket].reading.power = Watts(watts);
    }

    fn load_gpu(&mut self, utilization: f64, watts: f64) {
        let gpu = &mut self.sensors.gpus[0];
        (gpu.load.utilization, gpu.load.memory_intensity) = (utilization, 0.5);
        gpu.reading.power = Watts(watts);
    }

    /// The first entry whose path has this `end`.
    fn find(&self, end: &str) -> Option<FileId> {
        let mut entries = (0..).zip(&self.drivers.layout().entries);
        let end = format!("/{end}");
        entries
            .find(|(_, entry)| format!("/{}", entry.path).ends_with(&end))
            .map(|(id, _)| FileId(id))
    }

    #[track_caller]
    fn file(&self, end: &str) -> FileId {
        self.find(end).expect(end)
    }

    /// Without its final newline.
    #[track_caller]
    fn read(&self, end: &str) -> String {
        let mut text = String::new();
        self.drivers.read(self.file(end), &mut text).unwrap();
        text.strip_suffix('\n').unwrap().to_owned()
    }

    #[track_caller]
    fn number(&self, end: &str) -> u64 {
        self.read(end).parse().unwrap()
    }

    #[track_caller]
    fn shows(&self, files: &[(&str, &str)]) {
        for (end, text) in files {
            assert_eq!(self.read(end), *text, "{end}");
        }
    }

    /// Writes as `echo` does.
    #[track_caller]
    fn write(&mut self, end: &str, text: &str) -> Event {
        let answer = self.drivers.write(self.file(end), format!("{text}\n").as_bytes());
        let [event] = self.drivers.take_events().try_into().unwrap();
        assert_eq!(answer, event.result.map(drop).map_err(Refusal::errno));
        event
    }

    #[track_caller]
    fn set(&mut self, files: &[(&str, &str)]) {
        for (end, text) in files {
            assert!(self.write(end, text).result.is_ok(), "{text} to {end}");
        }
    }

    #[track_caller]
    fn check(&mut self, writes: &[Write<'_>]) {
        for (end, text, result, shown) in writes {
            let event = self.write(end, text);
            assert_eq!((event.result, &*self.read(end)), (*result, *shown), "{text} to {end}");
        }
    }

    /// Every file's text, or its error.
    fn texts(&self) -> Vec<(FileId, Option<String>)> {
        let read = |file| {
            let mut text = String::new();
            (file, self.drivers.read(file, &mut text).ok().map(|()| text))
        };
        (0..self.drivers.layout().entries.len() as u32).map(FileId).map(read).collect()
    }

    fn take_changed(&mut self) -> Vec<FileId> {
        let mut files = Vec::new();
        self.drivers.take_changed(&mut files);
        files.sort_unstable();
        files
    }
}
