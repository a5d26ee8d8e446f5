//! The messages of the protocol.
//!
//! They are written as Go writes them, in PascalCase with `null` for what is unused, and read as Go
//! reads them, with keys in any case. Embedded objects are kept as text: they are large, and most
//! of them matter only for their names.

use std::collections::BTreeMap;

use kwatt_model::Text;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};
use serde_json::json;
use serde_json::value::RawValue;

/// Enough for 5,000 full Node objects of 13 kB.
pub(crate) const LARGEST_BODY: usize = 64 << 20;
/// A value of two bytes takes tens when parsed, and kilobytes as part of a Pod.
const MOST_VALUES: usize = 4_000_000;
const MOST_VALUES_IN_POD: usize = 50_000;

/// What is wrong with a message.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub(crate) struct Malformed(String);

/// The request of both verbs. Keys may be in any case.
#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
#[schemars(rename = "ExtenderArgs", extend("anyOf" = [
    {"required": ["Nodes"], "properties": {"Nodes": {"type": "object"}}},
    {"required": ["NodeNames"], "properties": {"NodeNames": {"type": "array"}}},
]))]
#[schemars(example = json!({"Pod": {"metadata": {"name": "web"}}, "NodeNames": ["cpu-0"]}))]
pub(crate) struct Args<'a> {
    /// A Kubernetes Pod.
    #[schemars(with = "serde_json::Map<String, serde_json::Value>")]
    pub(crate) pod: &'a RawValue,
    #[serde(flatten)]
    pub(crate) nodes: Nodes<'a>,
}

/// Nodes as objects, as names, or both.
#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct Nodes<'a> {
    #[serde(rename = "Nodes")]
    pub(crate) objects: Option<NodeList<'a>>,
    #[serde(rename = "NodeNames")]
    #[schemars(with = "Option<Vec<String>>")]
    pub(crate) names: Option<Vec<Text>>,
}

#[derive(Debug, Serialize, JsonSchema)]
#[schemars(inline)]
pub(crate) struct NodeList<'a> {
    #[schemars(skip_deserializing)]
    metadata: NoMetadata,
    /// Kubernetes Nodes, of which only the names are read.
    #[schemars(default, schema_with = "named_objects")]
    pub(crate) items: Vec<&'a RawValue>,
}

#[derive(Debug, Default, Serialize, JsonSchema)]
#[schemars(inline)]
struct NoMetadata {}

fn named_objects(_: &mut SchemaGenerator) -> Schema {
    let with =
        |key: &str, value| json!({"type": "object", "required": [key], "properties": {key: value}});
    let node = with("metadata", with("name", json!({"type": "string"})));
    json_schema!({"type": ["array", "null"], "items": node})
}

/// The reply to `filter`. The maps give a reason for each node that failed.
#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
#[schemars(rename = "ExtenderFilterResult")]
pub(crate) struct Filtered<'a> {
    #[serde(flatten)]
    pub(crate) passed: Nodes<'a>,
    #[schemars(with = "BTreeMap<String, String>")]
    pub(crate) failed_nodes: BTreeMap<Text, String>,
    /// Those on which preempting other pods would not help.
    #[schemars(with = "BTreeMap<String, String>")]
    pub(crate) failed_and_unresolvable_nodes: BTreeMap<Text, String>,
    pub(crate) error: String,
}

/// One entry of the reply to `prioritize`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
pub(crate) struct HostPriority {
    #[schemars(with = "String")]
    pub(crate) host: Text,
    pub(crate) score: i64,
}

impl<'a> Args<'a> {
    pub(crate) fn read(body: &'a [u8]) -> Result<Self, Malformed> {
        let fields: Fields = parse_body(body, "a JSON object")?;
        let nodes = Nodes::of(&fields)?;
        if nodes.objects.is_none() && nodes.names.is_none() {
            return Err(Malformed("Nodes and NodeNames are both missing, expected one".into()));
        }
        let pod: &RawValue = fields.required("Pod", "a Pod")?;
        limit_values("Pod", pod.get().as_bytes(), MOST_VALUES_IN_POD)?;
        Ok(Self { pod, nodes })
    }
}

impl<'a> Nodes<'a> {
    fn of(fields: &Fields<'a>) -> Result<Self, Malformed> {
        let list = fields.optional::<Fields>("Nodes", "an object with items")?;
        let items = list.map(|list| list.optional("items", "a list of Nodes")).transpose()?;
        Ok(Self {
            objects: items.map(|items| NodeList::new(items.unwrap_or_default())),
            names: fields.optional("NodeNames", "a list of names")?,
        })
    }
}

impl<'a> NodeList<'a> {
    pub(crate) fn new(items: Vec<&'a RawValue>) -> Self {
        Self { metadata: NoMetadata {}, items }
    }

    pub(crate) fn names(&self) -> Result<Vec<Text>, Malformed> {
        let name = |node: &&RawValue| {
            let node: Fields = parse("an item of Nodes", node.get().as_bytes(), "a Node")?;
            node.required::<Fields>("metadata", "an object")?.required("name", "a Node's name")
        };
        self.items.iter().map(name).collect()
    }
}

impl<'a> Filtered<'a> {
    pub(crate) fn read(body: &'a [u8]) -> Result<Self, Malformed> {
        let fields: Fields = parse_body(body, "a JSON object")?;
        // kube-scheduler would ignore it, and silently leave the pod no node.
        if fields.get("node_names").is_some() {
            return Err(Malformed("a key is node_names, expected NodeNames".into()));
        }
        let reasons = |key| fields.optional(key, "a reason for each node's name");
        Ok(Self {
            passed: Nodes::of(&fields)?,
            failed_nodes: reasons("FailedNodes")?.unwrap_or_default(),
            failed_and_unresolvable_nodes: reasons("FailedAndUnresolvableNodes")?
                .unwrap_or_default(),
            error: fields.optional("Error", "text")?.unwrap_or_default(),
        })
    }
}

impl HostPriority {
    pub(crate) fn read_list(body: &[u8]) -> Result<Vec<Self>, Malformed> {
        let entries: Option<Vec<&RawValue>> = parse_body(body, "a list of Host and Score")?;
        let read = |entry: &&RawValue| {
            let entry: Fields = parse("an entry", entry.get().as_bytes(), "a Host and a Score")?;
            Ok(Self {
                host: entry.required("Host", "a node's name")?,
                score: entry.optional("Score", "an integer")?.unwrap_or(0),
            })
        };
        entries.iter().flatten().map(read).collect()
    }
}

/// A JSON object whose keys may be in any case, and in which `null` is the same as absent.
#[derive(Debug, Deserialize)]
#[serde(transparent)]
struct Fields<'a>(#[serde(borrow)] BTreeMap<Text, Option<&'a RawValue>>);

impl<'a> Fields<'a> {
    fn get(&self, key: &str) -> Option<&'a RawValue> {
        self.0.iter().find_map(|(name, value)| value.filter(|_| name.eq_ignore_ascii_case(key)))
    }

    fn optional<T: Deserialize<'a>>(
        &self,
        key: &str,
        expected: &str,
    ) -> Result<Option<T>, Malformed> {
        self.get(key).map(|value| parse(key, value.get().as_bytes(), expected)).transpose()
    }

    fn required<T: Deserialize<'a>>(&self, key: &str, expected: &str) -> Result<T, Malformed> {
        let missing = || Malformed(format!("{key} is missing, expected {expected}"));
        self.optional(key, expected)?.ok_or_else(missing)
    }
}

fn parse_body<'a, T: Deserialize<'a>>(body: &'a [u8], expected: &str) -> Result<T, Malformed> {
    limit_values("the body", body, MOST_VALUES)?;
    parse("the body", body, expected)
}

/// Counts by the punctuation outside strings, which takes no memory.
fn limit_values(what: &str, json: &[u8], most: usize) -> Result<(), Malformed> {
    let (mut is_quoted, mut is_escaped) = (false, false);
    let begins_value = |byte: &&u8| {
        is_quoted ^= **byte == b'"' && !is_escaped;
        is_escaped = **byte == b'\\' && !is_escaped;
        !is_quoted && b",[{".contains(byte)
    };
    match json.len() > most && json.iter().filter(begins_value).nth(most).is_some() {
        true => Err(Malformed(format!("{what} has over {most} values, which is the limit"))),
        false => Ok(()),
    }
}

fn parse<'a, T: Deserialize<'a>>(
    what: &str,
    json: &'a [u8],
    expected: &str,
) -> Result<T, Malformed> {
    serde_json::from_slice(json).map_err(|_| {
        let found = kwatt_formats::excerpt(&String::from_utf8_lossy(json));
        Malformed(format!("{what} is {found}, expected {expected}"))
    })
}

/// A message, or an object to embed in one, as JSON.
pub(crate) fn to_json(value: &impl Serialize) -> Box<RawValue> {
    serde_json::value::to_raw_value(value).expect("all keys are text")
}
