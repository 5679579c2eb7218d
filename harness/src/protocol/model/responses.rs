//! OpenAI Responses.

use serde_json::{Value, json};

use super::*;

pub fn read(body: &Value) -> (Vec<Message>, Vec<Tool>) {
    let read_item = |item: &Value| match item["call_id"].as_str().map(|id| vec![id.to_owned()]) {
        Some(ids) if string(&item["type"]).ends_with("_output") => message(&json!("tool"), &item["output"], ids),
        Some(ids) => message(&json!("assistant"), &item["arguments"], ids),
        None => message(item.get("role").unwrap_or(&json!("assistant")), &item["content"], Vec::new()),
    };
    let plain =
        [("system", &body["instructions"]), ("user", &body["input"])].into_iter().filter(|(_, text)| text.is_string());
    let plain = plain.map(|(role, text)| message(&json!(role), text, Vec::new()));
    let read_tools = |definition: &Value| match definition["type"] == "namespace" {
        true => (items(&definition["tools"]).iter())
            .map(|inner| Tool { namespace: Some(string(&definition["name"])), ..tool(inner, "parameters") })
            .collect(),
        false => vec![tool(definition, "parameters")],
    };
    // Tools that a search has loaded are listed in the input.
    let definitions =
        items(&body["tools"]).iter().chain(items(&body["input"]).iter().flat_map(|item| items(&item["tools"])));
    (plain.chain(items(&body["input"]).iter().map(read_item)).collect(), definitions.flat_map(read_tools).collect())
}

fn text_part(text: &str) -> Value {
    json!({ "type": "output_text", "text": text, "annotations": [], "logprobs": [] })
}

fn call_item(call: &ToolCall) -> Value {
    let item = json!({ "type": "function_call", "id": new_id("fc"), "status": "completed", "call_id": call.id,
                       "name": call.tool.name, "arguments": call.arguments.to_string() });
    call.tool.namespace.iter().fold(item, |item, namespace| with(&item, json!({ "namespace": namespace })))
}

pub fn whole(form: &Form, turn: &Turn) -> Value {
    let output = match turn {
        Turn::Text(text) => vec![
            json!({ "type": "message", "id": new_id("msg"), "status": "completed", "role": "assistant", "content": [text_part(text)] }),
        ],
        Turn::Calls(calls) => calls.iter().map(call_item).collect(),
    };
    json!({
        "id": new_id("resp"), "object": "response", "created_at": jiff::Timestamp::now().as_second(), "status": "completed",
        "model": form.model, "output": output, "error": null, "incomplete_details": null,
        "parallel_tool_calls": true, "tool_choice": "auto", "tools": [],
        "usage": { "input_tokens": 1, "input_tokens_details": { "cached_tokens": 0, "cache_write_tokens": 0 },
                   "output_tokens": 1, "output_tokens_details": { "reasoning_tokens": 0 }, "total_tokens": 2 },
    })
}

pub fn events(form: &Form, turn: &Turn) -> Vec<Value> {
    let response = whole(form, turn);
    let begun = json!({ "response": with(&response, json!({ "status": "in_progress", "output": [], "usage": null })) });
    let mut events = vec![("created", begun.clone()), ("in_progress", begun)];
    for (index, item) in items(&response["output"]).iter().enumerate() {
        let place = json!({ "item_id": item["id"], "output_index": index });
        let added = |empty: Value| json!({ "output_index": index, "item": with(&with(item, empty), json!({ "status": "in_progress" })) });
        if let Turn::Text(text) = turn {
            let place = with(&place, json!({ "content_index": 0 }));
            events.push(("output_item.added", added(json!({ "content": [] }))));
            events.push(("content_part.added", with(&place, json!({ "part": text_part("") }))));
            events.extend(
                halves(text).map(|half| ("output_text.delta", with(&place, json!({ "delta": half, "logprobs": [] })))),
            );
            events.push(("output_text.done", with(&place, json!({ "text": text, "logprobs": [] }))));
            events.push(("content_part.done", with(&place, json!({ "part": text_part(text) }))));
        } else {
            let arguments = string(&item["arguments"]);
            events.push(("output_item.added", added(json!({ "arguments": "" }))));
            events.extend(
                halves(&arguments)
                    .map(|half| ("function_call_arguments.delta", with(&place, json!({ "delta": half })))),
            );
            events.push((
                "function_call_arguments.done",
                with(&place, json!({ "name": item["name"], "arguments": arguments })),
            ));
        }
        events.push(("output_item.done", json!({ "output_index": index, "item": item })));
    }
    events.push(("completed", json!({ "response": response })));
    let numbered = events.into_iter().enumerate();
    numbered
        .map(|(number, (kind, fields))| {
            with(&json!({ "type": format!("response.{kind}"), "sequence_number": number }), fields)
        })
        .collect()
}
