//! Gives each key in the suite's schema an example, which is taken from the built-in example suites.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::builtin;
use super::deserializer::typed;

/// The values that the suites give each key, by the JSON pointer to that key's schema.
type Uses<'a> = BTreeMap<String, Vec<&'a Value>>;

/// A key gets the shortest value that it has in any suite, as that is the easiest to read. An empty one shows little.
pub fn add_to(schema: &mut Value) {
    let read = |suite| typed(suite).expect("any YAML is a JSON value");
    let nodes = builtin::example_suites();
    let suites: Vec<Value> = nodes.iter().map(read).collect();
    let mut uses = Uses::new();
    for suite in &suites {
        collect(schema, "", suite, &mut uses);
    }
    for (key, values) in uses {
        let is_empty = |value: &Value| [Value::Null, json!({}), json!([])].contains(value);
        let shortest = values.into_iter().min_by_key(|value| (is_empty(value), value.to_string().len()));
        schema.pointer_mut(&key).expect("it was found there")["examples"] = json!([shortest]);
    }
}

/// Walks `value` beside the part of `root` at `pointer`.
fn collect<'a>(root: &Value, pointer: &str, value: &'a Value, uses: &mut Uses<'a>) {
    let Some(schema) = root.pointer(pointer) else { return };
    if let Some(definition) = schema["$ref"].as_str() {
        collect(root, definition.trim_start_matches('#'), value, uses);
    }
    for keyword in ["anyOf", "oneOf", "allOf"] {
        for index in 0..schema[keyword].as_array().map_or(0, Vec::len) {
            collect(root, &format!("{pointer}/{keyword}/{index}"), value, uses);
        }
    }
    for item in value.as_array().into_iter().flatten() {
        collect(root, &format!("{pointer}/items"), item, uses);
    }
    for (name, member) in value.as_object().into_iter().flatten() {
        if schema["properties"].get(name).is_some() {
            let key = format!("{pointer}/properties/{name}");
            collect(root, &key, member, uses);
            uses.entry(key).or_default().push(member);
        } else {
            collect(root, &format!("{pointer}/additionalProperties"), member, uses);
        }
    }
}
