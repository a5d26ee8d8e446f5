//! The bytes of a checkpoint.
//!
//! ```text
//! kwatt.checkpoint/v1
//! sha256 <the digest of all that follows this line>
//! <the header: one line of JSON>
//! <the state>
//! ```
//!
//! The first three lines keep their meaning for good. The state is private to the build that wrote
//! it.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::{Fingerprint, Refusal};

const FAMILY: &str = "kwatt.checkpoint/v";
pub(super) const VERSION: u32 = 1;
/// Enough for the first line of any version.
const OPENING: u64 = 32;

/// Which run a checkpoint belongs to, and how far that had got.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Header {
    /// The program that can read the state.
    pub(super) build: String,
    pub(super) steps: u64,
    pub(crate) fingerprint: Fingerprint,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Checkpoint {
    pub(crate) header: Header,
    pub(super) state: Vec<u8>,
}

impl Checkpoint {
    pub(super) fn encode(&self) -> io::Result<Vec<u8>> {
        let body = [&serde_json::to_vec(&self.header)?, &b"\n"[..], &self.state].concat();
        Ok(sealed(&body))
    }

    pub(super) fn read(path: &Path) -> Result<Self, Refusal> {
        // Opening a named pipe would wait for a writer.
        if !fs::metadata(path)?.is_file() {
            return Err(Refusal::NotACheckpoint);
        }
        let mut file = File::open(path)?;
        let mut bytes = Vec::new();
        file.by_ref().take(OPENING).read_to_end(&mut bytes)?;
        after_version(&bytes)?;
        file.read_to_end(&mut bytes)?;
        Self::decode(&bytes)
    }

    pub(crate) fn decode(bytes: &[u8]) -> Result<Self, Refusal> {
        let (checksum, body) = split_line(after_version(bytes)?)?;
        if checksum != checksum_line(body).as_bytes() {
            return Err(Refusal::Damaged);
        }
        let (header, state) = split_line(body)?;
        let header = serde_json::from_slice(header).map_err(|_| Refusal::Damaged)?;
        Ok(Self { header, state: state.to_vec() })
    }
}

/// `body` after the version and its checksum.
pub(crate) fn sealed(body: &[u8]) -> Vec<u8> {
    [format!("{FAMILY}{VERSION}\n{}\n", checksum_line(body)).as_bytes(), body].concat()
}

fn checksum_line(body: &[u8]) -> String {
    format!("sha256 {:x}", Sha256::digest(body))
}

fn after_version(bytes: &[u8]) -> Result<&[u8], Refusal> {
    let (version, rest) =
        split_line(bytes.strip_prefix(FAMILY.as_bytes()).ok_or(Refusal::NotACheckpoint)?)?;
    match str::from_utf8(version).ok().and_then(|version| version.parse().ok()) {
        Some(VERSION) => Ok(rest),
        Some(version) if version > VERSION => Err(Refusal::Newer(version)),
        _ => Err(Refusal::Damaged),
    }
}

fn split_line(bytes: &[u8]) -> Result<(&[u8], &[u8]), Refusal> {
    let end = bytes.iter().position(|byte| *byte == b'\n').ok_or(Refusal::Damaged)?;
    Ok((&bytes[..end], &bytes[end + 1..]))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn example() -> Checkpoint {
        let fingerprint = Fingerprint::default();
        let header = Header { build: "any".into(), steps: 7, fingerprint };
        Checkpoint { header, state: b"two\nlines\xff".into() }
    }

    #[test]
    fn what_is_written_is_read() {
        assert_eq!(Checkpoint::decode(&example().encode().unwrap()).unwrap(), example());
    }

    #[test]
    fn every_cut_and_every_flipped_bit_is_noticed() {
        let whole = example().encode().unwrap();
        for at in 0..whole.len() {
            assert!(Checkpoint::decode(&whole[..at]).is_err(), "cut at {at}");
            for bit in 0..8 {
                let mut damaged = whole.clone();
                damaged[at] ^= 1 << bit;
                assert!(Checkpoint::decode(&damaged).is_err(), "bit {bit} of byte {at}");
            }
        }
    }

    #[test]
    fn a_later_version_may_look_any_way_after_its_first_line() {
        assert!(matches!(Checkpoint::decode(b"kwatt.checkpoint/v12\n\0"), Err(Refusal::Newer(12))));
    }
}
