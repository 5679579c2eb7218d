//! The slips that people make with particular keys, and the short forms that those keys allow.

use serde_json::Value;

use super::call::Call;
use super::call_expect::CallExpect;
use super::step::{Say, Screen};
use super::values::TextExpect;

/// Whether serde's name for a type is that of `T`. So the compiler notices when the type is renamed.
pub fn is<T>(serde_name: &str) -> bool {
    std::any::type_name::<T>().rsplit("::").next() == Some(serde_name)
}

fn has_matchers(type_name: &str) -> bool {
    is::<CallExpect>(type_name) || is::<TextExpect>(type_name) || is::<Screen>(type_name)
}

/// The key of a type that may be written as the text of that key.
pub fn short_form_key(type_name: &str) -> Option<&'static str> {
    is::<Say>(type_name).then_some("text")
}

/// Here a null that overrides nothing would silently remove a check.
pub fn needs_text(type_name: &str, key: &str) -> bool {
    has_matchers(type_name)
        && ["contains", "lacks", "error", "blocked", "writes", "within", "progress", "status"].contains(&key)
}

pub fn for_unknown_key(key: &str, known: &[&str]) -> Option<&'static str> {
    match key {
        "args" if known.contains(&"command") => Some("arguments go in `command`, as in [python3, /suite/server.py]"),
        "command" if known.contains(&"scenarios") => {
            Some("put it under `agent`, or if this is a profile, name it with --agent")
        }
        "quirks" if known.contains(&"raw_args") => Some("`quirks` goes beside `call`, and not inside it"),
        _ => None,
    }
}

pub fn for_text_in_place_of(type_name: &str, text: &str) -> Option<String> {
    let as_tool = is::<Call>(type_name).then(|| format!("write {{ tool: {text} }}"));
    as_tool.or_else(|| has_matchers(type_name).then(|| format!("write {{ contains: {} }}", Value::from(text))))
}

pub fn for_command_in_one_string(line: &str) -> String {
    let words = shlex::split(line).filter(|_| !line.contains(['{', '|', '&', ';', '$', '>', '<']));
    format!("write {}", Value::from(words.unwrap_or_else(|| vec!["sh".into(), "-c".into(), line.into()])))
}
