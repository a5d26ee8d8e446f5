//! The entries that have just come: straight to their nodes, or into the queue.

use kwatt_model::Time;

use super::plan::Plan;
use super::queue::Shape;
use super::{PodScheduler, by_score, place};
use crate::{Backfill, Decision};

impl PodScheduler {
    /// Does what a sweep would if nothing that waits can start, or hold anybody up. It asks no gate
    /// and no outside placer.
    pub(super) fn start_arrivals(&mut self, now: Time, decisions: &mut Vec<Decision>) {
        let is_first_fit = self.rules.backfill == Backfill::FirstFit;
        if !(self.queue.is_empty() || is_first_fit && self.queue.is_asleep()) {
            return;
        }
        self.changed = false;
        if self.arrived.is_empty() {
            return;
        }
        let mut plan = Plan::new(self.rules.backfill, now).with(&self.wake);
        self.arrived.sort_unstable_by_key(|(ticket, _)| std::cmp::Reverse(*ticket));
        while let Some((ticket, entry)) = self.arrived.pop() {
            let plan = (&mut plan, &self.outlook);
            match place(&entry, &mut self.cluster, &self.filters, plan, &mut by_score) {
                Ok(seats) => self.begin(now, &entry, &seats, decisions),
                Err(_) if is_first_fit && entry.len() == 1 => {
                    self.queue.insert(ticket, entry, false)
                }
                Err(_) => {
                    self.arrived.push((ticket, entry));
                    self.changed = true;
                    return;
                }
            }
        }
    }

    pub(super) fn queue_arrivals(&mut self) {
        for (ticket, entry) in self.arrived.drain(..) {
            if entry.len() > 1 {
                self.gathered.push(ticket);
            }
            if self.rules.backfill == Backfill::FirstFit {
                self.newcomers.extend(Shape::of(&entry).map(|(shape, _)| (ticket, shape)));
            }
            self.queue.insert(ticket, entry, true);
        }
    }
}
