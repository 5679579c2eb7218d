//! Whether a server got the arguments that the model gave.

use serde_json::Value;

/// Equal, except that an agent may spell out or leave out a null, and fill in a default from the tool's schema.
pub fn same_arguments(scripted: &Value, received: &Value, schema: &Value) -> bool {
    match (scripted, received) {
        (Value::Object(left), Value::Object(right)) => left.keys().chain(right.keys()).all(|key| {
            let schema = &schema["properties"][key];
            same_arguments(&scripted[key], &received[key], schema)
                || (!left.contains_key(key) && received[key] == schema["default"])
        }),
        (Value::Array(left), Value::Array(right)) => {
            left.len() == right.len()
                && left.iter().zip(right).all(|(left, right)| same_arguments(left, right, &schema["items"]))
        }
        (Value::Number(left), Value::Number(right)) if left.is_f64() || right.is_f64() => {
            left.as_f64() == right.as_f64()
        }
        _ => scripted == received,
    }
}
