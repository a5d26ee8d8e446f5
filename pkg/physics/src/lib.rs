//! What hardware draws, how fast it works and how hot it gets.
//!
//! This crate has no I/O and no clock, and knows nothing of queues or of which job is where.

mod facility;
mod hardware;

pub use facility::Facility;
pub use hardware::{
    CapRange, CpuModel, CurvePoint, Defaulted, GpuModel, Hardware, Host, Identity, Rating, Thermal,
    ThrottleBand,
};
