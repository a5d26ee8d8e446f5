//! The scheduler extender protocol, in both directions.
//!
//! The [`routes`] answer kube-scheduler with the tier filter and the score of the standalone placer.
//! A [`Client`] stands where kube-scheduler would, and consults someone else's extender for a
//! standalone run.
//!
//! This crate has no placement policy of its own, and never talks to an API server.

mod client;
#[cfg(feature = "fuzzing")]
pub mod fuzzing;
mod server;
mod wire;

pub use client::{Client, Endpoint, NodeForm};
pub use server::routes;
