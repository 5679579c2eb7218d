//! The rules of JSON-RPC and MCP to which real clients hold a server.

use std::collections::HashSet;

use serde_json::Value;

use super::{items, shape};

pub const NOT_JSON_RPC: &str = "wrote something that is not JSON-RPC";

pub struct Breach {
    /// Otherwise some clients put up with it.
    pub is_fatal: bool,
    /// Ends a sentence that begins with the server. It holds no content.
    pub problem: String,
    pub detail: String,
}

impl Breach {
    pub fn fatal(problem: impl Into<String>, detail: impl ToString) -> Self {
        Self { is_fatal: true, problem: problem.into(), detail: detail.to_string() }
    }

    fn tolerated(problem: impl Into<String>, detail: impl ToString) -> Self {
        Self { is_fatal: false, ..Self::fatal(problem, detail) }
    }
}

pub fn is_response(message: &Value) -> bool {
    message.get("result").is_some() || message["error"].is_object()
}

pub fn of_envelope(message: &Value) -> Option<Breach> {
    let fatal = |rule: &str| Some(Breach::fatal(format!("{NOT_JSON_RPC}: {rule}"), message));
    let (result, error) = (&message["result"], &message["error"]);
    if !message["method"].is_string() && !is_response(message) {
        Some(Breach::fatal(NOT_JSON_RPC, message))
    } else if message["jsonrpc"] != "2.0" {
        fatal(r#"a message must have "jsonrpc": "2.0""#)
    } else if message["method"].is_string() {
        None
    } else if !result.is_null() && !error.is_null() {
        fatal("a response must not have both a result and an error")
    } else if error.is_null() && !result.is_object() {
        fatal("a result must be an object")
    } else if result.is_null() && !(error["code"].is_i64() && error["message"].is_string()) {
        fatal("an error must have a whole number as its code, and a message")
    } else if message.get("result").is_some() && message.get("error").is_some() {
        Some(Breach::tolerated("sent a response with a null `result` or `error` beside the other", message))
    } else {
        None
    }
}

pub fn of_unawaited_response(message: &Value, was_asked: bool) -> Breach {
    match (&message["id"], message["error"].is_object()) {
        _ if was_asked => Breach::fatal("sent a second response to one request", message),
        (Value::Null, false) => Breach::fatal("sent a result with no id; a notification must get no response", message),
        (Value::Null, true) => Breach::tolerated("sent an error with no id, as if to a notification", message),
        _ => Breach::tolerated("sent a response with an id that no request had", message),
    }
}

pub fn of_introduction(result: &Value) -> Option<Breach> {
    let is_named = ["name", "version"].iter().all(|key| result["serverInfo"][key].is_string());
    let is_whole = result["protocolVersion"].is_string() && result["capabilities"].is_object() && is_named;
    let problem =
        "answered `initialize` without `protocolVersion`, `capabilities` or a name and version in `serverInfo`";
    (!is_whole && result.get("supportedVersions").is_none()).then(|| Breach::tolerated(problem, result))
}

/// Gives the worst breach in a page of tools.
pub fn of_tools(tools: &Value) -> Option<Breach> {
    let Some(tools) = tools.as_array() else { return Some(Breach::fatal("listed no `tools` array", tools)) };
    if let Some(tool) = tools.iter().find(|tool| !tool["name"].is_string() || !tool["inputSchema"].is_object()) {
        return Some(Breach::fatal("listed a tool without a `name` or an `inputSchema`", tool));
    }
    let mut names = HashSet::new();
    tools.iter().find_map(|tool| {
        let name = tool["name"].as_str()?;
        let problem = match names.insert(name) {
            false => "twice",
            true if tool["inputSchema"]["type"] != "object" => "with an `inputSchema` whose `type` is not `object`",
            true => return None,
        };
        Some(Breach::tolerated(format!("listed the tool {name} {problem}"), tool))
    })
}

pub fn of_tool_result(result: &Value, output_schema: Option<&Value>) -> Option<Breach> {
    if !result.is_object() {
        return None;
    }
    if let Some(part) = items(&result["content"]).iter().find(|part| !is_content(part)) {
        return Some(Breach::fatal("gave a result with a part of an unknown `type`, or without its fields", part));
    }
    match (output_schema.filter(|_| result["isError"] != true), result.get("structuredContent")) {
        (Some(_), None) => {
            return Some(Breach::fatal("gave no `structuredContent`, although the tool has an `outputSchema`", result));
        }
        (Some(schema), Some(structured)) => {
            if let Err(misfit) = shape::check(structured, schema) {
                return Some(Breach::fatal(
                    "gave `structuredContent` that does not fit the tool's `outputSchema`",
                    misfit,
                ));
            }
        }
        (None, _) => {}
    }
    match result.get("content") {
        Some(Value::Array(_)) => None,
        Some(_) => Some(Breach::fatal("gave a result whose `content` is no array", result)),
        None => Some(Breach::tolerated("gave a result without `content`", result)),
    }
}

fn is_content(part: &Value) -> bool {
    let has = |holder: &Value, key: &str| holder[key].is_string();
    let resource = &part["resource"];
    match part["type"].as_str() {
        Some("text") => has(part, "text"),
        Some("image" | "audio") => has(part, "data") && has(part, "mimeType"),
        Some("resource_link") => has(part, "uri") && has(part, "name"),
        Some("resource") => has(resource, "uri") && (has(resource, "text") || has(resource, "blob")),
        _ => false,
    }
}
