use kwatt_model::{Behaviour, CpuClass, GpuClass, Joules};

use super::*;
use crate::{CpuModel, CurvePoint, Facility, GpuModel, Speeds, Thermal, ThrottleBand};

const STILL_ROOM: Facility =
    Facility { mean: Celsius(20.0), amplitude: Celsius::ZERO, period: Span::from_secs(86_400) };
const BAND: ThrottleBand = ThrottleBand { start: Celsius(85.0), full: Celsius(97.0) };

fn inlet() -> Inlet<'static> {
    STILL_ROOM.inlet(Span::ZERO, Celsius::ZERO)
}

#[track_caller]
fn assert_near(found: f64, expected: f64, tolerance: f64) {
    assert!((found - expected).abs() <= tolerance, "found {found}, expected {expected}");
}

fn two_epyc_9654() -> Hardware {
    let watts = [128, 257, 300, 340, 378, 410, 442, 498, 577, 697, 817];
    let point =
        |(tenth, watts)| CurvePoint { load: tenth as f64 / 10.0, power: Watts(f64::from(watts)) };
    let curve = watts.into_iter().enumerate().map(point).collect();
    let cpu = CpuModel { curve, thermal: Thermal::for_cpu(Watts(817.0)), ..CpuModel::default() };
    Hardware { cpu, ..Hardware::default() }
}

fn one_400_watt_gpu() -> Hardware {
    let (peak, generic) = (Watts(400.0), GpuModel::default());
    let gpu =
        GpuModel { peak, cap: CapRange { max: peak, initial: peak, ..generic.cap }, ..generic };
    Hardware { gpu, gpu_count: 1, ..Hardware::default() }
}

const TRAINING: GpuLoad = GpuLoad {
    utilization: 0.95,
    class: GpuClass::ComputeBound,
    memory_intensity: 0.4,
    cpu_feed: 0.3,
    response: None,
};

fn busy(utilization: f64) -> CpuLoad {
    CpuLoad { utilization, ..CpuLoad::default() }
}

fn settled(hardware: Hardware, load: CpuLoad, limit: Option<Limit>) -> Machine {
    let mut machine = Machine::new(Arc::new(hardware), inlet());
    machine.set_cpu_load(load);
    machine.set_gpu_loads([TRAINING]);
    if let Some(limit) = limit {
        machine.set_limit(limit, Onset::Lagged).unwrap();
    }
    machine.settle(inlet());
    machine
}

/// Runs for `length`. Gives the energy used and the number of steps taken.
fn run(machine: &mut Machine, mut length: Span) -> (Joules, u32) {
    let (mut energy, mut steps) = (Joules::ZERO, 0);
    while length > Span::ZERO {
        let step = machine.begin_step(inlet()).map_or(length, |step| step.min(length));
        energy += machine.power().total() * step;
        machine.advance(step);
        (length, steps) = (length - step, steps + 1);
    }
    (energy, steps)
}

#[test]
fn a_curve_is_interpolated() {
    assert_near(settled(two_epyc_9654(), busy(0.55), None).power().cpu.0, 426.0, 1e-9);
}

#[test]
fn a_cap_lowers_the_clock_until_the_power_fits() {
    let machine = settled(two_epyc_9654(), busy(1.0), Some(Limit::CpuCap(Watts(432.0))));
    let cpu = machine.read_cpu(inlet());
    assert_near(cpu.clock, 0.564_295, 1e-6);
    assert_near(cpu.sensors.power.0, 432.0, 1e-9);
    assert!(!cpu.saturated);
    let job = Behaviour { memory_intensity: 0.1, io_intensity: 0.05, ..Behaviour::FULL_LOAD };
    assert_near(machine.hardware().cpu.throughput(machine.cpu_pace(), &job), 0.642_658, 1e-6);
}

#[test]
fn a_cap_below_the_lowest_clock_saturates() {
    let machine = settled(two_epyc_9654(), busy(1.0), Some(Limit::CpuCap(Watts(200.0))));
    let cpu = machine.read_cpu(inlet());
    assert_near(cpu.clock, 0.375, 1e-12);
    assert_near(cpu.sensors.power.0, 297.4665, 1e-4);
    assert!(cpu.saturated);
}

#[test]
fn the_analytic_model_counts_stalls() {
    let load = CpuLoad { utilization: 0.8, memory_intensity: 0.45, io_intensity: 0.1 };
    assert_near(settled(Hardware::default(), load, None).power().cpu.0, 289.3719, 1e-4);
    let capped = settled(Hardware::default(), load, Some(Limit::CpuCap(Watts(200.0))));
    assert_near(capped.cpu_pace().clock, 0.677_568, 1e-6);
}

#[test]
fn a_gpu_cap_costs_throughput() {
    assert_near(settled(one_400_watt_gpu(), busy(0.0), None).power().gpu.0, 348.2799, 1e-4);
    let capped = settled(one_400_watt_gpu(), busy(0.0), Some(Limit::GpuCap(Watts(280.0))));
    assert_near(capped.power().gpu.0, 280.0, 1e-9);
    assert_near(capped.gpu_throughput(0), 0.850_089, 1e-6);
}

#[test]
fn limits_outside_the_range_are_cut_or_refused() {
    let mut machine = settled(one_400_watt_gpu(), busy(0.0), Some(Limit::GpuCap(Watts(900.0))));
    let refusal = machine.set_limit(Limit::GpuCap(Watts(50.0)), Onset::Immediate);
    assert_eq!(refusal, Err(Refused::BelowMinimum { asked: Watts(50.0), minimum: Watts(80.0) }));
    assert_eq!(machine.read_gpus(inlet())[0].sensors.target_cap, Watts(400.0));
    let mut no_gpu = settled(Hardware::default(), busy(0.0), None);
    assert_eq!(no_gpu.set_limit(Limit::GpuCap(Watts(200.0)), Onset::Lagged), Err(Refused::NoGpu));
}

#[test]
fn a_falling_cap_follows_its_exponential_and_so_does_the_energy() {
    let mut machine = settled(two_epyc_9654(), busy(1.0), None);
    machine.set_limit(Limit::CpuCap(Watts(432.0)), Onset::Lagged).unwrap();
    let mut after_a_second = machine.clone();
    run(&mut after_a_second, Span::from_secs(1));
    let expected = 432.0 + 4_568.0 * (-4.0_f64).exp();
    assert_near(after_a_second.read_cpu(inlet()).sensors.power.0, expected, 1e-9);

    // The cap binds once it has fallen to the 817 W of the load.
    let binds_at = 0.25 * (4_568.0_f64 / 385.0).ln();
    let (energy, steps) = run(&mut machine, Span::from_secs(100));
    assert_near(energy.0, 432.0 * 100.0 + 385.0 * (binds_at + 0.25), 0.05);
    assert!(steps < 100, "{steps} steps");
    assert_eq!(machine.begin_step(inlet()), None);
}

#[test]
fn the_clock_drops_at_once_and_ramps_back() {
    let mut machine = settled(two_epyc_9654(), busy(0.2), Some(Limit::CpuCap(Watts(432.0))));
    machine.set_cpu_load(busy(1.0));
    assert_eq!(machine.begin_step(inlet()), None);
    machine.advance(Span::from_secs(1));
    machine.set_cpu_load(busy(0.2));
    run(&mut machine, Span::from_millis(500));
    let expected = 1.0 - (1.0 - 0.564_295) / std::f64::consts::E;
    assert_near(machine.read_cpu(inlet()).clock, expected, 1e-6);
}

#[test]
fn heat_and_averages_start_settled_and_lag_behind_the_power() {
    let mut machine = Machine::new(Arc::new(Hardware::default()), inlet());
    let idle = machine.read_cpu(inlet()).sensors;
    assert_eq!((idle.average_power, idle.temperature), (Watts(80.0), Celsius(34.0)));
    let warm_aisle = STILL_ROOM.inlet(Span::ZERO, Celsius(7.0));
    assert_eq!(machine.read_cpu(warm_aisle).sensors.temperature, Celsius(41.0));

    machine.set_cpu_load(busy(1.0));
    assert_eq!(run(&mut machine, Span::from_millis(250)).1, 1);
    let loaded = machine.read_cpu(inlet()).sensors;
    assert_near(loaded.average_power.0, 420.0 - 340.0 * (-1.0_f64).exp(), 1e-9);
    assert_near(loaded.temperature.0, 76.5 - 42.5 * (-0.25_f64 / 4.0).exp(), 1e-9);
}

#[test]
fn default_cooling_keeps_full_load_out_of_the_throttle_band() {
    let mut hardware = two_epyc_9654();
    hardware.cpu.thermal.throttle = Some(BAND);
    let mut machine = settled(hardware, busy(1.0), None);
    assert_eq!(machine.begin_step(Facility::default().inlet(Span::ZERO, Celsius::ZERO)), None);
    assert_eq!(machine.cpu_pace(), CpuPace::FULL);
}

#[test]
fn a_hot_cpu_finds_the_balance_of_heat_and_throttling() {
    let mut hardware = two_epyc_9654();
    hardware.cpu.thermal =
        Thermal { watts_per_degree: 10.0, throttle: Some(BAND), ..hardware.cpu.thermal };
    let mut machine = Machine::new(Arc::new(hardware), inlet());
    machine.set_cpu_load(busy(1.0));
    run(&mut machine, Span::from_secs(2));
    assert_eq!(machine.power().cpu, Watts(817.0), "it is still heating up");

    run(&mut machine, Span::from_secs(600));
    // 24 + 81.7 (1 - 0.35 t) = 85 + 12 t
    let balance = (24.0 + 81.7 - 85.0) / (12.0 + 0.35 * 81.7);
    let cpu = machine.read_cpu(inlet()).sensors;
    assert_near(cpu.throttle, balance, 1e-6);
    assert_near(cpu.power.0, 817.0 * (1.0 - 0.35 * balance), 1e-3);
    assert_near(cpu.temperature.0, 85.0 + 12.0 * balance, 1e-3);
    assert_eq!(machine.begin_step(inlet()), None);
}

#[test]
fn a_hot_gpu_loses_power_and_speed() {
    let mut hardware = one_400_watt_gpu();
    hardware.gpu.thermal =
        Thermal { watts_per_degree: 5.0, throttle: Some(BAND), ..hardware.gpu.thermal };
    let gpu = settled(hardware, busy(0.0), None).read_gpus(inlet())[0];
    assert!(gpu.sensors.throttle > 0.2);
    assert_near(gpu.sensors.power.0, 348.2799 * (1.0 - 0.35 * gpu.sensors.throttle), 1e-3);
    assert_near(gpu.throughput, 1.0 - gpu.sensors.throttle, 1e-12);
}

#[test]
fn sensitivities_decide_how_much_of_a_slowdown_reaches_a_job() {
    let mut hardware = one_400_watt_gpu();
    let job = Behaviour::typical(CpuClass::Mixed, GpuClass::Mixed, true);
    let slow = CpuPace { clock: 0.6, throttle: 0.0 };
    let loss = 1.0 - hardware.cpu.throughput(slow, &job);
    let speeds = Speeds::of(&job, &hardware, slow, 0.8);
    assert_near(speeds.cpu, 1.0 - (0.39 + 0.1375 + 0.135) * loss, 1e-12);
    assert_near(speeds.gpu, 0.8 * (1.0 - 0.45 * loss), 1e-12);

    let numb = Behaviour { cpu_sensitivity: 0.0, gpu_sensitivity: 0.0, ..job };
    assert_eq!(Speeds::of(&numb, &hardware, slow, 0.8), Speeds { cpu: 1.0, gpu: 0.8 });
    hardware.gpu.heeds_sensitivity = true;
    assert_eq!(Speeds::of(&numb, &hardware, slow, 0.8), Speeds::FULL);
}
