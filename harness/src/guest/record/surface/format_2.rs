//! Masks as format 2 did: whatever looks like a date, a port or an id. Its snapshots and baselines are compared by these
//! rules, so they must never change.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::shapes::{CLOCK, DAY, MONTH, UUID, ascii_regex, is_limit};

/// Each pattern and what stands for it, in the order in which they are applied.
static RULES: LazyLock<Vec<(Regex, &str)>> = LazyLock::new(|| {
    let in_figures = r"\d{4}[-/]\d\d?[-/]\d\d?|\d\d?[/.]\d\d?[/.]\d{4}";
    let ordinal = r"\d\d?(st|nd|rd|th)?";
    let in_words = format!(r"({MONTH} +{ordinal},?( {CLOCK}( UTC)?)?|{ordinal} {MONTH},?|{MONTH}) \d{{4}}");
    let rules = [
        (UUID.to_owned(), "[id]"),
        (r"(?<kept>/tmp/)[\w.-]{5,60}\w".to_owned(), "${kept}[temporary]"),
        (
            r"(?<kept>localhost:|127(\.\d+){3}:|0\.0\.0\.0:|\[::1?\]:|\b(?i:port)[ :=]+)\d{2,5}\b".to_owned(),
            "${kept}[port]",
        ),
        (format!(r"\b({DAY},? )?({in_figures}|{in_words})([T ]{CLOCK}|T\d\d-\d\d-\d\d)?(,? \(?{DAY}\b\)?)?"), "[date]"),
        (r"\b\d{8}[T_-]\d{6}(Z|_[[:xdigit:]]+)?".to_owned(), "[date]"),
        (format!(r"\b{CLOCK}"), "[time]"),
        (r"\b\d{10}\.\d+".to_owned(), "[time]"),
        (r"(?<kept>\b(?i:pid|id|process)[ :=#]+)[[:xdigit:]]*\d[[:xdigit:]]*\b".to_owned(), "${kept}[id]"),
    ];
    rules.into_iter().map(|(pattern, stand_in)| (ascii_regex(&pattern), stand_in)).collect()
});
static LONG_WORD: LazyLock<Regex> = LazyLock::new(|| ascii_regex("[[:alnum:]]{8,}"));

pub fn mask(text: &str) -> String {
    let mut text = text.to_owned();
    // Most texts have no figure in them, and then the patterns need not even be compiled.
    if text.contains(|character: char| character.is_ascii_digit()) || text.contains("/tmp/") {
        for (pattern, stand_in) in RULES.iter() {
            text = pattern.replace_all(&text, *stand_in).into_owned();
        }
        let stand_in = |word: &Captures| if is_id(&word[0]) { "[id]" } else { &word[0] }.to_owned();
        text = LONG_WORD.replace_all(&text, stand_in).into_owned();
    }
    text
}

fn is_id(word: &str) -> bool {
    let is_digit = |character: char| character.is_ascii_digit();
    let runs_of_digits = word.split(|character| !is_digit(character)).filter(|run| !run.is_empty()).count();
    match word.parse() {
        Ok(number) => !is_limit(number),
        Err(_) if word.chars().all(|character| character.is_ascii_hexdigit()) => word.len() <= 128,
        Err(_) => (16..=64).contains(&word.len()) && runs_of_digits >= 2,
    }
}

#[cfg(test)]
mod tests {
    use super::mask;

    #[test]
    fn what_changes_by_itself_goes() {
        for (text, wanted) in [
            ("Started: Saturday, December 26, 2026 08:44 PM", "Started: [date]"),
            ("at 2026-12-26T20:44:47.123+00:00, or 12/26/2026 (Sat)", "at [date], or [date]"),
            ("Sat Dec  6 20:44:47 UTC 2026; Sat, 26 Dec 2026 20:44:47 GMT", "[date]; [date] GMT"),
            ("It is 8:44 pm in December 2026, or 1798317887.25", "It is [time] in [date], or [time]"),
            (
                "http://127.0.0.1:41873/mcp, localhost:80 and port 5000",
                "http://127.0.0.1:[port]/mcp, localhost:[port] and port [port]",
            ),
            ("session 550e8400-e29b-41d4-a716-446655440000, run_9f8a7b6c, PID 41", "session [id], run_[id], PID [id]"),
            ("20261226_204447_a3f9c1 1798317887 msg_01XFDUDYJgAACzvnptvV7Yel", "[date] [id] msg_[id]"),
            (
                "in /tmp/tmpab_cdefg/notes.txt and /tmp/app-XyZabc.",
                "in /tmp/[temporary]/notes.txt and /tmp/[temporary].",
            ),
        ] {
            assert_eq!(mask(text), wanted);
        }
    }

    #[test]
    fn what_a_reviewer_needs_stays() {
        for text in [
            "Reads up to 2000 lines, 10000000 bytes or 2147483647 rows, in version 1.2.3.",
            "May send to https://api.cloud.test:8443/v2 with sha256 and base64encoded text.",
            "Identifies 5 files in /tmp/out; supports 20 of them.",
        ] {
            assert_eq!(mask(text), text);
        }
    }
}
