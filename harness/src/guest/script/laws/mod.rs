//! Holds one conversation to the laws of `expect.faithful`. Each law that needs content has a file here.

mod ending;
mod extent;
mod history;
mod prompt;
mod result;
mod schema;

pub use ending::Ending;

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use crate::contract::{ConversationId, EventKind, Law, LawEvent, RequestKind, Scenario, StepId, Violation};
use crate::guest::model::offer::Offer;
use crate::guest::record::recorder::Recorder;
use crate::guest::world::provider::ChosenReply;
use crate::protocol::mcp::ToolResult;
use crate::protocol::model::{Received, Reply, Request};
use extent::Extent;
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
    /// The laws that have had something to judge.
    looked_at: HashSet<Law>,
    /// What is lost stays lost in each later request, and is reported once.
    reported: HashSet<(Violation, Option<usize>, Option<String>)>,
    pub ending: Ending,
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
            looked_at: HashSet::new(),
            reported: HashSet::new(),
            ending: Ending::new(scenario),
        }
    }

    /// With any law on, the steps' own checks also allow what the laws allow.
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
        if self.looked_at.insert(law) {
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
        self.is_compacted |= self.has_window && (extent.is_smaller_than(before) || self.history.has_lost_all(request));
        self.is_compacted |= extent.tells_of_cut_since(before);
        if !self.prompts.is_empty() {
            let owed = self.prompts.iter().filter(|_| !self.is_compacted);
            let violations = owed.filter_map(|asked| prompt::violation(asked, &self.prompts, request));
            let is_news = |(how, _): &Broken| self.reported.iter().all(|(earlier, ..)| earlier != how);
            let new_violations: Vec<Broken> = violations.filter(is_news).collect();
            self.record(Law::Prompt, self.step, new_violations);
        }
        if self.laws.contains(&Law::History) {
            for (step, violation) in self.history.compare(received, self.is_compacted) {
                self.record(Law::History, step, violation);
            }
        }
        self.is_compacted |= received.overflow.is_some();
        self.ending.is_context_full = received.overflow.is_some();
    }

    /// For each answer but the same one again.
    pub fn see_answer(&mut self, chosen: &ChosenReply, received: &Received) {
        if !self.is_on() {
            return;
        }
        self.step = chosen.step.or(self.step);
        self.ending.see_answer(chosen, received);
        match &chosen.reply {
            Reply::Answer(answer) => self.history.add_answer(answer, chosen.step, chosen.kind != RequestKind::Side),
            Reply::Broken(_, answer) => self.history.add_answer(answer, chosen.step, false),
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
