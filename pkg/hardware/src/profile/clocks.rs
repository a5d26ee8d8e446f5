//! What a profile adds to the equations of a label node: governors, GPU clocks and peer links.

use kwatt_formats::InputError;
use kwatt_model::Watts;
use kwatt_physics::{CpuModel, GpuClocks, PeerLink, ReceiverGate, Scaling};

use crate::devices::{Cpufreq, megahertz};
use crate::range::Range;
use crate::yaml::Field;

/// Assumed, for a gate that is switched on without figures.
const USUAL_GATE: ReceiverGate = ReceiverGate { slow: 0.25, middle: 0.5, middle_pairs: 0.5 };
/// A link that carries nothing would never let a job end.
const OPEN_SHARE: Range = Range::new(1e-3, 1.0);

pub(super) fn scaling(root: &Field<'_>, cpu: &CpuModel, cpus: u32) -> Result<Scaling, InputError> {
    let (cpufreq, physics) = (Cpufreq::read(&root.get("cpufreq"), cpu)?, root.get("physics.cpu"));
    Ok(Scaling {
        cpus_per_socket: (cpus / cpu.sockets).max(1),
        initial: cpufreq.policy(cpufreq.initial_request(), &cpufreq.initial_values()),
        table_mhz: cpufreq.table_khz.iter().copied().map(megahertz).collect(),
        preference_gain: physics.get("eppGain").figure()?.unwrap_or(1.0),
        preference_drop: physics.get("eppCeilingDrop").figure()?.unwrap_or(0.2),
    })
}

pub(super) fn gpu_clocks(physics: &Field<'_>, usual: GpuClocks) -> Result<GpuClocks, InputError> {
    let figure = |key| physics.get(key).figure();
    Ok(GpuClocks {
        beta: figure("clockBeta")?.unwrap_or(usual.beta),
        knee: figure("memoryKneeFrac")?.unwrap_or(usual.knee),
        knee_gamma: figure("memoryKneeGamma")?.unwrap_or(usual.knee_gamma),
        low_path_loss: figure("dataPathGamma")?.unwrap_or(usual.low_path_loss),
        held_path: figure("dataPathHoldW")?.map_or(usual.held_path, Watts),
        ungated: figure("gatingOffIdleW")?.map_or(usual.ungated, Watts),
    })
}

/// `is_gated` overrules what the profile says of its gate.
pub(super) fn peer_link(
    transfer: &Field<'_>,
    is_gated: Option<bool>,
) -> Result<Option<PeerLink>, InputError> {
    let field = transfer.get("receiverGate");
    let gate = ReceiverGate {
        slow: field.get("slowFraction").number(OPEN_SHARE)?.unwrap_or(USUAL_GATE.slow),
        middle: field.get("midFraction").number(OPEN_SHARE)?.unwrap_or(USUAL_GATE.middle),
        middle_pairs: field.get("midPairFraction").figure()?.unwrap_or(USUAL_GATE.middle_pairs),
    };
    let gate = (is_gated.or(field.get("enabled").switch()?) == Some(true)).then_some(gate);
    let gigabytes = transfer.get("peerLinkGBps").figure()?.filter(|rate| *rate > 0.0);
    Ok(gigabytes.map(|rate| PeerLink { bytes_per_second: rate * 1e9, gate }))
}
