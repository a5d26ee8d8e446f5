//! What is up.

use std::path::Path;

use crate::api_server::{ApiServer, takes_pods};
use crate::folder::Folder;
use crate::{Component, Result};

/// A look at a cluster.
#[derive(Debug)]
pub struct Status {
    /// Each component, with its pid if it is running, and its URL if it listens.
    pub processes: Vec<(Component, Option<i32>, Option<String>)>,
    /// The API server's Nodes, or why it did not tell.
    pub nodes: Result<NodeCount, String>,
}

/// How many Nodes there are.
#[derive(Debug, Clone, Copy)]
pub struct NodeCount {
    /// Those that are Ready.
    pub ready: usize,
    /// All of them.
    pub total: usize,
}

/// Looks at the cluster in `dir`, and changes nothing.
pub async fn status(dir: &Path) -> Result<Status> {
    let (folder, record) = Folder::of_cluster(dir)?;
    let processes = record.entries.into_iter().map(|(component, entry)| {
        (component, entry.process.is_running().then_some(entry.process.pid), entry.url)
    });
    Ok(Status { processes: processes.collect(), nodes: count_nodes(&folder).await })
}

async fn count_nodes(folder: &Folder) -> Result<NodeCount, String> {
    let nodes = ApiServer::of(folder).await?.nodes(None).await?;
    Ok(NodeCount { ready: nodes.iter().filter(|it| takes_pods(it)).count(), total: nodes.len() })
}
