//! A quantity split by the part of the node that accounts for it.

use std::ops::{Add, AddAssign, Mul, Sub};

use kwatt_model::{Joules, Span, Watts};

/// Power or energy, by part.
#[derive(Debug, Clone, Copy, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Parts<T> {
    /// All CPU sockets.
    pub cpu: T,
    /// All GPUs.
    pub gpu: T,
    /// Everything else that is modelled, such as DRAM.
    pub platform: T,
}

impl<T: Add<Output = T>> Parts<T> {
    /// All parts together.
    #[inline]
    pub fn total(self) -> T {
        self.cpu + self.gpu + self.platform
    }
}

impl<T: AddAssign> AddAssign for Parts<T> {
    #[inline]
    fn add_assign(&mut self, other: Self) {
        self.cpu += other.cpu;
        self.gpu += other.gpu;
        self.platform += other.platform;
    }
}

impl<T: Sub<Output = T>> Sub for Parts<T> {
    type Output = Self;
    #[inline]
    fn sub(self, other: Self) -> Self {
        let platform = self.platform - other.platform;
        Self { cpu: self.cpu - other.cpu, gpu: self.gpu - other.gpu, platform }
    }
}

impl Mul<Span> for Parts<Watts> {
    type Output = Parts<Joules>;
    #[inline]
    fn mul(self, span: Span) -> Parts<Joules> {
        Parts { cpu: self.cpu * span, gpu: self.gpu * span, platform: self.platform * span }
    }
}
