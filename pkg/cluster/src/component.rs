//! The programs that make up a cluster.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// One process of a cluster. Each needs only those before it.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Component {
    /// `etcd`.
    Etcd,
    /// `kube-apiserver`.
    ApiServer,
    /// `kube-controller-manager`.
    ControllerManager,
    /// `kube-scheduler`.
    Scheduler,
    /// `kwatt serve`.
    Kwatt,
    /// The user's agent on this node.
    #[serde(untagged)]
    Agent(String),
}

const AGENT_PREFIX: &str = "agent-";

impl Component {
    /// The components that are Kubernetes' own.
    pub(crate) const CONTROL_PLANE: [Self; 4] =
        [Self::Etcd, Self::ApiServer, Self::ControllerManager, Self::Scheduler];

    /// The name of its log and, unless it is an agent, of its program.
    pub fn name(&self) -> String {
        let program = match self {
            Self::Etcd => "etcd",
            Self::ApiServer => "kube-apiserver",
            Self::ControllerManager => "kube-controller-manager",
            Self::Scheduler => "kube-scheduler",
            Self::Kwatt => "kwatt",
            Self::Agent(node) => return format!("{AGENT_PREFIX}{node}"),
        };
        program.to_owned()
    }
}

impl fmt::Display for Component {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&self.name())
    }
}

impl FromStr for Component {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        if let Some(node) = name.strip_prefix(AGENT_PREFIX) {
            return Ok(Self::Agent(node.to_owned()));
        }
        let mut all = Self::CONTROL_PLANE.into_iter().chain([Self::Kwatt]);
        all.find(|component| component.name() == name).ok_or_else(|| {
            let programs = Self::CONTROL_PLANE.map(|it| it.name()).join(", ");
            format!("expected {programs}, kwatt or {AGENT_PREFIX}NODE")
        })
    }
}
