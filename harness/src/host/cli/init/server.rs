//! What `proof init --server` makes of a command, and of the tools that it lists.

use std::path::Path;

use serde_json::{Value, json};

use crate::contract::template::literal;
use crate::contract::{Owner, SurfaceKind};
use crate::host::runner::Content;
use crate::verdict::report::inline;

/// Words of a command that say nothing of which server it is.
const FILLERS: &str =
    "mcp server servers index main app py js mjs ts sh uv uvx run tool pipx npx npm exec bunx node deno";
const MAX_EXAMPLE_DEPTH: usize = 3;

/// As a client's configuration would have it, which the importer knows how to bring into a sandbox.
pub fn as_config(command: &[String], environment: &[(String, String)]) -> Value {
    let arguments: Vec<String> = command[1..].iter().map(|word| absolute_if_folder(word)).collect();
    let environment: Value = environment.iter().cloned().collect();
    json!({ "mcpServers": { name(command): { "command": command[0], "args": arguments, "env": environment } } })
}

/// A server does not start in this folder, so `.` would mean another.
fn absolute_if_folder(word: &str) -> String {
    let is_folder = (word.starts_with('.') || word.contains('/')) && Path::new(word).is_dir();
    let absolute = std::path::absolute(word).ok().filter(|_| is_folder);
    absolute.map_or_else(|| word.to_owned(), |path| path.display().to_string())
}

/// `git` for `uvx mcp-server-git==1.0`.
fn name(command: &[String]) -> String {
    let is_telling = |part: &&str| {
        part.starts_with(|first: char| first.is_ascii_alphabetic())
            && !part.starts_with("python")
            && !FILLERS.split(' ').any(|filler| filler == *part)
    };
    for word in command.iter().filter(|word| !word.starts_with('-')) {
        let stem = word.rsplit('/').next().and_then(|last| last.split(['@', '=', '[']).next()).unwrap_or_default();
        let parts: Vec<&str> =
            stem.split(|character: char| !character.is_ascii_alphanumeric()).filter(is_telling).collect();
        if !parts.is_empty() {
            return parts.join("-");
        }
        // What follows the server itself is its arguments.
        if stem.contains("server") || stem.ends_with(".py") || stem.ends_with(".js") {
            break;
        }
    }
    "server".to_owned()
}

/// A step for each tool, commented out.
pub fn example_calls(content: &Content) -> String {
    let mut calls = String::new();
    for (key, forms) in &content.surface {
        if let (Owner::Server(server), SurfaceKind::Tool, Some(tool)) = (&key.owner, key.kind, &key.name) {
            let tool = Value::from(literal(&format!("{server}.{tool}")));
            let arguments = Some(example(&forms[0]["inputSchema"], 0)).filter(Value::is_object).unwrap_or(json!({}));
            calls += &inline(&format!("      # - call: {{ tool: {tool}, args: {arguments} }}"));
            calls.push('\n');
        }
    }
    calls
}

/// A value of the right shape, with only the properties that are required.
fn example(schema: &Value, depth: usize) -> Value {
    let given = [&schema["const"], &schema["default"], &schema["examples"][0], &schema["enum"][0]];
    match given.into_iter().find(|value| value.is_string() || value.is_number() || value.is_boolean()) {
        Some(Value::String(text)) => return literal(text).into(),
        Some(value) => return value.clone(),
        None if depth > MAX_EXAMPLE_DEPTH => return Value::Null,
        None => {}
    }
    if let Some(first) = schema["anyOf"].get(0).or(schema["oneOf"].get(0)) {
        return example(first, depth + 1);
    }
    match schema["type"].as_str().or(schema["type"][0].as_str()) {
        Some("object") => {
            let required = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
            Value::Object(
                required.map(|name| (name.to_owned(), example(&schema["properties"][name], depth + 1))).collect(),
            )
        }
        Some("array") => json!([example(&schema["items"], depth + 1)]),
        Some("integer" | "number") => {
            schema.get("minimum").filter(|least| least.is_number()).cloned().unwrap_or(json!(1))
        }
        Some("boolean") => false.into(),
        _ => "text".into(),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_server_is_named_after_what_it_serves() {
        for (command, wanted) in [
            ("uvx mcp-server-git==1.0 --repository repo", "git"),
            ("npx -y @modelcontextprotocol/server-filesystem@1 /tmp", "filesystem"),
            ("/home/me/venv/bin/python3.12 -m mcp_server_time", "time"),
            ("node dist/index.js stdio", "server"),
            ("python3 server.py 8000", "server"),
        ] {
            assert_eq!(super::name(&shlex::split(command).unwrap()), wanted);
        }
    }
}
