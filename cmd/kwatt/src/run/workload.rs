//! The jobs of a run: where they come from, and what the flags make of them.

use anyhow::{Result, ensure};
use jiff::tz::TimeZone;
use kwatt_formats::predictions::{Missing, Predictions};
use kwatt_formats::run_times::{Distribution, Mode, RunTimes};
use kwatt_formats::trace::{self, Format, Order, Tally, Timestamps, Trace};
use kwatt_model::{Demand, Job, Time};
use kwatt_physics::Host;
use kwatt_report::{Input, RunSettings};
use kwatt_slurm::{Dump, FastSim};

use super::RunArgs;
use super::responses::Responses;
use super::values::{non_negative, one_of};

#[derive(Debug, Default, clap::Args)]
#[command(next_help_heading = "Trace")]
pub(super) struct TraceArgs {
    /// The zone of calendar times that have no offset [default: UTC; for Lassen, its own]
    #[arg(long, value_name = "ZONE", value_parser = trace::timezone, allow_hyphen_values = true)]
    pub(super) timezone: Option<TimeZone>,
    /// Read only the first N jobs
    #[arg(long, alias = "max_jobs", value_name = "N")]
    #[arg(value_parser = clap::value_parser!(u64).range(1..))]
    pub(super) max_jobs: Option<u64>,
    /// Where run times come from [default: actual]
    #[arg(long, alias = "run_time_mode", value_name = "MODE")]
    #[arg(value_parser = one_of(&Mode::ALL, Mode::name))]
    run_time_mode: Option<Mode>,
    /// How the share of the limit is drawn [default: normal]
    #[arg(long, alias = "run_time_distribution", value_name = "NAME")]
    #[arg(value_parser = one_of(&Distribution::ALL, Distribution::name))]
    run_time_distribution: Option<Distribution>,
    /// The typical share [default: 1]
    #[arg(long, alias = "run_time_scale", value_name = "X", value_parser = non_negative)]
    run_time_scale: Option<f64>,
    /// Its spread [default: 0]
    #[arg(long, alias = "run_time_stddev", value_name = "X", value_parser = non_negative)]
    run_time_stddev: Option<f64>,

    #[arg(long = "trace-format", alias = "trace_format", hide = true)]
    #[arg(value_parser = one_of(&[Format::JobsCsv, Format::Lassen], dr_evt_name))]
    pub(super) format: Option<Format>,
    #[arg(long = "timestamp-format", alias = "timestamp_format", hide = true)]
    #[arg(value_parser = one_of(&Timestamps::ALL, Timestamps::name))]
    pub(super) timestamps: Option<Timestamps>,
}

fn dr_evt_name(format: Format) -> &'static str {
    if format == Format::JobsCsv { "simple" } else { format.name() }
}

impl TraceArgs {
    /// Flags, and whether each is given although it changes nothing.
    pub(super) fn idle_flags(&self) -> [(&'static str, bool); 3] {
        let is_fixed = self.run_time_mode != Some(Mode::Distribution);
        [
            ("--run-time-distribution", is_fixed && self.run_time_distribution.is_some()),
            ("--run-time-scale", is_fixed && self.run_time_scale.is_some()),
            ("--run-time-stddev", is_fixed && self.run_time_stddev.is_some()),
        ]
    }

    /// The mode, the distribution, its scale and its deviation.
    fn run_times(&self) -> (Mode, Distribution, f64, f64) {
        (
            self.run_time_mode.unwrap_or_default(),
            self.run_time_distribution.unwrap_or_default(),
            self.run_time_scale.unwrap_or(1.0),
            self.run_time_stddev.unwrap_or(0.0),
        )
    }
}

pub(super) enum Source {
    Trace(Trace),
    /// With the zone that it was read in.
    Dump(Dump, TimeZone),
}

impl Source {
    pub(super) fn format_name(&self) -> &'static str {
        self.trace().map_or("slurm", |trace| trace.format().name())
    }

    pub(super) fn has_pods(&self) -> bool {
        self.trace().is_some_and(|trace| trace.format().has_pods())
    }

    /// What DR_EVT's schedule calls the column of partitions, if there are any.
    pub(super) fn queue_column(&self) -> Option<&'static str> {
        self.trace().map_or(Some("queue"), Trace::queue_column)
    }

    pub(super) fn fastsim(&self) -> Option<&FastSim> {
        match self {
            Self::Trace(_) => None,
            Self::Dump(dump, _) => dump.fastsim(),
        }
    }

    /// When energy begins to count, if the first job comes at `first_submit`.
    fn start(&self, first_submit: Option<Time>) -> Time {
        match self {
            Self::Trace(trace) => first_submit.filter(|_| trace.is_calendar()).unwrap_or_default(),
            Self::Dump(dump, _) => dump.start(),
        }
    }

    /// `None` if its times are not dates.
    pub(super) fn zone(&self) -> Option<&TimeZone> {
        match self {
            Self::Trace(trace) => trace.is_calendar().then(|| trace.timezone()),
            Self::Dump(_, zone) => Some(zone),
        }
    }

    /// The date of time 0, for a trace of offsets that states it.
    pub(super) fn origin(&self) -> Option<Time> {
        self.trace()?.origin()
    }

    fn trace(&self) -> Option<&Trace> {
        match self {
            Self::Trace(trace) => Some(trace),
            Self::Dump(..) => None,
        }
    }
}

/// Jobs that can be read any number of times, and are the same each time.
pub(super) struct Workload {
    pub(super) source: Source,
    /// Those of the smallest node.
    pub(super) cores_per_node: u32,
    shaping: Shaping,
}

/// What the flags change in each job.
#[derive(Clone)]
struct Shaping {
    /// Jobs for cores are rounded up to whole nodes of so many.
    whole_nodes_of: Option<u32>,
    load: Option<f64>,
    run_times: RunTimes,
    predictions: Option<Predictions>,
    responses: Responses,
}

impl Workload {
    pub(super) fn new(args: &RunArgs, source: Source, hosts: &[Host]) -> Result<Self> {
        let cores = hosts.iter().map(|host| host.node.cores.floor());
        let cores_per_node = cores.min().unwrap_or(1).max(1);
        let (mode, distribution, scale, deviation) = args.trace.run_times();
        ensure!(
            mode == Mode::Actual || !(args.scheduling.replay || source.has_pods()),
            "--run-time-mode is {}, expected actual for pods and with --replay",
            mode.name()
        );
        let shaping = Shaping {
            whole_nodes_of: args.scheduling.exclusive.then_some(cores_per_node),
            load: args.power.batch_load.filter(|_| !source.has_pods()),
            run_times: RunTimes::new(mode, distribution, scale, deviation, args.seed)?,
            predictions: args.power_term.predictions(source.fastsim())?,
            responses: Responses::on(hosts),
        };
        Ok(Self { source, cores_per_node, shaping })
    }

    /// The jobs from their start. A dump is always in order.
    pub(super) fn jobs(&self, order: Order) -> Result<Jobs> {
        let mut reader = match &self.source {
            Source::Trace(trace) => Reader::Trace(trace.jobs(order)?),
            Source::Dump(dump, _) => Reader::Dump(dump.jobs(), Box::new(dump.clone())),
        };
        let first = reader.next().transpose()?;
        let start = self.source.start(first.as_ref().map(|job| job.submit));
        Ok(Jobs { start, first, reader, shaping: self.shaping.clone() })
    }

    /// Records how the jobs were read and changed.
    pub(super) fn describe(&self, args: &RunArgs, described: RunSettings) -> RunSettings {
        let described = (self.source.zone().into_iter())
            .fold(described, RunSettings::in_zone)
            .with("trace_format", self.source.format_name())
            .with("max_jobs", args.trace.max_jobs);
        if self.source.has_pods() {
            return described;
        }
        let (mode, distribution, scale, deviation) = args.trace.run_times();
        let described = described
            .with("exclusive", args.scheduling.exclusive)
            .with("batch_load", self.shaping.load.unwrap_or(1.0))
            .with("predictions", self.shaping.predictions.is_some())
            .with("run_time_mode", mode.name());
        match mode {
            Mode::Actual | Mode::Limit => described,
            Mode::Distribution => described
                .with("run_time_distribution", distribution.name())
                .with("run_time_scale", scale)
                .with("run_time_stddev", deviation),
        }
    }
}

impl Shaping {
    #[inline]
    fn apply(&mut self, job: &mut Job) {
        if let (Demand::Cores(cores), Some(each)) = (&job.demand, self.whole_nodes_of) {
            job.demand = Demand::Nodes(cores.div_ceil(each));
        }
        if let Some(load) = self.load {
            (job.behaviour.cpu_utilization, job.behaviour.gpu_utilization) = (load, load);
        }
        self.run_times.apply(job);
        if let Some(predictions) = &mut self.predictions {
            predictions.apply(job);
        }
        self.responses.note(job);
    }
}

/// One reading of a [`Workload`], in the order of submission.
pub(super) struct Jobs {
    /// When the run begins.
    pub(super) start: Time,
    first: Option<Job>,
    reader: Reader,
    shaping: Shaping,
}

enum Reader {
    Trace(trace::Jobs),
    Dump(kwatt_slurm::Jobs, Box<Dump>),
}

impl Reader {
    #[inline]
    fn next(&mut self) -> Option<Result<Job>> {
        match self {
            Self::Trace(jobs) => jobs.next().map(|job| Ok(job?)),
            Self::Dump(jobs, _) => jobs.next().map(Ok),
        }
    }
}

impl Jobs {
    pub(super) fn fraction_read(&self) -> f64 {
        match &self.reader {
            Reader::Trace(jobs) => jobs.fraction_read(),
            Reader::Dump(jobs, dump) => 1.0 - jobs.len() as f64 / dump.job_count() as f64,
        }
    }

    /// What became of the rows so far.
    pub(super) fn input(&self) -> Input {
        let Tally { rows, skipped } = match &self.reader {
            Reader::Trace(jobs) => jobs.tally(),
            Reader::Dump(_, dump) => dump.tally().clone(),
        };
        Input::new(rows, skipped)
    }

    /// Tells of the jobs so far that a file of predictions lacks, or whose response a node does.
    pub(super) fn warnings(&self) -> impl Iterator<Item = String> {
        let missing = self.shaping.predictions.as_ref().map(Predictions::missing);
        let Missing { power, run_time } = missing.unwrap_or_default();
        let lacks = [
            (power, "power, which get no power term"),
            (run_time, "run time, which are expected to run to their limit"),
        ];
        let lacks = lacks.into_iter().filter(|(jobs, _)| *jobs > 0);
        let lacks = lacks.map(|(jobs, what)| format!("jobs without a predicted {what}: {jobs}"));
        lacks.chain(self.shaping.responses.warnings())
    }
}

impl Iterator for Jobs {
    type Item = Result<Job>;

    #[inline]
    fn next(&mut self) -> Option<Result<Job>> {
        let mut job =
            if self.first.is_some() { self.first.take().map(Ok) } else { self.reader.next() };
        if let Some(Ok(job)) = &mut job {
            self.shaping.apply(job);
        }
        job
    }
}
