//! Between dates and [`Time`]s that count from the Unix epoch.

use jiff::Timestamp;
use kwatt_model::{Span, Time};

/// The [`Time`] of a date.
#[inline]
pub fn time_of(date: Timestamp) -> Time {
    Time::at(Span::from_micros(date.as_microsecond()))
}

/// The date of a [`Time`], or the last that there is. A fast clock gets there within a month.
pub fn timestamp(time: Time) -> Timestamp {
    Timestamp::from_microsecond(time.offset().as_micros()).unwrap_or(Timestamp::MAX)
}
