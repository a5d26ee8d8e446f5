//! The parts of a node that have an id.

use std::fmt;
use std::str::FromStr;

use kwatt_model::BadValue;

/// A part of a node. It is shown, and read, as its `hw.id`: `host`, `cpu1`, `memory0`, `gpu3`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Device {
    /// The node as a whole.
    Host,
    /// The package in this socket.
    Cpu(usize),
    /// The memory of this socket.
    Memory(usize),
    /// The GPU with this index.
    Gpu(usize),
}

impl Device {
    /// Its `hw.type`.
    const fn kind(self) -> &'static str {
        match self {
            Self::Host => "host",
            Self::Cpu(_) => "cpu",
            Self::Memory(_) => "memory",
            Self::Gpu(_) => "gpu",
        }
    }

    /// Its number among those of its kind.
    pub const fn index(self) -> usize {
        match self {
            Self::Host => 0,
            Self::Cpu(index) | Self::Memory(index) | Self::Gpu(index) => index,
        }
    }

    /// The device that it belongs to.
    pub const fn parent(self) -> Option<Self> {
        match self {
            Self::Memory(socket) => Some(Self::Cpu(socket)),
            _ => None,
        }
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Host => f.write_str(self.kind()),
            _ => write!(f, "{}{}", self.kind(), self.index()),
        }
    }
}

impl FromStr for Device {
    type Err = BadValue;

    fn from_str(id: &str) -> Result<Self, BadValue> {
        let index = id.trim_start_matches(char::is_alphabetic).parse().unwrap_or(0);
        [Self::Host, Self::Cpu(index), Self::Memory(index), Self::Gpu(index)]
            .into_iter()
            .find(|device| device.to_string() == id)
            .ok_or(BadValue { expected: "a device such as cpu1, memory0 or gpu0" })
    }
}
