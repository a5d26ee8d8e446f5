//! One [`World`](kwatt_engine::World), driven by the wall clock.
//!
//! A [`Site`] gives the world's nodes and pods their names. One task owns it; everything else
//! holds a [`Handle`], and sends that task commands that change the site or read it.
//!
//! This crate knows neither Kubernetes nor HTTP, and does no physics of its own.

mod clock;
mod site;
mod task;

pub use clock::{Clock, timestamp};
pub use site::{
    Absent, ControlLog, NodeMut, NodeReport, Occupancy, Origin, Pod, PodCounts, PodLoad, Site,
    SiteReport,
};
pub use task::{Handle, Stopped, start};
