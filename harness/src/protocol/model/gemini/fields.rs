//! The fields of a request to Gemini, which the API takes in more than one spelling.

use serde_json::Value;

use crate::protocol::model::json::one_or_many;

/// The API takes each key in camel case and in snake case.
pub fn field<'a>(object: &'a Value, camel: &str) -> &'a Value {
    let snake = |character: char| match character.is_ascii_uppercase() {
        true => format!("_{}", character.to_ascii_lowercase()),
        false => character.to_string(),
    };
    object.get(camel).unwrap_or_else(|| &object[camel.chars().map(snake).collect::<String>()])
}

pub fn declarations(body: &Value) -> impl Iterator<Item = &Value> {
    one_or_many(&body["tools"]).iter().flat_map(|tool| one_or_many(field(tool, "functionDeclarations")))
}
