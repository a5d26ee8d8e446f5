//! Looks for KWOK Stages that would spoil a simulation.

use std::collections::{BTreeMap, BTreeSet};
use std::convert::Infallible;
use std::pin::pin;
use std::time::Duration;

use futures_util::StreamExt;
use kube::api::{ApiResource, DynamicObject, GroupVersionKind, ListParams, WatchEvent};
use kube::{Api, Client, ResourceExt};
use kwatt_model::keys::COMPLETE;
use serde_json::Value;
use tokio::time::{sleep, timeout};

/// How soon we notice that KWOK has been installed.
const LOOK_EVERY: Duration = Duration::from_secs(15);
/// Stages are applied in sets, and half a set is not worth a warning.
const SETTLE: Duration = Duration::from_secs(1);
const WATCH_LIMIT: Duration = Duration::from_secs(300);
const FIX: &str = "kubectl apply -f deploy/kwok/";

/// Follows KWOK's Stages, and warns of any that ends pods before their work is done, and if none
/// ends them afterwards. It says nothing where Stages do not exist or may not be read.
pub async fn check_stages(client: Client) -> Infallible {
    let kind = GroupVersionKind::gvk("kwok.x-k8s.io", "v1alpha1", "Stage");
    let api = Api::all_with(client, &ApiResource::from_gvk(&kind));
    let mut warned = BTreeSet::new();
    loop {
        // kube's watcher would log each refusal, and there are few enough Stages to list anew.
        let pause = match timeout(WATCH_LIMIT, check_until_change(&api, &mut warned)).await {
            Ok(Err(error)) => {
                tracing::debug!("cannot read KWOK's Stages: {error}");
                LOOK_EVERY
            }
            _ => SETTLE,
        };
        sleep(pause).await;
    }
}

async fn check_until_change(
    api: &Api<DynamicObject>,
    warned: &mut BTreeSet<String>,
) -> kube::Result<()> {
    let list = api.list(&ListParams::default()).await?;
    let found = warnings(&list.iter().map(|it| (it.name_any(), &it.data["spec"])).collect());
    found.difference(warned).for_each(|warning| tracing::warn!("{warning}"));
    if found.is_empty() && !warned.is_empty() {
        tracing::info!("KWOK's Stages are now in order");
    }
    *warned = found;

    let version = list.metadata.resource_version.unwrap_or_default();
    let mut events = pin!(api.watch(&Default::default(), &version).await?);
    while let Some(WatchEvent::Bookmark(_)) = events.next().await.transpose()? {}
    Ok(())
}

fn warnings(specs: &BTreeMap<String, &Value>) -> BTreeSet<String> {
    let mut warnings = BTreeSet::new();
    let mut completes = false;
    for (name, spec) in specs.iter().filter(|(_, spec)| spec["resourceRef"]["kind"] == "Pod") {
        let selector = &spec["selector"];
        let effects = [&spec["next"], &spec["steps"]];
        let succeeds = effects.iter().any(|it| sets_phase(it, "Succeeded"));
        let ends = succeeds || effects.iter().any(|it| sets_phase(it, "Failed") || deletes(it));
        if waits_for_completion(selector) {
            completes |= succeeds;
        } else if ends && selects_live_pods(selector) {
            let remedy = match name.as_str() {
                "pod-complete" => format!("replace it with `{FIX}`"),
                _ => format!("remove it with `kubectl delete stage {name}`"),
            };
            warnings.insert(format!(
                "the KWOK Stage {name} ends pods before their simulated work is done: {remedy}"
            ));
        }
    }
    if !completes {
        warnings.insert(format!(
            "no KWOK Stage completes pods annotated {COMPLETE}, so they will never end: \
             add one with `{FIX}`"
        ));
    }
    warnings
}

fn waits_for_completion(selector: &Value) -> bool {
    selector["matchAnnotations"][COMPLETE] == "true" || requires(selector, COMPLETE)
}

/// KWOK ignores a Stage without a selector.
fn selects_live_pods(selector: &Value) -> bool {
    let only_ended = expressions(selector).any(|it| {
        let mut values = it["values"].as_array().into_iter().flatten();
        it["key"] == ".status.phase"
            && it["operator"] == "In"
            && values.all(|phase| phase == "Succeeded" || phase == "Failed")
    });
    !selector.is_null() && !only_ended && !requires(selector, "deletionTimestamp")
}

/// Whether some expression needs a field with this in its name to be there.
fn requires(selector: &Value, field: &str) -> bool {
    let mentions = |text: &Value| text.as_str().is_some_and(|text| text.contains(field));
    expressions(selector).any(|it| {
        let is_positive = it["operator"] == "In" || it["operator"] == "Exists";
        let cel = &it["cel"]["expression"];
        let is_negated = cel.as_str().is_some_and(|text| text.trim_start().starts_with('!'));
        (mentions(&it["key"]) && is_positive) || (mentions(cel) && !is_negated)
    })
}

/// Newer releases of KWOK nest an expression under `jq`.
fn expressions(selector: &Value) -> impl Iterator<Item = &Value> {
    let all = selector["matchExpressions"].as_array().into_iter().flatten();
    all.map(|expression| expression.get("jq").unwrap_or(expression))
}

/// Templates are Go templates of YAML or JSON, which can be searched but not parsed.
fn sets_phase(effect: &Value, phase: &str) -> bool {
    match effect {
        Value::String(template) => {
            template.replace([' ', '"', '\''], "").contains(&format!("phase:{phase}"))
        }
        Value::Array(all) => all.iter().any(|it| sets_phase(it, phase)),
        Value::Object(all) => all.values().any(|it| sets_phase(it, phase)),
        _ => false,
    }
}

fn deletes(effect: &Value) -> bool {
    effect["delete"] == true || effect.as_array().is_some_and(|steps| steps.iter().any(deletes))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn shipped() -> BTreeMap<String, Value> {
        let text = include_str!("../../../deploy/kwok/pods.yaml");
        let stages: Vec<DynamicObject> = serde_saphyr::from_multiple(text).unwrap();
        stages.into_iter().map(|mut it| (it.name_any(), it.data["spec"].take())).collect()
    }

    fn check(specs: &BTreeMap<String, Value>) -> Vec<String> {
        warnings(&specs.iter().map(|(name, spec)| (name.clone(), spec)).collect())
            .into_iter()
            .collect()
    }

    #[test]
    fn a_pod_complete_that_does_not_wait_draws_both_warnings() {
        let mut specs = shipped();
        assert_eq!(check(&specs), [""; 0]);
        specs.get_mut("pod-complete").unwrap()["selector"]["matchAnnotations"].take();
        let [missing, early] = check(&specs).try_into().unwrap();
        assert!(missing.starts_with("no KWOK Stage completes"), "{missing}");
        assert!(early.contains("Stage pod-complete ends") && early.contains(FIX), "{early}");
    }

    #[test]
    fn any_way_of_ending_a_live_pod_is_named() {
        let only = |expression: Value| json!({"matchExpressions": [expression]});
        let phase = |it: &str| json!({"key": ".status.phase", "operator": "In", "values": [it]});
        let deletion = |it: &str| json!({"key": ".metadata.deletionTimestamp", "operator": it});
        let cel = |it: &str| only(json!({"cel": {"expression": it}}));
        let patch = |template: &str| json!([{"patch": {"template": template}}]);
        let delete = || json!([{"delete": true}]);
        for (selector, steps, is_named) in [
            (json!({}), patch("phase: 'Failed'"), true),
            (json!({}), patch(r#"{"phase": "Succeeded"}"#), true),
            (json!({}), patch("phase: Running\nreason: Succeeded"), false),
            (Value::Null, delete(), false),
            (only(phase("Running")), delete(), true),
            (only(phase("Succeeded")), delete(), false),
            (only(deletion("DoesNotExist")), delete(), true),
            (only(json!({"jq": deletion("Exists")})), delete(), false),
            (cel("has(self.metadata.deletionTimestamp)"), delete(), false),
            (cel("!has(self.metadata.deletionTimestamp)"), delete(), true),
        ] {
            let spec =
                json!({"resourceRef": {"kind": "Pod"}, "selector": selector, "steps": steps});
            let mut specs = shipped();
            specs.insert("mine".into(), spec.clone());
            let found = check(&specs).concat();
            assert_eq!(found.contains("kubectl delete stage mine"), is_named, "{spec}");
        }
    }
}
