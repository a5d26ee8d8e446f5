//! Countable things that a node has and a job holds.

use std::iter::Sum;
use std::ops::{Add, AddAssign, Sub, SubAssign};

use serde::{Deserialize, Serialize};

macro_rules! count {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub struct $name(u64);

        impl $name {
            /// None.
            pub const ZERO: Self = Self(0);
        }

        impl Add for $name {
            type Output = Self;
            #[inline]
            fn add(self, other: Self) -> Self {
                Self(self.0.saturating_add(other.0))
            }
        }

        impl Sub for $name {
            type Output = Self;
            #[inline]
            fn sub(self, other: Self) -> Self {
                Self(self.0.saturating_sub(other.0))
            }
        }

        impl Sum for $name {
            fn sum<I: Iterator<Item = Self>>(values: I) -> Self {
                values.fold(Self::ZERO, Add::add)
            }
        }
    };
}

count!(
    /// CPU cores, in thousandths as Kubernetes counts them. Arithmetic saturates.
    Cores
);
count!(
    /// An amount of memory. Arithmetic saturates.
    Bytes
);

impl Cores {
    /// Whole cores.
    #[inline]
    pub const fn whole(cores: u32) -> Self {
        Self(cores as u64 * 1_000)
    }

    /// Thousandths of a core.
    #[inline]
    pub const fn from_millis(millis: u64) -> Self {
        Self(millis)
    }

    /// The count in thousandths.
    #[inline]
    pub const fn as_millis(self) -> u64 {
        self.0
    }

    /// The count, fraction included.
    #[inline]
    pub const fn as_f64(self) -> f64 {
        self.0 as f64 / 1_000.0
    }

    /// The count without its fraction.
    #[inline]
    pub fn floor(self) -> u32 {
        u32::try_from(self.0 / 1_000).unwrap_or(u32::MAX)
    }

    /// As Kubernetes spells it, such as `2` or `500m`.
    pub fn quantity(self) -> String {
        match self.as_millis() {
            millis if millis.is_multiple_of(1_000) => (millis / 1_000).to_string(),
            millis => format!("{millis}m"),
        }
    }
}

impl Bytes {
    /// The memory of a node that states none: any request fits.
    pub const UNLIMITED: Self = Self(u64::MAX);

    /// So many bytes.
    #[inline]
    pub const fn new(bytes: u64) -> Self {
        Self(bytes)
    }

    /// The count of bytes.
    #[inline]
    pub const fn get(self) -> u64 {
        self.0
    }
}

/// Cores, memory and GPUs on one node.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Resources {
    /// CPU cores.
    pub cores: Cores,
    /// Main memory.
    pub memory: Bytes,
    /// GPU units: whole devices, or slices of them where the node shares its GPUs.
    pub gpus: u32,
}

impl Resources {
    /// Whether `room` has at least this much of everything.
    #[inline]
    pub fn fits_in(self, room: Self) -> bool {
        self.cores <= room.cores && self.memory <= room.memory && self.gpus <= room.gpus
    }
}

impl AddAssign for Resources {
    #[inline]
    fn add_assign(&mut self, other: Self) {
        self.cores = self.cores + other.cores;
        self.memory = self.memory + other.memory;
        self.gpus = self.gpus.saturating_add(other.gpus);
    }
}

impl SubAssign for Resources {
    #[inline]
    fn sub_assign(&mut self, other: Self) {
        self.cores = self.cores - other.cores;
        self.memory = self.memory - other.memory;
        self.gpus = self.gpus.saturating_sub(other.gpus);
    }
}
