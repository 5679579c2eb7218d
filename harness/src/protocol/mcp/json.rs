//! The one reader of the JSON in MCP messages. It takes what real clients take, which is more than serde does.

use serde::de::IgnoredAny;
use serde_json::Value;

/// What lies deeper is kept as its JSON text, so that no later reader runs out of stack or meets serde's limit of 128.
pub const MAX_NESTING: usize = 100;

#[derive(Debug, Default)]
pub struct Parsed {
    pub value: Value,
    /// Each half has become U+FFFD.
    pub had_half_a_pair: bool,
    /// How many objects and arrays were within each other, as it was sent.
    pub nesting: usize,
}

pub fn parse(bytes: &[u8]) -> serde_json::Result<Parsed> {
    if let Ok(value) = serde_json::from_slice(bytes)
        && let nesting @ ..=MAX_NESTING = nesting_of(&value)
    {
        return Ok(Parsed { value, had_half_a_pair: false, nesting });
    }
    // This checks the grammar alone, at any depth.
    serde_json::from_slice::<IgnoredAny>(bytes)?;
    let mut mended = bytes.to_vec();
    let had_half_a_pair = replace_half_pairs(&mut mended);
    let (folded, nesting) = fold_deep_parts(&mended);
    Ok(Parsed { value: serde_json::from_slice(&folded)?, had_half_a_pair, nesting })
}

/// Null, if it is not JSON.
pub fn parse_or_null(bytes: &[u8]) -> Value {
    parse(bytes).unwrap_or_default().value
}

fn nesting_of(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(nesting_of).max().unwrap_or(0),
        Value::Object(members) => 1 + members.values().map(nesting_of).max().unwrap_or(0),
        _ => 0,
    }
}

/// Says whether there was any. In sound JSON, a backslash stands only in a string.
fn replace_half_pairs(json: &mut [u8]) -> bool {
    const ESCAPE: usize = r"\u0000".len();
    let unit_at = |json: &[u8], at: usize| {
        let digits = json.get(at..at + ESCAPE)?.strip_prefix(br"\u")?;
        u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
    };
    let (mut at, mut has_replaced) = (0, false);
    while let Some(offset) = memchr::memchr(b'\\', &json[at..]) {
        at += offset;
        at += match (unit_at(json, at), unit_at(json, at + ESCAPE)) {
            (Some(0xD800..=0xDBFF), Some(0xDC00..=0xDFFF)) => 2 * ESCAPE,
            (Some(0xD800..=0xDFFF), _) => {
                json[at..at + ESCAPE].copy_from_slice(br"\ufffd");
                has_replaced = true;
                ESCAPE
            }
            _ => 2,
        };
    }
    has_replaced
}

/// Also gives the deepest nesting.
fn fold_deep_parts(json: &[u8]) -> (Vec<u8>, usize) {
    let mut folded = Vec::with_capacity(json.len());
    let mut brackets = super::framing::Brackets::default();
    let (mut copied, mut deepest) = (0, 0);
    for (at, byte) in json.iter().enumerate() {
        let was_deep = brackets.depth > MAX_NESTING;
        brackets.add(*byte);
        deepest = deepest.max(brackets.depth);
        match (was_deep, brackets.depth > MAX_NESTING) {
            (false, true) => {
                folded.extend_from_slice(&json[copied..at]);
                copied = at;
            }
            (true, false) => {
                folded.extend(Value::from(String::from_utf8_lossy(&json[copied..=at])).to_string().bytes());
                copied = at + 1;
            }
            _ => {}
        }
    }
    folded.extend_from_slice(&json[copied..]);
    (folded, deepest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn replaces_only_half_a_pair() {
        let parsed = parse(br#"["\ud83d\ude00 \\ud83d \ud83d\ud83d\ude00 \ude00"]"#).unwrap();
        assert_eq!(parsed.value[0], "😀 \\ud83d \u{fffd}😀 \u{fffd}");
        assert!(parsed.had_half_a_pair && !parse(br#""\ud83d\ude00""#).unwrap().had_half_a_pair);
    }

    #[test]
    fn keeps_what_is_deep_as_text() {
        for depth in [MAX_NESTING, MAX_NESTING + 1, 140, 100_000] {
            let parsed = parse(format!(r#"{}"]core"{}"#, "[".repeat(depth), "]".repeat(depth)).as_bytes()).unwrap();
            assert_eq!((parsed.nesting, nesting_of(&parsed.value)), (depth, MAX_NESTING));
            assert!(parsed.value.to_string().contains("]core"));
        }
    }

    #[test]
    fn refuses_what_is_not_json_at_any_depth() {
        for text in [format!("{}oops{}", "[".repeat(140), "]".repeat(140)), r#""\ud8""#.into(), "{} {}".into()] {
            assert!(parse(text.as_bytes()).is_err(), "{text}");
        }
    }
}
