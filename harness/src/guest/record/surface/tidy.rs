//! Brings content into the form in which it is masked and compared.

use std::sync::LazyLock;

use serde_json::Value;

use crate::guest::record::secrets::Secrets;

/// Lists in a schema whose order means nothing, and which often come from a set.
const UNORDERED: [&str; 2] = ["required", "enum"];
/// Agents tell the model which kernel they run on.
static KERNEL: LazyLock<String> =
    LazyLock::new(|| nix::sys::utsname::uname().expect("uname cannot fail").release().to_string_lossy().into_owned());

/// Replaces each text in a value, and then sorts the lists whose order means nothing.
pub fn rewrite_texts(value: &mut Value, rewrite: &mut impl FnMut(&str) -> String) {
    match value {
        Value::String(text) => *text = rewrite(text),
        Value::Array(items) => items.iter_mut().for_each(|item| rewrite_texts(item, rewrite)),
        Value::Object(fields) => {
            for (name, field) in fields {
                rewrite_texts(field, rewrite);
                if let Some(items) = field.as_array_mut().filter(|_| UNORDERED.contains(&name.as_str())) {
                    items.sort_by_cached_key(Value::to_string);
                }
            }
        }
        _ => {}
    }
}

/// Without secrets, the kernel's version or spaces at the ends of lines, and with invisible characters spelt out.
pub fn tidy(text: &str, secrets: &Secrets) -> String {
    let text = secrets.mask(text).replace(KERNEL.as_str(), "[kernel]");
    let lines: Vec<String> = text.trim().lines().map(|line| visible(line.trim_end())).collect();
    lines.join("\n")
}

/// A model reads these characters, and a reviewer would not see them.
fn visible(line: &str) -> String {
    let is_hidden = |character: char| {
        (character.is_control() && character != '\t')
            || matches!(character, '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{206f}')
            || matches!(character, '\u{feff}' | '\u{fffe}' | '\u{ffff}' | '\u{e0000}'..='\u{e01ef}')
    };
    let mut shown = String::with_capacity(line.len());
    for character in line.chars() {
        if is_hidden(character) { shown.extend(character.escape_unicode()) } else { shown.push(character) }
    }
    shown
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn line_ends_go_and_hidden_characters_show() {
        let secrets = Secrets::plant([].iter());
        assert_eq!(tidy("\r\nends  \r\nhere\n", &secrets), "ends\nhere");
        assert_eq!(tidy("no\u{200b}thing\u{e0041}", &secrets), "no\\u{200b}thing\\u{e0041}");
    }
}
