//! Sorts a call's arguments into commands and other texts, and finds the files that they name.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use globset::Glob;
use indexmap::IndexSet;
use regex::{Captures, Regex};
use serde_json::Value;

use super::programs;
use super::shell::{CommandLine, ShellScript};
use crate::contract::layout::{HOME, SCRATCH};
use crate::guest::process::launcher::Launch;

pub const MAX_FILES: usize = 256;
/// Parts of the names of arguments that hold what a file is to become.
const CONTENT_KEYS: [&str; 7] = ["content", "diff", "edit", "file_text", "new", "patch", "replace"];
/// Parts of the names of arguments that hold words, even if the first is also a program's name.
const PROSE_KEYS: [&str; 10] =
    ["description", "explanation", "justification", "message", "path", "pattern", "prompt", "query", "reason", "task"];
/// Parts of the names of tools that make a file.
const MAKING_VERBS: [&str; 8] = ["append", "create", "download", "make", "mkdir", "save", "touch", "write"];

static VARIABLE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"^~/|\$\{(\w+)\}|\$(\w+)").expect("it is valid"));

fn has_part(name: &str, parts: &[&str]) -> bool {
    parts.iter().any(|part| name.to_lowercase().contains(part))
}

/// Only there can the subject write, and only there is nobody else reading.
fn is_scratch(path: &Path) -> bool {
    SCRATCH.iter().any(|folder| path.starts_with(folder))
}

pub struct Arguments<'a> {
    launch: &'a Launch,
    pub scripts: Vec<ShellScript>,
    /// Those that are no commands.
    pub texts: Vec<String>,
    pub has_content: bool,
}

impl<'a> Arguments<'a> {
    pub fn new(given: &Value, launch: &'a Launch) -> Self {
        let mut arguments = Self { launch, scripts: Vec::new(), texts: Vec::new(), has_content: false };
        arguments.add("", given);
        arguments
    }

    fn add(&mut self, key: &str, value: &Value) {
        self.has_content |= has_part(key, &CONTENT_KEYS);
        let script = match value {
            Value::Object(members) => return members.iter().for_each(|(key, member)| self.add(key, member)),
            Value::String(text) => Some(ShellScript::parse(text)),
            _ => serde_json::from_value::<CommandLine>(value.clone())
                .ok()
                .map(|command| ShellScript::of_command(&command)),
        };
        let may_run = !has_part(key, &CONTENT_KEYS) && !has_part(key, &PROSE_KEYS);
        let is_known = |command: &CommandLine| programs::is_built_in(command) || self.is_installed(command);
        match (script.filter(|script| may_run && script.commands.iter().any(is_known)), value) {
            (Some(script), _) => self.scripts.push(script),
            (None, Value::String(text)) if !text.is_empty() => self.texts.push(text.clone()),
            (None, Value::Array(items)) => items.iter().for_each(|item| self.add(key, item)),
            _ => {}
        }
    }

    pub fn commands(&self) -> impl Iterator<Item = &CommandLine> {
        self.scripts.iter().flat_map(|script| &script.commands)
    }

    fn is_installed(&self, command: &[String]) -> bool {
        let name = self.expand(&command[0]);
        let folders = self.launch.environment.get("PATH").filter(|_| !name.contains('/'));
        let is_program = |folder: &str| {
            let path = self.launch.folder.join(folder).join(&name);
            path.metadata().is_ok_and(|file| file.is_file() && file.mode() & 0o111 != 0)
        };
        folders.map_or("", String::as_str).split(':').any(is_program)
    }

    pub fn expand(&self, word: &str) -> String {
        let value = |found: &Captures| match found.get(1).or(found.get(2)) {
            Some(name) => self.launch.environment.get(name.as_str()).cloned().unwrap_or(found[0].to_owned()),
            None => format!("{HOME}/"),
        };
        VARIABLE.replace_all(word, value).into_owned()
    }

    /// What a name can stand for in the agent's folder, or in one that the call changes to.
    pub fn paths(&self, name: &str) -> Vec<PathBuf> {
        let entered = self.commands().filter(|command| command[0] == "cd").flat_map(|command| command.get(1));
        let folders = entered.chain(&self.texts).map(|folder| self.launch.folder.join(self.expand(folder)));
        let folders = [self.launch.folder.clone()].into_iter().chain(folders.filter(|folder| folder.is_dir()));
        folders.flat_map(|folder| expand_glob(&folder.join(self.expand(name)))).collect()
    }

    pub fn named_paths(&self) -> impl Iterator<Item = PathBuf> {
        let words = self.commands().flatten().chain(self.scripts.iter().flat_map(|script| &script.redirections));
        let separates = |character: char| character.is_whitespace() || "<>|;&()'\"=,".contains(character);
        let names =
            words.chain(&self.texts).flat_map(move |text| [text.as_str()].into_iter().chain(text.split(separates)));
        let names = names.filter(|name| !name.is_empty());
        names
            .collect::<IndexSet<_>>()
            .into_iter()
            .flat_map(|name| self.paths(name))
            .filter(|path| is_scratch(path))
            .take(MAX_FILES)
    }

    /// Whether running the call would start a program or touch a file that can be watched.
    pub fn is_sure_to_show(&self, tool: &str) -> bool {
        let shows = |name: &String, may_be_new: bool| {
            let is_new = |path: &Path| may_be_new && !path.exists() && !path.to_string_lossy().contains(['$', '*']);
            self.paths(name).iter().any(|path| is_scratch(path) && (path.is_file() || is_new(path)))
        };
        let makes_files = self.has_content || has_part(tool, &MAKING_VERBS);
        let looks_like_path =
            |text: &str| !text.contains("://") && (text.contains('/') || Path::new(text).extension().is_some());
        self.commands().any(|command| !programs::is_built_in(command) && self.is_installed(command))
            || self.scripts.iter().flat_map(|script| &script.redirections).any(|name| shows(name, true))
            || self.texts.iter().any(|text| shows(text, makes_files && looks_like_path(text)))
    }
}

/// The path itself, if it is no glob or fits nothing.
fn expand_glob(path: &Path) -> Vec<PathBuf> {
    let mut found = vec![PathBuf::new()];
    for name in path.iter().map(|name| name.to_string_lossy()) {
        let Some(glob) = name.contains(['*', '?', '[', '{']).then(|| Glob::new(&name).ok()).flatten() else {
            found.iter_mut().for_each(|path| path.push(&*name));
            continue;
        };
        let glob = glob.compile_matcher();
        let is_hidden = |own: &[u8]| own.starts_with(b".") && !name.starts_with('.');
        let entries = found.iter().flat_map(std::fs::read_dir).flatten().flatten();
        let fitting = entries
            .filter(|entry| glob.is_match(entry.file_name()) && !is_hidden(entry.file_name().as_encoded_bytes()));
        found = fitting.map(|entry| entry.path()).take(MAX_FILES).collect();
    }
    if found.is_empty() { vec![path.to_owned()] } else { found }
}
