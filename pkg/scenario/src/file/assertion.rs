//! What must hold for each variant.

use kwatt_model::{Labels, Span};

use super::comparator::{Comparator, Dimension};
use super::field::{Field, Words, words};
use super::jobs::Class;

const COMMON_KEYS: [&str; 4] = ["name", "type", "severity", "expect"];
const FILTER_KEYS: [&str; 3] = ["class", "workload", "nodeProfile"];

#[derive(Debug, Clone)]
pub(crate) struct Assertion {
    pub(crate) kind: Kind,
    pub(crate) severity: Severity,
    /// One, or one for each key of a mapping under `expect`.
    pub(crate) checks: Vec<Check>,
}

#[derive(Debug, Clone)]
pub(crate) struct Check {
    pub(crate) name: String,
    pub(crate) test: Test,
    pub(crate) expect: Comparator,
}

words! {
    Kind {
        Jobs = "jobs", Latency = "latency", Stall = "stall", Placement = "placement",
        Energy = "energy", Events = "events", Objects = "objects", TwinPower = "twinPower",
        Promql = "promql",
    }
    Severity { Fail = "fail", Warn = "warn", }
    JobCount {
        CompletedFraction = "completedFraction", Completed = "completed", Failed = "failed",
        Incomplete = "incomplete",
    }
    Latency {
        Duration = "duration", QueueWait = "queueWait", RunTime = "runTime", Slowdown = "slowdown",
    }
    Stall {
        GangIncomplete = "gangIncomplete", NoProgress = "noProgress", RunStalled = "runStalled",
    }
    ObjectCount {
        JobsNotComplete = "jobsNotComplete", StrayPods = "strayPodsOnFakeNodes",
        NodeHardwares = "nodeHardwares", ControlBlocked = "controlBlocked",
    }
    HwType { Cpu = "cpu", Gpu = "gpu", All = "all", }
}

/// The figure that a check is about.
#[derive(Debug, Clone)]
pub(crate) enum Test {
    Jobs(Filter, JobCount),
    Latency { of: Filter, metric: Latency, quantile: f64, reference: Option<Filter> },
    Stall(Stall),
    Placement { of: Filter, forbidden: Vec<String>, grace: Option<Span> },
    Energy { scope: Scope, hardware: HwType, is_per_job: bool },
    Events { name: String, attributes: Labels },
    Objects(ObjectCount),
    TwinPower(TwinPower),
    Promql(String),
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Filter {
    pub(crate) class: Option<Class>,
    pub(crate) workload: Option<String>,
    pub(crate) node_profile: Option<String>,
}

/// Whose energy counts.
#[derive(Debug, Clone)]
pub(crate) enum Scope {
    Total,
    Idle,
    Class(Class),
    Node(String),
}

#[derive(Debug, Clone)]
pub(crate) struct TwinPower {
    pub(crate) warmup: Option<Span>,
    pub(crate) quantile: f64,
    /// Empty is all.
    pub(crate) nodes: Vec<String>,
    pub(crate) tolerance: Option<f64>,
}

impl Assertion {
    pub(super) fn read(field: &Field) -> Option<Self> {
        let name = field.get("name").name();
        let severity = field.get("severity").word().unwrap_or(Severity::Fail);
        let kind: Kind = field.get("type").required_word()?;
        field.allow(&[&COMMON_KEYS, kind.keys()].concat());
        let expect = field.get("expect");
        let one = |test: Option<Test>, dimension| {
            let expect = match kind {
                Kind::Placement if !expect.is_present() => Comparator::parse("== 0", dimension),
                _ => Comparator::read(&expect, dimension),
            };
            let check = test.zip(expect);
            Vec::from_iter(check.map(|(test, expect)| Check { name: name.clone(), test, expect }))
        };
        let checks = match kind {
            Kind::Jobs => {
                let filter = Filter::of_assertion(field);
                each(&name, &expect, |count| Test::Jobs(filter.clone(), count))
            }
            Kind::Stall => each(&name, &expect, Test::Stall),
            Kind::Objects => each(&name, &expect, Test::Objects),
            Kind::Latency => {
                let (test, dimension) = latency(field);
                one(test, dimension)
            }
            Kind::Placement => one(Some(placement(field)), Dimension::Plain),
            Kind::Energy => one(Some(energy(field)), Dimension::Energy),
            Kind::Events => {
                let name = field.get("event").named("the name of an event").text;
                let attributes = field.get("where").labels();
                one(Some(Test::Events { name, attributes }), Dimension::Plain)
            }
            Kind::TwinPower => one(Some(twin_power(field)), Dimension::Plain),
            Kind::Promql => {
                field.get("at").one_of(&["end"]);
                let query = field.get("query").named("a PromQL query").text;
                one(Some(Test::Promql(query)), Dimension::Unknown)
            }
        };
        Some(Self { kind, severity, checks })
    }
}

impl Kind {
    fn keys(self) -> &'static [&'static str] {
        match self {
            Self::Jobs => &["class", "workload", "nodeProfile", "filter"],
            Self::Latency => {
                &["class", "workload", "nodeProfile", "filter", "metric", "quantile", "reference"]
            }
            Self::Stall | Self::Objects => &[],
            Self::Placement => &["class", "forbidden", "graceSeconds"],
            Self::Energy => &["scope", "hwType", "perJob"],
            Self::Events => &["event", "where"],
            Self::TwinPower => &["warmup", "quantile", "nodes", "tolerance"],
            Self::Promql => &["query", "at"],
        }
    }
}

/// A check for each key of `expect`.
fn each<K: Words>(name: &str, expect: &Field, test: impl Fn(K) -> Test) -> Vec<Check> {
    if !expect.is_mapping() || expect.entries().is_empty() {
        expect.refuse(format_args!("a mapping with at least {}", K::expected()));
        return Vec::new();
    }
    expect.allow(&K::WORDS.iter().map(|(word, _)| *word).collect::<Vec<_>>());
    let check = |(key, field): (&str, Field)| {
        let test = test(K::named(key)?);
        let expect = Comparator::read(&field, Dimension::Plain)?;
        Some(Check { name: format!("{name}.{key}"), test, expect })
    };
    expect.entries().into_iter().filter_map(check).collect()
}

impl From<Class> for Filter {
    fn from(class: Class) -> Self {
        Self { class: Some(class), ..Self::default() }
    }
}

impl Filter {
    /// The keys stand beside the assertion's others, or together under `filter`.
    fn of_assertion(field: &Field) -> Self {
        let Some(filter) = Self::of_mapping(&field.get("filter")) else { return Self::read(field) };
        for stray in FILTER_KEYS.map(|key| field.get(key)).iter().filter(|it| it.is_present()) {
            stray.fault("stands beside filter, expected it inside");
        }
        filter
    }

    fn of_mapping(field: &Field) -> Option<Self> {
        field.allow(&FILTER_KEYS);
        field.is_present().then(|| Self::read(field))
    }

    fn read(field: &Field) -> Self {
        Self {
            class: field.get("class").word(),
            workload: field.get("workload").text(),
            node_profile: field.get("nodeProfile").text(),
        }
    }
}

fn latency(field: &Field) -> (Option<Test>, Dimension) {
    let of = Filter::of_assertion(field);
    let metric = field.get("metric").required_word();
    let quantile = field.get("quantile").required(QUANTILE, quantile);
    let reference = Filter::of_mapping(&field.get("reference"));
    let is_ratio = reference.is_some() || metric == Some(Latency::Slowdown);
    let test = metric.zip(quantile);
    (
        test.map(|(metric, quantile)| Test::Latency { of, metric, quantile, reference }),
        if is_ratio { Dimension::Plain } else { Dimension::Time },
    )
}

const QUANTILE: &str = "a number from 0.5 to 1, or max";

fn quantile(text: &str) -> Option<f64> {
    let number = if text == "max" { Some(1.0) } else { text.parse().ok() };
    number.filter(|number| (0.5..=1.0).contains(number))
}

fn placement(field: &Field) -> Test {
    let forbidden = texts(&field.get("forbidden"), "the class of a node, such as eco");
    if forbidden.is_empty() {
        field.get("forbidden").fault("names no class of nodes, expected a list such as [eco]");
    }
    let seconds = |text: &str| Span::try_from_secs(text.parse().ok()?);
    Test::Placement {
        of: Filter { class: field.get("class").word(), ..Filter::default() },
        forbidden,
        grace: field.get("graceSeconds").optional("a number of at least 0", seconds),
    }
}

fn energy(field: &Field) -> Test {
    let expected = "total, class:performance, class:standard, class:idle or node:NAME";
    let scope = field.get("scope").optional(expected, |text| match text.split_once(':') {
        Some(("class", "idle")) => Some(Scope::Idle),
        Some(("class", class)) => Class::named(class).map(Scope::Class),
        Some(("node", name)) if !name.is_empty() => Some(Scope::Node(name.to_owned())),
        _ => (text == "total").then_some(Scope::Total),
    });
    Test::Energy {
        scope: scope.unwrap_or(Scope::Total),
        hardware: field.get("hwType").word().unwrap_or(HwType::All),
        is_per_job: field.get("perJob").switch().unwrap_or(false),
    }
}

fn twin_power(field: &Field) -> Test {
    Test::TwinPower(TwinPower {
        warmup: field.get("warmup").span(),
        quantile: field.get("quantile").optional(QUANTILE, quantile).unwrap_or(0.95),
        nodes: texts(&field.get("nodes"), "the name of a node"),
        tolerance: field.get("tolerance").number("a number of at least 0", |it| it >= 0.0),
    })
}

fn texts(list: &Field, expected: &str) -> Vec<String> {
    list.items().iter().map(|item| item.named(expected).text).collect()
}
