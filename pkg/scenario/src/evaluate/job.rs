//! What became of one job.

use kwatt_model::{Demand, Span, Text, Time};
use kwatt_telemetry::otlp::NODE_NAME;
use kwatt_telemetry::otlp::read::Event;

use crate::file::assertion::{Filter, Latency};
use crate::file::jobs::Class;
use crate::folder::harness::SCHEDULABLE_CLASS;

#[derive(Debug)]
pub(super) struct Job {
    pub(super) id: Text,
    pub(super) class: Class,
    pub(super) outcome: Outcome,
    pub(super) bind: Option<Bind>,
    pub(super) has_stalled: bool,
    workload: Text,
    due: Span,
    is_submitted: bool,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Outcome {
    Incomplete,
    Failed,
    /// With times in seconds.
    Completed {
        duration: f64,
        run_time: f64,
        ideal_run_time: f64,
    },
}

/// A job's node, as it was when the job was bound to it.
#[derive(Debug)]
pub(super) struct Bind {
    pub(super) time: Time,
    pub(super) node: Text,
    pub(super) power_profile: Option<Text>,
    pub(super) schedulable_class: Option<Text>,
    pub(super) class_since: Option<Time>,
    queue_wait: f64,
}

impl Job {
    pub(super) fn is_completed(&self) -> bool {
        matches!(self.outcome, Outcome::Completed { .. })
    }

    pub(super) fn was_due_within(&self, run: Span) -> bool {
        self.is_submitted || self.outcome != Outcome::Incomplete || self.due <= run
    }

    pub(super) fn matches(&self, filter: &Filter) -> bool {
        let profile = self.bind.as_ref().and_then(|bind| bind.power_profile.as_deref());
        filter.class.is_none_or(|class| class == self.class)
            && filter.workload.as_ref().is_none_or(|name| *name == self.workload)
            && filter.node_profile.as_deref().is_none_or(|name| Some(name) == profile)
    }

    pub(super) fn latency(&self, metric: Latency) -> Option<f64> {
        let Outcome::Completed { duration, run_time, ideal_run_time } = self.outcome else {
            return None;
        };
        match metric {
            Latency::Duration => Some(duration),
            Latency::QueueWait => Some(self.bind.as_ref()?.queue_wait),
            Latency::RunTime => Some(run_time),
            Latency::Slowdown => (ideal_run_time > 0.0).then(|| run_time / ideal_run_time),
        }
    }

    /// Takes in one of its events, of which `kind` is the last word.
    pub(super) fn note(&mut self, kind: &str, event: &Event) -> Result<(), String> {
        let Event { time, name, attributes } = event;
        let seconds = |key: &str| {
            let key = format!("joulie.sim.job.{key}");
            attributes.number(&key).ok_or_else(|| format!("{name} has no {key}"))
        };
        let text = |key| attributes.text(key).map(Text::from);
        match kind {
            "submitted" | "adopted" => self.is_submitted = true,
            "stalled" => self.has_stalled = true,
            "failed" => self.outcome = Outcome::Failed,
            "scheduled" => {
                let since = attributes.number("joulie.node.class_since");
                self.bind = Some(Bind {
                    time: *time,
                    node: text(NODE_NAME).unwrap_or_default(),
                    power_profile: text("joulie.node.power_profile"),
                    schedulable_class: text(SCHEDULABLE_CLASS),
                    class_since: since.and_then(Span::try_from_secs).map(Time::at),
                    queue_wait: seconds("queue_wait")?,
                });
            }
            "completed" => {
                self.outcome = Outcome::Completed {
                    duration: seconds("duration")?,
                    run_time: seconds("run_time")?,
                    ideal_run_time: seconds("ideal_run_time")?,
                };
            }
            _ => {}
        }
        Ok(())
    }
}

impl From<kwatt_model::Job> for Job {
    fn from(job: kwatt_model::Job) -> Self {
        let template = match &job.demand {
            Demand::Pod(request) => request.template.as_ref(),
            _ => None,
        };
        Self {
            class: Class::of(&job),
            workload: template.map(|it| it.workload_type.clone()).unwrap_or_default(),
            due: job.submit.offset(),
            id: job.id,
            outcome: Outcome::Incomplete,
            bind: None,
            has_stalled: false,
            is_submitted: false,
        }
    }
}
