//! OpenAI Chat Completions.

use serde_json::{Value, json};

use super::*;

pub fn read(body: &Value) -> (Vec<Message>, Vec<Tool>) {
    let read_message = |item: &Value| {
        let ids = items(&item["tool_calls"]).iter().map(|call| &call["id"]).chain([&item["tool_call_id"]]);
        message(&item["role"], &item["content"], ids.filter(|id| id.is_string()).map(string).collect())
    };
    let definitions = items(&body["tools"])
        .iter()
        .map(|item| item.get(string(&item["type"])).or(item.get("function")).unwrap_or(item));
    let tools = definitions.chain(items(&body["functions"])).map(|definition| tool(definition, "parameters"));
    (items(&body["messages"]).iter().map(read_message).collect(), tools.collect())
}

fn envelope(form: &Form, object: &str) -> Value {
    json!({ "id": new_id("chatcmpl"), "object": object, "created": jiff::Timestamp::now().as_second(), "model": form.model })
}

fn usage() -> Value {
    json!({ "prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2 })
}

fn finish_reason(turn: &Turn) -> &'static str {
    if let Turn::Calls(_) = turn { "tool_calls" } else { "stop" }
}

fn tool_call(call: &ToolCall, arguments: &str) -> Value {
    json!({ "id": call.id, "type": "function", "function": { "name": call.tool.name, "arguments": arguments } })
}

pub fn whole(form: &Form, turn: &Turn) -> Value {
    let message = match turn {
        Turn::Text(text) => json!({ "role": "assistant", "content": text }),
        Turn::Calls(calls) => {
            let calls: Vec<Value> = calls.iter().map(|call| tool_call(call, &call.arguments.to_string())).collect();
            json!({ "role": "assistant", "content": null, "tool_calls": calls })
        }
    };
    let choice = json!({ "index": 0, "message": message, "logprobs": null, "finish_reason": finish_reason(turn) });
    with(&envelope(form, "chat.completion"), json!({ "choices": [choice], "usage": usage() }))
}

pub fn events(form: &Form, turn: &Turn) -> Vec<Value> {
    let mut deltas = vec![json!({ "role": "assistant", "content": "" })];
    match turn {
        Turn::Text(text) => deltas.extend(halves(text).map(|half| json!({ "content": half }))),
        Turn::Calls(calls) => {
            for (index, call) in calls.iter().enumerate() {
                deltas.push(json!({ "tool_calls": [with(&tool_call(call, ""), json!({ "index": index }))] }));
                let piece = |half| json!({ "tool_calls": [{ "index": index, "function": { "arguments": half } }] });
                deltas.extend(halves(&call.arguments.to_string()).map(piece));
            }
        }
    }
    let envelope = envelope(form, "chat.completion.chunk");
    let chunk = |delta: Value, reason: Option<&str>| {
        with(&envelope, json!({ "choices": [{ "index": 0, "delta": delta, "finish_reason": reason }] }))
    };
    let last = with(&chunk(json!({}), Some(finish_reason(turn))), json!({ "usage": usage() }));
    deltas.into_iter().map(|delta| chunk(delta, None)).chain([last]).collect()
}

/// The Responses API has the same errors.
pub fn error(status: u16, message: &str) -> Value {
    let (kind, code) = match status {
        401 => ("invalid_request_error", Some("invalid_api_key")),
        429 => ("rate_limit_error", Some("rate_limit_exceeded")),
        500.. => ("server_error", None),
        _ => ("invalid_request_error", None),
    };
    json!({ "error": { "message": message, "type": kind, "param": null, "code": code } })
}
