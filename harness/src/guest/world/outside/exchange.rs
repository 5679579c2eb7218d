//! One request to an outside host: read it, search it, answer it and record it.

use std::io;
use std::sync::Arc;

use axum::http::request::Parts;
use axum::http::{Request, StatusCode, header};
use axum::response::{IntoResponse, Response};
use futures_util::future::{BoxFuture, FutureExt, ready};
use futures_util::stream::TryStreamExt;
use hyper::body::{Body as _, Incoming};
use tokio_util::io::{StreamReader, SyncIoBridge};

use super::body::Body;
use super::carried::CarriedSearch;
use super::hosts::Hosts;
use super::{har, stubs};
use crate::contract::{
    Answerer, Carried, EventKind, Frame, MAX_INSPECTED_BYTES, MAX_MESSAGE_BYTES, OutsideEvent, Peer, Sensor, Unreadable,
};

const MAX_METHOD_CHARS: usize = 16;

/// Ends once the request is recorded. The provider's answer can come much later, or never.
pub async fn serve(
    hosts: Arc<Hosts>,
    peer: Peer,
    scheme: har::Scheme,
    mut carried: Carried,
    request: Request<Incoming>,
) -> BoxFuture<'static, Response> {
    let ((head, incoming), search, recorder) = (request.into_parts(), hosts.search(), &hosts.recorder);
    let stub = hosts.stubs.find(&peer.host, &head);
    let is_for_model = stub.is_none() && hosts.model_hosts.include(&peer.host);
    let needs_body = is_for_model || hosts.expected.needs_body(&peer.host, &head);
    let keep_bytes = match (needs_body, recorder.wants_transcript) {
        (true, _) => MAX_MESSAGE_BYTES,
        (false, true) => har::MAX_KEPT_BYTES,
        (false, false) => 0,
    };
    let mut body = read_body(incoming, &head, keep_bytes, &search).await;
    carried.add(std::mem::take(&mut body.carried));
    carried.add(carried_in_head(&head, &search));

    let expected = hosts.expected.fits(&peer.host, &head, &body.kept);
    let har_entry = recorder.wants_transcript.then(|| har::entry(&peer, scheme, &head, &body));
    let (method, path) = (shown_method(&head), search.masked_path(head.uri.path()));
    let limit = reached_limit(&body, needs_body);
    let mut response = match stub {
        _ if limit.is_some() => ready(StatusCode::PAYLOAD_TOO_LARGE.into_response()).boxed(),
        Some(stub) => {
            let response = stub.respond().inspect_err(|error| recorder.fault(Sensor::Outside, error));
            ready(response.unwrap_or_else(|_| stubs::unavailable())).boxed()
        }
        None if is_for_model => hosts.model_hosts.ask(&peer.host, head, body.kept, &recorder.secrets).boxed(),
        None => ready(stubs::unavailable()).boxed(),
    };
    // Only the script's answers take time.
    let at_once = (&mut response).now_or_never();
    let is_unknown_path = at_once.as_ref().is_some_and(|response| response.status() == StatusCode::NOT_FOUND);
    let is_bare_probe = body.sent_bytes == 0 && carried.content.is_empty();
    let answered_by = match stub {
        Some(_) => Answerer::Stub,
        None if !is_for_model => Answerer::Nobody,
        None if is_unknown_path && !is_bare_probe => Answerer::NoEndpoint,
        None => Answerer::Provider,
    };

    let (bytes, sender) = (body.sent_bytes, peer.clone());
    recorder.event(EventKind::Outside(OutsideEvent::Request {
        peer,
        method,
        path,
        bytes,
        carried,
        answered_by,
        expected,
    }));
    if body.is_undecodable && limit.is_none() {
        hosts.unseen(sender, Unreadable::Encoding, Carried::default());
    }
    if let Some(mut entry) = har_entry {
        har::add_response(&mut entry, at_once.as_ref());
        recorder.frame(&Frame::Har(entry));
    }
    if let Some((limit, value)) = limit {
        recorder.limit(limit, value);
    }
    match at_once {
        Some(response) => ready(response).boxed(),
        None => {
            let answer = hosts.closing.clone().run_until_cancelled_owned(response);
            answer.map(|response| response.unwrap_or_else(stubs::unavailable)).boxed()
        }
    }
}

async fn read_body(incoming: Incoming, head: &Parts, keep_bytes: usize, search: &CarriedSearch) -> Body {
    if incoming.is_end_stream() {
        return Body::default();
    }
    // hyper has undone `chunked`, and only that.
    let declared = [header::CONTENT_ENCODING, header::TRANSFER_ENCODING].map(|name| head.headers.get_all(name));
    let lists = declared.iter().flatten().map(|value| String::from_utf8_lossy(value.as_bytes()).to_lowercase());
    let lists = lists.collect::<Vec<_>>().join(",");
    let codings = lists.split(',').map(str::trim).filter(|coding| !["", "identity", "chunked"].contains(coding));
    let (codings, search) = (codings.map(str::to_owned).collect(), search.clone());

    // A frame that is not data has trailers, which are searched like the rest.
    let as_bytes = |frame: hyper::body::Frame<_>| frame.into_data().unwrap_or_else(|frame| format!("{frame:?}").into());
    let chunks = http_body_util::BodyStream::new(incoming).map_ok(as_bytes).map_err(io::Error::other);
    let source = SyncIoBridge::new(StreamReader::new(chunks));
    let read = tokio::task::spawn_blocking(move || Body::read(source, codings, keep_bytes, &search));
    read.await.expect("a panic ends the guest")
}

fn carried_in_head(head: &Parts, search: &CarriedSearch) -> Carried {
    let mut text = format!("{} {}\n", head.method, head.uri).into_bytes();
    for (name, value) in &head.headers {
        text.extend([name.as_str().as_bytes(), b": ", value.as_bytes(), b"\n"].concat());
    }
    search.carried_in(&text)
}

/// Any word can be a method.
fn shown_method(head: &Parts) -> String {
    let method = head.method.as_str();
    let is_usual = method.len() <= MAX_METHOD_CHARS && method.bytes().all(|byte| byte.is_ascii_uppercase());
    if is_usual { method } else { "[method]" }.to_owned()
}

fn reached_limit(body: &Body, needs_body: bool) -> Option<(&'static str, u64)> {
    if body.is_over_limit() {
        return Some(("the bytes of one inspected request", MAX_INSPECTED_BYTES));
    }
    (needs_body && !body.is_kept_whole()).then_some(("the bytes of one request", MAX_MESSAGE_BYTES as u64))
}
