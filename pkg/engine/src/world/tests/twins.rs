//! Equal nodes share a computation, which must leave no trace.

use kwatt_model::Slice;

use super::*;

const NODES: u32 = 6;

#[derive(Debug, Clone)]
enum Action {
    Start { first: u32, count: u32, cores: u32, seconds: i64, load: Load },
    Limit(NodeId, Limit),
    Wait(i64),
}

fn any_action() -> impl Strategy<Value = Action> {
    let watts = prop::option::of((100.0..2_000.0).prop_map(Watts));
    let load = (any_behaviour(), watts).prop_map(|(behaviour, watts)| Load {
        behaviour,
        watts,
        feels_crowding: true,
    });
    let start = (0..NODES, 1..=NODES, 1..=16_u32, 1..60_i64, load).prop_map(
        |(first, count, cores, seconds, load)| Action::Start { first, count, cores, seconds, load },
    );
    let limits =
        vec![Limit::CpuCap(Watts(200.0)), Limit::CpuCap(Watts(900.0)), Limit::CpuClock(0.6)];
    let limit = (0..NODES, prop::sample::select(limits));
    let limit = limit.prop_map(|(node, limit)| Action::Limit(NodeId(node), limit));
    prop_oneof![2 => start, 1 => limit, 2 => (1..30_i64).prop_map(Action::Wait)]
}

fn outcome(hosts: &[Host], actions: &[Action]) -> (Vec<JobSnapshot>, Vec<Meter>, ClusterSnapshot) {
    let (mut world, mut ended) = (world_of(hosts), Vec::new());
    for (key, action) in (0..).map(JobKey).zip(actions) {
        match *action {
            Action::Start { first, count, cores, seconds, load } => {
                let (nodes, cores) = (first..NODES.min(first + count), Cores::whole(cores));
                let mut placement = Placement::default();
                placement.push_slice(Slice { nodes, cores, gpus: 0 });
                world.start_job(key, work(seconds, 0), load, placement).unwrap();
            }
            Action::Limit(node, limit) => world.set_limit(node, limit, Onset::Lagged).unwrap(),
            Action::Wait(seconds) => {
                world.advance_to(world.now() + Span::from_secs(seconds), &mut ended);
            }
        }
    }
    world.advance_to(world.now() + Span::from_secs(600), &mut ended);
    let meters = (0..NODES).map(|id| world.node(NodeId(id)).unwrap().meter);
    (ended, meters.collect(), world.cluster())
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn nodes_that_share_their_hardware_do_as_those_with_a_copy_each(
        kinds in any_hosts(),
        actions in prop::collection::vec(any_action(), 1..25),
    ) {
        let kind = altered(kinds[0].clone(), |hardware| hardware.gpu_count = 0);
        let sharing = vec![kind; NODES as usize];
        let apart: Vec<_> = sharing.iter().map(|host| altered(host.clone(), |_| ())).collect();
        prop_assert_eq!(outcome(&sharing, &actions), outcome(&apart, &actions));
    }
}
