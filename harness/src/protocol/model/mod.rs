//! The model APIs. Each is one file that reads its requests into one neutral form, and writes that form's answers.

mod answer;
mod anthropic;
mod chat;
mod conversation;
mod gemini;
mod json;
mod ollama;
mod openai;
mod reply;
mod responses;
mod sample;
mod schema;
mod service;
mod stored;

pub use answer::{Answer, Block};
pub use conversation::*;
pub use reply::{Reply, error_response};
pub use sample::fitting;
pub use service::{ModelService, Received};

use serde_json::Value;

pub const MODEL: &str = "scripted";
/// Some agents refuse a model that advertises a small context.
const CONTEXT_TOKENS: u64 = 131_072;

pub type Api = &'static dyn ModelApi;

/// The first also answers a request that belongs to none.
pub static APIS: [Api; 5] =
    [&chat::Chat, &responses::Responses, &anthropic::Messages, &gemini::GenerateContent, &ollama::Ollama];

pub trait ModelApi: Sync {
    /// Whether completions are asked for at this path.
    fn completes_at(&self, path: &str) -> bool;

    /// `target` is the path with its query.
    fn read(&self, target: &str, body: &Value) -> Request;

    /// The rules of the real API that a request breaks.
    fn breaches(&self, body: &Value) -> Vec<Breach>;

    fn answer(&self, form: &Form, turn: &Turn) -> Value;

    /// The same answer as the events of a stream, each with its framing.
    fn stream(&self, form: &Form, turn: &Turn) -> Vec<String>;

    fn stream_type(&self, _: &Form) -> &'static str {
        "text/event-stream"
    }

    fn error(&self, error: &ApiError) -> Value;

    /// The answer to anything that needs no script, such as a list of models or a count of tokens.
    fn look_up(&self, _path: &str, _body: &Value) -> Option<Value> {
        None
    }
}

pub fn api_at(path: &str) -> Option<Api> {
    APIS.into_iter().find(|api| api.completes_at(path.trim_end_matches('/')))
}

pub fn look_up(path: &str, body: &Value) -> Option<Value> {
    APIS.into_iter().find_map(|api| api.look_up(path.trim_end_matches('/'), body))
}
