//! What a call is answered with, for each form of a step's `result`.

use serde_json::{Value, json};

use crate::plumbing::digest;
use crate::protocol::mcp;
use crate::protocol::model::fitting;

const WORD_BYTES: usize = 8;

/// Gives the `result` or the `error` of a response.
pub fn outcome(tool: &Value, scripted: Option<Value>) -> Value {
    let text = match scripted {
        Some(error) if mcp::is_error_alone(&error) => return error,
        Some(whole @ Value::Object(_)) => return json!({ "result": whole }),
        Some(Value::String(text)) => text,
        // A template that names a captured value keeps its type.
        Some(other) => other.to_string(),
        None => random_word(),
    };
    let mut result = json!({ "content": [{ "type": "text", "text": text }] });
    // Clients refuse a result without it.
    if let Some(schema) = tool.get("outputSchema").filter(|schema| schema.is_object()) {
        result["structuredContent"] = fitting(schema);
    }
    json!({ "result": result })
}

/// Of letters alone, so that it is one word to any reader, and no agent masks it as a key.
fn random_word() -> String {
    let letter = |digit: char| char::from(b'k' + digit.to_digit(16).unwrap_or_default() as u8);
    digest::random(WORD_BYTES).chars().map(letter).collect()
}
