//! The run as a tree. A branch is worked out only when it is looked at.

use std::fmt::{self, Write};

use kwatt_engine::PresentJob;
use kwatt_model::NodeId;
use serde_json::{Value, json};

use super::facts::{clock, job, node, partitions, reservations};
use super::printable;
use super::scene::{Scene, is_held};

/// `cat` cuts a value off after so many lines, and a line after so many characters.
const MOST_LINES: usize = 60;
const LONGEST_LINE: usize = 200;

#[derive(Debug, Clone)]
pub(super) enum Item<'a> {
    Root,
    Controller,
    Queue,
    Parts,
    Nodes,
    Jobs(Vec<PresentJob<'a>>),
    Job(PresentJob<'a>),
    Node(NodeId),
    Value(Value),
}

impl<'a> Item<'a> {
    pub(super) fn children(&self, scene: &Scene<'a>) -> Vec<(String, Self)> {
        let named = |name: &str, item| (printable(name), item);
        let waiting = |held| {
            Self::Jobs(scene.waiting.iter().filter(|job| is_held(job) == held).copied().collect())
        };
        match self {
            Self::Root => vec![
                named("ctl", Self::Controller),
                named("queue", Self::Queue),
                named("parts", Self::Parts),
            ],
            Self::Controller => vec![
                named("clock", Self::Value(clock(scene))),
                named("settings", Self::Value(json!(scene.described))),
                named("running", Self::Jobs(scene.running.clone())),
            ],
            Self::Queue => vec![named("waiting", waiting(false)), named("held", waiting(true))],
            Self::Parts => vec![
                named("partitions", Self::Value(partitions(scene))),
                named("nodes", Self::Nodes),
                named("reservations", Self::Value(reservations(scene))),
            ],
            Self::Nodes => {
                let hosts = (0..).map(NodeId).zip(scene.hosts);
                hosts.map(|(id, host)| named(&host.node.name, Self::Node(id))).collect()
            }
            Self::Jobs(jobs) => {
                jobs.iter().map(|job| named(&job.job.id, Self::Job(*job))).collect()
            }
            Self::Job(present) => Self::Value(job(scene, present)).children(scene),
            Self::Node(id) => Self::Value(node(scene, *id)).children(scene),
            Self::Value(Value::Object(fields)) => {
                fields.iter().map(|(name, value)| named(name, Self::Value(value.clone()))).collect()
            }
            Self::Value(Value::Array(values)) => {
                let numbered = values.iter().enumerate();
                numbered.map(|(at, value)| (at.to_string(), Self::Value(value.clone()))).collect()
            }
            Self::Value(_) => Vec::new(),
        }
    }

    fn kind(&self) -> &'static str {
        match self {
            Self::Job(_) => "job",
            Self::Node(_) => "node",
            Self::Nodes | Self::Jobs(_) | Self::Value(Value::Array(_)) => "list",
            Self::Value(Value::Null) => "none",
            Self::Value(Value::Bool(_)) => "flag",
            Self::Value(Value::Number(_)) => "number",
            Self::Value(Value::String(_)) => "text",
            _ => "group",
        }
    }

    /// The text of a value that can have no children.
    fn leaf(&self) -> Option<String> {
        match self {
            Self::Value(Value::String(text)) => Some(printable(text)),
            Self::Value(Value::Null) => Some("-".into()),
            Self::Value(value @ (Value::Bool(_) | Value::Number(_))) => Some(value.to_string()),
            _ => None,
        }
    }

    pub(super) fn list(&self, scene: &Scene<'a>) -> String {
        let children = self.children(scene);
        let widest = children.iter().map(|(name, _)| name.chars().count()).max();
        let Some(width) = widest.map(|width| width.min(LONGEST_LINE)) else {
            return "no children\n".into();
        };
        let rows = children.iter().enumerate().map(|(index, (name, child))| {
            let size = child
                .leaf()
                .map_or_else(|| child.children(scene).len().to_string(), |_| "-".into());
            format!("{index:>5}  {name:<width$}  {:<6}  {size}\n", child.kind())
        });
        rows.collect()
    }

    pub(super) fn print(&self, scene: &Scene<'a>) -> String {
        let mut lines = Vec::from_iter(self.leaf());
        self.outline(scene, 0, &mut lines);
        if lines.len() > MOST_LINES {
            lines[MOST_LINES] = "... (cut; use ls and cd for the rest)".into();
        }
        let cut = |line: &String| match line.char_indices().nth(LONGEST_LINE) {
            Some((end, _)) => format!("{}... (cut)\n", &line[..end]),
            None => format!("{line}\n"),
        };
        if lines.is_empty() { "empty\n".into() } else { lines.iter().map(cut).collect() }
    }

    /// Adds the descendants to `lines`, until there is one too many.
    fn outline(&self, scene: &Scene<'a>, indent: usize, lines: &mut Vec<String>) {
        for (name, child) in self.children(scene) {
            if lines.len() > MOST_LINES {
                return;
            }
            let value = child.leaf().map(|text| format!(" {text}")).unwrap_or_default();
            lines.push(format!("{:indent$}{name}:{value}", ""));
            child.outline(scene, indent + 2, lines);
        }
    }
}

/// The way from the root to an item: the index and the name of each child that is taken.
#[derive(Debug, Clone, Default)]
pub(crate) struct Place(Vec<(usize, String)>);

impl Place {
    /// The item here. If it has gone, as a job does that ends, this moves up to what is left.
    pub(super) fn settle<'a>(&mut self, scene: &Scene<'a>) -> Item<'a> {
        let mut item = Item::Root;
        for (depth, (index, name)) in self.0.iter().enumerate() {
            let mut children = item.children(scene);
            // Two jobs may share an id.
            let same = Some(*index).filter(|at| children.get(*at).is_some_and(|(n, _)| n == name));
            let Some(at) = same.or_else(|| children.iter().position(|(n, _)| n == name)) else {
                self.0.truncate(depth);
                break;
            };
            item = children.swap_remove(at).1;
        }
        item
    }

    /// Where `path` leads from here.
    pub(super) fn follow<'a>(
        &self,
        scene: &Scene<'a>,
        path: &str,
    ) -> Result<(Self, Item<'a>), String> {
        let mut place = if path.starts_with('/') { Self::default() } else { self.clone() };
        for part in path.split('/').filter(|part| !["", "."].contains(part)) {
            if part == ".." {
                place.0.pop();
                continue;
            }
            let mut children = place.settle(scene).children(scene);
            let index = part.trim_start_matches('#').parse().ok().filter(|at| *at < children.len());
            let at = children.iter().position(|(name, _)| name == part).or(index);
            let at = at.ok_or_else(|| format!("{place} has no {part:?}; try ls"))?;
            place.0.push((at, children.swap_remove(at).0));
        }
        let item = place.settle(scene);
        Ok((place, item))
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0.is_empty() {
            return f.write_char('/');
        }
        self.0.iter().try_for_each(|(_, name)| write!(f, "/{name}"))
    }
}
