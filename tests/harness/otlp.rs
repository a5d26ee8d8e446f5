//! OTLP/JSON, read by OpenTelemetry's own protobuf definitions.

use std::fs;

use serde_json::Value;

use super::python;

/// Parsing refuses unknown fields. Writing it back shows up what protobuf forgives and OTLP does
/// not: snake_case, names for enums, and 64-bit integers outside strings.
const CHECK: &str = r#"
import json
from google.protobuf.json_format import MessageToDict, ParseDict
from opentelemetry.proto.logs.v1.logs_pb2 import LogsData
from opentelemetry.proto.metrics.v1.metrics_pb2 import MetricsData

def without_defaults(item):
    if isinstance(item, dict):
        return {key: without_defaults(it) for key, it in item.items() if it != [] and it is not False}
    return [without_defaults(it) for it in item] if isinstance(item, list) else item

for line in open("documents.jsonl", encoding="utf-8"):
    ours = json.loads(line)
    message = ParseDict(ours, LogsData() if "resourceLogs" in ours else MetricsData())
    official = MessageToDict(message, use_integers_for_enums=True)
    assert without_defaults(ours) == without_defaults(official), f"{ours}\n{official}"
"#;

/// The documents on these lines. There must be some, and all must be valid.
#[track_caller]
pub(crate) fn valid_otlp(lines: &str) -> Vec<Value> {
    assert!(lines.ends_with('\n'), "{lines:?}");
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("documents.jsonl"), lines).unwrap();
    python(folder.path(), CHECK);
    lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}
