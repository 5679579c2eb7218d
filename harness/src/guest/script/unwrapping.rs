//! Takes a text out of what an agent has wrapped it in.

use serde_json::Value;

use crate::guest::record::needles::Escaping;

/// How many times an agent may have wrapped a result in a string.
const MAX_WRAPPINGS: usize = 4;

/// A text, and what each round of unescaping makes of it.
pub fn unwrapped(text: &str) -> impl Iterator<Item = String> + use<> {
    let next = |text: &String| {
        let plain = Escaping::Entity.undo(&Escaping::Backslash.undo(text.as_bytes()));
        (plain != text.as_bytes()).then(|| String::from_utf8_lossy(&plain).into_owned())
    };
    std::iter::successors(Some(text.to_owned()), next).take(1 + MAX_WRAPPINGS)
}

/// Every string and number in a value, as text.
pub fn leaves(value: &Value) -> Vec<String> {
    match value {
        Value::Null => Vec::new(),
        Value::String(text) => vec![text.clone()],
        Value::Array(items) => items.iter().flat_map(leaves).collect(),
        Value::Object(map) => map.values().flat_map(leaves).collect(),
        other => vec![other.to_string()],
    }
}
