//! What the site wants done in Kubernetes.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use kwatt_model::{Joules, Span, Text, Time};
use kwatt_workload::{Answer, Plan};

use super::Site;
use super::pods::Resident;

/// A pod of a run has failed once the API server has refused so often to end it.
const MOST_REFUSALS: u8 = 3;

/// One request to the API server. Each may be made twice without harm.
#[derive(Debug, Clone)]
pub enum Order {
    /// Create the object of one of a plan's groups.
    Create {
        /// The plan.
        plan: Arc<Plan>,
        /// The group's place in it.
        group: usize,
    },
    /// End a pod whose work is done.
    Complete {
        /// The pod, as `namespace/name`.
        pod: Text,
        /// Its UID.
        uid: Text,
        /// When its work was done.
        time: Time,
        /// What it used.
        energy: Joules,
        /// Whether it is to be deleted, and not annotated.
        by_deletion: bool,
    },
    /// Set a Node's power-profile label.
    Label {
        /// The Node.
        node: Text,
        /// The label's value.
        value: &'static str,
    },
    /// Delete the Jobs and pods of a run.
    CleanUp {
        /// The value of their run label.
        label: String,
        /// Where they are.
        namespaces: BTreeSet<String>,
    },
}

/// Each kind is a set of things that exist, so none grows while nobody takes orders.
#[derive(Debug, Default)]
pub(super) struct Orders {
    pub(super) complete: BTreeSet<(Time, Text)>,
    pub(super) label: BTreeSet<Text>,
    /// By run label, whether the order has been taken.
    clean_up: BTreeMap<String, bool>,
    creates_under_way: usize,
    /// Whether an object turned out to exist already, whose pods the run should look at.
    has_adopted: bool,
    is_served: bool,
}

impl Site {
    /// Whether anyone carries out orders. Only the leader among replicas does.
    pub fn is_leading(&self) -> bool {
        self.orders.is_served
    }

    /// Gives out up to `most` orders, each of which must come back through [`Site::answer`]. The
    /// site should be saved before they are carried out.
    pub fn take_orders(&mut self, most: usize) -> Vec<Order> {
        self.orders.is_served = true;
        if std::mem::take(&mut self.orders.has_adopted) {
            let strays =
                self.pods.iter().filter(|(_, it)| it.claim.is_none() && it.pod.tag.is_some());
            for name in strays.map(|(name, _)| name.clone()).collect::<Vec<_>>() {
                self.pods.assign(&name, None, &mut self.world);
                self.show_to_run(&name);
            }
        }
        let is_ready = self.is_ready;
        std::iter::from_fn(|| is_ready.then(|| self.next_order_to_give())?).take(most).collect()
    }

    /// Takes the answer to an order.
    pub fn answer(&mut self, order: Order, answer: Answer) {
        match order {
            Order::Create { plan, group } => {
                self.orders.creates_under_way -= 1;
                self.orders.has_adopted |= answer == Answer::AlreadySo;
                self.with_run(|run, now| {
                    Arc::ptr_eq(run.plan(), &plan).then(|| run.created(group, now, answer))
                });
            }
            Order::Complete { pod, uid, time, .. } => {
                let Some(resident) = self.pods.get_mut(&pod).filter(|it| it.pod.uid == uid) else {
                    return;
                };
                resident.refusals += u8::from(answer == Answer::Refused);
                if answer == Answer::TryAgain
                    || (answer == Answer::Refused && resident.refusals < MOST_REFUSALS)
                {
                    self.orders.complete.insert((time, pod));
                } else if let Some(claim) = resident.claim {
                    self.with_run(|run, now| run.confirm(claim, now, answer != Answer::Refused));
                }
            }
            Order::Label { node, .. } if answer == Answer::TryAgain => {
                _ = self.orders.label.insert(node)
            }
            Order::Label { .. } => {}
            Order::CleanUp { label, .. } if answer == Answer::TryAgain => self.clean_up(label),
            Order::CleanUp { label, .. } => _ = self.orders.clean_up.remove(&label),
        }
    }

    /// How much simulated time the control plane is behind.
    pub(super) fn lag(&self) -> Span {
        let unended = self.orders.complete.first().filter(|_| self.is_leading());
        let to_end = unended.map(|(finished, _)| self.world.now() - *finished);
        let to_start = self.run.as_ref().map(|active| active.run.lag(active.elapsed(&self.world)));
        to_end.max(to_start).unwrap_or_default()
    }

    pub(crate) fn clean_up(&mut self, label: String) {
        self.orders.clean_up.insert(label, false);
    }

    pub(crate) fn is_cleaning_up(&self, label: &str) -> bool {
        self.orders.clean_up.contains_key(label)
    }

    pub(crate) fn has_orders(&self) -> bool {
        let Orders { complete, label, has_adopted, .. } = &self.orders;
        let has_creates = self.run.as_ref().is_some_and(|active| active.run.has_creates());
        self.is_ready
            && (has_creates
                || *has_adopted
                || !complete.is_empty()
                || !label.is_empty()
                || self.due_clean_up().is_some())
    }

    /// Ending pods comes first, because that makes room.
    fn next_order_to_give(&mut self) -> Option<Order> {
        while let Some((time, name)) = self.orders.complete.pop_first() {
            if let Some(Resident { pod, task: Some(task), .. }) = self.pods.get(&name)
                && pod.is_active()
                && !pod.is_marked_complete
            {
                let (energy, by_deletion) = (task.usage.energy.total(), task.ends_by_deletion);
                return Some(Order::Complete {
                    uid: pod.uid.clone(),
                    pod: name,
                    time,
                    energy,
                    by_deletion,
                });
            }
        }
        while let Some(node) = self.orders.label.pop_first() {
            if let Some(value) = self.nodes.get(&node).and_then(|node| node.missing_label()) {
                return Some(Order::Label { node, value });
            }
        }
        if let Some(label) = self.due_clean_up().cloned() {
            self.orders.clean_up.insert(label.clone(), true);
            return Some(Order::CleanUp { namespaces: self.namespaces_of(&label), label });
        }
        let run = &mut self.run.as_mut()?.run;
        let group = run.take_create()?;
        self.orders.creates_under_way += 1;
        Some(Order::Create { plan: run.plan().clone(), group })
    }

    /// A creation that is still under way could leave an object behind.
    fn due_clean_up(&self) -> Option<&String> {
        let waiting = self.orders.clean_up.iter().find(|(_, is_taken)| !**is_taken);
        waiting.map(|(label, _)| label).filter(|_| self.orders.creates_under_way == 0)
    }

    fn namespaces_of(&self, label: &str) -> BTreeSet<String> {
        let tagged = self
            .pods
            .iter()
            .filter(|(_, it)| it.pod.tag.as_ref().is_some_and(|tag| tag.run == label));
        let seen = tagged.filter_map(|(name, _)| Some(name.split_once('/')?.0));
        let plan =
            self.run.iter().map(|active| active.run.plan()).filter(|plan| plan.label() == label);
        let planned = plan.flat_map(|plan| &plan.groups).map(|group| group.namespace.as_str());
        seen.chain(planned).collect::<BTreeSet<_>>().into_iter().map(String::from).collect()
    }
}
