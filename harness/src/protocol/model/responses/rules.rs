//! What Responses refuses.

use std::collections::HashSet;

use serde_json::Value;

use super::seal;
use crate::protocol::model::breach::{Breach, Breaches};
use crate::protocol::model::issued::Issued;
use crate::protocol::model::json::{items, text};
use crate::protocol::model::openai;

const ROLES: [&str; 4] = ["system", "developer", "user", "assistant"];

pub fn breaches(body: &Value) -> Vec<Breach> {
    let mut breaches = Breaches::default();
    for (index, tool) in items(&body["tools"]).iter().enumerate() {
        let inner = items(&tool["tools"]).iter().enumerate().map(|(place, inner)| (format!(".tools[{place}]"), inner));
        for (path, tool) in inner.chain([(String::new(), tool)]) {
            let has_shape = tool["type"].is_string() && tool.get("inputSchema").is_none();
            breaches.advise_tool(has_shape, format_args!("tools[{index}]{path}"));
            if tool["type"] == "function" {
                openai::check_function(tool, &format!("tools[{index}]{path}"), &mut breaches);
            }
        }
    }
    // The rest of a conversation that was not begun here is unknown.
    if body["conversation"].is_null() {
        check_pairs(items(&body["input"]), &mut breaches);
    }
    items(&body["input"]).iter().enumerate().for_each(|(index, item)| check_shape(item, index, &mut breaches));
    if body["prompt"].is_null() {
        breaches.advise_model(body);
    }
    breaches.0
}

pub fn check_reasoning(body: &Value, issued: &Issued, breaches: &mut Breaches) {
    let (input, is_stored) = (items(&body["input"]), body["store"] != false);
    let ids: HashSet<&str> = input.iter().map(|item| text(&item["id"])).collect();
    let reasoned = |id, index| seal::answer_id(id, index).and_then(|id| issued.reasoned_answers.get_key_value(id));
    for (index, item) in input.iter().enumerate() {
        let (id, path) = (text(&item["id"]), format_args!("input[{index}]"));
        if let Some((answer, _)) = reasoned(id, 1).filter(|_| is_stored) {
            let rule = "an item was provided without its required `reasoning` item";
            breaches.require(ids.contains(seal::item_id("rs", answer, 0).as_str()), rule, path);
        }
        if item["type"] != "reasoning" {
            continue;
        }
        match item["encrypted_content"].as_str() {
            Some(content) => {
                let own = [id, seal::item_of(content)].into_iter().find(|id| reasoned(id, 0).is_some());
                let is_intact = own.is_none_or(|id| content == seal::encrypted(id));
                let rule = "a `reasoning` item's `encrypted_content` must come back whole and unchanged";
                breaches.require_coded(is_intact, rule, Some("invalid_encrypted_content"), path);
            }
            None if !is_stored && !id.is_empty() => {
                let rule = "with `store: false`, a `reasoning` item needs its `encrypted_content`";
                breaches.0.push(Breach::item_not_found(rule, path.to_string(), id));
            }
            None => {}
        }
        let needs_next = is_stored && !id.is_empty() && reasoned(id, 0).is_none_or(|(_, was_followed)| *was_followed);
        let is_followed = input.get(index + 1).is_some_and(|next| next["role"] != "user");
        let rule = "a `reasoning` item was provided without its required following item";
        breaches.require(is_followed || !needs_next, rule, path);
    }
}

fn check_shape(item: &Value, index: usize, breaches: &mut Breaches) {
    let is_message = item["type"] == "message" || item["type"].is_null();
    if is_message {
        breaches.advise_role(&item["role"], &ROLES, format_args!("input[{index}].role"));
    }
    let key = match text(&item["type"]) {
        "function_call_output" | "custom_tool_call_output" => "output",
        _ if is_message => "content",
        _ => return,
    };
    for (place, part) in items(&item[key]).iter().enumerate() {
        let path = format_args!("input[{index}].{key}[{place}]");
        let is_known = match (text(&part["type"]), item["role"] == "assistant") {
            ("input_text", false) | ("output_text", true) => part["text"].is_string(),
            ("input_image", false) => part["image_url"].is_string() || part["file_id"].is_string(),
            ("input_file" | "input_audio", false) | ("refusal", true) => true,
            _ => false,
        };
        breaches.advise_part(is_known, path);
        if let Some(url) = part["image_url"].as_str() {
            breaches.advise_image_url(url, path);
        }
    }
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
            !is_call(item) || outputs.contains(id) || item["status"] == "incomplete",
            "no tool output found for a call",
            format_args!("input[{index}]"),
        );
        breaches.require(
            !is_output(item) || calls.contains(id),
            "no tool call found for an output",
            format_args!("input[{index}]"),
        );
        openai::check_call_id(id, format_args!("input[{index}].call_id"), breaches);
        let is_text = !is_output(item) || item["output"].is_string() || item["output"].is_array();
        breaches.require(is_text, "an output must be a text or a list of parts", format_args!("input[{index}].output"));
    }
}
