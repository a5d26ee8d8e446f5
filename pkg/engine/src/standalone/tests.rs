mod budget;
mod grid;
mod policy;
mod recorded;
mod shutdown;
mod site;
mod stepping;

use std::collections::BTreeMap;
use std::convert::Infallible;

use kwatt_model::{
    Celsius, Cores, Demand, Draw, Gang, Intent, JobKey, NodeId, PodRequest, Resources, Series,
    Span, Text, WaitReason, Watts, Work,
};
use kwatt_physics::{Hardware, ThrottleBand};
use kwatt_sched::{Backfill, Priority};
use proptest::prelude::*;
use proptest::sample::select;

use super::*;
use crate::testing::*;
use crate::{Cap, ClusterSnapshot, JobSnapshot, Ledger, PowerState, QueueAware};

#[derive(Debug, Clone, PartialEq)]
struct Departure {
    fate: String,
    /// Why, if it was cancelled or rejected.
    reason: String,
    job: Job,
    run: Option<JobSnapshot>,
    story: Story,
}

#[derive(Debug, Clone, Default, PartialEq)]
struct Log {
    jobs: BTreeMap<Text, Departure>,
    sample_every: Option<Span>,
    sampled: Time,
    samples: Vec<ClusterSnapshot>,
    /// Each with its time, its job and the free nodes.
    events: Vec<String>,
}

impl Observer for Log {
    type Error = Infallible;

    fn job(&mut self, record: JobRecord<'_>) -> Result<(), Infallible> {
        let fate = format!("{:?}", record.fate).split('(').take(1).collect();
        let reason = match record.fate {
            Fate::Cancelled(reason) => reason.into(),
            Fate::Rejected(reason) => reason.to_string(),
            _ => String::new(),
        };
        let (job, run, story) = (record.job.clone(), record.run.cloned(), record.story.clone());
        let earlier = self.jobs.insert(job.id.clone(), Departure { fate, reason, job, run, story });
        assert_eq!(earlier, None, "{} left twice", record.job.id);
        Ok(())
    }

    fn next_sample(&self) -> Option<Time> {
        Some(self.sampled + self.sample_every?)
    }

    fn sample(&mut self, cluster: &ClusterSnapshot) -> Result<(), Infallible> {
        self.sampled = cluster.time;
        self.samples.push(cluster.clone());
        Ok(())
    }

    fn wants_events(&self) -> bool {
        true
    }

    fn event(&mut self, event: Event<'_>) -> Result<(), Infallible> {
        let change = match event.change {
            Change::Submitted => "submitted",
            Change::Waits(reason) => reason.name(),
            Change::Takes(_) => "takes",
            Change::Frees(_) => "frees",
        };
        let (time, id) = (event.time.offset(), &event.job.id);
        self.events.push(format!("{time} {id} {change} {}", event.free_nodes));
        Ok(())
    }
}

impl Log {
    /// Each job's fate, with its start and end in seconds.
    fn story(&self) -> Vec<String> {
        let seconds = |time: Time| time.offset().as_secs();
        let tell = |(id, Departure { fate, run, .. }): (&Text, &Departure)| match run {
            Some(run) => format!("{id} {fate} {}-{}", seconds(run.started), seconds(run.time)),
            None => format!("{id} {fate}"),
        };
        self.jobs.iter().map(tell).collect()
    }

    /// The reason and the seconds of each of a job's spells of waiting.
    fn waits(&self, id: &str) -> Vec<(WaitReason, f64)> {
        let Story { waits, left, .. } = &self.jobs[id].story;
        waits.spells(*left).map(|(_, length, reason)| (reason, length.as_secs())).collect()
    }

    fn joules(&self, id: &str) -> f64 {
        self.jobs[id].run.as_ref().unwrap().energy.total().0
    }

    #[track_caller]
    fn assert_adds_up(&self, world: &World) {
        let mut nodes = Ledger::default();
        (0..).map_while(|id| world.node(NodeId(id))).for_each(|node| nodes += node.meter.energy);
        let runs = self.jobs.values().filter_map(|job| job.run.as_ref());
        assert_adds_up(runs.map(|run| run.energy.total()).sum(), nodes, world.cluster().energy);
    }
}

type Failure = Box<dyn std::error::Error>;

fn trace(jobs: &[Job]) -> impl Iterator<Item = Result<Job, Failure>> {
    jobs.iter().cloned().map(Ok)
}

fn replay(
    hosts: &[Host],
    settings: &Settings,
    jobs: &[Job],
    sample_every: Option<Span>,
) -> (World, Log) {
    let mut log = Log { sample_every, sampled: settings.start, ..Log::default() };
    (simulate(hosts, settings, trace(jobs), &mut log).unwrap(), log)
}

fn settings(backfill: Backfill) -> Settings {
    Settings::new(Rules { backfill, priority: Priority::Fcfs })
}

fn batch(id: &str, submit: i64, nodes: u32, run_time: i64, limit: i64) -> Job {
    let (run_time, limit) = (Span::from_secs(run_time), Some(Span::from_secs(limit)));
    Job::batch(id.into(), Time::from_secs(submit), Demand::Nodes(nodes), run_time, limit)
}

fn pod(id: &str, submit: i64, cores: u32, gpus: u32, work: Work) -> Job {
    let resources = Resources { cores: Cores::whole(cores), gpus, ..Resources::default() };
    let gpu_resource = if gpus > 0 { GPU } else { "" }.into();
    let demand =
        Demand::Pod(Box::new(PodRequest { resources, gpu_resource, ..PodRequest::default() }));
    Job { demand, work, limit: None, ..batch(id, submit, 0, 0, 0) }
}

/// Values by the second from which they hold.
fn series(steps: &[(i64, f64)]) -> Arc<Series> {
    Arc::new(Series::new(steps.iter().map(|&(from, value)| (Time::from_secs(from), Some(value)))))
}

fn cpu_work(seconds: i64) -> Work {
    Work { cpu: Span::from_secs(seconds), gpu: Span::ZERO }
}

#[test]
fn rejected_jobs_block_nobody_and_do_not_stretch_the_run() {
    let jobs = [batch("a", 0, 2, 10, 10), batch("b", 1, 1, 50, 20), batch("c", 900, 2, 10, 10)];
    let (world, log) = replay(&[host(0)], &settings(Backfill::None), &jobs, None);
    assert_eq!(log.story(), ["a Rejected", "b Killed 1-21", "c Rejected"]);
    assert_eq!(world.now(), Time::from_secs(21));
}

#[test]
fn a_run_fails_before_its_clock_overflows() {
    let century = 100 * 365 * 86_400;
    let jobs: Vec<_> = (0..51).map(|id| batch(&id.to_string(), 0, 1, century, century)).collect();
    let run =
        |jobs| simulate(&[host(0)], &settings(Backfill::None), trace(jobs), &mut Log::default());
    assert_eq!(run(&jobs[..50]).unwrap().now(), Time::from_secs(50 * century));
    assert!(run(&jobs).unwrap_err().to_string().contains("over 5,000 years"));
}

#[test]
fn a_run_that_is_cut_off_reports_every_job() {
    let jobs = [
        batch("a", 0, 1, 30, 30),
        batch("b", 0, 1, 30, 30),
        batch("c", 0, 1, 30, 30),
        batch("d", 99, 1, 1, 1),
    ];
    let cut = Settings { until: Time::from_secs(40), ..settings(Backfill::Easy) };
    let (world, log) = replay(&[host(0)], &cut, &jobs, None);
    assert_eq!(
        log.story(),
        ["a Completed 0-30", "b Unfinished 30-40", "c Unfinished", "d Unfinished"]
    );
    assert_close(world.cluster().energy.jobs.0, 420.0 * 40.0);
}

#[test]
fn a_fixed_cap_holds_from_the_start_and_stretches_a_job_past_its_limit() {
    let lagging = altered(host(2), |hardware| hardware.cpu.cap.settling = Span::from_secs(60));
    let caps = Caps { cpu: Some(Cap::Power(Watts(250.0))), gpu: Some(Cap::Share(0.5)) };
    let capped = Settings { caps, ..settings(Backfill::Easy) };
    let (world, log) = replay(&[lagging], &capped, &[batch("a", 0, 1, 100, 100)], None);
    assert_close(world.cluster().peak_power.0, 250.0 + 2.0 * 150.0);
    assert_eq!(log.jobs["a"].fate, "Completed");
    assert!(world.now() > Time::from_secs(150), "{:?}", log.story());
}

#[test]
fn events_a_microsecond_apart_are_one_instant() {
    let ends_late = Work { cpu: Span::from_secs(10) + Span::MICROSECOND, gpu: Span::ZERO };
    let jobs = [
        pod("a", 0, 8, 0, cpu_work(10)),
        pod("b", 0, 8, 0, ends_late),
        pod("large", 1, 16, 0, cpu_work(5)),
        pod("small", 2, 8, 0, cpu_work(5)),
    ];
    let (_, log) = replay(&[host(0)], &settings(Backfill::FirstFit), &jobs, None);
    assert_eq!(
        log.story()[2..],
        ["large Completed 10.000001-15.000001", "small Completed 15.000001-20.000001"]
    );
}

#[test]
fn the_queue_aware_policy_opens_a_node_at_its_next_decision() {
    let policy = QueueAware { base_share: 0.0, jobs_per_node: 1.0, ..QueueAware::default() };
    let managed =
        Settings { policy: PowerPolicy::QueueAware(policy), ..settings(Backfill::FirstFit) };
    let urgent = |id| Job { intent: Intent::PERFORMANCE, ..pod(id, 400, 16, 0, cpu_work(1_000)) };
    let (_, log) = replay(&[host(0), host(0)], &managed, &[urgent("a"), urgent("b")], None);
    assert_eq!(log.story(), ["a Completed 400-1400", "b Completed 600-1600"]);
}

#[test]
fn the_head_waits_for_resources_and_those_behind_it_for_their_turn() {
    use WaitReason::{Priority as Turn, Resources as Room};
    let nodes = |(id, submit, length)| batch(id, submit, 1, length, length);
    let pods = |(id, submit, length)| pod(id, submit, 16, 0, cpu_work(length));
    let jobs = [("a", 0, 10), ("b", 1, 8), ("c", 2, 3)];
    let cases = [
        (Backfill::Easy, Priority::Fcfs, vec![(Room, 9.0)], vec![(Turn, 8.0), (Room, 8.0)]),
        (
            Backfill::None,
            Priority::Sjf,
            vec![(Room, 1.0), (Turn, 8.0), (Room, 3.0)],
            vec![(Room, 8.0)],
        ),
        (Backfill::FirstFit, Priority::Fcfs, vec![(Room, 9.0)], vec![(Room, 16.0)]),
    ];
    for (backfill, priority, b, c) in cases {
        for jobs in [jobs.map(nodes), jobs.map(pods)] {
            let (_, log) =
                replay(&[host(0)], &Settings::new(Rules { backfill, priority }), &jobs, None);
            assert_eq!(["a", "b", "c"].map(|id| log.waits(id)), [vec![], b.clone(), c.clone()]);
        }
    }
}

#[test]
fn a_gang_waits_for_its_members_and_then_for_room() {
    let member = |id, submit| {
        let mut member = pod(id, submit, 8, 0, cpu_work(1));
        if let Demand::Pod(request) = &mut member.demand {
            request.gang = Some(Gang { id: 0, size: 2 });
        }
        member
    };
    let jobs = [pod("a", 0, 16, 0, cpu_work(10)), member("b", 1), member("c", 4)];
    let (_, log) = replay(&[host(0)], &settings(Backfill::FirstFit), &jobs, None);
    assert_eq!(log.waits("b"), [(WaitReason::Dependency, 3.0), (WaitReason::Resources, 6.0)]);
}

#[test]
fn a_run_ends_when_no_job_can_get_further() {
    let overheated = altered(host(1), |hardware| {
        hardware.gpu.thermal.throttle =
            Some(ThrottleBand { start: Celsius(1.0), full: Celsius(2.0) });
    });
    let mut lone_member = pod("b", 0, 1, 0, cpu_work(1));
    if let Demand::Pod(request) = &mut lone_member.demand {
        request.gang = Some(Gang { id: 0, size: 2 });
    }
    let jobs = [pod("a", 0, 1, 1, Work { gpu: Span::from_secs(1), ..cpu_work(1) }), lone_member];
    let managed = Settings {
        policy: PowerPolicy::QueueAware(QueueAware::default()),
        ..settings(Backfill::FirstFit)
    };
    let (_, log) = replay(&[overheated], &managed, &jobs, None);
    assert_eq!([&log.jobs["a"].fate, &log.jobs["b"].fate], ["Stalled", "Stalled"]);
}

fn any_settings() -> impl Strategy<Value = Settings> {
    let queue_aware =
        QueueAware { jobs_per_node: 2.0, interval: Span::from_secs(20), ..QueueAware::default() };
    let policies = vec![
        PowerPolicy::None,
        PowerPolicy::Static { performance_share: 0.5 },
        PowerPolicy::QueueAware(queue_aware),
    ];
    let cap = || prop::option::of((0.3..1.0).prop_map(Cap::Share));
    let until = prop_oneof![3 => Just(Time::NEVER), 1 => (1..200_i64).prop_map(Time::from_secs)];
    (select(&Backfill::ALL[..]), select(&Priority::ALL[..]), select(policies), cap(), cap(), until)
        .prop_map(|(backfill, priority, policy, cpu, gpu, until)| Settings {
            policy,
            caps: Caps { cpu, gpu },
            until,
            start: Time::from_secs(10),
            ..Settings::new(Rules { backfill, priority })
        })
}

/// Jobs that all ask for nodes, all for cores, or are all pods.
fn any_trace() -> impl Strategy<Value = Vec<Job>> {
    let job =
        (0..100_i64, 1..40_u32, 0..3_u32, 1..60_i64, 1..60_i64, any_behaviour(), any::<bool>());
    let job = (job, prop::option::weighted(0.3, (0.0..2_000.0).prop_map(Watts)));
    (0..3, prop::collection::vec(job, 1..20)).prop_map(|(kind, mut jobs)| {
        jobs.sort_by_key(|(job, _)| job.0);
        let build = |(index, ((submit, size, gpus, first, second, behaviour, urgent), watts)): (
            usize,
            (_, Option<Watts>),
        )| {
            let id = index.to_string();
            let whole_nodes = batch(&id, submit, 1 + size / 12, first, second);
            let work = Work { gpu: Span::from_secs(second * i64::from(gpus)), ..cpu_work(first) };
            let job = match kind {
                0 => whole_nodes,
                1 => Job { demand: Demand::Cores(size), ..whole_nodes },
                _ => pod(&id, submit, 1 + size / 3, gpus, work),
            };
            Job {
                behaviour,
                draw: watts.map_or(Draw::Modelled, Draw::Recorded),
                recorded_start: Some(Time::from_secs(submit + second / 2)),
                intent: if urgent { Intent::PERFORMANCE } else { Intent::STANDARD },
                ..job
            }
        };
        jobs.into_iter().enumerate().map(build).collect()
    })
}

proptest! {
    #![proptest_config(seeded(96))]

    #[test]
    fn every_job_leaves_once_nothing_is_oversubscribed_and_the_ledger_adds_up(
        hosts in any_hosts(),
        settings in any_settings(),
        jobs in any_trace(),
    ) {
        let (world, log) = replay(&hosts, &settings, &jobs, None);
        prop_assert_eq!(log.jobs.len(), jobs.len());
        for job in &jobs {
            let Departure { fate, run, story, .. } = &log.jobs[&job.id];
            prop_assert!(settings.until != Time::NEVER || !["Unfinished", "Stalled"].contains(&&**fate));
            if let Some(run) = run {
                let waited = story.waits.totals(story.left).into_iter().fold(Span::ZERO, |a, b| a + b);
                prop_assert!(run.started >= job.submit);
                prop_assert_eq!(waited, run.started - job.submit);
            }
        }

        let runs: Vec<_> = log.jobs.values().filter_map(|job| job.run.as_ref()).collect();
        for instant in runs.iter().map(|run| run.started) {
            let mut held = vec![Resources::default(); hosts.len()];
            for run in runs.iter().filter(|run| (run.started..run.time).contains(&instant)) {
                for (node, share) in run.placement.shares() {
                    held[node.index()] += Resources { cores: share.cores, gpus: share.gpus, ..Resources::default() };
                }
            }
            prop_assert!(held.iter().zip(&hosts).all(|(held, host)| held.fits_in(host.node.allocatable)));
        }

        log.assert_adds_up(&world);
    }

    #[test]
    fn sampling_changes_no_result(
        hosts in any_hosts(),
        settings in any_settings(),
        jobs in any_trace(),
        every in 1_000..9_000_i64,
    ) {
        let (world, log) = replay(&hosts, &settings, &jobs, None);
        let (sampled_world, sampled) = replay(&hosts, &settings, &jobs, Some(Span::from_millis(every)));
        prop_assert!(sampled.next_sample() > Some(world.now()));
        prop_assert_eq!((sampled.jobs, sampled_world.cluster()), (log.jobs, world.cluster()));
    }
}
