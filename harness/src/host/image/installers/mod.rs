//! The scripts behind `image.pip`, `image.npm` and `image.node`, and the commands that run them in a guest.

use anyhow::Result;

use crate::contract::layout::{HOST_SETTINGS, SUBJECT};
use crate::contract::{DOWNLOADS, Environment, SetupCommand};
use crate::host::engine::ArchiveBuilder;
use crate::plumbing::digest;

const SCRIPTS: [(&str, &str); 5] = [
    ("install.sh", include_str!("install.sh")),
    ("install_python.py", include_str!("install_python.py")),
    ("bytecode.py", include_str!("bytecode.py")),
    ("fetch_node.py", include_str!("fetch_node.py")),
    ("name_programs.js", include_str!("name_programs.js")),
];

pub fn add_to(archive: &mut ArchiveBuilder, folder: &str) -> Result<()> {
    SCRIPTS.iter().try_for_each(|(name, text)| archive.add_bytes(format!("{folder}/{name}"), 0o644, text.as_bytes()))
}

pub fn digest() -> String {
    digest::of_bytes(SCRIPTS.map(|(_, text)| text).concat())
}

/// With `refresh`, what the registries said earlier is not taken on trust.
pub fn environment(refresh: bool) -> Environment {
    let variables = [("PROOF_DOWNLOADS", DOWNLOADS), ("PROOF_REFRESH", if refresh { "1" } else { "" })];
    variables.map(|(name, value)| (name.to_owned(), value.to_owned())).into()
}

fn command(key: &str, shown: String, job: &[&str], packages: &[String]) -> SetupCommand {
    let mut shell_arguments = vec![format!("{HOST_SETTINGS}/install.sh")];
    shell_arguments.extend(job.iter().map(ToString::to_string).chain(packages.iter().cloned()));
    SetupCommand { name: format!("`image.{key}`"), shown, shell_arguments }
}

/// Python's own tool makes it, so that `setup` finds the pip that it would have had from there.
pub fn virtualenv() -> SetupCommand {
    command("pip", format!("python3 -m venv {SUBJECT}"), &["venv"], &[])
}

pub fn pip(packages: &[String], before: &str) -> SetupCommand {
    install("pip", "uv pip install", time_limit("--exclude-newer", before), packages)
}

pub fn npm(packages: &[String], before: &str) -> SetupCommand {
    install("npm", "npm install --global", time_limit("--before", before), packages)
}

/// Given a bare day, uv would take its end in the local zone, and npm its start.
fn time_limit(flag: &str, day: &str) -> Option<String> {
    (!day.is_empty()).then(|| format!("{flag}={day}T23:59:59Z"))
}

fn install(key: &str, installer: &str, option: Option<String>, packages: &[String]) -> SetupCommand {
    let shown = [installer].into_iter().chain(option.iter().chain(packages).map(String::as_str));
    let job = [key].into_iter().chain(option.as_deref()).chain(["--"]);
    command(key, Vec::from_iter(shown).join(" "), &Vec::from_iter(job), packages)
}

pub fn node(version: &str) -> SetupCommand {
    let version = version.trim_start_matches('v');
    // Node's package has no npm in it, and each npm runs on only some versions of Node.
    let npm = match version.split('.').next().and_then(|major| major.parse().ok()) {
        Some(0..12) => "6",
        Some(12..18) => "8",
        _ => "10",
    };
    command("node", format!("fetch Node {version}"), &["node", version, npm], &[])
}
