//! The thinking blocks of Messages: how they are signed, and that they must come back.

use serde_json::{Value, json};

use crate::contract::ModelQuirk::{OmittedThinking, RedactedThinking};
use crate::plumbing::digest;
use crate::protocol::model::breach::Breaches;
use crate::protocol::model::draft::Draft;
use crate::protocol::model::issued::Issued;
use crate::protocol::model::json::{items, text};

pub fn is_on(body: &Value) -> bool {
    ["enabled", "adaptive"].contains(&text(&body["thinking"]["type"]))
}

pub fn is_block(block: &Value) -> bool {
    ["thinking", "redacted_thinking"].contains(&text(&block["type"]))
}

/// The signature of a `thinking` block, or the data of a redacted one.
pub fn signature_of(block: &Value) -> &Value {
    block.get("signature").unwrap_or(&block["data"])
}

/// `salt` makes it differ between blocks with the same text.
fn signature(salt: &str, thought: &str) -> String {
    format!("{salt}+{}", digest::of_bytes(format!("{salt}{thought}")))
}

fn is_signed(block: &Value) -> bool {
    let salt = text(signature_of(block)).split('+').next().unwrap_or_default();
    *signature_of(block) == signature(salt, text(&block["thinking"]))
}

pub fn blocks(draft: &Draft, thought: &str) -> Vec<Value> {
    let signed = |place: usize, shown: &str| signature(&format!("{}{place}", draft.form.id), shown);
    let block = |place: usize, thought: &str| {
        let shown = if draft.form.hides_thinking || draft.has(OmittedThinking) { "" } else { thought };
        json!({ "type": "thinking", "thinking": shown, "signature": signed(place, shown) })
    };
    if !draft.has(RedactedThinking) {
        return vec![block(0, thought)];
    }
    vec![block(0, thought), json!({ "type": "redacted_thinking", "data": signed(1, "") }), block(2, "That settles it.")]
}

pub fn check(body: &Value, issued: &Issued, breaches: &mut Breaches) {
    let messages = items(&body["messages"]);
    for (index, message) in messages.iter().enumerate() {
        for (place, block) in items(&message["content"]).iter().enumerate().filter(|(_, block)| is_block(block)) {
            let rule = "a `thinking` block must come back unchanged, with its signature";
            breaches.require(is_signed(block), rule, format_args!("messages.{index}.content.{place}"));
        }
    }
    // Only the latest answer needs its thinking. The API joins messages of one role that follow each other.
    let is_answer = |message: &&Value| message["role"] == "assistant";
    let Some(last) = messages.iter().rposition(|message| is_answer(&message)) else { return };
    let first = last + 1 - messages[..=last].iter().rev().take_while(is_answer).count();
    let blocks: Vec<&Value> = messages[first..=last].iter().flat_map(|message| items(&message["content"])).collect();
    let starts_by_thinking = |message: &Value| {
        let mut content = items(&message["content"]).iter().filter(|block| block["type"] != "compaction");
        content.next().is_some_and(is_block)
    };
    let is_in_place = messages[first..=last].iter().any(starts_by_thinking);
    let calls = || blocks.iter().enumerate().filter(|(_, block)| block["type"] == "tool_use");
    let has_lost = calls().any(|(place, call)| {
        issued.has_lost(
            text(&call["id"]),
            text(&call["name"]),
            || Some(call["input"].clone()),
            |signatures| {
                let is_same = |run: &[&Value]| run.iter().map(|block| signature_of(block)).eq(&signatures.values);
                let is_turned_off = signatures.were_asked_for && !is_on(body);
                is_turned_off || is_in_place && blocks[..place].windows(signatures.values.len()).any(is_same)
            },
        )
    });
    let path = format_args!("messages.{last}.content");
    let rule = "`thinking` or `redacted_thinking` blocks in the latest assistant message cannot be modified, moved or left out";
    breaches.require(!has_lost, rule, path);
    let needs_thinking = !has_lost && body["thinking"]["type"] == "enabled" && calls().next().is_some();
    let rule = "with thinking on, a message that calls a tool must keep its `thinking` block";
    breaches.advise(!needs_thinking || blocks.iter().any(|block| is_block(block)), rule, path);
}
