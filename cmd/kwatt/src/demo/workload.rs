//! The demo's workload: an invented day at a small research cluster.

use kwatt_model::{
    Behaviour, Bytes, Cores, CpuClass, Demand, Draw, Ending, GpuClass, Intent, Job, Owner,
    PodRequest, Resources, Span, Time, Work,
};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

const SEED: u64 = 1;
const HOUR: f64 = 3_600.0;
const MEMORY_PER_CORE: u64 = 3 << 30;
/// The share of jobs that keep off eco nodes.
const PERFORMANCE_SHARE: f64 = 0.2;

struct Kind {
    name: &'static str,
    count: usize,
    cores: u32,
    gpus: u32,
    /// Run times lie between half of this and one and a half times it.
    hours: f64,
    classes: (CpuClass, GpuClass),
}

#[rustfmt::skip]
const KINDS: [Kind; 5] = [
    Kind { name: "solver", count: 180, cores: 96, gpus: 0, hours: 1.5, classes: (CpuClass::ComputeBound, GpuClass::Mixed) },
    Kind { name: "analysis", count: 520, cores: 32, gpus: 0, hours: 0.6, classes: (CpuClass::MemoryBound, GpuClass::Mixed) },
    Kind { name: "ingest", count: 200, cores: 8, gpus: 0, hours: 0.3, classes: (CpuClass::IoBound, GpuClass::Mixed) },
    Kind { name: "training", count: 90, cores: 8, gpus: 2, hours: 1.6, classes: (CpuClass::Mixed, GpuClass::ComputeBound) },
    Kind { name: "inference", count: 310, cores: 4, gpus: 1, hours: 0.5, classes: (CpuClass::Mixed, GpuClass::MemoryBound) },
];

/// The same jobs every time, in order of submission.
pub(super) fn one_day() -> Vec<Job> {
    let mut random = Pcg64::seed_from_u64(SEED);
    let mut jobs = Vec::new();
    for kind in &KINDS {
        jobs.extend((0..kind.count).map(|number| kind.job(number, &mut random)));
    }
    jobs.sort_by_key(|job| job.submit);
    jobs
}

impl Kind {
    fn job(&self, number: usize, random: &mut Pcg64) -> Job {
        let mut share = || random.random::<f64>();
        let hours = |hours: f64| Span::from_secs((hours * HOUR) as i64);
        // The sum of two uniform draws makes the middle of the day the busiest.
        let submit = Time::at(hours(12.0 * (share() + share())));
        let run_time = hours(self.hours * (0.5 + share()));
        let has_gpus = self.gpus > 0;
        let pod = PodRequest {
            resources: Resources {
                cores: Cores::whole(self.cores),
                memory: Bytes::new(MEMORY_PER_CORE * u64::from(self.cores)),
                gpus: self.gpus,
            },
            gpu_resource: if has_gpus { "nvidia.com/gpu" } else { "" }.into(),
            ..PodRequest::default()
        };
        Job {
            id: format!("{}-{number}", self.name).into(),
            submit,
            limit: None,
            demand: Demand::Pod(Box::new(pod)),
            work: Work { cpu: run_time, gpu: if has_gpus { run_time } else { Span::ZERO } },
            ending: Ending::Completed,
            behaviour: Behaviour::typical(self.classes.0, self.classes.1, has_gpus),
            intent: if share() < PERFORMANCE_SHARE {
                Intent::PERFORMANCE
            } else {
                Intent::STANDARD
            },
            owner: Owner::default(),
            draw: Draw::Modelled,
            has_hard_limit: false,
            stages: None,
            recorded_start: None,
            submission: None,
        }
    }
}
