//! The made-up names, and their variants for a probe that needs a name which nothing has yet.

use serde_json::Value;

/// Every made-up name is this word, so that one tool finds what another has made.
pub const NAME: &str = "maple";
/// For where something is moved or copied to.
pub const OTHER_NAME: &str = "birch";
/// Follows a made-up name. `varied` puts a letter or two in its place, to make the name a new one.
pub const VARIANT_MARK: char = '\u{e000}';

/// With the made-up names of one variant. Variant 0 has them as they are.
pub fn varied(value: &Value, variant: usize) -> Value {
    let digits = std::iter::successors(Some(variant), |left| Some(left / 26)).take_while(|left| *left > 0);
    let letters: String = digits.map(|left| char::from(b'a' + (left % 26) as u8)).collect();
    serde_json::from_str(&value.to_string().replace(VARIANT_MARK, &letters)).unwrap_or_default()
}
