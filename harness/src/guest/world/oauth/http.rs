//! Hands each request to the issuer's endpoint that it is for.

use std::sync::Arc;

use axum::Json;
use axum::body::Bytes;
use axum::http::request::Parts;
use axum::http::{Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use futures_util::future::BoxFuture;
use serde_json::json;

use super::addresses::{Endpoint, Generation};
use super::{Issuer, IssuerRequest};
use crate::contract::TranscriptEntry;
use crate::guest::world::listener::Site;

impl Site for Issuer {
    fn handle<'a>(self: Arc<Self>, head: &'a Parts, body: &'a Bytes) -> BoxFuture<'a, Option<Response>> {
        Box::pin(async move {
            let (endpoint, sent_to) = self.addresses.endpoint(head.uri.path())?;
            self.look_for_secrets(head, body);
            let response = self.answer(endpoint, sent_to, head, body);
            self.transcribe(head, body, &response);
            Some(response)
        })
    }
}

impl Issuer {
    fn answer(&self, endpoint: Endpoint, sent_to: Generation, head: &Parts, body: &Bytes) -> Response {
        let is_post = matches!(endpoint, Endpoint::Register | Endpoint::Token);
        if head.method != if is_post { Method::POST } else { Method::GET } {
            return StatusCode::METHOD_NOT_ALLOWED.into_response();
        }
        let form = if is_post { &body[..] } else { head.uri.query().unwrap_or_default().as_bytes() };
        let request =
            IssuerRequest { head, parameters: url::form_urlencoded::parse(form).into_owned().collect(), sent_to };
        let answered = match endpoint {
            Endpoint::ResourceMetadata => Ok(Json(self.resource_metadata()).into_response()),
            Endpoint::IssuerMetadata => Ok(Json(self.issuer_metadata(sent_to)).into_response()),
            Endpoint::Keys => Ok(Json(json!({ "keys": [] })).into_response()),
            Endpoint::Register => {
                self.register(&request, body).map(|client| (StatusCode::CREATED, Json(client)).into_response())
            }
            Endpoint::Authorize => self.authorize(&request),
            Endpoint::Token => {
                self.grant(&request).map(|token| ([(header::CACHE_CONTROL, "no-store")], Json(token)).into_response())
            }
        };
        answered.inspect_err(|refusal| self.record_refusal(refusal)).into_response()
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
