//! The times of a row, of which some may lie in an hour that the clocks repeat.

use kwatt_model::{Span, Time};

use crate::clock::Local;

/// Rows are only nearly in the order of their submission.
const DISORDER: Span = Span::from_secs(300);

/// When things happened to an attempt.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Times {
    /// The earlier reading of `submit`, which no other column has a say in.
    pub(crate) written_submit: Time,
    pub(crate) submit: Time,
    /// Until when something held it back.
    pub(crate) eligible: Option<Time>,
    pub(crate) start: Option<Time>,
    pub(crate) end: Option<Time>,
    pub(crate) elapsed: Option<Span>,
}

/// The same, as a row has them.
pub(super) struct WrittenTimes {
    pub(super) submit: Local,
    pub(super) eligible: Option<Local>,
    pub(super) start: Option<Local>,
    pub(super) end: Option<Local>,
    pub(super) elapsed: Option<Span>,
}

impl WrittenTimes {
    /// The readings that agree best with Elapsed, then with the order of a job's life, and then
    /// with the submission of the job before. Among equals, the earliest.
    pub(super) fn settle(&self, submit_before: Time) -> Times {
        let all = [Some(self.submit), self.eligible, self.start, self.end];
        let is_repeated = all.iter().flatten().any(|local| local.earlier != local.later);
        let reading = |choice: u8| {
            let pick =
                |local: Local, bit: u8| if choice & bit == 0 { local.earlier } else { local.later };
            Times {
                written_submit: self.submit.earlier,
                submit: pick(self.submit, 8),
                eligible: self.eligible.map(|local| pick(local, 4)),
                start: self.start.map(|local| pick(local, 2)),
                end: self.end.map(|local| pick(local, 1)),
                elapsed: self.elapsed,
            }
        };
        if !is_repeated {
            return reading(0);
        }
        let faults = |times: &Times| {
            let Times { submit, eligible, start, end, .. } = *times;
            let is_before = |one: Option<Time>, other: Option<Time>| one.is_some() && one < other;
            let submit = Some(submit);
            let pairs =
                [(eligible, submit), (start, submit), (start, eligible), (end, start.or(submit))];
            let disorder = pairs.into_iter().filter(|&(one, other)| is_before(one, other)).count();
            (times.slip(), disorder, times.submit + DISORDER < submit_before)
        };
        (0..16).map(reading).min_by_key(faults).unwrap_or_else(|| reading(0))
    }
}

impl Times {
    /// How far Elapsed is from End less Start.
    pub(super) fn slip(&self) -> Span {
        match (self.start, self.end, self.elapsed) {
            (Some(start), Some(end), Some(elapsed)) => {
                (end - start - elapsed).max(elapsed - (end - start))
            }
            _ => Span::ZERO,
        }
    }

    /// Whether Elapsed is under a tenth of End less Start, where that is long enough to tell.
    pub(super) fn is_elapsed_tiny(&self) -> Option<bool> {
        let period = self.end? - self.start?;
        (period >= Span::from_secs(10)).then_some(self.elapsed?.as_secs() * 10.0 < period.as_secs())
    }

    /// The last moment that these times are sure to have seen.
    pub(crate) fn latest(&self) -> Time {
        let so_far = self.start.map(|start| start + self.elapsed.unwrap_or_default());
        self.end.max(so_far).map_or(self.submit, |time| time.max(self.submit))
    }
}
