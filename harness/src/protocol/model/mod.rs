//! The model APIs. Each reads its requests into one neutral form, checks their rules, and writes that form's answers.

mod answer;
mod breach;
mod break_point;
mod chat;
mod conversation;
mod delivery;
mod draft;
mod embeddings;
mod framing;
mod gemini;
mod issued;
mod json;
mod messages;
mod ollama;
mod openai;
mod partial_json;
mod responses;
mod retry_after;
mod sample;
pub mod schema;
mod service;
mod stored;

pub use answer::{Answer, Block, Reply};
pub use breach::Breach;
pub use conversation::*;
pub use delivery::{Delivery, error_response};
pub use sample::{fitting, least_arguments};
pub use schema::has_parameter;
pub use service::{LeftOut, ModelService, Received};

use axum::http::HeaderMap;
use serde_json::Value;

use crate::contract::ApiKind;
use breach::Breaches;
use draft::Draft;
use framing::Framing;
use issued::Issued;

pub const MODEL: &str = "scripted";

pub type Api = &'static dyn ModelApi;

/// The first also answers a request that belongs to none.
pub static APIS: [Api; 5] =
    [&chat::Chat, &responses::Responses, &messages::Messages, &gemini::GenerateContent, &ollama::Ollama];

pub trait ModelApi: Sync {
    fn kind(&self) -> ApiKind;

    /// Whether completions are asked for at this path.
    fn completes_at(&self, path: &str) -> bool;

    /// Whether a request that is for no completion comes from one of this API's clients.
    fn is_addressed(&self, _path: &str, _headers: &HeaderMap) -> bool {
        false
    }

    /// `target` is the path with its query.
    fn read(&self, target: &str, body: &Value) -> Request;

    /// The rules of the real API that a request breaks by itself.
    fn breaches(&self, body: &Value) -> Vec<Breach>;

    /// Holds a request to the reasoning that earlier answers gave.
    fn check_reasoning(&self, _body: &Value, _issued: &Issued, _: &mut Breaches) {}

    /// Notes what a later request has to bring back of this answer.
    fn issue(&self, _: &Draft, _: &mut Issued) {}

    fn answer(&self, draft: &Draft) -> Value;

    /// The same answer as the events of a stream. They stop where an unfinished draft does.
    fn stream(&self, draft: &Draft) -> Vec<Value>;

    fn framing(&self, form: &Form) -> Framing;

    fn error(&self, error: &ApiError) -> Value;

    /// The events that end the stream of an unfinished draft in an error.
    fn error_events(&self, _: &Draft, error: &ApiError) -> Vec<Value> {
        vec![self.error(error)]
    }

    /// The error for a request of more tokens than the window holds, unless the API takes it all the same.
    fn overflow(&self, body: &Value, tokens: u64, window: u64) -> Option<ApiError>;

    /// The answer to anything that needs no script, such as a list of models or a count of tokens.
    fn look_up(&self, _path: &str, _body: &Value, _window: u64) -> Option<Value> {
        None
    }
}

pub fn api_at(path: &str) -> Option<Api> {
    APIS.into_iter().find(|api| api.completes_at(path.trim_end_matches('/')))
}

/// The API in whose form to answer a request that is for no completion.
pub fn api_addressed(path: &str, headers: &HeaderMap) -> Api {
    APIS.into_iter().find(|api| api.is_addressed(path, headers)).unwrap_or(APIS[0])
}
