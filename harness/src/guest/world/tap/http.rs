//! The tap for Streamable HTTP: a proxy in front of the built-in server or a service.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock};

use anyhow::{Context, Result, ensure};
use axum::body::{Body, Bytes};
use axum::http::request::Parts;
use axum::http::{HeaderValue, Request, StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use futures_util::StreamExt;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use tokio::time::Instant;

use super::{Backend, Tap, Wire};
use crate::contract::MAX_MESSAGE_BYTES;
use crate::guest::lock;
use crate::guest::world::consent::Consent;
use crate::loopback;
use crate::plumbing::lines::Lines;
use crate::protocol::mcp::{EventData, Party};

pub const PREFIX: &str = "/mcp/";

pub struct Endpoint {
    upstream: Upstream,
    /// A response can come on another stream of the session than its request's.
    sessions: Mutex<HashMap<HeaderValue, Arc<Wire>>>,
    first_request: OnceLock<Instant>,
}

enum Upstream {
    Service(Uri),
    Consent { service: Box<StreamableHttpService<Consent, LocalSessionManager>>, token: Option<String> },
}

impl Endpoint {
    pub fn of_service(url: &str) -> Result<Self> {
        Ok(Self::new(Upstream::Service(url.parse().context("a server's `url` is not a URL")?)))
    }

    pub fn of_consent(consent: Consent, token: Option<String>) -> Self {
        let service = StreamableHttpService::new(
            move || Ok(consent.clone()),
            Arc::default(),
            StreamableHttpServerConfig::default(),
        );
        Self::new(Upstream::Consent { service: Box::new(service), token })
    }

    fn new(upstream: Upstream) -> Self {
        Self { upstream, sessions: Mutex::default(), first_request: OnceLock::new() }
    }

    async fn forward(&self, mut request: Request<Body>) -> Result<Response> {
        match &self.upstream {
            Upstream::Consent { service, token } => {
                let given = request.headers().get(header::AUTHORIZATION);
                if token.as_ref().is_some_and(|token| given.is_none_or(|given| *given != format!("Bearer {token}"))) {
                    return Ok((StatusCode::UNAUTHORIZED, [(header::WWW_AUTHENTICATE, "Bearer")]).into_response());
                }
                Ok(service.handle(request).await.map(Body::new))
            }
            Upstream::Service(url) => {
                // The tap has to be able to read the response.
                request.headers_mut().remove(header::ACCEPT_ENCODING);
                let response = loopback::send(url, request).await?;
                ensure!(
                    !response.status().is_redirection(),
                    "it redirects, which would lead the agent past the tap; give its final `url`"
                );
                Ok(response.map(Body::new))
            }
        }
    }
}

/// Nothing, if the path is no HTTP server's.
pub async fn serve(tap: &Tap, head: &Parts, body: Bytes) -> Option<Response> {
    let name = head.uri.path().strip_prefix(PREFIX)?.trim_end_matches('/');
    let target = tap.servers.get(name)?;
    let Backend::Http(endpoint) = &target.backend else { return None };
    let wire = match head.headers.get("mcp-session-id") {
        Some(session) => lock(&endpoint.sessions).entry(session.clone()).or_insert_with(|| tap.wire(name)).clone(),
        None => tap.wire(name),
    };
    wire.look_for_secrets(format!("{} {:?}", head.uri, head.headers).as_bytes());
    wire.read(Party::Client, &body);
    if !target.start_delay.is_zero() {
        tokio::time::sleep_until(*endpoint.first_request.get_or_init(Instant::now) + target.start_delay).await;
    }
    let response = async {
        read_response(endpoint.forward(Request::from_parts(head.clone(), body.into())).await?, wire.clone()).await
    };
    Some(response.await.unwrap_or_else(|error| {
        wire.broke(format!("did not answer: {error}"), "");
        StatusCode::BAD_GATEWAY.into_response()
    }))
}

async fn read_response(response: Response, wire: Arc<Wire>) -> Result<Response> {
    let (head, body) = response.into_parts();
    let has_type = |kind: &str| {
        head.headers.get(header::CONTENT_TYPE).is_some_and(|value| value.as_bytes().starts_with(kind.as_bytes()))
    };
    let body = if !head.status.is_success() || head.status == StatusCode::ACCEPTED {
        body
    } else if has_type("text/event-stream") {
        let (mut lines, mut event) = (Lines::new(MAX_MESSAGE_BYTES), EventData::default());
        Body::from_stream(body.into_data_stream().inspect(move |chunk| {
            let Some(chunk) = chunk.as_ref().ok().filter(|chunk| !chunk.is_empty()) else { return };
            lines.feed(chunk, |line, is_whole| match is_whole && event.pending_bytes() <= MAX_MESSAGE_BYTES {
                true => event.line(line).into_iter().for_each(|message| wire.read(Party::Server, &message)),
                false => wire.too_large(),
            });
        }))
    } else {
        let message = loopback::read_body(body).await?;
        match &message {
            Some(message) => wire.read(Party::Server, message),
            None => wire.too_large(),
        }
        message.unwrap_or_default().into()
    };
    Ok(Response::from_parts(head, body))
}
