//! How each API reads a request, and what it refuses.

use proof::protocol::model::Role;

use super::*;

const PNG: &str = "iVBORw0KGgoAAAANSUhEUg==";

fn image(base64: &str) -> Value {
    json!([{ "type": "image_url", "image_url": { "url": format!("data:image/png;base64,{base64}") } }])
}

fn cached(blocks: usize) -> Value {
    vec![json!({ "type": "text", "text": "a", "cache_control": { "type": "ephemeral" } }); blocks].into()
}

#[test]
fn each_api_reads_a_sound_request_and_finds_no_breach() {
    for path in PATHS {
        let Received { request, breaches, .. } = Model::new().receive(path, &sound(path));
        assert_eq!(format!("{breaches:?}"), "[]", "{path}");
        let roles: Vec<Role> = request.messages.iter().map(|message| message.role).collect();
        assert_eq!(roles, [Role::User, Role::Assistant, Role::Tool], "{path}");
        assert!(request.messages[2].text.contains("found") && request.messages[2].call_ids == ["c"], "{path}");
        assert_eq!(
            (request.tools[0].name.as_str(), &request.tools[0].schema["type"]),
            ("find", &json!("object")),
            "{path}"
        );
    }
}

#[test]
fn each_rule_is_broken_by_one_edit() {
    let user = json!({ "role": "user", "content": "more" });
    let many: Value = vec![json!({ "function": { "name": "a" } }); 129].into();
    // The API, the place to edit, its new value, words of the rule, and whether it is always enforced.
    let table = [
        (CHAT, "/tools/0/function/name", json!("a.b"), "only letters", true),
        (CHAT, "/tools/0/function/name", json!("a".repeat(65)), "at most 64", false),
        (CHAT, "/tools/0/function/name", json!("a".repeat(129)), "at most 128", true),
        (CHAT, "/tools/0", json!({ "name": "find", "inputSchema": {} }), "own shape", false),
        (CHAT, "/model", Value::Null, "name its model", false),
        (CHAT, "/messages/0/role", json!("bot"), "a role must", false),
        (CHAT, "/messages/0/content", json!([{ "type": "image", "data": PNG }]), "a part must", false),
        (CHAT, "/messages/0/content", image("None"), "base64 of a picture", false),
        (CHAT, "/messages/2/content", image(PNG), "only text", true),
        (CHAT, "", json!({ "messages": [user], "tool_choice": "auto" }), "beside `tools`", true),
        (CHAT, "/tools", json!([]), "empty list of tools", false),
        (CHAT, "/tools", many, "at most 128", true),
        (CHAT, "/messages", json!([]), "must be a message", true),
        (CHAT, "/messages/0/content", json!([]), "not empty", true),
        (CHAT, "/messages/2/content", json!({ "a": 1 }), "must be a text", true),
        (CHAT, "/messages/2", user.clone(), "followed by tool messages", true),
        (CHAT, "/messages/1", user.clone(), "must answer a call", true),
        (CHAT, "/messages/1/tool_calls", json!([]), "empty list of calls", true),
        (CHAT, "/messages/1/tool_calls/0/id", json!("c".repeat(65)), "id may have", true),
        (CHAT, "/messages/1/tool_calls/0/function/arguments", json!({}), "arguments must be a text", true),
        (CHAT, "/tools/0/function/parameters/type", json!("string"), "at its top", false),
        (CHAT, "/tools/0/function/parameters", json!({ "type": "object" }), "must have `properties`", false),
        (
            CHAT,
            "/tools/0/function/parameters/properties/by",
            json!({ "anyOf": [{ "type": "array" }] }),
            "must have `items`",
            false,
        ),
        (CHAT, "/tools/0/function/parameters/properties/by", json!({ "$ref": "#/$defs/Id" }), "must lead to", false),
        (CHAT, "/tools/0/function/parameters/properties/by", json!({ "type": "str" }), "types of JSON Schema", false),
        (CHAT, "/tools/0/function/parameters/properties/by", json!({ "required": true }), "list of names", false),
        (
            CHAT,
            "/tools/0/function",
            json!({ "name": "a", "strict": true, "parameters": { "type": "object", "properties": {} } }),
            "with `strict`",
            false,
        ),
        (RESPONSES, "/tools/0/name", json!("a".repeat(129)), "at most 128", true),
        (RESPONSES, "/input/2", user.clone(), "no tool output", true),
        (RESPONSES, "/input/1", user.clone(), "no tool call", true),
        (RESPONSES, "/input/2/output", json!({}), "must be a text", true),
        (RESPONSES, "/input/0", json!({ "id": "msg_unknown" }), "item that was stored", true),
        (RESPONSES, "/input/0/content", json!([{ "type": "text", "text": "a" }]), "a part must", false),
        (RESPONSES, "", json!({ "store": false, "input": [{ "type": "reasoning", "id": "rs_a" }] }), "needs its", true),
        (RESPONSES, "/input", json!([{ "type": "reasoning", "id": "rs_ab" }, user]), "required following", true),
        (MESSAGES, "/tools/0/name", json!("a b"), "only letters", true),
        (MESSAGES, "/tools/1/name", json!("find"), "unique", true),
        (MESSAGES, "/messages/2", user.clone(), "at the start of the next", true),
        (
            MESSAGES,
            "/messages/2/content",
            json!([{ "type": "text", "text": "a" }, { "type": "tool_result", "tool_use_id": "c" }]),
            "at the start",
            true,
        ),
        (MESSAGES, "/messages/1", user.clone(), "must answer a `tool_use`", true),
        (MESSAGES, "/messages/0/content", json!(""), "non-empty content", true),
        (MESSAGES, "/messages/1/content/0/text", json!(""), "block must be non-empty", true),
        (
            MESSAGES,
            "/messages/1/content/0",
            json!({ "type": "thinking", "thinking": "a", "signature": "" }),
            "unchanged",
            true,
        ),
        (MESSAGES, "/messages/1/content/1/input", json!("{}"), "must be an object", true),
        (MESSAGES, "/tools/0/input_schema", json!({ "type": "object", "anyOf": [] }), "at its top", false),
        (MESSAGES, "/tools/0/input_schema/properties", json!({ "a[]": {} }), "property's name", false),
        (MESSAGES, "/messages/1/content/0/text", json!("\n "), "white space", true),
        (
            MESSAGES,
            "/messages/1/content/0",
            json!({ "type": "tool_use", "id": "c", "input": {} }),
            "ids must be unique",
            true,
        ),
        (
            MESSAGES,
            "/messages/1/content/0",
            json!({ "type": "text", "text": "a", "parsed_output": null }),
            "extra inputs",
            true,
        ),
        (MESSAGES, "/messages/0/content", cached(5), "at most 4", true),
        (MESSAGES, "/messages/2/content/0/content", json!([{ "type": "image", "data": PNG }]), "a part must", false),
        (MESSAGES, "/tools/0", json!({ "name": "find", "inputSchema": {} }), "own shape", false),
        (MESSAGES, "/max_tokens", Value::Null, "max_tokens", false),
        (GEMINI, "/contents/0/role", json!("assistant"), "a role must", false),
        (GEMINI, "/contents/0/parts/0", json!({ "type": "image", "data": PNG }), "a part must", false),
        (OLLAMA, "/messages/0", json!({ "role": "user", "images": ["data:image/png;base64,"] }), "of a picture", false),
        (GEMINI, "/tools/0/function_declarations/0/name", json!("1a"), "must start with", true),
        (GEMINI, "/tools/0/function_declarations/1/name", json!("find"), "unique", true),
        (GEMINI, "/contents/0/parts", json!([]), "must have parts", true),
        (GEMINI, "/contents/0/role", json!("model"), "must come after a user", true),
        (GEMINI, "/contents/2/parts/0", json!({ "text": "a" }), "one function response for each", true),
        (GEMINI, "/contents/1/parts/0", json!({ "text": "a" }), "right after a function call", true),
        (GEMINI, "/contents/1/parts/0/thoughtSignature", Value::Null, "thoughtSignature", false),
        (GEMINI, "/tools/0/function_declarations/0/parameters/properties/by", json!({ "const": 1 }), "takes no", false),
        (OLLAMA, "/messages/1/tool_calls/0/function/arguments", json!("{}"), "must be an object", true),
    ];
    for (path, place, value, words, is_always_refused) in table {
        let mut body = sound(path);
        *body.pointer_mut(place).unwrap() = value;
        let breaches = Model::new().receive(path, &body).breaches;
        let is_found =
            breaches.iter().any(|breach| breach.rule.contains(words) && breach.is_always_refused == is_always_refused);
        assert!(is_found, "{path} {place}: {breaches:?}");
    }
}

#[test]
fn unusual_requests_that_the_real_apis_take_break_no_rule() {
    let table = [
        (CHAT, "/messages/0/content", image(PNG)),
        (CHAT, "/messages/0", json!({ "role": "function", "name": "find", "content": null })),
        (RESPONSES, "/input/0", json!({ "id": "msg_abr0", "role": "assistant", "content": "a" })),
        (MESSAGES, "/tools/1", json!({ "type": "browser_toolset_20260801" })),
        (MESSAGES, "/messages/0/content", cached(4)),
        (GEMINI, "/contents", json!({ "parts": { "text": "a" } })),
    ];
    for (path, place, value) in table {
        let mut body = sound(path);
        *body.pointer_mut(place).unwrap() = value;
        let received = Model::new().receive(path, &body);
        assert!(
            received.breaches.is_empty() && !received.request.messages.is_empty(),
            "{place}: {:?}",
            received.breaches
        );
    }
}

#[test]
fn each_api_limits_and_forces_calls_in_its_own_words() {
    let choice = |choice: Value| json!({ "tool_choice": choice });
    let calling = |config: Value| json!({ "toolConfig": { "functionCallingConfig": config } });
    let named = json!({ "type": "function", "function": { "name": "find" } });
    // The callable tools, whether a call is forced, and whether there may be only one.
    let table = [
        (CHAT, choice(json!("auto")), None, false, false),
        (CHAT, choice(json!("none")), Some(""), false, false),
        (CHAT, choice(json!("required")), None, true, false),
        (CHAT, choice(named.clone()), Some("find"), true, true),
        (
            CHAT,
            choice(json!({ "type": "allowed_tools", "allowed_tools": { "mode": "auto", "tools": [named] } })),
            Some("find"),
            false,
            false,
        ),
        (CHAT, json!({ "function_call": { "name": "find" } }), Some("find"), true, false),
        (CHAT, json!({ "parallel_tool_calls": false }), None, false, true),
        (RESPONSES, choice(json!({ "type": "function", "name": "find" })), Some("find"), true, true),
        (
            RESPONSES,
            choice(json!({ "type": "allowed_tools", "mode": "required", "tools": [{ "type": "shell" }] })),
            Some("shell"),
            true,
            false,
        ),
        (MESSAGES, choice(json!({ "type": "none" })), Some(""), false, false),
        (MESSAGES, choice(json!({ "type": "any", "disable_parallel_tool_use": true })), None, true, true),
        (MESSAGES, choice(json!({ "type": "tool", "name": "find" })), Some("find"), true, false),
        (GEMINI, calling(json!({ "mode": "NONE", "allowedFunctionNames": ["find"] })), Some(""), false, false),
        (GEMINI, calling(json!({ "mode": "any", "allowed_function_names": ["find"] })), Some("find"), true, false),
        (GEMINI, calling(json!({ "mode": "VALIDATED" })), None, false, false),
        (OLLAMA, choice(json!("required")), None, false, false),
    ];
    for (path, body, callable, must_call, is_one_at_a_time) in table {
        let choice = Model::new().receive(path, &body).request.choice;
        let names = choice.callable.map(|names| names.join(" "));
        assert_eq!(
            (names.as_deref(), choice.must_call, choice.is_one_at_a_time),
            (callable, must_call, is_one_at_a_time),
            "{body}"
        );
    }
}

#[test]
fn a_request_over_the_window_gets_the_apis_own_error_and_usage_counts_bytes() {
    let words = [
        "maximum context length is 20 tokens. However, your messages resulted in",
        "Your input exceeds the context window of this model",
        "tokens > 20 maximum",
        "exceeds the maximum number of tokens allowed (20)",
        "exceeds the context length",
    ];
    for (path, words) in PATHS.into_iter().zip(words) {
        let mut body = sound(path);
        body["truncate"] = false.into();
        let received = Model::with(Some(20), &[]).receive(path, &body);
        assert!(received.breaches.is_empty() && received.overflow.unwrap().message.contains(words), "{path}");
        let tokens = body.to_string().len().div_ceil(4) as u64;
        let mut model = Model::with(Some(tokens), &[]);
        assert!(model.receive(path, &body).overflow.is_none());
        assert!(model.ask(path, &body, Vec::new()).to_string().contains(&format!(":{tokens},")), "{path}");
    }
    let mut model = Model::with(Some(20), &[]);
    assert!(model.receive(OLLAMA, &sound(OLLAMA)).overflow.is_none());
    assert_eq!(model.0.newly_left_out()[0].what, "the error of a full context");
}
