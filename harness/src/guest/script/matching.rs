//! Matches on content. Only their outcomes become events.

use std::sync::LazyLock;

use anyhow::Result;
use regex::{Captures as Groups, Regex};
use serde_json::Value;

use super::player::Player;
use crate::contract::template::Scope;
use crate::contract::{Captures, EventKind, Matcher, ResultExpect, Side, TextExpect};

/// How many times an agent may have wrapped a result in a string.
const MAX_WRAPPINGS: usize = 4;

static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?:\\u[0-9a-fA-F]{4}){1,2}|\\["'\\/nrt]|&(?:lt|gt|amp|quot|apos|#39|#x27);"#).expect("a valid regex")
});

/// A result, as one side saw it.
pub struct Text {
    pub side: Side,
    pub text: String,
    pub structured: Option<Value>,
    /// What came with it, in which `lacks` looks too.
    pub surroundings: String,
}

impl Text {
    pub fn of_output(text: String) -> Self {
        Self { side: Side::Output, text, structured: None, surroundings: String::new() }
    }

    pub fn of_model(text: String) -> Self {
        Self { side: Side::Model, ..Self::of_output(text) }
    }

    fn holds(&self, needle: &str) -> bool {
        self.is_in(&self.text, needle)
            || self.structured.iter().any(|structured| self.is_in(&structured.to_string(), needle))
    }

    fn is_in(&self, text: &str, needle: &str) -> bool {
        match self.side {
            Side::Output | Side::Stderr => text.contains(needle),
            Side::Server => unwrapped(text).any(|form| form.contains(needle)),
            // An agent may have parsed the result and written it out again.
            Side::Model => {
                unwrapped(text).any(|form| form.contains(needle) || respelt(&form).contains(&respelt(needle)))
            }
        }
    }

    /// What is wrong with the text by one matcher, if anything.
    pub fn unmet(&self, matcher: Matcher, expect: &TextExpect, scope: &Scope) -> Result<Option<String>> {
        let templates = match matcher {
            Matcher::Contains => &expect.contains[..],
            Matcher::Lacks => &expect.lacks,
            _ => expect.matches.as_slice(),
        };
        for template in templates {
            let wanted = scope.render_filled(template)?;
            let (problem, within) = match matcher {
                Matcher::Contains if !self.holds(&wanted) => (format!("no {wanted:?}"), &self.text),
                Matcher::Lacks if self.holds(&wanted) => (format!("found {wanted:?}"), &self.text),
                Matcher::Lacks if self.is_in(&self.surroundings, &wanted) => {
                    (format!("found {wanted:?}"), &self.surroundings)
                }
                Matcher::Matches if !Regex::new(&wanted)?.is_match(&self.text) => {
                    (format!("no match for {wanted}"), &self.text)
                }
                _ => continue,
            };
            return Ok(Some(format!("{problem} in: {within}")));
        }
        Ok(None)
    }

    /// The same, by every matcher.
    pub fn first_unmet(&self, expect: &TextExpect, scope: &Scope) -> Result<Option<String>> {
        expect.matchers().find_map(|matcher| self.unmet(matcher, expect, scope).transpose()).transpose()
    }
}

/// A text, and what each round of unescaping makes of it.
pub fn unwrapped(text: &str) -> impl Iterator<Item = String> + use<> {
    let unescape = |found: &Groups| match &found[0] {
        "&lt;" => "<".to_owned(),
        "&gt;" => ">".to_owned(),
        "&amp;" => "&".to_owned(),
        "&quot;" => "\"".to_owned(),
        "&apos;" | "&#39;" | "&#x27;" | "\\'" => "'".to_owned(),
        escape => serde_json::from_str(&format!("\"{escape}\"")).unwrap_or_else(|_| escape.to_owned()),
    };
    let next = move |text: &String| ESCAPE.is_match(text).then(|| ESCAPE.replace_all(text, unescape).into_owned());
    std::iter::successors(Some(text.to_owned()), next).take(1 + MAX_WRAPPINGS)
}

/// Without the differences between writers of JSON: the kind of quote, and space after punctuation.
fn respelt(text: &str) -> String {
    let mut after_punctuation = false;
    let is_kept = |character: &char| {
        let is_padding = after_punctuation && character.is_whitespace();
        after_punctuation = is_padding || ":,[{".contains(*character);
        !is_padding
    };
    text.chars().filter(is_kept).map(|character| if character == '\'' { '"' } else { character }).collect()
}

/// Every string and number in a value, as text.
pub fn leaves(value: &Value) -> Vec<String> {
    match value {
        Value::Null => Vec::new(),
        Value::String(text) => vec![text.clone()],
        Value::Array(items) => items.iter().flat_map(leaves).collect(),
        Value::Object(map) => map.values().flat_map(leaves).collect(),
        other => vec![other.to_string()],
    }
}

impl Player<'_, '_> {
    pub fn record_match(&self, part: usize, check: Matcher, side: Side, unmet: Option<String>) {
        let event = EventKind::Checked { part: Some(self.step.part(part)), check, held: unmet.is_none(), side };
        self.event_with(event, &unmet.unwrap_or_default());
    }

    /// `contains` and `lacks` apply to every text, the rest to the first. Says whether every value was captured.
    pub fn match_result(&mut self, part: usize, expect: &ResultExpect, texts: &[Text]) -> bool {
        for matcher in expect.text.matchers() {
            let texts = if matcher == Matcher::Matches { &texts[..1] } else { texts };
            let problem = |text: &Text| {
                text.unmet(matcher, &expect.text, &self.scope).unwrap_or_else(|error| Some(format!("{error:#}")))
            };
            let (side, unmet) = texts
                .iter()
                .find_map(|text| Some((text.side, Some(problem(text)?))))
                .unwrap_or((texts[texts.len() - 1].side, None));
            self.record_match(part, matcher, side, unmet);
        }
        expect.capture.is_empty() || self.capture(part, &expect.capture, &texts[0])
    }

    fn capture(&mut self, part: usize, captures: &Captures, result: &Text) -> bool {
        // Servers often wrap a JSON text as `{"result": TEXT}`, so the text gets its turn too.
        let of_text = serde_json::from_str(&result.text).unwrap_or_else(|_| result.text.clone().into());
        let captured = match result.structured.as_ref().map(|structured| self.scope.capture(captures, structured)) {
            Some(Ok(())) => Ok(()),
            _ => self.scope.capture(captures, &of_text),
        };
        if self.is_main() {
            self.script.scope.borrow_mut().clone_from(&self.scope);
        }
        let unmet = captured.as_ref().err().map(|problem| format!("{problem} in: {}", result.text));
        self.record_match(part, Matcher::Capture, result.side, unmet);
        captured.is_ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_model_side_allows_for_wrapping() {
        let result = r#"{"status": "pending", "data": "<é>\n"}"#;
        let told = Text::of_model;
        let twice = Value::from(Value::from(result).to_string()).to_string();
        for text in [
            twice,
            result.replace('<', "\\u003c").replace('é', "\\u00e9"),
            result.replace('<', "&lt;").replace(": ", ":"),
        ] {
            assert!(told(text.clone()).holds(r#""status": "pending""#) && told(text.clone()).holds("<é>\n"), "{text}");
            assert!(!told(text).holds("pen ding"));
        }
    }
}
