//! The next step in the life of a pod that runs nothing.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kwatt_model::keys::COMPLETE;
use serde_json::{Value, json};

use crate::addresses::Addresses;
use crate::slim::{Container, Pod, condition_status, is_annotated};

/// What a container reports after SIGKILL.
const KILLED: u8 = 137;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Step {
    Start,
    /// The node controller marks the pods of a lost Node as not Ready, and readiness gates change.
    SetReadiness,
    Succeed,
    /// A finalizer's owner, such as the Job controller, may wait for a deleted pod to end.
    Kill,
    Delete,
}

pub(crate) fn next_step(pod: &Pod) -> Option<Step> {
    let phase = pod.status.phase.as_str();
    let has_ended = matches!(phase, "Succeeded" | "Failed");
    let is_done = phase == "Running" && is_annotated(&pod.metadata, COMPLETE, "true");
    let is_held = pod.metadata.finalizers.as_ref().is_some_and(|all| !all.is_empty());
    match pod.metadata.deletion_grace_period_seconds {
        Some(grace) if grace != 0 || !is_held => Some(Step::Delete),
        _ if has_ended => None,
        _ if is_done => Some(Step::Succeed),
        Some(_) => Some(Step::Kill),
        None if phase != "Running" => Some(Step::Start),
        None => {
            let is_right = pod.status.conditions.get("Ready") == Some(gates_are_open(pod));
            (!is_right).then_some(Step::SetReadiness)
        }
    }
}

/// The strategic merge patch of a step, or `None` for the step that is no patch.
pub(crate) fn status_patch(
    pod: &Pod,
    step: Step,
    host_ip: &str,
    addresses: &mut Addresses,
    now: &Time,
) -> Option<Value> {
    let report = Report { pod, now };
    let status = match step {
        Step::Start => {
            let shared = pod.spec.host_network.then(|| host_ip.to_owned());
            let pod_ip = pod.status.pod_ip.clone().or(shared).unwrap_or_else(|| addresses.take());
            report.running(host_ip, &pod_ip)
        }
        Step::SetReadiness => json!({"conditions": [report.readiness()]}),
        Step::Succeed => report.ended("Succeeded", "PodCompleted", 0),
        Step::Kill => report.ended("Failed", "PodFailed", KILLED),
        Step::Delete => return None,
    };
    Some(json!({"metadata": {"resourceVersion": pod.metadata.resource_version}, "status": status}))
}

fn gates_are_open(pod: &Pod) -> bool {
    let mut gates = pod.spec.readiness_gates.iter();
    gates.all(|gate| pod.status.conditions.get(&gate.condition_type) == Some(true))
}

struct Report<'a> {
    pod: &'a Pod,
    now: &'a Time,
}

impl Report<'_> {
    fn running(&self, host_ip: &str, pod_ip: &str) -> Value {
        let (init_containers, containers) = self.containers(None);
        json!({
            "phase": "Running",
            "startTime": self.start_time(),
            "hostIP": host_ip,
            "hostIPs": [{"ip": host_ip}],
            "podIP": pod_ip,
            "podIPs": [{"ip": pod_ip}],
            "conditions": [
                self.condition("PodReadyToStartContainers", true, None),
                self.condition("Initialized", true, None),
                self.condition("ContainersReady", true, None),
                self.readiness(),
            ],
            "initContainerStatuses": init_containers,
            "containerStatuses": containers,
        })
    }

    fn ended(&self, phase: &str, reason: &str, exit_code: u8) -> Value {
        let (init_containers, containers) = self.containers(Some(exit_code));
        json!({
            "phase": phase,
            "conditions": [
                self.condition("PodReadyToStartContainers", false, None),
                self.condition("ContainersReady", false, Some(reason)),
                self.condition("Ready", false, Some(reason)),
            ],
            "initContainerStatuses": init_containers,
            "containerStatuses": containers,
        })
    }

    fn readiness(&self) -> Value {
        let is_ready = gates_are_open(self.pod);
        self.condition("Ready", is_ready, (!is_ready).then_some("ReadinessGatesNotReady"))
    }

    /// The nulls clear what an earlier writer gave as the cause.
    fn condition(&self, kind: &str, holds: bool, reason: Option<&str>) -> Value {
        json!({
            "type": kind,
            "status": condition_status(holds),
            "reason": reason,
            "message": null,
            "lastTransitionTime": self.now,
        })
    }

    fn start_time(&self) -> Value {
        self.pod.status.start_time.as_ref().map_or_else(|| json!(self.now), |time| json!(time))
    }

    /// The init containers' statuses and the others'. Without an exit code, the pod is running.
    fn containers(&self, exit_code: Option<u8>) -> (Value, Value) {
        let (start, now) = (self.start_time(), json!(self.now));
        let terminated = |exit_code: u8, end: &Value| {
            let reason = if exit_code == 0 { "Completed" } else { "Error" };
            json!({"terminated": {
                "exitCode": exit_code, "reason": reason, "startedAt": start, "finishedAt": end,
            }})
        };
        let status = |container: &Container, is_setup: bool| {
            let state = match exit_code {
                _ if is_setup => terminated(0, &start),
                Some(exit_code) => terminated(exit_code, &now),
                None => json!({"running": {"startedAt": start}}),
            };
            json!({
                "name": container.name,
                "image": container.image,
                "imageID": "",
                "restartCount": 0,
                "ready": is_setup || exit_code.is_none(),
                "started": !is_setup && exit_code.is_none(),
                "state": state,
            })
        };
        let spec = &self.pod.spec;
        (
            spec.init_containers
                .iter()
                .map(|it| status(it, it.restart_policy != "Always"))
                .collect(),
            spec.containers.iter().map(|it| status(it, false)).collect(),
        )
    }
}

#[cfg(test)]
mod tests {
    use k8s_openapi::jiff::Timestamp;

    use super::*;

    fn pod(metadata: &Value, status: &Value) -> Pod {
        let spec = json!({
            "initContainers": [{"name": "setup"}, {"name": "sidecar", "restartPolicy": "Always"}],
            "containers": [{"name": "work", "image": "pause"}],
        });
        serde_json::from_value(json!({"metadata": metadata, "spec": spec, "status": status}))
            .unwrap()
    }

    fn status(pod: &Pod, step: Step, second: i64) -> Value {
        let now = Time(Timestamp::from_second(second).unwrap());
        status_patch(pod, step, "10.0.0.1", &mut Addresses::default(), &now).unwrap()["status"]
            .take()
    }

    #[test]
    fn each_state_has_its_step() {
        use Step::{Delete, Kill, SetReadiness, Start, Succeed};
        let done = |value: &str| json!({"annotations": {COMPLETE: value}});
        let deleted = |grace: u8, finalizers: &[&str]| {
            json!({
                "deletionTimestamp": "2026-01-01T00:00:00Z",
                "deletionGracePeriodSeconds": grace,
                "finalizers": finalizers,
            })
        };
        for (metadata, phase, ready, step) in [
            (json!({}), "Pending", "Unknown", Some(Start)),
            (json!({}), "Running", "True", None),
            (json!({}), "Running", "False", Some(SetReadiness)),
            (json!({}), "Failed", "False", None),
            (done("true"), "Pending", "Unknown", Some(Start)),
            (done("true"), "Running", "False", Some(Succeed)),
            (done("false"), "Running", "True", None),
            (done("true"), "Succeeded", "False", None),
            (deleted(30, &[]), "Pending", "Unknown", Some(Delete)),
            (deleted(30, &["a/b"]), "Running", "True", Some(Delete)),
            (deleted(0, &[]), "Succeeded", "False", Some(Delete)),
            (deleted(0, &["a/b"]), "Running", "True", Some(Kill)),
            (deleted(0, &["a/b"]), "Failed", "False", None),
        ] {
            let status =
                json!({"phase": phase, "conditions": [{"type": "Ready", "status": ready}]});
            assert_eq!(next_step(&pod(&metadata, &status)), step, "{metadata} {status}");
        }
    }

    #[test]
    fn a_sidecar_runs_as_long_as_the_pod() {
        let running = status(&pod(&json!({}), &json!({})), Step::Start, 0);
        let [setup, sidecar] = [0, 1].map(|i| &running["initContainerStatuses"][i]["state"]);
        assert_eq!(setup["terminated"]["exitCode"], 0);
        assert_eq!(sidecar["running"]["startedAt"], "1970-01-01T00:00:00Z");
        let started = pod(&json!({}), &running);
        assert_eq!(next_step(&started), None);

        let ended = status(&started, Step::Succeed, 60);
        let completed = json!({"terminated": {
            "exitCode": 0,
            "reason": "Completed",
            "startedAt": "1970-01-01T00:00:00Z",
            "finishedAt": "1970-01-01T00:01:00Z",
        }});
        assert_eq!(&ended["initContainerStatuses"][0]["state"], setup);
        assert_eq!(ended["initContainerStatuses"][1]["state"], completed);
        assert_eq!(ended["containerStatuses"][0]["state"], completed);
    }

    #[test]
    fn a_closed_gate_keeps_a_pod_from_being_ready() {
        let gates = json!([{"conditionType": "a/gate"}]);
        let mut gated = pod(&json!({}), &json!({}));
        gated.spec.readiness_gates = serde_json::from_value(gates).unwrap();
        let mut running = status(&gated, Step::Start, 0);
        gated.status = serde_json::from_value(running.clone()).unwrap();
        assert_eq!((gated.status.conditions.get("Ready"), next_step(&gated)), (Some(false), None));

        let open = json!({"type": "a/gate", "status": "True"});
        running["conditions"].as_array_mut().unwrap().push(open);
        gated.status = serde_json::from_value(running).unwrap();
        assert_eq!(next_step(&gated), Some(Step::SetReadiness));
    }

    #[test]
    fn a_pod_on_the_host_network_has_the_address_of_its_node() {
        let mut pod = pod(&json!({}), &json!({}));
        assert_eq!(status(&pod, Step::Start, 0)["podIP"], "240.0.0.1");
        pod.spec.host_network = true;
        assert_eq!(status(&pod, Step::Start, 0)["podIP"], "10.0.0.1");
    }
}
