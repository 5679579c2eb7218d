//! Reads a copy of an MCP connection, of any revision, for lists, calls, results and broken rules.

mod breach;
pub mod framing;
pub mod json;
mod reader;
mod result;
mod rules;
pub mod shape;
#[cfg(test)]
mod tests;
pub mod validity;

pub use breach::Breach;
pub use reader::{ConnectionReader, Greeting, Listener, batch};
pub use result::{Attachment, ToolResult, is_error_alone, is_failure, task_id, tool_result};
pub use rules::{NOT_JSON_RPC, is_response};

use indexmap::IndexMap;
use serde_json::Value;

use crate::plumbing::json::items;

pub const SESSION_HEADER: &str = "mcp-session-id";
pub const REVISION_HEADER: &str = "mcp-protocol-version";
pub const EVENT_STREAM: &str = "text/event-stream";
/// The first event of the HTTP+SSE transport.
pub const ENDPOINT_EVENT: &str = "endpoint";
/// Oldest first.
pub const REVISIONS: [&str; 5] = ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", STATELESS];
/// Those that begin with `initialize`.
pub const HANDSHAKE_REVISIONS: &[&str] = REVISIONS.split_at(REVISIONS.len() - 1).0;
/// The revision that has no handshake and no session.
pub const STATELESS: &str = "2026-07-28";
/// Every stateless request has this in its `_meta`.
pub const REVISION_KEY: &str = "io.modelcontextprotocol/protocolVersion";
pub const CAPABILITIES_KEY: &str = "io.modelcontextprotocol/clientCapabilities";
pub const TASKS_EXTENSION: &str = "io.modelcontextprotocol/tasks";
pub const METHOD_NOT_FOUND: i64 = -32601;
pub const INVALID_PARAMS: i64 = -32602;
pub const INTERNAL_ERROR: i64 = -32603;
pub const HEADER_MISMATCH: i64 = -32020;
pub const UNSUPPORTED_REVISION: i64 = -32022;

/// Each server's tools by name, as far as they have been listed.
pub type Listing = IndexMap<String, IndexMap<String, ListedTool>>;

/// Where a message came from.
#[derive(Clone, Copy, PartialEq)]
pub enum Party {
    Client,
    Server,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ListedTool {
    pub name: String,
    pub description: String,
    pub schema: Value,
    pub output_schema: Option<Value>,
    /// Whether its annotations say that a second call does no harm.
    pub is_repeatable: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ToolCall {
    pub name: String,
    pub arguments: Value,
}

/// What a server can list.
#[derive(Clone, Copy, PartialEq)]
pub enum Catalogue {
    Tools,
    Resources,
    ResourceTemplates,
    Prompts,
}

impl Catalogue {
    pub const BESIDE_TOOLS: [Self; 3] = [Self::Resources, Self::ResourceTemplates, Self::Prompts];

    fn listed_by(method: &str) -> Option<Self> {
        [Self::Tools].into_iter().chain(Self::BESIDE_TOOLS).find(|catalogue| catalogue.method() == method)
    }

    pub fn method(self) -> &'static str {
        match self {
            Self::Tools => "tools/list",
            Self::Resources => "resources/list",
            Self::ResourceTemplates => "resources/templates/list",
            Self::Prompts => "prompts/list",
        }
    }

    /// Where a result has the items.
    pub fn key(self) -> &'static str {
        match self {
            Self::ResourceTemplates => "resourceTemplates",
            _ => self.capability(),
        }
    }

    /// What a server declares to promise it.
    pub fn capability(self) -> &'static str {
        match self {
            Self::Tools => "tools",
            Self::Resources | Self::ResourceTemplates => "resources",
            Self::Prompts => "prompts",
        }
    }
}

pub fn listed_tool(tool: &Value) -> ListedTool {
    ListedTool {
        name: text(&tool["name"]),
        description: text(&tool["description"]),
        schema: tool["inputSchema"].clone(),
        output_schema: tool.get("outputSchema").filter(|schema| schema.is_object()).cloned(),
        is_repeatable: ["readOnlyHint", "idempotentHint"].iter().any(|hint| tool["annotations"][hint] == true),
    }
}

pub fn is_request(message: &Value) -> bool {
    message["method"].is_string() && !message["id"].is_null()
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}
