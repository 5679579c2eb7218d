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
    /// For editors; proof ignores it.
    #[serde(rename = "$schema")]
    pub schema: Option<String>,
    /// A built-in suite or a suite file that this one is laid over.
    pub extends: Option<String>,
    /// Text values for templates; `--set` overrides them.
    pub vars: BTreeMap<String, String>,
    /// For all scenarios together. The default is 120s.
    pub budget: Option<Span>,
    pub limits: Located<Limits>,
    pub image: Image,
    pub agent: Agent,
    pub services: IndexMap<String, Service>,
    pub servers: IndexMap<String, Server>,
    pub network: Network,
    pub secrets: BTreeMap<String, Secret>,
    pub provider: Provider,
    pub time: Time,
    /// A file beside the suite that shows what the model is told. `proof run --accept` writes it.
    pub snapshot: Option<Located<String>>,
    /// Conversations beside the main one, for every scenario.
    pub conversations: IndexMap<String, Conversation>,
    /// Keys to lay over every scenario if the agent has no MCP.
    pub without_mcp: Option<FreeForm>,
    pub scenarios: IndexMap<String, Scenario>,
}
