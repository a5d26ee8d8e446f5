//! Emulated hardware as OTLP and as the pages of well-known exporters.
//!
//! The emulator fills a [`Snapshot`] and reports each [`Event`]. From those, [`hardware`] makes
//! OTLP documents, a [`Pusher`] sends them and keeps them in files, and [`Exporters`] imitate
//! Kepler, DCGM and AMD's exporter. [`otlp`] is the encoding, which runs and label nodes share.
//!
//! This crate works out no physics, serves no route, and knows neither the site nor a node's files.

pub mod calendar;
mod component;
mod event;
mod exporters;
pub mod hardware;
pub mod otlp;
mod push;
mod rolling;
mod settings;
mod snapshot;
#[cfg(test)]
mod testing;
mod trouble;

pub use component::{Clocks, Component, ComponentKind, Governor, Hertz, PeerTraffic};
pub use event::{Device, Event, EventKind, Excerpt, Fault, Write};
pub use exporters::Exporters;
pub use push::Pusher;
pub use rolling::RollingFile;
pub use settings::Settings;
pub use snapshot::{CoolingZone, Facility, Host, Node, Rack, RaplZone, Snapshot};
pub use trouble::Trouble;
