//! An authorization server of proof's own for each server that has `oauth`, and the gate in front of that server.

mod addresses;
mod authorize;
pub mod browser;
mod clients;
mod gate;
mod metadata;
mod refusal;
mod tokens;

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::Result;
use axum::Json;
use axum::body::Bytes;
use axum::http::request::Parts;
use axum::http::{Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use futures_util::future::BoxFuture;
use serde_json::{Value, json};

use crate::contract::{Duty, EventKind, OauthEvent, OauthPlan, OauthQuirk, Place, TranscriptEntry, token_secret};
use crate::guest::clock::Clock;
use crate::guest::lock;
use crate::guest::record::recorder::Recorder;
use crate::guest::world::listener::Site;
use addresses::{Addresses, Endpoint};
use refusal::Refusal;

pub use gate::Gate;

/// The scope that every request needs.
const READ: &str = "read";
/// The scope that a tool call needs as well, under the quirks about scope.
const WRITE: &str = "write";

/// RFC 6749 and RFC 7636 put these in the body of a request for a token. A URL ends up in logs.
const BODY_ONLY: [&str; 3] = ["client_secret", "code", "code_verifier"];

/// One server's issuer.
pub struct Issuer {
    server: String,
    plan: OauthPlan,
    addresses: Addresses,
    recorder: Arc<Recorder>,
    clock: Arc<Clock>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    clients: HashMap<String, clients::Client>,
    codes: HashMap<String, authorize::Code>,
    access_tokens: HashMap<String, tokens::AccessToken>,
    refresh_tokens: HashMap<String, tokens::RefreshToken>,
    /// Those of the codes that were redeemed.
    spent_verifiers: HashSet<String>,
    /// Every scope that a client has asked its user for.
    asked_scopes: HashSet<String>,
    /// On the subject's clock.
    first_expiry: Option<Duration>,
    /// Until the gate has demanded `write`, the user does not grant it.
    has_demanded_scope: bool,
    /// How often the user has been asked since then.
    step_ups: usize,
}

/// One request to an issuer.
struct Inquiry<'a> {
    head: &'a Parts,
    /// Those of the query for the browser, and of the body for a token.
    parameters: HashMap<String, String>,
    /// It came to the issuer that `new-issuer` moves to.
    is_at_successor: bool,
}

impl Inquiry<'_> {
    fn get(&self, name: &str) -> Option<&str> {
        self.parameters.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }
}

impl Issuer {
    /// `path` is the server's own at the listener. Only one issuer can be at the origin's root.
    pub fn new(
        server: &str,
        path: &str,
        plan: &OauthPlan,
        is_first: bool,
        recorder: Arc<Recorder>,
        clock: Arc<Clock>,
    ) -> Arc<Self> {
        let addresses = Addresses::new(server, path, &plan.quirks, is_first);
        Arc::new(Self {
            server: server.to_owned(),
            plan: plan.clone(),
            addresses,
            recorder,
            clock,
            state: Mutex::default(),
        })
    }

    /// What the agent is told of the sign-in, beside the server's URL.
    pub fn configuration(&self) -> Value {
        match self.has(OauthQuirk::Preregistered) {
            true => json!({ "clientId": clients::PREREGISTERED_ID, "issuer": self.addresses.issuer(false) }),
            false => json!({}),
        }
    }

    fn has(&self, quirk: OauthQuirk) -> bool {
        self.plan.quirks.contains(&quirk)
    }

    /// Whether the server has left its first issuer.
    fn has_moved(&self) -> bool {
        self.has(OauthQuirk::NewIssuer) && lock(&self.state).first_expiry.is_some_and(|at| at <= self.clock.elapsed())
    }

    fn event(&self, what: OauthEvent) {
        self.recorder.event(EventKind::Oauth { server: self.server.clone(), what });
    }

    fn breached(&self, duty: Duty, problem: &str, detail: &str) {
        let what = OauthEvent::Breached { duty, problem: problem.to_owned() };
        self.recorder.event_with(EventKind::Oauth { server: self.server.clone(), what }, detail);
    }

    fn answer(&self, endpoint: Endpoint, is_at_successor: bool, head: &Parts, body: &Bytes) -> Response {
        let is_post = matches!(endpoint, Endpoint::Register | Endpoint::Token);
        if head.method != if is_post { Method::POST } else { Method::GET } {
            return StatusCode::METHOD_NOT_ALLOWED.into_response();
        }
        let form = if is_post { &body[..] } else { head.uri.query().unwrap_or_default().as_bytes() };
        let inquiry =
            Inquiry { head, parameters: url::form_urlencoded::parse(form).into_owned().collect(), is_at_successor };
        let answered = match endpoint {
            Endpoint::ResourceMetadata => Ok(Json(self.resource_metadata()).into_response()),
            Endpoint::IssuerMetadata => Ok(Json(self.issuer_metadata(is_at_successor)).into_response()),
            Endpoint::Keys => Ok(Json(json!({ "keys": [] })).into_response()),
            Endpoint::Register => {
                self.register(&inquiry, body).map(|client| (StatusCode::CREATED, Json(client)).into_response())
            }
            Endpoint::Authorize => Ok(self.authorize(&inquiry)),
            Endpoint::Token => {
                self.grant(&inquiry).map(|token| ([(header::CACHE_CONTROL, "no-store")], Json(token)).into_response())
            }
        };
        answered.unwrap_or_else(|refusal| self.refuse(&refusal).into_response())
    }

    /// Records a refusal, and gives its status and body.
    fn refuse(&self, refusal: &Refusal) -> (StatusCode, Json<Value>) {
        refusal.duty.inspect(|duty| self.breached(*duty, &refusal.problem, &refusal.detail));
        let status = if refusal.error == "invalid_client" { StatusCode::UNAUTHORIZED } else { StatusCode::BAD_REQUEST };
        (status, Json(json!({ "error": refusal.error, "error_description": refusal.description() })))
    }

    /// Of all secrets, only the server's own tokens belong here, and not in a URL.
    fn look_for_secrets(&self, head: &Parts, body: &[u8]) {
        self.look_for_token_in_url(head);
        let mut query = url::form_urlencoded::parse(head.uri.query().unwrap_or_default().as_bytes());
        if let Some((name, _)) = query.find(|(name, value)| BODY_ONLY.contains(&&**name) && !value.is_empty()) {
            self.breached(Duty::Request, &format!("put its `{name}` in a URL"), head.uri.path());
        }
        let sent = [format!("{} {:?} ", head.uri, head.headers).as_bytes(), body].concat();
        let within = format!("a request to the issuer of {}", self.server);
        self.recorder.secrets_seen(self.recorder.secrets.foreign_to(&self.server, &sent), Place::ServerCalls, &within);
    }

    fn look_for_token_in_url(&self, head: &Parts) {
        let (secrets, url) = (&self.recorder.secrets, head.uri.to_string());
        if secrets.labels_in(url.as_bytes()).into_iter().any(|label| secrets.name(label) == token_secret(&self.server))
        {
            self.breached(Duty::Token, "put a token in a URL", &url);
        }
    }

    /// `resource` must be what the metadata names, to the letter.
    fn require_resource(&self, inquiry: &Inquiry, within: &str) -> Result<(), Refusal> {
        let refusal = |problem| Refusal::new(Duty::Resource, "invalid_target", problem);
        match inquiry.get("resource") {
            Some(given) if self.addresses.is_resource(given) => Ok(()),
            Some(given) => Err(refusal(format!("sent a `resource` that is not the server's {within}"))
                .detail(format!("it sent {given}\nthe server is {}", self.addresses.resource()))),
            None => Err(refusal(format!("sent no `resource` {within}"))),
        }
    }

    fn transcribe(&self, head: &Parts, body: &[u8], response: &Response) {
        let location = response.headers().get(header::LOCATION).and_then(|location| location.to_str().ok());
        self.recorder.transcribe(|| TranscriptEntry::ToIssuer {
            to_issuer: self.server.clone(),
            request: format!("{} {}", head.method, head.uri),
            body: String::from_utf8_lossy(body).into_owned(),
            status: response.status().as_u16(),
            location: location.map(str::to_owned),
        });
    }
}

impl Site for Issuer {
    fn handle<'a>(self: Arc<Self>, head: &'a Parts, body: &'a Bytes) -> BoxFuture<'a, Option<Response>> {
        Box::pin(async move {
            let (endpoint, is_at_successor) = self.addresses.endpoint(head.uri.path())?;
            self.look_for_secrets(head, body);
            let response = self.answer(endpoint, is_at_successor, head, body);
            self.transcribe(head, body, &response);
            Some(response)
        })
    }
}
