//! A sweep as a table, with a row for each point and a column for each attribute.

use kwatt_formats::InputError;
use kwatt_formats::table::{Column, Precision, Table};
use kwatt_formats::text::{Lines, Source};
use kwatt_model::Time;
use kwatt_telemetry::otlp::read::time_at;

use super::Recording;
use super::point::Point;
use super::series::Sample;
use crate::names::{
    CLASS, CPU_MODE, CPU_NUMBER, GPU_TASK, ID, KNOB, LIMIT_STATE, LIMIT_TYPE, MEMORY_INTENSITY,
    TYPE,
};

const TIME: &[&str] = &["time_unix_nano"];
const METRIC: &[&str] = &["metric"];
const VALUE: &[&str] = &["value"];
const ATTRIBUTES: [&str; 10] = [
    ID,
    TYPE,
    LIMIT_TYPE,
    LIMIT_STATE,
    CPU_MODE,
    CPU_NUMBER,
    GPU_TASK,
    KNOB,
    CLASS,
    MEMORY_INTENSITY,
];

pub(super) fn read(source: &Source) -> Result<Recording, InputError> {
    let found = Table::find(Lines::open(source)?, |header| header.has(TIME) || header.has(METRIC))?;
    let mut table = found.ok_or_else(|| {
        let expected = "expected OTLP JSON Lines, a sweep's table with the columns time_unix_nano, \
                        metric and value, or a plain table of measurements";
        InputError::new(source, format_args!("has no header that is known: {expected}"))
    })?;
    let [time, metric, value] = [TIME, METRIC, VALUE].map(|name| table.required_column(name));
    let (time, metric, value) = (time?, metric?, value?);
    let (unit, start) = (table.column(&["unit"])?, table.column(&["start_time_unix_nano"])?);
    let mut attributes = Vec::new();
    for key in ATTRIBUTES {
        attributes.extend(table.column(&[key])?.map(|column| (key, column)));
    }

    let mut recording = Recording::default();
    while table.advance()? {
        let time = read_time(&mut table, time)?;
        let start = table.filled(start).map(|start| read_time(&mut table, start)).transpose()?;
        let number = table.number(value, Precision::Fractional)?;
        let value = number.ok_or_else(|| table.bad_cell(value, "a finite number"))?;
        let point = Point {
            metric: &table.text(metric),
            unit: &unit.map(|unit| table.text(unit)).unwrap_or_default(),
            attributes: attributes.iter().map(|&(key, column)| (key, table.text(column))).collect(),
            time,
            sample: Sample { value, start, is_delta: false },
        };
        recording.add(&point).map_err(|problem| table.error(problem))?;
    }
    Ok(recording)
}

/// A double holds the date to a quarter of a microsecond.
fn read_time(table: &mut Table, column: Column) -> Result<Time, InputError> {
    let nanos = table.number(column, Precision::Whole)?.filter(|it| (0.0..1e19).contains(it));
    let nanos = nanos.ok_or_else(|| table.bad_cell(column, "nanoseconds since 1970"))?;
    Ok(time_at(nanos as u64))
}
