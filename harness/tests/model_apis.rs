//! What each model API refuses, and that it reads its own answers back.

use proof::contract::Finish;
use proof::protocol::model::{Form, Role, StoredResponses, Tool, ToolCall, ToolKind, Turn, api_at};
use serde_json::{Value, json};

const CHAT: &str = "/v1/chat/completions";
const RESPONSES: &str = "/v1/responses";
const MESSAGES: &str = "/v1/messages";
const GEMINI: &str = "/v1beta/models/m:generateContent";
const OLLAMA: &str = "/api/chat";

/// A sound request, in which the model has called `find` and got its result.
fn sound(path: &str) -> Value {
    let schema = json!({ "type": "object", "properties": { "by": { "type": "string" } } });
    let (ask, function) = (json!({ "role": "user", "content": "go" }), json!({ "name": "find", "parameters": schema }));
    let tools = json!([{ "type": "function", "function": function }]);
    let chat = |arguments: Value| {
        let call = json!({ "role": "assistant", "tool_calls": [{ "id": "c", "function": { "name": "find", "arguments": arguments } }] });
        json!({ "tools": tools, "messages": [ask, call, { "role": "tool", "tool_call_id": "c", "content": "found" }] })
    };
    match path {
        CHAT => chat(json!("{}")),
        OLLAMA => chat(json!({})),
        RESPONSES => json!({
            "tools": [{ "type": "function", "name": "find", "parameters": schema }],
            "input": [ask, { "type": "function_call", "call_id": "c", "arguments": "{}" }, { "type": "function_call_output", "call_id": "c", "output": "found" }],
        }),
        MESSAGES => json!({
            "tools": [{ "name": "find", "input_schema": schema }, { "name": "other", "input_schema": schema }],
            "messages": [
                ask,
                { "role": "assistant", "content": [{ "type": "text", "text": "Well." }, { "type": "tool_use", "id": "c", "input": {} }] },
                { "role": "user", "content": [{ "type": "tool_result", "tool_use_id": "c", "content": "found" }] },
            ],
        }),
        _ => json!({
            "tools": [{ "function_declarations": [function, { "name": "other" }] }],
            "contents": [
                { "role": "user", "parts": [{ "text": "go" }] },
                { "role": "model", "parts": [{ "functionCall": { "id": "c", "name": "find", "args": {} }, "thoughtSignature": "AA==" }] },
                { "role": "user", "parts": [{ "functionResponse": { "id": "c", "name": "find", "response": { "output": "found" } } }] },
            ],
        }),
    }
}

#[test]
fn each_api_reads_a_sound_request_and_finds_no_breach() {
    for path in [CHAT, RESPONSES, MESSAGES, GEMINI, OLLAMA] {
        let (api, body) = (api_at(path).unwrap(), sound(path));
        assert_eq!(format!("{:?}", api.breaches(&body)), "[]", "{path}");
        let request = api.read(path, &body);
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
        (CHAT, "/tools/0/function/name", json!("a".repeat(65)), "at most 64", true),
        (CHAT, "/tools", json!([]), "empty list of tools", true),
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
        (RESPONSES, "/input/0", json!({ "id": "msg_abr0", "role": "assistant" }), "required `reasoning`", true),
        (RESPONSES, "/input", json!([{ "id": "rs_ab" }, user]), "required following", true),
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
        let breaches = api_at(path).unwrap().breaches(&body);
        let is_found =
            breaches.iter().any(|breach| breach.rule.contains(words) && breach.is_always_refused == is_always_refused);
        assert!(is_found, "{path} {place}: {breaches:?}");
    }
}

#[test]
fn each_api_spells_a_truncated_answer_its_own_way() {
    let spellings = [
        (CHAT, "\"length\""),
        (RESPONSES, "max_output_tokens"),
        (MESSAGES, "max_tokens"),
        (GEMINI, "MAX_TOKENS"),
        (OLLAMA, "\"length\""),
    ];
    for (path, spelling) in spellings {
        let api = api_at(path).unwrap();
        for (finish, is_there) in [(Finish::Length, true), (Finish::Stop, false)] {
            let (form, turn) = (Form::default(), Turn::Text("ab".to_owned(), finish));
            let answers = [api.answer(&form, &turn).to_string(), api.stream(&form, &turn).concat()];
            assert!(answers.iter().all(|answer| answer.contains(spelling) == is_there), "{answers:?}");
        }
    }
}

#[test]
fn a_response_goes_on_from_a_stored_one() {
    let (api, mut stored) = (api_at(RESPONSES).unwrap(), StoredResponses::default());
    let call = ToolCall::new(Tool { kind: ToolKind::FreeForm, ..Tool::default() }, r#"{"input": "ls"}"#.to_owned());
    let output = json!({ "type": "custom_tool_call_output", "call_id": call.id, "output": "a" });
    let (form, turn) = (Form { with_thinking: true, ..Form::default() }, Turn::Calls(vec![call]));
    let next = json!({ "previous_response_id": api.answer(&form, &turn)["id"], "input": [output] });
    stored.store(api, &json!({ "input": "go", "store": false }), &form, &turn, true);
    assert_eq!(stored.expand(api, &next).err().unwrap().code, Some("previous_response_not_found"));
    stored.store(api, &json!({ "input": "go" }), &form, &turn, true);
    let expanded = stored.expand(api, &next).unwrap().unwrap();
    assert!(expanded.continues_script && api.breaches(&expanded.body).is_empty());
    assert_eq!(expanded.body["input"][2]["input"], "ls");
}
