//! What the kubelet knows, and what it writes next.

use std::collections::BTreeMap;
use std::fmt;
use std::mem;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::ResourceExt;
use kube::runtime::watcher::Event;
use serde_json::Value;
use tokio::time::Instant;

use crate::addresses::Addresses;
use crate::agenda::Agenda;
use crate::lease::{self, Renewal, Tenure};
use crate::pod::Step;
use crate::slim::{Node, Pod};
use crate::{node, pod};

#[cfg(test)]
mod tests;

// Each kind of write has its own allowance of requests in flight, so none starves another.
const POD_WRITES: usize = 16;
const NODE_WRITES: usize = 4;
const LEASE_WRITES: usize = 8;

/// Sorts by Node first, so that a Node's pods are a range.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct PodKey {
    node: String,
    pub namespace: String,
    pub name: String,
}

impl PodKey {
    fn of(pod: &Pod) -> Self {
        let namespace = pod.namespace().unwrap_or_default();
        Self { node: pod.spec.node_name.clone(), namespace, name: pod.name_any() }
    }
}

#[derive(Debug)]
pub(crate) enum Write {
    Lease(Renewal),
    NodeStatus { name: String, patch: Value },
    PodStatus { key: PodKey, patch: Value },
    DeletePod { key: PodKey, uid: Option<String> },
}

impl fmt::Display for Write {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Lease(renewal) => write!(f, "renew the Lease of Node {}", renewal.node),
            Self::NodeStatus { name, .. } => write!(f, "update Node {name}"),
            Self::PodStatus { key, .. } => write!(f, "update pod {}/{}", key.namespace, key.name),
            Self::DeletePod { key, .. } => write!(f, "delete pod {}/{}", key.namespace, key.name),
        }
    }
}

struct FakeNode {
    uid: String,
    address: Option<String>,
    is_ready: bool,
    tenure: Tenure,
    /// The Node itself, for as long as its status lacks something.
    unfinished: Option<Box<Node>>,
}

impl FakeNode {
    fn is_ours(&self) -> bool {
        matches!(self.tenure, Tenure::Ours { .. })
    }

    /// On a Node that is not Ready, the node controller would undo what we say of pods.
    fn runs_pods(&self) -> bool {
        self.is_ours() && self.is_ready
    }
}

pub(crate) struct Kubelet {
    epoch: Instant,
    nodes: BTreeMap<String, FakeNode>,
    /// Only pods that have a step to take. Those of other Nodes wait here, as the Node may yet
    /// turn out to be ours.
    pods: BTreeMap<PodKey, (Step, Box<Pod>)>,
    /// A list is gathered aside and swapped in whole, which also removes what was deleted unseen.
    node_list: BTreeMap<String, Node>,
    pod_list: Vec<Pod>,
    has_listed_pods: bool,
    addresses: Addresses,
    lease_agenda: Agenda<String>,
    node_agenda: Agenda<String>,
    pod_agenda: Agenda<PodKey>,
}

impl Kubelet {
    pub(crate) fn new(now: Instant) -> Self {
        Self {
            epoch: now,
            nodes: BTreeMap::new(),
            pods: BTreeMap::new(),
            node_list: BTreeMap::new(),
            pod_list: Vec::new(),
            has_listed_pods: false,
            addresses: Addresses::default(),
            lease_agenda: Agenda::new(LEASE_WRITES),
            node_agenda: Agenda::new(NODE_WRITES),
            pod_agenda: Agenda::new(POD_WRITES),
        }
    }

    pub(crate) fn on_node(&mut self, event: Event<Node>, now: Instant) {
        match event {
            Event::Init => self.node_list.clear(),
            Event::InitApply(node) if node::is_fake(&node) => {
                self.node_list.insert(node.name_any(), node);
            }
            Event::InitApply(_) => {}
            Event::InitDone => {
                let list = mem::take(&mut self.node_list);
                self.nodes.retain(|name, _| list.contains_key(name));
                list.into_values().for_each(|node| self.set_node(node, now));
            }
            Event::Apply(node) if node::is_fake(&node) => self.set_node(node, now),
            Event::Apply(node) | Event::Delete(node) => drop(self.nodes.remove(&node.name_any())),
        }
    }

    pub(crate) fn on_pod(&mut self, event: Event<Pod>, now: Instant) {
        if let Event::InitApply(pod) | Event::Apply(pod) = &event
            && let Some(address) = &pod.status.pod_ip
        {
            self.addresses.note_in_use(address);
        }
        match event {
            Event::Init => self.pod_list.clear(),
            Event::InitApply(pod) => self.pod_list.extend(pod::next_step(&pod).map(|_| pod)),
            Event::InitDone => {
                self.has_listed_pods = true;
                self.pods.clear();
                mem::take(&mut self.pod_list).into_iter().for_each(|pod| self.set_pod(pod, now));
            }
            Event::Apply(pod) => self.set_pod(pod, now),
            Event::Delete(pod) => drop(self.pods.remove(&PodKey::of(&pod))),
        }
    }

    fn set_node(&mut self, node: Node, now: Instant) {
        let (name, uid) = (node.name_any(), node.uid().unwrap_or_default());
        let known = self.nodes.remove(&name).filter(|known| known.uid == uid);
        let ran_pods = known.as_ref().is_some_and(FakeNode::runs_pods);
        if known.is_none() {
            self.lease_agenda.add(name.clone(), now);
        }
        let (tenure, chosen) = known.map_or((Tenure::Unknown, None), |it| (it.tenure, it.address));
        let stated =
            node::address(&node, "InternalIP").inspect(|it| self.addresses.note_in_use(it));
        let fake = FakeNode {
            uid,
            address: stated.map(str::to_owned).or(chosen),
            is_ready: node::is_ready(&node),
            tenure,
            unfinished: node::lacks_status(&node).then(|| node.into()),
        };
        self.nodes.insert(name.clone(), fake);
        self.wake(&name, ran_pods, now);
    }

    fn set_pod(&mut self, pod: Pod, now: Instant) {
        let key = PodKey::of(&pod);
        match pod::next_step(&pod) {
            Some(step) => {
                self.pods.insert(key.clone(), (step, pod.into()));
                self.pod_agenda.add(key, now);
            }
            None => drop(self.pods.remove(&key)),
        }
    }

    /// Puts on the agendas what a change to this Node has made possible.
    fn wake(&mut self, name: &str, ran_pods: bool, now: Instant) {
        let Some(node) = self.nodes.get(name) else { return };
        if node.unfinished.is_some() {
            self.node_agenda.add(name.to_owned(), now);
        }
        if node.runs_pods() && !ran_pods {
            let first = PodKey { node: name.to_owned(), ..PodKey::default() };
            for (key, _) in self.pods.range(first..).take_while(|(key, _)| key.node == name) {
                self.pod_agenda.add(key.clone(), now);
            }
        }
    }

    /// When `next_write` may have something, if no event or answer comes before.
    pub(crate) fn next_due(&self) -> Option<Instant> {
        let statuses = [self.pod_agenda.next_due(), self.node_agenda.next_due()];
        let statuses = statuses.into_iter().flatten().filter(|_| self.has_listed_pods);
        statuses.chain(self.lease_agenda.next_due()).min()
    }

    /// The caller hands each write back, to `on_written` or `on_failed`.
    pub(crate) fn next_write(&mut self, now: Instant, time: &Time) -> Option<Write> {
        let renewal = self.lease_agenda.take(now, |name| {
            let FakeNode { uid, tenure, .. } = self.nodes.get(name)?;
            Some(Renewal { node: name.clone(), uid: uid.clone(), tenure: tenure.clone() })
        });
        // Until the pods are listed, we do not know which addresses are free.
        if renewal.is_some() || !self.has_listed_pods {
            return renewal.map(Write::Lease);
        }
        self.next_pod_write(now, time).or_else(|| self.next_node_write(now, time))
    }

    fn next_node_write(&mut self, now: Instant, time: &Time) -> Option<Write> {
        self.node_agenda.take(now, |name| {
            let fake = self.nodes.get_mut(name).filter(|fake| fake.is_ours())?;
            let node = fake.unfinished.as_ref()?;
            let address = fake.address.get_or_insert_with(|| self.addresses.take());
            let patch = node::status_patch(node, address, time);
            Some(Write::NodeStatus { name: name.clone(), patch })
        })
    }

    fn next_pod_write(&mut self, now: Instant, time: &Time) -> Option<Write> {
        self.pod_agenda.take(now, |key| {
            let (step, pod) = self.pods.get(key)?;
            let fake = self.nodes.get_mut(&key.node).filter(|fake| fake.runs_pods())?;
            let host_ip = fake.address.get_or_insert_with(|| self.addresses.take());
            Some(match pod::status_patch(pod, *step, host_ip, &mut self.addresses, time) {
                Some(patch) => Write::PodStatus { key: key.clone(), patch },
                None => Write::DeletePod { key: key.clone(), uid: pod.uid() },
            })
        })
    }

    /// The write was made or came too late. Either way, the watch brings what follows from it.
    /// A renewal comes with who now has the Lease.
    pub(crate) fn on_written(&mut self, write: &Write, tenure: Option<Tenure>, now: Instant) {
        match write {
            Write::Lease(renewal) => {
                let name = &renewal.node;
                self.lease_agenda.succeed(name);
                self.lease_agenda.add(name.clone(), lease::next_renewal(name, self.epoch, now));
                if let Some(tenure) = tenure {
                    self.set_tenure(renewal, tenure, now);
                }
            }
            Write::NodeStatus { name, .. } => self.node_agenda.succeed(name),
            Write::PodStatus { key, .. } => self.pod_agenda.succeed(key),
            Write::DeletePod { key, uid } => {
                // On its way out, the pod may have been shown to us once more.
                if self.pods.get(key).is_some_and(|it| it.0 == Step::Delete && it.1.uid() == *uid) {
                    self.pods.remove(key);
                }
                self.pod_agenda.succeed(key);
            }
        }
    }

    /// Schedules a retry, and says whether this is the object's first failure in a row.
    pub(crate) fn on_failed(&mut self, write: &Write, now: Instant) -> bool {
        match write {
            Write::Lease(renewal) => self.lease_agenda.fail(&renewal.node, now),
            Write::NodeStatus { name, .. } => self.node_agenda.fail(name, now),
            Write::PodStatus { key, .. } | Write::DeletePod { key, .. } => {
                self.pod_agenda.fail(key, now)
            }
        }
    }

    fn set_tenure(&mut self, renewal: &Renewal, tenure: Tenure, now: Instant) {
        let name = &renewal.node;
        let Some(node) = self.nodes.get_mut(name).filter(|it| it.uid == renewal.uid) else {
            return;
        };
        match (&node.tenure, &tenure) {
            (old, Tenure::Theirs { holder }) if *old != tenure => {
                tracing::warn!(
                    "leaving Node {name} and its pods to {holder}, which holds its Lease"
                );
            }
            (Tenure::Theirs { holder }, Tenure::Ours { .. }) => {
                tracing::info!("taking Node {name} over from {holder}");
            }
            _ => {}
        }
        let was_ours = node.is_ours();
        node.tenure = tenure;
        if !was_ours {
            self.wake(name, false, now);
        }
    }
}
