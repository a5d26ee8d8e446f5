//! Power, which NVIDIA counts in milliwatts, AMD in microwatts and people in watts.

/// An amount of power.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Power {
    /// As hwmon counts it.
    pub microwatts: u64,
}

impl Power {
    /// To the nearest milliwatt. Less than nothing is nothing.
    pub fn from_watts(watts: f64) -> Self {
        Self::from_milliwatts((watts * 1e3).round() as u64)
    }

    /// From NVML's unit.
    pub fn from_milliwatts(milliwatts: u64) -> Self {
        Self { microwatts: milliwatts.saturating_mul(1000) }
    }

    /// In watts.
    pub fn watts(self) -> f64 {
        self.microwatts as f64 / 1e6
    }

    /// In NVML's unit and width.
    pub fn milliwatts(self) -> u32 {
        u32::try_from(self.microwatts / 1000).unwrap_or(u32::MAX)
    }
}
