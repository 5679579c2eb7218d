//! Writes the answers of Responses.

use serde_json::{Value, json};

use super::seal;
use crate::contract::{Finish, ModelQuirk::*};
use crate::protocol::model::answer::Block;
use crate::protocol::model::conversation::{ApiError, ToolCall, ToolKind};
use crate::protocol::model::draft::{Draft, USUAL_THOUGHT, Usage};
use crate::protocol::model::json::{items, text, with};
use crate::protocol::model::openai;

const COMMENTARY: &str = "One moment. ";

pub fn usage(input: u64, output: u64) -> Value {
    json!({ "input_tokens": input, "input_tokens_details": { "cached_tokens": 0, "cache_write_tokens": 0 },
            "output_tokens": output, "output_tokens_details": { "reasoning_tokens": 0 }, "total_tokens": input + output })
}

pub fn answer(draft: &Draft) -> Value {
    let reason = match draft.finish {
        Finish::Length if draft.has(MaxMessages) => Some("max_messages"),
        Finish::Length if draft.has(ReasoningDeadline) => Some("reasoning_deadline_exceeded"),
        Finish::Length => Some("max_output_tokens"),
        Finish::ContentFilter => Some("content_filter"),
        Finish::Stop | Finish::Refusal => None,
    };
    let status = match reason {
        _ if !draft.is_finished => "in_progress",
        Some(_) => "incomplete",
        None => "completed",
    };
    let Usage { input, output: written } = draft.usage();
    json!({
        "id": format!("resp_{}", draft.form.id), "object": "response", "created_at": jiff::Timestamp::now().as_second(),
        "status": status, "incomplete_details": reason.map(|reason| json!({ "reason": reason })),
        "model": draft.form.model, "output": output(draft), "error": null,
        "parallel_tool_calls": true, "tool_choice": "auto", "tools": [], "usage": (!draft.has(NullUsage)).then(|| usage(input, written)),
    })
}

pub fn output(draft: &Draft) -> Vec<Value> {
    let (mut output, has_calls) = (Vec::new(), draft.calls().next().is_some());
    let mut needs_commentary = draft.has(Phases) && !(has_calls && draft.text().is_some());
    for (index, block) in draft.blocks.iter().enumerate() {
        let is_stopped = matches!(draft.finish, Finish::Length | Finish::ContentFilter) && !has_calls;
        let status = if draft.is_whole(index) && !is_stopped { "completed" } else { "incomplete" };
        if !matches!(block, Block::Reasoning(_)) && std::mem::take(&mut needs_commentary) {
            let id = seal::item_id("msg", &draft.form.id, output.len());
            output.push(with(&message(id, "completed", text_part(COMMENTARY)), json!({ "phase": "commentary" })));
        }
        let id = |kind: &str| seal::item_id(kind, &draft.form.id, output.len());
        let item = match block {
            Block::Reasoning(thought) => {
                // A summary is the script's to give.
                let summary = (thought != USUAL_THOUGHT).then(|| json!({ "type": "summary_text", "text": thought }));
                let (summary, encrypted) = (Value::from_iter(summary), seal::encrypted(&id("rs")));
                json!({ "type": "reasoning", "id": id("rs"), "summary": summary, "encrypted_content": encrypted })
            }
            Block::Text(text) => {
                let refusal = (draft.finish == Finish::Refusal).then(|| json!({ "type": "refusal", "refusal": text }));
                let mut message = message(id("msg"), status, refusal.unwrap_or_else(|| text_part(text)));
                if draft.has(Phases) {
                    message["phase"] = if has_calls { "commentary" } else { "final_answer" }.into();
                }
                message
            }
            Block::Call(call) => match built_in_call(call, id) {
                // It comes in one piece, or not at all.
                Some(_) if !draft.is_whole(index) => continue,
                Some(item) => with(&item, json!({ "status": status, "call_id": call.id })),
                None => with(&named_call(call, id), json!({ "status": status, "call_id": call.id })),
            },
        };
        output.push(item);
    }
    output
}

fn message(id: String, status: &str, part: Value) -> Value {
    json!({ "type": "message", "id": id, "status": status, "role": "assistant", "content": [part] })
}

fn text_part(text: &str) -> Value {
    json!({ "type": "output_text", "text": text, "annotations": [], "logprobs": [] })
}

fn named_call(call: &ToolCall, id: impl Fn(&str) -> String) -> Value {
    let name = &call.tool.name;
    let mut item = match call.tool.kind {
        ToolKind::FreeForm => {
            json!({ "type": "custom_tool_call", "id": id("ctc"), "name": name, "input": call.arguments })
        }
        _ => json!({ "type": "function_call", "id": id("fc"), "name": name, "arguments": call.arguments }),
    };
    if let Some(namespace) = &call.tool.namespace {
        item["namespace"] = namespace.as_str().into();
    }
    item
}

/// The arguments are the item's `operation` or `action`, or hold it under that key.
fn built_in_call(call: &ToolCall, id: impl Fn(&str) -> String) -> Option<Value> {
    let given = Some(call).filter(|call| call.tool.is_built_in)?.arguments_object();
    let under = |key: &str| given.get(key).filter(|inner| inner.is_object()).unwrap_or(&given).clone();
    Some(match call.tool.name.as_str() {
        "apply_patch" => json!({ "type": "apply_patch_call", "id": id("apc"), "operation": under("operation") }),
        "shell" => {
            let action = with(&json!({ "timeout_ms": null, "max_output_length": null }), under("action"));
            json!({ "type": "shell_call", "id": id("sh"), "action": action })
        }
        "local_shell" => {
            let action = with(&json!({ "type": "exec", "env": {} }), under("action"));
            json!({ "type": "local_shell_call", "id": id("lsh"), "action": action })
        }
        "computer" => {
            let actions = given.get("actions").cloned().unwrap_or_else(|| json!([under("action")]));
            json!({ "type": "computer_call", "id": id("cu"), "actions": actions, "pending_safety_checks": [] })
        }
        "computer_use_preview" => {
            json!({ "type": "computer_call", "id": id("cu"), "action": under("action"), "pending_safety_checks": [] })
        }
        _ => return None,
    })
}

fn event(kind: &str, fields: Value) -> Value {
    with(&json!({ "type": format!("response.{kind}") }), fields)
}

fn numbered(events: Vec<Value>, first: usize) -> Vec<Value> {
    let number = |(mut event, number): (Value, usize)| {
        event["sequence_number"] = number.into();
        event
    };
    events.into_iter().zip(first..).map(number).collect()
}

pub fn stream(draft: &Draft) -> Vec<Value> {
    let response = answer(draft);
    let begun = json!({ "status": "in_progress", "output": [], "usage": null, "incomplete_details": null });
    let begun = json!({ "response": with(&response, begun) });
    let mut events = vec![event("created", begun.clone()), event("in_progress", begun)];
    for (index, item) in items(&response["output"]).iter().enumerate() {
        events.extend(draft.has(KeepaliveEvents).then(|| json!({ "type": "keepalive" })));
        let ItemEvents { empty, filling, closing } = item_events(draft, item);
        let within =
            |(kind, fields)| event(kind, with(&json!({ "item_id": item["id"], "output_index": index }), fields));
        events.push(event("output_item.added", json!({ "output_index": index, "item": with(item, empty) })));
        events.extend(filling.into_iter().map(within));
        if draft.is_finished || !draft.is_cut || item["status"] != "incomplete" {
            events.extend(closing.into_iter().map(within));
            events.push(event("output_item.done", json!({ "output_index": index, "item": item })));
        }
    }
    events.extend(draft.is_finished.then(|| event(text(&response["status"]), json!({ "response": response }))));
    numbered(events, 0)
}

pub fn error_events(draft: &Draft, error: &ApiError) -> Vec<Value> {
    let (code, message) = (error.code.as_deref().unwrap_or("server_error"), &error.message);
    let flat = json!({ "type": "error", "code": code, "message": message, "param": error.param });
    let nested =
        with(&json!({ "type": "error" }), openai::error(&ApiError { code: Some(code.to_owned()), ..error.clone() }));
    let failure = json!({ "status": "failed", "output": [], "usage": null, "incomplete_details": null,
                          "error": { "code": code, "message": message } });
    let failed = event("failed", json!({ "response": with(&answer(draft), failure) }));
    let events = match error.is_event {
        _ if draft.has(FailedOnly) => vec![failed],
        _ if draft.has(FlatError) => vec![flat],
        _ if draft.has(NestedError) => vec![nested],
        true => vec![nested, failed],
        false => vec![flat, failed],
    };
    numbered(events, stream(draft).len())
}

/// Each event is its type after `response.`, and its fields.
struct ItemEvents {
    /// The fields in which the item differs when it begins.
    empty: Value,
    filling: Vec<(&'static str, Value)>,
    closing: Vec<(&'static str, Value)>,
}

fn item_events(draft: &Draft, item: &Value) -> ItemEvents {
    let deltas = |kind: &'static str, whole: &Value, place: &Value| -> Vec<_> {
        let pieces = if whole == "" { Vec::new() } else { draft.pieces(text(whole)) };
        pieces.into_iter().map(|piece| (kind, with(place, json!({ "delta": piece })))).collect()
    };
    let of_input = |key: &str, delta, done| ItemEvents {
        empty: json!({ key: "", "status": "in_progress" }),
        filling: deltas(delta, &item[key], &json!({})),
        closing: vec![(done, json!({ "name": item["name"], key: item[key] }))],
    };
    let of_part = |empty, part: &Value, key: &str, place: Value, [added, delta, done, part_done]: [_; 4]| {
        let begun = (added, with(&place, json!({ "part": with(part, json!({ key: "" })) })));
        let in_text =
            if part["type"] == "output_text" { with(&place, json!({ "logprobs": [] })) } else { place.clone() };
        ItemEvents {
            empty,
            filling: [vec![begun], deltas(delta, &part[key], &in_text)].concat(),
            closing: vec![
                (done, with(&in_text, json!({ key: part[key] }))),
                (part_done, with(&place, json!({ "part": part }))),
            ],
        }
    };
    let at_once = |empty| ItemEvents { empty, filling: Vec::new(), closing: Vec::new() };
    match text(&item["type"]) {
        "function_call" => of_input("arguments", "function_call_arguments.delta", "function_call_arguments.done"),
        "custom_tool_call" => of_input("input", "custom_tool_call_input.delta", "custom_tool_call_input.done"),
        "message" => {
            let part = &item["content"][0];
            let (key, delta, done) = match part["type"] == "refusal" {
                true => ("refusal", "refusal.delta", "refusal.done"),
                false => ("text", "output_text.delta", "output_text.done"),
            };
            let kinds = ["content_part.added", delta, done, "content_part.done"];
            of_part(json!({ "content": [], "status": "in_progress" }), part, key, json!({ "content_index": 0 }), kinds)
        }
        "reasoning" => {
            let whole = text(&item["encrypted_content"]);
            let so_far = if draft.has(LateEncryption) { &whole[..whole.len() / 2] } else { whole };
            let empty = json!({ "summary": [], "encrypted_content": so_far });
            let kinds = [
                "reasoning_summary_part.added",
                "reasoning_summary_text.delta",
                "reasoning_summary_text.done",
                "reasoning_summary_part.done",
            ];
            match item["summary"].get(0) {
                Some(part) => of_part(empty, part, "text", json!({ "summary_index": 0 }), kinds),
                None => at_once(empty),
            }
        }
        _ => at_once(json!({ "status": "in_progress" })),
    }
}
