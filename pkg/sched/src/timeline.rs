//! What is planned to be free, from now on.

use std::ops::{AddAssign, Range, SubAssign};

use kwatt_model::{Resources, Span, Time};

/// When a job that starts at `start` is planned to end. Even one with no work holds its place for
/// a moment.
pub(crate) fn planned_end(start: Time, estimate: Span) -> Time {
    start + estimate.max(Span::MICROSECOND)
}

/// When a job that is still running, and may be overdue, is planned to end.
pub(crate) fn replanned_end(end: Time, now: Time) -> Time {
    end.max(now + Span::MICROSECOND)
}

/// Something that jobs hold.
pub(crate) trait Amount: Copy + AddAssign + SubAssign {
    fn fits_in(self, room: Self) -> bool;
}

impl Amount for u64 {
    fn fits_in(self, room: Self) -> bool {
        self <= room
    }
}

impl Amount for Resources {
    fn fits_in(self, room: Self) -> bool {
        Resources::fits_in(self, room)
    }
}

/// A step function from time to the amount free.
#[derive(Debug, Clone)]
pub(crate) struct Timeline<A> {
    /// Each amount holds from its time until the next. Never empty.
    steps: Vec<(Time, A)>,
}

impl<A: Amount> Timeline<A> {
    pub(crate) fn new(now: Time, free: A) -> Self {
        Self { steps: vec![(now, free)] }
    }

    /// Counts on a running job to give back `amount` at `end`.
    pub(crate) fn expect(&mut self, end: Time, amount: A) {
        let from = self.step_at(replanned_end(end, self.steps[0].0));
        self.steps[from..].iter_mut().for_each(|(_, free)| *free += amount);
    }

    /// Sets `amount` aside for a job. There must be room for it.
    pub(crate) fn hold(&mut self, start: Time, estimate: Span, amount: A) {
        let slot = self.slot(start, estimate);
        self.steps[slot].iter_mut().for_each(|(_, free)| *free -= amount);
    }

    /// Undoes [`hold`](Self::hold).
    pub(crate) fn unhold(&mut self, start: Time, estimate: Span, amount: A) {
        let slot = self.slot(start, estimate);
        self.steps[slot].iter_mut().for_each(|(_, free)| *free += amount);
    }

    /// Whether `amount` is free for the whole of a job that starts at `start`.
    pub(crate) fn has_room(&self, start: Time, estimate: Span, amount: A) -> bool {
        let end = planned_end(start, estimate);
        let first = self.step_during(start);
        let mut later = self.steps[first + 1..].iter().take_while(|(time, _)| *time < end);
        amount.fits_in(self.steps[first].1) && later.all(|step| amount.fits_in(step.1))
    }

    /// The first start, no later than `latest`, that has room.
    pub(crate) fn earliest(&self, estimate: Span, amount: A, latest: Time) -> Option<Time> {
        let mut start = None;
        for &(time, free) in &self.steps {
            match start {
                Some(start) if planned_end(start, estimate) <= time => break,
                None if latest < time => break,
                _ => start = amount.fits_in(free).then(|| start.unwrap_or(time)),
            }
        }
        start
    }

    fn slot(&mut self, start: Time, estimate: Span) -> Range<usize> {
        self.step_at(start)..self.step_at(planned_end(start, estimate))
    }

    /// The index of the step in force at `time`.
    fn step_during(&self, time: Time) -> usize {
        let last = self.steps.len() - 1;
        if self.steps[last].0 <= time {
            return last;
        }
        self.steps[1..].partition_point(|(from, _)| *from <= time)
    }

    /// The index of the step that begins at `time`, which is made if there is none.
    fn step_at(&mut self, time: Time) -> usize {
        let index = self.step_during(time);
        let (from, free) = self.steps[index];
        if from == time {
            return index;
        }
        self.steps.insert(index + 1, (time, free));
        index + 1
    }
}
