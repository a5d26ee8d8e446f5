//! Which CPUs there are: `cpuinfo`, and their folders in sysfs.

use std::collections::HashMap;
use std::hash::Hash;

use kwatt_hardware::devices::{Cpu, Place};

use super::CPUS;
use crate::Device;
use crate::blueprint::Register;
use crate::builder::Builder;

pub(crate) fn lay_out(tree: &mut Builder, cpu: &Cpu, places: &[Place]) {
    let described =
        || (0..).zip(places).map(|(number, place)| block(cpu, number, *place)).collect();
    tree.folder("", Device::Host)
        .verbatim("cpuinfo", cpu.cpuinfo.clone().unwrap_or_else(described));
    tree.folder("proc", Device::Host).counter("stat", Register::Stat);
    // A container runtime mounts there, even if this is the container's /sys.
    tree.folder("sys/fs/cgroup", Device::Host);
    let all = cpu_list(&(0..places.len()).collect::<Vec<_>>());
    tree.folder(CPUS, Device::Host)
        .fixed("online", &all)
        .fixed("offline", "")
        .fixed("present", &all)
        .fixed("possible", &all);
    let cores = grouped(places, |place| (place.socket, place.core));
    let packages = grouped(places, |place| place.socket);
    let packages: HashMap<_, _> =
        packages.iter().map(|(key, cpus)| (key, cpu_list(cpus))).collect();
    for (number, place) in places.iter().enumerate() {
        tree.folder(&format!("{CPUS}/cpu{number}/topology"), Device::Cpu(place.socket as usize))
            .fixed("physical_package_id", place.socket)
            .fixed("die_id", place.die)
            .fixed("core_id", place.core)
            .fixed("thread_siblings_list", cpu_list(&cores[&(place.socket, place.core)]))
            .fixed("core_siblings_list", &packages[&place.socket]);
    }
}

/// The numbers of the CPUs that agree in a `key`, rising.
pub(super) fn grouped<K: Hash + Eq>(
    places: &[Place],
    key: fn(&Place) -> K,
) -> HashMap<K, Vec<usize>> {
    let mut groups = HashMap::<_, Vec<_>>::new();
    for (number, place) in places.iter().enumerate() {
        groups.entry(key(place)).or_default().push(number);
    }
    groups
}

/// Rising numbers in the kernel's list format: `0-23,48-71`.
fn cpu_list(cpus: &[usize]) -> String {
    let runs = cpus.chunk_by(|a, b| a + 1 == *b).map(|run| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    });
    runs.collect::<Vec<_>>().join(",")
}

/// One CPU's part of `cpuinfo`.
fn block(cpu: &Cpu, number: u32, place: Place) -> String {
    let fields = [
        ("processor", number.to_string()),
        ("vendor_id", cpu.vendor_id.clone()),
        ("cpu family", cpu.family.to_string()),
        ("model\t", cpu.model.to_string()),
        ("model name", cpu.model_name.clone()),
        ("stepping", cpu.stepping.to_string()),
        ("cpu MHz\t", format!("{:.3}", cpu.mhz)),
        ("physical id", place.socket.to_string()),
        ("siblings", cpu.per_socket().to_string()),
        ("core id\t", place.core.to_string()),
        ("cpu cores", cpu.cores.to_string()),
    ];
    let flags = (!cpu.flags.is_empty()).then(|| ("flags\t", cpu.flags.join(" ")));
    let lines = fields.into_iter().chain(flags).map(|(key, value)| format!("{key}\t: {value}\n"));
    lines.collect::<String>() + "\n"
}
