//! How the scripted server and its client agree on a revision.

use serde_json::{Value, json};

use super::Scripted;
use super::request::{Request, error, no_such_method};
use crate::contract::ServerQuirk;
use crate::protocol::mcp::{self, STATELESS};

/// The error for a request of a revision that the server does not speak.
pub fn refusal(server: &Scripted, request: &Request) -> Option<Value> {
    let is_older_server = !server.revisions.contains(&STATELESS);
    let requested = match request.revision() {
        _ if is_older_server && request.method() == "server/discover" => {
            return Some(match server.has(ServerQuirk::DiscoverError) {
                true => error(mcp::INVALID_PARAMS, "The request's parameters are invalid."),
                false => no_such_method(),
            });
        }
        Some(_) if is_older_server => return Some(error(mcp::INVALID_PARAMS, "This server needs `initialize` first.")),
        Some(named) if named != STATELESS => named,
        None if server.revisions == [STATELESS] => &request.params()["protocolVersion"],
        _ => return None,
    };
    let mut refusal = error(mcp::UNSUPPORTED_REVISION, &format!("This server speaks {}.", server.revisions.join(", ")));
    refusal["error"]["data"] =
        json!({ "supported": server.revisions, "requested": requested.as_str().unwrap_or_default() });
    Some(refusal)
}

pub fn initialize(server: &Scripted, request: &Request) -> Value {
    let mut spoken = server.revisions.iter().filter(|revision| **revision != STATELESS);
    let proposed = spoken.clone().find(|revision| request.params()["protocolVersion"] == **revision);
    let agreed = proposed.or(spoken.next_back());
    json!({ "result": { "protocolVersion": agreed, "capabilities": capabilities(server), "serverInfo": identity() } })
}

pub fn discover(server: &Scripted) -> Value {
    let about = json!({ "io.modelcontextprotocol/serverInfo": identity() });
    json!({ "result": { "supportedVersions": server.revisions, "capabilities": capabilities(server), "_meta": about } })
}

fn identity() -> Value {
    json!({ "name": "proof-scripted", "version": "1" })
}

fn capabilities(server: &Scripted) -> Value {
    let mut capabilities = json!({ "tools": {} });
    if server.has(ServerQuirk::Notifications) {
        capabilities["logging"] = json!({});
    }
    if server.has(ServerQuirk::UnaskedTask) {
        capabilities["extensions"] = json!({ mcp::TASKS_EXTENSION: {} });
    }
    capabilities
}
