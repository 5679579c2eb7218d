//! What /proc says of a thread.

use std::str::FromStr;

use nix::unistd::Pid;

/// Empty for a thread that has gone.
pub struct ThreadStatus(String);

impl ThreadStatus {
    pub fn of(thread: Pid) -> Self {
        Self(std::fs::read_to_string(format!("/proc/{thread}/status")).unwrap_or_default())
    }

    fn field(&self, name: &str) -> Option<&str> {
        self.0.lines().find_map(|line| Some(line.strip_prefix(name)?.trim()))
    }

    pub fn number<T: FromStr>(&self, name: &str) -> Option<T> {
        self.field(name)?.parse().ok()
    }

    /// Whether it waits for something, and a signal would wake it.
    pub fn is_asleep(&self) -> bool {
        self.field("State:").is_some_and(|state| state.starts_with('S'))
    }

    /// Whether a set such as `SigIgn:` includes a signal.
    pub fn has_signal(&self, set: &str, signal: i32) -> bool {
        let bits = self.field(set).and_then(|bits| u64::from_str_radix(bits, 16).ok());
        bits.and_then(|bits| bits.checked_shr(signal as u32 - 1)).is_some_and(|bits| bits & 1 == 1)
    }
}
