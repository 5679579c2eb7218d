//! ptrace. Signals are plain numbers here, because nix rejects the real-time ones that threads libraries use.

use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use nix::errno::Errno;
use nix::sys::ptrace;
use nix::unistd::Pid;

/// `AUDIT_ARCH_*` from linux/audit.h.
#[cfg(target_arch = "x86_64")]
pub const NATIVE_ARCH: u32 = 0xc000_003e;
#[cfg(target_arch = "aarch64")]
pub const NATIVE_ARCH: u32 = 0xc000_00b7;

pub struct Syscall {
    pub arch: u32,
    pub number: i64,
    pub args: [u64; 6],
}

/// Waits until any child or traced thread stops or ends.
pub fn wait_any() -> nix::Result<(Pid, ExitStatus)> {
    let mut status = 0;
    // SAFETY: `status` outlives the call.
    let pid = Errno::result(unsafe { libc::waitpid(-1, &mut status, libc::__WALL | libc::WUNTRACED) })?;
    Ok((Pid::from_raw(pid), ExitStatus::from_raw(status)))
}

/// Lets a stopped thread run, with `signal` unless that is 0.
pub fn resume(thread: Pid, signal: i32) -> nix::Result<()> {
    // SAFETY: PTRACE_CONT takes no pointer.
    Errno::result(unsafe { libc::ptrace(libc::PTRACE_CONT, thread.as_raw(), 0_usize, signal as usize) }).map(drop)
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
    Ok(Syscall { arch: info.arch, number: (call.nr as i32).into(), args: call.args })
}

/// Skips the trapped call, which then fails with `error`.
#[cfg(target_arch = "x86_64")]
pub fn refuse(thread: Pid, error: Errno) -> nix::Result<()> {
    // By offset, as the whole register set has another layout for a 32-bit program.
    let register = |index: i32| (index as usize * 8) as ptrace::AddressType;
    ptrace::write_user(thread, register(libc::ORIG_RAX), -1)?;
    ptrace::write_user(thread, register(libc::RAX), -(error as i64))
}

#[cfg(target_arch = "aarch64")]
pub fn refuse(thread: Pid, error: Errno) -> nix::Result<()> {
    const NT_ARM_SYSTEM_CALL: usize = 0x404;
    let set = |registers: usize, value: &[u8]| {
        let vector = libc::iovec { iov_base: value.as_ptr().cast_mut().cast(), iov_len: value.len() };
        // SAFETY: the kernel reads `iov_len` bytes of `value`, and leaves the registers after them alone.
        Errno::result(unsafe { libc::ptrace(libc::PTRACE_SETREGSET, thread.as_raw(), registers, &vector) }).map(drop)
    };
    set(NT_ARM_SYSTEM_CALL, &(-1_i32).to_ne_bytes())?;
    set(libc::NT_PRSTATUS as usize, &(-(error as i64)).to_ne_bytes())
}
