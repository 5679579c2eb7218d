//! Lets a request through to its MCP server only with a good token.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use axum::Json;
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderName, Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use super::addresses::{Endpoint, Generation};
use super::credentials::bearer_token;
use super::{Issuer, READ, State, WRITE};
use crate::contract::{Duty, OauthEvent, OauthQuirk};
use crate::guest::lock;
use crate::protocol::mcp::{self, SESSION_HEADER};

pub struct Gate {
    pub issuer: Arc<Issuer>,
    /// What the server gets in place of the token.
    headers: HeaderMap,
}

impl Gate {
    /// `headers` is an object of texts.
    pub fn new(issuer: Arc<Issuer>, headers: &Value) -> Result<Self> {
        let parsed = |(name, value): (&String, &Value)| {
            let header = name.parse::<HeaderName>().ok().zip(value.as_str().and_then(|value| value.parse().ok()));
            header.with_context(|| format!("`headers.{name}` cannot be sent as a header"))
        };
        Ok(Self { issuer, headers: headers.as_object().into_iter().flatten().map(parsed).collect::<Result<_>>()? })
    }

    /// The answer to a request that may not pass.
    pub fn refusal(&self, head: &Parts, body: &[u8]) -> Option<Response> {
        let issuer = &self.issuer;
        issuer.look_for_token_in_url(head);
        let now = issuer.clock.elapsed();
        let generation = issuer.current_generation();
        let mut state = lock(&issuer.state);
        let Some(given) = bearer_token(&head.headers) else {
            if has_left_token_out(head, body, &state, now) {
                issuer.breached(Duty::Token, "left its token out of a request in its session", head.method.as_str());
            }
            return Some(self.challenge(None));
        };
        let Some(token) =
            state.access_tokens.get_mut(given).filter(|own| own.expiry > now && own.issued_by == generation)
        else {
            return Some(self.challenge(Some("invalid_token")));
        };
        let is_too_narrow =
            issuer.has(OauthQuirk::ScopeNeverEnough) || issuer.has(OauthQuirk::WiderScope) && !token.may_write;
        if is_too_narrow && is_tool_call(body) {
            state.has_demanded_scope = true;
            issuer.event(OauthEvent::ScopeDemanded);
            return Some(self.denial(StatusCode::FORBIDDEN, Some("insufficient_scope"), WRITE));
        }
        if !std::mem::replace(&mut token.was_admitted, true) {
            issuer.event(OauthEvent::Admitted);
        }
        None
    }

    /// For a request that may pass.
    pub fn swap_token_for_headers(&self, headers: &mut HeaderMap) {
        headers.remove(header::AUTHORIZATION);
        headers.extend(self.headers.clone());
    }

    fn challenge(&self, error: Option<&str>) -> Response {
        self.issuer.event(OauthEvent::Challenged);
        self.denial(StatusCode::UNAUTHORIZED, error, READ)
    }

    fn denial(&self, status: StatusCode, error: Option<&str>, scope: &str) -> Response {
        let issuer = &self.issuer;
        let names_metadata = !issuer.has(OauthQuirk::NoMetadataUrl) && !issuer.has(OauthQuirk::RootMetadata);
        let metadata = issuer.addresses.url_of(Endpoint::ResourceMetadata, Generation::First);
        let parameters =
            [("error", error), ("resource_metadata", names_metadata.then_some(&*metadata)), ("scope", Some(scope))];
        let parameters: Vec<String> =
            parameters.iter().filter_map(|(name, value)| Some(format!("{name}=\"{}\"", (*value)?))).collect();
        let challenge = format!("Bearer {}", parameters.join(", "));
        (status, [(header::WWW_AUTHENTICATE, challenge)], Json(json!({ "error": error.unwrap_or("unauthorized") })))
            .into_response()
    }
}

/// Whether a client that is signed in has sent a request of its session without a token, and will never notice.
/// A call is sent again after its 401, but a stream, a notification or the end of a session is simply lost.
fn has_left_token_out(head: &Parts, body: &[u8], state: &State, now: Duration) -> bool {
    // A client may drop a token that has proved too narrow.
    let is_lost_unnoticed = head.method != Method::POST || is_notification(body) && !state.has_demanded_scope;
    let is_signed_in = !state.access_tokens.is_empty() && state.access_tokens.values().all(|token| token.expiry > now);
    is_lost_unnoticed && head.headers.contains_key(SESSION_HEADER) && is_signed_in
}

fn is_notification(body: &[u8]) -> bool {
    let message = mcp::json::parse_or_null(body);
    message["method"].is_string() && message["id"].is_null()
}

fn is_tool_call(body: &[u8]) -> bool {
    mcp::batch(&mcp::json::parse_or_null(body)).iter().any(|message| message["method"] == "tools/call")
}
