//! Reading `summary.json` back.

use std::path::Path;

use kwatt_formats::InputError;
use kwatt_formats::text::read_to_string;
use serde_json::Value;

use crate::{Summary, names};

impl Summary {
    /// That of the finished run whose results are in `folder`.
    pub fn read(folder: &Path) -> Result<Self, InputError> {
        serde_json::from_value(read_summary(folder)?)
            .map_err(|error| InputError::new(folder.join(names::SUMMARY).display(), error))
    }
}

/// Only the schema is checked, so that a summary with fewer or more keys will do.
pub(crate) fn read_summary(folder: &Path) -> Result<Value, InputError> {
    let path = folder.join(names::SUMMARY);
    if path.try_exists().is_ok_and(|exists| !exists) || folder.is_file() {
        let found = if folder.is_dir() { "it has no summary.json" } else { "it is not a folder" };
        let problem = format!("{found}, expected the --out folder of a finished run");
        return Err(InputError::new(folder.display(), problem));
    }
    let summary: Value = serde_json::from_str(&read_to_string(&path)?)
        .map_err(|error| InputError::new(path.display(), error))?;
    let schema = summary["schema"].as_str().unwrap_or_default();
    if schema == Summary::SCHEMA {
        return Ok(summary);
    }
    let advice =
        if schema.starts_with(Summary::ANY_SCHEMA) { "; use the kwatt that wrote it" } else { "" };
    Err(InputError::field(path.display(), "schema", schema, &[Summary::SCHEMA, advice].concat()))
}
