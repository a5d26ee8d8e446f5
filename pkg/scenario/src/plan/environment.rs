//! `variant.env`: a variant's settings, for a shell script that deploys it.

use kwatt_model::Labels;

use crate::file::field::Words;
use crate::folder::Identity;
use crate::{Joulie, Valid, Variant};

pub(super) fn of(valid: &Valid, variant: &Variant, identity: &Identity) -> String {
    let (scenario, Variant { joulie, kwatt, .. }) = (&valid.scenario, variant);
    let timing = scenario.timing;
    let or_empty = |text: Option<String>| text.unwrap_or_default();
    let values = [
        ("SCENARIO_NAME", scenario.name.clone()),
        ("SCENARIO_VARIANT", or_empty(variant.name.clone())),
        ("SCENARIO_RUN_ID", identity.run_id.clone()),
        ("SCENARIO_CLUSTER_NAME", or_empty(valid.cluster.name.clone())),
        ("SCENARIO_ISOLATION", scenario.isolation.word().into()),
        ("SCENARIO_CONTROLLER_RECONCILE", joulie.reconcile_interval(timing).to_string()),
        ("SCENARIO_CACHE_TTL", joulie.cache_ttl().to_string()),
        ("SCENARIO_RATE_WINDOW", timing.rate_window().to_string()),
        ("SCENARIO_GIT_SHA", identity.git.sha.clone()),
        ("SCENARIO_GIT_DIRTY", identity.git.dirty.to_string()),
        ("SIMCLUSTER_SPEC", valid.cluster_file.display().to_string()),
        ("SIMCLUSTER_TIMING", timing.word().into()),
        ("SIMCLUSTER_TELEMETRY", joulie.telemetry().into()),
        ("SIMCLUSTER_POWER_SCOPE", Joulie::POWER_SCOPE.into()),
        ("JOULIE_ENABLED", (!joulie.is_disabled).to_string()),
        ("JOULIE_INPUT_PRESET", joulie.input_preset.unwrap_or_default().into()),
        ("KWATT_POWER_POLICY", kwatt.power_policy.to_string()),
        ("KWATT_CPU_CAP", or_empty(kwatt.cpu_cap.map(|cap| cap.to_string()))),
        ("KWATT_GPU_CAP", or_empty(kwatt.gpu_cap.map(|cap| cap.to_string()))),
        ("KWATT_EXTENDER", or_empty(kwatt.extender.as_ref().map(ToString::to_string))),
    ];
    let files = valid.values_files(joulie);
    let arrays = [
        ("JOULIE_SET", pairs(&joulie.pairs())),
        ("JOULIE_VALUES", files.map(|file| file.display().to_string()).collect()),
        ("SIM_SET", pairs(&variant.simulator_set)),
        ("KWATT_VARIABLES", pairs(&variant.variables())),
    ];
    let values = values.map(|(name, value)| format!("{name}={}\n", quoted(&value)));
    let arrays = arrays.map(|(name, items)| {
        let items: Vec<_> = items.iter().map(|item| quoted(item)).collect();
        format!("{name}=({})\n", items.join(" "))
    });
    values.concat() + &arrays.concat()
}

fn pairs(labels: &Labels) -> Vec<String> {
    labels.iter().map(|(key, value)| format!("{key}={value}")).collect()
}

/// Between single quotes, a shell gives a meaning to nothing but the next of them.
fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}
