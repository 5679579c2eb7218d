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
    /// Habits of real providers that this step's answers take on. The key stands beside `call`, `parallel`, `say` or
    /// `fault`.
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
    /// The model calls a tool. For a server's tool, the step holds if the tool was offered, the server got the call
    /// once, and its result went back to the model.
    Call(Box<Call>),
    /// The model calls several tools in one answer.
    Parallel(Vec<Call>),
    /// The model gives its final answer. A plain text is short for `{ text: … }`.
    #[schemars(with = "SaySpelling")]
    Say(Say),
    /// The model's API answers with an error, breaks off its answer, or answers late.
    Fault(Fault),
    /// The agent's request to the model is checked before the next step answers it.
    Sees(Box<Sees>),
    /// The agent gets this signal in place of an answer from the model.
    Signal(AgentSignal),
    /// Once the agent has ended, it is started again with the same home.
    Restart(Restart),
    /// The owner of the consent server decides on a request.
    Owner(Decision),
    /// The consent server's clock moves forward at once. With virtual time, the clock of every process does.
    Clock(Clock),
    /// One line is written to a service's standard input, and its next line of output is the result.
    Send(SendLine),
    /// A command runs in the sandbox and must exit with 0. Its output is the result.
    Run(Run),
    /// This text is typed on the agent's terminal, followed by Enter.
    Type(String),
    /// These keys are pressed on the agent's terminal. Each is one character, `Ctrl-A` to `Ctrl-Z`, or a name such as
    /// `Enter`, `Esc`, `Tab` or `Down`.
    Press(Vec<Located<String>>),
    /// The script waits until the agent's screen meets these checks.
    Screen(Screen),
    /// The `direct` agent sends any MCP request to a server. The model is not told of it.
    Request(Box<Request>),
    /// Once the agent has started its servers, nothing is asked of them for this long.
    Idle(Span),
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Say {
    /// The text of the answer. An answer has either `text` or `json`.
    #[serde(default)]
    pub text: Option<String>,
    /// A structured answer. It is sent as the arguments of the tool that the request forces, or else of
    /// `final_answer.tool`, or else as a text.
    #[serde(default)]
    pub json: Option<Value>,
    /// What the model thinks before it answers. It is sent in the API's own form for reasoning.
    #[serde(default)]
    pub reasoning: Option<String>,
    /// The reason that the model gives for ending its answer. The default is `stop`.
    #[serde(default)]
    pub finish: Finish,
    /// The number of requests that get this answer, for an agent that asks the model to go on after a truncated one.
    /// The default is 1.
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
    /// The HTTP status of the error, from 400 to 599, which is sent with the API's own error body. A fault has `status`
    /// or `stream`, or only `delay`.
    pub status: Located<Option<u16>>,
    /// The code in the error's body. It needs `status`.
    pub code: Option<String>,
    /// The message in the error's body. It needs `status`.
    pub message: Option<String>,
    /// The time that the error tells the agent to wait, in `Retry-After`. It needs `status`.
    pub retry_after: Option<Span>,
    /// The way in which the next step's answer breaks. The request after the fault gets that answer whole.
    pub stream: Option<StreamFault>,
    /// The point at which `stream` breaks the answer. The default is half-way through the first call's arguments, or
    /// else through the text.
    pub at: Located<Option<BreakPoint>>,
    /// The time that passes before the error or the broken answer comes. Without `status` or `stream`, it delays the
    /// answers of the steps that follow.
    pub delay: Option<Span>,
    /// The number of requests that meet this fault. By default every request from here on does.
    pub times: Option<NonZeroU64>,
    /// With `true`, the agent may end at this fault with an error status. The checks that need a later step are then
    /// waived.
    pub may_give_up: bool,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Sees {
    /// Checks on the request's system and developer messages.
    pub system: Located<TextExpect>,
    /// With `true`, at least three quarters of the words of the previous request's system prompt must still be there.
    pub same_system: Located<bool>,
    /// Checks on all the other messages of the conversation.
    pub history: Located<TextExpect>,
    /// The exact number of images that the conversation must hold.
    pub images: Located<Option<u64>>,
    /// The value that each of these JSONPaths must find in the request's body.
    pub json: Located<FreeForm>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Restart {
    /// With `true`, the run before may have ended with an error status, as when an agent refuses to start. By default
    /// it must have exited with 0.
    #[serde(default)]
    pub may_give_up: bool,
    /// The command that starts the agent again. The default is its own `command`, or with `prompt` its `resume`.
    pub command: Option<Located<CommandLine>>,
    /// A new prompt, with which the agent goes on with its last conversation.
    pub prompt: Option<Located<String>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Clock {
    /// The time by which the clock moves forward.
    pub advance: Span,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SendLine {
    /// The name of the service that gets the line.
    pub service: Located<String>,
    /// The line to write.
    pub line: String,
    /// Checks on the line with which the service answers.
    #[serde(default)]
    pub expect: TextExpect,
    /// Values to take from the answer, which must be JSON. Each has a JSONPath and a name for later templates.
    #[serde(default)]
    pub capture: Captures,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Run {
    /// The program to run, and its arguments. No shell is involved.
    pub command: Located<CommandLine>,
    /// Checks on the command's output.
    #[serde(default)]
    pub expect: TextExpect,
    /// Values to take from the output, which must be JSON. Each has a JSONPath and a name for later templates.
    #[serde(default)]
    pub capture: Captures,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Screen {
    /// Texts that must all be on the screen.
    pub contains: Located<Vec<String>>,
    /// Texts of which none may be on the screen.
    pub lacks: Located<Vec<String>>,
    /// A regex that must match the screen.
    pub matches: Option<Located<String>>,
    /// The most time to wait for such a screen. The default is 15s.
    pub within: Option<Span>,
}
