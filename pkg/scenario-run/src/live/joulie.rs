//! A variant's `joulie` block, applied to the Helm release of a Joulie that is installed.

use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};
use kwatt_scenario::{Joulie, JoulieState, Objects, Valid};
use serde_json::Value as Json;

use super::kubernetes::Kubernetes;
use crate::Given;
use crate::session::Attempt;

pub(super) struct Release<'a> {
    given: &'a Given,
    /// What to go back to, once an upgrade has been begun.
    former: Option<Revision>,
}

struct Revision {
    release: String,
    namespace: String,
    number: String,
}

impl<'a> Release<'a> {
    pub(super) fn new(given: &'a Given) -> Self {
        Self { given, former: None }
    }

    /// Finds out what there is of Joulie, and upgrades its release if the variant has settings.
    pub(super) fn configure(&mut self, attempt: &mut Attempt, cluster: &Kubernetes) -> Result<()> {
        if cluster.list(Objects::NodeTwins)?.is_none() {
            return Ok(());
        }
        attempt.joulie = JoulieState::AsFound;
        let (valid, wanted) = (attempt.session.valid, &attempt.planned.variant.joulie);
        if wanted.is_disabled {
            bail!(
                "joulie.enabled is false, but the cluster has Joulie's CRDs: remove Joulie, or \
                 leave out --kubeconfig"
            );
        }
        let settings = helm_flags(wanted, valid);
        if settings.is_empty() {
            attempt.joulie = JoulieState::Configured;
            return Ok(());
        }
        let Some(chart) = &self.given.joulie_chart else {
            attempt.note("the joulie block is not applied: that takes --joulie-chart");
            return Ok(());
        };
        let found = self.find()?;
        attempt.tell(format_args!("upgrading the Helm release {}", found.release));
        let (mut upgrade, mut values) = (self.helm("upgrade")?, self.helm("get")?);
        upgrade.arg(&found.release).arg(chart).args(["--reuse-values", "--wait"]).args(settings);
        values.args(["values", "--all", "--output=yaml", &found.release]);
        for command in [&mut upgrade, &mut values] {
            command.args(["--namespace", &found.namespace]);
        }
        self.former = Some(found);
        output(upgrade)?;
        attempt.joulie = JoulieState::Configured;
        attempt.keep("values.effective.yaml", &output(values)?)
    }

    pub(super) fn put_back(self) -> Result<()> {
        let Some(Revision { release, namespace, number }) = &self.former else { return Ok(()) };
        let mut rollback = self.helm("rollback")?;
        rollback.args([release, number, "--namespace", namespace, "--wait"]);
        output(rollback)
            .map(drop)
            .with_context(|| format!("cannot roll {release} back to {number}"))
    }

    fn find(&self) -> Result<Revision> {
        let mut list = self.helm("list")?;
        list.args(["--all-namespaces", "--deployed", "--output=json"]);
        let all: Vec<Json> = serde_json::from_slice(&output(list)?)?;
        let found: Vec<_> =
            all.iter().filter(|it| it["chart"].as_str().is_some_and(is_joulie)).collect();
        let [release] = found[..] else {
            bail!(
                "the cluster has {} Helm releases of the chart joulie, expected one",
                found.len()
            );
        };
        let text = |key| release[key].as_str().map_or_else(|| release[key].to_string(), Into::into);
        Ok(Revision {
            release: text("name"),
            namespace: text("namespace"),
            number: text("revision"),
        })
    }

    /// Out of reach of Ctrl-C, which would leave the release halfway.
    fn helm(&self, verb: &str) -> Result<Command> {
        let program = kwatt_cluster::find_program("helm").context("helm is not on PATH")?;
        let mut command = Command::new(program);
        command.arg(verb).arg("--kubeconfig").arg(&self.given.kubeconfig);
        command.stdin(Stdio::null()).process_group(0);
        Ok(command)
    }
}

/// Helm shows a chart as its name, a dash and its version.
fn is_joulie(chart: &str) -> bool {
    let version = chart.strip_prefix("joulie-").map(|rest| rest.trim_start_matches('v'));
    version.is_some_and(|version| version.starts_with(|first: char| first.is_ascii_digit()))
}

fn helm_flags(wanted: &Joulie, valid: &Valid) -> Vec<String> {
    // A bare comma would begin another pair.
    let pairs = wanted.pairs().into_iter().map(|(key, value)| match value.starts_with('{') {
        true => format!("--set={key}={value}"),
        false => format!("--set={key}={}", value.replace("\\,", ",").replace(',', "\\,")),
    });
    valid
        .values_files(wanted)
        .map(|file| format!("--values={}", file.display()))
        .chain(pairs)
        .collect()
}

fn output(mut helm: Command) -> Result<Vec<u8>> {
    let output = helm.output().context("cannot start helm")?;
    ensure!(output.status.success(), "helm: {}", String::from_utf8_lossy(&output.stderr).trim());
    Ok(output.stdout)
}
