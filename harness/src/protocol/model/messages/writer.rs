//! Writes the answers of Messages.

use serde_json::{Value, json};

use super::thinking;
use crate::contract::{Finish, ModelQuirk::*};
use crate::protocol::model::answer::Block;
use crate::protocol::model::draft::{Draft, Usage};
use crate::protocol::model::json::{text, with};

const SUMMARY: &str = "The conversation so far is as the script has it.";

pub fn answer(draft: &Draft) -> Value {
    let reason = match draft.finish {
        Finish::Stop if draft.calls().next().is_some() => "tool_use",
        Finish::Stop => "end_turn",
        Finish::Length if draft.has(WindowExceeded) => "model_context_window_exceeded",
        Finish::Length if draft.has(SchemaFailed) => "schema_enforcement_failed",
        Finish::Length => "max_tokens",
        Finish::ContentFilter | Finish::Refusal => "refusal",
    };
    json!({ "id": format!("msg_{}", draft.form.id), "type": "message", "role": "assistant", "model": draft.form.model,
            "content": Value::from_iter(content(draft).into_iter().map(|(block, _)| block)),
            "stop_reason": reason, "stop_sequence": null, "usage": usage(draft) })
}

fn usage(draft: &Draft) -> Value {
    let Usage { input, output } = draft.usage();
    if !draft.has(CachedUsage) {
        return json!({ "input_tokens": input, "output_tokens": output });
    }
    let (fresh, written) = (input.div_ceil(10), input / 10);
    json!({ "input_tokens": fresh, "cache_creation_input_tokens": written,
            "cache_read_input_tokens": input - fresh - written, "output_tokens": output })
}

/// Each content block, with the index of the draft's block that it is, if it is a text or a call.
fn content(draft: &Draft) -> Vec<(Value, Option<usize>)> {
    let compaction = draft.has(CompactionBlock).then(|| json!({ "type": "compaction", "content": SUMMARY }));
    let thinking = draft.thought().into_iter().flat_map(|thought| thinking::blocks(draft, &thought));
    let empty = draft.has(EmptyText).then(|| json!({ "type": "text", "text": "" }));
    let said = draft.blocks.iter().enumerate().filter_map(|(index, block)| {
        let block = match block {
            Block::Text(text) if !text.is_empty() => json!({ "type": "text", "text": text }),
            Block::Call(call) => {
                json!({ "type": "tool_use", "id": call.id, "name": call.tool.name, "input": call.arguments_object() })
            }
            Block::Text(_) | Block::Reasoning(_) => return None,
        };
        Some((block, Some(index)))
    });
    compaction.into_iter().chain(thinking).chain(empty).map(|block| (block, None)).chain(said).collect()
}

pub fn stream(draft: &Draft) -> Vec<Value> {
    let message = answer(draft);
    let begun = with(&message, json!({ "content": [], "stop_reason": null }));
    let mut events = vec![json!({ "type": "message_start", "message": begun })];
    for (index, (block, source)) in content(draft).into_iter().enumerate() {
        let (empty, deltas) = deltas(draft, &block, source.map(|source| &draft.blocks[source]));
        events.push(json!({ "type": "content_block_start", "index": index, "content_block": with(&block, empty) }));
        events.extend((index == 0).then(|| json!({ "type": "ping" })));
        events.extend(
            deltas.into_iter().map(|delta| json!({ "type": "content_block_delta", "index": index, "delta": delta })),
        );
        if source.is_none_or(|source| draft.closes(source)) {
            events.push(json!({ "type": "content_block_stop", "index": index }));
        }
    }
    if draft.is_finished {
        let ending = json!({ "stop_reason": message["stop_reason"], "stop_sequence": null });
        let usage = match draft.has(CachedUsage) {
            true => json!({ "output_tokens": draft.usage().output }),
            false => usage(draft),
        };
        events.push(json!({ "type": "message_delta", "delta": ending, "usage": usage }));
        events.push(json!({ "type": "message_stop" }));
    }
    events
}

/// What a block starts out as, and the deltas that fill it.
fn deltas(draft: &Draft, block: &Value, source: Option<&Block>) -> (Value, Vec<Value>) {
    let pieces = |kind: &str, key: &str, whole: &str| -> Vec<Value> {
        let pieces = if whole.is_empty() { Vec::new() } else { draft.pieces(whole) };
        pieces.into_iter().map(|piece| json!({ "type": kind, key: piece })).collect()
    };
    match (source, text(&block["type"])) {
        (Some(Block::Call(call)), _) => {
            // The real API opens with an empty piece, and sends no other for a call without arguments.
            let opening = vec![json!({ "type": "input_json_delta", "partial_json": "" })];
            let arguments = if call.has_no_arguments() { "" } else { &call.arguments };
            (json!({ "input": {} }), [opening, pieces("input_json_delta", "partial_json", arguments)].concat())
        }
        (_, "thinking") => {
            let signed = json!({ "type": "signature_delta", "signature": block["signature"] });
            let thought = pieces("thinking_delta", "thinking", text(&block["thinking"]));
            (json!({ "thinking": "", "signature": "" }), [thought, vec![signed]].concat())
        }
        (_, "text") => (json!({ "text": "" }), pieces("text_delta", "text", text(&block["text"]))),
        (_, "compaction") => {
            (json!({ "content": null }), vec![json!({ "type": "compaction_delta", "content": SUMMARY })])
        }
        _ => (json!({}), Vec::new()),
    }
}
