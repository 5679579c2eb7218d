//! HTTP inside the sandbox, where a client goes nowhere but to loopback.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use anyhow::{Context, Result, bail};
use axum::body::{Body, Bytes};
use axum::http::{HeaderMap, Request, Response, Uri, header};
use http_body_util::{BodyExt, LengthLimitError, Limited};
use hyper::body::Incoming;
use hyper_util::rt::TokioIo;
use tokio::net::TcpStream;

use crate::contract::{MAX_MESSAGE_BYTES, is_inside};

pub async fn connect(host: &str, port: u16) -> Result<TcpStream> {
    let addresses: Vec<IpAddr> = match host.trim_matches(['[', ']']).parse() {
        Ok(address) if is_inside(address) => vec![address],
        _ if host == "localhost" => vec![Ipv6Addr::LOCALHOST.into(), Ipv4Addr::LOCALHOST.into()],
        _ => bail!("{host} is not on loopback"),
    };
    let addresses: Vec<SocketAddr> = addresses.into_iter().map(|address| SocketAddr::new(address, port)).collect();
    let stream = TcpStream::connect(&addresses[..]).await.with_context(|| format!("nothing answers on port {port}"))?;
    stream.set_nodelay(true)?;
    Ok(stream)
}

/// Sends a request to `url`, on a connection of its own.
pub async fn send(url: &Uri, mut request: Request<Body>) -> Result<Response<Incoming>> {
    let authority = url.authority().context("the URL has no host")?;
    *request.uri_mut() = url.path_and_query().map_or("/", |path| path.as_str()).parse()?;
    request.headers_mut().entry(header::HOST).or_insert(authority.as_str().parse()?);
    send_as_it_is(authority.host(), authority.port_u16().unwrap_or(80), request).await
}

/// The same for a request that has its own target and `Host`.
pub async fn send_as_it_is(host: &str, port: u16, request: Request<Body>) -> Result<Response<Incoming>> {
    let (mut sender, connection) =
        hyper::client::conn::http1::handshake(TokioIo::new(connect(host, port).await?)).await?;
    tokio::spawn(connection);
    Ok(sender.send_request(request).await?)
}

/// A whole body, or nothing if it is over the limit for one message.
pub async fn read_body(body: Body) -> Result<Option<Bytes>> {
    match Limited::new(body, MAX_MESSAGE_BYTES).collect().await {
        Ok(body) => Ok(Some(body.to_bytes())),
        Err(error) if error.is::<LengthLimitError>() => Ok(None),
        Err(error) => bail!(error),
    }
}

pub fn has_media_type(headers: &HeaderMap, media_type: &str) -> bool {
    let given = headers.get(header::CONTENT_TYPE).and_then(|value| value.to_str().ok()?.split(';').next());
    given.is_some_and(|given| given.trim().eq_ignore_ascii_case(media_type))
}
