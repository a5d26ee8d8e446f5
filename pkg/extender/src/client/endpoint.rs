//! Where an extender listens, and one HTTP call to it.

use std::fmt;
use std::str::FromStr;

use kwatt_model::{BadValue, Span};
use ureq::Agent;
use ureq::http::{StatusCode, Uri};

use super::Fault;
use crate::wire::{self, Args};

/// An extender's `urlPrefix`: a plain HTTP address, to which `/filter` and `/prioritize` are added.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Endpoint(String);

impl FromStr for Endpoint {
    type Err = BadValue;

    fn from_str(text: &str) -> Result<Self, BadValue> {
        let is_plain = |url: Uri| {
            url.scheme_str() == Some("http")
                && url.authority().is_some_and(|it| {
                    !it.host().is_empty() && (it.port().is_some() || *it == it.host())
                })
        };
        if text.contains(['?', '#', '@']) || !text.parse().is_ok_and(is_plain) {
            return Err(BadValue { expected: "a URL such as http://127.0.0.1:8888/prefix" });
        }
        Ok(Self(text.trim_end_matches('/').to_owned()))
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl Endpoint {
    pub(super) fn verb(&self, name: &str, timeout: Span) -> Verb {
        let config = Agent::config_builder()
            .http_status_as_error(false)
            .max_redirects(0)
            .proxy(None)
            .timeout_global(Some(timeout.as_duration()));
        let agent = config.build().new_agent();
        Verb { agent, url: format!("{self}/{name}"), timeout, exists: None }
    }
}

#[derive(Debug)]
pub(super) struct Verb {
    agent: Agent,
    url: String,
    timeout: Span,
    /// The first call settles it.
    exists: Option<bool>,
}

impl Verb {
    pub(super) fn is_absent(&self) -> bool {
        self.exists == Some(false)
    }

    /// The body of the answer, or `None` if the extender does not have this verb.
    pub(super) fn call(&mut self, args: &Args) -> Result<Option<Vec<u8>>, Fault> {
        if self.is_absent() {
            return Ok(None);
        }
        let (status, body) = self.post(args).map_err(|error| match error {
            ureq::Error::Timeout(_) => Fault::Stalled(self.timeout),
            error => Fault::Unreachable(error),
        })?;
        if !*self.exists.get_or_insert(status != StatusCode::NOT_FOUND) {
            return Ok(None);
        }
        if status != StatusCode::OK {
            let body = String::from_utf8_lossy(&body).into_owned();
            return Err(Fault::Status { status: status.as_u16(), body });
        }
        Ok(Some(body))
    }

    fn post(&self, args: &Args) -> Result<(StatusCode, Vec<u8>), ureq::Error> {
        // On a connection that is kept, a small server that writes its head and its body apart
        // waits 40 ms for a delayed acknowledgement, at every call.
        let request = self.agent.post(&self.url).header("Connection", "close");
        let mut answer =
            request.content_type("application/json").send(wire::to_json(args).get())?;
        let body =
            answer.body_mut().with_config().limit(wire::LARGEST_BODY as u64).read_to_vec()?;
        Ok((answer.status(), body))
    }
}
