//! A value that fits a JSON Schema, for a request that wants its answer in that shape.

use serde_json::{Map, Value, json};

use super::json::{items, text};
use super::schema::stand_ins;

/// A schema can refer to itself without end.
const MAX_DEPTH: usize = 12;
const MAX_REPEATS: u64 = 100;

pub fn fitting(schema: &Value) -> Value {
    if schema.as_object().is_none_or(|keywords| keywords.is_empty()) {
        json!({})
    } else {
        sample(schema, schema, 0, &mut 10_000)
    }
}

/// A fitting value for each member that an object's schema requires.
pub fn least_arguments(schema: &Value) -> Map<String, Value> {
    let mut members = fitting(schema).as_object().cloned().unwrap_or_default();
    members.retain(|name, _| items(&schema["required"]).iter().any(|own| own == name));
    members
}

/// `room` is how many more values may be made.
fn sample(root: &Value, schema: &Value, depth: usize, room: &mut usize) -> Value {
    *room = room.saturating_sub(1);
    if depth > MAX_DEPTH || *room == 0 {
        return Value::Null;
    }
    if let Some(fixed) = schema.get("const").or(items(&schema["enum"]).iter().min_by_key(|value| **value == true)) {
        return fixed.clone();
    }
    if let Some(inner) = stand_ins(root, schema).next() {
        return sample(root, inner, depth + 1, room);
    }
    let at_least = |keyword: &str| schema[keyword].as_u64().unwrap_or(0).min(MAX_REPEATS) as usize;
    // Gemini spells types in capitals.
    match text(items(&schema["type"]).first().unwrap_or(&schema["type"])).to_lowercase().as_str() {
        "string" => string(schema, at_least("minLength")).into(),
        "integer" | "number" => number(schema),
        "boolean" => false.into(),
        "null" => Value::Null,
        "array" => (0..at_least("minItems")).map(|_| sample(root, &schema["items"], depth + 1, room)).collect(),
        _ => {
            let is_needed = |name: &String| depth == 0 || items(&schema["required"]).iter().any(|own| own == name);
            let properties = schema["properties"].as_object().into_iter().flatten().filter(|(name, _)| is_needed(name));
            Value::Object(
                properties.map(|(name, inner)| (name.clone(), sample(root, inner, depth + 1, room))).collect(),
            )
        }
    }
}

fn string(schema: &Value, min_length: usize) -> String {
    let formatted = match text(&schema["format"]) {
        "date-time" => "2000-01-01T00:00:00Z",
        "date" => "2000-01-01",
        "time" => "00:00:00Z",
        "email" => "ok@example.test",
        "uri" => "https://example.test/",
        "uuid" => "00000000-0000-4000-8000-000000000000",
        _ => "OK",
    };
    let max_length = schema["maxLength"].as_u64().map_or(usize::MAX, |max| max as usize);
    format!("{formatted:.<min_length$}").chars().take(max_length).collect()
}

fn number(schema: &Value) -> Value {
    let bound = |keyword: &str| schema[keyword].as_f64();
    match (schema.get("minimum"), bound("exclusiveMinimum"), bound("maximum").or(bound("exclusiveMaximum"))) {
        (Some(least), _, _) => least.clone(),
        (None, Some(low), Some(high)) if high - low <= 1.0 && schema["type"] != "integer" => low.midpoint(high).into(),
        (None, Some(low), _) => (low.floor() as i64 + 1).into(),
        (None, None, Some(high)) if high <= 0.0 => (high.floor() as i64 - 1).into(),
        _ => 0.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn follows_references_bounds_and_loops() {
        let schema = json!({
            "type": "object",
            "$defs": { "Mood": { "enum": ["calm", "urgent"] } },
            "properties": {
                "mood": { "$ref": "#/$defs/Mood" },
                "tags": { "type": "array", "minItems": 1, "items": { "type": "string", "minLength": 4 } },
                "score": { "type": ["integer", "null"], "exclusiveMinimum": 2 },
                "parent": { "$ref": "#" },
            },
        });
        assert_eq!(fitting(&schema), json!({ "mood": "calm", "tags": ["OK.."], "score": 3, "parent": {} }));
    }
}
