//! A server over Streamable HTTP: its session, its event streams, and taking those up again when they break.

use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use axum::body::{Body, Bytes};
use axum::http::{HeaderMap, HeaderName, HeaderValue, Method, Request, Response, StatusCode, Uri, header};
use futures_util::StreamExt;
use hyper::body::Incoming;
use serde_json::{Value, json};
use sse_stream::SseStream;
use tokio::sync::oneshot;
use tokio::task::JoinHandle;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::inbox::Inbox;
use super::sign_in::{Challenge, SignIn};
use super::{ServerConfig, WAIT_WHEN_GIVING_UP, headers};
use crate::contract::HttpHead;
use crate::loopback;
use crate::protocol::mcp::{ENDPOINT_EVENT, EVENT_STREAM, REVISION_HEADER, SESSION_HEADER, json};

/// The pause before a stream is opened again, unless the server names one.
const USUAL_RETRY: Duration = Duration::from_secs(1);
/// Some servers send the head of a stream only with its first event.
const WAIT_FOR_STREAM: Duration = Duration::from_millis(200);

const MAX_REDIRECTS: usize = 5;
/// One request can meet an expiry, and then the demand for a wider scope.
const MAX_RENEWALS: usize = 2;

/// The server did not take a request, as it no longer knows the session.
#[derive(Debug)]
pub struct SessionEnded;

impl fmt::Display for SessionEnded {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("it answered 404 for its session")
    }
}

pub struct HttpTransport {
    url: Uri,
    /// What goes with every request.
    headers: Mutex<HeaderMap>,
    sign_in: Option<SignIn>,
    inbox: Arc<Inbox>,
    closed: CancellationToken,
}

/// What one request has on top of the session's own headers, and what came back around its answer.
#[derive(Clone, Default)]
pub struct Envelope {
    /// These take the place of any of the same name.
    pub headers: HeaderMap,
    pub removed: Vec<HeaderName>,
    /// The request tests the server's HTTP, so a refusal is its answer: it starts no sign-in, and ends no session.
    pub is_bare: bool,
    pub response_head: Arc<OnceLock<HttpHead>>,
}

impl From<HeaderMap> for Envelope {
    fn from(headers: HeaderMap) -> Self {
        Self { headers, ..Self::default() }
    }
}

/// How far an event stream has come.
#[derive(Default)]
struct Bookmark {
    last_event: Option<String>,
    retry: Option<Duration>,
}

impl HttpTransport {
    pub fn new(url: &str, config: &ServerConfig, inbox: Arc<Inbox>) -> Result<Arc<Self>> {
        let headers = config.headers.iter().map(|(name, value)| Ok((name.parse::<HeaderName>()?, value.parse()?)));
        let headers = Mutex::new(headers.collect::<Result<_>>()?);
        let sign_in = config.oauth.clone().map(|oauth| SignIn::new(url, oauth)).transpose()?;
        Ok(Arc::new(Self { url: url.parse()?, headers, sign_in, inbox, closed: CancellationToken::new() }))
    }

    fn headers(&self) -> MutexGuard<'_, HeaderMap> {
        self.headers.lock().expect("no holder panics")
    }

    pub fn use_revision(&self, revision: Option<&str>) -> Result<()> {
        match revision {
            Some(revision) => self.headers().insert(REVISION_HEADER, revision.parse()?),
            None => self.headers().remove(REVISION_HEADER),
        };
        Ok(())
    }

    pub fn has_session(&self) -> bool {
        self.headers().contains_key(SESSION_HEADER)
    }

    /// Sends a request, whose outcome goes to the inbox. To abort the task is to hang up.
    pub fn request(self: &Arc<Self>, id: u64, message: Value, envelope: Envelope) -> JoinHandle<Option<()>> {
        let own = self.clone();
        self.until_closed(async move {
            let problem = own.exchange(id, &message, envelope).await.err();
            own.inbox.settle(id, Err(problem.unwrap_or_else(|| anyhow!("its answer holds no response"))));
        })
    }

    /// Sends a notification or a response.
    pub async fn deliver(&self, message: &Value) -> Result<()> {
        let status = self.post(message, Envelope::default()).await?.status();
        ensure!(status.is_success(), "it answered {status}");
        Ok(())
    }

    /// Keeps a stream open for what the server sends of its own accord, if it offers one.
    pub async fn listen(self: &Arc<Self>) {
        let (own, (opened, is_open)) = (self.clone(), oneshot::channel::<()>());
        self.until_closed(async move {
            let mut bookmark = Bookmark::default();
            let mut stream = own.get(&bookmark).await;
            drop(opened);
            while let Ok(body) = stream {
                own.read_events(body, &mut bookmark, || false).await;
                stream = own.resume(&bookmark).await;
            }
        });
        let _ = timeout(WAIT_FOR_STREAM, is_open).await;
    }

    /// The same for a stateless server, which streams in answer to a request.
    pub async fn subscribe(self: &Arc<Self>, subscription: Value) {
        let (own, (opened, is_open)) = (self.clone(), oneshot::channel::<()>());
        self.until_closed(async move {
            let response = own.post(&subscription, Envelope::default()).await;
            drop(opened);
            if let Some(response) = response.ok().filter(is_event_stream) {
                own.read_events(response.into_body(), &mut Bookmark::default(), || false).await;
            }
        });
        let _ = timeout(WAIT_FOR_STREAM, is_open).await;
    }

    pub async fn close(&self) {
        self.closed.cancel();
        if self.has_session() && !self.inbox.is_lost() {
            let _ = timeout(WAIT_WHEN_GIVING_UP, self.send(Method::DELETE, Envelope::default(), Bytes::new())).await;
        }
    }

    fn until_closed(&self, task: impl Future<Output = ()> + Send + 'static) -> JoinHandle<Option<()>> {
        tokio::spawn(self.closed.clone().run_until_cancelled_owned(task))
    }

    async fn exchange(&self, id: u64, message: &Value, envelope: Envelope) -> Result<()> {
        let response = self.post(message, envelope.clone()).await?;
        envelope.response_head.get_or_init(|| head_of(&response));
        let (status, is_greeting) = (response.status(), message["method"] == "initialize" && !envelope.is_bare);
        if status == StatusCode::NOT_FOUND && self.has_session() && !envelope.is_bare {
            self.inbox.settle(id, Err(anyhow!(SessionEnded)));
            self.inbox.lose(&SessionEnded.to_string());
            return Ok(());
        }
        if let Some(session) = response.headers().get(SESSION_HEADER).filter(|_| is_greeting) {
            self.headers().insert(SESSION_HEADER, session.clone());
        }
        if is_event_stream(&response) {
            return self.await_response(id, response.into_body()).await;
        }
        let body = loopback::read_body(Body::new(response.into_body())).await?.context("its answer is too large")?;
        if status.is_success() {
            self.receive(&body).await;
            return Ok(());
        }
        let refusal = json::parse_or_null(&body);
        let counts_as_response =
            envelope.is_bare || !matches!(status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN);
        match refusal["error"]["code"].is_i64() {
            true if counts_as_response => self.inbox.settle(id, Ok(refusal)),
            false if is_greeting && self.speaks_older_transport(status).await => {
                bail!("it speaks the older HTTP+SSE transport")
            }
            // A server with no handshake may refuse one like this. After an empty response, `server/discover` is tried.
            false if is_greeting && matches!(status.as_u16(), 400 | 404) => self.inbox.settle(id, Ok(json!({}))),
            _ => bail!("it answered {status}"),
        }
        Ok(())
    }

    /// Such a server takes no POST here, and answers a GET with the address for them.
    async fn speaks_older_transport(&self, refusal: StatusCode) -> bool {
        let first_event =
            async { SseStream::new(self.get(&Bookmark::default()).await.ok()?).next().await?.ok()?.event };
        matches!(refusal.as_u16(), 400 | 404 | 405)
            && timeout(WAIT_WHEN_GIVING_UP, first_event).await.ok().flatten().is_some_and(|name| name == ENDPOINT_EVENT)
    }

    async fn await_response(&self, id: u64, body: Incoming) -> Result<()> {
        let mut bookmark = Bookmark::default();
        self.read_events(body, &mut bookmark, || false).await;
        while self.inbox.awaits(id) {
            ensure!(bookmark.last_event.is_some(), "it closed the connection");
            let body = self.resume(&bookmark).await.context("its stream could not be resumed")?;
            self.read_events(body, &mut bookmark, || !self.inbox.awaits(id)).await;
        }
        Ok(())
    }

    /// Reads until the stream ends or breaks, or is no longer needed.
    async fn read_events(&self, body: Incoming, bookmark: &mut Bookmark, is_done: impl Fn() -> bool) {
        let mut events = SseStream::new(body);
        while !is_done()
            && let Some(Ok(event)) = events.next().await
        {
            bookmark.retry = event.retry.map(Duration::from_millis).or(bookmark.retry);
            bookmark.last_event = event.id.or(bookmark.last_event.take());
            if let (Some(data), None | Some("message")) = (event.data, event.event.as_deref()) {
                self.receive(data.as_bytes()).await;
            }
        }
    }

    async fn receive(&self, message: &[u8]) {
        for reply in self.inbox.receive(message) {
            // A server that does not get its answer says so in the call's result.
            let _ = self.deliver(&reply).await;
        }
    }

    async fn resume(&self, bookmark: &Bookmark) -> Result<Incoming> {
        tokio::time::sleep(bookmark.retry.unwrap_or(USUAL_RETRY)).await;
        self.get(bookmark).await
    }

    async fn get(&self, bookmark: &Bookmark) -> Result<Incoming> {
        let mut headers = HeaderMap::from_iter([(header::ACCEPT, EVENT_STREAM.parse()?)]);
        if let Some(last_event) = &bookmark.last_event {
            headers.insert("last-event-id", last_event.parse()?);
        }
        let response = self.send(Method::GET, headers.into(), Bytes::new()).await?;
        ensure!(is_event_stream(&response), "it answered {}, with no event stream", response.status());
        Ok(response.into_body())
    }

    async fn post(&self, message: &Value, mut envelope: Envelope) -> Result<Response<Incoming>> {
        let mut extra = headers::of_message(message)?;
        extra.insert(header::CONTENT_TYPE, "application/json".parse()?);
        extra.insert(header::ACCEPT, "application/json, text/event-stream".parse()?);
        extra.extend(envelope.headers);
        envelope.headers = extra;
        self.send(Method::POST, envelope, message.to_string().into()).await
    }

    /// Gets a token if the server asks for one, and sends the request again. Ending a session is not worth a sign-in.
    async fn send(&self, method: Method, envelope: Envelope, body: Bytes) -> Result<Response<Incoming>> {
        let Some(sign_in) = &self.sign_in else { return self.send_once(method, &envelope, None, body).await };
        let mut renewals_left = if method == Method::DELETE || envelope.is_bare { 0 } else { MAX_RENEWALS };
        loop {
            let authorization = sign_in.authorization().await;
            let response = self.send_once(method.clone(), &envelope, authorization.clone(), body.clone()).await?;
            match Challenge::of(&response).filter(|_| renewals_left > 0) {
                Some(challenge) if sign_in.renew(&challenge, authorization).await? => renewals_left -= 1,
                _ => return Ok(response),
            }
        }
    }

    /// Follows the redirects that keep the method, but not to another origin, which would get the headers.
    async fn send_once(
        &self,
        method: Method,
        envelope: &Envelope,
        authorization: Option<HeaderValue>,
        body: Bytes,
    ) -> Result<Response<Incoming>> {
        let mut headers = self.headers().clone();
        if let Some(authorization) = authorization {
            headers.insert(header::AUTHORIZATION, authorization);
        }
        headers.extend(envelope.headers.clone());
        envelope.removed.iter().for_each(|name| drop(headers.remove(name)));
        let mut url = self.url.clone();
        for _ in 0..=MAX_REDIRECTS {
            let mut request = Request::builder().method(&method).body(Body::from(body.clone()))?;
            *request.headers_mut() = headers.clone();
            let response = loopback::send(&url, request).await?;
            let location = response.headers().get(header::LOCATION);
            let Some(location) = location.filter(|_| matches!(response.status().as_u16(), 307 | 308)) else {
                return Ok(response);
            };
            let location: Uri = location.to_str()?.parse()?;
            ensure!(
                location.authority().is_none_or(|own| Some(own) == url.authority()),
                "it redirects to another host"
            );
            let mut parts = url.into_parts();
            parts.path_and_query = location.into_parts().path_and_query;
            url = Uri::from_parts(parts)?;
        }
        bail!("it redirects without end")
    }
}

fn head_of(response: &Response<Incoming>) -> HttpHead {
    let headers = response.headers().iter();
    let headers =
        headers.map(|(name, value)| (name.to_string(), String::from_utf8_lossy(value.as_bytes()).into_owned()));
    HttpHead { status: response.status().as_u16(), headers: headers.collect() }
}

fn is_event_stream(response: &Response<Incoming>) -> bool {
    response.status().is_success() && loopback::has_media_type(response.headers(), EVENT_STREAM)
}
