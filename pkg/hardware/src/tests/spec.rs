//! ClusterSpecs.

use std::path::Path;
use std::sync::Arc;

use kwatt_formats::InputError;
use kwatt_model::{Behaviour, Celsius, CpuClass, GpuClass, GpuSharing, Span};
use kwatt_physics::Facility;
use serde_json::json;

use super::{assert_refused, cluster, labels, names, resolver};
use crate::Cluster;

const PROFILE: &str = "nvidia-h100-sxm-4gpu";

/// A spec whose one pool goes on, from line 9, with `rest`.
pub(super) fn pool_with(rest: &str) -> String {
    format!(
        "apiVersion: sim.joulie.io/v1alpha1\nkind: ClusterSpec\nmetadata: {{name: c}}\nspec:\n  \
         pools:\n  - name: p\n    profile: {PROFILE}\n    count: 2\n    {rest}\n"
    )
}

fn example(name: &str) -> Result<Cluster, InputError> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../simcluster/clusters");
    resolver(&[])?.read_cluster(&folder.join(name))
}

#[test]
fn the_small_example_layers_its_base_load() {
    let small = example("small.yaml").unwrap();
    assert_eq!(names(&small), ["cpu-0", "cpu-1", "cpu-2", "cpu-3", "gpu-0", "gpu-1"]);
    let expected = Behaviour {
        cpu_class: CpuClass::Mixed,
        gpu_class: GpuClass::ComputeBound,
        cpu_utilization: 0.3,
        gpu_utilization: 0.8,
        memory_intensity: 0.2,
        ..Behaviour::FULL_LOAD
    };
    assert_eq!(small.members[5].base_load, Some(expected));
    assert_eq!(small.members[0].base_load.unwrap().gpu_utilization, 0.0);
    assert!(Arc::ptr_eq(&small.members[0].host.hardware, &small.members[3].host.hardware));
}

#[test]
fn the_other_examples_do_as_their_comments_say() {
    let zones = example("two-zones.yaml").unwrap();
    let last = zones.members.last().unwrap();
    assert_eq!((&*last.host.node.name, last.host.inlet_offset), ("n-16", Celsius(6.0)));
    assert_eq!(last.host.node.labels["joulie.io/cooling-zone"], "warm");
    assert_eq!((last.base_load, zones.facility.mean), (None, Celsius(22.0)));

    let shared = example("shared-gpus.yaml").unwrap();
    let units = shared.members.iter().map(|member| member.host.node.allocatable.gpus);
    assert_eq!(units.collect::<Vec<_>>(), [8, 56, 16]);
}

#[test]
fn a_pool_is_laid_over_the_defaults_and_the_profile() {
    let text = pool_with(
        "labels: {team: b, kubernetes.io/os: other}
    rack: 1.10
    taints: [{key: nvidia.com/gpu, effect: NoExecute}]
    overrides: {nfd: absent}
  defaults: {labels: {team: a, site: x}, kwok: false}
  facility: {periodH: 2}
  harness: {anything: [1, 2.5, {at: null}]}",
    );
    let Cluster { members, facility, .. } =
        cluster(&[("SIM_FACILITY_AMBIENT_TEMP_C", "9")], &text).unwrap();
    let (mean, period) = (Celsius(9.0), Span::from_secs(7_200));
    assert_eq!(facility, Facility { mean, period, ..Facility::default() });
    let mut node = members[1].host.node.clone();
    node.labels.retain(|key, _| !key.starts_with("nvidia.com/"));
    let expected = labels(&[
        ("joulie.io/rack", "1.10"),
        ("kubernetes.io/arch", "amd64"),
        ("kubernetes.io/hostname", "p-1"),
        ("kubernetes.io/os", "other"),
        ("sim.joulie.io/cluster", "c"),
        ("sim.joulie.io/pool", "p"),
        ("site", "x"),
        ("team", "b"),
    ]);
    assert_eq!((node.labels, node.taints.len()), (expected, 2));
}

#[test]
fn each_exposure_is_offered_and_read_back_from_its_labels() {
    let cases = [
        ("whole", "nvidia.com/gpu", GpuSharing::Whole, 4, "", "4"),
        ("mig-single", "nvidia.com/gpu", GpuSharing::Sliced(3), 12, "-MIG-2g.20gb", "12"),
        ("mig-mixed", "nvidia.com/mig-2g.20gb", GpuSharing::Sliced(3), 12, "", "4"),
        ("timeslice-rename", "nvidia.com/gpu.shared", GpuSharing::TimeShared(5), 20, "", "4"),
        ("timeslice-norename", "nvidia.com/gpu", GpuSharing::TimeShared(5), 20, "-SHARED", "4"),
        ("dra", "", GpuSharing::Whole, 0, "", "4"),
    ];
    let resolver = resolver(&[]).unwrap();
    let annotations = labels(&[("sim.joulie.io/profile", PROFILE)]);
    for (exposure, resource, sharing, units, suffix, count) in cases {
        let text = pool_with(&format!(
            "overrides: {{gpus: {{exposure: {exposure}, migProfile: 2g.20gb, migDevicesPerGPU: 3, \
             timesliceReplicas: 5}}}}"
        ));
        let mut host = resolver.parse_cluster("c.yaml", &text).unwrap().members.remove(0).host;
        let node = &mut host.node;
        let offer = (&*node.gpu_offer.resource, node.gpu_offer.sharing, node.allocatable.gpus);
        assert_eq!(offer, (resource, sharing, units));
        assert_eq!(node.labels["nvidia.com/gpu.product"], format!("NVIDIA-H100-80GB-HBM3{suffix}"));
        assert_eq!(node.labels["nvidia.com/gpu.count"], count);
        node.taints.clear();
        assert_eq!(resolver.host("p-0", &node.labels, &annotations).unwrap(), host);
    }
    let unknown = labels(&[("sim.joulie.io/profile", "nope")]);
    assert_refused(resolver.host("n", &labels(&[]), &unknown), "node n: sim.joulie.io/profile is");
}

#[test]
fn a_broken_rule_is_shown_in_its_place() {
    let amd = "\n  - name: q\n    profile: amd-instinct-mi300x-8gpu\n    count: 1\n    overrides:";
    let amd = |gpus: &str| format!("{amd} {{gpus: {gpus}}}");
    let cases = [
        ("Rack: r", ":9: spec.pools[0].Rack is an unknown key, expected one of name, profile"),
        ("count: 3", ":9: invalid YAML: duplicate"),
        ("startIndex: -1", ":9: spec.pools[0].startIndex is \"-1\", expected a whole number"),
        ("startIndex: '1'", "expected a number without quotes"),
        ("labels: [a]", ":9: spec.pools[0].labels is a list, expected a mapping"),
        ("prefix: Big", ":9: spec.pools[0].prefix makes the node name \"Big-1\""),
        ("rack: a b", ":9: spec.pools[0].rack is \"a b\""),
        ("coolingZone: z", ":9: spec.pools[0].coolingZone is \"z\", expected one of"),
        (
            "labels:\n      a: b\n      joulie.io/hw.x: y",
            ":11: spec.pools[0].labels.joulie.io/hw.x is",
        ),
        ("labels: {a/b/c: d}", "labels.a/b/c is not a Kubernetes key"),
        ("annotations: {sim.joulie.io/profile: x}", "is reserved"),
        ("taints: [{key: kwok.x-k8s.io/node, effect: NoSchedule}]", "taints[0].key is reserved"),
        (
            "taints: [{key: nvidia.com/gpu, effect: NoSchedule}]",
            ":9: spec.pools[0].taints[0] repeats",
        ),
        ("taints: [{key: a}]", ":9: spec.pools[0].taints[0].effect is missing"),
        ("baseLoad: {cpuUtil: 1.5}", ":9: spec.pools[0].baseLoad.cpuUtil is \"1.5\""),
        (
            "baseLoad: {cpuUtil: .nan}",
            ":9: spec.pools[0].baseLoad.cpuUtil is \".nan\", expected a num",
        ),
        ("baseLoad: {gpuClass: cpu.mixed}", "expected one of gpu.compute_bound"),
        ("overrides: {nfd: maybe}", "overrides.nfd is \"maybe\", expected one of present, absent"),
        ("overrides: {gpus: {exposure: mig-mixed}}", ":9: spec.pools[0].overrides.gpus.migProfile"),
        ("overrides: {gpus: {exposure: timeslice-rename}}", "timesliceReplicas is missing"),
        (&amd("{persistenceMode: enabled}"), ":13: spec.pools[1].overrides.gpus.persistenceMode"),
        (&amd("{exposure: timeslice-rename}"), "shares only NVIDIA GPUs"),
        (
            "\n  - {name: q, profile: amd-epyc-2s-hsmp, count: 1, overrides: {gpus: {}}}",
            "with GPUs",
        ),
        ("\n  - {name: p, profile: x, count: 1}", ":10: spec.pools[1].name is \"p\""),
        ("\n  - {name: q, profile: x, count: 0}", ":10: spec.pools[1].count is \"0\""),
        ("\n  - {name: q, profile: x, count: 1}", ":10: spec.pools[1].profile is \"x\""),
        ("\n  - {name: q, profile: x, count: 249999}", ":5: spec.pools makes 250001 nodes"),
        ("\n  - {name: q, prefix: p, profile: amd-epyc-2s-hsmp, count: 1}", "node name \"p-0\""),
        ("\n  facility: {periodH: 0}", ":10: spec.facility.periodH is \"0\""),
        ("\n  facility: {coolingZones: [{name: a}, {name: a}]}", "coolingZones[1].name is \"a\""),
        ("\n---\nkind: Other", "invalid YAML"),
    ];
    for (rest, words) in cases {
        assert_refused(cluster(&[], &pool_with(rest)), words);
    }
    let newer = pool_with("").replace("v1alpha1", "v2");
    assert_refused(cluster(&[], &newer), "c.yaml:1: apiVersion is \"sim.joulie.io/v2\"");
}

#[test]
fn a_resource_follows_the_rules_of_a_file_within_its_bound() {
    let resolver = resolver(&[]).unwrap();
    let expand = |count: u64| {
        let spec = json!({"pools": [{"name": "p", "profile": PROFILE, "count": count}]});
        resolver.expand_resource("c", &spec, 10)
    };
    assert_eq!(expand(2), cluster(&[], &pool_with("")));
    assert_refused(expand(11), "ClusterSpec c: spec.pools makes 11 nodes, expected 1 to 10");
    assert_refused(expand(1 << 40), "ClusterSpec c: spec.pools[0].count is \"1099511627776\"");
}

#[test]
fn a_bad_annotation_of_a_node_is_named() {
    let resolver = resolver(&[]).unwrap();
    let cases = [
        (PROFILE, "inlet-offset-c", "NaN", "inlet-offset-c is \"NaN\", expected a number from"),
        (PROFILE, "gpus", "dra", "gpus is \"dra\", expected a pool's overrides.gpus as JSON"),
        (PROFILE, "gpus", r#"{"timesliceReplicas": 4294967295}"#, "gpus.timesliceReplicas is"),
        ("amd-epyc-2s-hsmp", "gpus", "{}", "gpus needs a profile with GPUs"),
        ("", "memory-gib", "lots", "memory-gib is \"lots\""),
        ("", "gpu-min-cap-watts", "9000", "gpu-min-cap-watts is \"9000\", expected at most"),
    ];
    for (profile, key, value, words) in cases {
        let key = format!("sim.joulie.io/{key}");
        let annotations = labels(&[("sim.joulie.io/profile", profile), (&key, value)]);
        let words = format!("node n: sim.joulie.io/{words}");
        assert_refused(resolver.host("n", &labels(&[]), &annotations), &words);
    }
}
