//! A cluster file, checked, and how its Nodes come to be.

use std::path::Path;

use k8s_openapi::api::core::v1::Node;
use kube::Api;
use kwatt_formats::text::read_to_string;
use kwatt_hardware::Resolver;
use kwatt_hardware::spec::{API_VERSION, ClusterSpec};
use serde_json::Value;

use crate::api_server::{ApiServer, create_all};
use crate::error::During;
use crate::{Error, Result};

/// The Nodes that a cluster is to have.
#[derive(Debug)]
pub struct Fleet {
    /// The cluster file.
    text: String,
    names: Vec<String>,
    source: Source,
}

#[derive(Debug)]
enum Source {
    /// A ClusterSpec, whose controller makes the Nodes.
    Spec { name: String, resource: Value },
    /// Not a resource, so its Nodes are created directly and kwatt is given the text.
    Inventory { nodes: Vec<Node> },
}

impl Fleet {
    /// Reads an inventory or a ClusterSpec.
    pub fn read(resolver: &Resolver, file: &Path) -> Result<Self> {
        Self::parse(resolver, &file.display().to_string(), &read_to_string(file)?)
    }

    /// Reads the `text` of an inventory or a ClusterSpec. Errors call it `file`.
    pub fn parse(resolver: &Resolver, file: &str, text: &str) -> Result<Self> {
        let cluster = resolver.parse_cluster(file, text)?;
        let size = cluster.members.len();
        if size > kwatt_crds::MOST_NODES as usize {
            return Err(Error::TooLarge { file: file.to_owned(), nodes: size });
        }
        let names = cluster.members.iter().map(|member| member.host.node.name.clone()).collect();
        let source = if let Some(name) = cluster.name {
            // By way of the type, so that a name such as `no` stays a string.
            let spec = ClusterSpec::parse(file, text)?;
            let mut resource = serde_json::to_value(spec).during_on("read", file.as_ref())?;
            drop_nulls(&mut resource);
            Source::Spec { name, resource }
        } else {
            Source::Inventory { nodes: kwatt_crds::render_nodes(&cluster) }
        };
        Ok(Self { text: text.to_owned(), names, source })
    }

    pub(crate) fn size(&self) -> usize {
        self.names.len()
    }

    /// The names of its Nodes, in the order of the file.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    pub(crate) fn text(&self) -> &str {
        &self.text
    }

    /// Whether its file is a ClusterSpec, and not an inventory.
    pub fn is_spec(&self) -> bool {
        matches!(self.source, Source::Spec { .. })
    }

    /// Where the API server has the ClusterSpec, if that is what this is.
    pub(crate) fn spec_path(&self) -> Option<String> {
        match &self.source {
            Source::Spec { name, .. } => Some(format!("{}/{name}", specs_path())),
            Source::Inventory { .. } => None,
        }
    }

    pub(crate) async fn create(&self, api: &ApiServer) -> Result<()> {
        match &self.source {
            Source::Spec { resource, .. } => {
                api.post(&specs_path(), resource).await.during("create the ClusterSpec")
            }
            Source::Inventory { nodes } => create_all(&Api::all(api.client()), nodes).await,
        }
    }
}

fn specs_path() -> String {
    format!("/apis/{API_VERSION}/clusterspecs")
}

/// What the controller has made of a ClusterSpec: its Nodes, or else a reason. Nothing until it says.
pub(crate) fn verdict(spec: &Value) -> Option<Result<(), String>> {
    let conditions = spec["status"]["conditions"].as_array()?;
    let ready = conditions.iter().find(|condition| condition["type"] == "Ready")?;
    let reason = ready["message"].as_str()?;
    Some(if ready["status"] == "True" { Ok(()) } else { Err(reason.to_owned()) })
}

/// The API server refuses a `null` where its schema lists the values.
fn drop_nulls(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.retain(|_, field| !field.is_null());
            fields.values_mut().for_each(drop_nulls);
        }
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use kwatt_formats::Variables;
    use serde_json::json;

    use super::*;

    #[test]
    fn a_spec_becomes_a_resource_whose_text_is_still_text() {
        let text = "
apiVersion: sim.joulie.io/v1alpha1
kind: ClusterSpec
metadata: {name: lab}
spec: {pools: [{name: y, profile: intel-xeon-2s-rapl, count: 2}]}";
        let resolver = Resolver::from_variables(&Variables::default()).unwrap();
        let fleet = Fleet::parse(&resolver, "lab.yaml", text).unwrap();
        let Source::Spec { resource, .. } = fleet.source else { panic!("{fleet:?}") };
        assert_eq!(resource["spec"]["pools"][0]["name"], "y");
        assert!(!resource.to_string().contains("null"), "{resource}");
    }

    #[test]
    fn the_verdict_is_the_ready_condition() {
        let with = |status| {
            let ready = json!({"type": "Ready", "status": status, "message": "why"});
            json!({"status": {"conditions": [{"type": "Valid", "status": "True"}, ready]}})
        };
        assert_eq!(verdict(&json!({})), None);
        assert_eq!(verdict(&with("True")), Some(Ok(())));
        assert_eq!(verdict(&with("False")), Some(Err("why".to_owned())));
    }
}
