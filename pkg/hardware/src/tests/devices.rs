//! What a profile says of a node's files.

use std::sync::Arc;

use kwatt_formats::InputError;
use kwatt_model::Watts;

use super::profiles::added;
use super::{assert_refused, cluster};
use crate::devices::{Board, Numbering};
use crate::{Devices, Member};

/// The members of a ClusterSpec with these pools.
fn members(variables: super::Pairs<'_>, pools: &str) -> Result<Vec<Member>, InputError> {
    let head = "apiVersion: sim.joulie.io/v1alpha1\nkind: ClusterSpec\nmetadata: {name: c}";
    Ok(cluster(variables, &format!("{head}\nspec: {{pools: [{pools}]}}"))?.members)
}

/// The devices of a profile that has these lines over those of the Xeon 8260.
fn amended(lines: &str) -> Arc<Devices> {
    let directory = tempfile::tempdir().unwrap();
    let text = format!("schemaVersion: 1\nname: mine\nextends: intel-xeon-2s-rapl\n{lines}");
    std::fs::write(directory.path().join("mine.yaml"), text).unwrap();
    let variables = [("SIM_PROFILES_DIR", directory.path().to_str().unwrap())];
    members(&variables, "{name: a, profile: mine, count: 1}").unwrap().remove(0).devices.unwrap()
}

#[test]
fn a_pool_shares_its_devices_and_may_switch_persistence_off() {
    let pools = "{name: a, profile: nvidia-h100-nvl-8gpu, count: 2},
        {name: b, profile: nvidia-h100-nvl-8gpu, count: 1,
         overrides: {gpus: {persistenceMode: disabled}}}";
    let all: Vec<_> = members(&[], pools).unwrap().into_iter().flat_map(|it| it.devices).collect();
    let is_persistent = |devices: &Devices| matches!(&devices.gpus.as_ref().unwrap().board, Board::Nvidia(it) if it.is_persistent);
    assert!(Arc::ptr_eq(&all[0], &all[1]));
    assert!(is_persistent(&all[0]) && !is_persistent(&all[2]));
    assert_eq!(all[0].digest, all[2].digest);
}

#[test]
fn a_spec_may_have_virtual_machines() {
    let member = members(&[], "{name: a, profile: vm-no-powercap, count: 1}").unwrap().remove(0);
    assert_eq!(member.host.hardware.cpu.full_load(), Watts::ZERO);
    assert_eq!(member.devices.unwrap().cpu.flags, ["hypervisor"]);
}

#[test]
fn the_digest_follows_only_the_figures() {
    let plain = amended("").digest.clone();
    assert!(plain.starts_with("sha256:") && plain.len() == 71, "{plain}");
    let same = "description: other\ncpu: {src: assumed:x, stepping: 7.0, oneSocketPerVCPU: false}";
    assert_eq!(amended(same).digest, plain);
    assert_ne!(amended("cpu: {src: assumed:x, stepping: 6}").digest, plain);
}

#[test]
fn each_numbering_gives_every_cpu_its_own_place() {
    let mut cpu = amended("").cpu.clone();
    let numberings = [
        (Numbering::Sequential, [(0, 1), (1, 0), (0, 0)]),
        (Numbering::Interleaved, [(1, 0), (0, 12), (0, 0)]),
        (Numbering::Adjacent, [(0, 0), (0, 12), (1, 0)]),
    ];
    for (numbering, sockets_and_cores) in numberings {
        cpu.numbering = numbering;
        let places = [1, 24, 48].map(|number| cpu.place(number));
        assert_eq!(places.map(|place| (place.socket, place.core)), sockets_and_cores);
        for socket in 0..2 {
            let own = (0..96).map(|number| cpu.place(number)).filter(|it| it.socket == socket);
            assert!(own.map(|place| place.rank).eq(0..48), "{numbering:?}");
        }
    }
}

#[test]
fn inconsistent_devices_are_shown_in_their_place() {
    let zone =
        |keys| format!("powercap: {{controlTypes: [{{name: intel-rapl, zones: [{keys}]}}]}}");
    let repeated = zone("{nameFormat: a, constraints: [{name: long_term}, {name: long_term}]}");
    let escaping = zone("{nameFormat: a, extraFiles: {../b: c}}");
    let nvidia = [
        (&*repeated, "constraints[1].name is \"long_term\", expected one that no other entry has"),
        (&*escaping, "extraFiles.../b must name a file"),
        ("cpu: {numbering: random}", "mine.yaml:5: cpu.numbering is \"random\", expected one of"),
        ("cpu: {oneSocketPerVCPU: true}", "expected false, as a socket has several CPUs"),
        ("cpufreq: {availableGovernors: [performance]}", "cpufreq.governor is \"schedutil\""),
        ("cpufreq: {availableKHz: [9000000]}", "expected clocks from cpuinfoMinKHz to"),
        ("cpufreq: {boostScope: no-turbo}", "only intel_pstate has no_turbo"),
        ("cpufreq: {epp: {default: frugal}}", "cpufreq.epp.default is \"frugal\""),
        ("cpufreq: {tunables: {eager: {a: 1}}}", "cpufreq.tunables.eager is an unknown key"),
        ("hsmp: {capMaxUW: 1, capDefaultUW: 2}", "hsmp.capDefaultUW is \"2\", expected at most"),
        ("gpus: {tools: [{name: /bin/sh}]}", "gpus.tools[0].name must name a file"),
        ("gpus: {fieldSupport: {fan: no}}", "gpus.fieldSupport.fan is an unknown key"),
        ("gpus: {clocks: {sm: {idleMHz: 100}}}", "expected a clock from 210 to 2520"),
    ];
    let amd = [
        ("gpus: {dpm: {default: low}}", "gpus.dpm.default is \"low\", expected one of auto"),
        ("gpus: {dpm: {levels: {reject: {auto: EINVAL}}}}", "is also among the levels"),
        ("gpus: {dpm: {pmPolicy: {soc_pstate: {default: 9}}}}", "expected one of the policies"),
    ];
    for (base, cases) in [("nvidia-l40s-4gpu", &nvidia[..]), ("amd-instinct-mi300x-8gpu", &amd)] {
        for (line, words) in cases {
            let text = format!("extends: {base}\nsrc: assumed:x\n{line}");
            assert_refused(added(&[("mine.yaml", &text)]), words);
        }
    }
}
