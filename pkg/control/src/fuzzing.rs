//! Ways in for `tests/fuzz`, past the sockets, terminals and files. Each says whether the input was
//! accepted.

use kwatt_engine::Simulation;
use kwatt_report::RunSettings;

use crate::checkpoint::file::{Checkpoint, sealed};
use crate::inspector::{Place, Scene, follow};
use crate::lockstep::protocol::Request;
use crate::lockstep::zmtp::{self, Incoming};

/// Reads what a client sends after its greeting.
pub fn lockstep(mut bytes: &[u8]) -> bool {
    let mut is_accepted = false;
    while let Ok(incoming) = zmtp::receive(&mut bytes) {
        if let Incoming::Request { body: Ok(body), .. } = incoming {
            is_accepted |= Request::parse(&body).is_ok();
        }
    }
    is_accepted
}

/// Reads a checkpoint, and then what follows its checksum, which no fuzzer could guess.
pub fn checkpoint(bytes: &[u8]) -> bool {
    let body = bytes.splitn(3, |byte| *byte == b'\n').last().unwrap_or_default();
    let read = Checkpoint::decode(bytes).or_else(|_| Checkpoint::decode(&sealed(body)));
    read.map(|it| it.header.fingerprint.differences(&Default::default(), true)).is_ok()
}

/// Types lines at the inspector of a paused run.
pub fn inspector<I, O>(run: &Simulation<'_, I, O>, lines: &str) -> bool {
    let described = RunSettings::new(run.hosts(), run.settings());
    let (scene, mut place) = (Scene::of(run, &described, false), Place::default());
    lines.lines().filter(|line| follow(line, &scene, &mut place).is_ok()).count() > 0
}
