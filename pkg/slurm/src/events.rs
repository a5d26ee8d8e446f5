//! The node events of `sacctmgr`.

use jiff::tz::TimeZone;
use kwatt_formats::InputError;
use kwatt_model::Time;
use kwatt_model::slurm::{Outage, OutageKind};

use crate::allowance::Allowance;
use crate::hosts::Hosts;
use crate::notes::Notes;
use crate::table::Table;
use crate::{clock, host_list};

/// The outages in these tables, in the order of their starts.
pub(crate) fn outages<'a>(
    tables: impl Iterator<Item = &'a Table>,
    hosts: &Hosts,
    zone: &TimeZone,
    notes: &mut Notes,
) -> Result<Vec<Outage>, InputError> {
    let (mut outages, mut allowance) = (Vec::new(), Allowance::FOR_EVENTS);
    for table in tables {
        table.require(&["State"])?;
        let source = table.source.to_string();
        let (names, state) = (table.column(&["NodeName"]), table.column(&["State"]));
        let period = (table.column(&["TimeStart", "Start"]), table.column(&["TimeEnd", "End"]));
        table.read(notes, |row, notes| {
            // A row without a node is about the cluster.
            let Some(kind) = kind(row.text(state)).filter(|_| !row.text(names).is_empty()) else {
                return Ok(());
            };
            let times = clock::period(row, period, zone)?;
            let count = row.get(names, host_list::count)?.unwrap_or(0);
            allowance.spend(count).map_err(|limit| row.exceeds(limit))?;
            let nodes = row
                .get(names, |list| hosts.resolve(list, |name| notes.unknown_node(&source, name)))?;
            let outage = |node| Outage { node, from: times.start, until: times.end, kind };
            outages.extend(nodes.into_iter().flatten().map(outage));
            Ok(())
        })?;
    }
    outages.retain(|outage| outage.from < outage.until);
    // An event that was still open in one dump has its end in the next.
    outages.sort_by_key(|outage| (outage.from, outage.node, outage.until));
    outages.dedup_by(|later, earlier| {
        (later.from, later.node, later.kind) == (earlier.from, earlier.node, earlier.kind)
            && [earlier.until, Time::NEVER].contains(&later.until)
    });
    Ok(outages)
}

/// What a state such as `DOWN*` or `IDLE+DRAIN` does. A node that only saves power is not out.
fn kind(state: &str) -> Option<OutageKind> {
    let state = state.to_ascii_uppercase();
    let has =
        |starts: &[&str]| state.split('+').any(|flag| starts.iter().any(|s| flag.starts_with(s)));
    if has(&["DOWN"]) {
        Some(OutageKind::Down)
    } else if has(&["IDLE", "ALLOC", "MIX", "POWER"]) && !has(&["DR", "FAIL", "MAINT"]) {
        None
    } else {
        Some(OutageKind::Drain)
    }
}
