//! Small questions about a request's messages, and about an answer.

use crate::protocol::model::{Answer, Message, Request, Role};

/// The text of each message in this role, trimmed.
pub fn texts(request: &Request, role: Role) -> impl DoubleEndedIterator<Item = &str> {
    request.messages.iter().filter(move |message| message.role == role).map(|message| message.text.trim())
}

/// Every message but the system's.
pub fn dialogue(request: &Request) -> impl DoubleEndedIterator<Item = &Message> {
    request.messages.iter().filter(|message| message.role != Role::System)
}

/// Whether a message makes or answers a call. Some agents take the punctuation out of an id.
pub fn is_about_call(message: &Message, call_id: &str) -> bool {
    message.call_ids.iter().any(|own| own.ends_with(call_id.trim_start_matches("call_")))
}

pub fn has_calls(answer: &Answer) -> bool {
    answer.calls().next().is_some()
}

pub fn is_empty_answer(answer: &Answer) -> bool {
    !has_calls(answer) && answer.text().trim().is_empty()
}
