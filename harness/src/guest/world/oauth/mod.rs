//! An authorization server of proof's own for each server that has `oauth`, and the gate in front of that server.

mod addresses;
mod authorize;
pub mod browser;
mod clients;
mod credentials;
mod gate;
mod http;
mod leaks;
mod metadata;
mod refusal;
mod tokens;

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::http::request::Parts;
use serde_json::{Value, json};

use crate::contract::{Duty, EventKind, OauthEvent, OauthPlan, OauthQuirk};
use crate::guest::clock::Clock;
use crate::guest::lock;
use crate::guest::record::recorder::Recorder;
use addresses::{Addresses, Generation};
use refusal::Refusal;

pub use gate::Gate;

/// The scope that every request needs.
const READ: &str = "read";
/// The scope that a tool call needs as well, under the quirks about scope.
const WRITE: &str = "write";

/// One server's issuer: the authorization server that signs its clients in.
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
    /// The `code_verifier` of each code that was redeemed.
    spent_verifiers: HashSet<String>,
    /// Every scope that a client has asked its user for.
    asked_scopes: HashSet<String>,
    /// When the first access token expires, on the subject's clock.
    first_expiry: Option<Duration>,
    /// Until the gate has demanded `write`, the user does not grant it.
    has_demanded_scope: bool,
    /// How often the user has been asked since then.
    step_ups: usize,
}

struct IssuerRequest<'a> {
    head: &'a Parts,
    /// From the query of a `GET`, or from the body of a `POST`.
    parameters: HashMap<String, String>,
    sent_to: Generation,
}

impl IssuerRequest<'_> {
    /// An empty one counts as missing.
    fn parameter(&self, name: &str) -> Option<&str> {
        self.parameters.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }
}

impl Issuer {
    /// `path` is the server's own at the listener. Only one issuer can be at the origin's root.
    pub fn new(
        server: &str,
        path: &str,
        plan: &OauthPlan,
        may_be_at_root: bool,
        recorder: Arc<Recorder>,
        clock: Arc<Clock>,
    ) -> Arc<Self> {
        let addresses = Addresses::new(server, path, &plan.quirks, may_be_at_root);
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
            true => {
                json!({ "clientId": clients::PREREGISTERED_ID, "issuer": self.addresses.issuer(Generation::First) })
            }
            false => json!({}),
        }
    }

    fn has(&self, quirk: OauthQuirk) -> bool {
        self.plan.quirks.contains(&quirk)
    }

    /// The issuer that the server names now. Under `new-issuer` it moves when the first token expires.
    fn current_generation(&self) -> Generation {
        let has_expired = || lock(&self.state).first_expiry.is_some_and(|at| at <= self.clock.elapsed());
        if self.has(OauthQuirk::NewIssuer) && has_expired() { Generation::Successor } else { Generation::First }
    }

    fn event(&self, what: OauthEvent) {
        self.recorder.event(EventKind::Oauth { server: self.server.clone(), what });
    }

    fn breached(&self, duty: Duty, problem: &str, detail: &str) {
        let what = OauthEvent::Breached { duty, problem: problem.to_owned() };
        self.recorder.event_with(EventKind::Oauth { server: self.server.clone(), what }, detail);
    }

    fn record_refusal(&self, refusal: &Refusal) {
        refusal.duty.inspect(|duty| self.breached(*duty, &refusal.problem, &refusal.detail));
    }

    /// `resource` must be what the metadata names, to the letter. `occasion` ends the sentence of a refusal.
    fn require_resource(&self, request: &IssuerRequest, occasion: &str) -> Result<(), Refusal> {
        let refusal = |problem| Refusal::new(Duty::Resource, "invalid_target", problem);
        match request.parameter("resource") {
            Some(given) if self.addresses.is_resource(given) => Ok(()),
            Some(given) => Err(refusal(format!("sent a `resource` that is not the server's {occasion}"))
                .detail(format!("it sent {given}\nthe server is {}", self.addresses.resource()))),
            None => Err(refusal(format!("sent no `resource` {occasion}"))),
        }
    }
}
