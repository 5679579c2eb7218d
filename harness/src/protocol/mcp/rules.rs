//! The rules of JSON-RPC and MCP to which real clients hold a server.
//! What the official Python and TypeScript clients both refuse is fatal, and what only one refuses is tolerated.

use std::collections::HashSet;

use serde_json::Value;

use super::breach::JsonType::{Boolean, List, Object, Text};
use super::breach::{Breach, of_optional_members, worst};
use super::json::Parsed;
use super::result::attachment;
use super::validity::Validator;
use super::{Catalogue, HANDSHAKE_REVISIONS, STATELESS, items, shape};

pub const NOT_JSON_RPC: &str = "wrote something that is not JSON-RPC";
/// The first revision that has output schemas, and no batches.
const STRUCTURED_SINCE: &str = "2025-06-18";
/// A draft that only TypeScript's client knows.
const DRAFT_REVISION: &str = "2024-10-07";
/// Python's client reads no deeper.
const MAX_PORTABLE_NESTING: usize = 200;
const HINTS: [&str; 4] = ["readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint"];

pub fn of_json(parsed: &Parsed) -> Option<Breach> {
    let problem = match parsed {
        Parsed { had_half_a_pair: true, .. } => "sent a text with half of a surrogate pair".to_owned(),
        _ if parsed.nesting > MAX_PORTABLE_NESTING => format!("sent JSON nested over {MAX_PORTABLE_NESTING} deep"),
        _ => return None,
    };
    Some(Breach::tolerated(problem, &parsed.value))
}

/// For a client that has sent none itself.
pub fn of_batch(batch: &Value, revision: &str) -> Breach {
    match revision >= STRUCTURED_SINCE {
        true => Breach::fatal(format!("sent a batch, which MCP has not had since {STRUCTURED_SINCE}"), batch),
        false => Breach::tolerated("sent a batch to a client that had sent none", batch),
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

/// For any result in the stateless revision, but that of `server/discover`, of which clients demand less.
pub fn of_stateless_result(result: &Value) -> Option<Breach> {
    match result["resultType"].as_str() {
        Some("complete" | "input_required" | "task") => None,
        Some(_) => Some(Breach::tolerated("gave a result with an unknown `resultType`", result)),
        None => Some(Breach::fatal(format!("gave a result without `resultType`, which {STATELESS} demands"), result)),
    }
}

fn is_known(revision: &Value) -> bool {
    HANDSHAKE_REVISIONS.iter().any(|known| revision == known)
}

/// For the result of `initialize`, in which the client has `proposed` a revision.
pub fn of_handshake(result: &Value, proposed: &Value) -> Option<Breach> {
    let (revision, deed) = (&result["protocolVersion"], "answered `initialize` with a result");
    let is_unknown = !revision.is_null() && !is_known(revision) && revision != proposed;
    let unknown = is_unknown.then(|| Breach {
        is_fatal: revision != DRAFT_REVISION,
        ..Breach::fatal("answered `initialize` with a `protocolVersion` that is no revision with a handshake", result)
    });
    let is_named = ["name", "version"].iter().all(|key| result["serverInfo"][key].is_string());
    let is_whole = revision.is_string() && result["capabilities"].is_object() && is_named;
    let problem =
        "answered `initialize` without `protocolVersion`, `capabilities` or a name and version in `serverInfo`";
    let partial = (!is_whole && result.get("supportedVersions").is_none()).then(|| Breach::tolerated(problem, result));
    let capabilities = [("tools", Object), ("resources", Object), ("prompts", Object), ("logging", Object)];
    let members = [
        of_optional_members(result, &[("instructions", Text)], deed),
        of_optional_members(&result["capabilities"], &capabilities, "declared capabilities"),
    ];
    worst([unknown, partial].into_iter().chain(members).flatten())
}

/// A result that names no revisions is an older server's, and the client goes on to `initialize`.
pub fn of_discovery(result: &Value, proposed: &Value) -> Option<Breach> {
    let supported = result["supportedVersions"].as_array()?;
    let has_known =
        supported.iter().any(|revision| is_known(revision) || revision == STATELESS || revision == proposed);
    (!has_known).then(|| Breach::fatal("answered `server/discover` with no known revision of MCP", result))
}

/// Gives the worst breach in one page of a list.
pub fn of_page(catalogue: Catalogue, result: &Value, revision: Option<&str>) -> Option<Breach> {
    let key = catalogue.key();
    let Some(listed) = result[key].as_array() else {
        return Some(Breach::fatal(format!("listed no `{key}` array"), result));
    };
    let of_item = |item| match catalogue {
        Catalogue::Tools => of_tool(item, revision),
        Catalogue::Resources => of_listed(item, "a resource", &["name", "uri"]),
        Catalogue::ResourceTemplates => of_listed(item, "a resource template", &["name", "uriTemplate"]),
        Catalogue::Prompts => of_listed(item, "a prompt", &["name"]),
    };
    let mut names = HashSet::new();
    let repeated = listed.iter().filter(|_| catalogue == Catalogue::Tools).find_map(|tool| {
        let name = tool["name"].as_str().filter(|name| !names.insert(*name))?;
        Some(Breach::tolerated(format!("listed the tool {name} twice"), tool))
    });
    let members = of_optional_members(result, &[("nextCursor", Text), ("_meta", Object)], "gave a list");
    let caching = of_caching(result).filter(|_| revision == Some(STATELESS));
    worst(listed.iter().map(of_item).chain([repeated, members, caching]).flatten())
}

fn of_caching(result: &Value) -> Option<Breach> {
    let has_scope = matches!(result["cacheScope"].as_str(), Some("public" | "private"));
    match result["ttlMs"].as_f64().filter(|_| has_scope) {
        Some(0.0..) => None,
        Some(_) => Some(Breach::tolerated("gave a list with a negative `ttlMs`", result)),
        None => Some(Breach::fatal(
            format!(
                "gave a list without a `ttlMs`, or a `cacheScope` of `public` or `private`, as {STATELESS} demands"
            ),
            result,
        )),
    }
}

fn of_listed(item: &Value, noun: &str, needed: &[&str]) -> Option<Breach> {
    if let Some(key) = needed.iter().find(|key| !item[key].is_string()) {
        return Some(Breach::fatal(format!("listed {noun} without a `{key}`"), item));
    }
    let members =
        [("title", Text), ("description", Text), ("mimeType", Text), ("annotations", Object), ("_meta", Object)];
    of_optional_members(item, &members, &format!("listed {noun}"))
}

fn of_tool(tool: &Value, revision: Option<&str>) -> Option<Breach> {
    let (input, output) = (&tool["inputSchema"], &tool["outputSchema"]);
    let Some(name) = tool["name"].as_str().filter(|_| input.is_object()) else {
        return Some(Breach::fatal("listed a tool without a `name` or an `inputSchema`", tool));
    };
    let deed = format!("listed the tool {name}");
    let not_of_object = |key: &str| format!("{deed} with an `{key}` whose `type` is not `object`");
    let may_be_any = revision.is_none_or(|revision| revision >= STATELESS);
    let members = [("title", Text), ("description", Text), ("outputSchema", Object), ("annotations", Object)];
    let breaches = [
        (input["type"] != "object").then(|| Breach::tolerated(not_of_object("inputSchema"), tool)),
        (output.is_object() && output["type"] != "object" && !may_be_any)
            .then(|| Breach::fatal(not_of_object("outputSchema"), tool)),
        of_optional_members(tool, &members, &format!("{deed},")),
        of_optional_members(&tool["annotations"], &HINTS.map(|hint| (hint, Boolean)), &format!("{deed},")),
        of_optional_members(
            input,
            &[("properties", Object), ("required", List)],
            &format!("{deed} with an `inputSchema`"),
        ),
    ];
    worst(breaches.into_iter().flatten())
}

pub fn of_tool_result(result: &Value, output_schema: Option<&Value>, revision: Option<&str>) -> Option<Breach> {
    if !result.is_object() {
        return None;
    }
    let has_schemas = revision.is_none_or(|revision| revision >= STRUCTURED_SINCE);
    let schema = output_schema.filter(|_| has_schemas && !super::is_failure(result));
    let content = match result.get("content") {
        Some(Value::Array(_)) => None,
        Some(_) => Some(Breach::fatal("gave a result whose `content` is no array", result)),
        None => Some(Breach::tolerated("gave a result without `content`", result)),
    };
    let only_an_object: &[_] = match revision {
        Some(revision) if revision < STATELESS => &[("structuredContent", Object)],
        _ => &[],
    };
    let breaches = [
        worst(items(&result["content"]).iter().filter_map(of_part)),
        schema.and_then(|schema| of_structured_content(result, schema)),
        content,
        result
            .get("isError")
            .filter(|flag| flag.is_null())
            .map(|_| Breach::fatal("gave a result whose `isError` is null", result)),
        of_optional_members(result, &[("isError", Boolean), ("_meta", Object)], "gave a result"),
        of_optional_members(result, only_an_object, "gave a result"),
    ];
    worst(breaches.into_iter().flatten())
}

fn of_structured_content(result: &Value, schema: &Value) -> Option<Breach> {
    let Some(structured) = result.get("structuredContent") else {
        return Some(Breach::fatal("gave no `structuredContent`, although the tool has an `outputSchema`", result));
    };
    let misfit = shape::check(structured, schema).err().or_else(|| Validator::new(schema)?.misfit(structured))?;
    Some(Breach::fatal("gave `structuredContent` that does not fit the tool's `outputSchema`", misfit))
}

fn of_part(part: &Value) -> Option<Breach> {
    if !is_content(part) {
        return Some(Breach::fatal("gave a result with a part of an unknown `type`, or without its fields", part));
    }
    let undecodable = attachment(part).filter(|attachment| attachment.was_url || attachment.bytes().is_none());
    let encoding = undecodable
        .map(|attachment| Breach::tolerated(format!("gave {} whose data is not plain base64", attachment.kind), part));
    let members = of_optional_members(part, &[("annotations", Object), ("_meta", Object)], "gave a result with a part");
    worst(encoding.into_iter().chain(members))
}

/// Whether a result is the answer itself, and no error, question or task.
pub fn is_final(result: &Value) -> bool {
    result.is_object() && !matches!(result["resultType"].as_str(), Some("input_required" | "task"))
}

pub fn of_read_resource(result: &Value) -> Option<Breach> {
    let is_whole = result["contents"].as_array().is_some_and(|contents| contents.iter().all(is_resource));
    let problem = "answered `resources/read` without `contents` that each have a `uri` and a `text` or `blob`";
    (!is_whole).then(|| Breach::fatal(problem, result))
}

pub fn of_prompt(result: &Value) -> Option<Breach> {
    let is_message =
        |own: &Value| matches!(own["role"].as_str(), Some("user" | "assistant")) && is_content(&own["content"]);
    let is_whole = result["messages"].as_array().is_some_and(|messages| messages.iter().all(is_message));
    let problem =
        "answered `prompts/get` without `messages` that each have the role `user` or `assistant`, and one part";
    (!is_whole).then(|| Breach::fatal(problem, result))
}

fn is_resource(resource: &Value) -> bool {
    resource["uri"].is_string() && (resource["text"].is_string() || resource["blob"].is_string())
}

fn is_content(part: &Value) -> bool {
    let has = |holder: &Value, key: &str| holder[key].is_string();

    match part["type"].as_str() {
        Some("text") => has(part, "text"),
        Some("image" | "audio") => has(part, "data") && has(part, "mimeType"),
        Some("resource_link") => has(part, "uri") && has(part, "name"),
        Some("resource") => is_resource(&part["resource"]),
        _ => false,
    }
}
