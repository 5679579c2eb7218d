//! A saved suite has its own folder at /suite, so paths into the subject's folder must be spelt anew.

use serde_json::Value;

use crate::contract::layout::SUITE;

/// Puts `folder` in place of /suite in every text, and says whether any had it.
pub fn move_out_of_suite(value: &mut Value, folder: &str) -> bool {
    let any_moved = |items: &mut dyn Iterator<Item = &mut Value>| {
        items.fold(false, |moved, item| move_out_of_suite(item, folder) | moved)
    };
    match value {
        Value::String(text) => move_in_text(text, folder),
        Value::Array(items) => any_moved(&mut items.iter_mut()),
        Value::Object(members) => any_moved(&mut members.values_mut()),
        _ => false,
    }
}

fn move_in_text(text: &mut String, folder: &str) -> bool {
    let is_of_a_name = |character: char| character.is_alphanumeric() || "._-~".contains(character);
    let is_whole_path = |start: &usize| {
        !text[..*start].ends_with(is_of_a_name) && !text[start + SUITE.len()..].starts_with(is_of_a_name)
    };
    let starts: Vec<usize> = text.rmatch_indices(SUITE).map(|(start, _)| start).filter(is_whole_path).collect();
    for start in &starts {
        text.replace_range(*start..start + SUITE.len(), folder);
    }
    !starts.is_empty()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn every_path_into_the_suite_moves_and_no_other() {
        let mut command = json!(["cat /suite/a '/suite/b'", { "cwd": "/suite" }]);
        assert!(move_out_of_suite(&mut command, "/own"));
        assert_eq!(command, json!(["cat /own/a '/own/b'", { "cwd": "/own" }]));
        assert!(!move_out_of_suite(&mut json!(["/opt/suite/a", "/suites"]), "/own"));
    }
}
