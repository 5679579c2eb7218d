//! `result.json`: the verdict, and what identifies the run.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Attempt, Bug, CheckResult, Code, Exploration, LeftFile, Location, NoteCode, ToolSchema};

/// The evidence format that this version writes, and the newest that it reads.
pub const FORMAT: u32 = 3;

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
    /// The scenarios that were not run, as the profile lacks what they require.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub not_applicable: Vec<NotApplicable>,
    pub packages: Packages,
    /// The bugs that `proof explore` found. A run of a suite has neither this nor `exploration`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub findings: Option<Vec<Bug>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub exploration: Option<Exploration>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct NotApplicable {
    pub name: String,
    pub reason: String,
}

impl RunResult {
    pub fn all_failures(&self) -> impl Iterator<Item = &Finding> {
        self.failures.iter().chain(self.scenarios.iter().flat_map(|scenario| &scenario.failures))
    }

    /// The verdict that the rest of the result has earned. No scenario, no PASS.
    pub fn earned(&self) -> Verdict {
        // An exploration plays scenarios in order to see them fail. What it has confirmed is among the run's failures.
        let all_passed =
            self.exploration.is_some() || self.scenarios.iter().all(|scenario| scenario.status == Verdict::Pass);
        if all_passed && !self.scenarios.is_empty() && self.failures.is_empty() { Verdict::Pass } else { Verdict::Fail }
    }
}

impl Exploration {
    /// The failures that its findings give the run.
    pub fn failures(&self, bugs: &[Bug]) -> Vec<Finding> {
        let failing = bugs.iter().filter(|bug| !bug.in_baseline && self.fails_on_new_findings());
        failing.map(|bug| Finding::new(Code::Finding, format!("{}: {}", bug.id, bug.did))).collect()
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
    /// What the scenario requires, if its suite says so.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub about: Option<String>,
    pub status: Verdict,
    pub duration_ms: u64,
    /// The same on the subject's clock. Format 1 has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub subject_ms: Option<u64>,
    /// Everything that the scenario set out to prove. Format 1 has none.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub checks: Vec<CheckResult>,
    /// The first is the first cause.
    pub failures: Vec<Finding>,
    pub known_failures: Vec<Finding>,
    pub notes: Vec<Note>,
    pub tools_offered: Vec<String>,
    pub tool_schemas: BTreeMap<String, ToolSchema>,
    /// Digests of what the model is told, by what each is of. Format 1 has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub surface: Option<BTreeMap<String, String>>,
    /// The same by the rules of format 2, for a comparison with its evidence. Formats 1 and 2 have none.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub format_2_surface: BTreeMap<String, String>,
    /// The script's, retries included.
    pub model_requests: u64,
    /// Everything asked of the provider, as `METHOD /path`.
    pub endpoints: BTreeSet<String>,
    pub network: NetworkResult,
    pub programs: BTreeSet<String>,
    pub files: Vec<LeftFile>,
    /// The folders that hold too many files to list. Format 1 has none.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub folded_files: Vec<FoldedFiles>,
    /// Those of `tools_offered` that are hosted, hidden behind a search, or not in a request's own list. Format 1 saw none.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub indirect_tools: BTreeSet<String>,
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

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FoldedFiles {
    pub folder: String,
    pub count: u64,
    pub size: u64,
}

pub type Note = Finding<NoteCode>;

/// A failure, or with the code of a note, a note.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "FindingWith{C}")]
pub struct Finding<C = Code> {
    pub code: C,
    pub message: String,
    /// The id of the check that it fails.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub check: Option<String>,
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

impl<C> Finding<C> {
    pub fn new(code: C, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), check: None, help: None, reason: None, at: None, event: None }
    }

    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }

    pub fn of_check(mut self, id: impl ToString) -> Self {
        self.check = Some(id.to_string());
        self
    }

    pub fn at(mut self, at: Option<&Location>) -> Self {
        self.at = at.cloned();
        self
    }
}

display_as_serialized!(Verdict);
