//! `proc/stat`: all busy time is user time, and the rest is idle.

use kwatt_model::Time;

use crate::totals::UPTIME;
use crate::{Drivers, Refusal, text};

/// `USER_HZ` is 100.
const MICROS_PER_JIFFY: u64 = 10_000;

impl Drivers {
    pub(crate) fn stat(&self) -> String {
        let uptime = self.totals[UPTIME] as u64;
        let cpus = 0..self.blueprint.places.len();
        let jiffies = cpus.map(|cpu| {
            let busy = self.totals[self.busy_total(cpu)] as u64;
            [busy, uptime.saturating_sub(busy)].map(|micros| micros / MICROS_PER_JIFFY)
        });
        let add = |a: [u64; 2], b: [u64; 2]| [a[0].saturating_add(b[0]), a[1].saturating_add(b[1])];

        let mut text = String::with_capacity(48 * (self.blueprint.places.len() + 3));
        push_line(&mut text, " ", jiffies.clone().fold([0, 0], add));
        for (cpu, jiffies) in jiffies.enumerate() {
            push_line(&mut text, itoa::Buffer::new().format(cpu), jiffies);
        }
        let date = self.observed_at.filter(|now| *now >= Time::EARLIEST_UNIX).unwrap_or_default();
        let boot = (date.offset().as_micros() as u64).saturating_sub(uptime) / 1_000_000;
        let runs = self.sensors.packages.iter().flat_map(|package| &package.cpus);
        let running: f64 = runs.map(|run| run.busy * run.cpus.len() as f64).sum();
        let running = running.round().max(1.0);
        text + &format!(
            "intr 0\nctxt 0\nbtime {boot}\nprocesses 0\nprocs_running {running}\nprocs_blocked 0"
        )
    }

    /// Raises the totals until no CPU shows less than in this `text`.
    pub(crate) fn resume_stat(&mut self, text: &str) -> Result<(), Refusal> {
        let lines = text.lines().filter_map(|line| line.strip_prefix("cpu"));
        let shown = lines.filter(|line| !line.starts_with(' ')).map(|line| {
            let [cpu, busy, _, _, idle, ..] = line.split(' ').collect::<Vec<_>>()[..] else {
                return Err(Refusal::Malformed);
            };
            let micros =
                |jiffies| text::decimal::<u64>(jiffies).map(|n| n as f64 * MICROS_PER_JIFFY as f64);
            let cpu = text::within(cpu, 0..=self.blueprint.places.len() - 1)?;
            Ok((self.busy_total(cpu), micros(busy)?, micros(idle)?))
        });
        for (total, busy, idle) in shown.collect::<Result<Vec<_>, _>>()? {
            self.totals[total] = self.totals[total].max(busy);
            self.totals[UPTIME] = self.totals[UPTIME].max(self.totals[total] + idle);
        }
        Ok(())
    }

    /// Where among the totals this CPU's busy time is.
    fn busy_total(&self, cpu: usize) -> usize {
        let place = self.blueprint.places[cpu];
        let before = place.socket * self.blueprint.devices.cpu.per_socket() + place.rank;
        self.blueprint.totals.busy.start + before as usize
    }
}

fn push_line(text: &mut String, cpu: &str, [busy, idle]: [u64; 2]) {
    let (mut first, mut second) = (itoa::Buffer::new(), itoa::Buffer::new());
    let (busy, idle) = (first.format(busy), second.format(idle));
    text.extend(["cpu", cpu, " ", busy, " 0 0 ", idle, " 0 0 0 0 0 0\n"]);
}
