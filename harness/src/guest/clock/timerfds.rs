//! Timers behind a descriptor. They stay in the kernel, and are brought forward whenever time is skipped. No copy of a
//! descriptor is kept, as that would keep a timer going after the subject has closed it.

use std::collections::HashMap;
use std::fs;
use std::os::fd::{AsFd, RawFd};
use std::time::Duration;

use nix::errno::Errno;
use nix::unistd::Pid;

use super::quiet::Thread;
use super::subject_time::{SubjectTime, TimeLayout, expirations};
use crate::sys::trace::Syscall;
use crate::sys::{cpu, process, time};

/// A timer that the kernel should have fired less than this long ago may still be about to.
const KERNEL_LATENESS: Duration = Duration::from_millis(2);
/// How far two clocks of the kernel can seem to differ, from the time that reading them takes.
const READING_ERROR: Duration = Duration::from_micros(20);

type Key = (Pid, RawFd);

#[derive(Clone, Copy, Default)]
struct Timer {
    clock: i32,
    /// The next expiry, if it is armed.
    deadline: Option<Duration>,
    interval: Duration,
    /// Expirations that the subject has yet to read.
    ticks: u64,
}

/// Each timer as it was last seen.
#[derive(Default)]
pub struct Timerfds(HashMap<Key, Timer>);

impl Timerfds {
    /// At the start of a `timerfd_settime`. The setting is read now, as the call may write the former one over it.
    pub fn setting(thread: Pid, call: &Syscall) -> Option<(Duration, Duration)> {
        TimeLayout::Timespec.read_setting(thread, call.args[2])
    }

    /// At its end. The kernel has taken an absolute time for a real one, so that is set again.
    pub fn was_set(
        &mut self,
        Thread { id: thread, process }: Thread,
        call: &Syscall,
        (value, interval): (Duration, Duration),
        time: SubjectTime,
    ) -> nix::Result<()> {
        let key = (process, call.args[0] as RawFd);
        if cpu::result(thread)? != 0 || value.is_zero() {
            self.0.remove(&key);
            return Ok(());
        }
        let Some(mut timer) = read(key, None, time) else { return Ok(()) };
        if call.args[1] as i32 & libc::TFD_TIMER_ABSTIME != 0 {
            timer = Timer { deadline: time.deadline_at(timer.clock, value), interval, ticks: 0, ..timer };
            if !time.skipped.is_zero() {
                arm(key, &mut timer, time)?;
            }
        }
        self.0.insert(key, timer);
        Ok(())
    }

    /// Reads every timer again. It says false if the kernel may be just about to fire one.
    pub fn refresh(&mut self, processes: impl Iterator<Item = Pid>, time: SubjectTime) -> bool {
        let (mut has_lost_one, mut is_steady) = (false, true);
        self.0.retain(|key, timer| {
            let was_due_for = timer.deadline.and_then(|deadline| time.now().checked_sub(deadline));
            let Some(fresh) = read(*key, timer.deadline.map(|deadline| (deadline, timer.interval)), time) else {
                has_lost_one |= timer.deadline.is_some();
                return false;
            };
            if fresh.deadline.is_none() && fresh.ticks == 0 && was_due_for.is_some_and(|late| late < KERNEL_LATENESS) {
                is_steady = false;
            } else {
                *timer = fresh;
            }
            true
        });
        if has_lost_one {
            // It may live on under another number, or in a child.
            let keys = processes.flat_map(descriptors).filter(|key| !self.0.contains_key(key));
            let found: Vec<_> = keys.filter_map(|key| Some((key, read(key, None, time)?))).collect();
            self.0.extend(found);
        }
        is_steady
    }

    /// A timer with unread expirations wakes nobody by expiring again.
    pub fn next_deadline(&self) -> Option<Duration> {
        self.0.values().filter(|timer| timer.ticks == 0).filter_map(|timer| timer.deadline).min()
    }

    /// Sets the timers as `refresh` found them, under a later time. Setting one twice, by two descriptors, does no harm.
    pub fn bring_forward(&mut self, before: SubjectTime, time: SubjectTime) -> nix::Result<()> {
        // If the tracer was kept waiting, the kernel has fired some since, which must not count twice.
        let has_fired = |timer: &Timer| timer.deadline.is_some_and(|deadline| deadline <= before.now());
        for (key, timer) in self.0.iter_mut().filter(|(_, timer)| has_fired(timer)) {
            *timer = read(*key, None, before).unwrap_or_default();
        }
        let mut timers: Vec<_> = self.0.iter_mut().collect();
        timers.sort_by_key(|(_, timer)| timer.deadline);
        timers.into_iter().try_for_each(|(key, timer)| arm(*key, timer, time))
    }
}

fn descriptors(process: Pid) -> impl Iterator<Item = Key> {
    let entries = fs::read_dir(format!("/proc/{process}/fdinfo")).into_iter().flatten().flatten();
    entries.filter_map(move |entry| Some((process, entry.file_name().to_str()?.parse().ok()?)))
}

/// Nothing unless the descriptor is a timer. If it still follows the `known` deadline and interval, these are kept, so
/// that the time which reading takes does not add up.
fn read(key: Key, known: Option<(Duration, Duration)>, time: SubjectTime) -> Option<Timer> {
    let look = || {
        let before = time.now();
        let details = fs::read_to_string(format!("/proc/{}/fdinfo/{}", key.0, key.1)).ok()?;
        let after = time.now();
        let field = |name| details.lines().find_map(|line| Some(line.strip_prefix(name)?.trim()));
        let span = |name| {
            let (seconds, nanoseconds) = field(name)?.trim_matches(['(', ')']).split_once(", ")?;
            Some(Duration::new(seconds.parse().ok()?, nanoseconds.parse().ok()?))
        };
        let (left, interval) = (span("it_value:")?, span("it_interval:")?);
        let possible = (before + left).saturating_sub(READING_ERROR)..after + left + READING_ERROR;
        let expected = known.and_then(|(deadline, interval)| expirations(deadline, interval, possible.start).1);
        let deadline = expected.filter(|expected| possible.contains(expected)).unwrap_or(after + left);
        let (clock, ticks) = (field("clockid:")?.parse().ok()?, field("ticks:")?.parse().ok()?);
        Some(Timer { clock, deadline: (!left.is_zero()).then_some(deadline), interval, ticks })
    };
    let timer = look()?;
    if timer.ticks == 0 || timer.interval.is_zero() || timer.deadline.is_some() {
        return Some(timer);
    }
    time::refresh_timerfd(process::descriptor_of(key.0.as_raw(), key.1).ok()?.as_fd()).ok()?;
    look()
}

fn arm((process, descriptor): Key, timer: &mut Timer, time: SubjectTime) -> nix::Result<()> {
    let Some(deadline) = timer.deadline else { return Ok(()) };
    let copy = match process::descriptor_of(process.as_raw(), descriptor) {
        Err(Errno::ESRCH | Errno::EBADF) => return Ok(()),
        copy => copy?,
    };
    // In this order, a pause between the readings cannot make the timer early.
    let (now, real) = (time.now(), SubjectTime::default().read(timer.clock).ok_or(Errno::EINVAL)?);
    let (count, next) = expirations(deadline, timer.interval, now);
    let real_time = |next: Duration| match timer.clock {
        libc::CLOCK_MONOTONIC => next - time.skipped,
        _ => real + (next - now),
    };
    // A time of zero disarms it.
    time::set_timerfd(copy.as_fd(), next.map_or(Duration::ZERO, real_time), timer.interval)?;
    (timer.deadline, timer.ticks) = (next, timer.ticks + count);
    if timer.ticks == 0 { Ok(()) } else { time::set_timerfd_ticks(copy.as_fd(), timer.ticks) }
}
