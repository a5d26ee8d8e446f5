//! Stalls are reported, and never ended by force.

use kwatt_model::Span;

use super::{EventKind, PodState, Run, Stall, Usage};

/// How often progress is looked at, in parts of the time after which a stall is reported.
const CHECKS_PER_REPORT: f64 = 10.0;

impl Run {
    /// When [`Run::check_stalls`] is next due.
    pub fn next_stall_check(&self) -> Span {
        let interval = self.plan.options.stall_report.scaled(1.0 / CHECKS_PER_REPORT);
        self.last_stall_check + interval.max(Span::from_millis(10))
    }

    /// Takes note of what the running pods have done, and reports stalls that begin or end.
    pub fn check_stalls(&mut self, now: Span, usage_of: impl Fn(usize) -> Option<Usage>) {
        self.last_stall_check = now;
        let patience = self.plan.options.stall_report;
        let (mut is_moving, mut is_waiting) = (std::mem::take(&mut self.has_moved), false);
        for index in self.open.clone() {
            let reason =
                if self.is_held(index) { Stall::GangIncomplete } else { Stall::NoProgress };
            let record = self.progress.pod(index);
            let (before, still_since) = (record.progressed, record.progressed.or(record.started));
            match record.state {
                PodState::Running => {}
                PodState::Waiting | PodState::Creating | PodState::Submitted => {
                    is_moving |= !record.uid.is_empty() && !record.is_unschedulable;
                    is_waiting = true;
                    continue;
                }
                _ => {
                    is_moving = true;
                    continue;
                }
            }
            if let Some(usage) = usage_of(index) {
                self.note_usage(index, now, usage);
            }
            let record = self.progress.pod_mut(index);
            let (has_progressed, age) =
                (record.progressed != before, now - still_since.unwrap_or(now));
            (is_moving, is_waiting) = (is_moving || has_progressed, true);
            let change = match record.stall {
                Some(stall) if has_progressed => Some((None, EventKind::Resumed(stall, age))),
                None if !has_progressed && age >= patience => {
                    Some((Some(reason), EventKind::Stalled(reason, age)))
                }
                _ => None,
            };
            if let Some((stall, event)) = change {
                record.stall = stall;
                self.emit(now, Some(index), event);
            }
        }
        self.check_run(now, is_waiting && !is_moving);
    }

    fn check_run(&mut self, now: Span, is_blocked: bool) {
        let age = now - self.progress.blocked_since.unwrap_or(now);
        self.progress.blocked_since = is_blocked.then_some(now - age);
        let is_stalled = is_blocked && age >= self.plan.options.stall_report;
        match (std::mem::replace(&mut self.progress.is_stalled, is_stalled), is_stalled) {
            (false, true) => {
                self.emit(now, None, EventKind::Stalled(Stall::AllBlocked, age));
                // A Job that was deleted before it had a pod leaves no other trace.
                self.create_unseen_again();
            }
            (true, false) => self.emit(now, None, EventKind::Resumed(Stall::AllBlocked, age)),
            _ => {}
        }
    }
}
