//! A few bytes that stand for more than any site has.

use super::*;

const JOBS: &str = "JobID|Submit|Elapsed|NNodes\n1|@0|5|1\n";

fn numbered(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(line).collect()
}

#[test]
fn a_conf_past_a_limit_is_refused() {
    let thousand = "NodeName=x[1-995]\n";
    let cases = [
        ("NodeName=x[0-250000]".into(), "slurm.conf:1: NodeName is"),
        ("NodeName=x1\nNodeName=y[1-250000]".into(), "slurm.conf:2: there are more nodes than"),
        (format!("NodeName=x[1-250000] Feature={}", "f".repeat(600)), "slurm.conf:1: the features"),
        (numbered(2_001, |n| format!("PartitionName=p{n}\n")), "slurm.conf:2001: there are more"),
        (
            thousand.to_owned() + &"NodeSet=s Nodes=ALL\n".repeat(10_001),
            "slurm.conf:10002: the part",
        ),
        (numbered(1_001, |n| format!("Key{n}=1 ")), "slurm.conf:1: there are more different keys"),
        ("Include gone\n".repeat(1_000), "gone: is included after the limit of 1000 files"),
        (format!("#{}\n", "-".repeat(1 << 20)).repeat(17), "slurm.conf:16: the text is over"),
    ];
    for (settings, expected) in cases {
        let error = Folder::of(JOBS, &settings).error();
        assert!(error.starts_with(expected), "{error}");
    }
}

#[test]
fn jobs_that_name_too_many_nodes_are_refused() {
    let header = "JobID|Submit|Elapsed|NNodes|NodeList|SubmitLine\n";
    let rows = numbered(30, |n| format!("{n}|@0|5|1|x[1-250000]|\n"));
    let array = "1_[1-100]|@0|0|1||sbatch -x x[1-100000] job\n";
    for (rows, line) in [(&*rows, 22), (array, 2)] {
        let error = Folder::of(&format!("{header}{rows}"), "").error();
        assert!(error.starts_with(&format!("jobs:{line}: the jobs name more nodes")), "{error}");
    }
}

#[test]
fn without_a_conf_the_partitions_of_jobs_have_a_limit() {
    let rows = numbered(2_001, |n| format!("{n}|@0|5|n1|p{n}\n"));
    let jobs = format!("JobID|Submit|Elapsed|NodeList|Partition\n{rows}");
    let error = Folder::with(&[("jobs", &jobs)]).error();
    assert_eq!(error, "dump: there are more partitions than the limit of 2000");
}

#[test]
fn reservations_that_name_too_many_nodes_are_refused() {
    let past = format!("Name|Nodes|Start|End\n{}", "r|ALL|@0|@9\n".repeat(600));
    let conf = "NodeName=n[1-20000]";
    let error = Folder::with(&[("jobs", JOBS), ("slurm.conf", conf), ("past", &past)]).error();
    assert!(error.starts_with("past:502: the reservations together name more"), "{error}");
}

#[test]
fn a_total_that_overflows_is_named() {
    for (column, value) in [("ReqMem", "9000Pn"), ("AllocGRES", "gpu:4000000000")] {
        let jobs = format!("JobID|Submit|Elapsed|NNodes|{column}\n1|@0|5|2|{value}");
        let error = Folder::of(&jobs, "").error();
        assert!(error.starts_with(&format!("jobs:2: {column} is")), "{error}");
    }
}

#[test]
fn no_job_runs_for_over_ten_years() {
    let error = Folder::of("JobID|Submit|Elapsed|NNodes\n1|@0|3654-00:00:00|1", "").error();
    assert!(error.starts_with("jobs:2: Elapsed is") && error.ends_with("ten years"), "{error}");
}
