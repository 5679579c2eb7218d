//! The kernel drops a signal that a process ignores, unless the process is traced. Then the signal wakes it, and a few
//! calls fail with `EINTR` where they would have gone on. Most often that is `epoll_wait`, when a child ends.

use nix::unistd::Pid;

use crate::guest::clock::socket_timeouts::{RECEIVING_CALLS, SENDING_CALLS};
use crate::guest::clock::waits::{Waits, has_timeout};
use crate::sys::cpu::{self, OLDER};
use crate::sys::status::Status;
use crate::sys::trace::RESTART_UNLESS_HANDLED;

/// SIGCONT is left out, as a stop interrupts these calls with no tracer too.
const IGNORED_BY_DEFAULT: [i32; 3] = [libc::SIGCHLD, libc::SIGURG, libc::SIGWINCH];
const WAITS: [i64; 6] = {
    use libc::*;
    [OLDER.epoll_wait, SYS_epoll_pwait, SYS_epoll_pwait2, SYS_rt_sigtimedwait, SYS_semop, SYS_semtimedop]
};

/// Has such a call made again, for a thread that is stopped at `signal`. With real time, one with a timeout of its own
/// is left to fail: its deadline is unknown, and starting it afresh at every signal could put that off for ever.
pub fn resume_call(thread: Pid, signal: i32, waits: Option<&mut Waits>) -> nix::Result<()> {
    let Some((number, args)) = cpu::interrupted_call(thread)? else { return Ok(()) };
    let calls = [&WAITS[..], &RECEIVING_CALLS, &SENDING_CALLS];
    if !calls.iter().any(|calls| calls.contains(&number)) || number == libc::SYS_connect || !is_ignored(thread, signal)
    {
        return Ok(());
    }
    if has_timeout(number, &args) && !waits.is_some_and(|waits| waits.carry_on(thread, number)) {
        return Ok(());
    }
    cpu::set_result(thread, RESTART_UNLESS_HANDLED)
}

fn is_ignored(thread: Pid, signal: i32) -> bool {
    let status = Status::of(thread);
    let by_default = IGNORED_BY_DEFAULT.contains(&signal) && !status.has_signal("SigCgt:", signal);
    by_default || status.has_signal("SigIgn:", signal)
}
