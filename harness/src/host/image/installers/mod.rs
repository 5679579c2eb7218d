//! The scripts behind `image.pip`, `image.npm`, `image.node` and `image.project`, and the commands that run them in a guest.

use anyhow::Result;

use super::project::Project;
use crate::contract::layout::{HOST_SETTINGS, SUBJECT};
use crate::contract::{DOWNLOADS, Environment, SetupCommand};
use crate::host::engine::ArchiveBuilder;
use crate::host::suite::image::Image;
use crate::plumbing::digest;

const SCRIPTS: [(&str, &str); 7] = [
    ("install.sh", include_str!("install.sh")),
    ("install_python.py", include_str!("install_python.py")),
    ("python_project.py", include_str!("python_project.py")),
    ("move_modules.js", include_str!("move_modules.js")),
    ("bytecode.py", include_str!("bytecode.py")),
    ("fetch_node.py", include_str!("fetch_node.py")),
    ("name_programs.js", include_str!("name_programs.js")),
];

/// An installer's words for `image.before` and `image.scripts: false`.
struct Flags {
    before: &'static str,
    no_scripts: &'static str,
}

const PYTHON_FLAGS: Flags = Flags { before: "--exclude-newer", no_scripts: "--only-binary=:all:" };
const NPM_FLAGS: Flags = Flags { before: "--before", no_scripts: "--ignore-scripts=true" };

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

fn command(key: &str, shown: String, job: &[&str], rest: &[String]) -> SetupCommand {
    let mut shell_arguments = vec![format!("{HOST_SETTINGS}/install.sh")];
    shell_arguments.extend(job.iter().map(ToString::to_string).chain(rest.iter().cloned()));
    SetupCommand { name: format!("`image.{key}`"), shown, shell_arguments }
}

/// Python's own tool makes it, so that `setup` finds the pip that it would have had from there.
pub fn virtualenv(installation: Option<&String>) -> SetupCommand {
    let python = installation.map_or("python3".to_owned(), |folder| format!("{folder}/bin/python3"));
    let making = command("pip", format!("{python} -m venv {SUBJECT}"), &["venv", &python], &[]);
    SetupCommand { name: "the virtualenv for `image.pip` or `image.project`".to_owned(), ..making }
}

pub fn pip(image: &Image) -> SetupCommand {
    let options = options(image, PYTHON_FLAGS);
    let arguments = [&options[..], &["--".to_owned()], &image.pip].concat();
    command("pip", shown("uv pip install", &options, &image.pip), &["pip"], &arguments)
}

pub fn npm(image: &Image) -> SetupCommand {
    let options = options(image, NPM_FLAGS);
    command("npm", shown("npm install", &options, &image.npm), &["npm", &options.join(" ")], &image.npm)
}

pub fn project(image: &Image, project: &Project) -> SetupCommand {
    let tree = project.in_sandbox.display().to_string();
    let kinds = [(project.is_python, PYTHON_FLAGS), (project.is_npm, NPM_FLAGS)];
    let options =
        kinds.map(|(is_of_kind, flags)| if is_of_kind { options(image, flags).join(" ") } else { "-".into() });
    command("project", format!("install the dependencies of {tree}"), &["project", &tree], &options)
}

/// Given a bare day, uv would take its end in the local zone, and npm its start.
fn options(image: &Image, flags: Flags) -> Vec<String> {
    let before = (!image.before.is_empty()).then(|| format!("{}={}T23:59:59Z", flags.before, image.before));
    before.into_iter().chain((image.scripts == Some(false)).then(|| flags.no_scripts.to_owned())).collect()
}

fn shown(installer: &str, options: &[String], packages: &[String]) -> String {
    [&[installer.to_owned()], options, packages].concat().join(" ")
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
