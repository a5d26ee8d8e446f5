//! The power policy, from a flag and `SIM_*` variables. Standalone and live runs share it.

use clap::ValueEnum;
use kwatt_engine::{EcoLevels, PowerPolicy, QueueAware};
use kwatt_formats::{InputError, Variables};

type Result<T> = std::result::Result<T, InputError>;

#[derive(Debug, Clone, Copy, ValueEnum)]
pub(crate) enum PolicyName {
    None,
    Static,
    QueueAware,
}

/// The policy of this name. All its variables are checked, whichever it is.
pub(crate) fn policy(name: Option<PolicyName>, variables: &Variables) -> Result<PowerPolicy> {
    let share =
        |name| variables.number(name, "a number from 0 to 1", |share| (0.0..=1.0).contains(&share));
    let count =
        |name| variables.parse(name, "a whole number of at least 0", |text| text.parse().ok());
    let performance_share = share("SIM_SA_HP_FRAC")?.unwrap_or(PowerPolicy::DEFAULT_SHARE);
    let usual = QueueAware::default();
    let queue_aware = QueueAware {
        base_share: share("SIM_SA_HP_BASE_FRAC")?.unwrap_or(usual.base_share),
        min_nodes: count("SIM_SA_HP_MIN")?.unwrap_or(usual.min_nodes),
        max_nodes: count("SIM_SA_HP_MAX")?.unwrap_or(usual.max_nodes),
        jobs_per_node: variables
            .positive("SIM_SA_PERF_PER_HP_NODE")?
            .unwrap_or(usual.jobs_per_node),
        interval: variables.interval("SIM_SA_RECONCILE_INTERVAL")?.unwrap_or(usual.interval),
    };
    Ok(match name {
        None | Some(PolicyName::None) => PowerPolicy::None,
        Some(PolicyName::Static) => PowerPolicy::Static { performance_share },
        Some(PolicyName::QueueAware) => PowerPolicy::QueueAware(queue_aware),
    })
}

pub(crate) fn eco_levels(variables: &Variables) -> Result<EcoLevels> {
    let share = |name, usual: f64| {
        let percent =
            variables.number(name, "a number above 0 and up to 100", |n| n > 0.0 && n <= 100.0)?;
        Ok::<_, InputError>(percent.map_or(usual, |percent| percent / 100.0))
    };
    let usual = EcoLevels::default();
    Ok(EcoLevels {
        cpu: share("SIM_SA_CPU_ECO_PCT", usual.cpu)?,
        gpu: share("SIM_SA_GPU_ECO_PCT", usual.gpu)?,
    })
}
