//! Batsim's external events: machines become unavailable, and available again.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::path::PathBuf;

use kwatt_model::{Span, Time};
use serde_json::Value;

use crate::InputError;
use crate::json::{self, Fields, Problem};
use crate::limits::MOST_NODE_EVENTS;
use crate::text::{Lines, Source};
use crate::trace::SECONDS;

/// What some files of events say.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Events {
    /// In the order of the files.
    pub changes: Vec<Availability>,
    /// How many events of each other type there are.
    pub ignored: BTreeMap<String, u64>,
}

/// Some nodes close to new jobs, or open again.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Availability {
    /// When.
    pub time: Time,
    /// Whether they open.
    pub is_open: bool,
    /// Their numbers.
    pub nodes: Vec<RangeInclusive<u32>>,
}

impl Events {
    /// Reads files with one JSON object a line, for a cluster of so many `nodes`.
    pub fn read(paths: &[PathBuf], nodes: usize) -> Result<Self, InputError> {
        let (mut events, mut total) = (Self::default(), 0);
        for path in paths {
            let mut lines = Lines::open(&Source::new(path)?)?;
            while lines.advance_past_blanks()? {
                let line = String::from_utf8_lossy(lines.line());
                total += events.add(&line, nodes).map_err(|problem| lines.error(problem))?;
                if total > MOST_NODE_EVENTS {
                    return Err(lines.error(format_args!(
                        "the events so far name a node more than {MOST_NODE_EVENTS} times"
                    )));
                }
            }
        }
        Ok(events)
    }

    /// Gives the number of nodes that the event names, and 1 if it is ignored.
    fn add(&mut self, line: &str, nodes: usize) -> Result<u64, Problem> {
        let kind_of = |event: &Fields| event.required("type", "the kind of event", json::name);
        let mut event = Fields::parse(line)?;
        let mut kind = kind_of(&event)?;
        let time = event.required("timestamp", SECONDS, |it| Span::try_from_secs(it.as_f64()?))?;
        if kind == "generic" {
            // From Batsim 5 on, the event proper is JSON inside a string, which may hold any text.
            let data = event.optional("data", "anything", Some)?.map(|data| match data {
                Value::String(text) => text.clone(),
                other => other.to_string(),
            });
            if let Some(data) = data.filter(|text| text.trim_start().starts_with('{')) {
                event = Fields::parse(&data).map_err(|problem| format!("data: {problem}"))?;
                kind = kind_of(&event).unwrap_or(kind);
            }
        }
        let is_open = match kind.as_str() {
            "machine_available" => true,
            "machine_unavailable" => false,
            _ => {
                *self.ignored.entry(kind).or_default() += 1;
                return Ok(1);
            }
        };
        let expected = format!("node numbers below {nodes}, such as \"0-2 5\"");
        let is_known = |ranges: &Vec<RangeInclusive<u32>>| {
            ranges.iter().all(|range| (*range.end() as usize) < nodes)
        };
        let read = |value| intervals(&json::name(value)?).filter(is_known);
        let nodes = event.required("resources", &expected, read)?;
        let count = nodes.iter().map(|range| u64::from(range.end() - range.start()) + 1).sum();
        self.changes.push(Availability { time: Time::at(time), is_open, nodes });
        Ok(count)
    }
}

/// The numbers in `0-4 6` or `0-4,6`. `None` unless there is at least one.
pub fn intervals(text: &str) -> Option<Vec<RangeInclusive<u32>>> {
    let interval = |part: &str| {
        let (first, last) = part.split_once('-').unwrap_or((part, part));
        Some(first.parse().ok()?..=last.parse().ok()?).filter(|range| !range.is_empty())
    };
    let parts = text.split([' ', ',', '\t', '\n']).filter(|part| !part.is_empty());
    parts.map(interval).collect::<Option<Vec<_>>>().filter(|all| !all.is_empty())
}
