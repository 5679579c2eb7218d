//! A scenario's steps as the suite spells them. Doc comments here are what an editor shows.

use std::collections::BTreeMap;
use std::num::NonZeroU64;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Answer, Matcher};
use super::{CommandLine, FreeForm, Repeat, Span};

/// JSONPath expressions, by the name that later templates use.
pub type Captures = BTreeMap<String, String>;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Step {
    /// The model calls a tool.
    Call(Box<Call>),
    /// The model calls several tools in one answer.
    Parallel(Vec<Call>),
    /// The model's final answer.
    Say(String),
    /// The model's API fails.
    Fault(Fault),
    /// The consent server's owner decides on a request.
    Owner(Decision),
    /// The consent server's clock moves.
    Clock(Clock),
    /// One line goes to a service; its next line of output is the result.
    Send(SendLine),
    /// A command runs in the sandbox and must exit 0; its output is the result.
    Run(Run),
}

impl Step {
    pub fn key(&self) -> &'static str {
        match self {
            Self::Call(_) => "call",
            Self::Parallel(_) => "parallel",
            Self::Say(_) => "say",
            Self::Fault(_) => "fault",
            Self::Owner(_) => "owner",
            Self::Clock(_) => "clock",
            Self::Send(_) => "send",
            Self::Run(_) => "run",
        }
    }

    pub fn calls(&self) -> &[Call] {
        match self {
            Self::Call(call) => std::slice::from_ref(call),
            Self::Parallel(calls) => calls,
            _ => &[],
        }
    }

    /// Whether the step answers a model request, rather than acting by itself.
    pub fn answers_model(&self) -> bool {
        matches!(self, Self::Call(_) | Self::Parallel(_) | Self::Say(_) | Self::Fault(_))
    }

    /// How many times the step is played; `None` for as long as the agent goes on.
    pub fn rounds(&self) -> Option<u64> {
        match self {
            Self::Call(call) => call.repeat.0,
            Self::Fault(fault) => fault.times.map(NonZeroU64::get),
            _ => Some(1),
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Call {
    /// `SERVER.TOOL`, or a tool of the agent's own (no dot).
    pub tool: String,
    #[serde(default)]
    pub args: FreeForm,
    #[serde(default)]
    pub expect: CallExpect,
    /// Values to take from the server's own result.
    #[serde(default)]
    pub capture: Captures,
    #[serde(default)]
    pub repeat: Repeat,
    /// The agent must ask on its terminal before it makes the call.
    #[serde(default)]
    pub approval: Option<Approval>,
}

impl Call {
    /// The server and its name for the tool, unless the tool is the agent's own.
    pub fn server_tool(&self) -> Option<(&str, &str)> {
        self.tool.split_once('.')
    }

    /// Whether the call must never reach its server.
    pub fn is_forbidden(&self) -> bool {
        self.expect.blocked || self.approval.as_ref().is_some_and(|approval| approval.answer != Answer::Yes)
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct CallExpect {
    /// In the server's result, and in what the agent passed to the model.
    pub contains: Vec<String>,
    /// In neither the server's result nor what the agent passed to the model.
    pub lacks: Vec<String>,
    /// A regex for the server's result.
    pub matches: Option<String>,
    /// The server's `isError`.
    pub error: bool,
    /// The model makes the call whether or not it was offered, and the server must never see it.
    pub blocked: bool,
}

impl CallExpect {
    pub fn text(&self) -> TextExpect {
        TextExpect { contains: self.contains.clone(), lacks: self.lacks.clone(), matches: self.matches.clone() }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct TextExpect {
    pub contains: Vec<String>,
    pub lacks: Vec<String>,
    /// A regex.
    pub matches: Option<String>,
}

impl TextExpect {
    /// The checks that this asks for.
    pub fn checks(&self) -> impl Iterator<Item = Matcher> + use<> {
        let asked = [!self.contains.is_empty(), !self.lacks.is_empty(), self.matches.is_some()];
        [Matcher::Contains, Matcher::Lacks, Matcher::Matches]
            .into_iter()
            .zip(asked)
            .filter_map(|(check, asked)| asked.then_some(check))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Approval {
    /// A regex for the question on the agent's terminal.
    pub question: String,
    pub answer: Answer,
    /// What to type, if not `y` or `n` and Enter.
    #[serde(default)]
    pub keys: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Fault {
    /// An HTTP status from 400 to 599, sent with the API's own error body.
    pub status: Option<u16>,
    pub stream: Option<StreamFault>,
    /// For this many requests; without it, from here on.
    pub times: Option<NonZeroU64>,
    /// Sent as `Retry-After`.
    pub retry_after: Option<Span>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum StreamFault {
    Cut,
    Stall,
    Malformed,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Decision {
    Accept(String),
    Refuse(String),
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Clock {
    pub advance: Span,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SendLine {
    pub service: String,
    pub line: String,
    #[serde(default)]
    pub expect: TextExpect,
    #[serde(default)]
    pub capture: Captures,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Run {
    pub command: CommandLine,
    #[serde(default)]
    pub expect: TextExpect,
    #[serde(default)]
    pub capture: Captures,
}
