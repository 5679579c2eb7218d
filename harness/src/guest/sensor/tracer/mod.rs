//! Follows every process of the subject with ptrace. This thread is also the sandbox's only reaper.

mod address;
mod adoption;
mod calls;
mod commands;
pub mod filter;
mod host_sockets;
mod table;

pub use adoption::Adopted;
pub use calls::{ConnectHook, local_port};
pub use commands::CommandWatch;
pub use table::OWN_PROGRAM;

use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus};
use std::sync::{Arc, Condvar, Mutex, OnceLock};

use anyhow::{Context, Result};
use nix::errno::Errno;
use nix::sys::ptrace::{self, Options};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use tokio::sync::{oneshot, watch};

use crate::contract::{EventKind, Owner, Process, Sandbox, Sensor, Status};
use crate::guest::lock;
use crate::guest::record::recorder::Recorder;
use crate::guest::sensor::controls::Controls;
use crate::sys::trace;
use calls::Inspector;
use commands::CommandWatches;
use table::Table;

pub struct Tracer {
    recorder: Arc<Recorder>,
    controls: Arc<Controls>,
    max_threads: u32,
    table: Mutex<Table>,
    launched: Condvar,
    process_ended: watch::Sender<()>,
    commands: CommandWatches,
    connect_hook: OnceLock<Arc<dyn ConnectHook>>,
}

impl Tracer {
    pub fn start(recorder: Arc<Recorder>, controls: Arc<Controls>, sandbox: &Sandbox, max_threads: u32) -> Arc<Self> {
        let (table, launched, process_ended, commands, connect_hook) = Default::default();
        let tracer =
            Arc::new(Self { recorder, controls, max_threads, table, launched, process_ended, commands, connect_hook });
        let inspector = Inspector::new(tracer.clone(), sandbox);
        let own = tracer.clone();
        std::thread::Builder::new().name("tracer".into()).spawn(move || own.follow(inspector)).expect("a thread");
        tracer
    }

    /// Starts a launcher, which stops itself until this tracer has hold of it.
    pub fn spawn(&self, launcher: &mut Command, owner: Owner) -> std::io::Result<(Pid, oneshot::Receiver<Status>)> {
        let mut table = lock(&self.table);
        let pid = Pid::from_raw(launcher.spawn()?.id() as i32);
        let (sender, exit) = oneshot::channel();
        table.add_launcher(pid, owner, sender);
        self.launched.notify_one();
        Ok((pid, exit))
    }

    pub fn processes(&self, of: impl Fn(&Owner) -> bool) -> Vec<Process> {
        lock(&self.table).processes().filter(|process| of(&process.owner)).cloned().collect()
    }

    /// Collects the command lines of the programs that the agent's processes start from now on.
    pub fn watch_commands(&self) -> CommandWatch {
        self.commands.add()
    }

    pub fn set_connect_hook(&self, hook: Arc<dyn ConnectHook>) {
        assert!(self.connect_hook.set(hook).is_ok(), "a sandbox has one connect hook");
    }

    pub fn resolver_client(&self, port: u16) -> Option<Process> {
        lock(&self.table).resolver_clients.get(&port).cloned()
    }

    /// Waits until the chosen owners have no process left.
    pub async fn gone(&self, of: impl Fn(&Owner) -> bool) {
        let mut ended = self.process_ended.subscribe();
        while !self.processes(&of).is_empty() {
            let _ = ended.changed().await;
        }
    }

    pub async fn kill(&self, of: impl Fn(&Owner) -> bool) {
        let mut ended = self.process_ended.subscribe();
        while let processes @ [_, ..] = &self.processes(&of)[..] {
            for process in processes {
                let _ = kill(Pid::from_raw(process.pid), Signal::SIGKILL);
            }
            let _ = ended.changed().await;
        }
    }

    fn follow(&self, mut inspector: Inspector) {
        loop {
            let (thread, status) = match trace::wait_any() {
                Ok(report) => report,
                Err(Errno::ECHILD) => {
                    self.await_launch();
                    continue;
                }
                Err(Errno::EINTR) => continue,
                Err(error) => return self.recorder.fault(Sensor::Tracer, format!("cannot wait: {error}")),
            };
            let handled = self.handle(thread, status, &mut inspector);
            // SIGKILL, or another thread's exec or exit, can take a thread away in the middle of any request.
            if let Some(error) = handled.err().filter(|error| error.downcast_ref() != Some(&Errno::ESRCH)) {
                self.recorder.fault(Sensor::Tracer, error);
                // What cannot be followed must not run.
                let _ = kill(thread, Signal::SIGKILL);
            }
        }
    }

    fn await_launch(&self) {
        let mut table = lock(&self.table);
        if table.awaited.is_empty() {
            table.clear();
            self.process_ended.send_replace(());
            drop(self.launched.wait_while(table, |table| table.awaited.is_empty()));
        }
    }

    fn handle(&self, thread: Pid, status: ExitStatus, inspector: &mut Inspector) -> Result<()> {
        let mut table = lock(&self.table);
        let Some(signal) = status.stopped_signal() else {
            if table.ended(thread, status.code().map_or(Status::Signal(status.signal().unwrap_or(0)), Status::Code)) {
                self.process_ended.send_replace(());
            }
            return Ok(());
        };
        if table.awaited.remove(&thread) {
            return seize(thread);
        }
        let process = table.process_of(thread);
        let message = || ptrace::getevent(thread).map(|pid| Pid::from_raw(pid as i32));
        let is_killed = table.families.get(&Pid::from_raw(process.pid)).is_some_and(|family| family.is_killed());
        if is_killed || self.recorder.halted.is_cancelled() {
            return Ok(kill(thread, Signal::SIGKILL)?);
        }
        match status.into_raw() >> 16 {
            0 => return Ok(trace::resume(thread, signal)?),
            libc::PTRACE_EVENT_STOP if signal != libc::SIGTRAP => return Ok(trace::listen(thread)?),
            libc::PTRACE_EVENT_SECCOMP => {
                drop(table);
                inspector.inspect(thread, &process)?;
            }
            libc::PTRACE_EVENT_FORK | libc::PTRACE_EVENT_VFORK | libc::PTRACE_EVENT_CLONE => {
                table.forked(&process, message()?);
                if table.len() > self.max_threads as usize {
                    self.recorder.limit("limits.processes", self.max_threads);
                }
            }
            libc::PTRACE_EVENT_EXEC => {
                let by = table.executed(thread, message()?, process.owner.clone());
                if by.owner == Owner::Agent {
                    self.commands.started(thread);
                }
                let name = std::fs::read(format!("/proc/{thread}/comm")).unwrap_or_default();
                self.recorder.event(EventKind::Exec { by, name: String::from_utf8_lossy(&name).trim_end().to_owned() });
            }
            _ => {}
        }
        Ok(trace::resume(thread, 0)?)
    }
}

fn seize(launcher: Pid) -> Result<()> {
    let children = Options::PTRACE_O_TRACEFORK | Options::PTRACE_O_TRACEVFORK | Options::PTRACE_O_TRACECLONE;
    let options = children | Options::PTRACE_O_TRACEEXEC | Options::PTRACE_O_TRACESECCOMP | Options::PTRACE_O_EXITKILL;
    ptrace::seize(launcher, options)
        .context("ptrace is refused, by a debugger, a seccomp profile or kernel.yama.ptrace_scope")?;
    Ok(kill(launcher, Signal::SIGCONT)?)
}
