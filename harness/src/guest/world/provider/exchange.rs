//! Reads a request as the real API would, and writes the reply. What is wrong or left out goes on record.

use std::time::Duration;

use axum::response::Response;
use serde_json::{Value, json};

use super::Provider;
use crate::contract::{EventKind, ModelQuirk, Sensor, Strictness, TranscriptEntry};
use crate::guest::lock;
use crate::protocol::model::{Api, ApiError, Breach, LeftOut, Received, Reply};

/// Of one request. One mistake in a shared schema can show in every tool.
const MAX_BREACHES: usize = 5;

impl Provider {
    /// Also gives the error with which the real API would refuse the request. `bytes` is the body's length as sent.
    pub(super) fn receive(
        &self,
        api: Api,
        target: &str,
        endpoint: &str,
        body: Value,
        bytes: usize,
    ) -> (Received, Option<ApiError>) {
        self.recorder.transcribe(|| TranscriptEntry::ToModel { to_model: endpoint.to_owned(), request: json!(body) });
        let mut received = lock(&self.service).receive(api, target, body, bytes);
        let refusal = self.refusal(std::mem::take(&mut received.breaches));
        (received, refusal)
    }

    /// `quirks` are those of the step, and `delay` is how long the response will be held back.
    pub(super) fn respond(
        &self,
        received: &Received,
        reply: &Reply,
        quirks: &[ModelQuirk],
        delay: Duration,
    ) -> Response {
        let (mut service, clock) = (lock(&self.service), self.clock.clone());
        let delivery =
            service.respond(received, reply, quirks, clock.now().checked_add(delay).unwrap_or_else(|| clock.now()));
        for LeftOut { what, api } in service.newly_left_out() {
            self.recorder.event(EventKind::LeftOut { what, api });
        }
        delivery.into_response(move || clock.hold())
    }

    /// Gives the error for a body that could not be parsed.
    pub(super) fn refuse_unreadable(&self, error: &serde_json::Error) -> ApiError {
        if error.to_string().starts_with("recursion limit") {
            self.recorder.fault(Sensor::Provider, "a model request is nested too deeply for proof to read");
            return ApiError::new(400, "proof: the request is nested too deeply");
        }
        let rule = "the request body is not valid JSON, which has no `NaN` and no half of a surrogate pair";
        let breach = Breach::new(rule, format!("line {} column {}", error.line(), error.column()));
        self.record_breach(&breach, true);
        ApiError { param: None, ..breach.error() }
    }

    /// Records the rules that a request breaks, and gives the error for the first that is enforced.
    fn refusal(&self, breaches: Vec<Breach>) -> Option<ApiError> {
        let is_enforced =
            |breach: &Breach| breach.is_always_refused || self.strictness == Strictness::RequestsAndSchemas;
        let (refused, noted): (Vec<Breach>, Vec<Breach>) = breaches.into_iter().partition(is_enforced);
        for (breaches, refused) in [(&refused, true), (&noted, false)] {
            breaches.iter().take(MAX_BREACHES).for_each(|breach| self.record_breach(breach, refused));
        }
        refused.first().map(Breach::error)
    }

    fn record_breach(&self, Breach { rule, path, .. }: &Breach, refused: bool) {
        if refused || lock(&self.noted_breaches).insert(format!("{rule}{path}")) {
            self.recorder.event(EventKind::RuleBroken { rule: (*rule).to_owned(), path: path.clone(), refused });
        }
    }
}
