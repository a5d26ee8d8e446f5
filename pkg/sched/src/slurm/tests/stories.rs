use kwatt_model::slurm::{
    Association, Condition, Dependency, Limits, NodeTraits, Outage, OutageKind, Period,
    PreemptMode, Preemption, PreemptionOrder, Qos, Reservation, Switches, Throughput, Tres,
    Underway, Withdrawal,
};
use kwatt_model::{Ending, Memory, Tasks, WaitReason as Why};

use super::*;
use crate::Start;

fn seconds(seconds: i64) -> Span {
    Span::from_secs(seconds)
}

fn tasks(submit: i64, count: u32, change: impl FnOnce(&mut Tasks)) -> Job {
    let memory = Memory::PerCore(Bytes::new(GIB));
    let mut tasks =
        Tasks { count, cores: 1, nodes: None, most_per_node: None, memory, gpus_per_node: 0 };
    change(&mut tasks);
    Job { demand: Demand::Tasks(Box::new(tasks)), ..job(submit, 1, 100, 100) }
}

fn qos(name: &str, change: impl FnOnce(&mut Qos)) -> Qos {
    let mut qos = Qos { name: name.into(), ..Qos::default() };
    change(&mut qos);
    qos
}

fn in_qos(job: Job, name: &str) -> Job {
    job.with(|it| it.qos = name.into())
}

fn most_nodes(nodes: u64) -> Limits {
    Limits { tres: Tres { nodes: Some(nodes), ..Tres::default() }, ..Limits::default() }
}

fn reserved(nodes: Range<u32>, period: Period) -> Site {
    let reservations = vec![Reservation { name: "course".into(), nodes: ids(nodes), period }];
    Site { reservations, ..prompt_site() }
}

fn with_outage(node: u32, from: i64, until: Time, kind: OutageKind) -> Site {
    Site {
        outages: vec![Outage { node: NodeId(node), from: at(from), until, kind }],
        ..prompt_site()
    }
}

#[test]
fn backfill_protects_every_job_ahead() {
    let jobs = [job(0, 3, 100, 100), job(1, 2, 100, 100), job(1, 4, 50, 50)];
    let start_of_last = |limit| {
        let all = [&jobs[..], &[job(2, 1, limit, limit)]].concat();
        play(4, prompt_site(), &all)[3].start().unwrap()
    };
    assert_eq!(start_of_last(150), 2, "on the node that the second job leaves");
    assert_eq!(start_of_last(300), 250, "it would delay the third");
    let told = play(4, prompt_site(), &jobs);
    assert_eq!(told[1].reasons(), [Why::Resources]);
    assert_eq!(told[2].reasons(), [Why::Priority, Why::Resources]);
}

#[test]
fn backfill_looks_only_as_far_as_its_depth_window_and_throughput() {
    let jobs = [job(0, 3, 100, 100), job(1, 4, 10, 10), job(1, 4, 10, 10), job(1, 1, 5, 5)];
    let start_under = |change: fn(&mut Timers), jobs: &[Job]| {
        let mut site = prompt_site();
        change(&mut site.timers);
        play(4, site, jobs).last().unwrap().start().unwrap()
    };
    assert_eq!(start_under(|_| {}, &jobs), 1);
    assert_eq!(start_under(|it| it.backfill_interval = None, &jobs), 120);
    assert_eq!(start_under(|it| it.backfill_depth = 2, &jobs), 120);
    let slow = |it: &mut Timers| {
        let (slice, pause, longest) = (seconds(1), seconds(1), seconds(4));
        it.throughput = Some(Throughput { jobs_per_second: 1.0, slice, pause, longest });
    };
    assert_eq!(start_under(slow, &jobs), 120, "two slices try two jobs");

    let long = [job(0, 3, 100, 100), job(1, 4, 10, 10), job(1, 1, 500, 500)];
    assert_eq!(start_under(|_| {}, &long), 110);
    assert_eq!(start_under(|it| it.window = seconds(60), &long), 1, "the wide job has no slot");
}

#[test]
fn the_main_loop_waits_out_its_delay_and_the_seed_moves_the_timers() {
    let timers = Timers { full_interval: None, backfill_interval: None, ..Timers::default() };
    let jobs = [0, 1, 2, 4, 20].map(|submit| job(submit, 1, 60, 60));
    assert_eq!(starts(&play(8, Site { timers, ..Site::default() }, &jobs)), [0, 3, 3, 6, 20]);

    let jobs = [job(0, 1, 900, 900), job(1, 2, 60, 60), job(100, 1, 60, 60)];
    let backfilled = |seed| {
        let mut slurm = SlurmScheduler::new(&cluster(2), Arc::default(), SLURM, Time::ZERO, seed);
        drive(&mut slurm, &jobs)[2].start().unwrap()
    };
    let times: std::collections::BTreeSet<_> = (0..20).map(backfilled).collect();
    assert!(times.len() > 5 && times.iter().all(|time| (100..130).contains(time)), "{times:?}");
}

#[test]
fn nodes_come_from_the_shortest_run_that_is_long_enough() {
    // Leaves 0-2, 4-5 and 7-10 free.
    let pin = |node: u32| job(0, 1, 99, 99).with(|it| it.only_nodes = [NodeId(node)].into());
    let nodes_for = |count, site| play(11, site, &[pin(3), pin(6), job(1, count, 9, 9)])[2].nodes();
    assert_eq!(nodes_for(2, prompt_site()), [4, 5]);
    assert_eq!(nodes_for(3, prompt_site()), [0, 1, 2]);
    assert_eq!(nodes_for(5, prompt_site()), [4, 7, 8, 9, 10]);
    let weight = |node| NodeTraits { weight: u32::from(node < 9), features: Vec::new() };
    assert_eq!(
        nodes_for(2, Site { nodes: (0..11).map(weight).collect(), ..prompt_site() }),
        [9, 10]
    );
}

#[test]
fn a_blocked_partition_keeps_its_nodes_from_the_others() {
    let urgent = Partition { tier: 2, ..partition("urgent", 0..2) };
    let partitions = vec![partition("all", 0..3), urgent, partition("apart", 3..4)];
    let mut site = Site { partitions, ..prompt_site() };
    site.timers.backfill_interval = None;
    let jobs = [
        job(0, 1, 50, 50).on("urgent"),
        job(1, 2, 10, 10).on("all"),
        job(1, 2, 10, 10).on("urgent"),
        job(1, 1, 10, 10).on("all,apart"),
    ];
    let told = play(4, site, &jobs);
    assert_eq!(starts(&told), [0, 60, 50, 1]);
    assert_eq!(told[3].nodes(), [3]);
}

#[test]
fn a_job_that_can_never_start_is_turned_away_with_the_cause() {
    let qos = vec![qos("small", |it| it.each_user = most_nodes(1))];
    let site = Site { partitions: vec![partition("debug", 0..2)], qos, ..prompt_site() };
    let jobs = [
        job(0, 5, 1, 1),
        job(0, 3, 1, 1).on("debug"),
        job(0, 1, 1, 1).with(|it| it.features = ["ib".into()].into()),
        in_qos(job(0, 2, 1, 1), "small"),
    ];
    let causes: Vec<_> = play(4, site, &jobs).into_iter().filter_map(|it| it.rejection).collect();
    assert_eq!(
        causes,
        [
            "it asks for 5 nodes and the cluster has 4",
            "it does not fit on the 2 nodes of partition \"debug\" that it may use",
            "it does not fit on the 0 nodes of the cluster that it may use",
            "it asks for more than a limit of its QOS allows",
        ]
    );
}

#[test]
fn a_job_over_a_limit_blocks_nobody() {
    let one = Limits { running: Some(1), ..Limits::default() };
    let associations = vec![
        Association { account: "lab".into(), group: most_nodes(2), ..Association::default() },
        Association {
            account: "few".into(),
            each_user: Limits { submitted: Some(1), ..Limits::default() },
            ..Association::default()
        },
    ];
    let site =
        Site { qos: vec![qos("debug", |it| it.each_user = one)], associations, ..prompt_site() };
    let jobs = [
        in_qos(job(0, 1, 10, 10).of("ann", "x"), "debug"),
        in_qos(job(0, 1, 10, 10).of("ann", "x"), "debug"),
        in_qos(job(0, 1, 10, 10).of("bob", "x"), "debug"),
        job(0, 2, 20, 20).of("ann", "lab"),
        job(0, 1, 20, 20).of("bob", "lab"),
        job(0, 1, 30, 30).of("ann", "few"),
        job(0, 1, 30, 30).of("ann", "few"),
    ];
    let told = play(8, site, &jobs);
    assert_eq!(starts(&told), [0, 10, 0, 0, 20, 0, 30]);
    assert_eq!(told[1].reasons(), [Why::QosLimit]);
    assert_eq!(told[4].reasons(), [Why::AssociationLimit]);
    assert_eq!(told[6].reasons(), [Why::AssociationLimit]);
}

#[test]
fn a_job_with_a_higher_submit_limit_makes_no_room_for_one_with_a_lower() {
    let most = |jobs| Limits { submitted: Some(jobs), ..Limits::default() };
    let few = Association { account: "few".into(), each_user: most(1), ..Association::default() };
    let wide = qos("wide", |it| it.each_user = most(10));
    let site = Site { qos: vec![wide], associations: vec![few], ..prompt_site() };
    let jobs = [job(0, 1, 100, 100), in_qos(job(10, 1, 20, 20), "wide"), job(20, 1, 10, 10)];
    assert_eq!(starts(&play(4, site, &jobs.map(|job| job.of("ann", "few")))), [0, 10, 100]);
}

#[test]
fn a_shared_node_counts_once_towards_a_limit() {
    let site = Site { qos: vec![qos("condo", |it| it.group = most_nodes(1))], ..prompt_site() };
    let told = play(4, site, &[3, 3, 3].map(|cores| in_qos(tasks(0, cores, |_| {}), "condo")));
    assert_eq!(starts(&told), [0, 0, 100]);
    assert_eq!((told[0].nodes(), told[2].reasons()), (told[1].nodes(), vec![Why::QosLimit]));
}

#[test]
fn tasks_take_the_fewest_nodes_and_the_tightest() {
    let jobs = [
        tasks(0, 5, |_| {}),
        tasks(0, 4, |_| {}),
        tasks(0, 3, |_| {}),
        tasks(0, 1, |it| it.memory = Memory::PerNode(Bytes::new(30 * GIB))),
        tasks(0, 12, |_| {}),
        tasks(0, 2, |it| (it.nodes, it.gpus_per_node) = (Some(2), 2)),
        tasks(0, 1, |it| it.gpus_per_node = 1),
    ];
    let told = play(5, prompt_site(), &jobs);
    let nodes: Vec<_> = told.iter().map(Told::nodes).collect();
    assert_eq!(nodes[..6], [vec![0], vec![1], vec![0], vec![2], vec![1, 3], vec![2, 4]]);
    assert_eq!(starts(&told), [0, 0, 0, 0, 0, 0, 100], "free cores and free GPUs are apart");
}

#[test]
fn dependencies_wait_for_the_right_ending() {
    let after = |parent, condition| {
        let on = Dependency::On(JobNumber { job: parent, task: None }, condition);
        job(0, 1, 5, 5).with(|it| it.dependencies = [on].into())
    };
    let jobs = [
        job(0, 1, 10, 10).with(|it| it.begin = Some(at(7))),
        Job { ending: Ending::Failed, ..job(0, 1, 20, 20) },
        after(0, Condition::Started),
        after(0, Condition::Succeeded),
        after(0, Condition::Failed),
        after(1, Condition::Succeeded),
        after(1, Condition::Failed),
        after(1, Condition::Ended),
        after(99, Condition::Succeeded),
    ];
    let told = play(8, prompt_site(), &jobs);
    assert!((7..=8).contains(&told[2].start().unwrap()));
    assert_eq!(starts(&told)[3..], [17, -1, -1, 20, 20, 0]);
    assert_eq!([told[0].reasons(), told[5].reasons()], [[Why::BeginTime], [Why::Dependency]]);

    let single = job(0, 1, 5, 5).with(|it| it.dependencies = [Dependency::Singleton].into());
    let jobs = [single.clone(), single.clone().of("bob", ""), single];
    assert_eq!(starts(&play(8, prompt_site(), &jobs)), [0, 0, 5]);
}

#[test]
fn a_job_that_waits_in_vain_does_not_keep_the_run_going() {
    let site = reserved(0..1, Period::Planned { from: at(50_000_000), until: at(60_000_000) });
    let parent = Dependency::On(JobNumber { job: 0, task: None }, Condition::Failed);
    let jobs = [job(0, 1, 9, 9), job(0, 1, 9, 9).with(|it| it.dependencies = [parent].into())];
    let mut slurm = scheduler(2, site, SLURM);
    assert_eq!(starts(&drive(&mut slurm, &jobs)), [0, -1]);
    assert!(slurm.usage.last_tick() < at(60));
}

#[test]
fn an_array_keeps_to_its_throttle_and_can_be_waited_for_whole() {
    let array = JobNumber { job: 50, task: None };
    let task = |task| {
        let number = JobNumber { task: Some(task), ..array };
        job(0, 1, 10, 10).with(|it| (it.number, it.array_limit) = (number, Some(2)))
    };
    let last = job(0, 1, 1, 1)
        .with(|it| it.dependencies = [Dependency::On(array, Condition::Succeeded)].into());
    let told = play(8, prompt_site(), &(0..5).map(task).chain([last]).collect::<Vec<_>>());
    assert_eq!(starts(&told), [0, 0, 10, 10, 20, 30]);
    assert_eq!(told[4].reasons(), [Why::ArrayLimit]);
}

#[test]
fn a_withdrawn_job_leaves_whether_it_waits_or_runs() {
    let until =
        |job: Job, time| job.with(|it| it.withdrawal = Some(Withdrawal::Cancelled(at(time))));
    let jobs = [
        until(job(0, 1, 99, 99), 30),
        until(job(0, 2, 99, 99), 10),
        job(0, 1, 500, 9),
        job(11, 2, 9, 9),
    ];
    let told = play(2, prompt_site(), &jobs);
    assert_eq!(starts(&told), [0, -1, 10, 30]);
    assert_eq!([told[0].mishaps[0].0, told[1].mishaps[0].0], [30, 10]);
}

#[test]
fn a_reservation_is_drained_for_and_kept_for_its_jobs() {
    let (from, until) = (at(100), at(200));
    let jobs = [
        job(0, 2, 150, 150),
        job(0, 2, 50, 50).with(|it| it.reservation = "course".into()),
        job(0, 2, 60, 60),
    ];
    let told = play(3, reserved(0..2, Period::Planned { from, until }), &jobs);
    assert_eq!(starts(&told), [200, 100, 0]);
    assert_eq!([told[0].reasons(), told[1].reasons()], [[Why::Reservation]; 2]);

    let told = play(3, reserved(0..2, Period::Impromptu { from, until }), &jobs);
    assert_eq!(starts(&told), [0, 150, 200]);

    let sliding = Period::Sliding { lead: seconds(100), length: seconds(1_000) };
    let told = play(
        2,
        reserved(0..1, sliding),
        &[job(0, 1, 150, 150), job(0, 1, 150, 9), job(0, 1, 60, 60)],
    );
    assert_eq!(starts(&told), [0, 150, 0]);
}

#[test]
fn a_drained_node_finishes_its_job_and_takes_its_blade_with_it() {
    let jobs = [job(0, 1, 50, 50), job(20, 4, 9, 9), job(20, 3, 9, 9)];
    let site = with_outage(0, 10, at(100), OutageKind::Drain);
    let told = play(4, site.clone(), &jobs);
    assert_eq!((starts(&told), told[0].mishaps.len()), (vec![0, 100, 20], 0));
    assert_eq!(told[1].reasons(), [Why::NodesDown]);
    assert_eq!(starts(&play(4, Site { blade_size: Some(2), ..site }, &jobs)), [0, 100, 109]);
}

#[test]
fn a_job_on_a_down_node_gets_a_spare_or_shrinks() {
    let mishap = |nodes, width| {
        let site = with_outage(0, 10, Time::NEVER, OutageKind::Down);
        play(nodes, site, &[job(0, width, 50, 50)]).remove(0).mishaps
    };
    let on = |nodes: &[u32]| {
        let mut placement = Placement::default();
        nodes.iter().for_each(|node| placement.push(NodeId(*node), Cores::whole(8), 2));
        Start::new(JobKey(0), placement)
    };
    assert_eq!(mishap(3, 2), [(10, Decision::Move(on(&[2, 1])))]);
    assert_eq!(mishap(2, 2), [(10, Decision::Shrink { rest: on(&[1]), lost: NodeId(0) })]);
    assert_eq!(mishap(1, 1), [(10, Decision::Shrink { rest: on(&[]), lost: NodeId(0) })]);
}

#[test]
fn a_warm_start_keeps_nodes_and_limits_from_the_real_start() {
    let underway = job(0, 1, 100, 30).with(|it| {
        (it.underway, it.recorded_nodes) = (Some(Underway { since: at(-70) }), [NodeId(1)].into());
    });
    let told =
        play(2, prompt_site(), &[underway, job(0, 2, 9, 9), job(0, 1, 50, 50), job(0, 1, 20, 20)]);
    assert_eq!((starts(&told), told[0].nodes()), (vec![0, 30, 39, 0], vec![1]));
}

#[test]
fn a_small_job_holds_out_for_one_rack() {
    let pin =
        |node: u32, time| job(0, 1, time, time).with(|it| it.only_nodes = [NodeId(node)].into());
    let start_with = |patience| {
        let switches = Some(Switches { rack_size: 2, most_nodes: 2, patience: seconds(patience) });
        let told =
            play(4, Site { switches, ..prompt_site() }, &[pin(0, 90), pin(3, 50), job(0, 2, 9, 9)]);
        assert_eq!(told[2].reasons(), [Why::Switches]);
        (told[2].start().unwrap(), told[2].nodes())
    };
    assert_eq!(start_with(20), (20, vec![1, 2]));
    assert_eq!(start_with(80), (50, vec![2, 3]));
}

fn preempting(mode: PreemptMode, grace: i64) -> Site {
    let preemption = Preemption { order: PreemptionOrder::Qos, mode, requeue_delay: seconds(120) };
    let ranked =
        |name, priority| qos(name, |it| (it.priority, it.grace) = (priority, seconds(grace)));
    let qos = vec![ranked("low", 1), ranked("mid", 2), ranked("high", 3)];
    Site { qos, preemption: Some(preemption), ..prompt_site() }
}

#[test]
fn preemption_ends_as_few_of_the_lowest_jobs_as_will_do() {
    let running = [(1, "low"), (1, "low"), (2, "low"), (4, "low"), (6, "mid"), (2, "high")];
    let victims = |nodes| {
        let mut jobs = running.map(|(nodes, qos)| in_qos(job(0, nodes, 900, 900), qos)).to_vec();
        jobs.push(in_qos(job(5, nodes, 9, 9), "high"));
        let told = play(16, preempting(PreemptMode::Cancel, 0), &jobs);
        let hit: Vec<_> = (0..6).filter(|job| !told[*job].mishaps.is_empty()).collect();
        assert_eq!(told[6].start() == Some(5), !hit.is_empty());
        hit
    };
    assert_eq!(victims(1), [0]);
    assert_eq!(victims(2), [2]);
    assert_eq!(victims(3), [3]);
    assert_eq!(victims(6), [2, 3]);
    assert_eq!(victims(10), [3, 4]);
    assert_eq!(victims(15), [0_usize; 0]);
}

#[test]
fn a_requeued_job_has_its_grace_and_starts_again_after_the_delay() {
    let jobs = [in_qos(job(0, 2, 900, 900), "low"), in_qos(job(5, 1, 9, 9), "high")];
    let told = play(2, preempting(PreemptMode::Requeue, 30), &jobs);
    assert_eq!(
        told[0].mishaps,
        [(35, Decision::Stop(JobKey(0), Stop::Requeued { by: "1".into() }))]
    );
    assert_eq!(starts(&told), [155, 35]);

    let mut site = preempting(PreemptMode::Requeue, 0);
    site.qos[2].preempts = vec!["mid".into()];
    assert_eq!(starts(&play(2, site, &jobs)), [0, 900], "the list leaves the low job out");
}

#[test]
fn backfill_preempts_only_on_nodes_that_are_not_promised() {
    let start_of_last = |limit| {
        let jobs = [job(0, 1, 900, 900), job(0, 1, 100, 100), job(1, 2, 9, 9), job(2, 1, limit, 9)];
        let jobs: Vec<_> = (jobs.into_iter().zip(["low", "high", "mid", "mid"]))
            .map(|(job, qos)| in_qos(job, qos))
            .collect();
        play(2, preempting(PreemptMode::Cancel, 0), &jobs)[3].start().unwrap()
    };
    assert_eq!(start_of_last(50), 2);
    assert_eq!(start_of_last(2_000), 109, "only once the wide job has had its turn");
}

#[test]
fn jobs_that_can_be_preempted_do_not_take_the_nodes_that_were_freed() {
    let jobs = [job(0, 1, 900, 900), job(1, 1, 900, 900), job(2, 1, 9, 9)];
    let jobs: Vec<_> =
        jobs.into_iter().zip(["low", "low", "high"]).map(|(job, qos)| in_qos(job, qos)).collect();
    let told = play(1, preempting(PreemptMode::Requeue, 200), &jobs);
    assert_eq!(starts(&told), [1_111, 211, 202]);
}

#[test]
fn a_job_stops_waiting_for_down_nodes_once_they_are_back() {
    let jobs = [job(0, 1, 100, 100), job(20, 4, 9, 9), job(20, 4, 9, 9)];
    let site = with_outage(3, 10, at(50), OutageKind::Drain);
    assert_eq!(play(4, site, &jobs)[2].reasons(), [Why::NodesDown, Why::Priority, Why::Resources]);
}

#[test]
fn a_dependency_waits_for_the_last_attempt() {
    let number = JobNumber { job: 50, task: Some(0) };
    let attempt = |submit| job(submit, 1, 10, 10).with(|it| it.number = number);
    let first = Job { ending: Ending::Failed, ..attempt(0).with(|it| it.is_retried = true) };
    let after = job(0, 1, 1, 1)
        .with(|it| it.dependencies = [Dependency::On(number, Condition::Succeeded)].into());
    let start_with = |next| starts(&play(4, prompt_site(), &[first.clone(), after.clone(), next]));
    assert_eq!(start_with(attempt(30)), [0, 40, 30]);
    assert_eq!(start_with(attempt(5)), [0, 15, 5]);
}

#[test]
fn limits_count_the_nodes_that_a_job_really_gets() {
    let two_nodes = qos("condo", |it| it.group = most_nodes(2));
    let site = Site { qos: vec![two_nodes], ..prompt_site() };
    let filler = tasks(0, 15, |it| it.nodes = Some(3));
    let told = play(3, site, &[filler, in_qos(tasks(1, 9, |_| {}), "condo")]);
    assert_eq!(starts(&told), [0, 100], "its tasks would be spread over three");

    let mut nodes = cluster(3);
    nodes[0].cores = Cores::whole(2);
    let cores = Limits { tres: Tres { cores: Some(10), ..Tres::default() }, ..Limits::default() };
    let site = Site { qos: vec![qos("few", |it| it.group = cores)], ..prompt_site() };
    let mut slurm = SlurmScheduler::new(&nodes, Arc::new(site), SLURM, Time::ZERO, 0);
    let limited = in_qos(job(0, 1, 10, 10), "few");
    let jobs = [job(0, 1, 500, 500), limited.clone(), limited];
    assert_eq!(starts(&drive(&mut slurm, &jobs)), [0, 0, 10], "two large nodes have 16 cores");
}
