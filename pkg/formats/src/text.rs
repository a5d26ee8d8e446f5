//! The one way in which files are opened.
//!
//! Whatever a file was saved as, a reader sees UTF-8 with `\n` line ends. Gzip, a byte order mark
//! and UTF-16 are all found from the content. The path `-` is standard input.

mod decode;
mod folder;
mod lines;
mod opened;
mod source;

use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use crate::InputError;
use crate::limits::{LARGEST_DATA_SET, LARGEST_DOCUMENT, MIB};
pub use decode::decoded;
pub use folder::{files_in, is_folder};
pub use lines::Lines;
pub use opened::{at_a_glance, with_opened_files};
pub use source::Source;

/// The whole of a document of at most 64 MiB.
pub fn read_to_string(path: &Path) -> Result<String, InputError> {
    read_source(&Source::new(path)?)
}

/// The same, for a source that is already open.
pub fn read_source(source: &Source) -> Result<String, InputError> {
    read_at_most(source, LARGEST_DOCUMENT)
}

/// The same, for up to `limit` bytes.
pub fn read_at_most(source: &Source, limit: usize) -> Result<String, InputError> {
    let bytes = all_of(source, source.open(Arc::default())?, limit)?;
    String::from_utf8(bytes).map_err(|error| {
        let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
        let line = memchr::memchr_iter(b'\n', valid).count() as u64 + 1;
        InputError::new(source, "is not UTF-8 or UTF-16 text").at_line(line)
    })
}

/// The whole of a file that need not be text.
pub(crate) fn read_bytes(source: &Source) -> Result<Vec<u8>, InputError> {
    all_of(source, source.unpacked()?.1, LARGEST_DATA_SET)
}

fn all_of(source: &Source, content: impl Read, limit: usize) -> Result<Vec<u8>, InputError> {
    let mut bytes = Vec::new();
    let read = content.take(limit as u64 + 1).read_to_end(&mut bytes);
    if read.map_err(|error| InputError::new(source, error))? > limit {
        let problem = format!("is over the limit of {} MiB", limit / MIB);
        return Err(InputError::new(source, problem));
    }
    Ok(bytes)
}

/// Whether two names differ at most in letter case, blanks and punctuation.
pub fn is_same_name(one: &str, other: &str) -> bool {
    fn letters(name: &str) -> impl Iterator<Item = char> {
        name.chars().filter(|c| c.is_alphanumeric()).map(|c| c.to_ascii_lowercase())
    }
    letters(one).eq(letters(other))
}

#[cfg(test)]
pub(crate) mod tests {
    use std::io::Write;

    use flate2::{Compression, write::GzEncoder};

    use super::*;

    pub(crate) fn gzip(bytes: &[u8]) -> Vec<u8> {
        let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
        encoder.write_all(bytes).unwrap();
        encoder.finish().unwrap()
    }

    /// The same text, as various programs would save it.
    pub(crate) fn savings(text: &str) -> Vec<Vec<u8>> {
        let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        let (first, second) = text.as_bytes().split_at(text.len() / 2);
        let utf16 = |text: &str, order: fn(u16) -> [u8; 2]| -> Vec<u8> {
            text.encode_utf16().flat_map(order).collect()
        };
        vec![
            text.replace('\n', "\r").into(),
            text.replace('\n', "\r\n").into(),
            utf16(&windows, u16::to_le_bytes),
            utf16(&windows, u16::to_be_bytes),
            utf16(text, u16::to_le_bytes),
            utf16(text, u16::to_be_bytes),
            gzip(&utf16(&windows, u16::to_le_bytes)),
            [gzip(first), gzip(second)].concat(),
            windows.into(),
        ]
    }

    fn read(bytes: &[u8]) -> Result<String, String> {
        let mut file = tempfile::NamedTempFile::new().unwrap();
        file.write_all(bytes).unwrap();
        read_to_string(file.path()).map_err(|error| error.to_string())
    }

    #[test]
    fn every_way_of_saving_reads_the_same() {
        let text = "name: Zürich 🌍\n\nnodes: 4\n".repeat(1_000);
        for (index, bytes) in savings(&text).iter().enumerate() {
            assert!(read(bytes) == Ok(text.clone()), "saving {index}");
        }
        assert_eq!(read(b"").as_deref(), Ok(""));
    }

    #[test]
    fn a_damaged_file_is_refused() {
        let whole = gzip(b"nodes: 4\n");
        let mut corrupt = whole.clone();
        corrupt[whole.len() - 6] ^= 1;
        assert!(read(&whole[..whole.len() - 1]).unwrap_err().contains("gzip data is cut short"));
        assert!(read(&corrupt).unwrap_err().contains("gzip data is corrupt"));
        assert!(read(b"a\nZ\xfcrich").unwrap_err().ends_with(":2: is not UTF-8 or UTF-16 text"));
        assert!(read(b"PK\x03\x04rest").unwrap_err().contains("zip archive"));
    }

    #[test]
    fn a_look_ahead_takes_nothing_from_a_pipe() {
        let (reader, mut writer) = std::io::pipe().unwrap();
        writer.write_all(b"a\nb\n").unwrap();
        let path = format!("/dev/fd/{}", std::os::fd::AsRawFd::as_raw_fd(&reader));
        let peeked = Source::peek(Path::new(&path)).unwrap();
        drop(writer);
        assert_eq!(read_source(&peeked).as_deref(), Ok("a\nb\n"));
        assert_eq!(read_to_string(Path::new(&path)).as_deref(), Ok("a\nb\n"));
    }

    #[test]
    fn a_document_has_a_largest_size() {
        let too_large = vec![b' '; LARGEST_DOCUMENT + 1];
        assert!(read(&too_large).unwrap_err().ends_with("is over the limit of 64 MiB"));
    }
}
