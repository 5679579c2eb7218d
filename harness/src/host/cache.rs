//! Where proof keeps what it can make again.

use std::fs::Permissions;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

pub fn root() -> io::Result<PathBuf> {
    let set = |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let shared = || set("XDG_CACHE_HOME").or(std::env::home_dir().map(|home| home.join(".cache")));
    let root = set("PROOF_CACHE").or_else(|| Some(shared()?.join("proof")));
    std::path::absolute(root.ok_or_else(|| io::Error::other("there is no home folder; set PROOF_CACHE"))?)
}

/// The cache's folders. `proof clean` removes these and nothing else.
pub const FOLDERS: [&str; 4] = ["builtin", "images", "inventories", "git"];

pub fn folder(name: &str) -> io::Result<PathBuf> {
    debug_assert!(FOLDERS.contains(&name));
    let folder = root()?.join(name);
    std::fs::create_dir_all(&folder).map_err(|error| {
        io::Error::other(format!("cannot make {}: {error}; set PROOF_CACHE to a writable folder", folder.display()))
    })?;
    Ok(folder)
}

/// Removes a folder, even with the read-only folders in it that some package managers leave.
pub fn remove(folder: &Path) -> io::Result<()> {
    std::fs::remove_dir_all(folder).or_else(|_| {
        let folders = WalkDir::new(folder).into_iter().flatten().filter(|entry| entry.file_type().is_dir());
        folders.for_each(|entry| drop(std::fs::set_permissions(entry.path(), Permissions::from_mode(0o700))));
        std::fs::remove_dir_all(folder)
    })
}
