//! The two slow steps of starting emulate mode. The server stands by during both.

use anyhow::{Context, Result};
use kwatt_emulate::{Nodes, Running, Settings};
use kwatt_engine::PowerPolicy;
use kwatt_hardware::Cluster;
use kwatt_live::Handle;
use tokio::task::spawn_blocking;

/// Renders or resumes the trees, if this is emulate mode.
pub(super) async fn open(
    settings: Option<Settings>,
    cluster: Option<&Cluster>,
    policy: PowerPolicy,
) -> Result<Option<Nodes>> {
    let Some((settings, cluster)) = settings.zip(cluster.cloned()) else { return Ok(None) };
    if policy != PowerPolicy::None {
        tracing::warn!(
            "the power policy leaves emulated nodes out: their limits are their agents'"
        );
    }
    let opening = spawn_blocking(move || Nodes::open(settings, &cluster));
    Ok(Some(opening.await.context("the emulator has failed")??))
}

/// Makes the first tick, and lets the others follow.
pub(super) async fn start(
    nodes: Option<Nodes>,
    site: Handle,
    has_api_server: bool,
) -> Result<Option<Running>> {
    let Some(nodes) = nodes else { return Ok(None) };
    let starting = spawn_blocking(move || nodes.start(site, has_api_server));
    Ok(Some(starting.await.context("the emulator has failed")??))
}

/// Completes only if there is an emulator, and it fails.
pub(super) async fn failure(running: Option<&mut Running>) {
    match running {
        Some(running) => running.failure().await,
        None => std::future::pending().await,
    }
}
