use kwatt_model::{Bytes, Cores, Gang, Intent, Node, PodRequest};
use serde_json::{Value, json};

use super::*;
use crate::RunOptions;

/// A worker of the workload `w`, with 2 cores and 100 s of work.
pub(crate) fn pod(
    id: &str,
    submit: i64,
    change: impl FnOnce(&mut PodRequest, &mut PodTemplate),
) -> Job {
    let resources = Resources { cores: Cores::whole(2), memory: Bytes::new(1 << 30), gpus: 0 };
    let mut request = PodRequest { resources, ..PodRequest::default() };
    let mut template =
        PodTemplate { workload_id: "w".into(), role: "worker".into(), ..PodTemplate::default() };
    change(&mut request, &mut template);
    request.template = Some(Box::new(template));
    batch(id, submit, Demand::Pod(Box::new(request)))
}

pub(crate) fn in_gang(request: &mut PodRequest, _: &mut PodTemplate) {
    request.gang = Some(Gang { id: 7, size: 2 });
}

pub(crate) fn batch(id: &str, submit: i64, demand: Demand) -> Job {
    Job::batch(id.into(), Time::from_secs(submit), demand, Span::from_secs(100), None)
}

/// The run `r`, on three KWOK nodes of 8 cores.
pub(crate) fn plan(options: Value, jobs: Vec<Job>) -> Plan {
    let options: RunOptions = serde_json::from_value(options).unwrap();
    let node = Node {
        allocatable: Resources { cores: Cores::whole(8), ..Resources::default() },
        ..Node::default()
    };
    let target = Target {
        selector: [("type".into(), "kwok".into())].into(),
        shape: NodeShape::of([&node; 3]),
    };
    Plan::new("r".into(), options.resolve(&Default::default()).unwrap(), target, Time::ZERO, jobs)
        .unwrap()
}

/// The tag of the pod with this index that a group's object makes.
pub(crate) fn tag(plan: &Plan, group: usize, index: usize) -> PodTag {
    let object = plan.manifest(group);
    let metadata = &object.pointer("/spec/template").unwrap_or(&object)["metadata"];
    let [labels, mut annotations]: [Labels; 2] =
        ["labels", "annotations"].map(|key| serde_json::from_value(metadata[key].clone()).unwrap());
    annotations.insert("batch.kubernetes.io/job-completion-index".into(), index.to_string());
    PodTag::read(&labels, &annotations).unwrap()
}

#[test]
fn equal_pods_of_a_workload_share_an_indexed_job() {
    let jobs = vec![
        pod("a", 30, |_, _| {}),
        pod("big", 30, |request, _| request.resources.cores = Cores::from_millis(2_500)),
        pod("b", 30, |_, _| {}),
        pod("Lone_One", 30, |_, template| template.workload_id.clear()),
    ];
    let plan = plan(json!({"jobTTL": "1m"}), jobs);
    assert!(plan.groups.iter().map(|group| &group.key).eq([
        "w/worker@30",
        "w/worker@30#2",
        "Lone_One"
    ]));
    let (pair, big) = (plan.manifest(0), plan.manifest(1));
    assert_eq!(pair["metadata"]["name"], "sim-w-worker-30-7a9160c1");
    assert_eq!(pair["metadata"]["labels"][RUN_LABEL], "454349e422");
    assert_eq!(pair["metadata"]["annotations"]["sim.joulie.io/job-ids"], "a,b");
    let spec = |job: &Value| {
        ["completionMode", "completions", "ttlSecondsAfterFinished"]
            .map(|key| job["spec"][key].clone())
    };
    assert_eq!(
        json!([spec(&pair), spec(&big)]),
        json!([["Indexed", 2, 60], ["NonIndexed", 1, 60]])
    );
    let requests = &big["spec"]["template"]["spec"]["containers"][0]["resources"]["requests"];
    assert_eq!(*requests, json!({"cpu": "2500m", "memory": "1Gi"}));
    assert_eq!([plan.find(&tag(&plan, 0, 1)), plan.find(&tag(&plan, 0, 2))], [Some(2), None]);
    assert_eq!(plan.find(&PodTag { run: "other".into(), ..tag(&plan, 0, 1) }), None);
}

#[test]
fn a_legacy_pod_has_joulies_name_selector_and_affinity() {
    let in_rack = json!({"key": "rack", "operator": "Exists"});
    let affinity = |terms: Value| json!({"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}});
    let gpu_job = pod("Train_1", 0, |request, template| {
        (request.resources.gpus, request.gpu_resource) = (2, "amd.com/gpu".into());
        template.affinity =
            affinity(json!([{"matchExpressions": [in_rack]}, {}])).to_string().into();
        template.node_selector = r#"{"ignored": "here"}"#.into();
    });
    let jobs = vec![Job { intent: Intent::PERFORMANCE, ..gpu_job }, pod("train 1", 0, |_, _| {})];
    let plan = plan(json!({"engine": "legacy"}), jobs);
    assert!(plan.groups.iter().map(|group| &group.name).eq(["sim-train-1", "sim-train-1-2"]));
    let spec = &plan.manifest(0)["spec"];
    let not_eco = json!({"key": "joulie.io/power-profile", "operator": "NotIn", "values": ["eco"]});
    assert_eq!(spec["affinity"], affinity(json!([{"matchExpressions": [in_rack, not_eco]}, {}])));
    assert_eq!(
        spec["nodeSelector"],
        json!({"type": "kwok", "feature.node.kubernetes.io/pci-1002.present": "true"})
    );
    assert_eq!(spec["containers"][0]["resources"]["limits"], json!({"amd.com/gpu": "2"}));
    assert_eq!(plan.find(&tag(&plan, 1, 0)), Some(1));
}

#[test]
fn a_batch_job_is_a_gang_of_pods_that_fill_nodes() {
    let jobs = vec![
        batch("1", 0, Demand::Cores(19)),
        batch("2", 0, Demand::Nodes(4)),
        batch("3", 0, Demand::Cores(1)),
    ];
    let plan = plan(json!({}), jobs);
    let pods: Vec<_> =
        plan.pods.iter().map(|pod| (pod.resources.cores.floor(), pod.group, pod.gang)).collect();
    let gang = Some(0);
    assert_eq!(
        pods,
        [
            (8, Some(0), gang),
            (8, Some(0), gang),
            (3, Some(1), gang),
            (8, None, None),
            (1, Some(2), None)
        ]
    );
}
