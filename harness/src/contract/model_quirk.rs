//! The named ways in which a real provider is rougher than the plainest one.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ApiKind {
    Chat,
    Responses,
    Messages,
    Gemini,
    Ollama,
}

impl ApiKind {
    pub const ALL: [Self; 5] = [Self::Chat, Self::Responses, Self::Messages, Self::Gemini, Self::Ollama];

    pub fn name(self) -> &'static str {
        match self {
            Self::Chat => "Chat Completions",
            Self::Responses => "Responses",
            Self::Messages => "Messages",
            Self::Gemini => "Gemini",
            Self::Ollama => "Ollama",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Legality {
    /// The official API or specification allows it, so every correct client copes.
    Legal,
    /// Only some servers do it.
    Dialect,
}

impl Legality {
    pub fn name(self) -> &'static str {
        match self {
            Self::Legal => "LEGAL",
            Self::Dialect => "DIALECT",
        }
    }
}

/// The replies that a quirk changes. It leaves the others as they are.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum QuirkTarget {
    Answers,
    Streams,
    Texts,
    EmptyAnswers,
    /// Those with `finish: content_filter` or `refusal`.
    FilteredAnswers,
    Calls,
    CallsWithoutArguments,
    /// Only when they are streamed.
    ParallelCalls,
    /// Those of `fault.status`.
    Errors,
    /// Those of `fault.stream: error`.
    ErrorEvents,
    /// Those of `fault.stream: end`.
    EarlyEnds,
    /// Those of `fault.stream: limit` or `finish: length`.
    Limits,
}

pub struct ModelQuirkRow {
    pub quirk: ModelQuirk,
    pub name: &'static str,
    pub legality: Legality,
    pub apis: &'static [ApiKind],
    pub target: QuirkTarget,
    pub about: &'static str,
}

impl ModelQuirkRow {
    pub fn api_names(&self) -> String {
        match self.apis == ApiKind::ALL {
            true => "Every API".to_owned(),
            false => self.apis.iter().map(|api| api.name()).collect::<Vec<_>>().join(", "),
        }
    }
}

macro_rules! model_quirks {
    ($($quirk:ident $name:literal $legality:ident [$($api:ident)+] $target:ident $about:literal)+) => {
        #[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
        pub enum ModelQuirk {
            $(#[doc = $about] #[serde(rename = $name)] $quirk,)+
        }

        pub const MODEL_QUIRKS: &[ModelQuirkRow] = &[$(ModelQuirkRow {
            quirk: ModelQuirk::$quirk,
            name: $name,
            legality: Legality::$legality,
            apis: &[$(ApiKind::$api),+],
            target: QuirkTarget::$target,
            about: $about,
        },)+];
    };
}

model_quirks! {
    Fragments "fragments" Legal [Chat Responses Messages Gemini Ollama] Answers
        "Texts and arguments come in dozens of pieces, some empty, with pauses inside events and characters."
    Crlf "crlf" Legal [Chat Responses Messages Gemini] Streams
        "The lines of a stream end in CRLF."
    Comments "comments" Legal [Chat Responses Messages Gemini] Streams
        "The comment `: keep-alive` comes before each event."
    NoSpace "no-space" Legal [Chat Responses Messages Gemini] Streams
        "No space follows `data:` and `event:`."
    DataLines "data-lines" Legal [Chat Responses Messages Gemini] Streams
        "The JSON of an event takes many `data:` lines."
    HtmlError "html-error" Legal [Chat Responses Messages Gemini Ollama] Errors
        "An error has the HTML page of a proxy as its body."
    RetryDate "retry-date" Legal [Chat Responses Messages Gemini Ollama] Errors
        "`Retry-After` is a date."
    NoRetryAfter "no-retry-after" Legal [Chat Responses Gemini] Errors
        "The wait is only in OpenAI's `x-ratelimit-reset-*` headers, or in Gemini's `RetryInfo`."
    Interleaved "interleaved" Legal [Chat] ParallelCalls
        "The pieces of parallel calls take turns, and only `index` ties a piece to its call."
    EmptyArguments "empty-arguments" Legal [Chat Messages Gemini] CallsWithoutArguments
        "A call without arguments has an empty text for them, or in Gemini no `args`."

    FailedOnly "failed-only" Legal [Responses] ErrorEvents
        "The stream ends in `response.failed`, with no `error` event."
    FlatError "flat-error" Legal [Responses] ErrorEvents
        "The stream ends in an `error` event, with no `response.failed`."
    NestedError "nested-error" Legal [Responses] ErrorEvents
        "The stream ends in an `error` event that has its code and message under `error`."
    KeepaliveEvents "keepalive-events" Legal [Responses] Streams
        "An event of the type `keepalive` comes before each item."
    LateEncryption "late-encryption" Legal [Responses] Streams
        "The model reasons, and `encrypted_content` is whole only from `output_item.done` on."
    Phases "phases" Legal [Responses] Answers
        "A message with `phase: commentary` comes first, and a final text has `phase: final_answer`."
    MaxMessages "max-messages" Legal [Responses] Limits
        "A cut answer is incomplete for the reason `max_messages`."
    ReasoningDeadline "reasoning-deadline" Legal [Responses] Limits
        "A cut answer is incomplete for the reason `reasoning_deadline_exceeded`."

    OmittedThinking "omitted-thinking" Legal [Messages] Answers
        "The model thinks, and the block has a signature but no text."
    RedactedThinking "redacted-thinking" Legal [Messages] Answers
        "The model thinks in two blocks, with a `redacted_thinking` block between them."
    EmptyText "empty-text" Legal [Messages] Answers
        "The answer has an empty text block, which the API refuses if it is sent back."
    CompactionBlock "compaction-block" Legal [Messages] Answers
        "The answer begins with a `compaction` block, which is neither text nor a call."
    CachedUsage "cached-usage" Legal [Messages] Answers
        "Most input tokens count as cached and not in `input_tokens`, which `message_delta` lacks."
    WindowExceeded "window-exceeded" Legal [Messages] Limits
        "A cut answer stops with `model_context_window_exceeded`."
    SchemaFailed "schema-failed" Legal [Messages] Limits
        "A cut answer stops with `schema_enforcement_failed`."

    NoCallIds "no-call-ids" Legal [Gemini Ollama] Calls
        "Calls have no ids, so only their order tells them apart."
    CallPerEvent "call-per-event" Legal [Gemini Ollama] ParallelCalls
        "Each of several calls is an event of its own."
    SignedText "signed-text" Legal [Gemini] Texts
        "A final text has a `thoughtSignature`."
    TrailingSignature "trailing-signature" Legal [Gemini] Texts
        "After a final text comes a part with an empty text and a `thoughtSignature`."
    NoParts "no-parts" Legal [Gemini] EmptyAnswers
        "The `content` of an empty answer has no `parts`."
    NoContent "no-content" Legal [Gemini] EmptyAnswers
        "The candidate of an empty answer has no `content`."
    MalformedCall "malformed-call" Legal [Gemini] Limits
        "A cut answer ends in `MALFORMED_FUNCTION_CALL`, and has no `content` unless something came before the cut."
    BlockedPrompt "blocked-prompt" Legal [Gemini] FilteredAnswers
        "A filtered answer has `promptFeedback.blockReason` and no `candidates`."
    Recitation "recitation" Legal [Gemini] FilteredAnswers
        "A filtered answer ends in `RECITATION`, one of the many rare finish reasons."

    StopAfterCalls "stop-after-calls" Dialect [Chat] Calls
        "Calls end in `finish_reason: stop`, as at Gemini's endpoint."
    NoIndex "no-index" Dialect [Chat] ParallelCalls
        "The pieces of calls have no `index`, as at Gemini's endpoint."
    IndexZero "index-zero" Dialect [Chat] ParallelCalls
        "Parallel calls all have `index: 0` and differ by id, as in Ollama and some gateways."
    RepeatedIds "repeated-ids" Dialect [Chat] Calls
        "Every turn uses the same call ids, such as `read:0`, as Kimi does."
    ObjectArguments "object-arguments" Dialect [Chat] Calls
        "`arguments` is an object, as in some builds of llama.cpp."
    ThoughtSignature "thought-signature" Dialect [Chat] Calls
        "The first call has `extra_content.google.thought_signature`, which must come back, as at Gemini's endpoint."
    ReasoningContent "reasoning-content" Dialect [Chat] Answers
        "The model reasons in `reasoning_content`, which must come back beside its calls, as at DeepSeek."
    ReasoningDetails "reasoning-details" Dialect [Chat] Answers
        "The model reasons in `reasoning_details`, which must come back whole beside its calls, as at OpenRouter."
    ReasoningField "reasoning-field" Dialect [Chat] Answers
        "The model reasons in `reasoning`, as in vLLM and Ollama."
    ThinkTags "think-tags" Dialect [Chat] Answers
        "The model reasons inside `content`, between `<think>` and `</think>`."
    BareChunks "bare-chunks" Dialect [Chat] Streams
        "The first chunk has no choices and an empty id, and a later one has no `delta`, as at Azure."
    ErrorChunk "error-chunk" Dialect [Chat] ErrorEvents
        "The error is in a chunk with `choices: []`, or unstreamed in a 200, as at OpenRouter."
    EmptyBody "empty-body" Dialect [Chat] EarlyEnds
        "The 200 has an empty body, as at DeepSeek under load."
    NullUsage "null-usage" Dialect [Responses] Answers
        "A whole response has `usage: null`, as behind some gateways."
    CutAsCalls "cut-as-calls" Dialect [Chat] Limits
        "Cut arguments still end in `finish_reason: tool_calls`, as behind some routers."
}

impl ModelQuirk {
    pub fn row(self) -> &'static ModelQuirkRow {
        &MODEL_QUIRKS[self as usize]
    }
}

impl JsonSchema for ModelQuirk {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "ModelQuirk".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        let choice = |row: &ModelQuirkRow| {
            let description = format!("{} ({}; {})", row.about, row.legality.name(), row.api_names());
            serde_json::json!({ "type": "string", "const": row.name, "description": description })
        };
        schemars::json_schema!({ "oneOf": MODEL_QUIRKS.iter().map(choice).collect::<Vec<_>>() })
    }
}
