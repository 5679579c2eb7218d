//! Values that one tool gives and another takes, such as the id of what was just made.

use serde_json::{Value, json};

use super::arguments::{NAME, Slot, words_of};
use crate::plumbing::digest;
use crate::protocol::mcp::ToolResult;

const MAX_DEPTH: usize = 5;
const MAX_WORDS: usize = 40;
/// What stands around an id in a sentence.
const PUNCTUATION: &str = ".,:;#()[]<>'`*";
const ID_WORDS: [&str; 10] = ["id", "ids", "uuid", "pid", "number", "handle", "key", "token", "sha", "revision"];

/// A place in a tool's result. Its value may differ from start to start, so each scenario captures it.
#[derive(Clone, PartialEq)]
pub struct Link {
    pub giver: String,
    pub path: String,
    /// The words of its key.
    words: Vec<String>,
    /// Which word of a sentence it is.
    word: Option<usize>,
}

pub fn given_by(tool: &str, result: &ToolResult) -> Vec<Link> {
    let of_text = || serde_json::from_str(&result.text).unwrap_or_else(|_| json!(result.text));
    let mut links = Vec::new();
    gather(
        &result.structured.clone().unwrap_or_else(of_text),
        Link { giver: tool.to_owned(), path: "$".to_owned(), words: Vec::new(), word: None },
        &mut links,
    );
    links
}

fn gather(value: &Value, at: Link, links: &mut Vec<Link>) {
    match value {
        _ if at.path.matches('[').count() > MAX_DEPTH => {}
        Value::Object(members) => {
            let plain = members
                .iter()
                .filter(|(key, _)| key.chars().all(|own| own.is_ascii_alphanumeric() || "_-".contains(own)));
            plain.for_each(|(key, member)| {
                gather(
                    member,
                    Link { path: format!("{}['{key}']", at.path), words: words_of(key), ..at.clone() },
                    links,
                )
            });
        }
        Value::Array(items) => items
            .iter()
            .take(1)
            .for_each(|item| gather(item, Link { path: format!("{}[0]", at.path), ..at.clone() }, links)),
        Value::String(text) if text.contains(char::is_whitespace) => {
            let words = text.split_whitespace().take(MAX_WORDS).enumerate();
            let ids = words.filter(|(_, word)| word.contains(|own: char| own.is_ascii_digit()) && !word.contains(NAME));
            links.extend(ids.map(|(place, _)| Link { word: Some(place), words: Vec::new(), ..at.clone() }));
        }
        Value::String(_) | Value::Number(_) => links.push(at),
        Value::Null | Value::Bool(_) => {}
    }
}

impl Link {
    /// The name of its capture.
    pub fn name(&self) -> String {
        let label = self.words.last().map_or("given", String::as_str);
        format!("{label}_{}", &digest::of_bytes(format!("{} {}", self.giver, self.path))[..4])
    }

    /// How well it fits a parameter of the tool `taker`. Zero is not at all.
    pub fn fit(&self, taker: &str, slot: &Slot) -> usize {
        let takes_id = takes_id(slot);
        let by_key = match &self.words[..] {
            _ if self.giver == taker || !slot.is_free_text() && !["integer", "number"].contains(&slot.kind()) => 0,
            [] => usize::from(takes_id),
            words if words == slot.words => 3,
            words => {
                2 * usize::from(slot.words.ends_with(words) || takes_id && words.last().is_some_and(|own| own == "id"))
            }
        };
        let stem = |word: &String| word.trim_end_matches('s').to_owned();
        let nouns: Vec<String> = words_of(taker).iter().chain(&slot.words).map(stem).collect();
        let is_of_same_thing = words_of(&self.giver).iter().any(|word| nouns.contains(&stem(word)));
        if by_key == 0 { 0 } else { 2 * by_key + 3 * usize::from(is_of_same_thing) }
    }

    pub fn template(&self, slot: &Slot) -> String {
        let value = match self.word {
            Some(place) => {
                format!("({} | split | list)[{place}] | trim({})", self.name(), json!(format!("{PUNCTUATION}\"")))
            }
            None => self.name(),
        };
        format!("{{{{ {value} | {} }}}}", if slot.kind() == "string" { "string" } else { "number" })
    }
}

/// Whether a made-up value would name nothing that exists.
pub fn takes_id(slot: &Slot) -> bool {
    slot.ends_in(&ID_WORDS)
}
