//! One pass down the queue.

use std::cmp::Reverse;

use kwatt_model::{NodeId, Placement, Span, Time, WaitReason};
use smallvec::SmallVec;

use super::plan::{Plan, Seats};
use super::queue::{Need, Pod, Shape};
use super::{Blocked, Choose, PodScheduler, place};
use crate::rules::Ticket;
use crate::timeline::planned_end;
use crate::{Backfill, Decision, Denial, Gate, Start, Stop};

/// The first entry of a line that had room when the line was last searched.
#[derive(Debug, Clone, Copy)]
struct Hopeful {
    ticket: Ticket,
    shape: Shape,
    need: Need,
    /// An entry of the line that was denied power rules out those that are at least so long.
    estimates_below: Span,
}

/// Where a sweep is in a line.
#[derive(Debug, Clone, Copy)]
enum Turn {
    /// It has not been searched. Most lines never are: those ahead take what room there is.
    Unsearched {
        shape: Shape,
        least: Need,
    },
    Of(Hopeful),
}

/// What came of an attempt to start an entry.
#[derive(Debug, Clone, Copy)]
enum Outcome {
    Left,
    Blocked,
    Denied { estimates_below: Span },
}

impl PodScheduler {
    pub(super) fn pass_by(
        &mut self,
        now: Time,
        gate: &mut dyn Gate,
        decisions: &mut Vec<Decision>,
        choose: &mut impl Choose,
    ) {
        self.queue_arrivals();
        while std::mem::take(&mut self.changed) {
            let before = decisions.len();
            self.denied.clear();
            gate.begin(self.rules.backfill.reserves());
            let mut plan = Plan::new(self.rules.backfill, now).with(&self.wake);
            let mut start = |it: &mut Self, ticket, plan: &mut Plan| {
                it.try_start(ticket, plan, gate, decisions, choose)
            };
            if self.rules.backfill == Backfill::None {
                while let Some(head) = self.queue.head()
                    && matches!(start(self, head, &mut plan), Outcome::Left)
                {}
            } else {
                self.sweep(&mut plan, start);
            }
            self.changed = decisions.len() > before;
        }
        self.give_reasons(decisions);
    }

    fn give_reasons(&mut self, decisions: &mut Vec<Decision>) {
        let lack = |ticket| match self.denied.iter().any(|(denied, _)| *denied == ticket) {
            true => (ticket, WaitReason::PowerBudget),
            false => (ticket, WaitReason::Resources),
        };
        let in_line = self.blame.on_arrival();
        let gathered = self.gathered.drain(..).map(|ticket| (ticket, in_line));
        let shifted = self.blame.shift(self.queue.head().map(lack)).into_iter().flatten();
        let shares_line =
            |(_, shape): &(Ticket, Shape)| self.denied.iter().any(|it| it.1 == *shape);
        let short_of_power = (self.newcomers.drain(..).filter(shares_line))
            .chain(self.denied.iter().copied().filter(|_| in_line == WaitReason::Resources))
            .map(|(ticket, _)| (ticket, WaitReason::PowerBudget));
        for (ticket, reason) in gathered.chain(shifted).chain(short_of_power) {
            let pods = self.queue.get(ticket).into_iter().flatten();
            decisions.extend(pods.map(|pod| Decision::Wait(pod.key, reason)));
        }
    }

    /// Goes through the queue once, in order, leaping over the entries that have no room.
    fn sweep(
        &mut self,
        plan: &mut Plan,
        mut start: impl FnMut(&mut Self, Ticket, &mut Plan) -> Outcome,
    ) {
        let unsearched = |(shape, first, least)| (first, Turn::Unsearched { shape, least });
        // The next turn is last.
        let mut turns: SmallVec<[(Ticket, Turn); 4]> =
            self.queue.take_awake().map(unsearched).collect();
        turns.sort_unstable_by_key(|(ticket, _)| Reverse(*ticket));
        let mut planned = None;
        while let Some((_, turn)) = turns.pop() {
            let next = match turn {
                Turn::Unsearched { shape, least } => self.first_hopeful(shape, least, plan),
                Turn::Of(hopeful) => {
                    let Hopeful { ticket, shape, need, estimates_below: mut below } = hopeful;
                    if self.reserve_ahead_of(hopeful, plan, &mut planned) {
                        let outcome = start(self, ticket, plan);
                        if let Outcome::Denied { estimates_below } = outcome {
                            below = below.min(estimates_below).min(need.estimate);
                        }
                        if !matches!(outcome, Outcome::Left) && self.has_room(shape, need, plan) {
                            // It failed in spite of the room. Any change, even a start, may free
                            // power, change an outside placer's mind, or send a gang's first
                            // members elsewhere.
                            self.queue.wake_line(shape);
                        }
                    }
                    self.next_hopeful(shape, Some(ticket), below, plan)
                }
            };
            if let Some(next) = next {
                let place = turns.partition_point(|(ticket, _)| *ticket > next.ticket);
                turns.insert(place, (next.ticket, Turn::Of(next)));
            }
        }
    }

    fn first_hopeful(&mut self, shape: Shape, least: Need, plan: &Plan) -> Option<Hopeful> {
        if !self.cluster.has_room(&self.filters[shape.filter], least.request, shape.pods, |_| true)
        {
            return None;
        }
        if self.rules.backfill.reserves() {
            // What holds it back may be a reservation, and those are made afresh.
            self.queue.wake_line(shape);
        }
        self.next_hopeful(shape, None, Span::FOREVER, plan)
    }

    fn next_hopeful(
        &self,
        shape: Shape,
        after: Option<Ticket>,
        estimates_below: Span,
        plan: &Plan,
    ) -> Option<Hopeful> {
        let is_short =
            |need: Need| need.estimate < estimates_below || estimates_below == Span::FOREVER;
        let (ticket, need) = self
            .queue
            .find(shape, after, |&need| is_short(need) && self.has_room(shape, need, plan))?;
        Some(Hopeful { ticket, shape, need, estimates_below })
    }

    fn has_room(&self, shape: Shape, need: Need, plan: &Plan) -> bool {
        let allowed = |node| plan.allows(node, need);
        !plan.bars(need)
            && self.cluster.has_room(&self.filters[shape.filter], need.request, shape.pods, allowed)
    }

    /// Makes the reservations due to the entries between `planned` and `hopeful`, which are all
    /// blocked. Gives up, and returns false, as soon as they leave the hopeful no room.
    fn reserve_ahead_of(
        &mut self,
        hopeful: Hopeful,
        plan: &mut Plan,
        planned: &mut Option<Ticket>,
    ) -> bool {
        while plan.is_open()
            && let Some((ticket, entry)) = self.queue.next(*planned)
            && ticket < hopeful.ticket
        {
            if !self.has_room(hopeful.shape, hopeful.need, plan) {
                return false;
            }
            if !plan.is_refused(ticket) {
                plan.reserve(entry, &self.cluster, &self.filters, &mut self.outlook);
            }
            *planned = Some(ticket);
        }
        true
    }

    fn try_start(
        &mut self,
        ticket: Ticket,
        plan: &mut Plan,
        gate: &mut dyn Gate,
        decisions: &mut Vec<Decision>,
        choose: &mut impl Choose,
    ) -> Outcome {
        let Some(entry) = self.queue.get(ticket) else { return Outcome::Blocked };
        let mut seat = |plan: &mut Plan| -> Result<_, Blocked> {
            let seats =
                place(entry, &mut self.cluster, &self.filters, (plan, &self.outlook), choose)?;
            let starts: SmallVec<[Start; 1]> =
                entry.iter().zip(&seats).map(|(pod, &node)| start_of(pod, node)).collect();
            let claim = gate.screen(entry[0].key).and_then(|()| gate.claim(&starts));
            if claim.is_err() {
                plan.unseat(entry, plan.now(), &seats);
                for (pod, node) in entry.iter().zip(&seats) {
                    self.cluster.give_back(*node, pod.key, pod.need.request);
                }
            }
            Ok((seats, claim))
        };
        let (mut seats, mut claim) = match seat(plan) {
            Ok(tried) => tried,
            Err(blocked) => {
                if blocked == Blocked::Refused {
                    plan.refuse(ticket);
                }
                return Outcome::Blocked;
            }
        };
        // Before a pod is given up, the nodes that score less get their turn: they may draw less.
        while claim == Err(Denial::ForGood) {
            plan.shunned.extend(seats.iter().copied());
            let Ok(other) = seat(plan) else { break };
            (seats, claim) = other;
        }
        plan.shunned.clear();

        if let Err(Denial::ForNow { estimates_below, .. }) = claim {
            self.denied.extend(Shape::of(entry).map(|(shape, _)| (ticket, shape)));
            return Outcome::Denied { estimates_below };
        }
        let entry = self.queue.remove(ticket).unwrap_or_default();
        if claim.is_ok() {
            self.begin(plan.now(), &entry, &seats, decisions);
        } else {
            decisions.extend(entry.iter().map(|pod| Decision::Stop(pod.key, Stop::OverBudget)));
        }
        Outcome::Left
    }

    /// Starts an entry on the nodes that it has taken.
    pub(super) fn begin(
        &mut self,
        now: Time,
        entry: &[Pod],
        seats: &Seats,
        decisions: &mut Vec<Decision>,
    ) {
        let boot = seats.iter().map(|&node| self.wake.delay(now, node)).max().unwrap_or_default();
        for (pod, &node) in entry.iter().zip(seats) {
            let Need { request, estimate } = pod.need;
            self.running.insert(pod.key, (node, request));
            self.outlook.note_start(node, pod.key, request, planned_end(now + boot, estimate));
            decisions.push(Decision::Start(start_of(pod, node)));
        }
    }
}

fn start_of(pod: &Pod, node: NodeId) -> Start {
    Start::new(pod.key, Placement::on(node, pod.need.request.cores, pod.need.request.gpus))
}
