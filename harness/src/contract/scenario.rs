//! A scenario as the guest plays it. Its texts are still templates.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    Captures, CommandLine, EnvChanges, ExpectedDuration, FreeForm, Law, ModelQuirk, OutsidePlan, Server, Step,
    TextExpect, Time,
};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Scenario {
    pub prompt: String,
    pub timeout: Option<Duration>,
    pub time: Time,
    pub duration: Option<ExpectedDuration>,
    pub provider: ProviderPlan,
    pub agent: Agent,
    pub services: IndexMap<String, Service>,
    pub servers: IndexMap<String, Server>,
    pub outside: OutsidePlan,
    pub script: StepList,
    pub conversations: Vec<Conversation>,
    pub laws: BTreeSet<Law>,
    pub stdout: TextExpect,
    pub stderr: TextExpect,
    /// Of both streams together.
    pub exit_message: TextExpect,
    pub exit_within: Option<Duration>,
    /// A failure may be a known one, so the script goes on past a step that cannot be played.
    pub has_known_failures: bool,
}

impl Scenario {
    /// Those of every conversation.
    pub fn all_steps(&self) -> impl Iterator<Item = &Step> {
        let others = self.conversations.iter().flat_map(|own| &own.script.steps);
        self.script.steps.iter().chain(others)
    }
}

/// The steps of one conversation.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StepList {
    pub steps: Vec<Step>,
    /// The last answer may be waived, so a request after it gets a plain answer.
    pub may_waive_last_answer: bool,
}

/// A conversation beside the main one.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Conversation {
    pub name: String,
    /// A request opens it if each of these regexes matches one of its user messages, and each of the next a system message.
    pub when_user: Vec<String>,
    pub when_system: Vec<String>,
    pub may_repeat: bool,
    pub script: StepList,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ProviderPlan {
    pub strictness: Strictness,
    /// In tokens. Without one, no request is too long.
    pub context_window: Option<u64>,
    pub quirks: Vec<ModelQuirk>,
}

/// What the provider refuses.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Strictness {
    Nothing,
    /// Conversations and tool names that the real API always refuses.
    Requests,
    RequestsAndSchemas,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Agent {
    pub command: CommandLine,
    /// It is run first, once for each server that has `oauth`.
    pub login: Option<CommandLine>,
    pub env: EnvChanges,
    pub files: BTreeMap<String, String>,
    pub config: FreeForm,
    pub cwd: Option<String>,
    pub terminal: bool,
    pub session: Option<Session>,
    pub serve: Option<Serve>,
    pub probe: Option<Probe>,
    pub has_mcp: bool,
    pub tool_name: Option<String>,
    pub max_turns: Option<u64>,
    pub final_answer: Option<FinalAnswer>,
    pub deferred: Option<DeferredTools>,
    pub side_requests: Vec<String>,
    pub script_requests: Vec<String>,
}

impl Agent {
    pub fn is_direct(&self) -> bool {
        self.command.0.iter().any(|word| word == super::layout::role::DIRECT)
    }
}

/// An interactive session: proof types the prompt once it is ready, and quits after the last step.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Session {
    pub ready: String,
    pub quit: String,
}

/// The agent as a long-lived server, whose client is the agent's `command`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Serve {
    pub command: CommandLine,
    pub ready: Ready,
}

/// One of the agent's own tools that is safe to call, again and again.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Probe {
    /// The name under which the agent offers the tool to the model.
    pub tool: String,
    /// The arguments that the model sends in every call of the probe.
    #[serde(default)]
    pub args: FreeForm,
    /// Texts that the tool's result always has. They show that the tool ran, and that the model got its result.
    #[serde(default)]
    pub contains: Vec<String>,
}

/// The form in which the agent takes its final answer: a call to a tool, or a JSON object.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FinalAnswer {
    /// The tool that takes the final answer. Without it, the answer is a JSON object in the model's text.
    #[serde(default)]
    pub tool: Option<String>,
    /// The argument or member that takes the text of a `say`. Without this key or `args`, a text stays a text.
    #[serde(default)]
    pub argument: Option<String>,
    /// Values for the other members. A required one that is left out gets the least value that fits its schema.
    #[serde(default)]
    pub args: FreeForm,
}

impl FinalAnswer {
    pub fn is_through(&self, tool: &str) -> bool {
        self.tool.as_deref() == Some(tool)
    }
}

/// How the model reaches tools that the agent hides behind a search.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DeferredTools {
    /// A regex that finds the names of hidden tools in a message, a tool's description or the search's result. Each of
    /// its groups holds one or more names.
    pub names: String,
    /// A call whose result names the hidden tools, if no message does. It is made first, and again for each tool that
    /// it did not show, with that tool as `{{ name }}`.
    #[serde(default)]
    pub search: Option<ToolTemplate>,
    /// A call that makes the agent offer the tool `{{ name }}`.
    #[serde(default)]
    pub load: Option<ToolTemplate>,
    /// A call that runs the tool `{{ name }}` with the arguments `{{ args }}`.
    #[serde(default)]
    pub dispatch: Option<ToolTemplate>,
}

/// A call to one of the agent's own tools.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ToolTemplate {
    /// The name under which the agent offers the tool to the model.
    pub tool: String,
    /// The arguments that the model sends. Their texts are templates.
    #[serde(default)]
    pub args: FreeForm,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Service {
    pub command: CommandLine,
    pub env: EnvChanges,
    pub files: BTreeMap<String, String>,
    pub ready: Ready,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Ready {
    pub line: Option<String>,
    pub capture: Captures,
    pub port: Option<String>,
}
