//! Prometheus' text format.
//!
//! `prometheus-client` cannot write these pages: it ends the name of every counter in `_total`.

use std::fmt::Write;

const INFALLIBLE: &str = "a string takes any text";

#[derive(Debug, Clone, Copy)]
pub(super) enum Kind {
    Counter,
    Gauge,
}

#[derive(Debug, Default)]
pub(super) struct Page(String);

impl Page {
    /// Writes the samples of one name. Those that are not finite are left out, and without any
    /// samples, so is the name.
    pub(super) fn family<L: AsRef<Labels>>(
        &mut self,
        name: &str,
        kind: Kind,
        help: &str,
        samples: impl IntoIterator<Item = (L, f64)>,
    ) {
        let mut samples = samples.into_iter().filter(|(_, value)| value.is_finite()).peekable();
        if samples.peek().is_some() {
            let kind = match kind {
                Kind::Counter => "counter",
                Kind::Gauge => "gauge",
            };
            writeln!(self.0, "# HELP {name} {help}\n# TYPE {name} {kind}").expect(INFALLIBLE);
        }
        for (labels, value) in samples {
            // The real exporters count in millionths at best. Further digits are rounding noise.
            let digits = format!("{value:.6}");
            let value = digits.trim_end_matches('0').trim_end_matches('.');
            writeln!(self.0, "{name}{{{}}} {value}", labels.as_ref().0).expect(INFALLIBLE);
        }
    }

    pub(super) fn into_text(self) -> String {
        self.0
    }
}

/// Names and values, as they stand between the braces.
#[derive(Debug)]
pub(super) struct Labels(String);

impl Labels {
    pub(super) fn new(pairs: &[(&str, &str)]) -> Self {
        let mut text = String::new();
        for (name, value) in pairs {
            text.extend([if text.is_empty() { "" } else { "," }, name, "=\""]);
            for character in value.chars() {
                match character {
                    '\\' | '"' => text.extend(['\\', character]),
                    '\n' => text.push_str("\\n"),
                    _ => text.push(character),
                }
            }
            text.push('"');
        }
        Self(text)
    }
}

impl AsRef<Self> for Labels {
    fn as_ref(&self) -> &Self {
        self
    }
}
