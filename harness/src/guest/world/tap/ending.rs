//! Tells a stdio server's crash from its dismissal, by which side let go first.

use std::sync::{Condvar, Mutex, OnceLock};
use std::time::Duration;

use nix::unistd::Pid;
use tokio_util::sync::CancellationToken;

use crate::contract::Status;
use crate::guest::lock;
use crate::guest::sensor::tracer::Adopted;
use crate::sys;

/// How long after its child a parent can be seen to die, when its death is what killed the child.
const PARENT_LAG: Duration = Duration::from_millis(100);
/// Only a process whose first thread ends long before its last uses this up.
const WAIT_FOR_JUDGEMENT: Duration = Duration::from_secs(1);

pub struct Ending {
    pid: Pid,
    adopted: Adopted,
    /// Decided before either side can notice that the other has let go, as it then does the same.
    was_dismissed: OnceLock<bool>,
    /// Cancelled once all of the output has been read.
    pub output_read: CancellationToken,
    is_judged: Mutex<bool>,
    judged: Condvar,
}

impl Ending {
    pub fn new(pid: Pid, adopted: Adopted) -> Self {
        let (was_dismissed, output_read, is_judged, judged) = Default::default();
        Self { pid, adopted, was_dismissed, output_read, is_judged, judged }
    }

    pub fn agent_let_go(&self) {
        self.was_dismissed.get_or_init(|| !is_exiting(self.pid) || self.adopted.was_dismissed());
    }

    /// Says whether the server had been dismissed.
    pub fn server_let_go(&self) -> bool {
        *self.was_dismissed.get_or_init(|| self.adopted.was_dismissed())
    }

    /// Blocks while a crash may yet be recorded, so that it comes before whatever the agent does about it.
    pub fn await_judgement(&self) {
        if !self.server_let_go() && is_exiting(self.pid) {
            drop(self.judged.wait_timeout_while(lock(&self.is_judged), WAIT_FOR_JUDGEMENT, |is_judged| !*is_judged));
        }
    }

    pub fn mark_judged(&self) {
        *lock(&self.is_judged) = true;
        self.judged.notify_all();
    }

    /// For a fault that the script asks for.
    pub fn kill(&self) {
        self.was_dismissed.get_or_init(|| true);
        self.adopted.kill_all();
    }
}

/// Whether the kernel sent the signal on the agent's account: for Ctrl-C at its terminal, or because it died.
pub async fn is_agents_doing(status: Status, parent: i32) -> bool {
    match status {
        Status::Signal(libc::SIGINT) => true,
        Status::Signal(libc::SIGHUP | libc::SIGTERM | libc::SIGKILL) => {
            let Ok(parent) = sys::process::open(parent).map_err(Into::into).and_then(sys::pollable) else {
                return true;
            };
            tokio::time::timeout(PARENT_LAG, parent.readable()).await.is_ok()
        }
        _ => false,
    }
}

/// This is so from before a process's descriptors are closed.
fn is_exiting(pid: Pid) -> bool {
    let stat = std::fs::read(format!("/proc/{pid}/stat")).unwrap_or_default();
    // After the name, which may hold anything, `flags` is the seventh field in proc_pid_stat(5).
    let stat = String::from_utf8_lossy(&stat);
    let flags = stat.rsplit_once(')').and_then(|(_, rest)| rest.split_whitespace().nth(6)?.parse::<u32>().ok());
    flags.is_none_or(|flags| flags & libc::PF_EXITING as u32 != 0)
}
