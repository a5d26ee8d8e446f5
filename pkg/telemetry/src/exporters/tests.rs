use kwatt_model::{Joules, Watts};

use super::*;
use crate::{RaplZone, testing};

const PACKAGE: usize = 0;
const GPU: usize = 2;

/// One exporter, and the sample node moving on in time.
struct Rig {
    name: &'static str,
    exporters: Exporters,
    snapshot: Snapshot,
}

impl Rig {
    fn new(name: &'static str, more: &[(&str, &str)], change: impl FnOnce(&mut Node)) -> Self {
        let variables = more.iter().copied().chain([("SIM_EXPORTERS", name)]).collect();
        let exporters = Exporters::from_variables(&variables).unwrap();
        let mut rig = Self { name, exporters, snapshot: testing::snapshot() };
        change(&mut rig.snapshot.nodes[0]);
        rig.pass(0);
        rig
    }

    fn set(&mut self, part: usize, watts: f64, utilization: f64) -> &mut Component {
        let part = &mut self.snapshot.nodes[0].components[part];
        (part.power, part.utilization) = (Watts(watts), utilization);
        part
    }

    fn pass(&mut self, seconds: i64) {
        let (span, node) = (Span::from_secs(seconds), &mut self.snapshot.nodes[0]);
        self.snapshot.time = self.snapshot.time + span;
        node.host.energy += node.host.other * span;
        for part in &mut node.components {
            part.energy += part.power * span;
            node.host.energy += part.power * span;
        }
        for (zone, part) in node.rapl_zones.iter_mut().zip(&node.components[..GPU]) {
            zone.energy = part.energy;
        }
        self.exporters.observe(Arc::new(self.snapshot.clone()));
    }

    fn page(&self) -> String {
        self.exporters.page(self.name).unwrap()
    }

    /// The values of a name's samples that have this text among their labels, rounded.
    fn values(&self, name: &str, label: &str) -> Vec<i64> {
        let (page, start) = (self.page(), format!("{name}{{"));
        let lines = page.lines().filter(|line| line.starts_with(&start) && line.contains(label));
        let values = lines.map(|line| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap());
        values.map(|value| value.round() as i64).collect()
    }

    /// Dynamic, then idle.
    fn modes(&self, family: &str) -> Vec<i64> {
        self.values(&format!("kepler_node_{family}_joules_total"), "")
    }
}

#[test]
fn only_the_named_exporters_are_served_and_bad_variables_are_named() {
    let read =
        |name: &str, value: &str| Exporters::from_variables(&Variables::from_iter([(name, value)]));
    let exporters = read("SIM_EXPORTERS", "kepler-0.7, dcgm-4.8.4,").unwrap();
    assert_eq!(exporters.page("dcgm-4.8.4").as_deref(), Some(""));
    assert_eq!(exporters.page("kepler-0.12"), None);
    for name in ["SIM_EXPORTERS", "SIM_KEPLER012_GPU", "SIM_DCGM_HOSTNAME_LABEL"] {
        let error = read(name, "kepler").unwrap_err().to_string();
        assert!(error.contains(&format!(r#"{name} is "kepler""#)), "{error}");
    }
}

#[test]
fn kepler_07_takes_the_lightest_interval_for_idle() {
    let mut rig = Rig::new("kepler-0.7", &[], |_| {});
    assert_eq!(rig.modes("package"), [0]);
    rig.pass(2);
    assert_eq!(rig.modes("package"), [0, 200]);
    rig.set(PACKAGE, 40.0, 0.0);
    rig.pass(1);
    rig.set(PACKAGE, 160.0, 1.0);
    rig.pass(10);
    assert_eq!(rig.modes("package"), [1_200, 640]);
    assert_eq!(rig.modes("other"), [0, 260]);
    assert_eq!(rig.modes("core"), [0]);
    let gpu =
        r#"kepler_node_gpu_joules_total{instance="n",mode="idle",package="0",source="NVML"} 3900"#;
    assert!(rig.page().contains(gpu), "{}", rig.page());

    // A cap below the baseline, under full load.
    rig.set(PACKAGE, 30.0, 1.0);
    rig.pass(5);
    assert_eq!(rig.modes("package"), [1_200, 840]);
    assert_eq!(rig.values("joulie_sim_kepler07_idle_excess_joules_total", "package"), [50]);
}

#[test]
fn kepler_07_stands_still_with_the_counter_of_a_package() {
    let mut rig = Rig::new("kepler-0.7", &[], |_| {});
    rig.pass(2);
    rig.snapshot.time = rig.snapshot.time + Span::from_secs(1);
    rig.snapshot.nodes[0].components[PACKAGE].energy += Joules(100.0);
    rig.exporters.observe(Arc::new(rig.snapshot.clone()));
    assert_eq!(rig.modes("package"), [0, 200]);
}

#[test]
fn keplers_pages_do_not_depend_on_how_often_they_are_fed_or_read() {
    for name in ["kepler-0.7", "kepler-0.12"] {
        let [mut often, mut once] = [(); 2].map(|()| Rig::new(name, &[], |_| {}));
        for seconds in [1, 0, 0, 4, 2, 0] {
            often.pass(seconds);
            often.page();
        }
        once.pass(7);
        assert_eq!(often.page(), once.page());
    }
}

#[test]
fn kepler_012_splits_each_zone_by_utilization() {
    let mut rig = Rig::new("kepler-0.12", &[], |node| {
        let second = RaplZone { name: "package-1".into(), energy: Joules(5.0), ..<_>::default() };
        node.rapl_zones.push(second);
    });
    let package = r#"{node_name="n",path="aggregated-package",zone="package"}"#;
    assert_eq!(rig.values("kepler_node_cpu_watts", package), [0]);
    rig.set(PACKAGE, 120.0, 0.75);
    rig.pass(2);
    let of_package = |figure| rig.values(&format!("kepler_node_cpu_{figure}"), package)[0];
    assert_eq!(["watts", "active_watts", "idle_watts"].map(of_package), [120, 90, 30]);
    let counters = ["joules_total", "active_joules_total", "idle_joules_total"];
    assert_eq!(counters.map(of_package), [1_245, 180, 60]);
    assert_eq!(rig.values("kepler_node_cpu_watts", "/host/sys/class/powercap/intel-rapl:0:0"), [8]);
    assert!(!rig.page().contains("gpu"));
}

#[test]
fn kepler_012_learns_a_gpus_idle_power_when_it_has_no_work() {
    let mut rig = Rig::new("kepler-0.12", &[("SIM_KEPLER012_GPU", "true")], |_| {});
    assert_eq!(rig.values("kepler_node_gpu_idle_watts", r#"vendor="nvidia""#), [0]);
    for (watts, utilization) in [(60.0, 0.0), (70.0, 0.0), (400.0, 1.0)] {
        rig.set(GPU, watts, utilization);
        rig.pass(1);
    }
    let figures = ["active_watts", "idle_watts", "joules_total", "idle_joules_total"];
    let of_gpu = |figure| rig.values(&format!("kepler_node_gpu_{figure}"), "")[0];
    assert_eq!(figures.map(of_gpu), [340, 60, 1_530, 180]);
}

#[test]
fn keplers_skip_a_node_without_package_energy() {
    for name in ["kepler-0.7", "kepler-0.12"] {
        assert_eq!(
            Rig::new(name, &[], |node| node.components[PACKAGE].measured = false).page(),
            ""
        );
    }
}

#[test]
fn dcgm_shows_the_devices_own_counter_and_escapes_its_labels() {
    let rig = Rig::new("dcgm-4.8.4", &[("SIM_DCGM_HOSTNAME_LABEL", "Hostname")], |node| {
        node.components[GPU].name = "a \"b\"\\\n".into();
        node.components[GPU].device_energy = Some(Joules(1.2345));
    });
    let expected = concat!(
        "# TYPE DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION counter\n",
        r#"DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION{gpu="0",UUID="GPU-1",pci_bus_id="00000000:10:00.0","#,
        r#"device="nvidia0",modelName="a \"b\"\\\n",Hostname="n",DCGM_FI_DRIVER_VERSION="590.48.01"}"#,
        " 1234\n",
    );
    assert!(rig.page().contains(expected), "{}", rig.page());
    assert_eq!(rig.values("DCGM_FI_DEV_GPU_UTIL", ""), [50]);
}

#[test]
fn a_lost_gpu_leaves_every_page() {
    for name in ["kepler-0.7", "kepler-0.12", "dcgm-4.8.4"] {
        let mut rig = Rig::new(name, &[("SIM_KEPLER012_GPU", "true")], |_| {});
        assert!(rig.page().contains("gpu"));
        rig.set(GPU, 60.0, 0.0).lost = true;
        rig.pass(1);
        assert!(!rig.page().contains("gpu"), "{}", rig.page());
    }
}

#[test]
fn amds_exporter_shows_its_own_gpus_and_omits_zero_power() {
    assert_eq!(Rig::new("amd-dme-1.5.2", &[], |_| {}).page(), "");
    let mut rig = Rig::new("amd-dme-1.5.2", &[], |node| node.components[GPU].vendor = "AMD".into());
    // What `printf n/gpu0 | sha256sum` begins with.
    assert_eq!(rig.values("gpu_package_power", r#"serial_number="CCB742CD39D36011""#), [300]);
    assert_eq!(rig.values("gpu_energy_consumed", ""), [1_000_000_000]);
    rig.set(GPU, 0.0, 0.0);
    rig.pass(1);
    assert!(!rig.page().contains("power"));
    assert_eq!(rig.values("gpu_gfx_activity", ""), [0]);
}
