//! Turns the servers of an agent's own configuration into a suite's, without any secret value.

mod file;
mod keys;
mod masking;
mod programs;
mod project;
mod python;
mod server;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use indexmap::IndexMap;
use regex::Regex;
use serde_json::{Value, json};

use super::host_paths;
use crate::contract::Packages;
use crate::contract::layout::{SANDBOX, SUITE};
use crate::contract::template::literal;
use crate::host::suite::can_be_mounted;
use masking::{Masking, Origin, as_name};
use programs::Needs;
pub use server::Server;

/// What a client fills in: `${NAME}`, `${input:NAME}`, `{env:NAME}`, `{file:PATH}`, or `$NAME` as a whole value.
const CLIENT_VARIABLE: &str = r"\$\{[^}]+\}|\{(env|file):[^}]+\}|(^|=)\$\w+$";

pub struct Imported {
    /// The suite's `servers`, and the `services`, `image` and `secrets` that they need.
    pub yaml: String,
    pub remarks: Vec<String>,
    needs: Needs,
}

impl Imported {
    /// Writes the versions that were installed into `yaml`.
    pub fn pin(&mut self, installed: &Packages) {
        let loose = self.needs.yaml();
        self.needs.pin(installed);
        self.yaml = self.yaml.replacen(&loose, &self.needs.yaml(), 1);
    }
}

/// Where a server that speaks HTTP listens.
pub struct Endpoint {
    pub url: String,
    pub port: u16,
}

struct Importer {
    masking: Masking,
    client_variable: Regex,
    needs: Needs,
    remarks: Vec<String>,
}

fn listed(names: &[String]) -> String {
    names.iter().map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ")
}

pub fn servers(path: &Path) -> Result<Imported> {
    from_config(file::parse(path)?).with_context(|| format!("cannot take servers from {}", path.display()))
}

fn from_config(config: Value) -> Result<Imported> {
    let file = file::split(config);
    ensure!(
        !file.servers.is_empty(),
        "it has no server under `mcpServers`, `mcp_servers`, `servers` or `mcp`\n\
         help: a file is read as TOML if its name ends in .toml, as JSON with comments if in .json or .jsonc, and \
         otherwise as YAML"
    );
    let mut importer = Importer::new(Origin::File)?;
    let mut yaml = "\nservers:\n".to_owned();
    let mut names = BTreeSet::new();
    for (name, declared) in file.servers {
        let mut name = as_name(&name, '-');
        while !names.insert(name.clone()) {
            name.push('_');
        }
        yaml += &importer.server(&name, &Server::read(declared));
    }
    if !file.others.is_empty() {
        importer.remarks.push(format!(
            "took only the servers, and left out {}; if one of these hides servers or tools, do so in the suite too",
            listed(&file.others)
        ));
    }
    Ok(importer.finish(yaml))
}

/// The command without `uv run` and its options, or the like.
pub fn without_launcher(command: &[String]) -> Vec<String> {
    command.first().and_then(|_| project::recognise(command)).map_or_else(|| command.to_vec(), |own| own.words)
}

/// A server from the command line. With an endpoint, its command becomes a service.
pub fn from_command_line(name: &str, mut server: Server, endpoint: Option<Endpoint>) -> Result<Imported> {
    let mut importer = Importer::new(Origin::CommandLine)?;
    let mut folder = PathBuf::from(".");
    if let Some(own) = project::recognise(&server.command) {
        importer.needs.add(&own);
        server.is_installed = own.project.is_some() || !own.packages.is_empty();
        server.command = own.words;
        folder.push(own.folder);
    }
    // In the sandbox it starts in the agent's folder.
    if python::imports_from(&folder, &server.command) {
        let folder = importer.relocated(name, &folder, "./".to_owned());
        server.environment.entry("PYTHONPATH".to_owned()).or_insert(folder.trim_end_matches('/').to_owned());
    }
    server.folder = Some(folder.display().to_string());
    let program = importer.server(name, &server);
    let yaml = match endpoint {
        None => format!("\nservers:\n{program}"),
        Some(Endpoint { url, port }) => {
            let url = json!(importer.masking.setting(name, "url", &url));
            let service = format!("\nservices:\n{program}    ready: {{ port: {port} }}\n");
            format!("{service}\nservers:\n  {}:\n    url: {url}\n", json!(name))
        }
    };
    Ok(importer.finish(yaml))
}

impl Importer {
    fn new(origin: Origin) -> Result<Self> {
        Ok(Self {
            masking: Masking::new(origin)?,
            client_variable: Regex::new(CLIENT_VARIABLE)?,
            needs: Needs::default(),
            remarks: Vec::new(),
        })
    }

    /// Adds what the servers in `yaml` need.
    fn finish(self, mut yaml: String) -> Imported {
        yaml += &self.needs.yaml();
        let Self { masking: Masking { secrets, .. }, mut remarks, needs, .. } = self;
        if !secrets.is_empty() {
            yaml += "\n# Each gets a random value in every run, and proof watches where it goes. Put back any that is no secret.\nsecrets:\n";
            yaml.extend(secrets.iter().map(|name| format!("  {name}: {{ may_reach: [server-env, server-calls] }}\n")));
            let names = Vec::from_iter(secrets).join(", ");
            remarks.push(format!("left out the values of {names}, which look like keys; the server gets planted ones"));
        }
        Imported { yaml, remarks, needs }
    }

    fn remark(&mut self, server: &str, remark: &str) {
        self.remarks.push(format!("{server}: {remark}"));
    }

    fn server(&mut self, name: &str, server: &Server) -> String {
        let mut fields: Vec<(&str, Value)> = Vec::new();
        if let Some(url) = &server.url {
            fields.push(("url", self.masking.url(url).into()));
        }
        if !server.command.is_empty() {
            fields.push(("command", self.command(name, server).into()));
        }
        for (key, settings) in [("env", &server.environment), ("headers", &server.headers)] {
            if !settings.is_empty() {
                fields.push((key, self.settings(name, settings)));
            }
        }
        fields.extend(server.included.iter().map(|tools| ("tools", tools.iter().map(|tool| literal(tool)).collect())));
        if !server.excluded.is_empty() {
            let hidden = listed(&server.excluded);
            self.remark(name, &format!("a suite cannot exclude {hidden}; list the other tools under `tools`"));
        }
        if !server.left_out.is_empty() {
            self.remark(name, &format!("left out {}, for which a suite has no place", listed(&server.left_out)));
        }
        let obstacle = match server.url {
            _ if server.is_off => Some("it is turned off"),
            Some(_) => Some("the sandbox cannot reach its URL; start it under `services`, and give its loopback `url`"),
            None if server.command.is_empty() => Some("it has neither a command nor a URL"),
            None => None,
        };
        self.remarks.extend(obstacle.map(|obstacle| format!("{name} is commented out, as {obstacle}")));
        let lines = [format!("{}:", json!(name))]
            .into_iter()
            .chain(fields.iter().map(|(key, value)| format!("  {key}: {value}")));
        lines.map(|line| format!("  {}{line}\n", if obstacle.is_some() { "# " } else { "" })).collect()
    }

    fn settings(&mut self, name: &str, settings: &IndexMap<String, String>) -> Value {
        let masked = |(key, value): (&String, &String)| {
            let value = with_editor_folders(value);
            let is_host_path = value.contains('/') && !is_in_sandbox(&value);
            let moved = Some(Path::new(&value)).filter(|_| is_host_path).and_then(host_paths::in_suite);
            (key.clone(), self.masking.setting(name, key, &moved.unwrap_or(value)))
        };
        settings.iter().map(masked).collect()
    }

    /// A word of a command, with the sandbox's path in place of one into this folder.
    fn relocated(&mut self, name: &str, folder: &Path, word: String) -> String {
        let path = folder.join(&word);
        let is_path = word.contains('/') || word.contains('.') && path.is_file();
        if !is_path || is_in_sandbox(&word) {
            return word;
        }
        if let Some(moved) = host_paths::in_suite(&path) {
            return moved;
        }
        let project = self.needs.project.iter().map(|folder| folder.display().to_string());
        if let Some(moved) = host_paths::in_mount(&path, &Vec::from_iter(project)) {
            return moved;
        }
        let Some(mount) = host_paths::folder_to_mount(&path).filter(|mount| can_be_mounted(mount)) else { return word };
        if self.masking.origin == Origin::File {
            self.remark(name, &format!("the sandbox lacks {word}; add {} to `image.mounts`", mount.display()));
            return word;
        }
        let mount = mount.display().to_string();
        let mounted = host_paths::in_mount(&path, std::slice::from_ref(&mount));
        self.needs.mounts.insert(mount);
        mounted.unwrap_or(word)
    }

    fn command(&mut self, name: &str, server: &Server) -> Vec<String> {
        let folder = PathBuf::from(with_editor_folders(server.folder.as_deref().unwrap_or_default()));
        let folder = folder.strip_prefix(SUITE).unwrap_or(&folder);
        let mut words: Vec<String> = server.command.iter().map(|word| with_editor_folders(word)).collect();
        // A server that is commented out needs nothing.
        let needs = if server.is_off { &mut Needs::default() } else { &mut self.needs };
        let mut is_provided = true;
        if server.is_installed {
            is_provided = !words[0].contains('/');
        } else if let Some(installed) = needs.install(&words) {
            words = installed;
        } else if programs::downloads(&words[0]) {
            let remedy = "install the server with `image.pip`, `image.npm` or `image.setup`, and name its program";
            self.remark(name, &format!("`{}` downloads, which the sandbox forbids; {remedy}", words[0]));
        } else if let Some(mounted) = needs.mount(&on_host(&words[0]), folder, &words) {
            words[0] = mounted;
        } else {
            is_provided = false;
        }
        for word in words.iter_mut().skip(is_provided.into()) {
            *word = self.relocated(name, folder, word.clone());
        }
        if server.folder.is_some() && self.masking.origin == Origin::File {
            self.remark(name, "a server starts in the agent's folder, so `cwd` was left out");
        }
        let mut command = vec![literal(&words[0])];
        for (before, word) in words.iter().zip(&words[1..]) {
            command.push(self.masking.argument(name, before, word));
            if self.masking.origin == Origin::File && word.contains("://") && command.last() != Some(&literal(word)) {
                self.remark(name, "left out the parts of a URL in its command that may be secret");
            }
        }
        if command.iter().any(|word| self.client_variable.is_match(word)) {
            self.remark(name, "its command has a variable that the client would fill in; put the value in its place");
        }
        command
    }
}

/// Splits `--option=value`. Any other word has no value.
fn option_and_value(word: &str) -> (&str, Option<&str>) {
    word.split_once('=').map_or((word, None), |(option, value)| (option, Some(value)))
}

fn is_in_sandbox(path: &str) -> bool {
    [SUITE, SANDBOX].iter().any(|folder| Path::new(path).starts_with(folder))
}

/// Fills in the folders that VS Code and Cursor name. The workspace is taken to be this folder.
fn with_editor_folders(text: &str) -> String {
    let home = std::env::home_dir().unwrap_or_default().display().to_string();
    let values = [
        ("${workspaceFolder}", SUITE),
        ("${workspaceRoot}", SUITE),
        ("${userHome}", &home),
        ("${pathSeparator}", "/"),
        ("${/}", "/"),
    ];
    values.iter().fold(text.to_owned(), |text, (variable, value)| text.replace(variable, value))
}

/// Undoes `with_editor_folders` for a path into the workspace.
fn on_host(word: &str) -> String {
    let within = Path::new(word).strip_prefix(SUITE).ok();
    within
        .and_then(|within| std::path::absolute(within).ok())
        .map_or(word.to_owned(), |path| path.display().to_string())
}
