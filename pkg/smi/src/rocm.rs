//! `rocm-smi`. Like the real one, it exits with 0 after most failures.

mod report;
mod set;
mod show;

use clap::error::{ContextKind, ErrorKind};
use clap::{CommandFactory, Parser};

use crate::console::Console;
use crate::{Call, amdgpu};
use report::{Form, Report};

/// AMD ROCm System Management Interface, as emulated by kwatt
#[derive(Parser)]
#[command(
    name = "rocm-smi",
    no_binary_name = true,
    infer_long_args = true,
    args_override_self = true
)]
struct Arguments {
    /// Only these GPUs
    #[arg(short, long, num_args = 1.., action = clap::ArgAction::Set)]
    device: Vec<usize>,
    /// All that can be shown
    #[arg(short = 'a', long)]
    showallinfo: bool,
    /// The product and its ids
    #[arg(long)]
    showproductname: bool,
    /// The PCI address
    #[arg(long)]
    showbus: bool,
    /// The serial id
    #[arg(long)]
    showuniqueid: bool,
    /// The draw
    #[arg(short = 'P', long)]
    showpower: bool,
    /// The power cap in force
    #[arg(short = 'M', long)]
    showmaxpower: bool,
    /// The temperature
    #[arg(short = 't', long)]
    showtemp: bool,
    /// The share of time that it is busy
    #[arg(short = 'u', long)]
    showuse: bool,
    /// How full and how busy its memory is
    #[arg(long)]
    showmemuse: bool,
    /// Its memory in bytes
    #[arg(long, value_name = "TYPE", value_parser = ["vram", "all"])]
    showmeminfo: Option<String>,
    /// The performance level
    #[arg(short = 'p', long)]
    showperflevel: bool,
    /// The power profiles
    #[arg(short = 'l', long)]
    showprofile: bool,
    /// Set the power cap. 0 is the default cap
    #[arg(long, value_name = "WATTS", allow_negative_numbers = true)]
    setpoweroverdrive: Option<String>,
    /// Go back to the default cap
    #[arg(long)]
    resetpoweroverdrive: bool,
    /// Set the performance level: auto, low, high or manual
    #[arg(long, value_name = "LEVEL")]
    setperflevel: Option<String>,
    /// Set the power profile, by number or name, and the level manual
    #[arg(long, value_name = "PROFILE")]
    setprofile: Option<String>,
    /// The answer to every question
    #[arg(long, value_name = "RESPONSE")]
    autorespond: Option<String>,
    /// With debug, info, error or critical, a failed setting exits with 1
    #[arg(long, value_name = "LEVEL")]
    loglevel: Option<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Print CSV
    #[arg(long)]
    csv: bool,
}

impl Arguments {
    fn changes_something(&self) -> bool {
        let values = [&self.setpoweroverdrive, &self.setperflevel, &self.setprofile];
        self.resetpoweroverdrive || values.iter().any(|value| value.is_some())
    }

    fn form(&self) -> Form {
        match (self.csv, self.json) {
            (true, _) => Form::Csv,
            (_, true) => Form::Json,
            _ => Form::Text,
        }
    }

    fn tells_of_failure(&self) -> bool {
        let level = self.loglevel.as_deref().unwrap_or_default().to_lowercase();
        ["debug", "info", "error", "critical"].contains(&level.as_str())
    }
}

pub(crate) fn run(call: &Call, console: &mut Console) -> u8 {
    let arguments = match Arguments::try_parse_from(call.arguments) {
        Ok(arguments) => arguments,
        Err(error) => return usage(&error, console),
    };
    let mut cards = amdgpu::cards(call.node);
    if cards.is_empty() {
        console.complain("ERROR:root:Driver not initialized (amdgpu not found in modules)");
        return 0;
    }
    if let Some(missing) = arguments.device.iter().find(|&&index| index >= cards.len()) {
        console.complain(format_args!("WARNING: No such device card{missing}"));
        return 0;
    }
    cards.retain(|card| arguments.device.is_empty() || arguments.device.contains(&card.index));
    if arguments.changes_something() && !call.node.is_privileged {
        // Mostly the real tool hands over to sudo, and nothing more is heard of it.
        cards.retain(|card| card.fact("unprivileged_set_noop") == Ok(0u8));
        for card in &cards {
            console.complain(format_args!("ERROR: GPU[{}]\t: Permission denied", card.index));
        }
        return u8::from(!cards.is_empty() && arguments.tells_of_failure());
    }

    let mut report = Report::begin(arguments.form(), console);
    let sections = show::sections(&arguments);
    if call.arguments.is_empty() {
        show::summary(&cards, &mut report);
    }
    sections.for_each(|section| section(&cards, &mut report));
    if set::apply(&arguments, &cards, &mut report).is_err() {
        console.complain("Confirmation not given. Exiting without setting value");
        return 1;
    }
    let has_failed = report.end();
    u8::from(has_failed && arguments.tells_of_failure())
}

/// Says what Python's argparse would.
fn usage(error: &clap::Error, console: &mut Console) -> u8 {
    if error.kind() == ErrorKind::DisplayHelp {
        console.say(error.to_string().replace("Usage:", "usage:").trim_end());
        return 0;
    }
    let argument = error.get(ContextKind::InvalidArg).map(ToString::to_string).unwrap_or_default();
    let cause = match error.kind() {
        ErrorKind::UnknownArgument => format!("unrecognized arguments: {argument}"),
        kind => format!("argument {argument}: {kind}"),
    };
    let command = Arguments::command();
    let flags =
        command.get_arguments().filter_map(|flag| Some(format!("[--{}]", flag.get_long()?)));
    console.complain(format_args!("usage: rocm-smi [-h] {}", flags.collect::<Vec<_>>().join(" ")));
    console.complain(format_args!("rocm-smi: error: {cause}"));
    2
}
