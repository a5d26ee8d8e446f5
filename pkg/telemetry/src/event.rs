//! What happens to emulated hardware.

use kwatt_model::{Text, Time};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{ComponentKind, calendar};

/// Something that happened on one node.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "HardwareEvent")]
pub struct Event {
    /// When, counted from the Unix epoch.
    #[serde(with = "calendar")]
    #[schemars(with = "calendar::Date")]
    pub time: Time,
    /// The node's name.
    #[schemars(with = "String")]
    pub node: Text,
    /// What.
    #[serde(flatten)]
    pub kind: EventKind,
}

/// The kinds of [`Event`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "event", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum EventKind {
    /// Its tree is in place, for the first time in this process.
    NodeReady {
        /// Its hardware profile.
        #[schemars(with = "String")]
        profile: Text,
        /// Its pool.
        #[schemars(with = "String")]
        pool: Text,
        /// Whether the tree was there before.
        resumed: bool,
        /// How many missing entries were added to it.
        added: u32,
    },
    /// Kubernetes has no Node of its name.
    NodeMissing {
        /// Its hardware profile.
        #[schemars(with = "String")]
        profile: Text,
    },
    /// The annotation of its Node names another profile.
    ProfileMismatch {
        /// Its hardware profile.
        #[schemars(with = "String")]
        profile: Text,
        /// What the annotation says.
        #[schemars(with = "String")]
        node_profile: Text,
    },
    /// A power limit took effect.
    CapApplied(Write),
    /// Any other write took effect.
    SettingApplied(Write),
    /// A GPU went back to its default limit, because persistence is off.
    CapReset(Write),
    /// A write was refused or reverted.
    WriteRejected(Write),
    /// A fault began.
    FaultInjected(Fault),
    /// It ended.
    FaultCleared(Fault),
}

impl EventKind {
    /// The event's name in OTLP.
    pub fn name(&self) -> &'static str {
        match self {
            Self::NodeReady { .. } => "joulie.sim.node.ready",
            Self::NodeMissing { .. } | Self::ProfileMismatch { .. } => "joulie.sim.node.mismatch",
            Self::CapApplied(_) => "joulie.sim.cap.applied",
            Self::SettingApplied(_) => "joulie.sim.setting.applied",
            Self::CapReset(_) => "joulie.sim.cap.reset",
            Self::WriteRejected(_) => "joulie.sim.write.rejected",
            Self::FaultInjected(_) => "joulie.sim.fault.injected",
            Self::FaultCleared(_) => "joulie.sim.fault.cleared",
        }
    }
}

/// A write to one of a node's files.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Write {
    /// Whose file it is. `None` is the host.
    pub device: Option<Device>,
    /// The file, relative to the node's root.
    #[schemars(with = "String")]
    pub file: Text,
    /// What became of it, such as `accepted` or `clamped`; or why it was rejected, such as `einval`.
    #[schemars(with = "String")]
    pub outcome: Text,
    /// What was written.
    pub written: Excerpt,
    /// What the file holds now.
    pub effective: Excerpt,
}

/// Something broken on purpose.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Fault {
    /// As the HTTP API spells it, such as `gpu-lost`.
    #[schemars(with = "String")]
    pub kind: Text,
    /// What it strikes. `None` is the host.
    pub device: Option<Device>,
}

/// Names a component.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Device {
    /// What it is.
    #[serde(rename = "type")]
    pub kind: ComponentKind,
    /// Its socket, or its number among the GPUs.
    pub index: u32,
}

/// The beginning of a file's content. It is short, whatever an agent has written.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Excerpt(#[schemars(with = "String")] pub(crate) Text);

impl Excerpt {
    const LONGEST: usize = 128;

    /// Trims and cuts it, and replaces what is not UTF-8.
    pub fn of(content: impl AsRef<[u8]>) -> Self {
        let text = String::from_utf8_lossy(content.as_ref());
        Self(text.trim().chars().take(Self::LONGEST).collect())
    }
}
