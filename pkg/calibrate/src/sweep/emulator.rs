//! The routes of the emulator that a sweep of one of its nodes needs.

use std::time::Duration;

use kwatt_formats::excerpt;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;
use ureq::Agent;
use ureq::http::{Method, Request, StatusCode};

use super::error::{Result, SweepError};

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
    agent: Agent,
}

impl<'a> Emulator<'a> {
    pub(super) fn new(endpoint: &'a Endpoint, node: &str) -> Self {
        const RESERVED: percent_encoding::AsciiSet = NON_ALPHANUMERIC.remove(b'-').remove(b'.');
        let config = Agent::config_builder()
            .proxy(None)
            .http_status_as_error(false)
            .timeout_global(Some(TIME_TO_ANSWER));
        let node = utf8_percent_encode(node, &RESERVED).to_string();
        Self { endpoint, node, agent: config.build().new_agent() }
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
        let failure =
            |problem| SweepError::Emulator { request: format!("{method} {url}"), problem };
        let mut request = Request::builder().method(&method).uri(&url);
        if let Some(token) = &self.endpoint.token {
            request = request.header("authorization", format!("Bearer {token}"));
        }
        let exchange = || {
            let mut reply = self.agent.run(request.body(body)?)?;
            Ok::<_, ureq::Error>((reply.status(), reply.body_mut().read_to_string()?))
        };
        let (status, text) = exchange().map_err(|error| failure(error.to_string()))?;
        match (status, serde_json::from_str::<Value>(&text)) {
            (StatusCode::OK, Ok(answer)) => Ok(answer),
            (StatusCode::UNAUTHORIZED, _) => {
                Err(failure(format!("{status}: set SIM_API_TOKEN to the emulator's token")))
            }
            (_, answer) => {
                let stated = answer.as_ref().ok().and_then(|it| it["error"].as_str());
                Err(failure(format!("{status}: {}", excerpt(stated.unwrap_or(text.trim())))))
            }
        }
    }
}
