//! The words that every other crate speaks: units, time, jobs and nodes.
//!
//! This crate holds plain data. It has no I/O and no clock, and knows no file format.

mod behaviour;
mod by_job;
mod job;
pub mod keys;
pub mod names;
mod node;
mod placement;
mod resources;
mod selector;
mod series;
pub mod slurm;
mod stage;
mod time;
mod units;
mod wait;

pub use behaviour::{Behaviour, CpuClass, GpuClass, ResponseId};
pub use by_job::ByJob;
pub use job::{
    Demand, Draw, Ending, Gang, Intent, Job, JobKey, Memory, Owner, PodRequest, PodTemplate, Tasks,
    Text, Work,
};
pub use node::{GpuOffer, GpuSharing, Labels, Node, NodeId, Tier};
pub use placement::{Placement, Slice};
pub use resources::{Bytes, Cores, Resources};
pub use selector::{
    Constraints, Operator, Requirement, Selector, SelectorTerm, Taint, TaintEffect, Toleration,
};
pub use series::Series;
pub use stage::{Effort, Stage};
pub use time::{Span, Time};
pub use units::{BadValue, Celsius, Grams, Joules, Money, Watts};
pub use wait::{WaitReason, Waits};
