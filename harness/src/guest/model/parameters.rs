//! What a tool's schema says of its parameters.

use serde_json::Value;

/// Their names, sorted.
pub fn parameters(schema: &Value) -> Vec<String> {
    let mut names: Vec<String> =
        schema["properties"].as_object().into_iter().flat_map(|map| map.keys().cloned()).collect();
    names.sort();
    names
}

pub fn is_required(schema: &Value, name: &str) -> bool {
    schema["required"].as_array().is_some_and(|required| required.iter().any(|own| own == name))
}
