//! An MCP server as the guest runs it. Its texts are still templates.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{CommandLine, EnvChanges, OauthPlan, ServerQuirk};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Server {
    pub kind: ServerKind,
    /// What the agent is told to give a stdio server.
    pub env: EnvChanges,
    /// What the agent is told to send to an HTTP server. With `oauth`, the tap sends it.
    pub headers: BTreeMap<String, String>,
    /// The filter that the agent is configured with.
    pub tools: Option<Vec<String>>,
    /// The same filter as the tools to hide, for an agent that has only a deny list.
    pub hidden: Vec<String>,
    pub oauth: Option<OauthPlan>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum ServerKind {
    Command(CommandLine),
    Url(String),
    Consent(ConsentServer),
    Scripted(ScriptedServer),
}

/// How an agent gets to a built-in server.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ServerAccess {
    pub is_http: bool,
    pub token: Option<String>,
    pub start_delay: Duration,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ConsentServer {
    #[serde(flatten)]
    pub access: ServerAccess,
    pub elicit: bool,
}

impl ConsentServer {
    pub const TOOLS: [&str; 4] = ["list_capabilities", "request_drop", "get_drop_result", "purge_drops"];
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ScriptedServer {
    pub access: ServerAccess,
    /// As `tools/list` gives them.
    pub tools: Vec<Value>,
    pub quirks: Vec<ServerQuirk>,
}

impl ScriptedServer {
    pub fn tool_names(&self) -> impl Iterator<Item = &str> {
        self.tools.iter().filter_map(|tool| tool["name"].as_str())
    }
}

impl Server {
    /// None, unless the server is built in.
    pub fn access(&self) -> Option<&ServerAccess> {
        match &self.kind {
            ServerKind::Consent(ConsentServer { access, .. }) | ServerKind::Scripted(ScriptedServer { access, .. }) => {
                Some(access)
            }
            ServerKind::Command(_) | ServerKind::Url(_) => None,
        }
    }

    pub fn is_http(&self) -> bool {
        matches!(self.kind, ServerKind::Url(_)) || self.access().is_some_and(|access| access.is_http)
    }
}
