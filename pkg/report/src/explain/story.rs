//! A row of `jobs.csv` in plain words.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::fmt;

use kwatt_model::names::{counted, grouped};
use kwatt_model::{Span, Time};

use super::job::{JobRow, Run};
use super::table::at_seconds;
use crate::Clock;
use crate::jobs::history::{Stretch, meaning};
use crate::jobs::setbacks::Entry;
use crate::words::{carbon, cost, duration, labelled, list, prefixed, printable, watt_hours};

const MOST_NODES_NAMED: usize = 32;

pub(super) struct Telling<'a> {
    pub(super) job: &'a JobRow,
    pub(super) nodes: &'a BTreeMap<u32, String>,
    pub(super) clock: &'a Clock,
    /// Without their series, a job's carbon and cost read 0 and mean nothing.
    pub(super) has_carbon: bool,
    pub(super) has_price: bool,
}

impl fmt::Display for Telling<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let job = self.job;
        let mut line = |label: &str, text: String| labelled(f, label, &text);
        let run = job.run.as_ref();

        line("Job", list([Some(job.id.clone()), phrase("named", &job.name)]))?;
        line("Owner", list(job.owner.iter().map(|(label, name)| phrase(label, name))))?;
        line("Submitted", self.submission())?;
        line("Asked for", self.request())?;
        line("Waited", self.waiting())?;
        line("By reason", self.reasons())?;
        line("Started", self.start())?;
        line("Nodes", run.map(|run| self.holdings(run)).unwrap_or_default())?;
        line("Setbacks", job.setbacks.iter().map(|entry| self.setback(entry) + "\n").collect())?;
        line("Ended", self.end())?;
        line("Energy", run.map(|run| self.energy(run)).unwrap_or_default())?;
        let with_cooling = |figure: Option<String>| {
            run.and(figure).map(|figure| figure + ", with its cooling").unwrap_or_default()
        };
        line("Carbon", with_cooling(job.carbon_g.filter(|_| self.has_carbon).map(carbon)))?;
        line("Cost", with_cooling(job.cost.filter(|_| self.has_price).map(cost)))
    }
}

impl Telling<'_> {
    fn submission(&self) -> String {
        let submit = self.clock.instant(self.job.submit);
        let Some(since) = self.job.underway_since else { return submit };
        let since = self.clock.instant(since);
        format!("{submit}, when the replay began; it had been running since {since}")
    }

    fn request(&self) -> String {
        let job = self.job;
        list([
            (!job.request.is_empty()).then(|| job.request.clone()),
            Some(job.limit.map_or_else(
                || "with no time limit".into(),
                |limit| format!("for at most {}", length(limit)),
            )),
            phrase("in reservation", &job.reservation),
            phrase("with dependency", &job.dependency),
        ])
    }

    fn waiting(&self) -> String {
        let job = self.job;
        let tracked = job.history.iter().fold(Span::ZERO, |sum, (_, length)| sum + *length);
        let until_start = job.run.as_ref().map_or(Span::ZERO, |run| run.start - job.submit);
        let total = tracked.max(until_start);
        let mut lines = vec![match &job.run {
            None if total == Span::ZERO => return String::new(),
            Some(_) if total == Span::ZERO => "not at all".into(),
            _ if job.history.is_empty() => {
                format!("{}, for reasons that this run did not record", length(total))
            }
            _ => length(total),
        }];
        let mut from = job.submit;
        for &(stretch, span) in &job.history {
            let what = match stretch {
                Stretch::Waiting(reason) => format!("{}: {}", reason.name(), meaning(reason)),
                Stretch::Running => "it ran, and was then requeued".into(),
                Stretch::Various => "the reason changed many times".into(),
            };
            lines.push(format!("{} from {}, {what}", length(span), self.clock.instant(from)));
            from = from + span;
        }
        lines.join("\n  ")
    }

    /// The start and the end of each attempt that was preempted.
    fn lost_attempts(&self) -> impl Iterator<Item = (Time, Time)> {
        self.job.setbacks.iter().filter_map(|entry| match entry {
            Entry::Preempted { time, started, .. } => {
                Some((at_seconds(*started), at_seconds(*time)))
            }
            _ => None,
        })
    }

    fn reasons(&self) -> String {
        let mut waits = self.job.waits.clone();
        waits.sort_by(|a, b| b.1.total_cmp(&a.1));
        let total: f64 = waits.iter().map(|(_, seconds)| seconds).sum();
        list(waits.into_iter().map(|(reason, seconds)| {
            let percent = 100.0 * seconds / total;
            Some(format!("{} {} ({percent:.0} %)", reason.name(), duration(seconds)))
        }))
    }

    fn start(&self) -> String {
        let at = |time| self.clock.instant(time);
        let Some(run) = &self.job.run else {
            let really = self.job.recorded_start.map(|time| format!("but really at {}", at(time)));
            return list([Some("never".into()), really]);
        };
        let recorded = self.job.recorded_start.filter(|_| self.job.underway_since.is_none());
        let remark = recorded.map(|real| {
            let error = length(run.start.max(real) - run.start.min(real));
            match run.start.cmp(&real) {
                Ordering::Less => format!("{error} before its recorded start at {}", at(real)),
                Ordering::Equal => "as recorded".into(),
                Ordering::Greater => format!("{error} after its recorded start at {}", at(real)),
            }
        });
        list([Some(at(run.start)), remark])
    }

    fn holdings(&self, run: &Run) -> String {
        let total: u64 = run.nodes.iter().map(|ids| u64::from(ids.end() - ids.start()) + 1).sum();
        let named = run.nodes.iter().cloned().flatten().take(MOST_NODES_NAMED);
        let more = total.checked_sub(MOST_NODES_NAMED as u64).filter(|more| *more > 0);
        let more = more.map(|more| format!("and {} more", grouped(more)));
        let amount = |number: f64, thing: &str| {
            let plural = if number == 1.0 { "" } else { "s" };
            (number > 0.0).then(|| format!("{number} {thing}{plural}"))
        };
        let held =
            [Some(counted(total, "node")), amount(run.cores, "core"), amount(run.gpus, "GPU")];
        format!("{} ({})", list(named.map(|id| Some(self.node(id))).chain([more])), list(held))
    }

    fn node(&self, id: u32) -> String {
        self.nodes.get(&id).cloned().unwrap_or_else(|| format!("node {id}"))
    }

    fn setback(&self, entry: &Entry) -> String {
        let (time, what) = match entry {
            Entry::Preempted { time, by, started, lost_energy } => {
                let (by, ran, lost) = (printable(by), duration(time - started), *lost_energy);
                (
                    time,
                    format!("job {by} preempted it, and {ran} and {} were lost", watt_hours(lost)),
                )
            }
            Entry::NodeReplaced { time, node } => {
                (time, format!("{} went down, and a spare took its place", self.node(*node)))
            }
            Entry::NodeLost { time, node } => {
                (time, format!("{} went down, and its part was queued anew", self.node(*node)))
            }
        };
        format!("at {}, {what}", self.clock.instant(at_seconds(*time)))
    }

    fn end(&self) -> String {
        let job = self.job;
        let how = match job.state.as_str() {
            "COMPLETED_SUCCESSFULLY" => "it completed",
            "COMPLETED_FAILED" => "it failed, as the trace records",
            "COMPLETED_WALLTIME_REACHED" => "it reached its time limit",
            "COMPLETED_KILLED" if job.reason.is_empty() => "it was cancelled",
            "COMPLETED_KILLED" => return self.ending(&job.reason),
            "REJECTED" => "it was rejected",
            "UNFINISHED" => "the run ended first, and it is unfinished",
            "STALLED" => "it stalled",
            other => other,
        };
        let colon = if job.reason.is_empty() { "" } else { ": " };
        self.ending(&format!("{how}{colon}{}", job.reason))
    }

    fn ending(&self, how: &str) -> String {
        self.job.run.as_ref().map_or_else(
            || how.to_owned(),
            |run| {
                let (end, ran) = (self.clock.instant(run.end), length(run.end - run.start));
                format!("{end}, after {ran}: {how}")
            },
        )
    }

    fn energy(&self, run: &Run) -> String {
        let job = self.job;
        let earlier = self.lost_attempts().filter(|(started, _)| *started < run.start);
        let drawing =
            earlier.fold(run.end - run.start, |sum, (started, end)| sum + (end - started));
        let mean = (drawing > Span::ZERO).then(|| prefixed(job.energy.0 / drawing.as_secs(), "W"));
        let lost = (job.lost_energy.0 > 0.0).then(|| watt_hours(job.lost_energy.0));
        let source = match job.power_source.as_str() {
            "recorded" => "from its recorded energy",
            "assumed" => "assumed, as no energy was recorded",
            _ => "from the hardware model",
        };
        list([
            Some(watt_hours(job.energy.0)),
            lost.map(|lost| format!("of which {lost} lost")),
            mean.map(|mean| format!("at a mean of {mean}")),
            Some(source.into()),
        ])
    }
}

/// `words` and `value`, unless that is empty.
fn phrase(words: &str, value: &str) -> Option<String> {
    (!value.is_empty()).then(|| format!("{words} {value}"))
}

fn length(span: Span) -> String {
    duration(span.as_secs())
}
