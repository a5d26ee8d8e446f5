//! The chart in emulate mode. No agent's pod starts here, so the test looks for what it would mount.

use std::fs;

use serde_json::{Value, json};

use super::{
    ODD_TEXT, count, helm, it_was_refused_nothing, pod_spec, render, serve_as_the_pod, variable,
};
use crate::harness::{Lab, wait_until};

#[test]
fn exporters_are_scraped_with_their_own_labels() {
    let rendered =
        render("emulate.enabled=true,emulate.exporters={kepler-0.7},serviceMonitor.enabled=true");
    let rendered = rendered.unwrap();
    let (_, endpoint) = rendered.split_once("path: /exporters/kepler-0.7/metrics").unwrap();
    assert!(endpoint.contains("honorLabels: true"), "{rendered}");
}

#[test]
fn a_profile_of_ones_own_can_have_the_nvidia_device() {
    let values = "emulate.enabled=true,agent.enabled=true,agent.image=agent,\
                  cluster.spec.pools[0].name=a,cluster.spec.pools[0].count=1,\
                  cluster.spec.pools[0].profile=mine";
    let has_device = |more| render(&format!("{values}{more}")).unwrap().contains("/dev/nvidiactl");
    assert_eq!(["", ",agent.nvidiaProfiles={mine}"].map(has_device), [false, true]);
}

pub(super) fn agents_get_the_trees_of_their_nodes(lab: &Lab) {
    lab.kubectl("label namespace sim pod-security.kubernetes.io/enforce-");
    let pools = json!([
        {"name": "cpu", "prefix": "n", "startIndex": 7, "profile": "vm-no-powercap", "count": 1},
        {"name": "gpu", "profile": "nvidia-h100-nvl-8gpu", "count": 1},
        {"name": "vm", "profile": "vm-no-powercap", "count": 1},
        {"name": "spared", "profile": "vm-no-powercap", "count": 1},
    ]);
    for fuse in [false, true] {
        let values = json!({
            "cluster": {"spec": {"pools": pools}},
            "emulate": {"enabled": true, "fuse": fuse, "exporters": ["dcgm-4.8.4"]},
            "agent": {
                "enabled": true,
                "image": "localhost/agent:1",
                "args": [ODD_TEXT],
                "env": {"WATTS": 1_000_000},
                "pools": ["cpu", "gpu", "vm"],
                "mountAtSys": fuse,
                "securityContext": {"privileged": fuse},
            },
        });
        helm(lab, "upgrade", values);
        mount_the_spec(lab);
        let kwatt = serve_as_the_pod(lab);
        wait_until("kwatt is ready", || kwatt.get("/readyz").status == 200);
        assert!(kwatt.get("/exporters/dcgm-4.8.4/metrics").body.contains("gpu-0"));

        let agents = "--namespace=sim --selector=app.kubernetes.io/name=kwatt-agent";
        wait_until("three pods exist", || count(lab, &format!("pods {agents}")) == 3);
        for node in ["n-7", "gpu-0", "vm-0"] {
            let pod = pod_spec(lab, &format!("kwatt-agent-{node}"));
            assert_eq!(variable(&pod, "NODE_NAME"), Some(node));
            assert_eq!(variable(&pod, "WATTS"), Some("1000000"));
            assert_eq!(pod["containers"][0]["args"][0], ODD_TEXT);
            let volumes = check_volumes(lab, &pod, node);
            assert_eq!(volumes.contains(&"nvidiactl"), node == "gpu-0");
        }
        it_was_refused_nothing(kwatt);
    }
}

fn mount_the_spec(lab: &Lab) {
    let pod = pod_spec(lab, "kwatt");
    assert_eq!(variable(&pod, "OTEL_METRIC_EXPORT_INTERVAL"), Some("10000"));
    let file = lab.path(&format!("pod{}", variable(&pod, "SIM_CLUSTER_SPEC").unwrap()));
    let data = &lab.object("configmap kwatt --namespace=sim")["data"];
    fs::create_dir_all(file.parent().unwrap()).unwrap();
    fs::write(&file, data[file.file_name().unwrap().to_str().unwrap()].as_str().unwrap()).unwrap();
}

/// Checks the host paths as the kubelet would, and gives the volumes' names.
fn check_volumes<'a>(lab: &Lab, pod: &'a Value, node: &str) -> Vec<&'a str> {
    let check = |volume: &'a Value| {
        let (name, path) = (volume["name"].as_str()?, volume["hostPath"]["path"].as_str()?);
        assert!(name == "lib" || path.contains(&format!("/{node}/")), "{volume}");
        let found = lab.path(&format!("pod{path}")).metadata().map(|it| it.is_dir());
        assert_eq!(found.ok(), Some(volume["hostPath"]["type"] == "Directory"), "{volume}");
        Some(name)
    };
    pod["volumes"].as_array().unwrap().iter().filter_map(check).collect()
}
