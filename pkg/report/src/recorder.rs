//! Watches a run, and writes its results.

use std::path::{Path, PathBuf};

use kwatt_engine::{ClusterSnapshot, Fate, JobRecord, Meter, Observer, World};
use kwatt_model::{NodeId, Span, Time};
use kwatt_physics::Host;

use crate::output::{Draft, publish, remove_abandoned_drafts};
use crate::statistics::Statistics;
use crate::timeseries::Timeseries;
use crate::{Input, ReportError, RunSettings, Summary, TIMESERIES_HEADER, jobs, nodes};

/// So many rejected or stalled jobs get a warning of their own. `jobs.csv` names them all.
const MOST_NAMED: usize = 20;

/// The [`Observer`] that makes a run's summary and result files.
///
/// No file appears or is replaced before [`Recorder::finish`].
#[derive(Debug)]
pub struct Recorder<'a> {
    hosts: &'a [Host],
    statistics: Statistics,
    warnings: Vec<String>,
    unnamed: u64,
    files: Option<Files>,
}

#[derive(Debug)]
struct Files {
    folder: PathBuf,
    jobs: Draft,
    timeseries: Timeseries,
}

impl<'a> Recorder<'a> {
    /// Keeps the summary of a run on `hosts`, and writes nothing.
    pub fn new(hosts: &'a [Host]) -> Self {
        Self {
            hosts,
            statistics: Statistics::default(),
            warnings: Vec::new(),
            unnamed: 0,
            files: None,
        }
    }

    /// Also writes the result files into `folder`. The time series counts from `start`, and without
    /// an `interval` it gets a round one that gives at most 10,000 rows.
    pub fn writing_to(
        mut self,
        folder: &Path,
        start: Time,
        interval: Option<Span>,
    ) -> Result<Self, ReportError> {
        std::fs::create_dir_all(folder).map_err(ReportError::writing(folder))?;
        remove_abandoned_drafts(folder);
        let timeseries = Draft::table(folder.join("timeseries.csv"), TIMESERIES_HEADER)?;
        self.files = Some(Files {
            folder: folder.to_owned(),
            jobs: Draft::table(folder.join("jobs.csv"), jobs::HEADER)?,
            timeseries: Timeseries::new(timeseries, start, interval),
        });
        Ok(self)
    }

    /// Adds a warning to the summary.
    pub fn warn(&mut self, warning: String) {
        self.warnings.push(warning);
    }

    /// Sums up the run that ended in `world`, and gives the files their names, `summary.json` last.
    pub fn finish(
        self,
        world: &World,
        input: Input,
        settings: RunSettings,
    ) -> Result<Summary, ReportError> {
        let meters = (0..).map_while(|id| world.node(NodeId(id))).map(|node| node.meter);
        self.finish_at(world.start(), &world.cluster(), meters, input, settings)
    }

    /// Likewise, for a run that began at `start` and has no world to itself. The energy of `end`
    /// and the hosts' `meters` count from `start`.
    pub fn finish_at(
        self,
        start: Time,
        end: &ClusterSnapshot,
        meters: impl IntoIterator<Item = Meter>,
        input: Input,
        settings: RunSettings,
    ) -> Result<Summary, ReportError> {
        let mut summary = Summary::new(&self.statistics, start, end, input, settings);
        summary.warnings = self.warnings;
        if self.unnamed > 0 {
            summary.warnings.push(format!("jobs.csv names {} more such jobs", self.unnamed));
        }
        let Some(Files { folder, jobs, timeseries }) = self.files else { return Ok(summary) };

        let mut nodes = Draft::table(folder.join("nodes.csv"), nodes::HEADER)?;
        for ((id, host), meter) in (0..).map(NodeId).zip(self.hosts).zip(meters) {
            nodes.append(|out| nodes::write_row(out, id, host, meter))?;
        }
        let path = folder.join("summary.json");
        let json = serde_json::to_string_pretty(&summary)
            .map_err(|e| ReportError::writing(&path)(e.into()))?;
        let mut seal = Draft::new(path)?;
        seal.append(|out| out.extend(json.bytes().chain([b'\n'])))?;
        publish(vec![jobs, timeseries.finish(end)?, nodes], seal)?;
        Ok(summary)
    }
}

impl Observer for Recorder<'_> {
    type Error = ReportError;

    #[inline]
    fn job(&mut self, record: JobRecord<'_>) -> Result<(), ReportError> {
        self.statistics.add(record, self.hosts);
        match jobs::trouble(record) {
            Some(_) if self.warnings.len() >= MOST_NAMED => self.unnamed += 1,
            Some(reason) => {
                let verb = match record.fate {
                    Fate::Stalled => "stalled",
                    Fate::Rejected(_) => "was rejected",
                    _ => "failed",
                };
                self.warnings.push(format!("job {:?} {verb}: {reason}", record.job.id));
            }
            None => {}
        }
        let Some(files) = &mut self.files else { return Ok(()) };
        files.jobs.append(|out| jobs::write_row(out, record, self.hosts))
    }

    #[inline]
    fn next_sample(&self) -> Option<Time> {
        self.files.as_ref().map(|files| files.timeseries.next_sample())
    }

    fn sample(&mut self, cluster: &ClusterSnapshot) -> Result<(), ReportError> {
        self.files.as_mut().map_or(Ok(()), |files| files.timeseries.sample(cluster))
    }
}
