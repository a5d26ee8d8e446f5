//! From a Node to its hardware.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use k8s_openapi::api::core::v1::Node;
use kube::ResourceExt;
use kube::core::PartialObjectMeta;
use kwatt_formats::InputError;
use kwatt_hardware::Resolver;
use kwatt_live::{Listing, Site};
use kwatt_model::{Text, keys};
use kwatt_physics::Host;

use crate::watch::Kind;

/// Decides which Nodes are modelled, and what they are made of.
#[derive(Debug)]
pub struct NodeModels {
    resolver: Arc<Resolver>,
    from_file: HashMap<String, Host>,
}

impl NodeModels {
    /// A Node with the name of one of `from_file` is that host. Any other goes by its labels.
    pub fn new(resolver: Arc<Resolver>, from_file: impl IntoIterator<Item = Host>) -> Self {
        let from_file = from_file.into_iter().map(|host| (host.node.name.clone(), host)).collect();
        Self { resolver, from_file }
    }
}

impl Kind for NodeModels {
    const NAME: &'static str = "Node";
    /// Hardware comes from labels and annotations, so a Node's bulky status need not be sent.
    type Object = PartialObjectMeta<Node>;
    type Summary = Listing;

    fn summarize(&self, node: &Self::Object) -> Result<Option<Listing>, InputError> {
        // A ClusterSpec's Nodes exist only to be simulated, whatever the selector is meant to leave out.
        if !self.resolver.selects(node.labels()) && !node.labels().contains_key(keys::CLUSTER) {
            return Ok(None);
        }
        let name = node.name_any();
        let host = match self.from_file.get(&name) {
            Some(host) => host.clone(),
            None => self.resolver.host(&name, node.labels(), node.annotations())?,
        };
        Ok(Some(Listing::new(host, node.labels(), node.annotations())))
    }

    fn update(site: &mut Site, name: Text, listing: Option<Listing>) {
        match listing {
            Some(listing) => site.set_listed_node(listing),
            None => site.remove_node(&name),
        }
    }

    fn replace(site: &mut Site, listings: BTreeMap<Text, Listing>) {
        site.replace_nodes(listings);
    }
}
