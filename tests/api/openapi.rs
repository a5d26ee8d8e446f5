//! `/openapi.json`, and whether the server keeps to it.

use std::path::Path;
use std::{env, fs};

use crate::harness::{Launch, isolated, or_fail, outcome, python_program};

const REGENERATE: &str = "KWATT_WRITE_OPENAPI=1 cargo test --workspace --test end_to_end openapi";

#[test]
fn the_committed_document_is_current() {
    let kwatt = Launch::kwatt("serve --offline").serve();
    let served = format!("{:#}\n", kwatt.read("/openapi.json"));
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs/openapi.json");
    if env::var_os("KWATT_WRITE_OPENAPI").is_some() {
        fs::write(&path, &served).unwrap();
    }
    let is_current = fs::read_to_string(path).is_ok_and(|committed| committed == served);
    assert!(is_current, "docs/openapi.json is stale. Regenerate it with: {REGENERATE}");
}

pub(super) fn schemathesis_finds_nothing(url: &str, token: &str) {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("schemathesis.toml"), include_str!("schemathesis.toml")).unwrap();
    let mut command = isolated(python_program(), folder.path());
    command.args(["-m", "schemathesis.cli", "run", &format!("{url}/openapi.json")]);
    command.args(["--header", &format!("Authorization: Bearer {token}")]);
    or_fail(outcome(command.args(["--seed=1", "--max-examples=5"])));
}
