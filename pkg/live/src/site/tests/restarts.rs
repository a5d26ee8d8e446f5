use super::*;

/// It makes `b` eco.
const STATIC: PowerPolicy = PowerPolicy::Static { performance_share: 0.5 };

/// A site of the fake Nodes `a` and `b`, which carries on from `earlier` if there is one.
fn started(earlier: Option<&mut Site>, policy: PowerPolicy, cpu_cap: &str) -> Site {
    let mut site = site_of(&[]);
    site.manage_power(policy, EcoLevels::default());
    site.cap_nodes(Caps { cpu: cpu_cap.parse().ok(), gpu: None });
    earlier.into_iter().for_each(|earlier| site.restore(earlier.save()));
    ["a", "b"].into_iter().for_each(|name| site.set_listed_node(fake(name)));
    site.mark_ready();
    site
}

fn targets(site: &mut Site) -> (Watts, f64) {
    let cpu = read(site, "b").snapshot.cpu;
    (cpu.sensors.target_cap, cpu.target_clock)
}

#[test]
fn a_controllers_limit_outlasts_a_restart_under_fixed_caps_and_a_policy() {
    for policy in [PowerPolicy::None, STATIC] {
        let mut site = started(None, policy, "300W");
        site.node("b").unwrap().set_limit(Limit::CpuClock(0.8)).unwrap();
        assert_eq!(targets(&mut started(Some(&mut site), policy, "200W")), (Watts(200.0), 0.8));
    }
}

#[test]
fn the_limits_of_flags_do_not_outlast_the_flags() {
    let mut site = started(None, STATIC, "300W");
    assert_eq!(targets(&mut site), (Watts(300.0), 0.6));
    let free = targets(&mut started(None, PowerPolicy::None, ""));
    assert_eq!(targets(&mut started(Some(&mut site), PowerPolicy::None, "")), free);
}

#[test]
fn a_controllers_limit_ends_with_the_tier() {
    let mut site = started(None, STATIC, "");
    site.node("b").unwrap().set_limit(Limit::CpuClock(0.8)).unwrap();
    let all_fast = PowerPolicy::Static { performance_share: 1.0 };
    assert_eq!(targets(&mut started(Some(&mut site), all_fast, "")).1, 1.0);
}

#[test]
fn only_a_node_that_was_made_on_demand_comes_back_by_itself() {
    let mut earlier = site_of(&["listed"]);
    earlier.make_nodes_on_demand(plain(""));
    earlier.node("a").unwrap().set_limit(Limit::CpuCap(Watts(200.0))).unwrap();
    earlier.advance_to(Time::from_secs(10));

    let mut site = site_of(&[]);
    site.restore(earlier.save());
    site.make_nodes_on_demand(plain(""));
    site.mark_ready();
    assert_eq!(site.cluster().nodes, 1);
    let [before, after] = [&mut earlier, &mut site].map(|site| read(site, "a").snapshot);
    assert_eq!(after.meter.energy, before.meter.energy);
    assert_eq!(after.cpu.sensors.cap, Watts(200.0));
}
