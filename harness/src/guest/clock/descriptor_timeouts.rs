//! Reads and writes that wait under a socket's `SO_RCVTIMEO` or `SO_SNDTIMEO`. Trapping every read would be too slow, so
//! once the subject has set such a timeout, these waits are found among the threads that sleep.

use std::collections::HashMap;
use std::os::fd::AsRawFd;
use std::time::Duration;

use nix::errno::Errno;
use nix::sys::ptrace;
use nix::sys::socket::{AddressFamily, SockaddrLike, SockaddrStorage, getsockname, getsockopt, sockopt};
use nix::unistd::Pid;

use super::quiet::Sleeper;
use super::subject_time::SubjectTime;
use crate::sys::status::Status;
use crate::sys::{cpu, process};

/// `SO_RCVTIMEO` and `SO_SNDTIMEO`, under their old and their new numbers.
pub const TIMEOUT_OPTIONS: [i32; 4] = [20, 21, 66, 67];
pub const RECEIVING_CALLS: [i64; 7] = {
    use libc::*;
    [SYS_read, SYS_readv, SYS_recvfrom, SYS_recvmsg, SYS_recvmmsg, SYS_accept, SYS_accept4]
};
pub const SENDING_CALLS: [i64; 7] = {
    use libc::*;
    [SYS_write, SYS_writev, SYS_sendto, SYS_sendmsg, SYS_sendmmsg, SYS_sendfile, SYS_connect]
};

#[derive(Clone, Copy)]
struct Wait {
    /// How often the thread had gone to sleep. While that stays the same, so does the wait.
    sleeps: u64,
    deadline: Duration,
    error: Errno,
}

#[derive(Default)]
pub struct SocketTimeouts {
    pub are_in_use: bool,
    waits: HashMap<Pid, Wait>,
    being_ended: HashMap<Pid, Errno>,
}

impl SocketTimeouts {
    /// For the threads of a sandbox that has fallen quiet.
    pub fn find(&mut self, sleepers: &[Sleeper], time: SubjectTime) {
        let wait = |sleeper: &Sleeper| {
            let (timeout, error) = timeout_of(sleeper)?;
            let sleeps = sleeps(sleeper.thread)?;
            let known = self.waits.get(&sleeper.thread).filter(|wait| wait.sleeps == sleeps).copied();
            Some((sleeper.thread, known.unwrap_or(Wait { sleeps, deadline: time.deadline_in(timeout), error })))
        };
        self.waits = sleepers.iter().filter_map(wait).collect();
    }

    pub fn next_deadline(&self) -> Option<Duration> {
        self.waits.values().map(|wait| wait.deadline).min()
    }

    pub fn end_due(&mut self, limit: Duration) {
        for (thread, wait) in self.waits.extract_if(|_, wait| wait.deadline <= limit) {
            if sleeps(thread) == Some(wait.sleeps) && ptrace::interrupt(thread).is_ok() {
                self.being_ended.insert(thread, wait.error);
            }
        }
    }

    /// At a stop that the tracer has asked for. A call that had moved some bytes gives their count, as on a timeout.
    pub fn interrupted(&mut self, thread: Pid) -> nix::Result<()> {
        match self.being_ended.remove(&thread) {
            Some(error) if cpu::result(thread)? == -(Errno::EINTR as i64) => cpu::set_result(thread, -(error as i64)),
            _ => Ok(()),
        }
    }
}

fn timeout_of(sleeper: &Sleeper) -> Option<(Duration, Errno)> {
    let (call, descriptor) = sleeper.call?;
    let is_receiving = RECEIVING_CALLS.contains(&call);
    if !is_receiving && !SENDING_CALLS.contains(&call) {
        return None;
    }
    let socket = process::descriptor_of(sleeper.process.as_raw(), descriptor as i32).ok()?;
    let timeout = match is_receiving {
        true => getsockopt(&socket, sockopt::ReceiveTimeout).ok()?,
        false => getsockopt(&socket, sockopt::SendTimeout).ok()?,
    };
    let timeout = Duration::from_secs(timeout.tv_sec() as u64) + Duration::from_micros(timeout.tv_usec() as u64);
    let family = getsockname::<SockaddrStorage>(socket.as_raw_fd()).ok()?.family();
    let is_connecting = call == libc::SYS_connect && family != Some(AddressFamily::Unix);
    (!timeout.is_zero()).then_some((timeout, if is_connecting { Errno::EINPROGRESS } else { Errno::EAGAIN }))
}

fn sleeps(thread: Pid) -> Option<u64> {
    Status::of(thread).number("voluntary_ctxt_switches:")
}
