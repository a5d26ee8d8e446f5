use kwatt_model::slurm::{Condition, Dependency, JobNumber, Underway};

use super::*;

const JOBS: &str = "JobID|Partition|State|Submit|Start|End|NNodes
1|cpu|COMPLETED|@0|@10|@50|1
2|cpu|COMPLETED|@5|@120|@130|1
3|cpu|COMPLETED|@20|@30|@160|2
4|cpu|CANCELLED|@40|None|@110|1
5|cpu|CANCELLED|@40|None|@60|1
6|cpu|COMPLETED|@90|@300|@310|1
7|gpu|COMPLETED|@150|@160|@400|1
8|cpu|COMPLETED|@150|@250|@260|1";

fn window(from: i64, until: i64) -> Options {
    Options { sim_start: Some(at(from)), sim_end: Some(at(until)), ..Options::default() }
}

#[test]
fn a_warm_start_has_what_ran_and_waited() {
    let dump = Folder::of(JOBS, "").open_with(&window(100, 200)).unwrap();
    assert_eq!((job_ids(&dump), dump.start()), ("3 2 4 6 7".into(), at(100)));
    let found = each(&dump, |job, slurm| (job.submit, job.work.cpu, slurm.underway));
    assert_eq!(
        found[..2],
        [(at(100), secs(60), Some(Underway { since: at(30) })), (at(5), secs(10), None)]
    );
    let past = dump.site().past.iter().map(|run| (run.held.nodes, run.from, run.until));
    assert!(past.eq([(1, at(10), at(50)), (2, at(30), at(100))]));
    assert_eq!(skipped(&dump), [("after sim_end", 1), ("before sim_start", 2)]);
}

#[test]
fn a_cold_start_has_only_what_started_in_the_window() {
    let options = Options { warm_start: Some(false), ..window(100, 200) };
    let dump = Folder::of(JOBS, "").open_with(&options).unwrap();
    assert_eq!((job_ids(&dump), dump.start(), dump.site().past.len()), ("2 7".into(), at(100), 0));
}

#[test]
fn partitions_and_a_count_narrow_the_jobs() {
    let options =
        Options { partitions: vec!["cpu".into()], max_jobs: Some(3), ..Options::default() };
    let dump = Folder::of(JOBS, "").open_with(&options).unwrap();
    assert_eq!(job_ids(&dump), "1 2 3");
    assert_eq!(skipped(&dump), [("beyond --max-jobs", 4), ("partition not considered", 1)]);
}

#[test]
fn no_job_waits_for_an_attempt_beyond_the_count() {
    let jobs = "JobID|State|Submit|Start|Elapsed|NNodes|SubmitLine
1|NODE_FAIL|@0|@0|600|1|sbatch x
2|COMPLETED|@10|@1800|60|1|sbatch -d afterok:1 x
1|COMPLETED|@600|@720|600|1|sbatch x";
    let options = Options { max_jobs: Some(2), ..Options::default() };
    let dump = Folder::of(jobs, "").open_with(&options).unwrap();
    let on_its_end = Dependency::On(JobNumber { job: 1, task: None }, Condition::Ended);
    assert_eq!(
        each(&dump, |_, slurm| (slurm.is_retried, slurm.dependencies.to_vec())),
        [(false, vec![]), (false, vec![on_its_end])]
    );
}

#[test]
fn a_choice_that_leaves_no_job_is_named() {
    let error = |options| Folder::of(JOBS, "").open_with(&options).unwrap_err();
    assert_eq!(
        error(window(500, 600)),
        "dump: the window is empty: no job starts from sim_start 2024-01-01T00:08:20 until sim_end \
         2024-01-01T00:10:00; the record is from 2024-01-01T00:00:00 to 2024-01-01T00:06:40"
    );
    assert!(error(window(2, 1)).contains("sim_end 2024-01-01T00:00:01 is before sim_start"));
    assert_eq!(
        error(Options { partitions: vec!["big".into()], ..Options::default() }),
        r#"dump: considered_partitions ("big") excludes every job; the jobs are in "cpu", "gpu""#
    );
    let elsewhere = Folder::of(&JOBS.replace("pu|", "|"), "").error();
    assert!(elsewhere.starts_with("dump: every job is in an unknown partition"), "{elsewhere}");
}
