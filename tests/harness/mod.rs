//! Starts real programs on loopback ports in temporary folders, and ends them when dropped.

mod browser;
pub(crate) mod http;
mod lab;
mod otlp;
mod outcome;
mod process;
mod prometheus;
mod python;
mod server;

use std::path::Path;
use std::time::{Duration, Instant};

use serde_json::Value;

pub(crate) use browser::Browser;
pub(crate) use lab::*;
pub(crate) use otlp::valid_otlp;
pub(crate) use outcome::*;
pub(crate) use process::*;
pub(crate) use prometheus::Prometheus;
pub(crate) use python::{python, python_program};
pub(crate) use server::{Launch, Server};

/// Generous, because only a test that is failing ever waits this long.
const PATIENCE: Duration = Duration::from_secs(180);

/// Asks until there is an answer.
#[track_caller]
pub(crate) fn wait_for<T>(what: &str, mut ask: impl FnMut() -> Option<T>) -> T {
    let began = Instant::now();
    loop {
        if let Some(answer) = ask() {
            return answer;
        }
        assert!(began.elapsed() < PATIENCE, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(25));
    }
}

#[track_caller]
pub(crate) fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    wait_for(what, || holds().then_some(()));
}

#[track_caller]
pub(crate) fn json_in(file: impl AsRef<Path>) -> Value {
    serde_json::from_slice(&std::fs::read(file).unwrap()).unwrap()
}

#[track_caller]
pub(crate) fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("{value} is not a number"))
}

/// The time from one RFC 3339 timestamp to another.
pub(crate) fn seconds_between(from: &Value, to: &Value) -> f64 {
    let parse = |time: &Value| time.as_str().unwrap().parse::<jiff::Timestamp>().unwrap();
    parse(to).duration_since(parse(from)).as_secs_f64()
}

#[track_caller]
pub(crate) fn assert_near(found: f64, expected: f64, tolerance: f64) {
    assert!((found - expected).abs() <= tolerance, "{found} is not {expected} ± {tolerance}");
}
