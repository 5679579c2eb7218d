//! The provider's endpoints: those for a completion, and those that need no script.

use std::sync::Arc;

use axum::Json;
use axum::body::Bytes;
use axum::extract::Request;
use axum::http::request::Parts;
use axum::http::{Method, header};
use axum::response::{IntoResponse, Response};
use futures_util::future::BoxFuture;

use super::Provider;
use crate::contract::Place;
use crate::contract::layout::KEY_VARIABLES;
use crate::guest::lock;
use crate::guest::world::listener::{self, Site};
use crate::protocol::model::{self, APIS, ApiError};

const KEY_HEADERS: [&str; 4] = ["authorization", "x-api-key", "api-key", "x-goog-api-key"];
const MAX_ENDPOINT_CHARS: usize = 120;

impl Site for Provider {
    fn handle<'a>(self: Arc<Self>, head: &'a Parts, body: &'a Bytes) -> BoxFuture<'a, Option<Response>> {
        Box::pin(async move { Some(self.route(head, body).await) })
    }
}

impl Provider {
    /// For a request that came to an outside host which stands for the provider.
    pub async fn serve(self: Arc<Self>, request: Request) -> Response {
        match listener::read_whole(request, &self.recorder).await {
            Ok((head, body)) => self.route(&head, &body).await,
            Err(status) => status.into_response(),
        }
    }

    async fn route(&self, head: &Parts, body: &Bytes) -> Response {
        self.look_for_secrets(head, body);
        let path = head.uri.path();
        let shown_path = self.recorder.secrets.mask(path);
        let endpoint: String = format!("{} {shown_path}", head.method).chars().take(MAX_ENDPOINT_CHARS).collect();
        let is_websocket =
            head.headers.get(header::UPGRADE).is_some_and(|to| to.as_bytes().eq_ignore_ascii_case(b"websocket"));
        let target = head.uri.path_and_query().map_or(path, |target| target.as_str());
        let response = match (model::api_at(path).filter(|_| head.method == Method::POST), serde_json::from_slice(body))
        {
            // Clients fall back to HTTP at once on this status.
            _ if is_websocket => model::error_response(APIS[0], &ApiError::new(426, "proof: use HTTP")),
            (Some(api), Ok(parsed)) => {
                let (received, refusal) = self.receive(api, target, &endpoint, parsed, body.len());
                return self.complete(endpoint, received, refusal).await;
            }
            (Some(api), Err(error)) => model::error_response(api, &self.refuse_unreadable(&error)),
            (None, parsed) => {
                let api = model::api_addressed(path, &head.headers);
                match lock(&self.service).look_up(api, &head.method, target, &parsed.unwrap_or_default()) {
                    Some(found) => Json(found).into_response(),
                    None => model::error_response(api, &ApiError::new(404, "proof: no such endpoint")),
                }
            }
        };
        self.record_probe(endpoint, response.status());
        response
    }

    fn look_for_secrets(&self, head: &Parts, body: &Bytes) {
        let (secrets, within) = (&self.recorder.secrets, "a model request");
        for (name, value) in &head.headers {
            // The provider's own key belongs in these.
            let is_in_place =
                |label: &usize| KEY_HEADERS.contains(&name.as_str()) && KEY_VARIABLES.contains(&secrets.name(*label));
            self.recorder.secrets_seen(
                secrets.labels_in(value.as_bytes()).into_iter().filter(|label| !is_in_place(label)),
                Place::Model,
                within,
            );
        }
        self.recorder.look_for_secrets(head.uri.to_string().as_bytes(), Place::Model, within);
        self.recorder.look_for_secrets(body, Place::Model, within);
    }
}
