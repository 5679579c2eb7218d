//! Anthropic Messages.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::conversation::*;
use super::json::{self, halves, is_name, items, named_event, text, with};
use super::{ModelApi, schema};
use crate::contract::Finish;
use crate::plumbing::digest;

const HOSTED: [&str; 4] = ["web_search", "web_fetch", "code_execution", "mcp_toolset"];
const THOUGHT: &str = "The script decides what comes next.";

pub struct Messages;

impl ModelApi for Messages {
    fn completes_at(&self, path: &str) -> bool {
        path.ends_with("/v1/messages")
    }

    fn read(&self, _: &str, body: &Value) -> Request {
        let system = body.get("system").map(|system| json::message("system", system));
        let blocks = items(&body["messages"]).iter().flat_map(|message| items(&message["content"]));
        let added = blocks
            .filter_map(|block| block["tool"].get("definition"))
            .map(|tool| Tool { is_indirect: true, ..read_tool(tool) });
        let servers = items(&body["mcp_servers"])
            .iter()
            .map(|server| Tool::hosted(&format!("mcp:{}", text(&server["name"])), &server["url"]));
        let (choice, format) =
            (&body["tool_choice"], body["output_config"].get("format").unwrap_or(&body["output_format"]));
        Request {
            form: Form { with_thinking: thinks(body), ..Form::of(body) },
            messages: system.into_iter().chain(items(&body["messages"]).iter().flat_map(read_message)).collect(),
            tools: items(&body["tools"]).iter().map(read_tool).chain(added).chain(servers).collect(),
            choice: ToolChoice {
                callable: ["none", "tool"]
                    .contains(&text(&choice["type"]))
                    .then(|| vec![text(&choice["name"]).to_owned()]),
                must_call: ["any", "tool"].contains(&text(&choice["type"])),
                is_one_at_a_time: choice["disable_parallel_tool_use"] == true,
            },
            previous_answer: None,
            wanted_json: format.get("schema").cloned(),
        }
    }

    fn breaches(&self, body: &Value) -> Vec<Breach> {
        let (mut breaches, messages) = (Breaches::default(), items(&body["messages"]));
        check_tools(items(&body["tools"]), &mut breaches);
        breaches.require(!messages.is_empty(), "there must be a message", format_args!("messages"));
        check_content(messages, &mut breaches);
        check_pairs(messages, &mut breaches);
        // Only the turn that is under way needs its thinking.
        let last_answer = messages.iter().rposition(|message| message["role"] == "assistant");
        if let Some(index) = last_answer.filter(|_| body["thinking"]["type"] == "enabled") {
            let has = |kind: &str| {
                items(&messages[index]["content"]).iter().any(|block| text(&block["type"]).ends_with(kind))
            };
            let rule = "with thinking on, a message that calls a tool must keep its `thinking` block";
            breaches.advise(!has("tool_use") || has("thinking"), rule, format_args!("messages.{index}.content"));
        }
        breaches.0
    }

    fn answer(&self, form: &Form, turn: &Turn) -> Value {
        let thinking = json!({ "type": "thinking", "thinking": THOUGHT, "signature": signature(THOUGHT) });
        let mut content: Vec<Value> = form.with_thinking.then_some(thinking).into_iter().collect();
        let tool_use = |call: &ToolCall| json!({ "type": "tool_use", "id": call.id, "name": call.tool.name, "input": call.arguments_value() });
        match turn {
            Turn::Text(text, _) => content.extend((!text.is_empty()).then(|| json!({ "type": "text", "text": text }))),
            Turn::Calls(calls) => content.extend(calls.iter().map(tool_use)),
        }
        let reason = match turn {
            Turn::Calls(_) => "tool_use",
            Turn::Text(_, Finish::Stop) => "end_turn",
            Turn::Text(_, Finish::Length) => "max_tokens",
            Turn::Text(_, Finish::ContentFilter | Finish::Refusal) => "refusal",
        };
        json!({ "id": format!("msg_{}", form.id), "type": "message", "role": "assistant", "model": form.model, "content": content,
                "stop_reason": reason, "stop_sequence": null, "usage": { "input_tokens": 1, "output_tokens": 1 } })
    }

    fn stream(&self, form: &Form, turn: &Turn) -> Vec<String> {
        let message = self.answer(form, turn);
        let begun = with(&message, json!({ "content": [], "stop_reason": null }));
        let mut events = vec![json!({ "type": "message_start", "message": begun })];
        for (index, block) in items(&message["content"]).iter().enumerate() {
            let (empty, deltas) = deltas(block, turn);
            events.push(json!({ "type": "content_block_start", "index": index, "content_block": with(block, empty) }));
            events.extend((index == 0).then(|| json!({ "type": "ping" })));
            events.extend(
                deltas
                    .into_iter()
                    .map(|delta| json!({ "type": "content_block_delta", "index": index, "delta": delta })),
            );
            events.push(json!({ "type": "content_block_stop", "index": index }));
        }
        let ending = json!({ "stop_reason": message["stop_reason"], "stop_sequence": null });
        events.push(json!({ "type": "message_delta", "delta": ending, "usage": message["usage"] }));
        events.push(json!({ "type": "message_stop" }));
        events.iter().map(named_event).collect()
    }

    fn error(&self, error: &ApiError) -> Value {
        let usual = match error.status {
            401 => "authentication_error",
            402 => "billing_error",
            403 => "permission_error",
            404 => "not_found_error",
            413 => "request_too_large",
            429 => "rate_limit_error",
            504 => "timeout_error",
            529 => "overloaded_error",
            500.. => "api_error",
            _ => "invalid_request_error",
        };
        let mut inner = json!({ "type": usual, "message": error.message });
        match &error.code {
            Some(kind) if kind.ends_with("_error") => inner["type"] = json!(kind),
            Some(code) => inner["details"] = json!({ "error_code": code }),
            None => {}
        }
        json!({ "type": "error", "error": inner, "request_id": format!("req_{}", digest::random(12)) })
    }

    fn look_up(&self, path: &str, body: &Value) -> Option<Value> {
        path.ends_with("/v1/messages/count_tokens").then(|| json!({ "input_tokens": json::token_count(body) }))
    }
}

fn thinks(body: &Value) -> bool {
    ["enabled", "adaptive"].contains(&text(&body["thinking"]["type"]))
}

fn signature(thought: &str) -> String {
    digest::of_bytes(thought)
}

fn read_tool(definition: &Value) -> Tool {
    let is_hosted = HOSTED.iter().any(|hosted| text(&definition["type"]).starts_with(hosted));
    Tool {
        kind: if is_hosted { ToolKind::Hosted } else { ToolKind::Function },
        ..json::tool(definition, "input_schema")
    }
}

/// Results travel as blocks of a user message. Each becomes a message of its own, ahead of the rest.
fn read_message(item: &Value) -> Vec<Message> {
    let Some(blocks) = item["content"].as_array() else {
        return vec![json::message(text(&item["role"]), &item["content"])];
    };
    let (mut messages, mut rest) = (Vec::new(), json::message(text(&item["role"]), &Value::Null));
    for block in blocks {
        match text(&block["type"]) {
            "tool_result" => messages.push(json::result(&block["tool_use_id"], &block["content"])),
            "tool_use" => json::add_call(&mut rest, &block["id"], &block["input"]),
            "thinking" if block["thinking"] == THOUGHT => {}
            _ => json::add_content(&mut rest, block),
        }
    }
    if messages.len() < blocks.len() || blocks.is_empty() {
        messages.push(rest);
    }
    messages
}

fn check_tools(tools: &[Value], breaches: &mut Breaches) {
    let mut names = HashSet::new();
    for (index, tool) in tools.iter().enumerate().filter(|(_, tool)| tool["type"] != "mcp_toolset") {
        let name = text(&tool["name"]);
        let rule = "a tool's name may have only letters, digits, `_` and `-`, up to 128";
        breaches.require(is_name(name, "-", 128), rule, format_args!("tools.{index}.custom.name ({name})"));
        breaches.require(names.insert(name), "tool names must be unique", format_args!("tools.{index} ({name})"));
        let Some(top) = tool.get("input_schema") else { continue };
        let path = format!("tools.{index} ({name}): input_schema");
        let is_plain = top["type"] == "object" && ["oneOf", "allOf", "anyOf"].iter().all(|key| top.get(key).is_none());
        breaches.advise(
            is_plain,
            "a schema must have `type: object` at its top, and no oneOf, allOf or anyOf there",
            format_args!("{path}"),
        );
        for key in top["properties"].as_object().into_iter().flat_map(|properties| properties.keys()) {
            let rule = "a property's name may have only letters, digits, `_`, `.` and `-`, up to 64";
            breaches.advise(is_name(key, ".-", 64), rule, format_args!("{path}.properties.{key}"));
        }
        schema::check_soundness(top, &path, breaches);
        schema::walk(top, &path, &mut |schema, path| {
            breaches.advise(
                !schema["items"].is_array(),
                "in JSON Schema 2020-12, `items` is one schema",
                format_args!("{path}"),
            );
        });
    }
}

fn check_content(messages: &[Value], breaches: &mut Breaches) {
    for (index, message) in messages.iter().enumerate() {
        let content = &message["content"];
        let may_be_empty = index + 1 == messages.len() && message["role"] == "assistant" || message["role"] == "system";
        let is_filled = !text(content).is_empty() || !items(content).is_empty();
        breaches.require(
            is_filled || may_be_empty,
            "a message must have non-empty content",
            format_args!("messages.{index}"),
        );
        for (place, block) in items(content).iter().enumerate() {
            let is_signed = block["type"] != "thinking" || block["signature"] == signature(text(&block["thinking"]));
            let rules = [
                ("a text block must be non-empty", block["type"] != "text" || block["text"] != ""),
                ("a `thinking` block must come back unchanged, with its signature", is_signed),
                ("a call's `input` must be an object", block["type"] != "tool_use" || block["input"].is_object()),
                (
                    "a result's content must be a text or a list of blocks",
                    block["type"] != "tool_result" || !block["content"].is_object(),
                ),
            ];
            rules.into_iter().for_each(|(rule, holds)| {
                breaches.require(holds, rule, format_args!("messages.{index}.content.{place}"))
            });
        }
    }
}

/// The API joins messages of one role that follow each other, so blocks are taken as one sequence.
fn check_pairs(messages: &[Value], breaches: &mut Breaches) {
    const UNANSWERED: &str = "each `tool_use` must have its `tool_result` at the start of the next message";
    let (mut caller, mut unanswered, mut was_assistant) = (0, Vec::new(), false);
    for (index, message) in messages.iter().enumerate().filter(|(_, message)| message["role"] != "system") {
        let is_assistant = message["role"] == "assistant";
        let blocks = message["content"].as_array().map_or(std::slice::from_ref(&message["content"]), Vec::as_slice);
        for (place, block) in blocks.iter().enumerate() {
            if block["type"] == "tool_result" {
                let call =
                    unanswered.iter().position(|id| *id == &block["tool_use_id"]).map(|call| unanswered.remove(call));
                let rule = "a `tool_result` must answer a `tool_use` of the message before it, once";
                breaches.require(call.is_some(), rule, format_args!("messages.{index}.content.{place}"));
            } else if !(is_assistant && was_assistant) {
                breaches.require(
                    std::mem::take(&mut unanswered).is_empty(),
                    UNANSWERED,
                    format_args!("messages.{caller}"),
                );
            }
            if block["type"] == "tool_use" {
                caller = index;
                unanswered.push(&block["id"]);
            }
            was_assistant = is_assistant;
        }
    }
    breaches.require(unanswered.is_empty(), UNANSWERED, format_args!("messages.{caller}"));
}

/// What a block starts out as, and the deltas that fill it.
fn deltas(block: &Value, turn: &Turn) -> (Value, Vec<Value>) {
    let pieces =
        |kind: &str, key: &str, whole: &str| halves(whole).map(|half| json!({ "type": kind, key: half })).to_vec();
    let call = if let Turn::Calls(calls) = turn { calls.iter().find(|call| block["id"] == call.id) } else { None };
    match call {
        Some(call) => {
            // The real API opens with an empty piece, and sends no other for a call without arguments.
            let mut deltas = vec![json!({ "type": "input_json_delta", "partial_json": "" })];
            if call.arguments != "{}" {
                deltas.extend(pieces("input_json_delta", "partial_json", &call.arguments));
            }
            (json!({ "input": {} }), deltas)
        }
        None if block["type"] == "thinking" => {
            let signed = json!({ "type": "signature_delta", "signature": block["signature"] });
            (
                json!({ "thinking": "", "signature": "" }),
                [pieces("thinking_delta", "thinking", THOUGHT), vec![signed]].concat(),
            )
        }
        None => (json!({ "text": "" }), pieces("text_delta", "text", text(&block["text"]))),
    }
}
