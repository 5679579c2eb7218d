//! Checks what a suite asks of a scripted server: its tools, its quirks and each call's `result`.

use serde_json::{Map, Value, json};

use crate::contract::{self, FreeForm, ServerKind, ServerQuirk, template};
use crate::host::suite::located::Located;
use crate::host::suite::source::Mistake;
use crate::protocol::mcp;

/// The keys of an MCP tool, but for its name.
const TOOL_KEYS: [&str; 8] =
    ["title", "description", "inputSchema", "outputSchema", "annotations", "icons", "execution", "_meta"];
/// A whole result that is not empty has one of these.
const RESULT_KEYS: [&str; 3] = ["content", "structuredContent", "isError"];
const RESULT_FORMS: &str = "write a text, {content: [{type: text, text: …}]} or {error: {code: -32603, message: …}}";

/// Holds a call and its `result` to its server, if it has one. Says whether that result is an error.
pub fn check_scripted_call(
    server_tool: Option<(&contract::Server, &str)>,
    tool: &Located<String>,
    result: &Located<Option<Value>>,
) -> Result<bool, Mistake> {
    let Some((ServerKind::Scripted(server), name)) = server_tool.map(|(server, name)| (&server.kind, name)) else {
        result.require(result.is_none(), "`result` needs a tool of a server with `builtin: scripted`")?;
        return Ok(false);
    };
    // What a template comes to is known only in the sandbox.
    let is_template = |text: &str| template::literal(text) != text;
    if !is_template(name) && !server.tool_names().any(|offered| offered == name || is_template(offered)) {
        return Err(tool.mistake(format!("its server's `offers` has no `{name}`")).suggest(name, server.tool_names()));
    }
    let malformed = |problem: &str| Err(result.mistake(problem).help(RESULT_FORMS));
    match &**result {
        None | Some(Value::String(_)) => Ok(false),
        Some(alone) if mcp::is_error_alone(alone) => {
            match alone["error"]["code"].is_i64() && alone["error"]["message"].is_string() {
                true => Ok(true),
                false => malformed("an `error` has a whole number as its `code`, and a text as its `message`"),
            }
        }
        Some(whole @ Value::Object(members)) => {
            match members.is_empty() || RESULT_KEYS.iter().any(|key| members.contains_key(*key)) {
                true => Ok(mcp::is_failure(whole)),
                false => malformed("a whole result has `content`, `structuredContent` or `isError`"),
            }
        }
        Some(Value::Array(_)) => malformed("a `result` is not a list; its parts go under `content`"),
        Some(_) => malformed("a `result` is not a number or a boolean; put it in quotes"),
    }
}

/// An entry of `offers` as its server lists it.
pub fn offered_tool(name: &str, keys: &Located<FreeForm>) -> Result<Value, Mistake> {
    keys.require(!keys.0.contains_key("name"), "a tool's name is its key in `offers`")?;
    if let Some(unknown) = keys.0.keys().find(|key| !TOOL_KEYS.contains(&key.as_str())) {
        return Err(keys.mistake(format!("an MCP tool has no key `{unknown}`")).suggest(unknown, TOOL_KEYS));
    }
    let mut tool = Map::from_iter([("name".to_owned(), name.into())]);
    tool.extend(keys.0.clone());
    tool.entry("inputSchema").or_insert_with(|| json!({ "type": "object", "properties": {} }));
    Ok(tool.into())
}

/// A quirk that could never show would test nothing.
pub fn checked_quirks(all_written: &[Located<ServerQuirk>], is_http: bool) -> Result<Vec<ServerQuirk>, Mistake> {
    let mut quirks: Vec<ServerQuirk> = Vec::new();
    for written in all_written {
        let (quirk, needed) = (written.get(), if is_http { "stdio" } else { "http" });
        written.require(quirk.row().works_over(is_http), &format!("`{quirk}` needs `transport: {needed}`"))?;
        if let Some(other) = quirks.iter().find(|other| !other.goes_with(quirk)) {
            return Err(super::quirks_clash(other, written));
        }
        quirks.push(quirk);
    }
    Ok(quirks)
}
