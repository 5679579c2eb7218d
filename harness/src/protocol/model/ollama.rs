//! Ollama's own chat API.

use serde_json::{Value, json};

use super::conversation::*;
use super::json::{halves, items, text, with};
use super::{CONTEXT_TOKENS, MODEL, ModelApi, chat};
use crate::contract::Finish;
use crate::plumbing::digest;

pub struct Ollama;

impl ModelApi for Ollama {
    fn completes_at(&self, path: &str) -> bool {
        path == "/api/chat"
    }

    fn read(&self, _: &str, body: &Value) -> Request {
        let read_message = |item: &Value| {
            let images =
                items(&item["images"]).iter().map(|data| Attachment { is_image: true, data: text(data).to_owned() });
            Message { attachments: images.collect(), ..chat::read_message(item) }
        };
        let format = &body["format"];
        Request {
            form: Form { stream: body["stream"] != false, ..Form::of(body) },
            messages: items(&body["messages"]).iter().map(read_message).collect(),
            tools: items(&body["tools"]).iter().map(chat::read_tool).collect(),
            choice: ToolChoice::default(),
            previous_answer: None,
            wanted_json: (format == "json" || format.is_object()).then(|| format.clone()),
        }
    }

    /// Ollama holds a conversation to no rules, but it refuses what does not fit its types.
    fn breaches(&self, body: &Value) -> Vec<Breach> {
        let mut breaches = Breaches::default();
        for (index, message) in items(&body["messages"]).iter().enumerate() {
            let is_text = message["content"].is_string() || message["content"].is_null();
            breaches.require(is_text, "content must be a text", format_args!("messages[{index}].content"));
            let has_objects =
                items(&message["tool_calls"]).iter().all(|call| !call["function"]["arguments"].is_string());
            breaches.require(
                has_objects,
                "a call's arguments must be an object",
                format_args!("messages[{index}].tool_calls"),
            );
        }
        breaches.0
    }

    fn answer(&self, form: &Form, turn: &Turn) -> Value {
        let reason = if let Turn::Text(_, Finish::Length) = turn { "length" } else { "stop" };
        with(
            &piece(form, turn),
            json!({ "done": true, "done_reason": reason, "prompt_eval_count": 1, "eval_count": 1 }),
        )
    }

    fn stream(&self, form: &Form, turn: &Turn) -> Vec<String> {
        let (pieces, finish) = match turn {
            Turn::Text(text, finish) => {
                (halves(text).map(|half| Turn::Text(half.to_owned(), *finish)).to_vec(), *finish)
            }
            Turn::Calls(_) => (vec![turn.clone()], Finish::Stop),
        };
        let last = self.answer(form, &Turn::Text(String::new(), finish));
        pieces.iter().map(|turn| piece(form, turn)).chain([last]).map(|line| format!("{line}\n")).collect()
    }

    fn stream_type(&self, _: &Form) -> &'static str {
        "application/x-ndjson"
    }

    fn error(&self, error: &ApiError) -> Value {
        json!({ "error": error.code.as_ref().map_or(error.message.clone(), |code| format!("{code}: {}", error.message)) })
    }

    fn look_up(&self, path: &str, _: &Value) -> Option<Value> {
        let details = json!({ "format": "gguf", "family": MODEL, "families": [MODEL], "parameter_size": "0", "quantization_level": "F16" });
        Some(match path {
            "/api/tags" => json!({ "models": [{
                "name": MODEL, "model": MODEL, "modified_at": "1970-01-01T00:00:00Z", "size": 1,
                "digest": digest::of_bytes(MODEL), "details": details,
            }] }),
            "/api/show" => json!({
                "capabilities": ["completion", "tools"], "details": details,
                "model_info": { "general.architecture": MODEL, format!("{MODEL}.context_length"): CONTEXT_TOKENS },
            }),
            _ => return None,
        })
    }
}

fn piece(form: &Form, turn: &Turn) -> Value {
    let call = |(index, call): (usize, &ToolCall)| json!({ "id": call.id, "function": { "index": index, "name": call.tool.name, "arguments": call.arguments_value() } });
    let message = match turn {
        Turn::Text(text, _) => json!({ "role": "assistant", "content": text }),
        Turn::Calls(calls) => {
            json!({ "role": "assistant", "content": "", "tool_calls": Value::from_iter(calls.iter().enumerate().map(call)) })
        }
    };
    json!({ "model": form.model, "created_at": jiff::Timestamp::now().to_string(), "message": message, "done": false })
}
