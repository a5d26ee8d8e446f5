//! Every failure names its cause, and leaves earlier results as they were.

use super::*;

#[test]
fn a_failed_run_names_the_cause_and_keeps_earlier_results() {
    let desk = Desk::new();
    desk.write("late.swf", &LOG.replace("7  1500 -1  600", "7  1500 -1 long"))
        .write("twice.swf", &LOG.replace("7  1500", "3  1500"))
        .write("empty.swf", "; MaxProcs: 8\n")
        .write("typed.jsonl", &PODS.replace("\"cpuUnits\":1200,", "\"cpuUnits\":\"lots\","))
        .write("twins.yaml", "nodes:\n  - {node_name: a}\n  - {node_name: a}\n");
    let earlier = desk.run("log.swf").files;
    let cases: [(&str, i32, &[&str]); 14] = [
        ("late.swf", 1, &["late.swf:10:", "run time", "\"long\"", "expected"]),
        ("twice.swf", 1, &["twice.swf:10:", "3"]),
        ("empty.swf", 1, &["empty.swf", "no jobs"]),
        ("missing.swf", 1, &["missing.swf"]),
        ("typed.jsonl --nodes 1", 1, &["typed.jsonl:5:", "cpuUnits", "expected"]),
        ("pods.jsonl --cluster twins.yaml", 1, &["twins.yaml:3:", "\"a\""]),
        ("pods.jsonl", 1, &["--nodes", "--cluster"]),
        ("pods.jsonl --cluster small.yaml --nodes 7", 1, &["--nodes is 7", "6 nodes"]),
        ("log.swf --cluster small.yaml --exclusive", 1, &["--exclusive", "equal cores"]),
        ("log.swf --profile abacus", 1, &["abacus", "intel-xeon-2s-rapl"]),
        ("SIM_SA_HP_FRAC=2 log.swf", 1, &["SIM_SA_HP_FRAC", "\"2\"", "from 0 to 1"]),
        ("SIM_BASE_IDLE_W=warm log.swf", 1, &["SIM_BASE_IDLE_W", "\"warm\""]),
        ("log.swf --cpu-cap lots", 2, &["--cpu-cap", "250W"]),
        ("log.swf --backfill magic", 2, &["--backfill", "conservative"]),
    ];
    for (line, status, mentions) in cases {
        let output = desk.kwatt(&format!("run {line} --out out"));
        let message = text(&output.stderr);
        assert_eq!(output.status.code(), Some(status), "{line}: {message}");
        assert!(mentions.iter().all(|part| message.contains(part)), "{line}: {message}");
        assert_eq!(files_in(&desk.path("out")), earlier, "{line}");
    }
}

#[test]
fn a_failed_first_run_leaves_no_files() {
    let desk = Desk::new();
    desk.write("late.swf", &format!("{LOG}8 9999\n"));
    assert_eq!(desk.kwatt("run late.swf --out out").status.code(), Some(1));
    assert_eq!(files_in(&desk.path("out")), BTreeMap::new());
}

#[test]
fn without_a_command_it_helps_or_names_the_missing_variable() {
    let desk = Desk::new();
    assert!(text(&desk.kwatt("").stdout).contains("Usage: kwatt"));
    let output = desk.kwatt("SIM_STANDALONE=true SIM_STANDALONE_INVENTORY=small.yaml");
    assert_eq!(output.status.code(), Some(1));
    assert!(text(&output.stderr).contains("SIM_WORKLOAD_TRACE_PATH is not set"));
}

#[test]
fn no_output_takes_the_place_of_an_input_or_of_another_output() {
    let desk = Desk::new();
    let all = "log.swf --parquet --batsim-tables --priority multifactor --out all";
    assert!(desk.kwatt(&format!("run {all}")).status.success());
    let refused = |line: &str, phrases: &[&str]| {
        let output = desk.kwatt(&format!("run {line}"));
        assert_eq!(output.status.code(), Some(1), "{line}");
        assert_says(&text(&output.stderr), phrases);
    };
    let results = fs::read_dir(desk.path("all")).unwrap().map(|it| it.unwrap().file_name());
    for name in results.map(|name| name.into_string().unwrap()) {
        desk.write(&name, SMALL);
        let line = format!("log.swf --cluster {name} --batsim-tables --out .");
        refused(&line, &[&format!("{name} is read by this run"), "a folder of its own for --out"]);
        assert_eq!(fs::read_to_string(desk.path(&name)).unwrap(), SMALL);
        fs::remove_file(desk.path(&name)).unwrap();
    }
    desk.write("jobs.csv", LOG);
    refused("jobs.csv --out all/..", &["jobs.csv is read by this run"]);
    refused("log.swf --cluster small.yaml --outfile small.yaml", &["small.yaml is read by"]);
    refused("log.swf --out new --outfile all/../new/jobs.csv", &["is written for --out"]);
    refused("log.swf --out new --checkpoint new/summary.json", &["its own for --checkpoint"]);
    assert!(!desk.path("new").exists());

    desk.write("flags.yaml", "backfill: easy\n").write("list.txt", "log.swf\n");
    refused("log.swf --config flags.yaml --outfile flags.yaml", &["flags.yaml is read by"]);
    refused("--infile_list list.txt --outfile list.txt", &["list.txt is read by"]);
    refused("log.swf --resume saved --outfile saved", &["saved is read by"]);
    refused("log.swf --checkpoint saved --outfile saved.kwatt-rows", &["written for --outfile"]);
}

#[test]
fn a_file_that_kwatt_has_not_written_is_neither_replaced_nor_removed() {
    let desk = Desk::new();
    assert!(desk.kwatt("run log.swf --out done").status.success());
    fs::create_dir_all(desk.path("mine/budget-22kW")).unwrap();
    for (command, name) in [
        ("run log.swf", "nodes.csv"),
        ("run log.swf", "jobs.parquet"),
        ("run log.swf", "summary.json"),
        ("compare done", "comparison.csv"),
        ("compare done", "report.html"),
        ("demo", "report.html"),
        ("demo", "budget-22kW/shares.csv"),
    ] {
        let path = format!("mine/{name}");
        let output = desk.write(&path, "mine").kwatt(&format!("{command} --out mine"));
        assert_eq!(output.status.code(), Some(1));
        assert_says(&text(&output.stderr), &[&format!("{path}: is not part of earlier results")]);
        assert_eq!(fs::read_to_string(desk.path(&path)).unwrap(), "mine");
        fs::remove_file(desk.path(&path)).unwrap();
    }
    assert!(!desk.path("mine/first-fit").exists());
    for _ in 0..2 {
        assert!(desk.kwatt("compare done --out mine").status.success());
    }
}
