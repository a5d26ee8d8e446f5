//! What this crate's tests share.

use kwatt_formats::Variables;
use kwatt_hardware::{Cluster, Resolver};

pub(crate) fn resolver() -> Resolver {
    Resolver::from_variables(&Variables::default()).unwrap()
}

/// The ClusterSpec `lab`, whose `spec` is this YAML in flow style.
pub(crate) fn cluster(spec: &str) -> Cluster {
    let head = "apiVersion: sim.joulie.io/v1alpha1\nkind: ClusterSpec\nmetadata: {name: lab}";
    resolver().parse_cluster("lab.yaml", &format!("{head}\nspec: {{{spec}}}")).unwrap()
}
