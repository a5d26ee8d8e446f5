//! `slurm.conf`.

mod lines;
mod nodes;
mod partitions;
mod policy;
mod settings;

use std::path::{Path, PathBuf};

use kwatt_formats::InputError;
use kwatt_formats::text::Source;
use kwatt_model::Time;
use kwatt_model::slurm::{NodeTraits, Site};

use crate::allowance::Allowance;
use crate::hosts::Hosts;
use crate::machine::Machine;
use crate::notes::Notes;
use crate::{Host, Options, site};
use lines::Document;
pub(crate) use partitions::{MOST_PARTITIONS, Queue, too_many_partitions};
pub(crate) use policy::{Defaults, Policy, preempt_mode};
pub(crate) use settings::{Ignored, Setting, Settings};

/// The first keys of lines that describe something, where others set a value.
const DESCRIPTIONS: [&str; 3] = ["NodeName", "NodeSet", "PartitionName"];
const UNMODELLED_DESCRIPTIONS: [&str; 2] = ["DownNodes", "FrontendName"];

/// A site's nodes, partitions and scheduling settings.
#[derive(Debug, Clone)]
pub struct SlurmConf {
    pub(crate) name: String,
    pub(crate) files: Vec<PathBuf>,
    pub(crate) cluster: Option<String>,
    pub(crate) hosts: Hosts,
    pub(crate) traits: Vec<NodeTraits>,
    pub(crate) queues: Vec<Queue>,
    pub(crate) policy: Policy,
    pub(crate) ignored: Ignored,
    warnings: Vec<String>,
}

impl SlurmConf {
    /// Whether this text is a `slurm.conf`, or the start of one.
    pub fn is(text: &str) -> bool {
        text.lines().any(|line| {
            let line = line.trim_start().to_ascii_lowercase();
            let keys = ["clustername=", "slurmctldhost=", "controlmachine=", "partitionname="];
            // The lines of gres.conf start like those of nodes.
            keys.iter().any(|key| line.starts_with(key))
                || line.starts_with("nodename=")
                    && !line.contains(" name=")
                    && !line.contains(" autodetect=")
        })
    }

    /// Reads a file and what it includes.
    pub fn read(path: &Path) -> Result<Self, InputError> {
        Self::load(&Source::new(path)?, path, &[], Defaults::Slurm)
    }

    /// The same, for the text of the file at `source`.
    pub fn parse(source: &str, text: &str) -> Result<Self, InputError> {
        Self::load(&Source::from_text(source, text), Path::new(source), &[], Defaults::Slurm)
    }

    /// The options' `slurm.conf`, or else their hosts with Slurm's defaults, under their settings.
    pub fn of(options: &Options) -> Result<Self, InputError> {
        let overrides: Vec<_> =
            options.settings.iter().map(|pair| Setting::from_user(pair)).collect();
        match &options.slurm_conf {
            Some(path) => Self::load(&Source::new(path)?, path, &overrides, Defaults::Slurm),
            None => Self::unwritten(options.hosts.clone(), &overrides, Defaults::Slurm),
        }
    }

    /// What stands in for a missing file. Limits bind and nodes can be shared, since the other
    /// files then say whether there are limits and jobs that share.
    pub(crate) fn unwritten(
        hosts: Vec<Host>,
        overrides: &[Setting],
        defaults: Defaults,
    ) -> Result<Self, InputError> {
        let (mut settings, mut ignored) = (Settings::default(), Ignored::default());
        settings.extend(
            ["AccountingStorageEnforce=limits", "SelectType=cons_tres"].map(Setting::from_user),
        );
        Ok(Self {
            name: "the cluster".into(),
            files: Vec::new(),
            cluster: None,
            hosts: Hosts::new(hosts),
            traits: Vec::new(),
            queues: Vec::new(),
            policy: Policy::read(settings, overrides, defaults, &mut ignored)?,
            ignored,
            warnings: Vec::new(),
        })
    }

    pub(crate) fn load(
        source: &Source,
        path: &Path,
        overrides: &[Setting],
        defaults: Defaults,
    ) -> Result<Self, InputError> {
        let name = source.to_string();
        let mut document = Document::default();
        document.read(source, path)?;
        let Document { lines, files, mut warnings, .. } = document;

        let (mut settings, mut ignored) = (Settings::default(), Ignored::default());
        for line in &lines {
            if UNMODELLED_DESCRIPTIONS.iter().any(|key| line[0].is(key)) {
                ignored.add(&line[0].key);
            } else if !DESCRIPTIONS.iter().any(|key| line[0].is(key)) {
                settings.extend(line.iter().cloned());
            }
        }
        let cluster = settings.find(&["ClusterName"]).map(|cluster| cluster.value.clone());
        let policy = Policy::read(settings, overrides, defaults, &mut ignored)?;

        let (hosts, traits) = nodes::read(&lines, &mut ignored)?;
        if hosts.is_empty() {
            let cause = warnings.first().map(|cause| format!(" ({cause})")).unwrap_or_default();
            return Err(InputError::new(name, format_args!("has no NodeName line{cause}")));
        }
        let (hosts, mut notes) = (Hosts::new(hosts), Notes::default());
        let mut reader = partitions::Reader {
            source: &name,
            hosts: &hosts,
            traits: &traits,
            ignored: &mut ignored,
            notes: &mut notes,
            allowance: Allowance::FOR_PARTITIONS,
        };
        let queues = reader.read(&lines)?;
        warnings.extend(notes.into_warnings());
        Ok(Self { name, files, cluster, hosts, traits, queues, policy, ignored, warnings })
    }

    /// The nodes, in the order of their numbers.
    pub fn hosts(&self) -> &[Host] {
        self.hosts.as_slice()
    }

    /// The site, without accounts, for a trace that is not a dump. Its clock is taken to be UTC.
    pub fn site(&self, options: &Options) -> Result<Site, InputError> {
        let machine = Machine::configured(self, options.nodes)?;
        site::plain(&machine, &self.policy, options, Time::ZERO..Time::ZERO)
    }

    /// Whether the queue is in the order of multifactor priority, and not of submission.
    pub fn is_multifactor(&self) -> bool {
        self.policy.is_multifactor
    }

    /// The settings that have no effect here, by name.
    pub fn ignored(&self) -> Vec<String> {
        self.ignored.names()
    }

    /// What was doubtful in the file.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }
}

/// The lines that start with `key`, each with what the `DEFAULT` lines before it have set.
fn with_defaults<'a>(
    lines: &'a [Vec<Setting>],
    key: &'a str,
) -> impl Iterator<Item = (&'a Setting, Settings)> {
    let mut defaults = Settings::default();
    lines.iter().filter(move |line| line[0].is(key)).filter_map(move |line| {
        let mut settings = defaults.clone();
        settings.extend(line[1..].iter().cloned());
        if line[0].value.eq_ignore_ascii_case("DEFAULT") {
            defaults = settings;
            return None;
        }
        Some((&line[0], settings))
    })
}
