//! The scripted provider. It sorts requests; the script answers them.

mod exchange;
mod http;

pub use http::KEY_HEADERS;

use std::collections::HashSet;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::Result;
use axum::http::StatusCode;
use axum::response::Response;
use serde_json::json;
use tokio::sync::{mpsc, oneshot};

use super::sorter::Sorter;
use crate::contract::{ConversationId, EventKind, FinalAnswer, Finish, RequestId, RequestKind, Scenario, Strictness};
use crate::guest::clock::Clock;
use crate::guest::lock;
use crate::guest::record::recorder::Recorder;
use crate::protocol::model::{self, Answer, ApiError, ModelService, Received, Reply, Request, Tool, ToolCall};

pub const PLAIN_ANSWER: &str = "OK.";

pub struct Provider {
    recorder: Arc<Recorder>,
    clock: Arc<Clock>,
    pub sorter: Sorter,
    strictness: Strictness,
    final_answer: Option<FinalAnswer>,
    script: mpsc::UnboundedSender<Incoming>,
    /// What side requests get during an open-ended fault.
    outage: Mutex<Option<Reply>>,
    service: Mutex<ModelService>,
    scripts_answers: Mutex<HashSet<String>>,
    arrivals: AtomicU64,
    noted_breaches: Mutex<HashSet<String>>,
}

pub enum Incoming {
    Script(Box<Asked>),
    /// A side request has been answered, in which the model could have called these.
    SideTools(Vec<Tool>),
}

/// A request for a completion that waits for its answer.
pub struct Asked {
    pub received: Received,
    id: RequestId,
    conversation: Option<ConversationId>,
    endpoint: String,
    response: oneshot::Sender<Response>,
}

impl Provider {
    /// Also gives the script's requests as they come.
    pub fn new(
        recorder: Arc<Recorder>,
        clock: Arc<Clock>,
        prompt: &str,
        scenario: &Scenario,
    ) -> Result<(Arc<Self>, mpsc::UnboundedReceiver<Incoming>)> {
        let (script, requests) = mpsc::unbounded_channel();
        let provider = Arc::new(Self {
            recorder,
            clock,
            sorter: Sorter::new(prompt, &scenario.agent)?,
            strictness: scenario.provider.strictness,
            final_answer: scenario.agent.final_answer.clone(),
            script,
            outage: Mutex::default(),
            service: Mutex::new(ModelService::new(&scenario.provider)),
            scripts_answers: Mutex::default(),
            arrivals: AtomicU64::new(0),
            noted_breaches: Mutex::default(),
        });
        Ok((provider, requests))
    }

    pub fn set_outage(&self, reply: Option<Reply>) {
        *lock(&self.outage) = reply;
    }

    /// A final answer, in the form in which the agent wants it.
    pub fn say(&self, request: &Request, text: &str, finish: Finish) -> Answer {
        let through_tool = self.final_answer.as_ref().filter(|_| finish == Finish::Stop).and_then(|answer| {
            let tool = request.tools.iter().find(|tool| tool.name == answer.tool)?;
            Some(Answer::of_calls(vec![ToolCall::new(tool.clone(), json!({ &answer.argument: text }).to_string())]))
        });
        through_tool.unwrap_or_else(|| Answer::of_text(text, finish))
    }

    /// The answer to a request that the script has nothing to say to.
    pub fn plain_answer(&self, request: &Request) -> Answer {
        let text =
            request.wanted_json.as_ref().map_or(PLAIN_ANSWER.to_owned(), |schema| model::fitting(schema).to_string());
        self.say(request, &text, Finish::Stop)
    }

    /// Gives the request back.
    pub fn answer(&self, asked: Asked, kind: RequestKind, reply: &Reply, delay: Option<Duration>) -> Request {
        let response = self.respond(&asked.received, reply, &[]);
        if kind != RequestKind::Side {
            lock(&self.scripts_answers).insert(asked.received.request.form.id.clone());
        }
        let wait = if let Reply::Error { error, .. } = reply { error.retry_after } else { None };
        let retry_after_ms = wait.map(|wait| (wait + delay.unwrap_or_default()).as_millis() as u64);
        let event = EventKind::ModelRequest {
            request: Some(asked.id),
            conversation: asked.conversation,
            step: None,
            endpoint: asked.endpoint,
            kind,
            status: response.status().as_u16(),
            retry_after_ms,
        };
        let last = asked.received.request.messages.last().filter(|_| kind == RequestKind::Unscripted);
        self.recorder.event_with(event, last.map_or("", |last| &last.text));
        self.recorder.transcribe(|| json!({ "from_model": kind, "reply": reply }));
        self.deliver(response, asked.response, delay);
        asked.received.request
    }

    /// The agent may hang up at any time.
    fn deliver(&self, response: Response, mut to_agent: oneshot::Sender<Response>, delay: Option<Duration>) {
        let Some(delay) = delay else { return drop(to_agent.send(response)) };
        let clock = self.clock.clone();
        tokio::spawn(async move {
            tokio::select! {
                () = clock.sleep(delay) => drop(to_agent.send(response)),
                () = to_agent.closed() => {}
            }
        });
    }

    /// Records a request, and keeps it waiting for as long as the agent does.
    pub fn leave_unanswered(&self, asked: Asked) {
        let Asked { id, conversation, endpoint, mut response, .. } = asked;
        self.recorder.event(EventKind::ModelRequest {
            request: Some(id),
            conversation,
            step: None,
            endpoint,
            kind: RequestKind::Script,
            status: 0,
            retry_after_ms: None,
        });
        tokio::spawn(async move { response.closed().await });
    }

    fn record_probe(&self, endpoint: String, status: StatusCode) {
        let status = status.as_u16();
        self.recorder.event(EventKind::ModelRequest {
            request: None,
            conversation: None,
            step: None,
            endpoint,
            kind: RequestKind::Probe,
            status,
            retry_after_ms: None,
        });
    }

    async fn complete(&self, endpoint: String, received: Received, refusal: Option<ApiError>) -> Response {
        let (api, (response, answered)) = (received.api, oneshot::channel());
        let continues_script =
            received.request.previous_answer.as_ref().is_some_and(|id| lock(&self.scripts_answers).contains(id));
        let id = RequestId(self.arrivals.fetch_add(1, Ordering::Relaxed) + 1);
        let conversation = self.sorter.is_scripts(&received.request, continues_script).then_some(ConversationId::MAIN);
        self.recorder.event(EventKind::RequestArrived { request: id, conversation, endpoint: endpoint.clone() });
        let asked = Asked { received, id, conversation, endpoint, response };
        if let Some(error) = refusal {
            self.answer(asked, RequestKind::Invalid, &Reply::Error { error, skips_wait: false }, None);
        } else if conversation.is_some() {
            let _ = self.script.send(Incoming::Script(Box::new(asked)));
        } else {
            if !asked.received.request.tools.is_empty() {
                let _ = self.script.send(Incoming::SideTools(asked.received.request.tools.clone()));
            }
            let reply =
                lock(&self.outage).clone().unwrap_or_else(|| Reply::Answer(self.plain_answer(&asked.received.request)));
            self.answer(asked, RequestKind::Side, &reply, None);
        }
        answered
            .await
            .inspect(|_| _ = self.recorder.event(EventKind::AnswerDelivered { request: id }))
            .unwrap_or_else(|_| model::error_response(api, &ApiError::new(400, "proof: the scenario is over")))
    }
}
