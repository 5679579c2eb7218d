//! A snapshot as YAML. A text that scenarios share is written once.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, bail};
use serde::Deserialize;
use serde_json::Value;

use super::{Profile, Snapshot, Texts};

/// How every snapshot begins.
pub const FIRST_WORDS: &str = "# A snapshot, written by `proof run --accept`";

/// The format of evidence with which the rules for a snapshot last changed.
const SNAPSHOT_FORMAT: u32 = 3;

#[derive(Deserialize)]
struct WrittenProfile {
    /// Format 2 has none.
    format: Option<u32>,
    scenarios: Vec<String>,
    #[serde(default, rename = "still in format 2")]
    in_format_2: BTreeSet<String>,
    #[serde(flatten)]
    entries: BTreeMap<String, Entry>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a text, or a list of `in` and `text`")]
enum Entry {
    Everywhere(String),
    Varying(Vec<Variant>),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Variant {
    #[serde(rename = "in")]
    scenarios: Vec<String>,
    text: String,
}

impl Snapshot {
    /// From the file, once it has been parsed.
    pub fn from_document(document: Value) -> Result<Self> {
        let mut snapshot = Self::default();
        for (name, profile) in serde_json::from_value::<BTreeMap<String, WrittenProfile>>(document)? {
            snapshot.profiles.insert(name, spread(profile)?);
        }
        Ok(snapshot)
    }

    pub fn to_yaml(&self) -> String {
        let mut yaml = format!("{FIRST_WORDS}: what the model is told, and what is run and tried.\n");
        for (profile, Profile { scenarios, in_format_2 }) in &self.profiles {
            yaml += &format!("\n{}:\n  scenarios: {}\n", scalar(profile), list(scenarios.keys()));
            if in_format_2.len() < scenarios.len() {
                yaml += &format!("  format: {SNAPSHOT_FORMAT}\n");
                if !in_format_2.is_empty() {
                    yaml += &format!("  still in format 2: {}\n", list(in_format_2));
                }
            }
            for (name, variants) in gather(scenarios) {
                yaml += &format!("\n  {}:", scalar(name));
                match &variants[..] {
                    [(text, holders)] if holders.len() == scenarios.len() => yaml += &block(text, "    "),
                    _ => {
                        yaml.push('\n');
                        for (text, holders) in variants {
                            yaml += &format!("    - in: {}\n      text:{}", list(holders), block(text, "        "));
                        }
                    }
                }
            }
        }
        yaml
    }
}

fn spread(profile: WrittenProfile) -> Result<Profile> {
    let in_format_2 = match profile.format {
        None => profile.scenarios.iter().cloned().collect(),
        Some(SNAPSHOT_FORMAT) => profile.in_format_2,
        Some(other) => bail!("it has format {other}, which this version of proof does not know"),
    };
    let mut scenarios: BTreeMap<String, Texts> =
        profile.scenarios.iter().map(|scenario| (scenario.clone(), Texts::new())).collect();
    for (name, entry) in profile.entries {
        let variants = match entry {
            Entry::Everywhere(text) => vec![Variant { scenarios: profile.scenarios.clone(), text }],
            Entry::Varying(variants) => variants,
        };
        for variant in variants {
            for scenario in variant.scenarios {
                let unknown = || format!("`{name}` is in {scenario}, which is not among `scenarios`");
                scenarios.get_mut(&scenario).with_context(unknown)?.insert(name.clone(), variant.text.clone());
            }
        }
    }
    let in_format_2 = in_format_2.into_iter().filter(|scenario| scenarios.contains_key(scenario)).collect();
    Ok(Profile { scenarios, in_format_2 })
}

/// Each name's texts with the scenarios that hold them, in the order of their first scenarios.
fn gather(scenarios: &BTreeMap<String, Texts>) -> BTreeMap<&String, Vec<(&String, Vec<&String>)>> {
    let mut names: BTreeMap<_, Vec<(&String, Vec<&String>)>> = BTreeMap::new();
    for (scenario, texts) in scenarios {
        for (name, text) in texts {
            let variants = names.entry(name).or_default();
            match variants.iter_mut().find(|(known, _)| *known == text) {
                Some((_, holders)) => holders.push(scenario),
                None => variants.push((text, vec![scenario])),
            }
        }
    }
    names
}

fn list<'a>(names: impl IntoIterator<Item = &'a String>) -> String {
    format!("[{}]", names.into_iter().map(|name| scalar(name)).collect::<Vec<_>>().join(", "))
}

/// Bare where no YAML reader could take it for anything but this text.
fn scalar(text: &str) -> String {
    const KEYWORDS: [&str; 9] = ["true", "false", "null", "yes", "no", "on", "off", "y", "n"];
    let is_bare = text.starts_with(|first: char| first.is_ascii_alphabetic())
        && !text.ends_with(' ')
        && text.chars().all(|character| character.is_ascii_alphanumeric() || " ._-/()".contains(character))
        && !KEYWORDS.contains(&text.to_lowercase().as_str())
        && text.parse::<f64>().is_err();
    if is_bare { text.to_owned() } else { quoted(text) }
}

fn is_plain(character: char) -> bool {
    !character.is_control() && !matches!(character, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

fn quoted(text: &str) -> String {
    let spelt = |character: char| match character {
        '"' | '\\' => format!("\\{character}"),
        _ if is_plain(character) => character.to_string(),
        _ => format!("\\u{:04x}", u32::from(character)),
    };
    format!("\"{}\"", text.chars().map(spelt).collect::<String>())
}

/// What follows a key's colon: the text line by line, so that a change to it is a small change to the file.
fn block(text: &str, indent: &str) -> String {
    let survives = text.chars().all(|character| is_plain(character) || "\n\t".contains(character));
    if text.is_empty() || text.trim() != text || !survives {
        return format!(" {}\n", quoted(text));
    }
    let line = |line: &str| if line.is_empty() { "\n".to_owned() } else { format!("{indent}{line}\n") };
    format!(" |-\n{}", text.split('\n').map(line).collect::<String>())
}
