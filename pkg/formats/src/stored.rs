//! The version of a JSON file that kwatt has written for a later kwatt to read.

use std::path::Path;

use serde::Deserialize;

use crate::InputError;

#[derive(Deserialize)]
struct Heading {
    format: Option<String>,
    schema: Option<String>,
}

/// Refuses the `json` of `path` unless its `format` or its `schema` is `expected`, such as
/// `kwatt.state/v1`. This comes first, since another version may have other fields. What is not JSON
/// passes, for the caller's own parser to complain of.
pub fn check_format(path: &Path, json: &[u8], expected: &str) -> Result<(), InputError> {
    let (key, found) = match serde_json::from_slice(json) {
        Ok(Heading { schema: Some(schema), .. }) => ("schema", schema),
        Ok(Heading { format, .. }) => ("format", format.unwrap_or_default()),
        Err(_) => return Ok(()),
    };
    if found == expected {
        return Ok(());
    }
    Err(InputError::field(path.display(), key, &found, expected))
}
