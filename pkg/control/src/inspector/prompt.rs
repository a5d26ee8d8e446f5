//! Where commands come from: a terminal with line editing, or a pipe.
//!
//! A thread does the reading, so that a run which waits for a line still follows signals.

use std::io::{self, BufRead, Read};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;

use nix::sys::termios::{SetArg, Termios, tcgetattr, tcsetattr};
use rustyline::completion::Completer;
use rustyline::error::ReadlineError;
use rustyline::history::DefaultHistory;
use rustyline::{Behavior, CompletionType, Config, Context, Editor};

use super::{command, say};
use crate::signals::{ATTENTION_SPAN, Interrupts, is_on_terminal};

const LONGEST_LINE: usize = 1 << 16;

/// What to show before a line, and what Tab may complete in it.
#[derive(Debug, Default)]
pub(super) struct Question {
    pub(super) prompt: String,
    pub(super) children: Vec<String>,
    pub(super) partitions: Vec<String>,
}

#[derive(Debug)]
pub(super) struct Prompt {
    questions: Sender<Question>,
    lines: Receiver<rustyline::Result<String>>,
    /// The settings of the terminal, if there is one.
    terminal: Option<Termios>,
}

impl Prompt {
    pub(super) fn open() -> io::Result<Self> {
        let terminal = is_on_terminal().then(|| tcgetattr(io::stdin())).transpose()?;
        let mut editor =
            terminal.as_ref().map(|_| editor()).transpose().map_err(io::Error::other)?;
        let (questions, asked) = mpsc::channel::<Question>();
        let (answers, lines) = mpsc::channel();
        thread::Builder::new().name("prompt".into()).spawn(move || {
            asked.iter().try_for_each(|question| {
                answers.send(match &mut editor {
                    Some(editor) => {
                        let prompt = question.prompt.clone();
                        editor.set_helper(Some(question));
                        editor.readline(&prompt)
                    }
                    None => piped_line(),
                })
            })
        })?;
        Ok(Self { questions, lines, terminal })
    }

    /// The next line, unless the input has ended or the run is to stop.
    pub(super) fn ask(&self, question: Question, interrupts: &Interrupts) -> Option<String> {
        self.questions.send(question).ok()?;
        while interrupts.stop().is_none() {
            match self.lines.recv_timeout(ATTENTION_SPAN) {
                Ok(Ok(line)) => return Some(line),
                Ok(Err(ReadlineError::Interrupted)) => interrupts.abort(),
                Ok(Err(ReadlineError::Io(cause))) if cause.kind() == io::ErrorKind::InvalidData => {
                    return Some(char::REPLACEMENT_CHARACTER.into());
                }
                Ok(Err(_)) | Err(RecvTimeoutError::Disconnected) => return None,
                Err(RecvTimeoutError::Timeout) => {}
            }
        }
        // The editor may still hold the terminal in raw mode.
        if let Some(terminal) = &self.terminal {
            let _ = tcsetattr(io::stdin(), SetArg::TCSANOW, terminal);
        }
        None
    }
}

fn editor() -> rustyline::Result<Editor<Question, DefaultHistory>> {
    let config = Config::builder()
        .behavior(Behavior::PreferTerm)
        .completion_type(CompletionType::List)
        .auto_add_history(true)
        .bracketed_paste(false);
    Editor::with_config(config.build())
}

/// A line that is too long ends the input, since its rest may never end, and is no command.
fn piped_line() -> rustyline::Result<String> {
    let mut line = Vec::new();
    match io::stdin().lock().take(LONGEST_LINE as u64 + 1).read_until(b'\n', &mut line)? {
        0 => Err(ReadlineError::Eof),
        1..=LONGEST_LINE => Ok(String::from_utf8_lossy(&line).into_owned()),
        _ => {
            say(&format!("a line is longer than {LONGEST_LINE} bytes; reading no more commands\n"));
            Err(ReadlineError::Eof)
        }
    }
}

impl Question {
    /// Where the unfinished word of `typed` begins, and what it may become.
    fn completions(&self, typed: &str) -> (usize, Vec<String>) {
        let commands = command::NAMES.map(String::from);
        let (names, word) = match typed.trim_start().split_once(' ') {
            None => (&commands[..], typed.trim_start()),
            Some(("cd" | "cat" | "ls", name)) => (&self.children[..], name.trim_start()),
            Some(("wait_history" | "last_skip", rest)) => {
                (&self.partitions[..], rest.rsplit(' ').next().unwrap_or(rest))
            }
            Some(_) => return (0, Vec::new()),
        };
        let fitting = names.iter().filter(|name| name.starts_with(word));
        (typed.len() - word.len(), fitting.cloned().collect())
    }
}

impl Completer for Question {
    type Candidate = String;

    fn complete(
        &self,
        line: &str,
        cursor: usize,
        _: &Context<'_>,
    ) -> rustyline::Result<(usize, Vec<String>)> {
        Ok(self.completions(&line[..cursor]))
    }
}

impl rustyline::Helper for Question {}
impl rustyline::highlight::Highlighter for Question {}
impl rustyline::validate::Validator for Question {}
impl rustyline::hint::Hinter for Question {
    type Hint = String;
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tab_completes_what_the_command_takes() {
        let (children, partitions) = (vec!["queue".into()], vec!["quick".into()]);
        let question = Question { children, partitions, ..Question::default() };
        for (typed, start, words) in [
            (" st", 1, &["stats", "step"][..]),
            ("cd  q", 4, &["queue"]),
            ("wait_history -n 3 q", 18, &["quick"]),
            ("step q", 0, &[]),
        ] {
            let found = question.completions(typed);
            assert!(found.0 == start && found.1 == words, "{typed}: {found:?}");
        }
    }
}
