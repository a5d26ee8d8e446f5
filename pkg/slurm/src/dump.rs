//! A dump as a whole.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use kwatt_formats::InputError;
use kwatt_formats::text::Source;
use kwatt_formats::trace::Tally;
use kwatt_model::slurm::Site;
use kwatt_model::{Job, Time};

use crate::conf::{Defaults, Setting};
use crate::fastsim::{self, Config};
use crate::files::{self, Files, Kind};
use crate::hosts::Hosts;
use crate::jobs::Workload;
use crate::machine::Machine;
use crate::notes::{Notes, Unknown};
use crate::sacct::{Accounting, Part};
use crate::{FastSim, Host, Options, SlurmConf, accounts, events, guess, reservations, site};

/// A site and its jobs.
#[derive(Debug, Clone)]
pub struct Dump {
    workload: Arc<Workload>,
    site: Arc<Site>,
    describes_hosts: bool,
    start: Time,
    tally: Tally,
    ignored: Vec<String>,
    warnings: Vec<String>,
    files: Vec<PathBuf>,
    fastsim: Option<FastSim>,
}

impl Dump {
    /// Whether one of these paths is a folder of dumps, a FastSim YAML or the output of `sacct`.
    /// What this takes from a pipe is not lost.
    pub fn is_at(paths: &[PathBuf]) -> bool {
        paths.iter().any(|path| files::is_dump(path))
    }

    /// Reads the files at these paths, and in the folders among them.
    pub fn open(paths: &[PathBuf], options: &Options) -> Result<Self, InputError> {
        let name = Source::name_of_all(paths);
        let (mut options, mut notes) = (options.clone(), Notes::default());
        let mut files = Files::find(paths, &mut notes)?;
        let yaml = (files.yaml.take())
            .map(|(source, path)| {
                fastsim::read(&source, &path, &mut files, &mut options, &mut notes)
            })
            .transpose()?;
        let mut conf = read_conf(&files, &options, yaml.as_ref())?;
        let is_configured = !conf.files.is_empty();
        let accounting = read_jobs(&name, &files, &options, &mut notes)?;

        let mut describes_hosts = is_configured;
        if conf.hosts().is_empty() {
            let guess = guess::hosts(&accounting.attempts, options.nodes, &name, &mut notes)?;
            (conf.hosts, describes_hosts) = (Hosts::new(guess.hosts), guess.is_informed);
        }
        let machine = Machine::configured(&conf, options.nodes)?;
        let mut workload =
            Workload::new(&name, accounting, machine, conf.policy.clone(), is_configured);

        let mut site =
            read_site(&files, &mut conf, &workload, &options, yaml.is_some(), &mut notes)?;
        if let Some(Config { excess_users: count @ 1.., .. }) = yaml {
            accounts::drop_idle_users(&mut site, count, &workload.users());
        }
        workload.prepare(&mut site, &files, &options, &mut notes)?;
        Ok(Self {
            start: workload.start(options.sim_start),
            workload: Arc::new(workload),
            site: Arc::new(site),
            describes_hosts,
            tally: notes.tally.clone(),
            ignored: conf.ignored(),
            warnings: conf.warnings().iter().cloned().chain(notes.into_warnings()).collect(),
            files: [files.paths, conf.files].concat(),
            fastsim: yaml.map(|config| config.others),
        })
    }

    /// The nodes, in the order of their numbers.
    pub fn hosts(&self) -> &[Host] {
        self.workload.machine.hosts.as_slice()
    }

    /// Whether the dump says what its nodes have. If not, they are those of the options, or any
    /// nodes will do.
    pub fn describes_hosts(&self) -> bool {
        self.describes_hosts
    }

    /// The site's partitions, accounts, reservations, outages and settings.
    pub fn site(&self) -> &Arc<Site> {
        &self.site
    }

    /// Whether the queue is in the order of multifactor priority, and not of submission.
    pub fn is_multifactor(&self) -> bool {
        self.workload.policy.is_multifactor
    }

    /// When the run begins. Jobs that wait by then were submitted earlier.
    pub fn start(&self) -> Time {
        self.start
    }

    /// How many jobs there are.
    pub fn job_count(&self) -> usize {
        self.workload.len()
    }

    /// The jobs that are underway at the start, then the others in the order of their submission.
    pub fn jobs(&self) -> Jobs {
        Jobs { workload: self.workload.clone(), places: 0..self.workload.len() }
    }

    /// What became of the rows of `sacct`. One that is kept may be many tasks of an array.
    pub fn tally(&self) -> &Tally {
        &self.tally
    }

    /// The settings that have no effect here, by name.
    pub fn ignored(&self) -> &[String] {
        &self.ignored
    }

    /// What was unreadable, unknown or doubtful.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// The files that were read.
    pub fn files(&self) -> &[PathBuf] {
        &self.files
    }

    /// The other keys of the FastSim YAML, if the dump has one.
    pub fn fastsim(&self) -> Option<&FastSim> {
        self.fastsim.as_ref()
    }
}

fn read_conf(
    files: &Files,
    options: &Options,
    yaml: Option<&Config>,
) -> Result<SlurmConf, InputError> {
    let defaults = if yaml.is_some() { Defaults::FastSim } else { Defaults::Slurm };
    let mut overrides = yaml.map(|config| config.overrides.clone()).unwrap_or_default();
    overrides.extend(options.settings.iter().map(|pair| Setting::from_user(pair)));
    match (&options.slurm_conf, &files.conf) {
        (Some(path), _) => SlurmConf::load(&Source::new(path)?, path, &overrides, defaults),
        (None, Some((source, path))) => SlurmConf::load(source, path, &overrides, defaults),
        (None, None) => SlurmConf::unwritten(options.hosts.clone(), &overrides, defaults),
    }
}

fn read_jobs(
    name: &str,
    files: &Files,
    options: &Options,
    notes: &mut Notes,
) -> Result<Accounting, InputError> {
    let mut accounting = Accounting::new();
    for table in files.tables(Kind::Jobs) {
        accounting.read(table, &options.timezone, notes)?;
    }
    let raw = files.tables(Kind::Jobs).find(|table| !table.header.has(&["JobID"]));
    if let Some(table) = raw
        && accounting.attempts.iter().any(|attempt| attempt.id.part != Part::Whole)
    {
        let problem =
            "has no JobID, so its array tasks cannot be matched with those of other files";
        return Err(InputError::new(&table.source, problem));
    }
    if accounting.attempts.is_empty() {
        let problem = match (files.tables(Kind::Jobs).next(), notes.first_unreadable()) {
            (_, Some(error)) => return Err(error.clone()),
            (None, _) => "has no jobs: no file is the output of sacct with a header",
            (Some(_), _) if notes.tally.rows > 0 => "has no jobs: every JobID is that of a step",
            (Some(_), _) => "has no jobs: sacct printed none",
        };
        return Err(InputError::new(name, problem));
    }
    Ok(accounting)
}

fn read_site(
    files: &Files,
    conf: &mut SlurmConf,
    workload: &Workload,
    options: &Options,
    is_fastsim: bool,
    notes: &mut Notes,
) -> Result<Site, InputError> {
    let Workload { machine, policy, record, .. } = workload;
    let (hosts, zone) = (&machine.hosts, &options.timezone);
    let is_impromptu = |name: &str| {
        options.impromptu.iter().any(|listed| listed == name)
            || is_fastsim && name.contains("repair")
    };
    let mut site = site::plain(machine, policy, options, record.clone())?;
    let cluster = conf.cluster.as_deref();
    site.associations = accounts::associations(files.tables(Kind::Associations), cluster, notes)?;
    site.qos = accounts::qos(files.tables(Kind::Qos), &mut conf.ignored, notes)?;
    site.outages = events::outages(files.tables(Kind::Events), hosts, zone, notes)?;
    site.reservations.extend(reservations::read(files, hosts, zone, is_impromptu, notes)?);

    if !policy.enforces_limits && accounts::lift_limits(&mut site) {
        notes.warn(&conf.name, "AccountingStorageEnforce lacks \"limits\", so no limit binds");
    }
    for name in site.partitions.iter_mut().filter_map(|partition| partition.qos.as_mut()) {
        // The database keeps names in lower case.
        if let Some(qos) = site.qos.iter().find(|qos| qos.name.eq_ignore_ascii_case(name)) {
            name.clone_from(&qos.name);
        } else {
            let outcome = "taken to have no limits";
            notes.unknown(Unknown { kind: "QOS", unit: "partition", outcome }, &conf.name, name);
        }
    }
    Ok(site)
}

/// The jobs of a [`Dump`].
#[derive(Debug, Clone)]
pub struct Jobs {
    workload: Arc<Workload>,
    places: Range<usize>,
}

impl Iterator for Jobs {
    type Item = Job;

    fn next(&mut self) -> Option<Job> {
        self.nth(0)
    }

    fn nth(&mut self, skipped: usize) -> Option<Job> {
        self.places.nth(skipped).map(|place| self.workload.job(place))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.places.size_hint()
    }
}

impl ExactSizeIterator for Jobs {}
