//! Whether two runs did the same work. If not, less energy need not mean a better policy.

use kwatt_model::names::{counted, grouped};
use kwatt_report::Summary;
use kwatt_report::words::prefixed;

/// Work is summed in the order in which jobs end, and stretched jobs round to microseconds.
const TOLERANCE: f64 = 1e-6;

/// How `run` differs from the `reference`, each difference as a phrase.
pub(crate) fn differences(reference: &Summary, run: &Summary) -> Vec<String> {
    let mut found = Vec::new();
    let (ours, theirs) = (run.jobs, reference.jobs);
    let counts = [
        (ours.total, theirs.total, "job"),
        (ours.unfinished, theirs.unfinished, "unfinished job"),
        (ours.rejected, theirs.rejected, "rejected job"),
        (ours.killed, theirs.killed, "killed job"),
        (ours.cancelled, theirs.cancelled, "cancelled job"),
    ];
    for (ours, theirs, what) in counts.into_iter().filter(|(ours, theirs, _)| ours != theirs) {
        found.push(format!("{} against {}", counted(ours, what), grouped(theirs)));
    }
    found.extend(work(run.work.core_s, reference.work.core_s, "CPU"));
    found.extend(work(run.work.gpu_s, reference.work.gpu_s, "GPU"));
    found.extend(cluster(reference, run));
    found
}

/// The warning for a run, or a cell of a sweep, with these differences.
pub(crate) fn warning(name: &str, reference: &str, differences: &[String]) -> Option<String> {
    let list = differences.join("; ");
    (!list.is_empty()).then(|| format!("{name} did different work than {reference}: {list}"))
}

fn is_close(one: f64, other: f64) -> bool {
    (one - other).abs() <= TOLERANCE * one.abs().max(other.abs())
}

fn work(ours: f64, theirs: f64, device: &str) -> Option<String> {
    if is_close(ours, theirs) {
        return None;
    }
    let direction = if ours > theirs { "more" } else { "less" };
    Some(match 100.0 * (ours / theirs - 1.0).abs() {
        f64::INFINITY => format!("{device} work against none"),
        ..0.01 => format!("slightly {direction} {device} work"),
        percent => format!("{percent:.2} % {direction} {device} work"),
    })
}

fn cluster(reference: &Summary, run: &Summary) -> Option<String> {
    let (ours, theirs) = (&run.settings, &reference.settings);
    let [our_size, their_size] = [ours, theirs].map(|it| {
        let gpus =
            if it.gpus > 0 { format!(", {}", counted(it.gpus, "GPU")) } else { String::new() };
        format!("{}, {}{gpus}", counted(it.nodes, "node"), counted(it.cores as u64, "core"))
    });
    if our_size != their_size {
        return Some(format!("another cluster ({our_size} against {their_size})"));
    }
    let is_same_power = is_close(ours.idle_power_w, theirs.idle_power_w)
        && is_close(ours.installed_power_w, theirs.installed_power_w);
    let [our_power, their_power] = [ours, theirs].map(|it| {
        format!("{} to {}", prefixed(it.idle_power_w, "W"), prefixed(it.installed_power_w, "W"))
    });
    (!is_same_power).then(|| format!("another cluster ({our_power} against {their_power})"))
}
