//! The `wait_history` cell: `priority:30 resources:12.5`, stretch after stretch from the submission.

use kwatt_engine::Story;
use kwatt_model::{Span, Time, WaitReason};

use crate::row::Pen;

/// A history keeps so many spells at each end. Those between become one stretch.
const SPELLS_AT_EACH_END: usize = 8;

/// What a stretch of a history was spent on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Stretch {
    Waiting(WaitReason),
    /// An attempt that was preempted.
    Running,
    /// More spells than are worth listing.
    Various,
}

impl Stretch {
    const fn name(self) -> &'static str {
        match self {
            Self::Waiting(reason) => reason.name(),
            Self::Running => "running",
            Self::Various => "various",
        }
    }
}

#[inline]
pub(crate) fn push(pen: &mut Pen, submit: Time, story: &Story) {
    let mut reached = submit;
    let mut push_until = |end: Time, stretch: Stretch| {
        if end > reached {
            pen.first_of(b" ", usize::from(reached > submit));
            pen.word(stretch.name()).byte(b':').seconds(end - reached);
            reached = end;
        }
    };
    let spells = || story.waits.spells(story.left);
    let left_out = SPELLS_AT_EACH_END..spells().count().saturating_sub(SPELLS_AT_EACH_END);
    for (index, (from, length, reason)) in spells().enumerate() {
        if !left_out.contains(&index) {
            push_until(from, Stretch::Running);
            push_until(from + length, Stretch::Waiting(reason));
        } else if index + 1 == left_out.end {
            push_until(from + length, Stretch::Various);
        }
    }
}

/// Reads a cell back.
pub(crate) fn parse(cell: &str) -> Option<Vec<(Stretch, Span)>> {
    let known = WaitReason::ALL.map(Stretch::Waiting);
    let entry = |text: &str| {
        let (name, seconds) = text.split_once(':')?;
        let mut stretches = known.into_iter().chain([Stretch::Running, Stretch::Various]);
        // A later release may know more reasons.
        let stretch = stretches.find(|known| known.name() == name).unwrap_or(Stretch::Various);
        Some((stretch, Span::try_from_secs(seconds.parse().ok()?)?))
    };
    cell.split_whitespace().map(entry).collect()
}

/// A reason in plain words.
pub(crate) fn meaning(reason: WaitReason) -> &'static str {
    match reason {
        WaitReason::Scheduler => "the scheduler had not looked at it yet",
        WaitReason::Priority => "jobs ahead of it were waiting",
        WaitReason::Resources => "it was next, and what it needed was not free",
        WaitReason::Dependency => "a job that it depends on had not got far enough",
        WaitReason::BeginTime => "its begin time had not come",
        WaitReason::ArrayLimit => "its array was running as many tasks as it may",
        WaitReason::QosLimit => "it would have exceeded a limit of its QOS",
        WaitReason::AssociationLimit => "it would have exceeded a limit of its user or account",
        WaitReason::Reservation => "its reservation had not begun, or another was in its way",
        WaitReason::NodesDown => "too many of its nodes were down or drained",
        WaitReason::Switches => "it held out for nodes in one rack",
        WaitReason::PowerBudget => "the power budget had no room for it",
        WaitReason::Boot => "it had its nodes, and one of them was not yet on",
        WaitReason::Shifted => "it was put off to cleaner or cheaper hours",
        _ => reason.name(),
    }
}

#[cfg(test)]
mod tests {
    use kwatt_model::WaitReason::{Priority, Resources};

    use super::*;
    use crate::row::penned;

    fn written(changes: impl IntoIterator<Item = (i64, Option<WaitReason>)>, left: i64) -> String {
        let mut story = Story::default();
        changes.into_iter().for_each(|(time, why)| story.waits.set(Time::from_secs(time), why));
        story.left = Time::from_secs(left);
        penned(|pen| push(pen, Time::ZERO, &story))
    }

    #[test]
    fn stretches_follow_each_other_from_the_submission() {
        let cell = written([(2, Some(Priority)), (5, None), (9, Some(Resources))], 10);
        assert_eq!(cell, "running:2 priority:3 running:4 resources:1");
        assert_eq!(parse(&cell).unwrap()[1], (Stretch::Waiting(Priority), Span::from_secs(3)));
        assert_eq!([parse("priority"), parse("priority:-1"), parse("a:NaN")], [None, None, None]);
    }

    #[test]
    fn a_reason_that_flaps_keeps_both_ends_and_the_length() {
        let flapping =
            (0..1_000).map(|time| (time, Some([Priority, Resources][time as usize % 2])));
        let end = ["priority:1 resources:1"; 4].join(" ");
        assert_eq!(written(flapping, 1_000), format!("{end} various:984 {end}"));
    }
}
