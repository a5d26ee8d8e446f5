//! `slurm.conf` with its host lists, and dumps.

use kwatt_engine::Advisers;
use kwatt_sched::{Backfill, Priority};
use kwatt_slurm::{Dump, Options, SlurmConf};

use crate::cluster::{RESOLVER, is_vast};
use crate::traces::ZONE;
use crate::{is_accepted, replay, scratch};

pub(crate) fn conf(input: &[u8]) -> bool {
    let load = || SlurmConf::read(&scratch::file("slurm.conf", input))?.site(&Options::default());
    !is_vast(input) && is_accepted(load())
}

/// Form feeds part the files, which are told apart by their content.
pub(crate) fn dump(input: &[u8]) -> bool {
    let names = ["slurm.conf", "a.csv", "b.csv", "c.csv", "d.csv", "e.csv", "f.csv", "site.yaml"];
    let options = Options { timezone: ZONE.clone(), ..Options::default() };
    let play = || {
        let dump = Dump::open(&[scratch::files(&names, input)], &options)?;
        let jobs = Vec::from_iter(dump.jobs());
        // The site numbers its nodes, so none may be left out.
        if !dump.describes_hosts() || dump.hosts().len() > replay::MOST_HOSTS {
            return Ok(());
        }
        let mut settings = replay::settings(Backfill::Slurm);
        (settings.site, settings.start) = (Some(dump.site().clone()), dump.start());
        if dump.is_multifactor() {
            settings.rules.priority = Priority::Multifactor;
        }
        let hosts = RESOLVER.uniform(dump.hosts().len() as u32, Some(16), None)?;
        replay::play(Advisers::default(), &hosts, &settings, &jobs)
    };
    !is_vast(input) && is_accepted(play())
}
