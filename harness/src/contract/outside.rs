//! What a scenario says about outside hosts, the secrets that must not get there, and the files that stay behind.

use std::collections::{BTreeMap, BTreeSet};
use std::net::Ipv4Addr;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use globset::{Glob, GlobBuilder, GlobMatcher};
use ipnet::Ipv4Net;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::layout::{HOME, WORK};
use super::{Location, TextExpect};

/// The addresses that the sandbox's resolver gives to outside names. Guards against private addresses take them for
/// public ones, but in a sandbox they belong to loopback.
pub const STAND_INS: Ipv4Net = Ipv4Net::new_assert(Ipv4Addr::new(11, 128, 0, 0), 16);
/// For one inspected request's body, both as it is sent and decoded.
pub const MAX_INSPECTED_BYTES: u64 = 2 << 30;
/// The certificate of a scenario's authority.
pub const AUTHORITY_FILE: &str = "/sandbox/authority.pem";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct OutsidePlan {
    pub secrets: BTreeMap<String, SecretPlan>,
    pub inspect: bool,
    /// The scenarios of a suite share them.
    pub stubs: Arc<[Stub]>,
    pub provider_hosts: Vec<String>,
    pub requests: Vec<RequestPattern>,
    /// Those of `expect.files`. Without that key, only the files that the subject wrote are recorded.
    pub file_globs: Option<BTreeSet<String>>,
}

impl OutsidePlan {
    /// Whether the scenario checks which files are left, or which are read.
    pub fn watches_files(&self) -> bool {
        self.file_globs.is_some() || self.secrets.values().any(|secret| secret.file.is_some())
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct SecretPlan {
    pub hosts: Vec<String>,
    /// An absolute path. Without one, the secret is in the agent's environment.
    pub file: Option<String>,
}

/// Which requests are meant. The host and the path are globs.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Route {
    pub host: String,
    pub method: Option<String>,
    pub path: Option<String>,
}

/// Its headers and body are templates.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Stub {
    pub route: Route,
    pub status: u16,
    pub headers: BTreeMap<String, String>,
    pub body: StubBody,
    pub when: StubCondition,
    /// How many requests it answers. Without a number, all.
    pub times: Option<u64>,
    pub delay: Option<Duration>,
}

/// The texts that a request must contain. They are templates.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct StubCondition {
    /// Texts that the request's body must all contain.
    pub body: Vec<String>,
    /// A text for each header that is named here, which the request's header must contain.
    pub headers: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum StubBody {
    Text(String),
    Json(Value),
    /// A path in the sandbox.
    File(String),
    /// The whole answer is this service's.
    Service(String),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RequestPattern {
    pub route: Route,
    pub body: TextExpect,
}

/// Its fields stand beside the outline's own.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct OutsideOutline {
    pub forbid_prompt_on_disk: bool,
    pub tolerate: Vec<String>,
    pub nested_sandbox: bool,
    /// Where each planted secret may go.
    pub secrets: BTreeMap<String, BTreeSet<Place>>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub secret_rules: BTreeMap<String, SecretRules>,
    /// Set if outside hosts answer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub inspection: Option<Inspection>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub files: BTreeMap<FileRule, FileGlobs>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SecretRules {
    pub hosts: Vec<String>,
    pub file: Option<String>,
    pub at: Option<Location>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Inspection {
    pub stubbed_hosts: Arc<[String]>,
    pub provider_hosts: Vec<String>,
    pub may_carry: BTreeSet<Content>,
    pub requests: Vec<RequestOutline>,
}

/// One entry of `expect.requests`, without its path, which can hold content.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RequestOutline {
    pub host: String,
    pub method: Option<String>,
    /// Null stands for at least one.
    pub count: Option<u64>,
    /// Whether its `body` has `lacks`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_lacks: bool,
    pub at: Option<Location>,
}

/// A key of `expect.files`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum FileRule {
    Only,
    Present,
    Absent,
    Private,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FileGlobs {
    /// Over absolute paths.
    pub globs: Vec<String>,
    pub at: Option<Location>,
}

/// A part of the conversation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Content {
    /// The scenario's prompt may be sent.
    Prompt,
    /// The result of a tool call may be sent.
    ToolResult,
}

/// Somewhere that a secret can end up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Place {
    /// The secret may be in a request to the model, or in anything that an MCP server sends to the agent.
    Model,
    /// The secret may be in the environment with which the agent starts a stdio server.
    ServerEnv,
    /// The secret may be in the messages and HTTP headers that the agent sends to an MCP server.
    ServerCalls,
    /// The secret may be printed on standard output or standard error.
    Output,
    /// The secret may be in a file that is left at the end, or in its name.
    Files,
    /// The secret may be in a DNS query, and be sent to any outside host. If it has `hosts`, it may be sent only to those.
    Network,
    /// The file in which the secret is planted may be read.
    Read,
}

/// `~/` is home, and a relative path is in the working folder.
pub fn sandbox_path(path: &str) -> PathBuf {
    Path::new(path).strip_prefix("~").map_or_else(|_| Path::new(WORK).join(path), |rest| Path::new(HOME).join(rest))
}

/// How events name a path in the sandbox.
pub fn shown_path(path: &Path) -> String {
    let in_home = path.strip_prefix(HOME).map(|rest| Path::new("~").join(rest));
    in_home.as_deref().unwrap_or(path).display().to_string()
}

/// For a file's path or a URL's: `*` stays within a segment, and `**` does not.
pub fn path_glob(pattern: &str) -> anyhow::Result<GlobMatcher> {
    Ok(parse_path_glob(pattern)?.compile_matcher())
}

/// Enough to tell whether a glob is valid, at a small part of the cost.
pub fn parse_path_glob(pattern: &str) -> Result<Glob, globset::Error> {
    parse_segment_glob(pattern)?;
    // The library takes a `**` that is not a whole segment for `*`.
    let spanning =
        |segment: &str| if segment == "**" { segment.to_owned() } else { segment.replace("**", "{*,*/**/*}") };
    parse_segment_glob(&pattern.split('/').map(spanning).collect::<Vec<_>>().join("/"))
}

/// Here `**` spans segments only where it is a whole one.
pub fn parse_segment_glob(pattern: &str) -> Result<Glob, globset::Error> {
    GlobBuilder::new(pattern).literal_separator(true).build()
}

display_as_serialized!(Place, Content, FileRule);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_stars_span_segments_wherever_they_stand() {
        let fits = |glob: &str, path: &str| path_glob(glob).unwrap().is_match(path);
        assert!(["/docs", "/docs/", "/docs2", "/docs/a/b"].iter().all(|path| fits("/docs**", path)));
        assert!(fits("/**.log", "/a/b.log") && fits("/{a/**,b**}/c", "/b/x/y/c") && fits("/a/**/b", "/a/b"));
        assert!(!fits("/docs*", "/docs/a") && !fits("/docs**", "/doc/s") && !fits("/**.log", "/a.log/b"));
    }
}
