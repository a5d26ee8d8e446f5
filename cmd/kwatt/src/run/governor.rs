//! Which cpufreq governor the profile nodes of a run have.

use clap::ValueEnum;
use kwatt_physics::{Governor, Host};

use super::cluster::alter_hardware;

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(super) enum GovernorChoice {
    /// The one that each profile names
    Profile,
    /// Always the highest clock
    Performance,
}

impl GovernorChoice {
    /// The run times of a batch log were taken under the site's governor, which must not slow the
    /// jobs a second time.
    pub(super) fn usual(has_pods: bool) -> Self {
        if has_pods { Self::Profile } else { Self::Performance }
    }

    pub(super) fn refit(self, hosts: &mut [Host]) {
        if self == Self::Performance {
            alter_hardware(hosts, |hardware| {
                if let Some(scaling) = &mut hardware.cpu.scaling {
                    scaling.initial.governor = Governor::Performance;
                }
            });
        }
    }

    /// What `summary.json` records, if these hosts have governors at all.
    pub(super) fn found_on(hosts: &[Host]) -> Option<&'static str> {
        let mut cpus = hosts.iter().map(|host| &host.hardware.cpu);
        if cpus.clone().any(|cpu| cpu.is_governed()) {
            Some("profile")
        } else {
            cpus.any(|cpu| cpu.scaling.is_some()).then_some("performance")
        }
    }
}
