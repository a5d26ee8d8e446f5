//! The reservations of `sreport` and `sinfo`.

use std::collections::BTreeMap;
use std::ops::Range;

use jiff::tz::TimeZone;
use kwatt_formats::InputError;
use kwatt_model::slurm::{Period, Reservation};
use kwatt_model::{NodeId, Text, Time};

use crate::allowance::Allowance;
use crate::files::{Files, Kind};
use crate::hosts::Hosts;
use crate::notes::Notes;
use crate::{clock, host_list};

/// A reservation between two of its changes.
struct Version {
    times: Range<Time>,
    nodes: Vec<NodeId>,
}

/// The reservations of a dump. An active one is in both its files, and is given once.
pub(crate) fn read(
    files: &Files,
    hosts: &Hosts,
    zone: &TimeZone,
    is_impromptu: impl Fn(&str) -> bool,
    notes: &mut Notes,
) -> Result<Vec<Reservation>, InputError> {
    let mut by_name = BTreeMap::<Text, Vec<Version>>::new();
    let mut allowance = Allowance::FOR_RESERVATIONS;
    for table in files.tables(Kind::PastReservations).chain(files.tables(Kind::CurrentReservations))
    {
        let aliases = [
            ["RESV_NAME", "Name"],
            ["NODELIST", "Nodes"],
            ["START_TIME", "Start"],
            ["END_TIME", "End"],
        ];
        aliases.iter().try_for_each(|aliases| table.require(aliases))?;
        let [name, list, start, end] = aliases.map(|aliases| table.column(&aliases));
        let source = table.source.to_string();
        table.read(notes, |row, notes| {
            let times = clock::period(row, (start, end), zone)?;
            let is_all = row.text(list).eq_ignore_ascii_case("ALL");
            let named = row.get(list, host_list::count)?.unwrap_or(0);
            let count = if is_all { hosts.as_slice().len() } else { named };
            allowance.spend(count).map_err(|limit| row.exceeds(limit))?;
            let nodes = row.get(list, |list| match list {
                _ if is_all => Ok(hosts.ids().collect()),
                "(null)" => Ok(Vec::new()),
                _ => hosts.resolve(list, |node| notes.unknown_node(&source, node)),
            })?;
            let version = Version { times, nodes: nodes.unwrap_or_default() };
            by_name.entry(row.text(name).into()).or_default().push(version);
            Ok(())
        })?;
    }

    let mut reservations = Vec::new();
    for (name, versions) in by_name {
        for Version { times: Range { start: from, end: until }, nodes } in in_sequence(versions) {
            let period = match is_impromptu(&name) {
                true => Period::Impromptu { from, until },
                false => Period::Planned { from, until },
            };
            reservations.push(Reservation { name: name.clone(), nodes, period });
        }
    }
    Ok(reservations)
}

/// The same versions without overlaps. One that only holds licences is left out.
fn in_sequence(mut versions: Vec<Version>) -> Vec<Version> {
    versions.sort_by_key(|version| version.times.end);
    let mut sequence: Vec<Version> = Vec::new();
    for mut version in versions {
        if let Some(last) = sequence.last_mut().filter(|last| version.times.start <= last.times.end)
        {
            if last.nodes == version.nodes {
                last.times.end = version.times.end;
                continue;
            }
            version.times.start = last.times.end;
        }
        if !version.times.is_empty() && !version.nodes.is_empty() {
            sequence.push(version);
        }
    }
    sequence
}
