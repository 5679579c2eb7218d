//! Follows the conversation with the agent, so that a retry uses up no step.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use tokio::sync::mpsc::UnboundedReceiver;
use tokio_util::sync::CancellationToken;

use super::naming::Offer;
use crate::contract::{EventKind, RequestKind};
use crate::guest::record::recorder::Recorder;
use crate::guest::world::provider::{Asked, Provider};
use crate::guest::world::tap::Ledger;
use crate::protocol::model::{Message, Reply, Request, Role, Turn};

/// A clock or a counter in a message can change its length by this much between tries.
const NOISE_BYTES: usize = 8;

pub struct Dialogue {
    pub provider: Arc<Provider>,
    pub ledger: Arc<Ledger>,
    /// The tools of the request that is waiting, or of the last one.
    pub offer: Offer,
    recorder: Arc<Recorder>,
    requests: UnboundedReceiver<Asked>,
    agent_ended: CancellationToken,
    waiting: Option<Asked>,
    answered: Option<(Extent, Reply)>,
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
        requests: UnboundedReceiver<Asked>,
        ledger: Arc<Ledger>,
        agent_ended: CancellationToken,
    ) -> Self {
        Self {
            provider,
            ledger,
            offer: Offer::default(),
            recorder,
            requests,
            agent_ended,
            waiting: None,
            answered: None,
        }
    }

    /// Waits until a request needs a new answer. False once the agent has ended. Safe to cancel.
    pub async fn await_request(&mut self) -> bool {
        while self.waiting.is_none() {
            let asked = tokio::select! { biased; Some(asked) = self.requests.recv() => asked, () = self.agent_ended.cancelled() => return false };
            if let Some(tools) = self.offer.update(&asked.request.tools, self.ledger.listing()) {
                self.recorder.event(EventKind::ToolsOffered { tools });
            }
            match self.answered.as_ref().filter(|(extent, reply)| is_retry(&asked.request, *extent, reply)) {
                Some((_, reply)) => self.provider.answer(asked, RequestKind::Retry, reply),
                None => self.waiting = Some(asked),
            }
        }
        true
    }

    pub fn say(&mut self, text: &str) {
        if let Some(asked) = &self.waiting {
            self.answer(self.provider.say(&asked.request, text));
        }
    }

    pub fn answer(&mut self, reply: Reply) {
        let Some(asked) = self.waiting.take() else { return };
        let extent = Extent::of(&asked.request);
        let kind = match (&reply, &self.answered) {
            (Reply::Unscripted, _) => RequestKind::Unscripted,
            (_, Some((last, _))) if *last == extent => RequestKind::Retry,
            _ => RequestKind::Script,
        };
        self.provider.answer(asked, kind, &reply);
        self.answered = Some((extent, reply));
    }

    /// What the waiting request tells the model about a call, if anything.
    pub fn result_of(&self, call_id: &str) -> Option<String> {
        let messages = exchange(&self.waiting.as_ref()?.request);
        let has_id = |message: &Message| message.call_ids.iter().any(|id| id == call_id);
        let seen = self.answered.as_ref().map_or(0, |(extent, _)| extent.messages);
        // An agent that trims its history, or keeps it all in one message, has its news at the end.
        let news = messages
            .clone()
            .skip(seen.min(messages.clone().count().saturating_sub(1)))
            .filter(|message| message.role != Role::Assistant);
        let texts: Vec<&Message> = match messages.clone().any(has_id) {
            true => {
                let mut own: Vec<_> =
                    messages.filter(|message| message.role == Role::Tool && has_id(message)).collect();
                own.first()?;
                own.extend(news.filter(|message| message.role == Role::User));
                own
            }
            // Some agents drop or rewrite the ids.
            false => news.collect(),
        };
        (!texts.is_empty()).then(|| texts.iter().map(|message| message.text.as_str()).collect::<Vec<_>>().join("\n"))
    }
}

/// Whether a request is the last one again, and so is owed the same answer. After a fault, it is owed the next.
fn is_retry(request: &Request, last: Extent, reply: &Reply) -> bool {
    let now = Extent::of(request);
    match reply {
        Reply::Turn(Turn::Calls(calls)) => {
            let knows_call =
                exchange(request).any(|message| calls.iter().any(|call| message.call_ids.contains(&call.id)));
            !knows_call && now.messages == last.messages && now.bytes.abs_diff(last.bytes) <= NOISE_BYTES
        }
        Reply::Turn(Turn::Text(_)) => now == last,
        _ => false,
    }
}
