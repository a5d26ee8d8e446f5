//! SimGrid's platform XML, as Batsim reads it.

mod kind;

use std::cell::Cell;
use std::collections::HashMap;
use std::fmt::Display;
use std::sync::Arc;

use kwatt_formats::events::intervals;
use kwatt_formats::limits::{LONGEST_NODE_NAME, MOST_NODES};
use kwatt_formats::{InputError, excerpt};
use kwatt_model::{Bytes, Cores, GpuOffer, Text};
use kwatt_physics::{Hardware, Host};
use roxmltree::{Document, Error, Node, ParsingOptions};

use crate::range::Range;
use crate::{NodeShape, Resolver};
use kind::{Kind, Spelling};

const MASTER: &str = "master_host";
const TRACES: [&str; 3] = ["availability_file", "speed_file", "state_file"];
const MOST_XML_NODES: u32 = 5_000_000;
/// The parser compares each of an element's attributes with all the others.
const MOST_ATTRIBUTES: usize = 100;
/// Likewise for the namespaces around an element, which SimGrid does not use.
const MOST_NAMESPACES: usize = 10;
/// Finding a warning's line takes a pass over the text, and every host may be of its own kind.
const MOST_WARNINGS: usize = 10;

/// Whether `text` is XML, which no other cluster file is.
pub(crate) fn is(text: &str) -> bool {
    text.trim_start().starts_with('<')
}

/// The hosts that run jobs, in the natural order of their names.
pub(crate) fn hosts(
    resolver: &Resolver,
    source: &str,
    text: &str,
) -> Result<Vec<Host>, InputError> {
    // XML allows nothing before its declaration, but SimGrid does.
    let xml = text.trim_start();
    let lines_before = text[..text.len() - xml.len()].matches('\n').count() as u64;
    check_size(xml).map_err(|problem| InputError::new(source, problem))?;
    // Without an entity resolver, the address in a DOCTYPE is never followed.
    let options = ParsingOptions {
        allow_dtd: true,
        nodes_limit: MOST_XML_NODES,
        ..ParsingOptions::default()
    };
    let document = Document::parse_with_options(xml, options).map_err(|error| {
        if error == Error::NodesLimitReached {
            return InputError::new(
                source,
                format!("has over {MOST_XML_NODES} elements and texts"),
            );
        }
        let problem = error.to_string().replace(&format!(" at {}", error.pos()), "");
        let placed = InputError::new(source, format_args!("bad XML: {problem}"));
        // An error about the whole document has the first place in it.
        match (error.pos().row, error.pos().col) {
            (1, 1) => placed,
            (row, _) => placed.at_line(lines_before + u64::from(row)),
        }
    })?;
    let warnings = &Cell::new(0);
    let root = Element { source, lines_before, warnings, node: document.root_element() };
    if root.tag() != "platform" {
        return Err(root.error("is not a SimGrid <platform>"));
    }

    let mut platform = Platform::default();
    for node in root.node.descendants().filter(Node::is_element) {
        platform.add(Element { node, ..root })?;
    }
    if warnings.get() > MOST_WARNINGS {
        tracing::warn!("{source}: {MOST_WARNINGS} of {} warnings are shown", warnings.get());
    }
    let Platform { mut members, kinds, .. } = platform;
    if members.is_empty() {
        return Err(InputError::new(source, "has no host that runs jobs"));
    }
    members.sort_by(|(a, _), (b, _)| alphanumeric_sort::compare_str(&a.name, &b.name));
    let (shapes, numbers): (Vec<_>, Vec<_>) = members.into_iter().unzip();
    let hardware: Vec<Arc<Hardware>> = Kind::hardware(kinds);
    let mut hosts = resolver.hosts(source, shapes, None)?;
    for (host, kind) in hosts.iter_mut().zip(numbers) {
        host.hardware = hardware[kind].clone();
        (host.node.allocatable.gpus, host.node.gpu_offer) = (0, GpuOffer::default());
    }
    Ok(hosts)
}

/// Refuses what would cost the parser far more than its length.
fn check_size(xml: &str) -> Result<(), String> {
    if xml.matches("xmlns").nth(MOST_NAMESPACES).is_some() {
        return Err(format!("declares over {MOST_NAMESPACES} namespaces"));
    }
    let tags = xml.split('<').filter(|tag| !tag.starts_with("!--"));
    for tag in tags {
        if tag.starts_with("!ENTITY") {
            return Err("declares an entity, expected its text in its place".into());
        } else if tag.bytes().filter(|byte| b"\"'".contains(byte)).count() > 2 * MOST_ATTRIBUTES {
            return Err(format!("has an element with over {MOST_ATTRIBUTES} attributes"));
        }
    }
    Ok(())
}

#[derive(Default)]
struct Platform<'a> {
    /// Each with the number of its kind.
    members: Vec<(NodeShape, usize)>,
    kinds: Vec<Kind>,
    kind_of: HashMap<Spelling<'a>, usize>,
    has_told_of_traces: bool,
}

impl<'a> Platform<'a> {
    fn add(&mut self, element: Element<'a>) -> Result<(), InputError> {
        let mut names = match element.tag() {
            "host" | "peer" | "cluster" | "cabinet" if !element.has_computing_role()? => {
                return Ok(());
            }
            "host" | "peer" => vec![element.required("id", "the host's name")?.to_owned()],
            "cluster" | "cabinet" => element.numbered_names()?,
            "include" => {
                return Err(element.error("is not read, expected its content in its place"));
            }
            _ => return Ok(()),
        };
        names.retain(|name| name != MASTER);
        if names.is_empty() {
            return Ok(());
        } else if self.members.len() + names.len() > MOST_NODES as usize {
            return Err(element.error(format_args!("makes over {MOST_NODES} hosts")));
        }
        if let Some(name) = TRACES.into_iter().find(|name| element.node.has_attribute(*name))
            && !std::mem::replace(&mut self.has_told_of_traces, true)
        {
            element.warn(format_args!("{name} is ignored, here and on any other host"));
        }

        let spelling = Spelling::of(element)?;
        let kind = *self.kind_of.entry(spelling).or_insert(self.kinds.len());
        if kind == self.kinds.len() {
            self.kinds.push(Kind::read(element, spelling)?);
        }
        let cores = Cores::whole(spelling.cores);
        let shape = |name| NodeShape {
            name,
            cores,
            memory: Bytes::UNLIMITED,
            gpus: 0,
            gpu_type: Text::default(),
        };
        self.members.extend(names.into_iter().map(|name| (shape(name), kind)));
        Ok(())
    }
}

/// An element, and what it takes to say where it is.
#[derive(Clone, Copy)]
struct Element<'a> {
    source: &'a str,
    lines_before: u64,
    /// How many the document has had.
    warnings: &'a Cell<usize>,
    node: Node<'a, 'a>,
}

impl<'a> Element<'a> {
    fn tag(self) -> &'a str {
        self.node.tag_name().name()
    }

    fn required(self, name: &str, expected: &str) -> Result<&'a str, InputError> {
        let missing = || self.error(format_args!("{name} is missing, expected {expected}"));
        self.node.attribute(name).ok_or_else(missing)
    }

    /// The value of its `<prop>` with this id, unless that is blank.
    fn property(self, id: &str) -> Option<&'a str> {
        let is_it = |child: &Node| child.has_tag_name("prop") && child.attribute("id") == Some(id);
        let value = self.node.children().rfind(is_it)?.attribute("value")?;
        Some(value.trim()).filter(|value| !value.is_empty())
    }

    fn cores(self) -> Result<u32, InputError> {
        let (text, range) = (self.node.attribute("core").unwrap_or("1"), Range::WHOLE_CORES);
        let cores = text.trim().parse().ok().filter(|cores| range.contains(f64::from(*cores)));
        cores.ok_or_else(|| self.refuse("core", text, range))
    }

    fn has_computing_role(self) -> Result<bool, InputError> {
        let roles = self.property("role").unwrap_or("compute_node");
        roles.split(',').try_fold(true, |computes, role| match role.trim() {
            "compute_node" | "compute" => Ok(computes),
            "master" | "storage" => Ok(false),
            _ => Err(self.refuse("role", roles, "master, storage or compute_node")),
        })
    }

    fn numbered_names(self) -> Result<Vec<String>, InputError> {
        let expected = format!("up to {MOST_NODES} numbers such as 0-15,20");
        let radical = self.required("radical", &expected)?;
        let numbers = intervals(radical).map(|ranges| ranges.into_iter().flatten());
        let numbers = numbers.filter(|all| all.clone().nth(MOST_NODES as usize).is_none());
        let [prefix, suffix] = ["prefix", "suffix"].map(|it| self.node.attribute(it).unwrap_or(""));
        let numbers = numbers.ok_or_else(|| self.refuse("radical", radical, &expected))?;
        if prefix.len() + suffix.len() >= LONGEST_NODE_NAME {
            return Err(self.error(format_args!("makes names of over {LONGEST_NODE_NAME} bytes")));
        }
        Ok(numbers.map(|number| format!("{prefix}{number}{suffix}")).collect())
    }

    fn refuse(self, what: &str, found: &str, expected: impl Display) -> InputError {
        self.error(format_args!("{what} is {}, expected {expected}", excerpt(found)))
    }

    fn warn(self, problem: impl Display) {
        if self.warnings.replace(self.warnings.get() + 1) < MOST_WARNINGS {
            tracing::warn!("{}", self.error(problem));
        }
    }

    fn error(self, problem: impl Display) -> InputError {
        let (node, tag) = (self.node, self.tag());
        let id = node.attribute("id").map(|id| format!(" {}", excerpt(id))).unwrap_or_default();
        let row = node.document().text_pos_at(node.range().start).row;
        InputError::new(self.source, format_args!("<{tag}>{id}: {problem}"))
            .at_line(self.lines_before + u64::from(row))
    }
}
