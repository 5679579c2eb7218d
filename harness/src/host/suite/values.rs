//! The rules for values that many keys have: commands, names, variables, regexes, headers, matchers and captures.

use std::collections::BTreeMap;

use axum::http::HeaderName;
use schemars::JsonSchema;
use serde::Deserialize;

use super::located::Located;
use super::source::Mistake;
use crate::contract::{self, CommandLine, EnvChanges, Location, Matcher};

pub type Captures = Located<BTreeMap<String, Located<String>>>;
/// Where each matcher stands.
pub type Matchers = BTreeMap<Matcher, Location>;

#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct TextExpect {
    /// Texts that must all be there.
    pub contains: Located<Vec<String>>,
    /// Texts of which none may be there, not even escaped or in base64.
    pub lacks: Located<Vec<String>>,
    /// A regex that must match somewhere in the text.
    pub matches: Option<Located<String>>,
}

impl TextExpect {
    pub fn lower(&self) -> Result<contract::TextExpect, Mistake> {
        for texts in [&self.contains, &self.lacks] {
            texts.require(!texts.iter().any(String::is_empty), "every text contains the empty text")?;
            not_empty(texts, texts.len())?;
        }
        let matches = self.matches.as_ref().map(regex).transpose()?;
        Ok(contract::TextExpect { contains: self.contains.get(), lacks: self.lacks.get(), matches })
    }

    pub fn matchers(&self) -> Matchers {
        written([
            (Matcher::Contains, self.contains.location()),
            (Matcher::Lacks, self.lacks.location()),
            (Matcher::Matches, self.matches.as_ref().and_then(Located::location)),
        ])
    }
}

/// Keeps the keys that the suite has written, each with its place.
pub fn written<Key: Ord>(places: impl IntoIterator<Item = (Key, Option<Location>)>) -> BTreeMap<Key, Location> {
    places.into_iter().filter_map(|(key, at)| Some((key, at?))).collect()
}

/// A check with nothing in it would hold for any subject.
pub fn not_empty<T>(value: &Located<T>, length: usize) -> Result<(), Mistake> {
    value
        .require(length > 0 || !value.is_written(), "this is empty, so it would check nothing")
        .map_err(|mistake| mistake.help("fill it in or remove it; null deletes an inherited one"))
}

pub fn command(command: &Located<CommandLine>) -> Result<CommandLine, Mistake> {
    command.require(!command.0.is_empty(), "a `command` is needed here, such as [python3, /suite/main.py]")?;
    Ok(command.get())
}

pub fn name<T>(name: &str, of: &Located<T>) -> Result<(), Mistake> {
    let is_word = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
    of.require(is_word, "this name can have only letters, digits, `-` and `_`")
}

pub fn variable<T>(name: &str, of: &Located<T>) -> Result<(), Mistake> {
    let is_valid = !name.is_empty() && !name.contains(['=', '\0']);
    of.require(is_valid, &format!("`{name}` cannot be the name of an environment variable"))
}

pub fn environment(env: &Located<EnvChanges>) -> Result<EnvChanges, Mistake> {
    env.0.keys().try_for_each(|name| variable(name, env))?;
    Ok(env.get())
}

pub fn regex(pattern: &Located<String>) -> Result<String, Mistake> {
    pattern.require(!pattern.is_empty(), "the empty regex matches every text")?;
    // A template's value is not known yet; the guest compiles the result.
    if let (false, Err(error)) = (pattern.contains("{{"), regex::Regex::new(pattern)) {
        let cause = error.to_string().lines().last().unwrap_or_default().replace("error: ", "");
        return Err(pattern.mistake(format!("bad regex: {cause}")));
    }
    Ok(pattern.get())
}

pub fn regexes(patterns: &[Located<String>]) -> Result<Vec<String>, Mistake> {
    patterns.iter().map(regex).collect()
}

pub fn http_status(status: &Located<Option<u16>>) -> Result<(), Mistake> {
    status.require(status.is_none_or(|code| (200..600).contains(&code)), "a status is from 200 to 599")
}

pub fn header_names<'a, T>(mut names: impl Iterator<Item = &'a String>, of: &Located<T>) -> Result<(), Mistake> {
    match names.find(|name| HeaderName::try_from(*name).is_err()) {
        Some(name) => Err(of.mistake(format!("`{name}` cannot be the name of a header"))),
        None => Ok(()),
    }
}

pub fn json_path<T>(query: &str, of: &Located<T>) -> Result<(), Mistake> {
    match serde_json_path::JsonPath::parse(query) {
        Err(error) if !query.contains("{{") => {
            Err(of.mistake(format!("bad JSONPath: {error}")).help("a path starts at `$`, as in $.items[0].id"))
        }
        _ => Ok(()),
    }
}

pub fn captures(captures: &Captures) -> Result<contract::Captures, Mistake> {
    captures.iter().map(|(name, query)| json_path(query, query).map(|()| (name.clone(), query.get()))).collect()
}
