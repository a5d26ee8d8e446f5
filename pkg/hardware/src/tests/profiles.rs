//! The built-in profiles, and the format.

use std::path::Path;

use kwatt_formats::InputError;
use kwatt_model::{Bytes, Cores, Span, Watts};
use kwatt_physics::{Host, Rating};

use super::{CATALOG, Pairs, assert_refused, resolver};

fn built_in(variables: Pairs<'_>, name: &str) -> Result<Host, InputError> {
    Ok(resolver(variables)?.uniform(1, None, Some(name))?.remove(0))
}

/// The profile `mine`, from a folder of these files.
pub(super) fn added(files: Pairs<'_>) -> Result<Host, InputError> {
    let directory = tempfile::tempdir().unwrap();
    for (file, body) in files {
        let name = file.split('.').next().unwrap();
        let text = format!("schemaVersion: 1\nname: {name}\n{body}");
        std::fs::write(directory.path().join(file), text).unwrap();
    }
    built_in(&[("SIM_PROFILES_DIR", directory.path().to_str().unwrap())], "mine")
}

#[test]
fn every_shipped_profile_loads_with_its_figures() {
    // Logical CPUs; watts of the CPUs idle, at full load and at the cap, and of the platform;
    // whether the cap is a writable PL1. GPUs; their idle watts, and lowest, first and highest cap.
    let none = (0, [0.0; 4]);
    let xeon_8260 = (96, [80.0, 330.0, 330.0, 16.0], true);
    let xeon_6530 = (128, [100.0, 540.0, 540.0, 16.0], true);
    let epyc_9654 = (384, [128.0, 817.0, 817.0, 16.0], false);
    let epyc_9534 = (256, [80.0, 560.0, 560.0, 16.0], false);
    let table = [
        ("intel-xeon-2s-rapl", xeon_8260, none),
        ("intel-xeon-6530-2s-rapl", xeon_6530, none),
        ("intel-xeon-2s-psys", (128, [80.0, 540.0, 540.0, 31.0], true), none),
        ("intel-xeon-2s-multidie", (224, [160.0, 800.0, 800.0, 32.0], true), none),
        ("intel-xeon6-2s-no-powercap", (344, [100.0, 700.0, 700.0, 16.0], false), none),
        ("intel-xeon6-2s-tpmi", (344, [100.0, 700.0, 700.0, 36.0], true), none),
        ("amd-epyc-2s-energy-only", epyc_9654, none),
        ("amd-epyc-9534-2s-energy-only", epyc_9534, none),
        ("amd-epyc-2s-hsmp", (384, [90.0, 800.0, 800.0, 16.0], false), none),
        ("nvidia-h100-nvl-8gpu", xeon_8260, (8, [58.6, 200.0, 400.0, 400.0])),
        ("nvidia-h100-sxm-8gpu", xeon_8260, (8, [69.6, 200.0, 400.0, 700.0])),
        ("nvidia-h100-sxm-4gpu", xeon_6530, (4, [69.6, 200.0, 700.0, 700.0])),
        ("nvidia-l40s-4gpu", epyc_9534, (4, [36.3, 100.0, 350.0, 350.0])),
        ("amd-instinct-mi300x-8gpu", epyc_9654, (8, [120.0, 1.0, 750.0, 750.0])),
        ("amd-radeon-pro-w7900-4gpu", epyc_9534, (4, [10.8, 241.0, 241.0, 241.0])),
        ("intel-flex-170-4gpu", xeon_6530, (4, [30.0, 40.0, 150.0, 150.0])),
    ];
    for (name, cpus, gpus) in table {
        let Host { node, hardware, .. } = built_in(&[], name).unwrap();
        let (cpu, gpu) = (&hardware.cpu, &hardware.gpu);
        let watts = [cpu.idle, cpu.full_load(), cpu.cap.max, hardware.platform].map(|w| w.0);
        assert_eq!((node.cores.floor(), watts, cpu.rating == Rating::PowerLimit), cpus, "{name}");
        assert_eq!((cpu.cap.initial, hardware.gpu_count), (cpu.cap.max, gpus.0), "{name}");
        assert_eq!(hardware.identity.class, format!("profile:{name}"));
        if gpus != none {
            assert_eq!([gpu.idle, gpu.cap.min, gpu.cap.initial, gpu.cap.max].map(|w| w.0), gpus.1);
            assert!(gpu.heeds_sensitivity && gpu.peak == gpu.cap.max, "{name}");
        }
    }
    assert_refused(built_in(&[], "vm-no-powercap"), "expected a profile that gives the power");
    let files = Path::new(env!("CARGO_MANIFEST_DIR")).join("data/profiles").read_dir().unwrap();
    assert_eq!(
        files.filter(|file| file.as_ref().unwrap().path().is_file()).count(),
        table.len() + 1
    );
}

#[test]
fn a_profile_gives_capacity_clocks_and_labels() {
    let Host { node, hardware, .. } = built_in(&[], "nvidia-h100-nvl-8gpu").unwrap();
    assert_eq!(node.allocatable.cores, Cores::whole(95));
    assert_eq!(node.allocatable.memory, Bytes::new(791_917_286 * 1_024 - (4 << 30)));
    let cpu = &hardware.cpu;
    assert_eq!([cpu.min_mhz, cpu.knee_mhz, cpu.max_mhz], [1_000.0, 2_730.0, 3_900.0]);
    assert_eq!((cpu.cap.settling, cpu.floor), (Span::from_micros(999_424), Watts::ZERO));
    assert_eq!(hardware.identity.family, "gpu:NVIDIA_H100_NVL");
    for (key, value) in [
        ("feature.node.kubernetes.io/pci-0300_102b.present", "true"),
        ("feature.node.kubernetes.io/pci-0302_10de.present", "true"),
        ("feature.node.kubernetes.io/cpu-model.id", "85"),
        ("kubernetes.io/arch", "amd64"),
        ("nvidia.com/gpu.product", "NVIDIA-H100-NVL"),
        ("nvidia.com/gpu.compute.minor", "0"),
        ("nvidia.com/gpu.memory", "95830"),
    ] {
        assert_eq!(node.labels[key], value);
    }
}

#[test]
fn the_environment_fills_only_what_a_profile_leaves_open() {
    let variables = [
        (CATALOG, "catalogVersion: v1"),
        ("SIM_DVFS_RAMP_MS", "1"),
        ("SIM_GPU_COUNT", "2"),
        ("SIM_CPU_THERMAL_THROTTLE_START_C", "50"),
        ("SIM_CPU_TELEMETRY_WINDOW_MS", "7"),
    ];
    let hardware = built_in(&variables, "amd-epyc-2s-energy-only").unwrap().hardware;
    let cpu = &hardware.cpu;
    assert_eq!((cpu.ramp, cpu.window), (Span::from_millis(500), Span::from_millis(7)));
    assert_eq!(
        (cpu.full_load(), cpu.thermal.throttle, hardware.gpu_count),
        (Watts(817.0), None, 0)
    );
}

#[test]
fn extending_merges_mappings_and_replaces_the_rest() {
    let middle = "
extends: nvidia-l40s-4gpu
sources: {lab: {kind: measured, ref: our lab}}
node: {labels: {cpu: {values: {kernel: 6.10, src: literal}}}}
physics: {src: 'measured:lab#run 3', gpu: {speed: 2, naturalMaxW: 320}}
";
    let mine = "
extends: middle
cpufreq: null
cpu: {cpuMHz: {v: 2000, src: measured:lab}}
physics: {rapl: {floorW: {v: 5, src: assumed:a guess}}}
";
    let files = [("mine.yaml", mine), ("middle.yaml", middle), ("notes.txt", "{")];
    let Host { node, hardware, .. } = added(&files).unwrap();
    assert_eq!((&*node.labels["kernel"], &*node.labels["src"]), ("6.10", "literal"));
    assert!(!node.labels.contains_key("feature.node.kubernetes.io/cpu-model.id"));
    assert!(node.labels.contains_key("kubernetes.io/os"));
    let (cpu, gpu) = (&hardware.cpu, &hardware.gpu);
    assert_eq!((gpu.speed, gpu.peak, gpu.idle), (2.0, Watts(320.0), Watts(36.3)));
    assert_eq!((cpu.min_mhz, cpu.max_mhz, cpu.floor), (700.0, 2_000.0, Watts(10.0)));
}

#[test]
fn a_profile_in_the_full_format_loads() {
    let host = added(&[("mine.yaml", include_str!("full-profile.yaml"))]).unwrap();
    let (cpu, gpu) = (&host.hardware.cpu, &host.hardware.gpu);
    assert_eq!((cpu.cap.initial, cpu.cap.max), (Watts(240.0), Watts(300.0)));
    assert_eq!((cpu.rating, cpu.cap.settling), (Rating::Unrated, Span::from_secs(2)));
    assert_eq!((gpu.cap.initial, host.hardware.platform), (Watts(250.0), Watts(22.0)));
    assert_eq!(
        (&*host.node.gpu_offer.resource, host.node.allocatable.gpus),
        ("gpu.intel.com/xe", 2)
    );
}

#[test]
fn a_bad_profile_is_shown_in_its_place() {
    let cases = [
        ("cpu: {socket: 2}", "mine.yaml:4: cpu.socket is an unknown key, expected one of"),
        ("cpu: {sockets: 4}", "mine.yaml:4: cpu.sockets has no source"),
        ("cpu: {sockets: {v: 4, src: assumed}}", "cpu.sockets.src is \"assumed\", expected"),
        ("cpu: {sockets: {v: 4, src: measured:lab}}", "expected the id of an entry of sources"),
        ("cpu: {sockets: {v: 4, source: x}}", "cpu.sockets.source is an unknown key"),
        ("cpu: {sockets: 0, src: assumed:x}", "mine.yaml:4: cpu.sockets is \"0\""),
        ("cpu: {sockets: 1000, src: assumed:x}", "cpu has 128000 CPUs"),
        ("cpufreq: {boostScope: local}", "cpufreq.boostScope is \"local\""),
        ("cpufreq: {cpuinfoMinKHz: 9000000, src: assumed:x}", "mine.yaml:4: cpufreq.cpuinfoMinKHz"),
        ("node: {reserved: {cpu: 256}}", "mine.yaml:4: node.reserved.cpu is \"256\""),
        ("node: {taints: [{key: a, effect: Never}]}", "node.taints[0].effect is \"Never\""),
        ("physics: {cpu: {model: catalog-curve}}", "expected a CPU with a curve"),
        ("physics: {cpu: {maxPkgW: 9}, src: assumed:x}", "expected at least idlePkgW, 40 W"),
        ("gpus: {limits: {currentW: 9, src: assumed:x}}", "expected a number from 100 to 350"),
        ("gpus: {exposure: mig-single}", "mine.yaml:4: gpus.exposure needs MIG"),
    ];
    for (line, words) in cases {
        assert_refused(
            added(&[("mine.yaml", &format!("extends: nvidia-l40s-4gpu\n{line}"))]),
            words,
        );
    }
}

#[test]
fn a_bad_folder_is_refused_even_if_the_profile_goes_unused() {
    let cases: [(Pairs<'_>, _); 6] = [
        (&[("a.yaml", "extends: b"), ("b.yaml", "extends: a")], "cycle: a -> b -> a"),
        (&[("a.yaml", "extends: nope")], "a.yaml:3: extends is \"nope\", expected one of"),
        (&[("a.yaml", "")], "a.yaml:1: cpu.sockets is missing"),
        (&[("a.yml", "")], "a.yml: a profile's file name must end in .yaml"),
        (&[("A.yaml", "")], "A.yaml: a profile's name may have only"),
        (&[("vm-no-powercap.yaml", "")], "a built-in profile has this name"),
    ];
    for (files, words) in cases {
        assert_refused(added(files), words);
    }
}
