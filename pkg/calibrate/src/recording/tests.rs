use serde_json::{Value, json};

use super::*;

const ALWAYS: std::ops::RangeInclusive<Time> = Time::ZERO..=Time::NEVER;

fn read(text: &str, node: Option<&str>) -> Result<Recording, String> {
    Recording::read(&Source::from_text("f", text), None, node).map_err(|error| error.to_string())
}

/// A line with a package's energy. Each point has its start and its time in seconds, and joules.
fn line(resource: &[(&str, &str)], temporality: Value, points: &[(u64, u64, u64)]) -> String {
    let attribute =
        |(key, value): &(&str, &str)| json!({"key": key, "value": {"stringValue": value}});
    let point = |(start, time, joules): &(u64, u64, u64)| {
        json!({
            "attributes": [attribute(&("hw.id", "cpu0"))],
            "startTimeUnixNano": (start * 1_000_000_000).to_string(),
            "timeUnixNano": time * 1_000_000_000,
            "asInt": if joules % 2 == 0 { json!(joules) } else { json!(joules.to_string()) },
        })
    };
    let points = Vec::from_iter(points.iter().map(point));
    let sum = json!({"aggregationTemporality": temporality, "dataPoints": points});
    let metrics = json!([{"name": "hw.energy", "sum": sum}, {"name": "other", "histogram": {}}]);
    let resource = json!({"attributes": Vec::from_iter(resource.iter().map(attribute))});
    let document = json!([{"resource": resource, "scopeMetrics": [{"metrics": metrics}]}]);
    format!("{}\n", json!({"resourceMetrics": document}))
}

fn watts_and_resets(recording: &Recording) -> (Option<f64>, usize) {
    let growth = recording.series(Quantity::Energy(Kind::Package), "cpu0").unwrap().growth(&ALWAYS);
    (growth.per_second, growth.resets)
}

#[test]
fn a_counter_that_falls_or_restarts_loses_only_that_interval() {
    let points = [(1, 6, 105), (1, 2, 5), (1, 4, 55), (1, 8, 0), (9, 10, 900), (9, 12, 950)];
    let recording = read(&line(&[], json!(2), &points), None).unwrap();
    assert_eq!(watts_and_resets(&recording), (Some(25.0), 2));
}

#[test]
fn a_delta_counts_from_its_own_start() {
    for delta in [json!(1), json!("AGGREGATION_TEMPORALITY_DELTA")] {
        let text = line(&[], delta, &[(1, 2, 999), (2, 4, 50), (7, 8, 25), (0, 10, 50)]);
        assert_eq!(watts_and_resets(&read(&text, None).unwrap()), (Some(25.0), 0));
    }
}

#[test]
fn a_file_with_several_nodes_needs_a_choice() {
    let text =
        line(&[("host.name", "x"), ("k8s.node.name", "a")], json!(2), &[(1, 1, 0), (1, 2, 1)])
            + &line(&[("host.name", "b")], json!(2), &[(1, 1, 0), (1, 2, 2)])
            + &line(&[("host.name", "without-points")], json!(2), &[]);
    assert_eq!(watts_and_resets(&read(&text, Some("b")).unwrap()), (Some(2.0), 0));
    assert_eq!(
        read(&text, None).unwrap_err(),
        r#"f: has the nodes "a", "b": choose one with --node"#
    );
    assert_eq!(read(&text, Some("x")).unwrap_err(), r#"f: has no node "x", only "a", "b""#);
}

#[test]
fn a_spreadsheets_table_reads_the_same() {
    let text = "\u{feff}Sweep of rack 3\r\n\r\nMetric;HW.ID;Value;Time_Unix_Nano;Unit\r\n\
                hw.energy;cpu0;0,5;1800000000000000000;J\r\n\
                hw.energy;cpu0;50,5;1800000002000000000;J\r\n";
    assert_eq!(watts_and_resets(&read(text, None).unwrap()), (Some(25.0), 0));
}

#[test]
fn a_bad_point_is_named_with_its_line() {
    let header = "time_unix_nano,metric,value,unit,hw.id,joulie.calibration.knob\n";
    for (row, complaint) in [
        ("2,hw.power,NaN,W,cpu0,", r#"value is "NaN", expected a finite number"#),
        ("noon,hw.power,1,W,cpu0,", r#"time_unix_nano is "noon""#),
        ("2,hw.power,1,mW,cpu0,", r#"the unit of hw.power is "mW", expected W"#),
        ("2,hw.power,-1,W,cpu1,", "hw.power is -1"),
        ("2,hw.gpu.utilization,80,,gpu0,", "is 80, expected a share"),
        ("1,hw.power,8,W,cpu0,", "hw.power has two values at one time"),
        ("2,joulie.calibration.setpoint,1,,,", "has no joulie.calibration.knob"),
    ] {
        let error = read(&format!("{header}1,hw.power,7,W,cpu0,\n{row}\n"), None).unwrap_err();
        assert!(error.starts_with("f:3: ") && error.contains(complaint), "{error}");
    }
    let whole = line(&[], json!(2), &[(1, 1, 0)]);
    let error = read(&format!("{whole}{}", &whole[..40]), None).unwrap_err();
    assert!(error.starts_with("f:2: bad OTLP JSON") && error.ends_with("at column 40"), "{error}");
}

#[test]
fn what_is_not_finite_is_refused_in_otlp_too() {
    let knob = json!([{"key": "joulie.calibration.knob", "value": {"stringValue": "fan"}}]);
    for name in ["hw.host.power", "joulie.calibration.setpoint"] {
        for value in ["NaN", "Infinity"] {
            let point = json!({"attributes": knob, "timeUnixNano": "1", "asDouble": value});
            let metrics = json!([{"name": name, "gauge": {"dataPoints": [point]}}]);
            let line = json!({"resourceMetrics": [{"scopeMetrics": [{"metrics": metrics}]}]});
            let error = read(&line.to_string(), None).unwrap_err();
            assert!(error.starts_with("f:1: ") && error.contains("a finite number"), "{error}");
        }
    }
}
