//! How a command that has failed ends: what it says, and its exit status.

use anyhow::Error;
use kwatt_scenario::Violations;

use crate::cli::Command;
use crate::{console, generate, scenario};

const FAILED: u8 = 1;
const WRONG_USAGE: u8 = 2;

/// Wrong usage that the parser cannot see, mostly because a variable may stand in for a flag.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(crate) struct Misuse(pub(crate) &'static str);

/// An exit status other than 0, whose reasons have been printed.
#[derive(Debug, thiserror::Error)]
#[error("the command has ended with status {0}")]
pub(crate) struct Verdict(pub(crate) u8);

/// The status of a failure that has none of its own.
pub(crate) fn usual_status(command: Option<&Command>) -> u8 {
    match command {
        Some(Command::Gen(_)) => generate::FAILURE,
        Some(Command::Scenario(_)) => scenario::NOT_CARRIED_OUT,
        _ => FAILED,
    }
}

/// Says why, unless that has been done. Gives the error's own status, if it has one.
pub(crate) fn report(error: &Error) -> Option<u8> {
    if let Some(Verdict(status)) = error.downcast_ref() {
        return Some(*status);
    }
    match error.downcast_ref::<Violations>() {
        Some(all) => all.to_string().lines().for_each(|it| console::tell(format!("error: {it}"))),
        None => console::report_failure(error),
    }
    let of_program = error.downcast_ref().map(kwatt_exec::Error::exit_status);
    of_program.or(error.is::<Misuse>().then_some(WRONG_USAGE))
}
