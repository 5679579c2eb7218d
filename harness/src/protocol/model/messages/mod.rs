//! Anthropic Messages.

mod rules;
mod thinking;
mod writer;

use axum::http::HeaderMap;
use serde_json::{Value, json};

use super::breach::{Breach, Breaches};
use super::conversation::*;
use super::draft::Draft;
use super::framing::Framing;
use super::issued::Issued;
use super::json::{self, items, text};
use super::{MODEL, ModelApi};
use crate::contract::ApiKind;
use crate::plumbing::digest;

const HOSTED: [&str; 4] = ["web_search", "web_fetch", "code_execution", "mcp_toolset"];

pub struct Messages;

impl ModelApi for Messages {
    fn kind(&self) -> ApiKind {
        ApiKind::Messages
    }

    fn completes_at(&self, path: &str) -> bool {
        path.ends_with("/v1/messages")
    }

    fn is_addressed(&self, path: &str, headers: &HeaderMap) -> bool {
        let has_own_key = headers.contains_key("x-api-key") && !headers.contains_key("authorization");
        path.contains("/v1/messages") || headers.contains_key("anthropic-version") || has_own_key
    }

    fn read(&self, _: &str, body: &Value) -> Request {
        let system = body.get("system").map(|system| json::message("system", system));
        let blocks = items(&body["messages"]).iter().flat_map(|message| items(&message["content"]));
        let added = blocks
            .filter_map(|block| block["tool"].get("definition"))
            .map(|tool| Tool { is_indirect: true, ..read_tool(tool) });
        let servers = items(&body["mcp_servers"])
            .iter()
            .map(|server| Tool::hosted(&format!("mcp:{}", text(&server["name"])), &server["url"]));
        let (choice, format) =
            (&body["tool_choice"], body["output_config"].get("format").unwrap_or(&body["output_format"]));
        Request {
            form: Form {
                with_thinking: thinking::is_on(body),
                hides_thinking: body["thinking"]["display"] == "omitted",
                ..Form::of(body)
            },
            messages: system.into_iter().chain(items(&body["messages"]).iter().flat_map(read_message)).collect(),
            tools: items(&body["tools"]).iter().map(read_tool).chain(added).chain(servers).collect(),
            choice: ToolChoice {
                callable: ["none", "tool"]
                    .contains(&text(&choice["type"]))
                    .then(|| choice["name"].as_str().map(str::to_owned).into_iter().collect()),
                must_call: ["any", "tool"].contains(&text(&choice["type"])),
                is_one_at_a_time: choice["disable_parallel_tool_use"] == true,
            },
            previous_answer: None,
            wanted_json: format.get("schema").cloned(),
        }
    }

    fn breaches(&self, body: &Value) -> Vec<Breach> {
        rules::breaches(body)
    }

    fn check_reasoning(&self, body: &Value, issued: &Issued, breaches: &mut Breaches) {
        thinking::check(body, issued, breaches);
    }

    fn issue(&self, draft: &Draft, issued: &mut Issued) {
        let blocks = draft.thought().map(|thought| thinking::blocks(draft, &thought)).unwrap_or_default();
        issued.add(draft, blocks.iter().map(|block| thinking::signature_of(block).clone()).collect(), true);
    }

    fn answer(&self, draft: &Draft) -> Value {
        writer::answer(draft)
    }

    fn stream(&self, draft: &Draft) -> Vec<Value> {
        writer::stream(draft)
    }

    fn framing(&self, _: &Form) -> Framing {
        Framing::Events { is_named: true, with_crlf: false }
    }

    fn error(&self, error: &ApiError) -> Value {
        let usual = match error.status {
            401 => "authentication_error",
            402 => "billing_error",
            403 => "permission_error",
            404 => "not_found_error",
            413 => "request_too_large",
            429 => "rate_limit_error",
            504 => "timeout_error",
            529 => "overloaded_error",
            500.. => "api_error",
            _ => "invalid_request_error",
        };
        let mut inner = json!({ "type": usual, "message": error.message });
        match &error.code {
            Some(kind) if kind.ends_with("_error") => inner["type"] = json!(kind),
            Some(code) => inner["details"] = json!({ "error_code": code }),
            None => {}
        }
        json!({ "type": "error", "error": inner, "request_id": format!("req_{}", digest::random(12)) })
    }

    fn error_events(&self, _: &Draft, _: &ApiError) -> Vec<Value> {
        vec![self.error(&ApiError::new(529, "Overloaded"))]
    }

    fn overflow(&self, _: &Value, tokens: u64, window: u64) -> Option<ApiError> {
        Some(ApiError::new(400, &format!("prompt is too long: {tokens} tokens > {window} maximum")))
    }

    fn look_up(&self, path: &str, body: &Value, window: u64) -> Option<Value> {
        let model = |id: &str| {
            json!({ "type": "model", "id": id, "display_name": id, "created_at": "1970-01-01T00:00:00Z",
                    "lifecycle": "active", "max_input_tokens": window })
        };
        match path.rsplit_once("/v1/")?.1 {
            "messages/count_tokens" => Some(json!({ "input_tokens": json::token_count(body) })),
            "models" => Some(json!({ "data": [model(MODEL)], "has_more": false, "first_id": MODEL, "last_id": MODEL })),
            rest => rest.strip_prefix("models/").filter(|_| body.is_null()).map(model),
        }
    }
}

fn read_tool(definition: &Value) -> Tool {
    let is_hosted = HOSTED.iter().any(|hosted| text(&definition["type"]).starts_with(hosted));
    Tool {
        kind: if is_hosted { ToolKind::Hosted } else { ToolKind::Function },
        ..json::tool(definition, "input_schema")
    }
}

/// Results travel as blocks of a user message. Each becomes a message of its own, ahead of the rest.
fn read_message(item: &Value) -> Vec<Message> {
    let Some(blocks) = item["content"].as_array() else {
        return vec![json::message(text(&item["role"]), &item["content"])];
    };
    let (mut messages, mut rest) = (Vec::new(), json::message(text(&item["role"]), &Value::Null));
    for block in blocks {
        match text(&block["type"]) {
            "tool_result" => messages.push(json::result(&block["tool_use_id"], &block["content"])),
            "tool_use" => json::add_call(&mut rest, &block["id"], &block["input"]),
            _ if thinking::is_block(block) => {}
            _ => json::add_content(&mut rest, block),
        }
    }
    if messages.len() < blocks.len() || blocks.is_empty() {
        messages.push(rest);
    }
    messages
}
