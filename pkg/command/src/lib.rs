//! A user's own policy as a child process, which reads and writes lines of JSON.
//!
//! This crate only translates. What an order does, and whether it can, is the engine's matter.

mod child;
#[cfg(feature = "fuzzing")]
pub mod fuzzing;
mod messages;
mod names;
mod replies;

use std::io;
use std::process::ExitStatus;
use std::time::Duration;

use kwatt_engine::{Order, Policy, PolicyFailed, Turn};
use kwatt_formats::excerpt;
use kwatt_model::Time;
use kwatt_physics::Host;
use serde::de::DeserializeOwned;
use serde_json::Value;

use child::{Child, LONGEST_LINE};
use messages::EventKind;
use names::Names;
use replies::{Greeting, Reply};

/// The name and version of the protocol.
const PROTOCOL: &str = "kwatt.policy/v1";

/// Why a command gave no answer that can be used. The text follows the command's name.
#[derive(Debug, thiserror::Error)]
enum CommandError {
    /// The system refused.
    #[error("could not be started: {0}")]
    Start(io::Error),
    /// It ended before the run did.
    #[error("ended with {0}")]
    Ended(ExitStatus),
    /// It lives, and has closed its stdout.
    #[error("closed its stdout")]
    Closed,
    /// It took too long.
    #[error("gave no answer within {} s; it must print one line for each that it reads, and flush", .0.as_secs_f64())]
    Stalled(Duration),
    /// It answers what it has not read, and the pipe to it is full.
    #[error("has left its stdin unread for {} s; it must read each line before it answers", .0.as_secs_f64())]
    Deaf(Duration),
    /// Its answer makes no sense.
    #[error("answered {line}: {problem}")]
    Garbled {
        /// The start of the answer.
        line: String,
        /// What is wrong with it.
        problem: String,
    },
}

/// A policy command that has failed, and how.
#[derive(Debug, thiserror::Error)]
#[error("the policy command {command:?} {error}")]
pub struct CommandFailed {
    command: String,
    error: CommandError,
}

/// A running policy command. Dropping it ends the command and all that it has started.
pub struct Command {
    line: String,
    child: Child,
    greeting: Greeting,
    names: Names,
    has_had_turn: bool,
}

impl Command {
    /// Starts `line` in a shell, and tells it of a run on `hosts` that begins at `start`. It has
    /// `patience` for each answer.
    pub fn start(
        line: &str,
        hosts: &[Host],
        start: Time,
        patience: Duration,
    ) -> Result<Self, CommandFailed> {
        let greet = || {
            let mut child = Child::spawn(line, patience)?;
            let greeting = ask(&mut child, &messages::hello(hosts, start), Greeting::checked)?;
            Ok((child, greeting))
        };
        let (child, greeting) =
            greet().map_err(|error| CommandFailed { command: line.into(), error })?;
        Ok(Self {
            line: line.into(),
            child,
            greeting,
            names: Names::default(),
            has_had_turn: false,
        })
    }

    /// Tells it that the run is over, and waits for it to end well.
    pub fn finish(mut self, end: Time) -> Result<(), CommandFailed> {
        let outcome = self.child.send(&messages::end(end)).and_then(|()| self.child.finish());
        outcome.map_err(|error| CommandFailed { command: self.line, error })
    }
}

fn ask<R: DeserializeOwned, T>(
    child: &mut Child,
    message: &Value,
    interpret: impl FnOnce(R) -> Result<T, String>,
) -> Result<T, CommandError> {
    child.send(message)?;
    read(&child.receive()?, interpret)
}

fn read<R: DeserializeOwned, T>(
    line: &[u8],
    interpret: impl FnOnce(R) -> Result<T, String>,
) -> Result<T, CommandError> {
    let reply = match line.trim_ascii_start().first() {
        _ if line.len() > LONGEST_LINE => {
            Err(format!("the line is over the limit of {} MiB", LONGEST_LINE >> 20))
        }
        Some(b'{') => serde_json::from_slice(line).map_err(|error| error.to_string()),
        _ => Err("expected a JSON object; anything else belongs on stderr".into()),
    };
    reply.and_then(interpret).map_err(|problem| CommandError::Garbled {
        line: excerpt(String::from_utf8_lossy(line).trim()),
        problem,
    })
}

impl Policy for Command {
    fn schedules(&self) -> bool {
        self.greeting.schedules
    }

    fn decide(&mut self, turn: Turn<'_>) -> Result<Vec<Order>, PolicyFailed> {
        let is_wanted =
            |kind: EventKind| self.greeting.events.as_ref().is_none_or(|it| it.contains(&kind));
        let events: Vec<_> = turn
            .notices
            .iter()
            .filter_map(|it| messages::event(it, &mut self.names, is_wanted))
            .collect();
        if std::mem::replace(&mut self.has_had_turn, true) && events.is_empty() {
            return Ok(Vec::new());
        }
        let interpret = |reply: Reply| reply.into_orders(turn.now, &self.names);
        ask(&mut self.child, &messages::turn(turn, events), interpret).map_err(|error| {
            PolicyFailed(CommandFailed { command: self.line.clone(), error }.into())
        })
    }
}
