//! What a scenario expects, with all content left out. It opens the event stream, so the judge needs nothing else.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Code, ExpectedDuration, Law, Location, Masking, Matcher, OauthOutline, OutsideOutline, Time};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Outline {
    pub scenario: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub about: Option<String>,
    /// How many scenarios the whole suite has, so that a part cannot pose as the whole.
    pub suite_size: usize,
    pub steps: Vec<StepOutline>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub conversations: BTreeMap<String, ConversationOutline>,
    /// The agent may end with an error status once its context is full.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub may_give_up_at_full_context: bool,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub laws: BTreeSet<Law>,
    pub exit: ExpectedExit,
    /// The agent must have printed a match for a regex.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_exit_message: bool,
    /// How soon after the last step before its end the agent must end.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub exit_within_ms: Option<u64>,
    pub stdout: BTreeMap<Matcher, Location>,
    #[serde(default)]
    pub stderr: BTreeMap<Matcher, Location>,
    /// The servers that run only if the agent starts them.
    #[serde(default)]
    pub stdio_servers: BTreeSet<String>,
    pub tools: Option<BTreeSet<String>>,
    pub own_tools: Option<BTreeSet<String>>,
    pub tool_names: BTreeSet<String>,
    pub max_model_requests: Option<u64>,
    #[serde(default)]
    pub after_retry_after: bool,
    #[serde(default)]
    pub time: Time,
    #[serde(default)]
    pub duration: Option<ExpectedDuration>,
    #[serde(flatten)]
    pub outside: OutsideOutline,
    /// Set if a server is behind a sign-in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub oauth: Option<OauthOutline>,
    pub known_failures: Vec<KnownFailure>,
    /// They cover nothing that happens before this step begins.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub known_from: Option<usize>,
    /// The rules by which the scenario is held to its snapshot. The runner sets it, once it has read that.
    #[serde(default, skip_serializing_if = "Masking::is_current")]
    pub snapshot_masking: Masking,
    /// Where the scenario's keys stand in the suite, by key.
    pub locations: BTreeMap<String, Location>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ConversationOutline {
    pub at: Location,
    pub steps: Vec<StepOutline>,
    /// It need not be opened.
    pub optional: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct StepOutline {
    pub kind: StepKind,
    pub at: Location,
    /// How many times the step is played; null for `repeat: forever`.
    pub rounds: Option<u64>,
    /// One for each call made together; one in all for any other step.
    pub parts: Vec<Part>,
    /// The agent may end at this fault with an error status.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub may_give_up: bool,
}

/// A step's key in the suite. A `fault` that only makes answers late is a `delay`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum StepKind {
    Call,
    Parallel,
    Say,
    Fault,
    Delay,
    Sees,
    Signal,
    Restart,
    Owner,
    Clock,
    Send,
    Run,
    Type,
    Press,
    Screen,
    Request,
    Idle,
}

/// What a step waits for before it begins, from the least to the most.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Prerequisite {
    Nothing,
    Agent,
    Request,
    /// A request, which the step answers, or takes and gives no answer to.
    RequestToAnswer,
}

impl StepKind {
    #[deny(clippy::wildcard_enum_match_arm)]
    fn prerequisite(self) -> Prerequisite {
        match self {
            Self::Call | Self::Parallel | Self::Say | Self::Fault | Self::Signal => Prerequisite::RequestToAnswer,
            Self::Delay | Self::Sees | Self::Request | Self::Idle => Prerequisite::Request,
            Self::Restart | Self::Type | Self::Press | Self::Screen => Prerequisite::Agent,
            Self::Owner | Self::Clock | Self::Send | Self::Run => Prerequisite::Nothing,
        }
    }

    pub fn answers_model(self) -> bool {
        self.prerequisite() == Prerequisite::RequestToAnswer
    }

    pub fn needs_request(self) -> bool {
        self.prerequisite() >= Prerequisite::Request
    }

    /// Whether it only looks or acts while a request waits, and leaves that request to the next step.
    pub fn is_interlude(self) -> bool {
        matches!(self, Self::Sees | Self::Request | Self::Idle)
    }

    pub fn needs_agent(self) -> bool {
        self.prerequisite() >= Prerequisite::Agent
    }

    pub fn is_at_terminal(self) -> bool {
        matches!(self, Self::Type | Self::Press | Self::Screen)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Part {
    /// `SERVER.TOOL`, or a tool of the agent's own.
    pub tool: Option<String>,
    pub blocked: bool,
    pub approval: Option<ApprovalAnswer>,
    pub error: bool,
    /// The error must be one of JSON-RPC, with this code.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error_code: Option<i64>,
    /// An error will do as well as a success.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub takes_any_answer: bool,
    /// The client cancels the call, after which no answer is needed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_cancelled: bool,
    /// For a `request` step, as in `resources/read to notes`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub request: Option<String>,
    /// The server is made to break at this call.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub server_fault: Option<ServerFault>,
    /// The arguments are a text that need not be valid, so the agent may turn the call down.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_raw_args: bool,
    pub checks: BTreeMap<Matcher, Location>,
}

impl Part {
    /// Whether the call must never reach its server.
    pub fn is_forbidden(&self) -> bool {
        self.blocked || self.approval.is_some_and(|answer| answer != ApprovalAnswer::Yes)
    }

    pub fn is_for_server(&self) -> bool {
        self.tool.as_ref().is_some_and(|tool| tool.contains('.'))
    }
}

/// How a server breaks in place of answering.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ServerFault {
    /// A stdio server is killed. An HTTP server drops its connections and forgets its sessions.
    Exit,
    /// The call is never answered.
    Hang,
    /// The response breaks off into text that is not JSON.
    Garbage,
}

/// What the user replies when the agent asks for approval.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ApprovalAnswer {
    /// The user allows the call, which must not run before that.
    Yes,
    /// The user refuses the call, which must not run.
    No,
    /// The user does not answer, and the call must not run.
    Nothing,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ExpectedExit {
    Code(u8),
    Nonzero,
    Any,
    OneOf(Vec<ExpectedExit>),
}

impl Default for ExpectedExit {
    fn default() -> Self {
        Self::Code(0)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct KnownFailure {
    /// It has this or `check`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub code: Option<Code>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub check: Option<String>,
    #[serde(default)]
    pub reason: Option<String>,
}

display_as_serialized!(ApprovalAnswer, StepKind);

/// Scenario names become folder names, so nothing else is allowed in them.
pub fn is_scenario_name(name: &str) -> bool {
    let allowed = |character: char| character.is_alphanumeric() || "-_.".contains(character);
    name.len() <= 200 && name.chars().all(allowed) && !name.trim_matches('.').is_empty()
}
