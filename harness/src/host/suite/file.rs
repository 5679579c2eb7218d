//! The top level of a suite file. Doc comments here are what an editor shows.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::contract::{Agent, Limits, Network, Secret, Server, Service, Span};

/// The keys that a scenario may override.
pub const SHARED_KEYS: [&str; 5] = ["agent", "services", "servers", "network", "secrets"];

/// A proof suite.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, bound(deserialize = "Scenario: Deserialize<'de> + Default"))]
#[schemars(bound = "Scenario: JsonSchema + Default + serde::Serialize")]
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
    pub limits: Limits,
    pub image: Image,
    pub agent: Agent,
    pub services: IndexMap<String, Service>,
    pub servers: IndexMap<String, Server>,
    pub network: Network,
    pub secrets: BTreeMap<String, Secret>,
    pub scenarios: IndexMap<String, Scenario>,
}

#[derive(Clone, Debug, Default, serde::Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Image {
    /// The only files and folders that `setup` sees at /suite.
    pub inputs: Vec<String>,
    /// Git checkouts, by name: at /suite/NAME for `setup`, and at NAME in a Dockerfile's context.
    pub sources: BTreeMap<String, GitSource>,
    /// Shell lines, run once with network. They write under /opt/subject.
    pub setup: Vec<String>,
    /// Host folders to show read-only, each at its own path.
    pub mounts: Vec<String>,
    /// A Docker image to start from.
    pub from: Option<String>,
    pub dockerfile: Option<String>,
    /// The Dockerfile's context. The default is the suite's folder.
    pub context: Option<String>,
    /// The Dockerfile's build arguments.
    pub args: BTreeMap<String, String>,
}

#[derive(Clone, Debug, serde::Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GitSource {
    /// A URL or a local path.
    pub repo: String,
    /// A commit, a branch or a tag.
    pub commit: String,
}
