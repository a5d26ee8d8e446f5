//! The time by which a node's counters count.
//!
//! An emulated node's runs at `--speed`, and with plain files it stands still between two ticks.
//! The jiffies in its `proc/stat` do the same, so they serve as its clock.

use std::path::Path;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use kwatt_model::{Span, Time};
use rustix::fs::{FsWord, statfs};

use super::Events;
use super::emulator::Emulator;
use super::error::{Result, SweepError};
use super::stat::Stat;
use super::tree::Tree;

/// How often an emulated node's clock is looked at.
const GLANCE: Duration = Duration::from_millis(10);
const LONGEST_STANDSTILL: Duration = Duration::from_secs(120);
/// Of so many readings that all take too long, the quickest will do.
const MOST_ATTEMPTS: usize = 8;
/// A reading across a tick never will, since it mixes the files of two.
const MOST_ATTEMPTS_BETWEEN_TICKS: usize = 500;
const FUSE_SUPER_MAGIC: FsWord = 0x6573_5546;

pub(super) struct Clock<'a> {
    /// The date at which the `source` showed zero.
    origin: Time,
    source: Source<'a>,
}

enum Source<'a> {
    Wall(Instant),
    /// With the emulator if it writes plain files, one after the other.
    Jiffies {
        stat: &'a Path,
        writer: Option<&'a Emulator<'a>>,
    },
}

impl<'a> Clock<'a> {
    /// It begins at the present date.
    pub(super) fn new(tree: &'a Tree, emulator: Option<&'a Emulator<'a>>) -> Result<Self> {
        let is_fuse = || statfs(&tree.sys).is_ok_and(|it| it.f_type == FUSE_SUPER_MAGIC);
        let source = emulator.map_or(Source::Wall(Instant::now()), |emulator| Source::Jiffies {
            stat: &tree.stat,
            writer: (!is_fuse()).then_some(emulator),
        });
        let date = span(SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default());
        Ok(Self { origin: Time::at(date - source.shown()?), source })
    }

    fn now(&self) -> Result<Time> {
        Ok(self.origin + self.source.shown()?)
    }

    /// Fails as soon as there is a reason to stop.
    pub(super) fn wait_until(&self, due: Time, events: &Events) -> Result<()> {
        let mut moved = (Time::ZERO, Instant::now());
        loop {
            let now = self.now()?;
            if now != moved.0 {
                moved = (now, Instant::now());
            }
            let pause = match self.source {
                Source::Jiffies { stat, .. } if moved.1.elapsed() > LONGEST_STANDSTILL => {
                    return Err(SweepError::StandsStill(stat.into()));
                }
                Source::Jiffies { .. } if now < due => GLANCE,
                _ => (due - now).as_duration(),
            };
            events.recv_timeout(pause).unwrap_or(Ok(()))?;
            if now >= due {
                return Ok(());
            }
        }
    }

    /// What `read` gives, and when. It is repeated while over `tolerance` passes meanwhile, as it
    /// does when this thread is preempted or a tick comes between.
    pub(super) fn timed<T>(
        &self,
        tolerance: Span,
        read: impl Fn() -> Result<T>,
    ) -> Result<(Time, T)> {
        let attempt = || -> Result<_> {
            let before = self.now()?;
            self.source.let_tick_end()?;
            let value = read()?;
            self.source.let_tick_end()?;
            let doubt = self.now()? - before;
            Ok((doubt, before + doubt.scaled(0.5), value))
        };
        let has_ticks = matches!(self.source, Source::Jiffies { writer: Some(_), .. });
        let mut best = attempt()?;
        for _ in 1..if has_ticks { MOST_ATTEMPTS_BETWEEN_TICKS } else { MOST_ATTEMPTS } {
            if best.0 <= tolerance {
                break;
            }
            best = std::cmp::min_by_key(best, attempt()?, |(doubt, ..)| *doubt);
        }
        let (doubt, time, value) = best;
        if has_ticks && doubt > tolerance { Err(SweepError::NoPause) } else { Ok((time, value)) }
    }
}

impl Source<'_> {
    fn shown(&self) -> Result<Span> {
        match self {
            Self::Wall(start) => Ok(span(start.elapsed())),
            Self::Jiffies { stat, .. } => Ok(Stat::read(stat)?.uptime()),
        }
    }

    fn let_tick_end(&self) -> Result<()> {
        match self {
            Self::Jiffies { writer: Some(emulator), .. } => emulator.let_tick_end(),
            _ => Ok(()),
        }
    }
}

fn span(duration: Duration) -> Span {
    Span::from_micros(duration.as_micros() as i64)
}
