//! What is asked of the API server and given to it.

use std::fmt::Debug;

use futures_util::{StreamExt, TryStreamExt, stream};
use k8s_openapi::api::core::v1::Node;
use kube::api::{ListParams, PostParams};
use kube::config::{KubeConfigOptions, Kubeconfig};
use kube::{Api, Client, Config, Resource, ResourceExt};
use kwatt_http::{Request, Uri};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tracing::instrument::WithSubscriber;
use tracing::subscriber::NoSubscriber;

use crate::Result;
use crate::error::During;
use crate::folder::Folder;
use crate::http::TIME_TO_ANSWER;

const CREATIONS_AT_ONCE: usize = 16;

pub(crate) struct ApiServer(Client);

impl ApiServer {
    /// Fails until the server has made its certificate.
    pub(crate) async fn of(folder: &Folder) -> Result<Self, String> {
        Self::at(folder, None).await
    }

    /// Asks the API server at `url`, or the scheduler, which has the same certificate.
    pub(crate) async fn readiness(folder: &Folder, url: &str) -> Result<String, String> {
        Self::at(folder, Some(url.parse().map_err(describe)?)).await?.get("/readyz").await
    }

    async fn at(folder: &Folder, url: Option<Uri>) -> Result<Self, String> {
        let kubeconfig = Kubeconfig::read_from(folder.own_kubeconfig()).map_err(describe)?;
        let options = KubeConfigOptions::default();
        let config = Config::from_custom_kubeconfig(kubeconfig, &options).await;
        let mut config = config.map_err(describe)?;
        config.cluster_url = url.unwrap_or(config.cluster_url);
        config.proxy_url = None;
        Client::try_from(config).map(Self).map_err(describe)
    }

    pub(crate) fn client(&self) -> Client {
        self.0.clone()
    }

    /// The body of a successful answer, or else what is wrong.
    pub(crate) async fn get(&self, path: &str) -> Result<String, String> {
        let request = Request::get(path).body(Vec::new()).map_err(describe)?;
        ask(self.0.request_text(request)).await
    }

    pub(crate) async fn get_json(&self, path: &str) -> Result<Value, String> {
        serde_json::from_str(&self.get(path).await?).map_err(describe)
    }

    pub(crate) async fn post(&self, path: &str, object: &Value) -> Result<(), String> {
        let request = kube::core::Request::new(path);
        let request = request.create(&PostParams::default(), object.to_string().into_bytes());
        ask(self.0.request_text(request.map_err(describe)?)).await.map(drop)
    }

    pub(crate) async fn nodes(&self, selector: Option<&str>) -> Result<Vec<Node>, String> {
        let options = ListParams::default().labels(selector.unwrap_or_default());
        Ok(ask(Api::all(self.client()).list(&options)).await?.items)
    }
}

pub(crate) async fn create_all<K>(api: &Api<K>, objects: &[K]) -> Result<()>
where
    K: Resource + Clone + Debug + Serialize + DeserializeOwned,
{
    let create = async |object| {
        let created = ask(api.create(&PostParams::default(), object)).await;
        created.map(drop).during(&format!("create {}", ResourceExt::name_any(object)))
    };
    stream::iter(objects).map(create).buffer_unordered(CREATIONS_AT_ONCE).try_collect().await
}

/// Whether it is Ready, and has none of the taints by which Kubernetes marks a Node in trouble.
pub(crate) fn takes_pods(node: &Node) -> bool {
    let mut conditions = node.status.iter().flat_map(|status| status.conditions.iter().flatten());
    let mut taints = node.spec.iter().flat_map(|spec| spec.taints.iter().flatten());
    let marks_trouble = |key: &str| {
        matches!(key, "node.kubernetes.io/not-ready" | "node.kubernetes.io/unreachable")
    };
    conditions.any(|condition| condition.type_ == "Ready" && condition.status == "True")
        && !taints.any(|taint| marks_trouble(&taint.key))
}

/// kube logs each request that fails, and while a server starts nearly all do.
async fn ask<T>(request: impl Future<Output = kube::Result<T>>) -> Result<T, String> {
    let quiet = request.with_subscriber(NoSubscriber::new());
    match tokio::time::timeout(TIME_TO_ANSWER, quiet).await {
        Ok(Err(kube::Error::Api(refusal))) => Err(refusal.message),
        Ok(answer) => answer.map_err(describe),
        Err(_) => Err("the API server does not answer".to_owned()),
    }
}

fn describe(error: impl std::error::Error) -> String {
    error.to_string()
}
