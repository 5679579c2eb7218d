//! Timers that send a signal: `alarm`, `setitimer` and POSIX timers. No other process can reset one in the kernel, so
//! they are kept here instead, and the kernel's stay unarmed.

use std::collections::HashMap;
use std::mem::offset_of;
use std::time::Duration;

use nix::errno::Errno;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::quiet::Thread;
use super::subject_time::{SubjectTime, TimeLayout, expirations, is_wall_clock};
use crate::sys::cpu::{self, OLDER};
use crate::sys::memory::{self, field};
use crate::sys::status::ThreadStatus;
use crate::sys::time::send_timer_signal;
use crate::sys::trace::Syscall;

/// A process, and the id of its POSIX timer. Without an id, it is the one behind `alarm` and `setitimer`.
type Key = (Pid, Option<i32>);

#[derive(Default)]
struct Timer {
    clock: i32,
    deadline: Option<Duration>,
    interval: Duration,
    /// Nothing for a timer that is only ever read.
    signal: Option<i32>,
    thread: Option<Pid>,
    value: u64,
    overrun: i32,
}

#[derive(Default)]
pub struct SignalTimers(HashMap<Key, Timer>);

impl SignalTimers {
    /// The result of a call to one of these timers. Anything else, a mistake too, is left to the kernel.
    pub fn answer(&mut self, Thread { id: thread, process }: Thread, call: &Syscall, time: SubjectTime) -> Option<i64> {
        let [first, second, third, fourth, ..] = call.args;
        let (alarm, posix) = ((process, None), (process, Some(first as i32)));
        let written = match call.number {
            number if number == OLDER.alarm => {
                let setting = (Duration::from_secs((first as u32).into()), Duration::ZERO);
                let [_, left] = self.0.entry(alarm).or_default().set(setting, false, time);
                return Some((left + Duration::from_millis(500)).as_secs().max((!left.is_zero()).into()) as i64);
            }
            libc::SYS_setitimer if first as i32 == libc::ITIMER_REAL => {
                let setting =
                    if second == 0 { Default::default() } else { TimeLayout::Timeval.read_setting(thread, second)? };
                let former = self.0.entry(alarm).or_default().set(setting, false, time);
                TimeLayout::Timeval.write(thread, third, &former)
            }
            libc::SYS_getitimer if first as i32 == libc::ITIMER_REAL && second != 0 => {
                TimeLayout::Timeval.write(thread, second, &self.0.get(&alarm)?.setting(time))
            }
            libc::SYS_timer_settime => {
                let is_absolute = second as i32 & libc::TIMER_ABSTIME != 0;
                let former =
                    self.0.get_mut(&posix)?.set(TimeLayout::Timespec.read_setting(thread, third)?, is_absolute, time);
                TimeLayout::Timespec.write(thread, fourth, &former)
            }
            libc::SYS_timer_gettime if second != 0 => {
                TimeLayout::Timespec.write(thread, second, &self.0.get(&posix)?.setting(time))
            }
            libc::SYS_timer_getoverrun => return Some(self.0.get(&posix)?.overrun.into()),
            libc::SYS_timer_delete => {
                self.0.remove(&posix);
                return None;
            }
            _ => return None,
        };
        Some(written.map_or(-(Errno::EFAULT as i64), |()| 0))
    }

    /// At the end of a `timer_create`, once the kernel has checked it and chosen an id.
    pub fn created(&mut self, Thread { id: thread, process }: Thread, call: &Syscall) -> nix::Result<()> {
        let [clock, event, id, ..] = call.args;
        if cpu::result(thread)? != 0 || !is_wall_clock(clock as i32) {
            return Ok(());
        }
        let number = |bytes: &[u8], offset| field(bytes, offset).map_or(0, i32::from_ne_bytes);
        let id = number(&memory::read(thread, id, size_of::<i32>())?, 0);
        let mut timer =
            Timer { clock: clock as i32, signal: Some(libc::SIGALRM), value: id as u64, ..Timer::default() };
        if event != 0 {
            let event = memory::read(thread, event, size_of::<libc::sigevent>())?;
            let how = number(&event, offset_of!(libc::sigevent, sigev_notify));
            let receiver = Pid::from_raw(number(&event, offset_of!(libc::sigevent, sigev_notify_thread_id)));
            timer.signal = (how != libc::SIGEV_NONE).then(|| number(&event, offset_of!(libc::sigevent, sigev_signo)));
            timer.thread = (how == libc::SIGEV_THREAD_ID).then_some(receiver);
            timer.value = field(&event, offset_of!(libc::sigevent, sigev_value)).map_or(0, u64::from_ne_bytes);
        }
        self.0.insert((process, Some(id)), timer);
        Ok(())
    }

    /// An alarm outlasts an exec, and POSIX timers do not.
    pub fn executed(&mut self, process: Pid) {
        self.0.retain(|(owner, id), _| *owner != process || id.is_none());
    }

    pub fn forget(&mut self, process: Pid) {
        self.0.retain(|(owner, _), _| *owner != process);
    }

    pub fn next_deadline(&self) -> Option<Duration> {
        self.signalling().filter_map(|(_, timer)| timer.deadline).min()
    }

    fn signalling(&self) -> impl Iterator<Item = (&Key, &Timer)> {
        self.0.iter().filter(|((_, id), timer)| id.is_none() || timer.signal.is_some())
    }

    /// Sends the signals that were due by `limit`.
    pub fn fire_due(&mut self, limit: Duration, now: Duration) {
        let due = |(key, timer): (&Key, &Timer)| Some((timer.deadline.filter(|deadline| *deadline <= limit)?, *key));
        let due: Vec<_> = self.signalling().filter_map(due).collect();
        for (deadline, key) in due {
            let timer = self.0.get_mut(&key).expect("just listed");
            let count;
            (count, timer.deadline) = expirations(deadline, timer.interval, now);
            // It fails only for a process that has just ended.
            let _ = timer.fire(key, count.try_into().unwrap_or(i32::MAX));
        }
    }
}

impl Timer {
    /// The interval and the time left, in the order in which the kernel writes them.
    fn setting(&self, time: SubjectTime) -> [Duration; 2] {
        let now = time.now();
        let next = self.deadline.and_then(|deadline| expirations(deadline, self.interval, now).1);
        [self.interval, next.map_or(Duration::ZERO, |next| (next - now).max(Duration::from_micros(1)))]
    }

    /// Gives the former setting.
    fn set(&mut self, (value, interval): (Duration, Duration), is_absolute: bool, time: SubjectTime) -> [Duration; 2] {
        let former = self.setting(time);
        let deadline = if is_absolute { time.deadline_at(self.clock, value) } else { Some(time.deadline_in(value)) };
        self.deadline = deadline.filter(|_| !value.is_zero());
        self.interval = if value.is_zero() { Duration::ZERO } else { interval };
        self.overrun = 0;
        former
    }

    fn fire(&mut self, (process, id): Key, count: i32) -> nix::Result<()> {
        let Some((id, signal)) = id.zip(self.signal) else { return kill(process, Signal::SIGALRM) };
        // A periodic timer has only one signal queued at a time, and counts the rest.
        if !self.interval.is_zero() && self.is_pending(process, signal) {
            self.overrun = self.overrun.saturating_add(count);
            return Ok(());
        }
        self.overrun = count - 1;
        send_timer_signal((process, self.thread), signal, id, self.overrun, self.value)
    }

    fn is_pending(&self, process: Pid, signal: i32) -> bool {
        let (receiver, set) = self.thread.map_or((process, "ShdPnd:"), |thread| (thread, "SigPnd:"));
        ThreadStatus::of(receiver).has_signal(set, signal)
    }
}
