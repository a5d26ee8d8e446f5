//! A pod's cores, memory and GPUs.

use std::collections::BTreeMap;

use kwatt_model::{BadValue, Bytes, Cores, PodRequest, Resources};
use serde::{Deserialize, Deserializer};
use smallvec::SmallVec;

use super::json::{self, Json, Str};
use crate::text::Lines;
use crate::{InputError, quantity};

const USUAL_KEYS: usize = 4;
const DEFAULT_CORES: Cores = Cores::whole(1);
const DEFAULT_MEMORY: Bytes = Bytes::new(64 << 20);
const NVIDIA: &str = "nvidia.com/gpu";
const AMD: &str = "amd.com/gpu";
const ANY_GPU: &str = "gpu";
const TIME_SHARED: &str = "nvidia.com/gpu.shared";
const MIG_PREFIX: &str = "nvidia.com/mig-";
const INTEL: [&str; 2] = ["gpu.intel.com/i915", "gpu.intel.com/xe"];

/// Quantities as they were written, so that a number is read as exactly as a string. By key.
#[derive(Default)]
#[cfg_attr(test, derive(Debug, PartialEq))]
pub(super) struct Requests<'a>(SmallVec<[(Str<'a>, Json<'a>); USUAL_KEYS]>);

impl<'de: 'a, 'a> Deserialize<'de> for Requests<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let all = BTreeMap::<Str, Option<Json>>::deserialize(deserializer)?;
        Ok(Self(all.into_iter().filter_map(|(key, value)| Some((key, value?))).collect()))
    }
}

impl<'a> Requests<'a> {
    /// Adds a key, unless it is there or there are more than usual.
    pub(super) fn insert(&mut self, key: &'a str, value: Json<'a>) -> Option<()> {
        let place = self.0.binary_search_by(|(other, _)| (**other).cmp(key)).err()?;
        (self.0.len() < USUAL_KEYS).then(|| self.0.insert(place, (key.into(), value)))
    }

    pub(super) fn read(&self, is_v3: bool, lines: &Lines) -> Result<PodRequest, InputError> {
        let mut resources = Resources { cores: Cores::ZERO, memory: DEFAULT_MEMORY, gpus: 0 };
        let mut gpu: Option<(u8, &str)> = None;
        for (key, value) in &self.0 {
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
    &Json(json): &Json,
    parse: fn(&str) -> Result<T, BadValue>,
    lines: &Lines,
) -> Result<T, InputError> {
    let quoted = json.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    let string = match quoted {
        Some(escaped) if escaped.bytes().any(|byte| byte == b'\\') => {
            serde_json::from_str(json).ok()
        }
        plain => plain.map(Str::from),
    };
    let text = string.as_deref().unwrap_or(json);
    parse(text)
        .map_err(|bad| lines.bad_field(&format!("podTemplate.requests.{key}"), text, bad.expected))
}
