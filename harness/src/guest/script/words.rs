//! A text as its words and numbers alone, which no wrapping, escaping or respelling changes.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::Regex;

use super::unwrapping::unwrapped;

static SYMBOL: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\p{S}").expect("a valid regex"));

/// In lower case, each between spaces, so that a search finds only whole ones.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Words(String);

impl Words {
    /// A number keeps its sign, and `5.0` is `5`. Scripts that have no spaces have a word for each character.
    pub fn of(text: &str) -> Self {
        let (mut words, mut rest, mut follows_word) = (String::from(" "), text, false);
        while let Some(first) = rest.chars().next() {
            let length = match number_length(rest).filter(|_| !follows_word) {
                Some(length) => {
                    words += &plain_number(&rest[..length]);
                    length
                }
                None if is_spelt(first) => {
                    let length = rest.find(|character| !is_spelt(character)).unwrap_or(rest.len());
                    words += &rest[..length].to_lowercase();
                    length
                }
                None if stands_alone(first) => {
                    words.push(first);
                    first.len_utf8()
                }
                None => {
                    (rest, follows_word) = (&rest[first.len_utf8()..], false);
                    continue;
                }
            };
            words.push(' ');
            (rest, follows_word) = (&rest[length..], !stands_alone(first));
        }
        Self(words)
    }

    pub fn of_unescaped(text: &str) -> Self {
        Self::of(&unwrapped(text).last().unwrap_or_default())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn is_empty(&self) -> bool {
        self.0.len() <= 1
    }

    pub fn each(&self) -> impl Iterator<Item = &str> {
        self.0.split_whitespace()
    }

    pub fn holds(&self, part: &Self) -> bool {
        self.0.contains(&part.0)
    }

    /// Two that follow each other share a space.
    pub fn count(&self, part: &Self) -> usize {
        let starts = self.0.match_indices(part.0.trim_end()).filter(|_| !part.is_empty());
        starts.filter(|(start, _)| self.0[*start..].starts_with(&part.0)).count()
    }

    pub fn followed_by(&self, next: &Self) -> Self {
        Self(format!("{}{}", self.0.trim_end(), next.0))
    }

    /// How often each word comes.
    pub fn tally(&self) -> HashMap<&str, usize> {
        let mut tally = HashMap::new();
        self.each().for_each(|word| *tally.entry(word).or_default() += 1);
        tally
    }
}

/// Chinese, Japanese and Korean begin here.
const FIRST_UNSPACED: char = '\u{2e80}';

fn is_spelt(character: char) -> bool {
    character.is_alphanumeric() && character < FIRST_UNSPACED
}

/// Such as an ideograph or an emoji. ASCII's symbols are what agents wrap a text in.
fn stands_alone(character: char) -> bool {
    // An escape such as Python's `\x85` is undone to a byte, which is then no character.
    let is_symbol = || character != char::REPLACEMENT_CHARACTER && SYMBOL.is_match(character.encode_utf8(&mut [0; 4]));
    !character.is_ascii() && !is_spelt(character) && (character.is_alphanumeric() || is_symbol())
}

/// Of the number that a text begins with, unless letters follow it, as they do in an id.
fn number_length(text: &str) -> Option<usize> {
    let after = |start: usize, marks: &[&str]| {
        let from = start + marks.iter().find(|mark| text[start..].starts_with(**mark))?.len();
        let digits = text[from..].bytes().take_while(u8::is_ascii_digit).count();
        (digits > 0).then_some(from + digits)
    };
    let whole = after(0, &["-", ""])?;
    let fraction = after(whole, &["."]).unwrap_or(whole);
    let end = after(fraction, &["e+", "e-", "E+", "E-", "e", "E"]).unwrap_or(fraction);
    (!text[end..].starts_with(is_spelt)).then_some(end)
}

/// A whole number keeps every digit, as an id of twenty is no float. Adding zero takes the sign off `-0.0`.
fn plain_number(number: &str) -> String {
    let as_float = number.contains(['.', 'e', 'E']).then(|| number.parse::<f64>().ok()).flatten();
    as_float.filter(|float| float.is_finite()).map_or(number.to_owned(), |float| (float + 0.0).to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spelling_goes_and_meaning_stays() {
        for (text, words) in [
            ("Result: “Sunny”, (really)!", " result sunny really "),
            ("工具：sunny。", " 工 具 sunny "),
            ("is -40, not 40.0 or 4e1", " is -40 not 40 or 40 "),
            ("2024-05-13 item-3 3fa9 1e-07", " 2024 05 13 item 3 3fa9 0.0000001 "),
            ("✅ größe", " ✅ größe "),
            ("[]", " "),
        ] {
            assert_eq!(Words::of(text).as_str(), words);
        }
        assert_eq!(Words::of("go go, gone go").count(&Words::of("Go")), 3);
    }
}
