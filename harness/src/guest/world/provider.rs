//! The HTTP listener: the scripted provider, and under `/mcp/` the tap. It sorts requests; the script answers them.

use std::net::Ipv4Addr;
use std::sync::{Arc, Mutex, OnceLock};

use anyhow::{Context, Result};
use axum::body::Bytes;
use axum::http::request::Parts;
use axum::http::{Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::serve::ListenerExt;
use axum::{Json, Router};
use regex::RegexSet;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::sync::{mpsc, oneshot};

use crate::contract::layout::MOCK_PORT;
use crate::contract::{Agent, EventKind, FinalAnswer, MAX_MESSAGE_BYTES, Place, RequestKind, Sensor};
use crate::guest::lock;
use crate::guest::record::recorder::Recorder;
use crate::guest::scope::KEY_VARIABLES;
use crate::guest::world::tap::{self, Tap};
use crate::loopback;
use crate::protocol::model::{self, Api, Reply, Request, Role, ToolCall, Turn};

pub const PLAIN_ANSWER: &str = "OK.";
const KEY_HEADERS: [&str; 3] = ["authorization", "x-api-key", "api-key"];
const MAX_ENDPOINT_CHARS: usize = 120;

pub struct Provider {
    recorder: Arc<Recorder>,
    prompt: String,
    side_requests: RegexSet,
    script_requests: RegexSet,
    final_answer: Option<FinalAnswer>,
    script: mpsc::UnboundedSender<Asked>,
    /// What side requests get during an open-ended fault.
    outage: Mutex<Option<Reply>>,
    pub tap: OnceLock<Arc<Tap>>,
}

/// A request for a completion that waits for its answer.
pub struct Asked {
    pub request: Request,
    endpoint: String,
    response: oneshot::Sender<Response>,
}

impl Provider {
    /// Starts to listen, and gives the script's requests as they come.
    pub async fn start(
        recorder: Arc<Recorder>,
        prompt: &str,
        agent: &Agent,
    ) -> Result<(Arc<Self>, mpsc::UnboundedReceiver<Asked>)> {
        let (script, requests) = mpsc::unbounded_channel();
        let provider = Arc::new(Self {
            recorder,
            prompt: prompt.trim().to_owned(),
            side_requests: RegexSet::new(&agent.side_requests)?,
            script_requests: RegexSet::new(&agent.script_requests)?,
            final_answer: agent.final_answer.clone(),
            script,
            outage: Mutex::default(),
            tap: OnceLock::new(),
        });
        let listener =
            TcpListener::bind((Ipv4Addr::LOCALHOST, MOCK_PORT)).await.context("the provider cannot listen")?;
        let own = provider.clone();
        let router = Router::new().fallback(move |request| own.clone().serve(request));
        tokio::spawn(axum::serve(listener.tap_io(|stream| drop(stream.set_nodelay(true))), router).into_future());
        Ok((provider, requests))
    }

    pub fn begin_outage(&self, reply: Reply) {
        *lock(&self.outage) = Some(reply);
    }

    /// A final answer, in the form in which the agent wants it.
    pub fn say(&self, request: &Request, text: &str) -> Reply {
        let through_tool = self.final_answer.as_ref().and_then(|answer| {
            let tool = request.tools.iter().find(|tool| tool.name == answer.tool)?;
            Some(Turn::Calls(vec![ToolCall::new(tool.clone(), json!({ &answer.argument: text }))]))
        });
        Reply::Turn(through_tool.unwrap_or_else(|| Turn::Text(text.to_owned())))
    }

    pub fn answer(&self, asked: Asked, kind: RequestKind, reply: &Reply) {
        let response = model::respond(&asked.request.form, reply);
        let event = EventKind::ModelRequest {
            endpoint: asked.endpoint,
            kind,
            status: response.status().as_u16(),
            retry_after_ms: None,
        };
        match asked.request.messages.last().filter(|_| kind == RequestKind::Unscripted) {
            Some(last) => self.recorder.event_with(event, &last.text),
            None => drop(self.recorder.event(event)),
        }
        self.recorder.transcribe(|| json!({ "from_model": kind, "reply": reply }));
        // The agent may have hung up.
        let _ = asked.response.send(response);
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
        let response = match (Api::at(path), serde_json::from_slice::<Value>(&body), model::models(path)) {
            // Clients fall back to HTTP at once on this status.
            _ if head
                .headers
                .get(header::UPGRADE)
                .is_some_and(|to| to.as_bytes().eq_ignore_ascii_case(b"websocket")) =>
            {
                model::error_response(Api::Chat, 426, "proof: use HTTP")
            }
            (Some(api), Ok(body), _) if head.method == Method::POST => return self.complete(api, endpoint, body).await,
            (Some(api), Err(error), _) if head.method == Method::POST => {
                self.recorder.fault(Sensor::Provider, format!("a model request is not JSON: {error}"));
                model::error_response(api, 400, "proof: the request is not JSON")
            }
            (_, _, Some(models)) if head.method == Method::GET => Json(models).into_response(),
            _ => model::error_response(Api::Chat, 404, "proof: no such endpoint"),
        };
        self.recorder.event(EventKind::ModelRequest {
            endpoint,
            kind: RequestKind::Probe,
            status: response.status().as_u16(),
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

    async fn complete(&self, api: Api, endpoint: String, body: Value) -> Response {
        let request = api.read(&body);
        self.recorder.transcribe(|| json!({ "to_model": endpoint, "request": body }));
        let (response, answered) = oneshot::channel();
        let asked = Asked { request, endpoint, response };
        if self.is_scripts(&asked.request) {
            let _ = self.script.send(asked);
        } else {
            let reply = lock(&self.outage).clone().unwrap_or_else(|| self.say(&asked.request, PLAIN_ANSWER));
            self.answer(asked, RequestKind::Side, &reply);
        }
        answered.await.unwrap_or_else(|_| model::error_response(api, 400, "proof: the scenario is over"))
    }

    fn is_scripts(&self, request: &Request) -> bool {
        let of_role = |role: Role| {
            request.messages.iter().filter(move |message| message.role == role).map(|message| message.text.trim())
        };
        let any_matches = |patterns: &RegexSet| {
            !patterns.is_empty() && of_role(Role::System).chain(of_role(Role::User)).any(|text| patterns.is_match(text))
        };
        let is_bare_prompt = || of_role(Role::User).eq([self.prompt.as_str()]);
        !any_matches(&self.side_requests)
            && (!request.tools.is_empty() || is_bare_prompt() || any_matches(&self.script_requests))
    }
}
