//! A read-only shell over a paused run. It answers on stderr, as stdout is for results.

mod command;
mod facts;
mod prompt;
mod scene;
mod tree;

use std::io::{self, Write};

use kwatt_report::words::printable;

use crate::Interrupts;
use command::{Command, HELP};
use prompt::{Prompt, Question};
pub(crate) use scene::Scene;
pub(crate) use tree::Place;

#[derive(Debug)]
pub(crate) struct Inspector {
    prompt: Prompt,
    place: Place,
    /// Whether the run has only been stepped since the last command.
    is_stepping: bool,
}

impl Inspector {
    pub(crate) fn open() -> io::Result<Self> {
        Ok(Self { prompt: Prompt::open()?, place: Place::default(), is_stepping: false })
    }

    /// Follows commands until the run is to go on: for so many steps, or with `None` freely.
    pub(crate) fn converse(&mut self, scene: &Scene<'_>, interrupts: &Interrupts) -> Option<u64> {
        if !std::mem::take(&mut self.is_stepping) {
            say("Paused. Try help; resume goes on, and Ctrl-C aborts.\n");
        }
        say(&scene.stats());
        loop {
            let here = self.place.settle(scene);
            let question = Question {
                prompt: format!("kwatt:{}> ", self.place),
                children: here.children(scene).into_iter().map(|(name, _)| name).collect(),
                partitions: scene.partitions().into_iter().map(printable).collect(),
            };
            let line = self.prompt.ask(question, interrupts)?;
            match follow(&line, scene, &mut self.place) {
                Ok(Reaction::Resume) => return None,
                Ok(Reaction::Step(steps)) => {
                    self.is_stepping = true;
                    return Some(steps);
                }
                Ok(Reaction::Say(answer)) => say(&answer),
                Err(complaint) => say(&(complaint + "\n")),
            }
        }
    }
}

pub(crate) enum Reaction {
    Resume,
    Step(u64),
    Say(String),
}

/// Carries out a line that was typed at `place`. An error is the complaint.
pub(crate) fn follow(line: &str, scene: &Scene<'_>, place: &mut Place) -> Result<Reaction, String> {
    Ok(Reaction::Say(match Command::parse(line)? {
        Command::Resume => return Ok(Reaction::Resume),
        Command::Step(_) if scene.is_over => return Err("the run is over; try resume".into()),
        Command::Step(steps) => return Ok(Reaction::Step(steps)),
        Command::Nothing => String::new(),
        Command::Help => HELP.into(),
        Command::Where => format!("{place}\n"),
        Command::Stats => scene.stats(),
        Command::List(path) => place.follow(scene, path)?.1.list(scene),
        Command::Print(path) => place.follow(scene, path)?.1.print(scene),
        Command::Enter(path) => {
            *place = place.follow(scene, path)?.0;
            String::new()
        }
        Command::WaitHistory { count, partition } => scene.wait_history(count, partition)?,
        Command::LastSkip(partition) => scene.last_skip(partition)?,
    }))
}

fn say(text: &str) {
    // If nobody listens, the run should still go on.
    let _ = io::stderr().write_all(text.as_bytes());
}
