//! Follows every process of the subject with ptrace.

mod address;
mod adoption;
mod calls;
mod commands;
pub mod filter;
mod follower;
mod host_sockets;
mod ignored_signals;
mod table;
mod writes;

pub use adoption::Adopted;
pub use calls::ConnectHook;
pub use commands::CommandWatch;
pub use table::OWN_PROGRAM;
pub use writes::Write;

use std::process::Command;
use std::sync::{Arc, Condvar, Mutex, OnceLock};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use tokio::sync::{oneshot, watch};

use crate::contract::{Owner, Plan, Process, Sandbox, Status, Step};
use crate::guest::clock::Clock;
use crate::guest::lock;
use crate::guest::record::recorder::Recorder;
use crate::guest::sensor::controls::Controls;
use calls::Inspector;
use commands::CommandWatches;
use follower::Follower;
use table::Table;
use writes::WriteLog;

pub struct Tracer {
    recorder: Arc<Recorder>,
    controls: Arc<Controls>,
    max_threads: u32,
    table: Mutex<Table>,
    launched: Condvar,
    process_ended: watch::Sender<()>,
    commands: CommandWatches,
    connect_hook: OnceLock<Arc<dyn ConnectHook>>,
    clock: OnceLock<Arc<Clock>>,
    /// Only if a step checks what is written.
    pub writes: Option<WriteLog>,
}

impl Tracer {
    pub fn start(recorder: Arc<Recorder>, controls: Arc<Controls>, sandbox: &Sandbox, plan: &Plan) -> Arc<Self> {
        let (table, launched, process_ended, commands, connect_hook, clock) = Default::default();
        let tracer = Arc::new(Self {
            recorder,
            controls,
            max_threads: plan.limits.processes,
            writes: plan.scenario.all_steps().any(Step::checks_writes).then(|| WriteLog::new(sandbox)),
            table,
            launched,
            process_ended,
            commands,
            connect_hook,
            clock,
        });
        let inspector = Inspector::new(tracer.clone(), sandbox);
        let own = tracer.clone();
        std::thread::Builder::new()
            .name("tracer".into())
            .spawn(move || Follower::run(own, inspector))
            .expect("a thread");
        tracer
    }

    /// Before the first launch.
    pub fn set_clock(self: &Arc<Self>, clock: Arc<Clock>) {
        assert!(self.clock.set(clock.clone()).is_ok(), "a sandbox has one clock");
        let tracer = self.clone();
        tokio::spawn(clock.watch_sleeps(move || lock(&tracer.table).threads()));
    }

    pub fn has_virtual_time(&self) -> bool {
        self.clock.get().is_some_and(|clock| clock.is_virtual())
    }

    /// Starts a launcher, which stops itself until this tracer has hold of it.
    pub fn spawn(&self, launcher: &mut Command, owner: Owner) -> std::io::Result<(Pid, oneshot::Receiver<Status>)> {
        let mut table = lock(&self.table);
        let pid = Pid::from_raw(launcher.spawn()?.id() as i32);
        let (sender, exit) = oneshot::channel();
        table.add_launcher(pid, owner, sender);
        self.processes_changed(&table);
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

    fn processes_changed(&self, table: &Table) {
        self.clock.get().into_iter().for_each(|clock| clock.set_activity(table.activity()));
        self.process_ended.send_replace(());
    }

    /// With no child left there is no thread, whatever reports were lost to SIGKILL.
    fn forget_all(&self, table: &mut Table) {
        if table.awaited.is_empty() && table.len() > 0 {
            table.clear();
            self.processes_changed(table);
        }
    }
}
