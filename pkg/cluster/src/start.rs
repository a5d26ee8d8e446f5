//! Starts components in order, and waits for each thing that the next one needs.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::{Duration, Instant};

use kube::{Api, ResourceExt};
use serde_json::Value;

use crate::api_server::{ApiServer, create_all, takes_pods};
use crate::error::During;
use crate::folder::{Entry, Folder, Record};
use crate::plan::{self, Step};
use crate::{Component, Error, Result, Settings, Simulator, agents, fleet, http, programs};

/// How long a wait goes on while the obstacle stays the same.
const PATIENCE: Duration = Duration::from_secs(180);
/// A ClusterSpec shows no progress until all its Nodes are made.
const TIME_FOR_A_NODE: Duration = Duration::from_millis(100);
const PAUSE: Duration = Duration::from_millis(100);

/// Starts a cluster in `dir`, and returns once pods can be scheduled. If that fails, or the
/// `interruption` comes first, whatever was started is ended.
pub async fn up(
    dir: &Path,
    settings: &Settings,
    interruption: impl Future<Output = ()>,
) -> Result<()> {
    let programs = programs::find_control_plane()?;
    let folder = Folder::create(dir)?;
    let _turn = folder.lock()?;
    let record =
        folder.claim(settings.simulator.as_ref().is_some_and(|it| it.emulation.is_some()))?;
    let start = async {
        let steps = plan::prepare(&folder, &programs, settings)?;
        let starter = Starter { folder: &folder, record, watched: Vec::new() };
        starter.start_all(steps, settings.simulator.as_ref()).await
    };
    let outcome = tokio::select! {
        outcome = start => outcome,
        () = interruption => Err(Error::Interrupted),
    };
    if outcome.is_err()
        && let Err(error) = folder.dismantle()
    {
        tracing::error!("cannot undo the start: {error}");
    }
    outcome
}

/// Starts a component again that has ended, with its old ports and data, and waits until it answers.
pub async fn restart(dir: &Path, component: Component) -> Result<()> {
    let _turn = Folder::of_cluster(dir)?.0.lock()?;
    let (folder, record) = Folder::of_cluster(dir)?;
    let Entry { launch, url, process } = record.entry(&component)?;
    if process.is_running() {
        return Ok(());
    }
    let step = Step { launch: launch.clone(), url: url.clone(), ports: Vec::new() };
    let mut starter = Starter { folder: &folder, record, watched: Vec::new() };
    match component {
        Component::Agent(_) => starter.start_agents([(component, step)].into()).await,
        _ => starter.start(component, step).await,
    }
}

struct Starter<'a> {
    folder: &'a Folder,
    record: Record,
    /// The components that it has started. The end of any of them ends a wait.
    watched: Vec<Component>,
}

impl Starter<'_> {
    async fn start_all(
        mut self,
        steps: BTreeMap<Component, Step>,
        simulator: Option<&Simulator>,
    ) -> Result<()> {
        let (agents, steps): (BTreeMap<_, _>, BTreeMap<_, _>) =
            steps.into_iter().partition(|(it, _)| matches!(it, Component::Agent(_)));
        for (component, step) in steps {
            // The garbage collector looks for new kinds only every 30 s after its start.
            if component == Component::ControllerManager && simulator.is_some() {
                self.install_definitions().await?;
            }
            self.start(component, step).await?;
        }
        let api = self.api_server().await?;
        if let Some(simulator) = simulator {
            self.add_nodes(&api, simulator).await?;
        }
        let account = "/api/v1/namespaces/default/serviceaccounts/default";
        self.wait_for("the default ServiceAccount", async || api.get(account).await).await?;
        self.start_agents(agents).await
    }

    fn spawn(&mut self, component: &Component, step: Step) -> Result<()> {
        let Step { launch, url, ports } = step;
        drop(ports);
        let process = launch.spawn(&self.folder.open_log(component)?)?;
        let entry = Entry { launch, url, process: process.clone() };
        self.record.entries.insert(component.clone(), entry);
        // Without the record, nothing could find it later.
        self.folder.write_record(&self.record).or_else(|error| process.kill().and(Err(error)))
    }

    async fn start(&mut self, component: Component, step: Step) -> Result<()> {
        tracing::info!("starting {component}");
        let url = step.url.clone();
        self.spawn(&component, step)?;
        self.watched.push(component.clone());

        let Some(url) = url else { return Ok(()) };
        let answers = async || match component {
            Component::Etcd => http::get(format!("{url}/health")).await,
            Component::Kwatt => http::get(format!("{url}/healthz")).await,
            _ => ApiServer::readiness(self.folder, &url).await,
        };
        self.wait_for(&component.name(), answers).await.map(drop)
    }

    async fn start_agents(&mut self, steps: BTreeMap<Component, Step>) -> Result<()> {
        let started: Vec<_> = steps.keys().cloned().collect();
        steps.into_iter().try_for_each(|(agent, step)| self.spawn(&agent, step))?;
        for agent in &started {
            let Entry { launch, process, .. } = self.record.entry(agent)?;
            let verdict = async || {
                agents::has_started(launch, process).ok_or_else(|| "it has not started".to_owned())
            };
            if !self.wait_for(&agent.name(), verdict).await? {
                return Err(self.folder.obituary(agent));
            }
        }
        Ok(())
    }

    async fn api_server(&self) -> Result<ApiServer> {
        ApiServer::of(self.folder).await.during("reach the API server")
    }

    async fn install_definitions(&self) -> Result<()> {
        let (api, definitions) = (self.api_server().await?, kwatt_crds::definitions());
        create_all(&Api::all(api.client()), &definitions).await?;
        for definition in &definitions {
            let spec = &definition.spec;
            for version in &spec.versions {
                let path = format!("/apis/{}/{}/{}", spec.group, version.name, spec.names.plural);
                self.wait_for(&definition.name_any(), async || api.get(&path).await).await?;
            }
        }
        Ok(())
    }

    async fn add_nodes(&self, api: &ApiServer, simulator: &Simulator) -> Result<()> {
        let Simulator { fleet, variables, .. } = simulator;
        tracing::info!("adding {} Nodes", fleet.size());
        fleet.create(api).await?;
        if let Some(path) = fleet.spec_path() {
            let verdict = async || {
                fleet::verdict(&api.get_json(&path).await?)
                    .ok_or_else(|| "kwatt has not given it a status".to_owned())
            };
            let patience = PATIENCE + TIME_FOR_A_NODE * fleet.size() as u32;
            let verdict = self.wait_up_to(patience, "the ClusterSpec", verdict).await?;
            verdict.during("make the ClusterSpec's Nodes")?;
        }
        let selector = variables.get("SIM_NODE_SELECTOR").map(String::as_str);
        let url = self.record.entry(&Component::Kwatt)?.url.as_deref().unwrap_or_default();
        self.wait_for("the Nodes", async || {
            let nodes = api.nodes(selector).await?;
            all_of(nodes.iter().filter(|it| takes_pods(it)).count(), nodes.len(), "are Ready")?;
            http::get(format!("{url}/readyz")).await?;
            let energy = http::get(format!("{url}/debug/energy")).await?;
            let energy: Value = serde_json::from_str(&energy).map_err(|it| it.to_string())?;
            let known = nodes.iter().filter_map(|it| energy["byNodeJoules"].get(it.name_any()));
            all_of(known.count(), nodes.len(), "are known to kwatt")
        })
        .await
    }

    async fn wait_for<T>(
        &self,
        what: &str,
        ask: impl AsyncFnMut() -> Result<T, String>,
    ) -> Result<T> {
        self.wait_up_to(PATIENCE, what, ask).await
    }

    /// Asks until the answer is no longer an obstacle.
    async fn wait_up_to<T>(
        &self,
        patience: Duration,
        what: &str,
        mut ask: impl AsyncFnMut() -> Result<T, String>,
    ) -> Result<T> {
        let (mut last_obstacle, mut since) = (String::new(), Instant::now());
        loop {
            let asked = Instant::now();
            let answer = ask().await;
            for component in &self.watched {
                if !self.record.entry(component)?.process.is_running() {
                    return Err(self.folder.obituary(component));
                }
            }
            match answer {
                Ok(answer) => return Ok(answer),
                Err(obstacle) if obstacle != last_obstacle => {
                    (last_obstacle, since) = (obstacle, Instant::now());
                }
                Err(obstacle) if since.elapsed() > patience => {
                    let (what, logs) = (what.to_owned(), self.folder.logs());
                    return Err(Error::TimedOut { what, obstacle, logs });
                }
                Err(_) => {}
            }
            // A costly question is asked less often, so as not to slow what it waits for.
            tokio::time::sleep(PAUSE.max(asked.elapsed())).await;
        }
    }
}

fn all_of(found: usize, wanted: usize, are: &str) -> Result<(), String> {
    if found >= wanted { Ok(()) } else { Err(format!("{found} of {wanted} {are}")) }
}
