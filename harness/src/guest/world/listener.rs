//! The HTTP listener on loopback. It reads each request whole, and hands it to the site that takes it.

use std::net::Ipv4Addr;
use std::sync::{Arc, RwLock};

use anyhow::{Context, Result};
use axum::Router;
use axum::body::Bytes;
use axum::extract::Request;
use axum::http::request::Parts;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::serve::ListenerExt;
use futures_util::future::BoxFuture;
use tokio::net::TcpListener;

use crate::contract::layout::MOCK_PORT;
use crate::contract::{MAX_MESSAGE_BYTES, Sensor};
use crate::guest::record::recorder::Recorder;
use crate::loopback;

/// Something that answers at the listener's port, such as the provider or the tap.
pub trait Site: Send + Sync {
    /// Nothing, if the request is not for this site.
    fn handle<'a>(self: Arc<Self>, head: &'a Parts, body: &'a Bytes) -> BoxFuture<'a, Option<Response>>;
}

pub struct Listener {
    recorder: Arc<Recorder>,
    /// The one that was added last is asked first.
    sites: RwLock<Vec<Arc<dyn Site>>>,
}

impl Listener {
    pub async fn start(recorder: Arc<Recorder>, first_site: Arc<dyn Site>) -> Result<Arc<Self>> {
        let listener = Arc::new(Self { recorder, sites: RwLock::new(vec![first_site]) });
        let socket = TcpListener::bind((Ipv4Addr::LOCALHOST, MOCK_PORT)).await.context("the provider cannot listen")?;
        let own = listener.clone();
        let router = Router::new().fallback(move |request| own.clone().serve(request));
        tokio::spawn(axum::serve(socket.tap_io(|stream| drop(stream.set_nodelay(true))), router).into_future());
        Ok(listener)
    }

    pub fn add(&self, site: Arc<dyn Site>) {
        self.sites.write().expect("no holder panics").insert(0, site);
    }

    async fn serve(self: Arc<Self>, request: Request) -> Response {
        let (head, body) = match read_whole(request, &self.recorder).await {
            Ok(read) => read,
            Err(status) => return status.into_response(),
        };
        let sites = self.sites.read().expect("no holder panics").clone();
        for site in sites {
            if let Some(response) = site.handle(&head, &body).await {
                return response;
            }
        }
        StatusCode::NOT_FOUND.into_response()
    }
}

/// The error is the status with which a request that cannot be read is refused.
pub async fn read_whole(request: Request, recorder: &Recorder) -> Result<(Parts, Bytes), StatusCode> {
    let (head, body) = request.into_parts();
    let body = match loopback::read_body(body).await {
        Ok(Some(body)) => body,
        Ok(None) => {
            recorder.limit("the bytes of one request", MAX_MESSAGE_BYTES);
            return Err(StatusCode::PAYLOAD_TOO_LARGE);
        }
        Err(_) => return Err(StatusCode::BAD_REQUEST),
    };
    if head.headers.get(header::CONTENT_ENCODING).is_some_and(|encoding| encoding != "identity") {
        recorder
            .fault(Sensor::Provider, "a request is compressed, which proof cannot read; turn that off in the agent");
        return Err(StatusCode::UNSUPPORTED_MEDIA_TYPE);
    }
    Ok((head, body))
}
