//! Whether a value has the shape that a JSON Schema asks for: its types, members and choices.
//! Any other keyword is taken to hold, so whatever is refused here, a full validator refuses too.

use serde_json::{Map, Value};

use super::items;
use super::json::MAX_NESTING;
use crate::plumbing::json::{is_same, resolve};

/// Stops references that lead in a circle, and keeps clear of the parts of a message that are kept as text.
const MAX_DEPTH: usize = MAX_NESTING - 10;
/// Stops choices within choices from taking for ever.
const MAX_STEPS: usize = 5_000_000;

/// The error says where the value does not fit, and how.
pub fn check(value: &Value, schema: &Value) -> Result<(), String> {
    Checker { root: schema, steps: 0 }.check(value, schema, 0).map_err(|misfit| format!("${misfit}"))
}

/// These schemas, and all that they bring to bear on a value by references, `allOf` and the choices that it fits.
/// Of choices that it fits none of, all count.
pub fn bearing_on<'a>(value: &Value, schemas: impl IntoIterator<Item = &'a Value>, root: &'a Value) -> Vec<&'a Value> {
    let mut found: Vec<&Value> = Vec::new();
    let mut pending = Vec::from_iter(schemas);
    let mut checker = Checker { root, steps: 0 };
    while let Some(schema) = pending.pop() {
        if !schema.is_object() || found.iter().any(|known| std::ptr::eq(*known, schema)) {
            continue;
        }
        found.push(schema);
        pending.extend(referred(root, schema).into_iter().chain(items(&schema["allOf"])));
        for choices in ["anyOf", "oneOf"].map(|keyword| items(&schema[keyword])) {
            let fitting: Vec<&Value> =
                choices.iter().filter(|choice| checker.check(value, choice, 0).is_ok()).collect();
            pending.extend(if fitting.is_empty() { choices.iter().collect() } else { fitting });
        }
    }
    found
}

/// What a schema's `$ref` leads to within the same document.
fn referred<'a>(root: &'a Value, schema: &Value) -> Option<&'a Value> {
    resolve(root, schema["$ref"].as_str()?)
}

struct Checker<'a> {
    root: &'a Value,
    steps: usize,
}

impl Checker<'_> {
    fn check(&mut self, value: &Value, schema: &Value, depth: usize) -> Result<(), String> {
        self.steps += 1;
        if depth > MAX_DEPTH || self.steps > MAX_STEPS || (value.is_null() && schema["nullable"] == true) {
            return Ok(());
        }
        if schema["$ref"].is_string() {
            // Drafts differ on whether its siblings count.
            return referred(self.root, schema).map_or(Ok(()), |target| self.check(value, target, depth + 1));
        }
        check_alone(value, schema)?;
        items(&schema["allOf"]).iter().try_for_each(|part| self.check(value, part, depth + 1))?;
        for keyword in ["anyOf", "oneOf"] {
            let choices = items(&schema[keyword]);
            if !choices.is_empty() && choices.iter().all(|choice| self.check(value, choice, depth + 1).is_err()) {
                return Err(format!(" fits no choice of its `{keyword}`"));
            }
        }
        match value {
            Value::Object(members) => self.check_members(members, schema, depth + 1),
            Value::Array(elements) => {
                let mut rest = elements.iter().enumerate().skip(items(&schema["prefixItems"]).len());
                rest.try_for_each(|(index, element)| {
                    self.check(element, &schema["items"], depth + 1).map_err(|misfit| format!("[{index}]{misfit}"))
                })
            }
            _ => Ok(()),
        }
    }

    fn check_members(&mut self, members: &Map<String, Value>, schema: &Value, depth: usize) -> Result<(), String> {
        let mut required = items(&schema["required"]).iter().filter_map(Value::as_str);
        if let Some(name) = required.find(|name| !members.contains_key(*name)) {
            return Err(format!(" lacks `{name}`"));
        }
        let others = schema.get("additionalProperties").filter(|_| schema.get("patternProperties").is_none());
        for (name, member) in members {
            if let Some(schema) = schema["properties"].get(name).or(others) {
                self.check(member, schema, depth).map_err(|misfit| format!(".{name}{misfit}"))?;
            }
        }
        Ok(())
    }
}

fn check_alone(value: &Value, schema: &Value) -> Result<(), String> {
    let types = &schema["type"];
    let is_among = |allowed: &[Value]| allowed.iter().any(|one| is_same(one, value));
    if *schema == false {
        Err(" is not allowed".to_owned())
    } else if !types.as_array().map_or_else(|| has_type(value, types), |all| all.iter().any(|one| has_type(value, one)))
    {
        Err(format!(" is not of the type {types}"))
    } else if schema["enum"].as_array().is_some_and(|allowed| !is_among(allowed))
        || schema.get("const").is_some_and(|only| !is_same(only, value))
    {
        Err(" is none of the values allowed".to_owned())
    } else {
        Ok(())
    }
}

fn has_type(value: &Value, name: &Value) -> bool {
    match name.as_str() {
        Some("null") => value.is_null(),
        Some("boolean") => value.is_boolean(),
        Some("string") => value.is_string(),
        Some("number") => value.is_number(),
        Some("integer") => value.as_f64().is_some_and(|number| number.fract() == 0.0),
        Some("array") => value.is_array(),
        Some("object") => value.is_object(),
        _ => true,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn says_where_a_value_does_not_fit() {
        let row = json!({
            "type": "object",
            "required": ["id"],
            "additionalProperties": false,
            "properties": {
                "id": { "type": "integer" },
                "state": { "enum": ["on", 2] },
                "note": { "anyOf": [{ "type": "string" }, { "type": "null" }] },
            },
        });
        let schema =
            json!({ "properties": { "rows": { "items": { "$ref": "#/$defs/Row" } } }, "$defs": { "Row": row } });
        let misfit = |row: Value| check(&json!({ "rows": [{ "id": 1 }, row] }), &schema).err();
        assert_eq!(misfit(json!({ "id": 2.0, "state": 2.0, "note": null })), None);
        for (row, wanted) in [
            (json!({}), "$.rows[1] lacks `id`"),
            (json!({ "id": 1.5 }), r#"$.rows[1].id is not of the type "integer""#),
            (json!({ "id": 1, "state": "off" }), "$.rows[1].state is none of the values allowed"),
            (json!({ "id": 1, "note": 1 }), "$.rows[1].note fits no choice of its `anyOf`"),
            (json!({ "id": 1, "more": 1 }), "$.rows[1].more is not allowed"),
        ] {
            assert_eq!(misfit(row).as_deref(), Some(wanted));
        }
    }

    #[test]
    fn a_schema_that_leads_in_circles_ends() {
        assert_eq!(check(&json!(1), &json!({ "allOf": [{ "$ref": "#" }, { "$ref": "#" }] })), Ok(()));
    }
}
