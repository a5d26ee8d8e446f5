//! A run in virtual time, whose caller stands in for both the clock and Kubernetes.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use kwatt_engine::Settings;
use kwatt_formats::Variables;
use kwatt_model::{Span, Time};
use kwatt_workload::{Plan, Progress, RunOptions};

use super::load::Loaded;
use super::scribe::Scribe;
use super::{RunError, RunStatus, no_target};
use crate::Site;

const HAS_A_RUN: &str = "a rehearsal's site has a run from the start";

/// One run on a site of its own. It has the events, stalls and files of a live run.
#[derive(Debug)]
pub struct Rehearsal {
    site: Site,
    scribe: Scribe,
    started: Time,
    now: Time,
}

impl Rehearsal {
    /// Starts to play `trace` on a `site` that is ready. Options that are left out come from
    /// `variables`, and `settings` are recorded with the results.
    pub fn start(
        mut site: Site,
        id: String,
        trace: PathBuf,
        options: &RunOptions,
        variables: &Variables,
        settings: Settings,
    ) -> Result<Self, RunError> {
        let options = options.resolve(variables)?;
        let target = site.target(&options).ok_or_else(no_target)?;
        let (plan, input) = Loaded::read(&trace, &options)?.plan(id, options, target)?;
        let started = site.cluster().time;
        site.start_run(plan, trace, input);
        Ok(Self { site, scribe: Scribe::new(variables, settings, None), started, now: started })
    }

    /// The site, to take its orders and to show it pods.
    pub fn site(&mut self) -> &mut Site {
        &mut self.site
    }

    /// Moves on to the next instant at which the site may give an order or report a stall, but not
    /// beyond `latest` after the start.
    pub fn advance(&mut self, latest: Span) {
        let next = [self.site.next_deadline(), self.site.next_order()].into_iter().flatten();
        self.now = next.fold(self.started + latest, Time::min).max(self.now);
        self.site.advance_to(self.now);
    }

    /// How long it has run.
    pub fn elapsed(&self) -> Span {
        self.now - self.started
    }

    /// What it follows.
    pub fn plan(&mut self) -> Arc<Plan> {
        self.site.run_in_brief().expect(HAS_A_RUN).0.plan().clone()
    }

    /// How far it has got.
    pub fn progress(&mut self) -> &Progress {
        self.site.run_in_brief().expect(HAS_A_RUN).0.progress()
    }

    /// Ends it now if it is active, and writes its files into `folder`.
    pub fn finish(mut self, folder: &Path) -> Result<RunStatus, RunError> {
        self.site.abort_run();
        let run = self.site.run_report().expect(HAS_A_RUN);
        let status = RunStatus::of(&mut self.site).expect(HAS_A_RUN);
        std::fs::create_dir_all(folder).map_err(RunError::writing_to(folder))?;
        let (_, outcome) = self.scribe.write(folder, &run, status.clone(), &[], true);
        outcome.transpose().map_err(std::io::Error::other).map_err(RunError::writing_to(folder))?;
        let (phase, results) = (RunStatus::final_phase(status.jobs), folder.display().to_string());
        Ok(RunStatus { phase, results, ..status })
    }
}
