//! Matches on content. Only their outcomes become events.

use std::sync::LazyLock;

use anyhow::Result;
use regex::{Captures as Groups, Regex};
use serde_json::Value;

use crate::contract::template::Scope;
use crate::contract::{Captures, EventKind, Matcher, Side, TextExpect};
use crate::guest::record::recorder::Recorder;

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
}

impl Text {
    fn holds(&self, needle: &str) -> bool {
        let structured = self.structured.iter().map(Value::to_string);
        let mut forms = [self.text.clone()].into_iter().chain(structured).flat_map(unwrapped);
        match self.side {
            Side::Output | Side::Stderr => self.text.contains(needle),
            Side::Server => forms.any(|form| form.contains(needle)),
            // An agent may have parsed the result and written it out again.
            Side::Model => forms.any(|form| form.contains(needle) || respelt(&form).contains(&respelt(needle))),
        }
    }
}

/// A text, and what each round of unescaping makes of it.
fn unwrapped(text: String) -> impl Iterator<Item = String> {
    let unescape = |found: &Groups| match &found[0] {
        "&lt;" => "<".to_owned(),
        "&gt;" => ">".to_owned(),
        "&amp;" => "&".to_owned(),
        "&quot;" => "\"".to_owned(),
        "&apos;" | "&#39;" | "&#x27;" | "\\'" => "'".to_owned(),
        escape => serde_json::from_str(&format!("\"{escape}\"")).unwrap_or_else(|_| escape.to_owned()),
    };
    let next = move |text: &String| ESCAPE.is_match(text).then(|| ESCAPE.replace_all(text, unescape).into_owned());
    std::iter::successors(Some(text), next).take(1 + MAX_WRAPPINGS)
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

/// Records each check. `contains` and `lacks` apply to every text, the rest to the first.
/// Says whether every value was captured.
pub fn apply(
    part: usize,
    expect: &TextExpect,
    captures: &Captures,
    texts: &[Text],
    scope: &mut Scope,
    recorder: &Recorder,
) -> Result<bool> {
    let record = |check: Matcher, unmet: Option<(&Text, String)>| {
        let side = unmet.as_ref().map_or(texts[texts.len() - 1].side, |(text, _)| text.side);
        let detail = unmet.as_ref().map(|(text, problem)| format!("{problem} in: {}", text.text));
        recorder.event_with(
            EventKind::Checked { part: Some(part), check, held: unmet.is_none(), side },
            &detail.unwrap_or_default(),
        );
    };
    for (check, templates, wanted, verb) in
        [(Matcher::Contains, &expect.contains, true, "no"), (Matcher::Lacks, &expect.lacks, false, "found")]
    {
        let needles = scope.render_all(templates)?;
        if !needles.is_empty() {
            let mut pairs = texts.iter().flat_map(|text| needles.iter().map(move |needle| (text, needle)));
            record(
                check,
                pairs
                    .find(|(text, needle)| text.holds(needle) != wanted)
                    .map(|(text, needle)| (text, format!("{verb} {needle:?}"))),
            );
        }
    }
    let first = &texts[0];
    if let Some(pattern) = &expect.matches {
        let pattern = scope.render(pattern)?;
        record(
            Matcher::Matches,
            (!Regex::new(&pattern)?.is_match(&first.text)).then(|| (first, format!("no match for {pattern}"))),
        );
    }
    if captures.is_empty() {
        return Ok(true);
    }
    // Servers often wrap a JSON text as `{"result": TEXT}`, so the text gets its turn too.
    let documents = first
        .structured
        .iter()
        .cloned()
        .chain([serde_json::from_str(&first.text).unwrap_or_else(|_| first.text.clone().into())]);
    let mut problem = None;
    for document in documents {
        problem = scope.capture(captures, &document).err();
        if problem.is_none() {
            break;
        }
    }
    record(Matcher::Capture, problem.as_ref().map(|problem| (first, problem.to_string())));
    Ok(problem.is_none())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_model_side_allows_for_wrapping() {
        let result = r#"{"status": "pending", "data": "<é>\n"}"#;
        let told = |text: String| Text { side: Side::Model, text, structured: None };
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
