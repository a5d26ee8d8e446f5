//! Pods, as JSON Lines: each `job` record is one pod.

mod constraints;
mod json;
mod plain;
mod record;
mod requests;

use kwatt_model::{
    Behaviour, Demand, Draw, Ending, Gang, Intent, Job, Owner, PodRequest, Span, Text, Time, Work,
};
use string_interner::{DefaultStringInterner, Symbol};

use super::feed::{Parsed, Parser};
use super::ids::{self, SeenIds};
use crate::InputError;
use crate::text::{Lines, is_same_name};
use constraints::KnownConstraints;
use json::{Object, Str};
use record::{Kind, QuickReader, Record};

const WORKLOAD_RECORD: &str = "workload_record";
const DEFAULT_CPU_UNITS: f64 = 1_000.0;
/// GPU work without a GPU request proceeds as if on this much of one.
const LEAST_GPUS: f64 = 0.1;

pub(super) struct Pods {
    base_speed: f64,
    keeps_templates: bool,
    quick: QuickReader,
    seen: SeenIds,
    constraints: KnownConstraints,
    /// A gang's symbol is its place in `gangs`.
    gang_names: DefaultStringInterner,
    gangs: Vec<Members>,
}

struct Members {
    first_submit: Time,
    count: u32,
}

pub(super) struct Row {
    index: u64,
    id: Text,
    submit: Time,
    /// The size of its gang is filled in last.
    request: PodRequest,
    work: Work,
    behaviour: Behaviour,
    intent: Intent,
    namespace: Text,
    is_apart_from_gang: bool,
}

impl Pods {
    pub(super) fn new(base_speed: f64, keeps_templates: bool) -> Self {
        Self {
            base_speed,
            keeps_templates,
            quick: QuickReader::default(),
            seen: SeenIds::default(),
            constraints: KnownConstraints::default(),
            gang_names: DefaultStringInterner::new(),
            gangs: Vec::new(),
        }
    }

    fn row(&mut self, record: &Record, index: u64, lines: &Lines) -> Result<Row, InputError> {
        let id =
            filled(&record.job_id).ok_or_else(|| lines.error("the job record has no jobId"))?;
        if !self.seen.insert(id) {
            return Err(lines.error(ids::repeated(id)));
        }
        let offset = record.submit_time_offset_sec.unwrap_or(0.0).max(0.0);
        let submit = Span::try_from_secs(offset).map(Time::at).ok_or_else(|| {
            lines.bad_field("submitTimeOffsetSec", &format!("{offset:?}"), super::SECONDS)
        })?;

        let is_v3 = filled(&record.schema_version) == Some("v3");
        let mut request = record.pod_template.requests.read(is_v3, lines)?;
        request.constraints = self.constraints.of(&record.pod_template, is_v3, lines)?;
        request.template = self.keeps_templates.then(|| Box::new(record.template()));
        let intent = match (filled(&record.intent_class), &request.constraints) {
            (Some(class), _) => Intent(class.into()),
            (None, Some(constraints)) => constraints.implied_intent(),
            (None, None) => Intent::STANDARD,
        };

        let mut is_apart_from_gang = false;
        if let (Some(true), Some(name)) = (record.gang, filled(&record.workload_id)) {
            let id = self.gang_names.get_or_intern(name).to_usize();
            if id == self.gangs.len() {
                self.gangs.push(Members { first_submit: submit, count: 0 });
            }
            self.gangs[id].count += 1;
            is_apart_from_gang = self.gangs[id].first_submit != submit;
            request.gang = Some(Gang { id: id as u64, size: 0 });
        }

        Ok(Row {
            index,
            id: id.into(),
            submit,
            work: self.work(record, &request, lines)?,
            behaviour: record.behaviour(request.resources.gpus > 0),
            request,
            intent,
            namespace: filled(&record.namespace).unwrap_or("default").into(),
            is_apart_from_gang,
        })
    }

    fn work(
        &self,
        record: &Record,
        request: &PodRequest,
        lines: &Lines,
    ) -> Result<Work, InputError> {
        let time = |field, units: f64, workers: f64| {
            let span = Span::try_from_secs(units / (workers * self.base_speed));
            span.map(|span| span.max(Span::MICROSECOND)).ok_or_else(|| {
                lines.bad_field(field, &format!("{units:?}"), "work of at most a thousand years")
            })
        };
        let positive = |units: Option<f64>| units.filter(|&units| units > 0.0);
        let cpu_units = positive(record.work.cpu_units).unwrap_or(DEFAULT_CPU_UNITS);
        let gpus = f64::from(request.resources.gpus).max(LEAST_GPUS);
        Ok(Work {
            cpu: time("work.cpuUnits", cpu_units, request.resources.cores.as_f64())?,
            gpu: match positive(record.work.gpu_units) {
                Some(units) => time("work.gpuUnits", units, gpus)?,
                None => Span::ZERO,
            },
        })
    }
}

impl Parser for Pods {
    type File = Lines;
    type Row = Row;

    fn open(&self, lines: Lines) -> Result<Lines, InputError> {
        Ok(lines)
    }

    fn parse(&mut self, lines: &mut Lines, index: u64) -> Result<Option<Parsed<Row>>, InputError> {
        if !lines.advance_past_blanks()? {
            return Ok(None);
        }
        let text =
            str::from_utf8(lines.line()).map_err(|_| lines.error("is not UTF-8 or UTF-16 text"))?;
        let mut record = Record::default();
        if self.quick.read(text, &mut record).is_some() && filled(&record.r#type) == Some("job") {
            return Ok(Some(Parsed::Job(self.row(&record, index, lines)?)));
        }
        if record.r#type.as_deref() == Some("workload")
            && serde_json::from_str::<Object<Kind>>(text).is_ok()
        {
            return Ok(Some(Parsed::Skipped(WORKLOAD_RECORD)));
        }
        let kind = match serde_json::from_str::<Object<Record>>(text) {
            Ok(record) if filled(&record.r#type) == Some("job") => {
                return Ok(Some(Parsed::Job(self.row(&record, index, lines)?)));
            }
            Ok(Object(record)) => record.r#type,
            // Other kinds of record may use a job's keys in their own way.
            Err(error) => match serde_json::from_str::<Object<Kind>>(text) {
                Ok(Object(kind)) if filled(&kind.r#type) != Some("job") => kind.r#type,
                _ => return Err(lines.error(json::explain::<Object<Record>>("", text, &error))),
            },
        };
        Ok(Some(Parsed::Skipped(match filled(&kind) {
            Some("workload") => WORKLOAD_RECORD,
            Some(kind) if is_same_name(kind, "job") => {
                return Err(lines.bad_field("type", kind, "job"));
            }
            _ => "not_a_job_record",
        })))
    }

    fn rank(row: &Row) -> (Time, u64) {
        (row.submit, row.index)
    }

    fn reaches_back(row: &Row) -> bool {
        row.is_apart_from_gang
    }

    fn job(&self, mut row: Row) -> Job {
        if let Some(gang) = &mut row.request.gang {
            gang.size = self.gangs[gang.id as usize].count;
        }
        Job {
            id: row.id,
            submit: row.submit,
            limit: None,
            demand: Demand::Pod(Box::new(row.request)),
            work: row.work,
            ending: Ending::Completed,
            behaviour: row.behaviour,
            intent: row.intent,
            owner: Owner { account: row.namespace, ..Owner::default() },
            draw: Draw::Modelled,
            has_hard_limit: false,
            stages: None,
            recorded_start: None,
            submission: None,
        }
    }
}

/// Empty text counts as absent.
fn filled<'a>(text: &'a Option<Str>) -> Option<&'a str> {
    text.as_deref().filter(|text| !text.is_empty())
}
