//! A variant on a control plane. Everything here blocks, so that dropping a value can undo its work.

mod caps;
mod follow;
mod given;
mod joulie;
mod kubernetes;
mod own;
mod prometheus;
mod simulator;

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use kwatt_formats::text::{Lines, Source};
use kwatt_live::{RunPhase, RunStatus, Runs};
use kwatt_model::Tier;
use kwatt_scenario::{JoulieState, Mode, Moment, Objects, Policy, Reason};
use serde_json::Value as Json;

use crate::session::Attempt;
use crate::{RESULTS, Tools};
pub(crate) use given::on_given_cluster;
use kubernetes::{Kubernetes, items};
pub(crate) use own::on_own_cluster;
use prometheus::Prometheus;
use simulator::Simulator;

/// For what a control plane does within seconds, unless its machine is very busy.
const PATIENCE: Duration = Duration::from_secs(60);
/// Longer than kwatt waits for the end of a run and for its clean-up, together.
const TIME_TO_ANSWER: Duration = Duration::from_secs(90);

/// A cluster that is as the variant wants it.
struct Cluster<'a> {
    kubernetes: &'a Kubernetes,
    kwatt: &'a Simulator<'a>,
    /// Whether it is still there after the run, whose Jobs and pods must then be deleted.
    stays: bool,
}

impl Cluster<'_> {
    fn play(&self, attempt: &mut Attempt, tools: &Tools) -> Result<Reason> {
        if self.kwatt.is_emulating()? {
            attempt.mode = Mode::Emulated;
        }
        let prometheus = Prometheus::if_needed(attempt, tools, self.kwatt.url())?;
        self.make_namespaces(attempt)?;
        self.wait_for_tiers(attempt)?;
        self.snapshot(attempt, Moment::Start)?;

        let (id, speed) = (&attempt.planned.run_id, self.kwatt.conditions()?.speed);
        let options = &attempt.session.valid.scenario.workload.options;
        self.kwatt.start(id, &attempt.planned.folder.trace(), options)?;
        let outcome = follow::follow(attempt, self, speed).and_then(|(reason, clock)| {
            let reason = self.end(attempt, reason)?;
            if let Some(prometheus) = prometheus.filter(|_| reason != Reason::Interrupted) {
                attempt.tolerate(prometheus.record(attempt, clock));
            }
            Ok(reason)
        });
        let kept =
            self.kwatt.finish(id, false).and_then(|status| self.keep_files(attempt, &status));
        if self.stays {
            let cleaned = self.kwatt.finish(id, true).map(drop);
            attempt.tolerate(cleaned.context("some of the run's Jobs and pods may be left"));
        }
        outcome.and_then(|reason| kept.map(|()| reason))
    }

    fn make_namespaces(&self, attempt: &Attempt) -> Result<()> {
        let names = match &attempt.session.valid.scenario.workload.options.namespace {
            Some(name) => BTreeSet::from([name.clone()]),
            None => namespaces_in(&attempt.planned.folder.trace())?,
        };
        for name in names {
            self.kubernetes.ensure_namespace(&name)?;
            // Until it is there, pods are refused.
            let account = format!("/api/v1/namespaces/{name}/serviceaccounts/default");
            attempt
                .session
                .wait_for(&account, PATIENCE, || Ok(self.kubernetes.find(&account)?.is_some()))?;
        }
        Ok(())
    }

    /// A pod that came before the labels could land on a node that is about to read eco.
    fn wait_for_tiers(&self, attempt: &Attempt) -> Result<()> {
        if attempt.planned.variant.kwatt.power_policy == Policy::None {
            return Ok(());
        }
        let mut before = None;
        attempt.session.wait_for("the power policy to label the Nodes", PATIENCE, || {
            let nodes = self.kubernetes.list(Objects::Nodes)?.unwrap_or_default();
            let fake = items(&nodes).iter().filter(|node| kubernetes::is_fake(node));
            let labels: Vec<_> =
                fake.map(|node| node["metadata"]["labels"][Tier::LABEL].clone()).collect();
            let is_whole = labels.iter().all(Json::is_string);
            Ok(before.replace(labels.clone()) == Some(labels) && is_whole)
        })
    }

    fn snapshot(&self, attempt: &Attempt, moment: Moment) -> Result<()> {
        let mut kinds = vec![Objects::Nodes];
        if attempt.joulie != JoulieState::Absent {
            kinds.extend([Objects::NodeTwins, Objects::NodeHardwares]);
        }
        if moment == Moment::End {
            kinds.extend([Objects::Jobs, Objects::Pods, Objects::Events]);
        }
        for kind in kinds {
            if let Some(list) = self.kubernetes.list(kind)? {
                attempt.planned.folder.record_objects(kind, moment, &list)?;
            }
        }
        Ok(())
    }

    /// Ends the run, and takes the last snapshot.
    fn end(&self, attempt: &mut Attempt, reason: Reason) -> Result<Reason> {
        let id = &attempt.planned.run_id;
        if reason == Reason::Stalled {
            // Once the run is over, nothing holds the members of a gang back.
            return self.snapshot(attempt, Moment::End).map(|()| reason);
        }
        let has_finished = self.kwatt.finish(id, false)?.phase == RunPhase::Finished;
        if has_finished {
            let settled = attempt.session.wait_for("the run's Jobs to end", PATIENCE, || {
                Ok(!self.kubernetes.has_open_jobs(id)?)
            });
            attempt.tolerate(settled);
        }
        self.snapshot(attempt, Moment::End)?;
        Ok(if has_finished && reason == Reason::Deadline { Reason::Finished } else { reason })
    }

    fn keep_files(&self, attempt: &mut Attempt, status: &RunStatus) -> Result<()> {
        attempt.keep_status(status)?;
        for name in Runs::FILES {
            let content = self.kwatt.file(&status.run_id, name)?;
            let folder = if name.starts_with("otlp/") { "" } else { RESULTS };
            attempt.keep(Path::new(folder).join(name), &content)?;
            if name == kwatt_report::names::SUMMARY {
                let summary: Json = serde_json::from_slice(&content)?;
                let warnings = summary["warnings"].as_array().into_iter().flatten();
                warnings.filter_map(Json::as_str).for_each(|warning| attempt.note(warning));
            }
        }
        Ok(())
    }
}

fn namespaces_in(trace: &Path) -> Result<BTreeSet<String>> {
    let (mut lines, mut names) = (Lines::open(&Source::new(trace)?)?, BTreeSet::new());
    while lines.advance_past_blanks()? {
        let record: Json = serde_json::from_slice(lines.line()).unwrap_or_default();
        names.extend(record["namespace"].as_str().filter(|it| !it.is_empty()).map(Into::into));
    }
    Ok(names)
}
