//! OpenAI Chat Completions.

use serde_json::{Value, json};

use super::conversation::*;
use super::json::{self, data_event, halves, items, text, with};
use super::{ModelApi, openai};
use crate::contract::Finish;

const MAX_TOOLS: usize = 128;
const MAX_NAME: (usize, &str) = (64, "a tool's name may have at most 64 characters");
const EMPTY: Option<&str> = Some("empty_array");
const NOT_AT_TOP: [&str; 6] = ["oneOf", "anyOf", "allOf", "enum", "const", "not"];

pub struct Chat;

/// Ollama's messages and tools have this shape too.
pub fn read_message(item: &Value) -> Message {
    let mut message = json::message(text(&item["role"]), &item["content"]);
    message.call_ids.extend(item["tool_call_id"].as_str().map(str::to_owned));
    for call in items(&item["tool_calls"]) {
        json::add_call(
            &mut message,
            &call["id"],
            call["function"].get("arguments").unwrap_or(&call["custom"]["input"]),
        );
    }
    message
}

pub fn read_tool(item: &Value) -> Tool {
    let definition = item.get(text(&item["type"])).or(item.get("function")).unwrap_or(item);
    let kind = if item["type"] == "custom" { ToolKind::FreeForm } else { ToolKind::Function };
    Tool { kind, ..json::tool(definition, "parameters") }
}

impl ModelApi for Chat {
    fn completes_at(&self, path: &str) -> bool {
        path.ends_with("/chat/completions")
    }

    fn read(&self, _: &str, body: &Value) -> Request {
        let listed = items(&body["tools"]).iter().chain(items(&body["functions"])).map(read_tool);
        let in_messages = items(&body["messages"]).iter().flat_map(|item| items(&item["tools"]));
        let search = body.get("web_search_options").filter(|options| !options.is_null());
        let indirect = (in_messages.map(|item| Tool { is_indirect: true, ..read_tool(item) }))
            .chain(search.map(|options| Tool::hosted("web_search", options)));
        Request {
            form: Form { with_usage: body["stream_options"]["include_usage"] == true, ..Form::of(body) },
            messages: items(&body["messages"]).iter().map(read_message).collect(),
            tools: listed.chain(indirect).collect(),
            choice: openai::tool_choice(body),
            previous_answer: None,
            wanted_json: openai::wanted_json(&body["response_format"]),
        }
    }

    fn breaches(&self, body: &Value) -> Vec<Breach> {
        let mut breaches = Breaches::default();
        check_tools(&body["tools"], &mut breaches);
        let messages = items(&body["messages"]);
        breaches.require_coded(!messages.is_empty(), "there must be a message", EMPTY, format_args!("messages"));
        messages.iter().enumerate().for_each(|(index, message)| check_message(message, index, &mut breaches));
        check_pairs(messages, &mut breaches);
        breaches.0
    }

    fn answer(&self, form: &Form, turn: &Turn) -> Value {
        let message = match turn {
            Turn::Text(text, _) => json!({ "role": "assistant", "content": text, "refusal": null }),
            Turn::Calls(calls) => {
                let calls: Value = calls.iter().map(|call| tool_call(call, &input(call))).collect();
                json!({ "role": "assistant", "content": null, "refusal": null, "tool_calls": calls })
            }
        };
        let choice = json!({ "index": 0, "message": message, "logprobs": null, "finish_reason": finish_reason(turn) });
        with(&envelope(form, "chat.completion"), json!({ "choices": [choice], "usage": usage() }))
    }

    fn stream(&self, form: &Form, turn: &Turn) -> Vec<String> {
        let mut envelope = envelope(form, "chat.completion.chunk");
        if form.with_usage {
            envelope["usage"] = Value::Null;
        }
        let chunk = |delta: Value, reason: Option<&str>| {
            with(&envelope, json!({ "choices": [{ "index": 0, "delta": delta, "finish_reason": reason }] }))
        };
        let mut chunks: Vec<Value> = deltas(turn).into_iter().map(|delta| chunk(delta, None)).collect();
        chunks.push(chunk(json!({}), Some(finish_reason(turn))));
        chunks.extend(form.with_usage.then(|| with(&envelope, json!({ "choices": [], "usage": usage() }))));
        chunks.iter().map(data_event).chain(["data: [DONE]\n\n".to_owned()]).collect()
    }

    fn error(&self, error: &ApiError) -> Value {
        openai::error(error)
    }

    fn look_up(&self, path: &str, body: &Value) -> Option<Value> {
        openai::look_up(path, body)
    }
}

fn check_tools(tools: &Value, breaches: &mut Breaches) {
    let Some(tools) = tools.as_array() else { return };
    breaches.require_coded(!tools.is_empty(), "an empty list of tools must be left out", EMPTY, format_args!("tools"));
    let too_many = Some("array_above_max_length");
    breaches.require_coded(tools.len() <= MAX_TOOLS, "there may be at most 128 tools", too_many, format_args!("tools"));
    for (index, function) in tools.iter().enumerate().filter_map(|(index, tool)| Some((index, tool.get("function")?))) {
        let (path, name) = (format!("tools[{index}].function"), text(&function["name"]));
        openai::check_function(function, &path, MAX_NAME, breaches);
        let Some(top) = function["parameters"].as_object().filter(|top| !top.is_empty()) else { continue };
        let is_plain = top.get("type").is_some_and(|kind| kind == "object")
            && !NOT_AT_TOP.iter().any(|key| top.contains_key(*key));
        let rule = "a schema must have `type: object` at its top, and no oneOf, anyOf, allOf, enum, const or not there";
        breaches.advise(is_plain, rule, format_args!("{path} ({name}): parameters"));
    }
}

fn check_message(message: &Value, index: usize, breaches: &mut Breaches) {
    let needs_none =
        ["tool_calls", "function_call", "refusal", "audio", "tools"].iter().any(|key| !message[key].is_null());
    let has_content = match &message["content"] {
        Value::String(_) => true,
        Value::Array(parts) => !parts.is_empty() && parts.iter().all(Value::is_object),
        Value::Null => needs_none,
        _ => false,
    };
    let rule = "content must be a text or a list of parts that is not empty";
    breaches.require(has_content, rule, format_args!("messages[{index}].content"));
    let Some(calls) = message["tool_calls"].as_array() else { return };
    let rule = "an empty list of calls must be left out";
    breaches.require_coded(!calls.is_empty(), rule, EMPTY, format_args!("messages[{index}].tool_calls"));
    for (place, call) in calls.iter().enumerate() {
        let (is_short, rule) =
            (text(&call["id"]).len() <= openai::MAX_CALL_ID_CHARS, "a call's id may have at most 64 characters");
        breaches.require_coded(
            is_short,
            rule,
            openai::TOO_LONG,
            format_args!("messages[{index}].tool_calls[{place}].id"),
        );
        breaches.require(
            call["function"].get("arguments").is_none_or(Value::is_string),
            "a call's arguments must be a text",
            format_args!("messages[{index}].tool_calls[{place}].function.arguments"),
        );
    }
}

fn check_pairs(messages: &[Value], breaches: &mut Breaches) {
    let (mut caller, mut unanswered) = (0, Vec::new());
    for (index, message) in messages.iter().chain([&Value::Null]).enumerate() {
        if message["role"] == "tool" {
            let call = unanswered.iter().position(|id| *id == &message["tool_call_id"]);
            let rule = "a `tool` message must answer a call of the message before it, once";
            breaches.require(
                call.map(|call| unanswered.remove(call)).is_some(),
                rule,
                format_args!("messages[{index}].role"),
            );
        } else {
            let rule = "a message with `tool_calls` must be followed by tool messages for each of them";
            breaches.require(unanswered.is_empty(), rule, format_args!("messages[{caller}].tool_calls"));
            (caller, unanswered) = (index, items(&message["tool_calls"]).iter().map(|call| &call["id"]).collect());
        }
    }
}

fn envelope(form: &Form, object: &str) -> Value {
    let (id, now) = (format!("chatcmpl-{}", form.id), jiff::Timestamp::now().as_second());
    json!({ "id": id, "object": object, "created": now, "model": form.model })
}

fn usage() -> Value {
    json!({ "prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2 })
}

fn finish_reason(turn: &Turn) -> &'static str {
    match turn {
        Turn::Calls(_) => "tool_calls",
        Turn::Text(_, Finish::Stop | Finish::Refusal) => "stop",
        Turn::Text(_, Finish::Length) => "length",
        Turn::Text(_, Finish::ContentFilter) => "content_filter",
    }
}

/// The key of a call's body, and of the text in that.
fn keys(call: &ToolCall) -> (&'static str, &'static str) {
    if call.tool.kind == ToolKind::FreeForm { ("custom", "input") } else { ("function", "arguments") }
}

fn input(call: &ToolCall) -> String {
    if call.tool.kind == ToolKind::FreeForm { call.free_text() } else { call.arguments.clone() }
}

fn tool_call(call: &ToolCall, input: &str) -> Value {
    let (kind, key) = keys(call);
    json!({ "id": call.id, "type": kind, kind: { "name": call.tool.name, key: input } })
}

fn deltas(turn: &Turn) -> Vec<Value> {
    let mut deltas = vec![json!({ "role": "assistant", "content": "" })];
    match turn {
        Turn::Text(text, _) => deltas.extend(halves(text).map(|half| json!({ "content": half }))),
        Turn::Calls(calls) => {
            deltas[0]["content"] = Value::Null;
            for (index, call) in calls.iter().enumerate() {
                let (kind, key) = keys(call);
                deltas.push(json!({ "tool_calls": [with(&tool_call(call, ""), json!({ "index": index }))] }));
                deltas.extend(
                    halves(&input(call)).map(|half| json!({ "tool_calls": [{ "index": index, kind: { key: half } }] })),
                );
            }
        }
    }
    deltas
}
