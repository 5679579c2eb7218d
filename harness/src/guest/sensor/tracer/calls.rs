//! Decides on each call that the filter traps: record it, refuse it, or both.

use std::collections::HashMap;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::fs::MetadataExt;
use std::sync::Arc;

use anyhow::{Context, Result};
use nix::errno::Errno;
use nix::sys::socket::{SockaddrStorage, bind, getsockname};
use nix::unistd::Pid;

use super::Tracer;
use super::address::{self, Address};
use super::adoption;
use super::filter::{SOCKET_TYPE_MASK, X32_BIT};
use super::host_sockets::HostSockets;
use crate::contract::{EvasionKind, EventKind, Owner, Process, Sandbox, Sensor, is_inside};
use crate::guest::lock;
use crate::guest::sensor::addresses;
use crate::sys::{self, cpu, memory, trace};

/// Has a say in each `connect` or addressed send to an Internet address, once it is recorded. It runs on the
/// tracer's thread.
pub trait ConnectHook: Send + Sync {
    /// `socket` is the caller's descriptor. With an error, the call is not made and fails so.
    fn before_connect(&self, by: &Process, thread: Pid, socket: RawFd, address: SocketAddr) -> Option<Errno>;
}

pub struct Inspector {
    tracer: Arc<Tracer>,
    host_sockets: HostSockets,
    /// The inode of the netlink socket on which each thread last asked for the interfaces.
    listing_interfaces: HashMap<Pid, u64>,
}

/// The error with which a call is refused, if it is.
type Refusal = Option<Errno>;

impl Inspector {
    pub fn new(tracer: Arc<Tracer>, sandbox: &Sandbox) -> Self {
        Self { tracer, host_sockets: HostSockets::new(sandbox), listing_interfaces: HashMap::new() }
    }

    pub fn inspect(&mut self, thread: Pid, by: &Process, call: &trace::Syscall) -> Result<()> {
        let refusal = self
            .decide(thread, by, call)
            // Its memory is unreadable too when another thread has ended it.
            .map_err(|error| trace::trapped_call(thread).err().unwrap_or(error))
            .with_context(|| format!("cannot read an address in a call by {by}"))?;
        refusal.map_or(Ok(()), |error| trace::refuse(thread, error).context("cannot refuse a system call"))
    }

    fn decide(&mut self, thread: Pid, by: &Process, call: &trace::Syscall) -> nix::Result<Refusal> {
        let [first, second, third, _, fifth, sixth] = call.args;
        let has_flag = |flag: i32| first & flag as u64 != 0;
        let evasion = |way: EvasionKind, refusal: Refusal| Ok(self.evasion(by, way, None, refusal));
        if call.arch != cpu::NATIVE_ARCH || call.number >= X32_BIT {
            return evasion(EvasionKind::ForeignAbi, Some(Errno::ENOSYS));
        }
        let (name, addresses) = match call.number {
            libc::SYS_connect => ("connect", vec![address::at(thread, second, third, false)?]),
            libc::SYS_sendto => match address::at(thread, fifth, sixth, true)? {
                Address::Netlink => return Ok(self.netlink_request(thread, first as i32, second, third)),
                address => ("sendto", vec![address]),
            },
            libc::SYS_sendmsg => ("sendmsg", address::of_messages(thread, second, 1, size_of::<libc::msghdr>())?),
            libc::SYS_sendmmsg => {
                ("sendmmsg", address::of_messages(thread, second, third, size_of::<libc::mmsghdr>())?)
            }
            libc::SYS_socket
                if first as i32 == libc::AF_PACKET || second as i32 & SOCKET_TYPE_MASK == libc::SOCK_RAW =>
            {
                return evasion(EvasionKind::RawSocket, Some(Errno::EPERM));
            }
            libc::SYS_socket => {
                let kind = format!("family {}, protocol {}", first as i32, third as i32);
                return Ok(self.evasion(by, EvasionKind::OtherSocket, Some(kind), Some(Errno::EAFNOSUPPORT)));
            }
            libc::SYS_io_uring_setup => return evasion(EvasionKind::IoUring, Some(Errno::ENOSYS)),
            libc::SYS_clone if has_flag(libc::CLONE_UNTRACED) => {
                return evasion(EvasionKind::UntracedChild, Some(Errno::EPERM));
            }
            libc::SYS_clone | libc::SYS_unshare if has_flag(libc::CLONE_NEWNET) => {
                return evasion(EvasionKind::NetworkNamespace, None);
            }
            // Without a program, these only probe for the feature.
            libc::SYS_seccomp if first as u32 == libc::SECCOMP_SET_MODE_FILTER && third != 0 => {
                let is_listener = second & libc::SECCOMP_FILTER_FLAG_NEW_LISTENER != 0;
                return if is_listener {
                    evasion(EvasionKind::SeccompListener, Some(Errno::EPERM))
                } else {
                    evasion(EvasionKind::SeccompFilter, None)
                };
            }
            libc::SYS_prctl if first as i32 == libc::PR_SET_SECCOMP && third != 0 => {
                return evasion(EvasionKind::SeccompFilter, None);
            }
            // Where the subject shares the guest's uid, it could otherwise starve the guest.
            libc::SYS_prlimit64 if third != 0 && !lock(&self.tracer.table).holds(Pid::from_raw(first as i32)) => {
                return Ok(Some(Errno::EPERM));
            }
            libc::SYS_kill | libc::SYS_pidfd_send_signal if by.owner == Owner::Agent => {
                adoption::note_signal(&lock(&self.tracer.table), thread, call);
                return Ok(None);
            }
            _ => {
                if let Some(writes) = &self.tracer.writes {
                    writes.note(thread, &by.owner, call, self.tracer.recorder.subject_elapsed());
                }
                return Ok(None);
            }
        };
        Ok(addresses
            .into_iter()
            .fold(None, |refusal, address| self.destination(thread, by, name, first as i32, address).or(refusal)))
    }

    fn evasion(&self, by: &Process, way: EvasionKind, target: Option<String>, refusal: Refusal) -> Refusal {
        self.tracer.recorder.event(EventKind::Evasion { by: by.clone(), way, target });
        refusal
    }

    fn destination(&self, thread: Pid, by: &Process, call: &str, socket: i32, address: Address) -> Refusal {
        let path = match address {
            Address::Internet(address) => {
                self.internet(by, call, socket, address);
                return self.tracer.connect_hook.get()?.before_connect(by, thread, socket, address);
            }
            Address::Path(path) if self.host_sockets.include(thread, &path) => {
                return self.evasion(
                    by,
                    EvasionKind::HostSocket,
                    Some(path.display().to_string()),
                    Some(Errno::EACCES),
                );
            }
            Address::Path(path) => path.display().to_string(),
            Address::Abstract(name) => format!("@{name}"),
            Address::Netlink | Address::Nothing => return None,
        };
        self.tracer.recorder.event(EventKind::UnixConnect { by: by.clone(), path });
        None
    }

    fn internet(&self, by: &Process, call: &str, socket: i32, address: SocketAddr) {
        let recorder = &self.tracer.recorder;
        recorder.event(EventKind::Connect {
            by: by.clone(),
            call: call.to_owned(),
            address: address.ip(),
            port: address.port(),
        });
        if !is_inside(address.ip()) || addresses::is_stand_in(address.ip()) {
            recorder.destination(address.to_string());
        } else if address.port() == addresses::RESOLVER.port() {
            lock(&self.tracer.table).resolver_clients.extend(local_port(by.pid, socket).map(|port| (port, by.clone())));
            if by.owner == Owner::Proof {
                self.tracer.controls.saw(Sensor::Tracer);
            }
        }
    }

    /// glibc asks for the machine's addresses before a look-up with `AI_ADDRCONFIG`, and on finding only loopback gives
    /// up without a query. If that request fails it goes ahead, so the attempt shows. `getifaddrs`, which first asks for
    /// the interfaces on the same socket, is left alone.
    fn netlink_request(&mut self, thread: Pid, socket: RawFd, pointer: u64, length: u64) -> Refusal {
        const GLIBC_REQUEST_BYTES: usize = 20;
        let request =
            memory::read(thread, pointer, GLIBC_REQUEST_BYTES).ok().filter(|_| length == GLIBC_REQUEST_BYTES as u64)?;
        let inode = std::fs::metadata(format!("/proc/{thread}/fd/{socket}")).ok()?.ino();
        match u16::from_ne_bytes([request[4], request[5]]) {
            libc::RTM_GETLINK => drop(self.listing_interfaces.insert(thread, inode)),
            libc::RTM_GETADDR if self.listing_interfaces.remove(&thread) != Some(inode) => return Some(Errno::EPERM),
            _ => {}
        }
        None
    }
}

/// The port that a socket's queries will come from. It is bound here if need be, so as to know before the first is sent.
fn local_port(pid: i32, socket: i32) -> Option<u16> {
    let socket = sys::process::descriptor_of(pid, socket).ok()?;
    let local = || {
        let address = getsockname::<SockaddrStorage>(socket.as_raw_fd()).ok()?;
        let v4 = address.as_sockaddr_in().map(|v4| SocketAddr::from((Ipv4Addr::UNSPECIFIED, v4.port())));
        v4.or(address.as_sockaddr_in6().map(|v6| SocketAddr::from((Ipv6Addr::UNSPECIFIED, v6.port()))))
    };
    if let Some(any) = local().filter(|address| address.port() == 0) {
        bind(socket.as_raw_fd(), &SockaddrStorage::from(any)).ok()?;
    }
    local().map(|address| address.port())
}
