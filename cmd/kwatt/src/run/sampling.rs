//! Refusing a sample interval that is far too short, before gigabytes have been written.

use kwatt_formats::trace::{Order, TraceError};
use kwatt_model::{Job, Span, Time};
use kwatt_report::{MOST_TIMESERIES_ROWS, ReportError};

use super::Plan;

/// The check reads the trace again, which only a run with so many samples has time for.
const UNCHECKED_SAMPLES: u64 = 50_000;

/// Counts the samples of a run.
pub(super) struct SampleCount<'a> {
    plan: &'a Plan<'a>,
    start: Time,
    until: Time,
    taken: u64,
}

impl<'a> SampleCount<'a> {
    pub(super) fn new(plan: &'a Plan, start: Time, until: Time) -> Self {
        Self { plan, start, until, taken: 0 }
    }

    pub(super) fn add_one(&mut self) -> Result<(), ReportError> {
        self.taken += 1;
        let Some(interval) = self.plan.sample_interval else { return Ok(()) };
        let last = self.start + interval.scaled(MOST_TIMESERIES_ROWS as f64);
        let is_due = self.taken == UNCHECKED_SAMPLES && !self.plan.args.control.has_max_steps();
        if is_due && self.until > last && self.has_job_after(last, Order::Streamed) {
            return Err(ReportError::TooManySamples { limit: MOST_TIMESERIES_ROWS });
        }
        Ok(())
    }

    /// Whether a job ends after `time` even if it starts at once. A broken trace is left to the run.
    fn has_job_after(&self, time: Time, order: Order) -> bool {
        let end =
            |job: Job| job.submit + job.work.run_time().min(job.limit.unwrap_or(Span::FOREVER));
        let found = self.plan.workload.jobs(order).and_then(|jobs| {
            jobs.map(|job| job.map(end))
                .find(|end| !matches!(end, Ok(end) if *end <= time))
                .transpose()
        });
        found.map(|end| end.is_some()).unwrap_or_else(|error| {
            matches!(error.downcast_ref(), Some(TraceError::OutOfOrder))
                && self.has_job_after(time, Order::Sorted)
        })
    }
}
