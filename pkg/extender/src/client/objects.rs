//! The Pod and Node objects that a cluster would have held for a trace's jobs and nodes.

use jiff::Timestamp;
use kwatt_model::{
    Bytes, Constraints, Demand, Job, Labels, Node, NodeId, Operator, PodRequest, Requirement,
    Resources, Selector, SelectorTerm, Taint, TaintEffect, Tier, Toleration, keys,
};
use kwatt_sched::Offer;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::wire::to_json;

/// The nodes of a run. Each object is written again only when its node has changed.
#[derive(Debug)]
pub(super) struct NodeObjects<'a> {
    nodes: Vec<&'a Node>,
    written: Vec<Option<(Offer, Box<RawValue>)>>,
}

impl<'a> NodeObjects<'a> {
    pub(super) fn new(nodes: impl IntoIterator<Item = &'a Node>) -> Self {
        let nodes: Vec<_> = nodes.into_iter().collect();
        Self { written: vec![None; nodes.len()], nodes }
    }

    pub(super) fn name(&self, node: NodeId) -> &'a str {
        &self.nodes[node.index()].name
    }

    pub(super) fn objects(&mut self, offers: &[Offer]) -> Vec<&RawValue> {
        for offer in offers {
            let written = &mut self.written[offer.node.index()];
            if written.as_ref().is_none_or(|(was, _)| was != offer) {
                *written = Some((*offer, node(self.nodes[offer.node.index()], offer)));
            }
        }
        let written = offers.iter().flat_map(|offer| &self.written[offer.node.index()]);
        written.map(|(_, object)| &**object).collect()
    }
}

fn node(node: &Node, offer: &Offer) -> Box<RawValue> {
    let mut labels = node.labels.clone();
    labels.insert(Tier::LABEL.into(), offer.tier.label_value().into());
    let mut requested = node.allocatable;
    requested -= offer.free;
    let gpu = &node.gpu_offer.resource;
    let taint = |Taint { key, value, effect }: &Taint| json!({"key": key, "value": value, "effect": effect.name()});
    to_json(&json!({
        "metadata": {
            "name": node.name,
            "labels": labels,
            // Outside a cluster there are no pods to list, so this is the only way to know.
            "annotations": {
                "sim.joulie.io/requested-cpu": requested.cores.quantity(),
                "sim.joulie.io/requested-memory": bytes(requested.memory),
                "sim.joulie.io/requested-gpus": requested.gpus.to_string(),
            },
        },
        "spec": {"taints": node.taints.iter().map(taint).collect::<Value>()},
        "status": {
            "capacity": quantities(Resources { cores: node.cores, ..node.allocatable }, gpu),
            "allocatable": quantities(node.allocatable, gpu),
            "conditions": [{"type": "Ready", "status": "True"}],
        },
    }))
}

pub(super) fn pod(job: &Job) -> Box<RawValue> {
    let nothing = PodRequest::default();
    let request = if let Demand::Pod(request) = &job.demand { request } else { &nothing };
    let mut resources = json!({"requests": quantities(request.resources, &request.gpu_resource)});
    if request.resources.gpus > 0 {
        resources["limits"] =
            json!({request.gpu_resource.as_str(): request.resources.gpus.to_string()});
    }
    let mut spec = request.constraints.as_deref().map_or_else(|| json!({}), constraints);
    spec["containers"] = json!([{"name": "work", "resources": resources}]);

    let created = Timestamp::from_second(job.submit.offset().as_secs() as i64);
    let percent = |share: f64| format!("{:.1}", share * 100.0);
    let account = &job.owner.account;
    to_json(&json!({
        "metadata": {
            "name": job.id,
            "uid": job.id,
            "namespace": if account.is_empty() { "default" } else { account },
            "creationTimestamp": created.ok().map(|time| time.to_string()),
            "labels": {"app.kubernetes.io/part-of": "joulie-sim-workload"},
            "annotations": {
                keys::WORKLOAD_CLASS: job.intent.0,
                keys::JOB_ID: job.id,
                keys::CPU_UTILIZATION: percent(job.behaviour.cpu_utilization),
                keys::GPU_UTILIZATION: percent(job.behaviour.gpu_utilization),
                keys::MEMORY_INTENSITY: percent(job.behaviour.memory_intensity),
                keys::IO_INTENSITY: format!("{:.2}", job.behaviour.io_intensity),
            },
        },
        "spec": spec,
        "status": {"phase": "Pending"},
    }))
}

/// The fields of a pod's spec that say which nodes it accepts.
fn constraints(Constraints { selector, affinity, tolerations }: &Constraints) -> Value {
    let pair = |test: &Requirement| match &test.operator {
        Operator::In(values) => Some((test.key.clone(), values.first()?.clone())),
        _ => None,
    };
    let term = |SelectorTerm { labels, fields }: &SelectorTerm| json!({"matchExpressions": requirements(labels), "matchFields": requirements(fields)});
    let toleration = |Toleration { key, value, effect }: &Toleration| {
        json!({
            "key": key.as_deref().unwrap_or_default(),
            "operator": if value.is_some() { "Equal" } else { "Exists" },
            "value": value.as_deref().unwrap_or_default(),
            "effect": effect.map_or("", TaintEffect::name),
        })
    };
    let mut spec = json!({
        "nodeSelector": selector.0.iter().filter_map(pair).collect::<Labels>(),
        "tolerations": tolerations.iter().map(toleration).collect::<Value>(),
    });
    if !affinity.is_empty() {
        spec["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"] =
            json!({"nodeSelectorTerms": affinity.iter().map(term).collect::<Value>()});
    }
    spec
}

fn requirements(selector: &Selector) -> Value {
    let requirement = |Requirement { key, operator }: &Requirement| {
        let (operator, values) = match operator {
            Operator::In(values) => ("In", values.clone()),
            Operator::NotIn(values) => ("NotIn", values.clone()),
            Operator::Exists => ("Exists", Vec::new()),
            Operator::DoesNotExist => ("DoesNotExist", Vec::new()),
            Operator::Gt(bound) => ("Gt", vec![bound.to_string()]),
            Operator::Lt(bound) => ("Lt", vec![bound.to_string()]),
        };
        json!({"key": key, "operator": operator, "values": values})
    };
    selector.0.iter().map(requirement).collect()
}

fn quantities(resources: Resources, gpu_resource: &str) -> Value {
    let mut list = json!({"cpu": resources.cores.quantity()});
    if resources.memory != Bytes::UNLIMITED {
        list["memory"] = bytes(resources.memory).into();
    }
    if resources.gpus > 0 {
        list[gpu_resource] = resources.gpus.to_string().into();
    }
    list
}

/// In the largest unit that leaves a whole number.
fn bytes(bytes: Bytes) -> String {
    let bytes = bytes.get();
    let units = [(40, "Ti"), (30, "Gi"), (20, "Mi"), (10, "Ki")];
    match units.into_iter().find(|(bits, _)| bytes > 0 && bytes.trailing_zeros() >= *bits) {
        Some((bits, unit)) => format!("{}{unit}", bytes >> bits),
        None => bytes.to_string(),
    }
}
