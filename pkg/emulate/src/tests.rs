use std::fs;
use std::path::Path;

use kwatt_formats::Variables;
use kwatt_hardware::Resolver;
use kwatt_live::{Clock, Site};
use kwatt_model::Watts;

use super::*;

/// The sample is what a kill has left of a FUSE root, so its journal is ahead of its ledgers.
#[test]
fn a_root_of_the_first_formats_opens_with_its_limits_and_totals() {
    let (sample, root) = (Path::new("samples/root-v1"), tempfile::tempdir().unwrap());
    let variables = Variables::from_iter([("SIM_FAKESMI_SOURCE", ""), ("SIM_OTEL_FILE_DIR", "")]);
    let resolver = Resolver::from_variables(&variables).unwrap();
    let cluster = resolver.read_cluster(&sample.join("spec.yaml")).unwrap();
    fs::create_dir_all(root.path().join("gpu-0/state")).unwrap();
    for file in [".counters", "facility-ledger.json", "gpu-0/state/ledger.json"] {
        fs::copy(sample.join(file), root.path().join(file)).unwrap();
    }
    // The digest changes with any figure of the profile, which is no change of format.
    let marker = fs::read_to_string(sample.join("gpu-0/state/hwemu.json")).unwrap();
    let digest = &cluster.members[0].devices.as_ref().unwrap().digest;
    fs::write(root.path().join("gpu-0/state/hwemu.json"), marker.replace("sha256:any", digest))
        .unwrap();

    let settings = Settings::from_variables(&variables, root.path()).unwrap();
    let mut nodes =
        Nodes::open(Settings { root: root.path().into(), ..settings }, &cluster).unwrap();
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let clock = Clock::starting_now().at_speed(1e-6);
    let mut site = Site::new(clock.start(), cluster.facility);
    nodes.join(&mut site);
    let (site, _task) = runtime.block_on(async { kwatt_live::start(site, clock) });
    let snapshot = nodes.start(site, false).unwrap().emulator().snapshot();

    let (node, facility) = (&snapshot.nodes[0], &snapshot.facility);
    let limit = |id| node.components.iter().find(|it| it.id == id).unwrap().limit;
    assert_eq!([limit("cpu0"), limit("gpu1")], [Some(Watts(100.0)), Some(Watts(300.0))]);
    for energy in [node.host.energy, facility.it_energy, facility.racks[0].energy] {
        assert_eq!(energy.0.floor(), 50_718.0);
    }
}
