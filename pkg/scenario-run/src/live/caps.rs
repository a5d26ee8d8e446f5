//! A variant's caps on a cluster that was started without them.

use anyhow::{Context, Result, ensure};
use kwatt_http::escaped;
use kwatt_model::Watts;
use kwatt_scenario::Policy;
use serde_json::json;

use super::Simulator;
use crate::session::Attempt;

/// One kind of cap, as the routes name it.
#[derive(Clone, Copy)]
struct Knob {
    action: &'static str,
    field: &'static str,
    in_state: &'static str,
}

const CPU: Knob =
    Knob { action: "rapl.set_power_cap_watts", field: "capWatts", in_state: "targetCapWatts" };
const GPU: Knob = Knob {
    action: "gpu.set_power_cap_watts",
    field: "capWattsPerGpu",
    in_state: "gpuTargetCapWattsPerGpu",
};

pub(super) struct Caps<'a> {
    kwatt: &'a Simulator<'a>,
    /// Each cap that has been lowered, as it was before.
    former: Vec<(String, Knob, Watts)>,
}

impl<'a> Caps<'a> {
    pub(super) fn new(kwatt: &'a Simulator<'a>) -> Self {
        Self { kwatt, former: Vec::new() }
    }

    /// Caps the nodes of the scenario's cluster file. A cap that is tighter already stays.
    pub(super) fn set(&mut self, attempt: &Attempt) -> Result<()> {
        let wanted = &attempt.planned.variant.kwatt;
        ensure!(
            wanted.cpu_cap.or(wanted.gpu_cap).is_none()
                || wanted.power_policy != Policy::QueueAware,
            "the cluster's queue-aware policy would lift the caps: leave out --kubeconfig"
        );
        for member in &attempt.session.valid.cluster.members {
            let (node, hardware) = (&member.host.node.name, &member.host.hardware);
            let cpu = wanted.cpu_cap.map(|cap| (CPU, cap.for_cpu(&hardware.cpu)));
            let gpu = wanted.gpu_cap.filter(|_| hardware.gpu_count > 0);
            for (knob, cap) in cpu.into_iter().chain(gpu.map(|it| (GPU, it.for_gpu(&hardware.gpu))))
            {
                self.lower(node, knob, cap).with_context(|| format!("cannot cap {node}"))?;
            }
        }
        Ok(())
    }

    /// Tries every cap, and gives the first failure.
    pub(super) fn put_back(self) -> Result<()> {
        let each = self.former.iter().map(|(node, knob, cap)| {
            let context = || format!("cannot put {}={} back on {node}", knob.field, cap.0);
            self.send(node, *knob, *cap).with_context(context)
        });
        each.fold(Ok(()), Result::and)
    }

    fn lower(&mut self, node: &str, knob: Knob, cap: Watts) -> Result<()> {
        let state = self.kwatt.get(&format!("/state/{}", escaped(node)))?.json()?;
        let former = state["state"][knob.in_state].as_f64().map(Watts);
        let former = former.context("it is emulated, so its limits are its agent's to set")?;
        if cap < former {
            self.send(node, knob, cap)?;
            self.former.push((node.to_owned(), knob, former));
        }
        Ok(())
    }

    fn send(&self, node: &str, knob: Knob, cap: Watts) -> Result<()> {
        let request = json!({"action": knob.action, knob.field: cap.0});
        let answer = self.kwatt.post(&format!("/control/{}", escaped(node)), &request)?;
        ensure!(answer["ok"] == true, "kwatt refuses: {}", answer["message"]);
        Ok(())
    }
}
