//! Keeps a run's folders and files out of each other.

use std::path::{Component, Path, PathBuf};

/// Whether `path` is `folder` or is in it, by whatever link or `..`. Neither has to exist yet.
pub fn is_within(path: &Path, folder: &Path) -> bool {
    resolved(path).starts_with(resolved(folder))
}

pub fn resolved(path: &Path) -> PathBuf {
    let mut real = std::env::current_dir().unwrap_or_default();
    for part in path.components() {
        match part {
            Component::ParentDir => drop(real.pop()),
            _ => real.push(part),
        }
        real = real.canonicalize().unwrap_or(real);
    }
    real
}
