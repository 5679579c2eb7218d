//! Reads and writes whose timeout belongs to their descriptor: a socket's `SO_RCVTIMEO` or `SO_SNDTIMEO`, or a terminal's
//! `VTIME`. Trapping every read would be too slow, so once the subject has set such a timeout, these waits are found
//! among the threads that sleep.

use std::collections::HashMap;
use std::mem::offset_of;
use std::os::fd::{AsRawFd, OwnedFd};
use std::time::Duration;

use nix::errno::Errno;
use nix::sys::ptrace;
use nix::sys::socket::{AddressFamily, SockaddrLike, SockaddrStorage, getsockname, getsockopt, sockopt};
use nix::sys::stat::{fstat, makedev};
use nix::sys::termios::{LocalFlags, tcgetattr};
use nix::unistd::Pid;

use super::quiet::Sleeper;
use super::sleeps::{Sleeps, sleep_count};
use super::subject_time::SubjectTime;
use super::waits::{Wait, Waits};
use crate::sys::trace::Syscall;
use crate::sys::{cpu, memory, process};

/// `SO_RCVTIMEO` and `SO_SNDTIMEO`, under their old and their new numbers.
pub const TIMEOUT_OPTIONS: [i32; 4] = [20, 21, 66, 67];
/// The requests of `ioctl` behind `tcsetattr`.
pub const TERMINAL_SETTERS: [i32; 6] = {
    use libc::*;
    [TCSETS as i32, TCSETSW as i32, TCSETSF as i32, TCSETS2 as i32, TCSETSW2 as i32, TCSETSF2 as i32]
};
pub const RECEIVING_CALLS: [i64; 7] = {
    use libc::*;
    [SYS_read, SYS_readv, SYS_recvfrom, SYS_recvmsg, SYS_recvmmsg, SYS_accept, SYS_accept4]
};
pub const SENDING_CALLS: [i64; 7] = {
    use libc::*;
    [SYS_write, SYS_writev, SYS_sendto, SYS_sendmsg, SYS_sendmmsg, SYS_sendfile, SYS_connect]
};
const VTIME_UNIT: Duration = Duration::from_millis(100);
/// The device of a pseudo-terminal's master, which shows the other side's settings and does not follow them.
const TERMINAL_MASTER: u64 = makedev(5, 2);

/// What a call does when its descriptor's timeout runs out.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Expiry {
    Fails(Errno),
    ReadsNothing,
    /// It gives the bytes that it has. The timeout runs only once there is one, which cannot be seen from outside.
    ReadsFewer,
}

#[derive(Clone, Copy)]
struct FoundWait {
    call: Syscall,
    /// While the thread's count stays the same, so does the wait.
    sleep_count: u64,
    deadline: Duration,
    expiry: Expiry,
}

#[derive(Default)]
pub struct DescriptorTimeouts {
    pub are_in_use: bool,
    found: HashMap<Pid, FoundWait>,
    being_ended: HashMap<Pid, FoundWait>,
    /// For each thread that was interrupted to read fewer bytes, the count of its next sleep, in which it has none.
    awaiting_first_byte: HashMap<Pid, u64>,
}

impl DescriptorTimeouts {
    /// At an `ioctl` with one of `TERMINAL_SETTERS`.
    pub fn terminal_is_set(&mut self, thread: Pid, call: &Syscall) {
        let vtime = call.args[2].wrapping_add((offset_of!(libc::termios2, c_cc) + libc::VTIME) as u64);
        self.are_in_use |= memory::read(thread, vtime, 1).is_ok_and(|tenths| tenths != [0]);
    }

    /// For the threads of a sandbox that has fallen quiet.
    pub fn find(&mut self, sleepers: &[&Sleeper], sleeps: &mut Sleeps, time: SubjectTime) {
        let wait = |sleeper: &&Sleeper| {
            let call = sleeper.call?;
            let (timeout, expiry) = timeout_of(sleeper.process, &call)?;
            let sleep = sleeps.look_at(sleeper.thread, time)?;
            let deadline = sleep.first_seen.saturating_add(timeout);
            let is_timed = self.awaiting_first_byte.get(&sleeper.thread) != Some(&sleep.count);
            is_timed.then_some((sleeper.thread, FoundWait { call, sleep_count: sleep.count, deadline, expiry }))
        };
        self.found = sleepers.iter().filter_map(wait).collect();
    }

    pub fn next_deadline(&self) -> Option<Duration> {
        self.found.values().map(|wait| wait.deadline).min()
    }

    pub fn end_due(&mut self, limit: Duration) {
        for (thread, wait) in self.found.extract_if(|_, wait| wait.deadline <= limit) {
            if sleep_count(thread) == Some(wait.sleep_count) && ptrace::interrupt(thread).is_ok() {
                self.being_ended.insert(thread, wait);
            }
        }
    }

    /// At a stop that the tracer has asked for. A call that had moved some bytes gives their count, as on a timeout.
    pub fn interrupted(&mut self, thread: Pid, waits: &mut Waits) -> nix::Result<()> {
        let Some(wait) = self.being_ended.remove(&thread) else { return Ok(()) };
        let result = cpu::result(thread)?;
        match wait.expiry {
            Expiry::Fails(error) if result == -(Errno::EINTR as i64) => cpu::set_result(thread, -(error as i64))?,
            Expiry::Fails(_) => {}
            // On arm64 the kernel has by now decided to make the read again, so it is that one which times out.
            Expiry::ReadsNothing => waits.expect_again(thread, Wait::until(wait.call, wait.deadline, None)),
            Expiry::ReadsFewer => self.awaiting_first_byte.extend(sleep_count(thread).map(|count| (thread, count + 1))),
        }
        Ok(())
    }

    pub fn forget(&mut self, thread: Pid) {
        self.being_ended.remove(&thread);
        self.awaiting_first_byte.remove(&thread);
    }
}

/// Nothing for a call whose descriptor lets it wait for ever.
pub fn timeout_of(process: Pid, call: &Syscall) -> Option<(Duration, Expiry)> {
    let is_receiving = RECEIVING_CALLS.contains(&call.number);
    if !is_receiving && !SENDING_CALLS.contains(&call.number) {
        return None;
    }
    let descriptor = process::descriptor_of(process.as_raw(), call.args[0] as i32).ok()?;
    let timeout = match is_receiving {
        true => socket_timeout(&descriptor, call.number).or_else(|| terminal_timeout(&descriptor)),
        false => socket_timeout(&descriptor, call.number),
    };
    timeout.filter(|(span, _)| !span.is_zero())
}

fn socket_timeout(socket: &OwnedFd, call: i64) -> Option<(Duration, Expiry)> {
    let timeout = match RECEIVING_CALLS.contains(&call) {
        true => getsockopt(socket, sockopt::ReceiveTimeout).ok()?,
        false => getsockopt(socket, sockopt::SendTimeout).ok()?,
    };
    let timeout = Duration::from_secs(timeout.tv_sec() as u64) + Duration::from_micros(timeout.tv_usec() as u64);
    let family = getsockname::<SockaddrStorage>(socket.as_raw_fd()).ok()?.family();
    let is_connecting = call == libc::SYS_connect && family != Some(AddressFamily::Unix);
    Some((timeout, Expiry::Fails(if is_connecting { Errno::EINPROGRESS } else { Errno::EAGAIN })))
}

fn terminal_timeout(terminal: &OwnedFd) -> Option<(Duration, Expiry)> {
    let settings = tcgetattr(terminal).ok()?;
    if settings.local_flags.contains(LocalFlags::ICANON) || fstat(terminal).ok()?.st_rdev == TERMINAL_MASTER {
        return None;
    }
    let expiry = match settings.control_chars[libc::VMIN] {
        0 => Expiry::ReadsNothing,
        1 => return None,
        _ => Expiry::ReadsFewer,
    };
    Some((VTIME_UNIT * settings.control_chars[libc::VTIME].into(), expiry))
}

#[cfg(test)]
mod tests {
    use std::os::unix::net::UnixStream;

    use nix::sys::termios::{SetArg, tcsetattr};

    use super::*;

    fn timeout(number: i64, descriptor: &impl AsRawFd) -> Option<(u128, Expiry)> {
        let call = Syscall::native(number, [descriptor.as_raw_fd() as u64, 0, 0, 0, 0, 0]);
        timeout_of(Pid::this(), &call).map(|(span, expiry)| (span.as_millis(), expiry))
    }

    #[test]
    fn a_socket_has_a_timeout_for_each_direction() {
        let (socket, _) = UnixStream::pair().unwrap();
        socket.set_read_timeout(Some(Duration::from_secs(3))).unwrap();
        assert_eq!(timeout(libc::SYS_recvfrom, &socket), Some((3000, Expiry::Fails(Errno::EAGAIN))));
        assert_eq!([libc::SYS_sendto, libc::SYS_flock].map(|number| timeout(number, &socket)), [None, None]);
    }

    #[test]
    fn a_terminal_times_out_only_where_vtime_applies() {
        let pair = nix::pty::openpty(None, None).unwrap();
        for (reads_lines, vmin, vtime, wanted) in [
            (false, 0, 20, Some((2000, Expiry::ReadsNothing))),
            (false, 4, 1, Some((100, Expiry::ReadsFewer))),
            (false, 1, 20, None),
            (false, 4, 0, None),
            (true, 0, 20, None),
        ] {
            let mut settings = tcgetattr(&pair.slave).unwrap();
            settings.local_flags.set(LocalFlags::ICANON, reads_lines);
            settings.control_chars[libc::VMIN] = vmin;
            settings.control_chars[libc::VTIME] = vtime;
            tcsetattr(&pair.slave, SetArg::TCSANOW, &settings).unwrap();
            assert_eq!(timeout(libc::SYS_read, &pair.slave), wanted, "{reads_lines} {vmin} {vtime}");
            assert_eq!([timeout(libc::SYS_read, &pair.master), timeout(libc::SYS_write, &pair.slave)], [None, None]);
        }
    }
}
