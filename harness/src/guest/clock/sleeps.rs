//! Since when each thread has been asleep. The start of a wait that the filter lets through cannot be seen, and the
//! kernel does not tell it, so the threads are looked at every so often. The answer is never too early.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use nix::unistd::Pid;

use super::quiet::{CpuTime, Thread, processes};
use super::subject_time::SubjectTime;
use crate::sys::status::ThreadStatus;
use crate::sys::trace::Syscall;

const SLEEP_COUNT: &str = "voluntary_ctxt_switches:";

#[derive(Clone, Copy)]
pub struct Sleep {
    /// How often the thread had gone to sleep, this time included.
    pub count: u64,
    /// Nothing if its process hides it.
    call: Option<Syscall>,
    pub first_seen: Duration,
}

#[derive(Default)]
pub struct Sleeps {
    latest: HashMap<Pid, Sleep>,
    cpu_times: HashMap<Pid, CpuTime>,
}

impl Sleeps {
    /// Looks at the threads of each process that has run since the last time.
    pub fn look_at_all(&mut self, threads: &[Thread], time: impl Fn() -> SubjectTime) {
        let cpu_times = processes(threads).map(|process| (process, CpuTime::of_process(process))).collect();
        let before = std::mem::replace(&mut self.cpu_times, cpu_times);
        for thread in threads {
            if before.get(&thread.process) != self.cpu_times.get(&thread.process) {
                self.look_at(thread.id, time());
            }
        }
        let alive: HashSet<Pid> = threads.iter().map(|thread| thread.id).collect();
        self.latest.retain(|thread, _| alive.contains(thread));
    }

    /// Nothing for a thread that is awake. Its latest sleep is kept, as it may be on its way from there to the tracer.
    pub fn look_at(&mut self, thread: Pid, time: SubjectTime) -> Option<Sleep> {
        let count = Some(ThreadStatus::of(thread)).filter(ThreadStatus::is_asleep)?.number(SLEEP_COUNT)?;
        if self.latest.get(&thread).is_none_or(|sleep| sleep.count != count) {
            let line = std::fs::read_to_string(format!("/proc/{thread}/syscall")).unwrap_or_default();
            self.latest.insert(thread, Sleep { count, call: Syscall::from_proc(&line), first_seen: time.now() });
        }
        self.latest.get(&thread).copied()
    }

    /// When a thread was first seen asleep in the call out of which it has just come to stop for the tracer.
    pub fn start_of(&self, thread: Pid, call: &Syscall) -> Option<Duration> {
        self.latest.get(&thread)?.start_of(call, sleep_count(thread)?)
    }
}

impl Sleep {
    fn start_of(&self, call: &Syscall, count_at_stop: u64) -> Option<Duration> {
        // The stop itself counts as a sleep.
        let is_same = self.count + 1 == count_at_stop && self.call.is_none_or(|seen| seen.is_same_as(call));
        is_same.then_some(self.first_seen)
    }
}

pub fn sleep_count(thread: Pid) -> Option<u64> {
    ThreadStatus::of(thread).number(SLEEP_COUNT)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_sleep_just_before_a_stop_tells_when_its_call_began() {
        let call = |descriptor| Syscall::native(libc::SYS_read, [descriptor, 0, 0, 0, 0, 0]);
        let first_seen = Duration::from_secs(5);
        for (seen, count_at_stop, is_known) in [
            (Some(call(3)), 8, true),
            (None, 8, true),
            (Some(call(4)), 8, false),
            (Some(call(3)), 7, false),
            (Some(call(3)), 9, false),
        ] {
            let start = Sleep { count: 7, call: seen, first_seen }.start_of(&call(3), count_at_stop);
            assert_eq!(start, is_known.then_some(first_seen), "{seen:?} {count_at_stop}");
        }
    }
}
