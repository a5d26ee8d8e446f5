//! A few bytes that stand for more than the memory holds.

use super::spec::pool_with;
use super::{assert_refused, cluster, resolver};

const GPUS: &str = "takes the cluster past the limit of 1000000 GPUs";
const LABELS: &str = "takes the cluster past the limit of 384 MiB of labels";

#[test]
fn gpus_are_counted_over_all_nodes() {
    let inventory = |replicas| format!("nodes:\n- {{replicas: {replicas}, gpu_count: 1000}}");
    assert!(cluster(&[], &inventory(1_000)).is_ok());
    assert_refused(cluster(&[], &inventory(1_001)), &format!("c.yaml:2: nodes[0] {GPUS}"));
    let listed = cluster(&[], "NodeName=n[1-1001] Gres=gpu:1000");
    assert_refused(listed, &format!("c.yaml: node \"n1001\" {GPUS}"));
    let uniform = resolver(&[("SIM_GPU_COUNT", "1000")]).unwrap().uniform(1_001, None, None);
    assert_refused(uniform, &format!("the number of nodes, 1001, {GPUS}"));
}

#[test]
fn labels_annotations_and_taints_are_weighed_over_all_nodes() {
    let taints: String = (0..400).map(|n| format!("{{key: t{n}, effect: NoSchedule}},")).collect();
    for (count, rest) in [
        (100_000, String::new()),
        (10_000, format!("annotations: {{note: {}}}", "x".repeat(50_000))),
        (10_000, format!("taints: [{taints}]")),
    ] {
        let text = pool_with(&rest).replace("count: 2", &format!("count: {count}"));
        assert_refused(cluster(&[], &text).map(drop), &format!("spec.pools[0] {LABELS}"));
    }
}
