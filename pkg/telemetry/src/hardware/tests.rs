use std::collections::BTreeMap;

use kwatt_model::{Joules, Watts};
use serde_json::{Value, json};

use super::*;
use crate::Governor;
use crate::otlp::LogsData;
use crate::testing::{START, rejected_write, simulator, snapshot};

fn parse(document: &Document) -> Value {
    serde_json::from_slice(&document.line).unwrap()
}

fn list(array: &Value) -> &[Value] {
    array.as_array().unwrap()
}

fn attributes(owner: &Value) -> BTreeMap<&str, &str> {
    let all = list(&owner["attributes"]).iter();
    all.filter_map(|it| Some((it["key"].as_str()?, it["value"]["stringValue"].as_str()?))).collect()
}

/// Each point of the first resource as its name, its attributes' values, and its value.
fn points(document: &Document) -> Vec<String> {
    let (document, mut lines) = (parse(document), Vec::new());
    for metric in list(&document["resourceMetrics"][0]["scopeMetrics"][0]["metrics"]) {
        for point in list(&metric.get("sum").unwrap_or(&metric["gauge"])["dataPoints"]) {
            let which: Vec<_> = attributes(point).into_values().collect();
            let value = point.get("asInt").unwrap_or(&point["asDouble"]);
            lines.push(format!("{} {} {value}", metric["name"].as_str().unwrap(), which.join(",")));
        }
    }
    lines
}

fn of_first_node(snapshot: &Snapshot) -> Document {
    node_metrics(&simulator(), snapshot, &snapshot.nodes[0])
}

#[test]
fn a_node_shows_each_figure_that_it_has() {
    let mut snapshot = snapshot();
    let node = &mut snapshot.nodes[0];
    let former = Governor { native: "ondemand".into(), preset: "".into() };
    let present = node.components[0].governor.clone().unwrap();
    node.previous_governors.insert("cpu0".into(), vec![present, former]);
    assert_eq!(
        points(&of_first_node(&snapshot)),
        [
            r#"hw.host.energy host "5000""#,
            "hw.host.power host 428.0",
            "hw.host.ambient_temperature host -3.0",
            "hw.energy cpu0,package-0,cpu 1000.0",
            "hw.energy memory0,dram,cpu0,memory 1000.0",
            "hw.energy gpu0,H100,gpu 1000.0",
            "hw.power cpu0,package-0,cpu 100.0",
            "hw.power memory0,dram,cpu0,memory 8.0",
            "hw.power gpu0,H100,gpu 300.0",
            r#"hw.cpu.speed cpu0,package-0 "2400000000""#,
            r#"joulie.hw.gpu.speed gpu0,NVIDIA,graphics "1980000000""#,
            "hw.gpu.utilization general,gpu0,H100,NVIDIA 0.5",
            r#"hw.gpu.io gpu0,H100,NVIDIA,peer,receive "7""#,
            r#"hw.gpu.io gpu0,H100,NVIDIA,peer,transmit "0""#,
            "joulie.hw.power.limit cpu0,cpu,requested 200.0",
            "joulie.hw.power.limit cpu0,cpu,enforced 165.0",
            r#"joulie.hw.governor cpu0,cpu,performance,performance "1""#,
            r#"joulie.hw.governor cpu0,cpu,ondemand, "0""#,
        ]
    );
}

#[test]
fn sums_count_from_the_ledgers_start() {
    let document = parse(&of_first_node(&snapshot()));
    let sum = &document["resourceMetrics"][0]["scopeMetrics"][0]["metrics"][0]["sum"];
    assert_eq!((&sum["aggregationTemporality"], &sum["isMonotonic"]), (&json!(2), &json!(true)));
    assert_eq!(sum["dataPoints"][0]["startTimeUnixNano"], "1800000000000000000");
    assert_eq!(sum["dataPoints"][0]["timeUnixNano"], "1800000010000000000");
}

#[test]
fn what_no_collector_could_measure_is_left_out() {
    let mut snapshot = snapshot();
    snapshot.nodes[0].components[0].measured = false;
    snapshot.nodes[0].components[2].lost = true;
    let shown = points(&of_first_node(&snapshot)).join("\n");
    assert!(shown.contains("hw.cpu.speed cpu0") && shown.contains("hw.power memory0"), "{shown}");
    assert!(!shown.contains("hw.power cpu0") && !shown.contains("gpu0"), "{shown}");

    snapshot.nodes[0].host.measured = false;
    assert_eq!(points(&of_first_node(&snapshot)), [""; 0]);
}

#[test]
fn impossible_values_are_dropped_and_counted() {
    let mut snapshot = snapshot();
    let whole = of_first_node(&snapshot);
    let node = &mut snapshot.nodes[0];
    node.host.power = Watts(f64::NAN);
    node.host.energy = Joules(f64::INFINITY);
    node.components[0].power = Watts(-1.0);
    node.components[2].utilization = 1.5;
    let rest = of_first_node(&snapshot);
    assert_eq!((whole.dropped, rest.dropped, rest.items), (0, 4, whole.items - 4));
    assert_eq!(points(&rest).len() as u64, rest.items);
}

#[test]
fn a_large_cluster_is_split_with_the_facility_first() {
    let mut snapshot = snapshot();
    snapshot.nodes = vec![snapshot.nodes[0].clone(); 400];
    let documents = all_metrics(&simulator(), &snapshot, START);
    let resources: Vec<_> =
        documents.iter().map(|it| parse(it)["resourceMetrics"].take()).collect();
    assert_eq!((resources.len(), list(&resources[0]).len() + list(&resources[1]).len()), (2, 401));
    let first = attributes(&resources[0][0]["resource"]);
    assert_eq!((first["service.instance.id"], first["k8s.cluster.name"]), ("facility", "lab"));
    assert_eq!(
        points(&documents[0])[5..],
        [
            "joulie.facility.pue  1.1",
            "joulie.cooling_zone.ambient_temperature hot 30.0",
            "joulie.rack.energy r1 5000.5",
            "joulie.rack.power r1 428.0",
        ]
    );
}

#[test]
fn events_go_to_their_nodes_with_whatever_was_written_as_short_text() {
    let garbage = [b" \"\\\xff\n".as_slice(), &[b'x'; 500]].concat();
    let events = [("b", b"1".as_slice()), ("a", &garbage), ("b", b"2")];
    let events = events.map(|(node, content)| rejected_write(node, content));
    let mut data = LogsData::default();
    add_events(&mut data, &simulator(), Scope::HARDWARE, &events);
    let document = parse(&data.finish());
    let [a, b] = list(&document["resourceLogs"]) else { panic!("{document}") };
    assert_eq!(attributes(&b["resource"])["k8s.node.name"], "b");
    assert_eq!(list(&b["scopeLogs"][0]["logRecords"]).len(), 2);

    let record = &a["scopeLogs"][0]["logRecords"][0];
    assert_eq!(record["eventName"], "joulie.sim.write.rejected");
    assert_eq!(record["severityNumber"], 13);
    let said = attributes(record);
    assert_eq!((said["hw.id"], said["error.type"]), ("gpu3", "parse_error"));
    assert_eq!(said["joulie.sim.value.written"], format!("\"\\\u{fffd}\n{}", "x".repeat(124)));
    assert_eq!(said["joulie.sim.value.effective"], "400000");
}

#[test]
fn a_snapshot_as_json_leaves_out_what_is_empty() {
    let shown = serde_json::to_value(snapshot()).unwrap();
    assert_eq!(shown["time"], "2027-01-15T08:00:10Z");
    let node = shown["nodes"][0].as_object().unwrap();
    assert!(node.contains_key("startTime") && !node.contains_key("rack"));
    assert_eq!(
        node["components"][2],
        json!({
            "id": "gpu0", "type": "gpu", "name": "H100", "index": 0, "measured": true,
            "powerW": 300.0, "energyJ": 1000.0, "utilization": 0.5, "vendor": "NVIDIA",
            "uuid": "GPU-1", "pciBusId": "00000000:10:00.0",
            "clockHz": {"graphics": 1_980_000_000}, "peerRxBytes": 7,
        })
    );
}

#[test]
fn an_event_can_be_stored_with_a_run() {
    let event = rejected_write("a", b"1");
    let stored = serde_json::to_string(&event).unwrap();
    assert_eq!(serde_json::from_str::<crate::Event>(&stored).unwrap(), event);
}
