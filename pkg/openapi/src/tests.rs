use axum::extract::Path;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::*;

#[derive(Serialize, Deserialize, JsonSchema)]
struct Cap {
    watts: Option<f64>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
struct Unit {
    unit: String,
}

async fn set(_: Path<String>, _: Parameters<Unit>, _: Unread<Vec<u8>>) -> Created<Cap> {
    Created(Json::of(&Cap { watts: None }))
}

async fn read() -> Either<Json<Cap>, Either<Json<bool>, &'static str>> {
    Either::Right(Either::Right("none"))
}

fn document_of(endpoint: Endpoint<()>, has_token: bool) -> Value {
    let operations = endpoint.operations.into_iter().map(|it| ("/caps/{*node}", it));
    document::write(&About { has_token, ..About::default() }, operations.collect())
}

#[test]
fn a_signature_gives_parameters_body_and_answer() {
    let document = document_of(put("setCap", "Sets a cap", set).refuses(404, "No node."), false);
    let operation = &document["paths"]["/caps/{node}"]["put"];
    let places = operation["parameters"].as_array().unwrap().iter();
    let places: Value = places.map(|it| json!([it["name"], it["in"], it["required"]])).collect();
    assert_eq!(places, json!([["node", "path", true], ["unit", "query", false]]));
    assert_eq!(operation["requestBody"]["content"]["application/json"]["schema"]["type"], "array");
    let cap = json!({"schema": {"$ref": "#/components/schemas/Cap"}});
    let responses = json!({
        "201": {"description": "Created", "content": {"application/json": cap}},
        "404": {"description": "No node.", "content": {"text/plain": {}}},
    });
    assert_eq!(operation["responses"], responses);
    // An answer always has the key, although a request could leave it out.
    assert_eq!(document["components"]["schemas"]["Cap"]["required"], json!(["watts"]));
}

#[test]
fn answers_with_one_status_are_alternatives() {
    let document = document_of(get("getCap", "A cap", read), false);
    let content = &document["paths"]["/caps/{node}"]["get"]["responses"]["200"]["content"];
    let shapes = json!([{"$ref": "#/components/schemas/Cap"}, {"type": "boolean"}]);
    let expected = json!({"application/json": {"schema": {"anyOf": shapes}}, "text/plain": {}});
    assert_eq!(content, &expected);
}

#[test]
fn the_token_is_optional_unless_the_server_has_one() {
    let security = |has_token| {
        let change = put("setCap", "Sets a cap", set).described(Operation::guarded);
        let document = document_of(get("getCap", "A cap", read).or(change), has_token);
        ["get", "put"].map(|method| document["paths"]["/caps/{node}"][method]["security"].clone())
    };
    assert_eq!(security(true), [Value::Null, json!([{"token": []}])]);
    assert_eq!(security(false), [Value::Null, json!([{"token": []}, {}])]);
}
