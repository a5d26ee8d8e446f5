//! Holds a node at each setpoint of a grid, and records what its sensors show.

mod clock;
mod counters;
mod emulator;
mod error;
mod limits;
mod load;
mod output;
mod sampler;
mod signals;
mod spinner;
mod stat;
mod tree;

use std::fmt;
use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver};

use kwatt_model::names::counted;
use kwatt_model::{Span, Watts};
use tracing::info;

use clock::Clock;
use emulator::Emulator;
pub use emulator::Endpoint;
use error::Result;
pub use error::SweepError;
use limits::Limits;
use load::Load;
use output::Output;
use sampler::Sampler;
use tree::Tree;

/// What to record.
#[derive(Debug, Clone)]
pub struct Sweep {
    /// The node's name.
    pub node: String,
    /// Its sysfs.
    pub sys_root: PathBuf,
    /// The folder of its `stat`.
    pub proc_root: PathBuf,
    /// The emulator, if the node is not this machine.
    pub emulator: Option<Endpoint>,
    /// The busy shares of every CPU.
    pub loads: Vec<f64>,
    /// The ceilings of the clock. With none, it is left alone.
    pub ceilings_mhz: Vec<f64>,
    /// The limits of each package. With none, they are left alone.
    pub power_limits: Vec<Watts>,
    /// How long each setpoint lasts by the node's clock; at least `period`.
    pub hold: Span,
    /// The time between samples; above 0.
    pub period: Span,
    /// The period in which a real CPU is busy for its share and then sleeps; above 0.
    pub duty_period: Span,
    /// A new file, or `None` for stdout.
    pub out: Option<PathBuf>,
}

/// One point of the grid.
#[derive(Debug, Clone, Copy)]
struct Setpoint {
    load: f64,
    ceiling_mhz: Option<f64>,
    power_limit: Option<Watts>,
}

/// What other threads have to tell: that all is written, or why the sweep must stop.
type Events = Receiver<Result<()>>;

/// A node under a sweep.
struct Bench<'a> {
    limits: Limits,
    load: Load<'a>,
    clock: Clock<'a>,
    sampler: Sampler<'a>,
}

impl Sweep {
    /// Records all setpoints. However that ends, the node's limits and load are put back.
    ///
    /// It takes over the signals that would end the process.
    pub fn run(&self) -> Result<()> {
        let tree = Tree::find(&self.sys_root, &self.proc_root)?;
        let emulator = self.emulator.as_ref().map(|it| Emulator::new(it, &self.node));
        let mut bench = Bench {
            limits: Limits::read(&tree, self)?,
            load: Load::new(&tree, emulator.as_ref(), self.duty_period)?,
            clock: Clock::new(&tree, emulator.as_ref())?,
            sampler: Sampler::new(&tree, &self.node, self.period)?,
        };
        let (tell, events) = mpsc::channel();
        signals::forward(tell.clone())?;
        let output = Output::open(self.out.as_deref(), tell)?;

        let recorded = self.record(&mut bench, &output, &events);
        let restored = SweepError::all([bench.limits.restore(), bench.load.restore()]);
        let written = output.close(&events, recorded.is_ok());
        SweepError::all([recorded, restored, written])
    }

    fn record(&self, bench: &mut Bench<'_>, output: &Output, events: &Events) -> Result<()> {
        let grid = self.grid();
        // Counting samples lets a hold stretch where the node's clock moves in long ticks.
        let samples = self.hold.as_micros() / self.period.as_micros();
        let mut last = bench.sampler.begin(&bench.clock)?;
        let mut due = last;
        for (number, setpoint) in (1..).zip(&grid) {
            info!("{number} of {}: {setpoint}", counted(grid.len() as u64, "setpoint"));
            bench.load.set(setpoint.load)?;
            bench.limits.set(setpoint)?;
            for _ in 0..samples {
                due = (due + self.period).max(last + self.period.scaled(0.5));
                bench.clock.wait_until(due, events)?;
                let line;
                (last, line) = bench.sampler.sample(&bench.clock, setpoint)?;
                output.write(line);
            }
        }
        Ok(())
    }

    /// Outermost first: the power limit, the ceiling, the load.
    fn grid(&self) -> Vec<Setpoint> {
        fn or_untouched<T: Copy>(values: &[T]) -> impl Iterator<Item = Option<T>> {
            values.iter().copied().map(Some).chain(values.is_empty().then_some(None))
        }
        let mut grid = Vec::new();
        for power_limit in or_untouched(&self.power_limits) {
            for ceiling_mhz in or_untouched(&self.ceilings_mhz) {
                grid.extend(self.loads.iter().map(|&load| Setpoint {
                    load,
                    ceiling_mhz,
                    power_limit,
                }));
            }
        }
        grid
    }
}

impl fmt::Display for Setpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "load {}", self.load)?;
        self.ceiling_mhz.map_or(Ok(()), |mhz| write!(f, ", at most {mhz} MHz"))?;
        self.power_limit.map_or(Ok(()), |limit| write!(f, ", at most {limit}"))
    }
}
