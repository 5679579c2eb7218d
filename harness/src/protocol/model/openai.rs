//! What OpenAI's two APIs share: errors, the rules for a function, models and embeddings.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::conversation::{ApiError, Breaches, ToolChoice};
use super::json::{is_name, items, text, token_count};
use super::{CONTEXT_TOKENS, MODEL, schema};

pub const MAX_CALL_ID_CHARS: usize = 64;
pub const TOO_LONG: Option<&str> = Some("string_above_max_length");
const DEFAULT_DIMENSIONS: u64 = 1536;
const MAX_DIMENSIONS: u64 = 8192;

pub fn error(error: &ApiError) -> Value {
    let (kind, code) = match error.status {
        401 => ("invalid_request_error", Some("invalid_api_key")),
        429 if error.code.as_deref() == Some("insufficient_quota") => ("insufficient_quota", None),
        429 => ("rate_limit_error", Some("rate_limit_exceeded")),
        500.. => ("server_error", None),
        _ => ("invalid_request_error", None),
    };
    json!({ "error": { "message": error.message, "type": kind, "param": error.param, "code": error.code.as_deref().or(code) } })
}

/// What `response_format` or `text.format` asks for.
pub fn wanted_json(format: &Value) -> Option<Value> {
    let schema = format.get("json_schema").unwrap_or(format)["schema"].clone();
    text(&format["type"]).starts_with("json_").then_some(schema)
}

pub fn tool_choice(body: &Value) -> ToolChoice {
    let choice = &body["tool_choice"];
    let must_call = match choice["type"].as_str() {
        Some("allowed_tools") => choice.get("allowed_tools").unwrap_or(choice)["mode"] == "required",
        Some(_) => callable(choice).is_some(),
        None => choice == "required",
    };
    ToolChoice { callable: callable(choice), must_call, is_one_at_a_time: body["parallel_tool_calls"] == false }
}

/// The tools that `tool_choice` leaves to call.
fn callable(choice: &Value) -> Option<Vec<String>> {
    let name = |tool: &Value| Some(tool.get(text(&tool["type"])).unwrap_or(tool)["name"].as_str()?.to_owned());
    match choice.get("allowed_tools").unwrap_or(choice)["tools"].as_array() {
        _ if choice == "none" => Some(Vec::new()),
        Some(allowed) => Some(allowed.iter().filter_map(name).collect()),
        None => name(choice).map(|name| vec![name]),
    }
}

pub fn check_function(function: &Value, path: &str, max_name: (usize, &'static str), breaches: &mut Breaches) {
    let name = text(&function["name"]);
    let rule = "a tool's name may have only letters, digits, `_` and `-`";
    breaches.require_coded(
        is_name(name, "-", usize::MAX),
        rule,
        Some("invalid_value"),
        format_args!("{path}.name ({name})"),
    );
    breaches.require_coded(name.len() <= max_name.0, max_name.1, TOO_LONG, format_args!("{path}.name ({name})"));
    let Some(parameters) = function.get("parameters").filter(|parameters| !parameters.is_null()) else { return };
    let (path, earlier) = (format!("{path} ({name}): parameters"), breaches.0.len());
    let lists_properties = parameters["type"] != "object" || parameters.get("properties").is_some();
    breaches.advise(lists_properties, "an object schema at the top must have `properties`", format_args!("{path}"));
    schema::check_soundness(parameters, &path, breaches);
    schema::walk(parameters, &path, &mut |schema, path| {
        let has_items = !schema::has_type(schema, "array") || schema.get("items").is_some();
        breaches.advise(has_items, "an array schema must have `items`", format_args!("{path}"));
        if function["strict"] == true {
            check_strict_mode(schema, path, breaches);
        }
    });
    breaches.0[earlier..].iter_mut().for_each(|breach| breach.code = Some("invalid_function_parameters"));
}

fn check_strict_mode(schema: &Value, path: &str, breaches: &mut Breaches) {
    let is_object = schema::has_type(schema, "object");
    let mut properties = schema["properties"].as_object().into_iter().flat_map(|named| named.keys());
    let requires_all = properties.all(|name| items(&schema["required"]).iter().any(|required| required == name));
    let rules = [
        (
            "with `strict`, an object must have `additionalProperties: false`",
            !is_object || schema["additionalProperties"] == false,
        ),
        ("with `strict`, an object must require all of its properties", requires_all),
        (
            "with `strict`, a `$ref` must stand alone",
            schema.get("$ref").is_none() || schema.as_object().is_some_and(|all| all.len() == 1),
        ),
        ("with `strict`, `allOf` is not allowed", schema.get("allOf").is_none()),
    ];
    rules.into_iter().for_each(|(rule, holds)| breaches.advise(holds, rule, format_args!("{path}")));
}

/// Models have the fields of Anthropic too, which lists them at the same path.
pub fn look_up(path: &str, body: &Value) -> Option<Value> {
    let model = |id: &str| {
        json!({ "id": id, "object": "model", "type": "model", "created": 0, "created_at": "1970-01-01T00:00:00Z",
                "owned_by": "proof", "display_name": id, "context_length": CONTEXT_TOKENS })
    };
    match path.strip_prefix("/v1/")? {
        "embeddings" => Some(embeddings(body)),
        "models" => Some(
            json!({ "object": "list", "data": [model(MODEL)], "has_more": false, "first_id": MODEL, "last_id": MODEL }),
        ),
        rest => rest.strip_prefix("models/").filter(|_| body.is_null()).map(model),
    }
}

fn embeddings(body: &Value) -> Value {
    // A list of numbers is one input, as tokens.
    let inputs = match body["input"].as_array() {
        Some(inputs) if !inputs.iter().any(Value::is_number) => inputs.as_slice(),
        _ => std::slice::from_ref(&body["input"]),
    };
    let dimensions = body["dimensions"].as_u64().unwrap_or(DEFAULT_DIMENSIONS).min(MAX_DIMENSIONS) as usize;
    let entry = |(index, input): (usize, &Value)| {
        let vector = unit_vector(input, dimensions);
        let embedding = match body["encoding_format"] == "base64" {
            true => {
                json!(BASE64_STANDARD.encode(vector.iter().flat_map(|number| number.to_le_bytes()).collect::<Vec<_>>()))
            }
            false => json!(vector),
        };
        json!({ "object": "embedding", "index": index, "embedding": embedding })
    };
    let tokens = token_count(&body["input"]);
    json!({ "object": "list", "model": body["model"], "data": Value::from_iter(inputs.iter().enumerate().map(entry)),
            "usage": { "prompt_tokens": tokens, "total_tokens": tokens } })
}

/// The same for the same input, and different for another.
fn unit_vector(input: &Value, dimensions: usize) -> Vec<f32> {
    let (hash, size) = (Sha256::digest(input.to_string()), 1.0 / (dimensions as f32).sqrt());
    (0..dimensions)
        .map(|index| if hash[index / 8 % hash.len()] >> (index % 8) & 1 == 1 { size } else { -size })
        .collect()
}
