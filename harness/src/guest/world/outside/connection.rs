//! One connection to an outside host: TLS or not, then HTTP/1.1 or HTTP/2.

use std::convert::Infallible;
use std::net::Ipv4Addr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::Result;
use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo};
use hyper_util::server::conn::auto;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio_rustls::LazyConfigAcceptor;
use tokio_rustls::rustls::server::Acceptor;

use super::hosts::Hosts;
use super::wire::{MAX_UNCLAIMED_BYTES, Unclaimed, Wire};
use super::{exchange, har};
use crate::contract::{Carried, Peer, Unreadable};
use crate::guest::lock;

const TLS_HANDSHAKE: u8 = 0x16;
const HTTP2_PREFACE: &[u8] = b"PRI * HTTP/2.0";
const MAX_HEAD_BYTES: usize = MAX_UNCLAIMED_BYTES / 2;
const MAX_HEADERS: usize = 1000;
/// FTP, Telnet, SMTP, POP, IMAP and MySQL, whose clients would wait for a greeting.
const SERVER_SPEAKS_FIRST: [u16; 7] = [21, 23, 25, 110, 143, 587, 3306];
/// On any other port, how long a client may stay silent before it is taken to wait for one.
const SILENCE: Duration = Duration::from_secs(5);

pub async fn serve(hosts: Arc<Hosts>, stream: TcpStream, peer: Peer, stand_in: Ipv4Addr) {
    let _ = stream.set_nodelay(true);
    let Some(first_byte) = first_byte(&stream, peer.port).await else { return };
    if first_byte != TLS_HANDSHAKE {
        return serve_http(hosts, stream, peer, har::Scheme::Http, Carried::default()).await;
    }
    let mut carried = Carried::default();
    let handshake = async {
        let hello = LazyConfigAcceptor::new(Acceptor::default(), Wire { stream, unclaimed: None }).await?;
        let name = hello.client_hello().server_name().unwrap_or(&peer.host).to_owned();
        carried.secrets = hosts.search().secrets_in_host(&name);
        let server =
            hosts.authority.server_for(&name, stand_in, hello.client_hello().named_groups().unwrap_or_default())?;
        Result::<_>::Ok(hello.into_stream(server).await?)
    };
    match handshake.await {
        Ok(stream) => {
            // Nothing answers the handshake's last message, and a client may hold its request until that is acknowledged.
            let _ = stream.get_ref().0.stream.set_quickack(true);
            serve_http(hosts, stream, peer, har::Scheme::Https, carried).await
        }
        Err(_) => hosts.unseen(peer, Unreadable::Handshake, carried),
    }
}

async fn first_byte(stream: &TcpStream, port: u16) -> Option<u8> {
    let mut first = [0];
    let peeked = match port {
        80 | 443 => stream.peek(&mut first).await,
        _ if SERVER_SPEAKS_FIRST.contains(&port) => return None,
        _ => tokio::time::timeout(SILENCE, stream.peek(&mut first)).await.ok()?,
    };
    (peeked.ok()? > 0).then_some(first[0])
}

/// `in_handshake` is what the connection carried before its first request.
async fn serve_http<S>(hosts: Arc<Hosts>, stream: S, peer: Peer, scheme: har::Scheme, in_handshake: Carried)
where
    S: AsyncRead + AsyncWrite + Unpin + Send + 'static,
{
    let (unclaimed, has_request) = (Unclaimed::default(), AtomicBool::new(false));
    let service = service_fn(|request| {
        has_request.store(true, Ordering::Relaxed);
        let exchange = exchange::serve(hosts.clone(), peer.clone(), scheme, in_handshake.clone(), request);
        // A task of its own, so that the request is recorded even if the connection is dropped.
        let (answer, unclaimed) = (hosts.tasks.spawn(exchange), unclaimed.clone());
        async move {
            let response = answer.await.expect("a panic ends the guest").await;
            lock(&unclaimed).clear();
            Ok::<_, Infallible>(response)
        }
    });
    let mut server = auto::Builder::new(TokioExecutor::new());
    // A `Date` would be on proof's clock, which need not be the subject's.
    server.http1().half_close(true).auto_date_header(false).max_buf_size(MAX_HEAD_BYTES).max_headers(MAX_HEADERS);
    server.http2().auto_date_header(false).max_header_list_size(MAX_HEAD_BYTES as u32);
    let wire = Wire { stream, unclaimed: Some(unclaimed.clone()) };
    let served = server.serve_connection(TokioIo::new(wire), service).await;

    let is_garbled = served.is_err_and(|error| error.downcast_ref().is_some_and(hyper::Error::is_parse));
    let unclaimed = std::mem::take(&mut *lock(&unclaimed));
    let is_idle = unclaimed.is_empty() || unclaimed.starts_with(HTTP2_PREFACE);
    let has_request = has_request.load(Ordering::Relaxed);
    if is_garbled || !(has_request || is_idle && in_handshake.secrets.is_empty()) {
        let mut carried = hosts.search().carried_in(&unclaimed);
        carried.add(in_handshake);
        hosts.unseen(peer, Unreadable::NotHttp, carried);
    }
}
