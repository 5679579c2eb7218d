//! What Chat Completions refuses.

use serde_json::Value;

use crate::protocol::model::breach::{Breach, Breaches};
use crate::protocol::model::issued::Issued;
use crate::protocol::model::json::{items, text};
use crate::protocol::model::openai;

pub const TEXT_ARGUMENTS: &str = "a call's arguments must be a text";
const MAX_TOOLS: usize = 128;
/// The API takes longer names today, but its reference and many servers do not.
const DOCUMENTED_NAME_CHARS: usize = 64;
const EMPTY: Option<&str> = Some("empty_array");
const NOT_AT_TOP: [&str; 6] = ["oneOf", "anyOf", "allOf", "enum", "const", "not"];
const ROLES: [&str; 6] = ["system", "developer", "user", "assistant", "tool", "function"];

pub fn breaches(body: &Value) -> Vec<Breach> {
    let (mut breaches, messages) = (Breaches::default(), items(&body["messages"]));
    check_tools(&body["tools"], &mut breaches);
    let has_tools = !body["tools"].is_null() || messages.iter().any(|message| !message["tools"].is_null());
    let rule = "`tool_choice` is only allowed beside `tools`";
    breaches.require(has_tools || body["tool_choice"].is_null(), rule, format_args!("tool_choice"));
    breaches.require_coded(!messages.is_empty(), "there must be a message", EMPTY, format_args!("messages"));
    for (index, message) in messages.iter().enumerate() {
        check_content(message, index, &mut breaches);
        check_calls(message, index, &mut breaches);
        breaches.advise_role(&message["role"], &ROLES, format_args!("messages[{index}].role"));
    }
    check_pairs(messages, &mut breaches);
    breaches.advise_model(body);
    breaches.0
}

/// In the dialects that sign or demand it, reasoning must come back with each call since the user last spoke.
pub fn check_reasoning(body: &Value, issued: &Issued, breaches: &mut Breaches) {
    if !issued.is_anything_demanded {
        return;
    }
    let messages = items(&body["messages"]);
    let latest = messages.iter().rposition(|message| message["role"] == "assistant");
    let is_prompt = |index: &usize| messages[*index]["role"] == "user" && messages[index - 1]["role"] != "tool";
    let last_prompt = (1..messages.len()).rfind(is_prompt).unwrap_or(0);
    for (index, message) in messages.iter().enumerate().skip(last_prompt) {
        let call = &message["tool_calls"][0];
        let returned = [&message["reasoning_content"], &message["reasoning_details"], &call["extra_content"]];
        let arguments = || match &call["function"]["arguments"] {
            // An earlier call that is like the latest may have had no reasoning.
            _ if Some(index) != latest => None,
            Value::String(arguments) => Some(serde_json::from_str(arguments).unwrap_or_default()),
            object => Some(object.clone()),
        };
        let name = text(&call["function"]["name"]);
        if call.is_object()
            && issued.has_lost(text(&call["id"]), name, arguments, |signatures| {
                signatures.values.iter().all(|value| returned.contains(&value))
            })
        {
            // DeepSeek's words come first, as clients go by them.
            let rule = "The `reasoning_content` in the thinking mode must be passed back to the API. So must \
                        `reasoning_details` and a call's `thought_signature`, unchanged";
            breaches.require(false, rule, format_args!("messages[{index}]"));
        }
    }
}

fn check_tools(tools: &Value, breaches: &mut Breaches) {
    let Some(tools) = tools.as_array() else { return };
    breaches.advise(!tools.is_empty(), "an empty list of tools must be left out", format_args!("tools"));
    let too_many = Some("array_above_max_length");
    breaches.require_coded(tools.len() <= MAX_TOOLS, "there may be at most 128 tools", too_many, format_args!("tools"));
    for (index, tool) in tools.iter().enumerate() {
        let kind = text(&tool["type"]);
        breaches.advise_tool(
            ["function", "custom"].contains(&kind) && tool[kind].is_object(),
            format_args!("tools[{index}]"),
        );
    }
    for (index, function) in tools.iter().enumerate().filter_map(|(index, tool)| Some((index, tool.get("function")?))) {
        let (path, name) = (format!("tools[{index}].function"), text(&function["name"]));
        openai::check_function(function, &path, breaches);
        let rule = "a tool's name should have at most 64 characters";
        breaches.advise(name.len() <= DOCUMENTED_NAME_CHARS, rule, format_args!("{path}.name ({name})"));
        let Some(top) = function["parameters"].as_object().filter(|top| !top.is_empty()) else { continue };
        let is_plain = top.get("type").is_some_and(|kind| kind == "object")
            && !NOT_AT_TOP.iter().any(|key| top.contains_key(*key));
        let rule = "a schema must have `type: object` at its top, and no oneOf, anyOf, allOf, enum, const or not there";
        breaches.advise(is_plain, rule, format_args!("{path} ({name}): parameters"));
    }
}

fn check_content(message: &Value, index: usize, breaches: &mut Breaches) {
    let needs_none = || {
        let others = ["tool_calls", "function_call", "refusal", "audio", "tools"];
        others.iter().any(|key| !message[key].is_null()) || message["role"] == "function"
    };
    let has_content = match &message["content"] {
        Value::String(_) => true,
        Value::Array(parts) => (!parts.is_empty() || needs_none()) && parts.iter().all(Value::is_object),
        Value::Null => needs_none(),
        _ => false,
    };
    let rule = "content must be a text or a list of parts that is not empty";
    breaches.require(has_content, rule, format_args!("messages[{index}].content"));
    let is_empty_list = has_content && message["content"].as_array().is_some_and(Vec::is_empty);
    breaches.advise(!is_empty_list, rule, format_args!("messages[{index}].content"));
    for (place, part) in items(&message["content"]).iter().enumerate() {
        let (kind, path) = (text(&part["type"]), format_args!("messages[{index}].content[{place}]"));
        let is_misplaced = kind == "image_url" && message["role"] == "tool";
        breaches.require_coded(!is_misplaced, "a `tool` message can hold only text", Some("invalid_value"), path);
        let is_known = match kind {
            "text" => part[kind].is_string(),
            "refusal" => part[kind].is_string() && message["role"] == "assistant",
            "image_url" | "input_audio" | "file" => part[kind].is_object() && message["role"] == "user",
            _ => false,
        };
        breaches.advise_part(is_known || is_misplaced, path);
        if kind == "image_url" && is_known {
            breaches.advise_image_url(text(&part[kind]["url"]), path);
        }
    }
}

fn check_calls(message: &Value, index: usize, breaches: &mut Breaches) {
    let Some(calls) = message["tool_calls"].as_array() else { return };
    let rule = "an empty list of calls must be left out";
    breaches.require_coded(!calls.is_empty(), rule, EMPTY, format_args!("messages[{index}].tool_calls"));
    for (place, call) in calls.iter().enumerate() {
        openai::check_call_id(text(&call["id"]), format_args!("messages[{index}].tool_calls[{place}].id"), breaches);
        breaches.require(
            call["function"].get("arguments").is_none_or(Value::is_string),
            TEXT_ARGUMENTS,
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
