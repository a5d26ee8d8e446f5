//! Which runs write Batsim's tables.

use kwatt_formats::trace::Format;

use super::Plan;

impl Plan<'_> {
    pub(super) fn has_batsim_tables(&self) -> bool {
        let Self { args, hosts, workload, .. } = self;
        let is_platform = hosts.iter().any(|host| host.hardware.cpu.pstates.is_some());
        let is_batsim = is_platform || workload.source.format_name() == Format::Batsim.name();
        args.batsim_tables || args.switches_nodes() || is_batsim
    }
}
