//! The table that `nvidia-smi` prints without arguments.

use std::fmt::Display;

use kwatt_gpufiles::nvidia::{Driver, Gpu, Temperature};
use kwatt_gpufiles::{Error, Power, Result};

use super::fields;
use super::words::{date, dotted, shown};
use crate::console::Console;

const NAME_WIDTH: usize = 27;

const EDGE: &str =
    "+-----------------------------------------------------------------------------------------+";
const RULE: &str =
    "+-----------------------------------------+------------------------+----------------------+";
const HEADINGS: &str = "\
| GPU  Name                 Persistence-M | Bus-Id          Disp.A | Volatile Uncorr. ECC |
| Fan  Temp   Perf          Pwr:Usage/Cap |           Memory-Usage | GPU-Util  Compute M. |
|                                         |                        |               MIG M. |
|=========================================+========================+======================|";
const PROCESSES: &str = "\
| Processes:                                                                              |
|  GPU   GI   CI              PID   Type   Process name                        GPU Memory |
|        ID   ID                                                               Usage      |
|=========================================================================================|
|  No running processes found                                                             |";

pub(super) fn show(driver: &Driver, gpus: &[Gpu], console: &mut Console) {
    let (version, cuda) = (&driver.version, shown(dotted(driver.cuda)));
    console.say(format_args!("{:<31}\n{EDGE}", date()));
    console.say(format_args!(
        "| NVIDIA-SMI {version:<22} Driver Version: {version:<14} CUDA Version: {cuda:<8} |"
    ));
    console.say(format_args!("{RULE}\n{HEADINGS}"));
    for gpu in gpus {
        rows(driver, gpu).iter().for_each(|row| console.say(row));
        console.say(RULE);
    }
    console.say(format_args!("\n{EDGE}\n{PROCESSES}\n{EDGE}"));
}

fn rows(driver: &Driver, gpu: &Gpu) -> [String; 3] {
    let [name, bus, state, mig] = ["name", "pci.bus_id", "pstate", "mig.mode.current"]
        .map(|field| fields::reading(field, driver, gpu));
    let (index, name) = (gpu.slot.index, shortened(name));
    let persistence = cell(gpu.is_persistent().map(|is_on| if is_on { "On" } else { "Off" }), "");
    let heat = cell(gpu.celsius(Temperature::Current), "C");
    let whole_watts = |power: Result<Power>| cell(power.map(|power| power.watts() as u32), "W");
    let (draw, cap) = (whole_watts(gpu.average_power()), whole_watts(gpu.enforced_limit()));
    let memory = gpu.memory();
    let used = cell(memory.map(|memory| memory.used_mib), "MiB");
    let total = cell(memory.map(|memory| memory.total_mib), "MiB");
    let busy = cell(gpu.utilization_percent(), "%");
    [
        format!(
            "| {index:>3}  {name:<NAME_WIDTH$}    {persistence:<3} | {bus:>18} Off | {:>20} |",
            "N/A"
        ),
        format!(
            "| N/A {heat:>5} {state:>5} {draw:>15} / {cap:>5} | {used:>10} / {total:>9} | \
             {busy:>7}      Default |"
        ),
        format!("| {:39} | {:22} | {mig:>20} |", "", ""),
    ]
}

fn cell(value: Result<impl Display>, unit: &str) -> String {
    match value {
        Ok(value) => format!("{value}{unit}"),
        Err(Error::Unsupported) => "N/A".into(),
        Err(_) => "ERR!".into(),
    }
}

fn shortened(name: String) -> String {
    if name.chars().count() > NAME_WIDTH { format!("{name:.0$}...", NAME_WIDTH - 3) } else { name }
}
