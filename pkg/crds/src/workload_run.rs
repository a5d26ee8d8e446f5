//! The controller that plays each WorkloadRun once, and one at a time.

mod request;
mod resource;
mod standing;

use std::convert::Infallible;
use std::time::Duration;

use kube::api::{DynamicObject, Patch, PatchParams};
use kube::{Client, ResourceExt};
use kwatt_live::{RunError, RunPhase, Runs};
use kwatt_operator::streams::full_name;
use serde_json::json;
use tokio::time::{Instant, sleep};

use crate::cluster_spec;
use crate::mirror::{Mirror, Objects, trimmed, untyped};
use crate::retry::{Outcome, Retry};
use crate::status::{self, Finding};
use request::{Obstacle, run_id};
pub(crate) use resource::WorkloadRun;
use resource::{Phase, Status};
use standing::Standing;

/// Holds a deleted resource until its Jobs and pods are gone.
const FINALIZER: &str = "sim.joulie.io/clean-up";
/// How often to look at a run that is active or waits, and the least time between two updates of
/// its job counts.
const REFRESH: Duration = Duration::from_secs(2);

/// Plays WorkloadRuns through `runs`, oldest first, and keeps their status. Only the leader may
/// call this.
pub async fn run_workload_runs(client: Client, runs: Runs) -> Infallible {
    let resources = untyped::<WorkloadRun>(&client, None);
    let (mut resources, feed) = Mirror::new(resources, "WorkloadRuns", trimmed);
    let mut controller = Controller { client, runs, next_refresh: Instant::now() };
    let mut retry = Retry::default();
    let passes = async {
        loop {
            let pass = controller.reconcile(&resources.objects().await).await;
            tokio::select! {
                () = resources.changed() => {}
                () = retry.after(pass.outcome) => {}
                () = sleep(REFRESH), if pass.has_work_left => {}
            }
        }
    };
    tokio::select! { never = feed => never, never = passes => never }
}

struct Controller {
    client: Client,
    runs: Runs,
    next_refresh: Instant,
}

/// What is known so far in one pass over the resources.
#[derive(Default)]
struct Pass {
    outcome: Outcome,
    /// A run is active, or has the next turn.
    is_turn_taken: bool,
    /// A run is active or waits, so something may change without an event.
    has_work_left: bool,
}

#[derive(Debug, thiserror::Error)]
enum Failure {
    #[error(transparent)]
    Kubernetes(#[from] kube::Error),
    #[error(transparent)]
    Runs(#[from] RunError),
}

impl Controller {
    async fn reconcile(&mut self, resources: &Objects<DynamicObject>) -> Pass {
        let mut queue: Vec<_> =
            resources.values().map(|it| (it, status::read::<Status>(it))).collect();
        // After a restart that has lost it, a run that was under way goes on before all others.
        queue.sort_by_key(|(run, status)| {
            (!is_deleted(run), status.phase != Phase::Running, run.creation_timestamp())
        });
        let mut pass = Pass::default();
        for (run, status) in queue {
            let done = match is_deleted(run) {
                true => self.clean_up(run).await,
                false => self.advance(run, status, &mut pass).await,
            };
            let Err(failure) = done else { continue };
            // No run loses its place to a failure that may pass.
            pass.is_turn_taken |= !is_deleted(run);
            let what = format_args!("attend to WorkloadRun {}", full_name(&**run));
            match failure {
                Failure::Kubernetes(error) => pass.outcome.note(what, &error),
                Failure::Runs(error) => pass.outcome.warn(what, error),
            }
        }
        pass
    }

    async fn advance(
        &mut self,
        run: &DynamicObject,
        old: Status,
        pass: &mut Pass,
    ) -> Result<(), Failure> {
        let generation = run.metadata.generation;
        if old.has_ended() || (old.phase == Phase::Failed && old.observed_generation == generation)
        {
            return Ok(self.write(run, &old.observing(generation), None).await?);
        }
        if pass.is_turn_taken && old.is_queued() && old.observed_generation == generation {
            return Ok(());
        }
        let mut run = run.clone();
        let standing = match self.runs.status(Some(&run_id(&run))).await {
            Ok(started) => Standing::Started(started),
            Err(RunError::NotFound) => self.start(&mut run, pass.is_turn_taken).await?,
            Err(RunError::Invalid(error)) => Standing::Refused(Finding::new("NoResults", error)),
            Err(error) => return Err(error.into()),
        };
        let (new, warning) = standing.status(&run);
        pass.is_turn_taken |= new.is_queued() || new.phase == Phase::Running;
        pass.has_work_left |= matches!(new.phase, Phase::Pending | Phase::Running);
        if old.phase == Phase::Running && new.phase == Phase::Running {
            if !new.is_news_after(&old) || Instant::now() < self.next_refresh {
                return Ok(());
            }
            self.next_refresh = Instant::now() + REFRESH;
        }
        Ok(self.write(&run, &new, warning.as_ref()).await?)
    }

    /// Starts `run` if it is valid and it is its turn.
    async fn start(
        &self,
        run: &mut DynamicObject,
        is_turn_taken: bool,
    ) -> Result<Standing, Failure> {
        let (request, trace_field) = match request::request(&self.client, run).await {
            Ok(request) => request,
            Err(obstacle) => return standing_before(obstacle),
        };
        let latest = self.runs.status(None).await;
        if is_turn_taken || latest.is_ok_and(|latest| latest.phase == RunPhase::Running) {
            return Ok(Standing::Queued);
        }
        // A run that is applied along with its cluster is meant for the whole of it.
        if cluster_spec::is_any_underway(&self.client).await {
            return Ok(Standing::Queued);
        }
        if !has_finalizer(run) {
            *run = self.set_finalizer(run, true).await?;
        }
        match self.runs.start(request).await {
            Ok(started) => Ok(Standing::Started(started)),
            Err(RunError::Busy) => Ok(Standing::Queued),
            Err(RunError::Invalid(error)) => standing_before(request::refused(trace_field, &error)),
            Err(error @ RunError::Exists) => Ok(Standing::Refused(Finding::new("Exists", error))),
            Err(error @ RunError::Files(..)) => Ok(Standing::Held(Finding::new("NoFolder", error))),
            Err(error) => Err(error.into()),
        }
    }

    async fn clean_up(&self, run: &DynamicObject) -> Result<(), Failure> {
        if !has_finalizer(run) {
            return Ok(());
        }
        let id = run_id(run);
        match self.runs.finish(Some(&id)).await {
            Ok(_) | Err(RunError::NotFound | RunError::Invalid(_)) => {
                self.runs.clean_up(&id).await?
            }
            Err(error) => return Err(error.into()),
        }
        self.set_finalizer(run, false).await?;
        Ok(())
    }

    async fn set_finalizer(
        &self,
        run: &DynamicObject,
        is_set: bool,
    ) -> kube::Result<DynamicObject> {
        let others = run.finalizers().iter().map(String::as_str).filter(|name| *name != FINALIZER);
        let finalizers: Vec<_> = others.chain(is_set.then_some(FINALIZER)).collect();
        let metadata = json!({"resourceVersion": run.resource_version(), "finalizers": finalizers});
        let api = untyped::<WorkloadRun>(&self.client, run.metadata.namespace.as_deref());
        let patch = Patch::Merge(json!({"metadata": metadata}));
        api.patch(&run.name_any(), &PatchParams::default(), &patch).await
    }

    async fn write(
        &self,
        run: &DynamicObject,
        new: &Status,
        warning: Option<&Finding>,
    ) -> kube::Result<()> {
        status::write::<WorkloadRun, _>(&self.client, run, new, warning).await
    }
}

fn standing_before(obstacle: Obstacle) -> Result<Standing, Failure> {
    match obstacle {
        Obstacle::Invalid(finding) => Ok(Standing::Refused(finding)),
        Obstacle::Missing(finding) => Ok(Standing::Held(finding)),
        Obstacle::Unknown(error) => Err(error.into()),
    }
}

fn has_finalizer(run: &DynamicObject) -> bool {
    run.finalizers().iter().any(|name| name == FINALIZER)
}

fn is_deleted(run: &DynamicObject) -> bool {
    run.metadata.deletion_timestamp.is_some()
}
