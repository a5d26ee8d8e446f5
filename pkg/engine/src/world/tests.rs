mod controls;
mod responses;
mod twins;

use kwatt_model::{
    Behaviour, Cores, CpuClass, GpuClass, GpuSharing, Joules, Placement, Span, Work,
};
use proptest::prelude::*;

use super::*;
use crate::testing::*;

const NODE: NodeId = NodeId(0);
const FULL: &Behaviour = &Behaviour::FULL_LOAD;

fn world_of(hosts: &[Host]) -> World {
    let mut world = World::new(Time::ZERO, Facility::default());
    for host in hosts {
        world.add_node(host);
    }
    world
}

fn work(cpu: i64, gpu: i64) -> Work {
    Work { cpu: Span::from_secs(cpu), gpu: Span::from_secs(gpu) }
}

fn start(world: &mut World, key: u32, work: Work, behaviour: &Behaviour, cores: u32, gpus: u32) {
    world
        .start_job(JobKey(key), work, behaviour, Placement::on(NODE, Cores::whole(cores), gpus))
        .unwrap();
}

fn advance(world: &mut World, seconds: i64) -> Vec<JobSnapshot> {
    let mut finished = Vec::new();
    world.advance_to(Time::from_secs(seconds), &mut finished);
    finished
}

fn gpu_watts(world: &World) -> Vec<f64> {
    world.node(NODE).unwrap().gpus.iter().map(|gpu| gpu.sensors.power.0).collect()
}

#[test]
fn a_job_that_holds_a_whole_node_pays_for_all_of_it() {
    let mut world = world_of(&[altered(host(0), |hardware| hardware.platform = Watts(16.0))]);
    start(&mut world, 0, work(100, 0), FULL, 16, 0);
    let [job] = &advance(&mut world, 150)[..] else { panic!("one job should end") };
    assert_eq!((job.time, job.energy.total()), (Time::from_secs(100), Joules(436.0 * 100.0)));
    let node = world.node(NODE).unwrap();
    assert_eq!(node.meter.energy.idle, Joules(96.0 * 50.0));
    assert_eq!(
        (node.meter.computing, node.meter.idle),
        (Span::from_secs(100), Span::from_secs(50))
    );
    assert_eq!(world.cluster().peak_power, Watts(436.0));
}

#[test]
fn jobs_on_a_shared_node_pay_idle_power_by_cores_and_the_rest_by_use() {
    let mut world = world_of(&[host(0)]);
    start(&mut world, 0, work(10, 0), FULL, 4, 0);
    start(&mut world, 1, work(10, 0), &Behaviour { cpu_utilization: 0.25, ..*FULL }, 8, 0);
    let jobs = advance(&mut world, 10);
    let dynamic = 340.0 * (6.0_f64 / 16.0).powf(1.15);
    assert_close(jobs[0].energy.cpu.0, 10.0 * (20.0 + dynamic * 4.0 / 6.0));
    assert_close(jobs[1].energy.cpu.0, 10.0 * (40.0 + dynamic * 2.0 / 6.0));
    assert_close(world.cluster().energy.idle.0, 10.0 * 20.0);
}

#[test]
fn a_cap_stretches_the_work_that_is_left() {
    let mut world = world_of(&[host(1)]);
    start(&mut world, 0, work(0, 100), FULL, 1, 1);
    advance(&mut world, 40);
    world.set_limit(NODE, Limit::GpuCap(Watts(150.0)), Onset::Lagged).unwrap();
    let throughput = world.node(NODE).unwrap().gpus[0].throughput;
    assert!(throughput < 0.7);
    let end = advance(&mut world, 1_000)[0].time.offset().as_secs();
    assert!((end - (40.0 + 60.0 / throughput)).abs() < 1e-6);
}

#[test]
fn a_job_on_several_nodes_goes_at_the_pace_of_the_slowest() {
    let slow = altered(host(0), |hardware| hardware.cpu.speed = 0.5);
    let mut world = world_of(&[host(0), slow]);
    let mut placement = Placement::on(NODE, Cores::whole(16), 0);
    placement.push(NodeId(1), Cores::whole(16), 0);
    world.start_job(JobKey(0), work(100, 0), FULL, placement).unwrap();
    assert_eq!(world.next_deadline(), Some(Time::from_secs(200)));
}

#[test]
fn each_job_loads_its_own_gpus_until_its_gpu_work_is_done() {
    let mut world = world_of(&[host(3)]);
    start(&mut world, 0, work(100, 10), FULL, 1, 1);
    start(&mut world, 1, work(100, 100), &Behaviour { gpu_utilization: 0.25, ..*FULL }, 1, 1);
    let before = gpu_watts(&world);
    assert!(
        before[0] > 250.0 && (90.0..110.0).contains(&before[1]) && before[2] == 30.0,
        "{before:?}"
    );
    assert!(advance(&mut world, 20).is_empty());
    assert_eq!(gpu_watts(&world), [30.0, before[1], 30.0]);
    assert_close(world.job(JobKey(0)).unwrap().energy.gpu.0, 10.0 * before[0] + 10.0 * 30.0);
}

#[test]
fn an_overcommitted_node_shares_out_what_it_has() {
    let mut world = world_of(&[host(1)]);
    start(&mut world, 0, work(10, 0), FULL, 16, 1);
    start(&mut world, 1, work(10, 5), FULL, 16, 1);
    let ends: Vec<_> = advance(&mut world, 100).iter().map(|job| job.time).collect();
    assert_eq!(ends, [20, 25].map(Time::from_secs), "half the cores each, and one GPU in turn");
}

#[test]
fn slices_split_a_gpu_and_time_sharing_queues_for_it() {
    for (sharing, utilization, end) in
        [(GpuSharing::Sliced(4), 0.5, 10), (GpuSharing::TimeShared(4), 1.0, 20)]
    {
        let mut shared = host(1);
        shared.node.gpu_offer.sharing = sharing;
        let mut world = world_of(&[shared]);
        (0..2).for_each(|key| start(&mut world, key, work(0, 10), FULL, 1, 1));
        assert_eq!(world.node(NODE).unwrap().load.gpu_utilization, utilization);
        assert_eq!(world.next_deadline(), Some(Time::from_secs(end)));
    }
}

#[test]
fn a_fractional_share_loads_one_gpu() {
    let mut shared = host(4);
    shared.node.gpu_offer.sharing = GpuSharing::Fractional;
    let mut world = world_of(&[shared]);
    for (key, units) in (0..).zip([600, 700, 250, 1_000]) {
        start(&mut world, key, work(0, 10), FULL, 1, units);
    }
    let node = world.node(NODE).unwrap();
    let loads: Vec<_> = node.gpus.iter().map(|gpu| gpu.utilization).collect();
    assert_eq!(loads, [0.6, 0.95, 1.0, 0.0]);
}

#[test]
fn a_job_does_not_queue_behind_itself_for_a_time_shared_gpu() {
    let mut shared = host(1);
    shared.node.gpu_offer.sharing = GpuSharing::TimeShared(4);
    let mut world = world_of(&[shared]);
    start(&mut world, 0, work(0, 10), FULL, 1, 4);
    assert_eq!(world.next_deadline(), Some(Time::from_secs(10)));
}

#[test]
fn a_class_needs_most_of_the_weight_to_name_the_node() {
    let mut world = world_of(&[host(0)]);
    start(
        &mut world,
        0,
        work(10, 0),
        &Behaviour::typical(CpuClass::IoBound, GpuClass::Mixed, false),
        6,
        0,
    );
    start(&mut world, 1, work(10, 0), FULL, 4, 0);
    assert_eq!(world.node(NODE).unwrap().load.cpu_class, CpuClass::IoBound);
    start(&mut world, 2, work(10, 0), FULL, 1, 0);
    assert_eq!(world.node(NODE).unwrap().load.cpu_class, CpuClass::Mixed);
}

#[test]
fn a_removed_node_stops_drawing_but_its_energy_stays() {
    let mut world = world_of(&[host(0), host(0)]);
    start(&mut world, 0, Work::ENDLESS, FULL, 16, 0);
    advance(&mut world, 10);
    assert_eq!(world.remove_node(NODE).unwrap()[0].energy.total(), Joules(4_200.0));
    advance(&mut world, 20);
    assert_eq!(world.cluster().energy.parts.total(), Joules(4_200.0 + 1_600.0));
    assert_eq!(world.node(NODE), None);
    assert_eq!(world.settle(NODE), Err(WorldError::NoSuchNode(NODE)));
}

#[test]
fn a_settled_node_reports_its_load_at_once() {
    let mut world = world_of(&[host(0)]);
    start(&mut world, 0, Work::ENDLESS, FULL, 16, 0);
    assert_eq!(world.node(NODE).unwrap().average_power.cpu, Watts(80.0));
    world.settle(NODE).unwrap();
    world.commit();
    assert_eq!(world.node(NODE).unwrap().average_power.cpu, Watts(420.0));
    assert_eq!(world.cluster().average_power, Watts(420.0));
}

#[test]
fn a_key_in_use_is_refused() {
    let mut world = world_of(&[host(0)]);
    start(&mut world, 0, Work::ENDLESS, FULL, 1, 0);
    let again =
        world.start_job(JobKey(0), Work::ENDLESS, FULL, Placement::on(NODE, Cores::whole(1), 0));
    assert_eq!((again, world.running_jobs()), (Err(WorldError::KeyInUse(JobKey(0))), 1));
}

#[derive(Debug, Clone)]
enum Action {
    Start { work: Work, behaviour: Behaviour, cores: u32, gpus: u32, wide: bool },
    Stop(u32),
    Limit(Limit),
    Replace,
}

/// Each action follows a pause in milliseconds, and concerns one node.
type Script = Vec<(i64, u32, Action)>;

fn any_script() -> impl Strategy<Value = Script> {
    let start = (0..40_i64, 0..40_i64, any_behaviour(), 0..=16_u32, 0..3_u32, any::<bool>())
        .prop_map(|(cpu, gpu, behaviour, cores, gpus, wide)| Action::Start {
            work: work(cpu, gpu),
            behaviour,
            cores,
            gpus,
            wide,
        });
    let action = prop_oneof![
        8 => start,
        2 => (0..30_u32).prop_map(Action::Stop),
        2 => (50.0..500.0).prop_map(|watts| Action::Limit(Limit::CpuCap(Watts(watts)))),
        2 => (80.0..300.0).prop_map(|watts| Action::Limit(Limit::GpuCap(Watts(watts)))),
        2 => (0.0..=1.0).prop_map(|clock| Action::Limit(Limit::CpuClock(clock))),
        1 => Just(Action::Replace),
    ];
    prop::collection::vec((prop_oneof![Just(0), 1..8_000_i64], 0..4_u32, action), 1..30)
}

/// What is left of a script: every job, the energy of every node that there was, and the cluster.
#[derive(Debug, PartialEq)]
struct Outcome {
    jobs: Vec<JobSnapshot>,
    nodes: Ledger,
    cluster: ClusterSnapshot,
}

/// Plays a script. With `read_every`, it stops that often on the way and gives the world to `read`.
fn play(
    hosts: &[Host],
    script: &Script,
    read_every: Span,
    mut read: impl FnMut(&World),
) -> Outcome {
    let (mut world, mut jobs, mut nodes) = (world_of(hosts), Vec::new(), Ledger::default());
    let count = hosts.len() as u32;
    for (key, (pause, node, action)) in (0..).zip(script) {
        let (due, node) = (world.now() + Span::from_millis(*pause), NodeId(node % count));
        while world.now() < due {
            world.advance_to(due.min(world.now() + read_every), &mut jobs);
            if world.now() < due {
                world.commit();
                read(&world);
            }
        }
        match *action {
            Action::Start { work, behaviour, cores, gpus, wide } => {
                let mut placement = Placement::default();
                let on = if wide { 0..count } else { node.0..node.0 + 1 };
                on.for_each(|id| placement.push(NodeId(id), Cores::whole(cores), gpus));
                world.start_job(JobKey(key), work, &behaviour, placement).unwrap();
            }
            Action::Stop(key) => jobs.extend(world.stop_job(JobKey(key))),
            Action::Limit(limit) => {
                let outcome = world.set_limit(node, limit, Onset::Lagged);
                assert!(matches!(outcome, Ok(()) | Err(WorldError::Refused(Refused::NoGpu))));
            }
            Action::Replace => {
                nodes += world.node(node).unwrap().meter.energy;
                jobs.extend(world.remove_node(node).unwrap());
                assert_eq!(world.add_node(&hosts[node.index()]), node);
            }
        }
    }
    world.advance_to(world.now() + Span::from_secs(5), &mut jobs);
    jobs.extend((0..script.len() as u32).filter_map(|key| world.job(JobKey(key))));
    (0..count).for_each(|id| nodes += world.node(NodeId(id)).unwrap().meter.energy);
    Outcome { jobs, nodes, cluster: world.cluster() }
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn the_ledger_adds_up(hosts in any_hosts(), script in any_script()) {
        let Outcome { jobs, nodes, cluster } = play(&hosts, &script, Span::FOREVER, |_| {});
        assert_adds_up(jobs.iter().map(|job| job.energy.total()).sum(), nodes, cluster.energy);
    }

    #[test]
    fn reading_changes_nothing_and_the_cluster_is_the_sum_of_its_nodes(
        hosts in any_hosts(),
        script in any_script(),
        read_every in 300..3_000_i64,
    ) {
        let watched = play(&hosts, &script, Span::from_millis(read_every), |world| {
            let nodes: Vec<_> = (0..).map_while(|id| world.node(NodeId(id))).collect();
            let cluster = world.cluster();
            assert_close(cluster.power.total().0, nodes.iter().map(|node| node.power.total().0).sum());
            assert_close(cluster.average_power.0, nodes.iter().map(|node| node.average_power.total().0).sum());
        });
        prop_assert_eq!(watched, play(&hosts, &script, Span::FOREVER, |_| {}));
    }
}
