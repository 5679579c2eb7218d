//! What OpenAI's two APIs share: errors, the rules for a function, models and embeddings.

use std::fmt::Arguments;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::breach::Breaches;
use super::conversation::{ApiError, ToolChoice};
use super::json::{is_name, items, text, token_count};
use super::{MODEL, embeddings, schema};

const MAX_CALL_ID_CHARS: usize = 64;
const TOO_LONG: Option<&str> = Some("string_above_max_length");
const MAX_NAME_CHARS: usize = 128;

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
    // `function_call` is what Chat Completions had before `tool_choice`.
    let choice = if body["tool_choice"].is_null() { &body["function_call"] } else { &body["tool_choice"] };
    // A tool that the vendor defines goes by its type.
    let name = |tool: &Value| {
        let named = tool.get(text(&tool["type"])).unwrap_or(tool).get("name").filter(|_| tool["type"] != "mcp");
        text(named.unwrap_or(&tool["type"])).to_owned()
    };
    let (callable, must_call) = match choice {
        Value::Object(_) if choice["type"] == "allowed_tools" => {
            let allowed = choice.get("allowed_tools").unwrap_or(choice);
            (Some(items(&allowed["tools"]).iter().map(name).collect()), allowed["mode"] == "required")
        }
        Value::Object(_) if name(choice) == "none" => (Some(Vec::new()), false),
        Value::Object(_) if !["", "auto"].contains(&name(choice).as_str()) => (Some(vec![name(choice)]), true),
        _ => ((choice == "none").then(Vec::new), choice == "required"),
    };
    let forces_one = choice["type"] == "function" || choice["type"] == "custom";
    ToolChoice { callable, must_call, is_one_at_a_time: forces_one || body["parallel_tool_calls"] == false }
}

pub fn check_call_id(id: &str, path: Arguments, breaches: &mut Breaches) {
    breaches.require_coded(id.len() <= MAX_CALL_ID_CHARS, "a call's id may have at most 64 characters", TOO_LONG, path);
}

pub fn check_function(function: &Value, path: &str, breaches: &mut Breaches) {
    let name = text(&function["name"]);
    let rule = "a tool's name may have only letters, digits, `_` and `-`";
    breaches.require_coded(
        is_name(name, "-", usize::MAX),
        rule,
        Some("invalid_value"),
        format_args!("{path}.name ({name})"),
    );
    let rule = "a tool's name may have at most 128 characters";
    breaches.require_coded(name.len() <= MAX_NAME_CHARS, rule, TOO_LONG, format_args!("{path}.name ({name})"));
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

pub fn context_error(message: &str, param: &str) -> ApiError {
    let code = Some("context_length_exceeded".to_owned());
    ApiError { code, param: Some(param.to_owned()), ..ApiError::new(400, message) }
}

pub fn look_up(path: &str, body: &Value, window: u64) -> Option<Value> {
    let model =
        |id: &str| json!({ "id": id, "object": "model", "created": 0, "owned_by": "proof", "context_length": window });
    match path.split_once("/v1/").map(|(_, rest)| rest) {
        // Azure has it below a deployment.
        _ if path.ends_with("/embeddings") => Some(embedding_list(body)),
        Some("responses/input_tokens") => {
            Some(json!({ "object": "response.input_tokens", "input_tokens": token_count(body) }))
        }
        Some("models") => Some(json!({ "object": "list", "data": [model(MODEL)] })),
        rest => rest?.strip_prefix("models/").filter(|_| body.is_null()).map(model),
    }
}

fn embedding_list(body: &Value) -> Value {
    // A list of numbers is one input, as tokens.
    let inputs = match body["input"].as_array() {
        Some(inputs) if !inputs.iter().any(Value::is_number) => inputs.as_slice(),
        _ => std::slice::from_ref(&body["input"]),
    };
    let entry = |(index, input): (usize, &Value)| {
        let vector = embeddings::vector(input, &body["dimensions"]);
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
