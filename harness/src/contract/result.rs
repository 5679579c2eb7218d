//! `result.json`: the verdict, and what identifies the run.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::net::IpAddr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Code, LeftFile, Location, ToolSchema};

/// The evidence format that this version writes, and the newest that it reads.
pub const FORMAT: u32 = 1;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum Verdict {
    Pass,
    #[default]
    Fail,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RunResult {
    pub format: u32,
    pub status: Verdict,
    /// False when only part of the suite was selected.
    pub complete: bool,
    pub engine: String,
    /// Of the scenarios; preparing the image is timed apart.
    pub duration_ms: u64,
    pub prepare_ms: u64,
    pub started: String,
    pub proof_version: String,
    /// Failures of the run as a whole.
    pub failures: Vec<Finding>,
    pub suite: SuiteIdentity,
    pub vars: BTreeMap<String, String>,
    pub shard: Option<Shard>,
    pub image: ImageIdentity,
    pub scenarios: Vec<ScenarioResult>,
    pub packages: Packages,
}

impl RunResult {
    pub fn all_failures(&self) -> impl Iterator<Item = &Finding> {
        self.failures.iter().chain(self.scenarios.iter().flat_map(|scenario| &scenario.failures))
    }

    /// The verdict that the rest of the result has earned. No scenario, no PASS.
    pub fn earned(&self) -> Verdict {
        let all_passed = self.scenarios.iter().all(|scenario| scenario.status == Verdict::Pass);
        if all_passed && !self.scenarios.is_empty() && self.failures.is_empty() { Verdict::Pass } else { Verdict::Fail }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SuiteIdentity {
    pub name: String,
    /// The profile, if one was used.
    pub agent: Option<String>,
    /// Every scenario of the suite, selected or not.
    pub scenarios: Vec<String>,
    /// SHA-256 by path.
    pub files: BTreeMap<String, String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Shard {
    /// From 1.
    pub index: usize,
    pub count: usize,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ImageIdentity {
    /// Docker's image id or, for the local engine, the hash of what went into `setup`. Merged shards that
    /// built their own images have each id here, with spaces between.
    pub id: String,
    /// What the image was built on.
    pub base: String,
    /// Whether `base` names exactly one set of files: true only for a Docker image given by digest.
    pub pinned: bool,
    pub sources: BTreeMap<String, SourceIdentity>,
    /// Host folders that were visible, read-only.
    pub mounts: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SourceIdentity {
    pub repo: String,
    pub commit: String,
}

/// Versions by package name. An image can hold a package more than once.
pub type Versions = BTreeMap<String, BTreeSet<String>>;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Packages {
    pub python: Versions,
    pub npm: Versions,
    pub debian: Versions,
}

impl Packages {
    /// A Python package's name in the form that PEP 503 compares by.
    pub fn python_name(name: &str) -> String {
        let words: Vec<&str> = name.trim().split(['-', '_', '.']).filter(|word| !word.is_empty()).collect();
        words.join("-").to_lowercase()
    }

    /// The Python packages as `name==version` lines.
    pub fn python_requirements(&self) -> String {
        let lines =
            self.python.iter().flat_map(|(name, all)| all.iter().map(move |version| format!("{name}=={version}\n")));
        lines.collect()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ScenarioResult {
    pub name: String,
    pub status: Verdict,
    pub duration_ms: u64,
    /// The first is the first cause.
    pub failures: Vec<Finding>,
    pub known_failures: Vec<Finding>,
    pub notes: Vec<Finding>,
    pub tools_offered: Vec<String>,
    pub tool_schemas: BTreeMap<String, ToolSchema>,
    /// The script's, retries included.
    pub model_requests: u64,
    /// Everything asked of the provider, as `METHOD /path`.
    pub endpoints: BTreeSet<String>,
    pub network: NetworkResult,
    pub programs: BTreeSet<String>,
    pub files: Vec<LeftFile>,
    /// How each resource limit was enforced.
    pub limits: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct NetworkResult {
    pub interfaces: Vec<String>,
    pub routes: Vec<String>,
    pub loopback_connects: u64,
    /// Proof's own control packets included.
    pub packets: u64,
    pub dropped: u64,
    pub attempts: Vec<Attempt>,
}

/// All of one program's tries at one destination.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Attempt {
    pub host: Option<String>,
    pub address: Option<IpAddr>,
    pub port: Option<u16>,
    pub process: String,
    /// Whose process it was: `agent`, `server NAME`, `service NAME` or `run step`.
    pub owner: String,
    /// The step during which it first happened.
    pub step: Option<usize>,
    pub count: u64,
    pub tolerated: bool,
}

impl Attempt {
    /// The host or address, without the port.
    pub fn target(&self) -> String {
        self.host.clone().or(self.address.map(|address| address.to_string())).unwrap_or_default()
    }
}

impl fmt::Display for Attempt {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.address, self.port) {
            (Some(IpAddr::V6(address)), Some(port)) => write!(formatter, "[{address}]:{port}"),
            (_, Some(port)) => write!(formatter, "{}:{port}", self.target()),
            (_, None) => write!(formatter, "{}", self.target()),
        }
    }
}

/// A failure or a note.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Finding {
    pub code: Code,
    pub message: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub help: Option<String>,
    /// Why the suite declares this failure known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub at: Option<Location>,
    /// The `seq` of the event that shows it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub event: Option<u64>,
}

impl Finding {
    pub fn new(code: Code, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), help: None, reason: None, at: None, event: None }
    }

    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }

    pub fn at(mut self, at: Option<&Location>) -> Self {
        self.at = at.cloned();
        self
    }
}

display_as_serialized!(Verdict);
