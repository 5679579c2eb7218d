//! Reads a client's configuration, and finds its servers. No message quotes the file, as any line can hold a secret.

use std::path::Path;

use anyhow::{Context, Result, anyhow};
use serde_json::{Map, Value};

use crate::host::suite::read_as_json;

/// Where clients keep their servers, as JSON pointers.
const PLACES: [&str; 5] = ["/mcpServers", "/mcp_servers", "/servers", "/mcp/servers", "/mcp"];

pub struct ClientFile {
    pub servers: Vec<(String, Value)>,
    /// The names of the file's other settings.
    pub others: Vec<String>,
}

/// Finds the servers in what `parse` gives.
pub fn split(mut config: Value) -> ClientFile {
    let mut servers = Vec::new();
    for place in PLACES {
        // Gemini has settings under `mcp`, where OpenCode has servers.
        let is_servers = |found: &&mut Map<String, Value>| place != "/mcp" || found.values().all(Value::is_object);
        let found = config.pointer_mut(place).and_then(Value::as_object_mut).filter(is_servers);
        servers.extend(found.map(std::mem::take).unwrap_or_default());
    }
    let others = config.as_object().into_iter().flatten().filter(|(key, value)| *key != "$schema" && !is_empty(value));
    ClientFile { servers, others: others.map(|(key, _)| key.clone()).collect() }
}

pub fn is_empty(value: &Value) -> bool {
    value.is_null() || value == "" || value.as_object().is_some_and(|map| map.values().all(is_empty))
}

pub fn parse(path: &Path) -> Result<Value> {
    let text = || {
        let text = std::fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
        anyhow::Ok(text.trim_start_matches('\u{feff}').to_owned())
    };
    match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
        Some("toml") => {
            let text = text()?;
            toml::from_str(&text).map_err(|error| {
                let before = &text[..error.span().map_or(0, |span| span.start)];
                anyhow!("{}:{}: this is not valid TOML", path.display(), before.split('\n').count())
            })
        }
        Some("json" | "jsonc") => jsonc_parser::parse_to_serde_value(&text()?, &Default::default())
            .map_err(|error| anyhow!("{}:{}: this is not valid JSON", path.display(), error.line_display())),
        _ => read_as_json(path).map_err(|mistake| {
            anyhow!("{}{}", mistake.at.map(|at| format!("{}: ", at.location())).unwrap_or_default(), mistake.message)
        }),
    }
}
