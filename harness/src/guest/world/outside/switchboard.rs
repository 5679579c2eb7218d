//! Decides what becomes of each connect or send to a stand-in address.

use std::collections::{HashMap, HashSet};
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::os::fd::{AsRawFd, OwnedFd, RawFd};
use std::sync::{Arc, Mutex};

use nix::errno::Errno;
use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::sys::socket::{SockType, SockaddrStorage, connect, getpeername, getsockname, getsockopt, sockopt};
use nix::unistd::Pid;

use crate::contract::{Carried, EventKind, OutsideEvent, Peer, Process, STAND_INS, Sensor, Unreadable};
use crate::guest::lock;
use crate::guest::record::recorder::Recorder;
use crate::guest::sensor::addresses;
use crate::guest::sensor::kernel;
use crate::guest::sensor::tracer::ConnectHook;
use crate::sys;

pub struct Switchboard {
    recorder: Arc<Recorder>,
    /// Where the outside hosts listen, if they answer.
    hosts_port: Option<u16>,
    /// Connections that have yet to be accepted, by their stand-in and the port that they come from.
    callers: Mutex<HashMap<(Ipv4Addr, u16), Peer>>,
    datagram_senders: Mutex<HashSet<Peer>>,
}

impl Switchboard {
    pub fn new(recorder: Arc<Recorder>, hosts_port: Option<u16>) -> Self {
        Self { recorder, hosts_port, callers: Mutex::default(), datagram_senders: Mutex::default() }
    }

    /// Who made a connection that was just accepted, and what they asked for.
    pub fn take_caller(&self, stand_in: Ipv4Addr, from_port: u16) -> Option<Peer> {
        lock(&self.callers).remove(&(stand_in, from_port))
    }

    fn decide(&self, peer: Peer, socket: RawFd, stand_in: Ipv4Addr) -> anyhow::Result<Option<Errno>> {
        let socket = sys::process::descriptor_of(peer.by.pid, socket)?;
        match (getsockopt(&socket, sockopt::SockType)?, self.hosts_port) {
            (SockType::Stream, Some(port)) => Ok(self.put_through(peer, &socket, stand_in, port).err()),
            // Otherwise a listener of the subject's on 0.0.0.0 would answer for the host.
            (SockType::Stream, None) => Ok(Some(Errno::ECONNREFUSED)),
            _ => {
                let refusal = kernel::takes_datagrams_for_any_address(peer.port)?.then_some(Errno::ECONNREFUSED);
                if self.hosts_port.is_some() && lock(&self.datagram_senders).insert(peer.clone()) {
                    let (obstacle, carried) = (Unreadable::Datagram, Carried::default());
                    self.recorder.event(EventKind::Outside(OutsideEvent::Unseen { peer, obstacle, carried }));
                }
                Ok(refusal)
            }
        }
    }

    /// Begins the connection on the caller's behalf, to the one port of all hosts; the caller's own call then completes
    /// it. Listening on the port that it asked for would take that port from the subject's own servers.
    fn put_through(&self, peer: Peer, socket: &OwnedFd, stand_in: Ipv4Addr, port: u16) -> nix::Result<()> {
        if getpeername::<SockaddrStorage>(socket.as_raw_fd()).is_ok() {
            return Ok(());
        }
        let is_ipv6 = getsockname::<SockaddrStorage>(socket.as_raw_fd())?.as_sockaddr_in6().is_some();
        let address: IpAddr = if is_ipv6 { stand_in.to_ipv6_mapped().into() } else { stand_in.into() };
        // Held from before the connection can be accepted.
        let mut callers = lock(&self.callers);
        let flags = OFlag::from_bits_retain(fcntl(socket, FcntlArg::F_GETFL)?);
        fcntl(socket, FcntlArg::F_SETFL(flags | OFlag::O_NONBLOCK))?;
        let begun = connect(socket.as_raw_fd(), &SockaddrStorage::from(SocketAddr::new(address, port)));
        fcntl(socket, FcntlArg::F_SETFL(flags))?;
        match begun {
            Ok(()) | Err(Errno::EINPROGRESS) => {}
            Err(Errno::EALREADY) => return Ok(()),
            Err(error) => return Err(error),
        }
        let local = getsockname::<SockaddrStorage>(socket.as_raw_fd())?;
        let from_port = local.as_sockaddr_in().map(|v4| v4.port()).or(local.as_sockaddr_in6().map(|v6| v6.port()));
        callers.insert((stand_in, from_port.ok_or(Errno::EAFNOSUPPORT)?), peer);
        Ok(())
    }
}

impl ConnectHook for Switchboard {
    fn before_connect(&self, by: &Process, _: Pid, socket: RawFd, address: SocketAddr) -> Option<Errno> {
        let IpAddr::V4(stand_in) = address.ip() else { return None };
        if !STAND_INS.contains(&stand_in) {
            return None;
        }
        // No name has this address, so it is an outside one like any other.
        let Some(host) = addresses::host_at(stand_in) else { return Some(Errno::ENETUNREACH) };
        let peer = Peer { by: by.clone(), host, port: address.port() };
        self.decide(peer, socket, stand_in).unwrap_or_else(|error| match error.downcast_ref() {
            Some(callers_own @ (Errno::EBADF | Errno::ENOTSOCK | Errno::ESRCH)) => Some(*callers_own),
            _ => {
                self.recorder.fault(Sensor::Outside, error.context(format!("cannot reach a socket of {by}")));
                Some(Errno::ENETUNREACH)
            }
        })
    }
}
