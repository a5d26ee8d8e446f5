//! The faults of an emulated node.

use kwatt_emulate::{Device, Emulator, Fault, FaultError};
use serde::{Deserialize, Serialize};

use super::ask;
use super::nodes::{Body, EmulatedNode};
use super::problem::{Answer, Problem};
use crate::answer::json;

/// Without a device, it strikes all that can fail in this way.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Request {
    kind: Fault,
    device: Option<String>,
}

#[derive(Debug, Serialize)]
struct Faults {
    node: String,
    faults: Vec<Struck>,
}

#[derive(Debug, Serialize)]
struct Struck {
    kind: Fault,
    device: String,
}

pub(super) async fn list(node: EmulatedNode) -> Answer {
    answer(node, Emulator::faults).await
}

pub(super) async fn inject(node: EmulatedNode, Body(request): Body<Request>) -> Answer {
    let parse = |id: String| {
        let refuse = |bad| format!("device is {}, {bad}", kwatt_formats::excerpt(&id));
        id.parse::<Device>().map_err(|bad| Problem::bad_request(refuse(bad)))
    };
    let device = request.device.map(parse).transpose()?;
    answer(node, move |emulator, name| emulator.inject_fault(name, request.kind, device)).await
}

pub(super) async fn clear(node: EmulatedNode) -> Answer {
    answer(node, Emulator::clear_faults).await
}

async fn answer(
    EmulatedNode { name, emulator }: EmulatedNode,
    act: impl FnOnce(&Emulator, &str) -> Result<Vec<(Fault, Device)>, FaultError> + Send + 'static,
) -> Answer {
    let node = name.clone();
    let faults = ask(&emulator, move |emulator| act(emulator, &name)).await??.into_iter();
    let faults = faults.map(|(kind, device)| Struck { kind, device: device.to_string() }).collect();
    Ok(json(&Faults { node, faults }))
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
