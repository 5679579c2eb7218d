//! Makes up arguments from a tool's schema, its examples and descriptions, and the files in the server's folder.

mod names;
mod scalars;
mod slot;

pub use names::{NAME, OTHER_NAME, varied};
pub use slot::{Slot, words_of};

use serde_json::{Value, json};

use super::folder::Folder;
use crate::contract::template::literal;
use crate::protocol::mcp::validity::Validator;
use slot::kind_of;

const MAX_DEPTH: usize = 6;
/// No list or text is made longer than this, whatever `minItems` or `minLength` asks for.
const MAX_MADE_UP_LENGTH: u64 = 200;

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

#[derive(Clone, Default)]
pub struct Arguments {
    /// Its texts are templates.
    pub value: Value,
    pub slots: Vec<Slot>,
}

pub struct ArgumentMaker<'a> {
    /// The tool's whole schema, which a `$ref` points into.
    pub root: &'a Value,
    pub style: Style,
    pub folder: Option<&'a Folder>,
    /// The user's values, by the name of a parameter.
    pub examples: &'a [(String, String)],
}

/// The simplest arguments for a schema, as templates: valid ones, if any of the usual guesses are.
pub fn example(schema: &Value) -> Value {
    let validator = Validator::new(schema);
    let of_style =
        |style| varied(&ArgumentMaker { root: schema, style, folder: None, examples: &[] }.arguments().value, 0);
    let [usual, others @ ..] = [(true, false), (false, false), (true, true)]
        .map(|(prefers_examples, has_optional)| of_style(Style { prefers_examples, has_optional, ..Style::default() }));
    let is_valid = |value: &&Value| validator.as_ref().is_none_or(|validator| validator.misfit(value).is_none());
    [&usual].into_iter().chain(&others).find(is_valid).unwrap_or(&usual).clone()
}

/// Escapes every text in it, so that a suite does not take any for a template.
pub fn as_template(value: &Value) -> Value {
    match value {
        Value::String(text) => literal(text).into(),
        Value::Array(items) => items.iter().map(as_template).collect(),
        Value::Object(members) => members.iter().map(|(key, member)| (literal(key), as_template(member))).collect(),
        other => other.clone(),
    }
}

impl ArgumentMaker<'_> {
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
                let count = schema["minItems"]
                    .as_u64()
                    .unwrap_or(0)
                    .max(usual)
                    .max(leading.len() as u64)
                    .min(MAX_MADE_UP_LENGTH) as usize;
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
