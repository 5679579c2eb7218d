//! Walks a tool's JSON Schema, and finds what is broken in it for any reader.

use std::collections::HashSet;

use serde_json::Value;

use super::breach::Breaches;
use super::json::{items, text};
pub use crate::plumbing::json::resolve;

const TYPES: [&str; 7] = ["object", "array", "string", "number", "integer", "boolean", "null"];
const BY_NAME: [&str; 5] = ["properties", "patternProperties", "dependentSchemas", "$defs", "definitions"];
const NESTED: [&str; 11] = [
    "items",
    "prefixItems",
    "additionalProperties",
    "anyOf",
    "oneOf",
    "allOf",
    "not",
    "if",
    "then",
    "else",
    "contains",
];

/// Visits a schema and each one in it, with its path.
pub fn walk(schema: &Value, path: &str, visit: &mut impl FnMut(&Value, &str)) {
    let Some(keywords) = schema.as_object() else { return };
    visit(schema, path);
    for (keyword, inner) in keywords {
        match inner {
            Value::Object(named) if BY_NAME.contains(&keyword.as_str()) => {
                named.iter().for_each(|(name, inner)| walk(inner, &format!("{path}.{keyword}.{name}"), visit))
            }
            _ if !NESTED.contains(&keyword.as_str()) => {}
            Value::Array(list) => list
                .iter()
                .enumerate()
                .for_each(|(index, inner)| walk(inner, &format!("{path}.{keyword}[{index}]"), visit)),
            _ => walk(inner, &format!("{path}.{keyword}"), visit),
        }
    }
}

pub fn has_type(schema: &Value, name: &str) -> bool {
    schema["type"] == name || items(&schema["type"]).iter().any(|own| own == name)
}

/// The schemas that describe the same value as this one: what it refers to, and then its choices.
pub fn stand_ins<'a>(root: &'a Value, schema: &'a Value) -> impl Iterator<Item = &'a Value> {
    let choices = ["anyOf", "oneOf", "allOf"].into_iter().flat_map(|keyword| items(&schema[keyword]));
    resolve(root, text(&schema["$ref"])).into_iter().chain(choices)
}

/// Whether a tool's schema has this property at its top, wherever it keeps it.
pub fn has_parameter(root: &Value, name: &str) -> bool {
    // A schema can refer to itself.
    let (mut seen, mut left) = (HashSet::new(), vec![root]);
    while let Some(schema) = left.pop() {
        if schema["properties"].get(name).is_some() {
            return true;
        }
        left.extend(stand_ins(root, schema).filter(|inner| seen.insert(std::ptr::from_ref(*inner))));
    }
    false
}

pub fn check_soundness(root: &Value, path: &str, breaches: &mut Breaches) {
    walk(root, path, &mut |schema, path| {
        let is_type = |name: &Value| name.as_str().is_some_and(|name| TYPES.contains(&name));
        let has_shape = |keyword: &str, fits: &dyn Fn(&Value) -> bool| schema.get(keyword).is_none_or(fits);
        let is_schema = |inner: &Value| inner.is_object() || inner.is_boolean();
        let leads_somewhere = |reference: &Value| {
            reference.as_str().is_some_and(|to| !to.starts_with("#/") || resolve(root, to).is_some())
        };
        let rules = [
            ("a `$ref` must lead to a schema", has_shape("$ref", &leads_somewhere)),
            (
                "`type` must name types of JSON Schema",
                has_shape("type", &|names| {
                    is_type(names) || names.as_array().is_some_and(|all| all.iter().all(is_type))
                }),
            ),
            (
                "`required` must be a list of names",
                has_shape("required", &|names| names.as_array().is_some_and(|all| all.iter().all(Value::is_string))),
            ),
            (
                "`properties` must map names to schemas",
                has_shape("properties", &|named| named.as_object().is_some_and(|all| all.values().all(is_schema))),
            ),
            ("`enum` must be a list", has_shape("enum", &Value::is_array)),
            (
                "`exclusiveMinimum` and `exclusiveMaximum` must be numbers",
                has_shape("exclusiveMinimum", &Value::is_number) && has_shape("exclusiveMaximum", &Value::is_number),
            ),
        ];
        rules.into_iter().for_each(|(rule, holds)| breaches.advise(holds, rule, format_args!("{path}")));
    });
}
