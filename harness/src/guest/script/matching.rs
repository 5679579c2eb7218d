//! Matches on content. Only their outcomes become events.

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use serde_json_path::JsonPath;

use super::player::Player;
use super::unwrapping::unwrapped;
use crate::contract::template::Scope;
use crate::contract::{Captures, EventKind, FreeForm, Matcher, ResultExpect, Side, TextExpect};
use crate::guest::record::text_check::{Medium, TextCheck, templates};
use crate::plumbing::json::is_same;
use crate::protocol::model::Attachment;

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

    /// Where JSONPaths start. Servers often wrap a JSON text as `{"result": TEXT}`, so the text gets its turn too.
    fn documents(&self) -> impl Iterator<Item = Value> {
        let of_text = serde_json::from_str(&self.text).unwrap_or_else(|_| self.text.clone().into());
        self.structured.clone().into_iter().chain([of_text])
    }

    fn has(&self, check: &TextCheck, text: &str) -> bool {
        // An agent may have parsed the result and written it out again.
        let may_be_respelt = self.side == Side::Model && check.matcher != Matcher::Matches;
        check.is_found_in(text.as_bytes())
            || may_be_respelt && unwrapped(text).any(|form| respelt(&form).contains(&respelt(&check.wanted)))
    }

    /// What is wrong with the text by one matcher, if anything. An error is a template that gives nothing to look for.
    pub fn unmet(&self, matcher: Matcher, expect: &TextExpect, scope: &Scope) -> Result<Option<String>> {
        let medium = if matches!(self.side, Side::Output | Side::Stderr) { Medium::Output } else { Medium::Message };
        let structured = self.structured.as_ref().filter(|_| matcher != Matcher::Matches);
        for template in templates(matcher, expect) {
            let check = TextCheck::new(matcher, template, scope, medium)?;
            let is_in_result =
                self.has(&check, &self.text) || structured.is_some_and(|value| self.has(&check, &value.to_string()));
            let is_beside = !is_in_result && matcher == Matcher::Lacks && self.has(&check, &self.surroundings);
            if let Some(problem) = check.problem(is_in_result || is_beside) {
                return Ok(Some(format!("{problem} in: {}", if is_beside { &self.surroundings } else { &self.text })));
            }
        }
        Ok(None)
    }

    /// The same, by every matcher.
    pub fn first_unmet(&self, expect: &TextExpect, scope: &Scope) -> Result<Option<String>> {
        expect.matchers().find_map(|matcher| self.unmet(matcher, expect, scope).transpose()).transpose()
    }
}

/// A check that cannot be made does not hold.
pub fn or_error(unmet: Result<Option<String>>) -> Option<String> {
    unmet.unwrap_or_else(|error| Some(format!("{error:#}")))
}

/// What attachments decode to, or their addresses, for `lacks`. A picture's bytes would hold any short word by chance.
pub fn readable<'a>(attachments: impl Iterator<Item = &'a Attachment>) -> String {
    let text_of = |Attachment { is_image, data, .. }: &Attachment| match BASE64_STANDARD
        .decode(data.split_once(";base64,").map_or(&data[..], |(_, encoded)| encoded))
    {
        Ok(bytes) if *is_image => String::from_utf8(bytes).unwrap_or_default(),
        Ok(bytes) => String::from_utf8_lossy(&bytes).into_owned(),
        Err(_) => data.clone(),
    };
    attachments.flat_map(|attachment| ["\n".to_owned(), text_of(attachment)]).collect()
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

/// A path that finds several values is compared as the list of them. Null stands for a field that is not there, too.
fn unmet_field(body: &Value, query: &str, wanted: &Value) -> Result<Option<String>> {
    let found = JsonPath::parse(query)?.query(body).all();
    let holds = match found[..] {
        [] => wanted.is_null(),
        [one] if is_same(one, wanted) => true,
        _ => is_same(&json!(found), wanted),
    };
    let shown = if found.is_empty() {
        "nothing".to_owned()
    } else {
        found.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ")
    };
    Ok((!holds).then(|| format!("{query} is {shown}, not {wanted}")))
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
            let problem = |text: &Text| or_error(text.unmet(matcher, &expect.text, &self.scope));
            let (side, unmet) = texts
                .iter()
                .find_map(|text| Some((text.side, Some(problem(text)?))))
                .unwrap_or((texts[texts.len() - 1].side, None));
            self.record_match(part, matcher, side, unmet);
        }
        if !expect.json.0.is_empty() {
            let unmet: Vec<_> =
                texts[0].documents().map(|own| or_error(self.unmet_fields(&expect.json, &own))).collect();
            // A field that must be absent is absent from a plain text too, so that text counts only if it is JSON.
            let holds = unmet[0].is_none()
                || unmet[unmet.len() - 1].is_none() && texts[0].text.trim_start().starts_with(['{', '[']);
            self.record_match(part, Matcher::Json, texts[0].side, unmet[0].clone().filter(|_| !holds));
        }
        expect.capture.is_empty() || self.capture(part, &expect.capture, &texts[0])
    }

    /// What is wrong with the first of the values that is not as `wanted` says, by JSONPath.
    pub fn unmet_fields(&self, wanted: &FreeForm, document: &Value) -> Result<Option<String>> {
        let wanted = self.scope.render_json(&json!(wanted))?;
        let mut fields = wanted.as_object().into_iter().flatten();
        fields.find_map(|(query, wanted)| unmet_field(document, query, wanted).transpose()).transpose()
    }

    fn capture(&mut self, part: usize, captures: &Captures, result: &Text) -> bool {
        let mut captured = Ok(());
        for document in result.documents() {
            captured = self.scope.capture(captures, &document);
            if captured.is_ok() {
                break;
            }
        }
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
        let holds = |told: &str, wanted: &str| {
            let expect = TextExpect { contains: vec![wanted.to_owned()], ..TextExpect::default() };
            Text::of_model(told.to_owned()).first_unmet(&expect, &Scope::default()).unwrap().is_none()
        };
        let twice = Value::from(Value::from(result).to_string()).to_string();
        for text in [
            twice,
            result.replace('<', "\\u003c").replace('é', "\\u00e9"),
            result.replace('<', "&lt;").replace(": ", ":"),
        ] {
            assert!(holds(&text, r#""status": "pending""#) && holds(&text, "<é>\n"), "{text}");
            assert!(!holds(&text, "pen ding"));
        }
    }
}
