//! Writes Gemini's answers.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::contract::{Finish, ModelQuirk::*};
use crate::protocol::model::conversation::ToolCall;
use crate::protocol::model::draft::{Draft, Usage};
use crate::protocol::model::json::with;

/// Clients decode it and encode it again, so it has neither padding nor a digit in which the two alphabets differ.
pub fn signature(draft: &Draft) -> String {
    BASE64_STANDARD.encode(&draft.form.id)
}

pub fn answer(draft: &Draft) -> Value {
    response(draft, part_groups(draft, |whole| vec![whole]).concat(), true)
}

pub fn stream(draft: &Draft) -> Vec<Value> {
    let mut groups = part_groups(draft, |whole| draft.pieces(whole));
    if is_blocked(draft) {
        groups.clear();
    }
    let last = draft.is_finished.then(|| response(draft, groups.pop().unwrap_or_default(), true));
    groups.into_iter().map(|parts| response(draft, parts, false)).chain(last).collect()
}

fn is_blocked(draft: &Draft) -> bool {
    draft.has(BlockedPrompt) && matches!(draft.finish, Finish::ContentFilter | Finish::Refusal)
}

/// The parts of each event.
fn part_groups(draft: &Draft, pieces: impl Fn(&str) -> Vec<&str>) -> Vec<Vec<Value>> {
    let (thought, calls) = (draft.thought(), draft.whole_calls());
    let text = draft.text().filter(|text| !text.is_empty() || !(draft.has(NoParts) || draft.has(NoContent)));
    let thoughts =
        thought.iter().flat_map(|thought| pieces(thought)).map(|piece| json!({ "text": piece, "thought": true }));
    let mut texts: Vec<Value> =
        text.iter().flat_map(|text| pieces(text)).map(|piece| json!({ "text": piece })).collect();
    let mut calls: Vec<Value> = calls.into_iter().map(|call| call_part(draft, call)).collect();
    let ends_in_text = calls.is_empty() && !texts.is_empty() && !draft.is_cut;
    if ends_in_text && draft.has(TrailingSignature) {
        texts.push(json!({ "text": "" }));
    }
    let signs_text = ends_in_text && (thought.is_some() || draft.has(SignedText) || draft.has(TrailingSignature));
    if let Some(part) = calls.first_mut().or(texts.last_mut().filter(|_| signs_text)) {
        part["thoughtSignature"] = signature(draft).into();
    }
    let calls = calls.chunks(if draft.has(CallPerEvent) { 1 } else { usize::MAX }).map(<[Value]>::to_vec);
    thoughts.chain(texts).map(|part| vec![part]).chain(calls).collect()
}

fn call_part(draft: &Draft, call: &ToolCall) -> Value {
    let id = (!draft.has(NoCallIds)).then(|| ("id", json!(call.id)));
    let args = (!(draft.has(EmptyArguments) && call.has_no_arguments())).then(|| ("args", call.arguments_object()));
    json!({ "functionCall": Value::from_iter([id, Some(("name", json!(call.tool.name))), args].into_iter().flatten()) })
}

fn response(draft: &Draft, parts: Vec<Value>, is_last: bool) -> Value {
    let Usage { input, output } = draft.usage();
    let rest = json!({
        "usageMetadata": { "promptTokenCount": input, "candidatesTokenCount": output, "totalTokenCount": input + output },
        "modelVersion": draft.form.model, "responseId": draft.form.id,
    });
    if is_blocked(draft) {
        return with(&json!({ "promptFeedback": { "blockReason": "PROHIBITED_CONTENT" } }), rest);
    }
    let is_malformed = draft.finish == Finish::Length && draft.has(MalformedCall);
    let mut candidate = match parts.is_empty() {
        true if is_malformed || draft.has(NoContent) => json!({ "index": 0 }),
        true => json!({ "index": 0, "content": { "role": "model" } }),
        false => json!({ "index": 0, "content": { "role": "model", "parts": parts } }),
    };
    if is_last {
        candidate["finishReason"] = match draft.finish {
            Finish::Stop => "STOP",
            Finish::Length if is_malformed => "MALFORMED_FUNCTION_CALL",
            Finish::Length => "MAX_TOKENS",
            Finish::ContentFilter | Finish::Refusal if draft.has(Recitation) => "RECITATION",
            Finish::ContentFilter | Finish::Refusal => "SAFETY",
        }
        .into();
    }
    with(&json!({ "candidates": [candidate] }), rest)
}
