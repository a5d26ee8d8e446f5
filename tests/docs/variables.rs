//! `docs/reference/variables.md`, against the names in the sources.

use std::collections::BTreeSet;
use std::path::Path;

use super::{assert_no, files_in, read};

const PAGE: &str = "docs/reference/variables.md";
const FAMILIES: [&str; 4] = ["SIM_", "KWATT_", "OTEL_", "HWEMU_"];

/// It writes a scenario's `variant.env` for other programs, and reads nothing.
const ONLY_WRITES: &str = "pkg/scenario/src/plan/environment.rs";

#[test]
fn the_page_names_exactly_the_variables_that_are_read() {
    let files = ["cmd", "pkg", "tests", "hack", ".ci"].into_iter().flat_map(files_in);
    let in_code = ours(files.flat_map(|file| read_by(&file)));
    let listed = ours(read(PAGE).lines().flat_map(listed_in));
    let unlisted = in_code.difference(&listed).map(|name| format!("{PAGE} lacks {name}"));
    let unread = listed.difference(&in_code).map(|name| format!("nothing reads {name} of {PAGE}"));
    assert_no(unlisted.chain(unread));
}

fn ours(names: impl Iterator<Item = String>) -> BTreeSet<String> {
    let has_family = |name: &str| FAMILIES.iter().any(|it| name.starts_with(it) && name != *it);
    names.filter(|name| is_name(name) && has_family(name)).collect()
}

fn is_name(text: &str) -> bool {
    let is_allowed = |it: char| it.is_ascii_uppercase() || it.is_ascii_digit() || it == '_';
    !text.is_empty() && text.chars().all(is_allowed)
}

/// The names in the first cell of a table's row. `A_{B,C}` is two, as in a shell.
fn listed_in(line: &str) -> Vec<String> {
    let cell = line.strip_prefix('|').and_then(|row| row.split('|').next()).unwrap_or_default();
    let expand = |name: &str| match name.split(['{', '}']).collect::<Vec<_>>()[..] {
        [head, parts, tail] => parts.split(',').map(|part| [head, part, tail].concat()).collect(),
        _ => vec![name.to_owned()],
    };
    cell.split('`').flat_map(expand).collect()
}

fn read_by(file: &Path) -> Vec<String> {
    match file.extension().and_then(|it| it.to_str()) {
        Some("rs") if file != Path::new(ONLY_WRITES) => read_by_rust(file, &read(file)),
        Some("sh") => after("${", &read(file)),
        None if file.starts_with(".ci") => after("${", &read(file)),
        _ => Vec::new(),
    }
}

/// The product reads each name that it spells out as a whole string. A test also sets variables,
/// so there only a look at its own environment counts.
fn read_by_rust(file: &Path, source: &str) -> Vec<String> {
    let mut names = [after("env::var(\"", source), after("env::var_os(\"", source)].concat();
    if !file.iter().any(|part| part == "tests" || part == "tests.rs") {
        let product = source.split("\n#[cfg(test)]\nmod tests {").next().unwrap();
        let strings: Vec<_> = product.split('"').collect();
        names.extend(strings.iter().flat_map(|string| filled_in(string, &strings)));
    }
    names
}

/// OpenTelemetry's names are put together from a signal, and an option that the same file names.
fn filled_in(string: &str, others: &[&str]) -> Vec<String> {
    if !string.starts_with("OTEL_") {
        return vec![string.to_owned()];
    }
    let options = others.iter().filter(|it| is_name(it) && !it.starts_with("OTEL_"));
    let with_option = options.map(|option| string.replace("{option}", option));
    let with_signal = |name: String| ["METRICS", "LOGS"].map(|signal| name.replace("{}", signal));
    with_option.chain([string.to_owned()]).flat_map(with_signal).collect()
}

/// The word that follows each `mark`.
fn after(mark: &str, source: &str) -> Vec<String> {
    let word =
        |rest: &str| rest.chars().take_while(|it| it.is_alphanumeric() || *it == '_').collect();
    source.split(mark).skip(1).map(word).collect()
}
