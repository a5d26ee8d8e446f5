//! The flags of power-aware priority.

use std::path::PathBuf;

use kwatt_engine::Settings;
use kwatt_formats::InputError;
use kwatt_formats::predictions::Predictions;
use kwatt_model::Watts;
use kwatt_sched::Priority;
use kwatt_slurm::{FastSim, PowerOptions};

use super::values::{finite, hour, non_negative};

#[derive(Debug, Default, clap::Args)]
#[command(next_help_heading = "Power-aware priority")]
pub(super) struct PowerTermArgs {
    /// The weight of a term that favours hungry jobs early in the day, and frugal ones late
    #[arg(long, alias = "power_weight", value_name = "WEIGHT", value_parser = non_negative)]
    power_weight: Option<f64>,
    /// Watts per node by job id: CSV, Parquet or a pickled dict
    #[arg(long, alias = "predicted_power", value_name = "FILE")]
    predicted_power: Option<PathBuf>,
    /// Seconds by job id, likewise [default: the time limit]
    #[arg(long, alias = "predicted_runtime", value_name = "FILE")]
    predicted_runtime: Option<PathBuf>,
    /// The node power that counts as frugal [default: 0W]
    #[arg(long, alias = "Pmin", value_name = "WATTS")]
    power_min: Option<Watts>,
    /// The node power that counts as hungry [default: 800W]
    #[arg(long, alias = "Pmax", value_name = "WATTS")]
    power_max: Option<Watts>,
    /// From this hour it matters whether a job would run into the evening [default: 5]
    #[arg(long, alias = "power_time_boost_start", value_name = "HOUR", value_parser = hour)]
    power_boost_start: Option<f64>,
    /// The hour at which the evening begins [default: 15]
    #[arg(long, alias = "power_time_boost_end", value_name = "HOUR", value_parser = hour)]
    power_boost_end: Option<f64>,
    /// The exponent on the part of a run that falls into the evening [default: 2]
    #[arg(long, alias = "power_alpha", value_name = "X", value_parser = non_negative)]
    power_alpha: Option<f64>,

    #[arg(long = "power_beta", hide = true, value_parser = finite)]
    power_beta: Option<f64>,
    #[arg(long = "power_gamma", hide = true, value_parser = finite)]
    power_gamma: Option<f64>,
}

impl PowerTermArgs {
    pub(super) fn options(&self) -> PowerOptions {
        PowerOptions {
            weight: self.power_weight,
            least: self.power_min,
            most: self.power_max,
            boost_start: self.power_boost_start,
            boost_end: self.power_boost_end,
            alpha: self.power_alpha,
        }
    }

    pub(super) fn has_weight(&self) -> bool {
        self.power_weight.is_some_and(|weight| weight > 0.0)
    }

    /// From the files that the flags name, or else the YAML. `None` without any.
    pub(super) fn predictions(
        &self,
        yaml: Option<&FastSim>,
    ) -> Result<Option<Predictions>, InputError> {
        let power = self.predicted_power.as_deref().or_else(|| yaml?.predicted_power.as_deref());
        let run_time =
            self.predicted_runtime.as_deref().or_else(|| yaml?.predicted_runtime.as_deref());
        power.or(run_time).map(|_| Predictions::read(power, run_time)).transpose()
    }

    /// Why the power term will order nothing, if the user seems to expect that it does.
    pub(super) fn warning(&self, settings: &Settings, yaml: Option<&FastSim>) -> Option<String> {
        let has_term = settings.site.as_ref().is_some_and(|site| site.multifactor.power.is_some());
        let shape = [self.power_boost_start, self.power_boost_end, self.power_alpha];
        let is_shaped =
            shape.iter().any(Option::is_some) || self.power_min.or(self.power_max).is_some();
        let has_power = self.predicted_power.is_some()
            || yaml.is_some_and(|yaml| yaml.predicted_power.is_some());
        let missing = match has_term {
            false if is_shaped && self.power_weight.is_none() => "--power-weight",
            true if settings.rules.priority != Priority::Multifactor => "--priority multifactor",
            true if !has_power => "--predicted-power",
            _ => return None,
        };
        Some(format!("power-aware priority has no effect without {missing}"))
    }

    /// Flags, and whether each is given although it changes nothing.
    pub(super) fn idle_flags(&self) -> [(&'static str, bool); 2] {
        [("--power_beta", self.power_beta.is_some()), ("--power_gamma", self.power_gamma.is_some())]
    }
}
