//! `nvidia-smi`. Like the real one, it prints its errors on stdout.

mod arguments;
mod fields;
mod log;
mod set;
mod table;
mod words;

use std::fs::File;
use std::thread;

use kwatt_gpufiles::nvidia::{Driver, Gpu, PciAddress, Slot};
use kwatt_gpufiles::{Error, Result};

use crate::Call;
use crate::console::Console;
use arguments::{Action, Arguments, Report};
use words::shown;

/// The exit codes of the real tool's manual.
mod exit {
    pub(super) const INVALID_ARGUMENT: u8 = 2;
    pub(super) const UNAVAILABLE: u8 = 3;
    pub(super) const NO_PERMISSION: u8 = 4;
    pub(super) const NOT_FOUND: u8 = 6;
    pub(super) const NO_DRIVER: u8 = 9;
    pub(super) const GPU_LOST: u8 = 15;
    pub(super) const OTHER: u8 = 255;
}

/// The last words of a call that fails.
struct Failure {
    message: String,
    exit: u8,
}

impl Failure {
    fn new(exit: u8, message: impl Into<String>) -> Self {
        Self { message: message.into(), exit }
    }

    fn because(error: Error, what: &str) -> Self {
        let (exit, cause) = match error {
            Error::Unsupported => (exit::UNAVAILABLE, "Not Supported"),
            Error::Denied => (exit::NO_PERMISSION, "Insufficient Permissions"),
            Error::Invalid => (exit::INVALID_ARGUMENT, "Invalid Argument"),
            Error::Unknown => (exit::OTHER, "Unknown Error"),
            Error::Lost => (exit::GPU_LOST, "GPU is lost.  Reboot the system to recover this GPU"),
        };
        Self::new(exit, format!("{what}: {cause}"))
    }
}

type Outcome<T = ()> = std::result::Result<T, Failure>;

pub(crate) fn run(call: &Call, console: &mut Console) -> u8 {
    execute(call, console).unwrap_or_else(|failure| {
        console.say(failure.message);
        failure.exit
    })
}

fn execute(call: &Call, console: &mut Console) -> Outcome<u8> {
    let arguments = Arguments::parse(call.arguments)?;
    let driver = Driver::of(call.node).ok_or_else(|| {
        let message = "NVIDIA-SMI has failed because it couldn't communicate with the NVIDIA \
                       driver. Make sure that the latest NVIDIA driver is installed and running.\n";
        Failure::new(exit::NO_DRIVER, message)
    })?;
    let slots = select(&driver, arguments.ids.as_deref())?;
    if let Some(path) = &arguments.file {
        let refuse =
            |error| Failure::new(exit::INVALID_ARGUMENT, format!("Cannot open {path}: {error}"));
        console.redirect(File::create(path).map_err(refuse)?);
    }
    match &arguments.action {
        Action::Help => console.say(include_str!("nvidia/help.txt").trim_end()),
        Action::HelpFields => fields::names().for_each(|line| console.say(line)),
        Action::Version => version(&driver, console),
        Action::Set(setting) => set::apply(setting, &slots, arguments.is_warning_fatal, console)?,
        Action::Report(report) => {
            if let Report::Fields(query) | Report::Processes(query) = report {
                query.header(console);
            }
            loop {
                let exit = show(report, &driver, &slots, console);
                match arguments.interval {
                    Some(interval) if !console.is_closed() => thread::sleep(interval),
                    _ => return Ok(exit),
                }
            }
        }
    }
    Ok(0)
}

/// The GPUs that `-i` names, in its order.
fn select<'a>(driver: &'a Driver, ids: Option<&str>) -> Outcome<Vec<&'a Slot>> {
    let find = |id: &str| match (id.parse::<usize>(), PciAddress::parse(id)) {
        (Ok(index), _) => driver.slots.get(index),
        (_, Some(address)) => driver.slots.iter().find(|slot| slot.address() == Ok(address)),
        _ => driver.slots.iter().find(|slot| slot.has_uuid(id)),
    };
    let slots: Option<Vec<_>> = match ids {
        Some(ids) => ids.split(',').map(str::trim).map(find).collect(),
        None => Some(driver.slots.iter().collect()),
    };
    slots
        .filter(|slots| !slots.is_empty())
        .ok_or_else(|| Failure::new(exit::NOT_FOUND, "No devices were found"))
}

fn reach(slot: &Slot) -> Outcome<Gpu<'_>> {
    slot.open().map_err(|error| {
        let address = shown(slot.address().map(PciAddress::short));
        let what =
            format!("Unable to determine the device handle for GPU{}: {address}", slot.index);
        Failure::because(error, &what)
    })
}

/// Names the GPUs that cannot be reached, reports on the others, and gives the exit code.
fn show(report: &Report, driver: &Driver, slots: &[&Slot], console: &mut Console) -> u8 {
    let mut exit = 0;
    let mut reached = Vec::new();
    for slot in slots {
        match reach(slot) {
            Ok(gpu) => reached.push(gpu),
            Err(failure) => {
                console.say(failure.message);
                exit = failure.exit;
            }
        }
    }
    match report {
        _ if reached.is_empty() => {}
        Report::Table => table::show(driver, &reached, console),
        Report::Log(sections) => log::show(driver, &reached, sections, console),
        Report::Fields(query) => reached.iter().for_each(|gpu| console.say(query.row(driver, gpu))),
        // A simulated job has no process.
        Report::Processes(_) => {}
        Report::List => {
            for gpu in reached {
                let (name, uuid) = (shown(gpu.name()), shown(gpu.slot.uuid()));
                console.say(format_args!("GPU {}: {name} (UUID: {uuid})", gpu.slot.index));
            }
        }
    }
    exit
}

fn version(driver: &Driver, console: &mut Console) {
    let release = driver.version.splitn(3, '.').take(2).collect::<Vec<_>>().join(".");
    console.say(format_args!("NVIDIA-SMI version  : {}", driver.version));
    console.say(format_args!("NVML version        : {release}"));
    console.say(format_args!("DRIVER version      : {}", driver.version));
    console.say(format_args!("CUDA Version        : {}", shown(words::dotted(driver.cuda))));
}

fn bus_id(gpu: &Gpu) -> Result<String> {
    gpu.slot.address().map(PciAddress::long)
}
