//! The options of a run: as a user gives them, and with every default filled in.

use kwatt_formats::{InputError, Variables};
use kwatt_model::names::is_dns_label;
use kwatt_model::{Labels, Span, keys};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// How a run writes its Kubernetes objects.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Engine {
    /// One bare pod for each job, deleted when its work is done.
    Legacy,
    /// A Job for each group of equal pods.
    V1,
}

/// What owns the pods of the v1 engine.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Owner {
    /// A Job.
    Job,
    /// Nothing.
    Pod,
}

/// How a pod shows its class.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum IntentStyle {
    /// By the annotation `joulie.io/workload-class`.
    Annotation,
    /// By a node affinity that keeps a performance pod off eco nodes.
    Affinity,
    /// By both.
    Both,
    /// Not at all.
    None,
}

/// How a pod is ended when its work is done.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Completion {
    /// It is annotated, and the kubelet lets it succeed.
    Kwok,
    /// It is deleted.
    Delete,
}

/// A Kubernetes toleration.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Toleration {
    /// The taint's key.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
    /// `Equal` or `Exists`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub operator: Option<String>,
    /// The taint's value.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<String>,
    /// The taint's effect.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub effect: Option<String>,
    /// How long a `NoExecute` taint is borne.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub toleration_seconds: Option<i64>,
}

/// The options of a run. One that is left out takes the server's default.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
#[non_exhaustive]
pub struct RunOptions {
    /// How the run writes its Kubernetes objects.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub engine: Option<Engine>,
    /// What owns the pods of the v1 engine.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub owner: Option<Owner>,
    /// How a pod shows its class.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub intent: Option<IntentStyle>,
    /// How a pod is ended when its work is done.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub completion: Option<Completion>,
    /// The namespace of all pods, in place of the trace's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
    /// The labels that a pod's node must have. The trace's own keys win.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub node_selector: Option<Labels>,
    /// What every pod tolerates, besides what the trace says.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tolerations: Option<Vec<Toleration>>,
    /// How long a finished Job is kept, by the wall clock, such as `10m`.
    #[serde(rename = "jobTTL", skip_serializing_if = "Option::is_none")]
    pub job_ttl: Option<String>,
    /// The most objects created in one tick, or -1 for any number.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_creates_per_tick: Option<i64>,
    /// After how much simulated time without progress a stall is reported, such as `5m`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stall_report: Option<String>,
    /// The work units that a core or GPU does in a second at full speed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub base_speed_per_core: Option<f64>,
}

/// The options of a run, checked and complete.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Options {
    /// See [`RunOptions`], for this and the following.
    pub engine: Engine,
    /// Always [`Owner::Pod`] for the legacy engine.
    pub owner: Owner,
    /// How a pod shows its class.
    pub intent: IntentStyle,
    /// How a pod is ended.
    pub completion: Completion,
    /// `None` keeps the trace's.
    pub namespace: Option<String>,
    /// `None` leaves it to the [`Target`](crate::Target).
    pub node_selector: Option<Labels>,
    /// What every pod tolerates.
    pub tolerations: Vec<Toleration>,
    /// How long a finished Job is kept.
    pub job_ttl: Span,
    /// `None` is any number.
    pub max_creates_per_tick: Option<u64>,
    /// When a stall is reported.
    pub stall_report: Span,
    /// Work units per second.
    pub base_speed: f64,
    /// The simulated time in which at most `max_creates_per_tick` objects are created.
    pub tick: Span,
    /// The image of every pod.
    pub image: String,
}

const PAUSE_IMAGE: &str = "registry.k8s.io/pause:3.9";
const LEGACY_CREATES_PER_TICK: i64 = 20;
const NAMESPACE: &str = "a namespace: at most 63 of a-z, 0-9 and inner dashes";
const WHOLE_SECONDS: &str = "a duration in whole seconds, such as 10m";
const POSITIVE_DURATION: &str = "a duration above 0, such as 5m";
const CREATES: &str = "a whole number above 0, or -1";

impl RunOptions {
    /// The defaults that `SIM_*` variables set.
    pub fn from_variables(variables: &Variables) -> Result<Self, InputError> {
        let text = |name, expected, is_valid: fn(&str) -> bool| {
            variables.parse(name, expected, |text| is_valid(text).then(|| text.to_owned()))
        };
        let pair =
            |pair: &str| pair.split_once('=').map(|(k, v)| (k.trim().into(), v.trim().into()));
        Ok(Self {
            engine: variables.parse("SIM_WORKLOAD_MODEL", "legacy or v1", word)?,
            owner: variables.parse("SIM_WORKLOAD_OWNER", "job or pod", word)?,
            intent: variables.parse(
                "SIM_WORKLOAD_INTENT",
                "annotation, affinity, both or none",
                word,
            )?,
            completion: variables.parse("SIM_WORKLOAD_COMPLETION", "kwok or delete", word)?,
            namespace: text("SIM_WORKLOAD_NAMESPACE", NAMESPACE, is_dns_label)?,
            node_selector: variables.parse(
                "SIM_WORKLOAD_NODE_SELECTOR",
                "key=value,...",
                |text| text.split(',').map(pair).collect(),
            )?,
            tolerations: variables.parse(
                "SIM_WORKLOAD_TOLERATIONS",
                "a JSON list of tolerations",
                |text| serde_json::from_str(text).ok(),
            )?,
            job_ttl: text("SIM_WORKLOAD_JOB_TTL", WHOLE_SECONDS, |text| {
                whole_seconds(text).is_some()
            })?,
            max_creates_per_tick: variables.parse(
                "SIM_WORKLOAD_MAX_CREATES_PER_TICK",
                CREATES,
                |text| text.parse().ok().filter(|count| is_create_limit(*count)),
            )?,
            stall_report: text("SIM_WORKLOAD_STALL_REPORT", POSITIVE_DURATION, |text| {
                positive(text).is_some()
            })?,
            base_speed_per_core: variables.positive("SIM_BASE_SPEED_PER_CORE")?,
        })
    }

    /// Checks these options, and fills in what they leave out: from `variables`, or else from the
    /// defaults of their engine.
    pub fn resolve(&self, variables: &Variables) -> Result<Options, InputError> {
        let usual = Self::from_variables(variables)?;
        let refuse = |field, found: &dyn ToString, expected| {
            InputError::field("options", field, &found.to_string(), expected)
        };
        let engine = self.engine.or(usual.engine).unwrap_or(Engine::V1);
        let is_legacy = engine == Engine::Legacy;
        let namespace = self.namespace.clone().filter(|name| !name.is_empty()).or(usual.namespace);
        if let Some(name) = namespace.as_ref().filter(|name| !is_dns_label(name)) {
            return Err(refuse("namespace", name, NAMESPACE));
        }
        let job_ttl = self.job_ttl.as_deref().or(usual.job_ttl.as_deref()).unwrap_or("10m");
        let stall_report =
            self.stall_report.as_deref().or(usual.stall_report.as_deref()).unwrap_or("5m");
        let creates = (self.max_creates_per_tick.or(usual.max_creates_per_tick))
            .unwrap_or(if is_legacy { LEGACY_CREATES_PER_TICK } else { -1 });
        if !is_create_limit(creates) {
            return Err(refuse("maxCreatesPerTick", &creates, CREATES));
        }
        let base_speed = self.base_speed_per_core.or(usual.base_speed_per_core).unwrap_or(1.0);
        if base_speed <= 0.0 {
            return Err(refuse("baseSpeedPerCore", &base_speed, "a number above 0"));
        }
        let (intent, completion) = if is_legacy {
            (IntentStyle::Affinity, Completion::Delete)
        } else {
            (IntentStyle::Annotation, Completion::Kwok)
        };
        Ok(Options {
            engine,
            owner: if is_legacy {
                Owner::Pod
            } else {
                self.owner.or(usual.owner).unwrap_or(Owner::Job)
            },
            intent: self.intent.or(usual.intent).unwrap_or(intent),
            completion: self.completion.or(usual.completion).unwrap_or(completion),
            namespace,
            node_selector: self.node_selector.clone().or(usual.node_selector),
            tolerations: self
                .tolerations
                .clone()
                .or(usual.tolerations)
                .unwrap_or_else(|| vec![of_fake_nodes()]),
            job_ttl: whole_seconds(job_ttl)
                .ok_or_else(|| refuse("jobTTL", &job_ttl, WHOLE_SECONDS))?,
            max_creates_per_tick: creates.try_into().ok(),
            stall_report: positive(stall_report)
                .ok_or_else(|| refuse("stallReport", &stall_report, POSITIVE_DURATION))?,
            base_speed,
            tick: variables.interval("SIM_WORKLOAD_TICK")?.unwrap_or(Span::from_secs(1)),
            image: variables.text("SIM_WORKLOAD_IMAGE").unwrap_or(PAUSE_IMAGE).into(),
        })
    }
}

fn of_fake_nodes() -> Toleration {
    let [key, operator, value, effect] =
        [keys::FAKE_NODE, "Equal", keys::FAKE, "NoSchedule"].map(|text| Some(text.to_owned()));
    Toleration { key, operator, value, effect, toleration_seconds: None }
}

/// The variant that is spelled `text`.
fn word<T: DeserializeOwned>(text: &str) -> Option<T> {
    serde_json::from_value(text.to_lowercase().into()).ok()
}

fn is_create_limit(count: i64) -> bool {
    count > 0 || count == -1
}

fn whole_seconds(text: &str) -> Option<Span> {
    let is_whole =
        |span: &Span| span.as_micros() % 1_000_000 == 0 && span.as_secs() <= i32::MAX.into();
    text.parse().ok().filter(is_whole)
}

fn positive(text: &str) -> Option<Span> {
    text.parse().ok().filter(|span| *span > Span::ZERO)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn resolve(options: serde_json::Value, variables: &[(&str, &str)]) -> Result<Options, String> {
        let options: RunOptions = serde_json::from_value(options).unwrap();
        options.resolve(&variables.iter().copied().collect()).map_err(|error| error.to_string())
    }

    #[test]
    fn an_option_beats_its_variable_which_beats_the_engines_default() {
        let variables = [("SIM_WORKLOAD_MODEL", "legacy"), ("SIM_WORKLOAD_JOB_TTL", "1h")];
        let legacy = resolve(json!({"tolerations": []}), &variables).unwrap();
        assert_eq!(
            (legacy.completion, legacy.max_creates_per_tick),
            (Completion::Delete, Some(20))
        );
        assert_eq!((legacy.job_ttl, legacy.tolerations.len()), (Span::from_secs(3_600), 0));
        let v1 = resolve(json!({"engine": "v1", "jobTTL": "0s", "tolerations": null}), &variables)
            .unwrap();
        assert_eq!((v1.owner, v1.job_ttl, v1.tolerations.len()), (Owner::Job, Span::ZERO, 1));
    }

    #[test]
    fn a_bad_option_or_variable_is_named() {
        let bad = json!({"jobTTL": "1.5s", "stallReport": "0s", "maxCreatesPerTick": 0,
            "baseSpeedPerCore": -1, "namespace": "../x"});
        for (field, value) in bad.as_object().unwrap() {
            assert!(resolve(json!({field: value}), &[]).unwrap_err().contains(field));
        }
        let error = resolve(json!({}), &[("SIM_WORKLOAD_OWNER", "me")]).unwrap_err();
        assert!(error.contains("SIM_WORKLOAD_OWNER") && error.contains("job or pod"));
    }
}
