//! Ollama's own chat API.

use axum::http::HeaderMap;
use serde_json::{Value, json};

use super::breach::{Breach, Breaches};
use super::conversation::*;
use super::draft::{Draft, Usage};
use super::framing::Framing;
use super::json::{items, one_or_many, text, token_count, with};
use super::{MODEL, ModelApi, chat, embeddings};
use crate::contract::{ApiKind, Finish, ModelQuirk};
use crate::plumbing::digest;

/// Clients turn tools and thinking on by the server's version.
const VERSION: &str = "0.13.0";

pub struct Ollama;

impl ModelApi for Ollama {
    fn kind(&self) -> ApiKind {
        ApiKind::Ollama
    }

    fn completes_at(&self, path: &str) -> bool {
        path == "/api/chat"
    }

    fn is_addressed(&self, path: &str, _: &HeaderMap) -> bool {
        // OpenRouter has OpenAI's paths below `/api/v1`.
        path.starts_with("/api/") && !path.starts_with("/api/v1/")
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
            let roles = ["system", "user", "assistant", "tool"];
            breaches.advise_role(&message["role"], &roles, format_args!("messages[{index}].role"));
            for (place, image) in items(&message["images"]).iter().enumerate() {
                breaches.advise_image(text(image), format_args!("messages[{index}].images[{place}]"));
            }
        }
        for (index, tool) in items(&body["tools"]).iter().enumerate() {
            breaches.advise_tool(tool["function"].is_object(), format_args!("tools[{index}]"));
        }
        breaches.advise_model(body);
        breaches.0
    }

    fn answer(&self, draft: &Draft) -> Value {
        let mut message = json!({ "content": draft.text().unwrap_or_default() });
        if let Some(thought) = draft.thought() {
            message["thinking"] = thought.into();
        }
        if let calls @ [_, ..] = &calls(draft)[..] {
            message["tool_calls"] = calls.into();
        }
        last_line(draft, message)
    }

    fn stream(&self, draft: &Draft) -> Vec<Value> {
        let pieces = |key: &str, whole: Option<String>| -> Vec<Value> {
            whole.iter().flat_map(|whole| draft.pieces(whole)).map(|piece| json!({ key: piece })).collect()
        };
        let (calls, at_once) = (calls(draft), if draft.has(ModelQuirk::CallPerEvent) { 1 } else { usize::MAX });
        let calls = calls.chunks(at_once).map(|calls| json!({ "tool_calls": calls }));
        let messages =
            pieces("thinking", draft.thought()).into_iter().chain(pieces("content", draft.text())).chain(calls);
        let last = draft.is_finished.then(|| last_line(draft, json!({})));
        messages.map(|message| line(draft.form, message)).chain(last).collect()
    }

    fn framing(&self, _: &Form) -> Framing {
        Framing::Lines
    }

    fn error(&self, error: &ApiError) -> Value {
        json!({ "error": error.code.as_ref().map_or(error.message.clone(), |code| format!("{code}: {}", error.message)) })
    }

    /// Unless it is told not to, Ollama cuts a long prompt and says nothing.
    fn overflow(&self, body: &Value, _: u64, _: u64) -> Option<ApiError> {
        (body["truncate"] == false).then(|| ApiError::new(400, "the input length exceeds the context length"))
    }

    fn look_up(&self, path: &str, body: &Value, window: u64) -> Option<Value> {
        let details = json!({ "format": "gguf", "family": MODEL, "families": [MODEL], "parameter_size": "0", "quantization_level": "F16" });
        let model =
            json!({ "name": MODEL, "model": MODEL, "size": 1, "digest": digest::of_bytes(MODEL), "details": details });
        let vector = |input: &Value| embeddings::vector(input, &body["dimensions"]);
        Some(match path {
            "/api/version" => json!({ "version": VERSION }),
            "/api/tags" => json!({ "models": [with(&model, json!({ "modified_at": "1970-01-01T00:00:00Z" }))] }),
            "/api/ps" => {
                let loaded = json!({ "expires_at": "2300-01-01T00:00:00Z", "size_vram": 1, "context_length": window });
                json!({ "models": [with(&model, loaded)] })
            }
            "/api/show" => json!({
                "capabilities": ["completion", "tools"], "details": details,
                "model_info": { "general.architecture": MODEL, format!("{MODEL}.context_length"): window },
            }),
            "/api/embed" => json!({
                "model": body["model"], "embeddings": Value::from_iter(one_or_many(&body["input"]).iter().map(vector)),
                "prompt_eval_count": token_count(&body["input"]),
            }),
            "/api/embeddings" => json!({ "embedding": vector(&body["prompt"]) }),
            // Without a prompt it only loads the model.
            "/api/generate" if text(&body["prompt"]).is_empty() => json!({
                "model": body["model"], "created_at": jiff::Timestamp::now().to_string(), "response": "", "done": true,
                "done_reason": if body["keep_alive"] == 0 { "unload" } else { "load" },
            }),
            _ => return None,
        })
    }
}

fn calls(draft: &Draft) -> Vec<Value> {
    let call = |(index, call): (usize, &ToolCall)| {
        let id = if draft.has(ModelQuirk::NoCallIds) { json!({}) } else { json!({ "id": call.id }) };
        with(
            &id,
            json!({ "function": { "index": index, "name": call.tool.name, "arguments": call.arguments_object() } }),
        )
    };
    draft.whole_calls().into_iter().enumerate().map(call).collect()
}

fn line(form: &Form, message: Value) -> Value {
    let message = with(&json!({ "role": "assistant", "content": "" }), message);
    json!({ "model": form.model, "created_at": jiff::Timestamp::now().to_string(), "message": message, "done": false })
}

fn last_line(draft: &Draft, message: Value) -> Value {
    let (Usage { input, output }, reason) =
        (draft.usage(), if draft.finish == Finish::Length { "length" } else { "stop" });
    let ending = json!({ "done": true, "done_reason": reason, "prompt_eval_count": input, "eval_count": output });
    with(&line(draft.form, message), ending)
}
