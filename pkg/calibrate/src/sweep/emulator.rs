//! The routes of the emulator that a sweep of one of its nodes needs.

use std::time::Duration;

use kwatt_http::{Client, Method, StatusCode, escaped};
use serde_json::Value;

use super::error::Result;

const TIME_TO_ANSWER: Duration = Duration::from_secs(30);

/// Where an emulator listens.
#[derive(Clone)]
pub struct Endpoint {
    /// Such as `http://localhost:18080`.
    pub url: String,
    /// What it wants to see before it changes a load.
    pub token: Option<String>,
}

impl std::fmt::Debug for Endpoint {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Endpoint").field("url", &self.url).finish_non_exhaustive()
    }
}

pub(super) struct Emulator<'a> {
    endpoint: &'a Endpoint,
    /// As it is in a path.
    node: String,
    client: Client,
}

impl<'a> Emulator<'a> {
    pub(super) fn new(endpoint: &'a Endpoint, node: &str) -> Self {
        Self { endpoint, node: escaped(node).to_string(), client: Client::new(TIME_TO_ANSWER) }
    }

    /// The load that an earlier request has set, if any has.
    pub(super) fn requested_load(&self) -> Result<Option<Value>> {
        let mut load = self.send(Method::GET, &self.load_route(), String::new())?;
        let source = load.as_object_mut().and_then(|fields| {
            fields.remove("node");
            fields.remove("source")
        });
        Ok(source.is_some_and(|source| source == "request").then_some(load))
    }

    /// Without a `load`, the node goes back to that of its spec.
    pub(super) fn request_load(&self, load: Option<&Value>) -> Result<()> {
        let method = if load.is_some() { Method::PUT } else { Method::DELETE };
        self.send(method, &self.load_route(), load.map(Value::to_string).unwrap_or_default())
            .map(drop)
    }

    /// Returns when a tick that is writing the node's files has written them all.
    pub(super) fn let_tick_end(&self) -> Result<()> {
        let route = format!("/telemetry/{}?format=legacy", self.node);
        self.send(Method::GET, &route, String::new()).map(drop)
    }

    fn load_route(&self) -> String {
        format!("/sim/v1/nodes/{}/load", self.node)
    }

    fn send(&self, method: Method, route: &str, body: String) -> Result<Value> {
        let url = format!("{}{route}", self.endpoint.url.trim_end_matches('/'));
        let request =
            kwatt_http::request(method, &url, self.endpoint.token.as_deref(), body.into());
        let reply = self.client.send(request?)?;
        if reply.status == StatusCode::UNAUTHORIZED {
            return Err(reply.refusal("set SIM_API_TOKEN to the emulator's token").into());
        }
        Ok(reply.json()?)
    }
}
