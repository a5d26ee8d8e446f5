//! What became of a write.

use kwatt_tree::Errno;

use crate::Device;

/// The most characters of a value that an event keeps.
const LONGEST_VALUE: usize = 128;

/// A write, or a setting that the driver has reset by itself.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Event {
    /// What the file belongs to.
    pub device: Device,
    /// Its path from the node's root.
    pub file: String,
    /// Whether it holds a power limit.
    pub is_power_limit: bool,
    /// How the value was taken, or why it was not.
    pub result: Result<Outcome, Refusal>,
    /// What was written; for a reset, what the file held.
    pub written: String,
    /// What the file holds now.
    pub effective: String,
}

/// How a value was taken.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    /// As it was written.
    Accepted,
    /// Cut to the register's step or width.
    Quantized,
    /// As the entry of a table, or the value of a word such as `default`.
    Resolved,
    /// At the nearer end of its range.
    Clamped,
    /// The driver unloaded from an idle GPU, and forgot it.
    ResetPersistenceOff,
}

/// Why a write changed nothing.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Refusal {
    /// It is not a value of the file's kind.
    Malformed,
    /// It lies outside the file's range.
    OutOfRange,
    /// The driver has this objection to it, or to any write just now.
    Driver(Errno),
    /// The file cannot be written.
    ReadOnly,
}

impl Outcome {
    /// Its word in telemetry.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Accepted => "accepted",
            Self::Quantized => "quantized",
            Self::Resolved => "resolved",
            Self::Clamped => "clamped",
            Self::ResetPersistenceOff => "reset-persistence-off",
        }
    }

    /// This outcome if a value has `changed` in this way, else that which came `before`.
    pub(crate) fn if_so(self, changed: bool, before: Self) -> Self {
        if changed { self } else { before }
    }

    /// For a value that was `asked`, then `cut` to a step, and then clamped to what is `kept`.
    pub(crate) fn of<T: PartialEq>(asked: T, cut: T, kept: T) -> Self {
        Self::Clamped.if_so(kept != cut, Self::Quantized.if_so(cut != asked, Self::Accepted))
    }
}

impl Refusal {
    pub(crate) const INVALID: Self = Self::Driver(Errno::Invalid);
    pub(crate) const UNSUPPORTED: Self = Self::Driver(Errno::Unsupported);

    /// Its `error.type` in telemetry.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Malformed => "parse_error",
            Self::OutOfRange => "reverted_out_of_range",
            Self::ReadOnly => "restored",
            Self::Driver(Errno::Access) => "eacces",
            Self::Driver(Errno::Busy) => "ebusy",
            Self::Driver(Errno::Invalid) => "einval",
            Self::Driver(Errno::NoData) => "enodata",
            Self::Driver(Errno::NoDevice) => "enodev",
            Self::Driver(Errno::Unsupported) => "eopnotsupp",
        }
    }

    /// What the writer is told.
    pub(crate) const fn errno(self) -> Errno {
        match self {
            Self::Malformed | Self::OutOfRange => Errno::Invalid,
            Self::ReadOnly => Errno::Access,
            Self::Driver(errno) => errno,
        }
    }
}

impl From<Errno> for Refusal {
    fn from(errno: Errno) -> Self {
        Self::Driver(errno)
    }
}

/// The start of a value, trimmed, as text whatever it was.
pub(crate) fn excerpt(bytes: &[u8]) -> String {
    let start = &bytes[..bytes.len().min(LONGEST_VALUE * char::MAX.len_utf8())];
    String::from_utf8_lossy(start).trim().chars().take(LONGEST_VALUE).collect()
}
