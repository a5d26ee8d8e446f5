//! The cpufreq policies, as the model and telemetry take them.

use kwatt_hardware::devices::{Cpufreq, Epp, megahertz};
use kwatt_physics::{Governor as Chooser, Policy};

use super::policy::PolicySettings;
use crate::{Drivers, Governing, Speed};

impl Drivers {
    /// By socket, and then by rank. Empty without cpufreq.
    pub(crate) fn policy_controls(&self) -> Vec<Vec<Policy>> {
        let Some(cpufreq) = &self.blueprint.devices.cpufreq else { return Vec::new() };
        let cpu = &self.blueprint.devices.cpu;
        let any = self.control(cpufreq, &self.settings.policies[0]);
        let mut controls = vec![vec![any; cpu.per_socket() as usize]; cpu.sockets as usize];
        for (cpus, settings) in self.blueprint.policies.iter().zip(&self.settings.policies) {
            let control = self.control(cpufreq, settings);
            for place in cpus.iter().map(|cpu| self.blueprint.places[*cpu]) {
                controls[place.socket as usize][place.rank as usize] = control;
            }
        }
        controls
    }

    pub(crate) fn package_speed(&self, socket: usize) -> Option<Speed> {
        let cpufreq = self.blueprint.devices.cpufreq.as_ref()?;
        let limits = self.policies_of(socket).map(|policy| self.control(cpufreq, policy).max_mhz);
        Some(Speed {
            mhz: self.sensors.packages[socket].mhz,
            limit_mhz: limits.reduce(f64::max)?,
            max_mhz: megahertz(cpufreq.max_khz),
        })
    }

    pub(crate) fn package_governor(&self, socket: usize) -> Option<Governing> {
        let cpufreq = self.blueprint.devices.cpufreq.as_ref()?;
        let mut policies = self.policies_of(socket);
        let first = policies.next()?;
        let state = |policy: &PolicySettings| (policy.governor, policy.preference(cpufreq));
        if policies.any(|policy| state(policy) != state(first)) {
            return Some(Governing::default());
        }
        let name = first.governor.name();
        Some(Governing {
            native: match cpufreq.epp {
                Some(_) => format!("{name} epp={}", first.preference_word(cpufreq)),
                None => name.to_owned(),
            },
            preset: match self.control(cpufreq, first).governor {
                Chooser::Performance => "performance",
                Chooser::Userspace { .. } => "",
                Chooser::Powersave => "efficiency",
                Chooser::Autonomous { preference } if preference > Epp::USUAL => "efficiency",
                _ => "balanced",
            },
        })
    }

    fn policies_of(&self, socket: usize) -> impl Iterator<Item = &PolicySettings> {
        let policies = self.blueprint.policies.iter().zip(&self.settings.policies);
        policies
            .filter(move |(cpus, _)| self.blueprint.places[cpus[0]].socket as usize == socket)
            .map(|(_, settings)| settings)
    }

    fn control(&self, cpufreq: &Cpufreq, policy: &PolicySettings) -> Policy {
        cpufreq.policy(policy.request(cpufreq), &self.settings.tunables)
    }
}
