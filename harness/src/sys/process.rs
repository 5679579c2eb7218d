//! Making processes, and reaching into them.

use std::os::fd::{AsRawFd, OwnedFd, RawFd};
use std::{fs, io};

use nix::errno::Errno;
use nix::unistd::{ForkResult, Pid};

use super::new_descriptor;

/// Forks, giving the parent the child's id. It refuses in a process that has started a thread.
pub fn fork() -> io::Result<Option<Pid>> {
    // A lone thread stays alone, as no other is there to start one.
    if fs::read_dir("/proc/self/task")?.count() != 1 {
        return Err(io::Error::other("cannot fork a process that has several threads"));
    }
    // SAFETY: with one thread, no lock can be held by a thread that the child lacks.
    match unsafe { nix::unistd::fork() }? {
        ForkResult::Parent { child } => Ok(Some(child)),
        ForkResult::Child => Ok(None),
    }
}

/// A close-on-exec copy of a descriptor that the parent left open for this process.
pub fn inherited(descriptor: RawFd) -> nix::Result<OwnedFd> {
    // SAFETY: the call takes no pointer, and only duplicates.
    new_descriptor(unsafe { libc::fcntl(descriptor, libc::F_DUPFD_CLOEXEC, 3) }.into())
}

/// Marks every descriptor above standard error close-on-exec.
pub fn close_others_on_exec() -> nix::Result<()> {
    // SAFETY: the call takes no pointer, and closes nothing before an exec.
    Errno::result(unsafe { libc::syscall(libc::SYS_close_range, 3, u32::MAX, libc::CLOSE_RANGE_CLOEXEC) }).map(drop)
}

/// A descriptor that becomes readable when the process ends.
pub fn open(pid: i32) -> nix::Result<OwnedFd> {
    // SAFETY: the call takes no pointer.
    new_descriptor(unsafe { libc::syscall(libc::SYS_pidfd_open, pid, 0) })
}

/// Signals the process behind a descriptor from `open`, and never another that has got its id since.
pub fn signal(process: &OwnedFd, signal: nix::sys::signal::Signal) -> nix::Result<()> {
    // SAFETY: the call's one pointer is null.
    let sent = unsafe { libc::syscall(libc::SYS_pidfd_send_signal, process.as_raw_fd(), signal as i32, 0_usize, 0) };
    Errno::result(sent).map(drop)
}

/// A copy of another process's descriptor.
pub fn descriptor_of(pid: i32, descriptor: RawFd) -> nix::Result<OwnedFd> {
    let process = open(pid)?;
    // SAFETY: the call takes no pointer.
    new_descriptor(unsafe { libc::syscall(libc::SYS_pidfd_getfd, process.as_raw_fd(), descriptor, 0) })
}

/// Makes standard input this session's terminal.
pub fn take_terminal() -> nix::Result<()> {
    // SAFETY: TIOCSCTTY takes a number, not a pointer.
    Errno::result(unsafe { libc::ioctl(0, libc::TIOCSCTTY, 0) }).map(drop)
}

/// Gives every signal its default action and unblocks it, whatever this process has inherited.
pub fn reset_signals() -> nix::Result<()> {
    for signal in 1..=libc::SIGRTMAX() {
        // SAFETY: the default action runs no code of this program's. The call fails for signals that cannot be changed.
        unsafe { libc::signal(signal, libc::SIG_DFL) };
    }
    nix::sys::signal::SigSet::empty().thread_set_mask()
}

pub fn install_seccomp_filter(instructions: &[libc::sock_filter]) -> nix::Result<()> {
    let program = libc::sock_fprog { len: instructions.len() as u16, filter: instructions.as_ptr().cast_mut() };
    // Without this flag, older kernels slow a filtered process down with a speculation barrier.
    let flags = libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW;
    // SAFETY: the kernel only reads `program` and the instructions, which outlive the call.
    Errno::result(unsafe { libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &program) }).map(drop)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_process_with_two_threads_does_not_fork() {
        let forked = std::thread::spawn(super::fork).join().unwrap();
        assert!(forked.unwrap_err().to_string().contains("several threads"));
    }
}
