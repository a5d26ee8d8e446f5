//! `kwatt demo`: one bundled day of work under several policies.

mod workload;

use std::path::PathBuf;

use anyhow::Result;
use kwatt_engine::{Cap, Caps, PowerPolicy, QueueAware, Settings, simulate};
use kwatt_formats::Variables;
use kwatt_hardware::Resolver;
use kwatt_model::Span;
use kwatt_physics::Facility;
use kwatt_report::{Input, Recorder, RunSettings, comparison};
use kwatt_sched::{Backfill, Priority, Rules};

use crate::{console, run};

const CLUSTER: &str = include_str!("demo/cluster.yaml");

#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  kwatt demo --out demo")]
pub(crate) struct DemoArgs {
    /// Also write each policy's result files, in a folder of its own under DIR
    #[arg(long, short, value_name = "DIR")]
    out: Option<PathBuf>,
}

pub(crate) fn demo(args: &DemoArgs) -> Result<()> {
    // The demo ignores the environment, so that it shows everyone the same.
    let resolver = Resolver::from_variables(&Variables::default())?;
    let (hosts, facility) = run::numbered(resolver.parse_cluster("the demo cluster", CLUSTER)?);
    let jobs = workload::one_day();

    let mut runs = Vec::new();
    for (name, settings) in policies(facility) {
        let mut recorder = Recorder::new(&hosts);
        if let Some(out) = &args.out {
            recorder = recorder.writing_to(&out.join(name), settings.start, None)?;
        }
        let world =
            simulate(&hosts, &settings, jobs.iter().cloned().map(anyhow::Ok), &mut recorder)?;
        let input = Input { rows: jobs.len() as u64, ..Input::default() };
        runs.push((name, recorder.finish(&world, input, RunSettings::new(&hosts, &settings))?));
    }
    console::print(format_args!(
        "One day of {} pods on {} nodes with {} GPUs\n\n{}\n\n\
         A unit of work is one core-second or GPU-second at full speed.\n",
        jobs.len(),
        hosts.len(),
        runs[0].1.settings.gpus,
        comparison(&runs),
    ))
}

fn policies(facility: Facility) -> [(&'static str, Settings); 6] {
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
    [
        ("first-fit", with(|_| {})),
        ("no-backfill", with(|run| run.rules.backfill = Backfill::None)),
        ("shortest-first", with(|run| run.rules.priority = Priority::Sjf)),
        ("static-eco", with(|run| run.policy = PowerPolicy::Static { performance_share: 0.3 })),
        ("queue-aware-eco", with(|run| run.policy = QUEUE_AWARE)),
        ("caps-at-60", with(|run| run.caps = Caps { cpu: CAP, gpu: CAP })),
    ]
}
