//! An input that can be read more than once.

use std::collections::BTreeMap;
use std::fmt;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};

use super::decode::{Stream, decode, unpack};
use crate::InputError;
use crate::limits::{MIB, MOST_KEPT_OF_PIPE};

/// Pipes belong to the process, and so does what [`Source::peek`] has taken out of them.
static PEEKED: Mutex<BTreeMap<PathBuf, Source>> = Mutex::new(BTreeMap::new());

/// A file, a pipe or standard input. It displays as its name.
#[derive(Clone)]
pub struct Source {
    name: Arc<str>,
    store: Store,
}

#[derive(Clone)]
enum Store {
    File { path: Arc<PathBuf>, size: u64 },
    Pipe(Arc<Mutex<Pipe>>),
}

impl Source {
    /// Finds what is at `path`, and reads none of it yet.
    pub fn new(path: &Path) -> Result<Self, InputError> {
        if let Some(peeked) = PEEKED.lock().unwrap_or_else(PoisonError::into_inner).remove(path) {
            return Ok(peeked);
        }
        let pipe = |rest| Store::Pipe(Arc::new(Mutex::new(Pipe { kept: Vec::new(), rest })));
        let name = Self::name_of(path);
        if path == Path::new("-") {
            return Ok(Self { name: name.into(), store: pipe(Box::new(io::stdin())) });
        }
        let file = File::open(path).map_err(|error| InputError::new(&name, error))?;
        super::opened::note(path);
        let store = match file.metadata().map_err(|error| InputError::new(&name, error))? {
            kind if kind.is_dir() => return Err(InputError::new(name, "is a folder, not a file")),
            kind if kind.is_file() => Store::File { path: Arc::new(path.into()), size: kind.len() },
            _ => pipe(Box::new(file)),
        };
        Ok(Self { name: name.into(), store })
    }

    /// Text that is already in memory.
    pub fn from_text(name: &str, text: &str) -> Self {
        let pipe = Pipe { kept: text.into(), rest: Box::new(io::empty()) };
        Self { name: name.into(), store: Store::Pipe(Arc::new(Mutex::new(pipe))) }
    }

    /// Opens `path` for a look ahead: the next to open a pipe there gets all of it again.
    pub fn peek(path: &Path) -> Result<Self, InputError> {
        let source = Self::new(path)?;
        if let Store::Pipe(_) = source.store {
            let mut peeked = PEEKED.lock().unwrap_or_else(PoisonError::into_inner);
            peeked.insert(path.into(), source.clone());
        }
        Ok(source)
    }

    /// What messages call this path.
    pub fn name_of(path: &Path) -> String {
        if path == Path::new("-") { "standard input".into() } else { path.display().to_string() }
    }

    /// What messages call these paths together.
    pub fn name_of_all(paths: &[PathBuf]) -> String {
        match paths {
            [] => "trace".into(),
            [only] => Self::name_of(only),
            [first, rest @ ..] => format!("{} and {} more", Self::name_of(first), rest.len()),
        }
    }

    /// The text from its start. Each stored byte that is read is added to `count`.
    pub(crate) fn open(&self, count: Arc<AtomicU64>) -> Result<Stream, InputError> {
        self.stored()
            .and_then(|stored| decode(Box::new(Counted { stored, count })))
            .map_err(|error| InputError::new(self, error))
    }

    /// The first four bytes of content that need not be text, and all of it.
    pub(crate) fn unpacked(&self) -> Result<(Vec<u8>, Stream), InputError> {
        self.stored().and_then(unpack).map_err(|error| InputError::new(self, error))
    }

    fn stored(&self) -> io::Result<Stream> {
        Ok(match &self.store {
            Store::File { path, .. } => Box::new(File::open(&**path)?),
            Store::Pipe(pipe) => Box::new(Replay { pipe: pipe.clone(), position: 0 }),
        })
    }

    /// The size as stored, which a pipe does not tell.
    pub(crate) fn size(&self) -> Option<u64> {
        match self.store {
            Store::File { size, .. } => Some(size),
            Store::Pipe(_) => None,
        }
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

impl fmt::Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.name.fmt(f)
    }
}

/// A pipe gives each byte once, so they are kept for the next reader.
struct Pipe {
    kept: Vec<u8>,
    rest: Stream,
}

struct Replay {
    pipe: Arc<Mutex<Pipe>>,
    position: usize,
}

impl Read for Replay {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut pipe = self.pipe.lock().unwrap_or_else(PoisonError::into_inner);
        let length = if self.position < pipe.kept.len() {
            (&pipe.kept[self.position..]).read(buffer)?
        } else {
            let length = pipe.rest.read(buffer)?;
            if pipe.kept.len() + length > MOST_KEPT_OF_PIPE
                || pipe.kept.try_reserve(length).is_err()
            {
                return Err(io::Error::other(format!(
                    "is too much to keep from a pipe (the limit is {} MiB); save it as a file",
                    MOST_KEPT_OF_PIPE / MIB
                )));
            }
            pipe.kept.extend_from_slice(&buffer[..length]);
            length
        };
        self.position += length;
        Ok(length)
    }
}

struct Counted {
    stored: Stream,
    count: Arc<AtomicU64>,
}

impl Read for Counted {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.stored.read(buffer)?;
        self.count.fetch_add(length as u64, Relaxed);
        Ok(length)
    }
}
