//! The dashboard, as a user sees and works it in a browser.

use rustix::process::Signal;
use serde_json::json;

use crate::harness::*;

const CLUSTER: &str = include_str!("cluster.yaml");
const TOKEN: &str = "s3cret-token";
/// As markup it would make an element, and a request. It has no slash, which a run's id may not.
const HOSTILE: &str = r#""><img src=x onerror="ran=1">"#;
const GPU_CAP: &str = "#gpu-cap [type=number]";

fn offline(flags: &str) -> Launch {
    Launch::kwatt(&format!("serve --offline {flags}")).file("nodes.yaml", CLUSTER)
}

fn url(kwatt: &Server) -> String {
    format!("http://{}/", kwatt.address)
}

/// The first figure in an element, such as `1.250 kW`.
fn watts(page: &mut Browser, selector: &str) -> f64 {
    let text = wait_for(selector, || Some(page.text(selector)).filter(|text| !text.is_empty()));
    let (figure, unit) = text.split_once(' ').unwrap();
    figure.parse::<f64>().unwrap() * if unit == "kW" { 1e3 } else { 1.0 }
}

fn refreshes(page: &mut Browser) -> usize {
    page.requests().iter().filter(|url| url.contains("/dashboard/view")).count()
}

/// A refresh is asked for only once the one before it is on show.
fn wait_for_a_refresh(page: &mut Browser) {
    let before = refreshes(page);
    wait_until("a refresh", || refreshes(page) >= before + 2);
}

/// The browser itself logs every answer that is an error, so those of `expected` are let pass.
#[track_caller]
fn assert_well_behaved(page: &mut Browser, home: &str, expected: Option<u16>) {
    let (mut requests, mut console) = (page.requests(), page.console());
    requests.retain(|url| !url.starts_with(home) || url.contains(TOKEN));
    console.retain(|entry| expected.is_none_or(|it| !entry.contains(&format!("status of {it}"))));
    assert_eq!([requests, console].concat(), [""; 0]);
    let markup = "'ran' in window || document.querySelector('main img') !== null";
    assert_eq!(page.evaluate(markup), false);
}

#[test]
fn a_cap_is_set_with_the_token_and_the_power_falls() {
    let mut kwatt = offline("--cluster nodes.yaml --speed 20").env("SIM_API_TOKEN", TOKEN).serve();
    let page = &mut Browser::start();
    page.open(&url(&kwatt));
    page.wait_for_text("#no-run", "Runs need an API server");
    let uncapped = watts(page, "#headlines dd");
    assert_near(uncapped, kwatt.metric("facility_it_power_watts").unwrap(), 0.01 * uncapped);

    page.click("[data-name=cpu-0]");
    page.wait_for_text("#node-name", "cpu-0");
    assert_eq!(page.text("#gpu-cap"), "");
    page.press("ArrowDown");
    page.press("Enter");
    page.wait_for_text("#node-name", "gpu-0");
    page.fill(GPU_CAP, "150");
    wait_for_a_refresh(page);
    assert!(kwatt.read("/debug/events")["events"].is_null(), "watching records nothing");

    page.press("Enter");
    page.fill("#token input", "wrong");
    page.press("Enter");
    page.wait_for_text("#token", "did not accept");
    assert_eq!(kwatt.state("gpu-0")["lastAction"], "none");
    page.fill("#token input", TOKEN);
    page.press("Enter");
    page.wait_for_text("#outcome", "set to 150 W");
    assert_eq!(kwatt.state("gpu-0")["gpuTargetCapWattsPerGpu"], 150.0);
    wait_until("the power to fall", || watts(page, "#headlines dd") < uncapped - 500.0);
    the_chart_has_fallen(page);
    page.click("#scale label:last-child");
    page.wait_for_text("[data-name=gpu-0].capped", "cap 43 %");

    page.fill(GPU_CAP, "5");
    page.press("Enter");
    page.wait_for_text("#outcome", "below the minimum");
    page.click("#gpu-cap [type=button]");
    wait_until("the power to return", || watts(page, "#headlines dd") > 0.99 * uncapped);
    let exposed = "[document.documentElement.outerHTML, location, document.cookie, \
        JSON.stringify([localStorage, sessionStorage]), document.querySelector('#token input').value]";
    assert!(!page.evaluate(&format!("{exposed}.join()")).to_string().contains(TOKEN));
    page.fill("#filter", "L40S");
    assert!(page.text("#map").contains("gpu-0") && !page.text("#map").contains("cpu-0"));
    assert_well_behaved(page, &url(&kwatt), Some(401));

    kwatt.process.signal(Signal::TERM);
    kwatt.process.wait();
    page.wait_for_text("#notice", "connection is lost");
}

fn the_chart_has_fallen(page: &mut Browser) {
    let ends = "(line => [0, line.getTotalLength()].map(at => line.getPointAtLength(at).y))";
    let heights = page.evaluate(&format!("{ends}(document.querySelector('#total'))"));
    assert!(number(&heights[1]) > number(&heights[0]) + 20.0, "{heights}");
}

#[test]
fn a_standby_an_empty_cluster_and_an_emulated_node_say_what_they_are() {
    let folder = tempfile::tempdir().unwrap();
    let sharing = || offline("").env("SIM_STATE_DIR", folder.path()).serve();
    let first = sharing();
    wait_until("the first to serve", || first.get("/readyz").status == 200);
    let second = sharing();
    let page = &mut Browser::start();
    page.open(&format!("{}#node={HOSTILE}", url(&second)));
    page.wait_for_text("#link", "Standing by");
    drop(first);
    page.wait_for_text("#no-nodes", "No nodes");
    assert_eq!((page.text("#node-name"), page.text("#notice")), (HOSTILE.into(), String::new()));
    assert_eq!(second.read("/dashboard/view?node=made-on-demand")["groups"], json!([]));
    assert_well_behaved(page, &url(&second), Some(503));

    let emulator = offline("--cluster nodes.yaml --emulate --emulate-root trees").serve();
    page.open(&format!("{}#node=gpu-0", url(&emulator)));
    page.wait_for_text("#detail", "its limits belong to its agent");
    assert!(page.text("#devices").contains("GPU 3") && page.text("#caps").is_empty());
}

#[test]
fn a_node_of_any_name_is_shown_and_capped() {
    let name = format!("{HOSTILE}?#%");
    let nodes = json!({"nodes": [{"node_name_prefix": name, "replicas": 1, "cpu_cores": 4}]});
    let kwatt = offline("--cluster odd.json").file("odd.json", &nodes.to_string()).serve();
    let page = &mut Browser::start();
    page.open(&url(&kwatt));
    page.click("#map [role=option]");
    page.wait_for_text("#node-name", &name);
    page.fill("#cpu-cap [type=number]", "100");
    page.press("Enter");
    page.wait_for_text("#devices", "100 W");
    assert_eq!(kwatt.read("/debug/nodes")["nodes"][0]["state"]["targetCapWatts"], 100.0);
    assert!(page.text("#map").contains(&name) && page.text("#pointed").contains(&name));
    assert_well_behaved(page, &url(&kwatt), None);
}

#[test]
fn a_run_and_a_users_pods_are_listed_with_their_names_as_text() {
    let lab = Lab::up("--cluster nodes.yaml --speed 20", &[("nodes.yaml", CLUSTER)], &[]);
    let home = format!("{}/", lab.url());
    let page = &mut Browser::start();
    page.open(&home);
    page.wait_for_text("#no-run", "No run yet");

    let job = |id: &str, cores: u32, work: u32| {
        json!({
            "type": "job", "jobId": id, "submitTimeOffsetSec": 0,
            "podTemplate": {"requests": {"cpu": cores}}, "work": {"cpuUnits": work},
        })
    };
    let trace = [job(HOSTILE, 1, 1_000_000), job("brief", 1, 5), job("wide", 9_000, 1)];
    let trace = trace.map(|job| job.to_string()).join("\n");
    let reply = lab.post("/sim/v1/runs", json!({"runId": HOSTILE, "traceInline": trace}));
    assert_eq!(reply.status, 201, "{reply:?}");
    lab.apply(&include_str!("../../docs/examples/training-job.yaml").replace("10m", "100h"));

    page.wait_for_text("#run-done", "1 of 3 jobs ended");
    assert_eq!(page.text("#run-name"), HOSTILE);
    let running = format!("{HOSTILE}\trun\trunning");
    for row in [&running, "wide\trun\tunschedulable", "\tother\trunning\tgpu-0\t8\t1"] {
        page.wait_for_text("#job-rows", row);
    }
    page.click("#stage label:last-child");
    wait_until("only ended jobs", || !page.text("#job-rows").contains("running"));
    let ended = page.text("#job-rows");
    assert!(ended.starts_with("brief\trun\tcompleted") && ended.contains("100 %"), "{ended}");
    assert_well_behaved(page, &home, None);
}
