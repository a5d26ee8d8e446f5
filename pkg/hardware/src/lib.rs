//! From labels, class files, profiles and cluster files to [`Host`](kwatt_physics::Host)s.
//!
//! A [`Resolver`] is built once from the environment and then answers for any node. This crate
//! checks every figure that it passes on. It simulates nothing and does not talk to Kubernetes.

mod annotations;
mod catalog;
mod classes;
mod cluster;
pub mod devices;
mod extras;
mod facility;
mod facts;
mod inventory;
mod model;
mod node_list;
mod platform;
mod profile;
mod range;
mod resolver;
mod settings;
mod shape;
mod size;
mod sleep;
pub mod spec;
#[cfg(test)]
mod tests;
mod vendor;
mod yaml;

pub use cluster::{Cluster, Member, Registration};
pub use devices::Devices;
pub use node_list::share_gpus;
pub use resolver::Resolver;
pub use shape::NodeShape;
