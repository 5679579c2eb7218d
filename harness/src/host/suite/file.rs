//! The top level of a suite file. Doc comments here are what an editor shows.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use super::agent::Agent;
use super::conversation::Conversation;
use super::image::Image;
use super::located::Located;
use super::outside::{Network, Secret};
use super::provider::Provider;
use super::server::{Server, Service};
use crate::contract::{FreeForm, Limits, Span, Time};

/// The keys that a scenario may override.
pub const SHARED_KEYS: [&str; 10] = [
    "agent",
    "services",
    "servers",
    "network",
    "secrets",
    "provider",
    "time",
    "snapshot",
    "conversations",
    "without_mcp",
];

/// A proof suite.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, bound(deserialize = "Scenario: Deserialize<'de> + Default"))]
#[schemars(bound = "Scenario: JsonSchema + Default")]
pub struct SuiteFile<Scenario> {
    /// The path or URL of the suite's JSON Schema, for an editor. proof ignores it.
    #[serde(rename = "$schema")]
    pub schema: Option<String>,
    /// A built-in suite or a suite file that this one is laid over. Maps merge, `null` deletes a key, and other values
    /// replace.
    pub extends: Option<String>,
    /// Named texts that templates see as `vars.NAME`. `--set NAME=VALUE` overrides one.
    pub vars: BTreeMap<String, String>,
    /// The real time that all scenarios may take together, without preparing the image. The default is 120s.
    pub budget: Option<Span>,
    /// The resources that each scenario may use. Reaching a limit is the failure `limit`.
    pub limits: Located<Limits>,
    /// The software that is installed in the sandbox before any scenario runs.
    pub image: Image,
    /// The agent under test, and how to configure and start it.
    pub agent: Agent,
    /// Long-running programs of yours by name, such as an HTTP server or a database. They start in order before the
    /// agent, and are stopped after it.
    pub services: IndexMap<String, Service>,
    /// The MCP servers that the agent is told to use, by name. A step names a tool as `SERVER.TOOL`.
    pub servers: IndexMap<String, Server>,
    /// The rules for outside hosts: which may be tried, and how they answer. By default, any attempt on one is a
    /// failure.
    pub network: Network,
    /// Secrets to plant, by the name of the variable that holds each. proof makes up a value for every scenario, and
    /// fails the scenario if it gets anywhere that is not allowed.
    pub secrets: BTreeMap<String, Secret>,
    /// Settings of the scripted model's API that hold for every request.
    pub provider: Provider,
    /// Whether the clock in the sandbox is real or virtual. The default is `real`.
    pub time: Time,
    /// A file beside the suite that records what the model is told, such as the system prompt and the tools. A run that
    /// differs from it fails, and `proof run --accept` writes it.
    pub snapshot: Option<Located<String>>,
    /// Scripts by name for conversations beside the main one, such as a sub-agent's. These apply to every scenario.
    pub conversations: IndexMap<String, Conversation>,
    /// A scenario's keys that are laid over every scenario if the agent has no MCP.
    pub without_mcp: Option<FreeForm>,
    /// The scenarios by name, in letters, digits, `-`, `_` and `.`. Each runs in a fresh sandbox.
    pub scenarios: IndexMap<String, Scenario>,
}
