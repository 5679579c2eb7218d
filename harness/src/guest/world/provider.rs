//! The HTTP listener: the scripted provider, and under `/mcp/` the tap. It sorts requests; the script answers them.

use std::collections::HashSet;
use std::net::Ipv4Addr;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use anyhow::{Context, Result};
use axum::body::Bytes;
use axum::http::request::Parts;
use axum::http::{Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::serve::ListenerExt;
use axum::{Json, Router};
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::sync::{mpsc, oneshot};

use super::sorter::Sorter;
use super::tap::{self, Tap};
use crate::contract::layout::{KEY_VARIABLES, MOCK_PORT};
use crate::contract::{
    EventKind, FinalAnswer, Finish, MAX_MESSAGE_BYTES, Place, RequestKind, Scenario, Sensor, Strictness,
};
use crate::guest::clock::Clock;
use crate::guest::lock;
use crate::guest::record::recorder::Recorder;
use crate::loopback;
use crate::protocol::model::{
    self, APIS, Api, ApiError, Breach, Reply, Request, StoredResponses, Tool, ToolCall, Turn,
};

pub const PLAIN_ANSWER: &str = "OK.";
pub const KEY_HEADERS: [&str; 4] = ["authorization", "x-api-key", "api-key", "x-goog-api-key"];
const MAX_ENDPOINT_CHARS: usize = 120;
/// Of one request. One mistake in a shared schema can show in every tool.
const MAX_BREACHES: usize = 5;

pub struct Provider {
    recorder: Arc<Recorder>,
    clock: Arc<Clock>,
    pub sorter: Sorter,
    strictness: Strictness,
    final_answer: Option<FinalAnswer>,
    script: mpsc::UnboundedSender<Incoming>,
    /// What side requests get during an open-ended fault.
    outage: Mutex<Option<Reply>>,
    stored: Mutex<StoredResponses>,
    noted_breaches: Mutex<HashSet<String>>,
    pub tap: OnceLock<Arc<Tap>>,
}

pub enum Incoming {
    Script(Box<Asked>),
    /// A side request has been answered, in which the model could have called these.
    SideTools(Vec<Tool>),
}

/// A request for a completion that waits for its answer.
pub struct Asked {
    pub request: Request,
    pub body: Value,
    api: Api,
    endpoint: String,
    response: oneshot::Sender<Response>,
}

impl Provider {
    /// Starts to listen, and gives the script's requests as they come.
    pub async fn start(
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
            strictness: scenario.strictness,
            final_answer: scenario.agent.final_answer.clone(),
            script,
            outage: Mutex::default(),
            stored: Mutex::default(),
            noted_breaches: Mutex::default(),
            tap: OnceLock::new(),
        });
        let listener =
            TcpListener::bind((Ipv4Addr::LOCALHOST, MOCK_PORT)).await.context("the provider cannot listen")?;
        let own = provider.clone();
        let router = Router::new().fallback(move |request| own.clone().serve(request));
        tokio::spawn(axum::serve(listener.tap_io(|stream| drop(stream.set_nodelay(true))), router).into_future());
        Ok((provider, requests))
    }

    pub fn set_outage(&self, reply: Option<Reply>) {
        *lock(&self.outage) = reply;
    }

    /// A final answer, in the form in which the agent wants it.
    pub fn say(&self, request: &Request, text: &str, finish: Finish) -> Turn {
        let through_tool = self.final_answer.as_ref().filter(|_| finish == Finish::Stop).and_then(|answer| {
            let tool = request.tools.iter().find(|tool| tool.name == answer.tool)?;
            Some(Turn::Calls(vec![ToolCall::new(tool.clone(), json!({ &answer.argument: text }).to_string())]))
        });
        through_tool.unwrap_or_else(|| Turn::Text(text.to_owned(), finish))
    }

    /// The answer to a request that the script has nothing to say to.
    pub fn plain_answer(&self, request: &Request) -> Turn {
        let text =
            request.wanted_json.as_ref().map_or(PLAIN_ANSWER.to_owned(), |schema| model::fitting(schema).to_string());
        self.say(request, &text, Finish::Stop)
    }

    /// Gives the request back.
    pub fn answer(&self, asked: Asked, kind: RequestKind, reply: &Reply, delay: Option<Duration>) -> Request {
        let response = model::respond(asked.api, &asked.request.form, reply);
        let mut retry_after_ms = None;
        match reply {
            Reply::Turn(turn) => {
                lock(&self.stored).store(asked.api, &asked.body, &asked.request.form, turn, kind != RequestKind::Side)
            }
            Reply::Error { error, .. } => {
                retry_after_ms = error.retry_after.map(|wait| (wait + delay.unwrap_or_default()).as_millis() as u64)
            }
            _ => {}
        }
        let event = EventKind::ModelRequest {
            endpoint: asked.endpoint,
            kind,
            status: response.status().as_u16(),
            retry_after_ms,
        };
        let last = asked.request.messages.last().filter(|_| kind == RequestKind::Unscripted);
        self.recorder.event_with(event, last.map_or("", |last| &last.text));
        self.recorder.transcribe(|| json!({ "from_model": kind, "reply": reply }));
        self.deliver(response, asked.response, delay);
        asked.request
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
        let Asked { endpoint, mut response, .. } = asked;
        self.recorder.event(EventKind::ModelRequest {
            endpoint,
            kind: RequestKind::Script,
            status: 0,
            retry_after_ms: None,
        });
        tokio::spawn(async move { response.closed().await });
    }

    pub async fn serve(self: Arc<Self>, request: axum::extract::Request) -> Response {
        let (head, body) = request.into_parts();
        let body = match loopback::read_body(body).await {
            Ok(Some(body)) => body,
            Ok(None) => {
                self.recorder.limit("the bytes of one request", MAX_MESSAGE_BYTES);
                return StatusCode::PAYLOAD_TOO_LARGE.into_response();
            }
            Err(_) => return StatusCode::BAD_REQUEST.into_response(),
        };
        if head.headers.get(header::CONTENT_ENCODING).is_some_and(|encoding| encoding != "identity") {
            self.recorder.fault(
                Sensor::Provider,
                "a request is compressed, which proof cannot read; turn that off in the agent",
            );
            return StatusCode::UNSUPPORTED_MEDIA_TYPE.into_response();
        }
        if let Some(tap) = self.tap.get()
            && let Some(response) = tap::http::serve(tap, &head, body.clone()).await
        {
            return response;
        }
        self.look_for_secrets(&head, &body);
        let path = head.uri.path();
        let shown_path = self.recorder.secrets.mask(path);
        let endpoint = format!("{} {shown_path}", head.method).chars().take(MAX_ENDPOINT_CHARS).collect();
        let is_websocket =
            head.headers.get(header::UPGRADE).is_some_and(|to| to.as_bytes().eq_ignore_ascii_case(b"websocket"));
        let refusal = |api, status, message| model::error_response(api, &ApiError::new(status, message));
        let response =
            match (model::api_at(path).filter(|_| head.method == Method::POST), serde_json::from_slice(&body)) {
                // Clients fall back to HTTP at once on this status.
                _ if is_websocket => refusal(APIS[0], 426, "proof: use HTTP"),
                (Some(api), Ok(body)) => return self.complete(api, &head.uri.to_string(), endpoint, body).await,
                (Some(api), Err(error)) => {
                    self.recorder.fault(Sensor::Provider, format!("a model request is not JSON: {error}"));
                    refusal(api, 400, "proof: the request is not JSON")
                }
                (None, body) => match model::look_up(path, &body.unwrap_or_default()) {
                    Some(found) if [Method::GET, Method::POST].contains(&head.method) => Json(found).into_response(),
                    _ => refusal(APIS[0], 404, "proof: no such endpoint"),
                },
            };
        let status = response.status().as_u16();
        self.recorder.event(EventKind::ModelRequest {
            endpoint,
            kind: RequestKind::Probe,
            status,
            retry_after_ms: None,
        });
        response
    }

    fn look_for_secrets(&self, head: &Parts, body: &Bytes) {
        let (secrets, within) = (&self.recorder.secrets, "a model request");
        for (name, value) in &head.headers {
            // The provider's own key belongs in these.
            let is_in_place =
                |label: &usize| KEY_HEADERS.contains(&name.as_str()) && KEY_VARIABLES.contains(&secrets.name(*label));
            self.recorder.secrets_seen(
                secrets.labels_in(value.as_bytes()).into_iter().filter(|label| !is_in_place(label)),
                Place::Model,
                within,
            );
        }
        self.recorder.look_for_secrets(head.uri.to_string().as_bytes(), Place::Model, within);
        self.recorder.look_for_secrets(body, Place::Model, within);
    }

    async fn complete(&self, api: Api, target: &str, endpoint: String, body: Value) -> Response {
        self.recorder.transcribe(|| json!({ "to_model": endpoint, "request": body }));
        let expanded = lock(&self.stored).expand(api, &body);
        let (body, continues_script, unknown) = match expanded {
            Ok(Some(expanded)) => (expanded.body, expanded.continues_script, None),
            Ok(None) => (body, false, None),
            Err(breach) => (body, false, Some(breach)),
        };
        let refusal = self.refusal(|| unknown.map_or_else(|| api.breaches(&body), |breach| vec![breach]));
        let (response, answered) = oneshot::channel();
        let asked = Asked { request: api.read(target, &body), body, api, endpoint, response };
        if let Some(error) = refusal {
            self.answer(asked, RequestKind::Invalid, &Reply::Error { error, hurry: false }, None);
        } else if self.sorter.is_scripts(&asked.request, continues_script) {
            let _ = self.script.send(Incoming::Script(Box::new(asked)));
        } else {
            if !asked.request.tools.is_empty() {
                let _ = self.script.send(Incoming::SideTools(asked.request.tools.clone()));
            }
            let reply = lock(&self.outage).clone().unwrap_or_else(|| Reply::Turn(self.plain_answer(&asked.request)));
            self.answer(asked, RequestKind::Side, &reply, None);
        }
        answered
            .await
            .unwrap_or_else(|_| model::error_response(api, &ApiError::new(400, "proof: the scenario is over")))
    }

    /// Records the rules that a request breaks, and gives the error for the first that is enforced.
    fn refusal(&self, breaches: impl FnOnce() -> Vec<Breach>) -> Option<ApiError> {
        if self.strictness == Strictness::Nothing {
            return None;
        }
        let is_enforced =
            |breach: &Breach| breach.is_always_refused || self.strictness == Strictness::RequestsAndSchemas;
        let (refused, noted): (Vec<Breach>, Vec<Breach>) = breaches().into_iter().partition(is_enforced);
        for (breaches, refused) in [(&refused, true), (&noted, false)] {
            for Breach { rule, path, .. } in breaches.iter().take(MAX_BREACHES) {
                if refused || lock(&self.noted_breaches).insert(format!("{rule}{path}")) {
                    self.recorder.event(EventKind::RuleBroken {
                        rule: (*rule).to_owned(),
                        path: path.clone(),
                        refused,
                    });
                }
            }
        }
        let Breach { rule, path, code, .. } = refused.into_iter().next()?;
        let error = ApiError::new(400, &format!("{path}: {rule}"));
        Some(ApiError { code: code.map(str::to_owned), param: path.split(' ').next().map(str::to_owned), ..error })
    }
}
