//! The annotations through which a Node object tells what its labels cannot.
//!
//! A cluster file writes them into each [`Registration`](crate::Registration), and
//! [`Resolver::host`](crate::Resolver::host) reads them, so a node is the same by either way.

pub(crate) use kwatt_model::keys::PROFILE;

/// The `offsetC` of the node's cooling zone.
pub(crate) const INLET_OFFSET: &str = "sim.joulie.io/inlet-offset-c";
/// A pool's `overrides.gpus` as JSON, where no labels of GPU Feature Discovery show them.
pub(crate) const GPUS: &str = "sim.joulie.io/gpus";

// These stand for keys of an inventory.
pub(crate) const MEMORY: &str = "sim.joulie.io/memory-gib";
pub(crate) const GPU_VENDOR: &str = "sim.joulie.io/gpu-vendor";
pub(crate) const GPU_MIN_CAP: &str = "sim.joulie.io/gpu-min-cap-watts";
pub(crate) const GPU_MAX_CAP: &str = "sim.joulie.io/gpu-max-cap-watts";
