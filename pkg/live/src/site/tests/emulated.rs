use kwatt_engine::QueueAware;
use kwatt_model::GpuSharing;

use super::*;

fn with_gpus(sharing: GpuSharing) -> Host {
    let mut host = host("a", Hardware { gpu_count: 2, ..Hardware::default() });
    host.node.gpu_offer.sharing = sharing;
    host
}

/// An emulated node `a`, whose Node is listed.
fn emulating(host: Host) -> Site {
    let mut site = site_of(&[]);
    site.add_emulated_node(host);
    site.set_listed_node(fake("a"));
    site.mark_ready();
    site
}

#[test]
fn an_emulated_node_keeps_its_hardware_and_outlives_its_listing() {
    let mut site = emulating(with_gpus(GpuSharing::Whole));
    let node = read(&mut site, "a");
    assert_eq!((node.snapshot.gpus.len(), node.is_listed), (2, true));
    site.replace_nodes([("b".into(), fake("b"))].into());
    let node = read(&mut site, "a");
    assert_eq!((node.origin, node.is_listed), (Origin::Emulated, false));
    assert_eq!((site.cluster().nodes, site.listed_profile("a")), (2, None));
}

#[test]
fn a_power_policy_leaves_emulated_nodes_alone() {
    let mut site = site_of(&[]);
    let policy = PowerPolicy::QueueAware(QueueAware::default());
    site.manage_power(policy, EcoLevels::default());
    site.add_emulated_node(plain("a"));
    for name in ["a", "b"] {
        site.set_listed_node(fake(name));
    }
    site.mark_ready();
    assert_eq!(["a", "b"].map(|name| site.nodes[name].tier.is_some()), [false, true]);
}

#[test]
fn a_background_makes_way_for_pods_and_comes_back() {
    for sharing in [GpuSharing::Whole, GpuSharing::Sliced(7), GpuSharing::TimeShared(4)] {
        for cores in [Cores::from_millis(10), Cores::whole(4), Cores::whole(16)] {
            let mut site = emulating(with_gpus(sharing));
            site.set_base_load("a", Some(Behaviour::FULL_LOAD)).unwrap();
            let load = PodLoad { cores, gpus: 1, behaviour: Behaviour::FULL_LOAD };
            let duration = Some(Span::from_secs(10));
            site.set_pod("p".into(), Pod { load, duration, ..full_pod("a") });
            assert_eq!(site.cluster().running_jobs, 1);
            assert_eq!(site.next_order(), Some(Time::from_secs(10)), "{sharing:?}, {cores:?}");

            site.advance_to(Time::from_secs(10));
            let load = read(&mut site, "a").snapshot.load;
            assert_eq!((load.cpu_utilization, load.gpu_utilization), (1.0, 1.0));
        }
    }
}

#[test]
fn an_override_takes_the_place_of_the_base_load_until_it_is_removed() {
    let mut site = emulating(plain("a"));
    site.set_base_load("a", Some(Behaviour::FULL_LOAD)).unwrap();
    let rest = Behaviour { cpu_utilization: 0.0, ..Behaviour::FULL_LOAD };
    for (load, watts) in [(Some(rest), IDLE), (None, FULL)] {
        site.override_load("a", load).unwrap();
        assert_eq!(power(&mut site, "a"), watts);
    }
    assert_eq!(site.override_load("b", None), Err(Absent::Unknown));
}
