//! Operations as an OpenAPI 3.1 document.

use std::collections::BTreeMap;

use axum::http::StatusCode;
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{Schema, SchemaGenerator};
use serde_json::{Map, Value, json};

use crate::operation::{Content, MakeSchema, Operation, Outcome};

/// What a document says of the server as a whole.
#[derive(Debug, Clone, Copy, Default)]
pub struct About {
    /// Its name.
    pub title: &'static str,
    /// Its release.
    pub version: &'static str,
    /// What holds for all routes.
    pub description: &'static str,
    /// Whether it has a token. Otherwise the document calls the token optional.
    pub has_token: bool,
}

pub(crate) fn write(about: &About, operations: Vec<(&str, Operation)>) -> Value {
    let mut settings = SchemaSettings::draft2020_12().with_transform(RecursiveTransform(unwrapped));
    settings.definitions_path = "/components/schemas".into();
    let mut read = settings.clone().for_deserialize().into_generator();
    let mut written = settings.for_serialize().into_generator();

    let mut paths = json!({});
    for (path, operation) in operations {
        let path = path.replace("{*", "{");
        let mut entry = request(&path, &operation, &mut read);
        for (status, outcome) in &operation.outcomes {
            entry["responses"][status.to_string()] = response(*status, outcome, &mut written);
        }
        if operation.is_guarded {
            let anonymous = (!about.has_token).then(|| json!({}));
            entry["security"] = [json!({"token": []})].into_iter().chain(anonymous).collect();
        }
        paths[path][operation.method] = entry;
    }

    let mut schemas = written.take_definitions(true);
    for (name, schema) in read.take_definitions(true) {
        let other = schemas.insert(name.clone(), schema);
        debug_assert!(other.is_none_or(|other| other == schemas[&name]), "{name} has two schemas");
    }
    json!({
        "openapi": "3.1.0",
        "info": {"title": about.title, "version": about.version, "description": about.description},
        "paths": paths,
        "components": {
            "schemas": schemas,
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    })
}

fn request(path: &str, operation: &Operation, schemas: &mut SchemaGenerator) -> Value {
    let mut entry = json!({"operationId": operation.id, "summary": operation.summary});
    if !operation.notes.is_empty() {
        entry["description"] = operation.notes.join(" ").into();
    }
    let mut parameters = in_path(path, operation);
    parameters.extend(operation.query.into_iter().flat_map(|query| in_query(query, schemas)));
    if !parameters.is_empty() {
        entry["parameters"] = parameters.into();
    }
    if let Some(body) = operation.body {
        entry["requestBody"] = json!({"required": true, "content": content(&[body], schemas)});
    }
    entry
}

fn in_path(path: &str, operation: &Operation) -> Vec<Value> {
    let names = path.split('/').filter_map(|part| part.strip_prefix('{')?.strip_suffix('}'));
    let parameter = |name: &str| {
        let schema = json!({"type": "string", "minLength": 1});
        let mut parameter = json!({"name": name, "in": "path", "required": true, "schema": schema});
        if let Some(known) = operation.path_parameters.iter().find(|it| it.name == name) {
            parameter["description"] = known.description.into();
            parameter["example"] = known.example.into();
        }
        parameter
    };
    names.map(parameter).collect()
}

/// One parameter for each field of a struct.
fn in_query(query: MakeSchema, schemas: &mut SchemaGenerator) -> Vec<Value> {
    let mut query = query(schemas);
    schemas.transforms_mut().for_each(|it| it.transform(&mut query));
    let list = |key| query.get(key).cloned().unwrap_or_default();
    let (required, fields) = (list("required"), list("properties"));
    let parameter = |(name, schema): (&String, &Value)| {
        let is_required = required.as_array().is_some_and(|all| all.contains(&json!(name)));
        json!({"name": name, "in": "query", "required": is_required, "schema": schema})
    };
    fields.as_object().into_iter().flatten().map(parameter).collect()
}

fn response(status: u16, outcome: &Outcome, schemas: &mut SchemaGenerator) -> Value {
    let usual = StatusCode::from_u16(status).ok().and_then(|status| status.canonical_reason());
    let mut response = match outcome.causes.as_slice() {
        [] => json!({"description": usual}),
        causes => json!({"description": causes.join(" ")}),
    };
    if !outcome.contents.is_empty() {
        response["content"] = content(&outcome.contents, schemas).into();
    }
    response
}

fn content(contents: &[Content], schemas: &mut SchemaGenerator) -> Map<String, Value> {
    let mut by_media_type = BTreeMap::<_, Vec<Schema>>::new();
    for Content { media_type, schema } in contents {
        let shapes = by_media_type.entry(*media_type).or_default();
        let schema = schema.map(|make| make(schemas));
        shapes.extend(schema.filter(|schema| !shapes.contains(schema)));
    }
    let media = |shapes: &[Schema]| match shapes {
        [] => json!({}),
        [only] => json!({"schema": only}),
        several => json!({"schema": {"anyOf": several}}),
    };
    by_media_type.iter().map(|(name, shapes)| (name.to_string(), media(shapes))).collect()
}

/// A description loses the line breaks and the links of its comment.
fn unwrapped(schema: &mut Schema) {
    if let Some(Value::String(description)) = schema.get_mut("description") {
        *description = description.replace('\n', " ").replace("[`", "`").replace("`]", "`");
    }
}
