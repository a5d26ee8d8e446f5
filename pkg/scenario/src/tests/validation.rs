//! The rules of the file.

use super::*;

/// Each line of the scenario that has a comment breaks a rule, and no other does. The
/// comment is how its violation begins.
fn assert_violations(lab: &Lab) {
    let (text, violations) = (lab.read("trial.yaml"), lab.validate().unwrap_err());
    let comments = text.lines().zip(1..).filter_map(|(line, number)| {
        Some(format!("trial.yaml:{number}: {}", line.split_once(" # ")?.1))
    });
    let comments: Vec<_> = comments.collect();
    assert_eq!(violations.lines().count(), comments.len(), "{violations}");
    for (violation, comment) in violations.lines().zip(comments) {
        assert!(violation.starts_with(&comment), "{violation}\ndoes not start with\n{comment}");
    }
}

#[test]
fn every_violation_is_listed_with_its_place() {
    let lab = Lab::new("");
    lab.write("trial.yaml", include_str!("violations.yaml"));
    lab.write("values.yaml", "controllerManager:\n  env:\n    FACILITY_X: 1\n");
    assert_violations(&lab);
}

#[test]
fn a_workload_has_one_origin_that_gives_jobs() {
    for rest in [
        "workload: {} # workload must have exactly one of\n",
        "workload: {jobs: [], trace: x} # workload must have exactly one of\n",
        "workload: {jobs: []} # workload has 0 jobs\n",
        "workload: {trace: lost.jsonl} # workload.trace is \"lost.jsonl\", which is no file\n",
        "workload:
  jobs: # workload.jobs has 4000000000000 pods
    - {name: a, count: 2000000, pods: 2000000, requests: {cpu: 1}, runtime: 1s}\n",
        "workload:
  generate:
    workloadgen:
      seed: 1 # workload.generate.workloadgen.seed is an unknown key
      jobs: many # workload.generate.workloadgen.jobs has an invalid value 'many'
      mode: [] # workload.generate.workloadgen.mode is a list\n",
    ] {
        assert_violations(&Lab::new(rest));
    }
}

#[test]
fn a_drain_has_a_limit() {
    assert!(Lab::new(&JOBS.replace("drain: 4m", "drain: 30d")).validate().is_ok());
    assert_violations(&Lab::new(&JOBS.replace("drain: 4m", r#"drain: 31d # drain is "31d""#)));
}

#[test]
fn what_is_no_scenario_is_one_violation() {
    let lab = Lab::new("");
    for text in ["", "[]", "a: [", "a: 1\na: 2"] {
        lab.write("trial.yaml", text);
        assert_eq!(lab.validate().unwrap_err().lines().count(), 1, "{text}");
    }
}

#[test]
fn paths_are_found_above_the_file_or_only_in_the_repository_that_is_given() {
    let lab = Lab::new(JOBS);
    lab.write("a/b/trial.yaml", &lab.read("trial.yaml"));
    let cluster_file = |repo: Option<&str>| {
        let repo = repo.map(|repo| lab.path(repo));
        let valid = validate(&lab.path("a/b/trial.yaml"), repo.as_deref(), &Variables::default());
        valid.ok().map(|valid| lab.relative(&valid.cluster_file.to_string_lossy()))
    };
    assert_eq!(cluster_file(None).unwrap(), "small.yaml");
    assert_eq!(cluster_file(Some("a")), None);
    lab.write("a/b/small.yaml", CLUSTER);
    assert_eq!(cluster_file(None).unwrap(), "a/b/small.yaml");
    assert_eq!(cluster_file(Some("")).unwrap(), "small.yaml");
}
