//! The associations and QOSes of `sacctmgr`.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use kwatt_formats::table::Precision::{Fractional, Whole};
use kwatt_formats::{InputError, excerpt};
use kwatt_model::slurm::{Association, Limits, Qos, Share, Site};
use kwatt_model::{BadValue, Span, Text};

use crate::conf::{Ignored, preempt_mode};
use crate::notes::{Notes, Unknown};
use crate::table::{Column, Row, Table};
use crate::value;

/// The columns of one set of [`Limits`].
struct LimitColumns {
    running: Column,
    submitted: Column,
    tres: Column,
}

impl LimitColumns {
    fn new(table: &Table, running: &[&str], submitted: &[&str], tres: &[&str]) -> Self {
        let column = |aliases| table.column(aliases);
        Self { running: column(running), submitted: column(submitted), tres: column(tres) }
    }

    fn group(table: &Table) -> Self {
        Self::new(table, &["GrpJobs"], &["GrpSubmit", "GrpSubmitJobs"], &["GrpTRES"])
    }

    fn read(&self, row: &Row) -> Result<Limits, InputError> {
        let most = |text: &str| if text == "-1" { Ok(None) } else { value::count(text).map(Some) };
        Ok(Limits {
            running: row.number(self.running, Whole, most)?.flatten().map(u64::from),
            submitted: row.number(self.submitted, Whole, most)?.flatten().map(u64::from),
            tres: row.get(self.tres, value::tres)?.unwrap_or_default(),
        })
    }
}

/// The associations of these tables. One that is listed again, as deleted ones are, counts once.
pub(crate) fn associations<'a>(
    tables: impl Iterator<Item = &'a Table>,
    cluster: Option<&str>,
    notes: &mut Notes,
) -> Result<Vec<Association>, InputError> {
    let mut by_cluster = BTreeMap::<Text, Vec<Association>>::new();
    let mut source = String::new();
    for table in tables {
        source = table.source.to_string();
        let [cluster, user, account, partition] =
            ["Cluster", "User", "Account", "Partition"].map(|name| table.column(&[name]));
        let parent = table.column(&["ParentName", "ParName"]);
        let shares = table.column(&["Share", "Shares", "Fairshare"]);
        let each_user =
            LimitColumns::new(table, &["MaxJobs"], &["MaxSubmit", "MaxSubmitJobs"], &[]);
        let group = LimitColumns::group(table);
        table.read(notes, |row, _| {
            if row.text(account).is_empty() {
                return Err(row.bad_field(account, "a name").into());
            }
            let is_account = row.text(user).is_empty() && row.text(account) != "root";
            let parent = Some(row.text(parent)).filter(|name| !name.is_empty()).unwrap_or("root");
            by_cluster.entry(row.text(cluster).to_lowercase().into()).or_default().push(
                Association {
                    account: row.text(account).into(),
                    user: row.text(user).into(),
                    parent: if is_account { parent.into() } else { Text::default() },
                    partition: row.text(partition).into(),
                    share: row.number(shares, Whole, share)?.unwrap_or_default(),
                    each_user: each_user.read(row)?,
                    group: group.read(row)?,
                },
            );
            Ok(())
        })?;
    }
    let own = cluster.and_then(|name| by_cluster.remove(&*name.to_lowercase()));
    let all =
        last_of_each(own.unwrap_or_else(|| by_cluster.into_values().flatten().collect()), |one| {
            (one.account.clone(), one.user.clone(), one.partition.clone())
        });
    check_tree(&all, &source, notes)?;
    Ok(all)
}

fn share(text: &str) -> Result<Share, BadValue> {
    // The database's own number for `parent`.
    if value::is_one_of(text, &["parent", "2147483647"]) {
        return Ok(Share::Parent);
    }
    value::count(text)
        .map(Share::Own)
        .map_err(|_| BadValue { expected: "a whole number or parent" })
}

/// Each item in the place of the first with its key, and with the values of the last.
fn last_of_each<T, K: Ord>(items: Vec<T>, key: impl Fn(&T) -> K) -> Vec<T> {
    let (mut places, mut kept) = (BTreeMap::new(), Vec::new());
    for item in items {
        let place = *places.entry(key(&item)).or_insert(kept.len());
        match kept.get_mut(place) {
            Some(earlier) => *earlier = item,
            None => kept.push(item),
        }
    }
    kept
}

fn check_tree(all: &[Association], source: &str, notes: &mut Notes) -> Result<(), InputError> {
    const DEEPEST: usize = 100;
    let accounts = || all.iter().filter(|association| association.user.is_empty());
    let parents: HashMap<_, _> = accounts().map(|one| (&one.account, &one.parent)).collect();
    for Association { account, parent, .. } in accounts() {
        let mut above = std::iter::successors(Some(account), |name| parents.get(name).copied());
        if above.nth(DEEPEST).is_some() {
            let account = excerpt(account);
            let problem = format!("the parents of the account {account} never lead to root");
            return Err(InputError::new(source, problem));
        }
        if !matches!(&**parent, "" | "root") && !parents.contains_key(parent) {
            let outcome = "taken to have one share of root";
            notes.unknown(Unknown { kind: "parent", unit: "account", outcome }, source, parent);
        }
    }
    Ok(())
}

/// The QOSes of these tables.
pub(crate) fn qos<'a>(
    tables: impl Iterator<Item = &'a Table>,
    ignored: &mut Ignored,
    notes: &mut Notes,
) -> Result<Vec<Qos>, InputError> {
    let mut all = Vec::new();
    for table in tables {
        let [name, priority, preempts, mode, grace, usage_factor] =
            ["Name", "Priority", "Preempt", "PreemptMode", "GraceTime", "UsageFactor"]
                .map(|name| table.column(&[name]));
        let group = LimitColumns::group(table);
        let each_user = LimitColumns::new(
            table,
            &["MaxJobsPU", "MaxJobsPerUser", "MaxJobs"],
            &["MaxSubmitPU", "MaxSubmitJobsPerUser", "MaxSubmit"],
            &["MaxTRESPU", "MaxTRESPerUser"],
        );
        let each_account = LimitColumns::new(
            table,
            &["MaxJobsPA", "MaxJobsPerAccount"],
            &["MaxSubmitPA", "MaxSubmitJobsPerAccount"],
            &["MaxTRESPA", "MaxTRESPerAccount"],
        );
        table.read(notes, |row, _| {
            let victims = row.text(preempts).split(',').filter(|name| !name.is_empty());
            all.push(Qos {
                name: row.text(name).into(),
                priority: row.count(priority)?.unwrap_or(0),
                group: group.read(row)?,
                each_user: each_user.read(row)?,
                each_account: each_account.read(row)?,
                usage_factor: row
                    .number(usage_factor, Fractional, value::amount)?
                    .filter(|&factor| factor != 1.0),
                preempts: victims.map(Text::new).collect(),
                preempt_mode: row.get(mode, |text| preempt_mode(text, ignored))?.flatten(),
                grace: row.get(grace, value::elapsed)?.unwrap_or(Span::ZERO),
            });
            Ok(())
        })?;
    }
    Ok(last_of_each(all, |qos| qos.name.clone()))
}

/// Removes all limits, and tells whether there were any.
pub(crate) fn lift_limits(site: &mut Site) -> bool {
    let associations =
        site.associations.iter_mut().flat_map(|one| [&mut one.each_user, &mut one.group]);
    let qos = site
        .qos
        .iter_mut()
        .flat_map(|one| [&mut one.each_user, &mut one.each_account, &mut one.group]);
    let lifted = associations.chain(qos).map(std::mem::take);
    lifted.filter(|limits| *limits != Limits::default()).count() > 0
}

/// Removes the first `count` users that are not among `active`.
pub(crate) fn drop_idle_users(site: &mut Site, mut count: usize, active: &HashSet<&str>) {
    site.associations.retain(|Association { user, .. }| {
        let is_dropped = count > 0 && !matches!(&**user, "" | "root") && !active.contains(&**user);
        count -= usize::from(is_dropped);
        !is_dropped
    });
}
