//! A GPU's draw, energy and power limit.

use std::ops::RangeInclusive;

use super::Gpu;
use crate::file::Status;
use crate::{Error, Power, Result};

const LIMIT: &str = "power_limit_mw";
const ENFORCED_LIMIT: &str = "enforced_power_limit_mw";

impl Gpu<'_> {
    /// The mean over the sensor's window.
    pub fn average_power(&self) -> Result<Power> {
        self.power("power_draw_mw")
    }

    /// The draw of this moment.
    pub fn instant_power(&self) -> Result<Power> {
        self.power("power_instant_mw")
    }

    /// All that it has used.
    pub fn energy_millijoules(&self) -> Result<u64> {
        self.read("total_energy_mj")
    }

    /// The limit that it starts with.
    pub fn default_limit(&self) -> Result<Power> {
        self.power("power_default_limit_mw")
    }

    /// The limits that it accepts.
    pub fn limit_range(&self) -> Result<RangeInclusive<Power>> {
        Ok(self.power("power_min_limit_mw")?..=self.power("power_max_limit_mw")?)
    }

    /// The limit that was last set.
    pub fn limit(&self) -> Result<Power> {
        // Until the next tick, a plain file may hold something that the driver will refuse.
        match self.power(LIMIT) {
            Ok(limit) if self.check_limit(limit).is_ok() => Ok(limit),
            Ok(_) | Err(Error::Unknown) => self.power(ENFORCED_LIMIT),
            Err(error) => Err(error),
        }
    }

    /// The limit in force. A real driver enforces a new one before the call returns, so this
    /// does not wait for the next tick.
    pub fn enforced_limit(&self) -> Result<Power> {
        let at_last_tick = self.power(ENFORCED_LIMIT)?;
        Ok(self.limit().unwrap_or(at_last_tick))
    }

    /// Caps its draw.
    pub fn set_limit(&self, limit: Power) -> Result<()> {
        self.check_limit(limit)?;
        self.write(LIMIT, &limit.milliwatts().to_string())
    }

    fn check_limit(&self, limit: Power) -> Result<()> {
        if !self.limit_range()?.contains(&limit) {
            return Err(Error::Invalid);
        }
        match self.status {
            Status::Working => Ok(()),
            Status::Locked => Err(Error::Denied),
        }
    }

    fn power(&self, name: &'static str) -> Result<Power> {
        self.read(name).map(Power::from_milliwatts)
    }
}
