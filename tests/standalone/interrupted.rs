//! A full disk, a closed pipe or a signal leaves no half-written result under its final name.
//!
//! A limit on the size of files stops a write at an exact byte: with SIGXFSZ ignored as a full disk
//! does, and otherwise as a kill does.

use std::io;
use std::os::unix::process::ExitStatusExt;

use rustix::process::Signal;

use super::*;
use crate::harness::Process;

const WRITERS: [&str; 5] = [
    "run log.swf --parquet --outfile out/schedule.csv --out out",
    "compare first first --out out",
    "sweep sweep.yaml --out out",
    "gen --jobs 30 --seed 1 --out out/trace.jsonl",
    "calibrate fit caps.csv --profile nvidia-l40s-4gpu --out-dir out",
];

type Files = BTreeMap<PathBuf, Vec<u8>>;

fn desk() -> Desk {
    let desk = Desk::new();
    let sweep = "base: {traces: log.swf, until: 10m}\ngrid: {backfill: [easy, none]}";
    desk.write("sweep.yaml", sweep).write("caps.csv", include_str!("../../docs/examples/caps.csv"));
    assert!(desk.kwatt("run log.swf --until 10m --out first").status.success());
    fs::create_dir(desk.path("out")).unwrap();
    desk
}

/// All files below `folder` but the hidden ones.
fn results_in(folder: &Path) -> Files {
    let entries = fs::read_dir(folder).unwrap().map(Result::unwrap);
    let shown = entries.filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    let files = |path: PathBuf| match path.is_dir() {
        true => results_in(&path),
        false => [(path.clone(), fs::read(path).unwrap())].into(),
    };
    shown.flat_map(|entry| files(entry.path())).collect()
}

fn take_results(desk: &Desk) -> Files {
    let results = results_in(&desk.path("out"));
    fs::remove_dir_all(desk.path("out")).unwrap();
    fs::create_dir(desk.path("out")).unwrap();
    results
}

/// Runs kwatt after the shell's `preamble`, with files limited to so many blocks of 512 bytes.
fn limited(desk: &Desk, preamble: &str, blocks: usize, line: &str) -> Output {
    let script = format!("{preamble} ulimit -c 0; ulimit -f {blocks}; exec \"$0\" {line}");
    let mut shell = Command::new("/bin/sh");
    shell.env_clear().current_dir(desk.path("")).args(["-c", &script, env!("CARGO_BIN_EXE_kwatt")]);
    shell.output().unwrap()
}

#[test]
fn a_write_that_fails_or_is_killed_leaves_only_whole_files() {
    let desk = desk();
    for line in WRITERS {
        assert!(desk.kwatt(line).status.success(), "{line}");
        let whole = take_results(&desk);
        let largest = whole.values().map(Vec::len).max().unwrap();
        let assert_whole = || {
            for (path, content) in take_results(&desk) {
                assert!(whole.get(&path) == Some(&content), "{line} left {}", path.display());
            }
        };
        for blocks in [1, (largest - 1) / 512] {
            let refused = limited(&desk, "trap '' XFSZ;", blocks, line);
            assert!(matches!(refused.status.code(), Some(1 | 2)), "{line}");
            assert_says(&text(&refused.stderr), &["File too large"]);
            assert_whole();

            let killed = limited(&desk, "", blocks, line);
            assert_eq!(killed.status.signal(), Some(Signal::XFSZ.as_raw()), "{line}");
            assert_whole();
        }
    }
}

#[test]
fn the_next_writer_removes_the_draft_of_one_that_was_killed() {
    let desk = desk();
    assert!(desk.kwatt("sweep sweep.yaml --out shard").status.success());
    let scenario = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../simcluster/scenarios");
    std::os::unix::fs::symlink(scenario, desk.path("scenarios")).unwrap();
    let others = [
        "sweep --merge shard --out out",
        "run log.swf --checkpoint out/saved --out first",
        "scenario plan scenarios/smoke.yaml --out out",
    ];
    let hidden = || {
        let names = fs::read_dir(desk.path("out")).unwrap().map(|it| it.unwrap().file_name());
        names.filter(|name| name.as_encoded_bytes().starts_with(b".")).count()
    };
    for line in WRITERS.into_iter().chain(others) {
        let killed = limited(&desk, "export TMPDIR=.;", 1, line);
        assert_eq!(killed.status.signal(), Some(Signal::XFSZ.as_raw()), "{line}");
        // Some are killed at a file that lies elsewhere.
        desk.write("out/.kwatt-earlier.partial", "");
        assert!(desk.kwatt(line).status.success(), "{line}");
        assert_eq!(hidden(), 0, "{line}");
        take_results(&desk);
    }
}

#[test]
fn a_sweep_leaves_no_half_of_a_generated_trace() {
    // A sweep checks its first seed beforehand, so only the second one's trace is over the limit.
    const BLOCKS: usize = 128;
    let (desk, line) = (desk(), "sweep sweep.yaml --jobs 1 --keep-files --out out");
    desk.write(
        "sweep.yaml",
        "base: {nodes: 4, cores-per-node: 128, until: 1m, sample-interval: 1m}\n\
         gen: {mode: diurnal, sim-hours: 0.02, gpu-ratio: 0}\nseeds: [2, 3]",
    );
    let [first, second] = ["seed-2/summary.json", "seed-3/trace.jsonl"]
        .map(|name| desk.path("out/runs/0").join(name));

    let killed = limited(&desk, "", BLOCKS, line);
    assert_eq!(killed.status.signal(), Some(Signal::XFSZ.as_raw()));
    assert!(first.exists() && !second.exists());

    let refused = limited(&desk, "trap '' XFSZ;", BLOCKS, line);
    assert_says(&text(&refused.stderr), &["seed-3/trace.jsonl", "File too large"]);
    assert!(files_in(second.parent().unwrap()).is_empty());

    assert!(desk.kwatt(line).status.success());
    assert!(fs::read(second).unwrap().len() > BLOCKS * 512);
}

#[test]
fn a_run_that_fails_to_write_keeps_the_earlier_results() {
    let desk = Desk::new();
    let earlier = desk.run("log.swf --until 10m").files;
    assert!(!limited(&desk, "trap '' XFSZ;", 8, "run log.swf --out out").status.success());
    assert_eq!(files_in(&desk.path("out")), earlier);
}

#[test]
fn closed_pipes_cost_no_result() {
    let desk = desk();
    for line in WRITERS.into_iter().chain(["explain first 1", "spec render-nodes small.yaml"]) {
        assert!(desk.kwatt(line).status.success(), "{line}");
        let whole = take_results(&desk);
        let (_, closed) = io::pipe().unwrap();
        let status = desk.command(line).stdout(closed.try_clone().unwrap()).stderr(closed).status();
        assert!(status.unwrap().success() && take_results(&desk) == whole, "{line}");
    }
}

#[test]
fn a_signal_leaves_a_hidden_draft_which_the_next_writer_removes() {
    let desk = Desk::new();
    fs::create_dir(desk.path("out")).unwrap();
    let count = || fs::read_dir(desk.path("out")).unwrap().count();
    for signal in [Signal::TERM, Signal::KILL] {
        let mut endless = desk.command("gen --jobs 3000000 --seed 1 --out out/trace.jsonl");
        let mut process = Process::spawn(&mut endless, desk.path("log"));
        process.wait_for("a draft", |_| (count() > 0).then_some(()));
        process.signal(signal);
        assert_eq!(process.wait().signal(), Some(signal.as_raw()));
        assert!(results_in(&desk.path("out")).is_empty());

        assert!(desk.kwatt("gen --jobs 1 --seed 1 --out out/trace.jsonl").status.success());
        assert_eq!((count(), take_results(&desk).len()), (1, 1));
    }
}
