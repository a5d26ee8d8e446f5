//! Crashes, outages, rivals and strangers.

use std::fs;

use rustix::process::Signal;
use serde_json::{Value, json};

use super::harness::*;
use super::workloads::{NO_LAGS, NODES, events, finished, job, rows, start, status_once, summary};

const JOBS: u32 = 24;

#[test]
fn kwatt_survives_crashes_outages_and_a_rival() {
    let flags = "--cluster nodes.yaml --speed 100 --power-policy static";
    let lab = Lab::up(flags, &[NODES], &NO_LAGS);
    a_steady_cluster_sees_no_writes_even_with_a_second_replica(&lab);
    for engine in ["v1", "legacy"] {
        a_killed_kwatt_doubles_and_loses_nothing(&lab, engine);
    }
    an_outage_heals_and_so_does_a_delete_that_was_not_seen(&lab);
    a_damaged_state_is_refused_and_kept(&lab);
}

fn a_steady_cluster_sees_no_writes_even_with_a_second_replica(lab: &Lab) {
    let tiers = || {
        lab.kubectl(
            r"get nodes --output=jsonpath={.items[*].metadata.labels.joulie\.io/power-profile}",
        )
    };
    wait_until("the policy's labels", || tiers() == "performance eco");
    // This replica would relabel every Node, if it wrote at all.
    let mut rival = Launch::kwatt("serve --kubelet builtin --power-policy static")
        .env("KUBECONFIG", lab.kubeconfig())
        .env("SIM_SA_HP_FRAC", "1")
        .serve();
    let in_a_pod =
        Launch::kwatt("serve").env("KUBECONFIG", lab.kubeconfig()).env("POD_NAME", "third").serve();
    wait_until("the rival's lists", || rival.get("/readyz").status == 200);

    let lease = || lab.object("lease kwatt")["spec"].take();
    let versions = || {
        lab.kubectl(
            "get nodes,clusterspecs,pods --output=jsonpath={.items[*].metadata.resourceVersion}",
        )
    };
    let (first, before) = (lease(), versions());
    wait_until("the Lease to be renewed", || {
        seconds_between(&first["renewTime"], &lease()["renewTime"]) > 3.0
    });
    assert_eq!((&lease()["holderIdentity"], versions()), (&first["holderIdentity"], before));
    assert_eq!([in_a_pod.get("/healthz").status, in_a_pod.get("/readyz").status], [200, 503]);
    rival.process.signal(Signal::TERM);
    assert!(rival.process.wait().success());
}

fn a_killed_kwatt_doubles_and_loses_nothing(lab: &Lab, engine: &str) {
    let trace: String =
        (0..JOBS).map(|n| job(&format!("{engine}-{n}"), 20 * n, 4, 100, json!({}))).collect();
    start(lab, engine, &trace, json!({"engine": engine}));
    lab.post("/control/n-0", json!({"action": "rapl.set_power_cap_watts", "capWatts": 1_234}));
    for done in [3, 12] {
        status_once(lab, "some jobs to end", |status| {
            number(&status["jobs"]["completed"]) >= f64::from(done)
        });
        let before = counters(lab);
        lab.stop("kwatt");
        lab.start("kwatt");
        wait_until("the first lists", || lab.get("/readyz").status == 200);
        let after = counters(lab);
        for (series, value) in before {
            let found = after.iter().find(|(name, _)| *name == series);
            assert!(
                found.is_some_and(|(_, later)| *later >= value),
                "{series} was {value}, and is {found:?}"
            );
        }
    }
    assert_eq!(finished(lab)["jobs"]["completed"], JOBS);
    let rows = rows(lab, engine);
    assert_eq!(rows.len(), JOBS as usize);
    assert_near(number(&summary(lab, engine)["work"]["core_s"]), f64::from(JOBS * 400), 1e-3);
    for row in rows.values() {
        assert_near(row["execution_time"].parse().unwrap(), 100.0, 1e-4);
    }
    if engine == "v1" {
        let events = events(lab, engine);
        assert_eq!(
            [events["job.started"], events["job.completed"], events["run.started"]],
            [24, 24, 1]
        );
        assert_eq!(lab.object("pods")["items"].as_array().unwrap().len(), JOBS as usize);
    }
}

/// The simulation's counters. Those of HTTP requests belong to the process.
fn counters(lab: &Lab) -> Vec<(String, f64)> {
    let text = lab.get("/metrics").body;
    let samples =
        text.lines().filter_map(|line| line.strip_prefix("joulie_sim_")?.rsplit_once(' '));
    let kept =
        samples.filter(|(series, _)| series.contains("_total") && !series.starts_with("requests"));
    kept.map(|(series, value)| (series.to_owned(), value.parse().unwrap())).collect()
}

fn an_outage_heals_and_so_does_a_delete_that_was_not_seen(lab: &Lab) {
    let trace = job("victim", 0, 1, 1_000_000, json!({}))
        + &job("during", 0, 1, 500, json!({}))
        + &job("later", 600, 1, 10, json!({}));
    start(lab, "outage", &trace, json!({"engine": "legacy"}));
    let has =
        |state: &'static str, count: u32| move |status: &Value| status["jobs"][state] == count;
    wait_until("the victim to run", || {
        lab.try_kubectl("get pod sim-victim --output=jsonpath={.status.phase}").as_deref()
            == Ok("Running")
    });

    lab.stop("kube-apiserver");
    status_once(lab, "the last job to fall due", has("notDue", 0));
    let lag = || {
        lab.get("/metrics")
            .body
            .lines()
            .find_map(|line| line.strip_prefix("joulie_sim_lag_seconds ")?.parse::<f64>().ok())
    };
    wait_until("the lag to show", || lag() > Some(50.0));
    // kwatt is held, so that its watches can only learn of the delete by listing again.
    let frozen = Frozen::kwatt(lab);
    lab.start("kube-apiserver");
    lab.kubectl("delete pod sim-victim --force");
    lab.stop("kube-apiserver");
    lab.start("kube-apiserver");
    drop(frozen);

    let jobs = &finished(lab)["jobs"];
    assert_eq!((&jobs["completed"], &jobs["failed"]), (&json!(2), &json!(1)));
    assert_eq!(rows(lab, "outage")["victim"]["reason"], "pod_deleted");
    assert_eq!(lag(), Some(0.0));
    assert!(summary(lab, "outage")["warnings"].to_string().contains("the control plane lagged"));
}

/// The cluster's kwatt, stopped by a signal until this is dropped.
struct Frozen(rustix::process::Pid);

impl Frozen {
    fn kwatt(lab: &Lab) -> Self {
        let output = lab.cluster_command("status").output().unwrap().stdout;
        let status = String::from_utf8(output).unwrap();
        let line = status.lines().find(|line| line.starts_with("kwatt ")).unwrap();
        let pid =
            line.split(|c: char| !c.is_ascii_digit()).find_map(|word| word.parse().ok()).unwrap();
        let pid = rustix::process::Pid::from_raw(pid).unwrap();
        rustix::process::kill_process(pid, Signal::STOP).unwrap();
        Self(pid)
    }
}

impl Drop for Frozen {
    fn drop(&mut self) {
        rustix::process::kill_process(self.0, Signal::CONT).unwrap();
    }
}

fn a_damaged_state_is_refused_and_kept(lab: &Lab) {
    fs::create_dir(lab.path("damaged")).unwrap();
    for (text, mention) in [
        ("{\"format\": \"kwatt.state/v1\", \"si", "damaged"),
        (r#"{"format": "kwatt.state/v9", "site": 1}"#, "v9"),
    ] {
        fs::write(lab.path("damaged/state.json"), text).unwrap();
        let (status, output, _) =
            Launch::kwatt("serve --offline").env("SIM_STATE_DIR", lab.path("damaged")).finish();
        assert!(status == Some(1) && output.contains(mention), "{output}");
        assert_eq!(fs::read_to_string(lab.path("damaged/state.json")).unwrap(), text);
    }
}

#[test]
fn a_token_guards_every_route_that_changes_something() {
    let kwatt = Launch::kwatt("serve --offline")
        .env("SIM_API_TOKEN_FILE", "token")
        .file("token", "sesame\n")
        .serve();
    let status = |method: &str, path: &str, token: &str| {
        let agent = ureq::Agent::config_builder()
            .http_status_as_error(false)
            .proxy(None)
            .build()
            .new_agent();
        let request = ureq::http::Request::builder()
            .method(method)
            .uri(format!("http://{}{path}", kwatt.address));
        agent
            .run(request.header("authorization", token).body("{}").unwrap())
            .unwrap()
            .status()
            .as_u16()
    };
    for (method, path, if_allowed) in [
        ("POST", "/control/a", 200),
        ("POST", "/sim/v1/runs", 412),
        ("PUT", "/sim/v1/runs/a/trace", 412),
        ("POST", "/sim/v1/runs/current/finish", 412),
    ] {
        let answers = ["", "Bearer sesam", "Basic sesame", "Bearer sesame"]
            .map(|token| status(method, path, token));
        assert_eq!(answers, [401, 401, 401, if_allowed], "{path}");
    }
    assert_eq!(kwatt.get("/metrics").status, 200);
}
