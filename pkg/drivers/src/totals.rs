//! Every number of a node that only grows, in one list that is quick to store.

use std::ops::Range;

use kwatt_hardware::Devices;
use kwatt_model::Span;
use kwatt_physics::Sensors;

use crate::{Device, Drivers, Fault};

/// The microseconds for which the node has been observed.
pub(crate) const UPTIME: usize = 0;
/// The joules of DRAM and the rest of the platform.
pub(crate) const PLATFORM: usize = 1;

/// Where the other totals are in the list.
#[derive(Debug)]
pub(crate) struct Plan {
    /// Joules.
    pub(crate) packages: Range<usize>,
    /// Joules.
    pub(crate) gpus: Range<usize>,
    /// Bytes.
    pub(crate) received: Range<usize>,
    /// Bytes.
    pub(crate) sent: Range<usize>,
    /// The joules that each zone's counter has counted, which is less if it was ever stuck.
    pub(crate) zone_counters: Range<usize>,
    /// The same for each GPU.
    pub(crate) gpu_counters: Range<usize>,
    /// Whole microseconds, by socket and then by rank. Being whole, they never outrun the uptime.
    pub(crate) busy: Range<usize>,
}

impl Plan {
    pub(crate) fn new(devices: &Devices, zones: usize) -> Self {
        let gpus = devices.gpus.as_ref().map_or(0, |gpus| gpus.count as usize);
        let mut end = PLATFORM + 1;
        let mut next = |count: usize| {
            end += count;
            end - count..end
        };
        Self {
            packages: next(devices.cpu.sockets as usize),
            gpus: next(gpus),
            received: next(gpus),
            sent: next(gpus),
            zone_counters: next(zones),
            gpu_counters: next(gpus),
            busy: next(devices.cpu.count() as usize),
        }
    }

    pub(crate) fn len(&self) -> usize {
        self.busy.end
    }
}

impl Drivers {
    /// Adds what has happened in the time that has `passed` between the last sensors and the `new`.
    pub(crate) fn accumulate(&mut self, passed: Span, new: &Sensors) {
        let Self { blueprint, totals, faults, sensors: old, .. } = self;
        let (plan, devices) = (&blueprint.totals, &blueprint.devices);
        let growth = |old: f64, new: f64| (new - old).max(0.0);
        let is_counting = |device| !faults.contains(&(Fault::CounterStuck, device));
        let package =
            |socket: usize| growth(old.packages[socket].energy.0, new.packages[socket].energy.0);
        let platform = growth(old.platform_energy.0, new.platform_energy.0);
        let micros = passed.as_micros() as f64;

        totals[UPTIME] += micros;
        totals[PLATFORM] += platform;
        let busy_by_socket =
            totals[plan.busy.clone()].chunks_mut(devices.cpu.per_socket() as usize);
        for (busy, sensors) in busy_by_socket.zip(&new.packages) {
            for run in sensors.cpus.iter().filter(|run| run.busy > 0.0) {
                let each = (run.busy.min(1.0) * micros).round();
                let cpus = busy.get_mut(run.cpus.start as usize..run.cpus.end as usize);
                cpus.unwrap_or_default().iter_mut().for_each(|busy| *busy += each);
            }
        }
        for (socket, total) in totals[plan.packages.clone()].iter_mut().enumerate() {
            *total += package(socket);
        }
        for (zone, total) in blueprint.zones.iter().zip(&mut totals[plan.zone_counters.clone()]) {
            if is_counting(zone.device) {
                *total += zone.part_of(devices, package, platform);
            }
        }
        for (gpu, (old, new)) in old.gpus.iter().zip(&new.gpus).enumerate() {
            let energy = growth(old.energy.0, new.energy.0);
            totals[plan.gpus.start + gpu] += energy;
            totals[plan.received.start + gpu] += growth(old.peer_received, new.peer_received);
            totals[plan.sent.start + gpu] += growth(old.peer_sent, new.peer_sent);
            if is_counting(Device::Gpu(gpu)) {
                totals[plan.gpu_counters.start + gpu] += energy;
            }
        }
    }
}
