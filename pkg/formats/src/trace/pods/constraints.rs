//! A pod's `nodeSelector`, `affinity` and `tolerations`, in Kubernetes' shapes.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use kwatt_model::{
    Constraints, Labels, Operator, Requirement, Selector, SelectorTerm, TaintEffect, Toleration,
};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::json::{self, Json, Object};
use super::record::PodTemplate;
use crate::text::Lines;
use crate::{InputError, excerpt};

/// The constraints met so far. Each spelling is read once, and each meaning is stored once.
#[derive(Default)]
pub(super) struct KnownConstraints {
    by_spelling: HashMap<String, Option<Arc<Constraints>>>,
    distinct: HashSet<Arc<Constraints>>,
    spelling: String,
}

impl KnownConstraints {
    /// The constraints of this pod, if it has any. `is_strict` makes unknown keys errors.
    pub(super) fn of(
        &mut self,
        pod: &PodTemplate,
        is_strict: bool,
        lines: &Lines,
    ) -> Result<Option<Arc<Constraints>>, InputError> {
        let parts = [pod.node_selector, pod.affinity, pod.tolerations];
        if parts.iter().all(Option::is_none) {
            return Ok(None);
        }
        self.spelling.clear();
        self.spelling
            .extend(parts.into_iter().flat_map(|part| [part.map_or("", |json| json.0), "\n"]));
        self.spelling.extend(is_strict.then_some("strict"));
        if let Some(known) = self.by_spelling.get(&self.spelling) {
            return Ok(known.clone());
        }
        let constraints = read(pod, is_strict).map_err(|problem| lines.error(problem))?;
        let shared = (constraints != Constraints::default()).then(|| self.share(constraints));
        self.by_spelling.insert(self.spelling.clone(), shared.clone());
        Ok(shared)
    }

    fn share(&mut self, constraints: Constraints) -> Arc<Constraints> {
        self.distinct.get(&constraints).cloned().unwrap_or_else(|| {
            let shared = Arc::new(constraints);
            self.distinct.insert(shared.clone());
            shared
        })
    }
}

fn read(pod: &PodTemplate, is_strict: bool) -> Result<Constraints, String> {
    let labels: Labels = part("podTemplate.nodeSelector", pod.node_selector, is_strict)?;
    let Object::<Affinity>(affinity) = part("podTemplate.affinity", pod.affinity, is_strict)?;
    let tolerations: List<PodToleration> =
        part("podTemplate.tolerations", pod.tolerations, is_strict)?;
    let terms = affinity.node_affinity.0.required.0.node_selector_terms;
    Ok(Constraints {
        selector: Selector::equal_to(labels),
        affinity: convert(terms, Term::into_model)
            .map_err(|problem| format!("podTemplate.affinity: {problem}"))?,
        tolerations: convert(tolerations, PodToleration::into_model)
            .map_err(|problem| format!("podTemplate.tolerations: {problem}"))?,
    })
}

fn part<T: DeserializeOwned + Default>(
    path: &str,
    json: Option<Json>,
    is_strict: bool,
) -> Result<T, String> {
    let Some(Json(text)) = json else { return Ok(T::default()) };
    let mut unknown = None;
    let value = serde_ignored::deserialize(&mut serde_json::Deserializer::from_str(text), |path| {
        if let serde_ignored::Path::Map { key, .. } = path {
            unknown.get_or_insert(key);
        }
    })
    .map_err(|error| json::explain::<T>(path, text, &error))?;
    match unknown {
        Some(key) if is_strict => Err(format!("{path}: the key {} is unknown", excerpt(&key))),
        _ => Ok(value),
    }
}

type List<T> = Option<Vec<Object<T>>>;

fn convert<T, U>(list: List<T>, into_model: fn(T) -> Result<U, String>) -> Result<Vec<U>, String> {
    list.into_iter().flatten().map(|Object(item)| into_model(item)).collect()
}

/// Fields that start with an underscore are valid, and not modelled.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Affinity {
    node_affinity: Object<NodeAffinity>,
    _pod_affinity: Option<Map<String, Value>>,
    _pod_anti_affinity: Option<Map<String, Value>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct NodeAffinity {
    #[serde(rename = "requiredDuringSchedulingIgnoredDuringExecution")]
    required: Object<NodeSelector>,
    #[serde(rename = "preferredDuringSchedulingIgnoredDuringExecution")]
    _preferred: List<Preference>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Preference {
    _weight: Option<i64>,
    _preference: Object<Term>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct NodeSelector {
    node_selector_terms: List<Term>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Term {
    match_expressions: List<Expression>,
    match_fields: List<Expression>,
}

impl Term {
    fn into_model(self) -> Result<SelectorTerm, String> {
        Ok(SelectorTerm {
            labels: Selector(convert(self.match_expressions, Expression::into_model)?),
            fields: Selector(convert(self.match_fields, Expression::into_model)?),
        })
    }
}

#[derive(Default, Deserialize)]
struct Expression {
    key: String,
    operator: String,
    values: Option<Vec<String>>,
}

impl Expression {
    fn into_model(self) -> Result<Requirement, String> {
        let operator = Operator::new(&self.operator, self.values.unwrap_or_default()).ok_or_else(|| {
            format!(
                "operator is {}, expected In, NotIn, Exists, DoesNotExist, or Gt or Lt with one integer",
                excerpt(&self.operator)
            )
        })?;
        Ok(Requirement { key: self.key, operator })
    }
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct PodToleration {
    key: Option<String>,
    operator: Option<String>,
    value: Option<String>,
    effect: Option<String>,
    _toleration_seconds: Option<i64>,
}

impl PodToleration {
    fn into_model(self) -> Result<Toleration, String> {
        let value = match self.operator.as_deref().unwrap_or_default() {
            "" | "Equal" => Some(self.value.unwrap_or_default()),
            "Exists" => None,
            other => {
                return Err(format!("operator is {}, expected Equal or Exists", excerpt(other)));
            }
        };
        let effect = match self.effect.as_deref().unwrap_or_default() {
            "" => None,
            name => Some(TaintEffect::named(name).ok_or_else(|| {
                format!(
                    "effect is {}, expected NoSchedule, PreferNoSchedule or NoExecute",
                    excerpt(name)
                )
            })?),
        };
        Ok(Toleration { key: self.key.filter(|key| !key.is_empty()), value, effect })
    }
}
