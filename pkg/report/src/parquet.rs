//! `jobs.parquet`: one row per job that ran, under FastSim's column names.

mod cells;

use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use kwatt_engine::{Fate, JobRecord, SetbackKind};
use kwatt_model::slurm::{Site, Submission};
use kwatt_model::{Draw, Span, Text, Time, WaitReason};
use kwatt_physics::Host;
use parquet::basic::Compression;
use parquet::file::metadata::KeyValue;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;

use crate::ReportError;
use crate::jobs::{request, trouble};
use crate::output::Draft;
use crate::ran::Ran;
use cells::Cells;

/// The key and the value that name this format in the file's metadata.
const FORMAT: (&str, &str) = ("kwatt.schema", "kwatt.jobs/v1");

/// Parquet has no type for durations, so they are seconds.
const SCHEMA: &str = "message jobs {
    required binary jid (STRING);
    required binary uniq_id (STRING);
    optional binary name (STRING);
    optional binary user (STRING);
    optional binary account (STRING);
    optional binary partition (STRING);
    optional binary qos (STRING);
    optional binary partition_qos (STRING);
    required int64 nodes;
    required group assigned_nodes (LIST) {
        repeated group list { required binary element (STRING); }
    }
    required int64 submit (TIMESTAMP(MICROS, true));
    required int64 launch_time (TIMESTAMP(MICROS, true));
    required int64 start (TIMESTAMP(MICROS, true));
    required int64 end (TIMESTAMP(MICROS, true));
    optional int64 endlimit (TIMESTAMP(MICROS, true));
    required double runtime;
    optional double reqtime;
    required int64 true_submit (TIMESTAMP(MICROS, true));
    optional int64 true_job_start (TIMESTAMP(MICROS, true));
    required binary state (STRING);
    optional binary reason (STRING);
    optional binary reservation (STRING);
    optional binary dependency (STRING);
    required boolean cancel;
    optional int64 cancelled_t (TIMESTAMP(MICROS, true));
    optional double node_power;
    optional double true_node_power;
    optional double predicted_power;
    optional double predicted_runtime;
    required group node_timeline (LIST) {
        repeated group list {
            required group element {
                required int64 time (TIMESTAMP(MICROS, true));
                required int64 nodes;
            }
        }
    }
    required group wait_history (LIST) {
        repeated group list {
            required group element {
                required int64 time (TIMESTAMP(MICROS, true));
                required binary reason (STRING);
            }
        }
    }
    optional binary last_skip (STRING);
    required boolean ignore_in_eval;
    required double consumed_energy;
}";

/// The table in the making.
#[derive(Debug)]
pub(crate) struct ParquetTable {
    pub(crate) scratch: Draft,
    partition_qos: BTreeMap<Text, Text>,
}

impl ParquetTable {
    pub(crate) fn new(path: PathBuf, site: Option<&Site>) -> Result<Self, ReportError> {
        let partitions = site.iter().flat_map(|site| &site.partitions);
        let partition_qos = partitions.filter_map(|it| Some((it.name.clone(), it.qos.clone()?)));
        Ok(Self { scratch: Draft::new(path)?, partition_qos: partition_qos.collect() })
    }

    pub(crate) fn add(&mut self, record: JobRecord, hosts: &[Host]) -> Result<(), ReportError> {
        let Some(ran) = Ran::of(record) else { return Ok(()) };
        let partition_qos = self.partition_qos.get(&ran.job.owner.partition).map_or("", |qos| qos);
        self.scratch.append(|out| write_row(&mut Cells(out), record, ran, partition_qos, hosts))
    }

    pub(crate) fn finish(mut self) -> Result<Draft, ReportError> {
        let mut table = Draft::new(self.scratch.path().to_owned())?;
        self.convert_into(&mut table)
            .map_err(|cause| ReportError::writing(table.path())(io::Error::other(cause)))?;
        Ok(table)
    }

    fn convert_into(&mut self, table: &mut Draft) -> parquet::errors::Result<()> {
        let format = KeyValue::new(FORMAT.0.into(), FORMAT.1.to_owned());
        let properties = WriterProperties::builder()
            .set_compression(Compression::SNAPPY)
            .set_key_value_metadata(Some(vec![format]))
            .build();
        let schema = Arc::new(parse_message_type(SCHEMA)?);
        let mut file = SerializedFileWriter::new(table.file()?, schema, Arc::new(properties))?;
        cells::transpose(self.scratch.read_from(0)?.0, &mut file)?;
        file.close().map(drop)
    }
}

/// The cells come in the order of [`SCHEMA`].
fn write_row(row: &mut Cells, record: JobRecord, ran: Ran, partition_qos: &str, hosts: &[Host]) {
    let Ran { job, run, story } = ran;
    let plain = Submission::default();
    let slurm = job.submission.as_deref().unwrap_or(&plain);
    let timeline = node_timeline(ran);
    let nodes = timeline[0].1;

    // Slurm reuses ids, but never at the same time.
    let unique_id = format!("{}@{}", job.id, job.submit.offset().as_secs());
    row.texts([&*job.id]).text(&unique_id).text(&slurm.name);
    row.text(&job.owner.user).text(&job.owner.account).text(&job.owner.partition);
    row.text(&slurm.qos).text(partition_qos);
    row.integers([nodes]).texts(run.placement.nodes().map(|id| &*hosts[id.index()].node.name));

    row.times([job.submit]).times([eligible(ran)]).times([run.started]).times([run.time]);
    row.times(job.limit.map(|limit| ran.limit_counts_from() + limit));
    row.number(Some(ran.timing().run.as_secs())).number(job.limit.map(Span::as_secs));
    row.times([job.submit]).times(job.recorded_start);

    let state = slurm_state(record);
    row.text(state).text(trouble(record).as_deref().unwrap_or(""));
    row.text(&slurm.reservation).text(&request::dependency(slurm));
    let is_cancelled = state == "CANCELLED";
    row.flag(is_cancelled).times(is_cancelled.then_some(story.left.max(run.time)));

    let node_seconds = timeline
        .iter()
        .zip(&timeline[1..])
        .map(|(&(from, held), &(until, _))| held as f64 * (until - from).as_secs());
    let node_power = ran.energy_of_last_attempt().0 / node_seconds.sum::<f64>();
    row.number(Some(node_power).filter(|watts| watts.is_finite()));
    row.number(match job.draw {
        Draw::Recorded(watts) => Some(watts.0 / nodes.max(1) as f64),
        Draw::Assumed(_) | Draw::Modelled => None,
    });
    let prediction = slurm.prediction.unwrap_or_default();
    row.number(prediction.power.map(|watts| watts.0));
    row.number(prediction.run_time.map(Span::as_secs));

    row.times(timeline.iter().map(|step| step.0)).integers(timeline.iter().map(|step| step.1));
    let reasons = || story.waits.spells(story.left).map(|(_, _, reason)| reason.name());
    row.times(story.waits.spells(story.left).map(|(from, ..)| from)).texts(reasons());
    row.texts(reasons().last()).flag(job.is_underway()).number(Some(run.energy.total().0));
}

/// How many nodes the last attempt held from when on: two steps or more, the last of them 0.
fn node_timeline(Ran { run, story, .. }: Ran) -> Vec<(Time, i64)> {
    let losses = story.setbacks.iter().filter(|setback| match setback.kind {
        // A job that loses its only node ends on it.
        SetbackKind::NodeLost(lost) => {
            setback.time >= run.started && run.placement.nodes().all(|node| node != lost)
        }
        _ => false,
    });
    let times: Vec<_> = [run.started].into_iter().chain(losses.map(|loss| loss.time)).collect();
    let at_first = (run.placement.nodes().count() + times.len() - 1) as i64;
    times.into_iter().zip((0..=at_first).rev()).chain([(run.time, 0)]).collect()
}

/// When dependencies, begin time and array throttle last let go.
fn eligible(Ran { job, run, story }: Ran) -> Time {
    use WaitReason::{ArrayLimit, BeginTime, Dependency};
    let spells = story.waits.spells(story.left).filter(|(from, ..)| *from < run.started);
    let held = spells.filter(|(.., reason)| matches!(reason, Dependency | BeginTime | ArrayLimit));
    held.last().map_or(job.submit, |(from, length, _)| from + length)
}

fn slurm_state(JobRecord { fate, story, .. }: JobRecord) -> &'static str {
    let last_blow = story.setbacks.last().filter(|setback| setback.time == story.left);
    match (fate, last_blow.map(|setback| &setback.kind)) {
        (Fate::Completed, _) => "COMPLETED",
        (Fate::Failed, _) => "FAILED",
        (Fate::Killed, _) => "TIMEOUT",
        (Fate::Cancelled(_), Some(SetbackKind::Preempted { .. })) => "PREEMPTED",
        (Fate::Cancelled(_), Some(SetbackKind::NodeLost(_))) => "NODE_FAIL",
        (Fate::Cancelled(_) | Fate::Rejected(_), _) => "CANCELLED",
        (Fate::Unfinished | Fate::Stalled, _) if story.waits.current().is_some() => "PENDING",
        (Fate::Unfinished | Fate::Stalled, _) => "RUNNING",
    }
}
