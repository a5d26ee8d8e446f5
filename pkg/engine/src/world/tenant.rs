//! A job's share of one node, and the load that all shares add up to.

use kwatt_model::{Behaviour, CpuClass, GpuClass, JobKey, Joules, Slice, Watts};
use kwatt_physics::{Parts, Speeds};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::progress::Activity;
use super::{Footprint, Load};

/// The least that a job counts for in a mean, however little it requests.
const LEAST_WEIGHT: f64 = 0.1;
/// The share of the weight that a class needs to give the node its name.
const DOMINANT_SHARE: f64 = 0.6;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Tenant {
    pub(super) job: JobKey,
    pub(super) cores: f64,
    /// GPU units asked for. `grants` has fewer if the node is overcommitted.
    pub(super) gpus: u32,
    pub(super) grants: SmallVec<[Grant; 2]>,
    pub(super) behaviour: Behaviour,
    /// What it draws here without limits, if that is known.
    pub(super) recorded: Option<Watts>,
    pub(super) feels_crowding: bool,
    pub(super) activity: Activity,
    pub(super) speeds: Speeds,
    pub(super) power: Parts<Watts>,
    pub(super) energy: Parts<Joules>,
    pub(super) footprint: Footprint,
}

/// So many units of one GPU.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(super) struct Grant {
    pub(super) board: u32,
    pub(super) units: u32,
}

impl Tenant {
    #[inline]
    pub(super) fn new(job: JobKey, share: &Slice, load: &Load, activity: Activity) -> Self {
        Self {
            job,
            cores: share.cores.as_f64(),
            gpus: share.gpus,
            grants: SmallVec::new(),
            behaviour: load.behaviour,
            recorded: None,
            feels_crowding: load.feels_crowding,
            activity,
            speeds: Speeds::FULL,
            power: Parts::default(),
            energy: Parts::default(),
            footprint: Footprint::default(),
        }
    }

    /// Makes it one that draws `watts`, which the model explains best at this `utilization`.
    #[inline]
    pub(super) fn follow_recording(&mut self, watts: Watts, utilization: f64) {
        (self.recorded, self.activity) = (Some(watts), Activity { cpu: true, gpu: true });
        self.behaviour.cpu_utilization = utilization;
        self.behaviour.gpu_utilization = utilization;
    }

    /// Whether it is the same job's, and asks the same of its node. Of a job's behaviour, only the
    /// utilisations differ from node to node.
    #[inline]
    pub(super) fn is_like(&self, other: &Self) -> bool {
        let loads = |it: &Self| (it.behaviour.cpu_utilization, it.behaviour.gpu_utilization);
        (self.job, self.cores, self.gpus) == (other.job, other.cores, other.gpus)
            && (self.activity, self.recorded) == (other.activity, other.recorded)
            && loads(self) == loads(other)
    }

    /// Adds its job to `respeeded` if these speeds are new.
    #[inline]
    pub(super) fn set_speeds(
        &mut self,
        speeds: Speeds,
        respeeded: &mut Vec<(JobKey, Option<Speeds>)>,
    ) {
        if speeds != self.speeds {
            self.speeds = speeds;
            respeeded.push((self.job, Some(speeds)));
        }
    }

    #[inline]
    pub(super) fn busy_cores(&self) -> f64 {
        if self.activity.cpu { self.cores * self.behaviour.cpu_utilization } else { 0.0 }
    }

    /// The busy share of each GPU unit that it holds.
    #[inline]
    pub(super) fn gpu_utilization(&self) -> f64 {
        if self.activity.gpu { self.behaviour.gpu_utilization } else { 0.0 }
    }

    #[inline]
    fn cpu_weight(&self) -> f64 {
        if self.activity.cpu { self.cores.max(LEAST_WEIGHT) } else { 0.0 }
    }

    #[inline]
    fn gpu_weight(&self) -> f64 {
        if self.activity.gpu { f64::from(self.gpus).max(LEAST_WEIGHT) } else { 0.0 }
    }
}

/// The sums over a node's tenants that its CPUs and its accounts need.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Occupancy {
    pub(super) held_cores: f64,
    pub(super) busy_cores: f64,
    /// The cores of the tenants that still have CPU work.
    pub(super) wanted_cores: f64,
    pub(super) memory_intensity: f64,
    pub(super) io_intensity: f64,
    pub(super) has_recordings: bool,
}

impl Occupancy {
    /// Summed afresh on every change, so that rounding errors never build up.
    #[inline]
    pub(super) fn of(tenants: &[Tenant]) -> Self {
        let (mut sum, mut weight) = (Self::default(), 0.0);
        for tenant in tenants {
            let (on_cpu, on_both) =
                (tenant.cpu_weight(), tenant.cpu_weight() + tenant.gpu_weight());
            sum.held_cores += tenant.cores;
            sum.busy_cores += tenant.busy_cores();
            sum.wanted_cores += on_cpu;
            sum.memory_intensity += on_both * tenant.behaviour.memory_intensity;
            sum.io_intensity += on_cpu * tenant.behaviour.io_intensity;
            sum.has_recordings |= tenant.recorded.is_some();
            weight += on_both;
        }
        sum.memory_intensity = share(sum.memory_intensity, weight);
        sum.io_intensity = share(sum.io_intensity, sum.wanted_cores);
        sum
    }
}

/// `part / whole`, or 0 where there is no whole.
#[inline]
pub(super) fn share(part: f64, whole: f64) -> f64 {
    if whole > 0.0 { part / whole } else { 0.0 }
}

pub(super) fn mean_cpu_feed(tenants: &[Tenant]) -> f64 {
    let fed = tenants.iter().map(|tenant| tenant.gpu_weight() * tenant.behaviour.cpu_feed);
    share(fed.sum(), tenants.iter().map(Tenant::gpu_weight).sum())
}

pub(super) fn dominant_classes(tenants: &[Tenant]) -> (CpuClass, GpuClass) {
    (
        dominant(tenants, Tenant::cpu_weight, |behaviour| behaviour.cpu_class, CpuClass::ALL),
        dominant(tenants, Tenant::gpu_weight, |behaviour| behaviour.gpu_class, GpuClass::ALL),
    )
}

fn dominant<C: Copy + Default + PartialEq>(
    tenants: &[Tenant],
    weight: fn(&Tenant) -> f64,
    class_of: fn(&Behaviour) -> C,
    classes: [C; 4],
) -> C {
    let total = tenants.iter().map(weight).sum();
    let dominates = |class: &C| {
        let members = tenants.iter().filter(|tenant| class_of(&tenant.behaviour) == *class);
        share(members.map(weight).sum(), total) >= DOMINANT_SHARE
    };
    classes.into_iter().find(dominates).unwrap_or_default()
}
