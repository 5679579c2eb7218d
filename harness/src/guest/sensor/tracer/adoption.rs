//! A process that the agent started and that has another owner from then on, with all that it starts later.

use std::fs;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use nix::sys::signal::{Signal, kill};
use nix::unistd::{Pid, getpgid};
use tokio::sync::oneshot;

use super::Tracer;
use super::table::{Family, Table};
use crate::contract::{Owner, Status};
use crate::guest::lock;
use crate::sys::trace::Syscall;

/// The probe, and the signals that ask nobody to end.
const HARMLESS_SIGNALS: [i32; 5] = [0, libc::SIGCHLD, libc::SIGCONT, libc::SIGURG, libc::SIGWINCH];

pub struct Adopted {
    /// Closed without a status if the process had already ended.
    pub exit: oneshot::Receiver<Status>,
    family: Arc<Family>,
    tracer: Arc<Tracer>,
}

impl Adopted {
    /// Whether the agent has signalled the process or a descendant while the process ran. This is known before the
    /// signal lands.
    pub fn was_dismissed(&self) -> bool {
        self.family.is_dismissed.load(Ordering::Relaxed)
    }

    /// Kills the process and its descendants. One that is just being forked is killed at its first stop.
    pub fn kill_all(&self) {
        let table = lock(&self.tracer.table);
        self.family.is_killed.store(true, Ordering::Relaxed);
        for (member, _) in table.families.iter().filter(|(_, family)| Arc::ptr_eq(family, &self.family)) {
            let _ = kill(*member, Signal::SIGKILL);
        }
    }
}

impl Tracer {
    pub fn adopt(self: &Arc<Self>, pid: Pid, owner: Owner) -> Adopted {
        let (sender, exit) = oneshot::channel();
        let family = Arc::new(Family { founder: pid, is_dismissed: false.into(), is_killed: false.into() });
        lock(&self.table).adopt(pid, owner, family.clone(), sender);
        self.process_ended.send_replace(());
        Adopted { exit, family, tracer: self.clone() }
    }
}

/// Notes whom a `kill` or `pidfd_send_signal` of the agent's is about to reach.
pub fn note_signal(table: &Table, sender: Pid, call: &Syscall) {
    let [target, signal, _, flags, ..] = call.args;
    if HARMLESS_SIGNALS.contains(&(signal as i32)) {
        return;
    }
    let target = if call.number == libc::SYS_pidfd_send_signal {
        let Some(pid) = pid_behind(sender, target as i32) else { return };
        if flags as u32 & libc::PIDFD_SIGNAL_PROCESS_GROUP == 0 { pid } else { -pid }
    } else {
        target as i32
    };
    let group_of = |pid: Pid| getpgid(Some(pid)).ok();
    let is_reached = |member: Pid| match target {
        1.. => member.as_raw() == target,
        0 => group_of(member) == group_of(sender),
        -1 => true,
        _ => group_of(member).is_some_and(|group| -group.as_raw() == target),
    };
    let reached = table.families.iter().filter(|(member, _)| is_reached(**member));
    // Clearing up after a crash does not excuse it.
    for (_, family) in reached.filter(|(_, family)| table.holds(family.founder)) {
        family.is_dismissed.store(true, Ordering::Relaxed);
    }
}

/// The process that a pidfd, or an open folder of /proc, stands for.
fn pid_behind(thread: Pid, descriptor: i32) -> Option<i32> {
    let details = fs::read_to_string(format!("/proc/{thread}/fdinfo/{descriptor}")).ok()?;
    let pid = match details.lines().find_map(|line| line.strip_prefix("Pid:")) {
        Some(pid) => pid.trim().parse().ok(),
        None => fs::read_link(format!("/proc/{thread}/fd/{descriptor}")).ok()?.file_name()?.to_str()?.parse().ok(),
    };
    pid.filter(|pid| *pid > 0)
}
