//! The rules of a ClusterSpec that need no profile.

use std::collections::HashSet;
use std::fmt::Display;

use kwatt_formats::excerpt;
use kwatt_formats::selector::is_label_name;
use kwatt_model::names::{is_dns_label, is_dns_subdomain};
use kwatt_model::{CpuClass, GpuClass, Labels};

use super::{
    API_VERSION, BaseLoad, ClusterSpec, Facility, KIND, KWOK_KEY, Pool, RACK_LABEL, ZONE_LABEL,
};
use crate::facility::{DEGREES, HOURS};
use crate::facts::HOSTNAME;
use crate::range::Range;

const OWN_PREFIX: &str = "sim.joulie.io/";

const DNS_LABEL: &str = "up to 63 of a-z, 0-9 and -, with a letter or digit at each end";
const LABEL_VALUE: &str =
    "up to 63 letters, digits, -, _ and ., with a letter or digit at each end";

/// A broken rule.
#[derive(Debug)]
pub(crate) struct Flaw {
    /// The field, such as `spec.pools[0].count`.
    pub(crate) path: String,
    /// What follows the path in a message.
    pub(crate) predicate: String,
}

impl Flaw {
    pub(crate) fn new(path: impl Display, predicate: impl Display) -> Self {
        Self { path: path.to_string(), predicate: predicate.to_string() }
    }

    pub(crate) fn found(path: impl Display, found: &str, expected: impl Display) -> Self {
        let found = if found.is_empty() { "missing".to_owned() } else { excerpt(found) };
        Self::new(path, format_args!("is {found}, expected {expected}"))
    }

    /// The same flaw, seen from further out.
    pub(crate) fn within(self, outer: impl Display) -> Self {
        Self { path: format!("{outer}.{}", self.path), ..self }
    }
}

type Checked = Result<(), Flaw>;

impl ClusterSpec {
    pub(super) fn check(&self, most_nodes: u32) -> Checked {
        let spec = &self.spec;
        expect("apiVersion", &self.api_version, self.api_version == API_VERSION, API_VERSION)?;
        expect("kind", &self.kind, self.kind == KIND, KIND)?;
        dns_label("metadata.name", &self.metadata.name)?;
        let defaults = &spec.defaults;
        marks_and_load(&defaults.labels, &defaults.annotations, defaults.base_load.as_ref())
            .map_err(|flaw| flaw.within("spec.defaults"))?;
        spec.facility.check().map_err(|flaw| flaw.within("spec.facility"))?;

        let mut names = HashSet::new();
        for (index, pool) in spec.pools.iter().enumerate() {
            expect("name", &pool.name, names.insert(&pool.name), "a name that no other pool has")
                .and_then(|()| pool.check())
                .map_err(|flaw| flaw.within(format_args!("spec.pools[{index}]")))?;
        }
        let total: u64 = spec.pools.iter().map(|pool| u64::from(pool.count)).sum();
        if !(1..=most_nodes.into()).contains(&total) {
            return Err(Flaw::new(
                "spec.pools",
                format!("makes {total} nodes, expected 1 to {most_nodes}"),
            ));
        }
        Ok(())
    }
}

impl Facility {
    fn check(&self) -> Checked {
        number("ambientC", self.ambient_c, DEGREES)?;
        number("amplitudeC", self.amplitude_c, DEGREES.or_zero())?;
        number("periodH", self.period_h, HOURS)?;
        let mut names = HashSet::new();
        for (index, zone) in self.cooling_zones.iter().enumerate() {
            let name = zone.name.as_str();
            expect("name", name, is_label_name(name), LABEL_VALUE)
                .and_then(|()| expect("name", name, names.insert(name), "a name of its own"))
                .and_then(|()| number("offsetC", Some(zone.offset_c), DEGREES))
                .map_err(|flaw| flaw.within(format_args!("coolingZones[{index}]")))?;
        }
        Ok(())
    }
}

impl Pool {
    /// The name of the node with this place in the pool.
    pub(super) fn node_name(&self, index: u32) -> String {
        let prefix = self.prefix.as_ref().filter(|prefix| !prefix.is_empty()).unwrap_or(&self.name);
        format!("{prefix}-{}", u64::from(self.start_index) + u64::from(index))
    }

    fn check(&self) -> Checked {
        dns_label("name", &self.name)?;
        number("count", Some(self.count), Range::NODES)?;
        let longest = self.node_name(self.count - 1);
        if !is_dns_label(&longest) {
            let key = if self.prefix.is_some() { "prefix" } else { "name" };
            let name = excerpt(&longest);
            return Err(Flaw::new(
                key,
                format!("makes the node name {name}, expected {DNS_LABEL}"),
            ));
        }
        label_value("rack", self.rack.as_deref().unwrap_or_default())?;
        marks_and_load(&self.labels, &self.annotations, self.base_load.as_ref())?;
        for (index, taint) in self.taints.iter().enumerate() {
            key(format_args!("taints[{index}].key"), &taint.key, taint.key == KWOK_KEY)?;
            label_value(format_args!("taints[{index}].value"), &taint.value)?;
        }
        Ok(())
    }
}

/// What the defaults and a pool both have.
fn marks_and_load(labels: &Labels, annotations: &Labels, load: Option<&BaseLoad>) -> Checked {
    for (name, value) in labels {
        let is_ours = [HOSTNAME, RACK_LABEL, ZONE_LABEL].contains(&name.as_str())
            || [OWN_PREFIX, "joulie.io/hw."].iter().any(|prefix| name.starts_with(prefix));
        key(format_args!("labels.{name}"), name, is_ours)?;
        label_value(format_args!("labels.{name}"), value)?;
    }
    for name in annotations.keys() {
        key(
            format_args!("annotations.{name}"),
            name,
            name == KWOK_KEY || name.starts_with(OWN_PREFIX),
        )?;
    }
    let Some(load) = load else { return Ok(()) };
    number("baseLoad.cpuUtil", load.cpu_util, Range::SHARE)?;
    number("baseLoad.gpuUtil", load.gpu_util, Range::SHARE)?;
    number("baseLoad.memoryIntensity", load.memory_intensity, Range::SHARE)?;
    word("baseLoad.cpuClass", load.cpu_class.as_deref(), &CpuClass::ALL.map(CpuClass::name))?;
    word("baseLoad.gpuClass", load.gpu_class.as_deref(), &GpuClass::ALL.map(GpuClass::name))
}

fn expect(path: impl Display, found: &str, holds: bool, expected: impl Display) -> Checked {
    if holds { Ok(()) } else { Err(Flaw::found(path, found, expected)) }
}

pub(crate) fn number(path: &str, number: Option<impl Into<f64>>, range: Range) -> Checked {
    let Some(number) = number.map(Into::into) else { return Ok(()) };
    expect(path, &number.to_string(), range.contains(number), range)
}

fn word(path: &str, word: Option<&str>, words: &[&str]) -> Checked {
    let Some(word) = word else { return Ok(()) };
    expect(path, word, words.contains(&word), format_args!("one of {}", words.join(", ")))
}

fn dns_label(path: &str, name: &str) -> Checked {
    expect(path, name, is_dns_label(name), DNS_LABEL)
}

fn label_value(path: impl Display, value: &str) -> Checked {
    expect(path, value, value.is_empty() || is_label_name(value), LABEL_VALUE)
}

/// The key of a label, an annotation or a taint.
fn key(path: impl Display, key: &str, is_reserved: bool) -> Checked {
    let is_valid = match key.split_once('/') {
        Some((domain, name)) => is_dns_subdomain(domain) && is_label_name(name),
        None => is_label_name(key),
    };
    match (is_reserved, is_valid) {
        (true, _) => Err(Flaw::new(path, format!("is reserved: kwatt sets {}", excerpt(key)))),
        (_, false) => Err(Flaw::new(path, "is not a Kubernetes key such as example.com/team")),
        _ => Ok(()),
    }
}
