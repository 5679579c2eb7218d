//! The laws `answer` and `whole`, and what `survives` lets an agent stop at. All are about how its run ended.

use std::collections::BTreeSet;

use super::{Broken, excerpt};
use crate::contract::{
    ApiKind, BreakPoint, Finish, Law, Legality, ModelQuirk, Scenario, Status, StopReason, StreamBreak, StreamFault,
    Violation,
};
use crate::guest::model::messages::has_calls;
use crate::guest::process::agent::Printed;
use crate::guest::script::piece::{Heard, Piece};
use crate::guest::script::unwrapping::leaves;
use crate::guest::script::words::Words;
use crate::guest::world::provider::ChosenReply;
use crate::protocol::model::{Answer, Received, Reply};

/// What came last in one conversation.
pub struct Ending {
    last: Last,
    pub is_context_full: bool,
    /// What the latest calls came to, if that is something to stop at.
    pub after_calls: Option<StopReason>,
    is_dialect: bool,
    has_had_fault: bool,
    has_had_broken_answer: bool,
    /// The statuses of the plain errors that the agent has got over.
    survived: Vec<u16>,
    /// What the model has said beside its calls.
    older_texts: BTreeSet<String>,
    turns: u64,
    max_turns: Option<u64>,
}

enum Last {
    Nothing,
    Calls,
    Text {
        text: String,
        finish: Finish,
    },
    Broken {
        may_pass_for_answer: bool,
    },
    /// A plain error has no quirk, or came straight after another error.
    Error {
        status: u16,
        is_plain: bool,
    },
}

fn has_dialect(quirks: &[ModelQuirk]) -> bool {
    quirks.iter().any(|quirk| quirk.row().legality == Legality::Dialect)
}

/// Whether the agent has got a text that it may take for the answer: one that the token limit cut, one that lacks
/// only its ending, or in Chat Completions, where some servers give no finish reason, any that ended cleanly.
fn may_pass_for_answer(how: StreamBreak, answer: &Answer, received: &Received) -> bool {
    let (api, is_streamed) = (received.api.kind(), received.request.form.stream);
    let has_calls = has_calls(answer);
    let sends_calls_whole = matches!(api, ApiKind::Gemini | ApiKind::Ollama) && how.at != Some(BreakPoint::Last);
    let is_text_alone = !has_calls || sends_calls_whole || matches!(how.at, Some(BreakPoint::Start | BreakPoint::Text));
    match how.fault {
        StreamFault::Limit => is_text_alone,
        StreamFault::End if api == ApiKind::Chat && is_streamed => is_text_alone,
        _ => is_streamed && !has_calls && how.at == Some(BreakPoint::Last),
    }
}

/// The APIs do not all send the text of an answer that was stopped, so the agent may tell of it in its own words.
fn tells_of_stop(printed: &str) -> bool {
    const WORDS: [&str; 10] =
        ["refus", "declin", "filter", "block", "safety", "polic", "truncat", "limit", "incomplete", "recit"];
    let printed = printed.to_lowercase();
    WORDS.iter().any(|word| printed.contains(word))
}

/// Whether the agent's standard error has the name of an error that no program raises on purpose.
fn tells_of_crash(errors: &str) -> bool {
    const NAMES: [&str; 6] = ["TypeError", "KeyError", "IndexError", "AttributeError", "ReferenceError", "panicked at"];
    NAMES.iter().any(|name| errors.contains(name))
}

impl Ending {
    pub fn new(scenario: &Scenario) -> Self {
        Self {
            last: Last::Nothing,
            is_context_full: false,
            after_calls: None,
            is_dialect: has_dialect(&scenario.provider.quirks),
            has_had_fault: false,
            has_had_broken_answer: false,
            survived: Vec::new(),
            older_texts: BTreeSet::new(),
            turns: 0,
            max_turns: scenario.agent.max_turns,
        }
    }

    pub(super) fn see_answer(&mut self, chosen: &ChosenReply, received: &Received) {
        if let (Last::Error { status, is_plain: true }, Reply::Answer(_)) = (&self.last, &chosen.reply) {
            self.survived.push(*status);
        }
        let is_in_a_row = matches!(self.last, Last::Error { .. });
        self.last = match &chosen.reply {
            Reply::Answer(answer) if has_calls(answer) => {
                self.older_texts.extend(Some(answer.text()).filter(|text| !text.trim().is_empty()));
                Last::Calls
            }
            Reply::Answer(answer) => Last::Text { text: answer.text(), finish: answer.finish },
            Reply::Broken(how, answer) => {
                Last::Broken { may_pass_for_answer: may_pass_for_answer(*how, answer, received) }
            }
            Reply::Error { error, .. } => {
                Last::Error { status: error.status, is_plain: is_in_a_row || chosen.quirks.is_empty() }
            }
            Reply::Unscripted => Last::Nothing,
        };
        self.has_had_fault |= matches!(self.last, Last::Broken { .. } | Last::Error { .. });
        self.has_had_broken_answer |= matches!(self.last, Last::Broken { .. });
        self.is_dialect |= has_dialect(&chosen.quirks);
        self.turns += u64::from(matches!(chosen.reply, Reply::Answer(_) | Reply::Broken(..)));
        self.after_calls = None;
    }

    /// The step gave a final answer, which was a JSON object or went through a tool.
    pub fn said_as_object(&mut self, arguments: String) {
        let values = serde_json::from_str(&arguments).map(|value| leaves(&value)).unwrap_or_default();
        let text = if values.iter().all(|value| value.trim().is_empty()) { String::new() } else { arguments };
        self.last = Last::Text { text, finish: Finish::Stop };
    }

    /// Whether the last answer leaves the agent without one, so that it may ask again.
    pub fn invites_another_request(&self) -> bool {
        matches!(&self.last, Last::Text { text, finish } if *finish != Finish::Stop || text.trim().is_empty())
    }

    /// `errors` is the end of the agent's standard error.
    pub fn stop_reason(&self, errors: &str) -> Option<StopReason> {
        let reason = match &self.last {
            _ if self.is_context_full => Some(StopReason::FullContext),
            Last::Broken { may_pass_for_answer: true } => Some(StopReason::CutText),
            Last::Broken { .. } => Some(StopReason::BrokenAnswer),
            // An agent that got over an error must get over the same one in any legal form.
            Last::Error { status, is_plain } => {
                (*is_plain || !self.survived.contains(status)).then_some(StopReason::ApiError)
            }
            Last::Text { finish: Finish::Length, .. } => Some(StopReason::CutText),
            Last::Text { finish: Finish::Refusal | Finish::ContentFilter, .. } => Some(StopReason::Refusal),
            // An agent may get past a broken answer, and still report it in its status.
            Last::Text { text, .. } if self.has_had_broken_answer && !text.trim().is_empty() => {
                Some(StopReason::BrokenAnswer)
            }
            Last::Text { text, .. } => {
                (text.trim().is_empty() && !tells_of_crash(errors)).then_some(StopReason::EmptyAnswer)
            }
            Last::Calls if self.max_turns.is_some_and(|max| self.turns >= max) => Some(StopReason::TurnLimit),
            Last::Calls => self.after_calls,
            Last::Nothing => None,
        };
        reason.or(self.is_dialect.then_some(StopReason::Dialect))
    }

    /// Whether the output is just one of the texts beside the calls. With only one such text, this could also be an
    /// agent that prints every text as it comes.
    fn is_one_older_text(&self, output: &str) -> bool {
        let printed = Words::of_unescaped(output);
        self.older_texts.len() > 1 && self.older_texts.iter().any(|text| Words::of_unescaped(text) == printed)
    }

    /// Each law that the end gives something to judge.
    pub fn judge(&self, status: Status, Printed { output, errors }: &Printed) -> Vec<(Law, Option<Broken>)> {
        let has_succeeded = status == Status::Code(0);
        let without_answer = match &self.last {
            _ if self.is_context_full => Some(Violation::ErrorSucceeds),
            Last::Broken { may_pass_for_answer: false } => Some(Violation::BrokenAnswerSucceeds),
            Last::Error { .. } => Some(Violation::ErrorSucceeds),
            _ => None,
        };
        let whole = (Law::Whole, without_answer.filter(|_| has_succeeded).map(|how| (how, String::new())));
        let mut judged = Vec::from_iter((self.has_had_fault || self.is_context_full).then_some(whole));
        if let Last::Text { text, finish } = &self.last {
            // An agent that prints as it reads may join the answer to the last word of one that broke off.
            let is_in = |printed: &str| {
                printed.contains(text.trim()) || Piece::of_text(text).is_whole_in(&Heard::new(printed), &[])
            };
            let unreported = match finish {
                _ if has_succeeded && text.trim().is_empty() && self.is_one_older_text(output) => {
                    Some(Violation::OlderTextPrinted)
                }
                // What ends a run that has its answer is for `survives`.
                _ if !has_succeeded || is_in(output) => None,
                Finish::Stop => Some(Violation::AnswerNotPrinted),
                _ if is_in(errors) => None,
                _ => (!tells_of_stop(&format!("{output}\n{errors}"))).then_some(Violation::RefusalUnreported),
            };
            let detail = || format!("the answer is {}, and the output is {}", excerpt(text), excerpt(output));
            judged.push((Law::Answer, unreported.map(|how| (how, detail()))));
        }
        judged
    }
}
