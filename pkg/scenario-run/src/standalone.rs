//! A variant in virtual time. It is the run of a live kwatt, with the standalone placer in the
//! place of Kubernetes, so gangs, stalls, events and files are those of a live run without lag.

mod placers;
mod stand_in;

use std::fs;

use anyhow::{Context, Result};
use kwatt_engine::Settings;
use kwatt_extender::{Client, NodeForm};
use kwatt_formats::Variables;
use kwatt_hardware::Resolver;
use kwatt_live::{Rehearsal, Site};
use kwatt_model::names::counted;
use kwatt_model::{Span, Time};
use kwatt_physics::Host;
use kwatt_scenario::{Extender, Reason};
use kwatt_sched::{Consulting, Placer, PodScheduler, Scheduler, Tiers};

use crate::RESULTS;
use crate::session::Attempt;
use placers::{Informed, Spread};
use stand_in::StandIn;

/// 2000-01-01. The room's temperature follows the time of day, and OTLP takes 0 for no time at all.
const START: Time = Time::from_secs(946_684_800);
const EXTENDER_TIMEOUT: Span = Span::from_secs(10);

pub(crate) fn play(
    attempt: &Attempt,
    mut settings: Settings,
    variables: &Variables,
) -> Result<Reason> {
    let (valid, planned) = (attempt.session.valid, attempt.planned);
    // A variant's variables may change the hardware, or the room.
    let cluster = Resolver::from_variables(variables)?.read_cluster(&valid.cluster_file)?;
    settings.facility = cluster.facility;
    let mut hosts: Vec<_> = cluster.members.into_iter().map(|member| member.host).collect();
    hosts.sort_by(|a, b| a.node.name.cmp(&b.node.name));
    let nodes = || hosts.iter().map(|host| &host.node);
    let mut own = PodScheduler::new(nodes(), settings.rules, Tiers::Changing);

    let (id, trace) = (planned.run_id.clone(), planned.folder.trace());
    let (site, options) = (site_of(&hosts, &settings), &valid.scenario.workload.options);
    let mut run = Rehearsal::start(site, id, trace, options, variables, settings)?;
    let plan = run.plan();
    attempt
        .tell(format_args!("playing {} in virtual time", counted(plan.jobs.len() as u64, "job")));

    let mut placer: Option<Box<dyn Placer>> = match &planned.variant.kwatt.extender {
        Some(Extender::Builtin) => None,
        Some(Extender::Url(url)) => {
            let endpoint = url.parse().with_context(|| format!("the extender is {url:?}"))?;
            let client = Client::new(endpoint, EXTENDER_TIMEOUT, NodeForm::Names, nodes());
            Some(Box::new(Informed::new(client, &plan)))
        }
        None => Some(Box::new(Spread(&hosts))),
    };
    let (knows_classes, mut consulting) = (placer.is_none(), None);
    let scheduler: &mut dyn Scheduler = match &mut placer {
        Some(placer) => consulting.insert(Consulting::new(own, &mut **placer)),
        None => &mut own,
    };
    let reason = follow(attempt, &mut run, StandIn::new(&hosts, &plan, scheduler, knows_classes));
    keep_files(attempt, run)?;
    reason
}

fn site_of(hosts: &[Host], settings: &Settings) -> Site {
    let mut site = Site::new(START, settings.facility);
    site.manage_power(settings.policy, settings.eco);
    site.cap_nodes(settings.caps);
    hosts.iter().for_each(|host| site.set_listed_node(stand_in::listing(host, None)));
    site.mark_ready();
    site
}

fn follow(attempt: &Attempt, run: &mut Rehearsal, mut kubernetes: StandIn) -> Result<Reason> {
    loop {
        let elapsed = run.elapsed();
        kubernetes.serve(run.site(), Time::at(elapsed))?;
        let progress = run.progress();
        if progress.ended.is_some() {
            return Ok(Reason::Finished);
        }
        if let Some(reason) = attempt.reason_to_end(elapsed, progress.is_stalled) {
            return Ok(reason);
        }
        run.advance(attempt.session.valid.scenario.deadline());
    }
}

fn keep_files(attempt: &Attempt, run: Rehearsal) -> Result<()> {
    let folder = attempt.planned.folder.path();
    let results = folder.join(RESULTS);
    attempt.keep_status(&run.finish(&results)?)?;
    fs::rename(results.join("otlp"), folder.join("otlp"))
        .with_context(|| format!("cannot move the OTLP files out of {}", results.display()))
}
