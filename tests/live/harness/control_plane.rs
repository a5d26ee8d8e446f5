//! etcd, kube-apiserver and kube-scheduler, with no controllers and no kubelet.

use std::fs;
use std::hash::{BuildHasher, RandomState};
use std::path::{Path, PathBuf};
use std::process::Output;

use serde_json::{Value, json};
use tempfile::TempDir;

use super::process::{isolated, tool};
use super::{Process, free_ports, http};

/// Fields are dropped in order, so each program stops before the one that it depends on.
pub(crate) struct ControlPlane {
    _scheduler: Process,
    _api_server: Process,
    _etcd: Process,
    folder: TempDir,
}

impl ControlPlane {
    /// Returns once Nodes and pods can be created.
    pub(crate) fn start() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let (etcd, etcd_url) = start_etcd(folder.path());
        let api_server = start_api_server(folder.path(), &etcd_url);
        let flags = "--kubeconfig=kubeconfig --secure-port=0 --leader-elect=false";
        let scheduler = spawn("kube-scheduler", flags, folder.path());
        Self { _scheduler: scheduler, _api_server: api_server, _etcd: etcd, folder }
    }

    pub(crate) fn kubeconfig(&self) -> PathBuf {
        self.folder.path().join("kubeconfig")
    }

    /// Runs kubectl, which must succeed. The arguments are split at spaces.
    #[track_caller]
    pub(crate) fn kubectl(&self, arguments: &str) -> String {
        let Output { status, stdout, stderr } = kubectl(self.folder.path(), arguments);
        assert!(status.success(), "kubectl {arguments}: {}", String::from_utf8_lossy(&stderr));
        String::from_utf8(stdout).unwrap()
    }

    #[track_caller]
    pub(crate) fn create(&self, object: &Value) {
        fs::write(self.folder.path().join("object.json"), object.to_string()).unwrap();
        self.kubectl("create --validate=false --filename=object.json");
    }
}

fn start_etcd(folder: &Path) -> (Process, String) {
    let [clients, peers] = free_ports().map(|port| format!("http://127.0.0.1:{port}"));
    let flags = format!(
        "--data-dir=etcd --listen-client-urls={clients} --advertise-client-urls={clients} \
         --listen-peer-urls={peers} --initial-advertise-peer-urls={peers} \
         --initial-cluster=default={peers}"
    );
    let mut etcd = spawn("etcd", &flags, folder);
    etcd.wait_for("etcd is healthy", |_| {
        http::send("GET", &format!("{clients}/health"), "").ok().filter(|reply| reply.status == 200)
    });
    (etcd, clients)
}

fn start_api_server(folder: &Path, etcd_url: &str) -> Process {
    let [port] = free_ports();
    write_credentials(folder, port);
    // The key that the server makes for its certificate serves for service accounts too. The two
    // admission plugins wait for a controller manager.
    let flags = format!(
        "--etcd-servers={etcd_url} --bind-address=127.0.0.1 --advertise-address=127.0.0.1 \
         --secure-port={port} --endpoint-reconciler-type=none --cert-dir=pki \
         --token-auth-file=tokens.csv --authorization-mode=RBAC \
         --service-account-issuer=https://kubernetes.default.svc \
         --service-account-key-file=pki/apiserver.key \
         --service-account-signing-key-file=pki/apiserver.key \
         --service-cluster-ip-range=10.96.0.0/16 \
         --disable-admission-plugins=ServiceAccount,TaintNodesByCondition"
    );
    let mut server = spawn("kube-apiserver", &flags, folder);
    for path in ["/readyz", "/api/v1/namespaces/default"] {
        server.wait_for(path, |_| {
            // kubectl is too heavy to run forty times a second beside a server that is starting.
            std::thread::sleep(std::time::Duration::from_millis(300));
            kubectl(folder, &format!("get --raw={path}")).status.success().then_some(())
        });
    }
    server
}

/// One administrator, whom everything acts as.
fn write_credentials(folder: &Path, port: u16) {
    let token = format!("{:016x}", RandomState::new().hash_one(port));
    fs::write(folder.join("tokens.csv"), format!("{token},admin,1,system:masters\n")).unwrap();
    let cluster = json!({
        "server": format!("https://127.0.0.1:{port}"),
        "certificate-authority": "pki/apiserver.crt",
    });
    let kubeconfig = json!({
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": "test", "cluster": cluster}],
        "users": [{"name": "admin", "user": {"token": token}}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "admin"}}],
        "current-context": "test",
    });
    fs::write(folder.join("kubeconfig"), kubeconfig.to_string()).unwrap();
}

fn spawn(program: &str, flags: &str, folder: &Path) -> Process {
    let mut command = isolated(tool(program), folder);
    Process::spawn(command.args(flags.split_whitespace()), folder.join(format!("{program}.log")))
}

fn kubectl(folder: &Path, arguments: &str) -> Output {
    let mut command = isolated(tool("kubectl"), folder);
    command.args(["--kubeconfig=kubeconfig", "--request-timeout=60s"]);
    command.args(arguments.split_whitespace()).output().unwrap()
}
