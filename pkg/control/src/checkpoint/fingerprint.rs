//! What tells one run from another. It is taken from what was read, so paths play no part.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use kwatt_engine::Settings;
use kwatt_model::{Job, Span};
use kwatt_physics::Host;
use kwatt_report::RunSettings;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};

/// These follow from what kwatt models, which a later release may refine.
const DERIVED_SETTINGS: [&str; 4] = ["classes", "idle_power_w", "ignored", "installed_power_w"];

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Fingerprint {
    trace: Digests,
    cluster: Digests,
    /// As `summary.json` has them.
    settings: BTreeMap<String, Value>,
    /// The digest of all settings as this build holds them, the Slurm site among them.
    exact_settings: String,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
struct Digests {
    count: u64,
    /// Of the main facts of each item. What goes into it must never change.
    lasting: String,
    /// Of all that this build knows of each item.
    exact: String,
}

#[derive(Default)]
struct Digesting {
    count: u64,
    lasting: Sha256,
    exact: Sha256,
}

impl Digesting {
    fn add(&mut self, lasting: &str, exact: &[u8]) {
        self.count += 1;
        self.lasting.update(lasting);
        self.exact.update(exact);
    }

    fn finish(self) -> Digests {
        let [lasting, exact] =
            [self.lasting, self.exact].map(|all| format!("{:x}", all.finalize()));
        Digests { count: self.count, lasting, exact }
    }
}

impl Fingerprint {
    pub(crate) fn take<E>(
        jobs: impl Iterator<Item = Result<Job, E>>,
        hosts: &[Host],
        settings: &Settings,
        described: &RunSettings,
    ) -> Result<Self, E> {
        let described = serde_json::to_value(described).and_then(serde_json::from_value);
        let mut described: BTreeMap<String, Value> = described.unwrap_or_default();
        described.retain(|name, _| !DERIVED_SETTINGS.contains(&name.as_str()));
        Ok(Self {
            trace: digest_trace(jobs)?,
            cluster: digest_cluster(hosts),
            settings: described,
            exact_settings: format!("{:x}", Sha256::digest(format!("{settings:?}"))),
        })
    }

    /// In words, how the run that was `saved` differs from this one.
    pub(crate) fn differences(&self, saved: &Self, is_same_build: bool) -> Vec<String> {
        let mut found = Vec::new();
        for (whole, items, here, there) in [
            ("trace", "jobs", &self.trace, &saved.trace),
            ("cluster", "nodes", &self.cluster, &saved.cluster),
        ] {
            if here.count != there.count {
                found.push(format!("its {whole} has {} {items}, not {}", there.count, here.count));
            } else if here.lasting != there.lasting || (is_same_build && here.exact != there.exact)
            {
                found.push(format!("its {whole} has other {items}"));
            }
        }
        for name in self.settings.keys().chain(saved.settings.keys()).collect::<BTreeSet<_>>() {
            let [here, there] = [self, saved].map(|run| run.settings.get(name));
            // Another build may know other settings.
            if here != there && (is_same_build || here.and(there).is_some()) {
                describe(name, here, there, &mut found);
            }
        }
        if found.is_empty() && is_same_build && self.exact_settings != saved.exact_settings {
            found.push("its Slurm set-up or its settings differ".into());
        }
        found
    }
}

/// Names the innermost values of a setting that differ.
fn describe(name: &str, here: Option<&Value>, there: Option<&Value>, found: &mut Vec<String>) {
    if let (Some(Value::Object(here)), Some(Value::Object(there))) = (here, there) {
        for key in here.keys().chain(there.keys()).collect::<BTreeSet<_>>() {
            describe(&format!("{name}.{key}"), here.get(key), there.get(key), found);
        }
    } else if here != there {
        let [here, there] = [here, there].map(|value| match value {
            None | Some(Value::Null) => "unset".into(),
            Some(Value::Object(_)) => "set".into(),
            Some(value) => value.to_string(),
        });
        found.push(format!("its {} is {there}, not {here}", name.escape_debug()));
    }
}

fn digest_trace<E>(jobs: impl Iterator<Item = Result<Job, E>>) -> Result<Digests, E> {
    let mut digests = Digesting::default();
    let mut exact = Vec::new();
    for job in jobs {
        let job = job?;
        let limit = job.limit.unwrap_or(Span::FOREVER);
        let [submit, work, limit] =
            [job.submit.offset(), job.work.run_time(), limit].map(Span::as_micros);
        exact.clear();
        ciborium::into_writer(&job, &mut exact).expect("a job is plain data");
        digests.add(&format!("{} {submit} {work} {limit} {}\n", job.id, job.owner.user), &exact);
    }
    Ok(digests.finish())
}

fn digest_cluster(hosts: &[Host]) -> Digests {
    let mut digests = Digesting::default();
    for alike in hosts.chunk_by(|a, b| Arc::ptr_eq(&a.hardware, &b.hardware)) {
        let model = Sha256::digest(format!("{:?}", alike[0].hardware));
        for Host { node, hardware, inlet_offset } in alike {
            digests.add(
                &format!("{} {} {}\n", node.name, node.cores.as_millis(), hardware.gpu_count),
                format!("{node:?} {model:x} {inlet_offset:?}").as_bytes(),
            );
        }
    }
    digests.finish()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn another_build_is_held_only_to_what_both_can_know() {
        let settings = |names: [&str; 2], value: u32| names.map(|name| (name.into(), value.into()));
        let here =
            Fingerprint { settings: settings(["new", "seed"], 1).into(), ..Default::default() };
        let mut saved =
            Fingerprint { settings: settings(["old", "seed"], 1).into(), ..here.clone() };
        saved.trace.exact = "other".into();
        assert_eq!(here.differences(&saved, false), [""; 0]);
        assert_eq!(
            here.differences(&saved, true),
            ["its trace has other jobs", "its new is unset, not 1", "its old is 1, not unset"]
        );

        saved.settings.insert("seed".into(), 2.into());
        saved.cluster.lasting = "other".into();
        assert_eq!(
            here.differences(&saved, false),
            ["its cluster has other nodes", "its seed is 2, not 1"]
        );
    }
}
