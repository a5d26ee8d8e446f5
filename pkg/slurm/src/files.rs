//! Which file of a dump is which. Content decides, and names only settle doubts.

use std::path::{Path, PathBuf};

use kwatt_formats::InputError;
use kwatt_formats::limits::{LONGEST_HEADER, MOST_TITLE_ROWS};
use kwatt_formats::text::{self, Lines, Source, at_a_glance, decoded, is_folder};

use crate::notes::Notes;
use crate::table::{Header, Table};
use crate::{SlurmConf, fastsim};

const USUAL_NAMES: [&str; 4] = ["sacct", "sinfo", "sreport", "slurm.conf"];
/// Scripts and notes about a dump quote its headers and keys.
const PROSE: [&str; 4] = ["md", "rst", "sh", "py"];

/// What a table lists.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Jobs,
    Associations,
    Qos,
    Events,
    /// From `sinfo`.
    CurrentReservations,
    /// From `sreport`.
    PastReservations,
    /// Which job ran in which reservation.
    ReservedJobs,
}

impl Kind {
    fn of(header: &Header) -> Option<Self> {
        let has = |aliases: &[&str]| header.has(aliases);
        let has_period = has(&["Start", "TimeStart"]) && has(&["End", "TimeEnd"]);
        // Other simulators' traces, and results such as ours, have some of these columns too.
        if has(&["submit_time", "job_submit_time", "submission_time", "NormShares"]) {
            return None;
        }
        if has(&["JobID", "JobIDRaw"]) {
            let signs = ["Submit", "Eligible", "Elapsed", "ElapsedRaw", "ExitCode", "AllocCPUS"];
            return (has(&signs) || has_period).then_some(Self::Jobs);
        }
        let limits = ["Priority", "GrpTRES", "GrpJobs", "MaxJobsPU", "MaxTRESPU", "Preempt"];
        let parts = ["ParentName", "ParName", "Share", "Shares", "Fairshare"];
        let kinds = [
            (has(&["Submit"]) && has(&["Elapsed", "Timelimit"]), Self::Jobs),
            (has(&["job_id"]) && has(&["reservation"]), Self::ReservedJobs),
            (has(&["Account"]) && has(&["User"]) && has(&parts), Self::Associations),
            (has(&["NodeName"]) && has_period, Self::Events),
            (has(&["RESV_NAME"]), Self::CurrentReservations),
            (has(&["Name"]) && has(&["Nodes"]) && has_period, Self::PastReservations),
            (has(&["Name"]) && has(&limits), Self::Qos),
        ];
        kinds.into_iter().find_map(|(is_it, kind)| is_it.then_some(kind))
    }

    /// The command that prints such a table.
    fn command(self) -> &'static str {
        match self {
            Self::Jobs => "sacct, with a header",
            Self::Associations => "sacctmgr show association, with a header",
            Self::Qos => "sacctmgr show qos, with a header",
            Self::Events => "sacctmgr show events, with a header",
            Self::CurrentReservations => "sinfo --reservation",
            Self::PastReservations => "sreport reservation",
            Self::ReservedJobs => "a job_id|reservation table",
        }
    }
}

enum Content {
    Table(Kind, Header),
    Conf,
    Yaml,
    /// No rows, or Slurm's words for that.
    Nothing,
    Other,
}

impl Content {
    /// Of a file that may be no part of the dump, such as a result that lies beside it.
    fn at(path: &Path) -> Result<Self, InputError> {
        at_a_glance(|| Self::of(&Source::peek(path)?))
    }

    fn of(source: &Source) -> Result<Self, InputError> {
        let (mut lines, mut start) = (Lines::open(source)?, String::new());
        while start.len() < LONGEST_HEADER && lines.advance()? {
            let line = lines.line();
            start.push_str(&decoded(&line[..line.len().min(LONGEST_HEADER)]));
            start.push('\n');
        }

        let lines: Vec<_> = start.lines().collect();
        let mut top = (0..lines.len()).filter(|&at| !lines[at].trim().is_empty()).peekable();
        let Some(first) = top.peek().map(|&at| lines[at]) else { return Ok(Self::Nothing) };
        let mut headers = top.take(MOST_TITLE_ROWS + 1).filter_map(|at| {
            let header = Header::parse(&lines[at..], at as u64 + 1)?;
            Some((Kind::of(&header)?, header))
        });
        Ok(match headers.next().or_else(|| headless_reservations(first)) {
            Some((kind, header)) => Self::Table(kind, header),
            None if first.replace('|', " ").starts_with("No reservations in") => Self::Nothing,
            None if fastsim::is_yaml(&start) => Self::Yaml,
            None if SlurmConf::is(&start) => Self::Conf,
            None => Self::Other,
        })
    }
}

fn headless_reservations(line: &str) -> Option<(Kind, Header)> {
    let is_time = |text: &str| text.len() >= 19 && text.as_bytes()[10] == b'T';
    let (kind, names) = match line.trim_end_matches('|').split('|').collect::<Vec<_>>()[..] {
        [_, "ACTIVE" | "INACTIVE", _, _, _, _] => (
            Kind::CurrentReservations,
            &["RESV_NAME", "STATE", "START_TIME", "END_TIME", "DURATION", "NODELIST"][..],
        ),
        [_, nodes, from, until] if !is_time(nodes) && is_time(from) && is_time(until) => {
            (Kind::PastReservations, &["Name", "Nodes", "Start", "End"][..])
        }
        _ => return None,
    };
    Some((kind, Header::assumed(names)))
}

/// Whether this is a file of a dump, or a folder with one.
pub(crate) fn is_dump(path: &Path) -> bool {
    let is_folder = is_folder(path);
    let files = if is_folder { files_in(path).unwrap_or_default() } else { vec![path.into()] };
    files.iter().any(|file| match Content::at(file) {
        Ok(Content::Table(Kind::Jobs, _) | Content::Yaml) => true,
        // Opening it will say what is missing.
        _ => is_folder && has_usual_name(file),
    })
}

/// The files of a dump, by what they are.
#[derive(Default)]
pub(crate) struct Files {
    tables: Vec<(Kind, Table)>,
    pub(crate) conf: Option<(Source, PathBuf)>,
    pub(crate) yaml: Option<(Source, PathBuf)>,
    pub(crate) paths: Vec<PathBuf>,
}

impl Files {
    pub(crate) fn find(paths: &[PathBuf], notes: &mut Notes) -> Result<Self, InputError> {
        let mut files = Self::default();
        for path in paths {
            if is_folder(path) {
                files.add_folder(path, notes)?;
                continue;
            }
            let source = Source::new(path)?;
            match Content::of(&source)? {
                Content::Other => {
                    let problem =
                        "is not Slurm's output with a header, a slurm.conf or a FastSim YAML";
                    return Err(InputError::new(source, problem));
                }
                content => files.add(content, source, path)?,
            }
        }
        Ok(files)
    }

    /// Adds a file that must be one of these kinds, or be empty.
    pub(crate) fn add_table(&mut self, path: &Path, kinds: &[Kind]) -> Result<(), InputError> {
        let source = Source::new(path)?;
        match Content::of(&source)? {
            Content::Nothing => Ok(()),
            content @ Content::Table(kind, _) if kinds.contains(&kind) => {
                self.add(content, source, path)
            }
            _ => {
                let problem = format!("is not the output of {}", kinds[0].command());
                Err(InputError::new(source, problem))
            }
        }
    }

    pub(crate) fn tables(&self, kind: Kind) -> impl Iterator<Item = &Table> {
        self.tables.iter().filter(move |(other, _)| *other == kind).map(|(_, table)| table)
    }

    fn add_folder(&mut self, folder: &Path, notes: &mut Notes) -> Result<(), InputError> {
        let mut found = Vec::new();
        for path in files_in(folder)? {
            match Content::at(&path) {
                Ok(_) if is_named_conf(&path) => found.push((Content::Conf, path)),
                Ok(Content::Other) if has_usual_name(&path) => {
                    notes.warn(path.display(), "has no header that is known, and is left out");
                }
                Ok(Content::Nothing | Content::Other | Content::Table(Kind::ReservedJobs, _)) => {}
                Ok(content) => found.push((content, path)),
                Err(error) if has_usual_name(&path) => return Err(error),
                Err(error) => notes.warn(error, "left out"),
            }
        }
        // A YAML names the files that count, and slurm.conf those that it includes.
        if found.iter().any(|(content, _)| matches!(content, Content::Yaml)) {
            found.retain(|(content, _)| matches!(content, Content::Yaml));
        } else if found.iter().any(|(_, path)| is_named_conf(path)) {
            found
                .retain(|(content, path)| !matches!(content, Content::Conf) || is_named_conf(path));
        }
        if found.iter().filter(|(content, _)| matches!(content, Content::Conf)).count() > 1 {
            let problem = "has several files like slurm.conf; give the main one that name";
            return Err(InputError::new(folder.display(), problem));
        }
        found
            .into_iter()
            .try_for_each(|(content, path)| self.add(content, Source::new(&path)?, &path))
    }

    fn add(&mut self, content: Content, source: Source, path: &Path) -> Result<(), InputError> {
        match content {
            Content::Table(kind, header) => {
                self.tables.push((kind, Table::new(source, header)));
                self.paths.push(path.into());
            }
            Content::Conf => self.conf = Some((source, path.into())),
            Content::Yaml => {
                if let Some((other, _)) = &self.yaml {
                    let problem = format!("is a FastSim YAML like {other}; name only one of them");
                    return Err(InputError::new(source, problem));
                }
                self.yaml = Some((source, path.into()));
                self.paths.push(path.into());
            }
            Content::Nothing | Content::Other => {}
        }
        Ok(())
    }
}

fn files_in(folder: &Path) -> Result<Vec<PathBuf>, InputError> {
    let mut files = text::files_in(folder)?;
    files.retain(|file| {
        let is_prose = file.extension().is_some_and(|end| PROSE.iter().any(|prose| end == *prose));
        file.is_file() && !is_prose
    });
    Ok(files)
}

fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().to_lowercase()
}

fn has_usual_name(path: &Path) -> bool {
    USUAL_NAMES.iter().any(|usual| name_of(path).starts_with(usual))
}

fn is_named_conf(path: &Path) -> bool {
    name_of(path).trim_end_matches(".gz") == "slurm.conf"
}
