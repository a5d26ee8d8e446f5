//! From flags and variables to everything that a run needs.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use jiff::tz::TimeZone;
use kwatt_engine::Settings;
use kwatt_formats::Variables;
use kwatt_formats::trace::{Format, Trace};
use kwatt_hardware::Resolver;
use kwatt_model::slurm::Site;
use kwatt_model::{Span, Time};
use kwatt_physics::Host;
use kwatt_report::RunSettings;
use kwatt_report::drevt::Layout;
use kwatt_sched::{Backfill, Priority, Rules};
use kwatt_slurm::{Dump, Options, SlurmConf};

use super::batsim::{self, Closures};
use super::cluster::{self, Blueprint};
use super::governor::GovernorChoice;
use super::supply::Supply;
use super::workload::{Source, Workload};
use super::{RunArgs, caps, settings, slurm};

/// A run whose input has been opened and whose settings have been checked.
pub(super) struct Plan<'a> {
    pub(super) args: &'a RunArgs,
    pub(super) hosts: Vec<Host>,
    pub(super) workload: Workload,
    pub(super) supply: Supply,
    pub(super) sample_interval: Option<Span>,
    pub(super) tables: Option<Layout>,
    /// What the user should know before the run.
    pub(super) warnings: Vec<String>,
    /// Without a start and an end, which depend on the first job.
    settings: Settings,
    until: Option<Span>,
    closures: Closures,
    ignored: Vec<String>,
    /// Those of the model that variables can set.
    figures: Vec<(&'static str, f64)>,
}

/// What the input files come to.
struct Inputs {
    source: Source,
    hosts: Vec<Host>,
    setup: Setup,
}

/// What a slurm.conf and the dumps say of scheduling.
#[derive(Default)]
struct Setup {
    site: Option<Arc<Site>>,
    is_multifactor: bool,
    ignored: Vec<String>,
    warnings: Vec<String>,
}

impl<'a> Plan<'a> {
    pub(super) fn new(
        args: &'a RunArgs,
        traces: &[PathBuf],
        variables: &Variables,
    ) -> Result<Self> {
        let mut options = settings::trace_options(args, variables)?;
        let base_speed = ("base_speed", options.base_speed);
        let resolver = Resolver::from_variables(variables)?;
        let blueprint = Blueprint::new(&args.cluster, variables, &resolver)?;
        options.flops = args.batsim.flops(blueprint.flops()).unwrap_or(options.flops);
        let Inputs { source, mut hosts, setup } = match args.trace.format {
            None if Dump::is_at(traces) => Inputs::of_dump(args, traces, &blueprint)?,
            _ => Inputs::of_trace(args, Trace::open(traces, options)?, &blueprint)?,
        };
        let Setup { mut site, is_multifactor, ignored, mut warnings } = setup;

        args.shutdown.refit(&mut hosts);
        args.cluster.governor.unwrap_or(GovernorChoice::usual(source.has_pods())).refit(&mut hosts);
        let zone = source.zone().or(args.trace.timezone.as_ref()).cloned().unwrap_or(TimeZone::UTC);
        let supply = args.supply.read(&source, &zone)?;
        warnings.extend(supply.warnings(&hosts, args.switches_nodes())?);

        let rules = rules(args, &source, is_multifactor)?;
        if args.scheduling.priority == Some(Priority::Multifactor) {
            slurm::ensure_weights(site.get_or_insert_default());
        }
        let mut settings = settings::simulation(args, variables, rules)?;
        (settings.site, settings.facility) = (site, blueprint.facility());
        let tables = args.dr_evt.layout(source.queue_column());
        let closures = args.batsim.apply(&hosts, &source, &mut settings, &mut warnings)?;
        warnings.extend(batsim::sleep_warning(&hosts).filter(|_| args.switches_nodes()));
        let workload = Workload::new(args, source, &hosts)?;

        warnings.extend(caps::warnings(&hosts, settings.caps));
        warnings.extend(args.power_term.warning(&settings, workload.source.fastsim()));
        warnings.extend(flags_without_effect(args, &workload.source));
        Ok(Self {
            sample_interval: settings::sample_interval(args, variables)?,
            until: settings::until(args, variables)?,
            figures: resolver
                .figures()
                .chain(workload.source.has_pods().then_some(base_speed))
                .collect(),
            args,
            hosts,
            workload,
            supply,
            tables,
            closures,
            warnings,
            settings,
            ignored,
        })
    }

    /// The settings, with the start and the end of the run placed on the trace's clock.
    pub(super) fn settings_from(&self, start: Time) -> Result<Settings> {
        let mut settings = self.settings.clone();
        settings.start = start;
        settings.absences = self.closures.absences(start);
        settings.until = match self.until {
            Some(until) if Time::at(until) > start => Time::at(until),
            Some(until) if until >= Time::EARLIEST_UNIX.offset() => {
                bail!("--until is {until}, expected a time after the start at {}", start.offset())
            }
            Some(length) => start + length,
            None => Time::NEVER,
        };
        self.supply.apply(&mut settings)?;
        Ok(settings)
    }

    /// What `summary.json` records of the run.
    pub(super) fn describe(&self, settings: &Settings) -> RunSettings {
        let mut described = RunSettings::new(&self.hosts, settings)
            .ignoring(&self.ignored)
            .with("seed", settings.seed)
            .with("replay", settings.replay);
        for (name, figure) in &self.figures {
            described = described.with(name, *figure);
        }
        described = self.args.shutdown.describe(described);
        if let Some(governor) = GovernorChoice::found_on(&self.hosts) {
            described = described.with("governor", governor);
        }
        if let Some(command) = &self.args.policy.command {
            described = described.with("policy_command", &**command);
        }
        if let Some(url) = &self.args.extender.url {
            described = described.with("extender", url.to_string());
        }
        described = self.args.batsim.describe(described, settings);
        self.args.slurm.describe(self.workload.describe(self.args, described), settings)
    }
}

impl Inputs {
    fn of_dump(args: &RunArgs, paths: &[PathBuf], blueprint: &Blueprint) -> Result<Self> {
        let zone = args.trace.timezone.clone().unwrap_or(TimeZone::UTC);
        let mut options = slurm_options(args, blueprint, &zone)?;
        options.hosts = blueprint.hosts_for_dump()?;
        let dump = Dump::open(paths, &options)?;
        ensure!(
            !args.scheduling.replay || dump.jobs().any(|job| job.recorded_start.is_some()),
            "{}: records no start times to replay",
            paths[0].display()
        );
        let hosts = blueprint.for_dump(&dump)?;
        let setup = Setup {
            site: Some(dump.site().clone()),
            is_multifactor: dump.is_multifactor(),
            ignored: dump.ignored().to_vec(),
            warnings: dump.warnings().to_vec(),
        };
        Ok(Self { source: Source::Dump(dump, zone), hosts, setup })
    }

    fn of_trace(args: &RunArgs, trace: Trace, blueprint: &Blueprint) -> Result<Self> {
        let format = trace.format();
        let shapes_site = args.slurm.shapes_site() || args.power_term.has_weight();
        if let Some(flag) = args.slurm.flag_for_dumps() {
            bail!("{flag} needs a Slurm dump, and this trace is {}", format.name());
        }
        ensure!(
            !(shapes_site && format.has_pods()),
            "the Slurm flags need batch jobs, and this trace holds pods ({})",
            format.name()
        );
        let mut options = slurm_options(args, blueprint, trace.timezone())?;
        let (mut hosts, conf) = if options.slurm_conf.is_some() {
            let conf = SlurmConf::of(&options)?;
            (blueprint.for_slurm(conf.hosts())?, Some(conf))
        } else if shapes_site {
            let hosts = blueprint.for_trace(&trace)?;
            options.hosts = cluster::as_slurm(&hosts);
            (hosts, Some(SlurmConf::of(&options)?))
        } else {
            (blueprint.for_trace(&trace)?, None)
        };
        if args.scheduling.exclusive {
            blueprint.allow_exclusive(&hosts)?;
        }
        if format == Format::Openb {
            kwatt_hardware::share_gpus(&mut hosts);
        }
        let setup = match conf.filter(|_| !format.has_pods()) {
            Some(conf) => Setup {
                site: Some(Arc::new(conf.site(&options)?)),
                is_multifactor: conf.is_multifactor(),
                ignored: conf.ignored(),
                warnings: conf.warnings().to_vec(),
            },
            None => Setup::default(),
        };
        Ok(Self { source: Source::Trace(trace), hosts, setup })
    }
}

fn slurm_options(args: &RunArgs, blueprint: &Blueprint, zone: &TimeZone) -> Result<Options> {
    Ok(Options {
        slurm_conf: blueprint.slurm_conf().map(Into::into),
        nodes: args.cluster.nodes,
        max_jobs: args.trace.max_jobs,
        power: args.power_term.options(),
        ..args.slurm.options(zone)?
    })
}

fn rules(args: &RunArgs, source: &Source, is_multifactor: bool) -> Result<Rules> {
    let backfill = match source {
        Source::Dump(..) => Backfill::Slurm,
        _ if source.has_pods() => Backfill::FirstFit,
        Source::Trace(_) => Backfill::Easy,
    };
    let is_weighed = is_multifactor || args.power_term.has_weight();
    let priority = if is_weighed { Priority::Multifactor } else { Priority::Fcfs };
    let rules = Rules {
        backfill: args.scheduling.backfill.unwrap_or(backfill),
        priority: args.scheduling.priority.unwrap_or(priority),
    };
    ensure!(
        !(rules.need_slurm() && source.has_pods()),
        "--backfill slurm and --priority multifactor need batch jobs, and this trace holds pods ({})",
        source.format_name()
    );
    Ok(rules)
}

fn flags_without_effect(args: &RunArgs, source: &Source) -> Option<String> {
    let (scheduling, is_dump) = (&args.scheduling, matches!(source, Source::Dump(..)));
    let own = [
        ("--backfill", scheduling.backfill.is_some() && scheduling.replay),
        ("--priority", scheduling.priority.is_some() && scheduling.replay),
        ("--exclusive", scheduling.exclusive && is_dump),
        ("the watts and times of switching", args.shutdown.has_figures() && !args.switches_nodes()),
        ("--parquet", args.parquet && args.out.is_none()),
    ];
    let all = (own.into_iter())
        .chain(args.trace.idle_flags())
        .chain(args.slurm.idle_flags())
        .chain(args.power_term.idle_flags())
        .chain(args.dr_evt.idle_flags());
    let given: Vec<_> = all.filter_map(|(flag, is_idle)| is_idle.then_some(flag)).collect();
    (!given.is_empty()).then(|| format!("no effect on this run: {}", given.join(", ")))
}
