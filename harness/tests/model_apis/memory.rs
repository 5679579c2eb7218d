//! What the provider remembers from one request to the next: reasoning, and stored responses.

use axum::http::Method;
use proof::contract::{BreakPoint, StreamBreak, StreamFault};
use proof::protocol::model::{Role, ToolKind};

use super::*;

const THOUGHT: &str = "A private thought";

fn reasoned_call() -> Vec<Block> {
    vec![Block::Reasoning(THOUGHT.to_owned()), Block::Text("Well.".to_owned()), call("find", r#"{"by":"name"}"#)]
}

/// The request that follows a reasoned call, as a careful agent writes it.
fn after_reasoned_call(model: &mut Model, path: &str) -> Value {
    let mut body = sound(path);
    let answer = model.ask(path, &body, reasoned_call());
    let last = |list: &Value| list.as_array().unwrap().last().unwrap().clone();
    match path {
        CHAT => {
            body["messages"][1] = answer["choices"][0]["message"].clone();
            body["messages"][2]["tool_call_id"] = body["messages"][1]["tool_calls"][0]["id"].clone();
        }
        RESPONSES => {
            body["input"][2]["call_id"] = last(&answer["output"])["call_id"].clone();
            body["input"].as_array_mut().unwrap().splice(1..2, answer["output"].as_array().unwrap().clone());
        }
        MESSAGES => {
            body["messages"][1]["content"] = answer["content"].clone();
            body["messages"][2]["content"][0]["tool_use_id"] = last(&answer["content"])["id"].clone();
        }
        GEMINI => body["contents"][1] = answer["candidates"][0]["content"].clone(),
        _ => body["messages"][1] = answer["message"].clone(),
    }
    assert_eq!(model.refusals(path, &body), "", "{path}");
    body
}

fn remove(body: &mut Value, pointer: &str) -> Value {
    let (parent, key) = pointer.rsplit_once('/').unwrap();
    match body.pointer_mut(parent).unwrap() {
        Value::Array(list) => list.remove(key.parse().unwrap()),
        object => object.as_object_mut().unwrap().remove(key).unwrap(),
    }
}

#[test]
fn reasoning_that_comes_back_is_not_the_messages_text() {
    for path in PATHS {
        let mut model = Model::with(None, &[ModelQuirk::ThinkTags, ModelQuirk::RedactedThinking]);
        let body = after_reasoned_call(&mut model, path);
        assert!(body.to_string().contains(THOUGHT), "{path}");
        let messages = model.receive(path, &body).request.messages;
        let said = messages.iter().filter(|message| message.role == Role::Assistant).map(|message| &*message.text);
        assert_eq!(said.collect::<String>(), "Well.", "{path}");
    }
}

#[test]
fn to_drop_or_change_demanded_reasoning_is_refused_even_under_other_ids() {
    use ModelQuirk::*;
    // What to drop, and what to change.
    let table: [(_, &[_], _, _); 8] = [
        (CHAT, &[ReasoningContent], "/messages/1/reasoning_content", "/messages/1/reasoning_content"),
        (CHAT, &[ReasoningDetails], "/messages/1/reasoning_details", "/messages/1/reasoning_details/0/signature"),
        (
            CHAT,
            &[ThoughtSignature],
            "/messages/1/tool_calls/0/extra_content",
            "/messages/1/tool_calls/0/extra_content/google",
        ),
        (RESPONSES, &[], "/input/1", "/input/1/encrypted_content"),
        (MESSAGES, &[], "/messages/1/content/0", "/messages/1/content/0/thinking"),
        (MESSAGES, &[OmittedThinking], "/messages/1/content/0", "/messages/1/content/0/signature"),
        (MESSAGES, &[RedactedThinking], "/messages/1/content/1", "/messages/1/content/1/data"),
        (GEMINI, &[], "/contents/1/parts/2/thoughtSignature", "/contents/1/parts/2/thoughtSignature"),
    ];
    for (path, quirks, dropped, changed) in table {
        let mut model = Model::with(None, quirks);
        let kept = after_reasoned_call(&mut model, path);
        let renamed = serde_json::from_str(&kept.to_string().replace(":\"call_", ":\"own_")).unwrap();
        for kept in [kept, renamed] {
            assert_eq!(model.refusals(path, &kept), "", "{dropped}");
            let (mut without, mut other) = (kept.clone(), kept);
            remove(&mut without, dropped);
            *other.pointer_mut(changed).unwrap() = "other".into();
            assert_ne!(model.refusals(path, &without), "", "{dropped}");
            assert_ne!(model.refusals(path, &other), "", "{changed}");
        }
    }
}

#[test]
fn thinking_must_stay_first_unless_it_is_turned_off() {
    let mut model = Model::new();
    let mut moved = after_reasoned_call(&mut model, MESSAGES);
    moved["messages"][1]["content"].as_array_mut().unwrap().swap(0, 1);
    assert!(model.refusals(MESSAGES, &moved).contains("cannot be modified"));

    let mut body = sound(MESSAGES);
    body["thinking"] = json!({ "type": "adaptive" });
    let call = model.ask(MESSAGES, &body, vec![call("find", "{}")])["content"][1].clone();
    body["messages"][2]["content"][0]["tool_use_id"] = call["id"].clone();
    body["messages"][1]["content"][1] = call;
    assert!(model.refusals(MESSAGES, &body).contains("cannot be modified"));
    remove(&mut body, "/thinking");
    assert_eq!(model.refusals(MESSAGES, &body), "");
}

#[test]
fn what_an_api_has_no_form_for_is_reported_once() {
    let mut model = Model::with(None, &[ModelQuirk::Phases, ModelQuirk::Crlf]);
    for expected in [3, 0] {
        assert!(!model.ask(CHAT, &sound(CHAT), reasoned_call()).to_string().contains(THOUGHT));
        assert_eq!(model.0.newly_left_out().len(), expected);
    }
}

#[test]
fn a_response_goes_on_from_a_stored_one_or_from_a_conversation() {
    let mut model = Model::with(Some(1000), &[]);
    let call = ToolCall::new(Tool { kind: ToolKind::FreeForm, ..Tool::default() }, r#"{"input": "ls"}"#.to_owned());
    let output = json!({ "type": "custom_tool_call_output", "call_id": call.id, "output": "a" });
    let api = api_at(RESPONSES).unwrap();
    let conversation = model.0.look_up(api, &Method::POST, "/v1/conversations", &json!({})).unwrap()["id"].clone();
    let mut ask = |store| {
        let body = json!({ "input": "go ".repeat(400), "store": store, "conversation": conversation });
        model.ask(RESPONSES, &body, vec![Block::Call(call.clone())])["id"].clone()
    };
    let (forgotten, stored) = (ask(false), ask(true));
    let after = |key: &str, id: &Value| json!({ "model": "m", key: id, "input": [output] });
    assert!(model.refusals(RESPONSES, &after("previous_response_id", &forgotten)).contains("one that was stored"));
    for body in [after("previous_response_id", &stored), after("conversation", &conversation)] {
        let Received { request, body, breaches, .. } = model.receive(RESPONSES, &body);
        assert!(breaches.is_empty() && body["input"][1]["input"] == "ls" && request.form.input_tokens > Some(300));
        assert_eq!(format!("resp_{}", request.previous_answer.unwrap()), stored);
    }
}

#[test]
fn a_tool_that_responses_defines_has_an_item_type_of_its_own() {
    let table = [
        ("apply_patch", json!({ "type": "delete_file", "path": "a" }), "apply_patch_call", "/operation/path"),
        ("shell", json!({ "commands": ["a"] }), "shell_call", "/action/commands/0"),
        ("local_shell", json!({ "action": { "command": ["a"] } }), "local_shell_call", "/action/command/0"),
        ("computer", json!({ "type": "type", "text": "a" }), "computer_call", "/actions/0/text"),
    ];
    for (name, arguments, kind, place) in table {
        let (mut model, body) = (Model::new(), json!({ "input": "go", "tools": [{ "type": name }] }));
        let call = ToolCall::new(model.receive(RESPONSES, &body).request.tools.remove(0), arguments.to_string());
        let item = model.ask(RESPONSES, &body, vec![Block::Call(call.clone())])["output"][0].clone();
        assert_eq!((&item["type"], item.pointer(place)), (&json!(kind), Some(&json!("a"))));
        let id_key = if name == "local_shell" { "id" } else { "call_id" };
        let next = json!({ "input": [item, { "type": format!("{kind}_output"), id_key: call.id, "output": "done" }] });
        let result = model.receive(RESPONSES, &next).request.messages.remove(1);
        assert_eq!((result.role, result.call_ids), (Role::Tool, vec![call.id]));
    }
}

#[test]
fn an_earlier_call_is_not_held_to_the_reasoning_of_a_later_one_that_is_like_it() {
    let blocks = vec![Block::Reasoning(THOUGHT.to_owned()), call("find", "{}")];
    let broken = StreamBreak { fault: StreamFault::End, at: Some(BreakPoint::Last) };
    let (mut model, mut body) = (Model::new(), sound(MESSAGES));
    body["messages"][1]["content"][1]["name"] = "find".into();
    let mut received = model.receive(MESSAGES, &body);
    model.respond(&mut received, true, &Reply::Broken(broken, Answer { blocks: blocks.clone(), finish: Finish::Stop }));
    assert_eq!(model.refusals(MESSAGES, &body), "");

    let (mut model, mut body) = (Model::with(None, &[ModelQuirk::ReasoningContent]), sound(CHAT));
    let message = model.ask(CHAT, &body, blocks)["choices"][0]["message"].clone();
    let result = json!({ "role": "tool", "tool_call_id": message["tool_calls"][0]["id"], "content": "found" });
    body["messages"].as_array_mut().unwrap().extend([message, result]);
    assert_eq!(model.refusals(CHAT, &body), "");
}
