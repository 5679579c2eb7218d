//! The slips that people make with particular keys, and the short forms that those keys allow.

use serde_json::Value;

/// A type that may be written as the text of one of its keys.
const SHORT_FORMS: [(&str, &str); 1] = [("Say", "text")];
/// In these a null that overrides nothing would silently remove a check.
const MATCHERS: [&str; 3] = ["CallExpect", "TextExpect", "Screen"];

pub fn short_form_key(type_name: &str) -> Option<&'static str> {
    SHORT_FORMS.iter().find(|(name, _)| *name == type_name).map(|(_, key)| *key)
}

pub fn needs_text(type_name: &str, key: &str) -> bool {
    MATCHERS.contains(&type_name) && ["contains", "lacks", "error", "blocked"].contains(&key)
}

pub fn for_unknown_key(key: &str, known: &[&str]) -> Option<&'static str> {
    (key == "args" && known.contains(&"command"))
        .then_some("arguments go in `command`, as in [python3, /suite/server.py]")
}

pub fn for_text_in_place_of(type_name: &str, text: &str) -> Option<String> {
    match type_name {
        "Call" => Some(format!("write {{ tool: {text} }}")),
        "Screen" | "TextExpect" | "CallExpect" => Some(format!("write {{ contains: {} }}", Value::from(text))),
        _ => None,
    }
}

pub fn for_command_in_one_string(line: &str) -> String {
    let words = shlex::split(line).filter(|_| !line.contains(['{', '|', '&', ';', '$', '>', '<']));
    format!("write {}", Value::from(words.unwrap_or_else(|| vec!["sh".into(), "-c".into(), line.into()])))
}
