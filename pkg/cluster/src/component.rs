//! The programs that make up a cluster.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// One process of a cluster. Each needs only those before it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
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
}

impl Component {
    /// The components that are not kwatt.
    pub const CONTROL_PLANE: [Self; 4] =
        [Self::Etcd, Self::ApiServer, Self::ControllerManager, Self::Scheduler];

    /// The name of its program.
    pub fn name(self) -> &'static str {
        match self {
            Self::Etcd => "etcd",
            Self::ApiServer => "kube-apiserver",
            Self::ControllerManager => "kube-controller-manager",
            Self::Scheduler => "kube-scheduler",
            Self::Kwatt => "kwatt",
        }
    }
}

impl fmt::Display for Component {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}

impl FromStr for Component {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let mut all = Self::CONTROL_PLANE.into_iter().chain([Self::Kwatt]);
        all.find(|component| component.name() == name).ok_or_else(|| {
            format!("expected {} or kwatt", Self::CONTROL_PLANE.map(Self::name).join(", "))
        })
    }
}
