//! Finding a program, and the folder that it is installed in.

use std::ffi::OsStr;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

/// Unlike `execvp`, this stops at a broken link: going on would run the system's Python in place of a virtualenv's.
pub fn find(program: &str, search_path: &OsStr) -> Option<PathBuf> {
    let is_program =
        |path: &PathBuf| path.metadata().map_or(path.is_symlink(), |file| file.is_file() && file.mode() & 0o111 != 0);
    if program.contains('/') {
        return Some(program.into()).filter(is_program);
    }
    std::env::split_paths(search_path).map(|folder| folder.join(program)).find(is_program)
}

/// The folder above a `bin`, and any other folder itself.
pub fn installation(folder: &Path) -> &Path {
    folder.parent().filter(|_| folder.ends_with("bin")).unwrap_or(folder)
}
