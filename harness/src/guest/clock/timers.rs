//! All that the subject does with time, as the tracer sees it: its calls, and so its deadlines.

use std::collections::HashMap;
use std::time::Duration;

use anyhow::{Context, Result};
use nix::errno::Errno;
use nix::sys::ptrace;
use nix::unistd::Pid;

use super::descriptor_timeouts::DescriptorTimeouts;
use super::quiet::Thread;
use super::readings;
use super::signal_timers::SignalTimers;
use super::subject_time::SubjectTime;
use super::timerfds::Timerfds;
use super::vdso::{Patch, Patched};
use super::waits::Waits;
use crate::contract::RealTime;
use crate::sys::cpu;
use crate::sys::trace::{self, Syscall};

pub struct Timers {
    pub time: SubjectTime,
    patch: Patch,
    /// Nothing for a launcher, which is not yet a program of the subject.
    processes: HashMap<Pid, Option<Patched>>,
    pub waits: Waits,
    signal_timers: SignalTimers,
    pub timerfds: Timerfds,
    pub descriptors: DescriptorTimeouts,
    /// Calls other than waits that are under way, and whose end matters.
    unfinished: HashMap<Pid, Unfinished>,
}

enum Unfinished {
    Uptime(Syscall),
    TimerCreation(Syscall),
    TimerfdSetting(Syscall, (Duration, Duration)),
}

/// What has come of the start of a call.
#[derive(PartialEq)]
pub enum CallStart {
    Done,
    /// The thread must stop again at the call's end.
    Followed,
    Real(RealTime),
}

impl Timers {
    pub fn new() -> Result<Self> {
        let (time, processes, waits, signal_timers, timerfds, descriptors, unfinished) = Default::default();
        Ok(Self { time, patch: Patch::prepare()?, processes, waits, signal_timers, timerfds, descriptors, unfinished })
    }

    pub fn call_started(&mut self, thread: Thread, call: &Syscall) -> nix::Result<CallStart> {
        let unfinished = match call.number {
            _ if self.waits.begin(thread.id, call, self.time) => return Ok(CallStart::Followed),
            _ if readings::tells_uptime(call) => Some(Unfinished::Uptime(*call)),
            libc::SYS_timer_create => Some(Unfinished::TimerCreation(*call)),
            libc::SYS_timerfd_settime => {
                Timerfds::setting(thread.id, call).map(|setting| Unfinished::TimerfdSetting(*call, setting))
            }
            libc::SYS_setsockopt => {
                self.descriptors.are_in_use = true;
                None
            }
            libc::SYS_ioctl => {
                self.descriptors.terminal_is_set(thread.id, call);
                None
            }
            libc::SYS_io_getevents => return Ok(CallStart::Real(RealTime::AsynchronousIo)),
            _ => {
                self.answer(thread, call).map_or(Ok(()), |result| trace::answer(thread.id, result))?;
                None
            }
        };
        let followed = unfinished.map(|unfinished| self.unfinished.insert(thread.id, unfinished));
        Ok(if followed.is_some() { CallStart::Followed } else { CallStart::Done })
    }

    fn answer(&mut self, thread: Thread, call: &Syscall) -> Option<i64> {
        if !readings::is_reading(call) {
            return self.signal_timers.answer(thread, call, self.time);
        }
        // Where the vDSO cannot read the hardware it asks the kernel, and the stub then adds the time skipped.
        let is_for_stub = self.patched(thread.process).is_some_and(|patched| patched.vdso.contains(&call.address));
        if is_for_stub { None } else { readings::answer(thread.id, call, self.time) }
    }

    pub fn call_stopped(&mut self, thread: Thread) -> nix::Result<()> {
        match self.unfinished.remove(&thread.id) {
            None => self.waits.call_stopped(thread.id, self.time),
            Some(Unfinished::Uptime(call)) => readings::correct_uptime(thread.id, &call, self.time),
            Some(Unfinished::TimerCreation(call)) => self.signal_timers.created(thread, &call),
            Some(Unfinished::TimerfdSetting(call, setting)) => self.timerfds.was_set(thread, &call, setting, self.time),
        }
    }

    /// At a thread's first stop, and at those that the tracer has asked for.
    pub fn paused(&mut self, thread: Thread) -> nix::Result<()> {
        // A process that was being forked during a jump has the time from before it.
        if !self.time.skipped.is_zero() && !self.processes.contains_key(&thread.process) {
            let skipped = self.time.skipped;
            self.patched(thread.process).map_or(Ok(()), |patched| patched.set_skipped(thread.id, skipped))?;
        }
        self.descriptors.interrupted(thread.id, &mut self.waits)
    }

    pub fn executed(&mut self, process: Pid) -> Result<()> {
        self.signal_timers.executed(process);
        // A program for another architecture gets no further than its first call.
        if ptrace::syscall_info(process)?.arch != cpu::NATIVE_ARCH {
            self.processes.insert(process, None);
            return Ok(());
        }
        let patched = self.patch.apply(process).context("cannot redirect a program's clock")?;
        patched.set_skipped(process, self.time.skipped).context("cannot set a program's clock")?;
        self.processes.insert(process, Some(patched));
        Ok(())
    }

    pub fn forget_thread(&mut self, thread: Pid) {
        self.waits.forget(thread);
        self.descriptors.forget(thread);
        self.unfinished.remove(&thread);
    }

    pub fn forget_process(&mut self, process: Pid) {
        self.processes.remove(&process);
        self.signal_timers.forget(process);
    }

    fn patched(&mut self, process: Pid) -> Option<&Patched> {
        self.processes.entry(process).or_insert_with(|| self.patch.find(process)).as_ref()
    }

    /// The next deadline that the tracer has to meet itself. The kernel fires timerfds.
    pub fn next_own_deadline(&self) -> Option<Duration> {
        [self.waits.next_deadline(), self.signal_timers.next_deadline(), self.descriptors.next_deadline()]
            .into_iter()
            .flatten()
            .min()
    }

    pub fn fire_due(&mut self) {
        // One deadline at a time, to keep their order across the kinds.
        while let Some(deadline) = self.next_own_deadline().filter(|deadline| *deadline <= self.time.now()) {
            self.signal_timers.fire_due(deadline, self.time.now());
            self.waits.end_due(deadline);
            self.descriptors.end_due(deadline);
        }
    }

    /// Moves every process's clocks. While some are running, one may be between two programs, and gets the time at its exec.
    pub fn skip(&mut self, span: Duration, threads: &[Thread], is_quiet: bool) -> Result<()> {
        let before = self.time;
        self.time.skipped += span;
        let (skipped, mut done) = (self.time.skipped, None);
        for thread in threads {
            if done == Some(thread.process) {
                continue;
            }
            match self.patched(thread.process).map_or(Ok(()), |patched| patched.set_skipped(thread.id, skipped)) {
                Ok(()) => done = Some(thread.process),
                Err(Errno::ESRCH) => {}
                Err(Errno::EFAULT) if !is_quiet => {}
                Err(error) => return Err(error).context("cannot set a program's clock"),
            }
        }
        self.timerfds.bring_forward(before, self.time).context("cannot bring a timerfd forward")
    }
}
