//! The command lines of the programs that the agent starts. They are content, so they never become events.

use std::sync::{Arc, Mutex, Weak};

use nix::unistd::Pid;

use crate::guest::lock;

/// What one watch holds between two looks.
const MAX_BYTES: usize = 8 << 20;

#[derive(Default)]
struct Seen {
    commands: Vec<Vec<String>>,
    bytes: usize,
    has_overflowed: bool,
}

/// Collects for as long as it exists.
pub struct CommandWatch(Arc<Mutex<Seen>>);

impl CommandWatch {
    /// The commands since the watch was made, or since the last `take`.
    pub fn take(&self) -> Vec<Vec<String>> {
        let mut seen = lock(&self.0);
        seen.bytes = 0;
        std::mem::take(&mut seen.commands)
    }

    /// Whether a command was left out for lack of room, so that an absence proves nothing.
    pub fn has_overflowed(&self) -> bool {
        lock(&self.0).has_overflowed
    }
}

#[derive(Default)]
pub struct CommandWatches(Mutex<Vec<Weak<Mutex<Seen>>>>);

impl CommandWatches {
    pub fn add(&self) -> CommandWatch {
        let seen = Arc::default();
        lock(&self.0).push(Arc::downgrade(&seen));
        CommandWatch(seen)
    }

    /// For a process that is stopped at its exec, and so cannot yet have rewritten its arguments.
    pub fn started(&self, pid: Pid) {
        let mut watches = lock(&self.0);
        watches.retain(|watch| watch.strong_count() > 0);
        if watches.is_empty() {
            return;
        }
        let line = std::fs::read(format!("/proc/{pid}/cmdline")).unwrap_or_default();
        let command: Vec<String> = String::from_utf8_lossy(&line).split_terminator('\0').map(str::to_owned).collect();
        let bytes = line.len() + (command.len() + 1) * size_of::<String>();
        for watch in watches.iter().filter_map(Weak::upgrade) {
            let mut seen = lock(&watch);
            if seen.bytes + bytes > MAX_BYTES {
                seen.has_overflowed = true;
            } else {
                seen.bytes += bytes;
                seen.commands.push(command.clone());
            }
        }
    }
}
