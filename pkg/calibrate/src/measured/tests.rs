//! Fits of sweeps that are made up from the equations as the docs give them.

use std::fmt::Write;

use super::*;

const XEON: &str = "intel-xeon-2s-rapl";
const HEADER: &str = "time_unix_nano,metric,value,hw.id,joulie.calibration.knob,\
    joulie.calibration.class,joulie.calibration.memory_intensity,joulie.hw.limit.state,cpu.mode\n";
const LOADS: [f64; 4] = [0.0, 0.3, 0.6, 1.0];

/// A table with one sample in each second.
struct Sweep {
    rows: String,
    second: u64,
    hold: u64,
    joules: f64,
}

fn package_watts(load: f64, clock: f64) -> f64 {
    30.0 + 120.0 * load.powf(0.9) * clock.powf(2.0)
}

impl Sweep {
    fn new() -> Self {
        Self { rows: HEADER.into(), second: 1_800_000_000, hold: 16, joules: 0.0 }
    }

    /// The `rest` of the row may be cut short.
    fn put(&mut self, metric: &str, value: f64, rest: &str) {
        let padding = ",".repeat(5 - rest.matches(',').count());
        writeln!(self.rows, "{}000000000,{metric},{value},{rest}{padding}", self.second).unwrap();
    }

    fn set(&mut self, knob: &str, value: f64) {
        self.put("joulie.calibration.setpoint", value, &format!(",{knob}"));
    }

    /// `sample` is told the seconds into the segment.
    fn segment(&mut self, sample: impl Fn(&mut Self, f64)) {
        for second in 1..=self.hold {
            self.second += 1;
            sample(self, second as f64);
        }
    }

    fn draw(&mut self, watts: f64, clock: f64) {
        self.joules += watts;
        for id in ["cpu0", "cpu1"] {
            self.put("hw.energy", self.joules, id);
            self.put("hw.cpu.speed", clock * 3.9e9, id);
        }
    }

    /// Every one of the [`LOADS`] at each clock. `also` may add to a sample, or spoil it.
    fn grid(mut self, clocks: &[f64], also: impl Fn(&mut Self, f64)) -> Self {
        for (clock, load) in clocks.iter().flat_map(|clock| LOADS.map(|load| (*clock, load))) {
            self.segment(|it, _| {
                it.set("cpu.utilization", load);
                it.set("cpu.frequency.max", clock * 3.9e9);
                also(it, load);
                it.draw(package_watts(load, clock), clock);
            });
        }
        self
    }

    fn fit_with(&self, profile: &str, file: SweepFile<'_>) -> Result<Fit, InputError> {
        let base = Base::load(profile, tempfile::tempdir().unwrap().path()).unwrap();
        fit_sweep(&Source::from_text("sweep", &self.rows), &base, file)
    }

    fn fit(&self, profile: &str) -> Fit {
        self.fit_with(profile, SweepFile::default()).unwrap()
    }
}

impl Fit {
    fn of(&self, key: &str) -> Result<f64, &str> {
        let parameter = self.parameters.iter().find(|it| it.key == key).unwrap();
        parameter.fitted().map(|estimate| estimate.value)
    }

    fn cpu(&self) -> [Result<f64, &str>; 4] {
        ["idlePkgW", "maxPkgW", "alphaUtil", "betaFreq"].map(|key| self.of(&format!("cpu.{key}")))
    }

    #[track_caller]
    fn assert_refuses(&self, key: &str, reason: &str) {
        assert!(self.of(key).is_err_and(|it| it.contains(reason)), "{self}");
    }
}

const TRUTH: [Result<f64, &str>; 4] = [Ok(30.0), Ok(150.0), Ok(0.9), Ok(2.0)];

#[test]
fn a_clean_sweep_gives_its_parameters_back() {
    let sweep = Sweep::new().grid(&[1.0, 0.6], |it, load| {
        it.put("hw.power", 999.0, "cpu0");
        it.put("hw.power", 5.0 + 4.0 * load, "memory0");
        it.put("hw.power", 5.0 + 4.0 * load, "memory1");
        it.put("hw.host.power", 95.0 + 300.0 * load, "");
    });
    let fit = sweep.fit(XEON);
    assert_eq!(fit.cpu(), TRUTH);
    assert_eq!([fit.of("dram.wattsPerSocket"), fit.of("platform.otherW")], [Ok(6.9), Ok(25.0)]);
    let errors = "cpu-ols: 6 segments, residual 0.00 % (at most 0.00 %), held-out error 0.00 %";
    assert!(fit.to_string().contains(errors), "{fit}");
    assert!(fit.to_string().contains("cpu-ols takes the setpoint as the load"), "{fit}");
}

#[test]
fn measured_utilization_and_memory_intensity_come_before_the_setpoint() {
    let mut sweep = Sweep::new();
    for load in LOADS {
        sweep.segment(|it, _| {
            it.put("joulie.calibration.setpoint", load / 2.0, ",cpu.utilization,,0.5");
            it.put("system.cpu.utilization", 1.0 - load, ",,,,,idle");
            it.draw(package_watts(load * 0.85, 1.0), 1.0);
        });
    }
    let fit = sweep.fit(XEON);
    assert_eq!(fit.cpu()[..3], TRUTH[..3]);
    fit.assert_refuses("cpu.betaFreq", "the clock did not vary");
}

#[test]
fn beta_stays_if_the_clock_follows_the_load() {
    let mut sweep = Sweep::new();
    for load in LOADS {
        sweep.segment(|it, _| {
            let clock = load.sqrt().max(0.3);
            it.set("cpu.utilization", load);
            it.draw(30.0 + 120.0 * load * clock.powf(1.43), clock);
        });
    }
    let fit = sweep.fit(XEON);
    assert_eq!(fit.cpu()[..3], [Ok(30.0), Ok(150.0), Ok(1.0)]);
    fit.assert_refuses("cpu.betaFreq", "the clock followed the load");
}

#[test]
fn what_the_model_cannot_describe_is_refused() {
    let fit_of = |watts: &[(f64, f64)]| {
        let mut sweep = Sweep::new();
        for &(load, watts) in [(0.0, 30.0)].iter().chain(watts) {
            sweep.segment(|it, _| {
                it.set("cpu.utilization", load);
                it.set("some.other.knob", watts);
                it.draw(watts, 1.0);
            });
        }
        sweep.fit(XEON)
    };
    for (watts, reason) in [
        (&[(0.2, 60.0), (0.4, 150.0), (0.6, 70.0), (1.0, 160.0)][..], "the mean residual is"),
        (&[(0.1, 50.0), (0.9, 100.0), (1.0, 120.0)], "the mean held-out error is"),
        (&[(0.2, 149.0), (1.0, 150.0)], "alpha would be 0.01"),
        (&[(1.0, 149.0), (1.0, 150.0)], "the same utilisation"),
        (&[(1.0, 150.0)], "needs 3 loaded readings above idle power, and has 2"),
    ] {
        let fit = fit_of(watts);
        assert_eq!(fit.of("cpu.idlePkgW"), Ok(30.0));
        for key in ["cpu.maxPkgW", "cpu.alphaUtil", "cpu.betaFreq"] {
            fit.assert_refuses(key, reason);
        }
    }
}

#[test]
fn resets_and_capped_readings_are_left_out_and_counted() {
    let sweep = Sweep::new().grid(&[1.0, 0.6], |it, load| {
        if it.second % 16 == 14 {
            it.joules = 0.0;
        }
        if load == 1.0 {
            it.joules -= 20.0 * f64::from(it.joules > 20.0);
            it.put("joulie.hw.power.limit", 50.0, "cpu0,,,,enforced");
            it.put("joulie.hw.power.limit", 50.0, "cpu1,,,,enforced");
        }
    });
    let fit = sweep.fit(XEON);
    assert_eq!(fit.cpu(), TRUTH);
    let note = "16 intervals with a counter reset, 4 readings at the power limit.";
    assert!(fit.to_string().contains(note), "{fit}");
}

#[test]
fn a_parameter_without_readings_says_where_they_went() {
    let short = Sweep { hold: 14, ..Sweep::new() }.grid(&[1.0], |_, _| {}).fit(XEON);
    short.assert_refuses("cpu.idlePkgW", "4 segments with fewer than 5 samples after 10 s");
    short.assert_refuses("dram.wattsPerSocket", "the file has no DRAM energy or power");

    let spoilt = Sweep::new().grid(&[1.0], |it, load| match load {
        0.0 => it.put("hw.energy", 2e9 - it.second as f64, "memory0"),
        1.0 => it.put("hw.energy", 7.0, "memory0"),
        _ => {}
    });
    let losses = "2 windows with a gap, 5 intervals with a counter reset, 1 window in which the \
                  sensor stands still";
    spoilt.fit(XEON).assert_refuses("dram.wattsPerSocket", losses);
}

#[test]
fn a_gpus_maximum_is_more_than_it_drew() {
    let mut sweep = Sweep::new();
    for (load, share) in [(0.0, 0.0), (1.0, 0.958)] {
        sweep.segment(|it, _| {
            it.put("joulie.calibration.setpoint", load, ",gpu.utilization,gpu.compute_bound,0");
            it.put("hw.power", 40.0 + 300.0 * share, "gpu0");
        });
    }
    let fit = sweep.fit("nvidia-l40s-4gpu");
    assert_eq!([fit.of("gpu.idleW"), fit.of("gpu.naturalMaxW")], [Ok(40.0), Ok(340.0)]);
}

#[test]
fn a_time_constant_comes_from_the_decay_after_a_step() {
    let steps = |left_after: fn(f64) -> f64| {
        let mut sweep = Sweep { hold: 40, ..Sweep::new() };
        for (from, to) in [(300.0, 300.0), (300.0, 200.0), (200.0, 350.0)] {
            sweep.segment(|it, second| {
                it.set("cpu.power.limit", to);
                let limit = to + (from - to) * left_after(second);
                it.put("joulie.hw.power.limit", limit, "cpu0,,,,enforced");
            });
        }
        sweep
    };
    let (hsmp, key) = ("amd-epyc-2s-hsmp", "hsmp.settleTauMS");
    let smooth = steps(|second| (-second / 1.7).exp());
    assert_eq!(smooth.fit(hsmp).of(key), Ok(1_700.0));
    assert!(
        smooth.fit(XEON).to_string().contains("a time constant of 1700 ms. That is not written")
    );

    let euler = steps(|second| (1.0 - 0.5 / 1.7_f64).powf(second / 0.5));
    let file = SweepFile { substep: Span::from_millis(500), ..SweepFile::default() };
    assert_eq!(euler.fit_with(hsmp, file).unwrap().of(key), Ok(1_700.0));

    steps(|_| 0.0).fit(hsmp).assert_refuses(key, "faster than it is sampled");
    steps(|second| (-second / 20.0).exp()).fit(hsmp).assert_refuses(key, "it does not settle");
}

#[test]
fn a_load_curve_gives_way_only_to_a_whole_model() {
    let sweep_of = |loads: &[f64]| {
        let mut sweep = Sweep::new();
        for load in loads {
            sweep.segment(|it, _| {
                it.set("cpu.utilization", *load);
                it.put("hw.power", 64.0 + 200.0 * load, "cpu0");
            });
        }
        sweep
    };
    let (epyc, folder) = ("amd-epyc-2s-energy-only", tempfile::tempdir().unwrap());
    sweep_of(&[0.0]).fit(epyc).assert_refuses("cpu.idlePkgW", "cannot replace the load curve");

    let fit = sweep_of(&[0.25, 0.5, 1.0]).fit(epyc);
    Base::load(epyc, folder.path()).unwrap().extend("fitted", &fit).unwrap();
    let cpu = &Base::load("fitted", folder.path()).unwrap().hardware.cpu;
    assert_eq!((cpu.curve.len(), cpu.idle.0, cpu.peak.0), (0, 128.0, 528.0));
}

#[test]
fn a_fit_needs_packages_and_setpoints() {
    let refusal = |profile| Sweep::new().fit_with(profile, SweepFile::default()).unwrap_err();
    assert!(refusal("vm-no-powercap").to_string().contains("is a virtual machine's"));
    assert!(refusal(XEON).to_string().contains("has no joulie.calibration.setpoint"));
}

#[test]
fn a_sweep_has_a_most_segments() {
    let mut sweep = Sweep { hold: 1, ..Sweep::new() };
    for step in 0..=MOST_SEGMENTS {
        sweep.segment(|it, _| it.set("cpu.utilization", (step % 2) as f64));
    }
    let error = sweep.fit_with(XEON, SweepFile::default()).unwrap_err();
    assert_eq!(error.to_string(), "sweep: has 5001 segments, expected at most 5000");
}
