//! The first steps of a run, which show whether the engine can bear what a reader has let in.

use std::convert::Infallible;
use std::vec;

use anyhow::Result;
use kwatt_engine::{Advisers, ClusterSnapshot, JobRecord, Observer, Settings, Simulation};
use kwatt_model::{Job, Time};
use kwatt_physics::Host;
use kwatt_sched::{Backfill, Priority, Rules};

const MOST_STEPS: usize = 40;
pub(crate) const MOST_JOBS: usize = 20;
pub(crate) const MOST_HOSTS: usize = 16;

pub(crate) type Run<'a> = Simulation<'a, vec::IntoIter<Result<Job>>, Unwatched>;

pub(crate) struct Unwatched;

impl Observer for Unwatched {
    type Error = Infallible;

    fn job(&mut self, _: JobRecord<'_>) -> Result<(), Infallible> {
        Ok(())
    }

    fn next_sample(&self) -> Option<Time> {
        None
    }

    fn sample(&mut self, _: &ClusterSnapshot) -> Result<(), Infallible> {
        Ok(())
    }
}

pub(crate) fn settings(backfill: Backfill) -> Settings {
    Settings::new(Rules { backfill, priority: Priority::Fcfs })
}

pub(crate) fn start<'a>(
    advisers: Advisers<'a>,
    hosts: &'a [Host],
    settings: &'a Settings,
    jobs: &[Job],
    observer: &'a mut Unwatched,
) -> Result<Run<'a>> {
    let jobs = Vec::from_iter(jobs.iter().take(MOST_JOBS).cloned().map(Ok));
    Simulation::advised(advisers, &hosts[..hosts.len().min(MOST_HOSTS)], settings, jobs, observer)
}

pub(crate) fn play(
    advisers: Advisers<'_>,
    hosts: &[Host],
    settings: &Settings,
    jobs: &[Job],
) -> Result<()> {
    let mut observer = Unwatched;
    let mut run = start(advisers.shortened(), hosts, settings, jobs, &mut observer)?;
    for _ in 0..MOST_STEPS {
        if !run.step()? {
            break;
        }
    }
    let cluster = run.world().cluster();
    let figures = [cluster.power.total().0, cluster.facility_energy.0, cluster.pue];
    assert!(figures.iter().all(|it| (0.0..f64::INFINITY).contains(it)), "{cluster:?}");
    Ok(())
}
