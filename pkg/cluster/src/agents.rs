//! The user's power agent, once on each emulated node.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use crate::error::Result;
use crate::folder::Folder;
use crate::plan::Step;
use crate::process::{Launch, Process};
use crate::{Agent, Component};

/// How to start the agent of each node.
pub(crate) fn steps(
    folder: &Folder,
    agent: &Agent,
    nodes: &[String],
    kwatt_url: &str,
) -> Result<BTreeMap<Component, Step>> {
    let text = |path: &Path| path.display().to_string();
    let mut variables = agent.variables.clone();
    variables.insert("KUBECONFIG".to_owned(), text(&folder.own_kubeconfig()));
    variables.insert("KWATT_URL".to_owned(), kwatt_url.to_owned());
    let root = format!("--emulate-root={}", text(&folder.trees()));
    let step = |node: &String| {
        let exec = ["exec", &root, node, "--"].map(str::to_owned);
        let launch = Launch::of_kwatt([&exec, &agent.words[..]].concat(), variables.clone())?;
        Ok((Component::Agent(node.clone()), Step { launch, url: None, ports: Vec::new() }))
    };
    nodes.iter().map(step).collect()
}

/// Whether `kwatt exec` has made way for the user's program. Nothing while that is still open.
/// What the program then does, ending included, is its own business.
pub(crate) fn has_started(launch: &Launch, child: &Process) -> Option<bool> {
    if !child.is_running() {
        return Some(
            !child.exit_status().is_some_and(|it| kwatt_exec::START_FAILURES.contains(&it)),
        );
    }
    let line = fs::read(format!("/proc/{}/cmdline", child.pid)).unwrap_or_default();
    let line = String::from_utf8_lossy(&line);
    let arguments = line.split_terminator('\0').skip(1);
    // The line is empty while a process ends or changes its program.
    (!line.is_empty() && arguments.ne(&launch.arguments)).then_some(true)
}
