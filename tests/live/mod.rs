//! `kwatt serve`, on its own and under a real control plane.

mod bad_input;
mod dashboard;
mod kubernetes;
mod lifecycle;
mod routes;
mod same_watts;
