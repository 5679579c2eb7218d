//! Every thread in the sandbox, and whose it is.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use nix::unistd::Pid;
use tokio::sync::oneshot;

use crate::contract::{Owner, Process, Status, layout};
use crate::guest::clock::{Activity, Thread};
use crate::sys;

/// How events name proof's own binary.
pub const OWN_PROGRAM: &str = "proof";

#[derive(Default)]
pub struct Table {
    threads: HashMap<Pid, Arc<Process>>,
    /// Threads that were seen before their parent's report of them.
    early: HashSet<Pid>,
    /// Launchers that have yet to stop for the tracer.
    pub awaited: HashSet<Pid>,
    /// The processes that proof itself has started, and for whom.
    roots: HashMap<Pid, Owner>,
    exits: HashMap<Pid, Vec<oneshot::Sender<Status>>>,
    /// Adopted processes and their descendants.
    pub families: HashMap<Pid, Arc<Family>>,
    /// Who last addressed the resolver from each local port.
    pub resolver_clients: HashMap<u16, Process>,
}

impl Table {
    pub fn add_launcher(&mut self, pid: Pid, owner: Owner, exit: oneshot::Sender<Status>) {
        self.roots.insert(pid, owner.clone());
        self.threads.insert(pid, Arc::new(Process { pid: pid.as_raw(), program: OWN_PROGRAM.to_owned(), owner }));
        self.awaited.insert(pid);
        self.exits.insert(pid, vec![exit]);
    }

    pub fn adopt(&mut self, pid: Pid, owner: Owner, family: Arc<Family>, exit: oneshot::Sender<Status>) {
        let Some(former) = self.threads.get(&pid) else { return };
        let adopted = Arc::new(Process { owner, ..(**former).clone() });
        for process in self.threads.values_mut().filter(|process| process.pid == adopted.pid) {
            *process = adopted.clone();
        }
        self.families.insert(pid, family);
        self.exits.entry(pid).or_default().push(exit);
    }

    pub fn len(&self) -> usize {
        self.threads.len()
    }

    pub fn holds(&self, thread: Pid) -> bool {
        self.threads.contains_key(&thread)
    }

    pub fn processes(&self) -> impl Iterator<Item = &Process> {
        self.threads.iter().filter(|(thread, process)| thread.as_raw() == process.pid).map(|(_, process)| &**process)
    }

    /// In order, with those of a process together.
    pub fn threads(&self) -> Vec<Thread> {
        let thread = |(id, process): (&Pid, &Arc<Process>)| Thread { id: *id, process: Pid::from_raw(process.pid) };
        let mut threads: Vec<_> = self.threads.iter().map(thread).collect();
        threads.sort_unstable_by_key(|thread| (thread.process, thread.id));
        threads
    }

    pub fn activity(&self) -> Activity {
        let is_running = |owner: Owner| self.roots.values().any(|root| *root == owner);
        if is_running(Owner::Agent) {
            Activity::Playing
        } else if self.processes().any(|process| matches!(process.owner, Owner::Agent | Owner::Server(_))) {
            Activity::Lingering
        } else if is_running(Owner::Step) {
            Activity::Playing
        } else {
            Activity::Nobody
        }
    }

    /// The process of a thread that has stopped.
    pub fn process_of(&mut self, thread: Pid) -> Arc<Process> {
        if !self.holds(thread) {
            let status = sys::status::ThreadStatus::of(thread);
            let field = |name| status.number(name).map(Pid::from_raw);
            let parent = ["Tgid:", "PPid:"].into_iter().find_map(|name| self.threads.get(&field(name)?)).cloned();
            // Its parent was killed in the middle of forking.
            let unknown =
                || Arc::new(Process { pid: 0, program: "an unknown program".to_owned(), owner: Owner::Agent });
            self.inherit(thread, &parent.unwrap_or_else(unknown));
            self.early.insert(thread);
        }
        self.threads[&thread].clone()
    }

    pub fn forked(&mut self, parent: &Arc<Process>, child: Pid) {
        if !self.early.remove(&child) {
            self.inherit(child, parent);
        }
    }

    fn inherit(&mut self, child: Pid, parent: &Arc<Process>) {
        let is_thread = Path::new(&format!("/proc/{}/task/{child}", parent.pid)).exists();
        let process =
            if is_thread { parent.clone() } else { Arc::new(Process { pid: child.as_raw(), ..(**parent).clone() }) };
        self.threads.insert(child, process);
        if let Some(family) = self.families.get(&Pid::from_raw(parent.pid)).filter(|_| !is_thread) {
            self.families.insert(child, family.clone());
        }
    }

    /// Notes a new program. The thread that started it has taken over the process's id.
    pub fn executed(&mut self, pid: Pid, former_thread: Pid) -> Process {
        let owner = self.process_of(pid).owner.clone();
        let executable = fs::read_link(format!("/proc/{pid}/exe")).unwrap_or_default();
        let name = executable.file_name().unwrap_or_default().to_string_lossy();
        let program =
            if executable.starts_with(layout::PROOF) { OWN_PROGRAM } else { name.trim_end_matches(" (deleted)") };
        let process = Process { pid: pid.as_raw(), program: program.to_owned(), owner };
        self.threads.remove(&former_thread);
        self.threads.insert(pid, Arc::new(process.clone()));
        process
    }

    /// Forgets a thread, and says whether it was the last of its process.
    pub fn ended(&mut self, thread: Pid, status: Status) -> bool {
        self.awaited.remove(&thread);
        self.families.remove(&thread);
        self.roots.remove(&thread);
        for exit in self.exits.remove(&thread).into_iter().flatten() {
            let _ = exit.send(status);
        }
        self.threads.remove(&thread).is_some_and(|process| process.pid == thread.as_raw())
    }

    pub fn clear(&mut self) {
        self.threads.clear();
        self.early.clear();
        self.families.clear();
        self.roots.clear();
    }
}

/// What an adopted process shares with its descendants.
pub struct Family {
    pub founder: Pid,
    pub is_dismissed: AtomicBool,
    pub is_killed: AtomicBool,
}

impl Family {
    pub fn is_killed(&self) -> bool {
        self.is_killed.load(Ordering::Relaxed)
    }
}
