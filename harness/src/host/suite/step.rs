//! A scenario's steps as the suite spells them. Doc comments here are what an editor shows.

use std::num::NonZeroU64;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::call::Call;
use super::located::Located;
use super::request::Request;
use super::values::{Captures, TextExpect};
use super::words::Repeat;
use crate::contract::{
    AgentSignal, BreakPoint, CommandLine, Decision, Finish, FreeForm, ModelQuirk, Span, StreamFault,
};

/// One key that says what happens, and beside one that answers the model, `quirks`.
#[derive(Deserialize, JsonSchema)]
#[schemars(transform = close_step)]
pub struct Step {
    #[schemars(flatten)]
    pub action: Action,
    /// Named behaviours of real providers, for this step's answers. `proof list` shows them.
    #[serde(default)]
    pub quirks: Vec<ModelQuirk>,
}

/// Flattening leaves a step open to any key. An editor should mark a second action or a misspelt key.
fn close_step(schema: &mut schemars::Schema) {
    for action in schema.get_mut("oneOf").and_then(Value::as_array_mut).into_iter().flatten() {
        action["properties"]["quirks"] = true.into();
        action["additionalProperties"] = false.into();
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    /// The model calls a tool.
    Call(Box<Call>),
    /// The model calls several tools in one answer.
    Parallel(Vec<Call>),
    /// The model's final answer.
    #[schemars(with = "SaySpelling")]
    Say(Say),
    /// The model's API fails, or answers late.
    Fault(Fault),
    /// Checks the request that the next answer goes to.
    Sees(Box<Sees>),
    /// The agent gets a signal while it waits for its answer.
    Signal(AgentSignal),
    /// Starts the agent again once it has ended, with the same home.
    Restart(Restart),
    /// The consent server's owner decides on a request.
    Owner(Decision),
    /// The consent server's clock moves, and with virtual time every process's.
    Clock(Clock),
    /// One line goes to a service; its next line of output is the result.
    Send(SendLine),
    /// A command runs in the sandbox and must exit 0; its output is the result.
    Run(Run),
    /// Types this on the agent's terminal, then Enter.
    Type(String),
    /// Presses keys, such as Down, Enter and Ctrl-C.
    Press(Vec<Located<String>>),
    /// Waits until the rendered screen is so.
    Screen(Screen),
    /// The `direct` agent sends a server any MCP request. The model is not told.
    Request(Box<Request>),
    /// Once the agent has started its servers, nothing is asked of them for this long.
    Idle(Span),
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Say {
    #[serde(default)]
    pub text: Option<String>,
    /// A structured answer: the arguments of the tool that the request forces or that takes the final answer, or else text.
    #[serde(default)]
    pub json: Option<Value>,
    /// The model thinks this first, in the API's own form.
    #[serde(default)]
    pub reasoning: Option<String>,
    #[serde(default)]
    pub finish: Finish,
    /// For an agent that asks the model to go on after a truncated answer.
    #[serde(default)]
    pub repeat: Repeat,
}

#[derive(JsonSchema)]
#[schemars(untagged)]
#[expect(dead_code, reason = "the deserializer takes the short form; this type only describes both to editors")]
enum SaySpelling {
    Text(String),
    Whole(Say),
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Fault {
    /// An HTTP status from 400 to 599, sent with the API's own error body.
    pub status: Located<Option<u16>>,
    /// The error's code, such as context_length_exceeded.
    pub code: Option<String>,
    pub message: Option<String>,
    /// Sent as `Retry-After`.
    pub retry_after: Option<Span>,
    /// The next answer breaks in this way.
    pub stream: Option<StreamFault>,
    /// Where it breaks. The default is half-way.
    pub at: Located<Option<BreakPoint>>,
    /// The answer comes this late. Alone, it delays the answers of the steps that follow.
    pub delay: Option<Span>,
    /// For this many requests; without it, from here on.
    pub times: Option<NonZeroU64>,
    /// The agent may end here with an error status. What needs a later step is then waived.
    pub may_give_up: bool,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Sees {
    /// The system and developer messages.
    pub system: Located<TextExpect>,
    /// They are much as in the request before: three quarters of its words are still there.
    pub same_system: Located<bool>,
    /// Everything else in the conversation.
    pub history: Located<TextExpect>,
    /// How many images the conversation holds.
    pub images: Located<Option<u64>>,
    /// The value at each JSONPath in the request's body.
    pub json: Located<FreeForm>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Restart {
    /// The run before may have ended with an error status, as when an agent refuses to start.
    #[serde(default)]
    pub may_give_up: bool,
    /// The default is the agent's own, or with `prompt` its profile's `resume`.
    pub command: Option<Located<CommandLine>>,
    /// A new prompt, with which the agent goes on with its last conversation.
    pub prompt: Option<Located<String>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Clock {
    pub advance: Span,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SendLine {
    pub service: Located<String>,
    pub line: String,
    #[serde(default)]
    pub expect: TextExpect,
    #[serde(default)]
    pub capture: Captures,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Run {
    pub command: Located<CommandLine>,
    #[serde(default)]
    pub expect: TextExpect,
    #[serde(default)]
    pub capture: Captures,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Screen {
    pub contains: Located<Vec<String>>,
    pub lacks: Located<Vec<String>>,
    pub matches: Option<Located<String>>,
    /// How long to wait. The default is 15s.
    pub within: Option<Span>,
}
