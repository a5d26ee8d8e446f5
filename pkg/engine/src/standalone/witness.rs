//! Keeps the observer informed.

use kwatt_model::{Job, JobKey, NodeId, Placement, Time};

use super::roster::{Entry, Roster};
use super::{Change, Event, Fate, Instant, JobRecord, Observer};
use crate::{ClusterSnapshot, JobSnapshot, PowerState, World};

pub(super) struct Witness<'a, O> {
    pub(super) observer: &'a mut O,
    /// Kept only for an observer that wants events.
    tally: Option<Tally>,
    /// Kept only for one that wants instants.
    news: Option<News>,
}

#[derive(Default)]
struct News {
    has_start: bool,
    has_end: bool,
    switches: Vec<(NodeId, PowerState)>,
}

struct Tally {
    /// By node.
    jobs: Vec<u32>,
    free_nodes: usize,
    /// The jobs that were given a reason to wait in this instant. Only their last one is told.
    waiting: Vec<JobKey>,
}

impl Tally {
    fn count(&mut self, change: Change<'_>) {
        let (placement, step) = match change {
            Change::Takes(placement) => (placement, 1),
            Change::Frees(placement) => (placement, -1),
            Change::Submitted | Change::Waits(_) => return,
        };
        for node in placement.nodes() {
            let Some(jobs) = self.jobs.get_mut(node.index()) else { continue };
            self.free_nodes -= usize::from(*jobs == 0);
            *jobs = jobs.saturating_add_signed(step);
            self.free_nodes += usize::from(*jobs == 0);
        }
    }
}

impl<'a, O: Observer> Witness<'a, O> {
    /// For a cluster of so many nodes, in which running jobs hold `held`.
    pub(super) fn new<'p>(
        observer: &'a mut O,
        nodes: usize,
        held: impl IntoIterator<Item = &'p Placement>,
    ) -> Self {
        let tally = observer.wants_events().then(|| {
            let mut tally = Tally { jobs: vec![0; nodes], free_nodes: nodes, waiting: Vec::new() };
            held.into_iter().for_each(|placement| tally.count(Change::Takes(placement)));
            tally
        });
        Self { news: observer.wants_instants().then(News::default), observer, tally }
    }

    #[inline]
    pub(super) fn sample_until(
        &mut self,
        end: Time,
        world: &World,
        waiting_jobs: usize,
    ) -> Result<(), O::Error> {
        while let Some(time) = self.observer.next_sample().filter(|time| *time <= end) {
            self.observer.sample(&ClusterSnapshot { waiting_jobs, ..world.cluster_at(time) })?;
        }
        Ok(())
    }

    #[inline]
    pub(super) fn note_switch(&mut self, node: NodeId, state: PowerState) {
        if let Some(news) = &mut self.news {
            news.switches.push((node, state));
        }
    }

    /// `left` holds, in order, the nodes that may have left a pstate, each with that pstate.
    #[inline]
    pub(super) fn tell_instant(
        &mut self,
        world: &mut World,
        mut left: Vec<(NodeId, u32)>,
    ) -> Result<(), O::Error> {
        let Some(News { has_start, has_end, switches }) = &mut self.news else { return Ok(()) };
        left.sort_by_key(|(node, _)| *node);
        left.dedup_by_key(|(node, _)| *node);
        let entered = |(node, old)| {
            let new = world.pstate(node).filter(|new| *new != old)?;
            world.state(node)?.is_on().then_some((node, new))
        };
        let pstates: &[_] = &left.into_iter().filter_map(entered).collect::<Vec<_>>();
        let (has_start, has_end) = (std::mem::take(has_start), std::mem::take(has_end));
        if has_start || has_end || !switches.is_empty() || !pstates.is_empty() {
            world.commit();
            self.observer.instant(Instant { world, has_start, has_end, switches, pstates })?;
            switches.clear();
        }
        Ok(())
    }

    #[inline]
    pub(super) fn tell(
        &mut self,
        time: Time,
        key: JobKey,
        job: &Job,
        change: Change<'_>,
    ) -> Result<(), O::Error> {
        if let Some(news) = &mut self.news {
            news.has_start |= matches!(change, Change::Takes(_));
            news.has_end |= matches!(change, Change::Frees(_));
        }
        let Some(tally) = &mut self.tally else { return Ok(()) };
        tally.count(change);
        self.observer.event(Event { time, key, job, change, free_nodes: tally.free_nodes })
    }

    #[inline]
    pub(super) fn note_wait(&mut self, key: JobKey) {
        if let Some(tally) = &mut self.tally {
            tally.waiting.push(key);
        }
    }

    /// Tells of the noted jobs that still wait, oldest first.
    #[inline]
    pub(super) fn tell_waits(&mut self, now: Time, roster: &Roster) -> Result<(), O::Error> {
        let Some(tally) = &mut self.tally else { return Ok(()) };
        let with_reason = |key| {
            let Entry { job, story, .. } = roster.get(key)?;
            Some((job.submit, key, story.waits.current()?))
        };
        let mut waiting: Vec<_> = tally.waiting.drain(..).filter_map(with_reason).collect();
        waiting.sort_unstable();
        waiting.dedup();
        waiting
            .into_iter()
            .try_for_each(|(_, key, why)| self.tell(now, key, &roster[key].job, Change::Waits(why)))
    }

    /// Reports a job that leaves, from `run` if it was running.
    #[inline]
    pub(super) fn see_off(
        &mut self,
        now: Time,
        entry: &mut Entry,
        fate: Fate<'_>,
        run: Option<&JobSnapshot>,
    ) -> Result<(), O::Error> {
        entry.story.left = now;
        let lost = entry.lost_run.as_deref();
        let with_losses = lost.and(run).map(|run| entry.with_losses(run.clone()));
        let run = with_losses.as_ref().or(run).or(lost);
        self.observer.job(JobRecord { job: &entry.job, fate, run, story: &entry.story })
    }
}
