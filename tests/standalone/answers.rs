//! `kwatt explain`, the comparison with recorded starts, `shares.csv` and `jobs.parquet`.

use super::*;
use crate::harness::python;

/// Two nodes. Job 2 waits for job 1's nodes, and the array behind it.
const SACCT: &str = "\
JobID|JobName|User|Account|Partition|QOS|Submit|Start|End|State|NNodes|Timelimit|ConsumedEnergyRaw
1|größe|ann|physics|batch|normal|2026-07-01T09:00:00|2026-07-01T09:00:01|2026-07-01T09:10:01|COMPLETED|2|00:20:00|480000
2|mesh|bo|biology|batch|normal|2026-07-01T09:01:00|2026-07-01T09:12:00|2026-07-01T09:17:00|FAILED|2|00:20:00|180000
3_0|scan|ann|physics|batch|normal|2026-07-01T09:02:00|2026-07-01T09:17:00|2026-07-01T09:18:00|COMPLETED|1|00:20:00|12000
3_1|scan|ann|physics|batch|normal|2026-07-01T09:02:00|2026-07-01T09:17:00|2026-07-01T09:19:00|CANCELLED by 7|1|00:20:00|
4|typo|bo|biology|batch|normal|2026-07-01T09:03:00|None|2026-07-01T09:04:00|CANCELLED by 8|1|00:20:00|
";
const SITE: &str = "sacct.txt --nodes 2 --timezone Europe/Berlin --priority multifactor";

impl Desk {
    /// What `kwatt explain` says of a job of the last run.
    #[track_caller]
    fn explain(&self, id: &str) -> String {
        let output = self.kwatt(&format!("explain out {id}"));
        assert!(output.status.success(), "{}", text(&output.stderr));
        text(&output.stdout)
    }
}

#[test]
fn every_job_of_any_run_has_reasons_for_its_whole_wait_and_a_story() {
    let desk = Desk::new();
    desk.write("sacct.txt", SACCT);
    for line in ["log.swf", "log.swf --backfill slurm", "pods.jsonl --cluster small.yaml", SITE] {
        let run = desk.run(line);
        let mut all_waits = 0.0;
        for job in run.table("jobs.csv") {
            let is_reason = |column: &str| column.starts_with("wait_") && column.ends_with("_s");
            let reasons = job.iter().filter(|(column, _)| is_reason(column));
            let waited: f64 = reasons.map(|(_, cell)| cell.parse::<f64>().unwrap()).sum();
            if let Ok(wait) = job["waiting_time"].parse() {
                assert_close(waited, wait, 1e-9);
            }
            all_waits += waited;
            assert_says(&desk.explain(&job["job_id"]), &[&job["request"], "Started", "Ended"]);
        }
        let totals = run.summary()["wait_reasons_s"].as_object().unwrap().clone();
        assert_close(totals.values().filter_map(Value::as_f64).sum(), all_waits, 1e-9);
    }
}

#[test]
fn explain_names_a_job_that_the_run_lacks() {
    let desk = Desk::new();
    desk.run("log.swf");
    let unknown = desk.kwatt("explain out 99");
    assert_eq!(unknown.status.code(), Some(1));
    assert_says(&text(&unknown.stderr), &["jobs.csv: there is no job \"99\""]);
}

#[test]
fn a_site_is_compared_with_its_record_and_explained_in_its_own_terms() {
    let desk = Desk::new();
    let run = desk.write("sacct.txt", SACCT).run(SITE);
    assert_says(&run.stdout, &["5 read = 5 kept + 0 dropped", "4 jobs compared", "FairShare"]);
    assert_eq!(run.figure("/recorded/recorded/mean_wait_s"), (1.0 + 660.0 + 900.0 + 900.0) / 4.0);
    assert_close(run.figure("/recorded/simulated/mean_wait_s"), run.figure("/mean_wait_s"), 1e-9);
    assert_eq!(run.figure("/job_power/recorded"), 3.0);
    assert!(!run.summary()["warnings"].to_string().contains("job \""), "{}", run.stderr);

    let shares = run.table("shares.csv");
    let factor = |user| &shares.iter().find(|row| row["User"] == user).unwrap()["FairShare"];
    assert!(factor("bo") > factor("ann"), "{shares:?}");

    let story = ["2026-07-01 09:01:00 CEST", "before its recorded start", "mean of 600.0 W"];
    assert_says(&desk.explain("2"), &story);
    assert_says(&desk.explain("3"), &["2 tasks", "3_0", "3_1"]);
    assert_says(&desk.explain("4"), &["Started    never", "cancelled"]);
}

#[test]
fn pandas_reads_the_parquet_table_with_its_types() {
    let desk = Desk::new();
    desk.write("sacct.txt", SACCT);
    let [first, second] = ["out", "again"].map(|out| {
        let output = desk.kwatt(&format!("run {SITE} --parquet --out {out}"));
        assert!(output.status.success(), "{}", text(&output.stderr));
        fs::read(desk.path(out).join("jobs.parquet")).unwrap()
    });
    assert!(first == second);

    let script = r#"
import pandas, pyarrow.parquet
jobs = pandas.read_parquet("out/jobs.parquet").set_index("jid")
table = pandas.read_csv("out/jobs.csv", dtype={"job_id": str}).set_index("job_id").loc[jobs.index]
assert ((jobs.start - jobs.submit).dt.total_seconds() - table.waiting_time).abs().max() < 1e-6
assert (jobs.node_power - jobs.true_node_power).abs().max() < 1e-6
print(pyarrow.parquet.read_metadata("out/jobs.parquet").metadata[b"kwatt.schema"].decode())
print(*jobs.sort_index().state, jobs.cancel.sum(), jobs.true_node_power.isna().sum())
job = jobs.loc["1"]
print(ascii(job["name"]), job.true_job_start, job.runtime, job.true_node_power)
print(len(job.assigned_nodes), [step["nodes"] for step in job.node_timeline])
print("resources" in [spell["reason"] for spell in jobs.wait_history["2"]])
"#;
    let expected = r"kwatt.jobs/v1
COMPLETED FAILED COMPLETED CANCELLED 1 1
'gr\xf6\xdfe' 2026-07-01 07:00:01+00:00 600.0 400.0
2 [2, 0]
True
";
    assert_eq!(python(desk.0.path(), script), expected);
}
