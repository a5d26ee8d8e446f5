//! An emulated node's GPU files, as a program on that node uses them. The GPU tools and the NVML
//! library share this.
//!
//! It knows nothing of the simulation, and uses only `std`: it is loaded into other people's
//! programs.

pub mod file;
mod node;
pub mod nvidia;
mod power;

use std::io::{self, ErrorKind};

pub use node::Node;
pub use power::Power;

/// Why a GPU gives no answer, or refuses a setting.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Error {
    /// This model has no such sensor or setting.
    Unsupported,
    /// It has fallen off the bus.
    Lost,
    /// The caller has no privileges, or the setting is locked.
    Denied,
    /// The value is out of range.
    Invalid,
    /// A file is damaged, or the emulator has gone.
    Unknown,
}

/// What a GPU answers.
pub type Result<T> = std::result::Result<T, Error>;

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        const ENODEV: i32 = 19;
        const ENODATA: i32 = 61;
        match (error.kind(), error.raw_os_error()) {
            (_, Some(ENODEV)) => Self::Lost,
            (_, Some(ENODATA)) => Self::Denied,
            (ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem, _) => Self::Denied,
            (ErrorKind::NotFound | ErrorKind::Unsupported, _) => Self::Unsupported,
            (ErrorKind::InvalidInput, _) => Self::Invalid,
            _ => Self::Unknown,
        }
    }
}
