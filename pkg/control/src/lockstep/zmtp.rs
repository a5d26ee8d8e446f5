//! The answering side of ZeroMQ's wire protocol, ZMTP 3, without security.
//!
//! The `zeromq` crate allocates whatever length a peer announces, and cannot be given a limit.

use std::io::{self, Read, Write};

/// Far more than any request needs, with all its frames.
const LONGEST_MESSAGE: u64 = 1 << 16;
const MOST_FRAMES: usize = 64;

const MORE: u8 = 1;
const LONG: u8 = 2;
const COMMAND: u8 = 4;
/// The signature, version 3.0 and the mechanism. Zeros fill it to 64 bytes.
const GREETING: &[u8] = b"\xff\0\0\0\0\0\0\0\0\x7f\x03\0NULL";
/// A REQ client cannot tell a ROUTER from a REP, which would answer nobody else while one client
/// waits for the run.
const READY: &[u8] = b"\x05READY\x0bSocket-Type\0\0\0\x06ROUTER";

/// What a peer has sent.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Incoming {
    /// The `envelope` is the bytes that go before the reply. An error is the text of the reply.
    Request { envelope: Vec<u8>, body: Result<Vec<u8>, String> },
    /// A heartbeat, which these bytes answer.
    Ping(Vec<u8>),
}

/// Exchanges greetings. An error means that the peer speaks something else.
pub(super) fn greet(from: &mut impl Read, to: &mut impl Write) -> io::Result<()> {
    let mut greeting = [0; 64];
    greeting[..GREETING.len()].copy_from_slice(GREETING);
    to.write_all(&greeting)?;
    let mut theirs = [0; 64];
    from.read_exact(&mut theirs)?;
    if theirs[0] != 0xff || theirs[10] < 3 || theirs[12..32] != greeting[12..32] {
        return Err(io::ErrorKind::InvalidData.into());
    }
    to.write_all(&frame(COMMAND, READY))
}

/// Reads the next message. What is over the limits is read and dropped, so that it can be answered.
pub(crate) fn receive(from: &mut impl Read) -> io::Result<Incoming> {
    let (mut frames, mut length) = (Vec::new(), 0_u64);
    loop {
        let (flags, size) = header(from)?;
        let is_command = flags & COMMAND != 0;
        length = length.saturating_add(if is_command { 0 } else { size });
        let is_kept = length.max(size) <= LONGEST_MESSAGE && frames.len() <= MOST_FRAMES;
        let mut content = vec![0; if is_kept { size as usize } else { 0 }];
        from.read_exact(&mut content)?;
        if !is_kept && io::copy(&mut from.take(size), &mut io::sink())? < size {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        if is_command {
            if let (Some([_, _, context @ ..]), []) = (content.strip_prefix(b"\x04PING"), &*frames)
            {
                return Ok(Incoming::Ping(frame(COMMAND, &[b"\x04PONG", context].concat())));
            }
            continue;
        }
        frames.extend(is_kept.then_some(content));
        if flags & MORE == 0 {
            return Ok(request(frames, length));
        }
    }
}

/// The bytes that end a message with `content`.
pub(super) fn last_frame(content: &[u8]) -> Vec<u8> {
    frame(0, content)
}

fn request(mut frames: Vec<Vec<u8>>, length: u64) -> Incoming {
    let has_too_many = frames.len() > MOST_FRAMES;
    // A REQ ends the envelope with an empty frame, and a DEALER may have none.
    let body = frames.split_off(frames.iter().position(Vec::is_empty).map_or(0, |at| at + 1));
    let body = match <[_; 1]>::try_from(body) {
        _ if length > LONGEST_MESSAGE => {
            Err(format!("the request is longer than {LONGEST_MESSAGE} bytes"))
        }
        _ if has_too_many => Err(format!("the request has over {MOST_FRAMES} frames, expected 1")),
        Ok([only]) => Ok(only),
        Err(all) => Err(format!("the request has {} frames, expected 1", all.len())),
    };
    Incoming::Request { envelope: frames.iter().flat_map(|it| frame(MORE, it)).collect(), body }
}

fn header(from: &mut impl Read) -> io::Result<(u8, u64)> {
    let (mut flags, mut size) = ([0], [0; 8]);
    from.read_exact(&mut flags)?;
    from.read_exact(&mut size[if flags[0] & LONG == 0 { 7 } else { 0 }..])?;
    Ok((flags[0], u64::from_be_bytes(size)))
}

fn frame(flags: u8, content: &[u8]) -> Vec<u8> {
    match u8::try_from(content.len()) {
        Ok(size) => [&[flags, size], content].concat(),
        Err(_) => [&[flags | LONG][..], &(content.len() as u64).to_be_bytes(), content].concat(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_announced_length_is_not_allocated() {
        for size in [1 << 40, u64::MAX] {
            let bytes = [&[LONG][..], &size.to_be_bytes(), b"{}"].concat();
            let error = receive(&mut &bytes[..]).unwrap_err();
            assert_eq!(error.kind(), io::ErrorKind::UnexpectedEof);
        }
    }

    #[test]
    fn a_peer_that_speaks_something_else_is_turned_away() {
        assert!(greet(&mut &[b'G'; 64][..], &mut io::sink()).is_err());
    }
}
