//! Guesses the text, number, boolean or choice for one slot.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Value, json};

use super::names::{NAME, OTHER_NAME, VARIANT_MARK, varied};
use super::slot::Slot;
use super::{ArgumentMaker, MAX_MADE_UP_LENGTH, PathStyle};
use crate::host::vet::folder::Folder;
use crate::host::vet::observation::FAILURE_IN_WORDS;
use crate::protocol::mcp::validity::Validator;

/// For a text that must match a pattern.
const USUAL_FORMS: [&str; 14] = [
    NAME,
    "Maple",
    "MAPLE",
    "1",
    "12345",
    "a",
    "US",
    "USD",
    "MAPLE-1",
    "maple/birch",
    "1.0.0",
    "2026-01-15",
    UUID,
    "0123456789abcdef0123456789abcdef",
];
const UUID: &str = "123e4567-e89b-42d3-a456-426614174000";
/// By a word of the parameter's name, or by its `format`.
const BY_WORD: [(&[&str], &str); 14] = [
    (&["url", "uri", "urls", "link", "href", "endpoint", "webhook"], "https://pages.test/maple"),
    (&["email"], "maple@mail.test"),
    (&["host", "hostname", "domain"], "pages.test"),
    (&["uuid", "guid"], UUID),
    (&["timezone", "tz", "zone"], "Europe/London"),
    (&["datetime", "timestamp", "since", "until"], "2026-01-15T12:00:00Z"),
    (&["date", "day"], "2026-01-15"),
    (&["time"], "12:00"),
    (&["sql"], "SELECT 1"),
    (&["command", "cmd"], "echo maple"),
    (&["expression", "formula"], "1 + 1"),
    (&["lang", "language", "locale"], "en"),
    (&["city", "location", "address"], "London"),
    (&["revision", "ref", "commit", "target"], "HEAD"),
];

static QUOTED_EXAMPLE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r#"(?i)(?:e\.g\.?|example|such as|like|one of)[,:\s(]*(?:["'`]([^"'`\n]{1,200})["'`]|([\w/.:@+-]*\w)[,)])|\B["'`]([\w-]+)["'`]"#,
    )
    .expect("valid")
});

impl ArgumentMaker<'_> {
    pub(super) fn scalar(&self, slot: &Slot) -> Value {
        let schema = &slot.schema;
        // A tool that is told to show an error would look as if it had refused its arguments.
        let mut choices = schema["enum"].as_array().into_iter().flatten();
        let harmless =
            choices.find(|own| !own.is_null() && !FAILURE_IN_WORDS.is_match(own.as_str().unwrap_or_default()));
        let fixed =
            [&schema["const"], harmless.unwrap_or(&schema["enum"][0])].into_iter().find(|value| !value.is_null());
        let shown = [&schema["examples"][0], &schema["example"], &schema["default"]]
            .into_iter()
            .find(|value| !value.is_null() && *value != "");
        match (slot.kind(), fixed, shown) {
            (_, Some(value), _) => value.clone(),
            ("string", ..) => self.text(slot, shown.and_then(Value::as_str)).into(),
            (_, _, Some(value)) => value.clone(),
            ("boolean", ..) => false.into(),
            ("null", ..) => Value::Null,
            _ => number(schema),
        }
    }

    fn text(&self, slot: &Slot, shown: Option<&str>) -> String {
        let schema = &slot.schema;
        let described = QUOTED_EXAMPLE.captures(schema["description"].as_str().unwrap_or_default());
        let example = shown
            .or_else(|| described.as_ref()?.iter().skip(1).flatten().next().map(|found| found.as_str()))
            .map(str::to_owned);
        let format = schema["format"].as_str().unwrap_or_default().replace('-', "");
        let by_format = BY_WORD.iter().find(|(words, _)| words.contains(&&*format));
        let by_word = by_format
            .or_else(|| BY_WORD.iter().find(|(words, _)| slot.ends_in(words)))
            .map(|(_, text)| (*text).to_owned());
        let is_destination = slot.has_word(&["destination", "dest", "new", "output"]);
        let name = format!("{}{VARIANT_MARK}", if is_destination { OTHER_NAME } else { NAME });
        let own = match by_word {
            Some(usual) => example.clone().filter(|_| !usual.contains(".test")).unwrap_or(usual),
            None if slot.is_path() => self.path(slot, &name, is_destination),
            None if slot.is_prose() => format!("The {NAME} shelf has three jars"),
            None if slot.ends_in(&["query", "search"]) && self.style.path == PathStyle::Folder => "SELECT 1".to_owned(),
            None if self.style.path == PathStyle::Existing && self.folder.is_some() => "sample".to_owned(),
            None => name,
        };
        let mut guesses: Vec<String> =
            example.clone().filter(|_| self.style.prefers_examples).into_iter().chain([own]).chain(example).collect();
        guesses.extend(USUAL_FORMS.map(str::to_owned));
        guesses.push("a".repeat(schema["minLength"].as_u64().unwrap_or(1).min(MAX_MADE_UP_LENGTH) as usize));
        let limits = ["pattern", "minLength", "maxLength"]
            .into_iter()
            .filter_map(|key| Some((key.to_owned(), schema.get(key)?.clone())));
        let validator = Some(Value::Object(limits.collect()))
            .filter(|limits| *limits != json!({}))
            .and_then(|limits| Validator::new(&limits));
        let fits =
            |guess: &&String| validator.as_ref().is_none_or(|own| own.misfit(&varied(&json!(guess), 0)).is_none());
        guesses.iter().find(fits).unwrap_or(&guesses[0]).clone()
    }

    fn path(&self, slot: &Slot, name: &str, is_destination: bool) -> String {
        let Some(Folder { path, files, .. }) = self.folder else {
            return if self.style.path == PathStyle::Folder && !is_destination {
                ".".to_owned()
            } else {
                format!("{name}.txt")
            };
        };
        let is_of_folder = slot.has_word(&["dir", "directory", "folder", "repo", "repository", "root", "cwd"]);
        let existing =
            files.iter().find(|file| !file.starts_with('.') && !file.contains("/.")).map_or("", String::as_str);
        // Some servers take only a whole path, and some only one from their folder.
        let start = if self.style.prefers_examples { String::new() } else { format!("{path}/") };
        match self.style.path {
            _ if is_destination => format!("{start}{name}.txt"),
            _ if is_of_folder && (!start.is_empty() || self.style.path == PathStyle::Existing) => path.clone(),
            PathStyle::Made => format!("{start}{name}.txt"),
            PathStyle::Existing => format!("{start}{existing}"),
            PathStyle::Folder => {
                if start.is_empty() {
                    ".".to_owned()
                } else {
                    path.clone()
                }
            }
        }
    }
}

/// The nearest to 1 that the bounds allow.
fn number(schema: &Value) -> Value {
    let bound = |key: &str| schema[key].as_f64();
    let step = bound("multipleOf").filter(|step| *step > 0.0).unwrap_or(1.0);
    let least = bound("minimum").or(bound("exclusiveMinimum").map(|below| below + step)).unwrap_or(f64::MIN);
    let most = bound("maximum").or(bound("exclusiveMaximum").map(|above| above - step)).unwrap_or(f64::MAX);
    let number = match least <= most {
        true => Some((step.max(least) / step).ceil() * step).filter(|own| *own <= most).unwrap_or(most),
        false => (least + most) / 2.0,
    };
    if number.fract() == 0.0 { json!(number as i64) } else { json!(number) }
}
