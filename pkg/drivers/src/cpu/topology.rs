//! Which CPUs there are: `cpuinfo`, and their folders in sysfs.

use std::collections::HashMap;
use std::hash::Hash;

use kwatt_hardware::devices::{Cpu, Place};

use super::CPUS;
use crate::Device;
use crate::blueprint::Register;
use crate::builder::Builder;

const USUAL_NR_CPUS: usize = 8_192;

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
        // Without it, `lscpu` sees no more CPUs than the real kernel is built for.
        .fixed("kernel_max", USUAL_NR_CPUS.max(places.len()) - 1)
        .fixed("online", &all)
        .fixed("offline", "")
        .fixed("present", &all)
        .fixed("possible", &all);
    let cores = grouped(places, |place| (place.socket, place.core));
    let packages = grouped(places, |place| place.socket);
    let written = |cpus: &[usize]| (cpu_list(cpus), cpu_mask(cpus, places.len()));
    let packages: HashMap<_, _> = packages.iter().map(|(key, cpus)| (key, written(cpus))).collect();
    let folder_of = |cpu: usize| format!("{CPUS}/cpu{cpu}/topology");
    for (number, place) in places.iter().enumerate() {
        let threads = &cores[&(place.socket, place.core)];
        // The threads of a core have the same files, and each one more slows the start.
        if number != threads[0] {
            tree.link(&folder_of(number), &folder_of(threads[0]));
            continue;
        }
        let (core, package) = (written(threads), &packages[&place.socket]);
        tree.folder(&folder_of(number), Device::Cpu(place.socket as usize))
            .fixed("physical_package_id", place.socket)
            .fixed("die_id", place.die)
            .fixed("core_id", place.core)
            .fixed("thread_siblings_list", core.0)
            .fixed("thread_siblings", core.1)
            .fixed("core_siblings_list", &package.0)
            .fixed("core_siblings", &package.1);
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

/// Some of `count` CPUs in the kernel's mask format: `0f,00000003`.
fn cpu_mask(cpus: &[usize], count: usize) -> String {
    let mut words = vec![0_u32; count.div_ceil(32)];
    cpus.iter().for_each(|cpu| words[cpu / 32] |= 1 << (cpu % 32));
    let words = words.iter().enumerate().rev().map(|(place, word)| {
        let digits = (count - 32 * place).min(32).div_ceil(4);
        format!("{word:0digits$x}")
    });
    words.collect::<Vec<_>>().join(",")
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
