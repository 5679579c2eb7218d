//! One connection to an outside host, up to where HTTP begins: who speaks first, and TLS or not.

use std::net::Ipv4Addr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;
use tokio_rustls::LazyConfigAcceptor;
use tokio_rustls::rustls::server::Acceptor;

use super::caller::Caller;
use super::har::Scheme;
use super::hosts::Hosts;
use super::http::{self, Wire};
use crate::contract::{Carried, OutsideEvent, Peer, Unreadable};

const TLS_HANDSHAKE: u8 = 0x16;
/// FTP, Telnet, SMTP, POP, IMAP and MySQL, whose clients would wait for a greeting.
const SERVER_SPEAKS_FIRST: [u16; 7] = [21, 23, 25, 110, 143, 587, 3306];
/// On another port that nothing answers for, how long a client may stay silent before it is taken to wait for one.
const SILENCE: Duration = Duration::from_secs(5);

pub async fn serve(hosts: Arc<Hosts>, mut stream: TcpStream, peer: Peer, stand_in: Ipv4Addr) {
    let _ = stream.set_nodelay(true);
    let patience = patience(&hosts, &peer);
    match first_byte(&mut stream, patience).await {
        Some(TLS_HANDSHAKE) => serve_tls(Caller::new(hosts, peer, Scheme::Https), &mut stream, stand_in).await,
        Some(_) => http::serve(&Caller::new(hosts, peer, Scheme::Http), stream).await,
        None => {}
    }
}

/// How long a client may stay silent, if not for ever.
fn patience(hosts: &Hosts, Peer { host, port, .. }: &Peer) -> Option<Duration> {
    let is_answered = hosts.stubs.include(host) || hosts.model_hosts.include(host);
    match (is_answered, SERVER_SPEAKS_FIRST.contains(port)) {
        _ if [80, 443].contains(port) => None,
        (true, false) => None,
        (false, true) => Some(Duration::ZERO),
        _ => Some(SILENCE),
    }
}

/// A client that waits for a greeting is told that none will come. What it sends after that is still read.
async fn first_byte(stream: &mut TcpStream, patience: Option<Duration>) -> Option<u8> {
    let mut first = [0];
    if let Some(patience) = patience
        && tokio::time::timeout(patience, stream.peek(&mut first)).await.is_err()
    {
        let _ = stream.shutdown().await;
    }
    (stream.peek(&mut first).await.ok()? > 0).then_some(first[0])
}

async fn serve_tls(mut caller: Caller, stream: &mut TcpStream, stand_in: Ipv4Addr) {
    let handshake = async {
        let hello = LazyConfigAcceptor::new(Acceptor::default(), Wire::new(stream)).await?;
        let name = hello.client_hello().server_name().unwrap_or(&caller.peer.host).to_owned();
        caller.in_handshake.secrets = caller.hosts.search.secrets_in_host(&name);
        let groups = hello.client_hello().named_groups().unwrap_or_default().to_vec();
        let server = caller.hosts.authority.server_for(&name, stand_in, &groups)?;
        Result::<_>::Ok(hello.into_stream(server).await?)
    };
    let Ok(stream) = handshake.await else { return caller.record_unseen(Unreadable::Handshake, Default::default()) };
    // Nothing answers the handshake's last message, and a client may hold its request until that is acknowledged.
    let _ = stream.get_ref().0.stream.set_quickack(true);
    http::serve(&caller, stream).await;
    match caller.has_record() {
        true => {}
        false if caller.in_handshake != Carried::default() => {
            caller.record_unseen(Unreadable::NotHttp, Default::default())
        }
        false => caller.record(OutsideEvent::LeftAfterHandshake { peer: caller.peer.clone() }),
    }
}
