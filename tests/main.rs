//! End-to-end tests of the `kwatt` binary. They are one program, to keep linking short.

#![allow(clippy::unwrap_used, reason = "a failed unwrap is a failed test")]

mod api;
mod calibrate;
mod docs;
mod emulate;
mod harness;
mod install;
mod live;
mod operator;
mod scenario;
mod standalone;
mod stored;
