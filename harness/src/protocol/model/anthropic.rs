//! Anthropic Messages.

use serde_json::{Value, json};

use super::*;

pub fn read(body: &Value) -> (Vec<Message>, Vec<Tool>) {
    let mut messages: Vec<Message> =
        body.get("system").map(|text| message(&json!("system"), text, Vec::new())).into_iter().collect();
    for item in items(&body["messages"]) {
        // Results travel as blocks of a user message.
        let (results, rest): (Vec<&Value>, Vec<&Value>) =
            items(&item["content"]).iter().partition(|block| block["type"] == "tool_result");
        let result = |block: &&Value| message(&json!("tool"), &block["content"], vec![string(&block["tool_use_id"])]);
        messages.extend(results.iter().map(result));
        if results.is_empty() || !rest.is_empty() {
            let ids =
                rest.iter().filter(|block| block["type"] == "tool_use").map(|block| string(&block["id"])).collect();
            let content = if results.is_empty() { item["content"].clone() } else { json!(rest) };
            messages.push(message(&item["role"], &content, ids));
        }
    }
    (messages, items(&body["tools"]).iter().map(|definition| tool(definition, "input_schema")).collect())
}

pub fn whole(form: &Form, turn: &Turn) -> Value {
    let tool_use =
        |call: &ToolCall| json!({ "type": "tool_use", "id": call.id, "name": call.tool.name, "input": call.arguments });
    let (content, reason) = match turn {
        Turn::Text(text) => (vec![json!({ "type": "text", "text": text })], "end_turn"),
        Turn::Calls(calls) => (calls.iter().map(tool_use).collect(), "tool_use"),
    };
    json!({ "id": new_id("msg"), "type": "message", "role": "assistant", "model": form.model, "content": content,
            "stop_reason": reason, "stop_sequence": null, "usage": { "input_tokens": 1, "output_tokens": 1 } })
}

pub fn events(form: &Form, turn: &Turn) -> Vec<Value> {
    let message = whole(form, turn);
    let mut events = vec![
        json!({ "type": "message_start", "message": with(&message, json!({ "content": [], "stop_reason": null })) }),
    ];
    for (index, block) in items(&message["content"]).iter().enumerate() {
        let (empty, deltas) = match turn {
            Turn::Text(text) => {
                (json!({ "text": "" }), halves(text).map(|half| json!({ "type": "text_delta", "text": half })))
            }
            Turn::Calls(_) => {
                let input = block["input"].to_string();
                (
                    json!({ "input": {} }),
                    halves(&input).map(|half| json!({ "type": "input_json_delta", "partial_json": half })),
                )
            }
        };
        events.push(json!({ "type": "content_block_start", "index": index, "content_block": with(block, empty) }));
        events.extend(deltas.map(|delta| json!({ "type": "content_block_delta", "index": index, "delta": delta })));
        events.push(json!({ "type": "content_block_stop", "index": index }));
    }
    let ending = json!({ "stop_reason": message["stop_reason"], "stop_sequence": null });
    events.push(json!({ "type": "message_delta", "delta": ending, "usage": message["usage"] }));
    events.push(json!({ "type": "message_stop" }));
    events
}

pub fn error(status: u16, message: &str) -> Value {
    let kind = match status {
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
    json!({ "type": "error", "error": { "type": kind, "message": message }, "request_id": new_id("req") })
}
