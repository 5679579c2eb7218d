//! One neutral model turn, and a reader and a writer of it for each API.

mod anthropic;
mod chat;
mod reply;
mod responses;

pub use reply::{error_response, respond};

use serde::Serialize;
use serde_json::{Value, json};

use crate::contract::StreamFault;
use crate::plumbing::digest;

pub const MODEL: &str = "scripted";
/// Some agents refuse a model that advertises a small context.
const CONTEXT_TOKENS: u64 = 131_072;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Api {
    Chat,
    Responses,
    Anthropic,
}

impl Api {
    /// The API whose completions are asked for at a path.
    pub fn at(path: &str) -> Option<Self> {
        let endpoints =
            [("/chat/completions", Self::Chat), ("/responses", Self::Responses), ("/v1/messages", Self::Anthropic)];
        endpoints.into_iter().find(|(ending, _)| path.trim_end_matches('/').ends_with(ending)).map(|(_, api)| api)
    }

    pub fn read(self, body: &Value) -> Request {
        let (messages, tools) = match self {
            Self::Chat => chat::read(body),
            Self::Responses => responses::read(body),
            Self::Anthropic => anthropic::read(body),
        };
        let model = body["model"].as_str().unwrap_or(MODEL).to_owned();
        Request { form: Form { api: self, stream: body["stream"] == true, model }, messages, tools }
    }
}

pub struct Request {
    pub form: Form,
    pub messages: Vec<Message>,
    pub tools: Vec<Tool>,
}

/// How a request wants its answer.
#[derive(Clone)]
pub struct Form {
    pub api: Api,
    pub stream: bool,
    pub model: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Hash)]
pub enum Role {
    System,
    User,
    Assistant,
    Tool,
}

#[derive(Debug, PartialEq, Hash)]
pub struct Message {
    pub role: Role,
    pub text: String,
    /// The calls that an assistant message makes, or the one that a tool message answers.
    pub call_ids: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Tool {
    pub namespace: Option<String>,
    pub name: String,
    #[serde(skip)]
    pub description: String,
    #[serde(skip)]
    pub schema: Value,
}

impl Tool {
    /// The name with its namespace, as results show it.
    pub fn full_name(&self) -> String {
        self.namespace
            .as_ref()
            .map_or(self.name.clone(), |namespace| format!("{}__{}", namespace.trim_end_matches('_'), self.name))
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct ToolCall {
    pub id: String,
    pub tool: Tool,
    pub arguments: Value,
}

impl ToolCall {
    pub fn new(tool: Tool, arguments: Value) -> Self {
        Self { id: new_id("call"), tool, arguments }
    }
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Turn {
    Text(String),
    Calls(Vec<ToolCall>),
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Reply {
    Turn(Turn),
    Error {
        status: u16,
        retry_after: Option<std::time::Duration>,
    },
    Broken(StreamFault),
    /// The script has no answer. Unlike an outage, this is not worth a retry.
    Unscripted,
}

/// An answer for `GET /v1/models` or `/v1/models/ID`, with the fields of both vendors.
pub fn models(path: &str) -> Option<Value> {
    let model = |id: &str| {
        json!({ "id": id, "object": "model", "type": "model", "created": 0, "created_at": "1970-01-01T00:00:00Z",
                "owned_by": "proof", "display_name": id, "context_length": CONTEXT_TOKENS })
    };
    match path.trim_end_matches('/').strip_prefix("/v1/models")? {
        "" => Some(
            json!({ "object": "list", "data": [model(MODEL)], "has_more": false, "first_id": MODEL, "last_id": MODEL }),
        ),
        rest => rest.strip_prefix('/').map(model),
    }
}

fn new_id(prefix: &str) -> String {
    format!("{prefix}_{}", digest::random(12))
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn string(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

/// The text of a message's content, which every API gives as a string or as a list of parts.
fn text_of(content: &Value) -> String {
    match content {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(parts) => parts.iter().map(text_of).collect::<Vec<_>>().join("\n"),
        part => part["text"].as_str().map_or_else(|| part.to_string(), str::to_owned),
    }
}

fn message(role: &Value, content: &Value, call_ids: Vec<String>) -> Message {
    let role = match role.as_str().unwrap_or_default() {
        "system" | "developer" => Role::System,
        "assistant" => Role::Assistant,
        "tool" | "function" => Role::Tool,
        _ => Role::User,
    };
    Message { role, text: text_of(content), call_ids }
}

/// A tool from its definition. One that the vendor hosts has only a type.
fn tool(definition: &Value, schema_key: &str) -> Tool {
    let name = string(definition.get("name").unwrap_or(&definition["type"]));
    Tool {
        namespace: None,
        name,
        description: string(&definition["description"]),
        schema: definition[schema_key].clone(),
    }
}

/// Text in two pieces, so that a client has to join what is streamed.
fn halves(text: &str) -> [&str; 2] {
    text.split_at(text.floor_char_boundary(text.len() / 2)).into()
}

/// `base` with more fields.
fn with(base: &Value, fields: Value) -> Value {
    let entries = |value: &Value| value.as_object().cloned().unwrap_or_default();
    Value::Object(entries(base).into_iter().chain(entries(&fields)).collect())
}
