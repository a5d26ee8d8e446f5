//! `kwatt demo`: one bundled day of work under several policies.

mod workload;

use std::path::PathBuf;

use anyhow::Result;
use kwatt_engine::{
    Budget, BudgetMode, Cap, Caps, PowerPolicy, QueueAware, Settings, Shutdown, simulate,
};
use kwatt_formats::Variables;
use kwatt_hardware::Resolver;
use kwatt_model::{Series, Span};
use kwatt_physics::Facility;
use kwatt_report::{Input, RunSettings, check_result_folder};
use kwatt_sched::{Backfill, Priority, Rules};
use kwatt_study::Comparison;

use crate::console;
use crate::run::{self, Watchers};

const CLUSTER: &str = include_str!("demo/cluster.yaml");

#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  kwatt demo --out demo")]
pub(crate) struct DemoArgs {
    /// The folder for the report, and for each policy's result files
    #[arg(long, short, value_name = "DIR", default_value = "kwatt-demo")]
    out: PathBuf,
}

pub(crate) fn demo(args: &DemoArgs) -> Result<()> {
    // The demo ignores the environment, so that it shows everyone the same.
    let resolver = Resolver::from_variables(&Variables::default())?;
    let cluster = resolver.parse_cluster("the demo cluster", CLUSTER)?;
    let hosts: Vec<_> = run::numbered(&cluster, cluster.members.len()).cloned().collect();
    let jobs = workload::one_day();

    let policies = policies(cluster.facility);
    Comparison::check_folder(&args.out)?;
    policies.iter().try_for_each(|(name, _)| check_result_folder(&args.out.join(name)))?;
    let mut runs = Comparison::default();
    for (name, settings) in policies {
        let folder = args.out.join(name);
        let mut watchers = Watchers::usual(&hosts, settings.start, &folder)?;
        let world =
            simulate(&hosts, &settings, jobs.iter().cloned().map(anyhow::Ok), &mut watchers)?;
        let input = Input { rows: jobs.len() as u64, ..Input::default() };
        runs.add(
            name,
            watchers.finish(&world, input, RunSettings::new(&hosts, &settings))?,
            folder,
        );
    }
    runs.write(&args.out)?;
    console::print(format_args!(
        "One day of {} pods on {} nodes with {} GPUs\n\n{runs}\n\
         A unit of work is one core-second or GPU-second at full speed.\n\n\
         Open the report in a browser: {}\n",
        jobs.len(),
        hosts.len(),
        hosts.iter().map(|host| u64::from(host.hardware.gpu_count)).sum::<u64>(),
        args.out.join(kwatt_report::names::PAGE).display(),
    ))
}

fn policies(facility: Facility) -> [(&'static str, Settings); 8] {
    let with = |change: fn(&mut Settings)| {
        let mut settings =
            Settings::new(Rules { backfill: Backfill::FirstFit, priority: Priority::Fcfs });
        settings.facility = facility;
        change(&mut settings);
        settings
    };
    const CAP: Option<Cap> = Some(Cap::Share(0.6));
    const QUEUE_AWARE: PowerPolicy = PowerPolicy::QueueAware(QueueAware {
        base_share: 0.1,
        min_nodes: 1,
        max_nodes: usize::MAX,
        jobs_per_node: 2.0,
        interval: Span::from_secs(300),
    });
    const SHUTDOWN: Shutdown = Shutdown { after: Span::from_secs(600), keep_warm: 0 };
    fn budget() -> Budget {
        Budget { watts: Series::constant(22_000.0).into(), mode: BudgetMode::Cap }
    }
    [
        ("first-fit", with(|_| {})),
        ("no-backfill", with(|run| run.rules.backfill = Backfill::None)),
        ("shortest-first", with(|run| run.rules.priority = Priority::Sjf)),
        ("static-eco", with(|run| run.policy = PowerPolicy::Static { performance_share: 0.3 })),
        ("queue-aware-eco", with(|run| run.policy = QUEUE_AWARE)),
        ("caps-at-60", with(|run| run.caps = Caps { cpu: CAP, gpu: CAP })),
        ("shutdown-10m", with(|run| run.shutdown = Some(SHUTDOWN))),
        ("budget-22kW", with(|run| run.budget = Some(budget()))),
    ]
}
