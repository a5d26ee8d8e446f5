//! The scenario as it runs: with its defaults filled in, and the top merged into each variant.

use serde_json::{Value as Json, json};

use super::field::Words;
use super::jobs::without_nulls;
use super::{Scenario, Variant};

impl Scenario {
    /// A document that reads back as the same scenario.
    pub(crate) fn effective(&self) -> Json {
        let mut document = self.document.clone();
        document["seed"] = self.seed.into();
        document["cluster"]["timing"] = self.timing.word().into();
        document["abortOnRunStalled"] = self.aborts_on_stall.into();
        document["isolation"] = self.isolation.word().into();
        document["workload"]["baseSpeedPerCore"] = self.workload.base_speed().into();
        document["drain"] = self.drain.to_string().into();
        document["capture"]["interval"] = self.capture_interval.to_string().into();
        let variants: Vec<_> = self.variants.iter().map(Variant::effective).collect();
        let has_variants = self.variants[0].name.is_some();
        for block in ["joulie", "simulator", "kwatt"] {
            document[block] = if has_variants { Json::Null } else { variants[0][block].clone() };
        }
        document["variants"] = has_variants.then_some(variants).into();
        without_nulls(document)
    }
}

impl Variant {
    fn effective(&self) -> Json {
        let Self { name, description, kwatt, joulie, simulator_set } = self;
        without_nulls(json!({
            "name": name,
            "description": description,
            "kwatt": without_nulls(json!({
                "powerPolicy": kwatt.power_policy.word(),
                "performanceShare": kwatt.performance_share,
                "cpuEcoPercent": kwatt.cpu_eco_percent,
                "gpuEcoPercent": kwatt.gpu_eco_percent,
                "cpuCap": kwatt.cpu_cap.map(|cap| cap.to_string()),
                "gpuCap": kwatt.gpu_cap.map(|cap| cap.to_string()),
                "extender": kwatt.extender.as_ref().map(ToString::to_string),
            })),
            "joulie": joulie.is_given.then(|| without_nulls(json!({
                "enabled": !joulie.is_disabled,
                "inputPreset": joulie.input_preset,
                "set": joulie.set,
                "values": joulie.values.iter().map(|file| &file.text).collect::<Vec<_>>(),
            }))),
            "simulator": {"set": simulator_set},
        }))
    }
}
