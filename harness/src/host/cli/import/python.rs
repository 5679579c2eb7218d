//! What a Python command needs of the host, beside its program.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use percent_encoding::percent_decode_str;
use regex::Regex;
use serde_json::Value;

use super::project;
use crate::host::cli::host_paths;
use crate::plumbing::programs;

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

fn site_packages(installation: &Path) -> Option<PathBuf> {
    entries(&installation.join("lib")).map(|folder| folder.join("site-packages")).find(|folder| folder.is_dir())
}

/// The working trees that an installation's editable packages point to.
pub fn editable_folders(installation: &Path) -> Vec<PathBuf> {
    let folder = |package: PathBuf| {
        let origin: Value = serde_json::from_slice(&fs::read(package.join("direct_url.json")).ok()?).ok()?;
        let path =
            origin["url"].as_str()?.strip_prefix("file://").filter(|_| origin["dir_info"]["editable"] == true)?;
        Some(PathBuf::from(&*percent_decode_str(path).decode_utf8_lossy())).filter(|path| path.is_dir())
    };
    site_packages(installation).iter().flat_map(|site| entries(site)).filter_map(folder).collect()
}

/// The first part of the module that a command runs, as in `-m MODULE` or `MODULE:app`.
fn module(words: &[String]) -> Option<&str> {
    let is_name = |name: &&str| !name.is_empty() && name.chars().all(|own| own.is_alphanumeric() || "._".contains(own));
    let named = words.windows(2).find_map(|pair| {
        if pair[0] == "-m" { Some(&*pair[1]) } else { pair[1].split_once(':').map(|(module, _)| module) }
            .filter(is_name)
    });
    named?.split('.').next()
}

/// The files of the module or package `name`, if it is in `folder`.
fn sources(folder: &Path, name: &str) -> Vec<PathBuf> {
    let files = entries(&folder.join(name)).chain([folder.join(format!("{name}.py"))]);
    files.filter(|path| path.extension().is_some_and(|ending| ending == "py") && path.is_file()).collect()
}

/// Whether the command finds its module only because it starts in `folder`.
pub fn imports_from(folder: &Path, words: &[String]) -> bool {
    (0..words.len()).filter_map(|start| module(&words[start..])).any(|name| !sources(folder, name).is_empty())
}

/// The minor version, from a real name such as `python3.12`.
fn version(python: &Path) -> Option<u32> {
    python.canonicalize().ok()?.file_name()?.to_str()?.strip_prefix("python3.")?.parse().ok()
}

fn system_version() -> Option<u32> {
    version(&host_paths::in_system("python3")?)
}

/// Whether the system's Python cannot stand in for `python`, such as one from pyenv: it is of another version, or
/// the command imports a package that was installed there.
pub fn is_needed(python: &Path, folder: &Path, words: &[String]) -> bool {
    let Some(own) = version(python) else { return false };
    let site = python.parent().map(programs::installation).and_then(site_packages).unwrap_or_default();
    let is_installed = |name: &String| {
        let is_editable = |path: PathBuf| path.to_string_lossy().contains(&format!("/{name}-"));
        site.join(name).is_dir() || !sources(&site, name).is_empty() || entries(&site).any(is_editable)
    };
    Some(own) != system_version() || imported(folder, words).iter().any(is_installed)
}

/// The modules that the command's own code imports, but for those that lie beside it.
fn imported(folder: &Path, words: &[String]) -> BTreeSet<String> {
    let import = Regex::new(r"(?m)^\s*(?:from|import) (\w+)").expect("a valid regex");
    let script = words.iter().find(|word| word.ends_with(".py")).map(|script| folder.join(script));
    let beside = script.as_ref().and_then(|script| script.parent()).unwrap_or(folder);
    let names_in = |file: &PathBuf| {
        let text = fs::read_to_string(file).unwrap_or_default();
        Vec::from_iter(import.captures_iter(&text).map(|found| found[1].to_owned()))
    };
    let mut waiting = script.as_ref().map_or_else(|| module(words).map(str::to_owned).into_iter().collect(), names_in);
    let mut seen = BTreeSet::new();
    while let Some(name) = waiting.pop() {
        if seen.insert(name.clone()) {
            waiting.extend(sources(beside, &name).iter().flat_map(names_in));
        }
    }
    seen.into_iter().filter(|name| sources(beside, name).is_empty()).collect()
}

/// The installation of the author's Python, if the system's is too old for the project.
pub fn for_project(folder: &Path) -> Option<PathBuf> {
    let manifest = project::manifest(folder, "pyproject.toml");
    let bound = Regex::new(r"[>=~]=\s*3\.(\d+)").expect("a valid regex");
    let least: u32 = bound.captures(manifest["project"]["requires-python"].as_str()?)?[1].parse().ok()?;
    let fits = |version: Option<u32>| version.is_some_and(|version| version >= least);
    let mut pythons = [folder.join(".venv/bin/python")].into_iter().chain(host_paths::on_own_path("python3"));
    let python = pythons.find(|python| fits(version(python))).filter(|_| !fits(system_version()))?;
    host_paths::folder_to_mount(&python.canonicalize().ok()?)
}
