//! The facility, its racks and its cooling zones.

use std::collections::BTreeMap;

use kwatt_engine::ClusterSnapshot;
use kwatt_formats::InputError;
use kwatt_model::{Celsius, Joules, Text, Time, Watts};
use kwatt_physics::Parts;
use kwatt_telemetry::{CoolingZone, Facility, Rack, Trouble};
use kwatt_tree::Root;

use crate::StartError;
use crate::journal::{Account, Earlier, is_total};
use crate::ledger::{self, FacilityLedger, SCHEMA_VERSION};
use crate::node::Node;

const LEDGER: &str = "facility-ledger.json";
/// Its totals are the three parts of IT energy, and then cooling.
const FACILITY: &str = "/facility";

#[derive(Debug)]
pub(crate) struct Room {
    ledger: FacilityLedger,
    /// What to add to the site's energies to get the ledger's.
    offsets: [f64; 4],
    /// In the order of their names.
    racks: Vec<RackMeter>,
    /// By name, how much warmer each zone is than the room.
    zones: BTreeMap<Text, Celsius>,
    /// The site at the last reading.
    cluster: Option<ClusterSnapshot>,
    trouble: Trouble,
}

#[derive(Debug)]
struct RackMeter {
    rack: Rack,
    nodes: Vec<usize>,
    /// What to add to the energy of those to get the rack's.
    offset: Joules,
}

impl Room {
    /// Carries on with the ledger of this cluster, or begins one `now`.
    pub(crate) fn open(
        root: &Root,
        cluster: &str,
        nodes: &[Node],
        earlier: &Earlier,
        now: Time,
    ) -> Result<Self, StartError> {
        let reset = |error| StartError::Facility(Box::new(error));
        let found = ledger::read::<FacilityLedger>(root, LEDGER).map_err(reset)?;
        let mut ledger = found.filter(|it| it.cluster == cluster).unwrap_or(FacilityLedger {
            schema_version: SCHEMA_VERSION,
            cluster: cluster.into(),
            start_time: now,
            ..FacilityLedger::default()
        });
        let racks = ledger.racks_j.values().map(|energy| energy.0);
        if !ledger.totals().into_iter().chain(racks).all(is_total) {
            let path = root.path().join(LEDGER);
            return Err(reset(InputError::new(path.display(), "has a negative energy").into()));
        }
        let since = ledger.start_time;
        ledger.raise(earlier.totals(FACILITY, since).unwrap_or_default().iter().copied());

        let (mut members, mut zones) = (BTreeMap::<&Text, Vec<usize>>::new(), BTreeMap::new());
        for (index, place) in nodes.iter().map(|node| &node.place).enumerate() {
            members.entry(&place.rack).or_default().push(index);
            zones.insert(place.zone.clone(), place.inlet_offset);
        }
        zones.remove("");
        let meter = |(name, members): (&Text, Vec<usize>)| {
            let journaled = earlier.totals(&account_of(name), since).unwrap_or_default();
            let stored = ledger.racks_j.get(name).copied().unwrap_or_default();
            let energy = journaled.iter().copied().map(Joules).fold(stored, Joules::max);
            let of_nodes = members.iter().map(|index| nodes[*index].drivers.host_energy()).sum();
            let rack = Rack { name: name.clone(), power: Watts::ZERO, energy };
            RackMeter { rack, nodes: members, offset: energy - of_nodes }
        };
        let racks = members.into_iter().filter(|(name, _)| !name.is_empty()).map(meter).collect();
        ledger::write(root, LEDGER, &ledger)?;
        let trouble = Trouble::with(format!("write {LEDGER}"));
        Ok(Self { ledger, offsets: [0.0; 4], racks, zones, cluster: None, trouble })
    }

    /// The facility's, and then each rack's.
    pub(crate) fn accounts(&self) -> impl Iterator<Item = Account> {
        let since = self.ledger.start_time;
        let racks = self.racks.iter().map(|it| (account_of(&it.rack.name), vec![it.rack.energy.0]));
        let all = [(FACILITY.into(), self.ledger.totals().into())].into_iter().chain(racks);
        all.map(move |(name, totals)| Account { name, since, totals })
    }

    /// Counts from here on. What the site has used before is in the ledger already, or is not its.
    pub(crate) fn count_from(&mut self, cluster: &ClusterSnapshot) {
        let (booked, found) = (self.ledger.totals(), totals_of(cluster));
        self.offsets = std::array::from_fn(|index| booked[index] - found[index]);
    }

    /// Takes the site's figures, and the power and energy of each emulated node.
    pub(crate) fn observe(&mut self, cluster: ClusterSnapshot, hosts: &[(Watts, Joules)]) {
        let totals = totals_of(&cluster).into_iter().zip(self.offsets);
        self.ledger.raise(totals.map(|(total, offset)| total + offset));
        for RackMeter { rack, nodes, offset } in &mut self.racks {
            rack.power = nodes.iter().map(|node| hosts[*node].0).sum();
            let energy: Joules = nodes.iter().map(|node| hosts[*node].1).sum();
            rack.energy = rack.energy.max(energy + *offset);
        }
        self.cluster = Some(cluster);
    }

    pub(crate) fn write_ledger(&mut self, root: &Root) {
        self.ledger
            .racks_j
            .extend(self.racks.iter().map(|it| (it.rack.name.clone(), it.rack.energy)));
        self.trouble.note(ledger::write(root, LEDGER, &self.ledger));
    }

    /// The time of the last reading.
    pub(crate) fn time(&self) -> Time {
        self.cluster.as_ref().map_or(self.ledger.start_time, |cluster| cluster.time)
    }

    /// IT energy by part, and that with cooling.
    pub(crate) fn energy(&self) -> (Parts<Joules>, Joules) {
        (self.ledger.it_parts_j, self.ledger.it_j + self.ledger.cooling_j)
    }

    pub(crate) fn describe(&self) -> Facility {
        let Some(cluster) = &self.cluster else { return Facility::default() };
        let zone = |(name, offset): (&Text, &Celsius)| CoolingZone {
            name: name.clone(),
            ambient: cluster.ambient + *offset,
        };
        Facility {
            start_time: self.ledger.start_time,
            ambient: cluster.ambient,
            it_power: cluster.power.total(),
            it_energy: self.ledger.it_j,
            pue: cluster.pue,
            cooling_power: cluster.power.total() * (cluster.pue - 1.0),
            cooling_energy: self.ledger.cooling_j,
            zones: self.zones.iter().map(zone).collect(),
            racks: self.racks.iter().map(|meter| meter.rack.clone()).collect(),
        }
    }
}

impl FacilityLedger {
    fn totals(&self) -> [f64; 4] {
        let Parts { cpu, gpu, platform } = self.it_parts_j;
        [cpu.0, gpu.0, platform.0, self.cooling_j.0]
    }

    /// A total that is higher already stays, so not even rounding makes one fall.
    fn raise(&mut self, totals: impl Iterator<Item = f64>) {
        let Parts { cpu, gpu, platform } = &mut self.it_parts_j;
        for (own, total) in [cpu, gpu, platform, &mut self.cooling_j].into_iter().zip(totals) {
            *own = own.max(Joules(total));
        }
        self.it_j = self.it_parts_j.total();
    }
}

fn totals_of(cluster: &ClusterSnapshot) -> [f64; 4] {
    let parts @ Parts { cpu, gpu, platform } = cluster.energy.parts;
    [cpu.0, gpu.0, platform.0, (cluster.facility_energy - parts.total()).0]
}

/// No node's name has a slash.
fn account_of(rack: &str) -> Text {
    format!("/rack/{rack}").into()
}
