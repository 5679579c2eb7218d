//! The tap for Streamable HTTP: a proxy in front of the built-in server or a service.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use axum::body::{Body, Bytes};
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderValue, Method, Request, StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use tokio_util::sync::CancellationToken;

use super::connection::TappedConnection;
use super::connection_log::Breakdown;
use super::{Backend, Tap, body};
use crate::contract::ServerFault;
use crate::contract::layout::MOCK_PORT;
use crate::guest::lock;
use crate::guest::world::consent::Consent;
use crate::guest::world::oauth::Gate;
use crate::guest::world::scripted::Scripted;
use crate::guest::world::scripted::http::ScriptedSite;
use crate::loopback;
use crate::protocol::mcp::{
    EVENT_STREAM, HEADER_MISMATCH, Party, REVISION_HEADER, SESSION_HEADER, UNSUPPORTED_REVISION, json,
};

pub const PREFIX: &str = "/mcp/";

pub struct HttpProxy {
    upstream: Upstream,
    /// A response can come on another stream of the session than its request's.
    sessions: Mutex<HashMap<HeaderValue, ProxiedSession>>,
}

#[derive(Clone)]
struct ProxiedSession {
    connection: Arc<TappedConnection>,
    /// Cancelled when the script has the server exit, as a server that exits forgets its sessions.
    lost: CancellationToken,
}

enum Upstream {
    Service(Uri),
    Builtin(Box<BuiltinService>),
}

struct BuiltinService {
    site: BuiltinSite,
    token: Option<String>,
    /// On the subject's clock.
    first_request: OnceLock<Duration>,
}

enum BuiltinSite {
    Consent(StreamableHttpService<Consent, LocalSessionManager>),
    Scripted(ScriptedSite),
}

impl HttpProxy {
    pub fn of_service(url: &str) -> Result<Self> {
        Ok(Self::new(Upstream::Service(url.parse().context("a server's `url` is not a URL")?)))
    }

    pub fn of_consent(consent: Consent, token: Option<String>) -> Self {
        let service = StreamableHttpService::new(
            move || Ok(consent.clone()),
            Arc::default(),
            StreamableHttpServerConfig::default(),
        );
        Self::of_builtin(BuiltinSite::Consent(service), token)
    }

    pub fn of_scripted(server: Arc<Scripted>, token: Option<String>) -> Self {
        Self::of_builtin(BuiltinSite::Scripted(ScriptedSite::new(server)), token)
    }

    fn of_builtin(site: BuiltinSite, token: Option<String>) -> Self {
        Self::new(Upstream::Builtin(Box::new(BuiltinService { site, token, first_request: OnceLock::new() })))
    }

    /// A scripted server's own redirect stays within the tap, and comes before anything is served.
    fn redirect(&self, head: &Parts) -> Option<Response> {
        let Upstream::Builtin(builtin) = &self.upstream else { return None };
        let BuiltinSite::Scripted(site) = &builtin.site else { return None };
        site.redirect(head)
    }

    fn new(upstream: Upstream) -> Self {
        Self { upstream, sessions: Mutex::default() }
    }
}

fn keep_readable_codings(headers: &mut HeaderMap) -> Result<()> {
    let Some(accepted) = headers.get_mut(header::ACCEPT_ENCODING) else { return Ok(()) };
    let is_readable = |entry: &&str| body::CODINGS.contains(&entry.split(';').next().unwrap_or_default().trim());
    *accepted = accepted.to_str()?.split(',').filter(is_readable).collect::<Vec<_>>().join(",").trim().parse()?;
    Ok(())
}

/// Nothing, if the path is no HTTP server's.
pub async fn serve(tap: &Tap, head: &Parts, body: Bytes) -> Option<Response> {
    let name = head.uri.path().strip_prefix(PREFIX)?.trim_end_matches('/');
    let target = tap.servers.get(name)?;
    let Backend::Http(proxy) = &target.backend else { return None };
    let new_session = || ProxiedSession { connection: tap.connection(name), lost: CancellationToken::new() };
    let session = match head.headers.get(SESSION_HEADER) {
        Some(id) => lock(&proxy.sessions).entry(id.clone()).or_insert_with(new_session).clone(),
        None => new_session(),
    };
    let exchange = Exchange { tap, proxy, gate: target.gate.as_ref(), session, head, body };
    Some(exchange.run(target.start_delay).await)
}

/// One request of the agent's.
struct Exchange<'a> {
    tap: &'a Tap,
    proxy: &'a HttpProxy,
    gate: Option<&'a Gate>,
    session: ProxiedSession,
    head: &'a Parts,
    body: Bytes,
}

impl Exchange<'_> {
    async fn run(self, start_delay: Duration) -> Response {
        let (ProxiedSession { connection, lost }, head) = (&self.session, self.head);
        connection.look_for_secrets(Party::Client, format!("{} {:?}", head.uri, head.headers).as_bytes());
        if let Some(redirect) = self.proxy.redirect(head) {
            connection.look_for_secrets(Party::Client, &self.body);
            return redirect;
        }
        if let Some(revision) = head.headers.get(REVISION_HEADER).and_then(|revision| revision.to_str().ok()) {
            connection.assume_revision(revision);
        }
        if head.headers.contains_key("last-event-id") {
            connection.allow_repeats();
        }
        if let Some(breakdown) = connection.read_agent(&self.body) {
            return self.break_down(&breakdown).await;
        }
        let forwarded = async { self.read(self.forward(start_delay).await?).await };
        let response = match lost.is_cancelled() {
            true => self.read(StatusCode::NOT_FOUND.into_response()).await,
            false => lost.run_until_cancelled(forwarded).await.unwrap_or_else(|| Ok(hang_up())),
        };
        response.unwrap_or_else(|error| {
            // Clients do without a stream of their own, and without an answer when they end a session.
            if head.method == Method::POST {
                connection.broke(format!("did not answer: {error}"), "");
            }
            hang_up()
        })
    }

    async fn forward(&self, start_delay: Duration) -> Result<Response> {
        let mut request = Request::from_parts(self.head.clone(), Body::from(self.body.clone()));
        if let Some(gate) = self.gate {
            match gate.refusal(self.head, &self.body) {
                Some(refusal) => return Ok(refusal),
                None => gate.swap_token_for_headers(request.headers_mut()),
            }
        }
        let builtin = match &self.proxy.upstream {
            Upstream::Builtin(builtin) => builtin,
            Upstream::Service(url) => {
                keep_readable_codings(request.headers_mut())?;
                // Any other `Host` than the tap's own is one that a step wants the server to see.
                if request
                    .headers()
                    .get(header::HOST)
                    .is_some_and(|host| host.as_bytes().ends_with(format!(":{MOCK_PORT}").as_bytes()))
                {
                    request.headers_mut().remove(header::HOST);
                }
                let response = loopback::send(url, request).await?;
                ensure!(
                    !response.status().is_redirection(),
                    "it redirects, which would lead the agent past the tap; give its final `url`"
                );
                return Ok(response.map(Body::new));
            }
        };
        let now = self.tap.clock.elapsed();
        self.tap.sleep((*builtin.first_request.get_or_init(|| now) + start_delay).saturating_sub(now)).await;
        let given = request.headers().get(header::AUTHORIZATION);
        if builtin.token.as_ref().is_some_and(|token| given.is_none_or(|given| *given != format!("Bearer {token}"))) {
            return Ok((StatusCode::UNAUTHORIZED, [(header::WWW_AUTHENTICATE, "Bearer")]).into_response());
        }
        Ok(match &builtin.site {
            BuiltinSite::Consent(service) => service.handle(request).await.map(Body::new),
            BuiltinSite::Scripted(site) => {
                site.serve(self.head, &self.body, self.session.connection.result_source()).await
            }
        })
    }

    async fn break_down(&self, breakdown: &Breakdown) -> Response {
        match breakdown.fault {
            ServerFault::Exit => {
                lock(&self.proxy.sessions).values().for_each(|session| session.lost.cancel());
                hang_up()
            }
            ServerFault::Hang => std::future::pending().await,
            ServerFault::Garbage => ([(header::CONTENT_TYPE, "application/json")], breakdown.garbage()).into_response(),
        }
    }

    async fn read(&self, response: Response) -> Result<Response> {
        let ProxiedSession { connection, lost } = self.session.clone();
        connection.look_for_secrets(Party::Server, format!("{:?}", response.headers()).as_bytes());
        if !response.status().is_success() {
            return self.read_refusal(response).await;
        }
        if let Some(id) = response.headers().get(SESSION_HEADER).filter(|_| !self.has_session()) {
            let mut sessions = lock(&self.proxy.sessions);
            // Some servers give every client the same id.
            if sessions.get(id).is_none_or(|known| known.lost.is_cancelled()) {
                sessions.insert(id.clone(), self.session.clone());
            }
        }
        let reader = if loopback::has_media_type(response.headers(), EVENT_STREAM) {
            body::event_reader(connection.clone())
        } else if self.head.method == Method::POST && response.status() != StatusCode::ACCEPTED {
            body::json_reader(connection.clone())
        } else {
            return Ok(response);
        };
        Ok(body::watched(response, connection, reader, lost))
    }

    /// Its status matters to the agent at once, so the tap must know first whether the body is the call's answer.
    async fn read_refusal(&self, response: Response) -> Result<Response> {
        let ((head, body), connection) = (response.into_parts(), &self.session.connection);
        let Some(body) = loopback::read_body(body).await? else {
            connection.too_large();
            return Ok(hang_up());
        };
        let plain = body::decoded(&head.headers, &body, connection.clone());
        connection.look_for_secrets(Party::Server, &plain);
        let [request, refusal] = [&self.body[..], &plain].map(json::parse_or_null);
        let code =
            refusal["error"]["code"].as_i64().filter(|_| !request["id"].is_null() && refusal["id"] == request["id"]);
        let status = head.status.as_u16();
        let is_temporary = matches!(status, 401 | 403 | 429 | 503) || status == 404 && self.has_session();
        let was_turned_away = match code {
            Some(HEADER_MISMATCH | UNSUPPORTED_REVISION) => true,
            // After any other error of the server's own, nobody knows whether the call ran.
            _ => is_temporary || status < 500 && code.is_none(),
        };
        if was_turned_away {
            let why = format!("the server answered {} {}", head.status, String::from_utf8_lossy(&plain));
            connection.turn_away(&request, &why, Some(&refusal).filter(|_| !is_temporary));
        } else if code.is_some() {
            connection.read_server(&plain);
        }
        Ok(Response::from_parts(head, body.into()))
    }

    fn has_session(&self) -> bool {
        self.head.headers.contains_key(SESSION_HEADER)
    }
}

/// Drops the connection with no response, as a dead server does. The body fails before the head has gone out.
fn hang_up() -> Response {
    let failure = std::io::Error::other("hung up");
    (StatusCode::BAD_GATEWAY, Body::from_stream(futures_util::stream::iter([Err::<Bytes, _>(failure)]))).into_response()
}
