//! What `proof init --server` makes of the tools that a server lists.

use serde_json::{Value, json};

use crate::contract::template::literal;
use crate::contract::{Owner, SurfaceKind};
use crate::host::runner::Content;
use crate::verdict::report::inline;

const MAX_EXAMPLE_DEPTH: usize = 3;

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
