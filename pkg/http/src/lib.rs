//! Plain HTTP requests that block, to servers such as kwatt, etcd and Prometheus.
//!
//! A request goes only where it says: through no proxy, and after no redirect. This crate knows no
//! route, and never asks a second time.

use std::fmt::Display;
use std::time::Duration;

use kwatt_formats::excerpt;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;
use ureq::Agent;
pub use ureq::http::{Method, Request, StatusCode, Uri};

/// A request that did not get the answer it needs.
#[derive(Debug, thiserror::Error)]
#[error("{request}: {problem}")]
pub struct Error {
    request: String,
    problem: String,
}

/// Sends requests, and keeps its connections between them.
#[derive(Debug)]
pub struct Client(Agent);

impl Client {
    /// One that waits so long for each whole answer.
    pub fn new(patience: Duration) -> Self {
        let config = Agent::config_builder().proxy(None).max_redirects(0);
        Self(config.http_status_as_error(false).timeout_global(Some(patience)).build().new_agent())
    }

    /// Asks for `url`.
    pub fn get(&self, url: &str) -> Result<Reply, Error> {
        self.send(request(Method::GET, url, None, Vec::new())?)
    }

    /// Fails only if there is no answer.
    pub fn send(&self, request: Request<Vec<u8>>) -> Result<Reply, Error> {
        let asked = describe(&request);
        let answer = self.0.run(request).and_then(|mut answer| {
            Ok((answer.status(), answer.body_mut().with_config().limit(u64::MAX).read_to_vec()?))
        });
        match answer {
            Ok((status, body)) => Ok(Reply { request: asked, status, body }),
            Err(error) => Err(Error { request: asked, problem: format!("no answer: {error}") }),
        }
    }
}

/// An answer of any status.
#[derive(Debug)]
pub struct Reply {
    /// What was asked for, as [`describe`] words it.
    pub request: String,
    /// Its status.
    pub status: StatusCode,
    /// Its body.
    pub body: Vec<u8>,
}

impl Reply {
    /// The body, or else an error with what the server has said.
    pub fn accepted(self) -> Result<Vec<u8>, Error> {
        if self.status.is_success() { Ok(self.body) } else { Err(self.refusal(self.complaint())) }
    }

    /// The same, for a body of JSON.
    pub fn json(self) -> Result<Value, Error> {
        let not_json = self.refusal("the answer is not JSON");
        serde_json::from_slice(&self.accepted()?).map_err(|_| not_json)
    }

    /// The error that names the request and the status, and then the `cause`.
    pub fn refusal(&self, cause: impl Display) -> Error {
        Error { request: self.request.clone(), problem: format!("{}: {cause}", self.status) }
    }

    /// kwatt and Prometheus say it as `error`, and Kubernetes as `message`.
    fn complaint(&self) -> String {
        let json: Value = serde_json::from_slice(&self.body).unwrap_or_default();
        match json["error"].as_str().or(json["message"].as_str()) {
            Some(said) => said.replace(char::is_control, " "),
            None => excerpt(String::from_utf8_lossy(&self.body).trim()),
        }
    }
}

/// A request, with a bearer token if there is one.
pub fn request(
    method: Method,
    url: &str,
    token: Option<&str>,
    body: Vec<u8>,
) -> Result<Request<Vec<u8>>, Error> {
    let mut request = Request::builder().method(&method).uri(url);
    if let Some(token) = token {
        request = request.header("Authorization", format!("Bearer {token}"));
    }
    let refuse = |problem| Error { request: format!("{method} {url}"), problem };
    request.body(body).map_err(|error| refuse(error.to_string()))
}

/// The method and the address.
pub fn describe(request: &Request<Vec<u8>>) -> String {
    format!("{} {}", request.method(), request.uri())
}

/// Text as one part of a path or a query.
pub fn escaped(text: &str) -> impl Display {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_');
    utf8_percent_encode(text, RESERVED)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refusal_names_the_request_and_what_the_server_said() {
        let error = |status: u16, body: &str| {
            let (request, status) = ("GET /x".into(), status.try_into().unwrap());
            Reply { request, status, body: body.into() }.json().unwrap_err().to_string()
        };
        assert_eq!(error(404, r#"{"error": "no\u001bnode"}"#), "GET /x: 404 Not Found: no node");
        assert_eq!(error(403, r#"{"message": "not you"}"#), "GET /x: 403 Forbidden: not you");
        assert_eq!(error(302, "<a>\n"), r#"GET /x: 302 Found: "<a>""#);
        assert_eq!(error(200, "<a>"), "GET /x: 200 OK: the answer is not JSON");
    }

    #[test]
    fn a_name_stays_one_part_of_a_path() {
        assert_eq!(escaped("../gpu-0?a=b").to_string(), "%2E%2E%2Fgpu-0%3Fa%3Db");
    }
}
