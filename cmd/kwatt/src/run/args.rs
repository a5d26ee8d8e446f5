//! The flags of `kwatt run`.

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, value_parser};
use jiff::tz::TimeZone;
use kwatt_engine::Cap;
use kwatt_formats::{InputError, Variables, trace};
use kwatt_model::{BadValue, Span};
use kwatt_sched::{Backfill, Priority};

use super::extender::ExtenderArgs;
use super::settings;
use crate::power::PolicyName;

/// Where Joulie's simulator writes unless told otherwise.
const DEFAULT_OUT: &str = "/tmp/joulie-simulator-debug";

#[derive(Debug, Default, Args)]
#[command(after_help = "Examples:\n  \
    kwatt run log.swf.gz --backfill easy --cpu-cap 70% --out capped\n  \
    kwatt run pods.jsonl --cluster cluster.yaml --power-policy static --out static")]
pub(crate) struct RunArgs {
    /// SWF, CSV or JSONL, gzipped or not; a folder of JSONL files; or - for stdin
    #[arg(required = true, value_name = "TRACE")]
    pub(super) traces: Vec<PathBuf>,
    /// The folder for the result files
    #[arg(long, short, value_name = "DIR")]
    pub(super) out: PathBuf,
    /// The time between rows of timeseries.csv [default: at most 10,000 rows]
    #[arg(long, value_name = "DURATION", value_parser = positive_span)]
    pub(super) sample_interval: Option<Span>,

    /// An inventory or a ClusterSpec
    #[arg(long, value_name = "FILE", help_heading = "Cluster")]
    pub(super) cluster: Option<PathBuf>,
    /// The number of nodes; with --cluster, its first N [default: from the SWF header]
    #[arg(long, alias = "total_nodes", value_name = "N", help_heading = "Cluster")]
    #[arg(value_parser = value_parser!(u32).range(1..))]
    pub(super) nodes: Option<u32>,
    /// The cores of each node [default: from the SWF header or the profile]
    #[arg(long, value_name = "C", conflicts_with = "cluster", help_heading = "Cluster")]
    #[arg(value_parser = value_parser!(u32).range(1..))]
    pub(super) cores_per_node: Option<u32>,
    /// The hardware profile of each node [default: a generic server]
    #[arg(long, value_name = "NAME", conflicts_with = "cluster", help_heading = "Cluster")]
    pub(super) profile: Option<String>,

    /// Which jobs may overtake a blocked one [default: first-fit for pods, else easy]
    #[arg(long, alias = "backfill_policy", value_name = "RULE", help_heading = "Scheduling")]
    #[arg(value_parser = one_of(&Backfill::ALL, Backfill::name))]
    pub(super) backfill: Option<Backfill>,
    /// The order of the queue [default: fcfs]
    #[arg(long, alias = "priority_policy", value_name = "ORDER", help_heading = "Scheduling")]
    #[arg(value_parser = one_of(&Priority::ALL, Priority::name))]
    pub(super) priority: Option<Priority>,
    /// Round SWF jobs up to whole nodes
    #[arg(long, help_heading = "Scheduling")]
    pub(super) exclusive: bool,

    #[command(flatten)]
    pub(super) extender: ExtenderArgs,

    /// Which nodes are slowed: Joulie's baselines A, B and C [default: none]
    #[arg(long, value_name = "POLICY", help_heading = "Power")]
    pub(super) power_policy: Option<PolicyName>,
    /// A cap on each node's CPUs, such as 300W or 70%
    #[arg(long, value_name = "CAP", help_heading = "Power")]
    pub(super) cpu_cap: Option<Cap>,
    /// A cap on each GPU, such as 250W or 70%
    #[arg(long, value_name = "CAP", help_heading = "Power")]
    pub(super) gpu_cap: Option<Cap>,
    /// How busy batch jobs keep what they hold, from 0 to 1 [default: 1]
    #[arg(long, value_name = "SHARE", value_parser = share, help_heading = "Power")]
    pub(super) batch_load: Option<f64>,

    /// The zone of calendar times that have no offset [default: UTC]
    #[arg(long, value_name = "ZONE", value_parser = trace::timezone, help_heading = "Trace")]
    #[arg(allow_hyphen_values = true)]
    pub(super) timezone: Option<TimeZone>,
    /// Read only the first N jobs
    #[arg(long, alias = "max_jobs", value_name = "N", help_heading = "Trace")]
    #[arg(value_parser = value_parser!(u64).range(1..))]
    pub(super) max_jobs: Option<u64>,
    /// Cut the run off at this time, such as 3600 or 2d
    #[arg(long, alias = "max_time", value_name = "T", value_parser = positive_span, help_heading = "Trace")]
    pub(super) until: Option<Span>,
    /// The seed, which is recorded with the results; no rule draws random numbers
    #[arg(long, value_name = "N", default_value_t = 0, help_heading = "Trace")]
    pub(super) seed: u64,
}

impl RunArgs {
    /// The run that `SIM_STANDALONE=true` asks for.
    pub(crate) fn from_variables(variables: &Variables) -> Result<Self, InputError> {
        let required = |name: &str, what: &str| {
            let problem = || format!("{name} is not set, expected the path of {what}");
            variables.path(name).ok_or_else(|| InputError::new("environment", problem()))
        };
        Ok(Self {
            cluster: Some(required("SIM_STANDALONE_INVENTORY", "an inventory")?),
            traces: vec![required("SIM_WORKLOAD_TRACE_PATH", "a trace")?],
            out: variables.path("SIM_DEBUG_PERSIST_DIR").unwrap_or_else(|| DEFAULT_OUT.into()),
            sample_interval: Some(settings::sample_interval_from(variables)?),
            ..Self::default()
        })
    }
}

/// Accepts the names of `all`, and lists them in the help.
fn one_of<T: Copy + Send + Sync + 'static>(
    all: &'static [T],
    name: fn(T) -> &'static str,
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(all.iter().map(move |value| name(*value))).try_map(move |given| {
        let named = all.iter().copied().find(|value| name(*value) == given);
        named.ok_or(BadValue { expected: "one of the possible values" })
    })
}

pub(super) fn positive_span(text: &str) -> Result<Span, BadValue> {
    let span = text.parse()?;
    if span > Span::ZERO { Ok(span) } else { Err(BadValue { expected: "a duration above 0" }) }
}

fn share(text: &str) -> Result<f64, BadValue> {
    let share = text.parse().ok().filter(|share| (0.0..=1.0).contains(share));
    share.ok_or(BadValue { expected: "a number from 0 to 1" })
}
