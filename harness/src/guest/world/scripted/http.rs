//! The scripted server over Streamable HTTP.

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::{Arc, Mutex};

use axum::Json;
use axum::body::Body;
use axum::http::request::Parts;
use axum::http::{HeaderValue, Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use futures_util::stream::{self, BoxStream, Stream, StreamExt};
use serde_json::{Value, json};
use tokio::sync::mpsc::unbounded_channel;

use super::request::{Output, Peer, is_stateless};
use super::{ResultSource, Scripted};
use crate::contract::ServerQuirk;
use crate::guest::lock;
use crate::plumbing::digest;
use crate::protocol::mcp::{self, EVENT_STREAM, SESSION_HEADER, STATELESS};

const INVALID_REQUEST: i64 = -32600;
/// How soon a client is told to resume a stream.
const RETRY_MS: u64 = 20;

type Messages = BoxStream<'static, Value>;

pub struct ScriptedSite {
    server: Arc<Scripted>,
    sessions: Mutex<HashMap<HeaderValue, Arc<Peer>>>,
    /// Stands for every client that has no session.
    anyone: Arc<Peer>,
    /// The rest of each stream that was closed, by the id of its last event.
    closed_streams: Mutex<HashMap<String, Messages>>,
}

impl ScriptedSite {
    pub fn new(server: Arc<Scripted>) -> Self {
        let (sessions, anyone, closed_streams) = Default::default();
        Self { server, sessions, anyone, closed_streams }
    }

    /// The response to a request that has yet to find the server's own URL.
    pub fn redirect(&self, head: &Parts) -> Option<Response> {
        let is_astray = self.server.has(ServerQuirk::Redirect) && !head.uri.path().ends_with('/');
        let host = head.headers.get(header::HOST).filter(|_| is_astray)?.to_str().ok()?;
        let location = format!("http://{host}{}/", head.uri.path());
        Some((StatusCode::TEMPORARY_REDIRECT, [(header::LOCATION, location)]).into_response())
    }

    pub async fn serve(&self, head: &Parts, body: &[u8], results: ResultSource) -> Response {
        let session = head.headers.get(SESSION_HEADER);
        let peer = match session.map(|id| lock(&self.sessions).get(id).cloned()) {
            Some(None) => return StatusCode::NOT_FOUND.into_response(),
            known => known.flatten(),
        };
        match (&head.method, session.filter(|_| !self.server.has(ServerQuirk::PostOnly))) {
            (&Method::POST, _) => self.post(&mcp::json::parse_or_null(body), peer, &results).await,
            (&Method::GET, Some(_)) => {
                let last_event = head.headers.get("last-event-id").and_then(|id| id.to_str().ok());
                let rest = last_event.and_then(|id| lock(&self.closed_streams).remove(id));
                event_stream(rest.unwrap_or_else(|| stream::pending().boxed()).map(event))
            }
            (&Method::DELETE, Some(id)) => {
                lock(&self.sessions).remove(id).inspect(|peer| peer.hang_up());
                StatusCode::OK.into_response()
            }
            _ => (StatusCode::METHOD_NOT_ALLOWED, [(header::ALLOW, "POST")]).into_response(),
        }
    }

    async fn post(&self, message: &Value, peer: Option<Arc<Peer>>, results: &ResultSource) -> Response {
        if !message.is_object() && !message.is_array() {
            return bad_request("The body is not JSON-RPC.");
        }
        let has_sessions = self.server.revisions != [STATELESS] && !self.server.has(ServerQuirk::NoSession);
        let opens_session = has_sessions && message["method"] == "initialize";
        let peer = match peer {
            _ if opens_session => Arc::default(),
            Some(peer) => peer,
            None if has_sessions && !is_stateless(message) => return bad_request("The request has no session id."),
            None => self.anyone.clone(),
        };
        let mut response = self.respond(message, &peer, results).await;
        if opens_session {
            let id = HeaderValue::try_from(digest::random(8)).expect("hexadecimal");
            lock(&self.sessions).insert(id.clone(), peer);
            response.headers_mut().insert(SESSION_HEADER, id);
        }
        response
    }

    /// A response that nothing comes before is plain JSON, and anything else is a stream.
    async fn respond(&self, message: &Value, peer: &Arc<Peer>, results: &ResultSource) -> Response {
        let (output, mut outputs) = unbounded_channel();
        self.server.receive(message, peer, results, output);
        let mut messages: Messages = stream::poll_fn(move |context| outputs.poll_recv(context))
            .filter_map(async |output| if let Output::Message(message) = output { Some(message) } else { None })
            .boxed();
        let is_closed = self.server.has(ServerQuirk::ClosedStream) && message["method"] == "tools/call";
        let is_primed = is_closed || self.server.has(ServerQuirk::PrimingEvent);
        if is_primed && mcp::is_request(message) && message["method"] != "server/discover" {
            let id = digest::random(8);
            let priming = stream::iter([format!("id: {id}\nretry: {RETRY_MS}\ndata:\n\n")]);
            if !is_closed {
                return event_stream(priming.chain(messages.map(event)));
            }
            lock(&self.closed_streams).insert(id, messages);
            return event_stream(priming);
        }
        match messages.next().await {
            None => StatusCode::ACCEPTED.into_response(),
            Some(first) if first.get("method").is_some() => {
                event_stream(stream::iter([first]).chain(messages).map(event))
            }
            Some(response) => (status_of(&response, message), Json(response)).into_response(),
        }
    }
}

/// The stateless revision gives these errors a status too.
fn status_of(response: &Value, request: &Value) -> StatusCode {
    match response["error"]["code"].as_i64().filter(|_| request["method"] != "tools/call") {
        Some(mcp::UNSUPPORTED_REVISION) => StatusCode::BAD_REQUEST,
        Some(mcp::METHOD_NOT_FOUND) if is_stateless(request) => StatusCode::NOT_FOUND,
        _ => StatusCode::OK,
    }
}

fn bad_request(message: &str) -> Response {
    let refusal = json!({ "jsonrpc": "2.0", "id": null, "error": { "code": INVALID_REQUEST, "message": message } });
    (StatusCode::BAD_REQUEST, Json(refusal)).into_response()
}

fn event(message: Value) -> String {
    format!("data: {message}\n\n")
}

fn event_stream(events: impl Stream<Item = String> + Send + 'static) -> Response {
    ([(header::CONTENT_TYPE, EVENT_STREAM)], Body::from_stream(events.map(Ok::<_, Infallible>))).into_response()
}
