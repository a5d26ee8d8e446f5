//! Traces of every format, and the files that go with one.

use std::sync::LazyLock;

use anyhow::Result;
use jiff::tz::TimeZone;
use kwatt_engine::Advisers;
use kwatt_formats::events::Events;
use kwatt_formats::predictions::Predictions;
use kwatt_formats::series::{Options, Quantity, Timetable};
use kwatt_formats::trace::{self, Order, Trace, TraceOptions};
use kwatt_model::{Job, Span};
use kwatt_sched::Backfill;

use crate::cluster::HOSTS;
use crate::{is_accepted, replay, scratch};

/// It has gaps and repeated hours.
pub(crate) static ZONE: LazyLock<TimeZone> =
    LazyLock::new(|| trace::timezone("Europe/Berlin").expect("the zone is known"));

pub(crate) static BATCH_JOBS: LazyLock<Vec<Job>> =
    LazyLock::new(|| example(include_bytes!("../../../../docs/examples/log.swf")));
pub(crate) static PODS: LazyLock<Vec<Job>> =
    LazyLock::new(|| example(include_bytes!("../../../../docs/examples/pods.jsonl")));

fn example(content: &[u8]) -> Vec<Job> {
    let path = scratch::write(&scratch::folder("example"), "trace", content);
    let trace = Trace::open(&[path], TraceOptions::default()).expect("the example opens");
    jobs(&trace, Order::Sorted).expect("the example reads")
}

fn jobs(trace: &Trace, order: Order) -> Result<Vec<Job>> {
    let jobs = trace.jobs(order)?.collect::<Result<Vec<_>, _>>()?;
    assert!(jobs.is_sorted_by_key(|job| job.submit));
    Ok(jobs)
}

/// The length picks the options, so that any trace is a seed as it is.
fn open(input: &[u8]) -> Result<Trace> {
    let options = TraceOptions {
        replay: input.len() % 5 == 4,
        timezone: input.len().is_multiple_of(2).then(|| ZONE.clone()),
        ..TraceOptions::default()
    };
    Ok(Trace::open(&[scratch::file("trace", input)], options)?)
}

pub(crate) fn trace(input: &[u8]) -> bool {
    is_accepted(open(input).and_then(|trace| match input.len() % 3 {
        0 => jobs(&trace, Order::Streamed),
        1 => jobs(&trace, Order::Sorted),
        _ => jobs(&trace.keeping_templates(), Order::Sorted),
    }))
}

pub(crate) fn replayed(input: &[u8]) -> bool {
    is_accepted(open(input).and_then(|trace| {
        let has_pods = trace.format().has_pods();
        let settings = replay::settings(if has_pods { Backfill::FirstFit } else { Backfill::Easy });
        replay::play(Advisers::default(), &HOSTS, &settings, &jobs(&trace, Order::Sorted)?)
    }))
}

pub(crate) fn events(input: &[u8]) -> bool {
    is_accepted(Events::read(&[scratch::file("events", input)], 8))
}

pub(crate) fn predictions(input: &[u8]) -> bool {
    let path = scratch::file("predictions", input);
    let read = |(power, run_time)| {
        let apply =
            |mut all: Predictions| BATCH_JOBS.iter().for_each(|it| all.apply(&mut it.clone()));
        is_accepted(Predictions::read(power, run_time).map(apply))
    };
    [(Some(&*path), None), (None, Some(&*path))].map(read).contains(&true)
}

pub(crate) fn series(input: &[u8]) -> bool {
    let path = scratch::file("series", input);
    let read = |quantity| {
        let options = Options { quantity, column: None, unit: None, zone: &ZONE };
        is_accepted(Timetable::read(&path, &options).map(|table| {
            let first = table.series(Span::ZERO).at(table.start());
            assert!(first.is_none_or(f64::is_finite));
        }))
    };
    [Quantity::Carbon, Quantity::Price, Quantity::Power].map(read).contains(&true)
}
