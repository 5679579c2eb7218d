//! The law `history`: what the model said comes back to it, and nothing comes back twice.

use serde_json::Value;

use super::{Broken, excerpt};
use crate::contract::{ApiKind, Finish, Violation};
use crate::guest::model::messages::{has_calls, is_about_call};
use crate::guest::script::unwrapping::leaves;
use crate::guest::script::words::Words;
use crate::protocol::mcp::ToolResult;
use crate::protocol::model::{Answer, Block, Message, Received, Request, Role};

/// Only the latest are looked for, so that a long loop costs no more for each turn than a short one.
const MAX_COMPARED: usize = 48;
/// A shorter text can be in any message by chance.
const MIN_TELLING_CHARS: usize = 12;

#[derive(Default)]
pub struct History {
    items: Vec<Item>,
    /// The step whose calls were the last answer, if reasoning came with them.
    reasoned: Option<usize>,
}

struct Item {
    kind: Kind,
    step: Option<usize>,
    /// A text or a result, or each text among a call's arguments.
    texts: Vec<Words>,
    /// An agent may drop an answer that was broken, refused or cut, and the law `result` is about results.
    is_owed: bool,
}

#[derive(PartialEq)]
enum Kind {
    Text,
    Call { id: String },
    Result,
}

/// A request's messages, by where each kind of item belongs.
struct Sent {
    models_text: Words,
    arguments: Words,
    results: Words,
    /// An agent may put its whole history in a user's message.
    outside_results: Words,
}

impl Sent {
    fn of(request: &Request) -> Self {
        let all = |text: fn(&Message) -> [&str; 2]| {
            Words::of_unescaped(&request.messages.iter().flat_map(text).collect::<Vec<_>>().join("\n"))
        };
        Self {
            models_text: all(|own| [if own.role == Role::Assistant { &own.text } else { "" }, ""]),
            arguments: all(|own| [&own.arguments, ""]),
            results: all(|own| [if own.role == Role::Tool { &own.text } else { "" }, ""]),
            outside_results: all(|own| if own.role == Role::Tool { ["", ""] } else { [&own.text, &own.arguments] }),
        }
    }
}

impl History {
    pub fn add_answer(&mut self, answer: &Answer, step: Option<usize>, is_whole: bool) {
        let is_owed = is_whole && answer.finish == Finish::Stop;
        for block in &answer.blocks {
            let (kind, texts) = match block {
                Block::Text(text) => (Kind::Text, vec![text.clone()]),
                Block::Call(call) => {
                    let arguments: Value = serde_json::from_str(&call.arguments).unwrap_or_default();
                    // An agent may round a number.
                    let texts = leaves(&arguments).into_iter().filter(|leaf| leaf.parse::<f64>().is_err());
                    (Kind::Call { id: call.id.clone() }, texts.collect())
                }
                Block::Reasoning(_) => continue,
            };
            let texts = texts.iter().map(|text| Words::of_unescaped(text)).filter(|words| !words.is_empty()).collect();
            self.items.push(Item { kind, step, texts, is_owed });
        }
        let has_reasoned = answer.blocks.iter().any(|block| matches!(block, Block::Reasoning(_)));
        self.reasoned = step.filter(|_| is_owed && has_reasoned && has_calls(answer));
    }

    pub fn add_result(&mut self, result: &ToolResult, step: usize) {
        // An agent may send the text and the structured content, which often repeats it.
        let texts = result.texts.iter().take(1).chain(result.structured.as_ref().map(|_| &result.whole));
        let texts = texts.map(|text| Words::of_unescaped(text)).collect();
        self.items.push(Item { kind: Kind::Result, step: Some(step), texts, is_owed: false });
    }

    /// Whether a request holds nothing of the model's at all, although something is owed.
    pub fn has_lost_all(&self, request: &Request) -> bool {
        self.items.iter().any(|item| item.is_owed)
            && request.messages.iter().all(|message| message.role != Role::Assistant)
    }

    /// For each item, its step and what is wrong with it. An agent that has compacted its context may have lost any.
    pub fn compare(&self, received: &Received, is_compacted: bool) -> Vec<(Option<usize>, Option<Broken>)> {
        let (request, latest) = (&received.request, &self.items[self.items.len().saturating_sub(MAX_COMPARED)..]);
        let sent = Sent::of(request);
        let of_item = |item: &Item| {
            let lost =
                item.texts.iter().find(|text| item.is_owed && !is_compacted && !sent.outside_results.holds(text));
            let how = if item.kind == Kind::Text { Violation::ModelTextLost } else { Violation::CallLost };
            let lost = lost.map(|text| (how, format!("the request lacks {}", excerpt(text.as_str().trim()))));
            (item.step, lost.or_else(|| self.repetition(item, request, &sent)))
        };
        let signs_reasoning = !matches!(received.api.kind(), ApiKind::Chat | ApiKind::Ollama);
        let reasoning =
            self.reasoned.filter(|_| signs_reasoning && !is_compacted && !has_signed_reasoning(&received.body));
        let reasoning = reasoning.map(|step| (Some(step), Some((Violation::ReasoningLost, String::new()))));
        latest.iter().map(of_item).chain(reasoning).collect()
    }

    fn repetition(&self, item: &Item, request: &Request, sent: &Sent) -> Option<Broken> {
        let place = match &item.kind {
            Kind::Text => &sent.models_text,
            Kind::Result => &sent.results,
            Kind::Call { id } => {
                let times =
                    |role| request.messages.iter().filter(|own| own.role == role && is_about_call(own, id)).count();
                if times(Role::Assistant) > 1 || times(Role::Tool) > 1 {
                    return Some((
                        Violation::CameBackTwice,
                        format!("the request has the call {id}, or its result, twice"),
                    ));
                }
                &sent.arguments
            }
        };
        let text = item.texts.first().filter(|text| text.as_str().len() >= MIN_TELLING_CHARS)?;
        let is_alike = |other: &&Item| std::mem::discriminant(&other.kind) == std::mem::discriminant(&item.kind);
        let given =
            || self.items.iter().filter(is_alike).flat_map(|other| &other.texts).map(|own| own.count(text)).sum();
        let times = place.count(text);
        let detail = || format!("the request has {} {times} times", excerpt(text.as_str().trim()));
        (times > 1 && times > given()).then(|| (Violation::CameBackTwice, detail()))
    }
}

fn has_signed_reasoning(body: &Value) -> bool {
    match body {
        Value::Array(items) => items.iter().any(has_signed_reasoning),
        Value::Object(members) => {
            let is_signed =
                ["signature", "thoughtSignature", "thought_signature"].iter().any(|key| body[key].is_string());
            is_signed || body["type"] == "reasoning" || members.values().any(has_signed_reasoning)
        }
        _ => false,
    }
}
