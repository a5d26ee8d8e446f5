//! `docs/reference/commands.md`: the help of all commands, as one page.

use clap::{Arg, ArgAction, Command};

const OPENING: &str = "\
# Commands

<!-- Generated from the help by cmd/kwatt/src/cli/reference.rs: do not edit. -->

A flag beats the variable that is named as its default, and [variables.md](variables.md) lists all
variables. Values take units: `90s`, `1h30m`, `250W`, `1.2MW`. A bare number is
seconds or watts. Results go to stdout and to files, and progress and logs to stderr.
";

pub(super) fn page(commands: &[Command]) -> String {
    let sections = commands.iter().filter(|command| !command.is_hide_set()).map(section);
    [OPENING.to_owned()].into_iter().chain(sections).collect::<Vec<_>>().join("\n")
}

/// Such as `kwatt cluster up`.
pub(super) fn name(command: &Command) -> &str {
    command.get_bin_name().unwrap_or(command.get_name())
}

fn section(command: &Command) -> String {
    let about = sentence(&command.get_about().unwrap().to_string());
    let usage = command.clone().render_usage().to_string();
    let notes = command.get_after_help().unwrap();
    let opening = format!("## {}\n\n{about}\n\n```text\n{usage}\n\n{notes}\n```\n", name(command));
    opening + &subcommands(command) + &flags(command)
}

fn subcommands(command: &Command) -> String {
    let row = |it: &Command| {
        let anchor = name(it).replace(' ', "-");
        format!("| [`{}`](#{anchor}) | {} |\n", it.get_name(), it.get_about().unwrap())
    };
    let rows = command.get_subcommands().filter(|it| !it.is_hide_set()).map(row).collect();
    table("| Command | Does |\n|---|---|", rows)
}

fn flags(command: &Command) -> String {
    let is_listed = |flag: &&Arg| {
        !flag.is_hide_set() && !matches!(flag.get_action(), ArgAction::Help | ArgAction::Version)
    };
    let mut flags = Vec::from_iter(command.get_arguments().filter(is_listed));
    flags.sort_by_key(|flag| (flag.get_help_heading().is_some(), !flag.is_positional()));
    let groups = flags.chunk_by(|a, b| a.get_help_heading() == b.get_help_heading());
    let rows = groups.flat_map(|group| {
        let heading = group[0].get_help_heading().map(|it| format!("| **{it}** | | |\n"));
        heading.into_iter().chain(group.iter().copied().map(row))
    });
    table("| Flag | Default | Meaning |\n|---|---|---|", rows.collect())
}

fn table(header: &str, rows: String) -> String {
    if rows.is_empty() { rows } else { format!("\n{header}\n{rows}") }
}

fn row(flag: &Arg) -> String {
    let short = flag.get_short().map(|short| format!("-{short}"));
    let aliases = flag.get_all_aliases().into_iter().flatten().map(|alias| format!("--{alias}"));
    let spellings = [flag.to_string().replace(['<', '>'], "")].into_iter().chain(short);

    // A default that is no plain value ends the help.
    let help = flag.get_help().unwrap().to_string();
    let told = help.strip_suffix(']').and_then(|help| help.rsplit_once(" [default: "));
    let takes_values = flag.get_action().takes_values();
    let values = flag.get_default_values().iter().filter(|_| takes_values);
    let plain = codes(values.map(|value| value.display()));
    let (mut meaning, default) = told.map_or((help.clone(), &*plain), |it| (it.0.into(), it.1));

    let choices = flag.get_possible_values();
    if takes_values && !choices.is_empty() && !flag.is_hide_possible_values_set() {
        let choices = choices.iter().filter(|it| !it.is_hide_set()).map(|it| it.get_name());
        meaning = format!("{} One of {}", sentence(&meaning), codes(choices));
    }
    let cells = [&codes(spellings.chain(aliases)), default, &meaning];
    format!("| {} |\n", cells.map(|cell| cell.replace('|', r"\|")).join(" | "))
}

fn codes(items: impl Iterator<Item: std::fmt::Display>) -> String {
    items.map(|item| format!("`{item}`")).collect::<Vec<_>>().join(", ")
}

fn sentence(text: &str) -> String {
    if text.ends_with(['.', '?']) { text.to_owned() } else { format!("{text}.") }
}
