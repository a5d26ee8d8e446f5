//! A node's power as an OTLP/JSON metrics export.

use std::collections::BTreeMap;

use jiff::Timestamp;
use kwatt_formats::Variables;
use kwatt_live::NodeReport;
use kwatt_model::Watts;
use percent_encoding::percent_decode_str;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

const SCHEMA: &str = "https://opentelemetry.io/schemas/1.44.0";
/// Pipelines that were built for Joulie's simulator select on this.
const SCOPE: &str = "github.com/matbun/joulie/simulator/pkg/telemetry";
const VERSION: &str = env!("CARGO_PKG_VERSION");

/// The resource attributes that all nodes share.
#[derive(Debug, Clone)]
pub(crate) struct Resource(BTreeMap<String, String>);

impl Resource {
    pub(crate) fn from_variables(variables: &Variables) -> Self {
        let defaults = [
            ("service.name", "joulie-simulator"),
            ("service.namespace", "joulie"),
            ("service.version", VERSION),
        ];
        let mut attributes =
            BTreeMap::from(defaults.map(|(key, value)| (key.into(), value.into())));
        // OpenTelemetry asks that a malformed list be dropped whole, without stopping the program.
        match variables.parse("OTEL_RESOURCE_ATTRIBUTES", "key=value pairs with commas", pairs) {
            Ok(pairs) => attributes.extend(pairs.into_iter().flatten()),
            Err(error) => tracing::warn!("{error}; ignoring it"),
        }
        if let Some(name) = variables.text("OTEL_SERVICE_NAME") {
            attributes.insert("service.name".into(), name.into());
        }
        Self(attributes)
    }

    fn attributes_of(&self, node: &str) -> Vec<Value> {
        let digest = format!("{:x}", Sha256::digest(node));
        let host_id = format!("hwemu-{}", &digest[..32]);
        let mut all: BTreeMap<&str, &str> =
            self.0.iter().map(|(key, value)| (key.as_str(), value.as_str())).collect();
        all.extend(["service.instance.id", "k8s.node.name", "host.name"].map(|key| (key, node)));
        all.insert("host.id", &host_id);
        all.into_iter().map(attribute).collect()
    }
}

fn pairs(list: &str) -> Option<Vec<(String, String)>> {
    let pair = |text: &str| {
        let (key, value) = text.split_once('=').filter(|(key, _)| !key.trim().is_empty())?;
        let value = percent_decode_str(value.trim()).decode_utf8().ok()?;
        Some((key.trim().to_owned(), value.into_owned()))
    };
    list.split(',').filter(|text| !text.trim().is_empty()).map(pair).collect()
}

pub(crate) fn export(node: &NodeReport, resource: &Resource, now: Timestamp) -> Value {
    let time = now.as_nanosecond().to_string();
    let point = |attributes: &[(&str, &str)], power: Watts| {
        let known = attributes.iter().copied().filter(|(_, value)| !value.is_empty());
        let attributes: Vec<_> = known.map(attribute).collect();
        json!({"attributes": attributes, "timeUnixNano": time, "asDouble": power.0})
    };
    let (power, product) =
        (node.snapshot.average_power, &node.snapshot.hardware.identity.gpu_product);
    let mut parts = vec![point(&[("hw.id", "cpu"), ("hw.type", "cpu")], power.cpu)];
    for (index, gpu) in node.snapshot.gpus.iter().enumerate() {
        let id = format!("gpu{index}");
        let attributes = [("hw.id", id.as_str()), ("hw.type", "gpu"), ("hw.name", product)];
        parts.push(point(&attributes, gpu.sensors.average_power));
    }
    if power.platform > Watts::ZERO {
        parts.push(point(&[("hw.id", "memory"), ("hw.type", "memory")], power.platform));
    }
    let host = vec![point(&[("hw.id", "host")], power.total())];
    json!({"resourceMetrics": [{
        "schemaUrl": SCHEMA,
        "resource": {"attributes": resource.attributes_of(&node.name)},
        "scopeMetrics": [{
            "schemaUrl": SCHEMA,
            "scope": {"name": SCOPE, "version": VERSION},
            "metrics": [
                gauge("hw.power", "Power drawn by the component.", parts),
                gauge("hw.host.power", "Power drawn by the whole host.", host),
            ],
        }],
    }]})
}

fn gauge(name: &str, description: &str, points: Vec<Value>) -> Value {
    json!({"name": name, "unit": "W", "description": description, "gauge": {"dataPoints": points}})
}

fn attribute((key, value): (&str, &str)) -> Value {
    json!({"key": key, "value": {"stringValue": value}})
}

#[cfg(test)]
mod tests {
    use super::*;

    fn has(variables: &[(&str, &str)], key: &str, value: &str) -> bool {
        let resource = Resource::from_variables(&variables.iter().copied().collect());
        resource.attributes_of("abc").contains(&attribute((key, value)))
    }

    #[test]
    fn variables_change_all_but_the_nodes_identity() {
        let list = ("OTEL_RESOURCE_ATTRIBUTES", "service.name=a, site = b%2Cc,host.name=d");
        assert!(has(&[list], "service.name", "a"));
        assert!(has(&[list], "site", "b,c"));
        assert!(has(&[list], "host.name", "abc"));
        assert!(has(&[list, ("OTEL_SERVICE_NAME", "e")], "service.name", "e"));
        assert!(!has(&[("OTEL_RESOURCE_ATTRIBUTES", "site=b,oops")], "site", "b"));
        // The first half of the digest that FIPS 180 gives for "abc".
        assert!(has(&[], "host.id", "hwemu-ba7816bf8f01cfea414140de5dae2223"));
    }
}
