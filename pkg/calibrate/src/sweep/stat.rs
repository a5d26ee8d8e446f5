//! `/proc/stat`: how long each CPU has been idle, and how long it has run.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;

use kwatt_model::Span;

use super::error::{Result, cannot};
use super::tree::read_text;

/// `USER_HZ` is 100.
const JIFFY: Span = Span::from_millis(10);

#[derive(Debug, Default)]
pub(super) struct Stat(BTreeMap<u32, Jiffies>);

#[derive(Debug, Clone, Copy)]
struct Jiffies {
    idle: u64,
    total: u64,
}

impl Stat {
    pub(super) fn read(path: &Path) -> Result<Self> {
        let stat = Self::parse(&read_text(path)?);
        match stat.0.is_empty() {
            true => Err(cannot("read", path)(io::Error::other("it lists no CPU"))),
            false => Ok(stat),
        }
    }

    fn parse(text: &str) -> Self {
        let cpu = |line: &str| {
            let (number, times) = line.strip_prefix("cpu")?.split_once(' ')?;
            // The two guest times after these eight are part of the first two.
            let times = times.split_whitespace().take(8).map(|it| it.parse().ok());
            let times: Vec<u64> = times.collect::<Option<_>>()?;
            let sum = |times: &[u64]| times.iter().copied().fold(0, u64::saturating_add);
            let idle_and_iowait = times.get(3..5)?;
            Some((number.parse().ok()?, Jiffies { idle: sum(idle_and_iowait), total: sum(&times) }))
        };
        Self(text.lines().filter_map(cpu).collect())
    }

    pub(super) fn cpus(&self) -> impl Iterator<Item = u32> {
        self.0.keys().copied()
    }

    pub(super) fn uptime(&self) -> Span {
        JIFFY.scaled(self.0.values().map(|it| it.total).max().unwrap_or(0) as f64)
    }

    /// For each CPU whose counters have moved since `earlier`.
    pub(super) fn idle_shares(&self, earlier: &Self) -> impl Iterator<Item = (u32, f64)> {
        self.0.iter().filter_map(|(cpu, now)| {
            let then = earlier.0.get(cpu)?;
            let passed = now.total.checked_sub(then.total).filter(|passed| *passed > 0)?;
            Some((*cpu, (now.idle.saturating_sub(then.idle) as f64 / passed as f64).min(1.0)))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn waiting_for_storage_is_idle_and_guests_count_once() {
        let then = Stat::parse("cpu  9 9 9 9 9\ncpu0 0 0 0 0 0 0 0 0 0 0\ncpu7 5 0 0 5 0\nintr 1");
        let now = Stat::parse("cpu0 50 0 10 20 5 5 5 5 50 0\ncpu7 5 0 0 5 0");
        assert_eq!(Vec::from_iter(then.cpus()), [0, 7]);
        assert_eq!(Vec::from_iter(now.idle_shares(&then)), [(0, 0.25)]);
        assert_eq!(now.uptime(), Span::from_secs(1));
    }
}
