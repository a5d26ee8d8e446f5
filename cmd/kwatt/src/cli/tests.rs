use std::path::Path;
use std::{env, fs};

use clap::CommandFactory;

use super::{Cli, parse, reference};

const RENEW: &str = "KWATT_WRITE_DOCS=1 cargo test --workspace --bin kwatt reference";

/// `kwatt` and every command below it, each parent before its children.
fn commands() -> Vec<clap::Command> {
    fn walk(command: &clap::Command) -> Vec<clap::Command> {
        [command.clone()].into_iter().chain(command.get_subcommands().flat_map(walk)).collect()
    }
    let mut root = Cli::command().disable_help_subcommand(true);
    root.build();
    walk(&root)
}

/// Each call of kwatt among the examples in a command's help.
fn examples(command: &clap::Command) -> Vec<Vec<String>> {
    let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
    let lines = help.lines().skip_while(|line| !line.starts_with("Example")).skip(1);
    let calls = lines.take_while(|line| !line.is_empty()).flat_map(|line| line.split(['|', ';']));
    let words = calls.map(|call| {
        let words = shlex::split(call).unwrap().into_iter();
        Vec::from_iter(words.skip_while(|word| word != "kwatt").take_while(|word| word != ">"))
    });
    words.filter(|words| !words.is_empty()).collect()
}

#[test]
fn every_command_has_an_example_and_every_example_parses() {
    let commands = commands();
    assert!(commands.iter().any(|it| reference::name(it) == "kwatt cluster up"));
    for command in &commands {
        let (name, examples) = (reference::name(command), examples(command));
        let has_one = examples.iter().any(|words| words.join(" ").starts_with(name));
        assert!(has_one, "the help of `{name}` has no example of it");
        for words in examples {
            if let Err(error) = parse(words.iter().map(Into::into)) {
                panic!("the help of `{name}` shows {words:?}\n{error}");
            }
        }
    }
}

#[test]
fn every_flag_is_explained() {
    for command in commands() {
        for flag in command.get_arguments().filter(|flag| !flag.is_hide_set()) {
            assert!(flag.get_help().is_some(), "{} {flag}", reference::name(&command));
        }
    }
}

#[test]
fn the_committed_reference_is_current() {
    let page = reference::page(&commands());
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs/reference/commands.md");
    if env::var_os("KWATT_WRITE_DOCS").is_some() {
        fs::write(&path, &page).unwrap();
    }
    let is_current = fs::read_to_string(path).is_ok_and(|committed| committed == page);
    assert!(is_current, "docs/reference/commands.md is stale. Regenerate it with: {RENEW}");
}

#[test]
fn one_dash_makes_a_flag_only_before_two() {
    let command = parse("kwatt spec list -profiles-dir p -- -my.yaml".split(' ').map(Into::into));
    let parsed = format!("{:?}", command.unwrap());
    assert!(parsed.contains(r#"file: Some("-my.yaml")"#), "{parsed}");
}
