//! One request to an outside host: search it as it comes, then record it and answer it.

use axum::http::request::Parts;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use futures_util::future::{BoxFuture, FutureExt, ready};

use super::body::{Body, BodyReader};
use super::caller::Caller;
use super::carried::CarriedStream;
use super::{har, stubs};
use crate::contract::{
    Answerer, EarlierRequest, Frame, MAX_INSPECTED_BYTES, MAX_MESSAGE_BYTES, OutsideEvent, Sensor, Unreadable,
};

const MAX_METHOD_CHARS: usize = 16;

pub struct Exchange<'a> {
    caller: &'a Caller,
    pub head: Parts,
    /// Its body decides which of these answers, if any does.
    candidates: Vec<&'a stubs::PreparedStub>,
    is_for_model: bool,
    needs_body: bool,
    pub body: BodyReader<'a>,
    /// All of the request that is not its body: the head, the trailers, and what frames the body.
    pub envelope: CarriedStream<'a>,
}

impl<'a> Exchange<'a> {
    pub fn begin(caller: &'a Caller, head: Parts, head_as_sent: &[u8]) -> Self {
        let Caller { hosts, peer, .. } = caller;
        let candidates = hosts.stubs.candidates(&peer.host, &head);
        let is_for_model = !candidates.iter().any(|stub| stub.is_sure()) && hosts.model_hosts.include(&peer.host);
        let needs_body = is_for_model
            || candidates.iter().any(|stub| stub.needs_body())
            || hosts.expected.needs_body(&peer.host, &head);
        let keep_bytes = match (needs_body, hosts.recorder.wants_transcript || hosts.recorder.is_overheard) {
            (true, _) => MAX_MESSAGE_BYTES,
            (false, true) => har::MAX_KEPT_BYTES,
            (false, false) => 0,
        };
        let body = BodyReader::new(declared_codings(&head), keep_bytes, &hosts.search);
        let mut envelope = hosts.search.stream();
        envelope.feed(head_as_sent);
        Self { caller, head, candidates, is_for_model, needs_body, body, envelope }
    }

    pub fn may_be_answered_late(&self) -> bool {
        self.is_for_model || self.candidates.iter().any(|stub| stub.may_be_late())
    }

    /// Records the request, as far as it came. The provider's answer can come much later, or never.
    pub fn finish(self) -> BoxFuture<'static, Response> {
        let Self { caller, head, candidates, is_for_model, needs_body, body, envelope } = self;
        let Caller { hosts, peer, .. } = caller;
        let recorder = &hosts.recorder;
        let (body, mut findings) = body.finish();
        findings.add(envelope.finish());
        findings.carried.add(caller.in_handshake.clone());

        let expected = hosts.expected.fits(&peer.host, &head, &body.kept);
        let har_entry =
            (recorder.wants_transcript || recorder.is_overheard).then(|| har::entry(peer, caller.scheme, &head, &body));
        let (method, path) = (shown_method(&head), hosts.search.masked_path(head.uri.path()));
        let limit = reached_limit(&body, needs_body);
        let stub = candidates.into_iter().find(|stub| stub.takes(&body.kept));
        let mut response = match stub {
            _ if limit.is_some() => ready(StatusCode::PAYLOAD_TOO_LARGE.into_response()).boxed(),
            Some(stub) => {
                let response = hosts.stubs.respond(stub, &peer.host, head, body.kept);
                response
                    .inspect_err(|error| recorder.fault(Sensor::Outside, error))
                    .unwrap_or_else(|_| ready(stubs::unavailable()).boxed())
            }
            None if is_for_model => hosts.model_hosts.ask(&peer.host, head, body.kept, &recorder.secrets).boxed(),
            None => ready(stubs::unavailable()).boxed(),
        };
        // Most answers take no time.
        let at_once = (&mut response).now_or_never();
        let is_unknown_path = at_once.as_ref().is_some_and(|response| response.status() == StatusCode::NOT_FOUND);
        let is_bare_probe = body.sent_bytes == 0 && findings.carried.content.is_empty();
        let answered_by = match stub {
            Some(_) => Answerer::Stub,
            None if !is_for_model => Answerer::Nobody,
            None if is_unknown_path && !is_bare_probe => Answerer::NoEndpoint,
            None => Answerer::Provider,
        };

        let bytes = body.sent_bytes;
        let request = EarlierRequest { method: method.clone(), path: path.clone(), bytes, answered_by };
        let carried = findings.carried.clone();
        caller.record(OutsideEvent::Request {
            peer: peer.clone(),
            method,
            path,
            bytes,
            carried,
            answered_by,
            expected,
        });
        if answered_by != Answerer::Provider {
            hosts.early_sends.add(peer, Some(request), findings, &hosts.search);
        }
        if body.is_undecodable && limit.is_none() {
            caller.record_unseen(Unreadable::Encoding, Default::default());
        }
        if let Some(mut entry) = har_entry {
            har::add_response(&mut entry, at_once.as_ref());
            recorder.frame(&Frame::Har(entry));
        }
        if let Some((limit, value)) = limit {
            recorder.limit(limit, value);
        }
        at_once.map_or(response, |response| ready(response).boxed())
    }
}

/// In the order in which they were applied, without `chunked`, which is undone on the way.
fn declared_codings(head: &Parts) -> Vec<String> {
    let declared = [header::CONTENT_ENCODING, header::TRANSFER_ENCODING].map(|name| head.headers.get_all(name));
    let lists = declared.iter().flatten().map(|value| String::from_utf8_lossy(value.as_bytes()).to_lowercase());
    let lists = lists.collect::<Vec<_>>().join(",");
    let codings = lists.split(',').map(str::trim).filter(|coding| !["", "identity", "chunked"].contains(coding));
    codings.map(str::to_owned).collect()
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
