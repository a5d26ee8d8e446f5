//! What a node's kernel and GPU drivers show, and what they make of a write.
//!
//! A [`Blueprint`] says which files the nodes of a pool have. [`Drivers`] holds one node's settings
//! and counters: it turns writes into the [`Controls`](kwatt_physics::Controls) of the model, and
//! the model's [`Sensors`](kwatt_physics::Sensors) into text. This crate has no I/O and no clock,
//! and works out no physics.

mod blueprint;
mod builder;
mod components;
mod cpu;
mod device;
mod drivers;
mod event;
mod faults;
mod files;
mod gpu;
mod restart;
mod settings;
#[cfg(test)]
mod tests;
mod text;
mod totals;

pub use blueprint::Blueprint;
pub use components::{ClockDomain, Component, Governing, RaplZone, Speed};
pub use device::Device;
pub use drivers::Drivers;
pub use event::{Event, Outcome, Refusal};
pub use faults::{Fault, Inapplicable};
pub use restart::{Misfit, Saved};
