//! A request and its answer as an entry of an HTTP archive (HAR 1.2), for the transcript.

use axum::http::request::Parts;
use axum::http::{HeaderMap, header};
use axum::response::Response;
use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::percent_decode_str;
use serde_json::{Value, json};

use super::body::Body;
use crate::contract::Peer;

pub const MAX_KEPT_BYTES: usize = 1 << 20;

#[derive(Clone, Copy, PartialEq)]
pub enum Scheme {
    Http,
    Https,
}

/// The request's half. The answer's body is in the suite or elsewhere in the transcript, so it is left out.
pub fn entry(peer: &Peer, scheme: Scheme, head: &Parts, body: &Body) -> Value {
    let origin = match (scheme, peer.port) {
        (Scheme::Http, 80) => format!("http://{}", peer.host),
        (Scheme::Https, 443) => format!("https://{}", peer.host),
        (Scheme::Http, port) => format!("http://{}:{port}", peer.host),
        (Scheme::Https, port) => format!("https://{}:{port}", peer.host),
    };
    let mut request = json!({
        "method": head.method.as_str(),
        "url": origin + head.uri.path_and_query().map_or("", |path| path.as_str()),
        "httpVersion": format!("{:?}", head.version),
        "cookies": cookies(texts_of(&head.headers, header::COOKIE).flat_map(|line| line.split(';'))),
        "headers": listed(&head.headers),
        "queryString": parameters(head.uri.query().unwrap_or_default()),
        "headersSize": -1,
        "bodySize": body.sent_bytes,
    });
    if body.sent_bytes > 0 {
        request["postData"] = post_data(head, body);
    }
    json!({
        "startedDateTime": jiff::Timestamp::now(),
        "time": 0,
        "comment": format!("sent by {}", peer.by),
        "request": request,
        "cache": {},
        "timings": { "send": 0, "wait": 0, "receive": 0 },
    })
}

/// An answer that the script has yet to give has the status 0, as any has that a browser did not receive.
pub fn add_response(entry: &mut Value, response: Option<&Response>) {
    let (status, no_headers) = (response.map(Response::status), HeaderMap::new());
    let headers = response.map_or(&no_headers, Response::headers);
    entry["response"] = json!({
        "status": status.map_or(0, |status| status.as_u16()),
        "statusText": status.and_then(|status| status.canonical_reason()).unwrap_or_default(),
        "httpVersion": entry["request"]["httpVersion"],
        "cookies": cookies(texts_of(headers, header::SET_COOKIE).filter_map(|line| line.split(';').next())),
        "headers": listed(headers),
        "content": { "size": 0, "mimeType": text_of(headers, header::CONTENT_TYPE) },
        "redirectURL": text_of(headers, header::LOCATION),
        "headersSize": -1,
        "bodySize": -1,
    });
}

fn post_data(head: &Parts, body: &Body) -> Value {
    let kept = &body.kept[..body.kept.len().min(MAX_KEPT_BYTES)];
    let mut data = json!({ "mimeType": text_of(&head.headers, header::CONTENT_TYPE) });
    match str::from_utf8(kept) {
        // An error with no length is a character that the limit has cut.
        Err(error) if error.error_len().is_some() => {
            data["text"] = BASE64_STANDARD.encode(kept).into();
            // HAR 1.2 has no such field for a request, and lets a writer add those that begin with `_`.
            data["_encoding"] = "base64".into();
        }
        _ => data["text"] = String::from_utf8_lossy(kept).into(),
    }
    if (kept.len() as u64) < body.decoded_bytes {
        data["comment"] = format!("the first {} of {} decoded bytes", kept.len(), body.decoded_bytes).into();
    }
    data
}

fn listed(headers: &HeaderMap) -> Vec<Value> {
    let pairs = headers.iter().map(|(name, value)| (name.as_str(), String::from_utf8_lossy(value.as_bytes())));
    pairs.map(|(name, value)| json!({ "name": name, "value": value })).collect()
}

fn parameters(query: &str) -> Vec<Value> {
    let decoded = |text: &str| percent_decode_str(&text.replace('+', " ")).decode_utf8_lossy().into_owned();
    let pairs = query.split('&').filter(|pair| !pair.is_empty()).map(|pair| pair.split_once('=').unwrap_or((pair, "")));
    pairs.map(|(name, value)| json!({ "name": decoded(name), "value": decoded(value) })).collect()
}

fn cookies<'a>(pairs: impl Iterator<Item = &'a str>) -> Vec<Value> {
    let pairs = pairs.filter_map(|pair| pair.trim().split_once('='));
    pairs.map(|(name, value)| json!({ "name": name, "value": value })).collect()
}

fn texts_of(headers: &HeaderMap, name: header::HeaderName) -> impl Iterator<Item = &str> {
    headers.get_all(name).into_iter().filter_map(|value| value.to_str().ok())
}

fn text_of(headers: &HeaderMap, name: header::HeaderName) -> &str {
    headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
}
