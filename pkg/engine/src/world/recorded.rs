//! Jobs whose power is known.
//!
//! Such a job puts on the model the load that best explains its power. The model then only says
//! what limits take away from its power and its speed. Lags and heat take nothing, since the
//! measurement includes them.

use std::sync::Arc;

use kwatt_model::{Behaviour, Slice, Watts};
use kwatt_physics::{CpuPace, Hardware, Machine, Parts};

use super::node::NodeState;

/// A share of its power that the model fails to explain only through rounding.
const ROUNDING: f64 = 1e-6;

/// Fits the tenants of one job, once for each run of equal shares of equal nodes.
#[derive(Default)]
pub(super) struct Fitter {
    last: Option<(Question, f64)>,
}

#[derive(Clone, Copy, PartialEq)]
struct Question {
    hardware: *const Hardware,
    watts: Watts,
    cpus: f64,
    gpus: f64,
}

impl Fitter {
    /// The load at which a `job` draws `watts` on its `share` of a node.
    #[inline]
    pub(super) fn fit(
        &mut self,
        job: &Behaviour,
        watts: Watts,
        share: &Slice,
        node: &NodeState,
    ) -> f64 {
        let hardware = node.machine.hardware();
        let (cpus, gpus) = node.fractions_of(share);
        let question = Question { hardware: Arc::as_ptr(hardware), watts, cpus, gpus };
        self.last.take_if(|(asked, _)| *asked != question);
        let answer = || (question, utilization_for(hardware, watts, cpus, gpus, job));
        self.last.get_or_insert_with(answer).1
    }
}

/// The load at which a job that holds this share of the `cpus`, and so many `gpus`, draws `watts`.
pub(crate) fn utilization_for(
    hardware: &Hardware,
    watts: Watts,
    cpus: f64,
    gpus: f64,
    job: &Behaviour,
) -> f64 {
    let is_whole = cpus >= 1.0 && gpus >= f64::from(hardware.gpu_count);
    let platform = if is_whole { hardware.platform } else { Watts::ZERO };
    hardware.utilization_at(watts - platform, cpus, gpus, job)
}

/// A node under its present load, with its limits and without.
pub(super) struct Contrast {
    limited: Machine,
    unlimited: Machine,
}

impl Contrast {
    pub(super) fn of(machine: &Machine) -> Self {
        Self { limited: machine.steady(), unlimited: machine.unlimited() }
    }

    /// The pace of the CPUs and the throughput of the GPUs `of` a tenant, relative to the recording.
    pub(super) fn pace(&self, of: impl Fn(&Machine) -> (CpuPace, f64)) -> (CpuPace, f64) {
        let ratio =
            |limited, unlimited| if limited < unlimited { limited / unlimited } else { 1.0 };
        let (limited, unlimited) = (of(&self.limited), of(&self.unlimited));
        let clock = ratio(limited.0.clock, unlimited.0.clock);
        (CpuPace { clock, throttle: 0.0 }, ratio(limited.1, unlimited.1))
    }

    /// The power of a tenant that was recorded at `watts`, and that the model would `charge` so
    /// much. What is beyond the model counts as platform power, which no limit touches.
    pub(super) fn power(
        &self,
        watts: Watts,
        charge: impl Fn(&Machine) -> Parts<Watts>,
    ) -> Parts<Watts> {
        let (explained, limited) = (charge(&self.unlimited).total(), charge(&self.limited));
        if watts >= explained * (1.0 + ROUNDING) {
            return Parts { platform: limited.platform + (watts - explained), ..limited };
        }
        let scale = watts / explained;
        let Parts { cpu, gpu, platform } = limited;
        Parts { cpu: cpu * scale, gpu: gpu * scale, platform: platform * scale }
    }
}
