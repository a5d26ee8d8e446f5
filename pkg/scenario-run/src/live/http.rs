//! Plain HTTP, for kwatt and Prometheus.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use kwatt_formats::excerpt;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value as Json;
use ureq::Agent;
use ureq::http::{Request, StatusCode};

/// Longer than kwatt waits for the end of a run and for its clean-up, together.
pub(super) const TIME_TO_ANSWER: Duration = Duration::from_secs(90);

/// An answer of any status.
pub(super) struct Reply {
    /// The method and the address that were asked for.
    pub(super) request: String,
    pub(super) status: StatusCode,
    pub(super) body: Vec<u8>,
}

impl Reply {
    /// The body, or else an error with what the server has said.
    pub(super) fn accepted(self) -> Result<Vec<u8>> {
        let Self { request, status, body } = self;
        ensure!(status.is_success(), "{request} gave {status}: {}", complaint(&body));
        Ok(body)
    }

    pub(super) fn json(self) -> Result<Json> {
        let context = format!("the answer to {} is not JSON", self.request);
        serde_json::from_slice(&self.accepted()?).context(context)
    }
}

/// kwatt and Prometheus say it as `error`, and Kubernetes as `message`.
fn complaint(body: &[u8]) -> String {
    let json: Json = serde_json::from_slice(body).unwrap_or_default();
    let said = json["error"].as_str().or(json["message"].as_str());
    said.map_or_else(|| excerpt(String::from_utf8_lossy(body).trim()).to_string(), Into::into)
}

pub(super) fn send(request: Request<Vec<u8>>) -> Result<Reply> {
    let asked = describe(&request);
    let config = Agent::config_builder().proxy(None).http_status_as_error(false).max_redirects(0);
    let agent = config.timeout_global(Some(TIME_TO_ANSWER)).build().new_agent();
    let answer = agent.run(request).and_then(|mut answer| {
        Ok((answer.status(), answer.body_mut().with_config().limit(u64::MAX).read_to_vec()?))
    });
    let (status, body) = answer.with_context(|| format!("no answer to {asked}"))?;
    Ok(Reply { request: asked, status, body })
}

pub(super) fn describe(request: &Request<Vec<u8>>) -> String {
    format!("{} {}", request.method(), request.uri())
}

/// Text as one part of a path or a query.
pub(super) fn escaped(text: &str) -> impl std::fmt::Display {
    const UNSAFE: &percent_encoding::AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_');
    utf8_percent_encode(text, UNSAFE)
}
