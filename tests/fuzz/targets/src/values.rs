//! Single values: quantities, durations, dates, selectors and addresses.

use kwatt_formats::table::Readings;
use kwatt_formats::{events, flops, quantity, selector, trace};
use kwatt_model::{Span, Watts};

use crate::is_accepted;
use crate::traces::ZONE;

pub(crate) fn value(input: &[u8]) -> bool {
    let text = &*String::from_utf8_lossy(input);
    let finite = |number: f64| assert!(number.is_finite());
    let answers = [
        is_accepted(quantity::cores(text)),
        is_accepted(quantity::bytes(text)),
        is_accepted(quantity::count(text)),
        is_accepted(flops::parse(text).map(finite)),
        is_accepted(text.parse::<Watts>().map(|watts| finite(watts.0))),
        is_accepted(text.parse::<Span>().map(|span| assert!(span <= Span::LONGEST_INPUT))),
        is_accepted(text.parse::<kwatt_engine::Cap>()),
        is_accepted(Readings::parse(text, &ZONE, || None)),
        is_accepted(trace::timezone(text)),
        is_accepted(selector::parse(text)),
        is_accepted(kwatt_slurm::instant(text, &ZONE)),
        is_accepted(text.parse::<kwatt_slurm::Sliding>()),
        is_accepted(text.parse::<kwatt_calibrate::Condition>()),
        is_accepted(text.parse::<kwatt_control::Endpoint>()),
        is_accepted(text.parse::<kwatt_drivers::Device>()),
        is_accepted(text.parse::<kwatt_extender::Endpoint>()),
        is_accepted(text.parse::<kwatt_study::sweep::Shard>()),
        events::intervals(text).is_some(),
    ];
    answers.contains(&true)
}
