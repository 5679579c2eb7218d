//! What lies outside the sandbox, the secrets that must not get there, and the files that stay behind.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::net::{IpAddr, Ipv4Addr};
use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobMatcher};
use ipnet::Ipv4Net;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::layout::{HOME, WORK};
use super::{Location, Matcher, Process, TextExpect};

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
    pub stubs: Vec<Stub>,
    pub provider_hosts: Vec<String>,
    pub requests: Vec<RequestPattern>,
    /// Those of `expect.files`. Without that key, only the files that the subject wrote are recorded.
    pub file_globs: Option<BTreeSet<String>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct LeftFile {
    pub path: String,
    pub size: u64,
    /// Permission bits, in octal.
    pub mode: String,
    pub holds_prompt: bool,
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
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum StubBody {
    Text(String),
    Json(Value),
    /// A path in the sandbox.
    File(String),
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
    pub stubbed_hosts: Vec<String>,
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

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum OutsideEvent {
    /// An outside host received a request.
    Request {
        #[serde(flatten)]
        peer: Peer,
        method: String,
        path: String,
        bytes: u64,
        carried: Carried,
        answered_by: Answerer,
        /// The entries of `expect.requests`, from 1, whose host, method and path fit.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        expected: Vec<RequestFit>,
    },
    /// Something was sent that could not be read whole. `carried` is what was found in it all the same.
    Unseen {
        #[serde(flatten)]
        peer: Peer,
        obstacle: Unreadable,
        carried: Carried,
    },
    /// Every connection to an outside host has been read to its end.
    InspectionEnded,
    /// The prompt is too short to be told from other data.
    PromptUnsearchable,
    /// Each connect to this port of loopback was refused.
    PortClosed {
        port: u16,
    },
    /// A secret's file was watched from before the subject started to after it ended.
    FileWatched {
        secret: String,
    },
    FileRead {
        secret: String,
    },
    /// Something is left that is no file which the subject wrote.
    EntryLeft {
        entry: EntryKind,
        file: LeftFile,
    },
    /// Every file that the subject left has been searched.
    FilesSurveyed,
}

/// Who connected to what.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Peer {
    pub by: Process,
    pub host: String,
    pub port: u16,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Answerer {
    Stub,
    Provider,
    /// The host is the provider's, but a body or content went to a path that no model API has.
    NoEndpoint,
    /// Nothing in the suite provides for the request.
    Nobody,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RequestFit {
    pub entry: usize,
    /// The matchers of its `body` that did not hold.
    pub unmet: BTreeSet<Matcher>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Unreadable {
    Handshake,
    NotHttp,
    Datagram,
    Encoding,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum EntryKind {
    /// A file that proof wrote or the image brought, as it was.
    Unchanged,
    /// A link, a pipe or a socket. A link has the mode of what it leads to.
    Special,
    Folder,
}

/// What was found in a request.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Carried {
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub content: BTreeSet<Content>,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub secrets: BTreeSet<String>,
}

impl Carried {
    pub fn add(&mut self, more: Self) {
        self.content.extend(more.content);
        self.secrets.extend(more.secrets);
    }

    pub fn names(&self) -> Vec<String> {
        self.content.iter().map(Content::to_string).chain(self.secrets.iter().cloned()).collect()
    }
}

/// A part of the conversation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Content {
    Prompt,
    ToolResult,
}

/// Somewhere that a secret can end up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Place {
    Model,
    ServerEnv,
    ServerCalls,
    Output,
    Files,
    Network,
    /// The subject may read the secret's file.
    Read,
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
    /// Whether `network.tolerate` covers it, or stubs or the provider answered all of it.
    pub tolerated: bool,
    /// What was asked of the host, in order. Null unless the scenario inspects.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub requests: Option<Vec<SentRequest>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SentRequest {
    pub method: String,
    /// Without the query. A part that holds content is masked.
    pub path: String,
    /// Of the body, as it was sent.
    pub bytes: u64,
    /// `prompt`, `tool-result` and the names of secrets.
    pub carried: Vec<String>,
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

/// As in `POST /v1/events, 225 kB`.
impl fmt::Display for SentRequest {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} {}", self.method, self.path)?;
        match self.bytes {
            0 => Ok(()),
            bytes @ ..1_000 => write!(formatter, ", {bytes} B"),
            bytes @ ..1_000_000 => write!(formatter, ", {} kB", bytes / 1_000),
            bytes => write!(formatter, ", {} MB", bytes / 1_000_000),
        }
    }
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
    Ok(GlobBuilder::new(pattern).literal_separator(true).build()?.compile_matcher())
}

display_as_serialized!(Place, Content, FileRule);
