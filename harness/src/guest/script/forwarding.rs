//! Whether something of a call's own result reached the model. Agents wrap, cut and rewrite what they pass on.

use serde_json::Value;

use super::matching::{leaves, unwrapped};
use crate::protocol::mcp::ToolResult;

/// Of a text that was cut, this much of its beginning or end counts.
const EDGE_CHARS: usize = 10;
/// From its middle it takes more, as common words could pass for it.
const MIDDLE_CHARS: usize = 24;
/// Only this much of a large result is compared at each end.
const MAX_COMPARED_BYTES: usize = 64 << 10;
const MAX_REMEMBERED: usize = 16;

/// A text's words in lower case, each between spaces, which no wrapping or escaping changes.
fn words(text: &str) -> String {
    let is_separator =
        |character: char| character.is_whitespace() || character.is_ascii_punctuation() || character.is_control();
    text.split(is_separator)
        .filter(|word| !word.is_empty())
        .fold(" ".to_owned(), |all, word| all + &word.to_lowercase() + " ")
}

fn ends(text: &str) -> String {
    if text.len() <= 2 * MAX_COMPARED_BYTES {
        return text.to_owned();
    }
    let (head, tail) =
        (text.floor_char_boundary(MAX_COMPARED_BYTES), text.ceil_char_boundary(text.len() - MAX_COMPARED_BYTES));
    format!("{} {}", &text[..head], &text[tail..])
}

/// What the model was told, in each form that unescaping gives.
struct Told {
    forms: Vec<String>,
    words: Vec<String>,
}

/// The texts of one result, any of which may be what an agent passes on.
#[derive(Clone, PartialEq)]
pub struct Gist(Vec<Piece>);

#[derive(Clone, PartialEq)]
struct Piece {
    /// For a text of punctuation alone, such as `[]`.
    bare: String,
    words: String,
    /// The values in it, if it is JSON, which an agent may write out in any order or format.
    values: Vec<String>,
}

impl Piece {
    fn new(text: &str, json: Option<&Value>) -> Self {
        let values = json
            .map(leaves)
            .unwrap_or_default()
            .into_iter()
            .take(MAX_COMPARED_BYTES / 64)
            .map(|value| words(&ends(&value)));
        let text = ends(text);
        let plain = unwrapped(&text).last().unwrap_or_default();
        Self {
            bare: text.trim().to_owned(),
            words: words(&plain),
            values: values.filter(|value| value != " ").collect(),
        }
    }

    fn is_whole_in(&self, told: &Told) -> bool {
        if self.words == " " {
            return told.forms.iter().any(|form| form.contains(&self.bare));
        }
        let has_values =
            |told: &String| !self.values.is_empty() && self.values.iter().all(|value| told.contains(value));
        told.words.iter().any(|told| told.contains(&self.words) || has_values(told))
    }

    fn is_partly_in(&self, told: &Told) -> bool {
        let mut fragments = Vec::new();
        for text in [&self.words].into_iter().chain(&self.values) {
            let starts: Vec<usize> = text.char_indices().map(|(start, _)| start).collect();
            if starts.len() > EDGE_CHARS + 1 {
                fragments.extend([&text[..starts[EDGE_CHARS + 1]], &text[starts[starts.len() - EDGE_CHARS - 1]..]]);
            }
            fragments.extend(
                starts
                    .windows(MIDDLE_CHARS + 1)
                    .step_by(MIDDLE_CHARS / 2)
                    .map(|window| &text[window[0]..window[MIDDLE_CHARS]]),
            );
        }
        let finder = aho_corasick::AhoCorasick::new(fragments);
        finder.is_ok_and(|finder| told.words.iter().any(|told| finder.is_match(told)))
    }
}

impl Gist {
    pub fn of(result: &ToolResult) -> Self {
        let texts = result.texts.iter().filter(|text| !text.trim().is_empty());
        let of_text = |text: &String| Piece::new(text, serde_json::from_str(text).ok().as_ref());
        let structured = result.structured.iter().filter(|value| leaves(value).iter().any(|leaf| !leaf.is_empty()));
        Self(texts.map(of_text).chain(structured.map(|value| Piece::new(&value.to_string(), Some(value)))).collect())
    }

    fn is_whole_in(&self, told: &Told) -> bool {
        self.0.iter().any(|piece| piece.is_whole_in(told))
    }

    pub fn has_text(&self) -> bool {
        !self.0.is_empty()
    }

    fn length(&self) -> usize {
        self.0.iter().map(|piece| piece.words.len()).max().unwrap_or(0)
    }
}

/// The latest results. Two can begin alike, so a part of one counts only if the whole of another is not there.
#[derive(Default)]
pub struct RecentResults(Vec<Gist>);

impl RecentResults {
    pub fn add(&mut self, gist: Gist) {
        self.0.retain(|known| *known != gist);
        self.0.push(gist);
        self.0.drain(..self.0.len().saturating_sub(MAX_REMEMBERED));
    }

    pub fn is_forwarded(&self, own: &Gist, told: &str) -> bool {
        let forms: Vec<String> = unwrapped(&ends(told)).collect();
        let told = Told { words: forms.iter().map(|form| words(form)).collect(), forms };
        // A short result can be in any text by chance, and one that is part of this result is no sign of a mix-up.
        let is_mistaken_for = |other: &Gist| {
            let is_within_own = other.0.iter().any(|piece| own.0.iter().any(|own| own.words.contains(&piece.words)));
            other.length() > EDGE_CHARS && !is_within_own && other.is_whole_in(&told)
        };
        own.is_whole_in(&told)
            || own.0.iter().any(|piece| piece.is_partly_in(&told)) && !self.0.iter().any(is_mistaken_for)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn gist(text: &str) -> Gist {
        Gist::of(&ToolResult { texts: vec![text.to_owned()], ..ToolResult::default() })
    }

    #[test]
    fn allows_for_what_agents_do_to_a_result() {
        let long: String = (0..20_000).map(|line| format!("line {line} of the log\n")).collect();
        let cases = [
            ("buy milk", r#"<tool>{"result": "buy milk"}</tool>"#, true),
            ("größe\n5", r#""gr\u00f6\u00dfe\n5""#, true),
            (r#"{"b": true, "a": 7}"#, "{'a': 7, 'b': True}", true),
            (&long, "line 0 of the log\nli… [truncated]", true),
            (&long, "[truncated] line 19999 of the log", true),
            ("[]", r#"{"result": "[]"}"#, true),
            ("[]", "", false),
            ("0", "", false),
            ("5", "error 500", false),
            ("buy milk", "All done.", false),
            (&long, "[object Object]", false),
            ("The file was written successfully to disk", "Tool ran successfully.", false),
        ];
        assert!(!gist(" ").has_text());
        for (result, told, expected) in cases {
            assert_eq!(RecentResults::default().is_forwarded(&gist(result), told), expected, "{told}");
        }
    }

    #[test]
    fn structured_content_counts_in_place_of_the_text() {
        let result = ToolResult {
            texts: vec!["Done".to_owned()],
            structured: Some(json!({ "n": 17 })),
            ..ToolResult::default()
        };
        assert!(RecentResults::default().is_forwarded(&Gist::of(&result), r#"{"n":17}"#));
        assert!(!RecentResults::default().is_forwarded(&Gist::of(&result), r#"{"n":18}"#));
    }

    #[test]
    fn another_result_that_begins_alike_does_not_count() {
        let (paris, rome) = ("The weather in Paris is fair", "The weather in Rome is wet");
        let mut recent = RecentResults::default();
        [paris, rome].map(gist).into_iter().for_each(|gist| recent.add(gist));
        assert!(!recent.is_forwarded(&gist(paris), rome));
        assert!(recent.is_forwarded(&gist(paris), "The weather in Par…"));
        let both = gist(&format!("{paris}. {rome}"));
        assert!(recent.is_forwarded(&both, paris));
    }
}
