//! Inventories, and the YAML beneath every file.

use std::sync::Arc;

use kwatt_model::{Bytes, Watts};
use kwatt_physics::Thermal;

use super::{CLASSES, assert_refused, cluster, labels, names};

#[test]
fn entries_become_named_nodes_in_file_order() {
    let text = "
nodes:
  - {node_name_prefix: web, replicas: 2, colour: red}
  - {node_name: 007, node_name_prefix: unused}
  - {node_name: ml, replicas: '2'}
  - {node_name_prefix: one}
  - {}
";
    let cluster = cluster(&[], text).unwrap();
    assert_eq!(names(&cluster), ["web-0", "web-1", "007", "ml-0", "ml-1", "one-0", "kwok-node-0"]);
    let first = &cluster.members[0].host.hardware;
    assert!(cluster.members.iter().all(|member| Arc::ptr_eq(&member.host.hardware, first)));
}

#[test]
fn an_entry_gives_labels_memory_and_the_last_word_on_gpu_caps() {
    let text = "
nodes:
  - node_name: g
    cpu: INTEL(R) XEON(R) GOLD 6530
    cpu_cores: 64
    memory_gib: 1.5
    product: AMD Future 9
    gpu_count: 4
    gpu_max_cap_watts: 900
";
    let variables = [("SIM_GPU_MAX_WATTS_PER_GPU", "100"), ("SIM_CPU_SOCKETS", "8")];
    let host = cluster(&variables, text).unwrap().members.remove(0).host;
    let expected = labels(&[
        ("feature.node.kubernetes.io/pci-1002.present", "true"),
        ("joulie.io/gpu.product", "AMD-Future-9"),
        ("joulie.io/hw.cpu-cores", "64"),
        ("joulie.io/hw.cpu-model", "INTEL-R--XEON-R--GOLD-6530"),
        ("joulie.io/hw.cpu-sockets", "2"),
        ("joulie.io/hw.gpu-count", "4"),
        ("joulie.io/hw.gpu-model", "AMD-Future-9"),
        ("joulie.io/hw.kind", "gpu"),
        ("joulie.io/managed", "true"),
        ("joulie.io/node-name", "g"),
        ("kubernetes.io/hostname", "g"),
        ("type", "kwok"),
    ]);
    assert_eq!(host.node.labels, expected);
    assert_eq!(host.node.allocatable.memory, Bytes::new(3 << 29));
    assert_eq!((&*host.node.gpu_offer.resource, host.node.allocatable.gpus), ("amd.com/gpu", 4));
    let gpu = &host.hardware.gpu;
    assert_eq!([gpu.peak, gpu.cap.max, gpu.cap.initial], [Watts(900.0); 3]);
    assert_eq!(gpu.thermal, Thermal::for_gpu(Watts(900.0)));
    assert_eq!(host.hardware.cpu.peak, Watts(540.0));
    assert_eq!(host.hardware.identity.family, "gpu:AMD Future 9");
}

#[test]
fn classes_and_the_selector_see_each_replica_but_no_profile_node() {
    let classes =
        "classes: [{name: c, matchLabels: {joulie.io/node-name: a-2}, model: {pMaxW: 99}}]";
    let variables = [(CLASSES, classes), ("SIM_NODE_SELECTOR", "joulie.io/node-name in (a-0,a-2)")];
    let text = "nodes: [{node_name: a, replicas: 3}, {node_name: p, profile: nvidia-l40s-4gpu}]";
    let cluster = cluster(&variables, text).unwrap();
    assert_eq!(names(&cluster), ["a-0", "a-2", "p"]);
    let peaks: Vec<_> =
        cluster.members.iter().map(|member| member.host.hardware.cpu.peak.0).collect();
    assert_eq!(peaks, [420.0, 99.0, 560.0]);
    let node = &cluster.members[2].host.node;
    assert_eq!((&*node.labels["joulie.io/hw.gpu-count"], node.taints.len()), ("4", 0));
}

#[test]
fn anchors_json_and_windows_line_ends_are_yaml_too() {
    let plain = cluster(&[], "nodes: [{node_name: 1, cpu_cores: 8}, {node_name: é, cpu_cores: 8}]");
    let others = [
        "\u{feff}# é\r\nnodes:\r\n- &a {node_name: 1, cpu_cores: 8}\r\n- <<: *a\r\n  node_name: é\r\n",
        "---\none: &one 1\nnodes: [{node_name: *one, cpu_cores: 8.0}, {node_name: é, CPU_Cores: 8}]",
        r#"{"nodes": [{"node_name": "1", "cpu_cores": 8}, {"node_name": "é", "cpu_cores": 8}]}"#,
    ];
    for text in others {
        assert_eq!(cluster(&[], text).unwrap(), plain.clone().unwrap(), "{text}");
    }
}

#[test]
fn a_bad_entry_is_shown_in_its_place() {
    let cases = [
        ("cpu_cores: lots", "c.yaml:4: nodes[1].cpu_cores is \"lots\", expected a whole number"),
        ("cpu_sockets: 5000", "c.yaml:4: nodes[1].cpu_sockets is \"5000\""),
        ("replicas: 0", "c.yaml:4: nodes[1].replicas is \"0\""),
        ("replicas: 250000", "c.yaml:1: nodes makes 250002 nodes"),
        (&*format!("node_name_prefix: {}\n  replicas: 11", "x".repeat(251)), "of over 253 bytes"),
        ("replicas: 2", "c.yaml:3: nodes[1] repeats the node name \"a-0\""),
        ("memory_gib: .nan", "c.yaml:4: nodes[1].memory_gib is"),
        ("cpu: [x]", "c.yaml:4: nodes[1].cpu is a list, expected text"),
        ("vendor: acme", "nodes[1].vendor is \"acme\", expected nvidia, amd or intel"),
        ("gpu_min_cap_watts: 301", "is \"301\", expected at most the maximum, 300 W"),
        ("gpu_max_cap_watts: 70", "expected at least 80 W, or a lower gpu_min_cap_watts"),
        ("profile: nope", "c.yaml:4: nodes[1].profile is \"nope\", expected one of amd-"),
        ("profile: vm-no-powercap", "expected a profile that gives the power"),
        ("profile: amd-epyc-2s-hsmp\n  cpu: x", "c.yaml:5: nodes[1].cpu cannot be combined"),
        ("node_name: b", "c.yaml:4: invalid YAML: duplicate"),
        ("cpu: *nowhere", "c.yaml:4: invalid YAML"),
    ];
    for (line, words) in cases {
        let text = format!("nodes:\n- {{node_name: a, replicas: 2}}\n- node_name: a\n  {line}\n");
        assert_refused(cluster(&[], &text), words);
    }
}

#[test]
fn a_cluster_needs_nodes() {
    for text in ["", "# nothing", "hello", "[1]", "nodes:"] {
        assert_refused(cluster(&[], text), "no nodes: expected an inventory");
    }
    assert_refused(cluster(&[], "nodes: []"), "c.yaml:1: nodes makes 0 nodes");
    assert_refused(cluster(&[], "nodes: [a]"), "nodes[0] is \"a\", expected a mapping");
    assert_refused(cluster(&[("SIM_NODE_SELECTOR", "x")], "nodes: [{}]"), "SIM_NODE_SELECTOR");
}

#[test]
fn nesting_and_aliases_are_bounded() {
    let deep = format!("nodes: {}{}", "[".repeat(40), "]".repeat(40));
    assert_refused(cluster(&[], &deep), "c.yaml:1: is nested over 32 deep");
    assert_refused(cluster(&[], &"[".repeat(10_000)), "c.yaml:1: ");
    let tenfold = |n: u32| format!("a{n}: &a{n} [{}]\n", format!("*a{}, ", n - 1).repeat(10));
    let swelling: String = (1..12).map(tenfold).collect();
    assert_refused(
        cluster(&[], &format!("a0: &a0 x\n{swelling}nodes: [{{}}]")),
        "its aliases stand for",
    );
}
