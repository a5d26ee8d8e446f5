//! Which runs write Batsim's tables.

use anyhow::{Result, ensure};
use kwatt_formats::trace::Format;
use kwatt_report::schedule_path;

use super::Plan;
use super::outputs::identity;

impl Plan<'_> {
    /// Fails if one of them would take the place of another output.
    pub(super) fn has_batsim_tables(&self) -> Result<bool> {
        let Self { args, hosts, tables, .. } = self;
        let is_platform = hosts.iter().any(|host| host.hardware.cpu.pstates.is_some());
        let is_batsim = is_platform || self.workload.source.format_name() == Format::Batsim.name();
        let is_wanted = args.batsim_tables || args.switches_nodes() || is_batsim;
        let schedule = args.out.as_deref().filter(|_| is_wanted).map(schedule_path);
        if let Some((schedule, layout)) = schedule.zip(tables.as_ref()) {
            let mut others = layout.schedule.iter().chain([&layout.resources]);
            ensure!(
                others.all(|other| identity(other) != identity(&schedule)),
                "{} is where this run writes Batsim's figures, expected another file for \
                 --outfile and --resource-trace",
                schedule.display()
            );
        }
        Ok(is_wanted)
    }
}
