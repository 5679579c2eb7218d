//! The answers that a suite gives for outside hosts.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use axum::body::{Body, Bytes};
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderName, HeaderValue, Request, StatusCode, Version, header};
use axum::response::{IntoResponse, Response};
use futures_util::future::{BoxFuture, FutureExt, ready};
use tokio_util::io::ReaderStream;

use super::routes::RouteMatcher;
use crate::contract::template::Scope;
use crate::contract::{Matcher, Stub, StubBody};
use crate::guest::clock::Clock;
use crate::guest::lock;
use crate::guest::process::services::ServicePorts;
use crate::guest::record::text_check::{Medium, TextCheck};
use crate::loopback;

const MEDIA_TYPES: [(&str, &str); 4] = [
    ("json", "application/json"),
    ("html", "text/html; charset=utf-8"),
    ("txt", "text/plain; charset=utf-8"),
    ("xml", "application/xml"),
];
/// These describe one connection, so they are not passed between a client and a service.
const HOP_HEADERS: [&str; 5] = ["connection", "keep-alive", "transfer-encoding", "upgrade", "expect"];

pub struct Stubs {
    all: Vec<PreparedStub>,
    clock: Arc<Clock>,
    service_ports: ServicePorts,
}

pub struct PreparedStub {
    route: RouteMatcher,
    in_body: Vec<TextCheck>,
    in_headers: Vec<(HeaderName, String)>,
    /// Without a number, it answers every request.
    turns_left: Option<AtomicU64>,
    delay: Option<Duration>,
    status: StatusCode,
    headers: HeaderMap,
    body: Source,
}

enum Source {
    Bytes(Bytes),
    File(PathBuf),
    Service(String),
}

impl Stubs {
    pub fn new(stubs: &[Stub], scope: &Scope, clock: Arc<Clock>, service_ports: ServicePorts) -> Result<Self> {
        let prepare = |stub: &Stub| {
            PreparedStub::new(stub, scope).with_context(|| format!("`network.stubs.{}`", stub.route.host))
        };
        Ok(Self { all: stubs.iter().map(prepare).collect::<Result<_>>()?, clock, service_ports })
    }

    /// Those that may answer a request with this head, in order. None follows one that is sure to.
    pub fn candidates(&self, host: &str, head: &Parts) -> Vec<&PreparedStub> {
        let mut candidates = Vec::new();
        for stub in self.all.iter().filter(|stub| stub.fits_head(host, head)) {
            candidates.push(stub);
            if stub.is_sure() {
                break;
            }
        }
        candidates
    }

    pub fn include(&self, host: &str) -> bool {
        self.all.iter().any(|stub| stub.route.fits_host(host))
    }

    /// `body` is the request's, decoded.
    pub fn respond(
        &self,
        stub: &PreparedStub,
        host: &str,
        head: Parts,
        body: Vec<u8>,
    ) -> std::io::Result<BoxFuture<'static, Response>> {
        let own = |body: Body| ready((stub.status, stub.headers.clone(), body).into_response()).boxed();
        let response = match &stub.body {
            Source::Bytes(bytes) => own(bytes.clone().into()),
            Source::File(path) => {
                let file = tokio::fs::File::from_std(std::fs::File::open(path)?);
                own(Body::from_stream(ReaderStream::with_capacity(file, 64 << 10)))
            }
            Source::Service(name) => {
                let (port, host) = (lock(&self.service_ports).get(name).copied(), host.to_owned());
                let passed_on =
                    async move { pass_on(port.context("it has not started yet")?, &host, head, body).await };
                let failed = |error| {
                    (StatusCode::BAD_GATEWAY, format!("proof: the stub's service failed: {error}\n")).into_response()
                };
                passed_on.map(move |answer| answer.unwrap_or_else(failed)).boxed()
            }
        };
        let Some(delay) = stub.delay else { return Ok(response) };
        let clock = self.clock.clone();
        Ok(async move { clock.sleep(delay).then(|()| response).await }.boxed())
    }
}

/// The service sees the host that the client named, as it would behind a proxy.
async fn pass_on(port: u16, host: &str, mut head: Parts, body: Vec<u8>) -> Result<Response> {
    for name in HOP_HEADERS.iter().chain(&["content-encoding", "content-length"]) {
        head.headers.remove(*name);
    }
    head.headers.entry(header::HOST).or_insert(host.parse()?);
    head.uri = head.uri.path_and_query().map_or("/", |target| target.as_str()).parse()?;
    head.version = Version::HTTP_11;
    let mut response = loopback::send_as_it_is("localhost", port, Request::from_parts(head, body.into())).await?;
    HOP_HEADERS.iter().for_each(|name| drop(response.headers_mut().remove(*name)));
    Ok(response.map(Body::new))
}

impl PreparedStub {
    fn new(stub: &Stub, scope: &Scope) -> Result<Self> {
        let (body, extension) = match &stub.body {
            StubBody::Text(text) => (Source::Bytes(scope.render(text)?.into()), "txt"),
            StubBody::Json(value) => (Source::Bytes(scope.render_json(value)?.to_string().into()), "json"),
            StubBody::File(path) => (Source::File(path.into()), path.rsplit('.').next().unwrap_or_default()),
            StubBody::Service(name) => (Source::Service(name.clone()), ""),
        };
        let known_type = MEDIA_TYPES.iter().find(|(known, _)| *known == extension);
        let media_type = known_type.map_or("application/octet-stream", |(_, media_type)| media_type);
        let mut headers = HeaderMap::from_iter([(header::CONTENT_TYPE, HeaderValue::from_static(media_type))]);
        if let Source::File(path) = &body {
            let file = path.metadata().with_context(|| format!("cannot read {}", path.display()))?;
            ensure!(file.is_file(), "{} is not a file", path.display());
            headers.insert(header::CONTENT_LENGTH, file.len().into());
        }
        for (name, value) in &stub.headers {
            let value = HeaderValue::try_from(scope.render(value)?).with_context(|| format!("the header {name}"))?;
            headers.insert(HeaderName::try_from(name)?, value);
        }
        let in_body = stub.when.body.iter().map(|text| TextCheck::new(Matcher::Contains, text, scope, Medium::Body));
        let in_headers = stub.when.headers.iter().map(|(name, text)| Ok((name.parse()?, scope.render(text)?)));
        Ok(Self {
            route: RouteMatcher::new(&stub.route)?,
            in_body: in_body.collect::<Result<_>>()?,
            in_headers: in_headers.collect::<Result<_>>()?,
            turns_left: stub.times.map(AtomicU64::new),
            delay: stub.delay,
            status: stub.status.try_into()?,
            headers,
            body,
        })
    }

    fn fits_head(&self, host: &str, head: &Parts) -> bool {
        let has = |(name, text): &(HeaderName, String)| {
            head.headers.get_all(name).iter().any(|value| String::from_utf8_lossy(value.as_bytes()).contains(text))
        };
        self.route.fits(host, head) && self.in_headers.iter().all(has)
    }

    /// Whether it answers every request whose head it fits.
    pub fn is_sure(&self) -> bool {
        self.in_body.is_empty() && self.turns_left.is_none()
    }

    pub fn needs_body(&self) -> bool {
        !self.in_body.is_empty() || matches!(self.body, Source::Service(_))
    }

    pub fn may_be_late(&self) -> bool {
        self.delay.is_some() || matches!(self.body, Source::Service(_))
    }

    /// Uses up a turn, if the body fits and there is one left.
    pub fn takes(&self, body: &[u8]) -> bool {
        let take_turn = |left: &AtomicU64| left.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(1)).is_ok();
        self.in_body.iter().all(|check| check.is_found_in(body)) && self.turns_left.as_ref().is_none_or(take_turn)
    }
}

/// What any other request gets.
pub fn unavailable() -> Response {
    (StatusCode::SERVICE_UNAVAILABLE, "proof: no stub fits this request\n").into_response()
}
