//! The pod list of Alibaba's openb GPU trace.

use std::sync::Arc;

use foldhash::HashMap;
use kwatt_model::{
    Constraints, Demand, GpuOffer, Intent, Job, Operator, Owner, PodRequest, Requirement,
    Resources, Selector, Span, Text, Time,
};

use super::batch::NO_RUN_TIME;
use super::feed::{Parsed, Parser};
use super::ids::{self, SeenIds};
use crate::InputError;
use crate::openb::{self, GPU_MODEL, ResourceColumns};
use crate::table::{Column, Precision, Table};
use crate::text::Lines;

/// The classes of service that must not be slowed.
const URGENT: [&str; 2] = ["LS", "Guaranteed"];

#[derive(Default)]
pub(super) struct Openb {
    seen: SeenIds,
    /// By the spelling of `gpu_spec`.
    constraints: HashMap<Text, Arc<Constraints>>,
}

pub(super) struct File {
    table: Table,
    name: Column,
    resources: ResourceColumns,
    share: Column,
    models: Option<Column>,
    qos: Option<Column>,
    creation: Column,
    deletion: Column,
    scheduled: Column,
}

pub(super) struct Row {
    index: u64,
    name: Text,
    submit: Time,
    start: Time,
    run_time: Span,
    resources: Resources,
    constraints: Option<Arc<Constraints>>,
    qos: Text,
}

impl File {
    /// The time in this column, which may not be before `earliest`.
    fn time(&self, column: Column, earliest: Option<(Time, &str)>) -> Result<Time, InputError> {
        let seconds = self.table.number(column, Precision::Fractional)?;
        match (seconds.and_then(Span::try_from_secs).map(Time::at), earliest) {
            (None, _) => Err(self.table.bad_cell(column, super::SECONDS)),
            (Some(time), Some((earliest, name))) if time < earliest => {
                Err(self.table.bad_cell(column, &format!("a time that is not before {name}")))
            }
            (Some(time), _) => Ok(time),
        }
    }

    /// The pod's request, with its GPUs in thousandths.
    fn request(&self) -> Result<Resources, InputError> {
        let resources = self.resources.read(&self.table)?;
        let share = super::count(&self.table, self.share)?;
        let expected = match (resources.gpus, share) {
            (0, 0) | (1, 1..1_000) | (_, 1_000) => {
                return Ok(Resources { gpus: resources.gpus.saturating_mul(share), ..resources });
            }
            (0, _) => "0 for a pod without GPUs",
            (1, _) => "a share from 1 to 1000",
            _ => "1000 for a pod with several GPUs",
        };
        Err(self.table.bad_cell(self.share, expected))
    }
}

impl Openb {
    /// What keeps a pod to the models in `spec`, such as `P100|T4`.
    fn constraints(&mut self, spec: &str) -> Arc<Constraints> {
        let only_these = || {
            let models = spec.split('|').map(|model| model.trim().to_owned()).collect();
            let requirement = Requirement { key: GPU_MODEL.into(), operator: Operator::In(models) };
            Arc::new(Constraints { selector: Selector(vec![requirement]), ..Default::default() })
        };
        Arc::clone(self.constraints.entry(spec.into()).or_insert_with(only_these))
    }
}

impl Parser for Openb {
    type File = File;
    type Row = Row;

    fn open(&self, lines: Lines) -> Result<File, InputError> {
        let table = super::table(lines, openb::is_pod_header, "cpu_milli and num_gpu")?;
        Ok(File {
            name: table.required_column(&["name"])?,
            resources: ResourceColumns::of(&table, "num_gpu")?,
            share: table.required_column(&["gpu_milli"])?,
            models: table.column(&["gpu_spec"])?,
            qos: table.column(&["qos"])?,
            creation: table.required_column(&["creation_time"])?,
            deletion: table.required_column(&["deletion_time"])?,
            scheduled: table.required_column(&["scheduled_time"])?,
            table,
        })
    }

    fn parse(&mut self, file: &mut File, index: u64) -> Result<Option<Parsed<Row>>, InputError> {
        if !file.table.advance()? {
            return Ok(None);
        }
        let name = Text::from(file.table.text(file.name));
        if name.is_empty() {
            return Err(file.table.bad_cell(file.name, "a name"));
        }
        if !self.seen.insert(&name) {
            return Err(file.table.error(ids::repeated(&name)));
        }
        let (resources, submit) = (file.request()?, file.time(file.creation, None)?);
        if file.table.text(file.scheduled).is_empty() {
            return Ok(Some(Parsed::Skipped("pending")));
        }
        let start = file.time(file.scheduled, Some((submit, "creation_time")))?;
        let run_time = file.time(file.deletion, Some((start, "scheduled_time")))? - start;
        if run_time == Span::ZERO {
            return Ok(Some(Parsed::Skipped(NO_RUN_TIME)));
        }
        let table = &file.table;
        let constraints = table.filled(file.models).map(|spec| self.constraints(&table.text(spec)));
        let qos = file.qos.map(|column| table.text(column).into()).unwrap_or_default();
        let row = Row { index, name, submit, start, run_time, resources, constraints, qos };
        Ok(Some(Parsed::Job(row)))
    }

    fn rank(row: &Row) -> (Time, u64) {
        (row.submit, row.index)
    }

    fn job(&self, row: Row) -> Job {
        let Row { name, submit, start, run_time, resources, constraints, qos, .. } = row;
        let has_gpus = resources.gpus > 0;
        let gpu_resource = if has_gpus { GpuOffer::FRACTIONAL.resource } else { Text::default() };
        let request = PodRequest { resources, gpu_resource, constraints, ..PodRequest::default() };
        let mut job = Job::batch(name, submit, Demand::Pod(Box::new(request)), run_time, None);
        if !has_gpus {
            (job.work.gpu, job.behaviour.gpu_utilization) = (Span::ZERO, 0.0);
        }
        let is_urgent = URGENT.iter().any(|class| class.eq_ignore_ascii_case(&qos));
        Job {
            intent: if is_urgent { Intent::PERFORMANCE } else { Intent::STANDARD },
            owner: Owner { partition: qos, ..Owner::default() },
            recorded_start: Some(start),
            ..job
        }
    }
}
