//! Lassen and openb traces, lists of files, and the predictions that pandas writes.

use std::fmt::Write;

use kwatt_formats::predictions::Predictions;
use kwatt_model::{Demand, Job, Span, Time};

use super::*;
use crate::harness::python;

const NODES: &str = "sn,cpu_milli,memory_mib,gpu,model\n";
const OPENB: &str = "name,cpu_milli,memory_mib,num_gpu,gpu_milli,gpu_spec,qos,pod_phase,\
                     creation_time,deletion_time,scheduled_time\n";

/// Pods that all arrive at 0 and run for 100 s, each with its thousandths of a GPU and its models.
fn openb(pods: &[(u32, &str)]) -> String {
    (0..).zip(pods).fold(OPENB.to_owned(), |mut text, (name, (share, models))| {
        writeln!(text, "p{name},1000,64,1,{share},{models},BE,Running,0,100,0").unwrap();
        text
    })
}

#[test]
fn shares_of_a_gpu_fit_device_by_device_and_keep_to_their_models() {
    let desk = Desk::new();
    let pods = openb(&[(600, "T4"), (600, "T4"), (600, "T4"), (400, "T4"), (1_000, "A10|P100")]);
    desk.write("nodes.csv", &format!("{NODES}two,8000,1024,2,T4\none,8000,1024,1,P100\n"));
    desk.write("pods.csv", &format!("{pods}waits,1000,64,0,0,,BE,Pending,0,5,\n"));
    let results = desk.run("pods.csv --cluster nodes.csv");
    assert_eq!(results.by_job("starting_time"), ["0", "0", "100", "0", "0"]);
    assert_eq!(results.by_job("node"), ["two", "two", "two", "two", "one"]);
    assert_eq!(results.figure("/input/skipped/pending"), 1.0);
    for rule in ["none", "easy", "conservative"] {
        let results = desk.run(&format!("pods.csv --cluster nodes.csv --backfill {rule}"));
        assert_eq!(results.by_job("starting_time")[..3], ["0", "0", "100"], "{rule}");
    }
}

#[test]
fn the_power_of_a_gpu_follows_its_shares() {
    let desk = Desk::new();
    desk.write("nodes.csv", &format!("{NODES}one,8000,1024,1,V100M16\n"));
    let joules = |shares: &[u32]| {
        let pods: Vec<_> = shares.iter().map(|&share| (share, "")).collect();
        desk.write("pods.csv", &openb(&pods));
        desk.run("pods.csv --cluster nodes.csv").figure("/energy/gpu_j")
    };
    let (quarter, whole) = (joules(&[250]), joules(&[1_000]));
    assert_close(joules(&[250, 750]), whole, 1e-9);
    assert!(quarter < joules(&[500]) && quarter < whole / 2.0);
}

#[test]
fn a_lassen_trace_runs_on_its_own_machine_and_clock() {
    let desk = Desk::new();
    desk.write(
        "lassen.csv",
        "num_nodes,user_script,begin_time,end_time,job_submit_time,queue,time_limit\n\
         795,run \"a,b,2019-07-01 12:10:00,2019-07-01 12:20:00,2019-07-01 12:00:00,pall,60\n\
         1,,2019-07-01 12:30:00,2019-07-01 12:31:00,2019-07-01 12:00:00,pbatch,60\n",
    );
    let ends = |flags| {
        let ends = desk.run(&format!("lassen.csv {flags}")).by_job("finish_time");
        ends.iter().map(|end| end.parse::<u64>().unwrap() - 1_562_007_600).collect::<Vec<_>>()
    };
    assert_eq!(ends(""), [60, 120]);
    assert_eq!(ends("--replay"), [1_200, 1_860]);
}

#[test]
fn more_files_than_may_be_open_at_once_make_one_run() {
    let desk = Desk::new();
    let mut list = String::new();
    for day in 0..1_000 {
        desk.write(
            &format!("{day}.csv"),
            &format!("submit_time,num_nodes,time_limit\n{day},1,1\n"),
        );
        writeln!(list, "{day}.csv").unwrap();
    }
    desk.write("list.txt", &list);
    let output = Command::new("/bin/sh")
        .args(["-c", r#"ulimit -n 32 && exec "$0" run --infile_list list.txt --nodes 1 --out out"#])
        .arg(env!("CARGO_BIN_EXE_kwatt"))
        .env_clear()
        .current_dir(desk.path(""))
        .output()
        .unwrap();
    assert_eq!(Results::of(&output, &desk.path("out")).figure("/jobs/completed"), 1_000.0);
}

#[test]
fn drawn_run_times_do_not_depend_on_the_order_of_the_rows() {
    let desk = Desk::new();
    let run_times = |rows: &str, seed| {
        desk.write("jobs.csv", &format!("job_id,submit_time,num_nodes,time_limit\n{rows}"));
        let flags = "--run_time_mode distribution --run_time_scale 0.5 --run_time_stddev 0.1";
        desk.run(&format!("jobs.csv --nodes 1 {flags} --seed {seed}")).by_job("execution_time")
    };
    let in_order = "a,0,1,100\nb,1,1,100\nc,2,1,100\n";
    assert_eq!(run_times(in_order, 1), run_times("a,0,1,100\nc,2,1,100\nb,1,1,100\n", 1));
    assert_ne!(run_times(in_order, 1), run_times(in_order, 2));
}

/// Saves the same 3,000 predictions in many ways under `good`, and under `foreign` as pickles that
/// only Python can read. Job `n` draws `n / 4` watts.
const PREDICTIONS: &str = r#"
import os, pickle
import pandas as pd, pyarrow as pa, pyarrow.parquet as pq

ids = range(2**31 - 1500, 2**31 + 1500)
plain = {job: (job - ids[0]) / 4 for job in ids}
series = pd.Series(plain)
table = pd.DataFrame({"job_array_id": list(plain), "predicted_power": list(plain.values())})
texts = table.astype({"job_array_id": str})

os.mkdir("good"); os.chdir("good")
table.to_csv("columns.csv"); series.to_csv("series.csv")
table.to_parquet("columns.parquet")
table[::-1].sample(frac=1, random_state=1).to_parquet("shuffled.parquet", row_group_size=700)
table.astype({"job_array_id": float, "predicted_power": "float32"}).to_parquet("floats.parquet")
table.astype({"job_array_id": "uint32"}).to_parquet("unsigned.parquet")
texts.set_index("job_array_id").to_parquet("index.parquet", compression="gzip")
series.rename(str).to_frame("guess").to_parquet("unnamed.parquet", data_page_version="2.0")
series.set_axis(pd.RangeIndex(ids.start, ids.stop)).to_frame("w").to_parquet("range.parquet", row_group_size=700)
pq.write_table(pa.table({"job": list(plain), "w": list(plain.values())}), "arrow.parquet")
for protocol in range(2, 6):
    pd.to_pickle(plain, f"{protocol}.pkl", protocol=protocol)
    pd.to_pickle({str(job): watts for job, watts in plain.items()}, f"{protocol}.pkl.gz", protocol=protocol)

os.mkdir("../foreign"); os.chdir("../foreign")
texts.set_index("job_array_id").to_pickle('a "table".pkl')
series.to_pickle("series.pkl")
pd.to_pickle(dict(zip(plain, series.to_numpy())), "numpy.pkl")
pd.to_pickle(plain, "old.pkl", protocol=0)
"#;

#[test]
fn predictions_are_read_as_pandas_saves_them_or_after_the_line_that_converts_them() {
    let desk = Desk::new();
    python(&desk.path(""), PREDICTIONS);
    let files = |folder| fs::read_dir(desk.path(folder)).unwrap().map(|file| file.unwrap().path());
    let conversion = |path: PathBuf| {
        let message = Predictions::read(Some(&path), None).unwrap_err().to_string();
        format!("{}\n", message.lines().last().unwrap())
    };
    python(&desk.path(""), &files("foreign").map(conversion).collect::<String>());
    let converted: Vec<_> =
        files("foreign").filter(|path| path.extension() == Some("csv".as_ref())).collect();
    assert_eq!(converted.len(), 4);

    for path in files("good").chain(converted) {
        let mut predictions = Predictions::read(Some(&path), None).unwrap();
        for number in 0..=3_000 {
            let id = ((1_u32 << 31) - 1_500 + number).to_string();
            let mut job = Job::batch(id.into(), Time::ZERO, Demand::Nodes(1), Span::ZERO, None);
            predictions.apply(&mut job);
            let watts = job.submission.and_then(|job| Some(job.prediction?.power?.0));
            assert_eq!(watts, (number < 3_000).then_some(f64::from(number) / 4.0), "{path:?}");
        }
        assert_eq!(predictions.missing().power, 1);
    }
}
