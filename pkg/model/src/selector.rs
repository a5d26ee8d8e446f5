//! Which nodes a pod accepts, by Kubernetes' rules.

use serde::{Deserialize, Serialize};

use crate::{Intent, Labels, Node, Tier};

/// How a [`Requirement`] tests a value.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Operator {
    /// Present, and one of these.
    In(Vec<String>),
    /// Absent, or none of these.
    NotIn(Vec<String>),
    /// Present.
    Exists,
    /// Absent.
    DoesNotExist,
    /// An integer above this.
    Gt(i64),
    /// An integer below this.
    Lt(i64),
}

impl Operator {
    /// The operator that Kubernetes spells `name`. `None` for an unknown name, and for `Gt` or
    /// `Lt` without exactly one integer.
    pub fn new(name: &str, values: Vec<String>) -> Option<Self> {
        match (name, values.as_slice()) {
            ("In", _) => Some(Self::In(values)),
            ("NotIn", _) => Some(Self::NotIn(values)),
            ("Exists", _) => Some(Self::Exists),
            ("DoesNotExist", _) => Some(Self::DoesNotExist),
            ("Gt", [bound]) => bound.parse().ok().map(Self::Gt),
            ("Lt", [bound]) => bound.parse().ok().map(Self::Lt),
            _ => None,
        }
    }

    /// Whether a label with this value, or an absent one, passes.
    pub fn accepts(&self, value: Option<&str>) -> bool {
        let listed = |values: &[String]| values.iter().any(|listed| Some(listed.as_str()) == value);
        let number = || value?.parse::<i64>().ok();
        match self {
            Self::In(values) => listed(values),
            Self::NotIn(values) => !listed(values),
            Self::Exists => value.is_some(),
            Self::DoesNotExist => value.is_none(),
            Self::Gt(bound) => number().is_some_and(|number| number > *bound),
            Self::Lt(bound) => number().is_some_and(|number| number < *bound),
        }
    }
}

/// One test of one label.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Requirement {
    /// The label.
    pub key: String,
    /// The test.
    pub operator: Operator,
}

/// Requirements that must all hold. An empty selector matches everything.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Selector(pub Vec<Requirement>);

impl Selector {
    /// Asks for each of these labels with exactly its value.
    pub fn equal_to(labels: Labels) -> Self {
        let equal = |(key, value)| Requirement { key, operator: Operator::In(vec![value]) };
        Self(labels.into_iter().map(equal).collect())
    }

    /// Whether these labels pass.
    pub fn matches(&self, labels: &Labels) -> bool {
        self.matches_with(|key| labels.get(key).map(String::as_str))
    }

    fn matches_with<'a>(&self, value_of: impl Fn(&str) -> Option<&'a str>) -> bool {
        self.0.iter().all(|requirement| requirement.operator.accepts(value_of(&requirement.key)))
    }
}

/// One alternative of a required node affinity. An empty term matches no node.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct SelectorTerm {
    /// `matchExpressions`.
    pub labels: Selector,
    /// `matchFields`, of which Kubernetes knows only `metadata.name`.
    pub fields: Selector,
}

impl SelectorTerm {
    /// Whether the term leaves a node of this tier in the running, other labels aside.
    fn allows(&self, tier: Tier) -> bool {
        let on_tier = self.labels.0.iter().filter(|requirement| requirement.key == Tier::LABEL);
        on_tier.fold(true, |allowed, Requirement { operator, .. }| match operator {
            Operator::In(_) => operator.accepts(Some(tier.label_value())),
            Operator::NotIn(_) => allowed && operator.accepts(Some(tier.label_value())),
            Operator::DoesNotExist => false,
            Operator::Exists | Operator::Gt(_) | Operator::Lt(_) => allowed,
        })
    }
}

/// What a taint does to a pod that does not tolerate it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum TaintEffect {
    /// Keeps it off.
    NoSchedule,
    /// Only discourages it.
    PreferNoSchedule,
    /// Keeps it off, and would evict it.
    NoExecute,
}

impl TaintEffect {
    /// Every effect.
    pub const ALL: [Self; 3] = [Self::NoSchedule, Self::PreferNoSchedule, Self::NoExecute];

    /// How Kubernetes spells it.
    pub const fn name(self) -> &'static str {
        match self {
            Self::NoSchedule => "NoSchedule",
            Self::PreferNoSchedule => "PreferNoSchedule",
            Self::NoExecute => "NoExecute",
        }
    }

    /// The effect that Kubernetes spells `name`.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|effect| effect.name() == name)
    }
}

/// A mark on a node that repels pods.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Taint {
    /// Its name.
    pub key: String,
    /// Its value, which may be empty.
    pub value: String,
    /// What it does.
    pub effect: TaintEffect,
}

/// A pod's leave to ignore some taints. A field that is `None` matches anything.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Toleration {
    /// The taint's key.
    pub key: Option<String>,
    /// The taint's value.
    pub value: Option<String>,
    /// The taint's effect.
    pub effect: Option<TaintEffect>,
}

impl Toleration {
    fn tolerates(&self, taint: &Taint) -> bool {
        self.key.as_ref().is_none_or(|key| *key == taint.key)
            && self.value.as_ref().is_none_or(|value| *value == taint.value)
            && self.effect.is_none_or(|effect| effect == taint.effect)
    }
}

/// Everything but resources that decides whether a pod may run on a node.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Constraints {
    /// `nodeSelector`.
    pub selector: Selector,
    /// The required node affinity: one term must match, if there are any.
    pub affinity: Vec<SelectorTerm>,
    /// `tolerations`.
    pub tolerations: Vec<Toleration>,
}

impl Constraints {
    /// Whether the pod may run on `node` while that is in `tier`.
    pub fn admits(&self, node: &Node, tier: Tier) -> bool {
        let label = |key: &str| match key {
            Tier::LABEL => Some(tier.label_value()),
            _ => node.labels.get(key).map(String::as_str),
        };
        let field = |key: &str| (key == "metadata.name").then_some(node.name.as_str());
        let term_matches = |term: &SelectorTerm| {
            *term != SelectorTerm::default()
                && term.labels.matches_with(label)
                && term.fields.matches_with(field)
        };
        let tolerated = |taint: &Taint| {
            taint.effect == TaintEffect::PreferNoSchedule
                || self.tolerations.iter().any(|toleration| toleration.tolerates(taint))
        };
        self.selector.matches_with(label)
            && (self.affinity.is_empty() || self.affinity.iter().any(term_matches))
            && node.taints.iter().all(tolerated)
    }

    /// The class of a pod that names none: `performance` if its affinity allows performance nodes
    /// and rules out eco ones.
    pub fn implied_intent(&self) -> Intent {
        let allows = |tier| self.affinity.iter().any(|term| term.allows(tier));
        if allows(Tier::Performance) && !allows(Tier::Eco) {
            Intent::PERFORMANCE
        } else {
            Intent::STANDARD
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn term(key: &str, operator: &str, value: &str) -> SelectorTerm {
        let operator = Operator::new(operator, vec![value.to_owned()]).unwrap();
        let labels = Selector(vec![Requirement { key: key.to_owned(), operator }]);
        SelectorTerm { labels, ..SelectorTerm::default() }
    }

    fn affinity(terms: &[SelectorTerm]) -> Constraints {
        Constraints { affinity: terms.to_vec(), ..Constraints::default() }
    }

    #[test]
    fn one_matching_term_is_enough() {
        let node = Node { labels: [("rack".into(), "7".into())].into(), ..Node::default() };
        let admits = |terms: &[SelectorTerm]| affinity(terms).admits(&node, Tier::Eco);
        assert!(admits(&[]));
        assert!(admits(&[term("rack", "Lt", "7"), term("rack", "Gt", "6")]));
        assert!(admits(&[term("zone", "NotIn", "a")]));
        assert!(!admits(&[term("zone", "In", "a")]));
        assert!(!admits(&[term(Tier::LABEL, "NotIn", "eco")]));
        assert!(!admits(&[SelectorTerm::default()]));
    }

    #[test]
    fn a_taint_needs_its_toleration() {
        let taint =
            Taint { key: "team".into(), value: "a".into(), effect: TaintEffect::NoSchedule };
        let node = Node { taints: vec![taint], ..Node::default() };
        let admits = |value: &str| {
            let toleration = Toleration { key: None, value: Some(value.into()), effect: None };
            Constraints { tolerations: vec![toleration], ..Constraints::default() }
                .admits(&node, Tier::Performance)
        };
        assert!(admits("a"));
        assert!(!admits("b"));
    }

    #[test]
    fn ruling_out_eco_in_every_term_implies_performance() {
        let not_eco = term(Tier::LABEL, "NotIn", "eco");
        assert!(affinity(std::slice::from_ref(&not_eco)).implied_intent().is_performance());
        assert!(!affinity(&[not_eco, term("rack", "In", "7")]).implied_intent().is_performance());
        assert!(!affinity(&[]).implied_intent().is_performance());
    }
}
