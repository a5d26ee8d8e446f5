//! Keeps fake Nodes Ready, and starts and ends their pods.
//!
//! [`run`] does that itself, and [`check_stages`] looks on while KWOK does it. Both speak only to
//! the API server: this crate knows nothing of power, and learns from an annotation that a pod's
//! work is done.
//!
//! Each Node or pod is boiled down to the write that it lacks, if any. `Kubelet` holds those and
//! says which is next, without I/O or a clock, and `driver` feeds it watches and sends the writes.
//! A write names the version that it was made for, so one from a stale view is refused.

mod addresses;
mod agenda;
mod driver;
mod kubelet;
mod lease;
mod node;
mod pod;
mod slim;
mod stages;

pub use driver::run;
pub use stages::check_stages;
