//! A text without the figures that may differ between two tries of one request.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

/// Figures that can only be a clock's or count tries.
static CLOCK: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)[0-9]+:[0-9]{2}:[0-9]{2}([.,][0-9]+)?|\b1[0-9]{9,}(\.[0-9]+)?|(try|attempt)[ :=#]{0,3}[0-9]+")
        .expect("a valid regex")
});

/// A text's words, without those that have a digit: a clock, a counter or an id may differ between tries.
pub fn steady_words(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|character: char| !character.is_alphanumeric() && character != '-');
    words.filter(|word| !word.is_empty() && !word.contains(|character: char| character.is_ascii_digit()))
}

pub fn without_clocks(text: &str) -> Cow<'_, str> {
    CLOCK.replace_all(text, "")
}
