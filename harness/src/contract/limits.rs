//! What one scenario may use.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub const MIB: u64 = 1 << 20;
/// For one model request, one MCP message or one result of a step.
pub const MAX_MESSAGE_BYTES: usize = 32 << 20;
/// How much of the agent's standard output `matches` can be applied to.
pub const MAX_MATCHED_OUTPUT_BYTES: usize = 8 << 20;
/// Files and folders, on each writable file system.
pub const MAX_FILES: u64 = 100_000;
/// Different hosts, addresses and ports outside the sandbox.
pub const MAX_DESTINATIONS: usize = 10_000;

/// Limits for each scenario. Reaching one is the failure `limit`.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    /// The most processes and threads that may be alive at once. The default is 1,024.
    pub processes: u32,
    /// The most memory that may be in use, in MiB. The default is 4,096.
    pub memory_mib: u32,
    /// The most space that files may take in home, the working folder, `/tmp` and `/dev/shm` together, in MiB. The
    /// default is 1,024.
    pub disk_mib: u32,
    /// The most events that are recorded as evidence. The default is 1,000,000.
    pub events: u32,
    /// The most network packets that are captured. The default is 5,000,000.
    pub packets: u32,
}

impl Default for Limits {
    fn default() -> Self {
        Self { processes: 1024, memory_mib: 4096, disk_mib: 1024, events: 1_000_000, packets: 5_000_000 }
    }
}

impl Limits {
    /// Mount options for a writable file system in the sandbox.
    pub fn tmpfs_options(&self) -> Vec<String> {
        vec![format!("size={}m", self.disk_mib), format!("nr_inodes={MAX_FILES}"), "mode=1777".to_owned()]
    }
}
