//! Runs under a power budget. A node idles at 80 W, and a job adds 340 W.

use kwatt_model::Behaviour;
use kwatt_model::WaitReason::{PowerBudget, Priority as Turn};
use kwatt_model::slurm::{Outage, OutageKind, PreemptMode, Submission, Underway};

use super::shutdown::{sleeper, sleepy};
use super::site::{low_then_high, preempting};
use super::stepping::assert_saving_changes_nothing;
use super::*;

fn within(mode: BudgetMode, steps: &[(i64, f64)], settings: Settings) -> Settings {
    Settings { budget: Some(Budget { watts: series(steps), mode }), ..settings }
}

fn delayed(backfill: Backfill, steps: &[(i64, f64)]) -> Settings {
    within(BudgetMode::Delay, steps, settings(backfill))
}

#[test]
fn jobs_wait_for_power_under_every_scheduler() {
    let nodes = ["a", "b", "c"].map(|id| batch(id, 0, 1, 10, 10));
    let pods = ["a", "b", "c"].map(|id| pod(id, 0, 16, 0, cpu_work(10)));
    for backfill in [Backfill::None, Backfill::FirstFit, Backfill::Easy, Backfill::Conservative] {
        for (site, jobs) in [(None, &nodes), (Some(Arc::default()), &nodes), (None, &pods)] {
            let settings = Settings { site, ..delayed(backfill, &[(0, 3.0 * 80.0 + 2.0 * 340.0)]) };
            let (world, log) = replay(&vec![host(0); 3], &settings, jobs, None);
            assert_eq!(log.story(), ["a Completed 0-10", "b Completed 0-10", "c Completed 10-20"]);
            assert_eq!(log.waits("c"), [(PowerBudget, 10.0)]);
            assert_close(world.cluster().peak_power.0, 920.0);
        }
    }
}

#[test]
fn power_is_kept_for_a_gpu_that_cannot_go_down_to_its_lowest_cap() {
    let behaviour = Behaviour { cpu_utilization: 0.0, ..responding_as("training") };
    let work = Work { cpu: Span::ZERO, gpu: Span::from_secs(60) };
    let jobs = ["a", "b"].map(|id| Job { behaviour, ..pod(id, 0, 1, 1, work) });
    let settings = within(BudgetMode::Cap, &[(0, 280.0)], settings(Backfill::FirstFit));
    let (world, log) = replay(&[measured_host(2)], &settings, &jobs, None);
    assert_eq!(log.waits("b")[0].0, PowerBudget);
    assert!(world.cluster().peak_power <= Watts(280.0));
}

#[test]
fn backfill_keeps_power_for_the_first_job_that_lacks_it() {
    let run = |backfill, limit| {
        let jobs =
            [batch("a", 0, 1, 100, 100), batch("b", 1, 2, 10, 10), batch("c", 2, 1, limit, limit)];
        replay(&vec![host(0); 8], &delayed(backfill, &[(0, 8.0 * 80.0 + 700.0)]), &jobs, None).1
    };
    assert_eq!(run(Backfill::Easy, 98).story()[1..], ["b Completed 100-110", "c Completed 2-100"]);
    assert_eq!(
        run(Backfill::Easy, 99).story()[1..],
        ["b Completed 100-110", "c Completed 110-209"]
    );
    assert_eq!(run(Backfill::Easy, 99).waits("c"), [(Turn, 98.0), (PowerBudget, 10.0)]);
    assert_eq!(run(Backfill::FirstFit, 99).story()[1], "b Completed 101-111");
}

#[test]
fn a_job_does_not_start_if_it_would_run_into_a_lower_budget() {
    let jobs = [batch("long", 0, 1, 150, 150), batch("short", 0, 1, 100, 100)];
    let settings = delayed(Backfill::Easy, &[(0, 2_000.0), (100, 200.0), (300, 2_000.0)]);
    let (world, log) = replay(&[host(0), host(0)], &settings, &jobs, None);
    assert_eq!(log.story(), ["long Completed 300-450", "short Completed 0-100"]);
    assert_eq!(world.strain().time_over_budget, Span::ZERO);
}

#[test]
fn a_job_that_waits_for_a_higher_budget_keeps_no_nodes_idle() {
    let jobs = [batch("long", 0, 2, 1_500, 1_500), batch("short", 1, 1, 10, 10)];
    for backfill in [Backfill::Easy, Backfill::Conservative, Backfill::Slurm] {
        let settings = delayed(backfill, &[(0, 2_000.0), (1_000, 200.0), (3_000, 2_000.0)]);
        let (_, log) = replay(&[host(0), host(0)], &settings, &jobs, None);
        let start = |id: &str| log.jobs[id].run.as_ref().unwrap().started.offset().as_secs();
        assert!(start("short") < 100.0 && start("long") >= 3_000.0, "{:?}", log.story());
    }
}

#[test]
fn nobody_is_preempted_for_a_job_that_would_have_no_power() {
    let steps = [(0, 2_000.0), (110, 100.0), (300, 2_000.0)];
    let site = Some(Arc::new(preempting(PreemptMode::Cancel)));
    let [low, high] = low_then_high();
    let high = Job { limit: Some(Span::from_secs(500)), ..high };
    let settings = Settings { site, ..delayed(Backfill::Easy, &steps) };
    let (_, log) = replay(&[host(0)], &settings, &[low, high], None);
    assert_eq!(log.story(), ["a Completed 0-100", "b Completed 300-350"]);
}

#[test]
fn a_job_that_can_never_have_its_power_is_rejected_and_blocks_nobody() {
    let jobs = [batch("a", 0, 2, 10, 10), batch("b", 0, 1, 10, 10)];
    let (_, log) =
        replay(&[host(0), host(0)], &delayed(Backfill::None, &[(0, 600.0)]), &jobs, None);
    assert_eq!(log.story(), ["a Rejected", "b Completed 0-10"]);
    assert!(log.jobs["a"].reason.contains("power budget"));

    let too_long = [batch("a", 0, 1, 500, 500)];
    let (world, log) = replay(
        &[host(0)],
        &delayed(Backfill::Easy, &[(0, 600.0), (100, 50.0), (130, 90.0)]),
        &too_long,
        None,
    );
    assert_eq!(
        (log.story(), world.strain().time_over_budget),
        (vec!["a Rejected".into()], Span::from_secs(30))
    );
}

#[test]
fn the_jobs_of_a_warm_start_count_before_any_other_starts() {
    let underway = Some(Underway { since: Time::ZERO });
    let submission = Some(Box::new(Submission { underway, ..Submission::default() }));
    let jobs = [Job { submission, ..batch("a", 0, 1, 10, 10) }, batch("b", 0, 1, 10, 10)];
    let settings =
        Settings { site: Some(Arc::default()), ..delayed(Backfill::Easy, &[(0, 600.0)]) };
    let (_, log) = replay(&[host(0), host(0)], &settings, &jobs, None);
    assert_eq!(log.story(), ["a Completed 0-10", "b Completed 10-20"]);
}

#[test]
fn a_pod_finds_the_one_node_that_the_budget_allows() {
    let hungry = altered(host(0), |hardware| hardware.cpu.peak = Watts(2_000.0));
    let jobs = [pod("a", 0, 16, 0, cpu_work(10))];
    let (_, log) =
        replay(&[hungry, host(0)], &delayed(Backfill::FirstFit, &[(0, 600.0)]), &jobs, None);
    assert_eq!(log.story(), ["a Completed 0-10"]);
}

#[test]
fn nodes_that_are_off_leave_their_power_to_jobs() {
    let settings = within(BudgetMode::Delay, &[(0, 440.0)], sleepy(Backfill::Easy, 20, 0));
    let (world, log) = replay(&vec![sleeper(); 4], &settings, &[batch("a", 0, 1, 10, 10)], None);
    assert_eq!(log.story(), ["a Completed 60-70"]);
    assert_close(world.cluster().peak_power.0, 420.0 + 3.0 * 5.0);
}

#[test]
fn caps_fill_the_budget_follow_it_and_hold_jobs_back_only_at_their_lowest() {
    let jobs = ["a", "b"].map(|id| batch(id, 0, 1, 100, 100));
    let capped = |steps: &[(i64, f64)]| {
        let settings = within(BudgetMode::Cap, steps, settings(Backfill::Easy));
        replay(&[host(0), host(0)], &settings, &jobs, Some(Span::from_secs(40)))
    };
    let (world, log) = capped(&[(0, 600.0), (50, 400.0), (100, 5_000.0)]);
    for (sample, expected) in log.samples.iter().zip([600.0, 400.0, 840.0]) {
        assert!((expected - 2.5..=expected + 1e-6).contains(&sample.power.total().0), "{sample:?}");
    }
    assert!(log.waits("b").is_empty() && world.now() > Time::from_secs(130));

    // At the lowest clock a job adds 84 W.
    assert_eq!(capped(&[(0, 320.0)]).1.waits("b")[0].0, PowerBudget);
}

/// Settings with sleep and a budget that is given in shares of what jobs can add.
fn any_study() -> impl Strategy<Value = (Vec<Host>, Settings, Vec<Job>)> {
    let shutdown = prop::option::of((0..40_i64, 0..2_u32));
    let steps = prop::collection::vec((1..150_i64, 0.0..1.0_f64), 1..5);
    let study = (shutdown, steps, select(&BudgetMode::ALL[..]), any::<[bool; 4]>());
    (any_hosts(), any_settings(), any_trace(), study).prop_map(
        |(hosts, mut settings, mut jobs, study)| {
            let (shutdown, lengths, mode, [is_lifted, has_outage, has_kills, is_dump]) = study;
            let without_lags = |host| {
                altered(host, |Hardware { cpu, gpu, .. }| {
                    (cpu.ramp, cpu.cap.settling, gpu.cap.settling) = Default::default();
                    (cpu.thermal.throttle, gpu.thermal.throttle) = (None, None);
                })
            };
            let hosts: Vec<_> = hosts.into_iter().map(without_lags).collect();
            let sum = |of: fn(&Hardware) -> Watts| {
                hosts.iter().map(|host| of(&host.hardware).0).sum::<f64>()
            };
            let (least, most) =
                (sum(|it| it.sleep().switching_off.power), sum(Hardware::installed_power));
            let mut steps = Vec::new();
            let end = lengths.iter().fold(0, |from, (length, share)| {
                steps.push((from, least + share * (most - least)));
                from + length
            });
            steps.extend(is_lifted.then_some((end, 1e6)));

            settings.until = Time::NEVER;
            settings.shutdown = shutdown
                .map(|(after, keep_warm)| Shutdown { after: Span::from_secs(after), keep_warm });
            settings.grid.carbon = Some(series(&[(0, 100.0), (70, 400.0)]));
            let (from, until) = (Time::from_secs(40), Time::from_secs(90));
            let outages = vec![Outage { node: NodeId(0), from, until, kind: OutageKind::Drain }];
            settings.site = has_outage.then(|| Arc::new(Site { outages, ..Site::default() }));
            // Only a Slurm dump has recorded power, and its jobs all do the same kind of work.
            for Job { draw, behaviour, .. } in &mut jobs {
                if is_dump {
                    *behaviour = Behaviour {
                        cpu_utilization: behaviour.cpu_utilization,
                        ..Behaviour::FULL_LOAD
                    };
                } else {
                    *draw = Draw::Modelled;
                }
            }
            for job in jobs.iter_mut().filter(|_| has_kills) {
                (job.has_hard_limit, job.limit) = (true, Some(job.work.run_time().scaled(0.9)));
            }
            (hosts, within(mode, &steps, settings), jobs)
        },
    )
}

proptest! {
    #![proptest_config(seeded(std::env::var("KWATT_CASES").map_or(400, |it| it.parse().unwrap())))]

    #[test]
    fn a_feasible_budget_is_never_exceeded_every_job_finishes_and_the_ledger_adds_up(
        (hosts, settings, jobs) in any_study(),
    ) {
        let (world, log) = replay(&hosts, &settings, &jobs, Some(Span::from_millis(1_700)));
        prop_assert_eq!(world.strain().time_over_budget, Span::ZERO);
        for sample in log.samples.iter().filter(|sample| sample.time <= world.now()) {
            prop_assert!(sample.power.total() <= sample.budget.unwrap() * (1.0 + 1e-9));
        }

        let is_lifted = settings.budget.as_ref().unwrap().watts.at(Time::from_secs(9_999)) == Some(1e6);
        let (_, free) = replay(&hosts, &Settings { budget: None, ..settings.clone() }, &jobs, None);
        for (id, Departure { fate, reason, .. }) in &log.jobs {
            let is_unaffordable = reason.contains("power budget") && !is_lifted;
            let [ran, runs_freely] = [fate, &free.jobs[id].fate].map(|it| it == "Completed" || it == "Killed");
            prop_assert!(ran || fate == "Rejected" && (is_unaffordable || !runs_freely), "{id} {fate}");
        }

        log.assert_adds_up(&world);
        let runs = log.jobs.values().filter_map(|job| job.run.as_ref());
        let carbon: f64 = runs.map(|run| run.footprint.carbon.0).sum();
        prop_assert!(carbon <= world.cluster().footprint.carbon.0 * (1.0 + 1e-9));
    }
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn a_study_can_be_saved_and_restored((hosts, settings, jobs) in any_study(), stride in 2..12_u64) {
        assert_saving_changes_nothing(&hosts, &settings, &jobs, stride);
    }
}
