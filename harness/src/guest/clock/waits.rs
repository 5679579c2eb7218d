//! System calls that wait with a timeout. The kernel gets each as it is, and so would wait too long once time has been
//! skipped. At its deadline the call is interrupted, and given the result of a timeout.

use std::collections::HashMap;
use std::time::Duration;

use nix::errno::Errno;
use nix::sys::ptrace;
use nix::unistd::Pid;

use super::subject_time::{LONGEST_WAIT, Layout, SubjectTime, is_wall_clock};
use crate::sys::cpu::{self, OLDER};
use crate::sys::memory;
use crate::sys::status::Status;
use crate::sys::trace::Syscall;

const SYS_FUTEX_WAIT: i64 = 455;
const FUTEX_LOCK_PI2: i32 = 13;
/// The kernel's own results for a call that a signal has interrupted, from `ERESTART_RESTARTBLOCK` to `ERESTARTSYS`.
const RESTARTS: std::ops::RangeInclusive<i64> = -516..=-512;
const RESTART_BY_OWN_CALL: i64 = -516;

/// Which argument holds a call's timeout, and how.
#[derive(Clone, Copy)]
pub enum Timeout {
    Milliseconds(usize),
    Pointer(usize),
}

/// Every call that can wait with a timeout of its own, and the error with which it times out, if not with 0.
pub const TIMED_CALLS: [(i64, Timeout, Option<Errno>); 16] = [
    (libc::SYS_futex, Timeout::Pointer(3), Some(Errno::ETIMEDOUT)),
    (OLDER.epoll_wait, Timeout::Milliseconds(3), None),
    (libc::SYS_epoll_pwait, Timeout::Milliseconds(3), None),
    (libc::SYS_epoll_pwait2, Timeout::Pointer(3), None),
    (OLDER.poll, Timeout::Milliseconds(2), None),
    (libc::SYS_ppoll, Timeout::Pointer(2), None),
    (OLDER.select, Timeout::Pointer(4), None),
    (libc::SYS_pselect6, Timeout::Pointer(4), None),
    (libc::SYS_nanosleep, Timeout::Pointer(0), None),
    (libc::SYS_clock_nanosleep, Timeout::Pointer(2), None),
    (libc::SYS_futex_waitv, Timeout::Pointer(3), Some(Errno::ETIMEDOUT)),
    (SYS_FUTEX_WAIT, Timeout::Pointer(4), Some(Errno::ETIMEDOUT)),
    (libc::SYS_rt_sigtimedwait, Timeout::Pointer(2), Some(Errno::EAGAIN)),
    (libc::SYS_semtimedop, Timeout::Pointer(3), Some(Errno::EAGAIN)),
    (libc::SYS_mq_timedsend, Timeout::Pointer(4), Some(Errno::ETIMEDOUT)),
    (libc::SYS_mq_timedreceive, Timeout::Pointer(4), Some(Errno::ETIMEDOUT)),
];

/// The operations of `futex` that wait. In the others, the timeout's argument means something else.
pub const FUTEX_WAITS: [i32; 5] =
    [libc::FUTEX_WAIT, libc::FUTEX_WAIT_BITSET, libc::FUTEX_WAIT_REQUEUE_PI, libc::FUTEX_LOCK_PI, FUTEX_LOCK_PI2];

struct Wait {
    call: Syscall,
    deadline: Duration,
    timeout_error: Option<Errno>,
    /// The kernel's timer is right for as long as this is still the subject's time.
    began_under: SubjectTime,
    is_being_ended: bool,
}

#[derive(Default)]
pub struct Waits {
    current: HashMap<Pid, Wait>,
    /// Waits that a signal has interrupted, with the number of the call that would carry on with each.
    interrupted: HashMap<Pid, (Option<i64>, Wait)>,
}

impl Waits {
    /// Says whether the call has a deadline, so that the thread must stop again at its end.
    pub fn begin(&mut self, thread: Pid, call: &Syscall, time: SubjectTime) -> bool {
        let carries_on =
            |(number, wait): &(Option<i64>, Wait)| *number == Some(call.number) && wait.call.args == call.args;
        let wait = match self.interrupted.remove(&thread) {
            Some(interrupted) if carries_on(&interrupted) => Some(Wait { is_being_ended: false, ..interrupted.1 }),
            _ => Wait::of(thread, call, time),
        };
        wait.map(|wait| self.current.insert(thread, wait)).is_some()
    }

    pub fn end(&mut self, thread: Pid, time: SubjectTime) -> nix::Result<()> {
        let Some(wait) = self.current.remove(&thread) else { return Ok(()) };
        let (result, left) = (cpu::result(thread)?, wait.deadline.saturating_sub(time.now()));
        let is_interrupted = result == -(Errno::EINTR as i64) || RESTARTS.contains(&result);
        if is_interrupted && left.is_zero() {
            return wait.time_out(thread);
        }
        if wait.began_under != time {
            wait.tell_time_left(thread, left, is_interrupted);
        }
        if is_interrupted {
            let number = (result == RESTART_BY_OWN_CALL).then_some(libc::SYS_restart_syscall);
            self.interrupted.insert(thread, (number, wait));
        }
        Ok(())
    }

    /// For a call that the tracer is about to have made again. Says whether its deadline is known, and so will be kept.
    pub fn carry_on(&mut self, thread: Pid, number: i64) -> bool {
        let interrupted = self.interrupted.get_mut(&thread).filter(|(_, wait)| wait.call.number == number);
        interrupted.map(|(next, _)| *next = Some(number)).is_some()
    }

    pub fn includes(&self, thread: Pid) -> bool {
        self.current.contains_key(&thread)
    }

    pub fn forget(&mut self, thread: Pid) {
        self.current.remove(&thread);
        self.interrupted.remove(&thread);
    }

    pub fn next_deadline(&self) -> Option<Duration> {
        self.current.values().filter(|wait| !wait.is_being_ended).map(|wait| wait.deadline).min()
    }

    /// Interrupts the waits that were over by `limit`.
    pub fn end_due(&mut self, limit: Duration) {
        for (thread, wait) in self.current.iter_mut().filter(|(_, wait)| !wait.is_being_ended && wait.deadline <= limit)
        {
            wait.is_being_ended = true;
            // It fails only for a thread that has just ended.
            let _ = ptrace::interrupt(*thread);
        }
    }
}

impl Wait {
    /// Nothing for a call that does not wait, waits for ever, or is about to be rejected.
    fn of(thread: Pid, call: &Syscall, time: SubjectTime) -> Option<Self> {
        let (_, timeout, timeout_error) = *TIMED_CALLS.iter().find(|(number, ..)| *number == call.number)?;
        let layout = if call.number == OLDER.select { Layout::Timeval } else { Layout::Timespec };
        let value = match timeout {
            Timeout::Milliseconds(index) => Duration::from_millis((call.args[index] as i32).try_into().ok()?),
            Timeout::Pointer(index) => layout.read(thread, call.args[index])?,
        };
        if call.number == libc::SYS_clock_nanosleep && !is_wall_clock(call.args[0] as i32) {
            return None;
        }
        let deadline = match absolute_clock(call) {
            Some(clock) => time.deadline_at(clock, value)?,
            None if value.is_zero() => return None,
            None => time.deadline_in(value),
        };
        let wait = Self { call: *call, deadline, timeout_error, began_under: time, is_being_ended: false };
        (deadline < time.deadline_in(LONGEST_WAIT)).then_some(wait)
    }

    fn time_out(&self, thread: Pid) -> nix::Result<()> {
        if self.call.number == OLDER.select || self.call.number == libc::SYS_pselect6 {
            clear_descriptor_sets(thread, &self.call);
        }
        self.tell_time_left(thread, Duration::ZERO, false);
        cpu::set_result(thread, self.timeout_error.map_or(0, |error| -(error as i64)))
    }

    /// Corrects what the kernel has written, where it writes at all. As the kernel does, it skips read-only memory.
    fn tell_time_left(&self, thread: Pid, left: Duration, is_interrupted: bool) {
        let (layout, index) = match self.call.number {
            libc::SYS_ppoll => (Layout::Timespec, 2),
            libc::SYS_pselect6 => (Layout::Timespec, 4),
            number if number == OLDER.select => (Layout::Timeval, 4),
            libc::SYS_nanosleep if is_interrupted => (Layout::Timespec, 1),
            libc::SYS_clock_nanosleep if is_interrupted && absolute_clock(&self.call).is_none() => {
                (Layout::Timespec, 3)
            }
            _ => return,
        };
        let _ = layout.write(thread, self.call.args[index], &[left]);
    }
}

pub fn has_timeout(number: i64, args: &[u64; 6]) -> bool {
    TIMED_CALLS.iter().filter(|(timed, ..)| *timed == number).any(|(_, timeout, _)| match *timeout {
        Timeout::Milliseconds(index) => args[index] as i32 >= 0,
        Timeout::Pointer(index) => args[index] != 0,
    })
}

/// The clock on which a call's timeout is a time, unless it is a span.
fn absolute_clock(call: &Syscall) -> Option<i32> {
    let [first, second, _, _, fifth, sixth] = call.args.map(|argument| argument as i32);
    match call.number {
        libc::SYS_clock_nanosleep => (second & libc::TIMER_ABSTIME != 0).then_some(first),
        libc::SYS_futex => match second & libc::FUTEX_CMD_MASK {
            libc::FUTEX_WAIT => None,
            libc::FUTEX_LOCK_PI => Some(libc::CLOCK_REALTIME),
            _ if second & libc::FUTEX_CLOCK_REALTIME != 0 => Some(libc::CLOCK_REALTIME),
            _ => Some(libc::CLOCK_MONOTONIC),
        },
        libc::SYS_futex_waitv => Some(fifth),
        SYS_FUTEX_WAIT => Some(sixth),
        libc::SYS_mq_timedsend | libc::SYS_mq_timedreceive => Some(libc::CLOCK_REALTIME),
        _ => None,
    }
}

/// An interrupted `select` leaves its sets as they were, but one that times out empties them.
fn clear_descriptor_sets(thread: Pid, call: &Syscall) {
    let mut count = call.args[0] as u32;
    if count as usize > libc::FD_SETSIZE {
        // The kernel goes no further than the process's table of descriptors, and a program may rely on that.
        count = count.min(Status::of(thread).number("FDSize:").unwrap_or(0));
    }
    let empty = vec![0; count.div_ceil(u64::BITS) as usize * size_of::<u64>()];
    for set in call.args[1..4].iter().filter(|set| **set != 0) {
        let _ = memory::write(thread, *set, &empty);
    }
}
