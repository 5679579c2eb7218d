//! The scripted server over Streamable HTTP.

use std::collections::HashSet;
use std::convert::Infallible;
use std::sync::{Arc, Mutex};

use axum::Json;
use axum::body::{Body, Bytes};
use axum::http::request::Parts;
use axum::http::{HeaderValue, Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde_json::Value;
use tokio::sync::mpsc::unbounded_channel;

use super::stdio::Output;
use super::{ResultSource, Scripted};
use crate::guest::lock;
use crate::plumbing::digest;
use crate::protocol::mcp::{EVENT_STREAM, REVISION_KEY, SESSION_HEADER};

pub struct ScriptedSite {
    server: Arc<Scripted>,
    sessions: Mutex<HashSet<HeaderValue>>,
}

impl ScriptedSite {
    pub fn new(server: Arc<Scripted>) -> Self {
        Self { server, sessions: Mutex::default() }
    }

    pub async fn serve(&self, head: &Parts, body: &[u8], results: ResultSource) -> Response {
        let message: Value = serde_json::from_slice(body).unwrap_or_default();
        let is_greeting = message["method"] == "initialize";
        match head.headers.get(SESSION_HEADER) {
            Some(id) if !lock(&self.sessions).contains(id) => return StatusCode::NOT_FOUND.into_response(),
            Some(id) if head.method == Method::DELETE => {
                lock(&self.sessions).remove(id);
                return StatusCode::OK.into_response();
            }
            Some(_) if head.method == Method::GET => {
                let silence = futures_util::stream::pending::<Result<Bytes, Infallible>>();
                return ([(header::CONTENT_TYPE, EVENT_STREAM)], Body::from_stream(silence)).into_response();
            }
            _ if head.method != Method::POST => return StatusCode::METHOD_NOT_ALLOWED.into_response(),
            None if !is_greeting && message["params"]["_meta"].get(REVISION_KEY).is_none() => {
                return (StatusCode::BAD_REQUEST, "The request has no session id.").into_response();
            }
            _ => {}
        }
        let (output, mut outputs) = unbounded_channel();
        self.server.receive(&message, &results, &output);
        drop(output);
        let Some(Output::Message(answer)) = outputs.recv().await else { return StatusCode::ACCEPTED.into_response() };
        let mut response = Json(answer).into_response();
        if is_greeting {
            let id = HeaderValue::try_from(digest::random(8)).expect("hexadecimal");
            lock(&self.sessions).insert(id.clone());
            response.headers_mut().insert(SESSION_HEADER, id);
        }
        response
    }
}
