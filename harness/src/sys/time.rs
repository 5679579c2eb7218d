//! Timers that belong to other processes.

use std::os::fd::{AsRawFd, BorrowedFd};
use std::time::Duration;

use nix::errno::Errno;
use nix::sys::time::TimeSpec;
use nix::unistd::Pid;

/// Sets a timerfd to expire at a time on its own clock.
pub fn set_timerfd(timer: BorrowedFd, at: Duration, interval: Duration) -> nix::Result<()> {
    let raw = |span| *TimeSpec::from_duration(span).as_ref();
    let setting = libc::itimerspec { it_value: raw(at), it_interval: raw(interval) };
    // SAFETY: the kernel only reads `setting`, which outlives the call.
    let set =
        unsafe { libc::timerfd_settime(timer.as_raw_fd(), libc::TFD_TIMER_ABSTIME, &setting, std::ptr::null_mut()) };
    Errno::result(set).map(drop)
}

/// Makes the kernel count a periodic timerfd's expirations, which it stops doing while one is unread.
pub fn refresh_timerfd(timer: BorrowedFd) -> nix::Result<()> {
    let mut setting = std::mem::MaybeUninit::uninit();
    // SAFETY: the kernel only writes `setting`, which outlives the call.
    Errno::result(unsafe { libc::timerfd_gettime(timer.as_raw_fd(), setting.as_mut_ptr()) }).map(drop)
}

/// Sets the count of expirations that a read of a timerfd will give, and wakes its readers.
pub fn set_timerfd_ticks(timer: BorrowedFd, ticks: u64) -> nix::Result<()> {
    let request = nix::request_code_write!(b'T', 0, size_of::<u64>());
    // SAFETY: TFD_IOC_SET_TICKS reads one number, which outlives the call.
    Errno::result(unsafe { libc::ioctl(timer.as_raw_fd(), request, &ticks) }).map(drop)
}

/// `siginfo_t`, as a POSIX timer fills it.
#[repr(C)]
#[derive(Default)]
struct TimerSignal {
    signal: i32,
    error: i32,
    code: i32,
    padding: i32,
    timer: i32,
    overrun: i32,
    value: u64,
    rest: [u64; 12],
}

/// Sends the signal that a POSIX timer would, to a process or to one of its threads.
pub fn send_timer_signal(
    (process, thread): (Pid, Option<Pid>),
    signal: i32,
    timer: i32,
    overrun: i32,
    value: u64,
) -> nix::Result<()> {
    let info = TimerSignal { signal, code: libc::SI_TIMER, timer, overrun, value, ..Default::default() };
    // SAFETY: the kernel only reads `info`, which has the size of `siginfo_t` and outlives the call.
    let sent = unsafe {
        match thread {
            Some(thread) => {
                libc::syscall(libc::SYS_rt_tgsigqueueinfo, process.as_raw(), thread.as_raw(), signal, &info)
            }
            None => libc::syscall(libc::SYS_rt_sigqueueinfo, process.as_raw(), signal, &info),
        }
    };
    Errno::result(sent).map(drop)
}
