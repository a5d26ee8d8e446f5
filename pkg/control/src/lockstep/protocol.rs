//! The requests and replies, as JSON.

use kwatt_model::Text;
use serde::Serialize;
use serde_json::Value;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Request {
    Init,
    Health,
    Get(i64),
    End,
}

impl Request {
    /// An error is the text of the reply.
    pub(crate) fn parse(bytes: &[u8]) -> Result<Self, String> {
        let request: Value = serde_json::from_slice(bytes)
            .map_err(|cause| format!("the request is not JSON: {cause}"))?;
        let bad = |field: &str, expected: &str| match request.get(field) {
            Some(found) => format!("{field} is {found}, expected {expected}"),
            None => format!("the request has no {field}, expected an object with {expected} there"),
        };
        match request["op"].as_str() {
            Some("INIT") => Ok(Self::Init),
            Some("HEALTH") => Ok(Self::Health),
            Some("END") => Ok(Self::End),
            Some("GET") => match request["t"].as_i64() {
                Some(t @ 0..) => Ok(Self::Get(t)),
                _ => Err(bad("t", "a whole number of seconds from 0")),
            },
            _ => Err(bad("op", "INIT, HEALTH, GET or END")),
        }
    }
}

#[derive(Debug, Serialize)]
#[serde(untagged)]
pub(super) enum Reply<'a> {
    Init { init_time: String },
    Health { latest_t: i64, last_acked_t: i64, closed: bool },
    Second { t: i64, running_ids: &'a [Text], power_w: f64 },
    Ended { ok: bool },
    Error { error: String },
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fields_that_are_not_needed_are_passed_over() {
        assert_eq!(Request::parse(br#"{"t": 7, "op": "GET", "id": 1}"#), Ok(Request::Get(7)));
    }

    #[test]
    fn a_malformed_request_is_told_what_was_expected() {
        for (request, complaint) in [
            ("", "not JSON"),
            (&"[".repeat(10_000), "not JSON"),
            (r#"["GET", 1]"#, "has no op"),
            (r#"{"op": "get"}"#, r#"op is "get", expected INIT"#),
            (r#"{"op": "GET"}"#, "has no t"),
            (r#"{"op": "GET", "t": -1}"#, "t is -1"),
            (r#"{"op": "GET", "t": 1.5}"#, "t is 1.5"),
            (r#"{"op": "GET", "t": "1"}"#, r#"t is "1""#),
            (r#"{"op": "GET", "t": 9223372036854775808}"#, "t is 9223372036854775808"),
        ] {
            let found = Request::parse(request.as_bytes()).unwrap_err();
            assert!(found.contains(complaint), "{found}");
        }
    }
}
