//! The faults of an emulated node.

use kwatt_emulate::{Device, Emulator, Fault, FaultError};
use kwatt_openapi::Json;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::ask;
use super::nodes::{Body, EmulatedNode};
use super::problem::{Answer, Problem};

/// Without a device, it strikes all that can fail in this way.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "FaultRequest")]
#[schemars(example = serde_json::json!({"kind": "cooling-failed"}))]
pub(super) struct Request {
    kind: Fault,
    #[schemars(pattern("^(host|(cpu|memory|gpu)(0|[1-9][0-9]*))$"))]
    device: Option<String>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub(super) struct Faults {
    node: String,
    faults: Vec<Struck>,
}

#[derive(Debug, Serialize, JsonSchema)]
struct Struck {
    kind: Fault,
    device: String,
}

pub(super) async fn list(node: EmulatedNode) -> Answer<Json<Faults>> {
    answer(node, Emulator::faults).await
}

pub(super) async fn inject(
    node: EmulatedNode,
    Body(request): Body<Request>,
) -> Answer<Json<Faults>> {
    let parse = |id: String| {
        let refuse = |bad| format!("device is {}, {bad}", kwatt_formats::excerpt(&id));
        id.parse::<Device>().map_err(|bad| Problem::bad_request(refuse(bad)))
    };
    let device = request.device.map(parse).transpose()?;
    answer(node, move |emulator, name| emulator.inject_fault(name, request.kind, device)).await
}

pub(super) async fn clear(node: EmulatedNode) -> Answer<Json<Faults>> {
    answer(node, Emulator::clear_faults).await
}

async fn answer(
    EmulatedNode { name, emulator }: EmulatedNode,
    act: impl FnOnce(&Emulator, &str) -> Result<Vec<(Fault, Device)>, FaultError> + Send + 'static,
) -> Answer<Json<Faults>> {
    let node = name.clone();
    let faults = ask(&emulator, move |emulator| act(emulator, &name)).await??.into_iter();
    let faults = faults.map(|(kind, device)| Struck { kind, device: device.to_string() }).collect();
    Ok(Json::of(&Faults { node, faults }))
}

impl From<FaultError> for Problem {
    fn from(error: FaultError) -> Self {
        match error {
            FaultError::Absent(absent) => absent.into(),
            FaultError::Stopped(stopped) => stopped.into(),
            FaultError::Inapplicable(why) => Self::bad_request(format!("kind or device: {why}")),
        }
    }
}
