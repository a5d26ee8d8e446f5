//! `amd-smi`, as of ROCm 7.2 or 7.1.

mod document;
mod set;
mod show;

use clap::error::{ContextKind, ErrorKind};
use clap::{Args, Parser, Subcommand};

use crate::Call;
use crate::amdgpu::{self, Card};
use crate::console::Console;
use document::{Members, Value};

/// AMD System Management Interface, as emulated by kwatt
#[derive(Parser)]
#[command(name = "amd-smi", no_binary_name = true, disable_help_subcommand = true)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    options: Options,
}

#[derive(Args)]
struct Options {
    /// Only these indexes, PCI addresses or UUIDs, or all
    #[arg(short, long, global = true, num_args = 1..)]
    gpu: Vec<String>,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
    /// Print CSV
    #[arg(long, global = true, conflicts_with = "json")]
    csv: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Each GPU's address and ids
    List,
    /// What a GPU is, and its limits
    Static(show::Static),
    /// What its sensors read
    Metric(show::Metric),
    /// Change a setting
    Set(set::Set),
    /// Go back to a default
    Reset(set::Reset),
}

/// The line on stderr of a call that exits with 1.
type Outcome<T> = Result<T, String>;

pub(crate) fn run(call: &Call, console: &mut Console) -> u8 {
    let outcome = match Arguments::try_parse_from(call.arguments) {
        Ok(arguments) => execute(&arguments, call),
        Err(error) => usage(&error),
    };
    match &outcome {
        Ok(text) => console.say(text),
        Err(message) => console.complain(message),
    }
    outcome.is_err().into()
}

fn execute(Arguments { command, options }: &Arguments, call: &Call) -> Outcome<String> {
    // ROCm 7.2 gave a GPU two caps, and names to tell them apart.
    let names_caps = call.variant != "7.1";
    let cards = select(amdgpu::cards(call.node), &options.gpu)?;
    let describe = |card: &Card| -> Outcome<Members> {
        let members = match command {
            Command::List => show::list(card),
            Command::Static(asked) => asked.of(card, names_caps),
            Command::Metric(asked) => asked.of(card),
            Command::Set(_) | Command::Reset(_) if !call.node.is_privileged => {
                return Err(set::NEEDS_ROOT.into());
            }
            Command::Set(asked) => asked.apply(card, names_caps)?,
            Command::Reset(asked) => asked.apply(card)?,
        };
        Ok([vec![("gpu", Value::Count(card.index as u64))], members].concat())
    };
    let gpus: Vec<_> = cards.iter().map(describe).collect::<Outcome<_>>()?;

    Ok(match command {
        _ if options.csv => document::csv(&gpus),
        _ if !options.json => document::text(&gpus),
        Command::List => document::json(&gpus, None),
        _ => document::json(&gpus, Some("gpu_data")),
    })
}

fn select(mut cards: Vec<Card>, ids: &[String]) -> Outcome<Vec<Card>> {
    let is_named = |card: &Card, id: &String| {
        let names = ["all".into(), card.index.to_string(), card.address()];
        names.into_iter().chain(show::uuid(card)).any(|name| name.eq_ignore_ascii_case(id))
    };
    if cards.is_empty() {
        return Err("ERROR:root:Unable to detect any GPU devices".into());
    }
    if let Some(id) = ids.iter().find(|id| !cards.iter().any(|card| is_named(card, id))) {
        return Err(format!("Can not find a device: GPU '{id}' Error code: -3"));
    }
    cards.retain(|card| ids.is_empty() || ids.iter().any(|id| is_named(card, id)));
    Ok(cards)
}

fn bad_value(value: &str) -> String {
    refusal(&format!("Value '{value}' is not of valid type or format."), -5)
}

fn refusal(cause: &str, code: i8) -> String {
    format!("{cause} Run '--help' for more info. Error code: {code}")
}

fn usage(error: &clap::Error) -> Outcome<String> {
    let context = |kind| error.get(kind).map(ToString::to_string).unwrap_or_default();
    let (argument, value) = (context(ContextKind::InvalidArg), context(ContextKind::InvalidValue));
    Err(match error.kind() {
        ErrorKind::DisplayHelp | ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand => {
            return Ok(error.to_string().trim_end().into());
        }
        ErrorKind::InvalidSubcommand => refusal(
            &format!("Command '{}' is invalid.", context(ContextKind::InvalidSubcommand)),
            -1,
        ),
        ErrorKind::UnknownArgument | ErrorKind::ArgumentConflict => {
            refusal(&format!("Parameter '{argument}' is invalid."), -2)
        }
        ErrorKind::MissingSubcommand | ErrorKind::MissingRequiredArgument => {
            refusal("The command requires a target argument.", -9)
        }
        _ if value.is_empty() => refusal(&format!("Parameter '{argument}' requires a value."), -6),
        _ => bad_value(&value),
    })
}
