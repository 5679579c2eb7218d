//! Requests for the tests of this folder.

use crate::protocol::model::{Message, Request, Role, Tool};

/// Each line is a letter for the role with any call ids, a colon and the text. `tools` is a line of its own.
pub fn request(lines: &str) -> Request {
    let mut request = Request::default();
    for line in lines.split('|').map(str::trim) {
        let Some((head, text)) = line.split_once(':') else {
            request.tools.push(Tool { name: line.to_owned(), ..Tool::default() });
            continue;
        };
        let role = match &head[..1] {
            "s" => Role::System,
            "u" => Role::User,
            "a" => Role::Assistant,
            _ => Role::Tool,
        };
        let call_ids = head.split(' ').skip(1).map(str::to_owned).collect();
        let text = text.trim().to_owned();
        request.messages.push(Message { role, text, call_ids, arguments: String::new(), attachments: Vec::new() });
    }
    request
}
