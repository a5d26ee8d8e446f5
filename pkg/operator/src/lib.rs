//! Turns Kubernetes Nodes and pods into simulated load.
//!
//! Each object is boiled down to a small summary as it arrives, and only that is kept. A Node
//! becomes a [`Host`](kwatt_physics::Host), and a pod that is bound to one becomes a
//! [`Pod`](kwatt_live::Pod). The two are watched apart, and the site joins them by name.
//!
//! This crate only reads from the API server, and knows nothing of kwatt's own HTTP routes.

mod access;
pub mod leader;
mod node;
mod pod;
mod watch;

pub use access::{Access, AccessError};
pub use node::NodeModels;
pub use pod::demand_of;
pub use watch::watch;
