//! Turns Kubernetes Nodes and pods into simulated load.
//!
//! Each object is boiled down to a small summary as it arrives, and only that is kept. A Node
//! becomes a [`Host`](kwatt_physics::Host), and a pod becomes a
//! [`Pod`](kwatt_live::Pod). The two are watched apart, and the site joins them by name.
//!
//! The leader also carries out the site's orders. This crate decides nothing itself, and knows
//! nothing of kwatt's own HTTP routes.

mod access;
pub mod leader;
mod node;
mod orders;
mod pod;
pub mod streams;
mod watch;

pub use access::{Access, AccessError};
pub use node::NodeModels;
pub use orders::{RateLimit, carry_out_orders};
pub use pod::demand_of;
pub use watch::watch;
