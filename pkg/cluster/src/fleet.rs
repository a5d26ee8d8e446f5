//! A cluster file, checked, and how its Nodes come to be.

use std::path::Path;

use k8s_openapi::api::core::v1::Node;
use kube::Api;
use kube::api::{ApiResource, DynamicObject, GroupVersionKind};
use kwatt_formats::text::read_to_string;
use kwatt_hardware::Resolver;
use serde_json::Value;

use crate::Result;
use crate::api_server::{ApiServer, create_all};
use crate::error::During;

/// The Nodes that a cluster is to have.
#[derive(Debug)]
pub struct Fleet {
    size: usize,
    source: Source,
}

#[derive(Debug)]
enum Source {
    /// A ClusterSpec, whose controller makes the Nodes.
    Spec(Box<DynamicObject>),
    /// Not a resource, so its Nodes are created directly and kwatt is given the text.
    Inventory { text: String, nodes: Vec<Node> },
}

impl Fleet {
    /// Reads an inventory or a ClusterSpec.
    pub fn read(resolver: &Resolver, file: &Path) -> Result<Self> {
        Self::parse(resolver, &file.display().to_string(), &read_to_string(file)?)
    }

    /// Reads the `text` of an inventory or a ClusterSpec. Errors call it `name`.
    pub fn parse(resolver: &Resolver, name: &str, text: &str) -> Result<Self> {
        let cluster = resolver.parse_cluster(name, text)?;
        let reading = format!("read {name}");
        let document: Value = serde_saphyr::from_str(text).during(&reading)?;
        let source = if document.get("spec").is_some() {
            Source::Spec(serde_json::from_value(document).during(&reading)?)
        } else {
            Source::Inventory { text: text.to_owned(), nodes: Vec::new() }
        };
        Ok(Self { size: cluster.members.len(), source })
    }

    pub(crate) fn size(&self) -> usize {
        self.size
    }

    pub(crate) fn inventory(&self) -> Option<&str> {
        match &self.source {
            Source::Spec(_) => None,
            Source::Inventory { text, .. } => Some(text),
        }
    }

    pub(crate) async fn create(&self, api: &ApiServer) -> Result<()> {
        match &self.source {
            Source::Spec(spec) => {
                let kind = GroupVersionKind::gvk("sim.joulie.io", "v1alpha1", "ClusterSpec");
                let specs = Api::all_with(api.client(), &ApiResource::from_gvk(&kind));
                create_all(&specs, std::slice::from_ref(&**spec)).await
            }
            Source::Inventory { nodes, .. } => create_all(&Api::all(api.client()), nodes).await,
        }
    }
}
