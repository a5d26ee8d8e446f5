//! Stories of events, and the writes that they cause.

use std::time::Duration;

use kube::runtime::watcher::Event::{Apply, Delete, Init, InitApply, InitDone};
use kwatt_model::keys::FAKE_NODE;
use serde_json::json;

use super::*;

const OURS: Tenure = Tenure::Ours { version: None };
const NOTHING: [&str; 0] = [];

fn new_node(name: &str) -> Node {
    let metadata = json!({"name": name, "uid": "1", "annotations": {FAKE_NODE: "fake"}});
    serde_json::from_value(json!({"metadata": metadata})).unwrap()
}

fn ready_node(name: &str) -> Node {
    let node = new_node(name);
    let mut patch = node::status_patch(&node, "240.0.0.1", &Time(Default::default()));
    Node { status: serde_json::from_value(patch["status"].take()).unwrap(), ..node }
}

fn real(mut node: Node) -> Node {
    node.metadata.annotations = None;
    node
}

fn pending(name: &str, node: &str) -> Pod {
    let metadata = json!({"name": name, "namespace": "ns", "uid": "1"});
    serde_json::from_value(json!({"metadata": metadata, "spec": {"nodeName": node}})).unwrap()
}

struct Story {
    kubelet: Kubelet,
    now: Instant,
    /// What a renewal finds.
    tenure: Tenure,
}

impl Story {
    fn with(nodes: impl IntoIterator<Item = Node>, pods: impl IntoIterator<Item = Pod>) -> Self {
        let now = Instant::now();
        let mut story = Self { kubelet: Kubelet::new(now), now, tenure: OURS };
        list(pods).for_each(|event| story.pod(event));
        list(nodes).for_each(|event| story.node(event));
        story
    }

    fn node(&mut self, event: Event<Node>) {
        self.kubelet.on_node(event, self.now);
    }

    fn pod(&mut self, event: Event<Pod>) {
        self.kubelet.on_pod(event, self.now);
    }

    fn next_write(&mut self) -> Option<Write> {
        self.kubelet.next_write(self.now, &Time(Default::default()))
    }

    /// Lets time pass, and then every write succeed.
    fn writes_after(&mut self, seconds: u64) -> Vec<String> {
        self.now += Duration::from_secs(seconds);
        let mut writes = Vec::new();
        while let Some(write) = self.next_write() {
            self.kubelet.on_written(&write, Some(self.tenure.clone()), self.now);
            writes.push(write.to_string());
        }
        writes
    }
}

fn list<K>(objects: impl IntoIterator<Item = K>) -> impl Iterator<Item = Event<K>> {
    [Init].into_iter().chain(objects.into_iter().map(InitApply)).chain([InitDone])
}

#[test]
fn the_lease_comes_first_then_the_node_then_its_pods() {
    let mut story = Story::with([new_node("a")], [pending("p", "a"), pending("q", "aa")]);
    assert_eq!(story.writes_after(0), ["renew the Lease of Node a", "update Node a"]);
    story.node(Apply(ready_node("a")));
    assert_eq!(story.writes_after(0), ["update pod ns/p"]);
    story.node(Apply(ready_node("a")));
    assert_eq!(story.writes_after(10), ["renew the Lease of Node a"]);
}

#[test]
fn a_real_node_and_its_pods_are_never_written() {
    let nodes = [real(new_node("a")), real(ready_node("b")), ready_node("c")];
    let mut story = Story::with(nodes, [pending("p", "a"), pending("q", "b")]);
    assert_eq!(story.writes_after(0), ["renew the Lease of Node c"]);
    story.pod(Apply(pending("r", "c")));
    story.node(Apply(real(ready_node("c"))));
    assert_eq!(story.writes_after(60), NOTHING);
    assert_eq!(story.kubelet.next_due(), None);
}

#[test]
fn a_node_is_left_to_the_holder_of_its_lease() {
    let mut story = Story::with([new_node("a"), ready_node("b")], [pending("p", "b")]);
    story.tenure = Tenure::Theirs { holder: "kwok".into() };
    assert!(story.writes_after(0).iter().all(|write| write.contains("Lease")));
    story.tenure = OURS;
    assert_eq!(story.writes_after(10)[2..], ["update pod ns/p", "update Node a"]);
}

#[test]
fn a_node_made_anew_must_win_its_lease_again() {
    let mut story = Story::with([ready_node("a")], [pending("p", "a")]);
    let renewal = story.next_write().unwrap();
    let mut twin = ready_node("a");
    twin.metadata.uid = Some("2".into());
    story.node(Apply(twin));
    story.kubelet.on_written(&renewal, Some(OURS), story.now);
    let Some(Write::Lease(renewal)) = story.next_write() else { panic!("no renewal") };
    assert_eq!((renewal.uid.as_str(), renewal.tenure), ("2", Tenure::Unknown));
    assert!(story.next_write().is_none());
}

#[test]
fn a_relist_drops_what_was_deleted_unseen() {
    let mut story =
        Story::with([ready_node("a"), ready_node("b")], [pending("p", "a"), pending("q", "a")]);
    story.pod(Init);
    story.pod(InitApply(pending("r", "a")));
    list([pending("q", "a")]).for_each(|event| story.pod(event));
    list([ready_node("a")]).for_each(|event| story.node(event));
    assert_eq!(story.writes_after(0), ["renew the Lease of Node a", "update pod ns/q"]);
}

#[test]
fn a_failed_write_is_retried_while_others_go_on() {
    let mut story = Story::with([ready_node("a")], []);
    story.writes_after(0);
    ["odd", "p"].into_iter().for_each(|name| story.pod(Apply(pending(name, "a"))));
    let odd = story.next_write().unwrap();
    assert!(story.kubelet.on_failed(&odd, story.now));
    assert_eq!(story.writes_after(0), ["update pod ns/p"]);
    assert_eq!(story.writes_after(10)[1..], ["update pod ns/odd"]);
}

#[test]
fn a_pod_is_deleted_once() {
    let mut story = Story::with([ready_node("a")], []);
    story.writes_after(0);
    let mut pod = pending("p", "a");
    pod.metadata.deletion_grace_period_seconds = Some(30);
    story.pod(Apply(pod.clone()));
    let delete = story.next_write().unwrap();
    assert!(matches!(&delete, Write::DeletePod { uid, .. } if *uid == pod.uid()));
    pod.metadata.deletion_grace_period_seconds = Some(0);
    story.pod(Apply(pod.clone()));
    story.kubelet.on_written(&delete, None, story.now);
    assert_eq!(story.writes_after(0), NOTHING);
    story.pod(Delete(pod));
    assert!(story.kubelet.pods.is_empty());
}

#[test]
fn stalled_renewals_do_not_hold_up_a_pod() {
    let mut story = Story::with((0..100).map(|i| ready_node(&i.to_string())), []);
    story.writes_after(0);
    story.now += Duration::from_secs(10);
    assert_eq!(std::iter::from_fn(|| story.next_write()).count(), LEASE_WRITES);
    story.pod(Apply(pending("p", "7")));
    assert_eq!(story.writes_after(0), ["update pod ns/p"]);
}

#[test]
fn no_address_is_given_out_before_all_in_use_are_known() {
    let now = Instant::now();
    let mut story = Story { kubelet: Kubelet::new(now), now, tenure: OURS };
    list([new_node("a")]).for_each(|event| story.node(event));
    assert_eq!(story.writes_after(0), ["renew the Lease of Node a"]);
    let mut old = pending("p", "elsewhere");
    old.status.pod_ip = Some("240.0.0.8".into());
    list([old]).for_each(|event| story.pod(event));
    let Some(Write::NodeStatus { patch, .. }) = story.next_write() else { panic!("no status") };
    assert_eq!(patch["status"]["addresses"][0]["address"], "240.0.0.9");
}
