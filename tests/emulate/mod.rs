//! Emulate mode, as agents and exporters meet it. These tests start from an [`Emulator`].

mod clients;
mod cluster;
mod exec;
mod exporters;
mod faults;
mod fuse;
pub(crate) mod harness;
mod kubernetes;
mod restart;
mod server;
mod telemetry;
mod tools;
