//! What becomes of the host's paths in a command, once it runs in a sandbox that has this folder at `/suite`.

use std::path::{Path, PathBuf};

use crate::contract::layout::{SUITE, SYSTEM};

/// With its folders resolved but not its own link, as a virtualenv's `python` must be run by that name.
fn existing(path: &Path) -> Option<PathBuf> {
    path.symlink_metadata().ok()?;
    let path = std::path::absolute(path).ok()?;
    match path.parent().zip(path.file_name()) {
        Some((folder, name)) => Some(folder.canonicalize().ok()?.join(name)),
        None => path.canonicalize().ok(),
    }
}

fn is_system(path: &Path) -> bool {
    SYSTEM.iter().any(|folder| path.starts_with(folder))
}

/// Where the sandbox has a file of this folder.
pub fn in_suite(path: &Path) -> Option<String> {
    let path = existing(path).filter(|path| !is_system(path))?;
    let within = path.strip_prefix(std::env::current_dir().ok()?).ok()?;
    Some(Path::new(SUITE).join(within).display().to_string())
}

/// Where the sandbox has a file of one of `mounts`.
pub fn in_mount(path: &Path, mounts: &[String]) -> Option<String> {
    let path = existing(path)?;
    mounts.iter().find_map(|mount| {
        let within = path.strip_prefix(Path::new(mount).canonicalize().ok()?).ok()?;
        Some(Path::new(mount).join(within).display().to_string())
    })
}

/// The folder to mount for a file that is not the system's: the installation if it is in a `bin`.
pub fn folder_to_mount(path: &Path) -> Option<PathBuf> {
    let path = existing(path).filter(|path| !is_system(path))?;
    let folder = if path.is_dir() { &path } else { path.parent()? };
    Some(if folder.ends_with("bin") { folder.parent()? } else { folder }.to_owned())
}

/// The program that the user's own shell would run.
pub fn on_own_path(program: &str) -> Option<PathBuf> {
    let folders = std::env::var_os("PATH").filter(|_| !program.contains('/'))?;
    std::env::split_paths(&folders).map(|folder| folder.join(program)).find(|path| path.is_file())
}
