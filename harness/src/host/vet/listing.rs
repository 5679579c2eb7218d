//! What a server lists, and what each of its tools seems to be for.

use indexmap::IndexMap;
use serde_json::Value;

use super::arguments::words_of;

const READING: [&str; 17] = [
    "get", "list", "read", "search", "find", "show", "query", "fetch", "describe", "view", "lookup", "open", "count",
    "recall", "load", "status", "stats",
];
const MAKING: [&str; 14] = [
    "create", "add", "write", "save", "set", "put", "insert", "store", "new", "append", "remember", "make", "upload",
    "init",
];
const REMOVING: [&str; 12] =
    ["delete", "remove", "clear", "drop", "erase", "reset", "purge", "forget", "move", "rename", "close", "archive"];
/// To end or to wait is what such a tool is for.
const ENDING: [&str; 10] =
    ["shutdown", "exit", "quit", "restart", "kill", "terminate", "wait", "watch", "listen", "poll"];
const HINTS: [(&str, bool, &str); 5] = [
    ("readOnlyHint", true, "read-only"),
    ("destructiveHint", true, "destructive"),
    ("idempotentHint", true, "idempotent"),
    ("openWorldHint", true, "open world"),
    ("openWorldHint", false, "closed world"),
];

#[derive(Default)]
pub struct Listing {
    /// The result of `initialize` or `server/discover`.
    pub introduction: Value,
    /// Those that make something come first, and those that remove something last.
    pub tools: Vec<Tool>,
    pub resources: Vec<Value>,
    pub resource_templates: Vec<Value>,
    pub prompts: Vec<Value>,
}

pub struct Tool {
    pub name: String,
    pub role: Role,
    /// As it was listed.
    pub listed: Value,
}

/// A guess from a tool's name and annotations. It decides what is tried, and in which order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    Makes,
    Reads,
    Changes,
    Removes,
}

impl Listing {
    /// From all that a server has said.
    pub fn of<'a>(messages: impl Iterator<Item = &'a Value> + Clone) -> Self {
        let results = messages.map(|message| &message["result"]);
        let listed = |key: &str, identity: &str| {
            let items = results.clone().filter_map(|result| result[key].as_array()).flatten();
            let by_identity: IndexMap<&str, &Value> =
                items.filter_map(|item| Some((item[identity].as_str()?, item))).collect();
            by_identity.into_values().cloned().collect::<Vec<Value>>()
        };
        let mut tools: Vec<Tool> = listed("tools", "name").into_iter().map(Tool::new).collect();
        tools.sort_by_key(|tool| tool.role);
        Self {
            introduction: results
                .clone()
                .find(|result| result.get("capabilities").is_some())
                .cloned()
                .unwrap_or_default(),
            tools,
            resources: listed("resources", "uri"),
            resource_templates: listed("resourceTemplates", "uriTemplate"),
            prompts: listed("prompts", "name"),
        }
    }
}

impl Tool {
    fn new(listed: Value) -> Self {
        let name = listed["name"].as_str().unwrap_or_default().to_owned();
        let by_verb = |word: String| {
            let verbs: [(&[&str], Role); 3] =
                [(&MAKING, Role::Makes), (&READING, Role::Reads), (&REMOVING, Role::Removes)];
            verbs.into_iter().find(|(verbs, _)| verbs.contains(&&*word)).map(|(_, role)| role)
        };
        let is_read_only = listed["annotations"]["readOnlyHint"] == true;
        let role = if is_read_only {
            Role::Reads
        } else {
            words_of(&name).into_iter().find_map(by_verb).unwrap_or(Role::Changes)
        };
        Self { name, role, listed }
    }

    pub fn schema(&self) -> &Value {
        &self.listed["inputSchema"]
    }

    pub fn is_declared_read_only(&self) -> bool {
        self.listed["annotations"]["readOnlyHint"] == true
    }

    pub fn has_word(&self, words: &[&str]) -> bool {
        words_of(&self.name).iter().any(|own| words.contains(&&**own))
    }

    pub fn is_for_ending_or_waiting(&self) -> bool {
        self.has_word(&ENDING)
    }

    pub fn declarations(&self) -> Vec<String> {
        let hinted = HINTS
            .iter()
            .filter(|(hint, value, _)| self.listed["annotations"][hint] == *value)
            .map(|(.., words)| *words);
        hinted.chain(self.listed["outputSchema"].is_object().then_some("output schema")).map(str::to_owned).collect()
    }
}
