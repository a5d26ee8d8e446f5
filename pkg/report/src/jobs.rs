//! `jobs.csv`: one row per job, under Batsim's column names and then ours.

pub(crate) mod history;
pub(crate) mod request;
pub(crate) mod setbacks;

use std::ops::Range;

use kwatt_engine::{Fate, Footprint, JobRecord};
use kwatt_model::{Demand, Draw, Placement, WaitReason};
use kwatt_physics::Host;
use smallvec::SmallVec;

use crate::ran::{Ran, preemptions};
use crate::row::{Pen, Row};

const FIXED_COLUMNS: &str = "job_id,submission_time,starting_time,finish_time,waiting_time,\
    execution_time,turnaround_time,stretch,requested_number_of_resources,requested_time,\
    final_state,allocated_resources,consumed_energy,user,account,partition,class,cores,gpus,node,\
    reason,name,qos,reservation,dependency,request,recorded_start,underway_since,power_source,\
    preemptions,lost_energy,setbacks,wait_history";

/// What Batsim calls its first workload. evalys tells jobs apart by this and their id.
const WORKLOAD_NAME: &str = "w0";

pub(crate) fn header() -> String {
    let waits = WaitReason::ALL.map(wait_column).join(",");
    format!("{FIXED_COLUMNS},{waits},carbon_g,cost,success,workload_name")
}

pub(crate) fn wait_column(reason: WaitReason) -> String {
    format!("wait_{}_s", reason.name())
}

#[inline]
pub(crate) fn write_row(out: &mut Vec<u8>, record: JobRecord, hosts: &[Host]) {
    let mut row = Row::new(out);
    write_batsim_cells(&mut row, record);
    write_owner_and_holdings(&mut row, record, hosts);
    write_story(&mut row, record);
    let Footprint { carbon, cost } = record.run.map(|run| run.footprint).unwrap_or_default();
    row.number(carbon.0).number(cost.0);
    row.word(if matches!(record.fate, Fate::Completed) { "1" } else { "0" }).word(WORKLOAD_NAME);
    row.end();
}

#[inline]
fn write_batsim_cells(row: &mut Row, record: JobRecord) {
    let JobRecord { job, fate, run, .. } = record;
    row.text(&job.id).seconds(job.submit.offset());
    if let Some(ran) = Ran::of(record) {
        let timing = ran.timing();
        row.seconds(ran.run.started.offset()).seconds(ran.run.time.offset());
        row.seconds(timing.wait).seconds(timing.run).seconds(timing.turnaround());
        row.number(timing.slowdown());
    } else {
        row.empty(6);
    }
    row.integer(requested_resources(&job.demand));
    match job.limit {
        Some(limit) => row.seconds(limit),
        None => row.word("-1"),
    };
    row.word(final_state(fate));
    match run {
        Some(run) => row.cell(|pen| push_nodes(pen, &run.placement)).number(run.energy.total().0),
        None => row.empty(1).integer(0),
    };
}

/// The processors or nodes that a job asks for.
#[inline]
pub(crate) fn requested_resources(demand: &Demand) -> u64 {
    match demand {
        Demand::Nodes(count) | Demand::Cores(count) => (*count).into(),
        Demand::Tasks(tasks) => u64::from(tasks.count) * u64::from(tasks.cores),
        Demand::Pod(_) => 1,
    }
}

#[inline]
fn write_owner_and_holdings(row: &mut Row, record: JobRecord, hosts: &[Host]) {
    let JobRecord { job, run, .. } = record;
    row.text(&job.owner.user)
        .text(&job.owner.account)
        .text(&job.owner.partition)
        .text(&job.intent.0);
    if let Some(run) = run {
        row.number(run.placement.cores().as_f64());
        row.number(request::gpus(&job.demand, run.placement.gpus()));
        let pod_node =
            run.placement.nodes().next().filter(|_| matches!(job.demand, Demand::Pod(_)));
        row.text(pod_node.map_or("", |node| &hosts[node.index()].node.name));
    } else {
        row.empty(3);
    }
}

#[inline]
fn write_story(row: &mut Row, record: JobRecord) {
    let JobRecord { job, story, .. } = record;
    row.text(trouble(record).as_deref().unwrap_or(""));
    match &job.submission {
        Some(slurm) => row
            .text(&slurm.name)
            .text(&slurm.qos)
            .text(&slurm.reservation)
            .text(&request::dependency(slurm)),
        None => row.empty(4),
    };
    row.cell(|pen| request::push(pen, &job.demand));
    row.time(job.recorded_start).time(job.underway_since());
    row.word(match job.draw {
        Draw::Modelled => "modelled",
        Draw::Recorded(_) => "recorded",
        Draw::Assumed(_) => "assumed",
    });
    if story.setbacks.is_empty() {
        row.word("0,0,");
    } else {
        let (count, lost) = preemptions(story);
        row.integer(count).number(lost.0).text(&setbacks::to_json(&story.setbacks));
    }
    row.cell(|pen| history::push(pen, job.submit, story));
    row.mostly_zero(story.waits.totals(story.left));
}

/// Why a job could never start, or never end.
#[inline]
pub(crate) fn trouble(record: JobRecord) -> Option<String> {
    match (record.fate, record.run) {
        (Fate::Rejected(reason), _) => Some(reason.to_string()),
        (Fate::Cancelled(reason), _) => Some(reason.into()),
        (Fate::Stalled, run) => Some(match (record.story.waits.current(), run) {
            (Some(reason), _) => format!(
                "it would have waited for ever; its last reason was {}: {}",
                reason.name(),
                history::meaning(reason)
            ),
            (None, Some(_)) => "its hardware is throttled to a standstill".into(),
            (None, None) => "no node was ever going to be open to it, or to a job ahead".into(),
        }),
        _ => None,
    }
}

fn final_state(fate: Fate) -> &'static str {
    match fate {
        Fate::Completed => "COMPLETED_SUCCESSFULLY",
        Fate::Failed => "COMPLETED_FAILED",
        Fate::Killed => "COMPLETED_WALLTIME_REACHED",
        Fate::Cancelled(_) => "COMPLETED_KILLED",
        Fate::Rejected(_) => "REJECTED",
        Fate::Unfinished => "UNFINISHED",
        Fate::Stalled => "STALLED",
    }
}

#[inline]
fn push_nodes(pen: &mut Pen, placement: &Placement) {
    let runs = placement.slices().iter().map(|slice| slice.nodes.clone());
    if runs.clone().is_sorted_by_key(|run| run.start) {
        pen.node_set(runs);
    } else {
        let mut runs: SmallVec<[Range<u32>; 8]> = runs.collect();
        runs.sort_unstable_by_key(|run| run.start);
        pen.node_set(runs);
    }
}

#[cfg(test)]
mod tests {
    use kwatt_model::{Cores, NodeId};

    use super::*;
    use crate::row::penned;

    #[test]
    fn nodes_are_listed_as_sorted_intervals() {
        let mut placement = Placement::default();
        for (node, cores) in [(5, 8), (6, 8), (9, 8), (0, 1), (4, 3)] {
            placement.push(NodeId(node), Cores::whole(cores), 0);
        }
        assert_eq!(penned(|pen| push_nodes(pen, &placement)), "0 4-6 9");
    }
}
