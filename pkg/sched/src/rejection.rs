//! Why a job can never start.

use kwatt_model::names::counted;
use kwatt_model::{GpuOffer, JobKey, Resources, Text};

/// Jobs that were turned away on arrival.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Rejection {
    /// The job just submitted or, for a gang, every member.
    pub jobs: Vec<JobKey>,
    /// Why.
    pub reason: Unfit,
}

/// Why a job can never start. The text follows "job X was rejected: ".
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Unfit {
    /// It is wider than the cluster.
    #[error("it asks for {} and the cluster has {available}", counted(*asked, unit))]
    TooWide {
        /// `node` or `core`.
        unit: &'static str,
        /// How many the job asks for.
        asked: u64,
        /// How many there are.
        available: u64,
    },
    /// It asks for nothing.
    #[error("it asks for 0 {unit}s")]
    Empty {
        /// `node` or `core`.
        unit: &'static str,
    },
    /// It asks for another kind of thing than the run hands out.
    #[error("it asks for {asked}, and this run schedules {scheduled}")]
    WrongKind {
        /// What the job asks for.
        asked: &'static str,
        /// What the run hands out.
        scheduled: &'static str,
    },
    /// The run keeps recorded starts, and it has none.
    #[error("this run replays recorded starts, and the trace has none for it")]
    NoRecordedStart,
    /// It does not fit on the nodes that it may use.
    #[error(
        "it does not fit on the {} of {} that it may use",
        counted(*suitable, "node"),
        partition.as_ref().map_or("the cluster".into(), |name| format!("partition {name:?}"))
    )]
    OutgrowsPartition {
        /// Its partition, if the site has that.
        partition: Option<Text>,
        /// How many nodes there have the features, the size and the names that it asks for.
        suitable: u64,
    },
    /// It exceeds a limit all by itself.
    #[error("it asks for more than a limit of {of} allows")]
    OverLimit {
        /// What has the limit.
        of: &'static str,
    },
    /// It needs more power than the site will ever have for it.
    #[error("it needs more than the power budget allows, even with nothing else running")]
    OverBudget,
    /// The user's policy has turned it away.
    #[error("the policy rejected it")]
    ByPolicy,
    /// No node offers its kind of GPU.
    #[error("it asks for {resource}, which no node offers")]
    NoSuchGpu {
        /// The name of the GPU resource.
        resource: Text,
    },
    /// No node would take it, however small it were.
    #[error("its class, node selector, affinity and tolerations leave it no node")]
    NoNodeAdmits,
    /// It is too large for every node that would take it.
    #[error("it asks for {}, and no node open to it has that much", listed(request, gpu_resource))]
    TooLarge {
        /// What the pod asks for.
        request: Resources,
        /// The name of its GPU units.
        gpu_resource: Text,
    },
    /// One member of its gang can never start.
    #[error("it is in a gang with job {member}, which can never start: {reason}")]
    GangMember {
        /// That member's id.
        member: Text,
        /// What is wrong with that member.
        reason: Box<Unfit>,
    },
    /// The members of its gang fit one at a time, but not together.
    #[error("the {size} pods of its gang cannot be placed together, even on the empty cluster")]
    GangTooLarge {
        /// How many members there are.
        size: usize,
    },
}

fn listed(request: &Resources, gpu_resource: &str) -> String {
    let cores = request.cores.as_f64();
    let cores = format!("{cores} core{}", if cores == 1.0 { "" } else { "s" });
    let mebibytes = request.memory.get().div_ceil(1 << 20);
    let memory = match mebibytes % 1024 {
        0 => format!("{} GiB of memory", mebibytes / 1024),
        _ => format!("{mebibytes} MiB of memory"),
    };
    match request.gpus {
        0 => format!("{cores} and {memory}"),
        gpus if gpu_resource == GpuOffer::FRACTIONAL.resource => {
            format!("{cores}, {memory} and {gpus} thousandths of a GPU")
        }
        gpus => format!("{cores}, {memory} and {}", counted(gpus.into(), "GPU")),
    }
}
