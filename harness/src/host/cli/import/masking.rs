//! Puts a planted secret in the place of each value that may be a real one. What comes out is a template.

use std::collections::BTreeSet;

use anyhow::Result;
use regex::Regex;

use super::keys::{Keys, SECRET_VALUE};
use crate::contract::template::literal;
use crate::plumbing::redact;

const SECRET_NAME: &str =
    r"(?i)key|token|secret|pass|pwd|auth|credential|cookie|session|bearer|dsn|(^|_)pat($|_)|^-+(header|H)$";
/// The only environment values of a file that are kept: a number, a switch, a log level or a path.
const HARMLESS_VALUE: &str =
    r"(?i)^(\d{1,5}|true|false|yes|no|on|off|debug|info|warn(ing)?|error|(\.{0,2}|~)/[\w./ -]*)?$";

#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    /// The user may not know all that it holds, so only what is surely harmless is kept.
    File,
    /// The user has just typed it, so only what looks like a key is replaced.
    CommandLine,
}

pub struct Masking {
    pub origin: Origin,
    keys: Keys,
    secret_name: Regex,
    secret_value: Regex,
    harmless_value: Regex,
    /// The names that have been given out.
    pub secrets: BTreeSet<String>,
}

pub fn as_name(name: &str, filler: char) -> String {
    name.chars()
        .map(|character| if character.is_ascii_alphanumeric() || character == '_' { character } else { filler })
        .collect()
}

/// As in `--token WORD`.
fn is_value_of_option(before: &str, word: &str) -> bool {
    before.starts_with('-') && !before.contains('=') && !word.starts_with("--")
}

impl Masking {
    pub fn new(origin: Origin) -> Result<Self> {
        Ok(Self {
            origin,
            keys: Keys::new()?,
            secret_name: Regex::new(SECRET_NAME)?,
            secret_value: Regex::new(SECRET_VALUE)?,
            harmless_value: Regex::new(HARMLESS_VALUE)?,
            secrets: BTreeSet::new(),
        })
    }

    fn secret(&mut self, name: &str) -> String {
        let name =
            as_name(name.trim_start_matches(|character: char| !character.is_ascii_alphabetic()), '_').to_uppercase();
        // A secret is also a variable of the agent's, so it must not take the place of PATH or the like.
        let name = if self.secret_name.is_match(&name) { name } else { format!("SECRET_{name}") };
        self.secrets.insert(name.clone());
        format!("{{{{ secrets.{name} }}}}")
    }

    pub fn url(&self, url: &str) -> String {
        let url = redact::urls(url);
        let parts = url.split(['?', '#']).next().unwrap_or_default().split('/');
        let parts: Vec<&str> = parts.map(|part| if self.secret_value.is_match(part) { "..." } else { part }).collect();
        literal(&parts.join("/"))
    }

    /// Keeps all of `value` but the keys in it.
    fn without_keys(&mut self, secret: &str, name: &str, value: &str) -> String {
        let (mut masked, mut done) = (String::new(), 0);
        for (index, key) in self.keys.find(name, value).into_iter().enumerate() {
            let secret = if index == 0 { secret.to_owned() } else { format!("{secret}_{}", index + 1) };
            masked += &(literal(&value[done..key.start]) + &self.secret(&secret));
            done = key.end;
        }
        masked + &literal(&value[done..])
    }

    /// Of a variable or a header.
    pub fn setting(&mut self, server: &str, key: &str, value: &str) -> String {
        match value.strip_prefix("Bearer ") {
            _ if self.origin == Origin::CommandLine => self.without_keys(key, key, value),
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

    fn typed_argument(&mut self, server: &str, before: &str, word: &str) -> String {
        let (name, value) = match word.split_once('=').filter(|(name, _)| !name.contains([':', ' '])) {
            Some(assignment) => assignment,
            None if is_value_of_option(before, word) => (before, word),
            None => ("argument", word),
        };
        let secret = format!("{server}_{}", name.trim_start_matches('-'));
        literal(&word[..word.len() - value.len()]) + &self.without_keys(&secret, name, value)
    }

    /// Of a command, where it follows the word `before`.
    pub fn argument(&mut self, server: &str, before: &str, word: &str) -> String {
        if self.origin == Origin::CommandLine {
            return self.typed_argument(server, before, word);
        }
        let follows_flag = is_value_of_option(before, word) && self.secret_name.is_match(before);
        match word.split_once('=').filter(|(key, _)| self.secret_name.is_match(key) && !key.contains([':', ' '])) {
            _ if follows_flag => self.secret(&format!("{server}_{}", before.trim_start_matches('-'))),
            Some((key, _)) => {
                format!("{}={}", literal(key), self.secret(&format!("{server}_{}", key.trim_start_matches('-'))))
            }
            None if word.contains("://") => self.url(word),
            None if self.secret_value.is_match(word) && !word.starts_with(['/', '.']) => {
                self.secret(&format!("{server}_ARGUMENT"))
            }
            None => literal(word),
        }
    }
}
