//! Bytes that the kernel has yet to deliver. It can hold them back on a timer while every thread sleeps, as when
//! Nagle's algorithm waits for a delayed acknowledgement.

use std::collections::HashMap;
use std::fs::File;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::fs::FileExt;

use anyhow::{Context, Result};
use nix::errno::Errno;
use nix::sys::socket::{AddressFamily, MsgFlags, SockFlag, SockProtocol, SockType, recv, send, socket};

use crate::sys::memory::field;

// From linux/netlink.h, linux/inet_diag.h and linux/tcp.h.
const HEADER_BYTES: usize = 16;
const REQUEST_BYTES: usize = HEADER_BYTES + 56;
const ATTRIBUTES_AT: usize = HEADER_BYTES + 72;
const SOCK_DIAG_BY_FAMILY: u16 = 20;
const INET_DIAG_INFO: u16 = 2;
const SYN_SENT: u8 = 2;
/// Established, connecting, and those that may still have something to send or receive while they close.
const LIVE_STATES: u32 = 1 << 1 | 1 << SYN_SENT | 1 << 4 | 1 << 5 | 1 << 8 | 1 << 9 | 1 << 11;
/// A connection whose packets have been dropped this often, which takes seconds, is no longer waited for.
const MAX_RETRANSMITS: u8 = 4;
const RETRANSMITS_AT: usize = 2;
const UNACKED_AT: usize = 24;
const BYTES_RECEIVED_AT: usize = 128;
const NOT_SENT_AT: usize = 144;
const BYTES_SENT_AT: usize = 200;
const BYTES_RESENT_AT: usize = 208;
const SEND_WINDOW_AT: usize = 228;

pub struct Traffic {
    counters: File,
    diagnostics: OwnedFd,
    /// Loopback's counters when nothing was last under way. Listing sockets is slow, and needless until they change.
    when_still: Vec<u8>,
    pub has_stalled: bool,
}

struct Connection {
    ports: (u16, u16),
    is_stalled: bool,
    /// The other end has room. If not, nothing moves until it reads.
    may_send: bool,
    has_unsent: bool,
    /// Only while some are unacknowledged.
    bytes_sent: Option<u64>,
    bytes_received: u64,
}

impl Traffic {
    pub fn open() -> Result<Self> {
        let diagnostics =
            socket(AddressFamily::Netlink, SockType::Raw, SockFlag::SOCK_CLOEXEC, SockProtocol::NetlinkSockDiag)?;
        Ok(Self { counters: File::open("/proc/net/dev")?, diagnostics, when_still: Vec::new(), has_stalled: false })
    }

    /// If not, nothing is under way.
    pub fn has_moved(&self) -> Result<bool> {
        Ok(self.counters()? != self.when_still)
    }

    fn counters(&self) -> Result<Vec<u8>> {
        let mut counters = [0; 2048];
        let length = self.counters.read_at(&mut counters, 0)?;
        Ok(counters[..length].to_vec())
    }

    pub fn is_under_way(&mut self) -> Result<bool> {
        let counters = self.counters()?;
        let mut connections = Vec::new();
        for family in [libc::AF_INET, libc::AF_INET6] {
            self.list(family, &mut connections)
                .context("cannot list TCP sockets, which needs the kernel's tcp_diag")?;
        }
        let received: HashMap<_, _> = connections.iter().map(|end| (end.ports, end.bytes_received)).collect();
        let is_undelivered = |end: &Connection| {
            let arrived = received.get(&(end.ports.1, end.ports.0)).copied().unwrap_or(0);
            end.bytes_sent.is_some_and(|sent| arrived < sent)
        };
        let waiting = || connections.iter().filter(|end| end.may_send && (end.has_unsent || is_undelivered(end)));
        self.has_stalled |= waiting().any(|end| end.is_stalled);
        let is_under_way = waiting().any(|end| !end.is_stalled);
        // A write that follows an unacknowledged one is held back without a packet, so the counters would not show it.
        if !is_under_way && connections.iter().all(|end| end.bytes_sent.is_none()) {
            self.when_still = counters;
        }
        Ok(is_under_way)
    }

    fn list(&self, family: i32, connections: &mut Vec<Connection>) -> Result<()> {
        let mut request = [
            &(REQUEST_BYTES as u32).to_ne_bytes()[..],
            &SOCK_DIAG_BY_FAMILY.to_ne_bytes(),
            &((libc::NLM_F_REQUEST | libc::NLM_F_DUMP) as u16).to_ne_bytes(),
            &[0; 8],
            &[family as u8, libc::IPPROTO_TCP as u8, 1 << (INET_DIAG_INFO - 1), 0],
            &LIVE_STATES.to_ne_bytes(),
        ]
        .concat();
        request.resize(REQUEST_BYTES, 0);
        send(self.diagnostics.as_raw_fd(), &request, MsgFlags::empty())?;
        let mut buffer = vec![0; 32 << 10];
        loop {
            let length = recv(self.diagnostics.as_raw_fd(), &mut buffer, MsgFlags::empty())?;
            for message in records(&buffer[..length], |rest| Some(u32::from_ne_bytes(field(rest, 0)?) as usize)) {
                if field(message, 4) != Some(SOCK_DIAG_BY_FAMILY.to_ne_bytes()) {
                    // Both the end of the list and an error carry a status.
                    let status = field(message, HEADER_BYTES).map_or(0, i32::from_ne_bytes);
                    return if status < 0 { Err(Errno::from_raw(-status).into()) } else { Ok(()) };
                }
                connections.extend(Connection::parse(message));
            }
        }
    }
}

impl Connection {
    fn parse(message: &[u8]) -> Option<Self> {
        let mut attributes =
            records(message.get(ATTRIBUTES_AT..)?, |rest| Some(u16::from_ne_bytes(field(rest, 0)?).into()));
        let info = &attributes.find(|attribute| field(attribute, 2) == Some(INET_DIAG_INFO.to_ne_bytes()))?[4..];
        let is_some = |at| field(info, at).is_some_and(|count: [u8; 4]| count != [0; 4]);
        let total = |at| field(info, at).map(u64::from_ne_bytes);
        let is_connecting = message[HEADER_BYTES + 1] == SYN_SENT;
        let port = |at| field(message, HEADER_BYTES + at).map(u16::from_be_bytes);
        Some(Self {
            ports: (port(4)?, port(6)?),
            is_stalled: *info.get(RETRANSMITS_AT)? >= MAX_RETRANSMITS,
            may_send: is_connecting || is_some(SEND_WINDOW_AT),
            has_unsent: is_connecting || is_some(NOT_SENT_AT),
            bytes_sent: is_some(UNACKED_AT).then_some(total(BYTES_SENT_AT)? - total(BYTES_RESENT_AT)?),
            bytes_received: total(BYTES_RECEIVED_AT)?,
        })
    }
}

/// Splits netlink's messages or attributes, each of which starts with its length.
fn records(mut rest: &[u8], length_of: fn(&[u8]) -> Option<usize>) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let length = length_of(rest).filter(|length| *length >= 4)?;
        let record = rest.get(..length)?;
        rest = rest.get(length.next_multiple_of(4)..).unwrap_or_default();
        Some(record)
    })
}
