//! Tests through the public interface, by kind of input.

mod devices;
mod inventory;
mod labels;
mod measured;
mod node_list;
mod profiles;
mod size;
mod spec;

use std::fmt::Debug;

use kwatt_formats::{InputError, Variables};
use kwatt_model::Labels;

use crate::{Cluster, Resolver};

type Pairs<'a> = &'a [(&'a str, &'a str)];

const CLASSES: &str = "SIM_NODE_CLASS_CONFIG";
const CATALOG: &str = "SIM_HARDWARE_CATALOG_PATH";

/// A resolver with these variables. The value of [`CLASSES`] or [`CATALOG`] is the file's text.
fn resolver(variables: Pairs<'_>) -> Result<Resolver, InputError> {
    let directory = tempfile::tempdir().unwrap();
    let variable = |&(name, value): &(&str, &str)| {
        if ![CLASSES, CATALOG].contains(&name) {
            return (name.to_owned(), value.to_owned());
        }
        let path = directory.path().join(name);
        std::fs::write(&path, value).unwrap();
        (name.to_owned(), path.display().to_string())
    };
    Resolver::from_variables(&variables.iter().map(variable).collect::<Variables>())
}

fn cluster(variables: Pairs<'_>, text: &str) -> Result<Cluster, InputError> {
    resolver(variables)?.parse_cluster("c.yaml", text)
}

fn labels(pairs: Pairs<'_>) -> Labels {
    pairs.iter().map(|&(key, value)| (key.to_owned(), value.to_owned())).collect()
}

fn names(cluster: &Cluster) -> Vec<&str> {
    cluster.members.iter().map(|member| member.host.node.name.as_str()).collect()
}

#[track_caller]
fn assert_refused<T: Debug>(result: Result<T, InputError>, words: &str) {
    let message = result.expect_err(words).to_string();
    assert!(message.contains(words), "{message}\nlacks: {words}");
}
