//! Predictions, from the same machine that runs drive.

use std::sync::Arc;

use kwatt_model::{Behaviour, Celsius, CpuClass, GpuClass, ResponseId, Span, Watts};
use kwatt_physics::{
    CapRange, CapResponse, CpuLoad, CpuModel, Facility, GpuLoad, GpuModel, Hardware, Limit,
    Machine, Onset,
};

use super::read::CapPoint;

/// A job on a GPU that takes any cap.
pub(super) struct GpuJob {
    machine: Machine,
    /// How long it takes at full speed.
    pub(super) seconds: f64,
}

impl GpuJob {
    pub(super) fn responding(response: CapResponse, seconds: f64) -> Self {
        let id = ResponseId::of("fitted");
        let responses = [(id, response)].into();
        let gpu = GpuModel { idle: Watts::ZERO, responses, ..GpuModel::default() };
        Self::new(gpu, &Behaviour { gpu_response: Some(id), ..Behaviour::FULL_LOAD }, seconds)
    }

    /// The typical job of a class on a generic GPU, of which only the `highest` cap and the time
    /// under it are known.
    pub(super) fn of_class(class: GpuClass, highest: CapPoint) -> Self {
        let gpu = GpuModel { peak: highest.cap, ..GpuModel::default() };
        Self::new(gpu, &Behaviour::typical(CpuClass::Mixed, class, true), highest.seconds)
    }

    fn new(gpu: GpuModel, job: &Behaviour, seconds: f64) -> Self {
        let gpu = GpuModel { cap: any_cap(), ..gpu };
        let mut machine = machine(Hardware { gpu, gpu_count: 1, ..Hardware::default() });
        machine.set_gpu_loads([GpuLoad::of(job, job.gpu_utilization)]);
        Self { machine, seconds }
    }

    pub(super) fn under(&self, cap: Watts) -> CapPoint {
        let mut machine = self.machine.clone();
        machine.set_limit(Limit::GpuCap(cap), Onset::Immediate).expect("its GPU takes any cap");
        let machine = machine.steady();
        CapPoint {
            cap,
            seconds: self.seconds / machine.gpu_throughput(0),
            power: machine.gpu_power(0),
        }
    }
}

/// A node whose CPU model stands for the whole server.
pub(super) struct Server(Machine);

impl Server {
    pub(super) fn new(cpu: CpuModel) -> Self {
        let cpu = CpuModel { cap: any_cap(), floor: Watts::ZERO, ..cpu };
        Self(machine(Hardware { cpu, ..Hardware::default() }))
    }

    pub(super) fn at(&self, utilization: f64) -> Watts {
        let mut machine = self.0.clone();
        machine.set_cpu_load(CpuLoad { utilization, ..CpuLoad::default() });
        machine.steady().power().total()
    }
}

fn machine(hardware: Hardware) -> Machine {
    Machine::new(Arc::new(hardware), Facility::default().inlet(Span::ZERO, Celsius::ZERO))
}

fn any_cap() -> CapRange {
    let far = Watts(1e9);
    CapRange { min: Watts::ZERO, max: far, initial: far, settling: Span::ZERO }
}
