//! Writes a suite's keys as people would.

use serde_json::{Map, Value, json};

use super::WrittenScenario;

const MAX_LINE_CHARS: usize = 120;

/// The first line of a saved suite, by which a later run of `command` knows that it may replace the file.
pub fn heading(command: &str) -> String {
    format!("# Written by `proof {command}`: one scenario for each finding. It passes once the bugs are fixed.\n")
}

/// `inherited` scenarios are deleted, unless one here has their name.
pub fn suite(top: &Map<String, Value>, inherited: &[String], scenarios: &[WrittenScenario]) -> String {
    let mut text: String = top.iter().map(|(key, value)| entry(key, value, 0)).collect();
    text += "scenarios:\n";
    let is_deleted = |name: &&String| scenarios.iter().all(|own| own.name != **name);
    text.extend(inherited.iter().filter(is_deleted).map(|name| entry(name, &Value::Null, 2)));
    for WrittenScenario { name, comment, keys } in scenarios {
        text.extend(comment.lines().map(|line| format!("  # {line}\n")));
        text += &entry(name, &keys.clone().into(), 2);
    }
    text
}

/// On one line if it fits, and otherwise with a line for each of its members.
pub fn entry(key: &str, value: &Value, indent: usize) -> String {
    let head = format!("{:indent$}{}:", "", word(key));
    let line = format!("{head} {}\n", flow(value));
    match value {
        _ if line.chars().count() <= MAX_LINE_CHARS && key != "steps" => line,
        Value::Object(members) => {
            members.iter().fold(head + "\n", |text, (key, member)| text + &entry(key, member, indent + 2))
        }
        Value::Array(items) => items.iter().fold(head + "\n", |text, item| text + &list_item(item, indent + 2)),
        _ => line,
    }
}

/// A map has its first member beside the dash, as people write a step.
fn list_item(item: &Value, indent: usize) -> String {
    match item.as_object().filter(|members| !members.is_empty()) {
        Some(members) => {
            let lines: String = members.iter().map(|(key, member)| entry(key, member, indent + 2)).collect();
            format!("{:indent$}- {}", "", &lines[indent + 2..])
        }
        None => format!("{:indent$}- {}\n", "", flow(item)),
    }
}

/// On one line.
pub fn flow(value: &Value) -> String {
    match value {
        Value::Object(members) if !members.is_empty() => {
            let members: Vec<String> =
                members.iter().map(|(key, member)| format!("{}: {}", word(key), flow(member))).collect();
            format!("{{ {} }}", members.join(", "))
        }
        Value::Array(items) => format!("[{}]", items.iter().map(flow).collect::<Vec<_>>().join(", ")),
        Value::String(text) => word(text),
        other => other.to_string(),
    }
}

/// In quotes, unless it is a name that can be taken for nothing else.
fn word(text: &str) -> String {
    let is_name = text.starts_with(|first: char| first.is_ascii_alphabetic())
        && text.chars().all(|character| character.is_ascii_alphanumeric() || "_-.".contains(character));
    if is_name && !["true", "false", "null"].contains(&&*text.to_lowercase()) {
        return text.to_owned();
    }
    // YAML takes these for line breaks, or refuses them.
    let escaped = |character: char| match character {
        '\u{7f}'..='\u{9f}' | '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}' => {
            format!("\\u{:04x}", character as u32)
        }
        other => other.to_string(),
    };
    json!(text).to_string().chars().map(escaped).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::host::suite::read_as_json;

    #[test]
    fn what_is_written_reads_back_the_same() {
        let odd = ["", "no", "True", "1.0", "a: b", "# c", "line\u{2028}\u{85}\n\0", "😀 \\ \"", "{{ a }}", "~"];
        let texts: Map<_, _> = odd.iter().map(|text| ((*text).to_owned(), json!(text))).collect();
        let value =
            json!({ "steps": [texts, [1.5, null, false, {}, []]], "wide": { "a": texts, "b": 9007199254740993_u64 } });
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, entry("all", &value, 0)).unwrap();
        assert_eq!(read_as_json(file.path()).unwrap(), json!({ "all": value }));
    }
}
