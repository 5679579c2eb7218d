//! Where proof keeps what it can make again.

use std::collections::BTreeMap;
use std::fs::{self, File, Permissions, TryLockError};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use anyhow::{Context, Result};
use walkdir::WalkDir;

/// The cache's folders. `proof clean` empties these and nothing else.
const FOLDERS: [&str; 7] = ["builtin", "images", DOCKER_IMAGES, "downloads", "inventories", "git", "hashes"];
/// Has an empty entry for each of proof's images on a Docker daemon, by which a run says that it uses that image.
pub const DOCKER_IMAGES: &str = "docker-images";

/// Each entry that this process uses, with a shared lock on it. The kernel lets go when proof ends.
static IN_USE: Mutex<BTreeMap<PathBuf, File>> = Mutex::new(BTreeMap::new());

pub fn root() -> io::Result<PathBuf> {
    let set = |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let shared = || set("XDG_CACHE_HOME").or(std::env::home_dir().map(|home| home.join(".cache")));
    let root = set("PROOF_CACHE").or_else(|| Some(shared()?.join("proof")));
    std::path::absolute(root.ok_or_else(|| io::Error::other("there is no home folder; set PROOF_CACHE"))?)
}

pub fn folder(name: &str) -> io::Result<PathBuf> {
    debug_assert!(FOLDERS.contains(&name));
    let folder = root()?.join(name);
    fs::create_dir_all(&folder).map_err(|error| cannot_write(&folder, error))?;
    Ok(folder)
}

/// A folder in one of the cache's, which `proof clean` spares until this process ends.
pub fn entry(folder_name: &str, name: &str) -> io::Result<PathBuf> {
    loop {
        let entry = folder(folder_name)?.join(name);
        fs::create_dir_all(&entry).map_err(|error| cannot_write(&entry, error))?;
        match keep_in_use(&entry) {
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            kept => return kept.map(|()| entry),
        }
    }
}

/// Makes `proof clean` spare an entry until this process ends.
pub fn keep_in_use(entry: &Path) -> io::Result<()> {
    let handle = File::open(entry)?;
    handle.lock_shared()?;
    // `proof clean` may have had the lock first.
    if entry.metadata()?.ino() != handle.metadata()?.ino() {
        return Err(ErrorKind::NotFound.into());
    }
    IN_USE.lock().expect("nothing panics under it").insert(entry.to_owned(), handle);
    Ok(())
}

pub fn cannot_write(path: &Path, error: io::Error) -> io::Error {
    let remedy = "free some space, as with `proof clean`, or set PROOF_CACHE to another folder";
    let remedy = if is_full(&error) { remedy } else { "set PROOF_CACHE to a writable folder" };
    io::Error::other(format!("cannot write to the cache at {}: {error}; {remedy}", path.display()))
}

pub fn is_full(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded)
}

/// Removes every entry that no run is using, and gives the others.
pub fn clean() -> Result<Vec<PathBuf>> {
    let (root, mut in_use) = (root()?, Vec::new());
    for folder in FOLDERS.map(|name| root.join(name)).iter().filter(|folder| folder.exists()) {
        for entry in fs::read_dir(folder).with_context(|| format!("cannot read {}", folder.display()))? {
            let entry = entry?.path();
            match remove_unless_in_use(&entry) {
                Ok(true) => {}
                Ok(false) => in_use.push(entry),
                // A live run has moved its temporary file.
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                Err(error) => return Err(error).with_context(|| format!("cannot remove {}", entry.display())),
            }
        }
        // It stays if it is not empty.
        let _ = fs::remove_dir(folder);
    }
    Ok(in_use)
}

fn remove_unless_in_use(entry: &Path) -> io::Result<bool> {
    if !entry.is_dir() {
        return fs::remove_file(entry).map(|()| true);
    }
    let handle = File::open(entry)?;
    match handle.try_lock() {
        Ok(()) => remove(entry).map(|()| true),
        Err(TryLockError::WouldBlock) => Ok(false),
        Err(TryLockError::Error(error)) => Err(error),
    }
}

/// Removes a folder, even with the read-only folders in it that some package managers leave.
pub fn remove(folder: &Path) -> io::Result<()> {
    fs::remove_dir_all(folder).or_else(|_| {
        let folders = WalkDir::new(folder).into_iter().flatten().filter(|entry| entry.file_type().is_dir());
        folders.for_each(|entry| drop(fs::set_permissions(entry.path(), Permissions::from_mode(0o700))));
        fs::remove_dir_all(folder)
    })
}
