//! The tracer's thread: it takes each stop and each end of a thread. It is also the sandbox's only reaper.

use std::collections::HashSet;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::sync::Arc;

use anyhow::{Context, Result};
use nix::errno::Errno;
use nix::sys::ptrace::{self, Options};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::calls::Inspector;
use super::ignored_signals::{self, Cause};
use super::{Tracer, filter};
use crate::contract::{EventKind, Owner, Process, Sensor, Status};
use crate::guest::clock::waits::Waits;
use crate::guest::clock::{CallStart, Clock, Keeper, Thread};
use crate::guest::lock;
use crate::sys::{cpu, trace};

pub struct Follower {
    tracer: Arc<Tracer>,
    inspector: Inspector,
    /// Only with virtual time.
    keeper: Option<Keeper>,
    /// With real time, the waits that an ignored signal has interrupted. The keeper has its own.
    real_waits: Waits,
    /// Threads that job control has stopped.
    suspended: HashSet<Pid>,
}

impl Follower {
    pub fn run(tracer: Arc<Tracer>, inspector: Inspector) {
        let mut follower =
            Self { tracer, inspector, keeper: None, real_waits: Waits::default(), suspended: HashSet::new() };
        follower.await_launch();
        match follower.tracer.clock.get().cloned().map_or(Ok(None), Keeper::new) {
            Ok(keeper) => follower.keeper = keeper,
            Err(error) => follower.tracer.recorder.fault(Sensor::Clock, error),
        }
        loop {
            match follower.next_report() {
                Ok(Some((thread, status))) => follower.take(thread, status),
                Ok(None) | Err(Errno::EINTR) => {}
                Err(Errno::ECHILD) => follower.await_launch(),
                Err(error) => return follower.tracer.recorder.fault(Sensor::Tracer, format!("cannot wait: {error}")),
            }
        }
    }

    /// With virtual time, the keeper gets its turn between reports.
    fn next_report(&mut self) -> nix::Result<Option<(Pid, ExitStatus)>> {
        let Some(keeper) = &mut self.keeper else { return self.next_report_in_real_time() };
        let tracer = &self.tracer;
        let rest = keeper.tick(|| lock(&tracer.table).threads(), &self.suspended).unwrap_or_else(|error| {
            tracer.recorder.fault(Sensor::Clock, error);
            Default::default()
        });
        match trace::poll_any() {
            Ok(None) => {}
            Err(Errno::ECHILD) => tracer.forget_all(&mut lock(&tracer.table)),
            report => return report,
        }
        trace::await_report(rest);
        Ok(None)
    }

    fn next_report_in_real_time(&mut self) -> nix::Result<Option<(Pid, ExitStatus)>> {
        let Some(deadline) = self.real_waits.next_deadline() else { return trace::wait_any().map(Some) };
        let now = self.clock().time().now();
        self.real_waits.end_due(now);
        let report = trace::poll_any()?;
        if report.is_none() {
            trace::await_report(deadline.saturating_sub(now));
        }
        Ok(report)
    }

    fn clock(&self) -> Arc<Clock> {
        self.tracer.clock.get().expect("it is set before the first launch").clone()
    }

    fn waits(&mut self) -> &mut Waits {
        self.keeper.as_mut().map_or(&mut self.real_waits, |keeper| &mut keeper.timers.waits)
    }

    fn await_launch(&self) {
        let mut table = lock(&self.tracer.table);
        self.tracer.forget_all(&mut table);
        drop(self.tracer.launched.wait_while(table, |table| table.awaited.is_empty()));
    }

    fn take(&mut self, thread: Pid, status: ExitStatus) {
        let was_suspended = self.suspended.remove(&thread);
        match status.stopped_signal() {
            Some(signal) => {
                let handled = self.stopped(thread, signal, status.into_raw() >> 16, was_suspended);
                self.check(Sensor::Tracer, thread, handled);
            }
            None => {
                self.ended(thread, status.code().map_or(Status::Signal(status.signal().unwrap_or(0)), Status::Code))
            }
        }
        self.keeper.iter_mut().for_each(Keeper::stir);
    }

    fn check(&self, sensor: Sensor, thread: Pid, handled: Result<()>) {
        // SIGKILL, or another thread's exec or exit, can take a thread away in the middle of any request.
        if let Some(error) = handled.err().filter(|error| error.downcast_ref() != Some(&Errno::ESRCH)) {
            self.tracer.recorder.fault(sensor, error);
            // What cannot be followed must not run.
            let _ = kill(thread, Signal::SIGKILL);
        }
    }

    fn tell_keeper(&mut self, thread: Pid, tell: impl FnOnce(&mut Keeper) -> Result<()>) {
        let handled = self.keeper.as_mut().map_or(Ok(()), tell);
        self.check(Sensor::Clock, thread, handled);
    }

    fn ended(&mut self, thread: Pid, status: Status) {
        let mut table = lock(&self.tracer.table);
        let was_last = table.ended(thread, status);
        self.real_waits.forget(thread);
        if let Some(keeper) = &mut self.keeper {
            keeper.forget(thread, was_last);
        }
        if was_last {
            self.tracer.processes_changed(&table);
        }
    }

    fn stopped(&mut self, id: Pid, signal: i32, event: i32, was_suspended: bool) -> Result<()> {
        let mut table = lock(&self.tracer.table);
        if table.awaited.remove(&id) {
            return seize(id);
        }
        let process = table.process_of(id);
        let thread = Thread { id, process: Pid::from_raw(process.pid) };
        let is_killed = table.families.get(&thread.process).is_some_and(|family| family.is_killed());
        drop(table);
        if is_killed || self.tracer.recorder.halted.is_cancelled() {
            return Ok(kill(id, Signal::SIGKILL)?);
        }
        let other_thread = || ptrace::getevent(id).map(|other| Pid::from_raw(other as i32));
        match event {
            0 if signal == trace::CALL_STOP => self.call_stopped(thread)?,
            0 => {
                self.resume_call(thread, Cause::Signal(signal))?;
                return self.resume(id, signal);
            }
            libc::PTRACE_EVENT_STOP => {
                self.tell_keeper(id, |keeper| Ok(keeper.timers.paused(thread)?));
                if signal != libc::SIGTRAP {
                    self.suspended.insert(id);
                    return Ok(trace::listen(id)?);
                }
                if !was_suspended {
                    self.resume_call(thread, Cause::Tracing)?;
                }
            }
            libc::PTRACE_EVENT_SECCOMP => return self.trapped(thread, &process),
            libc::PTRACE_EVENT_FORK | libc::PTRACE_EVENT_VFORK | libc::PTRACE_EVENT_CLONE => {
                let mut table = lock(&self.tracer.table);
                table.forked(&process, other_thread()?);
                if table.len() > self.tracer.max_threads as usize {
                    self.tracer.recorder.limit("limits.processes", self.tracer.max_threads);
                }
            }
            libc::PTRACE_EVENT_EXEC => self.executed(id, other_thread()?),
            _ => {}
        }
        self.resume(id, 0)
    }

    fn resume(&mut self, thread: Pid, signal: i32) -> Result<()> {
        Ok(if self.waits().follows(thread) { trace::follow(thread, signal) } else { trace::resume(thread, signal) }?)
    }

    fn call_stopped(&mut self, thread: Thread) -> Result<()> {
        self.tell_keeper(thread.id, |keeper| Ok(keeper.timers.call_stopped(thread)?));
        if self.keeper.is_none() {
            let time = self.clock().time();
            self.real_waits.call_stopped(thread.id, time)?;
        }
        Ok(())
    }

    fn resume_call(&mut self, thread: Thread, cause: Cause) -> Result<()> {
        let clock = self.clock();
        Ok(ignored_signals::resume_call(thread, cause, self.waits(), &clock)?)
    }

    fn trapped(&mut self, thread: Thread, by: &Process) -> Result<()> {
        let call = trace::trapped_call(thread.id).context("cannot read a system call")?;
        self.waits().trapped(thread.id);
        let mut is_followed = false;
        if call.arch == cpu::NATIVE_ARCH && filter::is_about_time(call.number) {
            self.tell_keeper(thread.id, |keeper| {
                match keeper.timers.call_started(thread, &call)? {
                    CallStart::Done => {}
                    CallStart::Followed => is_followed = true,
                    CallStart::Real(what) => keeper.note(what),
                }
                Ok(())
            });
        } else {
            self.inspector.inspect(thread.id, by, &call)?;
        }
        if is_followed { Ok(trace::follow(thread.id, 0)?) } else { self.resume(thread.id, 0) }
    }

    fn executed(&mut self, pid: Pid, former_thread: Pid) {
        let by = lock(&self.tracer.table).executed(pid, former_thread);
        if by.owner == Owner::Agent {
            self.tracer.commands.started(pid);
        }
        let name = std::fs::read(format!("/proc/{pid}/comm")).unwrap_or_default();
        self.tracer.recorder.event(EventKind::Exec { by, name: String::from_utf8_lossy(&name).trim_end().to_owned() });
        [pid, former_thread].into_iter().for_each(|thread| self.real_waits.forget(thread));
        self.tell_keeper(pid, |keeper| {
            [pid, former_thread].into_iter().for_each(|thread| keeper.forget(thread, false));
            keeper.timers.executed(pid)
        });
    }
}

fn seize(launcher: Pid) -> Result<()> {
    let children = Options::PTRACE_O_TRACEFORK | Options::PTRACE_O_TRACEVFORK | Options::PTRACE_O_TRACECLONE;
    let calls = Options::PTRACE_O_TRACESECCOMP | Options::PTRACE_O_TRACESYSGOOD;
    ptrace::seize(launcher, children | calls | Options::PTRACE_O_TRACEEXEC | Options::PTRACE_O_EXITKILL)
        .context("ptrace is refused, by a debugger, a seccomp profile or kernel.yama.ptrace_scope")?;
    Ok(kill(launcher, Signal::SIGCONT)?)
}
