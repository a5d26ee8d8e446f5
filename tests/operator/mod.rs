//! The operator, on the control plane that `kwatt cluster up` starts.

mod cluster;
mod crds;
mod extender;
mod faults;
mod kubelet;
mod packaging;
mod workloads;

use crate::harness;
