//! A scenario's steps as the guest plays them.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Answer, Captures, CommandLine, FreeForm, ServerFault, TextExpect};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Step {
    /// Without `rounds`, for as long as the agent goes on.
    Calls {
        calls: Vec<Call>,
        rounds: Option<u64>,
    },
    Say {
        text: String,
        finish: Finish,
        /// Nothing for as long as the agent goes on.
        rounds: Option<u64>,
    },
    /// Without `times`, from here on.
    Fault {
        fault: Fault,
        delay: Option<Duration>,
        times: Option<u64>,
    },
    /// The answers of later steps come late.
    Delay {
        delay: Duration,
        times: Option<u64>,
    },
    Sees(Sees),
    Signal(AgentSignal),
    Restart {
        command: CommandLine,
        may_have_failed: bool,
    },
    Owner(Decision),
    Clock(Duration),
    Send {
        service: String,
        line: String,
        result: ResultExpect,
    },
    Run {
        command: CommandLine,
        result: ResultExpect,
    },
    Type(String),
    /// The bytes of each key.
    Press(Vec<String>),
    Screen {
        expect: TextExpect,
        within: Duration,
    },
}

impl Step {
    /// Whether the step answers a model request, or takes it and gives none.
    pub fn answers_model(&self) -> bool {
        matches!(self, Self::Calls { .. } | Self::Say { .. } | Self::Fault { .. } | Self::Signal(_))
    }

    /// Whether the step begins only once a model request waits.
    pub fn needs_request(&self) -> bool {
        self.answers_model() || matches!(self, Self::Sees(_) | Self::Delay { .. })
    }

    /// What it expects of each result that it gets.
    pub fn results(&self) -> impl Iterator<Item = &ResultExpect> {
        let (calls, own) = match self {
            Self::Calls { calls, .. } => (&calls[..], None),
            Self::Send { result, .. } | Self::Run { result, .. } => (&[][..], Some(result)),
            _ => (&[][..], None),
        };
        calls.iter().map(|call| &call.result).chain(own)
    }

    pub fn is_at_terminal(&self) -> bool {
        matches!(self, Self::Type(_) | Self::Press(_) | Self::Screen { .. })
    }

    pub fn needs_agent(&self) -> bool {
        self.needs_request() || self.is_at_terminal() || matches!(self, Self::Restart { .. })
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Call {
    pub tool: ToolName,
    pub arguments: Arguments,
    pub result: ResultExpect,
    pub blocked: bool,
    pub approval: Option<Approval>,
    pub server_fault: Option<ServerFault>,
    /// What a scripted server answers: a text, a whole MCP result, or `{error: {code, message}}`.
    pub scripted_result: Option<Value>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum ToolName {
    OfServer { server: String, name: String },
    Own(String),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Arguments {
    Json(FreeForm),
    /// The arguments of a neutral tool, and the profile's template that makes the agent's own of them.
    Neutral {
        given: FreeForm,
        own: FreeForm,
    },
    Raw(String),
}

impl Call {
    /// The server and its name for the tool, unless the tool is the agent's own.
    pub fn server_tool(&self) -> Option<(&str, &str)> {
        if let ToolName::OfServer { server, name } = &self.tool { Some((server, name)) } else { None }
    }

    /// Whether the call must never run.
    pub fn is_forbidden(&self) -> bool {
        self.blocked || self.approval.as_ref().is_some_and(|approval| approval.answer != Answer::Yes)
    }

    /// Whether a server's own answer is to reach the model.
    pub fn has_server_result(&self) -> bool {
        let is_sound = self.server_fault.is_none() && !matches!(self.arguments, Arguments::Raw(_));
        matches!(self.tool, ToolName::OfServer { .. }) && is_sound && !self.is_forbidden()
    }
}

/// What a step's result must be like, and what to take from it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ResultExpect {
    pub text: TextExpect,
    pub capture: Captures,
}

impl ResultExpect {
    pub fn is_empty(&self) -> bool {
        self.text.is_empty() && self.capture.is_empty()
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Approval {
    pub question: String,
    pub answer: Answer,
    pub keys: String,
}

/// Why the model's answer ends.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Finish {
    #[default]
    Stop,
    Length,
    ContentFilter,
    /// The text is the API's refusal.
    Refusal,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Fault {
    Error { status: u16, code: Option<String>, message: Option<String>, retry_after: Option<Duration> },
    Stream(StreamBreak),
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct StreamBreak {
    pub fault: StreamFault,
    /// Without one, half-way, and before any call is complete.
    pub at: Option<BreakPoint>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum StreamFault {
    /// The connection is dropped.
    Cut,
    /// Nothing more comes.
    Stall,
    /// An event is not valid JSON.
    Malformed,
    /// The body ends cleanly, but early.
    End,
    /// The API's error event comes inside its 200.
    Error,
    /// The token limit ends the answer.
    Limit,
}

/// Where an answer breaks. Among several calls, it is in the first.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum BreakPoint {
    /// Before anything is said.
    Start,
    /// Inside the text.
    Text,
    /// After a call's name.
    Name,
    /// Inside an argument.
    Value,
    /// Between two arguments.
    Member,
    /// Before the finish reason. The calls are complete, so each may run, once.
    Last,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Sees {
    pub system: TextExpect,
    pub history: TextExpect,
    pub images: Option<u64>,
    pub json: FreeForm,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum AgentSignal {
    Int,
    Term,
    Kill,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Decision {
    Accept(String),
    Refuse(String),
}
