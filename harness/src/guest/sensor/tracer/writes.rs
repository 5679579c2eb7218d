//! The files that servers and services make, change or delete. Calls are trapped for this only where a check asks.

use std::ffi::OsString;
use std::fs;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Duration;

use libc::*;
use nix::unistd::Pid;

use crate::contract::{Owner, Sandbox};
use crate::guest::lock;
use crate::sys::cpu::{OLDER, Syscall};
use crate::sys::memory;

/// Without one of these flags, to open a file changes nothing.
pub const CHANGING_FLAGS: i32 = O_CREAT | O_TRUNC;

/// Its number on every CPU, which libc does not name for all of them.
const FCHMODAT2: i64 = 452;

/// Which of a call's arguments name a file.
#[derive(Clone, Copy)]
pub enum Operand {
    Descriptor(usize),
    Path(usize),
    /// A folder's descriptor, and after it a path.
    PathAt(usize),
}

/// When a call changes the file that it names.
#[derive(Clone, Copy, PartialEq)]
pub enum Effect {
    /// By the flags in this argument.
    Opens(usize),
    /// By the flags at the start of the structure in this argument.
    OpensAsIn(usize),
    Makes,
    Changes,
    Removes,
    /// The next operand is the new name.
    Moves,
    /// Only a shared and writable mapping does.
    Maps,
}

pub const WRITING_CALLS: [(i64, Operand, Effect); 32] = {
    use Effect::*;
    use Operand::*;
    [
        (SYS_write, Descriptor(0), Changes),
        (SYS_writev, Descriptor(0), Changes),
        (SYS_pwrite64, Descriptor(0), Changes),
        (SYS_pwritev, Descriptor(0), Changes),
        (SYS_pwritev2, Descriptor(0), Changes),
        (OLDER.sendfile, Descriptor(0), Changes),
        (SYS_splice, Descriptor(2), Changes),
        (SYS_copy_file_range, Descriptor(2), Changes),
        (SYS_ftruncate, Descriptor(0), Changes),
        (SYS_fallocate, Descriptor(0), Changes),
        (SYS_fchmod, Descriptor(0), Changes),
        (SYS_mmap, Descriptor(4), Maps),
        (SYS_openat, PathAt(0), Opens(2)),
        (SYS_openat2, PathAt(0), OpensAsIn(2)),
        (SYS_truncate, Path(0), Changes),
        (SYS_fchmodat, PathAt(0), Changes),
        (FCHMODAT2, PathAt(0), Changes),
        (SYS_unlinkat, PathAt(0), Removes),
        (SYS_renameat2, PathAt(0), Moves),
        (SYS_linkat, PathAt(2), Makes),
        (SYS_symlinkat, PathAt(1), Makes),
        (SYS_mknodat, PathAt(0), Makes),
        (OLDER.renameat, PathAt(0), Moves),
        (OLDER.open, Path(0), Opens(1)),
        (OLDER.creat, Path(0), Makes),
        (OLDER.creat, Path(0), Changes),
        (OLDER.chmod, Path(0), Changes),
        (OLDER.unlink, Path(0), Removes),
        (OLDER.rename, Path(0), Moves),
        (OLDER.link, Path(1), Makes),
        (OLDER.symlink, Path(1), Makes),
        (OLDER.mknod, Path(0), Makes),
    ]
};

pub struct Write {
    /// On the subject's clock.
    pub at: Duration,
    pub by: Owner,
    pub path: PathBuf,
}

pub struct WriteLog {
    /// Nothing can be written elsewhere.
    scratch: Vec<PathBuf>,
    /// Set from a checked call's start to its end.
    writes: Mutex<Option<Vec<Write>>>,
}

impl WriteLog {
    pub fn new(sandbox: &Sandbox) -> Self {
        Self { scratch: sandbox.scratch(), writes: Mutex::default() }
    }

    pub fn begin(&self) {
        *lock(&self.writes) = Some(Vec::new());
    }

    pub fn end(&self) -> Vec<Write> {
        lock(&self.writes).take().unwrap_or_default()
    }

    /// For a call that is about to be made. What exists by now tells whether it will change anything.
    pub fn note(&self, thread: Pid, by: &Owner, call: &Syscall, at: Duration) {
        let mut writes = lock(&self.writes);
        let Some(writes) = writes.as_mut().filter(|_| matches!(by, Owner::Server(_) | Owner::Service(_))) else {
            return;
        };
        let rules = WRITING_CALLS.iter().filter(|(number, ..)| *number == call.number);
        let paths =
            rules.flat_map(|(_, operand, effect)| changed_by(thread, call, *operand, *effect).unwrap_or_default());
        for path in paths.filter(|path| self.scratch.iter().any(|folder| path.starts_with(folder))) {
            // The first and the last of a run of writes are enough to place it.
            if matches!(&writes[..], [.., one, other] if [one, other].iter().all(|own| own.path == path && own.by == *by))
            {
                writes.pop();
            }
            writes.push(Write { at, by: by.clone(), path });
        }
    }
}

fn changed_by(thread: Pid, call: &Syscall, operand: Operand, effect: Effect) -> Option<Vec<PathBuf>> {
    let named = operand.path(thread, call)?;
    let entry = named.symlink_metadata().ok();
    let target = || named.canonicalize().unwrap_or_else(|_| behind_broken_link(&named));
    let is_opening_a_change = |flags: u64| match named.metadata() {
        Ok(file) => flags as i32 & (O_TRUNC | O_EXCL) == O_TRUNC && file.is_file() && file.len() > 0,
        Err(_) => flags as i32 & O_CREAT != 0,
    };
    let is_descriptor = matches!(operand, Operand::Descriptor(_));
    let path = match effect {
        Effect::Changes | Effect::Maps if is_descriptor => (!named.is_dir()).then_some(named),
        Effect::Changes | Effect::Maps => named.is_file().then(target),
        Effect::Opens(flags) => is_opening_a_change(call.args[flags]).then(target),
        Effect::OpensAsIn(how) => {
            let flags = u64::from_ne_bytes(memory::field(&memory::read(thread, call.args[how], 8).ok()?, 0)?);
            is_opening_a_change(flags).then(target)
        }
        Effect::Makes => entry.is_none().then_some(named),
        Effect::Removes => entry.is_some_and(|entry| !entry.is_dir()).then_some(named),
        Effect::Moves => return entry.and(operand.next().path(thread, call)).map(|new| vec![named, new]),
    };
    path.map(|path| vec![path])
}

/// To open such a link makes the file that it names.
fn behind_broken_link(path: &Path) -> PathBuf {
    path.read_link()
        .ok()
        .and_then(|target| in_real_folder(&path.with_file_name("").join(target)))
        .unwrap_or(path.to_owned())
}

fn in_real_folder(path: &Path) -> Option<PathBuf> {
    Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?))
}

impl Operand {
    fn next(self) -> Self {
        match self {
            Self::Descriptor(index) | Self::Path(index) => Self::Path(index + 1),
            Self::PathAt(index) => Self::PathAt(index + 2),
        }
    }

    /// Absolute, with no link but in its last part. Nothing if its folder does not exist.
    fn path(self, thread: Pid, call: &Syscall) -> Option<PathBuf> {
        let open_as = |descriptor: i32| match descriptor {
            AT_FDCWD => fs::read_link(format!("/proc/{thread}/cwd")).ok(),
            _ => fs::read_link(format!("/proc/{thread}/fd/{descriptor}")).ok(),
        };
        let (folder, pointer) = match self {
            Self::Descriptor(index) => {
                let path = open_as(call.args[index] as i32)?;
                return Some(
                    path.to_str().and_then(|path| path.strip_suffix(" (deleted)")).map(PathBuf::from).unwrap_or(path),
                );
            }
            Self::Path(index) => (AT_FDCWD, call.args[index]),
            Self::PathAt(index) => (call.args[index] as i32, call.args[index + 1]),
        };
        let path = PathBuf::from(OsString::from_vec(memory::read_text(thread, pointer, PATH_MAX as usize).ok()?));
        in_real_folder(&if path.is_absolute() { path } else { open_as(folder)?.join(path) })
    }
}
