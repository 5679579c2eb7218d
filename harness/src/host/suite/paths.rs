//! Checks the host paths under `image` before anything is built.

use std::path::{Component, Path, PathBuf};

use super::image::Image;
use super::node::Node;
use super::source::Mistake;
use crate::contract::layout;

/// A mount may lie in `/tmp`, but cannot take its place.
const SANDBOX_OWN: [&str; 7] =
    [layout::SUITE, layout::SUBJECT, layout::PROOF, layout::SANDBOX, "/proc", "/dev", "/sys"];

/// A folder with one of these files is a project.
pub const PYTHON_MANIFESTS: [&str; 3] = ["pyproject.toml", "setup.py", "requirements.txt"];
pub const NPM_MANIFEST: &str = "package.json";

pub fn can_be_mounted(folder: &Path) -> bool {
    let collides = |own: &&str| folder.starts_with(own) || Path::new(own).starts_with(folder);
    folder != Path::new("/tmp") && !SANDBOX_OWN.iter().any(collides)
}

/// The absolute path of what a user has named from `folder`, or why there is none. A mount is shown at this path.
pub fn host_path(path: &str, folder: &Path) -> Result<PathBuf, String> {
    let in_home = Path::new(path).strip_prefix("~").ok().zip(std::env::home_dir()).map(|(rest, home)| home.join(rest));
    let path = in_home.unwrap_or_else(|| folder.join(path));
    let real = Path::new(".").join(&path).canonicalize();
    let real = real.map_err(|error| format!("cannot find {}: {error}", path.display()))?;
    let is_tidy = path.is_absolute() && !path.components().any(|part| part == Component::ParentDir);
    Ok(if is_tidy { path.components().collect() } else { real })
}

/// A project outside the suite's folder is mounted.
pub fn resolve_project(image: &mut Image, root: &Node, suite: &Path) -> Result<(), Mistake> {
    let Some(written) = &image.project else { return Ok(()) };
    let at = root.find(&["image", "project"]);
    let path = host_path(written, &at.source.path.with_file_name("")).map_err(|problem| at.mistake(problem))?;
    let path = path.canonicalize().unwrap_or(path);
    let shown = path.display().to_string();
    if !PYTHON_MANIFESTS.iter().chain([&NPM_MANIFEST]).any(|name| path.join(name).is_file()) {
        let help = format!("a project is a folder with {} or {NPM_MANIFEST}", PYTHON_MANIFESTS.join(", "));
        return Err(at.mistake(format!("{shown} is not a project")).help(help));
    }
    if !path.starts_with(suite) && !image.mounts.contains(&shown) {
        if !can_be_mounted(&path) {
            return Err(at
                .mistake(format!("{shown} cannot be mounted"))
                .help("keep the suite in the project's folder"));
        }
        image.mounts.push(shown.clone());
    }
    image.project = Some(shown);
    Ok(())
}

pub fn resolve(image: &mut Image, root: &Node) -> Result<(), Mistake> {
    let folder = root.at.source.folder();
    // A path is relative to the file that holds it, which may be one that the suite extends.
    let existing = |key: &[&str], path: &str| {
        let at = root.find(&[&["image"], key].concat());
        host_path(path, &at.source.path.with_file_name("")).map_err(|problem| at.mistake(problem))
    };
    let text = |path: PathBuf| path.display().to_string();

    for (index, input) in image.inputs.iter().enumerate() {
        let at = root.find(&["image", "inputs", &index.to_string()]);
        if !Path::new(input).components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir)) {
            return Err(at.mistake("an input is a path inside the suite's folder"));
        }
        folder.join(input).metadata().map_err(|error| at.mistake(format!("cannot find the input {input}: {error}")))?;
    }
    for (index, mount) in image.mounts.iter_mut().enumerate() {
        let index = index.to_string();
        let path = existing(&["mounts", &index], mount)?;
        if !path.is_dir() || !can_be_mounted(&path) {
            let mistake = root.mistake(&["image", "mounts", &index], format!("{} cannot be mounted", path.display()));
            return Err(
                mistake.help(format!("a mount is a folder other than /tmp, and clear of {}", SANDBOX_OWN.join(", ")))
            );
        }
        *mount = text(path);
    }
    for (key, path) in [("dockerfile", &mut image.dockerfile), ("context", &mut image.context)] {
        *path = path.as_ref().map(|path| existing(&[key], path).map(text)).transpose()?;
    }
    for (name, source) in &mut image.sources {
        if !crate::contract::is_scenario_name(name) {
            return Err(root.mistake(
                &["image", "sources", name],
                "a source's name can have only letters, digits, `-`, `_` and `.`",
            ));
        }
        // If it is not there, it is a URL, or a path from the command line.
        if let Ok(path) = existing(&["sources", name], &source.repo) {
            source.repo = text(path);
        }
    }
    Ok(())
}
