//! Turns the servers of an agent's own configuration into a suite's, without any secret value.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use regex::Regex;
use serde_json::{Value, json};

use super::host_paths;
use crate::contract::template::literal;
use crate::host::suite::read_as_json;
use crate::plumbing::redact;

const SECRET_NAME: &str =
    r"(?i)key|token|secret|pass|pwd|auth|credential|cookie|session|bearer|dsn|(^|_)pat($|_)|^-+(header|H)$";
/// A long run of letters and digits, or a word that vendors' keys begin with.
const SECRET_VALUE: &str = r"[A-Za-z0-9+]*[0-9][A-Za-z0-9+]{15,}|[A-Za-z0-9+]{15,}[0-9]|\b(sk|pk|gh[pousr]|xox[a-z]|glpat|hf)[-_]|(?i:bearer |password=|token=|key=|secret=)";
/// The only environment values that are kept: a number, a switch, a log level or a path.
const HARMLESS_VALUE: &str =
    r"(?i)^(\d{1,5}|true|false|yes|no|on|off|debug|info|warn(ing)?|error|(\.{0,2}|~)/[\w./ -]*)?$";

pub struct Imported {
    pub yaml: String,
    pub remarks: Vec<String>,
}

struct Importer {
    secret_name: Regex,
    secret_value: Regex,
    harmless_value: Regex,
    secrets: BTreeSet<String>,
    remarks: Vec<String>,
}

fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

fn as_name(name: &str, filler: char) -> String {
    name.chars()
        .map(|character| if character.is_ascii_alphanumeric() || character == '_' { character } else { filler })
        .collect()
}

pub fn servers(path: &Path) -> Result<Imported> {
    // A mistake would be shown with its line, which can hold a secret.
    let config = read_as_json(path).map_err(|mistake| {
        anyhow::anyhow!(
            "{}{}",
            mistake.at.map(|at| format!("{}: ", at.location())).unwrap_or_default(),
            mistake.message
        )
    })?;
    let servers = ["mcpServers", "mcp_servers", "servers"]
        .iter()
        .find_map(|key| config[key].as_object())
        .filter(|servers| !servers.is_empty());
    let servers =
        servers.with_context(|| format!("{} has no server under `mcpServers` or `mcp_servers`", path.display()))?;
    let mut importer = Importer {
        secret_name: Regex::new(SECRET_NAME)?,
        secret_value: Regex::new(SECRET_VALUE)?,
        harmless_value: Regex::new(HARMLESS_VALUE)?,
        secrets: BTreeSet::new(),
        remarks: Vec::new(),
    };
    let mut yaml = "\nservers:\n".to_owned();
    let mut names = BTreeSet::new();
    for (name, server) in servers {
        let mut name = as_name(name, '-');
        while !names.insert(name.clone()) {
            name.push('_');
        }
        yaml += &importer.server(&name, server);
    }
    if !importer.secrets.is_empty() {
        yaml += "\n# Each gets a random value in every run, and proof watches where it goes.\nsecrets:\n";
        yaml.extend(
            importer.secrets.iter().map(|name| format!("  {name}: {{ may_reach: [server-env, server-calls] }}\n")),
        );
        importer.remarks.push(format!(
            "left out the values of {}; put back any that is no secret",
            Vec::from_iter(importer.secrets).join(", ")
        ));
    }
    Ok(Imported { yaml, remarks: importer.remarks })
}

impl Importer {
    fn secret(&mut self, name: &str) -> String {
        let name =
            as_name(name.trim_start_matches(|character: char| !character.is_ascii_alphabetic()), '_').to_uppercase();
        // A secret is also a variable of the agent's, so it must not take the place of PATH or the like.
        let name = if self.secret_name.is_match(&name) { name } else { format!("SECRET_{name}") };
        self.secrets.insert(name.clone());
        format!("{{{{ secrets.{name} }}}}")
    }

    fn server(&mut self, name: &str, server: &Value) -> String {
        let mut fields = Vec::new();
        let url = server["url"].as_str().or(server["serverUrl"].as_str());
        match url {
            Some(url) => fields.push(("url", literal(&self.url(url)).into())),
            None => fields.push(("command", self.command(name, server).into())),
        }
        let settings = if url.is_some() { "headers" } else { "env" };
        if let Some(settings_given) = server[settings].as_object().filter(|given| !given.is_empty()) {
            fields.push((
                settings,
                settings_given
                    .iter()
                    .map(|(key, value)| (key.clone(), self.setting(name, key, &text(value))))
                    .collect(),
            ));
        }
        fields.extend(
            [&server["tools"], &server["tools"]["include"]]
                .into_iter()
                .find(|filter| filter.is_array())
                .map(|filter| ("tools", filter.clone())),
        );
        if server["tools"].get("exclude").is_some() {
            self.remarks.push(format!("{name}: a suite's `tools` lists what to include, so `exclude` was left out"));
        }
        let obstacle = match url {
            _ if server["disabled"] == true || server["enabled"] == false => Some("it is turned off"),
            Some(_) => Some("the sandbox cannot reach its URL; start it under `services`, and give its loopback `url`"),
            None => None,
        };
        self.remarks.extend(obstacle.map(|obstacle| format!("{name} is commented out, as {obstacle}")));
        let lines = [format!("{}:", json!(name))]
            .into_iter()
            .chain(fields.iter().map(|(key, value): &(&str, Value)| format!("  {key}: {value}")));
        lines.map(|line| format!("  {}{line}\n", if obstacle.is_some() { "# " } else { "" })).collect()
    }

    fn url(&self, url: &str) -> String {
        let url = redact::urls(url);
        let parts = url.split(['?', '#']).next().unwrap_or_default().split('/');
        parts.map(|part| if self.secret_value.is_match(part) { "..." } else { part }).collect::<Vec<_>>().join("/")
    }

    fn setting(&mut self, server: &str, key: &str, value: &str) -> String {
        match value.strip_prefix("Bearer ") {
            Some(_) => format!("Bearer {}", self.secret(&format!("{server}_TOKEN"))),
            None if self.secret_name.is_match(key)
                || self.secret_value.is_match(value)
                || !self.harmless_value.is_match(value) =>
            {
                self.secret(key)
            }
            None => literal(value),
        }
    }

    /// A word of a command, with the sandbox's path in place of one into this folder.
    fn relocated(&mut self, name: &str, folder: &Path, word: String) -> String {
        let path = folder.join(&word);
        let is_path = word.contains('/') || word.contains('.') && path.is_file();
        if !is_path {
            return word;
        }
        host_paths::in_suite(&path).unwrap_or_else(|| {
            let advice =
                |mount: PathBuf| format!("{name}: the sandbox lacks {word}; add {} to `image.mounts`", mount.display());
            self.remarks.extend(host_paths::folder_to_mount(&path).map(advice));
            word
        })
    }

    fn command(&mut self, name: &str, server: &Value) -> Vec<String> {
        let words: Vec<String> =
            [&server["command"]].into_iter().chain(server["args"].as_array().into_iter().flatten()).map(text).collect();
        let folder = Path::new(server["cwd"].as_str().unwrap_or_default());
        let words: Vec<String> = words.into_iter().map(|word| self.relocated(name, folder, word)).collect();
        if server["cwd"].is_string() {
            self.remarks.push(format!("{name}: a server starts in the agent's folder, so `cwd` was left out"));
        }
        if ["npx", "uvx", "pipx", "bunx", "docker"].contains(&words[0].as_str()) {
            self.remarks.push(format!("{name}: `{}` downloads, which the sandbox forbids; install the server with `image.setup`, and name its program", words[0]));
        }
        let mut command = vec![literal(&words[0])];
        for (before, word) in words.iter().zip(&words[1..]) {
            let follows_flag = before.starts_with('-')
                && !before.contains('=')
                && self.secret_name.is_match(before)
                && !word.starts_with("--");
            command.push(
                match word
                    .split_once('=')
                    .filter(|(key, _)| self.secret_name.is_match(key) && !key.contains([':', ' ']))
                {
                    _ if follows_flag => self.secret(&format!("{name}_{}", before.trim_start_matches('-'))),
                    Some((key, _)) => {
                        format!("{}={}", literal(key), self.secret(&format!("{name}_{}", key.trim_start_matches('-'))))
                    }
                    None if word.contains("://") => literal(&self.url(word)),
                    None if self.secret_value.is_match(word) && !word.starts_with(['/', '.']) => {
                        self.secret(&format!("{name}_ARGUMENT"))
                    }
                    None => literal(word),
                },
            );
        }
        command
    }
}
