//! How a server's program gets into the sandbox: installed from a registry, or mounted from the host.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use regex::{Captures, Regex};
use serde_json::json;

use super::project::OwnCommand;
use super::{option_and_value, python};
use crate::contract::template::literal;
use crate::contract::{Packages, Versions};
use crate::host::cli::host_paths::{self, file_name};
use crate::host::suite::{NPM_MANIFEST, can_be_mounted};

/// The Node to bring if the system has no npm.
const NODE: &str = "22";

/// The suite's `image`, as the servers add to it.
#[derive(Default)]
pub struct Needs {
    pip: BTreeSet<String>,
    npm: BTreeSet<String>,
    pub project: Option<PathBuf>,
    pub mounts: BTreeSet<String>,
}

/// A command that fetches a package and runs it.
#[derive(Debug, PartialEq)]
struct Download {
    is_npm: bool,
    packages: Vec<String>,
    command: Vec<String>,
}

pub fn downloads(program: &str) -> bool {
    ["npx", "bunx", "uv", "uvx", "pipx", "docker"].contains(&file_name(program))
}

impl Download {
    /// Gives nothing for an option that proof does not know.
    fn of(command: &[String]) -> Option<Self> {
        let (is_npm, rest) = match (file_name(&command[0]), &command[1..]) {
            ("npx" | "bunx", rest) => (true, rest),
            ("uvx", rest) => (false, rest),
            ("uv", [tool, run, rest @ ..]) if tool == "tool" && run == "run" => (false, rest),
            ("pipx", [run, rest @ ..]) if run == "run" => (false, rest),
            _ => return None,
        };
        let (mut words, mut packages, mut has_own_package) = (rest.iter(), Vec::new(), false);
        let named = loop {
            let word = words.next()?;
            let (option, value) = option_and_value(word);
            match option {
                "-y" | "--yes" | "-q" | "--quiet" => {}
                "--package" | "--from" | "--spec" | "--with" => {
                    packages.push(value.or_else(|| words.next().map(String::as_str))?.to_owned());
                    has_own_package |= option != "--with";
                }
                _ if option.starts_with('-') => return None,
                _ => break word,
            }
        };
        let name = named.strip_prefix('@').map_or(&**named, |scoped| scoped.split_once('/').unwrap_or_default().1);
        let program = name.split(['@', '[', '=', '<', '>', '~', '!']).next()?;
        if !has_own_package {
            packages.push(if is_npm { named.clone() } else { named.trim_end_matches("@latest").replace('@', "==") });
        }
        // A path or a URL is not the same in the sandbox, and may hold a password.
        let is_from_registry = |package: &String| !package.contains(':') && !package.starts_with(['.', '/', '~']);
        let command = [program.to_owned()].into_iter().chain(words.cloned()).collect();
        packages.iter().all(is_from_registry).then_some(Self { is_npm, packages, command })
    }
}

impl Needs {
    /// The command to run instead, if it would download a package that can be installed beforehand.
    pub fn install(&mut self, command: &[String]) -> Option<Vec<String>> {
        let download = Download::of(command)?;
        if download.is_npm { &mut self.npm } else { &mut self.pip }.extend(download.packages);
        Some(download.command)
    }

    /// Brings what an author's own command needs.
    pub fn add(&mut self, own: &OwnCommand) {
        self.pip.extend(own.packages.iter().cloned());
        let Some(project) = &own.project else { return };
        self.mounts.extend(python::for_project(project).map(|folder| folder.display().to_string()));
        self.project = Some(project.clone());
    }

    /// The program's full path, if it is part of an installation of the user's own, which is then mounted.
    pub fn mount(&mut self, program: &str, folder: &Path, command: &[String]) -> Option<String> {
        let is_bare = !program.contains('/');
        let path = if is_bare { host_paths::on_own_path(program)? } else { folder.join(program) };
        let (path, installations) = host_paths::installations(&path)?;
        let is_in_virtualenv = installations[0].join("pyvenv.cfg").exists();
        let is_in_sandbox =
            if is_bare { host_paths::system_has(program) } else { host_paths::in_suite(&path).is_some() };
        if is_in_sandbox && !is_in_virtualenv && !python::is_needed(&path, folder, command) {
            return None;
        }
        let text = |path: PathBuf| path.display().to_string();
        let editable = python::editable_folders(&installations[0]).into_iter().filter(|folder| can_be_mounted(folder));
        self.mounts.extend(installations.into_iter().chain(editable).map(text));
        Some(text(path))
    }

    /// Gives each package the version that was installed.
    pub fn pin(&mut self, installed: &Packages) {
        let pinned =
            |packages: &BTreeSet<String>, pattern: &str, with_version: &dyn Fn(&Captures) -> Option<String>| {
                let pattern = Regex::new(pattern).expect("a valid regex");
                let pin = |package: &String| pattern.captures(package).and_then(|parts| with_version(&parts));
                packages.iter().map(|package| pin(package).unwrap_or_else(|| package.clone())).collect()
            };
        let only = |versions: &Versions, name: &str| versions.get(name).filter(|all| all.len() == 1)?.first().cloned();
        self.pip = pinned(&self.pip, r"^([\w.-]+)(\[[^\]]*\])?[^;@]*$", &|parts| {
            let version = only(&installed.python, &Packages::python_name(&parts[1]))?;
            Some(format!("{}{}=={version}", &parts[1], parts.get(2).map_or("", |extras| extras.as_str())))
        });
        self.npm = pinned(&self.npm, r"^(@?[^@]+)(@[^:]*)?$", &|parts| {
            Some(format!("{}@{}", &parts[1], only(&installed.npm, &parts[1])?))
        });
    }

    pub fn yaml(&self) -> String {
        let mut keys = String::new();
        let is_npm_project = self.project.as_ref().is_some_and(|folder| folder.join(NPM_MANIFEST).exists());
        if (is_npm_project || !self.npm.is_empty()) && !host_paths::system_has("npm") {
            keys += &format!("  node: \"{NODE}\"\n");
        }
        if let Some(project) = &self.project {
            keys += &format!("  project: {}\n", json!(literal(&from_here(project).display().to_string())));
        }
        for (key, values) in [("pip", &self.pip), ("npm", &self.npm), ("mounts", &self.mounts)] {
            if !values.is_empty() {
                keys += &format!("  {key}: {}\n", json!(values.iter().map(|value| literal(value)).collect::<Vec<_>>()));
            }
        }
        if !self.pip.is_empty() || !self.npm.is_empty() {
            let today = jiff::Timestamp::now().strftime("%F");
            keys += &format!("  # before: {today} # to keep their dependencies as they are on this day\n");
        }
        if keys.is_empty() { keys } else { format!("\n# What the servers need in the sandbox.\nimage:\n{keys}") }
    }
}

/// A relative path for a folder at, under or above this one, so that the suite works in another checkout.
fn from_here(folder: &Path) -> PathBuf {
    let here = std::env::current_dir().unwrap_or_default();
    match (folder.strip_prefix(&here), here.strip_prefix(folder)) {
        (Ok(within), _) => Path::new(".").join(within).components().collect(),
        (_, Ok(within)) => within.iter().map(|_| "..").collect(),
        _ => folder.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(text: &str) -> Vec<String> {
        text.split(' ').map(str::to_owned).collect()
    }

    #[test]
    fn finds_the_packages_and_the_program() {
        let expected = [
            ("npx -y @team/server-x@1.2 --root /a", true, "@team/server-x@1.2", "server-x --root /a"),
            ("/usr/bin/npx --package=tools serve -y", true, "tools", "serve -y"),
            ("uvx server-x@1.2", false, "server-x==1.2", "server-x"),
            ("uvx --with mcp<2 server-x[all]==1", false, "mcp<2 server-x[all]==1", "server-x"),
            ("pipx run --spec tools serve", false, "tools", "serve"),
        ];
        for (given, is_npm, packages, command) in expected {
            let wanted = Download { is_npm, packages: words(packages), command: words(command) };
            assert_eq!(Download::of(&words(given)), Some(wanted));
        }
        for unknown in ["uvx --python 3.9 x", "uvx --from git+https://me:pw@git.test/x x", "npx ./local", "npx -y"] {
            assert_eq!(Download::of(&words(unknown)), None);
        }
    }
}
