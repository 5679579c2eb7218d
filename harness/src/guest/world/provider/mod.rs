//! The scripted provider. It places each request in a conversation, whose steps answer it.

mod exchange;
mod handover;
mod http;

pub use handover::{ChosenReply, Incoming, ModelRequest, Opening, Waiting};

use std::collections::{HashSet, VecDeque};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard};

use anyhow::Result;
use axum::http::StatusCode;
use axum::response::Response;
use serde_json::json;
use tokio::sync::{mpsc, oneshot};

use crate::contract::template::Scope;
use crate::contract::{
    ConversationId, EventKind, FinalAnswer, HintTopic, RequestId, RequestKind, Scenario, Strictness, TranscriptEntry,
};
use crate::guest::clock::Clock;
use crate::guest::lock;
use crate::guest::model::advice::Adviser;
use crate::guest::model::placer::{Fate, Placement, Placer};
use crate::guest::model::possible;
use crate::guest::model::when::When;
use crate::guest::record::recorder::Recorder;
use crate::protocol::model::{self, ApiError, ModelService, Received, Reply, Request, Tool};

/// An agent may take several requests to sum a conversation up.
const MAX_KEPT_ASIDES: usize = 8;

pub struct Provider {
    recorder: Arc<Recorder>,
    clock: Arc<Clock>,
    strictness: Strictness,
    final_answer: Option<FinalAnswer>,
    service: Mutex<ModelService>,
    /// The broken rules that are not enforced. Each is recorded once.
    noted_breaches: Mutex<HashSet<String>>,
    arrivals: AtomicU64,
    placer: Mutex<Placer>,
    adviser: Mutex<Adviser>,
    /// In the order of the scenario's list.
    conversation_names: Vec<String>,
    /// By conversation.
    inboxes: Mutex<Vec<mpsc::UnboundedSender<Incoming>>>,
    openings: mpsc::UnboundedSender<Opening>,
    /// What side requests get during an open-ended fault.
    outage: Mutex<Option<Reply>>,
    /// The latest requests outside the main conversation. They are kept only if a context can fill up.
    asides: Option<Mutex<VecDeque<Arc<ModelRequest>>>>,
}

impl Provider {
    /// Also gives the conversations as they are opened. The main one is there from the start.
    pub fn new(
        recorder: Arc<Recorder>,
        clock: Arc<Clock>,
        prompt: &str,
        scenario: &Scenario,
        scope: &Scope,
    ) -> Result<(Arc<Self>, mpsc::UnboundedReceiver<Opening>)> {
        let agent = &scenario.agent;
        let whens = scenario.conversations.iter().map(|own| When::of(own, scope)).collect::<Result<_>>()?;
        let (openings, opened) = mpsc::unbounded_channel();
        let provider = Arc::new(Self {
            recorder,
            clock,
            strictness: scenario.provider.strictness,
            final_answer: agent.final_answer.clone(),
            service: Mutex::new(ModelService::new(&scenario.provider)),
            noted_breaches: Mutex::default(),
            arrivals: AtomicU64::new(0),
            adviser: Mutex::new(Adviser::new(agent)),
            placer: Mutex::new(
                Placer::new(prompt, &agent.side_requests, &agent.script_requests, whens)?.guessing_titles(scenario),
            ),
            conversation_names: scenario.conversations.iter().map(|own| own.name.clone()).collect(),
            inboxes: Mutex::default(),
            openings,
            outage: Mutex::default(),
            asides: scenario.provider.context_window.map(|_| Mutex::default()),
        });
        provider.open(ConversationId::MAIN, None);
        Ok((provider, opened))
    }

    pub fn placer(&self) -> MutexGuard<'_, Placer> {
        lock(&self.placer)
    }

    pub fn set_outage(&self, reply: Option<Reply>) {
        *lock(&self.outage) = reply;
    }

    /// The requests since this one that are not of its conversation, nor of the main one. The latest is the first.
    pub fn asides_since(&self, earlier: &ModelRequest) -> Vec<Arc<ModelRequest>> {
        let is_aside = |own: &&Arc<ModelRequest>| own.id > earlier.id && own.conversation != earlier.conversation;
        self.asides
            .iter()
            .flat_map(|asides| lock(asides).iter().filter(is_aside).cloned().collect::<Vec<_>>())
            .collect()
    }

    /// The least call that fits, for a request that forces one and that the script has nothing to say to.
    pub fn least_call(&self, tool: &Tool) -> Reply {
        self.recorder.event(EventKind::CallForced { tool: tool.full_name() });
        Reply::Answer(possible::least_call(tool))
    }

    pub fn answer(&self, Waiting { request, mut response }: Waiting, chosen: &ChosenReply) {
        let ChosenReply { kind, reply, step, quirks, delay } = chosen;
        let answer = self.respond(&request.received, reply, quirks, delay.unwrap_or_default());
        self.remember(&request, chosen);
        let wait = if let Reply::Error { error, .. } = reply { error.retry_after } else { None };
        let event = EventKind::ModelRequest {
            request: Some(request.id),
            conversation: request.conversation,
            step: *step,
            endpoint: request.endpoint.clone(),
            kind: *kind,
            status: answer.status().as_u16(),
            retry_after_ms: wait.map(|wait| (wait + delay.unwrap_or_default()).as_millis() as u64),
        };
        let is_unexpected = matches!(kind, RequestKind::Unscripted | RequestKind::Reopening);
        let last = request.received.request.messages.last().filter(|_| is_unexpected);
        self.recorder.event_with(event, last.map_or("", |last| &last.text));
        self.recorder.transcribe(|| TranscriptEntry::FromModel {
            from_model: *kind,
            reply: json!(reply),
            answers: Some(request.id),
            step: *step,
        });
        // The agent may hang up at any time.
        let Some(delay) = *delay else { return drop(response.send(answer)) };
        let clock = self.clock.clone();
        tokio::spawn(async move {
            tokio::select! {
                () = clock.sleep(delay) => drop(response.send(answer)),
                () = response.closed() => {}
            }
        });
    }

    fn remember(&self, ModelRequest { conversation, received, .. }: &ModelRequest, chosen: &ChosenReply) {
        let Some(conversation) = *conversation else { return };
        if conversation.is_main() {
            lock(&self.adviser).see_reply(&chosen.reply);
        }
        if let Reply::Answer(answer) | Reply::Broken(_, answer) = &chosen.reply {
            self.placer().answered(conversation, &received.request, answer);
        }
        if !matches!(chosen.reply, Reply::Answer(_)) {
            let fate = if chosen.kind == RequestKind::Overflow { Fate::Overflowed } else { Fate::Failed };
            self.placer().set_fate(conversation, &received.request, fate);
        }
    }

    /// Takes a request of the main conversation.
    fn advise(&self, request: &Request) {
        let hints = lock(&self.adviser).see_request(request, self.placer().prompts());
        hints.into_iter().for_each(|(topic, hint)| self.recorder.hint(topic, hint));
    }

    fn record_probe(&self, endpoint: String, status: StatusCode) {
        self.recorder.transcribe(|| TranscriptEntry::LookedUp { looked_up: endpoint.clone(), status: status.as_u16() });
        if status == StatusCode::NOT_FOUND {
            self.recorder.hint(HintTopic::Endpoint, Some(lock(&self.adviser).see_unknown_endpoint(&endpoint)));
        }
        self.recorder.event(EventKind::ModelRequest {
            request: None,
            conversation: None,
            step: None,
            endpoint,
            kind: RequestKind::Probe,
            status: status.as_u16(),
            retry_after_ms: None,
        });
    }

    fn open(&self, conversation: ConversationId, declared: Option<usize>) {
        if let Some(declared) = declared {
            self.recorder
                .event(EventKind::ConversationOpened { conversation, name: self.conversation_names[declared].clone() });
        }
        let (sender, inbox) = mpsc::unbounded_channel();
        lock(&self.inboxes).push(sender);
        // Once the script is over, nobody takes it.
        let _ = self.openings.send(Opening { conversation, declared, inbox });
    }

    async fn complete(&self, endpoint: String, received: Received, refusal: Option<ApiError>) -> Response {
        let (placement, why) = self.placer().place(&received.request);
        if let Placement::Opens { conversation, declared } = placement {
            self.open(conversation, Some(declared));
        }
        let (id, conversation) = (RequestId(self.arrivals.fetch_add(1, Relaxed) + 1), placement.conversation());
        self.recorder.event(EventKind::RequestArrived { request: id, conversation, endpoint: endpoint.clone() });
        self.recorder.transcribe(|| {
            let name = |id| {
                self.placer().declared(id).map_or("main", |declared| &self.conversation_names[declared]).to_owned()
            };
            TranscriptEntry::Sorted { sorted: id, conversation: conversation.map(name), why: why.to_owned() }
        });
        if conversation == Some(ConversationId::MAIN) {
            self.advise(&received.request);
        }
        let request =
            Arc::new(ModelRequest { id, conversation, received, endpoint, is_delivered: AtomicBool::new(false) });
        if let Some(mut asides) = self.asides.as_ref().filter(|_| conversation != Some(ConversationId::MAIN)).map(lock)
        {
            asides.push_front(request.clone());
            asides.truncate(MAX_KEPT_ASIDES);
        }
        let (response, answered) = oneshot::channel();
        self.dispatch(Waiting { request: request.clone(), response }, placement, refusal);
        let _watch = HangUpWatch { provider: self, request: &request };
        let Ok(response) = answered.await else {
            return model::error_response(request.received.api, &ApiError::new(400, "proof: the scenario is over"));
        };
        request.is_delivered.store(true, Relaxed);
        self.recorder.event(EventKind::AnswerDelivered { request: id });
        response
    }

    /// Hands a request to its conversation, or answers it at once.
    fn dispatch(&self, waiting: Waiting, placement: Placement, refusal: Option<ApiError>) {
        let request = waiting.request.clone();
        let error = |error| Reply::Error { error, skips_wait: false };
        let (kind, reply) = match (refusal, request.received.overflow.clone(), placement) {
            (Some(refusal), _, _) => (RequestKind::Invalid, error(refusal)),
            (None, _, Placement::Reopens(_)) => (RequestKind::Reopening, Reply::Unscripted),
            (None, Some(overflow), _) => {
                request.conversation.inspect(|id| drop(self.pass_on(*id, Incoming::Overflowed(request.clone()))));
                (RequestKind::Overflow, error(overflow))
            }
            (None, None, Placement::Side) => (RequestKind::Side, self.side_reply(&request.received.request)),
            (None, None, Placement::Continues(id) | Placement::Opens { conversation: id, .. }) => {
                let Some(Incoming::Waiting(waiting)) = self.pass_on(id, Incoming::Waiting(waiting)) else { return };
                return self.answer(waiting, &ChosenReply::of_no_step(RequestKind::Unscripted, Reply::Unscripted));
            }
        };
        self.answer(waiting, &ChosenReply::of_no_step(kind, reply));
    }

    /// Gives it back if the conversation is over.
    fn pass_on(&self, conversation: ConversationId, incoming: Incoming) -> Option<Incoming> {
        lock(&self.inboxes)[conversation.0].send(incoming).err().map(|unsent| unsent.0)
    }

    fn side_reply(&self, request: &Request) -> Reply {
        if !request.tools.is_empty() {
            self.pass_on(ConversationId::MAIN, Incoming::SideTools(request.tools.clone()));
        }
        let form = self.final_answer.as_ref();
        let outage = lock(&self.outage).clone();
        outage
            .or_else(|| possible::plain_answer(request, form).map(Reply::Answer))
            .or_else(|| possible::least_tool(request, form).map(|tool| self.least_call(tool)))
            .unwrap_or(Reply::Unscripted)
    }
}

/// The HTTP server drops a request's task when the agent hangs up.
struct HangUpWatch<'a> {
    provider: &'a Provider,
    request: &'a ModelRequest,
}

impl Drop for HangUpWatch<'_> {
    fn drop(&mut self) {
        if let Some(conversation) = self.request.conversation.filter(|_| !self.request.is_delivered()) {
            self.provider.placer().set_fate(conversation, &self.request.received.request, Fate::Failed);
        }
    }
}
