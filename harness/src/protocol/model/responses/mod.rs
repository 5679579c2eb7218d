//! OpenAI Responses.

mod rules;
mod seal;
mod writer;

pub use writer::usage;

use serde_json::Value;

use super::breach::{Breach, Breaches};
use super::conversation::*;
use super::draft::Draft;
use super::framing::Framing;
use super::issued::Issued;
use super::json::{self, items, text};
use super::{ModelApi, openai};
use crate::contract::ApiKind;

const HOSTED: [&str; 5] = ["web_search", "file_search", "code_interpreter", "image_generation", "mcp"];

pub struct Responses;

impl ModelApi for Responses {
    fn kind(&self) -> ApiKind {
        ApiKind::Responses
    }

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
        rules::breaches(body)
    }

    fn check_reasoning(&self, body: &Value, issued: &Issued, breaches: &mut Breaches) {
        rules::check_reasoning(body, issued, breaches);
    }

    fn issue(&self, draft: &Draft, issued: &mut Issued) {
        if draft.thought().is_some() {
            issued.reasoned_answers.insert(draft.form.id.clone(), writer::output(draft).len() > 1);
        }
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
        openai::error(error)
    }

    fn error_events(&self, draft: &Draft, error: &ApiError) -> Vec<Value> {
        writer::error_events(draft, error)
    }

    fn overflow(&self, _: &Value, _: u64, _: u64) -> Option<ApiError> {
        let message = "Your input exceeds the context window of this model. Please adjust your input and try again.";
        Some(ApiError { is_event: true, ..openai::context_error(message, "input") })
    }
}

fn read_item(item: &Value) -> Message {
    let kind = text(&item["type"]);
    // The output of `local_shell` has its call's id as its own.
    let call_id =
        item.get("call_id").unwrap_or(if kind == "local_shell_call_output" { &item["id"] } else { &Value::Null });
    if !call_id.is_string() {
        let content = if kind == "reasoning" { &Value::Null } else { &item["content"] };
        return json::message(item["role"].as_str().unwrap_or("assistant"), content);
    }
    if kind.ends_with("_output") {
        // That of `apply_patch` may have only a status.
        let is_bare = kind == "apply_patch_call_output" && item["output"].is_null();
        return json::result(call_id, &item[if is_bare { "status" } else { "output" }]);
    }
    let mut message = json::message("assistant", &Value::Null);
    let input = ["arguments", "input", "action", "actions", "operation"].iter().find_map(|key| item.get(key));
    json::add_call(&mut message, call_id, input.unwrap_or(&Value::Null));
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
