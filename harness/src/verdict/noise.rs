//! What differs between two runs of the same thing, and so says nothing.

use std::sync::LazyLock;

use regex::{Captures, Regex};

static TEMPORARY: LazyLock<Regex> = LazyLock::new(|| regex(r"(?-u)tmp[._-]?\w{6,}"));
static WORD: LazyLock<Regex> = LazyLock::new(|| regex(r"[A-Za-z0-9]+"));
static UUID: LazyLock<Regex> = LazyLock::new(|| regex(r"[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"));
static STARS: LazyLock<Regex> = LazyLock::new(|| regex(r"\*([-_.:T]*\*)+"));

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("a valid regex")
}

/// A program's name, which is random only for a temporary one.
pub fn without_temporary(name: &str) -> String {
    TEMPORARY.replace_all(name, "tmp*").into_owned()
}

/// Puts `*` in place of numbers, dates, hashes and random names.
pub fn without_ids(name: &str) -> String {
    let starred = |found: &Captures| {
        let (word, is_digit) = (&found[0], |character: char| character.is_ascii_digit());
        let stem = word.trim_end_matches(is_digit);
        let has_inner_capital = word[1..].contains(char::is_uppercase) && word.contains(char::is_lowercase);
        let is_random = stem.contains(is_digit)
            || word.chars().all(|character| character.is_ascii_hexdigit())
            || (word.len() == 6 && has_inner_capital);
        if stem.is_empty() || word.len() - stem.len() > 3 || (word.len() >= 6 && is_random) {
            "*".to_owned()
        } else {
            word.to_owned()
        }
    };
    STARS
        .replace_all(&WORD.replace_all(&TEMPORARY.replace_all(&UUID.replace_all(name, "*"), "tmp*"), starred), "*")
        .into_owned()
}

#[cfg(test)]
mod tests {
    use super::without_ids;

    #[test]
    fn ids_go_and_names_stay() {
        assert_eq!(
            without_ids("~/sessions/dump_20261225_101500_a3f9c1_20261225T101501.json"),
            "~/sessions/dump_*.json"
        );
        assert_eq!(without_ids("/tmp/tmpab_cdefg/run-550e8400-e29b-41d4-a716-446655440000.1234"), "/tmp/tmp*/run-*");
        assert_eq!(without_ids("POST /v1/python3/state.db"), "POST /v1/python3/state.db");
    }
}
