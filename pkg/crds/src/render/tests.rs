use kube::ResourceExt;
use serde_json::{Value, json};

use super::*;
use crate::testing::{cluster, resolver};

#[track_caller]
fn assert_resolves_to_its_members(cluster: &Cluster) {
    let resolver = resolver();
    for (host, registration) in cluster.registrations() {
        let node = node(host, registration);
        let mut live = resolver.host(&node.name_any(), node.labels(), node.annotations()).unwrap();
        live.node.taints.clone_from(&host.node.taints);
        assert_eq!(live, *host);
    }
}

#[test]
fn a_pool_becomes_whole_node_objects() {
    let nodes = render_nodes(&cluster(
        "defaults: {annotations: {team: a, site: x}},
         facility: {coolingZones: [{name: warm, offsetC: 4.5}]},
         pools: [{name: gpu, profile: nvidia-l40s-4gpu, count: 3, startIndex: 8, coolingZone: warm,
                  annotations: {team: b}, taints: [{key: spot, effect: PreferNoSchedule}]}]",
    ));
    assert_eq!(nodes.iter().map(Node::name_any).collect::<Vec<_>>(), ["gpu-10", "gpu-8", "gpu-9"]);
    let node = json!(nodes[0]);
    let annotations = json!({
        "kwok.x-k8s.io/node": "fake",
        "sim.joulie.io/inlet-offset-c": "4.5",
        "sim.joulie.io/profile": "nvidia-l40s-4gpu",
        "site": "x",
        "team": "b",
    });
    assert_eq!(node["metadata"]["annotations"], annotations);
    let taints = node["spec"]["taints"].as_array().unwrap();
    assert_eq!(taints[0]["key"], "nvidia.com/gpu");
    let last = [
        json!({"key": "spot", "effect": "PreferNoSchedule"}),
        json!({"key": "kwok.x-k8s.io/node", "value": "fake", "effect": "NoSchedule"}),
    ];
    assert_eq!(taints[1..], last);
    let status = &node["status"];
    let capacity = ["cpu", "pods", "nvidia.com/gpu"].map(|name| &status["capacity"][name]);
    assert_eq!(capacity, ["256", "110", "4"]);
    assert_eq!(status["nodeInfo"]["architecture"], "amd64");
    assert_eq!(status["conditions"], Value::Null);
}

#[test]
fn allocatable_is_the_capacity_less_what_is_reserved() {
    let folder = tempfile::tempdir().unwrap();
    let profile = "schemaVersion: 1\nname: own\nextends: intel-xeon-2s-rapl\nnode:\n  \
        src: assumed:test\n  capacity: {cpu: 90, memoryKi: 4096}\n  \
        reserved: {cpu: 500m, memory: 1000}\n  extendedResources: {example.com/dongle: 2}";
    std::fs::write(folder.path().join("own.yaml"), profile).unwrap();
    let variables = [("SIM_PROFILES_DIR", folder.path().to_str().unwrap())].into_iter().collect();
    let resolver = kwatt_hardware::Resolver::from_variables(&variables).unwrap();
    let spec = json!({
        "defaults": {"kwok": false},
        "pools": [{"name": "p", "profile": "own", "count": 1}],
    });
    let node = json!(render_nodes(&resolver.expand_resource("lab", &spec, 1).unwrap())[0]);
    let with = |cpu, memory| json!({"cpu": cpu, "memory": memory, "pods": "110", "example.com/dongle": "2"});
    assert_eq!(node["status"]["capacity"], with("90", "4096Ki"));
    assert_eq!(node["status"]["allocatable"], with("89500m", "4193304"));
    assert_eq!(node["metadata"]["annotations"], json!({"sim.joulie.io/profile": "own"}));
    assert_eq!(node["spec"], json!({}));
}

#[test]
fn a_rendered_pool_resolves_to_its_members() {
    let shares = "migProfile: 1g.10gb+me, migDevicesPerGPU: 7, timesliceReplicas: 3";
    let exposures =
        ["whole", "mig-single", "mig-mixed", "timeslice-rename", "timeslice-norename", "dra"];
    // A pool's own labels can hide what those of GPU Feature Discovery would show.
    for labels in ["{}", "{nvidia.com/gpu.product: other, nvidia.com/gpu.replicas: x}"] {
        for exposure in exposures {
            let cluster = cluster(&format!(
                "facility: {{coolingZones: [{{name: cool, offsetC: -0.1}}]}},
                 pools: [{{name: p, profile: nvidia-h100-sxm-4gpu, count: 1, coolingZone: cool,
                           labels: {labels},
                           overrides: {{nfd: absent, gpus: {{exposure: {exposure}, {shares}}}}}}}]"
            ));
            assert_resolves_to_its_members(&cluster);
            let node = &render_nodes(&cluster)[0];
            let named = json!([node.labels(), node.status]).to_string();
            assert!(!named.contains('+'), "the API server would refuse {named}");
        }
    }
    assert_resolves_to_its_members(&cluster(
        "pools: [{name: a, profile: amd-instinct-mi300x-8gpu, count: 1,
                  overrides: {gpus: {exposure: dra}}},
                 {name: b, profile: intel-flex-170-4gpu, count: 1},
                 {name: c, profile: amd-epyc-2s-hsmp, count: 2}]",
    ));
}

#[test]
fn an_inventory_is_rendered_and_resolves_to_its_members() {
    let text = "nodes:
  - {node_name: a, cpu_cores: 8}
  - {node_name: b, cpu: AMD EPYC 9655, memory_gib: 1.5, product: H100 SXM, gpu_count: 4,
     gpu_min_cap_watts: 250, gpu_max_cap_watts: 500}
  - {node_name: c, replicas: 2, vendor: amd, gpu_count: 2}
  - {node_name: d, profile: nvidia-l40s-4gpu}";
    let cluster = resolver().parse_cluster("inventory.yaml", text).unwrap();
    assert_resolves_to_its_members(&cluster);
    let nodes = json!(render_nodes(&cluster));
    let offer = |index: usize| &nodes[index]["status"]["allocatable"];
    assert_eq!(*offer(0), json!({"cpu": "8", "memory": "1Pi", "pods": "110"}));
    assert_eq!([&offer(1)["memory"], &offer(3)["amd.com/gpu"]], ["1572864Ki", "2"]);
    assert_eq!(nodes[4]["spec"]["taints"][0]["key"], keys::FAKE_NODE);
}

#[test]
fn the_yaml_is_a_list_of_the_same_nodes() {
    let cluster = cluster(
        "pools: [{name: p, profile: nvidia-l40s-4gpu, count: 2, rack: '1.10', labels: {a: 'no'}}]",
    );
    let yaml: String = render_yaml(&cluster).map(Result::unwrap).collect();
    let expected = json!({"apiVersion": "v1", "kind": "List", "items": render_nodes(&cluster)});
    assert_eq!(serde_saphyr::from_str::<Value>(&yaml).unwrap(), expected);
}
