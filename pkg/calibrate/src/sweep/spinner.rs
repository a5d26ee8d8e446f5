//! A thread on each CPU, which computes for a share of every period and sleeps for the rest.

use std::hint::black_box;
use std::io;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, mpsc};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use nix::sched::{CpuSet, sched_setaffinity};
use nix::unistd::Pid;

use super::error::{Result, SweepError};

/// Its threads end when it is dropped.
pub(super) struct Spinner {
    is_stopped: Arc<AtomicBool>,
    threads: Vec<JoinHandle<()>>,
}

#[derive(Debug, Clone, Copy)]
struct Duty {
    period: Duration,
    busy: Duration,
    /// How far into a period it is at the start.
    lead: Duration,
}

impl Spinner {
    pub(super) fn start(cpus: &[u32], share: f64, period: Duration) -> Result<Self> {
        let mut spinner = Self { is_stopped: Arc::default(), threads: Vec::new() };
        let start = Instant::now();
        for (index, &cpu) in cpus.iter().enumerate() {
            // Staggered, so that a gauge shows the same at any moment of the period.
            let lead = period.mul_f64(index as f64 / cpus.len() as f64);
            let duty = Duty { period, busy: period.mul_f64(share), lead };
            spinner.add(cpu, duty, start).map_err(|cause| SweepError::NoLoad { cpu, cause })?;
        }
        Ok(spinner)
    }

    fn add(&mut self, cpu: u32, duty: Duty, start: Instant) -> io::Result<()> {
        let (is_stopped, (tell, pinning)) = (self.is_stopped.clone(), mpsc::channel());
        self.threads.push(thread::Builder::new().name(format!("load-{cpu}")).spawn(move || {
            let _ = tell.send(pin_to(cpu));
            while !is_stopped.load(Relaxed) {
                duty.rest_at(start.elapsed()).map_or_else(compute, thread::park_timeout);
            }
        })?);
        Ok(pinning.recv().map_err(io::Error::other)??)
    }
}

impl Drop for Spinner {
    fn drop(&mut self) {
        self.is_stopped.store(true, Relaxed);
        for thread in self.threads.drain(..) {
            thread.thread().unpark();
            let _ = thread.join();
        }
    }
}

impl Duty {
    /// The time until the next period, if the busy part of this one is over.
    fn rest_at(self, elapsed: Duration) -> Option<Duration> {
        let into_period = (elapsed + self.lead).as_nanos() % self.period.as_nanos();
        let into_period = Duration::from_nanos_u128(into_period);
        (into_period >= self.busy).then(|| self.period - into_period)
    }
}

fn pin_to(cpu: u32) -> nix::Result<()> {
    let (this_thread, mut only) = (Pid::from_raw(0), CpuSet::new());
    only.set(cpu as usize)?;
    sched_setaffinity(this_thread, &only)
}

/// Some microseconds of arithmetic in registers. A spin-wait hint would save the power that is to
/// be measured.
fn compute() {
    black_box((0..2_000).fold(black_box(1.0_f64), |x, _| x * 0.999 + 0.5));
}

#[cfg(test)]
mod tests {
    use std::fs;

    use nix::sched::sched_getaffinity;

    use super::*;

    const PERIOD: Duration = Duration::from_millis(100);

    #[test]
    fn a_thread_is_busy_for_its_share_of_each_period() {
        let rests = |busy, lead| {
            let [busy, lead] = [busy, lead].map(Duration::from_millis);
            let duty = Duty { period: PERIOD, busy, lead };
            [0, 29, 30, 199]
                .map(|at| duty.rest_at(Duration::from_millis(at)).map(|it| it.as_millis()))
        };
        assert_eq!(rests(30, 0), [None, None, Some(70), Some(1)]);
        assert_eq!(rests(30, 75), [Some(25), None, None, Some(26)]);
        assert_eq!(rests(100, 75), [None; 4]);
    }

    #[test]
    fn a_thread_is_pinned_and_a_cpu_that_is_not_there_is_named() {
        let allowed = sched_getaffinity(Pid::from_raw(0)).unwrap();
        let is_allowed = |cpu: &u32| allowed.is_set(*cpu as usize).unwrap();
        let cpu = (0..CpuSet::count() as u32).rfind(is_allowed).unwrap();
        let spinner = Spinner::start(&[cpu], 0.05, PERIOD).unwrap();
        let tasks = fs::read_dir("/proc/self/task").unwrap().flatten();
        let mut statuses = tasks.filter_map(|it| fs::read_to_string(it.path().join("status")).ok());
        let status = statuses.find(|it| it.starts_with(&format!("Name:\tload-{cpu}\n"))).unwrap();
        assert!(status.contains(&format!("Cpus_allowed_list:\t{cpu}\n")), "{status}");
        drop(spinner);

        let refusal = Spinner::start(&[cpu, 1 << 20], 0.05, PERIOD).err().unwrap();
        assert!(refusal.to_string().starts_with("cannot run a load on CPU 1048576"), "{refusal}");
    }
}
