//! `summary.json`. Field names carry their units, and times are on the trace's own clock.

use std::collections::BTreeMap;

use kwatt_engine::{ClusterSnapshot, Grid, Ledger, Meter, World};
use kwatt_model::Time;
use serde::{Deserialize, Serialize};

use crate::statistics::Statistics;
use crate::{BatsimFigures, Fidelity, RunSettings};

/// The figures of one run. Means are over the jobs that started in it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Summary {
    /// [`Summary::SCHEMA`]. It covers the tables in the same folder too.
    pub schema: String,
    /// The release of kwatt that made the run.
    pub version: String,
    /// What became of the jobs.
    pub jobs: JobCounts,
    /// What became of the trace's rows.
    pub input: Input,
    /// The first submission.
    pub first_submit_s: f64,
    /// The last end of a job.
    pub last_end_s: f64,
    /// From the first submission to the last end.
    pub makespan_s: f64,
    /// From submission to start.
    pub mean_wait_s: f64,
    /// The longest wait.
    pub max_wait_s: f64,
    /// The time that all jobs together waited for each reason.
    #[serde(default)]
    pub wait_reasons_s: BTreeMap<String, f64>,
    /// From start to end.
    pub mean_run_s: f64,
    /// From submission to end.
    pub mean_turnaround_s: f64,
    /// Turnaround over run time.
    pub mean_slowdown: f64,
    /// The same, with run times counted as at least 10 s.
    pub mean_bounded_slowdown: f64,
    /// How the run compares with what really happened, if the trace says.
    #[serde(default)]
    pub recorded: Option<Fidelity>,
    /// What befell running jobs.
    #[serde(default)]
    pub setbacks: Disruptions,
    /// Where the power of the jobs that ran came from.
    #[serde(default)]
    pub job_power: PowerSources,
    /// The share of all cores that jobs held over the makespan.
    pub utilization: f64,
    /// The highest instant IT power.
    pub peak_power_w: f64,
    /// The largest rise or fall of IT power within a minute. A live run has none.
    #[serde(default)]
    pub steepest_ramp_w: Option<f64>,
    /// How well the power budget was kept, if there is one.
    #[serde(default)]
    pub budget: Option<Overdraft>,
    /// The CO2 of the facility energy, if its intensity was given.
    #[serde(default)]
    pub carbon_g: Option<f64>,
    /// The cost of the facility energy, if a price was given, in that price's currency.
    #[serde(default)]
    pub cost: Option<f64>,
    /// The time of all nodes together in each state.
    #[serde(default)]
    pub nodes: NodeTimes,
    /// Where the energy went.
    pub energy: Energy,
    /// What it was used for.
    pub work: WorkDone,
    /// The run as Batsim and batsim-py measure it, if their tables were asked for.
    #[serde(default)]
    pub batsim: Option<BatsimFigures>,
    /// What was simulated.
    pub settings: RunSettings,
    /// What a reader of the figures should know, such as which jobs were rejected.
    pub warnings: Vec<String>,
}

/// IT power beyond the budget.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Overdraft {
    /// How long there was any.
    pub time_over_s: f64,
    /// Its energy.
    pub energy_over_j: f64,
}

/// Node-seconds by state.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct NodeTimes {
    /// With a running job.
    pub computing_s: f64,
    /// On, without one.
    pub idle_s: f64,
    /// Off.
    pub off_s: f64,
    /// Booting.
    pub switching_on_s: f64,
    /// Shutting down.
    pub switching_off_s: f64,
    /// How many boots and shutdowns there were.
    pub switches: u64,
}

/// Jobs by outcome. The five outcomes add up to the total.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct JobCounts {
    /// All jobs of the trace.
    pub total: u64,
    /// Did all their work.
    pub completed: u64,
    /// Reached their time limit.
    pub killed: u64,
    /// Withdrawn by their users.
    pub cancelled: u64,
    /// Could never have started.
    pub rejected: u64,
    /// Had not ended when the run did.
    pub unfinished: u64,
}

/// Preemptions, and nodes that went down under jobs.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Disruptions {
    /// How often a job had to make room.
    pub preemptions: u64,
    /// The jobs that had to, once or more.
    pub jobs_preempted: u64,
    /// The energy of the attempts that were cut short.
    pub lost_energy_j: f64,
    /// The jobs that were given a spare node.
    pub jobs_moved: u64,
    /// The jobs that lost a node.
    pub jobs_shrunk: u64,
}

/// Jobs by the source of their power.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct PowerSources {
    /// The trace has their energy.
    pub recorded: u64,
    /// A default stands in for it.
    pub assumed: u64,
    /// The hardware model gives it.
    pub modelled: u64,
}

/// The rows of a trace. Each was kept or skipped.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Input {
    /// How many were read.
    pub rows: u64,
    /// How many became jobs.
    #[serde(default)]
    pub kept: u64,
    /// How many were skipped, by reason.
    pub skipped: BTreeMap<String, u64>,
}

impl Input {
    /// So many rows, of which these were skipped.
    pub fn new<'a>(rows: u64, skipped: impl IntoIterator<Item = (&'a str, u64)>) -> Self {
        let skipped = skipped.into_iter().map(|(reason, rows)| (reason.into(), rows)).collect();
        Self { rows, kept: 0, skipped }.balanced()
    }

    fn balanced(self) -> Self {
        Self { kept: self.rows.saturating_sub(self.skipped.values().sum()), ..self }
    }
}

/// Energy over the window of a run. `it_j` is the sum of the three parts, and of the three uses.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Energy {
    /// How long the window is.
    pub window_s: f64,
    /// All nodes.
    pub it_j: f64,
    /// Their CPUs.
    pub cpu_j: f64,
    /// Their GPUs.
    pub gpu_j: f64,
    /// Their other parts.
    pub platform_j: f64,
    /// Charged to jobs.
    pub jobs_j: f64,
    /// Drawn by what no job held.
    pub idle_j: f64,
    /// The part of `idle_j` that nodes drew while off.
    #[serde(default)]
    pub off_j: f64,
    /// Spent on switching nodes on and off.
    pub switching_j: f64,
    /// IT and cooling.
    pub facility_j: f64,
}

/// The work that got done, in seconds at full speed.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct WorkDone {
    /// Summed over cores.
    pub core_s: f64,
    /// Summed over GPUs.
    pub gpu_s: f64,
}

impl Summary {
    /// The name and version of this format.
    pub const SCHEMA: &'static str = "kwatt.summary/v1";
    /// How the schema of every version starts.
    pub(crate) const ANY_SCHEMA: &'static str = "kwatt.summary/";

    pub(crate) fn new(
        jobs: &Statistics,
        start: Time,
        cluster: &ClusterSnapshot,
        input: Input,
        settings: RunSettings,
    ) -> Self {
        let Ledger { parts, jobs: jobs_energy, idle, switching, .. } = cluster.energy;
        let first_submit = jobs.first_submit.unwrap_or(start);
        let last_end = jobs.last_end.unwrap_or(first_submit);
        let makespan_s = (last_end - first_submit).as_secs();
        // After a warm start, the first submission lies before anything that was simulated.
        let offered = settings.cores * (last_end - first_submit.max(start)).as_secs();
        Self {
            schema: Self::SCHEMA.into(),
            version: env!("CARGO_PKG_VERSION").into(),
            jobs: jobs.jobs,
            input: input.balanced(),
            first_submit_s: first_submit.offset().as_secs(),
            last_end_s: last_end.offset().as_secs(),
            makespan_s,
            mean_wait_s: jobs.mean_wait_s(),
            max_wait_s: jobs.longest_wait.as_secs(),
            wait_reasons_s: jobs.wait_reasons_s(),
            mean_run_s: jobs.mean_run_s(),
            mean_turnaround_s: jobs.mean_wait_s() + jobs.mean_run_s(),
            mean_slowdown: jobs.mean_slowdown(),
            mean_bounded_slowdown: jobs.mean_bounded_slowdown(),
            recorded: jobs.comparer.result(start),
            setbacks: jobs.setbacks,
            job_power: jobs.power,
            utilization: if offered > 0.0 { jobs.held_core_seconds / offered } else { 0.0 },
            peak_power_w: without_noise(cluster.peak_power.0),
            steepest_ramp_w: None,
            budget: None,
            carbon_g: None,
            cost: None,
            nodes: NodeTimes::default(),
            energy: Energy {
                window_s: (cluster.time - start).as_secs(),
                it_j: parts.total().0,
                cpu_j: parts.cpu.0,
                gpu_j: parts.gpu.0,
                platform_j: parts.platform.0,
                jobs_j: jobs_energy.0,
                idle_j: idle.0.max(0.0),
                off_j: 0.0,
                switching_j: switching.0,
                facility_j: cluster.facility_energy.0,
            },
            work: jobs.work,
            batsim: None,
            settings,
            warnings: Vec::new(),
        }
    }

    pub(crate) fn add_node(&mut self, meter: &Meter) {
        let times = &mut self.nodes;
        times.computing_s += meter.computing.as_secs();
        times.idle_s += meter.idle.as_secs();
        times.off_s += meter.off.as_secs();
        times.switching_on_s += meter.switching_on.as_secs();
        times.switching_off_s += meter.switching_off.as_secs();
        times.switches += meter.switches;
        self.energy.off_j += meter.off_energy.0;
    }

    /// Adds what only a run that has a world to itself knows.
    pub(crate) fn add_supply(&mut self, world: &World, end: &ClusterSnapshot) {
        let (strain, Grid { carbon, price }) = (world.strain(), world.grid());
        self.steepest_ramp_w = Some(without_noise(strain.steepest_ramp.0));
        self.budget = end.budget.map(|_| Overdraft {
            time_over_s: strain.time_over_budget.as_secs(),
            energy_over_j: strain.energy_over_budget.0,
        });
        self.carbon_g = carbon.as_ref().map(|_| end.footprint.carbon.0);
        self.cost = price.as_ref().map(|_| end.footprint.cost.0);
    }

    /// IT joules for each core-second or GPU-second of work. `None` if no work was done.
    pub fn energy_per_work(&self) -> Option<f64> {
        let work = self.work.core_s + self.work.gpu_s;
        (work > 0.0).then(|| self.energy.it_j / work)
    }
}

/// A running sum leaves noise in the last digits, which could read as a broken cap.
fn without_noise(watts: f64) -> f64 {
    (watts * 1e6).round() / 1e6
}
