//! From stored bytes to plain text: gzip, then the encoding, then line ends.

use std::borrow::Cow;
use std::io::{self, Cursor, ErrorKind, Read, Take};

use encoding_rs::{UTF_16BE, UTF_16LE, WINDOWS_1252};
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;

use crate::limits::{FREELY_INFLATED, HIGHEST_INFLATION};

pub(crate) type Stream = Box<dyn Read + Send>;

/// Containers that people hand over in place of their content.
const UNREADABLE: [(&[u8], &str); 6] = [
    (b"PK\x03\x04", "is a zip archive or a workbook; unpack it, or save it as CSV"),
    (b"\xd0\xcf\x11\xe0", "is an Excel workbook; save it as CSV"),
    (b"\xfd7zX", "is packed with xz; unpack it, or use gzip"),
    (b"\x28\xb5\x2f\xfd", "is packed with zstd; unpack it, or use gzip"),
    (b"BZh9", "is packed with bzip2; unpack it, or use gzip"),
    (b"\xff\xfe\0\0", "is UTF-32; save it as UTF-8"),
];

/// The first four bytes of the content, and all of it.
pub(super) fn unpack(stored: Stream) -> io::Result<(Vec<u8>, Stream)> {
    let (mut start, mut bytes) = peek(stored)?;
    if start.starts_with(b"\x1f\x8b") {
        let decoder = MultiGzDecoder::new(bytes.take(u64::MAX));
        (start, bytes) = peek(Box::new(Inflated { decoder, length: 0 }))?;
    }
    if let Some((_, problem)) = UNREADABLE.iter().find(|(magic, _)| start == *magic) {
        return Err(io::Error::other(*problem));
    }
    Ok((start, bytes))
}

pub(super) fn decode(stored: Stream) -> io::Result<Stream> {
    let (start, bytes) = unpack(stored)?;
    // Our formats start with ASCII, which gives away UTF-16 that has no byte order mark.
    let unmarked = match start[..] {
        [1..=255, 0, 1..=255, 0] => Some(UTF_16LE),
        [0, 1..=255, 0, 1..=255] => Some(UTF_16BE),
        _ => None,
    };
    let mut utf8 = DecodeReaderBytesBuilder::new();
    let text = utf8.encoding(unmarked).utf8_passthru(true).strip_bom(true).build(bytes);
    Ok(Box::new(UnixLineEnds { text, after_return: false }))
}

/// Part of a table as text. What is not UTF-8 is taken to come from a spreadsheet on Windows.
#[inline]
pub fn decoded(bytes: &[u8]) -> Cow<'_, str> {
    if let Ok(text) = str::from_utf8(bytes) {
        return text.into();
    }
    let mut text = String::new();
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        text.push_str(&WINDOWS_1252.decode_without_bom_handling(chunk.invalid()).0);
    }
    text.into()
}

/// The first four bytes, and the stream with those put back.
fn peek(mut stream: Stream) -> io::Result<(Vec<u8>, Stream)> {
    let mut start = Vec::new();
    stream.by_ref().take(4).read_to_end(&mut start)?;
    Ok((start.clone(), Box::new(Cursor::new(start).chain(stream))))
}

struct Inflated {
    /// The limit of the `Take` counts down the packed bytes read.
    decoder: MultiGzDecoder<Take<Stream>>,
    length: u64,
}

impl Read for Inflated {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.decoder.read(buffer).map_err(|error| match error.kind() {
            ErrorKind::UnexpectedEof => io::Error::other("the gzip data is cut short"),
            ErrorKind::InvalidInput | ErrorKind::InvalidData => {
                io::Error::other(format!("the gzip data is corrupt ({error})"))
            }
            _ => error,
        })?;
        self.length += length as u64;
        let packed = u64::MAX - self.decoder.get_ref().limit();
        if self.length > FREELY_INFLATED && self.length / HIGHEST_INFLATION > packed {
            return Err(io::Error::other(format!(
                "inflates to over {HIGHEST_INFLATION} times its size; unpack it first if that is right"
            )));
        }
        Ok(length)
    }
}

/// Turns `\r\n` and a lone `\r` into `\n`.
struct UnixLineEnds<R> {
    text: R,
    after_return: bool,
}

impl<R: Read> Read for UnixLineEnds<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let length = self.text.read(buffer)?;
            if length == 0
                || !self.after_return && memchr::memchr(b'\r', &buffer[..length]).is_none()
            {
                return Ok(length);
            }
            let mut kept = 0;
            for index in 0..length {
                let byte = buffer[index];
                buffer[kept] = if byte == b'\r' { b'\n' } else { byte };
                kept += usize::from(!(self.after_return && byte == b'\n'));
                self.after_return = byte == b'\r';
            }
            // Giving no bytes would signal the end.
            if kept > 0 {
                return Ok(kept);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::limits::MIB;
    use crate::text::tests::gzip;

    #[test]
    fn boundless_inflation_is_refused() {
        let bomb = gzip(&vec![b' '; 4 * MIB]).repeat(64);
        let mut text = decode(Box::new(Cursor::new(bomb))).unwrap();
        let error = io::copy(&mut text, &mut io::sink()).unwrap_err();
        assert!(error.to_string().starts_with("inflates to over 200 times"));
    }

    #[test]
    fn a_line_end_may_straddle_two_reads() {
        let text = b"a\r".chain(&b"\n"[..]).chain(&b"\nb\r"[..]).chain(&b"c"[..]);
        let text = io::read_to_string(UnixLineEnds { text, after_return: false });
        assert_eq!(text.unwrap(), "a\n\nb\nc");
    }
}
