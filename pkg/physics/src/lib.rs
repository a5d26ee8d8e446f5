//! What hardware draws, how fast it works and how hot it gets.
//!
//! This crate has no I/O and no clock, and knows nothing of queues or of which job is where.

mod controls;
mod cpu;
mod cpufreq;
mod device;
mod facility;
mod fit;
mod governor;
mod gpu;
mod hardware;
mod lag;
mod machine;
mod package;
mod parts;
mod peers;
mod pstates;
mod response;
mod sensors;
mod sleep;
mod speed;

pub use controls::{Controls, DataPath, Governor, GpuControls, PackageLimits, Policy};
pub use cpu::{CpuLoad, CpuPace};
pub use cpufreq::Band;
pub use facility::{Facility, Inlet};
pub use governor::Scaling;
pub use gpu::GpuLoad;
pub use hardware::{
    CapRange, CpuModel, CurvePoint, Defaulted, GpuClocks, GpuModel, Hardware, Host, Identity,
    Rating, Thermal, ThrottleBand,
};
pub use lag::{Onset, relax};
pub use machine::{CpuReading, GpuReading, Limit, Machine, Reading, Refused};
pub use parts::Parts;
pub use peers::{PeerLink, ReceiverGate};
pub use pstates::{Pstate, Pstates};
pub use response::CapResponse;
pub use sensors::{CpuRun, GpuSensors, PackageSensors, Sensors};
pub use sleep::{Sleep, Switch};
pub use speed::Speeds;
