//! What the guest saw go to outside hosts, and happen to files.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Content, Matcher, Process};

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
    /// A client completed a TLS handshake and sent nothing more, as one does that checks the certificate only then.
    LeftAfterHandshake {
        #[serde(flatten)]
        peer: Peer,
    },
    /// What was recorded earlier has turned out to hold the result of a tool of the agent's own.
    ResultSentEarlier {
        #[serde(flatten)]
        peer: Peer,
        /// Null for bytes that were no request.
        request: Option<EarlierRequest>,
    },
    /// Too much was sent while a tool of the agent's own was at work to keep it until the result was known.
    ResultNotSought {
        #[serde(flatten)]
        peer: Peer,
    },
    /// A text in the `body` of this entry of `expect.requests` came out empty, or could not be rendered.
    BodyCheckUnusable {
        entry: usize,
    },
    /// Every connection to an outside host has been read to its end.
    InspectionEnded,
    /// The prompt is too short to be told from other data.
    PromptUnsearchable,
    /// There is no prompt to look for on disk.
    PromptEmpty,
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
    /// A file that the subject was given is gone.
    FileDeleted {
        path: String,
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

/// Names a request by the fields of its event.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct EarlierRequest {
    pub method: String,
    pub path: String,
    pub bytes: u64,
    pub answered_by: Answerer,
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
    /// HTTP that breaks off in a head, or breaks its own rules.
    Malformed,
    Datagram,
    Encoding,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum EntryKind {
    /// A file that the subject was given, as it was.
    Unchanged,
    /// The same, but for its mode.
    ModeChanged,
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

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct LeftFile {
    pub path: String,
    pub size: u64,
    /// Permission bits, in octal.
    pub mode: String,
    pub holds_prompt: bool,
}
