//! Cluster files of every kind, profiles, and the variables and files that set up the model.

use std::sync::LazyLock;

use anyhow::Result;
use kwatt_drivers::Blueprint;
use kwatt_engine::Advisers;
use kwatt_formats::Variables;
use kwatt_hardware::{Cluster, Resolver};
use kwatt_physics::Host;
use kwatt_sched::Backfill;

use crate::traces::{BATCH_JOBS, PODS};
use crate::{is_accepted, replay, scratch, sysfs};

pub(crate) const SMALL: &str = include_str!("../../../../simcluster/clusters/small.yaml");

pub(crate) static RESOLVER: LazyLock<Resolver> =
    LazyLock::new(|| Resolver::from_variables(&Variables::default()).expect("the defaults hold"));

pub(crate) static HOSTS: LazyLock<Vec<Host>> =
    LazyLock::new(|| hosts(&RESOLVER.parse_cluster("small", SMALL).expect("the example reads")));

fn hosts(cluster: &Cluster) -> Vec<Host> {
    cluster.members.iter().take(replay::MOST_HOSTS).map(|it| it.host.clone()).collect()
}

fn try_out(cluster: &Cluster) -> Result<()> {
    let mut settings = replay::settings(Backfill::FirstFit);
    settings.facility = cluster.facility;
    replay::play(Advisers::default(), &hosts(cluster), &settings, &BATCH_JOBS[..2])?;
    replay::play(Advisers::default(), &hosts(cluster), &settings, &PODS)
}

pub(crate) fn one_node(resolver: &Resolver, profile: &str) -> Result<Cluster> {
    let spec = serde_json::json!({"pools": [{"name": "a", "profile": profile, "count": 1}]});
    Ok(resolver.expand_resource("one", &spec, 1)?)
}

/// Whether `input` seems to ask for so many nodes as are allowed, and yet pass for a hang here.
pub(crate) fn is_vast(input: &[u8]) -> bool {
    let text = String::from_utf8_lossy(input);
    let mut counts = ["-", "count:", "replicas:"].iter().flat_map(|mark| text.split(mark).skip(1));
    counts
        .any(|it| (5..=7).contains(&it.trim_start().bytes().take_while(u8::is_ascii_digit).count()))
}

/// A ClusterSpec, an inventory, a SimGrid platform or a list of nodes.
pub(crate) fn cluster(input: &[u8]) -> bool {
    let load = || try_out(&RESOLVER.read_cluster(&scratch::file("cluster", input))?);
    !is_vast(input) && is_accepted(load())
}

/// It gets a name of its own, so that the built-in profiles are seeds as they are.
pub(crate) fn profile(input: &[u8]) -> bool {
    let text = String::from_utf8_lossy(input);
    let is_kept = |line: &&str| !line.starts_with("name:") && !line.starts_with("schemaVersion:");
    let rest: String = text.split_inclusive('\n').filter(is_kept).collect();
    let folder =
        scratch::files(&["mine.yaml"], format!("schemaVersion: 1\nname: mine\n{rest}").as_bytes());
    let variables = Variables::from_iter([("SIM_PROFILES_DIR", &*folder.to_string_lossy())]);
    let load = || {
        let cluster = one_node(&Resolver::from_variables(&variables)?, "mine")?;
        cluster.members[0].devices.iter().map(Blueprint::new).for_each(sysfs::power_on);
        try_out(&cluster)
    };
    is_accepted(load())
}

/// Lines of `NAME=value`. After a form feed comes a class file, and after another a catalog.
pub(crate) fn settings(input: &[u8]) -> bool {
    const FILES: [&str; 3] = ["variables", "SIM_NODE_CLASS_CONFIG", "SIM_HARDWARE_CATALOG_PATH"];
    let (folder, text) = (scratch::files(&FILES, input), String::from_utf8_lossy(input));
    let lines = text.split('\x0c').next().unwrap_or_default().lines();
    let given = lines.filter_map(|line| line.split_once('=')).map(|(k, v)| (k, v.to_owned()));
    let written = FILES[1..].iter().filter(|name| folder.join(name).exists());
    let paths = written.map(|name| (*name, folder.join(name).display().to_string()));
    let variables = Variables::from_iter(given.chain(paths));

    is_accepted(kwatt_api::Settings::from_variables(&variables));
    is_accepted(kwatt_telemetry::Settings::from_variables(&variables, &folder));
    let options = kwatt_live::RunOptions::from_variables(&variables);
    is_accepted(options.and_then(|options| options.resolve(&variables)));
    let inventory = "nodes: [{node_name: a, replicas: 2, labels: {class: a}}]";
    let load = || try_out(&Resolver::from_variables(&variables)?.parse_cluster("two", inventory)?);
    is_accepted(load())
}
