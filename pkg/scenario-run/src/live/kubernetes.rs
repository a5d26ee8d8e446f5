//! What a run asks of the API server.

use std::path::Path;

use anyhow::{Context, Result};
use kube::config::{KubeConfigOptions, Kubeconfig};
use kube::{Client, Config};
use kwatt_http::{Reply, Request, StatusCode, describe, escaped};
use kwatt_model::keys;
use kwatt_scenario::Objects;
use kwatt_workload::{RUN_LABEL, run_label};
use serde_json::{Value as Json, json};
use tokio::runtime::Runtime;

use super::TIME_TO_ANSWER;

pub(super) struct Kubernetes {
    client: Client,
    runtime: Runtime,
}

impl Kubernetes {
    pub(super) fn of(kubeconfig: &Path) -> Result<Self> {
        let runtime = runtime()?;
        let connect = async {
            let file = Kubeconfig::read_from(kubeconfig)?;
            let mut config =
                Config::from_custom_kubeconfig(file, &KubeConfigOptions::default()).await?;
            // The proxy that the environment names has another loopback.
            if matches!(config.cluster_url.host(), Some("127.0.0.1" | "localhost")) {
                config.proxy_url = None;
            }
            anyhow::Ok(Client::try_from(config)?)
        };
        let client = runtime.block_on(connect);
        let context = || format!("{}: not a usable kubeconfig", kubeconfig.display());
        Ok(Self { client: client.with_context(context)?, runtime })
    }

    pub(super) fn send(&self, request: Request<Vec<u8>>) -> Result<Reply> {
        let asked = describe(&request);
        let exchange = async {
            let answer = self.client.send(request.map(Into::into)).await?;
            anyhow::Ok((answer.status(), answer.into_body().collect_bytes().await?.into()))
        };
        let in_time = async { tokio::time::timeout(TIME_TO_ANSWER, exchange).await? };
        let answer = self.runtime.block_on(in_time);
        let (status, body) =
            answer.with_context(|| format!("no answer from the API server to {asked}"))?;
        Ok(Reply { request: asked, status, body })
    }

    pub(super) fn get(&self, path: &str) -> Result<Reply> {
        self.send(Request::get(path).body(Vec::new())?)
    }

    /// The object or the list at `path`, unless there is none.
    pub(super) fn find(&self, path: &str) -> Result<Option<Json>> {
        let reply = self.get(path)?;
        Ok((reply.status != StatusCode::NOT_FOUND).then(|| reply.json()).transpose()?)
    }

    /// All objects of a kind, unless the cluster does not know the kind.
    pub(super) fn list(&self, kind: Objects) -> Result<Option<Json>> {
        let mut list = self.find(match kind {
            Objects::Nodes => "/api/v1/nodes",
            Objects::Pods => "/api/v1/pods",
            Objects::Events => "/api/v1/events",
            Objects::Jobs => "/apis/batch/v1/jobs",
            Objects::NodeTwins => "/apis/joulie.io/v1alpha1/nodetwins",
            Objects::NodeHardwares => "/apis/joulie.io/v1alpha1/nodehardwares",
        })?;
        // As kubectl does: this is most of an object, and tells nothing of a run.
        let objects = list.iter_mut().filter_map(|list| list.get_mut("items")?.as_array_mut());
        for metadata in objects.flatten().filter_map(|it| it.get_mut("metadata")?.as_object_mut()) {
            metadata.remove("managedFields");
        }
        Ok(list)
    }

    pub(super) fn ensure_namespace(&self, name: &str) -> Result<()> {
        if self.find(&format!("/api/v1/namespaces/{}", escaped(name)))?.is_some() {
            return Ok(());
        }
        let object = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}});
        let request =
            Request::post("/api/v1/namespaces").header("Content-Type", "application/json");
        self.send(request.body(object.to_string().into())?)?.accepted()?;
        Ok(())
    }

    /// Whether the Job controller has yet to call any Job of this run complete or failed.
    pub(super) fn has_open_jobs(&self, run: &str) -> Result<bool> {
        let selector = format!("{RUN_LABEL}={}", run_label(run));
        let jobs = self.get(&format!("/apis/batch/v1/jobs?labelSelector={}", escaped(&selector)));
        let has_ended = |job: &Json| {
            let mut conditions = job["status"]["conditions"].as_array().into_iter().flatten();
            conditions.any(|it| matches!(it["type"].as_str(), Some("Complete" | "Failed")))
        };
        Ok(!items(&jobs?.json()?).iter().all(has_ended))
    }
}

pub(super) fn runtime() -> Result<Runtime> {
    Ok(tokio::runtime::Builder::new_current_thread().enable_all().build()?)
}

/// The objects of a list.
pub(super) fn items(list: &Json) -> &[Json] {
    list["items"].as_array().map_or(&[], Vec::as_slice)
}

/// An object's namespace and name.
pub(super) fn identity(object: &Json) -> [&str; 2] {
    ["namespace", "name"].map(|key| object["metadata"][key].as_str().unwrap_or_default())
}

pub(super) fn is_fake(node: &Json) -> bool {
    node["metadata"]["annotations"][keys::FAKE_NODE] == keys::FAKE
}
