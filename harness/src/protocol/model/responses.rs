//! OpenAI Responses.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::conversation::*;
use super::json::{self, halves, items, named_event, text, with};
use super::{ModelApi, openai};
use crate::contract::Finish;

const MAX_NAME: (usize, &str) = (128, "a tool's name may have at most 128 characters");
const HOSTED: [&str; 5] = ["web_search", "file_search", "code_interpreter", "image_generation", "mcp"];
/// Ends the id of the item that follows a reasoning item, so that the pair can be told without a record of it.
const AFTER_REASONING: &str = "r0";

pub struct Responses;

impl ModelApi for Responses {
    fn completes_at(&self, path: &str) -> bool {
        path.ends_with("/responses")
    }

    fn read(&self, _: &str, body: &Value) -> Request {
        let plain = [("system", &body["instructions"]), ("user", &body["input"])];
        let plain =
            plain.into_iter().filter(|(_, text)| text.is_string()).map(|(role, text)| json::message(role, text));
        // Tools that a search has loaded are listed in the input.
        let definitions =
            items(&body["tools"]).iter().chain(items(&body["input"]).iter().flat_map(|item| items(&item["tools"])));
        let reasons = body["reasoning"]["effort"].as_str().is_some_and(|effort| effort != "none");
        Request {
            form: Form { with_thinking: reasons, ..Form::of(body) },
            messages: plain.chain(items(&body["input"]).iter().map(read_item)).collect(),
            tools: definitions.flat_map(read_tools).collect(),
            choice: openai::tool_choice(body),
            previous_answer: None,
            wanted_json: openai::wanted_json(&body["text"]["format"]),
        }
    }

    fn breaches(&self, body: &Value) -> Vec<Breach> {
        let mut breaches = Breaches::default();
        for (index, tool) in items(&body["tools"]).iter().enumerate() {
            let inner =
                items(&tool["tools"]).iter().enumerate().map(|(place, inner)| (format!(".tools[{place}]"), inner));
            for (path, tool) in inner.chain([(String::new(), tool)]).filter(|(_, tool)| tool["type"] == "function") {
                openai::check_function(tool, &format!("tools[{index}]{path}"), MAX_NAME, &mut breaches);
            }
        }
        // The rest of such a conversation is kept with the provider, which proof does not follow.
        if body["conversation"].is_null() {
            check_pairs(items(&body["input"]), &mut breaches);
        }
        check_reasoning(body, &mut breaches);
        breaches.0
    }

    fn answer(&self, form: &Form, turn: &Turn) -> Value {
        let id = |kind: &str, index: usize| {
            format!("{kind}_{}{}{index}", form.id, if form.with_thinking { "r" } else { "n" })
        };
        let reasoning = json!({ "type": "reasoning", "id": format!("rs_{}", form.id), "summary": [], "encrypted_content": form.id });
        let mut output: Vec<Value> = form.with_thinking.then_some(reasoning).into_iter().collect();
        let reason = match turn {
            Turn::Text(_, Finish::Length) => Some("max_output_tokens"),
            Turn::Text(_, Finish::ContentFilter) => Some("content_filter"),
            _ => None,
        };
        let status = if reason.is_some() { "incomplete" } else { "completed" };
        match turn {
            Turn::Text(text, _) => output.push(
                json!({ "type": "message", "id": id("msg", 0), "status": status, "role": "assistant", "content": [text_part(text)] }),
            ),
            Turn::Calls(calls) => output.extend(calls.iter().enumerate().map(|(index, call)| call_item(call, |kind| id(kind, index)))),
        }
        json!({
            "id": format!("resp_{}", form.id), "object": "response", "created_at": jiff::Timestamp::now().as_second(),
            "status": status, "incomplete_details": reason.map(|reason| json!({ "reason": reason })),
            "model": form.model, "output": output, "error": null,
            "parallel_tool_calls": true, "tool_choice": "auto", "tools": [],
            "usage": { "input_tokens": 1, "input_tokens_details": { "cached_tokens": 0, "cache_write_tokens": 0 },
                       "output_tokens": 1, "output_tokens_details": { "reasoning_tokens": 0 }, "total_tokens": 2 },
        })
    }

    fn stream(&self, form: &Form, turn: &Turn) -> Vec<String> {
        let response = self.answer(form, turn);
        let begun = json!({ "status": "in_progress", "output": [], "usage": null, "incomplete_details": null });
        let begun = json!({ "response": with(&response, begun) });
        let mut events = vec![("created", begun.clone()), ("in_progress", begun)];
        events.extend(items(&response["output"]).iter().enumerate().flat_map(|(index, item)| item_events(index, item)));
        events.push((text(&response["status"]), json!({ "response": response })));
        let numbered = |(number, (kind, fields))| {
            named_event(&with(&json!({ "type": format!("response.{kind}"), "sequence_number": number }), fields))
        };
        events.into_iter().enumerate().map(numbered).collect()
    }

    fn error(&self, error: &ApiError) -> Value {
        openai::error(error)
    }
}

fn read_item(item: &Value) -> Message {
    if !item["call_id"].is_string() {
        return json::message(item["role"].as_str().unwrap_or("assistant"), &item["content"]);
    }
    if text(&item["type"]).ends_with("_output") {
        return json::result(&item["call_id"], &item["output"]);
    }
    let mut message = json::message("assistant", &Value::Null);
    json::add_call(&mut message, &item["call_id"], item.get("arguments").unwrap_or(&item["input"]));
    message
}

fn read_tools(definition: &Value) -> Vec<Tool> {
    let kind = match text(&definition["type"]) {
        "namespace" => {
            let inner = items(&definition["tools"]).iter().flat_map(read_tools);
            return inner.map(|tool| Tool { namespace: Some(text(&definition["name"]).to_owned()), ..tool }).collect();
        }
        "custom" => ToolKind::FreeForm,
        kind if HOSTED.iter().any(|hosted| kind.starts_with(hosted)) => ToolKind::Hosted,
        _ => ToolKind::Function,
    };
    vec![Tool { kind, ..json::tool(definition, "parameters") }]
}

fn check_pairs(input: &[Value], breaches: &mut Breaches) {
    let is_call = |item: &Value| ["function_call", "custom_tool_call"].contains(&text(&item["type"]));
    let is_output = |item: &Value| ["function_call_output", "custom_tool_call_output"].contains(&text(&item["type"]));
    let ids = |wanted: &dyn Fn(&Value) -> bool| -> HashSet<&str> {
        input.iter().filter(|item| wanted(item)).map(|item| text(&item["call_id"])).collect()
    };
    let (calls, outputs) = (ids(&|item| !is_output(item)), ids(&is_output));
    for (index, item) in input.iter().enumerate() {
        let id = text(&item["call_id"]);
        breaches.require(
            !is_call(item) || outputs.contains(id),
            "no tool output found for a call",
            format_args!("input[{index}]"),
        );
        breaches.require(
            !is_output(item) || calls.contains(id),
            "no tool call found for an output",
            format_args!("input[{index}]"),
        );
        let (is_short, rule) = (id.len() <= openai::MAX_CALL_ID_CHARS, "a call's id may have at most 64 characters");
        breaches.require_coded(is_short, rule, openai::TOO_LONG, format_args!("input[{index}].call_id"));
        let is_text = !is_output(item) || item["output"].is_string() || item["output"].is_array();
        breaches.require(is_text, "an output must be a text or a list of parts", format_args!("input[{index}].output"));
    }
}

fn check_reasoning(body: &Value, breaches: &mut Breaches) {
    let input = items(&body["input"]);
    let ids: HashSet<&str> = input.iter().map(|item| text(&item["id"])).collect();
    for (index, item) in input.iter().enumerate().filter(|_| body["store"] != false) {
        let Some((kind, rest)) = text(&item["id"]).split_once('_') else { continue };
        if let Some(answer) = rest.strip_suffix(AFTER_REASONING) {
            let rule = "an item was provided without its required `reasoning` item";
            breaches.require(ids.contains(format!("rs_{answer}").as_str()), rule, format_args!("input[{index}]"));
        }
        let is_followed = kind != "rs" || input.get(index + 1).is_some_and(|next| next["role"] != "user");
        let rule = "a `reasoning` item was provided without its required following item";
        breaches.require(is_followed, rule, format_args!("input[{index}]"));
    }
}

fn text_part(text: &str) -> Value {
    json!({ "type": "output_text", "text": text, "annotations": [], "logprobs": [] })
}

fn call_item(call: &ToolCall, id: impl Fn(&str) -> String) -> Value {
    let own = match call.tool.kind {
        ToolKind::FreeForm => json!({ "type": "custom_tool_call", "id": id("ctc"), "input": call.free_text() }),
        _ => json!({ "type": "function_call", "id": id("fc"), "arguments": call.arguments }),
    };
    let item = with(&own, json!({ "status": "completed", "call_id": call.id, "name": call.tool.name }));
    call.tool.namespace.iter().fold(item, |item, namespace| with(&item, json!({ "namespace": namespace })))
}

/// Each event's type after `response.`, and its fields.
fn item_events(index: usize, item: &Value) -> Vec<(&'static str, Value)> {
    let at = |fields: Value| with(&json!({ "item_id": item["id"], "output_index": index }), fields);
    let of_input = |key: &str, delta: &'static str, done: &'static str| {
        let deltas = halves(text(&item[key])).map(|half| (delta, at(json!({ "delta": half }))));
        let done = (done, at(json!({ "name": item["name"], key: item[key] })));
        (json!({ key: "", "status": "in_progress" }), deltas.into_iter().chain([done]).collect())
    };
    let (empty, middle): (Value, Vec<_>) = match text(&item["type"]) {
        "function_call" => of_input("arguments", "function_call_arguments.delta", "function_call_arguments.done"),
        "custom_tool_call" => of_input("input", "custom_tool_call_input.delta", "custom_tool_call_input.done"),
        "message" => {
            let (whole, at) =
                (text(&item["content"][0]["text"]), |fields| with(&at(json!({ "content_index": 0 })), fields));
            let mut events = vec![("content_part.added", at(json!({ "part": text_part("") })))];
            events
                .extend(halves(whole).map(|half| ("output_text.delta", at(json!({ "delta": half, "logprobs": [] })))));
            events.push(("output_text.done", at(json!({ "text": whole, "logprobs": [] }))));
            events.push(("content_part.done", at(json!({ "part": text_part(whole) }))));
            (json!({ "content": [], "status": "in_progress" }), events)
        }
        _ => (json!({}), Vec::new()),
    };
    let added = ("output_item.added", json!({ "output_index": index, "item": with(item, empty) }));
    [vec![added], middle, vec![("output_item.done", json!({ "output_index": index, "item": item }))]].concat()
}
