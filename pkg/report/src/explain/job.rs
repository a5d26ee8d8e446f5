//! A row of `jobs.csv`, read back. Its text is safe to print.

use std::ops::RangeInclusive;

use kwatt_formats::InputError;
use kwatt_formats::events::intervals;
use kwatt_model::{Intent, Joules, Span, Time, WaitReason};

use super::table::Table;
use crate::jobs::history::{self, Stretch};
use crate::jobs::setbacks::Entry;
use crate::jobs::wait_column;
use crate::words::printable;

/// Every release has written these.
pub(super) const NEEDED_COLUMNS: &[&str] =
    &["job_id", "submission_time", "starting_time", "finish_time", "final_state"];

pub(super) struct JobRow {
    pub(super) id: String,
    pub(super) name: String,
    /// Such as `("user", "u1")`, for what the trace gives.
    pub(super) owner: Vec<(&'static str, String)>,
    pub(super) submit: Time,
    pub(super) request: String,
    pub(super) limit: Option<Span>,
    pub(super) reservation: String,
    pub(super) dependency: String,
    pub(super) history: Vec<(Stretch, Span)>,
    pub(super) waits: Vec<(WaitReason, f64)>,
    pub(super) setbacks: Vec<Entry>,
    pub(super) recorded_start: Option<Time>,
    pub(super) underway_since: Option<Time>,
    pub(super) run: Option<Run>,
    pub(super) state: String,
    pub(super) reason: String,
    pub(super) energy: Joules,
    pub(super) lost_energy: Joules,
    pub(super) power_source: String,
    pub(super) carbon_g: Option<f64>,
    pub(super) cost: Option<f64>,
}

/// A job's last attempt.
pub(super) struct Run {
    pub(super) start: Time,
    pub(super) end: Time,
    pub(super) nodes: Vec<RangeInclusive<u32>>,
    pub(super) cores: f64,
    pub(super) gpus: f64,
}

impl JobRow {
    pub(super) fn read(table: &Table) -> Result<Self, InputError> {
        let text = |column| printable(&table.text(column));
        let joules = |column| table.number(column).map(|found| Joules(found.unwrap_or_default()));
        let owner = [
            ("user", "user"),
            ("account", "account"),
            ("partition", "partition"),
            ("QOS", "qos"),
            ("class", "class"),
        ];
        let is_telling = |(label, value): &(&str, String)| {
            !(value.is_empty() || *label == "class" && *value == Intent::STANDARD.0)
        };
        let mut waits = Vec::new();
        for reason in WaitReason::ALL {
            let seconds = table.number(&wait_column(reason))?.filter(|seconds| *seconds > 0.0);
            waits.extend(seconds.map(|seconds| (reason, seconds)));
        }
        let json = |cell: &str| serde_json::from_str(cell).ok();
        Ok(Self {
            id: text("job_id"),
            name: text("name"),
            owner: owner
                .into_iter()
                .map(|(l, column)| (l, text(column)))
                .filter(is_telling)
                .collect(),
            submit: (table.time("submission_time")?)
                .ok_or_else(|| table.refuse("submission_time", "seconds"))?,
            request: match (text("request"), text("requested_number_of_resources")) {
                (words, count) if words.is_empty() && !count.is_empty() => {
                    format!("{count} (nodes, cores or pods)")
                }
                (words, _) => words,
            },
            limit: table.number("requested_time")?.and_then(Span::try_from_secs),
            reservation: text("reservation"),
            dependency: text("dependency"),
            history: table.required("wait_history", "pairs such as priority:30", history::parse)?,
            waits,
            setbacks: table
                .optional("setbacks", "a JSON list of setbacks", json)?
                .unwrap_or_default(),
            recorded_start: table.time("recorded_start")?,
            underway_since: table.time("underway_since")?,
            run: table.time("starting_time")?.map(|start| Run::read(table, start)).transpose()?,
            state: text("final_state"),
            reason: text("reason"),
            energy: joules("consumed_energy")?,
            lost_energy: joules("lost_energy")?,
            power_source: text("power_source"),
            carbon_g: table.number("carbon_g")?,
            cost: table.number("cost")?,
        })
    }
}

impl Run {
    fn read(table: &Table, start: Time) -> Result<Self, InputError> {
        let end = table.time("finish_time")?.filter(|end| *end >= start);
        Ok(Self {
            start,
            end: end
                .ok_or_else(|| table.refuse("finish_time", "seconds, from the starting_time on"))?,
            nodes: table
                .optional("allocated_resources", "numbers such as 0 4-6", intervals)?
                .unwrap_or_default(),
            cores: table.number("cores")?.unwrap_or_default(),
            gpus: table.number("gpus")?.unwrap_or_default(),
        })
    }
}
