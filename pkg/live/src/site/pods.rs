//! The pods that exist now, indexed by name and by node, and the jobs that stand for them.

use std::collections::{BTreeMap, HashMap};

use kwatt_engine::World;
use kwatt_model::{Behaviour, Cores, Intent, JobKey, NodeId, Placement, Span, Text, Work};
use slab::Slab;

/// All that matters of a pod that is bound to a node.
#[derive(Debug, Clone, PartialEq)]
pub struct Pod {
    /// Its node's name.
    pub node: Text,
    /// Its class.
    pub intent: Intent,
    /// What it asks of the node, once it runs.
    pub load: Option<PodLoad>,
}

/// Work that goes on for as long as its pod runs.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct PodLoad {
    /// The cores held.
    pub cores: Cores,
    /// The GPU units held.
    pub gpus: u32,
    /// How it uses them.
    pub behaviour: Behaviour,
}

/// The pods of one node.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct PodCounts {
    /// How many run.
    pub running: usize,
    /// How many there are of each class, running or not.
    pub by_intent: BTreeMap<Intent, usize>,
}

#[derive(Debug, Default)]
pub(super) struct Pods {
    node_of: HashMap<Text, Text>,
    /// By node, whether or not that node exists, and then by name.
    residents: HashMap<Text, BTreeMap<Text, Resident>>,
    /// By node.
    base_loads: HashMap<Text, Tenancy>,
    keys: Slab<()>,
}

#[derive(Debug)]
struct Resident {
    intent: Intent,
    tenancy: Tenancy,
}

/// A load, and its job for as long as it has a node.
#[derive(Debug, Default)]
struct Tenancy {
    load: Option<PodLoad>,
    job: Option<JobKey>,
}

impl Pods {
    pub(super) fn names(&self) -> impl Iterator<Item = &Text> {
        self.node_of.keys()
    }

    /// `node` is the pod's node, if that exists.
    pub(super) fn set(&mut self, name: Text, pod: Pod, node: Option<NodeId>, world: &mut World) {
        let known = self.residents.get_mut(&pod.node).and_then(|pods| pods.get_mut(&name));
        if let Some(resident) = known.filter(|resident| resident.tenancy.load == pod.load) {
            resident.intent = pod.intent;
            return;
        }
        self.remove(&name, world);
        let mut tenancy = Tenancy { load: pod.load, job: None };
        if let Some(node) = node {
            tenancy.start(node, &mut self.keys, world);
        }
        self.node_of.insert(name.clone(), pod.node.clone());
        let resident = Resident { intent: pod.intent, tenancy };
        self.residents.entry(pod.node).or_default().insert(name, resident);
    }

    pub(super) fn remove(&mut self, name: &str, world: &mut World) {
        let Some(node) = self.node_of.remove(name) else { return };
        let Some(residents) = self.residents.get_mut(&node) else { return };
        if let Some(mut resident) = residents.remove(name) {
            resident.tenancy.stop(&mut self.keys, world);
        }
        if residents.is_empty() {
            self.residents.remove(&node);
        }
    }

    pub(super) fn set_base_load(
        &mut self,
        name: &str,
        id: NodeId,
        load: PodLoad,
        world: &mut World,
    ) {
        let tenancy = self.base_loads.entry(name.into()).or_default();
        tenancy.stop(&mut self.keys, world);
        tenancy.load = Some(load);
        tenancy.start(id, &mut self.keys, world);
    }

    /// How many of the world's jobs are no pods.
    pub(super) fn base_loads(&self) -> usize {
        self.base_loads.values().filter(|tenancy| tenancy.job.is_some()).count()
    }

    /// Starts all that was waiting for this node.
    pub(super) fn start_on(&mut self, name: &str, id: NodeId, world: &mut World) {
        self.for_each_on(name, |tenancy, keys| tenancy.start(id, keys, world));
    }

    /// Stops all that runs on this node, and lets it wait.
    pub(super) fn stop_on(&mut self, name: &str, world: &mut World) {
        self.for_each_on(name, |tenancy, keys| tenancy.stop(keys, world));
    }

    pub(super) fn cores_on(&self, node: &str) -> Cores {
        let residents = self.residents.get(node).into_iter().flat_map(BTreeMap::values);
        residents.filter_map(|pod| pod.tenancy.load).map(|load| load.cores).sum()
    }

    pub(super) fn count_on(&self, node: &str) -> PodCounts {
        let mut counts = PodCounts::default();
        for resident in self.residents.get(node).into_iter().flat_map(BTreeMap::values) {
            counts.running += usize::from(resident.tenancy.load.is_some());
            *counts.by_intent.entry(resident.intent.clone()).or_default() += 1;
        }
        counts
    }

    fn for_each_on(&mut self, node: &str, mut apply: impl FnMut(&mut Tenancy, &mut Slab<()>)) {
        let residents = self.residents.get_mut(node).into_iter().flat_map(BTreeMap::values_mut);
        for tenancy in residents.map(|pod| &mut pod.tenancy).chain(self.base_loads.get_mut(node)) {
            apply(tenancy, &mut self.keys);
        }
    }
}

impl Tenancy {
    fn start(&mut self, node: NodeId, keys: &mut Slab<()>, world: &mut World) {
        let Some(PodLoad { cores, gpus, behaviour }) = self.load else { return };
        let key = JobKey(keys.insert(()) as u32);
        let work = if gpus > 0 { Work::ENDLESS } else { Work { gpu: Span::ZERO, ..Work::ENDLESS } };
        world
            .start_job(key, work, &behaviour, Placement::on(node, cores, gpus))
            .expect("the key is free and the node exists");
        self.job = Some(key);
    }

    fn stop(&mut self, keys: &mut Slab<()>, world: &mut World) {
        if let Some(key) = self.job.take() {
            world.stop_job(key);
            keys.remove(key.index());
        }
    }
}
