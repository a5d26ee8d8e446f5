//! Labels, the catalog, variables and classes.

use kwatt_formats::Variables;
use kwatt_model::{Bytes, Celsius, Cores, Labels, Span, Watts};
use kwatt_physics::{CpuModel, Facility, GpuModel, Hardware, Host, Rating, Thermal, ThrottleBand};

use super::{CATALOG, CLASSES, Pairs, assert_refused, labels, resolver};
use crate::Resolver;

const CPU: &str = "joulie.io/hw.cpu-model";
const GPU: &str = "joulie.io/hw.gpu-model";
const SOCKETS: &str = "joulie.io/hw.cpu-sockets";
const CORES: &str = "joulie.io/hw.cpu-cores";
const GPUS: &str = "joulie.io/hw.gpu-count";

fn host(variables: Pairs<'_>, stated: Pairs<'_>) -> Host {
    resolver(variables).unwrap().host("n", &labels(stated), &Labels::new()).unwrap()
}

fn hardware(variables: Pairs<'_>, stated: Pairs<'_>) -> Hardware {
    Hardware::clone(&host(variables, stated).hardware)
}

#[test]
fn no_labels_give_the_base_model() {
    let Host { node, hardware, .. } = host(&[], &[]);
    assert_eq!((&hardware.cpu, &hardware.gpu), (&CpuModel::default(), &GpuModel::default()));
    assert_eq!((node.cores, node.allocatable.memory), (Cores::whole(16), Bytes::UNLIMITED));
    assert_eq!((&*hardware.identity.class, &*node.gpu_offer.resource), ("default", ""));
    assert_eq!(hardware.identity.family, "cpu:unknown-cpu");
    assert!(hardware.identity.defaulted.cpu_peak && hardware.identity.defaulted.gpu_window);
}

#[test]
fn names_match_however_they_are_spelled() {
    let cases = [
        (CPU, "Intel(R) Xeon(R) Platinum 8260 CPU @ 2.40GHz", "+intel-xeon-platinum-8260"),
        (CPU, "Intel-R--Xeon-R--Platinum-8260-CPU---2.40GHz", "+intel-xeon-platinum-8260"),
        (CPU, "Intel® Xeon™ Gold 6530 @ 2100 MHz", "+intel-xeon-gold-6530"),
        ("feature.node.kubernetes.io/cpu-model.name", "amd epyc 9654", "+amd-epyc-9654"),
        (CPU, "AMD EPYC 9654P", ""),
        ("nvidia.com/gpu.product", "NVIDIA-H100-NVL-MIG-1g.12gb-SHARED", "+nvidia-h100-nvl"),
        ("nvidia.com/gpu.product", "NVIDIA-H100-80GB-HBM3-MIG-INVALID", "+nvidia-h100-sxm"),
        (GPU, "NVIDIA-L40S-SHARED", ""),
        ("beta.amd.com/gpu.product-name", "AMD_Instinct_MI300X_OAM", "+amd-instinct-mi300x"),
        ("gpu.intel.com/product", "Max_1550", "+intel-data-center-gpu-max-1550"),
    ];
    for (key, name, suffix) in cases {
        assert_eq!(hardware(&[], &[(key, name)]).identity.class, format!("default{suffix}"));
    }
    let first_stated =
        [(GPU, " "), ("joulie.io/gpu.product", "L40S"), ("amd.com/gpu.family", "AI")];
    assert_eq!(hardware(&[], &first_stated).identity.gpu_product, "NVIDIA_L40S");
}

#[test]
fn a_catalog_cpu_scales_with_its_sockets() {
    let curved = hardware(&[], &[(CPU, "AMD EPYC 9654"), (SOCKETS, "1")]);
    assert_eq!((curved.cpu.full_load(), curved.cpu.peak), (Watts(408.5), Watts(420.0)));
    assert_eq!(curved.cpu.rating, Rating::Tdp(Watts(360.0)));
    assert_eq!(curved.identity.cpu_curve_source, "specpower");

    let analytic = hardware(&[], &[(CPU, "AMD EPYC 9534"), (SOCKETS, "4")]);
    assert_eq!(analytic.cpu.peak, Watts(1_120.0));
    assert_eq!(analytic.cpu.thermal, Thermal::for_cpu(Watts(1_120.0)));
    assert_eq!(analytic.identity.cpu_proxy_from, "AMD_EPYC_9654");
    assert!(!analytic.identity.defaulted.cpu_peak);

    let unknown = hardware(&[], &[(CPU, "Z80"), (SOCKETS, "4")]);
    assert_eq!((&unknown.cpu, &*unknown.identity.family), (&CpuModel::default(), "cpu:Z80"));
}

#[test]
fn a_class_beats_a_variable_beats_the_catalog() {
    let classes = "
Classes:
  - name: seven
    matchLabels: {rack: 07}
    model:
      PMAXW: 900
      noSuchKey: 1
      gpu: {count: 2, product: mine, maxWattsPerGpu: 150}
  - {name: rest, model: {baseIdleW: 1, cpuSocketCapMaxW: 0}}
";
    let variables =
        [(CLASSES, classes), ("SIM_P_MAX_W", "700"), ("SIM_CPU_SOCKET_CAP_MAX_W", "99")];
    let on_rack = |rack, gpus| {
        hardware(
            &variables,
            &[("rack", rack), (CPU, "Xeon Gold 6530"), (GPU, "L40S"), (GPUS, gpus)],
        )
    };
    let Hardware { cpu, gpu, gpu_count, identity, .. } = on_rack("07", "");
    assert_eq!((cpu.idle, cpu.peak, gpu_count), (Watts(80.0), Watts(900.0), 2));
    assert_eq!(cpu.rating, Rating::Tdp(Watts(198.0)));
    assert_eq!([gpu.peak, gpu.cap.min, gpu.cap.max, gpu.cap.initial], [Watts(150.0); 4]);
    assert_eq!(identity.gpu_product, "NVIDIA_L40S");
    assert_eq!(on_rack("07", "8").gpu_count, 8);

    let Hardware { cpu, gpu, .. } = on_rack("7", "");
    assert_eq!((cpu.idle, cpu.peak, gpu.peak), (Watts(1.0), Watts(700.0), Watts(350.0)));
    assert_eq!(cpu.rating, Rating::Tdp(Watts(540.0)));
}

#[test]
fn the_curve_of_a_class_is_taken_as_it_is() {
    let classes = "classes: [{name: c, model: {cpuPowerCurve: [{loadPct: 50, powerW: 9}]}}]";
    let hardware = hardware(&[(CLASSES, classes)], &[(CPU, "AMD EPYC 9654"), (SOCKETS, "4")]);
    assert_eq!((hardware.cpu.curve[0].load, hardware.cpu.full_load()), (0.5, Watts(9.0)));
    assert_eq!(hardware.identity.cpu_curve_source, "");
}

#[test]
fn the_lags_of_the_mi300x_are_only_defaults() {
    let lags = |variables| {
        let gpu = hardware(variables, &[(GPU, "MI300X")]).gpu;
        (gpu.cap.settling, gpu.window)
    };
    assert_eq!(lags(&[]), (Span::from_millis(350), Span::ZERO));
    let set = [("SIM_GPU_CAP_APPLY_TAU_MS", "0"), ("SIM_GPU_TELEMETRY_WINDOW_MS", "0.5")];
    assert_eq!(lags(&set), (Span::ZERO, Span::from_micros(500)));
}

#[test]
fn one_end_of_a_throttle_band_brings_the_other() {
    let variables = [
        ("SIM_CPU_THERMAL_THROTTLE_START_C", "70"),
        ("SIM_GPU_THERMAL_THROTTLE_START_C", "0"),
        ("SIM_GPU_WATTS_PER_DELTA_C", "3"),
    ];
    let Hardware { cpu, gpu, .. } = hardware(&variables, &[]);
    let band = ThrottleBand { start: Celsius(70.0), full: Celsius(97.0) };
    assert_eq!((cpu.thermal.throttle, gpu.thermal.throttle), (Some(band), None));
    assert_eq!(gpu.thermal.watts_per_degree, 3.0);
}

#[test]
fn a_malformed_count_falls_back_but_a_huge_one_is_refused() {
    for text in ["many", "0", "-4", "NaN", "inf"] {
        let stated = [(CPU, "AMD EPYC 9534"), (CORES, text), (SOCKETS, text), (GPUS, text)];
        let Host { node, hardware, .. } = host(&[("SIM_GPU_COUNT", "3")], &stated);
        assert_eq!((node.cores.floor(), hardware.cpu.sockets, hardware.gpu_count), (16, 2, 3));
    }
    assert_eq!(host(&[], &[(CORES, "2.5")]).node.cores, Cores::from_millis(2_500));
    let huge = resolver(&[]).unwrap().host("n", &labels(&[(GPUS, "9999999999")]), &Labels::new());
    assert_refused(huge, "node n: joulie.io/hw.gpu-count is \"9999999999\", expected");
}

#[test]
fn the_resource_follows_the_vendor() {
    let cases = [
        ((GPU, "Mystery"), "nvidia.com/gpu"),
        ((GPU, "W7900"), "amd.com/gpu"),
        (("amd.com/gpu.family", "AI"), "amd.com/gpu"),
        ((GPU, "Flex_170"), "gpu.intel.com/i915"),
    ];
    for (model, resource) in cases {
        assert_eq!(host(&[], &[model, (GPUS, "1")]).node.gpu_offer.resource, resource);
    }
}

#[test]
fn a_catalog_file_replaces_the_built_in_one() {
    let catalog = "catalogVersion: v1\ngpuModels: {T4: {official: {maxBoardPowerW: 70}}}";
    let stated = [(CPU, "AMD EPYC 9654"), (SOCKETS, "1"), (GPU, "t4")];
    let Hardware { cpu, gpu, .. } = hardware(&[(CATALOG, catalog)], &stated);
    assert_eq!((cpu, gpu.cap.min, gpu.peak), (CpuModel::default(), Watts(35.0), Watts(70.0)));
}

#[test]
fn variables_give_the_room_and_the_selector() {
    let resolver = resolver(&[
        ("SIM_FACILITY_AMBIENT_TEMP_C", "-3"),
        ("SIM_FACILITY_TEMP_PERIOD_H", "0.5"),
        ("SIM_NODE_SELECTOR", "type in (kwok)"),
    ]);
    let resolver = resolver.unwrap();
    let (mean, period) = (Celsius(-3.0), Span::from_secs(1_800));
    assert_eq!(resolver.facility(), Facility { mean, period, ..Facility::default() });
    assert!(resolver.selects(&labels(&[("type", "kwok")])) && !resolver.selects(&Labels::new()));
}

#[test]
fn bad_settings_are_named() {
    let curve = "classes:\n- name: a\n  model:\n    cpuPowerCurve:\n    - {loadPct: 0, powerW: 9}\n    \
                 - {loadPct: 9, powerW: 8}";
    let twins = "catalogVersion: v1\ncpuModels:\n  A: {official: {tdpW: 1}}\n  \
                 B: {aliases: [a], official: {tdpW: 1}}";
    let cases = [
        ("SIM_ALPHA_UTIL", "0", "SIM_ALPHA_UTIL is \"0\", expected a number from"),
        ("SIM_GPU_COUNT", "1.5", "expected a whole number from 0 to 1024"),
        ("SIM_BASE_IDLE_W", "500", "SIM_BASE_IDLE_W is 500, expected at most SIM_P_MAX_W"),
        ("SIM_GPU_THERMAL_THROTTLE_FULL_C", "80", "SIM_GPU_THERMAL_THROTTLE_START_C is 82"),
        ("SIM_FACILITY_TEMP_PERIOD_H", "-1", "SIM_FACILITY_TEMP_PERIOD_H is \"-1\""),
        ("SIM_NODE_SELECTOR", "a in (", "SIM_NODE_SELECTOR is"),
        (CLASSES, "clases: []", ":1: classes is missing"),
        (CLASSES, "classes:\n- model: {}", ":2: classes[0].name is missing"),
        (CLASSES, "classes:\n- name: a\n  model: {gpu: 4}", ":3: classes[0].model.gpu is \"4\""),
        (CLASSES, "classes:\n- name: a\n  model: {pMaxW: .inf}", ":3: classes[0].model.pMaxW is"),
        (CLASSES, "classes:\n- name: a\n  model:\n    fMaxMHz: 9", ":4: classes[0].model.fMaxMHz"),
        (CLASSES, curve, ":6: classes[0].model.cpuPowerCurve[1].powerW is \"8\""),
        (CATALOG, "cpuModels: {}", "catalogVersion is missing, expected v1"),
        (CATALOG, "catalogVersion: v1\ngpuModels:\n  X: {}", ":3: gpuModels.X.official.maxBoard"),
        (CATALOG, twins, ":4: cpuModels.B shares the name \"a\""),
    ];
    for (name, value, words) in cases {
        assert_refused(resolver(&[(name, value)]), words);
    }
    for name in [CLASSES, CATALOG, "SIM_PROFILES_DIR"] {
        let directory = tempfile::tempdir().unwrap();
        let absent = directory.path().join("absent").display().to_string();
        let result = Resolver::from_variables(&Variables::from_iter([(name, &absent)]));
        assert_refused(result, &format!("{name}: {absent}"));
    }
}

#[test]
fn uniform_nodes_sort_by_number_and_share_their_hardware() {
    let resolver = resolver(&[]).unwrap();
    let hosts =
        std::thread::scope(|scope| scope.spawn(|| resolver.uniform(11, Some(4), None)).join());
    let hosts = hosts.unwrap().unwrap();
    assert_eq!((&*hosts[0].node.name, &*hosts[10].node.name), ("node-00", "node-10"));
    assert_eq!([hosts[3].node.cores, hosts[3].node.allocatable.cores], [Cores::whole(4); 2]);
    assert!(std::sync::Arc::ptr_eq(&hosts[0].hardware, &hosts[10].hardware));
    assert_refused(resolver.uniform(0, None, None), "the number of nodes is \"0\"");
    assert_refused(resolver.uniform(u32::MAX, None, None), "from 1 to 250000");
    assert_refused(resolver.uniform(1, Some(0), None), "the number of cores is \"0\"");
    assert_refused(resolver.uniform(1, None, Some("parts/host")), "one of amd-epyc-2s-energy-only");
}
