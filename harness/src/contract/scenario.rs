//! A scenario as the suite spells it. Doc comments here are what an editor shows.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Captures, CommandLine, EnvChanges, Exit, FreeForm, Span, Step, TextExpect};
use super::{Code, Place};

pub const DEFAULT_PROMPT: &str = "Use the tools that you have to do what is needed.";

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Scenario {
    pub prompt: Option<String>,
    /// The run's budget applies as well.
    pub timeout: Option<Span>,
    pub agent: Agent,
    pub services: IndexMap<String, Service>,
    pub servers: IndexMap<String, Server>,
    pub network: Network,
    pub secrets: BTreeMap<String, Secret>,
    pub steps: Vec<Step>,
    pub expect: ScenarioExpect,
    /// Failures that are shown without failing the run. The scenario fails once one of them is gone.
    pub known_failure: Vec<Code>,
    /// Why the failure is known.
    pub reason: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Agent {
    /// A built-in profile or a profile file. The keys beside this one override the profile's.
    #[serde(rename = "use")]
    pub profile: Option<String>,
    pub command: CommandLine,
    pub env: EnvChanges,
    /// Files to write first, by path. `~/` is home; a relative path is in the working folder.
    #[schemars(with = "BTreeMap<String, FileSpelling>")]
    pub files: BTreeMap<String, String>,
    /// Free-form settings, which templates see as `config`.
    pub config: FreeForm,
    /// Where the agent starts, instead of the working folder.
    pub cwd: Option<String>,
    /// Run the agent on a terminal, as `approval` needs.
    pub terminal: bool,
    /// What the agent would call a server's tool: a template over `server` and `tool`.
    pub tool_name: Option<String>,
    /// The tool through which the agent wants its final answer.
    pub final_answer: Option<FinalAnswer>,
    /// A request with a system or user message that matches one of these is never the script's.
    pub side_requests: Vec<String>,
    /// A request with a system or user message that matches one of these is the script's, even without tools.
    pub script_requests: Vec<String>,
}

/// A template, or a file to copy as it is.
#[derive(JsonSchema)]
#[schemars(untagged)]
#[expect(dead_code, reason = "the loader turns a copy into a template; this type only describes both to editors")]
enum FileSpelling {
    Template(String),
    Copy { copy: String },
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FinalAnswer {
    pub tool: String,
    pub argument: String,
}

/// A long-running program, started before the agent.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Service {
    pub command: CommandLine,
    pub env: EnvChanges,
    pub ready: Ready,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Ready {
    /// Ready at the first line of standard output that matches this regex.
    pub line: Option<String>,
    /// Values to take from that line, which must be JSON.
    pub capture: Captures,
    /// Ready once this loopback port takes connections.
    pub port: Option<String>,
}

/// An MCP server: exactly one of `builtin`, `command` and `url`.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Server {
    pub builtin: Option<Builtin>,
    pub command: Option<CommandLine>,
    pub env: EnvChanges,
    /// A Streamable HTTP endpoint on loopback.
    pub url: Option<String>,
    /// What the agent is told to send to an HTTP server.
    pub headers: BTreeMap<String, String>,
    /// The filter that the agent is configured with.
    pub tools: Option<Vec<String>>,
    /// How the agent reaches a built-in server.
    pub transport: Option<Transport>,
    /// The bearer token that a built-in HTTP server demands.
    pub token: Option<String>,
    /// How long a built-in server takes to start.
    pub start_delay: Option<Span>,
    /// The built-in server asks for consent through MCP elicitation.
    pub elicit: bool,
}

impl Server {
    pub fn is_http(&self) -> bool {
        self.url.is_some() || self.transport == Some(Transport::Http)
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Builtin {
    Consent,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Transport {
    Stdio,
    Http,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Network {
    /// Host globs and address ranges. Attempts on them are still blocked and recorded, but are no failure.
    pub tolerate: Vec<String>,
    /// The subject may use a seccomp filter or network namespace of its own, which hides calls from proof.
    pub nested_sandbox: bool,
}

/// A fresh random value in the agent's environment.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Secret {
    pub may_reach: BTreeSet<Place>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ScenarioExpect {
    pub exit: Exit,
    pub stdout: TextExpect,
    /// Exactly these server tools were offered, as `SERVER.TOOL`.
    pub tools: Option<BTreeSet<String>>,
    /// Exactly these other tools were offered.
    pub own_tools: Option<BTreeSet<String>>,
    /// These names were offered, to the letter, among others.
    pub tool_names: BTreeSet<String>,
    pub model_requests: Option<ModelRequests>,
    /// `false` forbids leaving the prompt in any file.
    pub prompt_on_disk: Option<bool>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ModelRequests {
    /// The script's requests, retries included.
    pub max: u64,
}
