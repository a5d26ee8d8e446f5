//! What the variants of one run share: the log, and the signal that ends them all.

use std::fmt::Display;
use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use jiff::Timestamp;
use kwatt_live::{Clock, RunStatus};
use kwatt_model::Span;
use kwatt_scenario::{End, JoulieState, Mode, PlannedVariant, Reason, Valid};

use crate::{LOG, STATUS, Stage, live, standalone};

const PAUSE: Duration = Duration::from_millis(100);

/// One run of a scenario.
#[derive(Debug)]
pub struct Session<'a> {
    pub(crate) valid: &'a Valid,
    log: File,
    is_interrupted: Arc<AtomicBool>,
}

/// One variant, while it is played.
pub(crate) struct Attempt<'a> {
    pub(crate) session: &'a Session<'a>,
    pub(crate) planned: &'a PlannedVariant,
    pub(crate) mode: Mode,
    pub(crate) joulie: JoulieState,
    notes: Vec<String>,
}

impl<'a> Session<'a> {
    /// Begins `scenario.log` in the run folder, and takes over the stopping signals for good.
    pub fn begin(valid: &'a Valid, out: &Path) -> Result<Self> {
        let path = out.join(LOG);
        let log = File::create_new(&path);
        let log = log.with_context(|| format!("cannot write {}", path.display()))?;
        let is_interrupted = Arc::<AtomicBool>::default();
        for signal in kwatt_signals::stopping() {
            signal_hook::flag::register(signal, is_interrupted.clone())
                .context("cannot listen for signals")?;
        }
        Ok(Self { valid, log, is_interrupted })
    }

    /// Plays a variant. A run that fails is no error here: its folder says so.
    pub fn play(&self, planned: &PlannedVariant, stage: Stage) -> Result<()> {
        let mode =
            if matches!(stage, Stage::Standalone(..)) { Mode::Standalone } else { Mode::Cluster };
        let mut attempt = Attempt {
            session: self,
            planned,
            mode,
            joulie: JoulieState::Absent,
            notes: Vec::new(),
        };
        let outcome = match stage {
            _ if self.is_interrupted() => Ok(Reason::Interrupted),
            Stage::Standalone(settings, variables) => {
                standalone::play(&attempt, *settings, &variables)
            }
            Stage::Own(settings, tools) => live::on_own_cluster(&mut attempt, &settings, &tools),
            Stage::Given(given, tools) => live::on_given_cluster(&mut attempt, &given, &tools),
        };
        let reason = outcome.unwrap_or_else(|error| {
            if self.is_interrupted() {
                return Reason::Interrupted;
            }
            attempt.note(format_args!("{error:#}"));
            Reason::Failed
        });
        attempt.tell(match reason {
            Reason::Finished => "finished",
            Reason::Deadline => "ended at the deadline",
            Reason::Stalled => "ended by a stall",
            Reason::Interrupted => "interrupted",
            Reason::Failed => "not carried out",
        });
        let Attempt { mode, joulie, notes, .. } = attempt;
        let at = Clock::starting_now().start();
        Ok(planned.folder.record_end(&End { reason, at, mode, joulie, notes })?)
    }

    /// Adds to `scenario.log`.
    pub fn log(&self, text: impl Display) {
        let now = Timestamp::now();
        for line in text.to_string().lines() {
            // A full disk shows where it matters, when the results are written.
            let _ = writeln!(&self.log, "{now:.3} {line}");
        }
    }

    pub(crate) fn is_interrupted(&self) -> bool {
        self.is_interrupted.load(Ordering::Relaxed)
    }

    pub(crate) async fn interruption(&self) {
        while !self.is_interrupted() {
            tokio::time::sleep(PAUSE).await;
        }
    }

    /// Asks until the answer is yes. An error or a signal ends the wait, as does a lack of patience.
    pub(crate) fn wait_for(
        &self,
        what: &str,
        patience: Duration,
        mut holds: impl FnMut() -> Result<bool>,
    ) -> Result<()> {
        let began = Instant::now();
        while !holds()? {
            ensure!(!self.is_interrupted(), "interrupted while waiting for {what}");
            if began.elapsed() > patience {
                bail!("gave up waiting for {what} after {} s", patience.as_secs());
            }
            thread::sleep(PAUSE);
        }
        Ok(())
    }
}

impl Attempt<'_> {
    /// Reports progress.
    pub(crate) fn tell(&self, news: impl Display) {
        let line = format!("{}: {news}", self.name());
        tracing::info!("{line}");
        self.session.log(line);
    }

    /// Reports what a reader of the summary has to know too.
    pub(crate) fn note(&mut self, note: impl Display) {
        let line = format!("{}: {note}", self.name());
        tracing::warn!("{line}");
        self.session.log(line);
        self.notes.push(note.to_string());
    }

    /// Notes a failure that does not spoil the rest of the run.
    pub(crate) fn tolerate(&mut self, outcome: Result<()>) {
        if let Err(error) = outcome {
            self.note(format_args!("{error:#}"));
        }
    }

    /// Writes a file, by its path in the variant's folder.
    pub(crate) fn keep(&self, name: impl AsRef<Path>, content: &[u8]) -> Result<()> {
        Ok(self.planned.folder.keep(name, content)?)
    }

    pub(crate) fn keep_status(&self, status: &RunStatus) -> Result<()> {
        self.keep(STATUS, (serde_json::to_string_pretty(status)? + "\n").as_bytes())
    }

    /// Why the run has to be ended after so long, if it has.
    pub(crate) fn reason_to_end(&self, elapsed: Span, is_stalled: bool) -> Option<Reason> {
        let scenario = &self.session.valid.scenario;
        [
            (is_stalled && scenario.aborts_on_stall, Reason::Stalled),
            (elapsed >= scenario.deadline(), Reason::Deadline),
            (self.session.is_interrupted(), Reason::Interrupted),
        ]
        .into_iter()
        .find_map(|(holds, reason)| holds.then_some(reason))
    }

    fn name(&self) -> &str {
        self.planned.variant.name.as_ref().unwrap_or(&self.session.valid.scenario.name)
    }
}
