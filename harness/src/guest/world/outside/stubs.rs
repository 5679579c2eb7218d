//! The answers that a suite gives for outside hosts.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use axum::body::{Body, Bytes};
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderName, HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use tokio_util::io::ReaderStream;

use super::routes::RouteMatcher;
use crate::contract::template::Scope;
use crate::contract::{Stub, StubBody};

const MEDIA_TYPES: [(&str, &str); 4] = [
    ("json", "application/json"),
    ("html", "text/html; charset=utf-8"),
    ("txt", "text/plain; charset=utf-8"),
    ("xml", "application/xml"),
];

pub struct Stubs(Vec<(RouteMatcher, Answer)>);

pub struct Answer {
    status: StatusCode,
    headers: HeaderMap,
    body: Source,
}

enum Source {
    Bytes(Bytes),
    File(PathBuf),
}

impl Stubs {
    pub fn new(stubs: &[Stub], scope: &Scope) -> Result<Self> {
        let prepare = |stub: &Stub| {
            let answer = Answer::new(stub, scope).with_context(|| format!("`network.stubs.{}`", stub.route.host))?;
            Ok((RouteMatcher::new(&stub.route)?, answer))
        };
        stubs.iter().map(prepare).collect::<Result<_>>().map(Self)
    }

    pub fn find(&self, host: &str, head: &Parts) -> Option<&Answer> {
        self.0.iter().find(|(route, _)| route.fits(host, head)).map(|stub| &stub.1)
    }

    pub fn include(&self, host: &str) -> bool {
        self.0.iter().any(|(route, _)| route.fits_host(host))
    }
}

impl Answer {
    fn new(stub: &Stub, scope: &Scope) -> Result<Self> {
        let (body, extension) = match &stub.body {
            StubBody::Text(text) => (Source::Bytes(scope.render(text)?.into()), "txt"),
            StubBody::Json(value) => (Source::Bytes(scope.render_json(value)?.to_string().into()), "json"),
            StubBody::File(path) => (Source::File(path.into()), path.rsplit('.').next().unwrap_or_default()),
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
        Ok(Self { status: stub.status.try_into()?, headers, body })
    }

    pub fn respond(&self) -> std::io::Result<Response> {
        let body = match &self.body {
            Source::Bytes(bytes) => bytes.clone().into(),
            Source::File(path) => {
                let file = tokio::fs::File::from_std(std::fs::File::open(path)?);
                Body::from_stream(ReaderStream::with_capacity(file, 64 << 10))
            }
        };
        Ok((self.status, self.headers.clone(), body).into_response())
    }
}

/// What any other request gets.
pub fn unavailable() -> Response {
    (StatusCode::SERVICE_UNAVAILABLE, "proof: no stub fits this request\n").into_response()
}
