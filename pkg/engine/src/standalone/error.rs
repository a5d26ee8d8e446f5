//! Why a standalone run cannot go on.

use std::ops::Range;

use kwatt_model::{Span, Time};

use super::PolicyFailed;

/// Well short of where times overflow, and of the last year that a date can have.
pub(super) const LONGEST_RUN: Span = Span::from_secs(5_000 * 365 * 86_400);

/// Something that the user has given does not carry the run to its end.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum RunError {
    /// The run has reached a time for which a series has no value.
    #[error("the {series} series has no value from {} s on", gap.start.offset().as_secs())]
    Uncovered {
        /// `carbon` or `price`.
        series: &'static str,
        /// It may last until [`Time::NEVER`].
        gap: Range<Time>,
    },
    /// The jobs take longer than a run may last.
    #[error("the run would last over 5,000 years; check the units of the trace's times")]
    TooLong,
    /// The policy did not answer.
    #[error("at {} s, {cause}", time.offset().as_secs())]
    Policy {
        /// When it was asked.
        time: Time,
        /// What went wrong.
        cause: PolicyFailed,
    },
    /// The policy gave an order that cannot be carried out.
    #[error("at {} s, the policy cannot {order}: {why}", time.offset().as_secs())]
    Impossible {
        /// When.
        time: Time,
        /// The order, such as `switch off node 3`.
        order: String,
        /// What stands in its way.
        why: String,
    },
    /// The policy would keep the run going for ever.
    #[error("the policy has had {turns} turns by {} s in which no job got any further", time.offset().as_secs())]
    InVain {
        /// When the run gave up.
        time: Time,
        /// How many there were in a row.
        turns: u32,
    },
}
