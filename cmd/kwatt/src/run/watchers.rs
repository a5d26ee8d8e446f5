//! All that observes a run: its recorder, and what the flags add.

use std::path::{Path, PathBuf};

use anyhow::Result;
use kwatt_control::Resumable;
use kwatt_engine::{ClusterSnapshot, Event, Instant, JobRecord, Observer, Settings, World};
use kwatt_model::Time;
use kwatt_page::RunPage;
use kwatt_physics::Host;
use kwatt_report::drevt::{Tables, TablesState};
use kwatt_report::{Input, Recorder, RecorderState, ReportError, RunSettings, Summary};

use super::Plan;
use super::commentary::Commentary;
use super::sampling::SampleCount;

pub(crate) struct Watchers<'a> {
    hosts: &'a [Host],
    pub(super) recorder: Recorder<'a>,
    page: Option<RunPage>,
    tables: Option<Tables<'a>>,
    commentary: Option<Commentary>,
    samples: Option<SampleCount<'a>>,
}

impl<'a> Watchers<'a> {
    pub(super) fn new(plan: &'a Plan, settings: &Settings) -> Result<Self> {
        let Plan { args, hosts, workload, .. } = plan;
        let mut recorder = Recorder::new(hosts);
        if let Some(yaml) = workload.source.fastsim() {
            recorder = recorder.with_slowdown_bound(yaml.bd_threshold);
        }
        if let Some(out) = &args.out {
            recorder = recorder.writing_to(out, settings.start, plan.sample_interval)?;
        }
        if args.parquet {
            recorder = recorder.with_parquet(settings.site.as_deref())?;
        }
        if plan.has_batsim_tables() {
            recorder = recorder.with_batsim_tables(settings)?;
        }
        let tables = |layout| Tables::new(layout, hosts.len(), settings.start);
        Ok(Self {
            hosts,
            recorder,
            page: (args.out.is_some() && !args.no_report).then(|| RunPage::new(settings.start)),
            tables: plan.tables.as_ref().map(tables).transpose()?,
            commentary: args.verbose.then(|| Commentary::new(workload.cores_per_node)),
            samples: Some(SampleCount::new(plan, settings.start, settings.until)),
        })
    }

    /// Those of a run that writes the usual files into `out`.
    pub(crate) fn usual(hosts: &'a [Host], start: Time, out: &Path) -> Result<Self> {
        let recorder = Recorder::new(hosts).writing_to(out, start, None)?;
        let page = Some(RunPage::new(start));
        Ok(Self { hosts, recorder, page, tables: None, commentary: None, samples: None })
    }

    /// Writes the results of the run that ended in `world`.
    pub(crate) fn finish(
        self,
        world: &World,
        input: Input,
        settings: RunSettings,
    ) -> Result<Summary> {
        self.tables.map(Tables::finish).transpose()?;
        let page =
            |summary: &Summary| Some(self.page?.finish(summary, &world.cluster(), self.hosts));
        Ok(self.recorder.finish_with_page(world, input, settings, page)?)
    }
}

impl Observer for Watchers<'_> {
    type Error = ReportError;

    #[inline]
    fn job(&mut self, record: JobRecord<'_>) -> Result<(), ReportError> {
        if let Some(commentary) = &mut self.commentary {
            commentary.forget(&record.job.id);
        }
        self.tables.as_mut().map_or(Ok(()), |tables| tables.job(record))?;
        self.page.iter_mut().for_each(|page| page.job(record, self.hosts));
        self.recorder.job(record)
    }

    #[inline]
    fn next_sample(&self) -> Option<Time> {
        self.recorder.next_sample()
    }

    fn sample(&mut self, cluster: &ClusterSnapshot) -> Result<(), ReportError> {
        self.samples.as_mut().map_or(Ok(()), SampleCount::add_one)?;
        self.page.iter_mut().for_each(|page| page.sample(cluster));
        self.recorder.sample(cluster)
    }

    fn wants_events(&self) -> bool {
        self.tables.is_some() || self.commentary.is_some()
    }

    fn event(&mut self, event: Event<'_>) -> Result<(), ReportError> {
        if let Some(commentary) = &mut self.commentary {
            commentary.event(event);
        }
        self.tables.as_mut().map_or(Ok(()), |tables| tables.event(event))
    }

    fn wants_instants(&self) -> bool {
        self.recorder.wants_instants()
    }

    #[inline]
    fn instant(&mut self, instant: Instant<'_>) -> Result<(), ReportError> {
        self.recorder.instant(instant)
    }
}

impl Resumable for Watchers<'_> {
    type State = (RecorderState, Option<TablesState>, Option<RunPage>);

    fn save(&mut self, spool: &Path) -> Result<Self::State, ReportError> {
        let tables = self.tables.as_mut().map(|tables| tables.save(&tables_spool(spool)));
        Ok((self.recorder.save(spool)?, tables.transpose()?, self.page.clone()))
    }

    fn restore(
        &mut self,
        (recorder, tables, page): Self::State,
        spool: &Path,
    ) -> Result<(), ReportError> {
        self.recorder.restore(recorder, spool)?;
        if let Some(own) = &mut self.page {
            let problem = "the saved run did not write report.html".into();
            *own = page.ok_or_else(|| ReportError::Resume { path: spool.to_owned(), problem })?;
        }
        match (&mut self.tables, tables) {
            (Some(tables), Some(state)) => tables.restore(state, &tables_spool(spool)),
            (Some(_), None) => Err(ReportError::Resume {
                path: spool.to_owned(),
                problem: "the saved run did not write DR_EVT's tables".into(),
            }),
            (None, _) => Ok(()),
        }
    }
}

fn tables_spool(spool: &Path) -> PathBuf {
    spool.with_added_extension("dr-evt")
}
