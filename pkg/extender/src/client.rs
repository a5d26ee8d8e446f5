//! Consults someone else's extender, as kube-scheduler would.

mod endpoint;
mod objects;

use std::collections::HashMap;

use kwatt_formats::excerpt;
use kwatt_model::{Job, Node, Span, Text};
use kwatt_sched::{Offer, Placer, PlacerFailed};
use serde_json::value::RawValue;

use crate::wire::{Args, Filtered, HostPriority, Malformed, NodeList, Nodes};
pub use endpoint::Endpoint;
use endpoint::Verb;
use objects::NodeObjects;

/// How nodes are sent to an extender.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum NodeForm {
    /// As `NodeNames` alone, which is faster.
    Names,
    /// Also as `Nodes`, which suits an extender that was written for either form.
    NamesAndObjects,
}

/// A [`Placer`] that asks an extender over HTTP.
#[derive(Debug)]
pub struct Client<'a> {
    endpoint: Endpoint,
    filter: Verb,
    prioritize: Verb,
    form: NodeForm,
    nodes: NodeObjects<'a>,
}

/// What went wrong with one call.
#[derive(Debug, thiserror::Error)]
enum Fault {
    #[error("it gave no answer within {0}")]
    Stalled(Span),
    #[error("the call failed: {0}")]
    Unreachable(ureq::Error),
    #[error("it answered with status {status} and {}", excerpt(body.trim()))]
    Status { status: u16, body: String },
    #[error("it has neither filter nor prioritize there (404)")]
    NoVerbs,
    #[error("in its answer, {0}")]
    Malformed(#[from] Malformed),
    #[error("it reports the error {}", excerpt(.0))]
    Reported(String),
    #[error("it names the node {}, which was not offered", excerpt(.0))]
    NotOffered(Text),
}

impl<'a> Client<'a> {
    /// A client for a run on these nodes, which are numbered from 0 in this order. Each call may
    /// take `timeout` by the wall clock.
    pub fn new(
        endpoint: Endpoint,
        timeout: Span,
        form: NodeForm,
        nodes: impl IntoIterator<Item = &'a Node>,
    ) -> Self {
        Self {
            filter: endpoint.verb("filter", timeout),
            prioritize: endpoint.verb("prioritize", timeout),
            endpoint,
            form,
            nodes: NodeObjects::new(nodes),
        }
    }

    /// Whether each of `offers` passes.
    fn filter(&mut self, pod: &RawValue, offers: &[Offer]) -> Result<Vec<bool>, Fault> {
        let Some(body) = self.filter.call(&args(pod, offers, self.form, &mut self.nodes))? else {
            return Ok(vec![true; offers.len()]);
        };
        let reply = Filtered::read(&body)?;
        if !reply.error.is_empty() {
            return Err(Fault::Reported(reply.error));
        }
        let places = self.places(offers);
        let named = |names: &mut dyn Iterator<Item = &Text>| {
            let mut named = vec![false; offers.len()];
            for name in names {
                named[places.of(name)?] = true;
            }
            Ok::<_, Fault>(named)
        };
        // Given both forms, an extender may leave the one that it does not use empty, or as it was.
        let of_objects = reply.passed.objects.map(|list| list.names()).transpose()?;
        let lists = [reply.passed.names, of_objects].into_iter().flatten();
        let lists = lists.filter(|list| !list.is_empty()).map(|list| named(&mut list.iter()));
        let lists = lists.collect::<Result<Vec<_>, _>>()?;
        let failed = named(
            &mut reply.failed_nodes.keys().chain(reply.failed_and_unresolvable_nodes.keys()),
        )?;
        let passes =
            |at: usize| !failed[at] && !lists.is_empty() && lists.iter().all(|list| list[at]);
        Ok((0..offers.len()).map(passes).collect())
    }

    /// The score of each of `offers`. As in kube-scheduler, a node's entries add up.
    fn prioritize(&mut self, pod: &RawValue, offers: &[Offer]) -> Result<Vec<i64>, Fault> {
        let mut scores = vec![0_i64; offers.len()];
        match self.prioritize.call(&args(pod, offers, self.form, &mut self.nodes))? {
            None if self.filter.is_absent() => return Err(Fault::NoVerbs),
            None => {}
            Some(body) => {
                let places = self.places(offers);
                for HostPriority { host, score } in HostPriority::read_list(&body)? {
                    let sum = &mut scores[places.of(&host)?];
                    *sum = sum.saturating_add(score);
                }
            }
        }
        Ok(scores)
    }

    fn places(&self, offers: &[Offer]) -> Places<'a> {
        Places(offers.iter().map(|offer| self.nodes.name(offer.node)).zip(0..).collect())
    }

    fn failure(&self, verb: &str, job: &Job, fault: Fault) -> PlacerFailed {
        let (endpoint, pod) = (&self.endpoint, excerpt(&job.id));
        PlacerFailed(format!("extender {endpoint}, asked to {verb} for pod {pod}: {fault}").into())
    }
}

impl Placer for Client<'_> {
    fn rate(&mut self, job: &Job, offers: &[Offer]) -> Result<Vec<Option<i64>>, PlacerFailed> {
        let pod = objects::pod(job);
        let passes =
            self.filter(&pod, offers).map_err(|fault| self.failure("filter", job, fault))?;
        let left: Vec<Offer> = offers
            .iter()
            .zip(&passes)
            .filter_map(|(offer, passes)| passes.then_some(*offer))
            .collect();
        // kube-scheduler needs no scores for a lone node. Here they also show that a URL without
        // a filter has anything behind it.
        let scores = if left.len() > 1 || self.filter.is_absent() {
            self.prioritize(&pod, &left).map_err(|fault| self.failure("prioritize", job, fault))?
        } else {
            vec![0; left.len()]
        };
        let mut scores = scores.into_iter();
        Ok(passes.into_iter().map(|passes| if passes { scores.next() } else { None }).collect())
    }
}

/// Where in the offer each name stands.
struct Places<'a>(HashMap<&'a str, usize>);

impl Places<'_> {
    fn of(&self, name: &str) -> Result<usize, Fault> {
        self.0.get(name).copied().ok_or_else(|| Fault::NotOffered(name.into()))
    }
}

fn args<'a>(
    pod: &'a RawValue,
    offers: &[Offer],
    form: NodeForm,
    nodes: &'a mut NodeObjects,
) -> Args<'a> {
    let names = offers.iter().map(|offer| nodes.name(offer.node).into()).collect();
    let objects = (form == NodeForm::NamesAndObjects).then(|| NodeList::new(nodes.objects(offers)));
    Args { pod, nodes: Nodes { objects, names: Some(names) } }
}
