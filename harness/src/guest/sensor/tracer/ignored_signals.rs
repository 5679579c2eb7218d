//! The kernel drops a signal that a process ignores, unless the process is traced. Then the signal wakes it, and a few
//! calls fail with `EINTR` or start their timeout afresh. Most often that is `epoll_wait`, when a child ends.

use nix::errno::Errno;
use nix::unistd::Pid;

use crate::guest::clock::descriptor_timeouts::{RECEIVING_CALLS, SENDING_CALLS};
use crate::guest::clock::waits::Waits;
use crate::guest::clock::{Clock, Thread};
use crate::sys::cpu::{self, OLDER};
use crate::sys::status::ThreadStatus;
use crate::sys::trace::RESTART_UNLESS_HANDLED;

/// SIGCONT is left out, as after a stop these calls fail with no tracer too.
const IGNORED_BY_DEFAULT: [i32; 3] = [libc::SIGCHLD, libc::SIGURG, libc::SIGWINCH];
const WAITS: [i64; 7] = {
    use libc::*;
    [
        OLDER.epoll_wait,
        SYS_epoll_pwait,
        SYS_epoll_pwait2,
        SYS_rt_sigtimedwait,
        SYS_semop,
        SYS_semtimedop,
        SYS_io_getevents,
    ]
};

/// Why a thread has stopped for the tracer.
#[derive(Clone, Copy)]
pub enum Cause {
    Signal(i32),
    /// Only because it is traced, as every thread does when a running process gets SIGCONT.
    Tracing,
}

/// Has such a call made again, and sees to it that it ends when it would have.
pub fn resume_call(thread: Thread, cause: Cause, waits: &mut Waits, clock: &Clock) -> nix::Result<()> {
    let Some(call) = cpu::interrupted_call(thread.id)? else { return Ok(()) };
    let is_affected = [&WAITS[..], &RECEIVING_CALLS, &SENDING_CALLS].iter().any(|calls| calls.contains(&call.number));
    if !is_affected || matches!(cause, Cause::Signal(signal) if !is_ignored(thread.id, signal)) {
        return Ok(());
    }
    if let Some(wait) = waits.take_interrupted(thread.id).or_else(|| clock.untrapped_wait(thread, &call)) {
        waits.expect_again(thread.id, wait);
    }
    if cpu::result(thread.id)? == -(Errno::EINTR as i64) {
        cpu::set_result(thread.id, RESTART_UNLESS_HANDLED)?;
    }
    Ok(())
}

fn is_ignored(thread: Pid, signal: i32) -> bool {
    let status = ThreadStatus::of(thread);
    let by_default = IGNORED_BY_DEFAULT.contains(&signal) && !status.has_signal("SigCgt:", signal);
    by_default || status.has_signal("SigIgn:", signal)
}
