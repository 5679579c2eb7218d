//! Follows the conversation with the agent, so that a retry uses up no step.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use serde_json::json;
use tokio::sync::mpsc::UnboundedReceiver;

use super::Afterwards;
use super::forwarding::RecentResults;
use super::offer::Offer;
use crate::contract::{Agent, EventKind, Finish, Owner, RequestKind, SurfaceKey, SurfaceKind};
use crate::guest::process::agent::AgentRun;
use crate::guest::record::recorder::Recorder;
use crate::guest::world::provider::{Asked, Incoming, Provider};
use crate::guest::world::tap::Ledger;
use crate::protocol::model::{Message, Reply, Request, Role, Tool, ToolKind};

/// A clock or a counter in a message can change its length by this much between tries.
const NOISE_BYTES: usize = 8;

pub struct Dialogue {
    pub provider: Arc<Provider>,
    pub ledger: Arc<Ledger>,
    /// The tools of the request that is waiting, or of the last one.
    pub(super) offer: Offer,
    /// The agent's latest run, once it has been started.
    pub(super) run: Option<AgentRun>,
    pub(super) recent_results: RecentResults,
    recorder: Arc<Recorder>,
    requests: UnboundedReceiver<Incoming>,
    waiting: Option<Asked>,
    answered: Option<Answered>,
    /// How late answers come, and for how many more requests.
    lateness: Option<(Duration, Option<u64>)>,
    has_seen_system_prompt: bool,
}

struct Answered {
    request: Request,
    extent: Extent,
    reply: Reply,
}

/// How far a conversation has come. System messages are left out, as they can hold the time.
#[derive(Clone, Copy, Default, PartialEq)]
struct Extent {
    messages: usize,
    bytes: usize,
    hash: u64,
}

fn exchange(request: &Request) -> impl Iterator<Item = &Message> + Clone {
    request.messages.iter().filter(|message| message.role != Role::System)
}

impl Extent {
    fn of(request: &Request) -> Self {
        let mut hasher = DefaultHasher::new();
        exchange(request).for_each(|message| message.hash(&mut hasher));
        Self {
            messages: exchange(request).count(),
            bytes: exchange(request).map(|message| message.text.len()).sum(),
            hash: hasher.finish(),
        }
    }
}

impl Dialogue {
    pub fn new(
        recorder: Arc<Recorder>,
        provider: Arc<Provider>,
        requests: UnboundedReceiver<Incoming>,
        ledger: Arc<Ledger>,
        agent: &Agent,
    ) -> Result<Self> {
        Ok(Self {
            provider,
            ledger,
            offer: Offer::new(agent.deferred.as_ref())?,
            run: None,
            recent_results: RecentResults::default(),
            recorder,
            requests,
            waiting: None,
            answered: None,
            lateness: None,
            has_seen_system_prompt: false,
        })
    }

    /// A new run's first request is no retry, even if it is the same as the last.
    pub(super) fn follow(&mut self, run: AgentRun) {
        (self.run, self.answered) = (Some(run), None);
    }

    pub(super) fn waiting(&self) -> Option<&Asked> {
        self.waiting.as_ref()
    }

    /// The request that was answered last, and the one that waits.
    pub(super) fn last_two(&self) -> Option<(&Request, &Request)> {
        Some((&self.answered.as_ref()?.request, &self.waiting.as_ref()?.received.request))
    }

    /// Waits until a request needs a new answer. False once the agent has ended. Safe to cancel.
    pub(super) async fn await_request(&mut self) -> bool {
        let Some(run) = self.run.clone() else { return false };
        while self.waiting.is_none() {
            let incoming = tokio::select! { biased; Some(incoming) = self.requests.recv() => incoming, _ = run.ended() => return false };
            match incoming {
                Incoming::Script(asked) => self.take(*asked),
                Incoming::SideTools(tools) => {
                    self.recorder.event(EventKind::ToolsOffered {
                        tools: Offer::of_side_request(tools, self.ledger.ever_listed()),
                    });
                }
            }
        }
        true
    }

    fn take(&mut self, asked: Asked) {
        self.update_offer(&asked.received.request);
        if !std::mem::replace(&mut self.has_seen_system_prompt, true) {
            let system = asked.received.request.messages.iter().filter(|message| message.role == Role::System);
            let texts: Vec<&str> = system.map(|message| message.text.as_str()).collect();
            if !texts.is_empty() {
                self.record_surface(SurfaceKind::SystemPrompt, None, texts.join("\n\n").into());
            }
        }
        match self
            .answered
            .as_ref()
            .filter(|last| is_retry(&asked.received.request, last.extent, &last.reply))
            .map(|last| last.reply.clone())
        {
            Some(reply) => {
                let delay = self.next_delay();
                self.provider.answer(asked, RequestKind::Retry, &reply, delay);
            }
            None => self.waiting = Some(asked),
        }
    }

    fn update_offer(&mut self, request: &Request) {
        let Some(tools) = self.offer.update(request, self.ledger.ever_listed()) else { return };
        self.recorder.event(EventKind::ToolsOffered { tools });
        for tool in self.offer.own_tools() {
            let Tool { description, schema, kind, .. } = tool;
            let (kind, content) = match kind {
                ToolKind::Hosted => (SurfaceKind::HostedTool, json!({ "settings": schema })),
                _ => (SurfaceKind::Tool, json!({ "description": description, "inputSchema": schema })),
            };
            self.record_surface(kind, Some(tool.full_name()), content);
        }
    }

    fn record_surface(&self, kind: SurfaceKind, name: Option<String>, content: serde_json::Value) {
        self.recorder.surface(SurfaceKey { owner: Owner::Agent, kind, name }, content);
    }

    pub(super) fn delay_answers(&mut self, delay: Duration, times: Option<u64>) {
        self.lateness = Some((delay, times));
    }

    fn next_delay(&mut self) -> Option<Duration> {
        let (delay, left) = self.lateness.take().filter(|(_, left)| *left != Some(0))?;
        self.lateness = Some((delay, left.map(|left| left - 1)));
        Some(delay)
    }

    pub(super) fn say(&mut self, text: &str, finish: Finish) {
        if let Some(asked) = &self.waiting {
            self.answer(Reply::Answer(self.provider.say(&asked.received.request, text, finish)));
        }
    }

    pub(super) fn answer(&mut self, reply: Reply) {
        self.answer_after(reply, None);
    }

    pub(super) fn answer_after(&mut self, reply: Reply, delay: Option<Duration>) {
        let extent = self.waiting.as_ref().map(|asked| Extent::of(&asked.received.request));
        let is_again = self.answered.as_ref().is_some_and(|last| Some(last.extent) == extent);
        let delay = delay.or_else(|| self.next_delay());
        self.answer_as(if is_again { RequestKind::Retry } else { RequestKind::Script }, reply, delay);
    }

    pub(super) fn answer_unscripted(&mut self, afterwards: Afterwards) {
        let Some(asked) = &self.waiting else { return };
        let plain = Reply::Answer(self.provider.plain_answer(&asked.received.request));
        match afterwards {
            Afterwards::Answer => self.answer(plain),
            Afterwards::AnswerAndReport => self.answer_as(RequestKind::Unscripted, plain, None),
            Afterwards::Refuse => self.answer_as(RequestKind::Unscripted, Reply::Unscripted, None),
        }
    }

    pub(super) fn answer_as(&mut self, kind: RequestKind, reply: Reply, delay: Option<Duration>) {
        let Some(asked) = self.waiting.take() else { return };
        let request = self.provider.answer(asked, kind, &reply, delay);
        self.answered = Some(Answered { extent: Extent::of(&request), request, reply });
    }

    pub(super) fn leave_unanswered(&mut self) {
        self.waiting.take().into_iter().for_each(|asked| self.provider.leave_unanswered(asked));
        self.answered = None;
    }
}

/// Whether a request is the last one again, and so is owed the same answer. After a fault, it is owed the next.
fn is_retry(request: &Request, last: Extent, reply: &Reply) -> bool {
    let now = Extent::of(request);
    match reply {
        Reply::Answer(answer) if answer.calls().next().is_some() => {
            let knows_call =
                exchange(request).any(|message| answer.calls().any(|call| message.call_ids.contains(&call.id)));
            !knows_call && now.messages == last.messages && now.bytes.abs_diff(last.bytes) <= NOISE_BYTES
        }
        Reply::Answer(_) => now == last,
        _ => false,
    }
}
