//! The laws `result` and `structure`: all of a result that a model can read reaches it.

use std::collections::HashSet;

use super::{Broken, excerpt};
use crate::contract::{Law, Violation};
use crate::guest::script::piece::{Heard, Piece};
use crate::guest::script::words::Words;
use crate::protocol::mcp::ToolResult;

/// An agent may shorten a larger result, if it says so.
const MAX_UNCUT_BYTES: usize = 10_000;
/// The words of the usual wrappings, which tell the model nothing of a cut.
const WRAPPING: &str =
    "type text content result output iserror is error false null none value response tool call id name";

/// The law that a result falls under, and how it was broken. Nothing, if the result has nothing to lose.
pub fn losses(result: &ToolResult, told: &str, has_window: bool) -> Option<(Law, Vec<Broken>)> {
    let heard = Heard::new(told);
    let broken = |how, lost: &str| (how, format!("{} is not in what the agent told the model: {told}", excerpt(lost)));
    let has_structure =
        result.structured.as_ref().and_then(Piece::of_structure).map(|piece| piece.is_whole_in(&heard, &[]));
    let texts = result.texts.iter().map(|text| match text {
        _ if result.embedded_texts.contains(text) => (Violation::EmbeddedTextLost, text),
        _ if result.is_error => (Violation::ErrorTextLost, text),
        _ => (Violation::TextLost, text),
    });
    let links = result.links.iter().map(|uri| (Violation::LinkLost, uri));
    let parts: Vec<_> = texts.chain(links).filter(|(_, text)| !text.trim().is_empty()).collect();
    let may_cut = may_cut(result, has_window);
    if parts.is_empty() {
        let is_lost = !(has_structure? || may_cut && tells_of_cut(result, told));
        return Some((Law::Structure, Vec::from_iter(is_lost.then(|| broken(Violation::StructureLost, &result.text)))));
    }
    // The structured content is the same result in another form, so an agent may send it in place of the parts.
    let is_lost = |(_, text): &&(Violation, &String)| {
        // Joined with nothing between them, two parts run into one word.
        let is_joined = parts.len() > 1 && told.contains(text.trim());
        has_structure != Some(true) && !is_joined && !Piece::of_text(text).is_whole_in(&heard, &[])
    };
    let mut lost = parts.iter().filter(is_lost).filter(|_| !result.is_protocol_error).peekable();
    let violations = match lost.peek() {
        Some(_) if may_cut && tells_of_cut(result, told) => Vec::new(),
        Some((_, text)) if may_cut => vec![broken(Violation::CutInSilence, text)],
        _ => lost.map(|(how, text)| broken(*how, text)).collect(),
    };
    Some((Law::Result, violations))
}

/// In a context that can fill up, an agent may have to shorten any result.
pub fn may_cut(result: &ToolResult, has_window: bool) -> bool {
    has_window || result.text.len() > MAX_UNCUT_BYTES
}

/// Any word of the agent's own will do, or an ellipsis. What is left of a word that the cut went through will not.
pub fn tells_of_cut(result: &ToolResult, told: &str) -> bool {
    let servers = Words::of_unescaped(&result.whole);
    let known: HashSet<&str> = servers.each().chain(WRAPPING.split(' ')).collect();
    let is_own = |word: &str| {
        !known.contains(word) && !known.iter().any(|whole| whole.starts_with(word) || whole.ends_with(word))
    };
    ["…", "..."].iter().any(|ellipsis| told.contains(ellipsis) && !result.whole.contains(ellipsis))
        || Words::of_unescaped(told).each().any(is_own)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::protocol::mcp::tool_result;

    #[test]
    fn every_readable_part_reaches_the_model() {
        let text = |text: &str| json!({ "type": "text", "text": text });
        let embedded = json!({ "type": "resource", "resource": { "uri": "x:///label", "text": "Best before May." } });
        let mixed =
            json!({ "content": [text("One sack."), embedded, { "type": "resource_link", "uri": "x:///order/7" }] });
        let log: String = (0..2000).map(|line| format!("Entry {line}. ")).collect();
        let both = json!({ "content": [text("Four jars.")], "structuredContent": { "jars": 4 } });
        let table: [(&Value, String, &[Violation]); 11] = [
            (&json!({ "content": [text("tansy"), text("borage")] }), "tansyborage".into(), &[]),
            (&mixed, mixed.to_string(), &[]),
            (&mixed, "One sack.".into(), &[Violation::EmbeddedTextLost, Violation::LinkLost]),
            (
                &json!({ "content": [text("It is locked.")], "isError": true }),
                "Failed.".into(),
                &[Violation::ErrorTextLost],
            ),
            (&json!({ "content": [text("Buy milk and bread.")] }), "Buy milk and [cut]".into(), &[Violation::TextLost]),
            (&json!({ "content": [text(&log)] }), format!("{} [shortened]", &log[..500]), &[]),
            (
                &json!({ "content": [text(&log)] }),
                json!({ "output": &log[..503] }).to_string(),
                &[Violation::CutInSilence],
            ),
            (&both, "{'jars': 4}".into(), &[]),
            (&both, "Four jars.".into(), &[]),
            (&json!({ "content": [], "structuredContent": { "jars": 4 } }), "jars: 4".into(), &[]),
            (&json!({ "content": [], "structuredContent": { "jars": 4 } }), "[]".into(), &[Violation::StructureLost]),
        ];
        for (result, told, wanted) in table {
            let (_, violations) = losses(&tool_result(&json!({ "result": result })), &told, false).unwrap();
            assert_eq!(Vec::from_iter(violations.into_iter().map(|(how, _)| how)), wanted, "{told}");
        }
        assert!(losses(&tool_result(&json!({ "result": { "content": [] } })), "", false).is_none());
    }
}
