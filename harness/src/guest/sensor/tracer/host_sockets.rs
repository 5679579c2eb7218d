//! Tells a host's Unix socket from the sandbox's own. One that has a path is reachable across network namespaces.

use std::collections::HashSet;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};

use nix::sys::statvfs::{FsFlags, statvfs};
use nix::unistd::Pid;

use crate::contract::Sandbox;

pub struct HostSockets {
    own_devices: HashSet<u64>,
    shared_devices: HashSet<u64>,
}

impl HostSockets {
    pub fn new(sandbox: &Sandbox) -> Self {
        let devices =
            |folders: &[PathBuf]| folders.iter().filter_map(|folder| Some(folder.metadata().ok()?.dev())).collect();
        Self { own_devices: devices(&sandbox.scratch()), shared_devices: devices(&sandbox.shared) }
    }

    pub fn include(&self, thread: Pid, path: &Path) -> bool {
        let own = ["/proc/self", "/proc/thread-self"].iter().find_map(|prefix| path.strip_prefix(prefix).ok());
        let seen_by_thread = Path::new(&format!("/proc/{thread}")).join(match (own, path.strip_prefix("/")) {
            (Some(rest), _) => rest.to_owned(),
            (None, Ok(rest)) => Path::new("root").join(rest),
            (None, Err(_)) => Path::new("cwd").join(path),
        });
        let Ok(target) = seen_by_thread.metadata() else { return false };
        let is_read_only = statvfs(&seen_by_thread).is_ok_and(|mount| mount.flags().contains(FsFlags::ST_RDONLY));
        // Where a shared folder is a copy, a plain file stands in for each socket.
        let is_hosts = self.shared_devices.contains(&target.dev()) || (is_read_only && target.file_type().is_socket());
        is_hosts && !self.own_devices.contains(&target.dev())
    }
}
