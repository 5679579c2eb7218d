//! One place in a tool's arguments, and what its name and schema say that it is for.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

const PATH_WORDS: [&str; 13] = [
    "path",
    "paths",
    "file",
    "files",
    "filename",
    "filepath",
    "dir",
    "directory",
    "folder",
    "source",
    "destination",
    "dest",
    "cwd",
];
const TEXT_WORDS: [&str; 13] = [
    "content",
    "contents",
    "text",
    "body",
    "value",
    "note",
    "message",
    "observations",
    "description",
    "data",
    "comment",
    "summary",
    "task",
];

/// A place in the arguments that holds a text, a number, a boolean or a choice.
#[derive(Clone)]
pub struct Slot {
    pub pointer: String,
    /// The words of its parameter's name, in lower case.
    pub words: Vec<String>,
    pub schema: Value,
}

/// `["note", "id"]` for `noteId` or `note_id`.
pub fn words_of(name: &str) -> Vec<String> {
    static WORD: LazyLock<Regex> = LazyLock::new(|| Regex::new("[A-Z]?[a-z]+|[A-Z]+").expect("valid"));
    WORD.find_iter(name).map(|word| word.as_str().to_lowercase()).collect()
}

impl Slot {
    pub fn has_word(&self, words: &[&str]) -> bool {
        self.words.iter().any(|own| words.contains(&&**own))
    }

    pub fn ends_in(&self, words: &[&str]) -> bool {
        self.words.last().is_some_and(|own| words.contains(&&**own))
    }

    pub fn kind(&self) -> &str {
        kind_of(&self.schema)
    }

    /// Whether it takes any text.
    pub fn is_free_text(&self) -> bool {
        self.kind() == "string" && ["enum", "const"].iter().all(|keyword| self.schema.get(keyword).is_none())
    }

    pub fn is_path(&self) -> bool {
        self.ends_in(&PATH_WORDS) || self.has_word(&["file", "dir"]) && self.ends_in(&["name"])
    }

    /// Whether it takes what a user writes, and not a name.
    pub fn is_prose(&self) -> bool {
        self.is_free_text() && self.ends_in(&TEXT_WORDS)
    }
}

pub fn kind_of(schema: &Value) -> &str {
    let listed =
        schema["type"].as_array().and_then(|kinds| kinds.iter().filter_map(Value::as_str).find(|kind| *kind != "null"));
    let implied = [("properties", "object"), ("items", "array")].into_iter().find(|(key, _)| schema.get(key).is_some());
    schema["type"].as_str().or(listed).or(implied.map(|(_, kind)| kind)).unwrap_or("string")
}
