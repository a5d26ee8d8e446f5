//! The queries of deploy/grafana, as Grafana would send them.

use serde_json::Value;

use crate::harness::Prometheus;

const DASHBOARD: &str = include_str!("../../deploy/grafana/kwatt.json");

pub(super) fn every_query_has_data(prometheus: &mut Prometheus) {
    let dashboard: Value = serde_json::from_str(DASHBOARD).unwrap();
    let mut variables = vec![("$__rate_interval".to_owned(), "1m".to_owned())];
    for variable in items(&dashboard["templating"]["list"]).filter(|it| it["type"] == "query") {
        let query = filled_in(&variable["query"], &variables);
        let arguments = query.strip_prefix("label_values(").unwrap().strip_suffix(')').unwrap();
        let (series, label) = arguments.rsplit_once(", ").unwrap();
        let first = prometheus.wait_for(series, f64::is_finite)[label].take();
        let first = first.as_str().unwrap_or_else(|| panic!("{query} has no values"));
        let chosen = variable["allValue"].as_str().unwrap_or(first);
        variables.push((format!("${}", variable["name"].as_str().unwrap()), chosen.to_owned()));
    }

    for panel in items(&dashboard["panels"]).filter(|panel| panel["type"] != "row") {
        assert_eq!(panel["datasource"]["uid"], "${datasource}", "{}", panel["title"]);
        for target in items(&panel["targets"]) {
            let labels =
                prometheus.wait_for(&filled_in(&target["expr"], &variables), f64::is_finite);
            let legend = target["legendFormat"].as_str().unwrap_or_default();
            for (label, _) in legend.split("{{").filter_map(|part| part.split_once("}}")) {
                assert!(labels[label].is_string(), "the legend of {target} has no {label}");
            }
        }
    }
}

#[track_caller]
fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().filter(|items| !items.is_empty()).unwrap().iter()
}

fn filled_in(query: &Value, variables: &[(String, String)]) -> String {
    let query = query.as_str().unwrap().to_owned();
    variables.iter().fold(query, |query, (name, value)| query.replace(name, value))
}
