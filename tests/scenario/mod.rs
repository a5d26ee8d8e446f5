//! `kwatt scenario`, in virtual time and on a real control plane.

mod live;
mod standalone;

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use crate::harness::{isolated, search_path};

/// `kwatt scenario` in `folder`. The arguments are split at spaces.
fn scenario(folder: &Path, arguments: &str) -> Command {
    let mut command = isolated(env!("CARGO_BIN_EXE_kwatt"), folder);
    command.env("PATH", search_path()).arg("scenario").args(arguments.split_whitespace());
    command
}

fn shipped(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../simcluster/scenarios").join(name)
}

/// The entry of a check in a `summary.json`.
#[track_caller]
fn check<'a>(summary: &'a Value, name: &str) -> &'a Value {
    let mut all = summary["assertions"].as_array().unwrap().iter();
    all.find(|check| check["test.case.name"] == name).unwrap()
}

const PAIR: &str = "
apiVersion: sim.joulie.io/v1alpha1
kind: ClusterSpec
metadata: {name: pair}
spec: {pools: [{name: cpu, profile: intel-xeon-2s-rapl, count: 2}]}";

/// A scenario on [`PAIR`], as `pair.yaml`, in which two busy performance jobs fill a node each.
fn two_jobs(name: &str, runtime: &str, more: &str) -> String {
    format!(
        "
schemaVersion: 1
name: {name}
cluster: {{spec: pair.yaml}}
duration: 6h
workload:
  namespace: trial
  stallReport: 3h
  jobs:
    - name: solve
      class: performance
      pods: 2
      runtime: {runtime}
      requests: {{cpu: 90}}
      workClass: {{cpu: cpu.compute_bound}}
      profile: {{cpuUtilization: 1}}
{more}"
    )
}
