//! System calls that wait with a timeout. The kernel gets each as it is, and so would wait too long once time has been
//! skipped. At its deadline the call is interrupted, and given the result of a timeout. So is a call that the
//! tracer has had made again after an ignored signal, with real time too.

use std::collections::HashMap;
use std::time::Duration;

use nix::errno::Errno;
use nix::sys::ptrace;
use nix::unistd::Pid;

use super::subject_time::{LONGEST_WAIT, SubjectTime, TimeLayout, is_wall_clock};
use crate::sys::cpu::{self, OLDER};
use crate::sys::memory;
use crate::sys::status::ThreadStatus;
use crate::sys::trace::{self, Syscall};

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

pub struct Wait {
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
    /// Waits that a signal has interrupted, with the number of the call that would carry on with each. Their
    /// threads are followed to the start of their next call, which shows whether it does.
    interrupted: HashMap<Pid, (Option<i64>, Wait)>,
}

impl Waits {
    /// At a trapped call. Says whether it has a deadline, so that the thread must stop again at its end.
    pub fn begin(&mut self, thread: Pid, call: &Syscall, time: SubjectTime) -> bool {
        if !self.includes(thread) {
            self.current.extend(Wait::of(thread, call, time, time.now()).map(|wait| (thread, wait)));
        }
        self.includes(thread)
    }

    /// A stop at the filter takes the place of one that the tracer has asked for, so it has to ask again.
    pub fn trapped(&mut self, thread: Pid) {
        self.current.entry(thread).and_modify(|wait| wait.is_being_ended = false);
    }

    /// At the start or the end of a followed thread's call.
    pub fn call_stopped(&mut self, thread: Pid, time: SubjectTime) -> nix::Result<()> {
        if !self.interrupted.contains_key(&thread) {
            return self.end(thread, time);
        }
        self.carry_on(thread, &trace::entered_call(thread)?);
        Ok(())
    }

    fn carry_on(&mut self, thread: Pid, next: &Syscall) {
        let Some((number, wait)) = self.interrupted.remove(&thread) else { return };
        if number == Some(next.number) && wait.call.args == next.args {
            self.current.insert(thread, Wait { is_being_ended: false, ..wait });
        }
    }

    fn end(&mut self, thread: Pid, time: SubjectTime) -> nix::Result<()> {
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

    pub fn take_interrupted(&mut self, thread: Pid) -> Option<Wait> {
        self.interrupted.remove(&thread).map(|(_, wait)| wait)
    }

    /// For a call that is about to be made again, and is to keep its deadline.
    pub fn expect_again(&mut self, thread: Pid, wait: Wait) {
        self.interrupted.insert(thread, (Some(wait.call.number), wait));
    }

    /// Whether the thread must stop at the next start or end of a call.
    pub fn follows(&self, thread: Pid) -> bool {
        self.includes(thread) || self.interrupted.contains_key(&thread)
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
    pub fn until(call: Syscall, deadline: Duration, timeout_error: Option<Errno>) -> Self {
        Self { call, deadline, timeout_error, began_under: SubjectTime::default(), is_being_ended: false }
    }

    /// Nothing for a call that does not wait, waits for ever, or is about to be rejected.
    pub fn of(thread: Pid, call: &Syscall, time: SubjectTime, began: Duration) -> Option<Self> {
        let (_, timeout, timeout_error) = *TIMED_CALLS.iter().find(|(number, ..)| *number == call.number)?;
        let layout = if call.number == OLDER.select { TimeLayout::Timeval } else { TimeLayout::Timespec };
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
            None => began.saturating_add(value),
        };
        let wait = Self { began_under: time, ..Self::until(*call, deadline, timeout_error) };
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
            libc::SYS_ppoll => (TimeLayout::Timespec, 2),
            libc::SYS_pselect6 => (TimeLayout::Timespec, 4),
            number if number == OLDER.select => (TimeLayout::Timeval, 4),
            libc::SYS_nanosleep if is_interrupted => (TimeLayout::Timespec, 1),
            libc::SYS_clock_nanosleep if is_interrupted && absolute_clock(&self.call).is_none() => {
                (TimeLayout::Timespec, 3)
            }
            _ => return,
        };
        let _ = layout.write(thread, self.call.args[index], &[left]);
    }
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
        count = count.min(ThreadStatus::of(thread).number("FDSize:").unwrap_or(0));
    }
    let empty = vec![0; count.div_ceil(u64::BITS) as usize * size_of::<u64>()];
    for set in call.args[1..4].iter().filter(|set| **set != 0) {
        let _ = memory::write(thread, *set, &empty);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const THREAD: Pid = Pid::from_raw(7);
    const BEGAN: Duration = Duration::from_secs(100);

    fn epoll(milliseconds: i32) -> Syscall {
        Syscall::native(libc::SYS_epoll_pwait, [3, 0, 1, milliseconds as u64, 0, 0])
    }

    #[test]
    fn a_span_counts_from_the_start_of_its_call() {
        for (milliseconds, deadline) in [(1500, Some(101_500)), (0, None), (-1, None)] {
            let wait = Wait::of(THREAD, &epoll(milliseconds), SubjectTime::default(), BEGAN);
            assert_eq!(wait.map(|wait| wait.deadline), deadline.map(Duration::from_millis), "{milliseconds}");
        }
    }

    #[test]
    fn only_the_same_call_carries_on_with_a_deadline() {
        let sigreturn = Syscall::native(libc::SYS_rt_sigreturn, epoll(5).args);
        for (next, deadline) in [(epoll(5), Some(BEGAN)), (epoll(6), None), (sigreturn, None)] {
            let mut waits = Waits::default();
            waits.expect_again(THREAD, Wait::until(epoll(5), BEGAN, None));
            assert!(waits.follows(THREAD) && waits.next_deadline().is_none());
            waits.carry_on(THREAD, &next);
            assert_eq!((waits.next_deadline(), waits.follows(THREAD)), (deadline, deadline.is_some()), "{next:?}");
        }
    }

    #[test]
    fn each_call_has_its_own_way_of_naming_a_clock() {
        use libc::*;
        for (number, [first, second, fifth], clock) in [
            (SYS_clock_nanosleep, [CLOCK_BOOTTIME, 0, 0], None),
            (SYS_clock_nanosleep, [CLOCK_BOOTTIME, TIMER_ABSTIME, 0], Some(CLOCK_BOOTTIME)),
            (SYS_futex, [0, FUTEX_WAIT | FUTEX_PRIVATE_FLAG, 0], None),
            (SYS_futex, [0, FUTEX_WAIT_BITSET | FUTEX_PRIVATE_FLAG, 0], Some(CLOCK_MONOTONIC)),
            (SYS_futex, [0, FUTEX_WAIT_BITSET | FUTEX_CLOCK_REALTIME, 0], Some(CLOCK_REALTIME)),
            (SYS_futex, [0, FUTEX_LOCK_PI, 0], Some(CLOCK_REALTIME)),
            (SYS_futex_waitv, [0, 0, CLOCK_MONOTONIC], Some(CLOCK_MONOTONIC)),
            (SYS_mq_timedsend, [0, 0, 0], Some(CLOCK_REALTIME)),
            (SYS_ppoll, [0, 1, 1], None),
        ] {
            let call = Syscall::native(number, [first, second, 0, 0, fifth, 0].map(|argument| argument as u64));
            assert_eq!(absolute_clock(&call), clock, "{call:?}");
        }
    }
}
