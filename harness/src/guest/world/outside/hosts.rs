//! The one listener behind all outside hosts, and what its connections share.

use std::net::{IpAddr, Ipv4Addr};
use std::sync::Arc;

use anyhow::{Context, Result};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::authority::Authority;
use super::carried::CarriedSearch;
use super::early_sends::EarlySends;
use super::expected::ExpectedRequests;
use super::model_hosts::ModelHosts;
use super::stubs::Stubs;
use crate::contract::layout::MOCK_PORT;
use crate::guest::record::recorder::Recorder;

pub const HOSTS_PORT: u16 = MOCK_PORT + 1;

pub struct Hosts {
    pub recorder: Arc<Recorder>,
    pub authority: Authority,
    pub stubs: Stubs,
    pub model_hosts: ModelHosts,
    pub expected: ExpectedRequests,
    pub search: CarriedSearch,
    pub early_sends: EarlySends,
    /// Whatever may still have something to record.
    pub tasks: TaskTracker,
    /// Cancelled once the subject has ended.
    pub closing: CancellationToken,
}

pub fn listen() -> Result<TcpListener> {
    const BACKLOG: u32 = 4096;
    let socket = TcpSocket::new_v4()?;
    let listener = socket.bind((Ipv4Addr::UNSPECIFIED, HOSTS_PORT).into()).and_then(|()| socket.listen(BACKLOG));
    listener.context("the outside hosts cannot listen")
}

/// Hands on each connection with its stand-in and the port that it comes from, until none is left after `closing`.
pub async fn accept_all(
    listener: TcpListener,
    closing: &CancellationToken,
    serve: impl Fn(TcpStream, Ipv4Addr, u16),
) -> std::io::Result<()> {
    let hand_on = |stream: TcpStream, from_port: u16| {
        if let Ok(IpAddr::V4(stand_in)) = stream.local_addr().map(|address| address.ip()) {
            serve(stream, stand_in, from_port);
        }
    };
    while let Some(accepted) = closing.run_until_cancelled(listener.accept()).await {
        let (stream, from) = accepted?;
        hand_on(stream, from.port());
    }
    // The kernel is asked, as the runtime may not have heard of the last ones yet.
    let listener = listener.into_std()?;
    loop {
        let (stream, from) = match listener.accept() {
            Err(error) if error.kind() == std::io::ErrorKind::WouldBlock => return Ok(()),
            accepted => accepted?,
        };
        stream.set_nonblocking(true)?;
        hand_on(TcpStream::from_std(stream)?, from.port());
    }
}
