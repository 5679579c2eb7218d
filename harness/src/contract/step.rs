//! A scenario's steps as the guest plays them.

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    ApprovalAnswer, Captures, ClientConduct, CommandLine, FreeForm, ModelQuirk, ServerFault, ServerRequest, StepKind,
    TextExpect,
};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Step {
    pub kind: StepKind,
    pub action: Action,
    /// For the step's answers, beside the provider's own.
    pub quirks: Vec<ModelQuirk>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Action {
    Calls {
        calls: Vec<Call>,
        rounds: Rounds,
    },
    Say {
        saying: Saying,
        rounds: Rounds,
    },
    Fault {
        fault: Fault,
        delay: Option<Duration>,
        rounds: Rounds,
    },
    /// The answers of later steps come late.
    Delay {
        delay: Duration,
        rounds: Rounds,
    },
    Sees(Sees),
    Signal(AgentSignal),
    Restart {
        command: RestartCommand,
        excuse: Excuse,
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
    Request(Box<RequestStep>),
    Idle(Duration),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RequestStep {
    pub request: ServerRequest,
    pub result: ResultExpect,
    pub course: CourseExpect,
    pub status: Option<u16>,
    /// A text that each must contain. One without a text must be absent.
    pub headers: BTreeMap<String, Option<String>>,
}

/// What must be true of the time from a server's getting a request to its answer.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct CourseExpect {
    pub within: Option<Duration>,
    /// The least number of progress notifications.
    pub progress: Option<u64>,
    /// Globs over absolute paths.
    pub writes: Option<Vec<String>>,
}

impl Step {
    pub fn calls(&self) -> &[Call] {
        if let Action::Calls { calls, .. } = &self.action { calls } else { &[] }
    }

    pub fn checks_writes(&self) -> bool {
        matches!(&self.action, Action::Request(step) if step.course.writes.is_some())
            || self.calls().iter().any(|call| call.course.writes.is_some())
    }

    /// What it expects of each result that it gets.
    pub fn results(&self) -> impl Iterator<Item = &ResultExpect> {
        let (calls, own) = match &self.action {
            Action::Calls { calls, .. } => (&calls[..], None),
            Action::Send { result, .. } | Action::Run { result, .. } => (&[][..], Some(result)),
            Action::Request(step) => (&[][..], Some(&step.result)),
            _ => (&[][..], None),
        };
        calls.iter().map(|call| &call.result).chain(own)
    }
}

/// How many requests a step answers.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Rounds {
    Times(u64),
    /// For as long as the agent goes on.
    Forever,
}

impl Rounds {
    pub const ONCE: Self = Self::Times(1);

    pub fn count(self) -> Option<u64> {
        if let Self::Times(count) = self { Some(count) } else { None }
    }

    /// The number of each round, from 0.
    pub fn each(self) -> Range<u64> {
        0..self.count().unwrap_or(u64::MAX)
    }
}

/// The reason that the script has given a run of the agent not to exit with 0.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Excuse {
    None,
    /// The model failed, so the agent may report an error.
    Fault,
    /// It may also die of the signal.
    Signal,
}

/// The model's final answer.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Saying {
    pub content: Said,
    pub reasoning: Option<String>,
    pub finish: Finish,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Said {
    Text(String),
    Json(Value),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Call {
    pub tool: ToolName,
    pub arguments: Arguments,
    /// What the model thinks, and then says, before the call.
    pub reasoning: Option<String>,
    pub text: Option<String>,
    pub result: ResultExpect,
    pub course: CourseExpect,
    pub client: ClientConduct,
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
        self.blocked || self.approval.as_ref().is_some_and(|approval| approval.answer != ApprovalAnswer::Yes)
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
    /// The value at each JSONPath.
    pub json: FreeForm,
    pub capture: Captures,
}

impl ResultExpect {
    pub fn is_empty(&self) -> bool {
        self.text.is_empty() && self.json.0.is_empty() && self.capture.is_empty()
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Approval {
    pub question: String,
    pub answer: ApprovalAnswer,
    pub keys: String,
}

/// Why the model's answer ends.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Finish {
    /// The answer is complete.
    #[default]
    Stop,
    /// The token limit ended the answer.
    Length,
    /// The provider's content filter ended the answer.
    ContentFilter,
    /// The model refuses, and the text is its refusal.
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
    /// Nothing more comes, and the connection stays open.
    Stall,
    /// An event is not valid JSON.
    Malformed,
    /// The body ends cleanly, but early and with no finish reason.
    End,
    /// The API's error event comes inside a response with the status 200. Without a stream, the status is 500.
    Error,
    /// The token limit ends the answer.
    Limit,
}

/// Where an answer breaks. Among several calls, it is in the first.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum BreakPoint {
    /// The answer breaks before anything is said.
    Start,
    /// The answer breaks inside its text.
    Text,
    /// The answer breaks after the first call's name.
    Name,
    /// The answer breaks inside an argument's value.
    Value,
    /// The answer breaks between two arguments.
    Member,
    /// The answer breaks just before its finish reason. The calls are complete, so the agent may run each of them once.
    Last,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Sees {
    pub system: TextExpect,
    pub same_system: bool,
    pub history: TextExpect,
    pub images: Option<u64>,
    pub json: FreeForm,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum AgentSignal {
    /// The agent gets SIGINT, as from Ctrl-C.
    Int,
    /// The agent gets SIGTERM, as from a supervisor that stops it.
    Term,
    /// The agent gets SIGKILL, and has no chance to clean up.
    Kill,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Decision {
    /// The id of the request that the owner accepts, usually captured from the result of `request_drop`.
    Accept(String),
    /// The id of the request that the owner refuses.
    Refuse(String),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RestartCommand {
    pub line: CommandLine,
    /// Takes the place of the scenario's prompt, in `line` and in the agent's environment.
    pub prompt: Option<String>,
}
