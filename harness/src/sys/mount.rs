//! Detached mounts, which can be made read-only as a whole before anything sees them.

use std::os::fd::{AsRawFd, BorrowedFd, OwnedFd};
use std::path::Path;

use nix::NixPath;
use nix::errno::Errno;

use super::new_descriptor;

/// A copy of the mounts at and under a path.
pub struct Tree(OwnedFd);

impl Tree {
    pub fn copy(path: &Path) -> nix::Result<Self> {
        let flags = libc::OPEN_TREE_CLONE | libc::OPEN_TREE_CLOEXEC | libc::AT_RECURSIVE as u32;
        // SAFETY: `path` is a C string that outlives the call.
        let open =
            |path: &std::ffi::CStr| unsafe { libc::syscall(libc::SYS_open_tree, libc::AT_FDCWD, path.as_ptr(), flags) };
        path.with_nix_path(|path| new_descriptor(open(path)))?.map(Self)
    }

    pub fn make_read_only(&self) -> nix::Result<()> {
        self.set(libc::MOUNT_ATTR_RDONLY | libc::MOUNT_ATTR_NOSUID, 0)
    }

    /// Shows the files' owners through the id maps of a user namespace.
    pub fn map_ids(&self, namespace: BorrowedFd) -> nix::Result<()> {
        self.set(libc::MOUNT_ATTR_IDMAP, namespace.as_raw_fd() as u64)
    }

    fn set(&self, attr_set: u64, userns_fd: u64) -> nix::Result<()> {
        let attributes = libc::mount_attr { attr_set, attr_clr: 0, propagation: 0, userns_fd };
        let (tree, flags, size) =
            (self.0.as_raw_fd(), libc::AT_EMPTY_PATH | libc::AT_RECURSIVE, size_of_val(&attributes));
        // SAFETY: the kernel reads `size` bytes of `attributes`, and an empty C string.
        Errno::result(unsafe { libc::syscall(libc::SYS_mount_setattr, tree, c"".as_ptr(), flags, &attributes, size) })
            .map(drop)
    }

    pub fn attach(self, target: &Path) -> nix::Result<()> {
        let (tree, flags) = (self.0.as_raw_fd(), libc::MOVE_MOUNT_F_EMPTY_PATH);
        target.with_nix_path(|target| {
            // SAFETY: both paths are C strings that outlive the call.
            let moved = unsafe {
                libc::syscall(libc::SYS_move_mount, tree, c"".as_ptr(), libc::AT_FDCWD, target.as_ptr(), flags)
            };
            Errno::result(moved).map(drop)
        })?
    }
}
