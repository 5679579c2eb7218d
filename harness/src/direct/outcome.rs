//! What the model is told of a call.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

use crate::protocol::mcp;

/// Those that Chat Completions takes.
const IMAGE_TYPES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];

pub struct Outcome {
    pub text: String,
    /// As `data:` URLs.
    pub images: Vec<String>,
}

impl Outcome {
    pub fn of_text(text: String) -> Self {
        Self { text, images: Vec::new() }
    }

    /// Every text, link and structure is passed on. A part that the model cannot take is only mentioned.
    pub fn of_response(response: &Value) -> Self {
        let result = mcp::tool_result(response);
        let structured = result.structured.map(|structured| structured.to_string()).filter(|json| *json != result.text);
        let mut lines: Vec<String> =
            [result.text].into_iter().chain(structured).filter(|line| !line.is_empty()).collect();
        if result.is_error && lines.is_empty() {
            lines.push("The tool failed, and gave no reason.".to_owned());
        }
        let mut images = Vec::new();
        for attachment in &result.attachments {
            let media_type = attachment.media_type.to_ascii_lowercase();
            match attachment.bytes().filter(|bytes| !bytes.is_empty() && IMAGE_TYPES.contains(&media_type.as_str())) {
                Some(bytes) => images.push(format!("data:{media_type};base64,{}", BASE64_STANDARD.encode(bytes))),
                None => lines.push(format!("[Left out: {} of the type {media_type}.]", attachment.kind)),
            }
        }
        Self { text: lines.join("\n"), images }
    }
}
