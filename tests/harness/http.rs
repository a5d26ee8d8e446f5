//! Plain HTTP requests, for which any status is an answer.

use serde_json::Value;
use ureq::Agent;
use ureq::http::Request;

#[derive(Debug)]
pub(crate) struct Reply {
    pub(crate) status: u16,
    pub(crate) content_type: String,
    pub(crate) body: String,
}

impl Reply {
    /// The body, which must be marked as JSON.
    #[track_caller]
    pub(crate) fn json(&self) -> Value {
        assert_eq!(self.content_type, "application/json", "{self:?}");
        serde_json::from_str(&self.body).unwrap()
    }
}

pub(crate) fn send(method: &str, url: &str, body: &str) -> Result<Reply, ureq::Error> {
    let config = Agent::config_builder()
        .http_status_as_error(false)
        .allow_non_standard_methods(true)
        .proxy(None)
        .timeout_global(Some(super::PATIENCE));
    let request = Request::builder().method(method).uri(url).body(body)?;
    let mut response = config.build().new_agent().run(request)?;
    let content_type = response.headers().get("content-type").and_then(|it| it.to_str().ok());
    Ok(Reply {
        status: response.status().as_u16(),
        content_type: content_type.unwrap_or_default().to_owned(),
        body: response.body_mut().read_to_string()?,
    })
}
