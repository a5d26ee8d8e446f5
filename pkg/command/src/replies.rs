//! What a command answers. An unknown key is an error, so that a typing mistake does not pass.

use kwatt_engine::{Cap, Caps, Order};
use kwatt_formats::excerpt;
use kwatt_model::{BadValue, NodeId, Span, Text, Time};
use serde::Deserialize;

use crate::PROTOCOL;
use crate::messages::EventKind;
use crate::names::Names;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Greeting {
    protocol: String,
    #[serde(default)]
    pub(crate) schedules: bool,
    /// Without it, all.
    pub(crate) events: Option<Vec<EventKind>>,
}

impl Greeting {
    pub(crate) fn checked(self) -> Result<Self, String> {
        if self.protocol == PROTOCOL {
            Ok(self)
        } else {
            Err(format!("expected the protocol {PROTOCOL}"))
        }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Reply {
    #[serde(default)]
    orders: Vec<Written>,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case", deny_unknown_fields)]
enum Written {
    Start { job: Text, nodes: Vec<NodeId> },
    Reject { job: Text },
    SwitchOff { nodes: Vec<NodeId> },
    SwitchOn { nodes: Vec<NodeId> },
    Cap { nodes: Vec<NodeId>, cpu: Option<WrittenCap>, gpu: Option<WrittenCap> },
    SetPstate { nodes: Vec<NodeId>, pstate: u32 },
    SetTimer { name: Text, at: Option<f64>, after: Option<f64> },
    ClearTimer { name: Text },
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "a cap is neither watts nor text such as \"70%\"")]
enum WrittenCap {
    Watts(f64),
    Text(String),
}

impl Reply {
    pub(crate) fn into_orders(self, now: Time, names: &Names) -> Result<Vec<Order>, String> {
        let key = |job: &str| {
            names.key(job).ok_or_else(|| format!("no job {} waits or runs", excerpt(job)))
        };
        let mut orders = Vec::new();
        for written in self.orders {
            match written {
                Written::Start { job, nodes } => orders.push(Order::Start(key(&job)?, nodes)),
                Written::Reject { job } => orders.push(Order::Reject(key(&job)?)),
                Written::SwitchOff { nodes } => {
                    orders.extend(nodes.into_iter().map(Order::SwitchOff))
                }
                Written::SwitchOn { nodes } => {
                    orders.extend(nodes.into_iter().map(Order::SwitchOn))
                }
                Written::Cap { nodes, cpu, gpu } => {
                    let caps =
                        Caps { cpu: cpu.map(cap).transpose()?, gpu: gpu.map(cap).transpose()? };
                    orders.extend(nodes.into_iter().map(|node| Order::Cap(node, caps)));
                }
                Written::SetPstate { nodes, pstate } => {
                    orders.extend(nodes.into_iter().map(|node| Order::SetPstate(node, pstate)));
                }
                Written::SetTimer { name, at, after } => {
                    let time = match (at, after) {
                        (Some(at), None) => Span::try_from_secs(at).map(Time::at),
                        (None, Some(after)) => Span::try_from_secs(after).map(|after| now + after),
                        _ => None,
                    };
                    let problem = || {
                        format!(
                            "timer {} needs seconds from 0 on in either at or after",
                            excerpt(&name)
                        )
                    };
                    orders.push(Order::SetTimer(name.clone(), time.ok_or_else(problem)?));
                }
                Written::ClearTimer { name } => orders.push(Order::ClearTimer(name)),
            }
        }
        Ok(orders)
    }
}

fn cap(written: WrittenCap) -> Result<Cap, String> {
    let text = match written {
        WrittenCap::Watts(watts) => watts.to_string(),
        WrittenCap::Text(text) => text,
    };
    let refuse = |bad: BadValue| format!("a cap is {}, expected {}", excerpt(&text), bad.expected);
    text.parse().map_err(refuse)
}
