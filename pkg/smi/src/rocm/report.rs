//! The output of `rocm-smi`: lines between banners, JSON or CSV.

use std::collections::BTreeMap;
use std::fmt::Display;

use kwatt_gpufiles::{Error, Result};

use crate::amdgpu::Card;
use crate::console::Console;

const WIDTH: usize = 90;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Form {
    Text,
    Json,
    Csv,
}

pub(super) struct Report<'a, 'b> {
    pub(super) console: &'a mut Console<'b>,
    form: Form,
    /// For JSON and CSV: keys and values by GPU.
    values: BTreeMap<usize, Vec<(String, String)>>,
    has_failed: bool,
}

impl<'a, 'b> Report<'a, 'b> {
    pub(super) fn begin(form: Form, console: &'a mut Console<'b>) -> Self {
        let mut report = Self { console, form, values: BTreeMap::new(), has_failed: false };
        report.text("\n");
        report.banner(" ROCm System Management Interface ");
        report
    }

    /// Visits each GPU between two banners.
    pub(super) fn section(
        &mut self,
        title: &str,
        cards: &[Card],
        mut visit: impl FnMut(&mut Self, &Card),
    ) {
        self.banner(&format!(" {title} "));
        cards.iter().for_each(|card| visit(self, card));
        self.banner("");
    }

    pub(super) fn banner(&mut self, title: &str) {
        self.text(format_args!("{title:=^WIDTH$}"));
    }

    /// A line that JSON and CSV leave out.
    pub(super) fn text(&mut self, line: impl Display) {
        if self.is_text() {
            self.console.say(line);
        }
    }

    pub(super) fn is_text(&self) -> bool {
        self.form == Form::Text
    }

    pub(super) fn note(&mut self, card: &Card, line: impl Display) {
        self.text(format_args!("GPU[{}]\t\t: {line}", card.index));
    }

    /// A value may begin with the tabs that align it in text.
    pub(super) fn value(&mut self, card: &Card, key: &str, value: Result<impl Display>) {
        self.has_failed |= matches!(value, Err(error) if error != Error::Unsupported);
        let value = or_absent(value);
        self.note(card, format_args!("{key}: {value}"));
        self.values.entry(card.index).or_default().push((key.into(), value.trim().into()));
    }

    pub(super) fn fail(&mut self, card: &Card, message: impl Display) {
        self.has_failed = true;
        self.console.complain(format_args!("ERROR: GPU[{}]\t: {message}", card.index));
    }

    /// Tells whether anything has failed.
    pub(super) fn end(mut self) -> bool {
        match self.form {
            Form::Text => self.banner(" End of ROCm SMI Log "),
            _ if self.values.is_empty() => {}
            Form::Json => self.console.say(json(&self.values)),
            Form::Csv => self.console.say(csv(&self.values)),
        }
        self.has_failed
    }
}

pub(super) fn or_absent(value: Result<impl Display>) -> String {
    value.map_or_else(|_| "N/A".into(), |value| value.to_string())
}

/// With the spaces and the order of Python's `json.dumps`.
fn json(values: &BTreeMap<usize, Vec<(String, String)>>) -> String {
    let quoted = |text: &str| serde_json::Value::from(text);
    let object = |members: Vec<String>| format!("{{{}}}", members.join(", "));
    let card = |(index, values): (_, &Vec<(String, String)>)| {
        let members =
            values.iter().map(|(key, value)| format!("{}: {}", quoted(key), quoted(value)));
        format!("\"card{index}\": {}", object(members.collect()))
    };
    object(values.iter().map(card).collect())
}

/// The real tool quotes nothing, and drops the commas from a value.
fn csv(values: &BTreeMap<usize, Vec<(String, String)>>) -> String {
    let mut keys = Vec::new();
    for (key, _) in values.values().flatten() {
        if !keys.contains(&key.as_str()) {
            keys.push(key);
        }
    }
    let mut text = format!("device,{}\n", keys.join(","));
    for (index, values) in values {
        let cell = |wanted: &&str| {
            let found = values.iter().find(|(key, _)| key == wanted);
            found.map_or("N/A", |(_, value)| value).replace(',', "")
        };
        text += &format!("card{index},{}\n", keys.iter().map(cell).collect::<Vec<_>>().join(","));
    }
    text
}
