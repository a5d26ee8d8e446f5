//! All that a node's drivers set, device by device.

use kwatt_model::{Span, Watts};
use serde::{Deserialize, Serialize};

/// The settings of a whole node. A device that has no entry is as at power-on.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Controls {
    /// By socket.
    pub packages: Vec<PackageLimits>,
    /// By socket, and then by CPU of that socket.
    pub policies: Vec<Vec<Policy>>,
    /// By GPU.
    pub gpus: Vec<GpuControls>,
    /// Whether the fans have stopped, so that devices heat up until they throttle.
    pub cooling_has_failed: bool,
}

/// The power limits of one CPU package. The lower one binds.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct PackageLimits {
    /// The limit that takes hold gradually: RAPL's long-term one, or HSMP's.
    pub sustained: Option<Watts>,
    /// Its time constant, if that is not the hardware's usual one.
    pub settling: Option<Span>,
    /// The limit that takes hold at once: RAPL's short-term or peak one.
    pub instant: Option<Watts>,
}

/// How the clock of one CPU is chosen.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Policy {
    /// What chooses.
    pub governor: Governor,
    /// The lowest that it may choose.
    pub min_mhz: f64,
    /// The highest that it may choose.
    pub max_mhz: f64,
    /// Whether the top entry of a frequency table stands for the highest clock.
    pub boost: bool,
}

/// A cpufreq governor.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Governor {
    /// The highest clock.
    Performance,
    /// The lowest clock.
    Powersave,
    /// This clock.
    Userspace {
        /// What `scaling_setspeed` holds.
        mhz: f64,
    },
    /// The processor chooses, which is what `powersave` means with HWP or amd-pstate-epp.
    Autonomous {
        /// From 0 for performance to 255 for the least power.
        preference: u8,
    },
    /// A quarter more than the load needs.
    Schedutil,
    /// In proportion to the busy share.
    Ondemand {
        /// Above this busy share it takes the highest clock.
        up_threshold: f64,
    },
    /// Up in steps, until the busy share is low enough.
    Conservative {
        /// The busy share above which it takes a step up.
        up_threshold: f64,
        /// A step, as a share of the highest clock.
        step: f64,
    },
}

/// The settings of one GPU.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct GpuControls {
    /// Its power cap, which is cut to the hardware's range. `None` is the highest.
    pub cap: Option<Watts>,
    /// The highest compute clock that is allowed, as a share of the board's highest.
    pub clock: f64,
    /// The clocks of its memory and fabric.
    pub data_path: DataPath,
    /// Whether its clocks are pinned in a way that keeps idle parts from being switched off.
    pub gating_is_off: bool,
    /// Whether it has fallen off the bus. It then idles, and the jobs that hold it stand still.
    pub is_lost: bool,
}

impl Default for GpuControls {
    fn default() -> Self {
        let data_path = DataPath::Auto;
        Self { cap: None, clock: 1.0, data_path, gating_is_off: false, is_lost: false }
    }
}

/// How the clocks of a GPU's memory and fabric are set.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum DataPath {
    /// They follow the load.
    #[default]
    Auto,
    /// They are held at their highest.
    High,
    /// They are held between their ends.
    Middle,
    /// They are held at their lowest.
    Low,
}
