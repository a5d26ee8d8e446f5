//! What follows the load, and how changes are told.

use kwatt_model::Joules;

use super::*;
use crate::{Device, Fault, Governing};

#[test]
fn each_cpu_shows_its_own_clock_and_jiffies() {
    let mut node = Node::new(XEON);
    node.sensors.packages[1].cpus = vec![
        CpuRun { cpus: 0..25, busy: 0.25, mhz: 2_000.0 },
        CpuRun { cpus: 25..48, busy: 1.0, mhz: 3_000.0 },
    ];
    node.run(2.0);
    node.shows(&[
        ("policy72/scaling_cur_freq", "2000000"),
        ("policy73/scaling_cur_freq", "3000000"),
    ]);
    let stat = node.read("proc/stat");
    let lines: Vec<_> = stat.lines().collect();
    assert_eq!(lines[0], "cpu  5850 0 0 13350 0 0 0 0 0 0");
    assert_eq!(lines[1], "cpu0 0 0 0 200 0 0 0 0 0 0");
    assert_eq!(lines[73..75], ["cpu72 50 0 0 150 0 0 0 0 0 0", "cpu73 200 0 0 0 0 0 0 0 0 0"]);
}

#[test]
fn exactly_the_files_that_differ_are_told() {
    let steps: [fn(&mut Node); 8] = [
        |node| node.run(0.0),
        |node| node.run(1.0),
        |node| {
            node.sensors.packages[0].cpus[0].mhz = 2_000.0;
            node.load_gpu(1.0, 300.0);
            node.run(1.0);
        },
        |node| node.set(&[("policy3/scaling_governor", "performance")]),
        |node| node.set(&[("no_turbo", "1")]),
        |node| node.set(&[("locked_gpu_clocks", "600,900"), ("power_limit_mw", "300000")]),
        |node| node.drivers.set_fault(Fault::GpuLost, Some(Device::Gpu(0))).unwrap(),
        |node| node.drivers.clear_faults(),
    ];
    let mut node = Node::new(H100);
    node.take_changed();
    for (number, step) in steps.into_iter().enumerate() {
        let before = node.texts();
        step(&mut node);
        let differing = node.texts().into_iter().zip(before).filter(|(now, then)| now != then);
        let differing: Vec<_> = differing.map(|((file, _), _)| file).collect();
        assert_eq!(node.take_changed(), differing, "step {number}");
    }
}

#[test]
fn components_describe_packages_memory_and_gpus() {
    let mut node = Node::new(H100);
    node.set(&[("policy0/scaling_governor", "performance")]);
    node.set(&[("intel-rapl:1/constraint_0_power_limit_uw", "100000000")]);
    node.draw(1, 90.0);
    node.load_gpu(1.0, 300.0);
    node.run(2.0);
    let all = node.drivers.components();
    let ids: Vec<_> = all.iter().map(|it| it.device.to_string()).collect();
    assert_eq!(ids[..6], ["cpu0", "cpu1", "memory0", "memory1", "gpu0", "gpu1"]);
    assert!(all.iter().all(|it| it.is_measured) && ids.len() == 12);
    assert_eq!([1, 3, 4].map(|index| all[index].energy.0), [180.0, 16.0, 600.0]);
    assert_eq!(node.drivers.host_energy(), Joules(812.0));
    assert_eq!(all[1].requested_limit, Some(Watts(100.0)));
    assert!(all[3].sysfs_path.ends_with("/intel-rapl:1/intel-rapl:1:0"));
    assert_eq!(all[4].uuid, node.read("gpu0/uuid"));
    let native = "powersave epp=balance_performance".to_owned();
    assert_eq!(all[0].governor, Some(Governing::default()));
    assert_eq!(all[1].governor, Some(Governing { native, preset: "balanced" }));

    let measured = |profile| {
        Node::new(profile).drivers.components().iter().filter(|it| it.is_measured).count()
    };
    assert_eq!([EPYC, "intel-xeon6-2s-no-powercap", "vm-no-powercap"].map(measured), [2, 0, 0]);
}
