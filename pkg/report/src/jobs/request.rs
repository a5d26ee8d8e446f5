//! What a job asked for, in words.

use kwatt_model::slurm::{Condition, Dependency, JobNumber, Submission};
use kwatt_model::{Bytes, Demand, GpuOffer, Memory, Resources, Tasks};

use crate::row::Pen;

/// Appends a demand such as `4 nodes`, in text that needs no quoting.
#[inline]
pub(crate) fn push(pen: &mut Pen, demand: &Demand) {
    match demand {
        Demand::Nodes(nodes) => push_count(pen, *nodes, "node"),
        Demand::Cores(cores) => push_count(pen, *cores, "core"),
        Demand::Tasks(tasks) => push_tasks(pen, tasks),
        Demand::Pod(pod) => {
            let Resources { cores, memory, gpus: units } = pod.resources;
            push_amount(pen, cores.as_f64(), "core");
            push_memory(pen, memory, "");
            push_gpus(pen, gpus(demand, units.into()), "");
        }
    }
}

/// So many of a job's GPU units, as a user counts them: thousandths become GPUs.
#[inline]
pub(crate) fn gpus(demand: &Demand, units: u64) -> f64 {
    const THOUSANDTHS: &GpuOffer = &GpuOffer::FRACTIONAL;
    match demand {
        Demand::Pod(pod) if pod.gpu_resource == THOUSANDTHS.resource => {
            units as f64 / f64::from(THOUSANDTHS.sharing.units_per_device())
        }
        _ => units as f64,
    }
}

fn push_tasks(pen: &mut Pen, tasks: &Tasks) {
    push_count(pen, tasks.count, "task");
    pen.word(" of ");
    push_count(pen, tasks.cores, "core");
    if let Some(nodes) = tasks.nodes {
        pen.word(" on ");
        push_count(pen, nodes, "node");
    }
    match tasks.memory {
        Memory::PerNode(memory) => push_memory(pen, memory, " per node"),
        Memory::PerCore(memory) => push_memory(pen, memory, " per core"),
    }
    push_gpus(pen, tasks.gpus_per_node.into(), " per node");
}

fn push_memory(pen: &mut Pen, memory: Bytes, each: &str) {
    let (amount, unit) = match memory.get().div_ceil(1 << 20) {
        0 => return,
        mebibytes if mebibytes.is_multiple_of(1_024) => (mebibytes / 1_024, " GiB"),
        mebibytes => (mebibytes, " MiB"),
    };
    pen.word(" + ");
    pen.integer(amount).word(unit).word(each);
}

fn push_gpus(pen: &mut Pen, gpus: f64, each: &str) {
    if gpus > 0.0 {
        pen.word(" + ");
        push_amount(pen, gpus, "GPU");
        pen.word(each);
    }
}

#[inline(always)]
fn push_count(pen: &mut Pen, count: u32, thing: &str) {
    pen.integer(count.into()).byte(b' ').word(thing).first_of(b"s", usize::from(count != 1));
}

#[inline(always)]
fn push_amount(pen: &mut Pen, amount: f64, thing: &str) {
    pen.number(amount).byte(b' ').word(thing).first_of(b"s", usize::from(amount != 1.0));
}

/// The dependencies as `sbatch --dependency` takes them.
pub(crate) fn dependency(submission: &Submission) -> String {
    let spelled = |dependency: &Dependency| {
        let Dependency::On(JobNumber { job, task }, condition) = *dependency else {
            return "singleton".to_owned();
        };
        let condition = match condition {
            Condition::Started => "after",
            Condition::Ended => "afterany",
            Condition::Succeeded => "afterok",
            Condition::Failed => "afternotok",
        };
        format!("{condition}:{job}{}", task.map_or_else(String::new, |task| format!("_{task}")))
    };
    let all: Vec<_> = submission.dependencies.iter().map(spelled).collect();
    all.join(if submission.any_dependency { "?" } else { "," })
}

#[cfg(test)]
mod tests {
    use kwatt_model::{Cores, PodRequest};

    use super::*;
    use crate::row::penned;

    #[test]
    fn each_kind_of_demand_has_its_words() {
        let tasks = Tasks {
            count: 4,
            cores: 1,
            nodes: Some(2),
            most_per_node: None,
            memory: Memory::PerCore(Bytes::new(500 << 20)),
            gpus_per_node: 1,
        };
        let resources =
            Resources { cores: Cores::from_millis(250), memory: Bytes::new(2 << 30), gpus: 2 };
        let pod = PodRequest { resources, ..PodRequest::default() };
        let share = PodRequest { gpu_resource: GpuOffer::FRACTIONAL.resource, ..pod.clone() };
        for (demand, words) in [
            (Demand::Nodes(1), "1 node"),
            (
                Demand::Tasks(tasks.into()),
                "4 tasks of 1 core on 2 nodes + 500 MiB per core + 1 GPU per node",
            ),
            (Demand::Pod(pod.into()), "0.25 cores + 2 GiB + 2 GPUs"),
            (Demand::Pod(share.into()), "0.25 cores + 2 GiB + 0.002 GPUs"),
        ] {
            assert_eq!(penned(|pen| push(pen, &demand)), words);
        }
    }
}
