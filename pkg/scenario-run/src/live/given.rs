//! A cluster that is someone's. What cannot be chosen there is refused, and what is changed is put
//! back.

use anyhow::{Result, bail, ensure};
use kwatt_formats::text::read_to_string;
use kwatt_http::escaped;
use kwatt_scenario::{Isolation, Objects, Reason};

use super::caps::Caps;
use super::joulie::Release;
use super::kubernetes::{Kubernetes, identity, items};
use super::{Cluster, Simulator};
use crate::session::Attempt;
use crate::{Given, Tools};

const OR_OWN: &str = "or leave out --kubeconfig";
const STAGE: &str = "/apis/kwok.x-k8s.io/v1alpha1/stages/pod-complete";
const LOG_LINES: u32 = 2_000;

pub(crate) fn on_given_cluster(
    attempt: &mut Attempt,
    given: &Given,
    tools: &Tools,
) -> Result<Reason> {
    let kubernetes = &Kubernetes::of(&given.kubeconfig)?;
    let of_kwatt_cluster = || read_to_string(&given.kubeconfig.with_file_name("url")).ok();
    let kwatt = &match given.url.clone().or_else(of_kwatt_cluster) {
        Some(url) => Simulator::at(&url, tools.token.as_deref()),
        None => Simulator::behind(kubernetes)?,
    };
    let cluster = Cluster { kubernetes, kwatt, stays: true };
    refuse_what_is_fixed(attempt, &cluster, given)?;
    note_what_differs(attempt, kubernetes)?;

    let (mut caps, mut release) = (Caps::new(kwatt), Release::new(given));
    let outcome = (release.configure(attempt, kubernetes))
        .and_then(|()| caps.set(attempt))
        .and_then(|()| cluster.play(attempt, tools));
    if kwatt.url().is_none() {
        attempt.tolerate(keep_logs(attempt, kubernetes));
    }
    attempt.tolerate(caps.put_back());
    attempt.tolerate(release.put_back());
    outcome
}

fn refuse_what_is_fixed(attempt: &Attempt, cluster: &Cluster, given: &Given) -> Result<()> {
    let (wanted, found) = (&attempt.planned.variant.kwatt, cluster.kwatt.conditions()?);
    let policy = wanted.power_policy.to_string();
    ensure!(
        policy == found.power_policy,
        "the cluster's power policy is {}, expected {policy}: start kwatt with that, {OR_OWN}",
        found.power_policy
    );
    if let Some(speed) = given.speed.filter(|speed| *speed != found.speed) {
        bail!(
            "the cluster's speed is {}, but --speed is {speed}: drop that, {OR_OWN}",
            found.speed
        );
    }
    if let Some(extender) = &wanted.extender {
        bail!("a scheduler that runs cannot be given the extender {extender}: drop that, {OR_OWN}");
    }
    let run = cluster.kwatt.get("/sim/v1/runs/current")?.json().unwrap_or_default();
    ensure!(run["phase"] != "running", "the cluster is busy with run {}", run["runId"]);
    // Whoever may not read Stages goes without this check.
    if let Ok(stage) = cluster.kubernetes.get(STAGE)?.json() {
        ensure!(
            stage["spec"]["selector"].to_string().contains(kwatt_model::keys::COMPLETE),
            "KWOK's Stage pod-complete would end each pod as soon as it runs: replace it with \
             that of deploy/kwok/pods.yaml"
        );
    }
    Ok(())
}

fn note_what_differs(attempt: &mut Attempt, kubernetes: &Kubernetes) -> Result<()> {
    let valid = attempt.session.valid;
    let nodes = kubernetes.list(Objects::Nodes)?.unwrap_or_default();
    let is_listed = |name: &str| items(&nodes).iter().any(|node| identity(node)[1] == name);
    let missing = valid.cluster.members.iter().filter(|it| !is_listed(&it.host.node.name)).count();
    if missing > 0 {
        let file = valid.cluster_file.display();
        attempt.note(format_args!("the cluster lacks {missing} of the Nodes of {file}"));
    }
    let variables = Vec::from_iter(attempt.planned.variant.variables().into_keys());
    if !variables.is_empty() {
        attempt.note(format_args!("the cluster's kwatt keeps its own {}", variables.join(", ")));
    }
    if valid.scenario.isolation == Isolation::Cluster {
        attempt.note("the cluster is not a fresh one, as isolation asks");
    }
    Ok(())
}

/// Of the pods of kwatt and of Joulie, when those run in the cluster.
fn keep_logs(attempt: &Attempt, kubernetes: &Kubernetes) -> Result<()> {
    const NAME: &str = "app.kubernetes.io/name";
    let pods = kubernetes.get(&format!("/api/v1/pods?labelSelector={}", escaped(NAME)))?.json()?;
    for pod in items(&pods) {
        let program = pod["metadata"]["labels"][NAME].as_str().unwrap_or_default();
        if (program == "kwatt" || program.starts_with("joulie"))
            && pod["status"]["phase"] == "Running"
        {
            let ([namespace, name], first) = (identity(pod), &pod["spec"]["containers"][0]["name"]);
            let log = kubernetes.get(&format!(
                "/api/v1/namespaces/{namespace}/pods/{name}/log?tailLines={LOG_LINES}&container={}",
                first.as_str().unwrap_or_default()
            ))?;
            attempt.keep(format!("logs/{}.log", escaped(name)), &log.accepted()?)?;
        }
    }
    Ok(())
}
