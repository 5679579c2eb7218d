//! What differs between two runs of the same thing, and so says nothing.

use std::sync::LazyLock;

use regex::{Captures, Regex};

static TEMPORARY: LazyLock<Regex> = LazyLock::new(|| regex(r"(?-u)tmp[._-]?\w{6,}"));
static WORD: LazyLock<Regex> = LazyLock::new(|| regex(r"[A-Za-z0-9]+"));
static UUID: LazyLock<Regex> = LazyLock::new(|| regex(r"[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"));
/// The pieces of a timestamp that are more than digits: `26T20`, `47Z`, `8PM`, `20h44`.
static CLOCK_WORD: LazyLock<Regex> = LazyLock::new(|| regex(r"(?i-u)^T?\d+([Thm]\d+)*(Z|UTC|[ap]m|[hms])?$"));
/// A day or a month by its name, once the number after it is a star.
static NAMED_DATE: LazyLock<Regex> = LazyLock::new(|| {
    let days = "(mon|tues?|wed(nes)?|thu(rs)?|fri|sat(ur)?|sun)(day)?";
    let months =
        "jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|(sep(tem)?|octo?|nov(em)?|dec(em)?)(ber)?";
    regex(&format!(r"(?i-u)(?<before>^|[-_./ *])(({days}|{months})[-_., ]+)+\*"))
});
static STARS: LazyLock<Regex> = LazyLock::new(|| regex(r"\*([-_.:T+ ]*\*)+"));

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("a valid regex")
}

/// A program's name, which is random only for a temporary one.
pub fn without_temporary(name: &str) -> String {
    TEMPORARY.replace_all(name, "tmp*").into_owned()
}

/// Puts `*` in place of numbers, timestamps, hashes and random names.
pub fn without_ids(name: &str) -> String {
    let name = without_temporary(&UUID.replace_all(name, "*"));
    let name = WORD.replace_all(&name, |found: &Captures| if is_id(&found[0]) { "*" } else { &found[0] }.to_owned());
    STARS.replace_all(&NAMED_DATE.replace_all(&name, "${before}*"), "*").into_owned()
}

fn is_id(word: &str) -> bool {
    let is_digit = |character: char| character.is_ascii_digit();
    let stem = word.trim_end_matches(is_digit);
    let has_inner_capital = word[1..].contains(char::is_uppercase) && word.contains(char::is_lowercase);
    let is_random = stem.contains(is_digit)
        || word.chars().all(|character| character.is_ascii_hexdigit())
        || (word.len() == 6 && has_inner_capital);
    CLOCK_WORD.is_match(word) || word.len() - stem.len() > 3 || (word.len() >= 6 && is_random)
}

#[cfg(test)]
mod tests {
    use super::without_ids;

    #[test]
    fn ids_go_and_names_stay() {
        for (name, wanted) in [
            ("~/sessions/dump_20261225_101500_a3f9c1_20261225T101501.json", "~/sessions/dump_*.json"),
            ("/tmp/tmpab_cdefg/run-550e8400-e29b-41d4-a716-446655440000.1234", "/tmp/tmp*/run-*"),
            ("~/2026/12/26/rollout-2026-12-26T20-44-47.jsonl", "~/*/*/*/rollout-*.jsonl"),
            ("~/logs/2026-12-26T20_44_47_123Z-debug-0.log", "~/logs/*-debug-*.log"),
            ("~/run 2026-12-26 20:44:47+01:00.log", "~/run *.log"),
            ("~/run-Sat-Dec-26-2026_8PM.log", "~/run-*.log"),
            ("~/run-26-December-2026.log", "~/run-*.log"),
            ("~/market-1/decoder.2", "~/market-*/decoder.*"),
            ("POST /v1/python3/state.db", "POST /v1/python3/state.db"),
        ] {
            assert_eq!(without_ids(name), wanted);
        }
    }
}
