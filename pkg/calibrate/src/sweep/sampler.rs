//! A node's readings at one moment, as a line of OTLP.

use std::mem;
use std::path::PathBuf;

use kwatt_formats::Variables;
use kwatt_model::{Joules, Span, Time};
use kwatt_telemetry::hardware::instruments::{
    CPU_SPEED, CPU_SPEED_LIMIT, ENERGY, POWER, POWER_LIMIT,
};
use kwatt_telemetry::otlp::{Attribute, Metric, MetricsData, Period, Resource, Scope};
use tracing::warn;

use super::Setpoint;
use super::clock::Clock;
use super::counters::Counter;
use super::error::Result;
use super::stat::Stat;
use super::tree::{Package, Tree, read_number};
use crate::names::{
    CPU_MODE, CPU_NUMBER, CPU_UTILIZATION, FORMAT, FORMAT_KEY, ID, KNOB, Knob, LIMIT_STATE,
    LIMIT_TYPE, MEMORY_INTENSITY, SETPOINT, TYPE,
};
use crate::statistics::mean;

/// A sample's time may be in doubt by this share of the period.
const DOUBT: f64 = 0.01;

pub(super) struct Sampler<'a> {
    tree: &'a Tree,
    resource: Resource,
    tolerance: Span,
    sockets: Vec<Socket<'a>>,
    meters: Vec<Meter>,
    /// From when the counters count, up to the last sample.
    counted: Period,
    stat: Stat,
}

struct Socket<'a> {
    id: String,
    package: &'a Package,
    limit_files: Vec<PathBuf>,
    highest_hertz: Option<f64>,
}

/// The counters that add up to one component's energy.
struct Meter {
    id: String,
    kind: &'static str,
    parent: Option<String>,
    counters: Vec<Counter>,
}

impl<'a> Sampler<'a> {
    pub(super) fn new(tree: &'a Tree, node: &str, period: Span) -> Result<Self> {
        let (mut sockets, mut meters) = (Vec::new(), Vec::new());
        for (number, package) in &tree.packages {
            let id = format!("cpu{number}");
            let parts = [("cpu", &package.zones, None), ("memory", &package.dram_zones, Some(&id))];
            for (kind, zones, parent) in parts.into_iter().filter(|it| !it.1.is_empty()) {
                let counters = zones.iter().map(|zone| Counter::of(zone)).collect::<Result<_>>()?;
                meters.push(Meter {
                    id: format!("{kind}{number}"),
                    kind,
                    parent: parent.cloned(),
                    counters,
                });
            }
            let highest_hertz = clocks(package, "cpuinfo_max_freq").reduce(f64::max);
            sockets.push(Socket { id, package, limit_files: package.limit_files(), highest_hertz });
        }
        let resource = Resource::from_variables(&Variables::default())
            .with("service.name", "hwcalib")
            .with("service.instance.id", node)
            .with("host.name", node)
            .with(FORMAT_KEY, FORMAT);
        let (tolerance, counted) =
            (period.scaled(DOUBT), Period { start: Time::ZERO, end: Time::ZERO });
        Ok(Self { tree, resource, tolerance, sockets, meters, counted, stat: Stat::default() })
    }

    /// Starts to count, and tells when.
    pub(super) fn begin(&mut self, clock: &Clock<'_>) -> Result<Time> {
        self.advance(clock)?;
        self.restart();
        Ok(self.counted.start)
    }

    pub(super) fn sample(
        &mut self,
        clock: &Clock<'_>,
        setpoint: &Setpoint,
    ) -> Result<(Time, Vec<u8>)> {
        let then = self.counted.end;
        let earlier = self.advance(clock)?;
        let passed = self.counted.end - then;
        if self.meters.iter().flat_map(|it| &it.counters).any(|it| it.may_lap_in(passed)) {
            let seconds = passed.as_secs();
            warn!(
                "a counter may wrap twice in the {seconds:.0} s since the last sample, so all restart"
            );
            self.restart();
        }
        let [speed, speed_limit] = self.speeds();
        let [power, limit] = self.powers(setpoint);
        let (energy, idle) = (self.energy(), self.idle_shares(&earlier));
        let mut data = MetricsData::default();
        let metrics = [energy, power, limit, speed, speed_limit, idle, setpoints(setpoint)];
        data.add(&self.resource, Scope::CALIBRATION, self.counted, &metrics);
        Ok((self.counted.end, data.finish().line))
    }

    /// Reads all that counts, and gives the CPU times that were read before.
    fn advance(&mut self, clock: &Clock<'_>) -> Result<Stat> {
        let counters = || self.meters.iter().flat_map(|meter| &meter.counters);
        let read = || counters().map(Counter::read).collect::<Result<Vec<_>>>();
        let (time, readings) = clock.timed(self.tolerance, read)?;
        self.counted.end = time;
        self.counters().zip(readings).for_each(|(counter, reading)| counter.advance(reading));
        Ok(mem::replace(&mut self.stat, Stat::read(&self.tree.stat)?))
    }

    fn restart(&mut self) {
        self.counters().for_each(Counter::restart);
        self.counted.start = self.counted.end;
    }

    fn counters(&mut self) -> impl Iterator<Item = &mut Counter> {
        self.meters.iter_mut().flat_map(|meter| &mut meter.counters)
    }

    fn energy(&self) -> Metric<'_> {
        let mut energy = Metric::new(&ENERGY);
        for Meter { id, kind, parent, counters } in &self.meters {
            let parent = parent.as_deref().map(|parent| ("hw.parent", parent));
            let total: Joules = counters.iter().map(Counter::total).sum();
            energy.put([(ID, id.as_str()), (TYPE, kind)].into_iter().chain(parent), total.0);
        }
        energy
    }

    /// A gauge that cannot be read is left out, here and below.
    fn powers(&self, setpoint: &Setpoint) -> [Metric<'_>; 2] {
        let [mut power, mut limits] = [&POWER, &POWER_LIMIT].map(Metric::new);
        let watts =
            |file: &PathBuf| read_number(file).ok().map(|microwatts| microwatts as f64 / 1e6);
        for Socket { id, package, limit_files, .. } in &self.sockets {
            let identity = [(ID, id.as_str()), (TYPE, "cpu")];
            if let Some(drawn) =
                package.hsmp.as_ref().and_then(|it| watts(&it.join("power1_input")))
            {
                power.put(identity, drawn);
            }
            let enforced = limit_files.iter().map(watts).sum::<Option<f64>>();
            let enforced = enforced.filter(|limit| *limit > 0.0 && package.enforces_limit());
            let requested = setpoint.power_limit.map(|limit| limit.0);
            for (state, limit) in [("requested", requested), ("enforced", enforced)] {
                let attributes = identity.into_iter().chain([(LIMIT_STATE, state)]);
                limit.into_iter().for_each(|limit| limits.put(attributes.clone(), limit));
            }
        }
        [power, limits]
    }

    fn speeds(&self) -> [Metric<'_>; 2] {
        let [mut speeds, mut limits] = [&CPU_SPEED, &CPU_SPEED_LIMIT].map(Metric::new);
        for Socket { id, package, highest_hertz, .. } in &self.sockets {
            if let Some(hertz) = mean(clocks(package, "scaling_cur_freq")) {
                speeds.put([(ID, id.as_str())], hertz);
            }
            let throttled = clocks(package, "scaling_max_freq").next();
            for (name, limit) in [("max", *highest_hertz), ("throttled", throttled)] {
                let attributes = [(ID, id.as_str()), (LIMIT_TYPE, name)];
                limit.into_iter().for_each(|hertz| limits.put(attributes, hertz));
            }
        }
        [speeds, limits]
    }

    fn idle_shares(&self, earlier: &Stat) -> Metric<'_> {
        let mut idle = Metric::new(&CPU_UTILIZATION);
        for (cpu, share) in self.stat.idle_shares(earlier) {
            let attributes =
                [Attribute::text(CPU_MODE, "idle"), Attribute::integer(CPU_NUMBER, cpu)];
            idle.put_typed(attributes, &[share]);
        }
        idle
    }
}

/// In hertz, from this file of each of the package's CPUs.
fn clocks(package: &Package, file: &str) -> impl Iterator<Item = f64> {
    let khz =
        package.policies.iter().filter_map(move |policy| read_number(&policy.join(file)).ok());
    khz.map(|khz| khz as f64 * 1e3)
}

/// The load has no class, which stands for the mixed one, and touches no memory.
fn setpoints(setpoint: &Setpoint) -> Metric<'static> {
    let mut metric = Metric::new(&SETPOINT);
    let load =
        [Attribute::shown(KNOB, Knob::CpuLoad.name()), Attribute::double(MEMORY_INTENSITY, 0.0)];
    metric.put_typed(load, &[setpoint.load]);
    let hertz = setpoint.ceiling_mhz.map(|mhz| mhz * 1e6);
    let watts = setpoint.power_limit.map(|limit| limit.0);
    for (knob, value) in [(Knob::ClockCeiling, hertz), (Knob::CpuLimit, watts)] {
        if let Some(value) = value {
            metric.put_typed([Attribute::shown(KNOB, knob.name())], &[value]);
        }
    }
    metric
}
