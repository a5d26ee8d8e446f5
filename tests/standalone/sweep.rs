//! `kwatt sweep`.

mod bad_input;
mod resume;
mod shards;

use super::*;

/// Twelve runs, whose run times depend on the seed.
const DRAWN: &str = "\
base:
  traces: log.swf
  run-time-mode: distribution
  run-time-scale: 0.6
  run-time-stddev: 0.2
grid:
  backfill: [none, easy]
  cpu-cap: [null, 60%]
seeds: [1, 2, 7]
";

fn desk_with(sweep: &str) -> Desk {
    let desk = Desk::new();
    desk.write("sweep.yaml", sweep);
    desk
}

/// All files under `folder`, by their paths in it.
fn tree(folder: &Path) -> BTreeMap<String, String> {
    let mut files = BTreeMap::new();
    for entry in fs::read_dir(folder).into_iter().flatten().map(Result::unwrap) {
        let (name, path) = (entry.file_name().into_string().unwrap(), entry.path());
        if path.is_dir() {
            files
                .extend(tree(&path).into_iter().map(|(inner, it)| (format!("{name}/{inner}"), it)));
        } else {
            files.insert(name, fs::read_to_string(path).unwrap());
        }
    }
    files
}

impl Desk {
    /// Runs `kwatt sweep`, which must end with this `status`.
    #[track_caller]
    fn sweep_ending(&self, status: i32, line: &str, out: &str) -> Results {
        let output = self.kwatt(&format!("sweep {line} --out {out}"));
        let [stdout, stderr] = [&output.stdout, &output.stderr].map(|bytes| text(bytes));
        assert_eq!(output.status.code(), Some(status), "{line}: {stderr}");
        Results { stdout, stderr, files: tree(&self.path(out)) }
    }

    #[track_caller]
    fn sweep(&self, line: &str, out: &str) -> Results {
        self.sweep_ending(0, line, out)
    }
}

#[track_caller]
fn assert_mentions(message: &str, parts: &[&str]) {
    assert!(parts.iter().all(|part| message.contains(part)), "{parts:?} in {message}");
}

#[test]
fn its_figures_are_those_of_single_runs_with_students_intervals() {
    let desk = desk_with(DRAWN);
    let swept = desk.sweep("sweep.yaml", "study");
    assert!(!swept.stderr.contains("WARN"), "{}", swept.stderr);
    let single = |flags: &str, folder: &str| {
        [1, 2, 7].map(|seed| {
            let drawn = "--run-time-mode distribution --run-time-scale 0.6 --run-time-stddev 0.2";
            let run = desk.run(&format!("log.swf {drawn} {flags} --seed {seed}"));
            let kept = &swept.files[&format!("runs/{folder}/seed-{seed}/summary.json")];
            assert_eq!(*kept, run.files["summary.json"]);
            run.figure("/energy/it_j")
        })
    };
    let first = single("--backfill none", "0-none-unset");
    let last = single("--backfill easy --cpu-cap 60%", "3-easy-60");
    let mean = |of: [f64; 3]| of.iter().sum::<f64>() / 3.0;
    let margin = |of: [f64; 3]| {
        4.302_653 * (of.iter().map(|it| (it - mean(of)).powi(2)).sum::<f64>() / 2.0 / 3.0).sqrt()
    };
    let changes = [0, 1, 2].map(|seed| 100.0 * (last[seed] - first[seed]) / mean(first));

    let row = &swept.table("sweep.csv")[3];
    assert_eq!(["backfill", "cpu-cap", "runs"].map(|it| &row[it]), ["easy", "60%", "3"]);
    let json: Value = serde_json::from_str(&swept.files["sweep.json"]).unwrap();
    assert_eq!(json["schema"], "kwatt.sweep/v1");
    let expected = [
        ("it_j_mean", "figures/it_j/mean", mean(last)),
        ("it_j_ci95", "figures/it_j/ci95", margin(last)),
        ("it_j_change_pct", "change_pct/it_j/mean", mean(changes)),
        ("it_j_change_pct_ci95", "change_pct/it_j/ci95", margin(changes)),
    ];
    for (column, pointer, value) in expected {
        assert_close(row[column].parse().unwrap(), value, 1e-5);
        assert_close(
            json.pointer(&format!("/cells/3/{pointer}")).unwrap().as_f64().unwrap(),
            value,
            1e-5,
        );
    }
    assert_close(swept.numbers("runs.csv", "it_j")[11], last[2], 1e-9);
    assert_mentions(&swept.stdout, &[&format!("{:+.1} ± {:.1} %", mean(changes), margin(changes))]);
    assert_mentions(&swept.files["report.html"], &["60%"]);
    assert_eq!(swept.files.len(), 5 + 12);
}

#[test]
fn any_number_of_threads_gives_the_same_bytes() {
    let desk = desk_with(DRAWN);
    let [one, two, many] = [1, 2, 50].map(|jobs| {
        let swept = desk.sweep(&format!("sweep.yaml --keep-files --jobs {jobs}"), "study");
        fs::remove_dir_all(desk.path("study")).unwrap();
        (swept.stdout, swept.files)
    });
    assert!(one == two && one == many);
    assert!(one.1.contains_key("runs/2-easy-unset/seed-7/timeseries.csv"));
    assert_eq!(one.1.keys().filter(|name| name.ends_with("report.html")).count(), 1);
}

#[test]
fn traces_variables_and_named_groups_of_flags_are_axes() {
    let desk = desk_with(
        "base: {cpu_cap: 60%}\n\
         grid:\n  \
           traces: [log.swf, [short.swf]]\n  \
           policy:\n    \
             plain: {cpu-cap: null}\n    \
             '=../<b>': {exclusive: true, SIM_BASE_IDLE_W: 33}\n",
    );
    desk.write("short.swf", &LOG[..LOG.find("4   300").unwrap()]);
    let swept = desk.sweep("sweep.yaml", "study");
    let kept = |folder: &str| &swept.files[&format!("runs/{folder}/seed-0/summary.json")];
    assert_eq!(*kept("0-log.swf-plain"), desk.run("log.swf").files["summary.json"]);
    let last = desk.run("SIM_BASE_IDLE_W=33 short.swf --exclusive --cpu-cap 60%");
    assert_eq!(*kept("3-short.swf-..-b"), last.files["summary.json"]);
    assert_mentions(&swept.stderr, &["traces=short.swf policy=plain seed=0 did different work"]);
    assert_eq!(swept.table("sweep.csv")[3]["policy"], "'=../<b>");
    assert_eq!(swept.table("sweep.csv")[3]["it_j_ci95"], "", "one seed gives no interval");
    assert!(!swept.files["report.html"].contains("../<b>"));
}

#[test]
fn it_tells_of_seeds_and_axes_that_change_nothing() {
    let desk = desk_with(
        "base: {traces: log.swf}\ngrid: {cpu-cap: [null, 60%], sample-interval: [1m, 5m]}\nseeds: 2",
    );
    let swept = desk.sweep("sweep.yaml", "study");
    let notes = ["the seeds changed nothing, so", "the axis sample-interval changed no figure"];
    for place in [&swept.stderr, &swept.files["sweep.json"], &swept.files["report.html"]] {
        assert_mentions(place, &notes);
        assert!(!place.contains("the axis cpu-cap"));
    }
}

#[test]
fn each_seed_can_have_a_generated_trace() {
    let desk = desk_with(
        "base: {nodes: 4, cores-per-node: 128}\ngen: {jobs: 5, gpu-ratio: 0}\n\
         grid: {gen.jobs: [10, 20]}\nseeds: 2",
    );
    let swept = desk.sweep("sweep.yaml", "study");
    assert_eq!(swept.numbers("runs.csv", "completed"), [10.0, 10.0, 20.0, 20.0]);
    assert!(swept.numbers("sweep.csv", "it_j_ci95").iter().all(|margin| *margin > 0.0));
    assert!(!swept.files.keys().any(|name| name.ends_with("trace.jsonl")));

    assert!(desk.kwatt("gen --jobs 20 --gpu-ratio 0 --seed 1 --out own.jsonl").status.success());
    let own = desk.run("own.jsonl --nodes 4 --cores-per-node 128 --seed 1");
    assert_eq!(swept.files["runs/1-20/seed-1/summary.json"], own.files["summary.json"]);
    let kept = desk.sweep("sweep.yaml --keep-files", "study").files;
    assert_eq!(
        kept["runs/1-20/seed-1/trace.jsonl"],
        fs::read_to_string(desk.path("own.jsonl")).unwrap()
    );
}
