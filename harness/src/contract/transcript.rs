//! One line of a scenario's transcript. It holds content, and is no part of the evidence.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{RequestId, RequestKind};

/// It goes up when a line that a reader knows changes its meaning. New kinds of line and new keys leave it as it is.
pub const TRANSCRIPT_VERSION: u32 = 1;

/// A line's first key says which kind it is.
#[derive(Debug, Serialize, Deserialize)]
#[serde(untagged)]
pub enum TranscriptEntry {
    /// The first line.
    Header {
        transcript_version: u32,
        scenario: String,
    },
    /// `to_model` is the endpoint.
    ToModel {
        to_model: String,
        request: Value,
    },
    /// It follows the request that it is about. A request on the side has no conversation.
    Sorted {
        sorted: RequestId,
        conversation: Option<String>,
        why: String,
    },
    /// A request to the model's address that is for no completion, or cannot be read.
    LookedUp {
        looked_up: String,
        status: u16,
    },
    /// `from_model` is the kind of request that is answered.
    FromModel {
        from_model: RequestKind,
        reply: Value,
        #[serde(default)]
        answers: Option<RequestId>,
        #[serde(default)]
        step: Option<usize>,
    },
    /// A message that is not JSON is given as text.
    ToServer {
        to_server: String,
        message: Value,
    },
    FromServer {
        from_server: String,
        message: Value,
    },
    /// A request to the issuer of a server that has `oauth`, and how it was answered.
    ToIssuer {
        to_issuer: String,
        request: String,
        body: String,
        status: u16,
        location: Option<String>,
    },
    Printed {
        printed_by: String,
        line: String,
    },
}
