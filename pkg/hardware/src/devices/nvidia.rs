//! What NVML tells of a GPU.

use std::collections::BTreeMap;

use kwatt_formats::InputError;

use crate::profile::NVIDIA_DRIVER;
use crate::spec::PersistenceMode;
use crate::yaml::Field;

/// The newest CUDA that [`NVIDIA_DRIVER`] runs.
const CUDA_VERSION: &str = "13.1";
const CLOCK_STEP_MHZ: usize = 15;

/// An NVIDIA GPU.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Nvidia {
    /// The release of the driver.
    pub driver_version: String,
    /// The newest CUDA that it runs.
    pub cuda_version: &'static str,
    /// Such as `hopper`.
    pub architecture: String,
    /// Such as `9.0`.
    pub compute_capability: String,
    /// Whether persistence mode is on at power-on.
    pub is_persistent: bool,
    /// What the board cannot tell or set.
    pub unsupported: Vec<NvidiaField>,
    /// Its clocks, if they are known.
    pub clocks: Option<Clocks>,
}

/// A field of `nvidia-smi --query-gpu` that a board may lack.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct NvidiaField(pub &'static str);

/// The clocks of an NVIDIA GPU.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Clocks {
    /// The graphics clocks, rising; at least one.
    pub sm_mhz: Vec<u32>,
    /// The graphics clock without load.
    pub sm_idle_mhz: u32,
    /// The graphics clock under load.
    pub sm_sustained_mhz: u32,
    /// The memory clocks, rising; at least one.
    pub mem_mhz: Vec<u32>,
    /// The memory clock without load.
    pub mem_idle_mhz: u32,
    /// The highest graphics clock that goes with a memory clock, where that is not the highest.
    pub sm_max_by_mem: BTreeMap<u32, u32>,
    /// Whether the memory clock can be locked.
    pub mem_is_lockable: bool,
    /// The performance state without load, such as `P8`.
    pub idle_pstate: String,
    /// Whether a lock keeps an idle GPU's clock up.
    pub lock_floor_at_idle: bool,
    /// Whether locks end when the driver unloads.
    pub locks_reset_on_deinit: bool,
}

impl NvidiaField {
    const NAMES: [&str; 18] = [
        "power.draw",
        "power.draw.instant",
        "power.limit",
        "power.default_limit",
        "power.min_limit",
        "power.max_limit",
        "enforced.power.limit",
        "total_energy_consumption",
        "persistence_mode",
        "pstate",
        "temperature.gpu",
        "utilization.gpu",
        "utilization.memory",
        "clocks.sm",
        "clocks.mem",
        "clocks.max.sm",
        "clocks.max.mem",
        "clocks_event_reasons.active",
    ];
}

impl Nvidia {
    pub(super) fn read(gpus: &Field<'_>) -> Result<Self, InputError> {
        let mut unsupported = Vec::new();
        for (name, token) in gpus.get("fieldSupport").entries()? {
            let field = NvidiaField(token.choice(name, &NvidiaField::NAMES, |name| name)?);
            if !["", "true", "supported"].contains(&token.text()?) {
                unsupported.push(field);
            }
        }
        let persistence: Option<PersistenceMode> = gpus.get("persistenceMode").typed()?;
        Ok(Self {
            driver_version: NVIDIA_DRIVER.join("."),
            cuda_version: CUDA_VERSION,
            architecture: gpus.get("architecture").string()?,
            compute_capability: gpus.get("computeCapability").string()?,
            is_persistent: persistence != Some(PersistenceMode::Disabled),
            unsupported,
            clocks: gpus.get("clocks").section(Clocks::read)?,
        })
    }
}

impl Clocks {
    fn read(clocks: &Field<'_>) -> Result<Self, InputError> {
        let (sm, mem, supported) = (clocks.get("sm"), clocks.get("mem"), clocks.get("supported"));
        let sm_mhz = ladder(&sm, &supported.get("smMHz"), CLOCK_STEP_MHZ)?;
        let mem_mhz = ladder(&mem, &supported.get("memMHz"), usize::MAX)?;
        let mut sm_max_by_mem = BTreeMap::new();
        for (memory, ceiling) in supported.get("smMaxByMem").entries()? {
            let memory = memory.parse().ok().filter(|mhz| mem_mhz.contains(mhz));
            let memory = memory.ok_or_else(|| ceiling.error("is none of the memory clocks"))?;
            sm_max_by_mem.extend(within(&ceiling, &sm_mhz)?.map(|ceiling| (memory, ceiling)));
        }
        let switch = |key| clocks.get(key).switch().map(|switch| switch.unwrap_or(true));
        let highest = sm_mhz[sm_mhz.len() - 1];
        Ok(Self {
            sm_idle_mhz: within(&sm.get("idleMHz"), &sm_mhz)?.unwrap_or(sm_mhz[0]),
            sm_sustained_mhz: within(&sm.get("sustainedMaxMHz"), &sm_mhz)?.unwrap_or(highest),
            sm_mhz,
            mem_idle_mhz: within(&mem.get("idleMHz"), &mem_mhz)?.unwrap_or(mem_mhz[0]),
            mem_mhz,
            sm_max_by_mem,
            mem_is_lockable: mem.get("runtimeLock").flag()?.unwrap_or(false),
            idle_pstate: clocks.get("idlePState").section(Field::string)?.unwrap_or("P0".into()),
            lock_floor_at_idle: switch("lockFloorAtIdle")?,
            locks_reset_on_deinit: switch("locksResetOnDeinit")?,
        })
    }
}

/// The `listed` clocks, or else those in steps over the `range`. Its ends are always among them.
fn ladder(range: &Field<'_>, listed: &Field<'_>, step: usize) -> Result<Vec<u32>, InputError> {
    let (min, max) = (range.get("minMHz"), range.get("maxMHz"));
    let mut steps = listed.ladder()?;
    let highest = max.whole()?.or(steps.last().copied()).filter(|mhz| *mhz > 0);
    let highest = highest.ok_or_else(|| max.refuse("a clock above 0"))?;
    let lowest = min.whole()?.or(steps.first().copied()).unwrap_or(highest);
    min.must(lowest <= highest, "at most maxMHz")?;
    let are_inside = steps.iter().all(|mhz| (lowest..=highest).contains(mhz));
    listed.must(are_inside, format_args!("clocks from {lowest} to {highest}"))?;
    if steps.is_empty() {
        steps.extend((lowest..highest).step_by(step));
    }
    steps.insert(0, lowest);
    steps.push(highest);
    steps.dedup();
    Ok(steps)
}

/// A clock between the ends of a `ladder`. 0 counts as none.
pub(super) fn within(field: &Field<'_>, ladder: &[u32]) -> Result<Option<u32>, InputError> {
    let (Some(lowest), Some(highest)) = (ladder.first(), ladder.last()) else { return Ok(None) };
    let mhz = field.whole()?.filter(|mhz| *mhz > 0);
    let is_inside = mhz.is_none_or(|mhz| (*lowest..=*highest).contains(&mhz));
    field.must(is_inside, format_args!("a clock from {lowest} to {highest}")).map(|()| mhz)
}
