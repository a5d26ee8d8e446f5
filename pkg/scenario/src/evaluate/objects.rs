//! Counts in the snapshot of the API server at the end of a run.

use std::collections::BTreeSet;

use kwatt_model::keys;
use kwatt_model::names::counted;
use kwatt_workload::{Owner, RUN_LABEL};
use serde::Deserialize;
use serde_json::Value as Json;

use super::observe::Observer;
use super::verdict::{Observation, Unseen, inapplicable, no_data};
use crate::file::assertion::ObjectCount;
use crate::folder::harness::items;
use crate::folder::read_json;
use crate::{Mode, Moment, Objects};

#[derive(Deserialize)]
struct List {
    items: Vec<Json>,
}

impl Observer<'_> {
    pub(super) fn objects(&self, count: ObjectCount) -> Observation {
        if self.end.mode == Mode::Standalone {
            return Err(inapplicable("a standalone run has no API server"));
        }
        let has_jobs = self.scenario.workload.options.owner != Some(Owner::Pod);
        match count {
            ObjectCount::JobsNotComplete if !has_jobs => {
                Err(inapplicable("the workload is of bare pods"))
            }
            ObjectCount::JobsNotComplete => {
                let mut jobs = self.snapshot(Objects::Jobs)?;
                jobs.retain(is_of_a_run);
                Ok(among(&jobs, "Job", |job| {
                    let mut conditions = items(&job["status"]["conditions"]).iter();
                    !conditions.any(|it| it["type"] == "Complete" && it["status"] == "True")
                }))
            }
            ObjectCount::StrayPods => {
                let nodes = self.snapshot(Objects::Nodes)?;
                let fake = nodes.iter().map(|node| &node["metadata"]);
                let fake = fake.filter(|node| node["annotations"][keys::FAKE_NODE] == keys::FAKE);
                let fake: BTreeSet<_> = fake.filter_map(|node| node["name"].as_str()).collect();
                Ok(among(&self.snapshot(Objects::Pods)?, "pod", |pod| {
                    let node = pod["spec"]["nodeName"].as_str();
                    !is_of_a_run(pod) && node.is_some_and(|name| fake.contains(name))
                }))
            }
            ObjectCount::NodeHardwares => {
                self.needs_joulie()?;
                let count = self.snapshot(Objects::NodeHardwares)?.len();
                Ok((count as f64, "NodeHardwares at the end".into()))
            }
            ObjectCount::ControlBlocked => {
                self.needs_joulie()?;
                let twins = self.snapshot(Objects::NodeTwins)?;
                if twins.is_empty() {
                    return Err(no_data("there are no NodeTwins"));
                }
                Ok(among(&twins, "NodeTwin", |twin| {
                    let control = &twin["status"]["controlStatus"];
                    ["cpu", "gpu"].iter().any(|kind| control[kind]["result"] == "blocked")
                }))
            }
        }
    }

    fn snapshot(&self, kind: Objects) -> Result<Vec<Json>, Unseen> {
        let path = self.folder.snapshot(kind, Moment::End);
        if !path.exists() {
            return Err(no_data(format!("no snapshot of the {kind:?} was taken")));
        }
        Ok(read_json::<List>(&path)?.items)
    }
}

fn is_of_a_run(object: &Json) -> bool {
    object["metadata"]["labels"][RUN_LABEL].is_string()
}

/// How many of the `objects` count, with the first of them as an example.
fn among(objects: &[Json], noun: &str, counts: impl Fn(&Json) -> bool) -> (f64, String) {
    let found: Vec<_> = objects.iter().filter(|object| counts(object)).collect();
    let name = found.first().and_then(|object| object["metadata"]["name"].as_str());
    let example = name.map(|name| format!(", such as {name}")).unwrap_or_default();
    (found.len() as f64, format!("of {} at the end{example}", counted(objects.len() as u64, noun)))
}
