//! Gemini's generateContent.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::conversation::*;
use super::json::{self, halves, is_name, items, text};
use super::{CONTEXT_TOKENS, MODEL, ModelApi, schema};
use crate::contract::Finish;

const MAX_DECLARATIONS: usize = 512;
const NOT_IN_PARAMETERS: [&str; 5] = ["$schema", "additionalProperties", "const", "propertyNames", "exclusiveMinimum"];
/// Any base64 will do. This is "scripted thought".
const SIGNATURE: &str = "c2NyaXB0ZWQgdGhvdWdodA==";

pub struct GenerateContent;

/// The API takes each key in camel case and in snake case.
fn field<'a>(object: &'a Value, camel: &str) -> &'a Value {
    let snake = |character: char| match character.is_ascii_uppercase() {
        true => format!("_{}", character.to_ascii_lowercase()),
        false => character.to_string(),
    };
    object.get(camel).unwrap_or_else(|| &object[camel.chars().map(snake).collect::<String>()])
}

/// The model and the method in a path.
fn endpoint(target: &str) -> Option<(&str, &str)> {
    target.split('?').next()?.rsplit_once("/models/")?.1.rsplit_once(':')
}

fn declarations(body: &Value) -> impl Iterator<Item = &Value> {
    items(&body["tools"]).iter().flat_map(|tool| items(field(tool, "functionDeclarations")))
}

impl ModelApi for GenerateContent {
    fn completes_at(&self, path: &str) -> bool {
        endpoint(path).is_some_and(|(_, method)| ["generateContent", "streamGenerateContent"].contains(&method))
    }

    fn read(&self, target: &str, body: &Value) -> Request {
        let (model, method) = endpoint(target).unwrap_or((MODEL, ""));
        let instruction = field(body, "systemInstruction");
        let system =
            (!instruction.is_null()).then(|| json::message("system", instruction.get("parts").unwrap_or(instruction)));
        let declared = declarations(body).map(|declaration| {
            let schema = declaration.get("parameters").unwrap_or(field(declaration, "parametersJsonSchema"));
            Tool { schema: schema.clone(), ..json::tool(declaration, "parameters") }
        });
        let others = items(&body["tools"]).iter().filter_map(Value::as_object).flatten();
        let hosted = others
            .filter(|(key, own)| !key.starts_with("function") && !own.is_null())
            .map(|(key, own)| Tool::hosted(key, own));
        let (config, calling) =
            (field(body, "generationConfig"), field(field(body, "toolConfig"), "functionCallingConfig"));
        let allowed: Vec<String> =
            items(field(calling, "allowedFunctionNames")).iter().map(|name| text(name).to_owned()).collect();
        let wanted = [field(config, "responseJsonSchema"), field(config, "responseSchema")]
            .into_iter()
            .find(|own| !own.is_null());
        Request {
            form: Form {
                model: model.to_owned(),
                stream: method.starts_with("stream"),
                as_list: !target.contains("alt=sse"),
                ..Form::of(body)
            },
            messages: system.into_iter().chain(items(&body["contents"]).iter().flat_map(read_turn)).collect(),
            tools: declared.chain(hosted).collect(),
            choice: ToolChoice {
                callable: (calling["mode"] == "NONE" || !allowed.is_empty()).then_some(allowed),
                must_call: calling["mode"] == "ANY",
                is_one_at_a_time: false,
            },
            previous_answer: None,
            wanted_json: (field(config, "responseMimeType") == "application/json")
                .then(|| wanted.cloned().unwrap_or_default()),
        }
    }

    fn breaches(&self, body: &Value) -> Vec<Breach> {
        let mut breaches = Breaches::default();
        check_declarations(body, &mut breaches);
        check_turns(items(&body["contents"]), &mut breaches);
        breaches.0
    }

    fn answer(&self, form: &Form, turn: &Turn) -> Value {
        let call = |call: &ToolCall| json!({ "functionCall": { "id": call.id, "name": call.tool.name, "args": call.arguments_value() } });
        let mut parts: Value = match turn {
            Turn::Text(text, _) => json!([{ "text": text }]),
            Turn::Calls(calls) => calls.iter().map(call).collect(),
        };
        if let Turn::Calls(_) = turn {
            parts[0]["thoughtSignature"] = SIGNATURE.into();
        }
        let reason = match turn {
            Turn::Text(_, Finish::Length) => "MAX_TOKENS",
            Turn::Text(_, Finish::ContentFilter) => "SAFETY",
            _ => "STOP",
        };
        json!({ "candidates": [{ "index": 0, "content": { "role": "model", "parts": parts }, "finishReason": reason }],
                "usageMetadata": { "promptTokenCount": 1, "candidatesTokenCount": 1, "totalTokenCount": 2 },
                "modelVersion": form.model, "responseId": form.id })
    }

    fn stream(&self, form: &Form, turn: &Turn) -> Vec<String> {
        let answers = match turn {
            Turn::Text(text, finish) => {
                let mut answers = halves(text).map(|half| self.answer(form, &Turn::Text(half.to_owned(), *finish)));
                answers[0]["candidates"][0].as_object_mut().map(|candidate| candidate.shift_remove("finishReason"));
                answers.to_vec()
            }
            Turn::Calls(_) => vec![self.answer(form, turn)],
        };
        match form.as_list {
            true => halves(&json!(answers).to_string()).map(str::to_owned).into(),
            false => answers.iter().map(|answer| format!("data: {answer}\r\n\r\n")).collect(),
        }
    }

    fn stream_type(&self, form: &Form) -> &'static str {
        if form.as_list { "application/json" } else { "text/event-stream" }
    }

    fn error(&self, error: &ApiError) -> Value {
        let usual = match error.status {
            401 => "UNAUTHENTICATED",
            403 => "PERMISSION_DENIED",
            404 => "NOT_FOUND",
            429 => "RESOURCE_EXHAUSTED",
            503 => "UNAVAILABLE",
            504 => "DEADLINE_EXCEEDED",
            500.. => "INTERNAL",
            _ => "INVALID_ARGUMENT",
        };
        let is_status = |code: &&str| !code.contains(char::is_lowercase);
        let (status, reason) =
            (error.code.as_deref().filter(is_status), error.code.as_deref().filter(|code| !is_status(code)));
        let detail = |kind: &str, key: &str, value: String| json!({ "@type": format!("type.googleapis.com/google.rpc.{kind}"), key: value });
        let details = [
            reason.map(|reason| detail("ErrorInfo", "reason", reason.to_owned())),
            error.retry_after.map(|wait| detail("RetryInfo", "retryDelay", format!("{}s", wait.as_secs_f64()))),
        ];
        let details: Value = details.into_iter().flatten().collect();
        json!({ "error": { "code": error.status, "message": error.message, "status": status.unwrap_or(usual), "details": details } })
    }

    fn look_up(&self, path: &str, body: &Value) -> Option<Value> {
        let model = |name: &str| {
            json!({ "name": format!("models/{name}"), "inputTokenLimit": CONTEXT_TOKENS, "outputTokenLimit": 8192,
                    "supportedGenerationMethods": ["generateContent", "countTokens"] })
        };
        match (endpoint(path), path.strip_prefix("/v1beta/models")) {
            (Some((_, "countTokens")), _) => Some(json!({ "totalTokens": json::token_count(body) })),
            (None, Some("")) => Some(json!({ "models": [model(MODEL)] })),
            (None, Some(name)) => name.strip_prefix('/').map(model),
            _ => None,
        }
    }
}

fn read_turn(turn: &Value) -> Vec<Message> {
    let (mut messages, mut rest) = (Vec::new(), json::message(text(&turn["role"]), &Value::Null));
    let attachment = |part: &Value| {
        let data = field(part, "inlineData");
        Some(Attachment {
            is_image: text(field(data, "mimeType")).starts_with("image/"),
            data: data["data"].as_str()?.to_owned(),
        })
    };
    for part in items(&turn["parts"]) {
        match (field(part, "functionCall"), field(part, "functionResponse"), attachment(part)) {
            (call @ Value::Object(_), _, _) => json::add_call(&mut rest, &call["id"], &call["args"]),
            (_, result @ Value::Object(_), _) => {
                let attachments = items(&result["parts"]).iter().filter_map(attachment).collect();
                messages.push(Message {
                    attachments,
                    ..json::result(&result["id"], &result["response"].to_string().into())
                });
            }
            (_, _, Some(attachment)) => rest.attachments.push(attachment),
            _ => json::add_content(&mut rest, part),
        }
    }
    if messages.len() < items(&turn["parts"]).len() {
        messages.push(rest);
    }
    messages
}

fn check_declarations(body: &Value, breaches: &mut Breaches) {
    let mut names = HashSet::new();
    breaches.require(
        declarations(body).count() <= MAX_DECLARATIONS,
        "there may be at most 512 function declarations",
        format_args!("tools"),
    );
    for (index, declaration) in declarations(body).enumerate() {
        let name = text(&declaration["name"]);
        let path = format!("function_declarations[{index}] ({name})");
        let is_valid =
            is_name(name, ".:-", 128) && name.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_');
        let rule = "a function's name must start with a letter or `_`, and have only letters, digits, `_`, `.`, `:` and `-`, up to 128";
        breaches.require(is_valid, rule, format_args!("{path}"));
        breaches.require(names.insert(name), "function names must be unique", format_args!("{path}"));
        schema::check_soundness(
            field(declaration, "parametersJsonSchema"),
            &format!("{path}: parametersJsonSchema"),
            breaches,
        );
        schema::walk(&declaration["parameters"], &format!("{path}: parameters"), &mut |schema, path| {
            let is = |kind: &str| text(&schema["type"]).eq_ignore_ascii_case(kind);
            let rule = "`parameters` takes no $schema, additionalProperties, const, propertyNames or exclusiveMinimum";
            breaches.advise(
                NOT_IN_PARAMETERS.iter().all(|key| schema.get(key).is_none()),
                rule,
                format_args!("{path}"),
            );
            breaches.advise(!schema["type"].is_array(), "in `parameters`, `type` is one name", format_args!("{path}"));
            breaches.advise(
                !is("array") || schema.get("items").is_some(),
                "an array schema must have `items`",
                format_args!("{path}"),
            );
            breaches.advise(
                is("string") || schema.get("enum").is_none(),
                "in `parameters`, only a string has `enum`",
                format_args!("{path}"),
            );
        });
    }
}

fn check_turns(turns: &[Value], breaches: &mut Breaches) {
    let parts_with = |index: usize, key: &'static str| {
        turns
            .get(index)
            .map_or(&[][..], |turn| items(&turn["parts"]))
            .iter()
            .filter(move |part| !field(part, key).is_null())
    };
    breaches.require(!turns.is_empty(), "there must be a turn", format_args!("contents"));
    let current = (0..turns.len())
        .rfind(|index| turns[*index]["role"] != "model" && parts_with(*index, "functionResponse").count() == 0);
    for (index, turn) in turns.iter().enumerate() {
        let (parts, before) = (items(&turn["parts"]), index.wrapping_sub(1));
        let has_data = |part: &Value| part.as_object().is_some_and(|fields| !fields.is_empty());
        let (calls, results) =
            (parts_with(index, "functionCall").count(), parts_with(index, "functionResponse").count());
        let rules = [
            ("a turn must have parts, and each part data", !parts.is_empty() && parts.iter().all(has_data)),
            (
                "a function call turn must come after a user or a function response turn",
                calls == 0 || turns[..index].iter().any(|turn| turn["role"] != "model"),
            ),
            (
                "the next turn must have one function response for each call",
                calls == 0 || calls == parts_with(index + 1, "functionResponse").count(),
            ),
            (
                "a function response turn must come right after a function call turn",
                results == 0 || parts_with(before, "functionCall").count() > 0,
            ),
        ];
        rules.into_iter().for_each(|(rule, holds)| breaches.require(holds, rule, format_args!("contents[{index}]")));
        let first_call = parts_with(index, "functionCall").next().filter(|_| current < Some(index));
        let is_signed = first_call.is_none_or(|part| field(part, "thoughtSignature").is_string());
        breaches.advise(
            is_signed,
            "from Gemini 3 on, a call must come back with its `thoughtSignature`",
            format_args!("contents[{index}]"),
        );
    }
}
