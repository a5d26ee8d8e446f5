//! The parameters of a label node, as variables and classes set them.

use std::collections::BTreeMap;

use kwatt_formats::{InputError, Variables};
use kwatt_physics::{CpuModel, CurvePoint, GpuModel, ThrottleBand};

use crate::catalog::read_curve;
use crate::range::Range;
use crate::yaml::Field;

macro_rules! numbers {
    ($($name:ident $key:literal $variable:literal $range:expr;)*) => {
        /// A parameter that is a number.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
        pub(crate) enum Number { $($name),* }

        /// Each with its class key, its variable and its range, in the order of [`Number`].
        const NUMBERS: &[(Number, &str, &str, Range)] =
            &[$((Number::$name, $key, $variable, $range)),*];
    };
}

numbers! {
    CpuIdle "baseIdleW" "SIM_BASE_IDLE_W" Range::WATTS.or_zero();
    CpuPeak "pMaxW" "SIM_P_MAX_W" Range::WATTS;
    Alpha "alphaUtil" "SIM_ALPHA_UTIL" Range::FACTOR;
    Beta "betaFreq" "SIM_BETA_FREQ" Range::FACTOR;
    MinClock "fMinMHz" "SIM_F_MIN_MHZ" Range::MEGAHERTZ;
    MaxClock "fMaxMHz" "SIM_F_MAX_MHZ" Range::MEGAHERTZ;
    Knee "cpuLowestNonlinearFreqMHz" "SIM_CPU_LOWEST_NONLINEAR_FREQ_MHZ" Range::MEGAHERTZ.or_zero();
    CpuInitialCap "defaultCapW" "SIM_DEFAULT_CAP_W" Range::WATTS;
    CpuMinCap "raplCapMinW" "SIM_RAPL_CAP_MIN_W" Range::WATTS.or_zero();
    CpuMaxCap "raplCapMaxW" "SIM_RAPL_CAP_MAX_W" Range::WATTS;
    Headroom "raplHeadW" "SIM_RAPL_HEADROOM_W" Range::WATTS.or_zero();
    Ramp "dvfsRampMs" "SIM_DVFS_RAMP_MS" Range::MILLISECONDS;
    CpuSettling "cpuCapApplyTauMs" "SIM_CPU_CAP_APPLY_TAU_MS" Range::MILLISECONDS;
    CpuWindow "cpuTelemetryWindowMs" "SIM_CPU_TELEMETRY_WINDOW_MS" Range::MILLISECONDS;
    CpuAmbient "cpuAmbientTempC" "SIM_CPU_AMBIENT_TEMP_C" Range::CELSIUS;
    CpuHeatLag "cpuThermalTauMs" "SIM_CPU_THERMAL_TAU_MS" Range::MILLISECONDS;
    CpuCooling "cpuWattsPerDeltaC" "SIM_CPU_WATTS_PER_DELTA_C" Range::WATTS;
    CpuThrottleStart "cpuThermalThrottleStartC" "SIM_CPU_THERMAL_THROTTLE_START_C" Range::CELSIUS;
    CpuThrottleFull "cpuThermalThrottleFullC" "SIM_CPU_THERMAL_THROTTLE_FULL_C" Range::CELSIUS;
    Sockets "cpuSockets" "SIM_CPU_SOCKETS" Range::SOCKETS.or_zero();
    SocketCap "cpuSocketCapMaxW" "SIM_CPU_SOCKET_CAP_MAX_W" Range::WATTS.or_zero();
    GpuCount "gpu.count" "SIM_GPU_COUNT" Range::GPUS.or_zero();
    GpuIdle "gpu.idleWattsPerGpu" "SIM_GPU_IDLE_WATTS_PER_GPU" Range::WATTS.or_zero();
    GpuPeak "gpu.maxWattsPerGpu" "SIM_GPU_MAX_WATTS_PER_GPU" Range::WATTS;
    GpuMinCap "gpu.minCapWattsPerGpu" "SIM_GPU_MIN_CAP_WATTS_PER_GPU" Range::WATTS;
    GpuSettling "gpu.capApplyTauMs" "SIM_GPU_CAP_APPLY_TAU_MS" Range::MILLISECONDS;
    GpuWindow "gpu.telemetryWindowMs" "SIM_GPU_TELEMETRY_WINDOW_MS" Range::MILLISECONDS;
    GpuAmbient "gpu.ambientTempC" "SIM_GPU_AMBIENT_TEMP_C" Range::CELSIUS;
    GpuHeatLag "gpu.thermalTauMs" "SIM_GPU_THERMAL_TAU_MS" Range::MILLISECONDS;
    GpuCooling "gpu.wattsPerDeltaC" "SIM_GPU_WATTS_PER_DELTA_C" Range::WATTS;
    GpuThrottleStart "gpu.thermalThrottleStartC" "SIM_GPU_THERMAL_THROTTLE_START_C" Range::CELSIUS;
    GpuThrottleFull "gpu.thermalThrottleFullC" "SIM_GPU_THERMAL_THROTTLE_FULL_C" Range::CELSIUS;
    ComputeGamma "gpu.computeGamma" "SIM_GPU_COMPUTE_GAMMA" Range::FACTOR;
    MemoryEpsilon "gpu.memoryEpsilon" "SIM_GPU_MEMORY_EPSILON" Range::SHARE;
    MemoryGamma "gpu.memoryGamma" "SIM_GPU_MEMORY_GAMMA" Range::FACTOR;
    OffPower "sleep.offW" "SIM_SLEEP_OFF_W" Range::WATTS.or_zero();
    ShutdownPower "sleep.shutdownW" "SIM_SLEEP_SHUTDOWN_W" Range::WATTS.or_zero();
    ShutdownTime "sleep.shutdownMs" "SIM_SLEEP_SHUTDOWN_MS" Range::MILLISECONDS;
    BootPower "sleep.bootW" "SIM_SLEEP_BOOT_W" Range::WATTS.or_zero();
    BootTime "sleep.bootMs" "SIM_SLEEP_BOOT_MS" Range::MILLISECONDS;
}

/// A parameter that is a name.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Name {
    CpuDriver,
    CpuModel,
    CpuProvenance,
    CurveSource,
    ProxyFrom,
    GpuVendor,
    GpuProduct,
    GpuProvenance,
}

const NAMES: [(Name, &str, Option<&str>); 8] = [
    (Name::CpuDriver, "cpuDriverFamily", Some("SIM_CPU_DRIVER_FAMILY")),
    (Name::CpuModel, "cpuModel", None),
    (Name::CpuProvenance, "cpuProvenance", None),
    (Name::CurveSource, "cpuCurveSource", None),
    (Name::ProxyFrom, "cpuProxyFrom", None),
    (Name::GpuVendor, "gpu.vendor", Some("SIM_GPU_VENDOR")),
    (Name::GpuProduct, "gpu.product", Some("SIM_GPU_PRODUCT")),
    (Name::GpuProvenance, "gpu.provenance", None),
];

const RETIRED_VARIABLES: [&str; 5] = [
    "SIM_POD_W",
    "SIM_DVFS_DROP_W_PER_PCT",
    "SIM_GPU_ALPHA_UTIL",
    "SIM_GPU_BETA_CAP",
    "SIM_CPU_SOCKET_CAP_MIN_W",
];

/// Two parameters of which the first may not exceed the second, each with its value if unset.
pub(crate) type Pair = [(Number, f64); 2];

pub(crate) const CPU_THROTTLE: Pair = [
    (Number::CpuThrottleStart, ThrottleBand::CPU.start.0),
    (Number::CpuThrottleFull, ThrottleBand::CPU.full.0),
];
pub(crate) const GPU_THROTTLE: Pair = [
    (Number::GpuThrottleStart, ThrottleBand::GPU.start.0),
    (Number::GpuThrottleFull, ThrottleBand::GPU.full.0),
];

/// The parameters that have been set. All others come from the catalog or keep their defaults.
#[derive(Debug, Clone, Default)]
pub(crate) struct Settings {
    numbers: BTreeMap<Number, f64>,
    names: BTreeMap<Name, String>,
    pub(crate) curve: Vec<CurvePoint>,
    /// Whether a GPU with slow clocks receives slowly, unless that is left to its profile.
    pub(crate) receiver_gate: Option<bool>,
}

impl Settings {
    pub(crate) fn from_variables(variables: &Variables) -> Result<Self, InputError> {
        let gate = variables.parse("SIM_GPU_RECEIVER_GATE", "profile, on or off", |text| {
            [("profile", None), ("on", Some(true)), ("off", Some(false))]
                .into_iter()
                .find_map(|(word, gate)| word.eq_ignore_ascii_case(text).then_some(gate))
        })?;
        let mut settings = Self { receiver_gate: gate.flatten(), ..Self::default() };
        for &(number, _, variable, range) in NUMBERS {
            settings.numbers.extend(range.variable(variables, variable)?.map(|v| (number, v)));
        }
        for (name, _, variable) in NAMES {
            let text = variable.and_then(|variable| variables.text(variable));
            settings.names.extend(text.map(|text| (name, text.to_owned())));
        }
        let is_set = |name: &&str| variables.text(name).is_some();
        warn_of_retired("environment", RETIRED_VARIABLES.into_iter().filter(is_set));
        match settings.disorder() {
            Some(pair) => Err(InputError::new("environment", explain(pair, Number::variable))),
            None => Ok(settings),
        }
    }

    /// These settings under a class's `model`.
    pub(crate) fn under(&self, model: &Field<'_>) -> Result<Self, InputError> {
        model.get("gpu").mapping()?;
        model.get("sleep").mapping()?;
        let mut settings = Self { curve: read_curve(&model.get("cpuPowerCurve"))?, ..self.clone() };
        for &(number, key, _, range) in NUMBERS {
            settings.numbers.extend(model.get(key).number(range)?.map(|value| (number, value)));
        }
        for (name, key, _) in NAMES {
            let text = Some(model.get(key).text()?).filter(|text| !text.is_empty());
            settings.names.extend(text.map(|text| (name, text.to_owned())));
        }
        let Some(pair) = settings.disorder() else { return Ok(settings) };
        let [low, high] = pair.map(|(number, _)| model.get(number.key()));
        let culprit = if low.is_present() { low } else { high };
        Err(culprit.error(format_args!("is out of order: {}", explain(pair, Number::key))))
    }

    pub(crate) fn get(&self, number: Number) -> Option<f64> {
        self.numbers.get(&number).copied()
    }

    /// The numbers that are set, by the names of their variables.
    pub(crate) fn figures(&self) -> impl Iterator<Item = (&'static str, f64)> {
        self.numbers.iter().map(|(number, value)| (number.variable(), *value))
    }

    pub(crate) fn name(&self, name: Name) -> Option<&str> {
        self.names.get(&name).map(String::as_str)
    }

    /// A throttle band, if either end of it is set above 0.
    pub(crate) fn throttle(&self, band: Pair) -> Option<Pair> {
        let is_on = |(number, _)| self.get(number).is_some_and(|degrees| degrees > 0.0);
        band.into_iter().any(is_on).then(|| self.fill(band))
    }

    fn fill(&self, pair: Pair) -> Pair {
        pair.map(|(number, default)| (number, self.get(number).unwrap_or(default)))
    }

    /// The first pair whose lower end lies above its upper one.
    fn disorder(&self) -> Option<Pair> {
        let (cpu, gpu) = (CpuModel::default(), GpuModel::default());
        let pairs = [
            [(Number::CpuIdle, cpu.idle.0), (Number::CpuPeak, cpu.peak.0)],
            [(Number::MinClock, cpu.min_mhz), (Number::MaxClock, cpu.max_mhz)],
            [(Number::CpuMinCap, cpu.cap.min.0), (Number::CpuMaxCap, cpu.cap.max.0)],
            // A minimum that nobody set gives way to any maximum.
            [(Number::GpuMinCap, 0.0), (Number::GpuPeak, gpu.peak.0)],
        ];
        let bands = [CPU_THROTTLE, GPU_THROTTLE].into_iter().filter_map(|b| self.throttle(b));
        let mut pairs = pairs.into_iter().map(|pair| self.fill(pair)).chain(bands);
        pairs.find(|[(_, low), (_, high)]| low > high)
    }
}

impl Number {
    fn key(self) -> &'static str {
        NUMBERS[self as usize].1
    }

    fn variable(self) -> &'static str {
        NUMBERS[self as usize].2
    }
}

fn explain([(low, above), (high, below)]: Pair, spell: fn(Number) -> &'static str) -> String {
    format!("{} is {above}, expected at most {}, which is {below}", spell(low), spell(high))
}

/// Warns once of all the retired `names` that `source` still sets.
pub(crate) fn warn_of_retired<'a>(source: &str, names: impl Iterator<Item = &'a str>) {
    let names = names.collect::<Vec<_>>().join(", ");
    if !names.is_empty() {
        tracing::warn!("{source}: ignoring retired settings: {names}");
    }
}
