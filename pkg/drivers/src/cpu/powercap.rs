//! The files of RAPL, and the limits that they put on the packages.

use kwatt_hardware::Devices;
use kwatt_hardware::devices::{self, Constraint, Domain, Term};
use kwatt_model::{Span, Watts};
use kwatt_physics::PackageLimits;
use kwatt_tree::{Class, Errno};
use serde::{Deserialize, Serialize};

use super::zone::{POWERCAP, Zone};
use crate::blueprint::Register;
use crate::builder::Builder;
use crate::text::{self, Value};
use crate::{Device, Drivers, Fault, Outcome, Refusal};

const CLASS: &str = "sys/class/powercap";
/// A time window is this many microseconds, times a power of two, times 4, 5, 6 or 7 quarters.
const TIME_UNIT_US: u64 = 976;
const HIGHEST_TIME_EXPONENT: u32 = 31;
/// The kernel has this one answer to whatever the firmware refuses.
const LOCKED: Refusal = Refusal::Driver(Errno::NoData);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum ZoneFile {
    Enabled,
    Energy,
    /// That of the constraint with this number.
    Limit(usize),
    Window(usize),
}

/// The arrays have room for a constraint of each term.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct ZoneSettings {
    is_enabled: bool,
    limits_uw: [u64; 3],
    windows_us: [u64; 3],
}

impl ZoneSettings {
    pub(crate) fn at_power_on(zone: &devices::Zone) -> Self {
        let mut settings = Self { is_enabled: zone.is_enabled, ..Self::default() };
        for (index, constraint) in zone.constraints.iter().enumerate() {
            settings.limits_uw[index] = constraint.limit_uw;
            settings.windows_us[index] = constraint.window_us.unwrap_or(0);
        }
        settings
    }
}

pub(crate) fn lay_out(tree: &mut Builder, devices: &Devices, zones: &[Zone]) {
    for (index, control_type) in devices.powercap.iter().enumerate() {
        let path = format!("{POWERCAP}/{}", control_type.name);
        tree.folder(&path, Device::Host).setting("enabled", Register::ControlType(index));
        tree.link(&format!("{CLASS}/{}", control_type.name), &path);
    }
    for (index, zone) in zones.iter().enumerate() {
        let register = |file| Register::Zone(index, file);
        let mut folder = tree.folder(&zone.path, zone.device);
        folder
            .fixed("name", &zone.name)
            .live("energy_uj", Class::Counter, 0o400, register(ZoneFile::Energy))
            .fixed("max_energy_range_uj", zone.max_energy_uj());
        match zone.is_writable() {
            true => folder.setting("enabled", register(ZoneFile::Enabled)),
            false => folder.fixed("enabled", u8::from(zone.kind.is_enabled)),
        };
        for (number, constraint) in zone.kind.constraints.iter().enumerate() {
            let name = |file| format!("constraint_{number}_{file}");
            folder.fixed(&name("name"), constraint.term.name());
            folder.setting(&name("power_limit_uw"), register(ZoneFile::Limit(number)));
            if let Some(max_uw) = constraint.max_uw {
                folder.fixed(&name("max_power_uw"), max_uw);
            }
            if constraint.window_us.is_some() {
                folder.setting(&name("time_window_us"), register(ZoneFile::Window(number)));
            }
        }
        for (name, text) in &zone.kind.extra_files {
            folder.fixed(name, text);
        }
        tree.link(&format!("{CLASS}/{}", zone.folder()), &zone.path);
    }
}

impl Drivers {
    pub(crate) fn show_zone(&self, index: usize, file: ZoneFile) -> Value {
        let settings = &self.settings.zones[index];
        match file {
            ZoneFile::Enabled => settings.is_enabled.into(),
            ZoneFile::Limit(number) => settings.limits_uw[number].into(),
            ZoneFile::Window(number) => settings.windows_us[number].into(),
            ZoneFile::Energy => {
                let counted = self.totals[self.blueprint.totals.zone_counters.start + index];
                self.blueprint.zones[index].energy_uj(self.seeds[index], counted).into()
            }
        }
    }

    pub(crate) fn store_control_type(
        &mut self,
        index: usize,
        text: &str,
    ) -> Result<Outcome, Refusal> {
        self.settings.control_types[index] = text::switch(text)?;
        Ok(Outcome::Accepted)
    }

    pub(crate) fn store_zone(
        &mut self,
        index: usize,
        file: ZoneFile,
        text: &str,
    ) -> Result<Outcome, Refusal> {
        let zone = &self.blueprint.zones[index];
        let is_locked = self.has(Fault::LimitLocked, zone.device);
        let writable = |number: usize| {
            Some(&zone.kind.constraints[number])
                .filter(|it| it.is_writable && !is_locked)
                .ok_or(LOCKED)
        };
        let settings = &mut self.settings.zones[index];
        let asked: u64 = text::decimal(text)?;
        let (setting, kept) = match file {
            ZoneFile::Energy => return Err(Refusal::ReadOnly),
            ZoneFile::Enabled if is_locked => return Err(LOCKED),
            ZoneFile::Enabled => {
                settings.is_enabled = text::switch(text)?;
                return Ok(Outcome::Accepted);
            }
            ZoneFile::Limit(number) => {
                let (unit, bits) = (zone.kind.power_unit_uw, writable(number)?.limit_bits);
                let mask = u64::MAX >> (u64::BITS - bits);
                (&mut settings.limits_uw[number], ((asked / unit) & mask) * unit)
            }
            ZoneFile::Window(number) => {
                writable(number)?;
                (&mut settings.windows_us[number], window_us(asked)?)
            }
        };
        *setting = kept;
        Ok(Outcome::of(asked, kept, kept))
    }

    pub(crate) fn resume_zone(&mut self, index: usize, shown_uj: u64) -> Result<(), Refusal> {
        let counted = &mut self.totals[self.blueprint.totals.zone_counters.start + index];
        *counted = self.blueprint.zones[index].caught_up(self.seeds[index], *counted, shown_uj)?;
        Ok(())
    }

    /// The tightest of all that RAPL and HSMP put on this socket.
    pub(crate) fn package_limits(&self, socket: usize) -> PackageLimits {
        let sustained = self.settings.hsmp_uw.get(socket).map(|uw| Watts(*uw as f64 / 1e6));
        let mut limits = PackageLimits { sustained, settling: None, instant: None };
        let zones = self.blueprint.zones.iter().zip(&self.settings.zones);
        for (zone, settings) in zones.filter(|(zone, settings)| {
            let is_enabled = settings.is_enabled && self.settings.control_types[zone.control_type];
            is_enabled && zone.kind.domain == Domain::Package && zone.sockets.contains(&socket)
        }) {
            for (number, constraint) in zone.kind.constraints.iter().enumerate() {
                let Some(limit) = enforced(constraint, settings.limits_uw[number]) else {
                    continue;
                };
                let limit = limit * (f64::from(zone.siblings) / zone.sockets.len() as f64);
                if constraint.term != Term::LongTerm {
                    limits.instant = Some(limits.instant.map_or(limit, |other| other.min(limit)));
                } else if limits.sustained.is_none_or(|other| limit < other) {
                    let window_us = settings.windows_us[number];
                    let is_unusual = constraint.window_us.is_some_and(|usual| usual != window_us);
                    limits.sustained = Some(limit);
                    limits.settling = (is_unusual && self.blueprint.devices.window_sets_settling)
                        .then(|| Span::from_micros(window_us.try_into().unwrap_or(i64::MAX)));
                }
            }
        }
        limits
    }
}

/// What binds of a limit. One that the firmware has left at 0 is not set.
fn enforced(constraint: &Constraint, limit_uw: u64) -> Option<Watts> {
    let max_uw = constraint.max_uw.filter(|max| *max > 0).unwrap_or(u64::MAX);
    (limit_uw > 0 || constraint.limit_uw > 0).then(|| Watts(limit_uw.min(max_uw) as f64 / 1e6))
}

/// The longest window that the register can hold and that is at most as long as was `asked`.
fn window_us(asked: u64) -> Result<u64, Refusal> {
    if asked == 0 {
        return Err(Refusal::OutOfRange);
    }
    let units = (asked / TIME_UNIT_US).max(1);
    let power = 1 << units.ilog2().min(HIGHEST_TIME_EXPONENT);
    let quarters = (4 * units / power).min(7);
    Ok(power * quarters * TIME_UNIT_US / 4)
}
