//! Whom a document is about.

use std::collections::BTreeMap;
use std::fs;

use kwatt_formats::Variables;
use kwatt_model::Text;
use schemars::JsonSchema;
use serde::{Serialize, Serializer};
use sha2::{Digest, Sha256};

use super::{Attribute, VERSION};
use crate::settings::pairs;

/// The attribute that names a node.
pub const NODE_NAME: &str = "k8s.node.name";
const INSTANCE: &str = "service.instance.id";

/// The attributes of a resource.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Resource(BTreeMap<Text, Text>);

impl Resource {
    /// The simulator's own, from which all others are made.
    pub fn from_variables(variables: &Variables) -> Self {
        let mut resource = Self(BTreeMap::new())
            .with("service.name", "joulie-simulator")
            .with("service.namespace", "joulie")
            .with("service.version", VERSION);
        let instance = variables.text("POD_NAME").map(Text::from).or_else(host_name);
        resource.0.extend(instance.map(|instance| (INSTANCE.into(), instance)));
        // OpenTelemetry asks that a malformed list be dropped whole, without stopping the program.
        match variables.parse("OTEL_RESOURCE_ATTRIBUTES", "key=value pairs with commas", pairs) {
            Ok(pairs) => resource.0.extend(pairs.into_iter().flatten()),
            Err(error) => tracing::warn!("{error}; ignoring it"),
        }
        match variables.text("OTEL_SERVICE_NAME") {
            Some(name) => resource.with("service.name", name),
            None => resource,
        }
    }

    /// The same, with this attribute set.
    #[must_use]
    pub fn with(mut self, key: &str, value: &str) -> Self {
        self.0.insert(key.into(), value.into());
        self
    }

    /// The same, in the cluster of this name, unless the variables have named another.
    #[must_use]
    pub fn in_cluster(&self, name: &str) -> Self {
        let mut resource = self.clone();
        resource.0.entry("k8s.cluster.name".into()).or_insert_with(|| name.into());
        resource
    }

    /// That of a node. No variable changes what identifies it.
    #[must_use]
    pub fn of_node(&self, name: &str) -> Self {
        let digest = format!("{:x}", Sha256::digest(name));
        self.clone()
            .with(INSTANCE, name)
            .with(NODE_NAME, name)
            .with("host.name", name)
            .with("host.id", &format!("hwemu-{}", &digest[..32]))
    }

    pub(crate) fn of_facility(&self) -> Self {
        self.clone().with(INSTANCE, "facility")
    }
}

fn host_name() -> Option<Text> {
    Some(fs::read_to_string("/proc/sys/kernel/hostname").ok()?.trim().into())
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "OtlpResource")]
pub(super) struct WireResource<'a> {
    attributes: Vec<Attribute<'a>>,
}

impl Serialize for Resource {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let attributes = self.0.iter().map(|(key, value)| Attribute::text(key, value)).collect();
        WireResource { attributes }.serialize(out)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of_node(variables: &[(&str, &str)], key: &str) -> Option<Text> {
        let own = Resource::from_variables(&variables.iter().copied().collect());
        own.in_cluster("lab").of_node("abc").0.remove(key)
    }

    #[test]
    fn variables_change_all_but_the_nodes_identity() {
        let list = ("OTEL_RESOURCE_ATTRIBUTES", "service.name=a, site = b%2Cc,host.name=d");
        assert_eq!(of_node(&[list], "service.name").unwrap(), "a");
        assert_eq!(of_node(&[list], "site").unwrap(), "b,c");
        assert_eq!(of_node(&[list], "host.name").unwrap(), "abc");
        assert_eq!(of_node(&[list, ("OTEL_SERVICE_NAME", "e")], "service.name").unwrap(), "e");
        assert_eq!(of_node(&[("OTEL_RESOURCE_ATTRIBUTES", "site=b,oops")], "site"), None);
        assert_eq!(of_node(&[("POD_NAME", "kwatt-0")], INSTANCE).unwrap(), "abc");
        // The first half of the digest that FIPS 180 gives for "abc".
        assert_eq!(of_node(&[], "host.id").unwrap(), "hwemu-ba7816bf8f01cfea414140de5dae2223");
    }

    #[test]
    fn the_simulator_is_named_after_its_pod() {
        let own = Resource::from_variables(&Variables::from_iter([("POD_NAME", "kwatt-0")]));
        assert_eq!(own.0[INSTANCE], "kwatt-0");
    }
}
