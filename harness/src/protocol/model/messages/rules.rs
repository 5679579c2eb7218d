//! What Messages refuses.

use std::collections::HashSet;
use std::fmt::Arguments;

use serde_json::Value;

use crate::protocol::model::breach::{Breach, Breaches};
use crate::protocol::model::json::{is_name, items, text};
use crate::protocol::model::schema;

const MAX_CACHE_CONTROLS: usize = 4;
const MEDIA_TYPES: [&str; 4] = ["image/jpeg", "image/png", "image/gif", "image/webp"];
/// Beside the calls and results of hosted tools, and the types in `fields_of`.
const RARE_BLOCKS: [&str; 10] = [
    "document",
    "search_result",
    "tool_reference",
    "browser_state",
    "container_upload",
    "compaction",
    "tool_addition",
    "tool_removal",
    "mcp_tool_listing",
    "fallback",
];

pub fn breaches(body: &Value) -> Vec<Breach> {
    let (mut breaches, messages) = (Breaches::default(), items(&body["messages"]));
    check_tools(items(&body["tools"]), &mut breaches);
    breaches.require(!messages.is_empty(), "there must be a message", format_args!("messages"));
    check_content(messages, &mut breaches);
    check_pairs(messages, &mut breaches);
    let blocks = messages.iter().flat_map(|message| items(&message["content"]));
    let cacheable = items(&body["tools"]).iter().chain(items(&body["system"])).chain(blocks);
    let is_within = cacheable.filter(|block| block["cache_control"].is_object()).count() <= MAX_CACHE_CONTROLS;
    breaches.require(is_within, "at most 4 blocks may have `cache_control`", format_args!("messages"));
    breaches.advise_model(body);
    breaches.advise(body["max_tokens"].is_u64(), "a request must have `max_tokens`", format_args!("max_tokens"));
    breaches.0
}

fn check_tools(tools: &[Value], breaches: &mut Breaches) {
    let mut names = HashSet::new();
    // A toolset has no name.
    for (index, tool) in tools.iter().enumerate().filter(|(_, tool)| !text(&tool["type"]).contains("_toolset")) {
        let name = text(&tool["name"]);
        let rule = "a tool's name may have only letters, digits, `_` and `-`, up to 128";
        breaches.require(is_name(name, "-", 128), rule, format_args!("tools.{index}.custom.name ({name})"));
        breaches.require(names.insert(name), "tool names must be unique", format_args!("tools.{index} ({name})"));
        let is_vendor_defined = !["", "custom", "function"].contains(&text(&tool["type"]));
        breaches
            .advise_tool(is_vendor_defined || tool["input_schema"].is_object(), format_args!("tools.{index} ({name})"));
        let Some(top) = tool.get("input_schema") else { continue };
        let path = format!("tools.{index} ({name}): input_schema");
        let is_plain = top["type"] == "object" && ["oneOf", "allOf", "anyOf"].iter().all(|key| top.get(key).is_none());
        breaches.advise(
            is_plain,
            "a schema must have `type: object` at its top, and no oneOf, allOf or anyOf there",
            format_args!("{path}"),
        );
        for key in top["properties"].as_object().into_iter().flat_map(|properties| properties.keys()) {
            let rule = "a property's name may have only letters, digits, `_`, `.` and `-`, up to 64";
            breaches.advise(is_name(key, ".-", 64), rule, format_args!("{path}.properties.{key}"));
        }
        schema::check_soundness(top, &path, breaches);
        schema::walk(top, &path, &mut |schema, path| {
            breaches.advise(
                !schema["items"].is_array(),
                "in JSON Schema 2020-12, `items` is one schema",
                format_args!("{path}"),
            );
        });
    }
}

fn check_content(messages: &[Value], breaches: &mut Breaches) {
    let mut call_ids = HashSet::new();
    for (index, message) in messages.iter().enumerate() {
        let content = &message["content"];
        let may_be_empty = index + 1 == messages.len() && message["role"] == "assistant" || message["role"] == "system";
        let is_filled = !text(content).trim().is_empty() || !items(content).is_empty();
        let rule = "a message must have non-empty content";
        breaches.require(is_filled || may_be_empty, rule, format_args!("messages.{index}"));
        breaches.advise_role(&message["role"], &["user", "assistant", "system"], format_args!("messages.{index}.role"));
        for (place, block) in items(content).iter().enumerate() {
            let (kind, path) = (text(&block["type"]), format_args!("messages.{index}.content.{place}"));
            let rules = [
                (
                    "a text block must be non-empty, and more than white space",
                    kind != "text" || !text(&block["text"]).trim().is_empty(),
                ),
                ("a call's `input` must be an object", kind != "tool_use" || block["input"].is_object()),
                ("`tool_use` ids must be unique", kind != "tool_use" || call_ids.insert(text(&block["id"]))),
                (
                    "a result's content must be a text or a list of blocks",
                    kind != "tool_result" || !block["content"].is_object(),
                ),
            ];
            rules.into_iter().for_each(|(rule, holds)| breaches.require(holds, rule, path));
            check_shape(block, path, breaches);
            for (inner, block) in items(&block["content"]).iter().enumerate().filter(|_| kind == "tool_result") {
                check_shape(block, format_args!("{path}.content.{inner}"), breaches);
            }
        }
    }
}

/// Beside `type` and `cache_control`, with those of the betas.
fn fields_of(kind: &str) -> Option<&'static [&'static str]> {
    Some(match kind {
        "text" => &["text", "citations"],
        "image" => &["source", "transformations"],
        "tool_use" => &["id", "name", "input", "caller", "toolset_name"],
        "tool_result" => &["tool_use_id", "content", "is_error", "status", "toolset_name", "cache_reference"],
        "thinking" => &["thinking", "signature"],
        "redacted_thinking" => &["data"],
        _ => return None,
    })
}

fn check_shape(block: &Value, path: Arguments, breaches: &mut Breaches) {
    let (kind, source) = (text(&block["type"]), &block["source"]);
    let Some(fields) = fields_of(kind).filter(|_| kind != "image" || source.is_object()) else {
        let is_hosted = kind.ends_with("_tool_use") || kind.ends_with("_tool_result");
        return breaches.advise_part(is_hosted || RARE_BLOCKS.contains(&kind), path);
    };
    let is_known = |key: &str| ["type", "cache_control"].contains(&key) || fields.contains(&key);
    for key in block.as_object().into_iter().flat_map(|block| block.keys()).filter(|key| !is_known(key)) {
        // Anything but a plain name may be content, which evidence must not hold.
        let shown = if is_name(key, "", 32) { key } else { "…" };
        let rule = "extra inputs are not permitted: a block may have only the fields of its type";
        breaches.require(false, rule, format_args!("{path}.{shown}"));
    }
    if source["type"] == "base64" {
        breaches.advise_image(text(&source["data"]), path);
        let is_taken = MEDIA_TYPES.contains(&text(&source["media_type"]));
        breaches.advise(is_taken, "an image's `media_type` must be that of JPEG, PNG, GIF or WebP", path);
    }
}

/// The API joins messages of one role that follow each other, so blocks are taken as one sequence.
fn check_pairs(messages: &[Value], breaches: &mut Breaches) {
    const UNANSWERED: &str = "each `tool_use` must have its `tool_result` at the start of the next message";
    let (mut caller, mut unanswered, mut was_assistant) = (0, Vec::new(), false);
    for (index, message) in messages.iter().enumerate().filter(|(_, message)| message["role"] != "system") {
        let is_assistant = message["role"] == "assistant";
        let blocks = message["content"].as_array().map_or(std::slice::from_ref(&message["content"]), Vec::as_slice);
        for (place, block) in blocks.iter().enumerate() {
            if block["type"] == "tool_result" {
                let call =
                    unanswered.iter().position(|id| *id == &block["tool_use_id"]).map(|call| unanswered.remove(call));
                let rule = "a `tool_result` must answer a `tool_use` of the message before it, once";
                breaches.require(call.is_some(), rule, format_args!("messages.{index}.content.{place}"));
            } else if !(is_assistant && was_assistant) {
                breaches.require(
                    std::mem::take(&mut unanswered).is_empty(),
                    UNANSWERED,
                    format_args!("messages.{caller}"),
                );
            }
            if block["type"] == "tool_use" {
                caller = index;
                unanswered.push(&block["id"]);
            }
            was_assistant = is_assistant;
        }
    }
    breaches.require(unanswered.is_empty(), UNANSWERED, format_args!("messages.{caller}"));
}
