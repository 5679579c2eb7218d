//! What the script asks of the `direct` agent without telling the model. Each message is one line of JSON.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// The abstract Unix socket on which the guest gives its directives.
pub const DIRECTIVES_SOCKET: &str = "proof-directives";
/// Holds a `Briefing`. Without this variable, `direct` takes no directives.
pub const BRIEFING_VARIABLE: &str = "PROOF_DIRECT_BRIEFING";

/// What `direct` must know before it greets its servers.
#[derive(Default, Serialize, Deserialize)]
pub struct Briefing {
    pub answers_sampling: bool,
}

/// Each comes while `direct` waits for the model, and gets one `Report`.
#[derive(Serialize, Deserialize)]
pub enum Directive {
    /// One for each call of the model's next answer.
    NextCalls(Vec<ClientConduct>),
    Request(ServerRequest),
    Idle(Duration),
}

/// The client's side of one call.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ClientConduct {
    /// The whole result for `elicitation/create`.
    pub elicit: Option<Value>,
    pub sample: Option<String>,
    pub cancel_after: Option<Duration>,
    pub wants_progress: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ServerRequest {
    pub server: String,
    pub method: String,
    pub params: Value,
    /// A header without a value is removed.
    pub headers: BTreeMap<String, Option<String>>,
    /// The request is sent once as it stands, with no new session and no sign-in.
    pub is_bare: bool,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Report {
    /// The JSON-RPC response to a request.
    pub response: Option<Value>,
    /// Why there is none.
    pub problem: Option<String>,
    pub http: Option<HttpHead>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct HttpHead {
    pub status: u16,
    /// Each name is in lower case.
    pub headers: Vec<(String, String)>,
}
