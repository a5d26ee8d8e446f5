//! Finding the API server.

use kube::config::{KubeConfigOptions, KubeconfigError};
use kube::{Client, Config};
use kwatt_formats::Variables;

/// A configuration that is there but cannot be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum AccessError {
    /// It cannot be read, or lacks something.
    #[error("{0}: not a usable kubeconfig")]
    Kubeconfig(String, #[source] Box<KubeconfigError>),
    /// Its certificates or its proxy are no good.
    #[error("{0}: cannot make a client for the API server")]
    Client(String, #[source] Box<kube::Error>),
}

/// The means to talk to an API server, which need not be up yet.
#[derive(Clone)]
pub struct Access(pub(crate) Client);

impl Access {
    /// A client. All share one pool of connections.
    pub fn client(&self) -> Client {
        self.0.clone()
    }

    /// Tries `KUBECONFIG`, then `~/.kube/config`, then the pod's own account. A kubeconfig that is
    /// broken is an error, because falling back could lead to another cluster.
    pub async fn discover(variables: &Variables) -> Result<Option<Self>, AccessError> {
        let (source, config) = match kubeconfig_source(variables) {
            Some(source) => match Config::from_kubeconfig(&KubeConfigOptions::default()).await {
                Ok(config) => (source, config),
                Err(error) => return Err(AccessError::Kubeconfig(source, error.into())),
            },
            None => match Config::incluster() {
                Ok(config) => ("the pod's service account".to_owned(), config),
                Err(_) => return Ok(None),
            },
        };
        tracing::info!("using the API server at {}, from {source}", config.cluster_url);
        match Client::try_from(config) {
            Ok(client) => Ok(Some(Self(client))),
            Err(error) => Err(AccessError::Client(source, error.into())),
        }
    }
}

fn kubeconfig_source(variables: &Variables) -> Option<String> {
    if let Some(paths) = variables.text("KUBECONFIG") {
        return Some(format!("KUBECONFIG={paths}"));
    }
    let default = std::env::home_dir()?.join(".kube/config");
    default.exists().then(|| default.display().to_string())
}
