//! Reads a request as the real API would, and writes the reply. What is wrong or left out goes on record.

use axum::response::Response;
use serde_json::{Value, json};

use super::Provider;
use crate::contract::{EventKind, ModelQuirk, Strictness};
use crate::guest::lock;
use crate::protocol::model::{Api, ApiError, Breach, Received, Reply};

/// Of one request. One mistake in a shared schema can show in every tool.
const MAX_BREACHES: usize = 5;

impl Provider {
    /// Also gives the error with which the real API would refuse the request.
    pub(super) fn receive(&self, api: Api, target: &str, endpoint: &str, body: Value) -> (Received, Option<ApiError>) {
        self.recorder.transcribe(|| json!({ "to_model": endpoint, "request": body }));
        let mut received = lock(&self.service).receive(api, target, body);
        let refusal = self.refusal(std::mem::take(&mut received.breaches));
        (received, refusal)
    }

    /// `quirks` are those of the step.
    pub(super) fn respond(&self, received: &Received, reply: &Reply, quirks: &[ModelQuirk]) -> Response {
        lock(&self.service).respond(received, reply, quirks)
    }

    /// Records the rules that a request breaks, and gives the error for the first that is enforced.
    fn refusal(&self, breaches: Vec<Breach>) -> Option<ApiError> {
        let is_enforced =
            |breach: &Breach| breach.is_always_refused || self.strictness == Strictness::RequestsAndSchemas;
        let (refused, noted): (Vec<Breach>, Vec<Breach>) = breaches.into_iter().partition(is_enforced);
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
