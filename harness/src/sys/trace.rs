//! ptrace. Signals are plain numbers here, because nix rejects the real-time ones that threads libraries use.

use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::Duration;

use nix::errno::Errno;
use nix::sys::ptrace;
use nix::sys::signal::{SigSet, Signal};
use nix::sys::time::TimeSpec;
use nix::sys::wait::{Id, WaitPidFlag, WaitStatus, waitid};
use nix::unistd::Pid;

use super::cpu;
pub use super::cpu::{RESTART_UNLESS_HANDLED, Syscall};

/// The signal that a stop at the start or the end of a system call reports, with `PTRACE_O_TRACESYSGOOD`.
pub const CALL_STOP: i32 = libc::SIGTRAP | 0x80;

/// Waits until any child or traced thread stops or ends.
pub fn wait_any() -> nix::Result<(Pid, ExitStatus)> {
    wait(0)
}

/// A stop or an end that has already happened.
pub fn poll_any() -> nix::Result<Option<(Pid, ExitStatus)>> {
    Ok(Some(wait(libc::WNOHANG)?).filter(|(pid, _)| pid.as_raw() != 0))
}

/// Whether a thread has a stop or an end that has not been taken yet.
pub fn has_report(thread: Pid) -> bool {
    let flags = WaitPidFlag::WEXITED | WaitPidFlag::WSTOPPED | WaitPidFlag::__WALL;
    waitid(Id::Pid(thread), flags | WaitPidFlag::WNOHANG | WaitPidFlag::WNOWAIT) != Ok(WaitStatus::StillAlive)
}

fn wait(flags: i32) -> nix::Result<(Pid, ExitStatus)> {
    let mut status = 0;
    // SAFETY: `status` outlives the call.
    let pid = Errno::result(unsafe { libc::waitpid(-1, &mut status, libc::__WALL | libc::WUNTRACED | flags) })?;
    Ok((Pid::from_raw(pid), ExitStatus::from_raw(status)))
}

/// Waits for SIGCHLD, which every thread must block, but no longer than `patience`.
pub fn await_report(patience: Duration) {
    let (signals, patience) = (SigSet::from(Signal::SIGCHLD), TimeSpec::from_duration(patience));
    // SAFETY: the kernel only reads the set and the timeout, which outlive the call.
    unsafe { libc::sigtimedwait(signals.as_ref(), std::ptr::null_mut(), patience.as_ref()) };
}

/// Lets a stopped thread run, with `signal` unless that is 0.
pub fn resume(thread: Pid, signal: i32) -> nix::Result<()> {
    // SAFETY: PTRACE_CONT takes no pointer.
    Errno::result(unsafe { libc::ptrace(libc::PTRACE_CONT, thread.as_raw(), 0_usize, signal as usize) }).map(drop)
}

/// Like `resume`, but the thread stops again at the next start or end of a system call.
pub fn follow(thread: Pid, signal: i32) -> nix::Result<()> {
    // SAFETY: PTRACE_SYSCALL takes no pointer.
    Errno::result(unsafe { libc::ptrace(libc::PTRACE_SYSCALL, thread.as_raw(), 0_usize, signal as usize) }).map(drop)
}

/// Leaves a thread stopped by job control until SIGCONT.
pub fn listen(thread: Pid) -> nix::Result<()> {
    // SAFETY: PTRACE_LISTEN takes no pointer.
    Errno::result(unsafe { libc::ptrace(libc::PTRACE_LISTEN, thread.as_raw(), 0_usize, 0_usize) }).map(drop)
}

/// The call at which a seccomp filter has stopped a thread.
pub fn trapped_call(thread: Pid) -> nix::Result<Syscall> {
    let info = ptrace::syscall_info(thread)?;
    if info.op != libc::PTRACE_SYSCALL_INFO_SECCOMP {
        // SIGKILL has already moved the thread on.
        return Err(Errno::ESRCH);
    }
    // SAFETY: `op` says that this member of the union was filled.
    let call = unsafe { info.u.seccomp };
    Ok(Syscall { arch: info.arch, number: (call.nr as i32).into(), args: call.args, address: info.instruction_pointer })
}

/// The call at whose start a followed thread has stopped.
pub fn entered_call(thread: Pid) -> nix::Result<Syscall> {
    let info = ptrace::syscall_info(thread)?;
    if info.op != libc::PTRACE_SYSCALL_INFO_ENTRY {
        return Err(Errno::ESRCH);
    }
    // SAFETY: `op` says that this member of the union was filled.
    let call = unsafe { info.u.entry };
    Ok(Syscall::native((call.nr as i32).into(), call.args))
}

/// Skips the trapped call, which then fails with `error`.
pub fn refuse(thread: Pid, error: Errno) -> nix::Result<()> {
    answer(thread, -(error as i64))
}

/// Skips the trapped call, which then gives `result`.
pub fn answer(thread: Pid, result: i64) -> nix::Result<()> {
    cpu::skip_call(thread)?;
    cpu::set_result(thread, result)
}
