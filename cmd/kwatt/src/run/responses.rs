//! Jobs that name a GPU response which nodes lack, and that follow their class there.

use std::collections::BTreeMap;

use kwatt_formats::excerpt;
use kwatt_model::{Job, ResponseId, Text};
use kwatt_physics::Host;

#[derive(Clone, Default)]
pub(super) struct Responses {
    gpu_nodes: usize,
    /// How many of those have each response.
    holders: BTreeMap<ResponseId, usize>,
    on_no_node: Tally,
    on_some_nodes: Tally,
}

#[derive(Clone, Default)]
struct Tally {
    jobs: u64,
    first: Option<Text>,
}

impl Responses {
    pub(super) fn on(hosts: &[Host]) -> Self {
        let mut responses = Self::default();
        for host in hosts.iter().filter(|host| host.hardware.gpu_count > 0) {
            responses.gpu_nodes += 1;
            host.responses().for_each(|id| *responses.holders.entry(id).or_default() += 1);
        }
        responses
    }

    #[inline]
    pub(super) fn note(&mut self, job: &Job) {
        let Some(named) = job.behaviour.gpu_response else { return };
        let tally = match self.holders.get(&named) {
            None => &mut self.on_no_node,
            Some(holders) if *holders < self.gpu_nodes => &mut self.on_some_nodes,
            Some(_) => return,
        };
        tally.jobs += 1;
        tally.first.get_or_insert_with(|| job.id.clone());
    }

    pub(super) fn warnings(&self) -> Vec<String> {
        let tallies = [
            (&self.on_no_node, "no node has on whole GPUs, which follow their class"),
            (
                &self.on_some_nodes,
                "only some GPU nodes have, which follow their class on the others",
            ),
        ];
        let warning = |(Tally { jobs, first }, what): (&Tally, &str)| {
            let first = excerpt(first.as_ref()?);
            Some(format!("jobs with a gpuResponse that {what}: {jobs}, from {first} on"))
        };
        tallies.into_iter().filter_map(warning).collect()
    }
}
