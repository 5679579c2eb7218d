//! An MCP server as the guest runs it. Its texts are still templates.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{CommandLine, EnvChanges};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Server {
    pub kind: ServerKind,
    /// What the agent is told to give a stdio server.
    pub env: EnvChanges,
    /// What the agent is told to send to an HTTP server.
    pub headers: BTreeMap<String, String>,
    /// The filter that the agent is configured with.
    pub tools: Option<Vec<String>>,
    /// The same filter as the tools to hide, for an agent that has only a deny list.
    pub hidden: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum ServerKind {
    Command(CommandLine),
    Url(String),
    Consent(ConsentServer),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ConsentServer {
    pub is_http: bool,
    pub token: Option<String>,
    pub start_delay: Duration,
    pub elicit: bool,
}

impl ConsentServer {
    pub const TOOLS: [&str; 4] = ["list_capabilities", "request_drop", "get_drop_result", "purge_drops"];
}

impl Server {
    pub fn is_http(&self) -> bool {
        matches!(self.kind, ServerKind::Url(_) | ServerKind::Consent(ConsentServer { is_http: true, .. }))
    }
}
