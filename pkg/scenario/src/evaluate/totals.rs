//! The figures of a variant's `summary.json`.

use serde_json::{Value as Json, json};

use super::facts::Facts;
use super::job::{Job, Outcome};
use crate::file::assertion::{Filter, HwType, Scope};
use crate::file::comparison::{LATENCIES, QUANTILES};
use crate::file::field::Words;
use crate::file::jobs::Class;

/// The entries `jobs`, `classes` and `energy`.
pub(super) fn of(facts: &Facts) -> Json {
    let count = |counts: fn(&&Job) -> bool| facts.jobs.iter().filter(counts).count();
    let joules = |scope| facts.energy(&scope, HwType::All).unwrap_or(0.0);
    let attributed: f64 = Class::WORDS.iter().map(|(_, class)| joules(Scope::Class(*class))).sum();
    let classes = Class::WORDS.iter().filter_map(|(name, it)| Some((*name, of_class(facts, *it)?)));
    json!({
        "jobs": {
            "total": facts.jobs.len() + facts.not_due,
            "notDue": facts.not_due,
            "completed": count(|job| job.is_completed()),
            "failed": count(|job| job.outcome == Outcome::Failed),
            "incomplete": count(|job| job.outcome == Outcome::Incomplete),
            "stalledEver": count(|job| job.has_stalled),
            "neverScheduled": count(|job| job.bind.is_none() && !job.is_completed()),
        },
        "classes": Json::from_iter(classes),
        "energy": {
            "attributedJoules": attributed,
            "idleJoules": joules(Scope::Idle),
            "totalJoules": joules(Scope::Total),
            "boundary": "cpu packages + gpus",
            "idleSplit": "requested-cpu share",
        },
    })
}

/// Nothing for a class without jobs.
fn of_class(facts: &Facts, class: Class) -> Option<Json> {
    let filter = Filter::from(class);
    let jobs = Some(facts.matching(&filter).count()).filter(|jobs| *jobs > 0)?;
    let completed = facts.matching(&filter).filter(|job| job.is_completed()).count();
    let joules = |hardware| facts.energy(&Scope::Class(class), hardware).unwrap_or(0.0);
    let work = |kind| facts.work(class, kind).unwrap_or(0.0);
    let total = joules(HwType::All);
    let mut entry = json!({
        "jobs": jobs,
        "completed": completed,
        "throughputJobsPerHour": facts.throughput(&filter),
        "workUnits": {"cpu": work(HwType::Cpu), "gpu": work(HwType::Gpu)},
        "energyJoules": {"cpu": joules(HwType::Cpu), "gpu": joules(HwType::Gpu), "total": total},
        "energyPerJobJoules": (completed > 0).then(|| total / completed as f64),
    });
    for latency in LATENCIES {
        let sample = facts.latencies(&filter, latency);
        let quantiles = QUANTILES.map(|(name, share)| (name, sample.quantile(share)));
        entry[latency.word()] = Json::from_iter(quantiles);
    }
    Some(entry)
}
