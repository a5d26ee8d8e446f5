//! The flags that put a user's own policy into a run.

use anyhow::Result;
use kwatt_command::Command;
use kwatt_model::{Span, Time};
use kwatt_physics::Host;

use super::values::positive_span;

const DEFAULT_TIMEOUT: Span = Span::from_secs(10);

#[derive(Debug, Default, clap::Args)]
#[command(next_help_heading = "Your own policy")]
pub(super) struct PolicyArgs {
    /// Start this shell command, tell it what happens in JSON lines, and follow its orders
    #[arg(id = "policy_command", long = "policy-command", value_name = "CMD")]
    #[arg(conflicts_with_all = ["replay", "checkpoint", "resume"])]
    pub(super) command: Option<String>,
    /// How long one answer may take, by the wall clock [default: 10s]
    #[arg(id = "policy_timeout", long = "policy-timeout", requires = "policy_command")]
    #[arg(value_name = "DURATION", value_parser = positive_span)]
    timeout: Option<Span>,
}

impl PolicyArgs {
    pub(super) fn start(&self, hosts: &[Host], start: Time) -> Result<Option<Command>> {
        let patience = self.timeout.unwrap_or(DEFAULT_TIMEOUT).as_duration();
        let command =
            self.command.as_ref().map(|line| Command::start(line, hosts, start, patience));
        Ok(command.transpose()?)
    }
}
