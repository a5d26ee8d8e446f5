//! One export request, with the retries that OTLP/HTTP asks for.

use std::borrow::Cow;
use std::io::{self, Write};
use std::time::{Duration, Instant};

use flate2::Compression;
use flate2::write::GzEncoder;
use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;
use kwatt_formats::excerpt;
use serde_json::Value;
use ureq::http::header::{CONTENT_ENCODING, CONTENT_TYPE, RETRY_AFTER};
use ureq::http::{HeaderValue, StatusCode};

use super::Endpoint;

/// The pauses between five attempts, unless the receiver names its own.
const BACKOFF: [Duration; 4] = [
    Duration::from_secs(1),
    Duration::from_secs(2),
    Duration::from_secs(4),
    Duration::from_secs(8),
];
const LARGEST_ANSWER: u64 = 64 << 10;

#[derive(Debug, thiserror::Error)]
pub(super) enum Failure {
    #[error("{0}")]
    Unreachable(#[from] ureq::Error),
    #[error("it answered {status} with {}", excerpt(body.trim()))]
    Status { status: StatusCode, body: String, retry_after: Option<Duration> },
    #[error("it rejected {count} items with {}", excerpt(message))]
    Partial { count: u64, message: String },
}

impl Failure {
    /// How many items the receiver rejected, if it took the rest.
    pub(super) fn rejected(&self) -> Option<u64> {
        match self {
            Self::Partial { count, .. } => Some(*count),
            _ => None,
        }
    }

    /// How long to wait for another attempt, if that has a chance.
    fn retry_in(&self, backoff: Duration) -> Option<Duration> {
        use ureq::Error::{ConnectionFailed, HostNotFound, Io};
        match self {
            Self::Status { status, retry_after, .. } => {
                matches!(status.as_u16(), 429 | 502..=504).then(|| retry_after.unwrap_or(backoff))
            }
            // That is how a bad certificate shows.
            Self::Unreachable(Io(error)) if error.kind() == io::ErrorKind::InvalidData => None,
            Self::Unreachable(Io(_) | ConnectionFailed | HostNotFound) => Some(backoff),
            Self::Unreachable(_) | Self::Partial { .. } => None,
        }
    }
}

impl Endpoint {
    /// Posts a document. `pause` waits between attempts, and says whether to make another.
    pub(super) fn send(
        &self,
        json: &[u8],
        mut pause: impl FnMut(Duration) -> bool,
    ) -> Result<(), Failure> {
        let body = if self.compresses { gzip(json).into() } else { Cow::from(json) };
        let started = Instant::now();
        let time_left = || self.timeout.saturating_sub(started.elapsed());
        let mut backoffs = BACKOFF.into_iter();
        loop {
            let Err(failure) = self.post(&body, time_left()) else { return Ok(()) };
            let wait = backoffs.next().and_then(|backoff| failure.retry_in(backoff));
            if !wait.is_some_and(|wait| wait < time_left() && pause(wait)) {
                return Err(failure);
            }
        }
    }

    fn post(&self, body: &[u8], timeout: Duration) -> Result<(), Failure> {
        let mut request = self.agent.post(&self.url);
        if let Some(headers) = request.headers_mut() {
            headers.clone_from(&self.headers);
            headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
            if self.compresses {
                headers.insert(CONTENT_ENCODING, HeaderValue::from_static("gzip"));
            }
        }
        let mut answer = request.config().timeout_global(Some(timeout)).build().send(body)?;
        let retry_after = answer.headers().get(RETRY_AFTER).and_then(delay);
        // The status stands even if the body is cut short. Sending again would double the events.
        let reader = answer.body_mut().with_config().limit(LARGEST_ANSWER).lossy_utf8(true);
        let body = reader.read_to_string().unwrap_or_default();
        match answer.status() {
            status if status.is_success() => partial_success(&body).map_or(Ok(()), Err),
            status => Err(Failure::Status { status, body, retry_after }),
        }
    }
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).and_then(|()| encoder.finish()).expect("a vector takes any bytes")
}

/// `Retry-After` holds seconds or a date.
fn delay(header: &HeaderValue) -> Option<Duration> {
    let text = header.to_str().ok()?.trim();
    text.parse().ok().map(Duration::from_secs).or_else(|| {
        let date = DateTimeParser::new().parse_timestamp(text).ok()?;
        Some(date.duration_since(Timestamp::now()).try_into().unwrap_or(Duration::ZERO))
    })
}

fn partial_success(body: &str) -> Option<Failure> {
    let answer: Value = serde_json::from_str(body).ok()?;
    let part = &answer["partialSuccess"];
    let count = part.get("rejectedDataPoints").or_else(|| part.get("rejectedLogRecords"))?;
    let count = count.as_u64().or_else(|| count.as_str()?.parse().ok())?;
    let message = part["errorMessage"].as_str().unwrap_or_default().to_owned();
    (count > 0).then_some(Failure::Partial { count, message })
}
