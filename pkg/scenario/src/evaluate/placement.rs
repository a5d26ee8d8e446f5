//! Jobs that were bound to a node on which they should not run.

use std::collections::BTreeMap;

use kwatt_model::names::counted;
use kwatt_model::{Span, Text, Time};

use super::job::Bind;
use super::observe::Observer;
use super::verdict::{Observation, inapplicable, no_data};
use crate::Policy;
use crate::file::assertion::Filter;

/// The class that a node was seen to have, in the order of time.
type Sightings = Vec<(Time, Text)>;

impl Bind {
    fn class(&self) -> Option<&Text> {
        self.schedulable_class.as_ref().or(self.power_profile.as_ref())
    }
}

impl Observer<'_> {
    pub(super) fn placement(
        &self,
        of: &Filter,
        forbidden: &[String],
        grace: Option<Span>,
    ) -> Observation {
        let joulie = &self.variant.joulie;
        let usual = joulie.cache_ttl() + joulie.reconcile_interval(self.scenario.timing);
        let rule = Rule { forbidden, grace: grace.unwrap_or(usual) };
        let twins = self.twin_samples()?.classes;
        let mut labels = BTreeMap::<_, Sightings>::new();
        for bind in self.facts.jobs.iter().filter_map(|job| job.bind.as_ref()) {
            if let Some(class) = bind.class() {
                labels.entry(&bind.node).or_default().push((bind.time, class.clone()));
            }
        }
        labels.values_mut().for_each(|sightings| sightings.sort());
        if labels.is_empty() && twins.is_empty() {
            let has_policy = self.variant.kwatt.power_policy != Policy::None;
            return Err(match has_policy || self.needs_joulie().is_ok() {
                true => no_data("no job was bound to a node with a power profile"),
                false => inapplicable("nodes have no power profiles without a policy or Joulie"),
            });
        }

        let binds = self.facts.matching(of).filter_map(|job| Some((&job.id, job.bind.as_ref()?)));
        let count = binds.clone().count() as u64;
        if count == 0 {
            return Err(no_data(format!("no job{} was bound", of.described())));
        }
        let none = Sightings::new();
        let breaches: Vec<_> = binds
            .filter(|(_, bind)| {
                let sampled = twins.get(&bind.node).unwrap_or(&none);
                rule.is_broken(bind, labels.get(&bind.node).unwrap_or(&none), sampled)
            })
            .collect();
        let example =
            breaches.first().map(|(job, bind)| format!(", such as {job} on {}", bind.node));
        let (binds, grace) = (counted(count, "bind"), rule.grace);
        let message = format!("of {binds} with a grace of {grace}{}", example.unwrap_or_default());
        Ok((breaches.len() as f64, message))
    }
}

struct Rule<'a> {
    forbidden: &'a [String],
    grace: Span,
}

impl Rule<'_> {
    fn forbids(&self, class: &str) -> bool {
        self.forbidden.iter().any(|forbidden| forbidden == class)
    }

    fn is_broken(&self, bind: &Bind, labels: &Sightings, twins: &Sightings) -> bool {
        let is_forbidden = bind.class().is_some_and(|class| self.forbids(class));
        let from = Time::at(bind.time.offset() - self.grace);
        if let Some(since) = bind.class_since {
            return is_forbidden && since <= from;
        }
        // Nothing says when the class began, so it is taken to be old unless another was seen.
        let is_new = |sightings: &Sightings| {
            let recent = &sightings[sightings.partition_point(|(time, _)| *time <= from)..];
            let mut recent = recent.iter().take_while(|(time, _)| *time < bind.time);
            recent.any(|(_, class)| !self.forbids(class))
        };
        is_forbidden && !is_new(labels) && !is_new(twins) || self.is_held(twins, from, bind.time)
    }

    /// Whether samples on both sides of this time, and all between, show a forbidden class.
    fn is_held(&self, samples: &Sightings, from: Time, to: Time) -> bool {
        let first = samples.partition_point(|(time, _)| *time <= from).checked_sub(1);
        let last = samples.partition_point(|(time, _)| *time < to);
        let around = first.and_then(|first| samples.get(first..=last.max(first)));
        around.is_some_and(|samples| samples.iter().all(|(_, class)| self.forbids(class)))
    }
}
