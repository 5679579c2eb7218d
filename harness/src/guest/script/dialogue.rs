//! Follows one conversation's requests, so that a retry uses up no step.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use tokio::sync::mpsc::UnboundedReceiver;

use super::laws::LawKeeper;
use super::surface::AgentSurface;
use crate::contract::{ConversationId, EventKind, RequestKind, Rounds, Scenario};
use crate::guest::model::advice::ToolAdviser;
use crate::guest::model::messages::{has_calls, is_about_call, is_empty_answer};
use crate::guest::model::offer::Offer;
use crate::guest::model::retry::{Got, is_retry};
use crate::guest::model::told::AroundCalls;
use crate::guest::process::agent::AgentRun;
use crate::guest::record::recorder::Recorder;
use crate::guest::world::provider::{ChosenReply, Incoming, ModelRequest, Opening, Provider, Waiting};
use crate::guest::world::tap::Ledger;
use crate::protocol::model::{Received, Reply, Request};

pub struct Dialogue {
    pub conversation: ConversationId,
    /// The tools of the latest request.
    pub offer: Offer,
    pub laws: LawKeeper,
    provider: Arc<Provider>,
    ledger: Arc<Ledger>,
    recorder: Arc<Recorder>,
    surface: AgentSurface,
    /// Only the main conversation has one.
    adviser: Option<ToolAdviser>,
    inbox: UnboundedReceiver<Incoming>,
    waiting: Option<Waiting>,
    answered: Option<(Arc<ModelRequest>, ChosenReply)>,
    /// Whether a later step has an answer to give.
    pub has_answers_left: bool,
    /// The first request since the last answer, if that was refused as too long.
    overflowed: Option<Arc<ModelRequest>>,
    /// How late answers come, and for how many more requests.
    lateness: Option<(Duration, Rounds)>,
}

/// What to wait for.
#[derive(Clone, Copy, PartialEq)]
pub enum Awaited {
    /// A request that needs a new answer.
    Request,
    /// That, or one that was too long to get one.
    News,
}

impl Dialogue {
    pub fn new(
        opening: Opening,
        provider: Arc<Provider>,
        ledger: Arc<Ledger>,
        recorder: Arc<Recorder>,
        scenario: &Scenario,
    ) -> Result<Self> {
        Ok(Self {
            conversation: opening.conversation,
            offer: Offer::new(scenario.agent.deferred.as_ref())?,
            laws: LawKeeper::new(scenario, recorder.clone(), opening.conversation),
            provider,
            ledger,
            recorder,
            surface: AgentSurface::new(opening.conversation),
            adviser: opening.declared.is_none().then(|| ToolAdviser::new(scenario)),
            inbox: opening.inbox,
            waiting: None,
            answered: None,
            has_answers_left: false,
            overflowed: None,
            lateness: None,
        })
    }

    /// A new run's first request is no retry, even if it is the same as the last.
    pub fn forget_last_answer(&mut self) {
        (self.answered, self.overflowed) = (None, None);
    }

    pub fn waiting(&self) -> Option<&Received> {
        Some(&self.waiting.as_ref()?.request.received)
    }

    pub fn last_answered(&self) -> Option<&Received> {
        Some(&self.answered.as_ref()?.0.received)
    }

    /// The request that got these calls, and the one that told the model what came of them.
    pub fn around_calls(&self, call_ids: &[String]) -> Option<[Arc<ModelRequest>; 2]> {
        let before = self.answered.as_ref()?.0.clone();
        let next = self.overflowed.as_ref().or(self.waiting.as_ref().map(|waiting| &waiting.request))?.clone();
        let asides = self.provider.asides_since(&before);
        let around = AroundCalls { before: &before.received.request, after: &next.received.request, call_ids };
        if asides.is_empty() || !around.has_dropped_calls() {
            return Some([before, next]);
        }
        // The agent has had the conversation summed up, so the results went to the model in that request.
        let holds_call = |aside: &&Arc<ModelRequest>| {
            aside.received.request.messages.iter().any(|message| call_ids.iter().any(|id| is_about_call(message, id)))
        };
        Some([before, asides.iter().find(holds_call).unwrap_or(&asides[0]).clone()])
    }

    /// False if the agent has ended first. Safe to cancel.
    pub async fn wait(&mut self, awaited: Awaited, run: &AgentRun) -> bool {
        while self.waiting.is_none() && (awaited == Awaited::Request || self.overflowed.is_none()) {
            let incoming = tokio::select! { biased; Some(incoming) = self.inbox.recv() => incoming, _ = run.ended() => return false };
            match incoming {
                Incoming::Waiting(waiting) => self.take(waiting),
                Incoming::Overflowed(request) => {
                    self.look_at(&request.received.request);
                    self.laws.see_request(&request.received);
                    self.overflowed.get_or_insert(request);
                }
                Incoming::SideTools(tools) => {
                    let tools = Offer::of_side_request(tools, self.ledger.ever_listed());
                    self.recorder.event(EventKind::ToolsOffered { conversation: self.conversation, tools });
                }
            }
        }
        true
    }

    fn look_at(&mut self, request: &Request) {
        if let Some(tools) = self.offer.update(request, self.ledger.ever_listed()) {
            self.recorder.event(EventKind::ToolsOffered { conversation: self.conversation, tools });
            self.laws.see_offer(&self.offer, request);
            let hints =
                self.adviser.iter_mut().flat_map(|own| own.see_offer(&self.offer, request, &self.ledger.ever_listed()));
            hints.for_each(|(topic, hint)| self.recorder.hint(topic, hint));
            self.surface.record_offer(&self.offer, &self.recorder);
        }
        self.surface.record_request(request, &self.recorder);
    }

    fn take(&mut self, waiting: Waiting) {
        self.look_at(&waiting.request.received.request);
        // A retry gets the same answer again. After a fault or an empty answer, it gets the next one.
        let is_owed = |(before, last): &&(Arc<ModelRequest>, ChosenReply)| match &last.reply {
            Reply::Answer(answer) => !(self.has_answers_left && before.is_delivered() && is_empty_answer(answer)),
            _ => false,
        };
        let owed = self.answered.as_ref().filter(is_owed).map(|(_, chosen)| chosen);
        let owed = owed.filter(|_| self.is_retry(&waiting)).cloned();
        match owed {
            Some(chosen) => {
                let delay = self.next_delay();
                self.send(waiting, ChosenReply { kind: RequestKind::Retry, delay, ..chosen });
            }
            None => {
                self.laws.see_request(&waiting.request.received);
                self.waiting = Some(waiting);
            }
        }
    }

    fn is_retry(&self, waiting: &Waiting) -> bool {
        let Some((before, chosen)) = self.answered.as_ref().filter(|_| self.overflowed.is_none()) else { return false };
        let got = match &chosen.reply {
            Reply::Answer(answer) if before.is_delivered() && has_calls(answer) => Got::Calls,
            Reply::Answer(_) if before.is_delivered() => Got::Text,
            _ => Got::NoAnswer,
        };
        // With a window on its history, an agent that got the same result twice sends the same request twice.
        let has_run_calls = got == Got::Calls && self.ledger.has_received_any(self.conversation);
        !has_run_calls
            && is_retry(
                &waiting.request.received.request,
                &before.received.request,
                got,
                self.provider.placer().prompts(),
            )
    }

    pub fn delay_answers(&mut self, delay: Duration, rounds: Rounds) {
        self.lateness = Some((delay, rounds));
    }

    fn next_delay(&mut self) -> Option<Duration> {
        let (delay, left) = self.lateness.take().filter(|(_, left)| *left != Rounds::Times(0))?;
        self.lateness = Some((delay, left.count().map_or(Rounds::Forever, |left| Rounds::Times(left - 1))));
        Some(delay)
    }

    /// Answers as the script: late if an earlier step says so, and on record as a retry if the request is one.
    pub fn answer_in_turn(&mut self, chosen: ChosenReply) {
        let is_retry = self.waiting.as_ref().is_some_and(|waiting| self.is_retry(waiting));
        let kind = if is_retry { RequestKind::Retry } else { chosen.kind };
        let delay = chosen.delay.or_else(|| self.next_delay());
        self.answer(ChosenReply { kind, delay, ..chosen });
    }

    pub fn answer(&mut self, chosen: ChosenReply) {
        let Some(waiting) = self.waiting.take() else { return };
        self.laws.see_answer(&chosen, &waiting.request.received);
        self.send(waiting, chosen);
    }

    fn send(&mut self, waiting: Waiting, chosen: ChosenReply) {
        let request = waiting.request.clone();
        self.provider.answer(waiting, &chosen);
        (self.answered, self.overflowed) = (Some((request, chosen)), None);
    }

    pub fn leave_unanswered(&mut self) {
        self.waiting.take().into_iter().for_each(Waiting::leave_unanswered);
        self.forget_last_answer();
    }
}
