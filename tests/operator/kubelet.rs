//! The built-in kubelet, and the check of KWOK's Stages.

use rustix::process::Signal;
use serde_json::{Value, json};

use super::harness::Lab;
use crate::harness::{Launch, Server, wait_for, wait_until};

#[test]
fn fake_nodes_run_pods_and_real_ones_are_left_alone() {
    let lab = Lab::up("--bare", &[], &[]);
    create_nodes(&lab);
    let mut kwatt = serve(&lab, "builtin");
    a_fake_node_becomes_ready(&lab);
    a_job_completes_on_the_annotation(&lab);
    a_lost_node_and_its_pod_become_ready_again(&lab);
    a_deleted_pod_goes_but_its_finalizer_stays(&lab);
    only_leases_are_written_when_steady(&lab);
    the_nodes_of_others_are_untouched(&lab, &kwatt);

    kwatt.process.signal(Signal::TERM);
    assert!(kwatt.process.wait().success());
    assert_eq!(lab.object("lease kwatt")["spec"]["holderIdentity"], Value::Null);
    a_stage_that_ends_pods_early_is_named(&lab);
}

fn serve(lab: &Lab, kubelet: &str) -> Server {
    Launch::kwatt(&format!("serve --kubelet {kubelet}")).env("KUBECONFIG", lab.kubeconfig()).serve()
}

fn apply(lab: &Lab, objects: &[Value]) {
    lab.apply(&json!({"apiVersion": "v1", "kind": "List", "items": objects}).to_string());
}

fn pod_spec(node: &str) -> Value {
    json!({
        "nodeName": node,
        "restartPolicy": "Never",
        "initContainers": [
            {"name": "setup", "image": "pause"},
            {"name": "sidecar", "image": "pause", "restartPolicy": "Always"},
        ],
        "containers": [{"name": "work", "image": "pause"}],
    })
}

fn pod(name: &str, node: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": pod_spec(node)})
}

fn wait_for_condition(lab: &Lab, object: &str, condition: &str) {
    lab.kubectl(&format!("wait {object} --for=condition={condition} --timeout=180s"));
}

/// `ours` and `kwoks` are fake, but another kubelet holds the Lease of the second.
fn create_nodes(lab: &Lab) {
    let node = |name: &str, annotations: Value| {
        json!({
            "apiVersion": "v1",
            "kind": "Node",
            "metadata": {"name": name, "annotations": annotations},
            "status": {"capacity": {"cpu": "8", "pods": "110"}},
        })
    };
    let fake = || json!({"kwok.x-k8s.io/node": "fake"});
    let lease = json!({
        "apiVersion": "coordination.k8s.io/v1",
        "kind": "Lease",
        "metadata": {"name": "kwoks", "namespace": "kube-node-lease"},
        "spec": {
            "holderIdentity": "kwok-1",
            "leaseDurationSeconds": 3600,
            "renewTime": format!("{:.6}", jiff::Timestamp::now()),
        },
    });
    apply(lab, &[lease, node("ours", fake()), node("kwoks", fake()), node("real", json!({}))]);
    apply(lab, &["ours", "kwoks", "real"].map(|node| pod(&format!("on-{node}"), node)));
}

fn a_fake_node_becomes_ready(lab: &Lab) {
    wait_for_condition(lab, "node/ours pod/on-ours", "Ready");
    let (node, pod) = (lab.object("node ours"), lab.object("pod on-ours"));
    assert_eq!(node["status"]["capacity"]["cpu"], "8");
    assert_eq!(pod["status"]["hostIP"], node["status"]["addresses"][0]["address"]);
    assert!(
        pod["status"]["podIP"].is_string() && pod["status"]["podIP"] != pod["status"]["hostIP"]
    );
    let lease = lab.object("lease ours --namespace=kube-node-lease");
    assert_eq!(lease["metadata"]["ownerReferences"][0]["uid"], node["metadata"]["uid"]);
}

fn a_job_completes_on_the_annotation(lab: &Lab) {
    let spec = json!({"completions": 2, "parallelism": 2, "template": {"spec": pod_spec("ours")}});
    let metadata = json!({"name": "pair"});
    apply(
        lab,
        &[json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata, "spec": spec})],
    );
    wait_until("both pods run", || lab.object("job pair")["status"]["ready"] == 2);
    lab.kubectl("annotate pods --selector=job-name=pair sim.joulie.io/complete=true");
    wait_for_condition(lab, "job/pair", "Complete");

    let pods = lab.object("pods --selector=job-name=pair");
    let [first, second] = [0, 1].map(|i| &pods["items"][i]["status"]);
    assert_ne!(first["podIP"], second["podIP"]);
    for container in [&first["containerStatuses"][0], &first["initContainerStatuses"][1]] {
        let end = &container["state"]["terminated"];
        assert!(end["exitCode"] == 0 && end["reason"] == "Completed", "{container}");
    }
}

/// The test writes what the node controller would after a minute without heartbeats.
fn a_lost_node_and_its_pod_become_ready_again(lab: &Lab) {
    for (object, status) in [("node/ours", "Unknown"), ("pod/on-ours", "False")] {
        let patch = json!({"status": {"conditions": [{"type": "Ready", "status": status}]}});
        let answer = lab.kubectl(&format!("patch {object} --subresource=status --patch={patch}"));
        assert!(answer.trim_end().ends_with("patched"), "{answer}");
    }
    wait_for_condition(lab, "node/ours pod/on-ours", "Ready");
}

fn a_deleted_pod_goes_but_its_finalizer_stays(lab: &Lab) {
    let (mut plain, mut held) = (pod("plain", "ours"), pod("held", "ours"));
    plain["spec"]["terminationGracePeriodSeconds"] = json!(3600);
    held["metadata"]["finalizers"] = json!(["example.com/keep"]);
    apply(lab, &[plain, held]);
    wait_for_condition(lab, "pod/plain pod/held", "Ready");
    lab.kubectl("delete pods plain held on-real on-kwoks --wait=false");
    wait_until("the pod is gone", || lab.kubectl("get pod plain --ignore-not-found").is_empty());
    let held = wait_for("the held pod ends", || {
        Some(lab.object("pod held")).filter(|pod| pod["status"]["phase"] == "Failed")
    });
    assert_eq!(held["metadata"]["deletionGracePeriodSeconds"], 0);
    assert_eq!(held["metadata"]["finalizers"], json!(["example.com/keep"]));
}

/// Counts requests, because one that changes nothing leaves no trace on the object.
fn only_leases_are_written_when_steady(lab: &Lab) {
    let renewed_at =
        || lab.object("lease ours --namespace=kube-node-lease")["spec"]["renewTime"].take();
    let writes_after_a_renewal = || {
        let last = renewed_at();
        wait_until("the Lease is renewed", || renewed_at() != last);
        let metrics = lab.kubectl("get --raw=/metrics");
        let is_like_ours = |line: &&str| {
            let has = |text: &str| line.contains(text);
            line.starts_with("apiserver_request_total{")
                && (has(r#"resource="pods""#) || has(r#"resource="nodes""#))
                && (has(r#"subresource="status",verb="PATCH""#) || has(r#"verb="DELETE""#))
        };
        metrics.lines().filter(is_like_ours).map(str::to_owned).collect::<Vec<_>>()
    };
    let before = writes_after_a_renewal();
    assert!(before.len() >= 3, "{before:?}");
    assert_eq!(writes_after_a_renewal(), before);
}

fn the_nodes_of_others_are_untouched(lab: &Lab, kwatt: &Server) {
    for node in ["real", "kwoks"] {
        assert_eq!(lab.object(&format!("node {node}"))["status"]["addresses"], Value::Null);
        let pod = lab.object(&format!("pod on-{node}"));
        assert_eq!(pod["status"]["phase"], "Pending");
        assert_eq!(pod["metadata"]["deletionGracePeriodSeconds"], 30);
    }
    let leases = lab.kubectl("get leases --namespace=kube-node-lease --no-headers");
    assert!(leases.contains("kwok-1") && !leases.contains("real"), "{leases}");
    assert_eq!(kwatt.process.log().matches("leaving Node kwoks and its pods to kwok-1").count(), 1);
}

const STAGE_CRD: &str = "
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: stages.kwok.x-k8s.io
spec:
  group: kwok.x-k8s.io
  scope: Cluster
  names: {kind: Stage, plural: stages}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
";

const HASTY_STAGE: &str = "
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata: {name: pod-complete}
spec:
  resourceRef: {kind: Pod}
  selector: {matchExpressions: [{key: .status.phase, operator: In, values: [Running]}]}
  next: {statusTemplate: 'phase: Succeeded'}
";

fn a_stage_that_ends_pods_early_is_named(lab: &Lab) {
    lab.apply(STAGE_CRD);
    wait_until("Stages are served", || lab.try_kubectl("get stages").is_ok());
    lab.apply(HASTY_STAGE);
    let mut kwatt = serve(lab, "kwok");
    let mut wait_for_log = |text: &str| {
        kwatt.process.wait_for(text, |process| process.log().contains(text).then_some(()));
    };
    wait_for_log("the KWOK Stage pod-complete ends pods before");
    wait_for_log("no KWOK Stage completes pods");
    lab.apply(include_str!("../../deploy/kwok/pods.yaml"));
    wait_for_log("KWOK's Stages are now in order");
}
