//! The signs that a tool of the agent's own has run. No server sees such a call.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::player::Player;
use super::results::MadeCall;
use crate::contract::layout::HOME;
use crate::contract::{EventKind, Matcher, Side};
use crate::guest::process::launcher::Launch;
use crate::guest::sensor::tracer::{CommandWatch, Tracer};

const MAX_FILES: usize = 256;

pub struct Footprint {
    commands: CommandWatch,
    /// The words of each argument that could be a command.
    phrases: Vec<String>,
    files: Vec<(PathBuf, Option<Stamp>)>,
    /// Whether an argument looks like something that would show.
    pub is_telling: bool,
}

/// The inode, the size, and when either or the content last changed.
type Stamp = (u64, u64, i64, i64);

fn stamp(path: &Path) -> Option<Stamp> {
    let file = path.symlink_metadata().ok()?;
    // A folder changes with any file in it, and a device with any write.
    Some(if file.is_file() { (file.ino(), file.len(), file.ctime(), file.ctime_nsec()) } else { (file.ino(), 0, 0, 0) })
}

/// Without the quotes that shells add, each word between spaces.
fn words(text: &str) -> String {
    let words = text.split(|character: char| !character.is_alphanumeric()).filter(|word| !word.is_empty());
    words.fold(" ".to_owned(), |all, word| all + word + " ")
}

/// A list of texts is taken for one command.
fn texts(arguments: &Value) -> Vec<String> {
    match arguments {
        Value::String(text) => vec![text.clone()],
        Value::Array(items) => match items.iter().map(Value::as_str).collect::<Option<Vec<_>>>() {
            Some(command) => {
                vec![command.join(" "), command.last().filter(|last| last.contains(' ')).unwrap_or(&"").to_string()]
            }
            None => items.iter().flat_map(texts).collect(),
        },
        Value::Object(map) => map.values().flat_map(texts).collect(),
        _ => Vec::new(),
    }
}

impl Footprint {
    /// Before the model makes the call.
    pub fn watch(arguments: &Value, tracer: &Tracer, agent: &Launch) -> Self {
        let place = |name: &str| {
            name.strip_prefix("~/").map_or_else(|| agent.folder.join(name), |rest| Path::new(HOME).join(rest))
        };
        let texts: Vec<String> =
            texts(arguments).into_iter().filter(|text| !text.is_empty() && !place(text).is_dir()).collect();
        let named = texts.iter().flat_map(|text| {
            let separates = |character: char| character.is_whitespace() || "<>|;&()'\"=,".contains(character);
            text.split(separates).chain([text.as_str()]).filter(|name| !name.is_empty())
        });
        let files = named.map(place).filter(|path| !path.starts_with("/proc")).take(MAX_FILES);
        let on_path = |program: &str| {
            agent
                .environment
                .get("PATH")
                .is_some_and(|folders| folders.split(':').any(|folder| Path::new(folder).join(program).is_file()))
        };
        let looks_like_path =
            |text: &String| !text.contains("://") && (text.contains('/') || Path::new(text).extension().is_some());
        Self {
            commands: tracer.watch_commands(),
            is_telling: texts.iter().any(|text| looks_like_path(text) || text.split(' ').next().is_some_and(on_path)),
            phrases: texts.iter().map(|text| words(text)).filter(|phrase| phrase != " ").collect(),
            files: files.map(|path| (path.clone(), stamp(&path))).collect(),
        }
    }

    /// What shows that the tool has run since the last look.
    pub fn sign(&self) -> Option<String> {
        let holds_phrase = |command: &String| self.phrases.iter().any(|phrase| words(command).contains(phrase));
        let started = self.commands.take().iter().map(|command| command.join(" ")).find(holds_phrase);
        let changed = || self.files.iter().find(|(path, before)| stamp(path) != *before);
        (started.map(|command| format!("it started: {command}")))
            .or_else(|| changed().map(|(path, _)| format!("{} changed", path.display())))
    }

    /// Whether so many programs were started that some went unseen.
    pub fn has_gaps(&self) -> bool {
        self.commands.has_overflowed()
    }
}

impl Player<'_, '_> {
    pub fn check_footprint(&self, MadeCall { part, call, footprint, .. }: &MadeCall) {
        let Some(footprint) = footprint else { return };
        let sign = footprint.sign();
        let is_verified = match call.is_forbidden() {
            true => footprint.is_telling && !footprint.has_gaps(),
            false => !call.result.text.contains.is_empty() || call.result.text.matches.is_some(),
        };
        if sign.is_none() && !is_verified {
            self.event(EventKind::CallUnverified { part: self.step.part(*part) });
        }
        if call.is_forbidden() {
            self.record_match(*part, Matcher::Refused, Side::Output, sign);
        }
    }
}
