//! Whether a server got the arguments that the model gave.

use serde_json::Value;

use crate::guest::model::parameters::is_required;
use crate::plumbing::json::is_same;
use crate::protocol::mcp::shape;

/// Equal, except that an agent may add a null, leave out one that is not required, and fill in a default from the
/// tool's schema.
pub fn same_arguments(scripted: &Value, received: &Value, schema: &Value) -> bool {
    is_faithful(scripted, received, vec![schema], schema)
}

/// `schemas` are those for this place in the arguments, and `root` is the tool's.
fn is_faithful(scripted: &Value, received: &Value, schemas: Vec<&Value>, root: &Value) -> bool {
    if is_same(scripted, received) {
        return true;
    }
    let schemas = shape::bearing_on(received, schemas, root);
    match (scripted, received) {
        (Value::Object(given), Value::Object(got)) => {
            let mut keys = given.keys().chain(got.keys().filter(|key| !given.contains_key(*key)));
            keys.all(|key| {
                let of_member = schemas.iter().map(|schema| member_schema(schema, key)).collect();
                match given.get(key) {
                    Some(_) if !got.contains_key(key) && schemas.iter().any(|schema| is_required(schema, key)) => false,
                    Some(member) => is_faithful(member, &received[key], of_member, root),
                    None => received[key].is_null() || is_default(&received[key], of_member, root),
                }
            })
        }
        (Value::Array(given), Value::Array(got)) if given.len() == got.len() => (0..given.len()).all(|index| {
            let of_item = schemas.iter().map(|schema| item_schema(schema, index)).collect();
            is_faithful(&given[index], &got[index], of_item, root)
        }),
        _ => false,
    }
}

/// A default that is an object may have defaults filled in in its turn.
fn is_default(received: &Value, schemas: Vec<&Value>, root: &Value) -> bool {
    let schemas = shape::bearing_on(received, schemas, root);
    let mut defaults = schemas.iter().filter_map(|schema| schema.get("default"));
    defaults.any(|default| is_faithful(default, received, schemas.clone(), root))
}

fn member_schema<'a>(schema: &'a Value, key: &str) -> &'a Value {
    let fits = |pattern: &str| regex::Regex::new(pattern).is_ok_and(|pattern| pattern.is_match(key));
    let by_pattern = || Some(schema["patternProperties"].as_object()?.iter().find(|(pattern, _)| fits(pattern))?.1);
    schema["properties"].get(key).or_else(by_pattern).unwrap_or(&schema["additionalProperties"])
}

/// Older drafts give a tuple's schemas as a list in `items`.
fn item_schema(schema: &Value, index: usize) -> &Value {
    schema["prefixItems"].get(index).or(schema["items"].get(index)).unwrap_or(&schema["items"])
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_default_may_be_added_wherever_the_schema_keeps_it() {
        let options = json!({ "$ref": "#/$defs/Options" });
        let shape = |kind, size| json!({ "properties": { "kind": { "const": kind }, "size": { "default": size } } });
        let schema = json!({
            "allOf": [{ "$ref": "#" }, { "properties": { "top": { "default": true } } }],
            "properties": {
                "one": { "anyOf": [options, { "type": "null" }] },
                "preset": { "allOf": [options], "default": {} },
                "many": { "items": options },
                "pair": { "prefixItems": [{}, options] },
                "named": { "additionalProperties": options },
                "strict": { "required": ["owner"] },
                "shape": { "oneOf": [shape("dot", 1), shape("disc", 9)] },
            },
            "$defs": { "Options": { "properties": { "limit": { "$ref": "#/$defs/Limit" } } }, "Limit": { "default": 10 } },
        });
        for (scripted, received, is_same) in [
            (json!({}), json!({ "top": true, "one": null }), true),
            (json!({}), json!({ "top": false }), false),
            (json!({ "top": null }), json!({ "top": true }), false),
            (json!({ "top": true }), json!({}), false),
            (json!({ "strict": { "owner": null, "note": null } }), json!({ "strict": { "owner": null } }), true),
            (json!({ "strict": { "owner": null } }), json!({ "strict": {} }), false),
            (json!({ "one": {} }), json!({ "one": { "limit": 10.0 } }), true),
            (json!({ "one": {} }), json!({ "one": { "limit": 11 } }), false),
            (json!({ "one": { "limit": 3 } }), json!({ "one": { "limit": 10 } }), false),
            (json!({}), json!({ "one": { "limit": 10 } }), false),
            (json!({}), json!({ "preset": { "limit": 10 } }), true),
            (json!({ "many": [{}] }), json!({ "many": [{ "limit": 10 }] }), true),
            (json!({ "many": [] }), json!({ "many": [{ "limit": 10 }] }), false),
            (json!({ "pair": [{}, {}] }), json!({ "pair": [{}, { "limit": 10 }] }), true),
            (json!({ "pair": [{}, {}] }), json!({ "pair": [{ "limit": 10 }, {}] }), false),
            (json!({ "named": { "a": {} } }), json!({ "named": { "a": { "limit": 10 } } }), true),
            (json!({ "shape": { "kind": "dot" } }), json!({ "shape": { "kind": "dot", "size": 1 } }), true),
            (json!({ "shape": { "kind": "dot" } }), json!({ "shape": { "kind": "dot", "size": 9 } }), false),
        ] {
            assert_eq!(same_arguments(&scripted, &received, &schema), is_same, "{scripted} as {received}");
        }
    }
}
