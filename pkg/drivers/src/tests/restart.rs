//! Going on in a new process.

use super::*;
use crate::{Misfit, Saved};

const COUNTER: &str = "intel-rapl:0/energy_uj";

/// Nodes that have run for a while, with settings of every kind.
fn used_nodes() -> [Node; 3] {
    let xeon = [
        ("intel-rapl:0/constraint_0_power_limit_uw", "90000000"),
        ("intel-rapl:1/enabled", "0"),
        ("policy1/energy_performance_preference", "power"),
        ("policy2/scaling_max_freq", "3000000"),
        ("gpu3/power_limit_mw", "250000"),
        ("gpu3/locked_gpu_clocks", "600,900"),
    ];
    let instinct = [
        ("policy1/scaling_governor", "userspace"),
        ("policy1/scaling_setspeed", "1900000"),
        ("ondemand/up_threshold", "70"),
        ("power_dpm_force_performance_level", "manual"),
        ("pp_od_clk_voltage", "s 1 1500\nm 1 1200\nc"),
        ("soc_pstate", "2"),
    ];
    let radeon = [("power_dpm_force_performance_level", "manual"), ("pp_power_profile_mode", "2")];
    [(H100, &xeon[..]), (MI300X, &instinct), (W7900, &radeon)].map(|(profile, writes)| {
        let mut node = Node::new(profile);
        let at_rest = node.sensors.clone();
        node.set(writes);
        node.draw(0, 150.0);
        node.load_gpu(0.1, 300.0);
        node.sensors.packages[0].cpus[0].busy = 0.37;
        node.run(1_234.0);
        node.sensors = at_rest;
        node.run(10.0);
        node
    })
}

fn through_json(saved: &Saved) -> Saved {
    serde_json::from_str(&serde_json::to_string(saved).unwrap()).unwrap()
}

#[test]
fn what_is_saved_brings_every_file_back() {
    for old in used_nodes() {
        let mut new = old.restarted();
        new.drivers.restore(&through_json(&old.drivers.save())).unwrap();
        assert!(new.texts() == old.texts());
        assert_eq!(new.drivers.take_controls(), Some(old.drivers.controls()));
        assert_eq!(new.drivers.host_energy(), old.drivers.host_energy());
    }
}

#[test]
fn so_do_the_texts_of_the_files_alone() {
    for old in used_nodes() {
        let mut new = old.restarted();
        for (file, text) in old.texts() {
            text.into_iter().for_each(|text| new.drivers.resume(file, &text).unwrap());
        }
        assert!(new.texts() == old.texts());
        assert_eq!(new.drivers.controls(), old.drivers.controls());
        assert_eq!(new.drivers.take_events(), []);
    }
}

#[test]
fn a_request_that_no_file_shows_is_remembered() {
    let (mut old, max) = (Node::new(XEON), "policy0/scaling_max_freq");
    old.set(&[(max, "3000000"), ("no_turbo", "1")]);
    let mut new = old.restarted();
    new.drivers.restore(&old.drivers.save()).unwrap();
    new.drivers.resume(new.file(max), "2400000\n").unwrap();
    new.set(&[("no_turbo", "0")]);
    new.shows(&[(max, "3000000")]);
}

#[test]
fn a_counter_goes_on_from_the_later_of_its_file_and_the_totals_across_a_wrap() {
    let mut old = Node::new(XEON);
    let joules_to_wrap =
        (old.number("intel-rapl:0/max_energy_range_uj") - old.number(COUNTER)) as f64 / 1e6;
    old.draw(0, 100.0);
    old.run(joules_to_wrap / 100.0 - 0.5);
    let (early, early_totals) = (old.number(COUNTER), old.drivers.totals().to_vec());
    old.run(1.0);
    let late = old.number(COUNTER);
    assert!(late < early);
    for (totals, left) in [(&early_totals[..], late), (old.drivers.totals(), early)] {
        let mut new = old.restarted();
        new.drivers.set_totals(totals).unwrap();
        new.drivers.resume(new.file(COUNTER), &format!("{left}\n")).unwrap();
        assert_eq!(new.number(COUNTER), late);
    }
}

#[test]
fn what_is_damaged_or_foreign_is_refused() {
    let ([gpus, ..], mut node) = (used_nodes(), Node::new(XEON));
    let (before, count) = (node.texts(), node.drivers.totals().len());
    assert_eq!(node.drivers.restore(&gpus.drivers.save()), Err(Misfit::Device("gpu_limits_uw", 3)));
    let mut newer = serde_json::json!(node.drivers.save());
    newer["version"] = 2.into();
    assert_eq!(
        node.drivers.restore(&serde_json::from_value(newer).unwrap()),
        Err(Misfit::Version(2))
    );
    for totals in [vec![1.0], vec![f64::NAN; count], vec![-1.0; count]] {
        assert_eq!(node.drivers.set_totals(&totals), Err(Misfit::Totals(count)));
    }
    for (file, text) in [(COUNTER, "x"), (COUNTER, "999999999999"), ("proc/stat", "cpu96 1 0 0 1")]
    {
        assert!(node.drivers.resume(node.file(file), text).is_err(), "{text}");
    }
    assert!(node.texts() == before);
}
