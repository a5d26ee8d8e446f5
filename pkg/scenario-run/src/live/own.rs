//! A cluster that lives for one variant, in that variant's folder.

use std::fs;
use std::path::{self, Path};

use anyhow::{Context, Result};
use kwatt_cluster::Settings;
use kwatt_formats::text::read_to_string;
use kwatt_scenario::Reason;

use super::kubernetes::{Kubernetes, runtime};
use super::{Cluster, Simulator};
use crate::Tools;
use crate::session::{Attempt, Session};

pub(crate) fn on_own_cluster(
    attempt: &mut Attempt,
    settings: &Settings,
    tools: &Tools,
) -> Result<Reason> {
    let folder = path::absolute(attempt.planned.folder.path())?;
    let dir = folder.join("cluster");
    // It is removed afterwards, so it must not be one that was there before.
    fs::create_dir(&dir)
        .with_context(|| format!("cannot make {} for the cluster", dir.display()))?;
    attempt.tell(format_args!("starting a cluster in {}", dir.display()));
    up(&dir, settings, attempt.session)?;
    let outcome = play(attempt, &dir, tools);
    let down = kwatt_cluster::down(&dir).context("cannot end the cluster");
    // After a failure all stays where the error says, with whatever kwatt has written.
    let reason = outcome.and_then(|reason| down.map(|_| reason))?;
    attempt.tolerate(keep_only_logs(&dir, &folder).context("cannot clear the cluster's folder"));
    Ok(reason)
}

fn play(attempt: &mut Attempt, dir: &Path, tools: &Tools) -> Result<Reason> {
    let kubernetes = &Kubernetes::of(&dir.join("kubeconfig"))?;
    let kwatt = &Simulator::at(&read_to_string(&dir.join("url"))?, tools.token.as_deref());
    attempt.tell(format_args!("kwatt is at {}", kwatt.url().unwrap_or_default()));
    Cluster { kubernetes, kwatt, stays: false }.play(attempt, tools)
}

fn up(dir: &Path, settings: &Settings, session: &Session) -> Result<()> {
    let runtime = runtime()?;
    let outcome = runtime.block_on(kwatt_cluster::up(dir, settings, session.interruption()));
    // After a signal, a question that is still open must not hold up the exit.
    runtime.shutdown_background();
    Ok(outcome?)
}

fn keep_only_logs(dir: &Path, folder: &Path) -> std::io::Result<()> {
    let logs = folder.join("logs");
    fs::create_dir_all(&logs)?;
    for log in fs::read_dir(dir.join("logs"))? {
        let log = log?;
        fs::rename(log.path(), logs.join(log.file_name()))?;
    }
    fs::remove_dir_all(dir)
}
