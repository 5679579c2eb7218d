//! Makes up arguments from a tool's schema, its examples and descriptions, and the files in the server's folder.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Value, json};

use super::folder::Folder;
use super::observation::FAILURE_IN_WORDS;
use crate::contract::template::literal;
use crate::protocol::mcp::validity::Validator;

/// Every made-up name is this word, so that one tool finds what another has made.
pub const NAME: &str = "maple";
/// For where something is moved or copied to.
pub const OTHER_NAME: &str = "birch";
/// Follows a made-up name. `varied` puts a letter or two in its place, to make the name a new one.
const VARIANT_MARK: char = '\u{e000}';
const MAX_DEPTH: usize = 6;
const MAX_LEAST_SIZE: u64 = 200;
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

static QUOTED_EXAMPLE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r#"(?i)(?:e\.g\.?|example|such as|like|one of)[,:\s(]*(?:["'`]([^"'`\n]{1,200})["'`]|([\w/.:@+-]*\w)[,)])|\B["'`]([\w-]+)["'`]"#,
    )
    .expect("valid")
});

/// One way to fill in all of a tool's parameters.
#[derive(Clone, Copy, Default)]
pub struct Style {
    pub has_optional: bool,
    pub path: PathStyle,
    /// An example from the schema or the description goes before a made-up name or path.
    pub prefers_examples: bool,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum PathStyle {
    /// The file that other tools make.
    #[default]
    Made,
    Existing,
    Folder,
}

/// A place in the arguments that holds a text, a number, a boolean or a choice.
#[derive(Clone)]
pub struct Slot {
    pub pointer: String,
    /// The words of its parameter's name, in lower case.
    pub words: Vec<String>,
    pub schema: Value,
}

#[derive(Clone, Default)]
pub struct Arguments {
    /// Its texts are templates.
    pub value: Value,
    pub slots: Vec<Slot>,
}

pub struct Maker<'a> {
    pub root: &'a Value,
    pub style: Style,
    pub folder: Option<&'a Folder>,
    /// The user's values, by the name of a parameter.
    pub examples: &'a [(String, String)],
}

/// The simplest arguments for a schema, as templates: valid ones, if any of the usual guesses are.
pub fn example(schema: &Value) -> Value {
    let validator = Validator::new(schema);
    let of_style = |style| varied(&Maker { root: schema, style, folder: None, examples: &[] }.arguments().value, 0);
    let [usual, others @ ..] = [(true, false), (false, false), (true, true)]
        .map(|(prefers_examples, has_optional)| of_style(Style { prefers_examples, has_optional, ..Style::default() }));
    let is_valid = |value: &&Value| validator.as_ref().is_none_or(|validator| validator.misfit(value).is_none());
    [&usual].into_iter().chain(&others).find(is_valid).unwrap_or(&usual).clone()
}

/// With the made-up names of one variant. Variant 0 has them as they are.
pub fn varied(value: &Value, variant: usize) -> Value {
    let digits = std::iter::successors(Some(variant), |left| Some(left / 26)).take_while(|left| *left > 0);
    let letters: String = digits.map(|left| char::from(b'a' + (left % 26) as u8)).collect();
    serde_json::from_str(&value.to_string().replace(VARIANT_MARK, &letters)).unwrap_or_default()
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

fn kind_of(schema: &Value) -> &str {
    let listed =
        schema["type"].as_array().and_then(|kinds| kinds.iter().filter_map(Value::as_str).find(|kind| *kind != "null"));
    let implied = [("properties", "object"), ("items", "array")].into_iter().find(|(key, _)| schema.get(key).is_some());
    schema["type"].as_str().or(listed).or(implied.map(|(_, kind)| kind)).unwrap_or("string")
}

/// Its texts become templates that give just them.
pub fn as_template(value: &Value) -> Value {
    match value {
        Value::String(text) => literal(text).into(),
        Value::Array(items) => items.iter().map(as_template).collect(),
        Value::Object(members) => members.iter().map(|(key, member)| (literal(key), as_template(member))).collect(),
        other => other.clone(),
    }
}

impl Maker<'_> {
    pub fn arguments(&self) -> Arguments {
        let mut slots = Vec::new();
        let value = self.make(self.root, "", "", &mut slots);
        Arguments { value: if value.is_object() { value } else { json!({}) }, slots }
    }

    /// One schema, with what its reference, its `allOf` and its first choice say.
    fn flattened(&self, schema: &Value, depth: usize) -> Value {
        let mut flat = if schema.is_object() { schema.clone() } else { json!({}) };
        let referred = schema["$ref"].as_str().and_then(|target| self.root.pointer(target.strip_prefix('#')?));
        let choices = ["anyOf", "oneOf"]
            .into_iter()
            .filter_map(|keyword| schema[keyword].as_array()?.iter().find(|own| own["type"] != "null"));
        let parts = referred.into_iter().chain(choices).chain(schema["allOf"].as_array().into_iter().flatten());
        for part in parts.filter(|_| depth < MAX_DEPTH) {
            for (key, value) in self.flattened(part, depth + 1).as_object().into_iter().flatten() {
                match (&mut flat[key], value) {
                    (Value::Object(own), Value::Object(more)) if key == "properties" => own.extend(more.clone()),
                    (Value::Array(own), Value::Array(more)) if key == "required" => own.extend(more.clone()),
                    (own @ Value::Null, _) => *own = value.clone(),
                    _ => {}
                }
            }
        }
        flat
    }

    fn make(&self, schema: &Value, name: &str, pointer: &str, slots: &mut Vec<Slot>) -> Value {
        let (schema, depth) = (self.flattened(schema, 0), pointer.matches('/').count());
        let given = self.examples.iter().find(|(own, _)| own == name).map(|(_, text)| match kind_of(&schema) {
            "string" => json!(text),
            _ => serde_json::from_str(text).unwrap_or(json!(text)),
        });
        match kind_of(&schema) {
            _ if depth > MAX_DEPTH => Value::Null,
            "object" | "array" if let Some(whole @ (Value::Object(_) | Value::Array(_))) = &given => as_template(whole),
            "object" => {
                let required = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
                let is_wanted = |own: &&str| {
                    self.style.has_optional && depth < 3 || self.examples.iter().any(|(given, _)| given == own)
                };
                let optional =
                    schema["properties"].as_object().into_iter().flatten().map(|(own, _)| &**own).filter(is_wanted);
                let names: indexmap::IndexSet<&str> = required.chain(optional).collect();
                let member = |own: &str| {
                    let pointer = format!("{pointer}/{}", own.replace('~', "~0").replace('/', "~1"));
                    (literal(own), self.make(&schema["properties"][own], own, &pointer, slots))
                };
                Value::Object(names.into_iter().map(member).collect())
            }
            "array" => {
                let leading =
                    schema["prefixItems"].as_array().or(schema["items"].as_array()).cloned().unwrap_or_default();
                let usual = u64::from(depth < 4 && schema["maxItems"] != 0);
                let count =
                    schema["minItems"].as_u64().unwrap_or(0).max(usual).max(leading.len() as u64).min(MAX_LEAST_SIZE)
                        as usize;
                let item = |index: usize| {
                    self.make(
                        leading.get(index).unwrap_or(&schema["items"]),
                        name,
                        &format!("{pointer}/{index}"),
                        slots,
                    )
                };
                (0..count).map(item).collect()
            }
            _ => {
                let slot = Slot { pointer: pointer.to_owned(), words: words_of(name), schema };
                let value = as_template(&given.unwrap_or_else(|| self.scalar(&slot)));
                slots.push(slot);
                value
            }
        }
    }

    fn scalar(&self, slot: &Slot) -> Value {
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
        let is_second = slot.has_word(&["destination", "dest", "new", "output"]);
        let name = format!("{}{VARIANT_MARK}", if is_second { OTHER_NAME } else { NAME });
        let own = match by_word {
            Some(usual) => example.clone().filter(|_| !usual.contains(".test")).unwrap_or(usual),
            None if slot.is_path() => self.path(slot, &name, is_second),
            None if slot.is_prose() => format!("The {NAME} shelf has three jars"),
            None if slot.ends_in(&["query", "search"]) && self.style.path == PathStyle::Folder => "SELECT 1".to_owned(),
            None if self.style.path == PathStyle::Existing && self.folder.is_some() => "sample".to_owned(),
            None => name,
        };
        let mut guesses: Vec<String> =
            example.clone().filter(|_| self.style.prefers_examples).into_iter().chain([own]).chain(example).collect();
        guesses.extend(USUAL_FORMS.map(str::to_owned));
        guesses.push("a".repeat(schema["minLength"].as_u64().unwrap_or(1).min(MAX_LEAST_SIZE) as usize));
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

    fn path(&self, slot: &Slot, name: &str, is_second: bool) -> String {
        let Some(Folder { path, files, .. }) = self.folder else {
            return if self.style.path == PathStyle::Folder && !is_second {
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
            _ if is_second => format!("{start}{name}.txt"),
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_example_fits_its_schema() {
        let properties = json!({
            "count": { "type": "integer", "minimum": 10, "multipleOf": 4 },
            "share": { "type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 1 },
            "code": { "type": "string", "pattern": "^[A-Z]{3}$" },
            "ticket": { "type": "string", "pattern": "^T#[0-9]+$", "description": "The ticket, e.g. 'T#12'." },
            "long": { "type": "string", "minLength": 50 },
            "rows": { "type": "array", "minItems": 2, "items": { "$ref": "#/$defs/Row" } },
            "kind": { "anyOf": [{ "type": "null" }, { "enum": ["a", "b"] }] },
        });
        let row = json!({ "properties": { "on": { "type": "boolean" }, "next": { "$ref": "#/$defs/Row" } }, "required": ["on"] });
        let required: Vec<&String> = properties.as_object().unwrap().keys().collect();
        let schema =
            json!({ "type": "object", "properties": properties, "required": required, "$defs": { "Row": row } });
        let validator = Validator::new(&schema).unwrap();
        assert_eq!(validator.misfit(&example(&schema)), None);
        assert!(validator.misfit(&json!({})).is_some());
    }
}
