//! Caps and throttling. Any request that can be read is answered 200, even if it is refused.

use axum::extract::State;
use axum::extract::rejection::BytesRejection;
use axum::http::StatusCode;
use kwatt_live::{Absent, NodeMut};
use kwatt_model::Watts;
use kwatt_openapi::{Json, Unread, why_unread};
use kwatt_physics::{Limit, Refused};
use kwatt_telemetry::calendar::Date;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, de};
use serde_json::{Map, Value};

use super::emulate::emulator_of;
use super::{NodeName, Shared};
use crate::answer::{Answer, Refusal};
use crate::bodies::LARGEST_BODY;
use crate::documents::legacy::package_power;
use crate::documents::state::NodeState;
use crate::documents::whole_seconds;
use crate::events::Payload;

const CPU_CAP: &str = "rapl.set_power_cap_watts";
const THROTTLE: &str = "dvfs.set_throttle_pct";
const GPU_CAP: &str = "gpu.set_power_cap_watts";
/// What Joulie's simulator says of any body that it cannot read.
const INVALID: &str = "invalid json";
/// So many characters of an unsupported action are remembered.
const LONGEST_ACTION: usize = 100;

/// Keys may be in any case. Unknown ones are ignored, and a missing number is 0.
#[derive(Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(rename = "ControlRequest")]
#[schemars(example = serde_json::json!({"action": CPU_CAP, "capWatts": 250}))]
pub(super) struct Request {
    /// Any but the three examples is answered with the result `error`.
    #[schemars(with = "Option<String>", extend("examples" = [CPU_CAP, THROTTLE, GPU_CAP]))]
    action: String,
    /// For all sockets together. 0 or less changes nothing.
    #[serde(rename = "capwatts")]
    #[schemars(rename = "capWatts", with = "Option<f64>")]
    cap_watts: f64,
    /// It is held to 0-100.
    #[serde(rename = "throttlepct", deserialize_with = "whole_number")]
    #[schemars(rename = "throttlePct", with = "Option<f64>", extend("type" = ["integer", "null"]))]
    throttle_pct: f64,
    #[serde(rename = "capwattspergpu")]
    #[schemars(rename = "capWattsPerGpu", with = "Option<f64>")]
    cap_watts_per_gpu: f64,
}

/// A call sets targets only, so this still shows the old caps and power.
#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Controlled<'a> {
    /// False if the call was refused.
    ok: bool,
    /// `applied`, `blocked` or `error`.
    result: &'static str,
    message: &'a str,
    node: &'a str,
    simulated_package_power_watts: f64,
    state: ControlledState<'a>,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct ControlledState<'a> {
    cap_watts: f64,
    throttle_pct: u8,
    target_throttle_pct: u8,
    freq_scale: f64,
    cpu_util: f64,
    pods_running: usize,
    last_action: &'a str,
    last_result: &'a str,
    #[schemars(with = "Date")]
    last_update: String,
    gpu_cap_watts_per_gpu_applied: f64,
    gpu_cap_watts_per_gpu_target: f64,
}

enum Outcome {
    Applied,
    Blocked(&'static str),
    Error(String),
}

impl Outcome {
    fn result(&self) -> &'static str {
        match self {
            Self::Applied => "applied",
            Self::Blocked(_) => "blocked",
            Self::Error(_) => "error",
        }
    }

    fn message(&self) -> &str {
        match self {
            Self::Applied => "ok",
            Self::Blocked(message) => message,
            Self::Error(message) => message,
        }
    }
}

impl Request {
    /// Reads an object as Go's decoder would: keys in any case, and `null` as good as absent.
    fn parse(body: &[u8]) -> serde_json::Result<Self> {
        let fields = serde_json::from_slice::<Map<_, _>>(body)?.into_iter();
        let given = fields.filter(|(_, value)| !value.is_null());
        Self::deserialize(given.map(|(key, value)| (key.to_lowercase(), value)).collect::<Value>())
    }

    fn apply(&self, node: &mut NodeMut<'_>) -> Outcome {
        let (kind, outcome) = match self.action.as_str() {
            CPU_CAP if self.cap_watts <= 0.0 => (CPU_CAP, Outcome::Applied),
            CPU_CAP => (CPU_CAP, set(node, Limit::CpuCap(Watts(self.cap_watts)))),
            THROTTLE => {
                let clock = 1.0 - self.throttle_pct.clamp(0.0, 100.0) / 100.0;
                (THROTTLE, set(node, Limit::CpuClock(clock)))
            }
            GPU_CAP if self.cap_watts_per_gpu <= 0.0 && !node.report().snapshot.gpus.is_empty() => {
                (GPU_CAP, Outcome::Error("capWattsPerGpu must be > 0".into()))
            }
            GPU_CAP => (GPU_CAP, set(node, Limit::GpuCap(Watts(self.cap_watts_per_gpu)))),
            _ => ("other", Outcome::Error("unsupported action".into())),
        };
        let action = self.action.chars().take(LONGEST_ACTION).collect();
        node.log_control(action, kind, outcome.result());
        outcome
    }
}

/// To JSON, and to clients that have only floats, `50.0` is as whole as `50`.
fn whole_number<'de, D: Deserializer<'de>>(input: D) -> Result<f64, D::Error> {
    let number = f64::deserialize(input)?;
    if number.fract() == 0.0 { Ok(number) } else { Err(de::Error::custom("has a fraction")) }
}

fn set(node: &mut NodeMut<'_>, limit: Limit) -> Outcome {
    match node.set_limit(limit) {
        Ok(()) => Outcome::Applied,
        Err(Refused::NoGpu) => Outcome::Blocked("gpu not present on node model"),
        Err(refused) => Outcome::Error(refused.to_string()),
    }
}

pub(super) async fn control(
    State(app): Shared,
    NodeName(name): NodeName,
    body: Result<Unread<Request>, BytesRejection>,
) -> Answer<Json<Controlled<'static>>> {
    if emulator_of(&app, &name).is_some() {
        let reason = "the node is emulated: set its limits through its files or GPU tools";
        return Err(Refusal::new(StatusCode::CONFLICT, reason));
    }
    let body = body.map_err(|it| {
        Refusal::bad_request(&format!("{INVALID}: {}", why_unread(&it, LARGEST_BODY, None)))
    })?;
    let request = Request::parse(&body.bytes).map_err(|_| Refusal::bad_request(INVALID))?;
    let applied = app.site.call(move |site| {
        let mut node = site.node(&name)?;
        Ok::<_, Absent>((request.apply(&mut node), node.report()))
    });
    let (outcome, node) = applied.await??;
    let state = NodeState::of(&node);
    app.events.record(&node, Payload::control(&node, &state));
    Ok(Json::of(&Controlled {
        ok: matches!(outcome, Outcome::Applied),
        result: outcome.result(),
        message: outcome.message(),
        node: &node.name,
        simulated_package_power_watts: package_power(node.snapshot.average_power),
        state: ControlledState {
            cap_watts: state.cap_watts,
            throttle_pct: state.throttle_pct,
            target_throttle_pct: state.target_throttle_pct,
            freq_scale: state.freq_scale,
            cpu_util: state.cpu_util,
            pods_running: state.pods_running,
            last_action: state.last_action,
            last_result: state.last_result,
            last_update: whole_seconds(node.controls.updated),
            gpu_cap_watts_per_gpu_applied: state.gpu_cap_watts_per_gpu,
            gpu_cap_watts_per_gpu_target: state.gpu_target_cap_watts_per_gpu,
        },
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_take_any_case_and_null_or_unknown_ones_are_ignored() {
        let body = br#"{"Action": "a", "capWatts": 7, "throttlePct": null, "ts": [1]}"#;
        let expected = Request { action: "a".into(), cap_watts: 7.0, ..Request::default() };
        assert_eq!(Request::parse(body).unwrap(), expected);
    }

    #[test]
    fn a_whole_throttle_may_have_a_decimal_point() {
        assert_eq!(Request::parse(br#"{"throttlePct": 50.0}"#).unwrap().throttle_pct, 50.0);
    }
}
