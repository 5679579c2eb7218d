//! Writes the answers of Chat Completions.

use serde_json::{Value, json};

use crate::contract::{Finish, ModelQuirk::*};
use crate::plumbing::digest;
use crate::protocol::model::conversation::{Form, ToolCall, ToolKind};
use crate::protocol::model::draft::{Draft, Usage};
use crate::protocol::model::json::with;

/// Leaves room for a number within the longest id that the API takes back.
const MAX_NAME_IN_ID: usize = 32;

pub fn answer(draft: &Draft) -> Value {
    let (text, calls) = (content(draft), draft.calls().count());
    let mut message = json!({ "role": "assistant", "content": null, "refusal": null });
    message[text_key(draft)] = if calls == 0 { text.unwrap_or_default().into() } else { text.into() };
    if let Some(thought) = draft.thought() {
        reasoning_keys(draft).for_each(|key| message[key] = thought.as_str().into());
    }
    if let Some(details) = reasoning_details(draft) {
        message["reasoning_details"] = details;
    }
    if calls > 0 {
        let whole = |(index, call)| tool_call(draft, index, call, input(draft, call));
        message["tool_calls"] = draft.calls().enumerate().map(whole).collect();
    }
    let choice = json!({ "index": 0, "message": message, "logprobs": null, "finish_reason": finish_reason(draft) });
    with(&envelope(draft.form, "chat.completion"), json!({ "choices": [choice], "usage": usage(draft) }))
}

pub fn stream(draft: &Draft) -> Vec<Value> {
    let mut envelope = envelope(draft.form, "chat.completion.chunk");
    if draft.form.with_usage {
        envelope["usage"] = Value::Null;
    }
    let chunk = |choice: Value| with(&envelope, json!({ "choices": [choice] }));
    let with_delta = |delta: Value, reason| chunk(json!({ "index": 0, "delta": delta, "finish_reason": reason }));
    let mut chunks: Vec<Value> = deltas(draft).into_iter().map(|delta| with_delta(delta, None)).collect();
    if draft.has(BareChunks) {
        chunks.insert(1, chunk(json!({ "index": 0, "finish_reason": null, "content_filter_results": {} })));
        let filtered = json!([{ "prompt_index": 0, "content_filter_results": {} }]);
        chunks.insert(0, json!({ "id": "", "object": "", "created": 0, "model": "", "choices": [], "prompt_filter_results": filtered }));
    }
    if draft.is_finished {
        chunks.push(with_delta(json!({}), Some(finish_reason(draft))));
        chunks.extend(draft.form.with_usage.then(|| with(&envelope, json!({ "choices": [], "usage": usage(draft) }))));
        chunks.push("[DONE]".into());
    }
    chunks
}

pub fn error_event(draft: &Draft, error: Value) -> Value {
    match draft.has(ErrorChunk) {
        true => with(&with(&envelope(draft.form, "chat.completion.chunk"), json!({ "choices": [] })), error),
        false => error,
    }
}

/// Whether the answer has a place for reasoning. Only dialects do, not OpenAI's own API.
pub fn shows_reasoning(draft: &Draft) -> bool {
    draft.has(ThinkTags) || reasoning_keys(draft).next().is_some()
}

/// The values that a dialect wants to see again beside the answer's calls.
pub fn demanded_back(draft: &Draft) -> Vec<Value> {
    let thought = draft.thought().filter(|_| draft.has(ReasoningContent)).map(Value::from);
    [thought, reasoning_details(draft), extra_content(draft)].into_iter().flatten().collect()
}

fn reasoning_keys(draft: &Draft) -> impl Iterator<Item = &'static str> + use<> {
    let plain = (draft.has(ReasoningField) || draft.has(ReasoningDetails)).then_some("reasoning");
    draft.has(ReasoningContent).then_some("reasoning_content").into_iter().chain(plain)
}

fn reasoning_details(draft: &Draft) -> Option<Value> {
    let thought = draft.thought().filter(|_| draft.has(ReasoningDetails))?;
    let signature = digest::of_bytes(&thought);
    Some(
        json!([{ "type": "reasoning.text", "text": thought, "signature": signature, "format": "unknown", "index": 0 }]),
    )
}

fn extra_content(draft: &Draft) -> Option<Value> {
    draft.has(ThoughtSignature).then(|| json!({ "google": { "thought_signature": draft.form.id } }))
}

fn envelope(form: &Form, object: &str) -> Value {
    let (id, now) = (format!("chatcmpl-{}", form.id), jiff::Timestamp::now().as_second());
    json!({ "id": id, "object": object, "created": now, "model": form.model })
}

fn usage(draft: &Draft) -> Value {
    let Usage { input, output } = draft.usage();
    json!({ "prompt_tokens": input, "completion_tokens": output, "total_tokens": input + output })
}

fn finish_reason(draft: &Draft) -> &'static str {
    let has_calls = draft.calls().next().is_some();
    match draft.finish {
        Finish::Stop if has_calls && !draft.has(StopAfterCalls) => "tool_calls",
        Finish::Length if has_calls && draft.is_cut && draft.has(CutAsCalls) => "tool_calls",
        Finish::Stop | Finish::Refusal => "stop",
        Finish::Length => "length",
        Finish::ContentFilter => "content_filter",
    }
}

fn text_key(draft: &Draft) -> &'static str {
    if draft.finish == Finish::Refusal { "refusal" } else { "content" }
}

fn content(draft: &Draft) -> Option<String> {
    match draft.thought().filter(|_| draft.has(ThinkTags)) {
        Some(thought) => Some(format!("<think>{thought}</think>\n\n{}", draft.text().unwrap_or_default())),
        None => draft.text(),
    }
}

/// The key of a call's body, and of the input in that.
fn keys(call: &ToolCall) -> (&'static str, &'static str) {
    if call.tool.kind == ToolKind::FreeForm { ("custom", "input") } else { ("function", "arguments") }
}

fn input(draft: &Draft, call: &ToolCall) -> Value {
    let as_object = || serde_json::from_str(&call.arguments).ok().filter(Value::is_object);
    match call.arguments.as_str() {
        _ if draft.has(ObjectArguments) && call.tool.kind != ToolKind::FreeForm => {
            as_object().unwrap_or_else(|| call.arguments.as_str().into())
        }
        _ if call.has_no_arguments() && draft.has(EmptyArguments) => "".into(),
        // With no text at all, nobody could tell that the call was cut.
        "" if draft.is_cut && draft.has(CutAsCalls) => "{".into(),
        arguments => arguments.into(),
    }
}

fn tool_call(draft: &Draft, index: usize, call: &ToolCall, input: Value) -> Value {
    let ((kind, key), name) = (keys(call), &call.tool.name);
    let id = if draft.has(RepeatedIds) { format!("{name:.MAX_NAME_IN_ID$}:{index}") } else { call.id.clone() };
    let mut written = json!({ "id": id, "type": kind, kind: { "name": name, key: input } });
    if let Some(extra) = extra_content(draft).filter(|_| index == 0) {
        written["extra_content"] = extra;
    }
    written
}

fn deltas(draft: &Draft) -> Vec<Value> {
    let (text, key) = (content(draft), text_key(draft));
    let mut deltas = vec![json!({ "role": "assistant", "content": null })];
    if text.is_some() || draft.calls().next().is_none() {
        deltas[0][key] = "".into();
    }
    if let Some(thought) = draft.thought().filter(|_| reasoning_keys(draft).next().is_some()) {
        deltas.extend(
            draft.pieces(&thought).into_iter().map(|piece| reasoning_keys(draft).map(|key| (key, piece)).collect()),
        );
    }
    deltas.extend(reasoning_details(draft).map(|details| json!({ "reasoning_details": details })));
    deltas.extend(text.iter().flat_map(|text| draft.pieces(text)).map(|piece| json!({ key: piece })));
    let of_calls =
        draft.calls().enumerate().flat_map(|(index, call)| call_pieces(draft, index, call).into_iter().enumerate());
    let mut pieces: Vec<(usize, Value)> = of_calls.collect();
    // Only an index of its own can tie a piece to its call.
    if draft.has(Interleaved) && !draft.has(NoIndex) && !draft.has(IndexZero) {
        pieces.sort_by_key(|(place_in_call, _)| *place_in_call);
    }
    deltas.extend(pieces.into_iter().map(|(_, piece)| json!({ "tool_calls": [piece] })));
    deltas
}

fn call_pieces(draft: &Draft, index: usize, call: &ToolCall) -> Vec<Value> {
    let (kind, key) = keys(call);
    let pieces = match input(draft, call) {
        Value::String(input) if !input.is_empty() => {
            let rest = draft.pieces(&input).into_iter().map(|piece| json!({ kind: { key: piece } }));
            [tool_call(draft, index, call, "".into())].into_iter().chain(rest).collect()
        }
        whole => vec![tool_call(draft, index, call, whole)],
    };
    let place = match (draft.has(NoIndex), draft.has(IndexZero)) {
        (true, _) => json!({}),
        (false, true) => json!({ "index": 0 }),
        (false, false) => json!({ "index": index }),
    };
    pieces.into_iter().map(|piece| with(&place, piece)).collect()
}
