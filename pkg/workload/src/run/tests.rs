use kwatt_model::{Job, Work};
use serde_json::{Value, json};

use super::*;
use crate::plan::tests::{batch, in_gang, plan, pod, tag};

fn at(seconds: i64) -> Span {
    Span::from_secs(seconds)
}

fn run_of(options: Value, jobs: Vec<Job>) -> Run {
    Run::new(Arc::new(plan(options, jobs)))
}

fn creates(run: &mut Run, seconds: i64) -> Vec<usize> {
    run.release(at(seconds));
    std::iter::from_fn(|| run.take_create()).collect()
}

fn see(run: &mut Run, pod: usize, seconds: i64, phase: PodPhase) -> Vec<usize> {
    let node = if phase == PodPhase::Unschedulable { "" } else { "n" };
    let seen =
        Sighting { name: "p", uid: "u", node, tier_label: None, phase, is_marked_complete: false };
    run.observe(pod, at(seconds), seen).to_vec()
}

fn states(run: &Run) -> Vec<PodState> {
    (0..run.plan.pods.len()).map(|pod| run.progress.pod(pod).state).collect()
}

fn lone(count: i64) -> Vec<Job> {
    (0..count)
        .map(|id| pod(&id.to_string(), 0, |_, template| template.workload_id.clear()))
        .collect()
}

#[test]
fn each_way_to_end_is_told_apart() {
    let mut run = run_of(json!({}), lone(6));
    assert_eq!(creates(&mut run, 0).len(), 6);
    run.created(0, at(1), Answer::Refused);
    (1..6).for_each(|pod| _ = see(&mut run, pod, 2, PodPhase::Running));
    see(&mut run, 1, 3, PodPhase::Terminating);
    see(&mut run, 2, 3, PodPhase::Ended);
    [3, 4].into_iter().for_each(|pod| run.finish_work(pod, at(4), Usage::default()));
    run.confirm(3, at(9), false);
    run.lose(4, at(5), Failure::PodDeleted);
    assert_eq!(run.progress.ended, None);
    run.abort(at(10));
    let failures =
        [Failure::CreateRejected, Failure::PodDeleted, Failure::PodFailed, Failure::PatchFailed];
    assert_eq!(states(&run)[..4], failures.map(PodState::Failed));
    assert_eq!(states(&run)[4..], [PodState::Completed, PodState::Incomplete]);
    assert_eq!((run.progress.ended, run.progress.longest_lag), (Some(at(10)), at(5)));
}

#[test]
fn creations_keep_to_their_limit_and_are_tried_again() {
    let mut run = run_of(json!({"maxCreatesPerTick": 2}), lone(3));
    assert_eq!(creates(&mut run, 0), [0, 1]);
    run.created(1, at(0), Answer::TryAgain);
    assert_eq!(run.next_release(), Some(at(1)));
    assert_eq!(creates(&mut run, 1), [1, 2]);
    assert_eq!(run.lag(at(7)), at(7));
}

#[test]
fn a_gang_is_held_until_it_is_whole_and_the_stall_is_reported_once() {
    let mut run =
        run_of(json!({"stallReport": "60s"}), vec![pod("a", 0, in_gang), pod("b", 0, in_gang)]);
    creates(&mut run, 0);
    assert_eq!(see(&mut run, 0, 0, PodPhase::Running), [0_usize; 0]);
    see(&mut run, 1, 0, PodPhase::Unschedulable);
    run.forget_events(usize::MAX);
    (1..=9).for_each(|step| run.check_stalls(at(10 * step), |_| None));
    assert!(run.is_held(0) && run.progress.is_stalled);
    assert_eq!(run.progress.tally(&run.plan, at(90)).stalled, 1);

    assert_eq!(see(&mut run, 1, 95, PodPhase::Running), [0, 1]);
    run.check_stalls(at(100), |_| Some(Usage { left: Work::default(), ..Usage::default() }));
    let stalls = run.progress.events.iter().filter_map(|event| match event.kind {
        EventKind::Stalled(why, _) => Some((true, why)),
        EventKind::Resumed(why, _) => Some((false, why)),
        _ => None,
    });
    let (gang, all) = (Stall::GangIncomplete, Stall::AllBlocked);
    assert_eq!(
        stalls.collect::<Vec<_>>(),
        [(true, gang), (true, all), (false, gang), (false, all)]
    );
}

#[test]
fn a_batch_job_waits_for_the_gang_before_it() {
    let jobs = vec![
        batch("1", 0, Demand::Cores(9)),
        batch("2", 0, Demand::Nodes(2)),
        batch("3", 0, Demand::Nodes(9)),
    ];
    let mut run = run_of(json!({}), jobs);
    assert_eq!(creates(&mut run, 0), [0, 1]);
    see(&mut run, 0, 1, PodPhase::Running);
    assert_eq!(run.next_release(), None);
    see(&mut run, 1, 2, PodPhase::Running);
    assert_eq!(creates(&mut run, 2), [2]);
    assert_eq!(run.progress.job_state(&run.plan, 2), PodState::Failed(Failure::NeverFits));
}

#[test]
fn a_resumed_run_creates_again_only_what_it_has_not_seen() {
    let mut run = run_of(json!({}), lone(2));
    creates(&mut run, 0);
    see(&mut run, 0, 1, PodPhase::Running);
    let mut resumed = Run::resume(run.plan.clone(), run.progress.clone(), at(1));
    assert_eq!(creates(&mut resumed, 1), [1]);
    let tag = tag(&run.plan, 0, 0);
    assert_eq!([resumed.claim(&tag, "u"), resumed.claim(&tag, "twin")], [Some(0), None]);
}
