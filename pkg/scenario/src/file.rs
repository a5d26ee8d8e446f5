//! The scenario file. Reading it opens no other file, so a run folder's copy reads anywhere.

pub(crate) mod assertion;
pub(crate) mod comparator;
pub(crate) mod comparison;
mod effective;
pub(crate) mod field;
pub(crate) mod jobs;
mod variant;
pub(crate) mod workload;

use std::cell::RefCell;

use kwatt_formats::InputError;
use kwatt_formats::yaml::Value;
use kwatt_model::Span;

use crate::Violations;
use assertion::{Assertion, Test};
use comparison::Comparison;
use field::{Field, Findings, Named, Words};
pub use variant::{Extender, Joulie, Kwatt, Policy, Variant};
pub use workload::Workload;

const LONGEST_DURATION: Span = Span::from_secs(6 * 3_600);
/// A run that cannot finish is looked at for stalls until its deadline.
const LONGEST_DRAIN: Span = Span::from_secs(30 * 86_400);
const MOST_VARIANTS: usize = 4;
const CAPTURE_PREFIX: &str = "joulie.capture.";

/// An experiment, and what must hold at its end.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Scenario {
    /// The same as its file's stem.
    pub name: String,
    /// Seeds the generator, and a standalone run.
    pub(crate) seed: u64,
    /// How quick Joulie's components are.
    pub(crate) timing: Timing,
    /// The window in which jobs are submitted.
    pub(crate) duration: Span,
    /// How much longer they may take.
    pub(crate) drain: Span,
    /// Whether a stalled run is ended at once.
    pub aborts_on_stall: bool,
    /// Whether a variant needs a fresh cluster.
    pub isolation: Isolation,
    /// The jobs, which all variants share.
    pub workload: Workload,
    /// With the top's settings merged in. A file without variants has one that has no name.
    pub variants: Vec<Variant>,
    /// The time between two samples of twins, and the step of captures.
    pub capture_interval: Span,
    /// The series to keep from Prometheus.
    pub captures: Vec<Capture>,
    pub(crate) spec: Named,
    pub(crate) assertions: Vec<Assertion>,
    pub(crate) comparisons: Vec<Comparison>,
    document: serde_json::Value,
}

/// How quick Joulie's components are.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Timing {
    /// Seconds.
    Dev,
    /// Minutes.
    Production,
}

impl Words for Timing {
    const WORDS: &[(&str, Self)] = &[("dev", Self::Dev), ("production", Self::Production)];
}

impl Timing {
    /// The time over which Joulie averages a node's power.
    pub(crate) fn rate_window(self) -> Span {
        Span::from_secs(if self == Self::Dev { 30 } else { 300 })
    }
}

/// Whether a variant needs a fresh cluster.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Isolation {
    /// It does.
    Cluster,
    /// One that is up will do.
    Reuse,
}

impl Words for Isolation {
    const WORDS: &[(&str, Self)] = &[("cluster", Self::Cluster), ("reuse", Self::Reuse)];
}

/// A series to keep from Prometheus.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Capture {
    /// The metric that it becomes.
    pub name: String,
    /// That metric's unit.
    pub unit: String,
    /// A range query over the run.
    pub query: String,
}

impl Scenario {
    /// The simulated time after which jobs that are left count as a timeout.
    pub fn deadline(&self) -> Span {
        self.duration + self.drain
    }

    /// The instant queries whose answers at the end of a run the checks need.
    pub fn queries(&self) -> impl Iterator<Item = &str> {
        self.assertions.iter().flat_map(|it| &it.checks).filter_map(|check| match &check.test {
            Test::Promql(query) => Some(query.as_str()),
            _ => None,
        })
    }

    /// Reads the `text` of a file, which has the given `stem` if that is to be checked. A violation
    /// leaves a default in its place, so that what follows is checked too.
    pub(crate) fn parse(
        source: &str,
        text: &str,
        stem: Option<&str>,
    ) -> Result<(Self, Violations), InputError> {
        let document = Value::parse(source, text)?;
        let findings = Findings { source, errors: RefCell::default() };
        let root = Field::root(&document, &findings);
        if !root.is_mapping() {
            return Err(document.refuse("the document", "a mapping"));
        }
        let scenario = Self::read(&root, stem);
        Ok((scenario, Violations(findings.errors.take())))
    }

    fn read(root: &Field, stem: Option<&str>) -> Self {
        #[rustfmt::skip]
        root.allow(&[
            "schemaVersion", "name", "description", "seed", "cluster", "duration", "drain",
            "abortOnRunStalled", "isolation", "workload", "joulie", "simulator", "kwatt", "variants",
            "capture", "assertions", "compare",
        ]);
        root.get("schemaVersion").required("1", |text| (text == "1").then_some(()));
        let name = root.get("name").name();
        if let Some(stem) = stem.filter(|stem| !name.is_empty() && name != *stem) {
            root.get("name").refuse(format_args!("{stem:?}, like the file"));
        }
        root.get("description").text();
        let (cluster, capture) = (root.get("cluster"), root.get("capture"));
        cluster.allow(&["spec", "timing"]);
        capture.allow(&["interval", "prometheus"]);
        let duration = root.get("duration").required("a duration above 0 and up to 6h", |text| {
            text.parse().ok().filter(|span| *span > Span::ZERO && *span <= LONGEST_DURATION)
        });
        let drain = root.get("drain").optional("a duration of up to 30d", |text| {
            text.parse().ok().filter(|span| *span <= LONGEST_DRAIN)
        });
        let seed = root.get("seed").optional("a whole number of at most 64 bits", |text| {
            text.parse().or_else(|_| text.parse().map(i64::cast_unsigned)).ok()
        });
        let interval = capture.get("interval").optional("a duration of at least 1s", |text| {
            text.parse().ok().filter(|span| *span >= Span::from_secs(1))
        });
        let variants = Variant::read_all(root);
        if variants.len() > MOST_VARIANTS {
            let count = variants.len();
            root.get("variants")
                .fault(format_args!("has {count}, expected at most {MOST_VARIANTS}"));
        }
        Self {
            name,
            seed: seed.unwrap_or(0),
            timing: cluster.get("timing").word().unwrap_or(Timing::Dev),
            // A bad duration must not make every job late as well.
            duration: duration.unwrap_or(Span::FOREVER),
            drain: drain.unwrap_or(Span::ZERO),
            aborts_on_stall: root.get("abortOnRunStalled").switch().unwrap_or(false),
            isolation: isolation(&root.get("isolation"), variants.len()),
            workload: Workload::read(&root.get("workload"), duration),
            capture_interval: interval.unwrap_or(Span::from_secs(15)),
            captures: capture.get("prometheus").named_items().iter().map(Capture::read).collect(),
            spec: cluster.get("spec").named("the path of a cluster file"),
            assertions: (root.get("assertions").named_items().iter())
                .filter_map(Assertion::read)
                .collect(),
            comparisons: (root.get("compare").named_items().iter())
                .filter_map(|field| Comparison::read(field, &variants))
                .collect(),
            variants,
            document: root.json(),
        }
    }
}

fn isolation(field: &Field, variants: usize) -> Isolation {
    let usual = if variants > 1 { Isolation::Cluster } else { Isolation::Reuse };
    let isolation = field.word().unwrap_or(usual);
    if isolation == Isolation::Reuse && variants > 1 {
        field.refuse("cluster, since one variant would find what another has left");
    }
    isolation
}

impl Capture {
    fn read(field: &Field) -> Self {
        field.allow(&["name", "unit", "query"]);
        let name = field.get("name").required("a metric name below joulie.capture.", |name| {
            name.strip_prefix(CAPTURE_PREFIX).filter(|rest| !rest.is_empty()).map(|_| name.into())
        });
        Self {
            name: name.unwrap_or_default(),
            unit: field.get("unit").text().unwrap_or_default(),
            query: field.get("query").named("a PromQL query").text,
        }
    }
}
