//! OpenAI Chat Completions, and the dialects of the servers that copy it.

mod rules;
mod writer;

pub use rules::TEXT_ARGUMENTS;
pub use writer::shows_reasoning;

use serde_json::Value;

use super::breach::{Breach, Breaches};
use super::conversation::*;
use super::draft::Draft;
use super::framing::Framing;
use super::issued::Issued;
use super::json::{self, items, text};
use super::{ModelApi, openai};
use crate::contract::ApiKind;

pub struct Chat;

/// Ollama's messages and tools have this shape too.
pub fn read_message(item: &Value) -> Message {
    let mut message = json::message(text(&item["role"]), &item["content"]);
    if message.role == Role::Assistant {
        let after_thought = message.text.strip_prefix("<think>").and_then(|rest| rest.split_once("</think>"));
        if let Some((_, said)) = after_thought {
            message.text = said.trim_start().to_owned();
        }
        json::add_content(&mut message, &item["refusal"]);
    }
    message.call_ids.extend(item["tool_call_id"].as_str().map(str::to_owned));
    for call in items(&item["tool_calls"]) {
        json::add_call(
            &mut message,
            &call["id"],
            call["function"].get("arguments").unwrap_or(&call["custom"]["input"]),
        );
    }
    message
}

pub fn read_tool(item: &Value) -> Tool {
    let definition = item.get(text(&item["type"])).or(item.get("function")).unwrap_or(item);
    let kind = if item["type"] == "custom" { ToolKind::FreeForm } else { ToolKind::Function };
    Tool { kind, ..json::tool(definition, "parameters") }
}

impl ModelApi for Chat {
    fn kind(&self) -> ApiKind {
        ApiKind::Chat
    }

    fn completes_at(&self, path: &str) -> bool {
        path.ends_with("/chat/completions")
    }

    fn read(&self, _: &str, body: &Value) -> Request {
        let listed = items(&body["tools"]).iter().chain(items(&body["functions"])).map(read_tool);
        let in_messages = items(&body["messages"]).iter().flat_map(|item| items(&item["tools"]));
        let search = body.get("web_search_options").filter(|options| !options.is_null());
        let indirect = (in_messages.map(|item| Tool { is_indirect: true, ..read_tool(item) }))
            .chain(search.map(|options| Tool::hosted("web_search", options)));
        Request {
            form: Form { with_usage: body["stream_options"]["include_usage"] == true, ..Form::of(body) },
            messages: items(&body["messages"]).iter().map(read_message).collect(),
            tools: listed.chain(indirect).collect(),
            choice: openai::tool_choice(body),
            previous_answer: None,
            wanted_json: openai::wanted_json(&body["response_format"]),
        }
    }

    fn breaches(&self, body: &Value) -> Vec<Breach> {
        rules::breaches(body)
    }

    fn check_reasoning(&self, body: &Value, issued: &Issued, breaches: &mut Breaches) {
        rules::check_reasoning(body, issued, breaches);
    }

    fn issue(&self, draft: &Draft, issued: &mut Issued) {
        issued.add(draft, writer::demanded_back(draft), true);
    }

    fn answer(&self, draft: &Draft) -> Value {
        writer::answer(draft)
    }

    fn stream(&self, draft: &Draft) -> Vec<Value> {
        writer::stream(draft)
    }

    fn framing(&self, _: &Form) -> Framing {
        Framing::Events { is_named: false, with_crlf: false }
    }

    fn error(&self, error: &ApiError) -> Value {
        openai::error(error)
    }

    fn error_events(&self, draft: &Draft, error: &ApiError) -> Vec<Value> {
        vec![writer::error_event(draft, openai::error(error))]
    }

    fn overflow(&self, _: &Value, tokens: u64, window: u64) -> Option<ApiError> {
        let message = format!(
            "This model's maximum context length is {window} tokens. However, your messages resulted in {tokens} \
             tokens. Please reduce the length of the messages."
        );
        Some(openai::context_error(&message, "messages"))
    }

    fn look_up(&self, path: &str, body: &Value, window: u64) -> Option<Value> {
        openai::look_up(path, body, window)
    }
}
