//! Reads and compares JSON values.

use serde_json::Value;

/// Empty, unless the value is a list.
pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Empty, unless the value is a string.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// What a `$ref` into the same document leads to.
pub fn resolve<'a>(root: &'a Value, reference: &str) -> Option<&'a Value> {
    root.pointer(&percent_encoding::percent_decode_str(reference.strip_prefix('#')?).decode_utf8_lossy())
}

/// `1` and `1.0` are one number in JSON.
pub fn is_same(left: &Value, right: &Value) -> bool {
    match (left, right) {
        (Value::Number(left), Value::Number(right)) if left.is_f64() || right.is_f64() => {
            left.as_f64() == right.as_f64()
        }
        (Value::Array(left), Value::Array(right)) => {
            left.len() == right.len() && left.iter().zip(right).all(|(left, right)| is_same(left, right))
        }
        (Value::Object(left), Value::Object(right)) => {
            left.len() == right.len()
                && left.iter().all(|(key, left)| right.get(key).is_some_and(|right| is_same(left, right)))
        }
        _ => left == right,
    }
}
