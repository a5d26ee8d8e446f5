//! `state/tools.json`: which tools a node has, and what they need in an agent's image.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use kwatt_gpufiles::Node;
use serde::Deserialize;

const SCHEMA_VERSION: u32 = 1;
const COMMAND_NOT_FOUND: u8 = 127;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Manifest {
    schema_version: u32,
    #[serde(default)]
    tools: BTreeMap<String, Entry>,
}

#[derive(Deserialize)]
struct Entry {
    variant: Option<String>,
    requires: Option<Vec<Prerequisite>>,
}

#[derive(Deserialize)]
struct Prerequisite {
    /// One of them must exist.
    paths: Vec<PathBuf>,
    #[serde(flatten)]
    otherwise: Refusal,
}

/// How a tool fails before it starts.
#[derive(Deserialize)]
pub(crate) struct Refusal {
    pub(crate) exit: u8,
    pub(crate) stderr: String,
}

/// The variant of a tool, if it is on the node and can start.
pub(crate) fn variant(tool: &str, node: &Node, rootfs: Option<&Path>) -> Result<String, Refusal> {
    let entry = read(&node.state.join("tools.json"))?.remove(tool).ok_or_else(|| Refusal {
        exit: COMMAND_NOT_FOUND,
        stderr: format!("fakesmi: {tool} is not installed on this emulated node"),
    })?;
    let mut prerequisites = entry.requires.into_iter().flatten();
    match prerequisites.find(|needed| !needed.paths.iter().any(|path| has(path, node, rootfs))) {
        Some(missing) => Err(missing.otherwise),
        None => Ok(entry.variant.unwrap_or_default()),
    }
}

fn read(path: &Path) -> Result<BTreeMap<String, Entry>, Refusal> {
    let damaged = |cause: &dyn Display| Refusal {
        exit: 1,
        stderr: format!("fakesmi: {}: {cause}", path.display()),
    };
    let bytes = match fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(BTreeMap::new()),
        outcome => outcome.map_err(|error| damaged(&error))?,
    };
    match serde_json::from_slice(&bytes).map_err(|error| damaged(&error))? {
        Manifest { schema_version: SCHEMA_VERSION, tools } => Ok(tools),
        Manifest { schema_version, .. } => {
            Err(damaged(&format!("schemaVersion is {schema_version}, expected {SCHEMA_VERSION}")))
        }
    }
}

/// Prerequisites show that the real tool would not start in an agent's image. The host is no such
/// image, and is known by the node's `sys` lying beside its `state`. In a container, the node's
/// `lib` stands for what NVIDIA's container runtime would have mounted.
fn has(path: &Path, node: &Node, rootfs: Option<&Path>) -> bool {
    let (root, lib) = match rootfs {
        Some(root) => (root, root.join("emu/lib")),
        None if node.state.with_file_name("sys").is_dir() => return true,
        None => (Path::new("/"), node.state.with_file_name("lib")),
    };
    let in_root = root.join(path.strip_prefix("/").unwrap_or(path));
    // An absolute link in another root would be resolved from the wrong one.
    in_root.symlink_metadata().is_ok()
        || path.file_name().is_some_and(|name| lib.join(name).exists())
}
