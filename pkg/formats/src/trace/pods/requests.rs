//! A pod's cores, memory and GPUs.

use std::collections::BTreeMap;

use kwatt_model::{BadValue, Bytes, Cores, PodRequest, Resources};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::json::{self, Str};
use crate::text::Lines;
use crate::{InputError, quantity};

const DEFAULT_CORES: Cores = Cores::whole(1);
const DEFAULT_MEMORY: Bytes = Bytes::new(64 << 20);
const NVIDIA: &str = "nvidia.com/gpu";
const AMD: &str = "amd.com/gpu";
const ANY_GPU: &str = "gpu";
const TIME_SHARED: &str = "nvidia.com/gpu.shared";
const MIG_PREFIX: &str = "nvidia.com/mig-";
const INTEL: [&str; 2] = ["gpu.intel.com/i915", "gpu.intel.com/xe"];

/// Quantities as they were written, so that a number is read as exactly as a string.
#[derive(Default, Deserialize)]
#[serde(transparent)]
pub(super) struct Requests<'a>(#[serde(borrow)] BTreeMap<Str<'a>, Option<&'a RawValue>>);

impl Requests<'_> {
    pub(super) fn read(&self, is_v3: bool, lines: &Lines) -> Result<PodRequest, InputError> {
        let mut resources = Resources { cores: Cores::ZERO, memory: DEFAULT_MEMORY, gpus: 0 };
        let mut gpu: Option<(u8, &str)> = None;
        for (key, value) in &self.0 {
            let Some(value) = value else { continue };
            match (&**key, gpu_precedence(key, is_v3)) {
                ("cpu", _) => resources.cores = read(key, value, quantity::cores, lines)?,
                ("memory", _) => resources.memory = read(key, value, quantity::bytes, lines)?,
                (key, Some(precedence)) => {
                    let count = read(key, value, quantity::count, lines)?;
                    if gpu.is_none_or(|(best, _)| precedence < best) {
                        (gpu, resources.gpus) = (Some((precedence, key)), count);
                    }
                }
                (key, None) => json::check_spelling(key, &["cpu", "memory", NVIDIA, AMD, ANY_GPU])
                    .map_err(|problem| {
                        lines.error(format_args!("podTemplate.requests: {problem}"))
                    })?,
            }
        }
        if resources.cores == Cores::ZERO {
            resources.cores = DEFAULT_CORES;
        }
        let gpu_resource = match gpu.filter(|_| resources.gpus > 0) {
            Some((_, ANY_GPU)) => NVIDIA,
            Some((_, key)) => key,
            None => "",
        };
        Ok(PodRequest { resources, gpu_resource: gpu_resource.into(), ..PodRequest::default() })
    }
}

/// Of several GPU keys, the lowest decides.
fn gpu_precedence(key: &str, is_v3: bool) -> Option<u8> {
    match key {
        NVIDIA => Some(0),
        AMD => Some(1),
        ANY_GPU => Some(2),
        TIME_SHARED if is_v3 => Some(3),
        _ if is_v3 && key.starts_with(MIG_PREFIX) => Some(4),
        _ => INTEL.contains(&key).then_some(5),
    }
}

fn read<T>(
    key: &str,
    value: &RawValue,
    parse: fn(&str) -> Result<T, BadValue>,
    lines: &Lines,
) -> Result<T, InputError> {
    let json = value.get();
    let string = json.starts_with('"').then(|| serde_json::from_str::<Str>(json).ok()).flatten();
    let text = string.as_deref().unwrap_or(json);
    parse(text)
        .map_err(|bad| lines.bad_field(&format!("podTemplate.requests.{key}"), text, bad.expected))
}
