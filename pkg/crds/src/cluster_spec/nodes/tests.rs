use super::*;
use crate::render_nodes;
use crate::testing::cluster;

/// The one Node of a GPU pool that has these further keys.
fn wanted(keys: &str) -> Wanted {
    let spec = format!("pools: [{{name: p, profile: nvidia-l40s-4gpu, count: 1, {keys}}}]");
    let owner = OwnerReference {
        api_version: API_VERSION.into(),
        kind: KIND.into(),
        uid: "1".into(),
        controller: Some(true),
        ..OwnerReference::default()
    };
    Wanted::new(render_nodes(&cluster(&spec)).remove(0), owner)
}

fn receipt(node: &Node) -> Receipt {
    serde_json::from_str(&node.annotations()[RECEIPT]).unwrap()
}

fn is_as(found: &Node, wanted: &Wanted) -> bool {
    Owned::of(found.metadata.clone()).unwrap().is_as(wanted)
}

#[test]
fn the_metadata_alone_shows_whether_a_node_is_current() {
    let keys = "labels: {team: a, joulie.io/power-profile: performance}";
    let mut found = *wanted(keys).0;
    found.labels_mut().insert("theirs".into(), "x".into());
    found.labels_mut().insert(Tier::LABEL.into(), "eco".into());
    assert!(is_as(&found, &wanted(keys)));
    assert!(!is_as(&found, &wanted("labels: {team: a}")));
    assert!(!is_as(&found, &wanted(&format!("{keys}, taints: [{{key: a, effect: NoExecute}}]"))));
    found.labels_mut().remove("team");
    assert!(!is_as(&found, &wanted(keys)));
}

#[test]
fn an_update_keeps_what_others_have_set() {
    let tier = "labels: {joulie.io/power-profile: performance}";
    let mut found = *wanted(&format!("{tier}, taints: [{{key: old, effect: NoSchedule}}]")).0;
    found.labels_mut().insert(Tier::LABEL.into(), "eco".into());
    let theirs = Taint { key: "old".into(), effect: "NoExecute".into(), ..Taint::default() };
    found.spec.as_mut().unwrap().taints.as_mut().unwrap().insert(0, theirs);

    let edited = wanted(&format!(
        "{tier}, taints: [{{key: new, effect: NoSchedule}}],
         overrides: {{gpus: {{exposure: timeslice-rename, timesliceReplicas: 2}}}}"
    ));
    let applied = edited.over(&found, &receipt(&found));
    assert_eq!(applied.labels()[Tier::LABEL], "eco");
    let expected = [
        "nvidia.com/gpu:NoSchedule",
        "new:NoSchedule",
        "kwok.x-k8s.io/node:NoSchedule",
        "old:NoExecute",
    ];
    assert_eq!(taints(&applied).iter().map(taint_id).collect::<Vec<_>>(), expected);

    let patch = edited.status_patch(&found, &receipt(&found));
    for list in ["capacity", "allocatable"].map(|list| &patch["status"][list]) {
        assert_eq!(list.get("nvidia.com/gpu"), Some(&Value::Null));
        assert_eq!(list["nvidia.com/gpu.shared"], "8");
    }
}

#[test]
fn only_a_controlling_cluster_spec_owns_a_node() {
    let owned_after = |change: fn(&mut OwnerReference)| {
        let mut node = *wanted("").0;
        change(&mut node.owner_references_mut()[0]);
        Owned::of(node.metadata).is_some()
    };
    assert!(owned_after(|_| {}));
    assert!(!owned_after(|owner| owner.controller = None));
    assert!(!owned_after(|owner| owner.api_version = "example.com/v1".into()));
}
