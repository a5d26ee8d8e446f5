//! Slurm's dumps as a trace, and the flags that ask "what if".

use serde_json::json;

use super::*;

const EXAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/examples/slurm-dump");
/// 2025-03-03T08:00:00Z, when the example's first job was submitted.
const MORNING: f64 = 1_740_988_800.0;

const YAML: &str = "job_dump: dump/sacct_jobs.csv\nassocs_dump: dump/sacctmgr_assocs.csv\n\
    qos_dump: dump/sacctmgr_qos.csv\nnode_events_dump: events.csv\nslurm_conf: dump/slurm.conf\n\
    resv_dump_current: none.csv\nresv_dump_historic: none.csv\n";

/// Jobs 2 and 3 wait for job 1, and each needs both nodes.
const SACCT: &str = "JobID|User|Submit|Start|End|State|NNodes|NCPUS|Timelimit|NodeList\n\
    1|u1|2025-03-03T01:00:00|2025-03-03T01:00:00|2025-03-03T02:00:00|COMPLETED|2|8|02:00:00|n[1-2]\n\
    2|u1|2025-03-03T01:10:00|2025-03-03T02:00:00|2025-03-03T02:10:00|COMPLETED|2|8|00:30:00|n[1-2]\n\
    3|u2|2025-03-03T01:20:00|2025-03-03T02:10:00|2025-03-03T02:20:00|COMPLETED|2|8|00:30:00|n[1-2]\n";

impl Desk {
    /// With the example of the docs in the folder `dump`, and a FastSim YAML for it.
    fn with_dump() -> Self {
        let desk = Self::new();
        fs::create_dir(desk.path("dump")).unwrap();
        for (name, contents) in files_in(Path::new(EXAMPLE)) {
            desk.write(&format!("dump/{name}"), &contents);
        }
        desk.write("events.csv", "Cluster|NodeName|TimeStart|TimeEnd|State|Reason|User|\n")
            .write("none.csv", "")
            .write("conf.yaml", &format!("{YAML}considered_partitions: [batch]\n"))
            .write("sacct.txt", SACCT);
        desk
    }

    fn edit(&self, name: &str, from: &str, to: &str) {
        let contents = fs::read_to_string(self.path(name)).unwrap();
        assert!(contents.contains(from), "{name} lacks {from}");
        self.write(name, &contents.replacen(from, to, 1));
    }
}

impl Results {
    fn of_job(&self, id: &str, column: &str) -> f64 {
        let job = self.table("jobs.csv").into_iter().find(|job| job["job_id"] == id).unwrap();
        job[column].parse().unwrap()
    }

    /// The ids of the jobs that started, in that order.
    fn start_order(&self) -> Vec<String> {
        let mut jobs = self.table("jobs.csv");
        jobs.retain(|job| !job["starting_time"].is_empty());
        let start = |job: &BTreeMap<String, String>| job["starting_time"].parse::<f64>().unwrap();
        jobs.sort_by(|a, b| start(a).total_cmp(&start(b)));
        jobs.iter().map(|job| job["job_id"].clone()).collect()
    }
}

#[test]
fn the_example_runs_as_it_was_recorded() {
    let desk = Desk::with_dump();
    let run = desk.run("dump");
    let summary = run.summary();
    assert_eq!(summary["input"], json!({"rows": 10, "kept": 10, "skipped": {}}));
    let settings = &summary["settings"];
    assert_eq!([&settings["backfill"], &settings["priority"]], ["slurm", "multifactor"]);
    assert_eq!(settings["slurm"]["multifactor"]["half_life_s"], 14.0 * 86_400.0);
    for part in ["8 nodes, 128 cores", "10 read = 10 kept", "HealthCheckInterval", "physics"] {
        assert!(run.stdout.contains(part), "{part}: {}", run.stdout);
    }
    let order = ["101", "102", "104", "107", "105", "108_0", "108_1", "103", "110"];
    assert_eq!(run.start_order(), order);

    let replayed = desk.run("dump --replay");
    assert_eq!(replayed.of_job("104", "starting_time"), MORNING + 901.0);
    for id in order {
        let [ours, real] = [&run, &replayed].map(|run| run.of_job(id, "starting_time"));
        assert!((ours - real).abs() <= 5.0, "{id}: {ours}, recorded {real}");
    }
}

#[test]
fn the_seed_sets_the_phases_of_the_timers() {
    let desk = Desk::with_dump();
    let run = |seed| desk.run(&format!("dump --slurm-set bf_interval=3600 --seed {seed}"));
    let [first, again, other] = [1, 1, 2].map(run);
    assert_eq!(first, again);
    assert_ne!(first.by_job("starting_time"), other.by_job("starting_time"));
}

#[test]
fn a_yaml_beats_slurm_conf_and_a_flag_beats_both() {
    let desk = Desk::with_dump();
    desk.edit("conf.yaml", "considered", "PriorityWeightAge: 7\nPriorityWeightQOS: 8\nconsidered");
    let summary = desk.run("conf.yaml --slurm-set PriorityWeightQOS=9").summary();
    let weights = &summary["settings"]["slurm"]["multifactor"];
    assert_eq!([&weights["fair_share"], &weights["age"], &weights["qos"]], [10_000.0, 7.0, 9.0]);
    assert_eq!(summary["jobs"]["total"], 9);
    assert_eq!(desk.run("conf.yaml --partitions debug").by_job("job_id"), ["107"]);
}

#[test]
fn a_lone_sacct_file_takes_its_nodes_from_wherever_it_can() {
    let desk = Desk::with_dump();
    let nodes_and_wait = |flags: &str| {
        let run = desk.run(&format!("sacct.txt --backfill easy --priority fcfs {flags}"));
        (run.figure("/settings/nodes"), run.of_job("2", "waiting_time"))
    };
    assert_eq!(nodes_and_wait(""), (2.0, 3_000.0));
    assert_eq!(nodes_and_wait("--nodes 4"), (4.0, 0.0));
    assert_eq!(nodes_and_wait("--nodes 3 --cores-per-node 4"), (3.0, 3_000.0));
    assert_eq!(nodes_and_wait("--cluster small.yaml"), (6.0, 0.0));
    assert_eq!(nodes_and_wait("--cluster dump/slurm.conf --nodes 3"), (3.0, 3_000.0));
}

#[test]
fn slurm_confs_nodes_can_get_other_hardware() {
    let desk = Desk::with_dump();
    let idle = |flags: &str| desk.run(&format!("dump {flags}")).figure("/settings/idle_power_w");
    let profiled = desk.run("dump --profile intel-xeon-2s-rapl --nodes 6");
    assert_eq!(profiled.figure("/settings/cores"), 96.0);
    assert_ne!(profiled.figure("/settings/idle_power_w"), idle("--nodes 6"));
    assert_eq!(
        idle("--cluster small.yaml --nodes 6"),
        desk.run("pods.jsonl --cluster small.yaml").figure("/settings/idle_power_w")
    );
}

#[test]
fn a_window_starts_warm_unless_told_otherwise() {
    let desk = Desk::with_dump();
    let window = "dump --sim-start 2025-03-03T09:00:30 --sim-end 2025-03-03T10:10:00";
    let warm = desk.run(window);
    assert_eq!(warm.by_job("job_id"), ["101", "102", "103", "105", "108_0", "108_1"]);
    assert_close(warm.of_job("101", "finish_time") - MORNING, 7_201.0, 1e-9);
    assert!(warm.of_job("103", "starting_time") >= MORNING + 7_201.0);
    let cold = desk.run(&format!("{window} --no-warm-start"));
    assert_eq!(cold.by_job("job_id"), ["103", "105", "108_0", "108_1"]);
    assert!(cold.of_job("103", "starting_time") < MORNING + 7_000.0);
}

#[test]
fn every_rule_and_order_works_on_every_batch_trace() {
    let desk = Desk::with_dump();
    let rules = ["none", "first-fit", "easy", "barrier", "conservative", "slurm"];
    let orders = ["multifactor", "sjf", "multifactor", "ljf", "fcfs", "multifactor"];
    for (rule, order) in rules.into_iter().zip(orders) {
        let flags = format!("--backfill {rule} --priority {order} --sample-interval 1h");
        for trace in ["dump", "log.swf"] {
            let jobs = desk.run(&format!("{trace} {flags}")).summary()["jobs"].clone();
            assert_eq!([&jobs["rejected"], &jobs["unfinished"]], [0, 0], "{trace} {flags}");
        }
    }
}

#[test]
fn multifactor_without_weights_puts_the_lighter_user_first() {
    let desk = Desk::with_dump();
    assert_eq!(desk.run("sacct.txt").start_order(), ["1", "2", "3"]);
    assert_eq!(desk.run("sacct.txt --priority multifactor").start_order(), ["1", "3", "2"]);
}

#[test]
fn a_slurm_conf_brings_its_weights_and_timers_to_any_trace() {
    let flags = "--cluster dump/slurm.conf --backfill slurm --slurm-set bf_interval=7";
    let settings = Desk::with_dump().run(&format!("log.swf {flags}")).summary()["settings"].clone();
    assert_eq!(settings["nodes"], 8);
    assert_eq!(settings["slurm"]["multifactor"]["qos"], 2_000.0);
    assert_eq!(settings["slurm"]["timers"]["bf_interval_s"], 7.0);
}

#[test]
fn a_sliding_reservation_keeps_long_jobs_off_its_nodes() {
    let run = Desk::with_dump().run("dump --sliding-reservation short:node[1-2]:45m");
    for job in run.table("jobs.csv").iter().filter(|job| job["requested_time"] == "7200") {
        let nodes = &job["allocated_resources"];
        assert!(!nodes.is_empty() && !nodes.contains(['0', '1']), "{job:?}");
    }
}

#[test]
fn a_job_draws_its_recorded_energy_or_else_a_fallback() {
    let desk = Desk::with_dump();
    let modelled = desk.run("dump");
    assert_close(modelled.of_job("101", "consumed_energy"), 12_960_000.0, 1e-6);
    let full_load = modelled.figure("/settings/installed_power_w") / 8.0;
    assert_close(modelled.of_job("105", "consumed_energy"), 2.0 * full_load * 2_400.0, 0.02);
    let assumed = desk.run("dump --default-node-power 333W");
    assert_close(assumed.of_job("105", "consumed_energy"), 2.0 * 333.0 * 2_400.0, 1e-6);
    let sources = |run: &Results| run.summary()["job_power"].clone();
    assert_eq!(sources(&modelled), json!({"recorded": 8, "assumed": 0, "modelled": 1}));
    assert_eq!(sources(&assumed), json!({"recorded": 8, "assumed": 1, "modelled": 0}));
}

#[test]
fn a_cap_stretches_a_job_and_lowers_its_power() {
    let capped = Desk::with_dump().run("dump --cpu-cap 60%");
    let run_time = capped.of_job("101", "execution_time");
    assert!(run_time > 7_300.0, "{run_time}");
    assert!(capped.of_job("101", "consumed_energy") / run_time < 0.9 * 1_800.0);
}

#[test]
fn hungry_jobs_go_first_at_night_and_frugal_ones_in_the_evening() {
    let desk = Desk::with_dump();
    desk.write("evening.txt", &SACCT.replace("T01:", "T18:").replace("T02:", "T19:"))
        .write("later_hungry.csv", "job_id,power\n1,400\n2,100\n3,700\n")
        .write("later_frugal.csv", "job_id,power\n2,700\n3,100\n");
    let run = |trace: &str, power: &str| {
        desk.run(&format!("{trace} --power_weight 1000 --power_alpha 2 --predicted-power {power}"))
    };
    assert_eq!(run("sacct.txt", "later_hungry.csv").start_order(), ["1", "3", "2"]);
    assert_eq!(run("evening.txt", "later_hungry.csv").start_order(), ["1", "2", "3"]);
    let frugal = run("evening.txt", "later_frugal.csv");
    assert_eq!(frugal.start_order(), ["1", "3", "2"]);
    assert!(frugal.stderr.contains("without a predicted power"), "{}", frugal.stderr);
    assert!(desk.run("sacct.txt --power-weight 5").stderr.contains("without --predicted-power"));
}

#[test]
fn parquet_is_written_on_request() {
    let desk = Desk::with_dump();
    assert!(desk.kwatt("run dump --parquet --out out").status.success());
    assert!(fs::read(desk.path("out/jobs.parquet")).unwrap().starts_with(b"PAR1"));
}

#[test]
fn a_bad_row_or_an_unknown_name_is_told() {
    let cases: [(&str, &str, &[&str]); 4] = [
        ("2025-03-03T08:15:00", "teatime", &["sacct_jobs.csv:5", "Submit", "teatime"]),
        ("u1|physics|1|", "u1|alchemy|1|", &["account", "alchemy"]),
        ("debug|high", "debug|urgent", &["QOS", "urgent"]),
        ("plots|batch", "plots|cellar", &["partition", "cellar"]),
    ];
    for (from, to, mentions) in cases {
        let desk = Desk::with_dump();
        desk.edit("dump/sacct_jobs.csv", from, to);
        let message = text(&desk.kwatt("run dump --out out").stderr);
        assert!(mentions.iter().all(|part| message.contains(part)), "{to}: {message}");
    }
}

#[test]
fn a_run_that_cannot_be_names_the_cause() {
    let desk = Desk::with_dump();
    let no_nodes = SACCT.replace("|NodeList", "").replace("|n[1-2]", "");
    let waiting = "JobID|Submit|Start|End|State|NNodes|Timelimit\n\
        1|2025-03-03T01:00:00|None|2025-03-03T02:00:00|CANCELLED|1|01:00:00\n";
    desk.write("no_nodes.txt", &no_nodes)
        .write("waiting.txt", waiting)
        .write("nowhere.yaml", &format!("{YAML}considered_partitions: [cellar]\n"));
    let cases: [(&str, &[&str]); 14] = [
        ("dump --sim-start 2030-01-01", &["2030-01-01", "window"]),
        ("dump --sim-start soon", &["--sim-start", "\"soon\""]),
        ("nowhere.yaml", &["considered_partitions", "cellar"]),
        ("no_nodes.txt", &["--nodes", "--cluster"]),
        ("waiting.txt --nodes 1 --replay", &["waiting.txt", "replay"]),
        ("dump --nodes 9", &["9", "8"]),
        ("dump --cluster small.yaml", &["small.yaml has 6 nodes", "8"]),
        ("dump --nodes 8 --cores-per-node 2", &["--cores-per-node", "slurm.conf"]),
        ("dump --slurm-set PriorityWeightLuck=1", &["PriorityWeightLuck"]),
        ("dump --replay --run-time-mode limit", &["--run-time-mode", "--replay"]),
        ("log.swf --sim-end 2025-01-01", &["--sim-end", "Slurm dump"]),
        ("log.swf --replay", &["log.swf", "no_recorded_start"]),
        ("pods.jsonl --nodes 2 --backfill slurm", &["slurm", "pods"]),
        ("pods.jsonl --nodes 2 --priority multifactor", &["multifactor", "pods"]),
    ];
    for (line, mentions) in cases {
        let output = desk.kwatt(&format!("run {line} --out out"));
        let message = text(&output.stderr);
        assert_eq!(output.status.code(), Some(1), "{line}: {message}");
        assert!(mentions.iter().all(|part| message.contains(part)), "{line}: {message}");
        assert_eq!(files_in(&desk.path("out")), BTreeMap::new(), "{line}");
    }
}

#[test]
fn results_may_lie_beside_a_dump_but_not_take_its_place() {
    let desk = Desk::with_dump();
    let beside = "run dump --out dump --outfile dump/schedule.csv --checkpoint dump/saved";
    let schedules = ["", "--resume dump/saved"].map(|more| {
        let output = desk.kwatt(&format!("{beside} {more}"));
        assert!(output.status.success(), "{}", text(&output.stderr));
        fs::read(desk.path("dump/jobs.csv")).unwrap()
    });
    assert_eq!(schedules[0], schedules[1]);
    for name in ["sacct_jobs.csv", "slurm.conf"] {
        let output = desk.kwatt(&format!("run dump --outfile dump/{name}"));
        assert_says(&text(&output.stderr), &[&format!("{name} is read by this run")]);
    }
}
