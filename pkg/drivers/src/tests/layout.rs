//! What must hold for the tree of every profile.

use std::collections::{HashMap, HashSet};

use kwatt_tree::{Class, Files, Kind};

use super::*;

/// Where the link at `path` leads.
fn resolve(path: &str, target: &str) -> String {
    let mut parts: Vec<_> = path.split('/').collect();
    parts.pop();
    for step in target.split('/') {
        if step == ".." { parts.pop().map(drop).expect(path) } else { parts.push(step) }
    }
    parts.join("/")
}

#[test]
fn every_tree_is_sound_and_every_file_reads() {
    for profile in PROFILES {
        let node = Node::new(profile);
        let entries = &node.drivers.layout().entries;
        let mut kinds = HashMap::from([("", &Kind::Folder)]);
        for (entry, (_, text)) in entries.iter().zip(node.texts()) {
            let (path, folder) = (&*entry.path, entry.path.rsplit_once('/').unwrap_or_default().0);
            assert_eq!(kinds.get(folder), Some(&&Kind::Folder), "{profile}: {path}");
            assert!(kinds.insert(path, &entry.kind).is_none(), "{profile}: {path}");
            let is_whole = text.is_some_and(|text| text.ends_with('\n') || path == "dev/nvidiactl");
            assert_eq!(is_whole, matches!(entry.kind, Kind::File(_)), "{profile}: {path}");
        }
        let mut chips = HashSet::new();
        for entry in entries.iter().filter(|entry| entry.path.starts_with("sys/")) {
            if let Kind::Link(target) = &entry.kind {
                let (path, target) = (&entry.path, resolve(&entry.path, target));
                assert_eq!(kinds.get(&*target), Some(&&Kind::Folder), "{profile}: {path}");
                let names_a_chip = path.contains("/hwmon/") && path.ends_with("/device");
                assert!(!names_a_chip || chips.insert(target), "{profile}: {path}");
            }
        }
    }
}

#[test]
fn a_fresh_node_asks_of_the_model_what_that_has_at_power_on() {
    for profile in PROFILES {
        let Member { host, devices, .. } = built_in(profile);
        let (hardware, devices) = (host.hardware, devices.unwrap());
        let controls = Drivers::new(Blueprint::new(&devices), "n").take_controls().unwrap();
        let initial = hardware.cpu.scaling.as_ref().unwrap().initial;
        let policies: Vec<_> = controls.policies.into_iter().flatten().collect();
        let cpus = devices.cpufreq.as_ref().map_or(0, |_| devices.cpu.count() as usize);
        assert_eq!(policies, vec![initial; cpus], "{profile}");
        let limits: Option<Watts> = controls.packages.iter().map(|it| it.sustained).sum();
        assert_eq!(
            limits.unwrap_or(hardware.cpu.full_load()),
            hardware.cpu.cap.initial,
            "{profile}"
        );
        let gpu = kwatt_physics::GpuControls {
            cap: Some(hardware.gpu.cap.initial),
            ..Default::default()
        };
        assert_eq!(controls.gpus, vec![gpu; hardware.gpu_count as usize], "{profile}");
    }
}

#[test]
fn garbage_and_writes_to_other_files_change_nothing() {
    let huge = "1".repeat(5_000);
    let garbage =
        [&b""[..], b"\n", b"\0", b"\xff\xfe1", b"1\x01", b"1.5", b"1 2", b"bogus", huge.as_bytes()];
    for profile in [L40S, MI300X, W7900, FLEX, "amd-epyc-2s-hsmp", "intel-xeon6-2s-tpmi"] {
        let mut node = Node::new(profile);
        let (before, layout) = (node.texts(), Arc::clone(node.drivers.layout()));
        node.drivers.take_controls();
        let mut names = HashSet::new();
        for ((file, _), entry) in before.iter().zip(&layout.entries) {
            let Kind::File(kind) = entry.kind else { continue };
            if !names.insert(entry.path.rsplit('/').next()) {
                continue;
            }
            let writes = if kind.class == Class::Setting { &garbage[..] } else { &[&b"1"[..]] };
            for bytes in writes {
                assert!(node.drivers.write(*file, bytes).is_err(), "{bytes:?} to {}", entry.path);
                let [event] = node.drivers.take_events().try_into().unwrap();
                assert!(event.written.chars().count() <= 128 && event.file == entry.path);
                assert_eq!(event.result == Err(Refusal::ReadOnly), kind.class != Class::Setting);
            }
        }
        assert!(node.texts() == before && node.drivers.take_controls().is_none(), "{profile}");
    }
}

#[test]
fn cpus_are_described_as_linux_does() {
    let node = Node::new(XEON);
    let cpuinfo = node.read("cpuinfo");
    let block = "processor\t: 73\nvendor_id\t: GenuineIntel\ncpu family\t: 6\nmodel\t\t: 85\n\
        model name\t: Intel(R) Xeon(R) Platinum 8260 CPU @ 2.40GHz\nstepping\t: 7\n\
        cpu MHz\t\t: 2400.000\nphysical id\t: 1\nsiblings\t: 48\ncore id\t\t: 1\ncpu cores\t: 24\n\
        flags\t\t: hwp hwp_epp";
    assert_eq!(cpuinfo.split("\n\n").nth(73), Some(block));
    node.shows(&[
        ("cpu/online", "0-95"),
        ("cpu/offline", ""),
        ("cpu/kernel_max", "8191"),
        ("cpu25/topology/thread_siblings_list", "25,73"),
        ("cpu25/topology/thread_siblings", "00000200,00000000,02000000"),
        ("cpu25/topology/core_siblings_list", "24-47,72-95"),
        ("cpu25/topology/core_siblings", "ffffff00,0000ffff,ff000000"),
    ]);
    Node::new("vm-no-powercap").shows(&[("cpu5/topology/core_siblings", "20")]);
}

#[test]
fn gpus_have_their_buses_cards_hwmons_and_tools() {
    let node = Node::new(MI300X);
    let link = |end| match &node.drivers.layout().entries[node.file(end).0 as usize].kind {
        Kind::Link(target) => target.as_str(),
        _ => "",
    };
    assert_eq!(link("class/drm/card0"), "../../devices/pci0000:02/0000:02:00.0/drm/card0");
    assert_eq!(link("class/drm/card2"), "../../devices/pci0000:11/0000:11:00.0/drm/card2");
    assert_eq!(link("class/hwmon/hwmon3"), "../../devices/pci0000:11/0000:11:00.0/hwmon/hwmon3");
    assert_eq!(link("hwmon3/device"), "../../../0000:11:00.0");
    assert_eq!([link("bin/rocm-smi"), link("lib")], ["../lib/fakesmi", "../lib"]);
    assert_eq!((node.find("bin/nvidia-smi"), node.find("dev/nvidiactl")), (None, None));
    node.shows(&[
        ("uevent", "DRIVER=ast\nPCI_CLASS=30000\nPCI_ID=1A03:0000\nPCI_SLOT_NAME=0000:02:00.0"),
        ("0000:11:00.0/class", "0x120000"),
        ("0000:11:00.0/device", "0x74a1"),
        ("hwmon10/name", "k10temp"),
        ("amdgpu/card8/perf_levels", "auto manual perf_determinism"),
    ]);
    let json = |end| node.read(end).parse::<serde_json::Value>().unwrap();
    assert_eq!(json("tools.json")["tools"]["amd-smi"]["variant"], "7.2");
    assert_eq!(json("tools.json")["tools"]["rocm-smi"]["requires"][0]["exit"], 127);
    assert_eq!([&json("hwemu.json")["node"], &json("hwemu.json")["profile"]], ["n-0", MI300X]);
}
