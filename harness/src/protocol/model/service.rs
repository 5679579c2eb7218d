//! The provider's side of all five APIs, with what it remembers from one request to the next.

use axum::response::Response;
use serde_json::Value;

use super::Api;
use super::conversation::{ApiError, Breach, Request};
use super::reply::{self, Reply};
use super::stored::StoredResponses;
use crate::contract::{ModelQuirk, ProviderPlan, Strictness};

pub struct ModelService {
    plan: ProviderPlan,
    stored: StoredResponses,
}

/// A request for a completion, as the provider has read it.
pub struct Received {
    pub api: Api,
    pub request: Request,
    /// With what it refers to written out.
    pub body: Value,
    pub breaches: Vec<Breach>,
    /// The API's own error, if the request is longer than the context window.
    pub overflow: Option<ApiError>,
}

impl ModelService {
    pub fn new(plan: &ProviderPlan) -> Self {
        Self { plan: plan.clone(), stored: StoredResponses::default() }
    }

    /// `target` is the path with its query.
    pub fn receive(&self, api: Api, target: &str, body: Value) -> Received {
        let previous_answer = body["previous_response_id"].as_str().map(|id| id.trim_start_matches("resp_").to_owned());
        let (body, unknown) = match self.stored.expand(api, &body) {
            Ok(expanded) => (expanded.unwrap_or(body), None),
            Err(breach) => (body, Some(breach)),
        };
        let breaches = match self.plan.strictness {
            Strictness::Nothing => Vec::new(),
            _ => unknown.map_or_else(|| api.breaches(&body), |breach| vec![breach]),
        };
        Received {
            api,
            request: Request { previous_answer, ..api.read(target, &body) },
            body,
            breaches,
            overflow: None,
        }
    }

    /// `quirks` are those of the step, beside the provider's own.
    pub fn respond(&mut self, received: &Received, reply: &Reply, _quirks: &[ModelQuirk]) -> Response {
        if let Reply::Answer(answer) = reply {
            self.stored.store(received.api, &received.body, &received.request.form, &answer.turn());
        }
        reply::respond(received.api, &received.request.form, reply)
    }
}
