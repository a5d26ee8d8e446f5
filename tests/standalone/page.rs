//! `report.html`, as a browser shows it.

use std::fmt::Write;
use std::fs;

use kwatt_page::{ComparedRun, Estimate, Figure, SweepRow, comparison_page, sweep_page};
use kwatt_report::Summary;
use serde::Deserialize;
use serde_json::json;

use super::{Desk, Results};
use crate::harness::Browser;

const INSPECT: &str = include_str!("page/inspect.js");
/// Leaves a tooltip or a label, and then runs code.
const HOSTILE: &str = "</title></text><script>ran=1</script>";
const HOSTILE_NODE: &str = "<img src=x>";
const RUN_CHARTS: [&str; 9] =
    ["power", "states", "queue", "gantt", "waits", "reasons", "energy", "devices", "tradeoff"];

#[derive(Debug, Deserialize)]
struct Visit {
    charts: Vec<String>,
    clashes: Vec<String>,
    text: String,
    active_elements: usize,
    has_run_script: bool,
    is_styled: bool,
    #[serde(skip)]
    requests: Vec<String>,
    #[serde(skip)]
    console: Vec<String>,
}

impl Desk {
    /// With the page's content security policy, and without.
    fn visits(&self, page: &str) -> [Visit; 2] {
        let mut browser = Browser::start();
        [true, false].map(|has_policy| {
            let url = format!("file://{}", self.0.path().join(page).display());
            browser.call("Page.setBypassCSP", json!({"enabled": !has_policy}));
            browser.open(&url);
            let mut visit: Visit = serde_json::from_value(browser.evaluate(INSPECT)).unwrap();
            visit.requests = browser.requests();
            visit.requests.retain(|other| *other != url && other != "data:,");
            Visit { console: browser.console(), ..visit }
        })
    }

    /// Opens a page, which must be inert and legible.
    #[track_caller]
    fn open(&self, page: &str) -> Visit {
        let visits = self.visits(page);
        for visit in &visits {
            assert_eq!((visit.has_run_script, visit.active_elements), (false, 0));
            assert_eq!([&*visit.requests, &visit.console, &visit.clashes].concat(), [""; 0]);
            assert!(visit.is_styled);
        }
        let [visit, _] = visits;
        visit
    }

    /// Three Slurm jobs that queue for one node. The first, its user and the node have bad names.
    fn hostile_run(&self, flags: &str) -> Results {
        let mut jobs = String::from(
            "JobID|JobName|User|ReqNodes|AllocNodes|State|Submit|Start|End|Timelimit\n",
        );
        for (id, name) in [(1, HOSTILE), (2, "b"), (3, "c")] {
            let times = ["08:00", "08:00", "09:00"].map(|time| format!("2025-03-03T{time}:00"));
            writeln!(jobs, "{id}|{name}|{name}|1|1|COMPLETED|{}|02:00:00", times.join("|"))
                .unwrap();
        }
        let nodes = format!("sn,cpu_milli,memory_mib,gpu,model\n{HOSTILE_NODE},8000,1024,0,\n");
        self.write("sacct.csv", &jobs).write("nodes.csv", &nodes);
        self.run(&format!("sacct.csv --cluster nodes.csv --timezone Europe/Berlin {flags}"))
    }

    /// So many jobs of up to 40 processors, one every half minute.
    fn with_crowd(self, jobs: u64) -> Self {
        let line = |n: u64| {
            let (submit, run, size) = (30 * n, 60 + n * 7_919 % 3_000, 1 + n * 31 % 40);
            format!("{n} {submit} -1 {run} {size} -1 -1 {size} 4000 -1 1 1 1 -1 1 -1 -1 -1\n")
        };
        self.write("crowd.swf", &(1..=jobs).map(line).collect::<String>());
        self
    }
}

#[test]
fn the_browser_notices_a_page_that_misbehaves() {
    let desk = Desk::new();
    let svg = r#"<svg id="a"><text x="9" y="20">one</text><text x="9" y="20">two</text></svg>"#;
    let [visit, _] =
        desk.write("bad.html", &format!("{HOSTILE}{HOSTILE_NODE}{svg}")).visits("bad.html");
    assert!(visit.has_run_script && visit.active_elements == 2 && !visit.is_styled);
    assert!(visit.requests[0].ends_with("/x") && !visit.console.is_empty(), "{visit:?}");
    assert_eq!(visit.clashes, ["a: two covers one"]);
}

#[test]
fn a_run_shows_its_charts_and_keeps_names_as_text() {
    let desk = Desk::new();
    desk.hostile_run("");
    let page = desk.open("out/report.html");
    assert_eq!(page.charts, RUN_CHARTS);
    for expected in [
        &format!("job 1, named {HOSTILE}, of user {HOSTILE}\n8 cores on {HOSTILE_NODE}\n"),
        "ran 1h 00m from 2025-03-03 08:00:",
        "time (Europe/Berlin), from 2025-03-03",
        "3 completed",
    ] {
        assert!(page.text.contains(expected), "{expected} is not in {}", page.text);
    }
}

#[test]
fn a_comparison_and_a_sweep_keep_names_as_text() {
    let (desk, mut summaries) = (Desk::new(), Vec::<Summary>::new());
    for (folder, flags) in [("a", ""), ("b", "--cpu-cap 50%")] {
        summaries.push(serde_json::from_value(desk.hostile_run(flags).summary()).unwrap());
        fs::rename(desk.path("out"), desk.path(folder)).unwrap();
    }
    let (folders, warnings) = (["a", "b"].map(|name| desk.path(name)), [HOSTILE_NODE.to_owned()]);
    let runs = [(HOSTILE, 0), ("capped", 1)].map(|(name, n)| ComparedRun {
        name,
        summary: &summaries[n],
        folder: &folders[n],
    });
    desk.write("compared.html", &comparison_page(&runs, &warnings).unwrap());

    let row = |(first, run): (&str, &ComparedRun)| {
        let estimate = |mean: f64| Estimate { mean, margin: Some(mean / 20.0) };
        let known = |figure: Figure| Some((figure, estimate(figure.of(run.summary)?)));
        SweepRow {
            label: run.name.into(),
            parameters: vec![
                (HOSTILE.into(), first.into()),
                (HOSTILE_NODE.into(), run.name.into()),
            ],
            seeds: 3,
            figures: Figure::all().filter_map(known).collect(),
        }
    };
    let rows: Vec<_> = [HOSTILE, "other"].into_iter().zip(&runs).map(row).collect();
    desk.write("sweep.html", &sweep_page(HOSTILE, &rows, &warnings));

    let [compared, sweep] = ["compared.html", "sweep.html"].map(|page| desk.open(page));
    assert_eq!(sweep.charts, ["tradeoff", "energy", "states", "peak", "work", "waits", "reasons"]);
    let over_time = ["power-1", "states-1", "queue-1", "power-2", "states-2", "queue-2"];
    assert_eq!(compared.charts, [sweep.charts, over_time.map(String::from).into()].concat());
    assert!(compared.text.contains("cpu_cap = 50%") && sweep.text.contains("± 3m 0"));
    for text in [compared.text, sweep.text] {
        assert!(text.contains(HOSTILE) && text.contains(HOSTILE_NODE));
    }

    let series = fs::read_to_string(desk.path("b/timeseries.csv")).unwrap();
    desk.write("b/timeseries.csv", &series.replacen("Z,", "Z,x", 1));
    let complaint = comparison_page(&runs, &[]).unwrap_err().to_string();
    assert!(complaint.contains("b/timeseries.csv:2: elapsed_sec is \"x"), "{complaint}");
    fs::remove_file(desk.path("b/timeseries.csv")).unwrap();
    assert!(comparison_page(&runs, &[]).unwrap().contains("no time series"));
}

#[test]
fn a_large_run_is_aggregated_and_resumes_to_the_same_page() {
    let (desk, run) = (Desk::new().with_crowd(4_000), "crowd.swf --nodes 130 --cores-per-node 8");
    let whole = desk.run(run).files.remove("report.html").unwrap();
    assert!(whole.len() < 1_000_000, "{}", whole.len());
    let page = desk.open("out/report.html");
    assert_eq!(page.charts, RUN_CHARTS);
    assert!(page.text.contains("Aggregated") && page.text.contains("one in 8 is shown"));

    desk.run(&format!("{run} --checkpoint saved --max-steps 5000"));
    let resumed = desk.run(&format!("{run} --resume saved"));
    assert!(!resumed.stderr.contains("from the start"), "{}", resumed.stderr);
    assert!(resumed.files["report.html"] == whole);
}

#[test]
fn shutdown_a_changing_budget_carbon_and_price_are_shown() {
    let desk = Desk::new().with_crowd(60);
    desk.write("budget.csv", "seconds,watts\n0,9000\n2000,3500\n5000,9000\n");
    desk.write("grid.csv", "seconds,value\n0,400\n3000,100\n900000,100\n");
    let supply = "--power-budget budget.csv --carbon grid.csv --price 0.25";
    desk.run(&format!("crowd.swf --nodes 20 --cores-per-node 8 --shutdown-after 1m {supply}"));
    let page = desk.open("out/report.html");
    assert_eq!(page.charts[..3], ["power", "carbon", "states"]);
    for expected in ["budget 3.500 kW", "budget 9.000 kW", "100.00 g/kWh", "switching on", "CO₂"]
    {
        assert!(page.text.contains(expected), "{expected} is not in {}", page.text);
    }
}

#[test]
fn no_report_leaves_none_and_a_resume_catches_up() {
    let desk = Desk::new();
    let with_report = desk.run("log.swf");
    assert!(with_report.stdout.contains("out/report.html"));
    let without = desk.run("log.swf --no-report --checkpoint saved --max-steps 3");
    assert!(!without.files.contains_key("report.html") && !without.stdout.contains("report.html"));
    assert_eq!(desk.run("log.swf --resume saved").files, with_report.files);
}

#[test]
fn a_run_in_which_nothing_started_has_no_empty_charts() {
    let desk = Desk::new();
    desk.write("wide.swf", "1 50 -1 60 99 -1 -1 99 60 -1 1 1 1 -1 1 -1 -1 -1\n");
    desk.run("wide.swf --nodes 1 --cores-per-node 4");
    let page = desk.open("out/report.html");
    assert!(page.text.contains("was rejected"), "{}", page.text);
    assert!(!page.charts.iter().any(|id| ["gantt", "waits", "tradeoff"].contains(&&**id)));
}
