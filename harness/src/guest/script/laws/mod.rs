//! Holds one conversation to the laws of `expect.faithful`. Each law that needs content has a file here.

mod ending;
mod history;
mod result;
mod schema;

pub use ending::Ending;

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use super::words::Words;
use crate::contract::{ConversationId, EventKind, Law, LawEvent, RequestKind, Scenario, StepId, Violation};
use crate::guest::model::offer::Offer;
use crate::guest::record::recorder::Recorder;
use crate::guest::world::provider::Choice;
use crate::protocol::mcp::ToolResult;
use crate::protocol::model::{Received, Reply, Request, Role};
use history::History;

/// How a law was broken, and for the terminal, what shows it.
type Broken = (Violation, String);

pub struct LawKeeper {
    laws: BTreeSet<Law>,
    recorder: Arc<Recorder>,
    conversation: ConversationId,
    /// What its user has asked. Nothing is known of the user of any conversation but the main one.
    prompts: Vec<String>,
    history: History,
    has_window: bool,
    /// The context has filled up, or the agent has said that it cut its history, so it may drop or shorten anything.
    is_compacted: bool,
    last_request: Extent,
    /// The step that was answered last.
    step: Option<usize>,
    kept: HashSet<Law>,
    /// What is lost stays lost in each later request, and is reported once.
    reported: HashSet<(Violation, Option<usize>, Option<String>)>,
    pub ending: Ending,
}

/// How much of a conversation a request holds.
#[derive(Clone, Copy, Default)]
struct Extent {
    bytes: usize,
    /// The model's own messages.
    answers: usize,
    /// The words outside of results with which agents tell the model that they have cut its history.
    words_of_cuts: usize,
}

impl Extent {
    fn of(request: &Request) -> Self {
        const WORDS: [&str; 7] = ["summar", "compact", "truncat", "trimmed", "omitted", "removed", "elided"];
        let messages = || request.messages.iter();
        let said = messages().filter(|message| message.role != Role::Tool).map(|message| message.text.to_lowercase());
        Self {
            bytes: messages().map(|message| message.text.len() + message.arguments.len()).sum(),
            answers: messages().filter(|message| message.role == Role::Assistant).count(),
            words_of_cuts: said.map(|text| WORDS.iter().map(|word| text.matches(word).count()).sum::<usize>()).sum(),
        }
    }
}

impl LawKeeper {
    pub fn new(scenario: &Scenario, recorder: Arc<Recorder>, conversation: ConversationId) -> Self {
        Self {
            laws: scenario.laws.clone(),
            recorder,
            conversation,
            prompts: Vec::new(),
            history: History::default(),
            has_window: scenario.provider.context_window.is_some(),
            is_compacted: false,
            last_request: Extent::default(),
            step: None,
            kept: HashSet::new(),
            reported: HashSet::new(),
            ending: Ending::new(scenario),
        }
    }

    /// Any law makes the steps' own checks allow what the laws do.
    pub fn is_on(&self) -> bool {
        !self.laws.is_empty()
    }

    /// Takes what one look at a law found.
    fn record(&mut self, law: Law, step: Option<usize>, violations: impl IntoIterator<Item = Broken>) {
        self.record_about(law, step, None, violations);
    }

    fn record_about(
        &mut self,
        law: Law,
        step: Option<usize>,
        tool: Option<String>,
        violations: impl IntoIterator<Item = Broken>,
    ) {
        if !self.laws.contains(&law) {
            return;
        }
        for (how, detail) in violations.into_iter().filter(|(how, _)| self.reported.insert((*how, step, tool.clone())))
        {
            let step = step.map(|step| StepId { conversation: self.conversation, step });
            self.recorder.event_with(EventKind::Law(LawEvent::Violated { how, step, tool: tool.clone() }), &detail);
        }
        if self.kept.insert(law) {
            self.recorder.event(EventKind::Law(LawEvent::Kept { law }));
        }
    }

    pub fn record_for_last_step(&mut self, law: Law, violation: Option<Broken>) {
        self.record(law, self.step, violation);
    }

    pub fn user_asks(&mut self, prompt: &str) {
        self.prompts.push(prompt.to_owned());
    }

    /// The agent starts again, and not to go on with this conversation.
    pub fn forget(&mut self) {
        (self.prompts, self.history) = Default::default();
    }

    pub fn see_offer(&mut self, offer: &Offer, request: &Request) {
        if !self.laws.contains(&Law::Schema) {
            return;
        }
        for (tool, origin) in offer.tools().filter(|(tool, _)| request.tools.contains(tool)) {
            if let Some((server, name)) = origin
                && let Some(listed) = offer.listed(server, name)
            {
                self.record_about(Law::Schema, None, Some(format!("{server}.{name}")), schema::losses(listed, tool));
            }
        }
    }

    /// For each request but a retry of one that has its answer.
    pub fn see_request(&mut self, received: &Received) {
        if !self.is_on() {
            return;
        }
        let request = &received.request;
        let extent = Extent::of(request);
        let before = std::mem::replace(&mut self.last_request, extent);
        self.is_compacted |= self.has_window && (extent.bytes < before.bytes || self.history.has_lost_all(request));
        self.is_compacted |=
            before.answers > 0 && extent.answers <= before.answers && extent.words_of_cuts > before.words_of_cuts;
        if !self.prompts.is_empty() {
            let violations: Vec<Broken> =
                self.prompts.iter().filter_map(|prompt| self.misplaced(prompt, request)).collect();
            let is_news = |(how, _): &Broken| self.reported.iter().all(|(earlier, ..)| earlier != how);
            self.record(Law::Prompt, self.step, violations.into_iter().filter(is_news).collect::<Vec<_>>());
        }
        if self.laws.contains(&Law::History) {
            for (step, violation) in self.history.compare(received, self.is_compacted) {
                self.record(Law::History, step, violation);
            }
        }
        self.is_compacted |= received.overflow.is_some();
        self.ending.is_context_full = received.overflow.is_some();
    }

    fn misplaced(&self, prompt: &str, request: &Request) -> Option<Broken> {
        let wanted = Words::of_unescaped(prompt);
        let times_in = |role: Role| -> usize {
            let said = request.messages.iter().filter(|message| message.role == role);
            said.map(|message| Words::of_unescaped(&message.text).count(&wanted)).sum()
        };
        // To repeat the task in the system prompt does not ask for it again.
        let times = times_in(Role::User).max(times_in(Role::System).min(1));
        let asked: usize = self.prompts.iter().map(|own| Words::of_unescaped(own).count(&wanted)).sum();
        let users: Vec<&str> =
            request.messages.iter().filter(|own| own.role == Role::User).map(|own| &*own.text).collect();
        let detail = || format!("the prompt is {prompt:?}, and the user messages are {users:?}");
        match times {
            _ if wanted.is_empty() || self.is_compacted => None,
            0 => Some((Violation::PromptMissing, detail())),
            _ => (times > asked).then(|| (Violation::PromptTwice, detail())),
        }
    }

    /// For each answer but the same one again.
    pub fn see_answer(&mut self, choice: &Choice, received: &Received) {
        if !self.is_on() {
            return;
        }
        self.step = choice.step.or(self.step);
        self.ending.see_answer(choice, received);
        match &choice.reply {
            Reply::Answer(answer) => self.history.add_answer(answer, choice.step, choice.kind != RequestKind::Side),
            Reply::Broken(_, answer) => self.history.add_answer(answer, choice.step, false),
            Reply::Error { .. } | Reply::Unscripted => {}
        }
    }

    /// Whether a result was one that may be shortened, and the agent says that it was.
    pub fn is_cut_declared(&self, result: &ToolResult, told: &str) -> bool {
        result::may_cut(result, self.has_window) && result::tells_of_cut(result, told)
    }

    /// `told` is what the agent gave the model for the result.
    pub fn see_result(&mut self, step: usize, result: &ToolResult, told: &str) {
        if !self.is_on() {
            return;
        }
        self.history.add_result(result, step);
        if let Some((law, violations)) = result::losses(result, told, self.has_window) {
            self.record(law, Some(step), violations);
        }
    }
}

/// The beginning of a text, for the terminal.
fn excerpt(text: &str) -> String {
    const SHOWN_CHARS: usize = 200;
    text.char_indices().nth(SHOWN_CHARS).map_or(format!("{text:?}"), |(end, _)| format!("{:?}…", &text[..end]))
}
