//! The accounts, QOSes, reservations and nodes that jobs name.

use foldhash::{HashMap, HashSet};
use kwatt_formats::InputError;
use kwatt_model::slurm::Site;

use super::Workload;
use crate::files::{Files, Kind};
use crate::names::Name;
use crate::notes::{Notes, Unknown};
use crate::sacct::{JobId, RowId};

const ACCOUNT: Unknown =
    Unknown { kind: "account", unit: "job", outcome: "taken to have one share and no limits" };
const USER: Unknown = Unknown { kind: "user/account", ..ACCOUNT };
const QOS: Unknown =
    Unknown { kind: "QOS", unit: "job", outcome: "taken to have no priority and no limits" };
const RESERVATION: Unknown =
    Unknown { kind: "reservation", unit: "job", outcome: "run like other jobs" };

impl Workload {
    /// Gives each job the reservation that its row, its line or a further table names, if the site
    /// has that.
    pub(super) fn find_reservations(
        &mut self,
        site: &Site,
        files: &Files,
        notes: &mut Notes,
    ) -> Result<(), InputError> {
        let mut listed = HashMap::<JobId, Name>::default();
        for table in files.tables(Kind::ReservedJobs) {
            let (id, reservation) = (table.column(&["job_id"]), table.column(&["reservation"]));
            table.read(notes, |row, _| {
                let Ok(RowId::Job(id)) = RowId::parse(row.text(id)) else {
                    return Err(row.bad_field(id, "an id such as 17 or 35_4").into());
                };
                listed.insert(id, self.names.add(row.text(reservation)));
                Ok(())
            })?;
        }

        let known: HashSet<_> = site.reservations.iter().map(|one| &*one.name).collect();
        for attempt in &mut self.attempts {
            let array = JobId { job: attempt.id.job, ..JobId::default() };
            let listed = listed.get(&attempt.id).or(listed.get(&array)).copied();
            let asked = &attempt.request().reservation;
            if asked.is_empty() && listed.is_none() && attempt.reservation == Name::EMPTY {
                continue;
            }
            let asked = asked.split(',').find(|name| known.contains(name)).unwrap_or(asked);
            let name = attempt.reservation.or(listed.unwrap_or_default()).or(self.names.add(asked));
            let is_known = known.contains(self.names.text(name));
            if name != Name::EMPTY && !is_known {
                notes.unknown(RESERVATION, self.names.text(attempt.file), self.names.text(name));
            }
            attempt.reservation = if is_known { name } else { Name::EMPTY };
        }
        Ok(())
    }

    /// Notes the names that the site does not have, of the kinds that it lists at all.
    pub(super) fn check_names(&self, site: &Site, notes: &mut Notes) {
        let associations = site.associations.iter();
        let accounts: HashSet<_> = associations.clone().map(|one| &*one.account).collect();
        let users: HashSet<_> = associations.map(|one| (&*one.user, &*one.account)).collect();
        let all_qos: HashSet<_> = site.qos.iter().map(|qos| &*qos.name).collect();
        for attempt in &self.attempts {
            let [file, user, account, qos] =
                [attempt.file, attempt.user, attempt.account, attempt.qos]
                    .map(|name| self.names.text(name));
            if !accounts.is_empty() && !account.is_empty() && !users.contains(&(user, account)) {
                if !accounts.contains(account) {
                    notes.unknown(ACCOUNT, file, account);
                } else if !user.is_empty() {
                    notes.unknown(USER, file, &format!("{user}/{account}"));
                }
            }
            if !all_qos.is_empty() && !qos.is_empty() && !all_qos.contains(qos) {
                notes.unknown(QOS, file, qos);
            }
            for list in attempt.host_lists().filter(|_| self.is_configured) {
                self.machine.hosts.check(list, |node| notes.unknown_node(file, node));
            }
        }
    }
}
