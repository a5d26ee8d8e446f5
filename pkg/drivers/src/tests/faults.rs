//! Hardware that fails.

use kwatt_tree::Errno;

use super::*;
use crate::{Device, Fault};

#[test]
fn a_lost_gpu_answers_nothing_until_it_is_back() {
    let mut node = Node::new(H100);
    node.drivers.set_fault(Fault::GpuLost, "gpu1".parse().ok()).unwrap();
    node.shows(&[("gpu0/status", "ok"), ("gpu1/status", "lost")]);
    let draw = node.file("gpu1/power_draw_mw");
    assert_eq!(node.drivers.read(draw, &mut String::new()), Err(Errno::NoDevice));
    assert_eq!(node.write("gpu1/power_limit_mw", "300000").result, Err(Errno::NoDevice.into()));
    assert!(node.drivers.take_controls().unwrap().gpus[1].is_lost);
    assert!(node.drivers.faults().eq([(Fault::GpuLost, Device::Gpu(1))]));

    node.drivers.clear_faults();
    assert!(!node.drivers.take_controls().unwrap().gpus[1].is_lost);
    node.shows(&[("gpu1/status", "ok"), ("gpu1/power_limit_mw", "400000")]);
}

#[test]
fn a_stuck_counter_stands_while_the_energy_goes_on() {
    let mut node = Node::new(H100);
    let before = node.number("intel-rapl:0/energy_uj");
    node.draw(0, 100.0);
    node.load_gpu(1.0, 300.0);
    node.drivers.set_fault(Fault::CounterStuck, None).unwrap();
    node.run(5.0);
    assert_eq!(
        (node.number("intel-rapl:0/energy_uj"), node.number("total_energy_mj")),
        (before, 0)
    );
    node.drivers.clear_faults();
    node.run(1.0);
    assert!((node.number("intel-rapl:0/energy_uj") - before).abs_diff(100_000_000) < 100);
    let all = node.drivers.components();
    assert_eq!(
        [all[0].energy.0, all[4].energy.0, all[4].device_energy.unwrap().0],
        [600.0, 1_800.0, 300.0]
    );
}

#[test]
fn a_locked_limit_refuses_writes() {
    let cases = [
        (XEON, "cpu0", "intel-rapl:0/constraint_0_power_limit_uw", Errno::NoData),
        ("amd-epyc-2s-hsmp", "cpu0", "hwmon0/power1_cap", Errno::Unsupported),
        (MI300X, "gpu0", "hwmon2/power1_cap", Errno::Unsupported),
    ];
    for (profile, device, file, errno) in cases {
        let mut node = Node::new(profile);
        let before = node.read(file);
        node.drivers.set_fault(Fault::LimitLocked, device.parse().ok()).unwrap();
        node.check(&[(file, "100000000", Err(errno.into()), &before)]);
        node.drivers.clear_faults();
        node.set(&[(file, "100000000")]);
    }
}

#[test]
fn a_fault_needs_a_device_that_can_have_it() {
    let mut node = Node::new(EPYC);
    let mut refusal =
        |fault, device| node.drivers.set_fault(fault, device).unwrap_err().to_string();
    assert_eq!(refusal(Fault::GpuLost, None), "on this node, gpu-lost applies to no device");
    assert!(refusal(Fault::LimitLocked, None).ends_with("no device"));
    assert!(refusal(Fault::CounterStuck, Some(Device::Memory(0))).ends_with("to cpu0, cpu1"));
    node.drivers.set_fault(Fault::CoolingFailed, None).unwrap();
    assert!(node.drivers.controls().cooling_has_failed);
    assert!(
        ["gpu", "gpu01", "gpu-1", "host0", "fan0"].iter().all(|id| id.parse::<Device>().is_err())
    );
}
