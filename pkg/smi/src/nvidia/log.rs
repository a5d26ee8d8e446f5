//! `nvidia-smi -q`: readings as an indented log.

use std::fmt::Display;

use kwatt_gpufiles::nvidia::{Driver, Gpu, Temperature};

use super::arguments::value;
use super::words::{date, dotted, shown};
use super::{Outcome, bus_id, fields};
use crate::console::Console;

const KEY_WIDTH: usize = 55;
const INDENT: usize = 4;

type Print = fn(&mut Page);

/// By the name that `-d` has for them, in the order of the log.
const SECTIONS: [(&str, Print); 9] = [
    ("PERFORMANCE", performance),
    ("MEMORY", memory),
    ("COMPUTE", |page| page.fields(1, &[("Compute Mode", "compute_mode")])),
    ("UTILIZATION", utilization),
    ("TEMPERATURE", temperature),
    ("POWER", power),
    ("CLOCK", clocks),
    ("SUPPORTED_CLOCKS", supported_clocks),
    ("PIDS", |page| page.line(1, "Processes", "None")),
];

/// The parts of a log that were asked for.
pub(super) struct Sections(Vec<Print>);

impl Sections {
    pub(super) fn parse(display: Option<&str>) -> Outcome<Self> {
        let having = |is_wanted: &dyn Fn(&str) -> bool| -> Vec<Print> {
            SECTIONS.iter().filter(|(name, _)| is_wanted(name)).map(|(_, print)| *print).collect()
        };
        let Some(display) = display else {
            return Ok(Self(
                [vec![identity as Print], having(&|name| name != "SUPPORTED_CLOCKS")].concat(),
            ));
        };
        let names: Vec<_> = display.split(',').map(|name| name.trim().to_uppercase()).collect();
        for name in &names {
            value("display option", name, SECTIONS.iter().find(|(known, _)| known == name))?;
        }
        Ok(Self(having(&|known| names.iter().any(|name| name == known))))
    }
}

pub(super) fn show(driver: &Driver, gpus: &[Gpu], sections: &Sections, console: &mut Console) {
    console.say("\n==============NVSMI LOG==============\n");
    console.say(line(0, "Timestamp", date()));
    console.say(line(0, "Driver Version", &driver.version));
    console.say(line(0, "CUDA Version", shown(dotted(driver.cuda))));
    console.say("");
    console.say(line(0, "Attached GPUs", driver.slots.len()));
    for gpu in gpus {
        let mut page = Page { driver, gpu, lines: vec![format!("GPU {}", shown(bus_id(gpu)))] };
        sections.0.iter().for_each(|print| print(&mut page));
        console.say(page.lines.join("\n") + "\n");
    }
}

fn line(depth: usize, key: &str, value: impl Display) -> String {
    format!("{:<KEY_WIDTH$}: {value}", " ".repeat(depth * INDENT) + key)
}

/// The log of one GPU.
struct Page<'a> {
    driver: &'a Driver,
    gpu: &'a Gpu<'a>,
    lines: Vec<String>,
}

impl Page<'_> {
    fn line(&mut self, depth: usize, key: &str, value: impl Display) {
        self.lines.push(line(depth, key, value));
    }

    fn heading(&mut self, title: &str) {
        self.lines.push(" ".repeat(INDENT) + title);
    }

    /// Each is a key, and the field that it shows.
    fn fields(&mut self, depth: usize, fields: &[(&str, &str)]) {
        for (key, field) in fields {
            self.line(depth, key, fields::reading(field, self.driver, self.gpu));
        }
    }

    fn group(&mut self, title: &str, fields: &[(&str, &str)]) {
        self.heading(title);
        self.fields(2, fields);
    }
}

fn identity(page: &mut Page) {
    let architecture = page.gpu.architecture().map(|mut name| {
        name.get_mut(..1).map(str::make_ascii_uppercase);
        if name == "Ada" { "Ada Lovelace".into() } else { name }
    });
    page.fields(1, &[("Product Name", "name")]);
    page.line(1, "Product Brand", "NVIDIA");
    page.line(1, "Product Architecture", shown(architecture));
    page.fields(1, &[("Persistence Mode", "persistence_mode")]);
    page.group("MIG Mode", &[("Current", "mig.mode.current"), ("Pending", "mig.mode.pending")]);
    page.fields(1, &[("GPU UUID", "uuid"), ("Minor Number", "index")]);
    page.group("PCI", &[("Device Id", "pci.device_id"), ("Bus Id", "pci.bus_id")]);
    page.fields(1, &[("Fan Speed", "fan.speed")]);
}

fn performance(page: &mut Page) {
    page.fields(1, &[("Performance State", "pstate")]);
    page.heading("Clocks Event Reasons");
    for (depth, key, reason) in [
        (2, "Idle", "gpu_idle"),
        (2, "Applications Clocks Setting", "applications_clocks_setting"),
        (2, "SW Power Cap", "sw_power_cap"),
        (2, "HW Slowdown", "hw_slowdown"),
        (3, "HW Thermal Slowdown", "hw_thermal_slowdown"),
        (3, "HW Power Brake Slowdown", "hw_power_brake_slowdown"),
        (2, "Sync Boost", "sync_boost"),
        (2, "SW Thermal Slowdown", "sw_thermal_slowdown"),
    ] {
        page.fields(depth, &[(key, &format!("clocks_event_reasons.{reason}"))]);
    }
}

fn memory(page: &mut Page) {
    let fields = [
        ("Total", "memory.total"),
        ("Reserved", "memory.reserved"),
        ("Used", "memory.used"),
        ("Free", "memory.free"),
    ];
    page.group("FB Memory Usage", &fields);
}

fn utilization(page: &mut Page) {
    page.group("Utilization", &[("GPU", "utilization.gpu"), ("Memory", "utilization.memory")]);
}

fn temperature(page: &mut Page) {
    page.heading("Temperature");
    for (key, temperature) in [
        ("GPU Current Temp", Temperature::Current),
        ("GPU Shutdown Temp", Temperature::Shutdown),
        ("GPU Slowdown Temp", Temperature::Slowdown),
    ] {
        page.line(
            2,
            key,
            shown(page.gpu.celsius(temperature).map(|degrees| format!("{degrees} C"))),
        );
    }
}

fn power(page: &mut Page) {
    let fields = [
        ("Average Power Draw", "power.draw.average"),
        ("Instantaneous Power Draw", "power.draw.instant"),
        ("Current Power Limit", "enforced.power.limit"),
        ("Requested Power Limit", "power.limit"),
        ("Default Power Limit", "power.default_limit"),
        ("Min Power Limit", "power.min_limit"),
        ("Max Power Limit", "power.max_limit"),
    ];
    page.group("GPU Power Readings", &fields);
}

fn clocks(page: &mut Page) {
    for (title, kind) in [("Clocks", "current"), ("Max Clocks", "max")] {
        page.heading(title);
        for key in ["Graphics", "SM", "Memory"] {
            page.fields(2, &[(key, &format!("clocks.{kind}.{}", key.to_lowercase()))]);
        }
    }
}

fn supported_clocks(page: &mut Page) {
    let pairs = match page.gpu.supported_clocks() {
        Ok(pairs) => pairs,
        Err(error) => return page.line(1, "Supported Clocks", shown(Err::<u32, _>(error))),
    };
    page.heading("Supported Clocks");
    for pair in pairs {
        page.line(2, "Memory", format_args!("{} MHz", pair.memory_mhz));
        for mhz in pair.compute_mhz {
            page.line(3, "Graphics", format_args!("{mhz} MHz"));
        }
    }
}
