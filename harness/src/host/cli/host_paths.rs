//! What becomes of the host's paths in a command, once it runs in a sandbox that has this folder at `/suite`.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::contract::layout::{SUITE, SYSTEM};
use crate::plumbing::programs;

const SYSTEM_PATH: &str = "/usr/local/bin:/usr/bin:/bin";
/// Each puts stand-ins on `PATH`, in a folder named `shims`, and has a command `which` that gives the real program.
const VERSION_MANAGERS: [&str; 5] = ["pyenv", "asdf", "mise", "nodenv", "rbenv"];

/// With its folders resolved but not its own link, as a virtualenv's `python` must be run by that name.
fn existing(path: &Path) -> Option<PathBuf> {
    path.symlink_metadata().ok()?;
    let path = std::path::absolute(path).ok()?;
    match path.parent().zip(path.file_name()) {
        Some((folder, name)) => Some(folder.canonicalize().ok()?.join(name)),
        None => path.canonicalize().ok(),
    }
}

pub fn file_name(program: &str) -> &str {
    program.rsplit('/').next().unwrap_or(program)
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

/// The folder to mount for a file that is not the system's: the installation if it is in a `bin`, and all of a
/// `node_modules` that it is in.
pub fn folder_to_mount(path: &Path) -> Option<PathBuf> {
    let path = existing(path).filter(|path| !is_system(path))?;
    let folder = programs::installation(if path.is_dir() { &path } else { path.parent()? });
    Some(path.ancestors().filter(|above| above.ends_with("node_modules")).last().unwrap_or(folder).to_owned())
}

/// For a program in a `bin` that is not the system's: its full path, and the folders that it needs. The first is its
/// own installation, and a virtualenv also needs the Python that made it.
pub fn installations(program: &Path) -> Option<(PathBuf, Vec<PathBuf>)> {
    let virtualenv = |path: &Path| std::fs::read_to_string(path.parent()?.with_file_name("pyvenv.cfg")).ok();
    let mut path = existing(program)?;
    // Such as pipx's link from ~/.local/bin into a virtualenv.
    if let Some(target) = path.canonicalize().ok().filter(|target| virtualenv(target).is_some()) {
        path = target;
    }
    let own = folder_to_mount(&path).filter(|_| path.parent().is_some_and(|folder| folder.ends_with("bin")))?;
    let settings = virtualenv(&path).unwrap_or_default();
    let python = settings.lines().find_map(|line| line.strip_prefix("home = "));
    let python = python.map(Path::new).filter(|folder| !is_system(folder)).map(programs::installation);
    Some((path, [own].into_iter().chain(python.map(Path::to_owned)).collect()))
}

/// Whether the local engine's sandbox has a program of this name without any mount.
pub fn system_has(program: &str) -> bool {
    in_system(program).is_some()
}

pub fn in_system(program: &str) -> Option<PathBuf> {
    programs::find(program, SYSTEM_PATH.as_ref())
}

/// The program that the user's own shell would run.
pub fn on_own_path(program: &str) -> Option<PathBuf> {
    let search_path = std::env::var_os("PATH").filter(|_| !program.contains('/'))?;
    let found = programs::find(program, &search_path)?;
    if found.parent()?.ends_with("shims") { behind_shim(&found, program) } else { Some(found) }
}

fn behind_shim(shim: &Path, program: &str) -> Option<PathBuf> {
    // A shim is a link to its manager, or a script that calls it.
    let link = shim.read_link().map(|target| target.display().to_string());
    let text = link.or_else(|_| std::fs::read_to_string(shim)).ok()?;
    let manager = VERSION_MANAGERS.into_iter().find(|manager| text.contains(manager))?;
    let beside = Some(shim.parent()?.with_file_name("bin").join(manager)).filter(|path| path.is_file());
    let mut which = Command::new(beside.unwrap_or_else(|| manager.into()));
    let output = which.args(["which", program]).stdin(Stdio::null()).output().ok()?;
    Some(PathBuf::from(String::from_utf8(output.stdout).ok()?.trim_end())).filter(|path| path.is_file())
}
