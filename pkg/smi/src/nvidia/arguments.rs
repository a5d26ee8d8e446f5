//! The command line of `nvidia-smi`, whose long options may have a single dash.

use std::ops::RangeInclusive;
use std::time::Duration;

use kwatt_gpufiles::Power;
use kwatt_gpufiles::nvidia::Clock;

use super::fields::Query;
use super::log::Sections;
use super::set::Setting;
use super::{Failure, Outcome, exit};

const DEFAULT_INTERVAL: Duration = Duration::from_secs(5);

pub(super) struct Arguments {
    pub(super) action: Action,
    pub(super) ids: Option<String>,
    pub(super) file: Option<String>,
    pub(super) interval: Option<Duration>,
    pub(super) is_warning_fatal: bool,
}

pub(super) enum Action {
    Help,
    HelpFields,
    Version,
    Report(Report),
    Set(Setting),
}

pub(super) enum Report {
    Table,
    List,
    Log(Sections),
    Fields(Query),
    Processes(Query),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Flag {
    Help,
    HelpFields,
    Version,
    List,
    Log,
    Fields,
    Processes,
    PowerLimit,
    Persistence,
    Lock(Clock),
    Unlock(Clock),
    ApplicationClocks,
    Id,
    Display,
    Format,
    File,
    Loop,
    LoopMilliseconds,
    ErrorOnWarning,
}

enum Takes {
    Nothing,
    Value,
    MaybeValue,
}

fn flag(name: &str) -> Option<(Flag, Takes)> {
    Some(match name {
        "-h" | "--help" => (Flag::Help, Takes::Nothing),
        "--help-query-gpu" => (Flag::HelpFields, Takes::Nothing),
        "--version" => (Flag::Version, Takes::Nothing),
        "-L" | "--list-gpus" => (Flag::List, Takes::Nothing),
        "-q" | "--query" | "-a" => (Flag::Log, Takes::Nothing),
        "--query-gpu" => (Flag::Fields, Takes::Value),
        "--query-compute-apps" => (Flag::Processes, Takes::Value),
        "-pl" | "--power-limit" => (Flag::PowerLimit, Takes::Value),
        "-pm" | "--persistence-mode" => (Flag::Persistence, Takes::Value),
        "-lgc" | "--lock-gpu-clocks" => (Flag::Lock(Clock::Compute), Takes::Value),
        "-lmc" | "--lock-memory-clocks" => (Flag::Lock(Clock::Memory), Takes::Value),
        "-rgc" | "--reset-gpu-clocks" => (Flag::Unlock(Clock::Compute), Takes::Nothing),
        "-rmc" | "--reset-memory-clocks" => (Flag::Unlock(Clock::Memory), Takes::Nothing),
        "-ac" | "--applications-clocks" => (Flag::ApplicationClocks, Takes::Value),
        "-rac" | "--reset-applications-clocks" => (Flag::ApplicationClocks, Takes::Nothing),
        "-i" | "--id" => (Flag::Id, Takes::Value),
        "-d" | "--display" => (Flag::Display, Takes::Value),
        "--format" => (Flag::Format, Takes::Value),
        "-f" | "--filename" => (Flag::File, Takes::Value),
        "-l" | "--loop" => (Flag::Loop, Takes::MaybeValue),
        "-lms" | "--loop-ms" => (Flag::LoopMilliseconds, Takes::MaybeValue),
        "-eow" | "--error-on-warning" => (Flag::ErrorOnWarning, Takes::Nothing),
        _ => return None,
    })
}

/// The flags of a call that have not been used yet, with their values.
struct Given<'a>(Vec<(Flag, &'a str)>);

impl<'a> Given<'a> {
    fn split(arguments: &'a [String]) -> Outcome<Self> {
        let mut words = arguments.iter().map(String::as_str).peekable();
        let mut given = Vec::new();
        while let Some(word) = words.next() {
            let (name, attached) = word.split_once('=').map_or((word, None), |(n, v)| (n, Some(v)));
            let (flag, takes) = flag(name).ok_or_else(invalid_combination)?;
            let value = match takes {
                Takes::Nothing if attached.is_some() => return Err(invalid_combination()),
                Takes::Nothing => "",
                Takes::MaybeValue => {
                    attached.or_else(|| words.next_if(|next| !next.starts_with('-'))).unwrap_or("")
                }
                Takes::Value => attached.or_else(|| words.next()).ok_or_else(|| {
                    Failure::new(
                        exit::INVALID_ARGUMENT,
                        format!("Option {name} is missing its value."),
                    )
                })?,
            };
            given.push((flag, value));
        }
        Ok(Self(given))
    }

    fn take(&mut self, wanted: Flag) -> Option<&'a str> {
        let place = self.0.iter().position(|(flag, _)| *flag == wanted)?;
        Some(self.0.remove(place).1)
    }

    fn interval(&mut self) -> Outcome<Option<Duration>> {
        let seconds = self.take(Flag::Loop).map(|text| (text, Duration::from_secs(1)));
        let asked = seconds
            .or_else(|| Some((self.take(Flag::LoopMilliseconds)?, Duration::from_millis(1))));
        let parse = |(text, unit): (&str, Duration)| match text {
            "" => Ok(DEFAULT_INTERVAL),
            _ => value("loop interval", text, text.parse().ok().filter(|&count: &u32| count > 0))
                .map(|count| unit * count),
        };
        asked.map(parse).transpose()
    }

    /// The one action that is left, once the options for all actions have been taken.
    fn action(mut self) -> Outcome<Action> {
        let (display, format) = (self.take(Flag::Display), self.take(Flag::Format));
        let set = |setting| Action::Set(setting);
        Ok(match (&self.0[..], display, format) {
            ([], None, None) => Action::Report(Report::Table),
            ([(Flag::Log, _)], _, None) => Action::Report(Report::Log(Sections::parse(display)?)),
            ([(Flag::Fields, names)], None, _) => {
                Action::Report(Report::Fields(Query::of_gpus(names, format)?))
            }
            ([(Flag::Processes, names)], None, _) => {
                Action::Report(Report::Processes(Query::of_processes(names, format)?))
            }
            (&[(flag, text)], None, None) => match flag {
                Flag::Help => Action::Help,
                Flag::HelpFields => Action::HelpFields,
                Flag::Version => Action::Version,
                Flag::List => Action::Report(Report::List),
                Flag::PowerLimit => {
                    set(Setting::PowerLimit(value("power limit", text, power(text))?))
                }
                Flag::Persistence => {
                    set(Setting::Persistence(value("persistence mode", text, switch(text))?))
                }
                Flag::Lock(clock) => {
                    set(Setting::Lock(clock, Some(value("clock range", text, range(text))?)))
                }
                Flag::Unlock(clock) => set(Setting::Lock(clock, None)),
                Flag::ApplicationClocks => set(Setting::ApplicationClocks),
                _ => return Err(invalid_combination()),
            },
            _ => return Err(invalid_combination()),
        })
    }
}

impl Arguments {
    pub(super) fn parse(arguments: &[String]) -> Outcome<Self> {
        let mut given = Given::split(arguments)?;
        let arguments = Self {
            ids: given.take(Flag::Id).map(String::from),
            file: given.take(Flag::File).map(String::from),
            is_warning_fatal: given.take(Flag::ErrorOnWarning).is_some(),
            interval: given.interval()?,
            action: given.action()?,
        };
        if arguments.interval.is_some() && !matches!(arguments.action, Action::Report(_)) {
            return Err(invalid_combination());
        }
        Ok(arguments)
    }
}

fn invalid_combination() -> Failure {
    let message = "Invalid combination of input arguments. Please run 'nvidia-smi -h' for help.";
    Failure::new(exit::OTHER, message)
}

/// What was made of `text`, or the failure for a bad value.
pub(super) fn value<T>(what: &str, text: &str, parsed: Option<T>) -> Outcome<T> {
    parsed.ok_or_else(|| {
        let message = format!("Invalid {what} \"{text}\". Please run 'nvidia-smi -h' for help.");
        Failure::new(exit::INVALID_ARGUMENT, message)
    })
}

fn power(text: &str) -> Option<Power> {
    text.parse().ok().filter(|watts| (0.0..f64::INFINITY).contains(watts)).map(Power::from_watts)
}

fn switch(text: &str) -> Option<bool> {
    match text.to_ascii_uppercase().as_str() {
        "0" | "DISABLED" => Some(false),
        "1" | "ENABLED" => Some(true),
        _ => None,
    }
}

fn range(text: &str) -> Option<RangeInclusive<u32>> {
    let (min, max) = text.split_once(',').unwrap_or((text, text));
    Some(min.trim().parse().ok()?..=max.trim().parse().ok()?).filter(|range| !range.is_empty())
}
