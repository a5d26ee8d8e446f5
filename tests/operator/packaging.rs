//! The Helm chart and the plain manifests. No kubelet runs here, so the chart's pod never starts:
//! the test runs kwatt as that pod would, with its variables and its ServiceAccount's token.

mod emulate;

use std::fs;
use std::path::{Path, PathBuf};

use rustix::process::Signal;
use serde_json::{Value, json};

use super::harness::{
    Lab, Launch, Server, isolated, number, outcome, search_path, tool, wait_until,
};

const ACCOUNT: &str = "system:serviceaccount:sim:kwatt";
/// What `helm package` writes.
const PACKAGE: &str = concat!("kwatt-", env!("CARGO_PKG_VERSION"), ".tgz");
/// The name under which the test's kwatt runs.
const POD: &str = "kwatt-0";
/// Text that a template could mistake for YAML, or for more template.
const ODD_TEXT: &str = "a: \"b\" # {{ .Release.Name }} <no value> \\n é\n---\nkind: Pod\n";
const CLASSES: &str = "classes: [{name: all, model: {baseIdleW: 95}}]";

fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

#[test]
fn the_plain_manifests_are_those_of_the_chart() {
    let folder = tempfile::tempdir().unwrap();
    let mut render = isolated(in_repository("hack/render-manifests.sh"), folder.path());
    let rendered = outcome(render.env("PATH", search_path())).unwrap();
    let committed = fs::read_to_string(in_repository("deploy/kwatt.yaml")).unwrap();
    assert!(rendered == committed, "deploy/kwatt.yaml is stale: run `make manifests`");
    let image = format!("localhost/kwatt:{}", env!("CARGO_PKG_VERSION"));
    assert!(committed.contains(&image), "the chart's appVersion is not kwatt's version");
}

/// What `helm template` makes of `--set values`.
fn render(values: &str) -> Result<String, String> {
    let folder = tempfile::tempdir().unwrap();
    let mut helm = isolated(tool("helm"), folder.path());
    outcome(helm.arg("template").arg(in_repository("charts/kwatt")).args(["--set", values]))
}

#[test]
fn optional_objects_come_and_go_with_their_values() {
    let rendered = render(
        "serviceMonitor.enabled=true,cluster.enabled=false,auth.existingSecret=my-secret,\
         state.enabled=true,state.existingClaim=my-claim,configMaps.nodeClasses.name=my-classes",
    )
    .unwrap();
    for text in
        ["ServiceMonitor", r#""release":"telemetry""#, "my-secret", "my-claim", "my-classes"]
    {
        assert!(rendered.contains(text), "{text} is missing from {rendered}");
    }
    for kind in ["ClusterSpec", "Secret", "PersistentVolumeClaim", "ConfigMap"] {
        assert!(!rendered.contains(&format!("\nkind: {kind}\n")), "{kind} is in {rendered}");
    }
}

#[test]
fn the_chart_ships_the_grafana_dashboard_of_deploy() {
    let rendered = render("grafanaDashboard.enabled=true").unwrap();
    let object = rendered.split("\n---\n").find(|it| it.contains("kwatt-grafana")).unwrap();
    assert!(object.contains(r#""grafana_dashboard":"1""#), "{object}");
    let data = object.lines().find_map(|line| line.strip_prefix("data: ")).unwrap();
    let shipped = serde_json::from_str::<Value>(data).unwrap()["kwatt.json"].take();
    let source = include_str!("../../deploy/grafana/kwatt.json");
    assert!(shipped == source, "the chart's dashboard is stale: run `make manifests`");
}

#[test]
fn bad_values_are_refused_by_name() {
    render("speed=0.5,replicas=2,state.enabled=true,state.accessMode=ReadWriteMany").unwrap();
    for (values, name) in [
        ("kubelet=real", "kubelet"),
        ("speed=0", "speed"),
        ("speed=-1.5", "speed"),
        ("speed=fast", "speed"),
        ("powerPolicy=B", "powerPolicy"),
        ("replicas=-1", "replicas"),
        ("replicaCount=1", "replicaCount"),
        ("service.port=65536", "port"),
        ("service.name=Not A Name", "name"),
        ("extraEnv.POD_NAME=mine", "POD_NAME"),
        ("env.SIM_ADDR=nowhere", "SIM_ADDR"),
        ("cluster.spec.pools[0].name=only-a-name", "profile"),
        ("configMaps.nodeClasses.key=../up", "key"),
        ("state.existingClaim=mine", "state.enabled"),
        ("state.enabled=true,replicas=2", "ReadWriteMany"),
        ("auth.token=a,auth.existingSecret=b", "at most one"),
        ("emulate.enabled=true,replicas=2", "one owner"),
        ("emulate.hostPath=/var/../etc", "hostPath"),
        ("emulate.tick=0s", "tick"),
        ("emulate.exporters={kepler}", "exporters"),
        ("agent.enabled=true,agent.image=mine", "emulate.enabled"),
        ("emulate.enabled=true,agent.enabled=true", "agent.image"),
        ("emulate.enabled=true,agent.enabled=true,agent.image=mine,agent.pools={tpu}", "cpu, gpu"),
        (
            "emulate.enabled=true,agent.enabled=true,agent.image=a,agent.mountAtSys=true",
            "privileged",
        ),
    ] {
        let failure = render(values).expect_err(values);
        // The first line repeats the command.
        let (_, message) = failure.split_once('\n').unwrap();
        assert!(message.contains(name), "{failure}");
    }
}

#[test]
fn the_packaged_chart_installs_a_working_cluster() {
    let lab = Lab::up("--bare", &[], &[]);
    outcome(lab.tool("helm").arg("package").arg(in_repository("charts/kwatt"))).unwrap();
    helm(&lab, "install --create-namespace", json!({}));
    the_pod_is_locked_down_and_its_account_limited(&lab);

    let kwatt = serve_as_the_pod(&lab);
    it_holds_the_lease_and_readies_the_nodes(&lab, &kwatt);
    it_completes_a_users_job(&lab);
    it_was_refused_nothing(kwatt);

    let values = json!({"speed": 100, "powerPolicy": "static", "state": {"enabled": true}});
    helm(&lab, "upgrade", values);
    let kwatt = serve_as_the_pod(&lab);
    it_labels_the_nodes(&lab);
    for engine in ["v1", "legacy"] {
        it_plays_and_removes_a_run(&lab, engine);
    }
    it_reports_a_bad_resource(&lab);
    it_follows_a_changed_spec(&lab);
    it_was_refused_nothing(kwatt);

    emulate::agents_get_the_trees_of_their_nodes(&lab);
    joulies_values_and_odd_text_arrive_intact(&lab);
    the_plain_manifests_can_replace_the_release(&lab);
}

/// Runs `helm install` or `helm upgrade` of the package, for the release `sim` in the namespace `sim`.
#[track_caller]
fn helm(lab: &Lab, command: &str, values: Value) {
    fs::write(lab.path("values.json"), values.to_string()).unwrap();
    let mut helm = lab.tool("helm");
    helm.args(command.split(' ')).args(["sim", PACKAGE]);
    outcome(helm.args(["--namespace=sim", "--values=values.json"])).unwrap();
}

fn pod_spec(lab: &Lab, deployment: &str) -> Value {
    lab.object(&format!("deployment {deployment} --namespace=sim"))["spec"]["template"]["spec"]
        .take()
}

/// The container's variables, as the kubelet would fill them in.
fn variables(pod: &Value) -> impl Iterator<Item = (&str, &str)> {
    pod["containers"][0]["env"].as_array().unwrap().iter().map(|variable| {
        let value = match variable["valueFrom"]["fieldRef"]["fieldPath"].as_str() {
            Some("metadata.name") => POD,
            Some("metadata.namespace") => "sim",
            _ => variable["value"].as_str().unwrap(),
        };
        (variable["name"].as_str().unwrap(), value)
    })
}

fn variable<'a>(pod: &'a Value, wanted: &str) -> Option<&'a str> {
    variables(pod).find_map(|(name, value)| (name == wanted).then_some(value))
}

/// Whether the chart's account may do something, such as `get secrets`.
#[track_caller]
fn may(lab: &Lab, action: &str) -> bool {
    let answer = lab.try_kubectl(&format!("auth can-i {action} --as={ACCOUNT}"));
    if let Err(failure) = &answer {
        assert!(failure.lines().any(|line| line == "no"), "{failure}");
    }
    answer.is_ok()
}

/// Starts the Deployment's command. The lab's folder `pod` stands for the pod's root.
fn serve_as_the_pod(lab: &Lab) -> Server {
    let pod = pod_spec(lab, "kwatt");
    let account = pod["serviceAccountName"].as_str().unwrap();
    let token = lab.kubectl(&format!("create token {account} --namespace=sim"));
    let mut kubeconfig: Value =
        serde_json::from_str(&lab.kubectl("config view --output=json")).unwrap();
    kubeconfig["users"][0]["user"] = json!({"token": token.trim()});

    let arguments = pod["containers"][0]["args"].as_array().unwrap();
    let arguments: Vec<_> = arguments.iter().map(|it| it.as_str().unwrap()).collect();
    let mut launch = Launch::kwatt(&arguments.join(" "));
    for (name, value) in variables(&pod) {
        launch = match value.strip_prefix('/') {
            Some(path) => launch.env(name, lab.path("pod").join(path)),
            None => launch.env(name, value),
        };
    }
    // The pod's own address is every interface.
    let launch = launch.env("SIM_ADDR", "127.0.0.1:0").env("KUBECONFIG", "account.json");
    launch.file("account.json", &kubeconfig.to_string()).serve()
}

fn the_pod_is_locked_down_and_its_account_limited(lab: &Lab) {
    let pod = pod_spec(lab, "kwatt");
    assert_eq!(pod["containers"][0]["securityContext"]["readOnlyRootFilesystem"], true);
    wait_until("the pod exists", || count(lab, "pods --namespace=sim") == 1);
    // The API server warns of each pod that the standard would refuse.
    let restrict = "label namespace sim pod-security.kubernetes.io/enforce=restricted";
    lab.kubectl(&format!("{restrict} --warnings-as-errors"));

    // New rules take a moment to apply.
    for action in ["list nodes", "create leases -n sim", "create leases -n kube-node-lease"] {
        wait_until(action, || may(lab, action));
    }
    for action in [
        "get secrets -n sim",
        "list configmaps -n sim",
        "create pods --subresource=exec",
        "create clusterrolebindings",
        "update leases/another -n sim",
        "update leases/kwatt -n kube-system",
    ] {
        assert!(!may(lab, action), "{action}");
    }
}

fn count(lab: &Lab, objects: &str) -> usize {
    lab.kubectl(&format!("get {objects} --output=name")).lines().count()
}

#[track_caller]
fn wait(lab: &Lab, object: &str, condition: &str) {
    lab.kubectl(&format!("wait {object} --for={condition} --timeout=2m"));
}

fn it_holds_the_lease_and_readies_the_nodes(lab: &Lab, kwatt: &Server) {
    wait(lab, "clusterspec/kwatt", "condition=Ready");
    wait(lab, "nodes --all", "condition=Ready");
    assert_eq!(count(lab, "nodes"), 6);
    assert_eq!(lab.object("lease kwatt --namespace=sim")["spec"]["holderIdentity"], POD);

    let container = &pod_spec(lab, "kwatt")["containers"][0];
    for probe in ["startupProbe", "livenessProbe", "readinessProbe"] {
        let path = container[probe]["httpGet"]["path"].as_str().unwrap();
        wait_until(probe, || kwatt.get(path).status == 200);
    }
}

fn it_completes_a_users_job(lab: &Lab) {
    let mut smoke_test = isolated(in_repository("hack/smoke-test.sh"), &lab.path(""));
    outcome(smoke_test.env("PATH", search_path()).env("KUBECONFIG", lab.kubeconfig())).unwrap();
}

fn it_labels_the_nodes(lab: &Lab) {
    wait_until("all Nodes have a profile", || count(lab, "nodes -l joulie.io/power-profile") == 6);
    assert!(count(lab, "nodes -l joulie.io/power-profile=eco") > 0);
}

fn workload_run(name: &str, spec: Value) -> String {
    let (version, metadata) = ("sim.joulie.io/v1alpha1", json!({"name": name}));
    json!({"apiVersion": version, "kind": "WorkloadRun", "metadata": metadata, "spec": spec})
        .to_string()
}

fn it_plays_and_removes_a_run(lab: &Lab, engine: &str) {
    let job = |id| {
        let pod = json!({"requests": {"cpu": "4"}});
        json!({"type": "job", "jobId": id, "podTemplate": pod, "work": {"cpuUnits": 200}})
    };
    let trace = json!({
        "apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "trace"},
        "data": {"pods.jsonl": format!("{}\n{}\n", job("first"), job("second"))},
    });
    lab.apply(&trace.to_string());
    let trace = json!({"configMap": {"name": "trace", "key": "pods.jsonl"}});
    lab.apply(&workload_run(engine, json!({"trace": trace, "options": {"engine": engine}})));

    let run = format!("workloadrun/{engine}");
    wait(lab, &run, "condition=Finished");
    let status = &lab.object(&run)["status"];
    assert_eq!(status["jobs"]["completed"], 2, "{status}");
    assert!(number(&status["energyJoules"]) > 0.0);
    let results = Path::new(status["results"].as_str().unwrap());
    assert!(results.starts_with(lab.path("pod/var/lib/kwatt")), "{status}");
    assert!(results.join("summary.json").exists());
    assert_eq!(count(lab, "jobs"), if engine == "v1" { 2 } else { 0 });

    lab.kubectl(&format!("delete {run} --timeout=2m"));
    wait_until("its objects are gone", || count(lab, "jobs,pods") == 0);
}

fn it_reports_a_bad_resource(lab: &Lab) {
    lab.apply(&workload_run("bad", json!({"trace": {"inline": "nonsense"}})));
    let events = "events --field-selector=involvedObject.name=bad";
    wait_until("it has an Event", || count(lab, events) > 0);
}

/// One pool loses a Node, and the other takes hardware of another size.
fn it_follows_a_changed_spec(lab: &Lab) {
    let pools = json!([
        {"name": "cpu", "prefix": "kwatt-cpu", "profile": "intel-xeon-2s-rapl", "count": 3},
        {"name": "gpu", "prefix": "kwatt-gpu", "profile": "nvidia-h100-sxm-8gpu", "count": 2},
    ]);
    helm(lab, "upgrade --reuse-values", json!({"cluster": {"spec": {"pools": pools}}}));
    wait(lab, "node/kwatt-cpu-3", "delete");
    wait(lab, "node/kwatt-gpu-0", r"jsonpath={.status.capacity.nvidia\.com/gpu}=8");
}

fn it_was_refused_nothing(mut kwatt: Server) {
    kwatt.process.signal(Signal::TERM);
    assert!(kwatt.process.wait().success());
    let log = kwatt.process.log().to_lowercase();
    assert!(!["forbidden", "may not", "code: 403"].iter().any(|it| log.contains(it)), "{log}");
}

fn joulies_values_and_odd_text_arrive_intact(lab: &Lab) {
    let name = "joulie-telemetry-sim";
    lab.kubectl(
        "create configmap joulie-simulator-hardware-catalog --namespace=sim \
         --from-literal=hardware.generated.yaml={}",
    );
    let values = json!({
        "nameOverride": name,
        "kubelet": "kwok",
        "env": {"SIM_EVENT_BUFFER": 1_000_000, "NOTE": "loses"},
        "extraEnv": {"NOTE": ODD_TEXT, "SIM_ADDR": ":9000"},
        "nodeClasses": CLASSES,
        "workloadTrace": {"content": ODD_TEXT, "fileName": "day.jsonl"},
        "auth": {"token": "open:\"sesame\""},
        "service": {"annotations": {"note": ODD_TEXT}},
    });
    helm(lab, "upgrade", values);

    let object = |what: &str| lab.object(&format!("{what} --namespace=sim"));
    let service = object(&format!("service {name}"));
    assert_eq!(service["spec"]["selector"]["app.kubernetes.io/name"], name);
    assert_eq!(service["spec"]["ports"][0]["port"], 80);
    assert_eq!(service["metadata"]["annotations"]["note"], ODD_TEXT);
    assert_eq!(object("configmap joulie-simulator-workload-trace")["data"]["day.jsonl"], ODD_TEXT);
    let classes = object("configmap joulie-simulator-node-classes");
    assert_eq!(classes["data"]["node-classes.yaml"], CLASSES);
    assert_eq!(object(&format!("secret {name}"))["data"]["token"], "b3Blbjoic2VzYW1lIg==");

    let pod = pod_spec(lab, name);
    assert_eq!(pod["containers"][0]["ports"][0]["containerPort"], 9000);
    for (name, value) in [
        ("NOTE", ODD_TEXT),
        ("SIM_EVENT_BUFFER", "1000000"),
        ("SIM_API_TOKEN_FILE", "/etc/kwatt/auth/token"),
        ("SIM_NODE_CLASS_CONFIG", "/etc/joulie-sim/node-classes.yaml"),
        ("SIM_WORKLOAD_TRACE_PATH", "/etc/joulie-sim-trace/day.jsonl"),
        ("SIM_HARDWARE_CATALOG_PATH", "/etc/joulie-sim-catalog/hardware.generated.yaml"),
    ] {
        assert_eq!(variable(&pod, name), Some(value));
    }

    // With KWOK, the built-in kubelet's rights are gone.
    let role = lab.kubectl(&format!("get clusterrole {name} --output=json"));
    assert!(role.contains("stages") && !role.contains("pods/status"), "{role}");
    assert_eq!(count(lab, "roles --namespace=kube-node-lease"), 0);

    // A file that is taken out of the values is not mistaken for one of Joulie's.
    helm(lab, "upgrade", json!({"speed": 2}));
    assert_eq!(variable(&pod_spec(lab, "kwatt"), "SIM_WORKLOAD_TRACE_PATH"), None);
}

fn the_plain_manifests_can_replace_the_release(lab: &Lab) {
    outcome(lab.tool("helm").args(["uninstall", "sim", "--namespace=sim"])).unwrap();
    lab.apply(&fs::read_to_string(in_repository("deploy/kwatt.yaml")).unwrap());
    wait_until("their pod exists", || count(lab, "pods --namespace=kwatt") == 1);
}
