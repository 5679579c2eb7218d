//! Finds the folders that a server's command and environment name, and points the server at copies of them.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde_json::{Map, Value, json};
use walkdir::WalkDir;

use super::folder::{COPY, Folder};
use crate::contract::layout::{HOME, SANDBOX, SCRATCH, SUITE, SYSTEM, WORK};
use crate::contract::sandbox_path;
use crate::contract::template::literal;
use crate::host::suite::can_be_mounted;

/// Each start copies the folder anew.
const MAX_FILES: usize = 20_000;
const MAX_BYTES: u64 = 200 << 20;
/// Files that are put into every folder, so that a tool has something to read.
const SAMPLES: [(&str, &str); 3] =
    [("sample.txt", "Three jars of quince jelly.\n"), ("sample.md", "# Pantry\n"), ("sample.json", "{\"jars\": 3}\n")];
/// After these, a folder is the program and not its data.
const PROGRAM_WORDS: [&str; 9] =
    ["-m", "-C", "--directory", "--project", "--prefix", "node", "python", "python3", "tsx"];
const PROGRAM_VARIABLES: [&str; 6] = ["PATH", "PYTHONPATH", "NODE_PATH", "VIRTUAL_ENV", "HOME", "TMPDIR"];

/// Gives each folder a place in the sandbox for its copy.
pub struct FolderFinder<'a> {
    suite_folder: &'a Path,
    /// The suite's `agent.files`, with the samples.
    pub files: Map<String, Value>,
    /// By the word that named each.
    folders: Vec<(String, Folder)>,
}

impl<'a> FolderFinder<'a> {
    pub fn new(files: &Value, suite_folder: &'a Path) -> Self {
        Self { suite_folder, files: files.as_object().cloned().unwrap_or_default(), folders: Vec::new() }
    }

    /// The host's folders that the copies are made from, but for those that are there `already`.
    pub fn mounts(&self, already: &Value) -> Vec<Value> {
        let sources = self.folders.iter().filter_map(|(_, folder)| folder.source.as_deref());
        let outside =
            sources.filter(|source| !Path::new(source).starts_with(SUITE)).map(|source| json!(literal(source)));
        outside.filter(|source| !already.as_array().is_some_and(|all| all.contains(source))).collect()
    }

    /// Points a program's `command` and `env` at copies of the folders that they name.
    pub fn take_folders(&mut self, program: &mut Value, is_service: bool) -> Result<Vec<Folder>> {
        let (mut taken, mut before) = (Vec::new(), None::<String>);
        for word in program.get_mut("command").and_then(Value::as_array_mut).into_iter().flatten() {
            let text = word.as_str().unwrap_or_default().to_owned();
            let (flag, value) = text
                .split_once('=')
                .filter(|_| text.starts_with('-'))
                .map_or((None, &*text), |(flag, value)| (Some(flag), value));
            let is_data = flag
                .or(before.as_deref())
                .is_some_and(|before| !PROGRAM_WORDS.contains(&before.rsplit('/').next().unwrap_or(before)));
            if is_data && let Some(folder) = self.folder_named(value)? {
                *word = flag.map_or(folder.path.clone(), |flag| format!("{flag}={}", folder.path)).into();
                taken.push(folder);
            }
            before = Some(text);
        }
        for (name, value) in program.get_mut("env").and_then(Value::as_object_mut).into_iter().flatten() {
            let text = value.as_str().filter(|_| !PROGRAM_VARIABLES.contains(&&**name)).unwrap_or_default();
            if let Some(folder) = self.folder_named(text)? {
                *value = folder.path.as_str().into();
                taken.push(folder);
            }
        }
        // A service starts before any step, so it makes the copies itself.
        if let Some(command) = program.get_mut("command").and_then(Value::as_array_mut).filter(|_| is_service) {
            for folder in &mut taken {
                let source = folder.source.take().unwrap_or_default();
                let script = format!("mkdir -p \"$1\" && {{ [ -z \"$0\" ] || {COPY}; }} && shift && exec \"$@\"");
                command.splice(..0, ["sh", "-c", &script, &literal(&source), &folder.path].map(Value::from));
            }
        }
        Ok(taken)
    }

    fn folder_named(&mut self, word: &str) -> Result<Option<Folder>> {
        if let Some((_, known)) = self.folders.iter().find(|(own, _)| own == word) {
            return Ok(Some(known.clone()));
        }
        let Some(mut folder) = self.of_agent_files(word).map(Ok).or_else(|| self.of_host(word)).transpose()? else {
            return Ok(None);
        };
        for (name, text) in SAMPLES {
            if !folder.files.iter().any(|own| own == name) {
                self.files.insert(format!("{}/{name}", folder.path), text.into());
                folder.files.push(name.to_owned());
            }
        }
        self.folders.push((word.to_owned(), folder.clone()));
        Ok(Some(folder))
    }

    fn of_agent_files(&self, word: &str) -> Option<Folder> {
        let resolved = |path: &str| -> PathBuf {
            sandbox_path(&path.replace("{{ work }}", WORK).replace("{{ home }}", HOME)).components().collect()
        };
        let path = Some(resolved(word)).filter(|path| !word.is_empty() && path.starts_with(SANDBOX))?;
        let within = |file: &String| Some(resolved(file).strip_prefix(&path).ok()?.to_str()?.to_owned());
        let files: Vec<String> = self.files.keys().filter_map(within).filter(|file| !file.is_empty()).collect();
        (path == Path::new(WORK) || !files.is_empty()).then(|| Folder {
            path: path.display().to_string(),
            source: None,
            files,
        })
    }

    fn of_host(&self, word: &str) -> Option<Result<Folder>> {
        let named = self.suite_folder.join(Path::new(word).strip_prefix(SUITE).unwrap_or(Path::new(word)));
        let original = named.canonicalize().ok().filter(|path| !word.is_empty() && path.is_dir())?;
        if SYSTEM.iter().any(|own| original.starts_with(own)) {
            return None;
        }
        let name = original
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .replace(|own: char| !own.is_ascii_alphanumeric(), "-");
        let mut path = format!("{WORK}/{}", if name.is_empty() { "folder" } else { &name });
        while self.folders.iter().any(|(_, other)| other.path == path) {
            path.push('_');
        }
        let source = match original.strip_prefix(self.suite_folder) {
            Ok(within) => Path::new(SUITE).join(within),
            // Such as /tmp, of which nothing is the user's own.
            Err(_) if !can_be_mounted(&original) || SCRATCH.iter().any(|own| original == Path::new(own)) => {
                return Some(Ok(Folder { path, source: None, files: Vec::new() }));
            }
            Err(_) => original.clone(),
        };
        Some(files_in(&original).map(|files| Folder { path, source: Some(source.display().to_string()), files }))
    }
}

fn files_in(folder: &Path) -> Result<Vec<String>> {
    let (mut files, mut bytes) = (Vec::new(), 0);
    let entries =
        WalkDir::new(folder).sort_by_file_name().into_iter().filter_entry(|entry| entry.file_name() != ".proof");
    for entry in entries.flatten().filter(|entry| entry.file_type().is_file()) {
        bytes += entry.metadata()?.len();
        files.push(entry.path().strip_prefix(folder)?.display().to_string());
        ensure!(
            files.len() <= MAX_FILES && bytes <= MAX_BYTES,
            "{} has over {MAX_FILES} files or {} MiB, and each start of the server gets a copy; name a smaller folder",
            folder.display(),
            MAX_BYTES >> 20
        );
    }
    Ok(files)
}
