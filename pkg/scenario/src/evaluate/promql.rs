//! The answers that Prometheus gave at the end of a run.

use std::collections::BTreeMap;

use serde_json::Value as Json;

use super::observe::Observer;
use super::verdict::{Observation, inapplicable, no_data};
use crate::folder::harness::{items, sample};
use crate::folder::{ANSWERS, read_json};

impl Observer<'_> {
    pub(super) fn promql(&self, query: &str) -> Observation {
        let path = self.folder.0.join(ANSWERS);
        if !path.exists() {
            return Err(inapplicable("the run had no Prometheus"));
        }
        let answers: BTreeMap<String, Json> = read_json(&path)?;
        let answer = answers.get(query).ok_or_else(|| no_data("Prometheus did not answer"))?;
        if answer["status"] != "success" {
            let cause = answer["error"].as_str().unwrap_or("its answer has no status");
            return Err(no_data(format!("Prometheus refused the query: {cause}")));
        }
        let result = &answer["data"]["result"];
        let pair = match (answer["data"]["resultType"].as_str(), items(result)) {
            (Some("scalar"), _) => result,
            (Some("vector"), [series]) => &series["value"],
            (Some("vector"), series) => {
                return Err(no_data(format!(
                    "the query gives {} series, expected 1",
                    series.len()
                )));
            }
            _ => return Err(no_data("the query gives neither a scalar nor an instant vector")),
        };
        let (_, figure) =
            sample(pair).ok_or_else(|| no_data(format!("the query gives {}", pair[1])))?;
        Ok((figure, query.to_owned()))
    }
}
