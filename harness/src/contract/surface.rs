//! What the model is told of the agent and its servers, which a snapshot shows and evidence holds digests of.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Owner;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
pub struct SurfaceKey {
    pub owner: Owner,
    pub kind: SurfaceKind,
    /// Of a tool, a resource or a prompt, followed by the conversation if that is not the main one.
    pub name: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum SurfaceKind {
    SystemPrompt,
    Instructions,
    Tool,
    HostedTool,
    /// What the agent changed in a server's tool before it offered it.
    OfferedTool,
    Resource,
    ResourceTemplate,
    Prompt,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SurfaceDigest {
    pub key: SurfaceKey,
    pub sha256: String,
    #[serde(default, skip_serializing_if = "Masking::is_current")]
    pub masking: Masking,
}

/// The rules by which the surface was recorded. A run records it by both, so that it can be held to an older
/// snapshot or baseline.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Masking {
    /// Those of the evidence's own format.
    #[default]
    Current,
    /// Format 2 masked whatever looks like a date, a port or an id. It kept one system prompt, and no tool as offered.
    #[serde(rename = "format-2")]
    Format2,
}

impl Masking {
    pub fn is_current(&self) -> bool {
        *self == Self::Current
    }
}

display_as_serialized!(SurfaceKind);

impl SurfaceKey {
    /// What a snapshot lists it under, such as `server notes tool read`.
    pub fn heading(&self) -> String {
        let name = self.name.as_ref().map(|name| format!(" {name}")).unwrap_or_default();
        format!("{} {}{name}", self.owner, self.kind.to_string().replace('-', " "))
    }
}

impl fmt::Display for SurfaceKey {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}: {}", self.owner, self.kind)?;
        self.name.iter().try_for_each(|name| write!(formatter, " {name}"))
    }
}

/// Content as lines for a reader, in the manner of YAML, with keys in a fixed order.
pub fn surface_text(content: &Value) -> String {
    match content {
        Value::String(text) => text.clone(),
        other => outline(other).join("\n"),
    }
}

fn outline(value: &Value) -> Vec<String> {
    let is_word = |item: &Value| item.is_number() || item.as_str().is_some_and(|text| !text.contains([' ', '\n', ',']));
    match value {
        Value::Object(fields) if !fields.is_empty() => {
            let mut fields: Vec<_> = fields.iter().collect();
            fields.sort_by_key(|(key, _)| (*key != "description", *key));
            fields.into_iter().flat_map(|(key, value)| field(key, value)).collect()
        }
        Value::Array(items) if items.iter().all(is_word) => {
            vec![format!("[{}]", items.iter().flat_map(outline).collect::<Vec<_>>().join(", "))]
        }
        Value::Array(items) => {
            let marked = |(index, line)| if index == 0 { format!("- {line}") } else { indented(line) };
            items.iter().flat_map(|item| outline(item).into_iter().enumerate().map(marked)).collect()
        }
        // A text that could pass for another kind of value keeps its quotes.
        Value::String(text) if !text.is_empty() && serde_json::from_str::<Value>(text).is_err() => {
            text.split('\n').map(str::to_owned).collect()
        }
        other => vec![other.to_string()],
    }
}

fn field(key: &str, value: &Value) -> Vec<String> {
    let lines = outline(value);
    let is_nested =
        value.as_object().is_some_and(|fields| !fields.is_empty()) || (value.is_array() && lines[0].starts_with('-'));
    let head = match &lines[..] {
        [line] if !is_nested => return vec![format!("{key}: {line}")],
        _ if is_nested => format!("{key}:"),
        _ => format!("{key}: |"),
    };
    [head].into_iter().chain(lines.into_iter().map(indented)).collect()
}

fn indented(line: String) -> String {
    if line.is_empty() { line } else { format!("  {line}") }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    #[test]
    fn a_tool_reads_like_yaml() {
        let schema =
            json!({ "required": ["a"], "default": "1", "const": 1, "anyOf": [{ "type": "null" }], "items": {} });
        let text = super::surface_text(&json!({ "inputSchema": schema, "description": "One.\n\nTwo." }));
        let wanted = "description: |\n  One.\n\n  Two.\ninputSchema:\n  anyOf:\n    - type: \"null\"\n  const: 1\n  \
                      default: \"1\"\n  items: {}\n  required: [a]";
        assert_eq!(text, wanted);
    }
}
