//! Emulate mode, as agents and exporters meet it. These tests start from an [`Emulator`].

mod exporters;
mod harness;
mod telemetry;
mod tools;
