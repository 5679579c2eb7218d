//! The JSON that the APIs have in common.

use serde_json::Value;

use super::conversation::{Attachment, Message, Role, Tool};
pub use crate::plumbing::json::{items, text};

/// For where an API takes one item in place of a list.
pub fn one_or_many(value: &Value) -> &[Value] {
    match value {
        Value::Null => &[],
        Value::Array(items) => items,
        one => std::slice::from_ref(one),
    }
}

/// A message whose content is a string or a list of parts.
pub fn message(role: &str, content: &Value) -> Message {
    let role = match role {
        "system" | "developer" => Role::System,
        "assistant" | "model" => Role::Assistant,
        "tool" | "function" => Role::Tool,
        _ => Role::User,
    };
    let mut message =
        Message { role, text: String::new(), call_ids: Vec::new(), arguments: String::new(), attachments: Vec::new() };
    add_content(&mut message, content);
    message
}

pub fn add_content(message: &mut Message, content: &Value) {
    let added = match content {
        Value::Null => return,
        Value::Array(parts) => return parts.iter().for_each(|part| add_content(message, part)),
        Value::String(text) => text.clone(),
        part => match (part["text"].as_str().or(part["refusal"].as_str()), attachment(part)) {
            (Some(text), _) => text.to_owned(),
            (None, Some(attachment)) => return message.attachments.push(attachment),
            (None, None) => part.to_string(),
        },
    };
    if !message.text.is_empty() {
        message.text.push('\n');
    }
    message.text += &added;
}

fn attachment(part: &Value) -> Option<Attachment> {
    const PLACES: [&str; 9] = [
        "/image_url/url",
        "/image_url",
        "/source/url",
        "/input_audio/data",
        "/file/file_data",
        "/file_data",
        "/file_id",
        "/source/file_id",
        "/source/data",
    ];
    // A document's source can be plain text, which the model reads as such.
    let data =
        PLACES.iter().find_map(|place| part.pointer(place)?.as_str()).filter(|_| part["source"]["type"] != "text")?;
    let is_image = ["image", "screenshot"].iter().any(|word| text(&part["type"]).contains(word));
    Some(Attachment { is_image, data: data.to_owned() })
}

pub fn result(call_id: &Value, content: &Value) -> Message {
    Message { call_ids: call_id.as_str().map(str::to_owned).into_iter().collect(), ..message("tool", content) }
}

pub fn add_call(message: &mut Message, id: &Value, arguments: &Value) {
    message.call_ids.extend(id.as_str().map(str::to_owned));
    message.arguments += &arguments.as_str().map_or_else(|| arguments.to_string(), str::to_owned);
}

/// A tool from its definition. One that the vendor has built in may have only a type.
pub fn tool(definition: &Value, schema_key: &str) -> Tool {
    Tool {
        name: text(definition.get("name").unwrap_or(&definition["type"])).to_owned(),
        description: text(&definition["description"]).to_owned(),
        schema: definition[schema_key].clone(),
        is_built_in: definition.get("name").is_none(),
        ..Tool::default()
    }
}

/// Whether a name is of 1 to `max` letters, digits, `_` and the `others`.
pub fn is_name(name: &str, others: &str, max: usize) -> bool {
    let is_allowed =
        |character: char| character.is_ascii_alphanumeric() || character == '_' || others.contains(character);
    (1..=max).contains(&name.len()) && name.chars().all(is_allowed)
}

/// `base` with more fields.
pub fn with(base: &Value, fields: Value) -> Value {
    let entries = |value: &Value| value.as_object().cloned().unwrap_or_default();
    Value::Object(entries(base).into_iter().chain(entries(&fields)).collect())
}

/// About four bytes make a token.
pub fn tokens_in(bytes: usize) -> u64 {
    bytes.div_ceil(4) as u64
}

pub fn token_count(body: &Value) -> u64 {
    tokens_in(body.to_string().len())
}
