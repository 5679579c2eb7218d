//! A request, its tools and their calls, whatever the API.

use std::ops::Range;
use std::time::Duration;

use serde::Serialize;
use serde_json::Value;

use super::{MODEL, partial_json};
use crate::plumbing::digest;

#[derive(Default)]
pub struct Request {
    pub form: Form,
    pub messages: Vec<Message>,
    pub tools: Vec<Tool>,
    pub choice: ToolChoice,
    /// The schema that a text answer must fit.
    pub wanted_json: Option<Value>,
    /// The `Form::id` of the stored answer that it goes on from.
    pub previous_answer: Option<String>,
}

/// What a request lets the model do with its tools.
#[derive(Default)]
pub struct ToolChoice {
    /// The only tools that the model may call, if the request limits them.
    pub callable: Option<Vec<String>>,
    /// The model cannot answer with a text alone.
    pub must_call: bool,
    /// An answer has at most one call.
    pub is_one_at_a_time: bool,
}

/// How a request wants its answer.
#[derive(Clone, Default)]
pub struct Form {
    /// The random part of the answer's ids.
    pub id: String,
    pub model: String,
    pub stream: bool,
    pub with_usage: bool,
    pub with_thinking: bool,
    /// Thinking comes as a signature alone.
    pub hides_thinking: bool,
    /// A stream as one JSON list, not as events.
    pub as_list: bool,
    /// The request's length, if the provider has a context window. Otherwise usage is always one token.
    pub input_tokens: Option<u64>,
}

impl Form {
    pub(super) fn of(body: &Value) -> Self {
        let model = body["model"].as_str().unwrap_or(MODEL).to_owned();
        Self { id: digest::random(12), model, stream: body["stream"] == true, ..Self::default() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Hash)]
pub enum Role {
    System,
    User,
    Assistant,
    Tool,
}

#[derive(Clone, Debug, PartialEq, Hash)]
pub struct Message {
    pub role: Role,
    pub text: String,
    /// The calls that an assistant message makes, or the one that a tool message answers.
    pub call_ids: Vec<String>,
    /// Those calls' arguments.
    pub arguments: String,
    pub attachments: Vec<Attachment>,
}

#[derive(Clone, Debug, PartialEq, Hash)]
pub struct Attachment {
    pub is_image: bool,
    /// Base64, or a URL that may hold it.
    pub data: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Tool {
    pub namespace: Option<String>,
    pub name: String,
    #[serde(skip)]
    pub description: String,
    #[serde(skip)]
    pub schema: Value,
    #[serde(skip)]
    pub kind: ToolKind,
    /// It is not in the request's own list of tools.
    #[serde(skip)]
    pub is_indirect: bool,
    /// The vendor defines it and the agent runs it. Its name is its type.
    #[serde(skip)]
    pub is_built_in: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum ToolKind {
    #[default]
    Function,
    /// It takes one text in place of arguments.
    FreeForm,
    /// The provider runs it.
    Hosted,
}

impl Tool {
    pub(super) fn hosted(name: &str, settings: &Value) -> Self {
        Self {
            name: name.to_owned(),
            schema: settings.clone(),
            kind: ToolKind::Hosted,
            is_indirect: true,
            ..Self::default()
        }
    }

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
    /// JSON, unless the suite has broken it on purpose.
    #[serde(serialize_with = "as_value")]
    pub arguments: String,
}

fn as_value<S: serde::Serializer>(arguments: &str, serializer: S) -> Result<S::Ok, S::Error> {
    parsed(arguments).serialize(serializer)
}

fn parsed(arguments: &str) -> Value {
    serde_json::from_str(arguments).unwrap_or_else(|_| arguments.into())
}

impl ToolCall {
    pub fn new(tool: Tool, arguments: String) -> Self {
        Self { id: format!("call_{}", digest::random(12)), tool, arguments }
    }

    /// For an API that sends arguments as an object. Of broken ones it has the members that are whole.
    pub(super) fn arguments_object(&self) -> Value {
        let whole = partial_json::members(&self.arguments).into_iter();
        let entry = |(name, span): (String, Range<usize>)| (name, parsed(&self.arguments[span]));
        Value::Object(whole.map(entry).collect())
    }

    pub(super) fn has_no_arguments(&self) -> bool {
        self.arguments == "{}" && self.tool.kind != ToolKind::FreeForm
    }

    /// For a free-form tool: the one argument's text, or else the arguments as they are.
    pub(super) fn free_text(&self) -> String {
        let arguments = parsed(&self.arguments);
        let only = arguments.as_object().filter(|all| all.len() == 1).and_then(|all| all.values().next()?.as_str());
        only.unwrap_or(&self.arguments).to_owned()
    }
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct ApiError {
    pub status: u16,
    pub message: String,
    pub code: Option<String>,
    /// Where in the request the fault is.
    pub param: Option<String>,
    pub retry_after: Option<Duration>,
    /// A request for a stream gets it as an event inside a 200.
    #[serde(skip)]
    pub is_event: bool,
}

impl ApiError {
    pub fn new(status: u16, message: &str) -> Self {
        Self { status, message: message.to_owned(), ..Self::default() }
    }
}
