//! What a response to a call holds.

use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine};
use serde_json::Value;

use super::breach::as_lax_boolean;
use super::{items, text};

/// Under these keys, the names and numbers are the server's own too.
const FREE_FORM: [&str; 3] = ["structuredContent", "_meta", "data"];

#[derive(Clone, Debug, Default)]
pub struct ToolResult {
    pub text: String,
    pub structured: Option<Value>,
    pub is_error: bool,
    /// The response is a JSON-RPC error, and no result of the tool's.
    pub is_protocol_error: bool,
    pub error_code: Option<i64>,
    /// Each part of `text` that the server gave as text.
    pub texts: Vec<String>,
    /// Those of `texts` that are embedded resources.
    pub embedded_texts: Vec<String>,
    /// The URIs of its links.
    pub links: Vec<String>,
    /// Every text anywhere in the response, and what its attachments decode to, but not the protocol's own words.
    pub whole: String,
    pub attachments: Vec<Attachment>,
}

/// A part of a result that is not text.
#[derive(Clone, Debug)]
pub struct Attachment {
    /// Such as "an image".
    pub kind: &'static str,
    pub media_type: String,
    /// In base64.
    pub data: String,
    /// The server gave a `data:` URL in place of that.
    pub was_url: bool,
}

impl Attachment {
    /// As browsers read base64: with any white space, and with or without padding.
    pub fn bytes(&self) -> Option<Vec<u8>> {
        let digits: String = self.data.split_ascii_whitespace().collect();
        BASE64_STANDARD_NO_PAD.decode(digits.trim_end_matches('=')).ok()
    }
}

/// The result in a response. A protocol error counts as the tool's.
pub fn tool_result(response: &Value) -> ToolResult {
    let (result, error, mut whole) = (&response["result"], &response["error"], String::new());
    [result, error].into_iter().for_each(|value| gather(value, false, &mut whole));
    if !error.is_null() {
        let text = text(&error["message"]);
        return ToolResult {
            texts: vec![text.clone()],
            text,
            whole,
            is_error: true,
            is_protocol_error: true,
            error_code: error["code"].as_i64(),
            ..ToolResult::default()
        };
    }
    let parts = items(&result["content"]);
    let attachments: Vec<Attachment> = parts.iter().filter_map(attachment).collect();
    for bytes in attachments.iter().filter_map(Attachment::bytes) {
        add_line(&String::from_utf8_lossy(&bytes), &mut whole);
    }
    let structured = Some(result["structuredContent"].clone()).filter(|structured| !structured.is_null());
    let lines: Vec<&str> = parts.iter().filter_map(|part| text_of(part).or(part["uri"].as_str())).collect();
    let text = match (lines.join("\n"), &structured) {
        (text, Some(structured)) if text.is_empty() => structured.to_string(),
        (text, _) => text,
    };
    let each = |of: fn(&Value) -> Option<&str>| parts.iter().filter_map(of).map(str::to_owned).collect();
    ToolResult {
        text,
        structured,
        is_error: is_failure(result),
        is_protocol_error: false,
        error_code: None,
        texts: each(text_of),
        embedded_texts: each(|part| part["resource"]["text"].as_str()),
        links: each(|part| part["uri"].as_str()),
        whole,
        attachments,
    }
}

/// Whether a result has `isError`, in any form that a client takes for it.
pub fn is_failure(result: &Value) -> bool {
    as_lax_boolean(&result["isError"]) == Some(true)
}

/// The task that a call has become, if its result says so. An ordinary result may have a `taskId` of its own.
pub fn task_id(result: &Value) -> Option<&str> {
    match result["resultType"] == "task" {
        true => result["taskId"].as_str(),
        false => result["task"]["taskId"]
            .as_str()
            .filter(|_| items(&result["content"]).is_empty() && result["task"]["status"].is_string()),
    }
}

/// Whether a step's `result` stands for a JSON-RPC error, and not for a result that has a key of that name.
pub fn is_error_alone(scripted: &Value) -> bool {
    scripted.as_object().is_some_and(|members| members.len() == 1 && members.contains_key("error"))
}

fn text_of(part: &Value) -> Option<&str> {
    part["text"].as_str().or(part["resource"]["text"].as_str())
}

pub(super) fn attachment(part: &Value) -> Option<Attachment> {
    let (kind, holder, key) = match part["type"].as_str()? {
        "image" => ("an image", part, "data"),
        "audio" => ("audio", part, "data"),
        _ => ("a file", &part["resource"], "blob"),
    };
    let given = holder[key].as_str()?;
    let in_url = given.strip_prefix("data:").and_then(|url| Some(url.split_once(";base64,")?.1));
    let data = in_url.unwrap_or(given).to_owned();
    Some(Attachment { kind, media_type: text(&holder["mimeType"]), data, was_url: in_url.is_some() })
}

fn gather(value: &Value, is_free_form: bool, whole: &mut String) {
    match value {
        Value::String(text) => add_line(text, whole),
        Value::Number(number) if is_free_form => add_line(&number.to_string(), whole),
        Value::Array(items) => items.iter().for_each(|item| gather(item, is_free_form, whole)),
        Value::Object(members) => {
            for (key, member) in members {
                if is_free_form {
                    add_line(key, whole);
                } else if key == "type" || key == "resultType" {
                    continue;
                }
                gather(member, is_free_form || FREE_FORM.contains(&key.as_str()), whole);
            }
        }
        _ => {}
    }
}

fn add_line(line: &str, whole: &mut String) {
    whole.push_str(line);
    whole.push('\n');
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_whole_has_all_that_the_server_chose_and_none_of_the_protocols_words() {
        let file = json!({ "type": "resource", "resource": { "uri": "x:///place", "blob": "aGlkZGVu" } });
        let content = json!([{ "type": "text", "text": "shown" }, file]);
        let result = tool_result(&json!({ "result": { "content": content, "_meta": { "pin": 4711 } } }));
        assert_eq!((&result.texts[..], result.attachments[0].kind), (&["shown".to_owned()][..], "a file"));
        for (words, is_there) in [("place", true), ("hidden", true), ("pin", true), ("4711", true), ("text", false)] {
            assert_eq!(result.whole.contains(words), is_there, "{words}");
        }
        assert!(tool_result(&json!({ "error": { "message": "no", "data": ["why"] } })).whole.contains("why"));
    }
}
