//! `kwatt run`: one standalone run.

mod args;
mod cluster;
mod extender;
mod settings;

use std::collections::BTreeMap;

use anyhow::{Result, bail};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use kwatt_engine::{Settings, simulate_consulting};
use kwatt_formats::Variables;
use kwatt_formats::trace::{Format, Order, Trace, TraceError, TraceOptions};
use kwatt_model::{Demand, Job, Span, Time};
use kwatt_physics::Host;
use kwatt_report::{Input, Recorder, RunSettings, Summary};
use kwatt_sched::Placer;

use crate::console;
pub(crate) use args::RunArgs;
pub(crate) use cluster::numbered;

const PROGRESS_STEPS: u64 = 1_000;
const JOBS_BETWEEN_PROGRESS: usize = 128;

pub(crate) fn run(args: &RunArgs, variables: &Variables) -> Result<()> {
    let options = settings::trace_options(args, variables)?;
    let trace = Trace::open(&args.traces, options.clone())?;
    let (hosts, facility) = cluster::build(args, variables, &trace)?;
    let mut settings = settings::simulation(args, variables, trace.format())?;
    settings.facility = facility;
    cluster::check_caps(&hosts, settings.caps);
    let replay = Replay {
        until: settings::until(args, variables)?,
        sample_interval: settings::sample_interval(args, variables)?,
        model_variables: settings::model_variables(variables),
        args,
        trace,
        options,
        hosts,
        settings,
    };
    // Most traces are in order, and can be read as the run goes. An extender may remember what it
    // was asked, so its run must not have to start again.
    let order = if args.extender.url.is_some() { Order::Sorted } else { Order::Streamed };
    let summary = replay.run(order).or_else(|error| match error.downcast_ref() {
        Some(TraceError::OutOfOrder) => replay.run(Order::Sorted),
        _ => Err(error),
    })?;
    summary.warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
    console::print(format_args!("{summary}Results    {}\n", args.out.display()))
}

struct Replay<'a> {
    args: &'a RunArgs,
    trace: Trace,
    options: TraceOptions,
    hosts: Vec<Host>,
    settings: Settings,
    until: Option<Span>,
    sample_interval: Option<Span>,
    model_variables: BTreeMap<String, f64>,
}

impl Replay<'_> {
    fn run(&self, order: Order) -> Result<Summary> {
        let mut extender = self.args.extender.client(&self.hosts, self.trace.format())?;
        let mut jobs = self.trace.jobs(order)?;
        let mut first = jobs.next().transpose()?;
        let settings = self.settings_from(first.as_ref())?;
        let mut recorder = Recorder::new(&self.hosts).writing_to(
            &self.args.out,
            settings.start,
            self.sample_interval,
        )?;

        let progress = progress_bar()?;
        let smallest_node =
            self.hosts.iter().map(|host| host.node.cores.floor()).min().unwrap_or(1);
        let feed = (0..).map_while(|index| {
            if index % JOBS_BETWEEN_PROGRESS == 0 {
                progress.set_position((jobs.fraction_read() * PROGRESS_STEPS as f64) as u64);
            }
            let job = first.take().map(Ok).or_else(|| jobs.next())?;
            Some(job.map(|job| self.shape(job, smallest_node)).map_err(anyhow::Error::from))
        });
        let placer = extender.as_mut().map(|client| client as &mut dyn Placer);
        let world = simulate_consulting(placer, &self.hosts, &settings, feed, &mut recorder)?;
        progress.finish_and_clear();

        let tally = jobs.tally();
        let input = Input::new(tally.rows, tally.skipped);
        Ok(recorder.finish(&world, input, self.describe(&settings))?)
    }

    /// The settings, with the start and the end of the run placed on the trace's clock.
    fn settings_from(&self, first: Option<&Job>) -> Result<Settings> {
        let mut settings = self.settings.clone();
        settings.start =
            first.filter(|_| self.trace.is_calendar()).map_or(Time::ZERO, |job| job.submit);
        settings.until = match self.until {
            Some(until) if Time::at(until) > settings.start => Time::at(until),
            Some(until) if until >= Time::EARLIEST_UNIX.offset() => {
                bail!(
                    "--until is {until}, expected a time after the first submission at {}",
                    settings.start.offset()
                )
            }
            Some(length) => settings.start + length,
            None => Time::NEVER,
        };
        Ok(settings)
    }

    /// Applies the flags that change what a batch job asks for and does.
    #[inline]
    fn shape(&self, mut job: Job, cores_per_node: u32) -> Job {
        if let (Demand::Cores(cores), true) = (&job.demand, self.args.exclusive) {
            job.demand = Demand::Nodes(cores.div_ceil(cores_per_node.max(1)));
        }
        if let Some(load) = self.args.batch_load.filter(|_| !matches!(job.demand, Demand::Pod(_))) {
            (job.behaviour.cpu_utilization, job.behaviour.gpu_utilization) = (load, load);
        }
        job
    }

    fn describe(&self, settings: &Settings) -> RunSettings {
        let described = RunSettings::new(&self.hosts, settings)
            .with("trace_format", self.trace.format().name())
            .with("max_jobs", self.args.max_jobs)
            .with("seed", self.args.seed);
        let described = self
            .model_variables
            .iter()
            .fold(described, |all, (name, value)| all.with(name, *value));
        let described = match &self.args.extender.url {
            Some(url) => described.with("extender", url.to_string()),
            None => described,
        };
        match self.trace.format() {
            Format::Pods => described.with("base_speed", self.options.base_speed),
            _ => described
                .with("exclusive", self.args.exclusive)
                .with("batch_load", self.args.batch_load.unwrap_or(1.0)),
        }
    }
}

/// It draws only on a terminal.
fn progress_bar() -> Result<ProgressBar> {
    let style = ProgressStyle::with_template("replaying {wide_bar} {percent:>3} %, {eta} left")?;
    Ok(ProgressBar::new(PROGRESS_STEPS).with_style(style).with_finish(ProgressFinish::AndClear))
}
