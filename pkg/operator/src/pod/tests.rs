use kwatt_model::Cores;
use serde_json::{Value, json};

use super::*;

/// A running pod on the node `a`, with `extra` merged into each of its three parts.
fn summarize(extra: Value) -> Result<Option<Pod>, InputError> {
    let mut pod = json!({
        "metadata": {},
        "spec": {"nodeName": "a", "containers": []},
        "status": {"phase": "Running"},
    });
    for (part, fields) in extra.as_object().unwrap() {
        pod[part].as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    }
    Pods.summarize(&serde_json::from_value(pod).unwrap())
}

fn load_of(extra: Value) -> PodLoad {
    summarize(extra).unwrap().unwrap().load
}

fn container(cpu: &str) -> Value {
    json!({"name": "work", "resources": {"requests": {"cpu": cpu}}})
}

fn sidecar(cpu: &str) -> Value {
    json!({"name": "side", "restartPolicy": "Always", "resources": {"requests": {"cpu": cpu}}})
}

#[test]
fn cores_are_counted_as_kubernetes_counts_them() {
    let two = [container("1500m"), container("0.5")];
    let cases = [
        (json!({}), 0),
        (json!({"containers": two}), 2_000),
        (json!({"containers": two, "initContainers": [container("1"), container("3")]}), 3_000),
        (json!({"containers": two, "initContainers": [sidecar("1")]}), 3_000),
        (json!({"containers": two, "initContainers": [sidecar("1"), container("4")]}), 5_000),
        (json!({"containers": two, "initContainers": [container("4"), sidecar("1")]}), 4_000),
        (json!({"containers": two, "overhead": {"cpu": "250m"}}), 2_250),
        (json!({"containers": two, "resources": {"requests": {"memory": "1Gi"}}}), 2_000),
        (json!({"resources": {"requests": {"cpu": "6"}}, "overhead": {"cpu": "1"}}), 7_000),
        (json!({"containers": [{"name": "work", "resources": {"limits": {"cpu": "1e0"}}}]}), 1_000),
    ];
    for (spec, millis) in cases {
        assert_eq!(load_of(json!({"spec": spec})).cores, Cores::from_millis(millis), "{spec}");
    }
}

#[test]
fn a_resize_holds_the_larger_amount_unless_it_is_refused() {
    let cores = |asked, reason| {
        let status = json!({
            "containerStatuses": [container("2")],
            "conditions": [{"type": "PodResizePending", "status": "True", "reason": reason}],
        });
        load_of(json!({"spec": {"containers": [container(asked)]}, "status": status})).cores.floor()
    };
    assert_eq!(
        [cores("1", "Deferred"), cores("8", "Deferred"), cores("8", "Infeasible")],
        [2, 8, 2]
    );
}

#[test]
fn gpus_come_from_requests_or_limits() {
    let gpus = |resources: Value| {
        load_of(json!({"spec": {"containers": [{"name": "work", "resources": resources}]}})).gpus
    };
    let two = json!({"nvidia.com/gpu": "2"});
    assert_eq!(gpus(json!({"requests": two, "limits": two})), 2);
    assert_eq!(gpus(json!({"limits": {"amd.com/gpu": "1000m"}})), 1);
    assert_eq!(
        gpus(json!({"limits": {"nvidia.com/mig-1g.10gb": "2", "nvidia.com/gpu.shared": "1"}})),
        3
    );
    assert_eq!(
        gpus(json!({"limits": {"gpu.intel.com/i915": "1", "gpu.intel.com/memory.max": "8G"}})),
        1
    );
    assert_eq!(gpus(json!({"limits": {"example.com/gpu": "1"}})), 0);
}

#[test]
fn annotations_set_the_behaviour_or_are_named_as_bad() {
    let annotated = |key: &str, value: &str| json!({"metadata": {"annotations": {key: value}}});
    assert_eq!(load_of(json!({})).behaviour.cpu_utilization, 1.0);
    let halved = load_of(annotated("sim.joulie.io/cpu-util-pct", "50.0"));
    assert_eq!(halved.behaviour.cpu_utilization, 0.5);
    assert_eq!(
        load_of(annotated("sim.joulie.io/io-intensity", "0.25")).behaviour.io_intensity,
        0.25
    );
    let response = |name| load_of(annotated(RESPONSE_ANNOTATION, name)).behaviour.gpu_response;
    assert_eq!([response(" bert "), response("")], [Some(ResponseId::of("bert")), None]);
    for value in ["NaN", "101", "-1", "half"] {
        let error = summarize(annotated("sim.joulie.io/gpu-util-pct", value)).unwrap_err();
        assert!(error.to_string().contains("gpu-util-pct"), "{error}");
    }
}

#[test]
fn the_phase_tells_waiting_running_and_leaving_pods_apart() {
    let unscheduled = json!([{"type": "PodScheduled", "status": "False"}]);
    for (extra, phase) in [
        (json!({}), PodPhase::Running),
        (json!({"status": {"phase": "Pending"}}), PodPhase::Pending),
        (
            json!({"status": {"phase": "Pending", "conditions": unscheduled}}),
            PodPhase::Unschedulable,
        ),
        (json!({"status": {"phase": "Succeeded"}}), PodPhase::Ended),
        (json!({"metadata": {"deletionTimestamp": "2026-01-01T00:00:00Z"}}), PodPhase::Terminating),
    ] {
        assert_eq!(summarize(extra).unwrap().unwrap().phase, phase);
    }
}

#[test]
fn a_pod_with_a_duration_is_a_typical_job() {
    let lasting =
        |text| summarize(json!({"metadata": {"annotations": {DURATION_ANNOTATION: text}}}));
    let pod = lasting("10m").unwrap().unwrap();
    assert_eq!(
        (pod.duration.unwrap().as_secs(), pod.load.behaviour.cpu_utilization),
        (600.0, 0.65)
    );
    assert!(lasting("soon").unwrap_err().to_string().contains(DURATION_ANNOTATION));
}

#[test]
fn a_known_class_annotation_beats_the_affinity() {
    let not_eco = json!({"key": "joulie.io/power-profile", "operator": "NotIn", "values": ["eco"]});
    let required = json!({"nodeSelectorTerms": [{"matchExpressions": [not_eco]}]});
    let intent = |class: &str| {
        let affinity = json!({"requiredDuringSchedulingIgnoredDuringExecution": required});
        let extra = json!({
            "metadata": {"annotations": {keys::WORKLOAD_CLASS: class}},
            "spec": {"affinity": {"nodeAffinity": affinity}},
        });
        summarize(extra).unwrap().unwrap().intent
    };
    assert_eq!([intent("standard"), intent("gold")], [Intent::STANDARD, Intent::PERFORMANCE]);
}
