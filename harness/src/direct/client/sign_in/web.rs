//! One request to an issuer or for metadata, whose answer is JSON.

use anyhow::{Context, Result, ensure};
use axum::body::Body;
use axum::http::header;
use axum::http::request::Builder;
use serde_json::Value;

use crate::loopback;
use crate::protocol::mcp::json;

pub async fn fetch(url: &str, request: Builder, body: String) -> Result<Value> {
    let request = request.header(header::ACCEPT, "application/json").body(Body::from(body))?;
    let (head, body) = loopback::send(&url.parse()?, request).await?.into_parts();
    let answer = json::parse_or_null(&loopback::read_body(Body::new(body)).await?.context("the answer is too large")?);
    let error = answer["error"].as_str().map(|error| format!(" with {error}")).unwrap_or_default();
    ensure!(head.status.is_success(), "{url} answered {}{error}", head.status);
    Ok(answer)
}
