mod emulated;
mod jobs;
mod restarts;

use std::sync::Arc;
use std::time::Duration;

use kwatt_engine::{EcoLevels, PowerPolicy};
use kwatt_model::{Behaviour, Celsius, Cores, Intent, Joules, Watts};
use kwatt_physics::{Hardware, Limit};

use kwatt_workload::PodPhase;

use super::*;
use crate::Clock;

const IDLE: Watts = Watts(80.0);
const FULL: Watts = Watts(420.0);

fn host(name: &str, hardware: Hardware) -> Host {
    let node =
        kwatt_model::Node { name: name.into(), cores: Cores::whole(16), ..Default::default() };
    Host { node, hardware: Arc::new(hardware), inlet_offset: Celsius::ZERO }
}

fn plain(name: &str) -> Host {
    host(name, Hardware::default())
}

fn fake(name: &str) -> Listing {
    Listing::new(plain(name), &[].into(), &[("kwok.x-k8s.io/node".into(), "fake".into())].into())
}

fn full_pod(node: &str) -> Pod {
    let load = PodLoad { cores: Cores::whole(16), gpus: 0, behaviour: Behaviour::FULL_LOAD };
    Pod {
        uid: "1".into(),
        node: node.into(),
        phase: PodPhase::Running,
        intent: Intent::STANDARD,
        load,
        duration: None,
        is_marked_complete: false,
        tag: None,
    }
}

fn site_of(names: &[&str]) -> Site {
    let mut site = Site::new(Time::ZERO, Facility::default());
    names.iter().for_each(|name| site.set_node(plain(name), Origin::ApiServer));
    site
}

fn read(site: &mut Site, name: &str) -> NodeReport {
    site.node(name).unwrap().report()
}

fn power(site: &mut Site, name: &str) -> Watts {
    read(site, name).snapshot.power.total()
}

#[test]
fn a_pod_waits_for_its_node_and_outlives_it() {
    let mut site = site_of(&[]);
    site.set_pod("p".into(), full_pod("a"));
    assert_eq!(site.cluster().running_jobs, 0);
    for round in 1..=2 {
        site.set_node(plain("a"), Origin::ApiServer);
        assert_eq!(power(&mut site, "a"), FULL);
        site.advance_to(Time::from_secs(10 * round));
        site.remove_node("a");
        assert_eq!(site.node("a").unwrap_err(), Absent::Unknown);
    }
    site.advance_to(Time::from_secs(99));
    assert_eq!(site.cluster().energy.parts.total(), Joules(20.0 * FULL.0));
}

#[test]
fn a_pending_pod_is_counted_and_draws_nothing() {
    let mut site = site_of(&["a"]);
    site.set_pod("p".into(), Pod { phase: PodPhase::Pending, ..full_pod("a") });
    let pods = read(&mut site, "a").pods;
    assert_eq!((pods.running, pods.by_intent[&Intent::STANDARD]), (0, 1));
    assert_eq!(power(&mut site, "a"), IDLE);
}

#[test]
fn a_relist_heals_missed_deletes_and_moves() {
    let mut site = site_of(&["a", "b", "c"]);
    site.set_pod("gone".into(), full_pod("a"));
    site.set_pod("moved".into(), full_pod("a"));
    site.replace_pods([("moved".into(), full_pod("b"))].into());
    site.replace_nodes(["a", "b"].map(|name| (name.into(), fake(name))).into());
    assert_eq!([power(&mut site, "a"), power(&mut site, "b")], [IDLE, FULL]);
    assert_eq!(read(&mut site, "a").pods, PodCounts::default());
    assert_eq!((site.cluster().nodes, site.cluster().running_jobs), (2, 1));
}

#[test]
fn repeats_and_other_labels_do_not_disturb_a_transient() {
    let run = |disturb: bool| {
        let mut site = site_of(&["a"]);
        site.set_pod("p".into(), full_pod("a"));
        site.node("a").unwrap().set_limit(Limit::CpuCap(Watts(200.0))).unwrap();
        site.advance_to(Time::at(Span::from_millis(777)));
        if disturb {
            let mut relabelled = plain("a");
            relabelled.node.labels.insert("team".into(), "blue".into());
            site.set_node(relabelled, Origin::ApiServer);
            site.set_pod("p".into(), full_pod("a"));
            site.report();
        }
        site.advance_to(Time::from_secs(1));
        site.report()
    };
    assert_eq!(run(true), run(false));
}

#[test]
fn new_hardware_keeps_energy_pods_and_the_limits_that_apply() {
    let mut site = site_of(&[]);
    site.set_node(host("a", Hardware { gpu_count: 1, ..Hardware::default() }), Origin::ApiServer);
    site.set_pod("p".into(), full_pod("a"));
    let mut node = site.node("a").unwrap();
    for limit in [Limit::CpuCap(Watts(350.0)), Limit::GpuCap(Watts(100.0))] {
        node.set_limit(limit).unwrap();
    }
    node.set_limit(Limit::CpuCap(Watts(300.0))).unwrap();
    site.advance_to(Time::from_secs(60));
    let before = read(&mut site, "a");

    let mut hardware = Hardware { gpu_count: 2, ..Hardware::default() };
    (hardware.gpu.cap.min, hardware.identity.class) = (Watts(200.0), "bigger".into());
    site.set_node(host("a", hardware), Origin::ApiServer);
    let after = read(&mut site, "a");
    assert_eq!(after.snapshot.meter.energy, before.snapshot.meter.energy);
    assert!((after.snapshot.cpu.sensors.average_power.0 - 300.0).abs() < 1e-6);
    assert_eq!(after.snapshot.gpus[1].sensors.cap, Watts(300.0));
    assert_eq!((after.pods.running, after.former_classes.len()), (1, 1));
}

#[test]
fn a_base_load_is_steady_once_ready_and_is_no_pod() {
    let mut site = site_of(&["a"]);
    site.set_base_load("a", Some(Behaviour::FULL_LOAD)).unwrap();
    site.mark_ready();
    let SiteReport { cluster, nodes, .. } = site.report();
    assert_eq!((cluster.running_jobs, nodes[0].pods.running), (0, 0));
    assert_eq!([cluster.average_power, nodes[0].snapshot.average_power.total()], [FULL; 2]);
}

#[test]
fn nodes_on_demand_need_a_valid_name_and_room() {
    let mut site = site_of(&[]);
    site.make_nodes_on_demand(plain(""));
    for name in ["", "A", "a/b", "-a", "a.", "a..b", "a_b", "é", &"a".repeat(254)] {
        assert_eq!(site.node(name).unwrap_err(), Absent::Unknown, "{name}");
    }
    for index in 0..Site::MOST_ON_DEMAND {
        site.node(&format!("n-{index}.lab")).unwrap();
    }
    assert_eq!(site.node("one-more").unwrap_err(), Absent::LimitReached);
    assert_eq!(read(&mut site, "n-0.lab").origin, Origin::Request);
}

#[tokio::test(start_paused = true)]
async fn the_task_follows_the_clock_and_ends_with_its_handles() {
    let clock = Clock::starting_now();
    let mut site = Site::new(clock.now(), Facility::default());
    site.set_node(plain("a"), Origin::File);
    let (handle, task) = crate::start(site, clock);
    tokio::time::advance(Duration::from_secs(3_600)).await;
    let cluster = handle.call(Site::cluster).await.unwrap();
    assert_eq!(cluster.energy.parts.total(), Joules(3_600.0 * IDLE.0));
    drop(handle);
    task.await.unwrap();
}

fn timed_pod(node: &str, seconds: i64) -> Pod {
    Pod { duration: Some(Span::from_secs(seconds)), ..full_pod(node) }
}

fn ready_site(listings: impl IntoIterator<Item = Listing>) -> Site {
    let mut site = site_of(&[]);
    listings.into_iter().for_each(|listing| site.set_listed_node(listing));
    site.mark_ready();
    site
}

/// The pods that are to be ended by `seconds`, with their ends and energies.
fn completions(site: &mut Site, seconds: i64) -> Vec<(Text, Time, Joules)> {
    site.advance_to(Time::from_secs(seconds));
    let describe = |order| match order {
        Order::Complete { pod, time, energy, .. } => (pod, time, energy),
        other => panic!("{other:?}"),
    };
    site.take_orders(usize::MAX).into_iter().map(describe).collect()
}

#[test]
fn a_pod_with_a_duration_ends_on_a_fake_node_only() {
    let mut site = ready_site([fake("a"), Listing::new(plain("real"), &[].into(), &[].into())]);
    site.set_pod("p".into(), timed_pod("a", 10));
    site.set_pod("q".into(), timed_pod("real", 10));
    assert_eq!(completions(&mut site, 99), [("p".into(), Time::from_secs(10), Joules(4_200.0))]);
    assert_eq!([power(&mut site, "a"), power(&mut site, "real")], [IDLE, FULL]);
    site.replace_pods([("p".into(), timed_pod("a", 10))].into());
    assert_eq!(completions(&mut site, 199), []);
}

#[test]
fn a_restored_site_carries_on_with_its_work_meters_and_limits() {
    let mut site = ready_site([fake("a")]);
    site.set_pod("p".into(), timed_pod("a", 100));
    site.node("a").unwrap().set_limit(Limit::CpuCap(Watts(1_000.0))).unwrap();
    site.advance_to(Time::from_secs(40));
    let saved = serde_json::to_string(&site.save()).unwrap();

    let mut site = Site::new(Time::from_secs(1_000), Facility::default());
    site.restore(serde_json::from_str(&saved).unwrap());
    site.set_pod("p".into(), timed_pod("a", 100));
    site.set_listed_node(fake("a"));
    site.mark_ready();
    assert_eq!(
        completions(&mut site, 1_060),
        [("p".into(), Time::from_secs(1_060), Joules(42_000.0))]
    );
    let node = read(&mut site, "a").snapshot;
    assert_eq!((node.meter.energy, node.cpu.sensors.cap), (site.cluster().energy, Watts(1_000.0)));
    assert_eq!(node.meter.energy.jobs, Joules(42_000.0));
}

#[test]
fn a_policy_slows_and_labels_fake_nodes_and_asks_only_once() {
    let mut site = site_of(&[]);
    site.manage_power(PowerPolicy::Static { performance_share: 0.5 }, EcoLevels::default());
    site.set_listed_node(Listing::new(plain("a-real"), &[].into(), &[].into()));
    let labelled = [(Tier::LABEL.into(), "performance".into())].into();
    site.set_listed_node(fake("c"));
    site.set_listed_node(Listing::new(
        plain("b"),
        &labelled,
        &[("kwok.x-k8s.io/node".into(), "fake".into())].into(),
    ));
    site.mark_ready();
    let orders = site.take_orders(usize::MAX);
    assert!(
        matches!(&orders[..], [Order::Label { node, value: "eco" }] if node == "c"),
        "{orders:?}"
    );
    assert_eq!(
        ["a-real", "b", "c"].map(|name| read(&mut site, name).snapshot.cpu.clock),
        [1.0, 1.0, 0.6]
    );
    site.advance_to(Time::from_secs(9_999));
    assert!(!site.has_orders());
}

#[test]
fn fixed_caps_hold_with_a_policy_and_without() {
    for policy in [PowerPolicy::None, PowerPolicy::Static { performance_share: 1.0 }] {
        let mut site = site_of(&[]);
        site.manage_power(policy, EcoLevels::default());
        site.cap_nodes(Caps { cpu: "200W".parse().ok(), gpu: None });
        site.set_listed_node(fake("a"));
        site.mark_ready();
        assert_eq!(read(&mut site, "a").snapshot.cpu.sensors.cap, Watts(200.0));
    }
}

#[tokio::test(start_paused = true)]
async fn a_faster_clock_ends_work_sooner_at_the_same_simulated_time() {
    let (clock, began) = (Clock::starting_now().at_speed(60.0), tokio::time::Instant::now());
    let mut site = Site::new(clock.now(), Facility::default());
    site.set_listed_node(fake("a"));
    site.set_pod("p".into(), timed_pod("a", 600));
    site.mark_ready();
    let (site, _task) = crate::start(site, clock);
    site.orders_ready().await;
    assert_eq!(began.elapsed().as_secs(), 10);
    assert_eq!(site.call(|site| site.age().as_secs().round()).await, Ok(600.0));
}

#[test]
fn a_scheduler_learns_when_a_pod_is_bound_or_deleted() {
    let mut site = site_of(&["a"]);
    let waiting = |uid: &str| Pod { uid: uid.into(), phase: PodPhase::Pending, ..full_pod("") };
    ["p", "q", "r"].into_iter().for_each(|name| site.set_pod(name.into(), waiting(name)));
    site.set_pod("p".into(), Pod { node: "a".into(), ..waiting("p") });
    site.remove_pod("q");
    assert_eq!(["p", "q", "r"].map(|uid| site.was_just_bound_or_deleted(uid)), [true, true, false]);
}
