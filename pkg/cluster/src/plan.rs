//! How each component is started: its ports, its flags and the files that they name.

use std::collections::BTreeMap;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::Command;

use kwatt_hardware::spec::KWOK_KEY;
use serde_json::{Value, json};

use crate::error::During;
use crate::folder::{Folder, write_private};
use crate::process::Launch;
use crate::{Component, Extender, Result, Settings, Simulator, agents};

/// Below the ports that Linux gives to outgoing connections, so that none of those takes the port
/// of a component that is starting, or is stopped for a while.
const PORTS: Range<u32> = 20_000..30_000;
/// Requests a second. The defaults protect a production API server, and would set the pace here.
const CLIENT_RATE: u32 = 5_000;
/// One point of an extender's score counts 10 times this, and so outweighs all the built-in
/// plugins, whose scores add up to less than 2,000.
const EXTENDER_WEIGHT: u32 = 1_000;

/// A component that is ready to be started.
pub(crate) struct Step {
    pub(crate) launch: Launch,
    pub(crate) url: Option<String>,
    /// Its ports, kept from others until this is dropped.
    pub(crate) ports: Vec<Port>,
}

/// Writes the files that the components need, and says how to start each.
pub(crate) fn prepare(
    folder: &Folder,
    programs: &BTreeMap<Component, PathBuf>,
    settings: &Settings,
) -> Result<BTreeMap<Component, Step>> {
    let (etcd, peers, api) = (Port::any()?, Port::any()?, Port::any()?);
    let (scheduler, kwatt) = (Port::any()?, Port::any()?);
    let (etcd_url, api_url, kwatt_url) = (etcd.url("http"), api.url("https"), kwatt.url("http"));
    write_credentials(folder, &api_url)?;
    let extender = settings.extender.as_ref().map(|extender| match extender {
        Extender::Builtin => format!("{kwatt_url}/extender"),
        Extender::At(url) => url.clone(),
    });
    let config = scheduler_config(extender.as_deref());
    write_private(&folder.private().join("scheduler.json"), &format!("{config:#}\n"))?;

    let admission = admission_config(settings.simulator.is_some());
    write_private(&folder.private().join("admission.json"), &format!("{admission:#}\n"))?;

    // They run in the private folder, so their flags hold no path of the user's.
    let step = |component, flags: &str, url, ports| {
        let launch = Launch {
            program: programs[&component].clone(),
            arguments: flags.split_whitespace().map(str::to_owned).collect(),
            variables: BTreeMap::new(),
            directory: folder.private(),
        };
        (component, Step { launch, url, ports })
    };
    let etcd_flags = etcd_flags(&programs[&Component::Etcd], &etcd_url, &peers.url("http"));
    let api_flags = api_server_flags(api.address, &etcd_url);
    let (scheduler_flags, scheduler_url) =
        (scheduler_flags(scheduler.address), scheduler.url("https"));
    let mut steps = BTreeMap::from([
        step(Component::Etcd, &etcd_flags, Some(etcd_url), vec![etcd, peers]),
        step(Component::ApiServer, &api_flags, Some(api_url), vec![api]),
        step(Component::ControllerManager, &controller_manager_flags(), None, vec![]),
        step(Component::Scheduler, &scheduler_flags, Some(scheduler_url), vec![scheduler]),
    ]);
    if let Some(simulator) = &settings.simulator {
        write_private(&folder.url(), &format!("{kwatt_url}\n"))?;
        let launch = kwatt_launch(folder, simulator, kwatt.address)?;
        if let Some(agent) = simulator.emulation.as_ref().and_then(|it| it.agent.as_ref()) {
            steps.extend(agents::steps(folder, agent, simulator.fleet.names(), &kwatt_url)?);
        }
        steps.insert(Component::Kwatt, Step { launch, url: Some(kwatt_url), ports: vec![kwatt] });
    }
    Ok(steps)
}

/// One administrator, whom the user and every component act as.
fn write_credentials(folder: &Folder, api_url: &str) -> Result<()> {
    let mut secret = [0; 16];
    getrandom::fill(&mut secret).during("draw a token")?;
    let token = format!("{:032x}", u128::from_ne_bytes(secret));
    let tokens = format!("{token},admin,admin,system:masters\n");
    write_private(&folder.private().join("tokens.csv"), &tokens)?;
    let certificate = folder.private().join("pki/apiserver.crt");
    let kubeconfig = json!({
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [
            {"name": "kwatt", "cluster": {"server": api_url, "certificate-authority": certificate}},
        ],
        "users": [{"name": "admin", "user": {"token": token}}],
        "contexts": [{"name": "kwatt", "context": {"cluster": "kwatt", "user": "admin"}}],
        "current-context": "kwatt",
    });
    // The components have a copy, because users change the context and namespace of theirs.
    let text = format!("{kubeconfig:#}\n");
    write_private(&folder.own_kubeconfig(), &text)?;
    write_private(&folder.kubeconfig(), &text)
}

fn etcd_flags(program: &Path, clients: &str, peers: &str) -> String {
    // The data never outlives the machine's uptime. Not every release has the flag, and some that
    // have it leave it out of their help.
    let no_fsync = "--unsafe-no-fsync";
    let trial = Command::new(program).env_clear().args([no_fsync, "--version"]).output();
    let no_fsync = if trial.is_ok_and(|trial| trial.status.success()) { no_fsync } else { "" };
    format!(
        "--data-dir=etcd --listen-client-urls={clients} --advertise-client-urls={clients} \
         --listen-peer-urls={peers} --initial-advertise-peer-urls={peers} \
         --initial-cluster=default={peers} {no_fsync}"
    )
}

fn api_server_flags(address: SocketAddr, etcd_url: &str) -> String {
    // The key that the server makes for its certificate signs service accounts' tokens too.
    // Without TaintNodesByCondition, new Nodes need not wait for a controller to untaint them.
    format!(
        "--etcd-servers={etcd_url} --bind-address={ip} --advertise-address={ip} \
         --secure-port={port} --endpoint-reconciler-type=none --cert-dir=pki \
         --token-auth-file=tokens.csv --authorization-mode=RBAC \
         --service-account-issuer=https://kubernetes.default.svc \
         --service-account-key-file=pki/apiserver.key \
         --service-account-signing-key-file=pki/apiserver.key \
         --service-cluster-ip-range=10.96.0.0/16 --allow-privileged=true \
         --enable-admission-plugins=ExtendedResourceToleration,PodTolerationRestriction \
         --admission-control-config-file=admission.json \
         --disable-admission-plugins=TaintNodesByCondition",
        ip = address.ip(),
        port = address.port(),
    )
}

/// KWOK's taint keeps real work off fake Nodes. Here all are fake, so every pod tolerates it.
fn admission_config(has_fake_nodes: bool) -> Value {
    let toleration = json!({"key": KWOK_KEY, "operator": "Exists", "effect": "NoSchedule"});
    json!({
        "apiVersion": "apiserver.config.k8s.io/v1",
        "kind": "AdmissionConfiguration",
        "plugins": [{
            "name": "PodTolerationRestriction",
            "configuration": {
                "apiVersion": "podtolerationrestriction.admission.k8s.io/v1alpha1",
                "kind": "Configuration",
                "default": Vec::from_iter(has_fake_nodes.then_some(toleration)),
            },
        }],
    })
}

fn controller_manager_flags() -> String {
    // The `ttl` controller rewrites every Node as the cluster grows, to tune real kubelets' caches.
    format!(
        "--kubeconfig=kubeconfig --secure-port=0 --leader-elect=false --controllers=*,-ttl \
         --root-ca-file=pki/apiserver.crt --flex-volume-plugin-dir=flex \
         --kube-api-qps={CLIENT_RATE} --kube-api-burst={CLIENT_RATE}"
    )
}

fn scheduler_flags(address: SocketAddr) -> String {
    // It listens only to say when it is ready, and borrows a certificate that we already trust.
    format!(
        "--config=scheduler.json --bind-address={} --secure-port={} \
         --tls-cert-file=pki/apiserver.crt --tls-private-key-file=pki/apiserver.key",
        address.ip(),
        address.port(),
    )
}

fn scheduler_config(extender_url: Option<&str>) -> Value {
    let mut config = json!({
        "apiVersion": "kubescheduler.config.k8s.io/v1",
        "kind": "KubeSchedulerConfiguration",
        "clientConnection": {"kubeconfig": "kubeconfig", "qps": CLIENT_RATE, "burst": CLIENT_RATE},
        "leaderElection": {"leaderElect": false},
        // The least that is allowed: a backoff passes in real time, however fast the simulation is.
        "podInitialBackoffSeconds": 1,
        "podMaxBackoffSeconds": 1,
    });
    if let Some(url) = extender_url {
        // Otherwise the extender chooses among a sample of a large cluster's nodes.
        config["percentageOfNodesToScore"] = json!(100);
        config["extenders"] = json!([{
            "urlPrefix": url,
            "filterVerb": "filter",
            "prioritizeVerb": "prioritize",
            "weight": EXTENDER_WEIGHT,
            "nodeCacheCapable": true,
        }]);
    }
    config
}

fn kwatt_launch(folder: &Folder, simulator: &Simulator, address: SocketAddr) -> Result<Launch> {
    let mut arguments =
        vec!["serve".into(), "--kubelet=builtin".into(), format!("--addr={address}")];
    arguments.extend(simulator.flags.iter().cloned());
    if simulator.emulation.is_some() {
        arguments
            .extend(["--emulate".into(), format!("--emulate-root={}", folder.trees().display())]);
    }
    if simulator.emulation.is_some() || !simulator.fleet.is_spec() {
        let copy = folder.private().join("cluster.yaml");
        write_private(&copy, simulator.fleet.text())?;
        arguments.push(format!("--cluster={}", copy.display()));
    }
    Launch::of_kwatt(arguments, kwatt_variables(folder, &simulator.variables))
}

/// The `given` ones, and the cluster's own places for those that are missing or blank.
fn kwatt_variables(folder: &Folder, given: &BTreeMap<String, String>) -> BTreeMap<String, String> {
    let mut variables = given.clone();
    for (name, path) in [
        ("KUBECONFIG", folder.own_kubeconfig()),
        ("SIM_DEBUG_PERSIST_DIR", folder.lasting("debug")),
        ("SIM_RUNS_DIR", folder.lasting("runs")),
        ("SIM_STATE_DIR", folder.private().join("kwatt")),
    ] {
        let value = variables.entry(name.to_owned()).or_default();
        if value.is_empty() {
            *value = path.display().to_string();
        }
    }
    variables
}

/// A loopback port, which nothing else can take while this is held.
pub(crate) struct Port {
    address: SocketAddr,
    _listener: TcpListener,
}

impl Port {
    fn any() -> Result<Self> {
        let first = PORTS.start + getrandom::u32().during("draw a port")? % PORTS.len() as u32;
        let free = (first..PORTS.end).chain(PORTS.start..first).find_map(|port| {
            let address = SocketAddr::from((Ipv4Addr::LOCALHOST, u16::try_from(port).ok()?));
            Some(Self { address, _listener: TcpListener::bind(address).ok()? })
        });
        free.ok_or_else(|| format!("none in {PORTS:?} is free")).during("listen on a loopback port")
    }

    fn url(&self, scheme: &str) -> String {
        format!("{scheme}://{}", self.address)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_blank_variable_stays_blank_unless_the_cluster_has_a_place_for_it() {
        let dir = tempfile::tempdir().unwrap();
        let folder = Folder::create(dir.path()).unwrap();
        let given = [("SIM_OTEL_FILE_DIR", ""), ("SIM_RUNS_DIR", "mine"), ("SIM_STATE_DIR", "")];
        let variables = kwatt_variables(&folder, &given.map(|(k, v)| (k.into(), v.into())).into());
        let state = folder.private().join("kwatt").display().to_string();
        assert_eq!(given.map(|(name, _)| variables[name].as_str()), ["", "mine", &state]);
    }
}
