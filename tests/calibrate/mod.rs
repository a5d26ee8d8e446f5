//! `kwatt calibrate`. Sweeps run only on emulated nodes, never on this machine's own `/sys`.

mod bad_input;
mod restoring;
mod round_trip;

use std::path::Path;
use std::process::Command;

use crate::emulate::harness::*;

const XEON: &str = "intel-xeon-2s-rapl";
const NODE: &str = "cpu-0";
/// Few CPUs make for few files.
const SMALL: &str = "{schemaVersion: 1, name: small, extends: intel-xeon-2s-rapl, \
    cpu: {coresPerSocket: 2, src: 'assumed:a test'}, node: {capacity: null, reserved: null}}";

/// `kwatt` with these words, in `folder`.
fn kwatt(folder: &Path, words: &str) -> Command {
    let mut command = isolated(env!("CARGO_BIN_EXE_kwatt"), folder);
    command.args(words.split_whitespace());
    command
}

fn url(emulator: &Emulator) -> String {
    format!("http://{}", emulator.server.address)
}

/// The words of a sweep of the emulator's node.
fn sweep(emulator: &Emulator, flags: &str) -> String {
    let (root, url) = (emulator.root.path().display(), url(emulator));
    format!("calibrate sweep --emulate-root {root} --node {NODE} --url {url} {flags}")
}
