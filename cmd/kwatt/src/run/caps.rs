//! `--cpu-cap` and `--gpu-cap`, held against what the hardware allows.

use std::collections::BTreeSet;
use std::sync::Arc;

use kwatt_engine::Caps;
use kwatt_physics::{Hardware, Host};

/// Tells of caps that will not be what the user asked for.
pub(super) fn warnings(hosts: &[Host], caps: Caps) -> BTreeSet<String> {
    let mut warnings = BTreeSet::new();
    for alike in hosts.chunk_by(|a, b| Arc::ptr_eq(&a.hardware, &b.hardware)) {
        let Hardware { cpu, gpu, gpu_count, identity, .. } = &*alike[0].hardware;
        let on_cpu =
            caps.cpu.map(|cap| ("--cpu-cap", cap, cap.asked_of_cpu(cpu), cap.for_cpu(cpu)));
        let on_gpu =
            caps.gpu.map(|cap| ("--gpu-cap", cap, cap.asked_of_gpu(gpu), cap.for_gpu(gpu)));
        for (flag, cap, asked, set) in on_cpu.into_iter().chain(on_gpu.filter(|_| *gpu_count > 0)) {
            if set > asked {
                let class = &identity.class;
                warnings.insert(format!(
                    "{flag} {cap} is raised to {set:.0}, the lowest cap of class {class}"
                ));
            }
        }
        let least = cpu.lowest_power(1.0);
        if let Some(cap) = caps.cpu.filter(|cap| cap.for_cpu(cpu) < least) {
            let class = &identity.class;
            warnings.insert(format!("--cpu-cap {cap} is below the {least:.0} that class {class} draws at full load and its lowest clock"));
        }
    }
    if caps.gpu.is_some() && hosts.iter().all(|host| host.hardware.gpu_count == 0) {
        warnings.insert("--gpu-cap has no effect, because no node has a GPU".into());
    }
    warnings
}
