//! One [`World`](kwatt_engine::World), driven by the wall clock.
//!
//! A [`Site`] gives the world's nodes and pods their names. One task owns it; everything else
//! holds a [`Handle`], and sends that task commands that change the site or read it. What the site
//! wants done in Kubernetes it gives out as [`Order`]s. [`Runs`] plays traces on it, and a
//! [`Store`] lets it outlive its process. A [`Rehearsal`] plays one trace without a clock.
//!
//! This crate talks neither to Kubernetes nor HTTP, and does no physics of its own.

mod clock;
mod runs;
mod site;
mod store;
mod task;

pub use clock::Clock;
pub use kwatt_workload::{Engine, JobTally, RunOptions};
pub use runs::{Rehearsal, RunError, RunPhase, RunRequest, RunStatus, Runs, TraceSource};
pub use site::{
    Absent, ControlLog, JobCounters, JobReport, JobState, Listing, NodeMut, NodeReport, Occupancy,
    Order, Origin, Pod, PodCounts, PodEnergy, PodLoad, RunReport, Site, SiteReport,
};
pub use store::{Saved, Store};
pub use task::{Handle, Stopped, start};
