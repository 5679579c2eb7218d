//! Whether a call's own result reached the model. Agents wrap, cut and rewrite what they pass on, so a part of it
//! will do, but only a part that tells it from the call's arguments, the prompt and the other results.

use serde_json::Value;

use super::unwrapping::unwrapped;
use super::words::Words;
use crate::protocol::mcp::ToolResult;

/// Of a text that was cut, this much of its beginning or end counts.
const EDGE_CHARS: usize = 10;
/// From its middle it takes more, as common words could pass for it.
const MIDDLE_CHARS: usize = 24;
/// Only this much of a large result is compared at each end.
const MAX_COMPARED_BYTES: usize = 64 << 10;
const MAX_COMPARED_VALUES: usize = 1024;
const MAX_REMEMBERED: usize = 16;

fn ends(text: &str) -> String {
    if text.len() <= 2 * MAX_COMPARED_BYTES {
        return text.to_owned();
    }
    let (head, tail) =
        (text.floor_char_boundary(MAX_COMPARED_BYTES), text.ceil_char_boundary(text.len() - MAX_COMPARED_BYTES));
    format!("{} {}", &text[..head], &text[tail..])
}

/// What the model was told, in each form that unescaping gives.
pub struct Heard {
    texts: Vec<String>,
    pub words: Vec<Words>,
}

impl Heard {
    pub fn new(text: &str) -> Self {
        let texts: Vec<String> = unwrapped(text).collect();
        Self { words: texts.iter().map(|form| Words::of(form)).collect(), texts }
    }
}

/// One text of a result, or its structured content.
#[derive(Clone, PartialEq)]
pub struct Piece {
    /// For a text of punctuation alone, such as `[]`.
    bare: String,
    pub words: Words,
    /// The values in it, if it is JSON, which an agent may write out in any order or format.
    values: Vec<Leaf>,
}

#[derive(Clone, PartialEq)]
struct Leaf {
    /// An item of a list has none.
    key: Option<Words>,
    value: Words,
}

fn add_leaves(value: &Value, key: Option<&str>, leaves: &mut Vec<Leaf>) {
    match value {
        _ if leaves.len() >= MAX_COMPARED_VALUES => {}
        Value::Null => {}
        Value::Array(items) => items.iter().for_each(|item| add_leaves(item, None, leaves)),
        Value::Object(members) => members.iter().for_each(|(key, member)| add_leaves(member, Some(key), leaves)),
        leaf => {
            let value =
                leaf.as_str().map_or_else(|| Words::of(&leaf.to_string()), |text| Words::of_unescaped(&ends(text)));
            leaves.extend((!value.is_empty()).then(|| Leaf { key: key.map(Words::of), value }));
        }
    }
}

impl Piece {
    pub fn of_text(text: &str) -> Self {
        Self::new(text, serde_json::from_str(text).ok().as_ref())
    }

    /// Nothing, if it holds no value.
    pub fn of_structure(structured: &Value) -> Option<Self> {
        Some(Self::new(&structured.to_string(), Some(structured))).filter(|piece| !piece.values.is_empty())
    }

    fn new(text: &str, json: Option<&Value>) -> Self {
        let mut values = Vec::new();
        json.inspect(|json| add_leaves(json, None, &mut values));
        let words = Words::of_unescaped(text);
        Self { bare: if words.is_empty() { text.trim().to_owned() } else { String::new() }, words, values }
    }

    /// `rivals` are the texts that could pass for it.
    pub fn is_whole_in(&self, heard: &Heard, rivals: &[&Words]) -> bool {
        if self.words.is_empty() {
            return heard.texts.iter().any(|form| form.contains(&self.bare));
        }
        heard.words.iter().any(|told| told.holds(&self.words) || self.has_values_in(told, rivals))
    }

    /// Where a rival has the same values, only their keys and their order tell the two apart.
    fn has_values_in(&self, told: &Words, rivals: &[&Words]) -> bool {
        let has_all = |text: &Words| self.values.iter().all(|leaf| text.holds(&leaf.value));
        if self.values.is_empty() || !has_all(told) {
            return false;
        }
        let mut rest = told.as_str();
        let is_in_place = |leaf: &Leaf| match leaf.key.as_ref().filter(|key| told.holds(key)) {
            Some(key) => told.holds(&key.followed_by(&leaf.value)),
            None => rest
                .find(leaf.value.as_str())
                .map(|start| rest = &rest[start + leaf.value.as_str().len() - 1..])
                .is_some(),
        };
        !rivals.iter().any(|rival| has_all(rival)) || self.values.iter().all(is_in_place)
    }

    fn is_partly_in(&self, heard: &Heard, rivals: &[&Words]) -> bool {
        let is_own = |fragment: &&str| !rivals.iter().any(|rival| rival.as_str().contains(fragment));
        let is_heard = |fragment: &str| heard.words.iter().any(|told| told.as_str().contains(fragment));
        let mut middles = Vec::new();
        for text in [&self.words].into_iter().chain(self.values.iter().map(|leaf| &leaf.value)).map(Words::as_str) {
            let cuts: Vec<usize> = text.char_indices().map(|(start, _)| start).chain([text.len()]).collect();
            if cuts.len() <= EDGE_CHARS + 2 {
                continue;
            }
            // The longest beginning and end that were heard. Each has a space at its outer edge.
            let (for_start, for_end) = (&cuts[EDGE_CHARS + 1..], &cuts[..cuts.len() - EDGE_CHARS - 1]);
            let start =
                for_start[..for_start.partition_point(|cut| is_heard(&text[..*cut]))].last().map(|cut| &text[..*cut]);
            let end = for_end.get(for_end.partition_point(|cut| !is_heard(&text[*cut..]))).map(|cut| &text[*cut..]);
            if [start, end].iter().flatten().any(is_own) {
                return true;
            }
            let windows = cuts.windows(MIDDLE_CHARS + 1).step_by(MIDDLE_CHARS / 2);
            middles.extend(windows.map(|window| &text[window[0]..window[MIDDLE_CHARS]]));
        }
        let Ok(finder) = aho_corasick::AhoCorasick::new(&middles) else { return false };
        let found = heard.words.iter().flat_map(|told| finder.find_iter(told.as_str()));
        found.map(|found| middles[found.pattern().as_usize()]).take(MAX_COMPARED_VALUES).any(|middle| is_own(&middle))
    }
}

/// The texts of one result, any of which may be what an agent passes on.
#[derive(Clone, PartialEq)]
pub struct ResultPieces(Vec<Piece>);

impl ResultPieces {
    pub fn of(result: &ToolResult) -> Self {
        let texts = result.texts.iter().filter(|text| !text.trim().is_empty());
        let of_text = |text: &String| Piece::new(&ends(text), serde_json::from_str(text).ok().as_ref());
        Self(texts.map(of_text).chain(result.structured.as_ref().and_then(Piece::of_structure)).collect())
    }

    pub fn has_text(&self) -> bool {
        !self.0.is_empty()
    }
}

/// The latest results, each with the tool and the arguments of its call.
#[derive(Default)]
pub struct RecentResults(Vec<(ResultPieces, String)>);

impl RecentResults {
    /// Says whether another call gave the same result, so that nothing can show a mix-up of the two.
    pub fn add(&mut self, result: ResultPieces, call: String) -> bool {
        let twin = self.0.iter().position(|(known, _)| *known == result).map(|twin| self.0.remove(twin));
        let is_ambiguous = result.has_text() && twin.is_some_and(|(_, twins_call)| twins_call != call);
        self.0.push((result, call));
        self.0.drain(..self.0.len().saturating_sub(MAX_REMEMBERED));
        is_ambiguous
    }

    /// `asked` are the texts that the agent had before the result: the arguments and the prompt.
    pub fn is_forwarded(&self, own: &ResultPieces, told: &str, asked: &[Words]) -> bool {
        let others = || self.0.iter().filter(|(other, _)| other != own).flat_map(|(other, _)| &other.0);
        let mut heard = Heard::new(&ends(told));
        // `ok` is in `not ok`, so where the whole of that other result is there, it does not count for this one.
        let encloses_own = |other: &&Piece| {
            let is_within = |piece: &Piece| other.words != piece.words && other.words.holds(&piece.words);
            other.values.is_empty() && own.0.iter().all(is_within)
        };
        for other in others().filter(encloses_own) {
            heard.words.iter_mut().for_each(|told| *told = told.without_one(&other.words));
        }
        // A result that only repeats what was asked has nothing else of its own.
        let is_more_than = |asked: &&Words| !own.0.iter().all(|piece| asked.holds(&piece.words));
        let rivals: Vec<&Words> = others().map(|other| &other.words).chain(asked.iter().filter(is_more_than)).collect();
        own.0.iter().any(|piece| piece.is_whole_in(&heard, &rivals) || piece.is_partly_in(&heard, &rivals))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn pieces(text: &str) -> ResultPieces {
        ResultPieces::of(&ToolResult { texts: vec![text.to_owned()], ..ToolResult::default() })
    }

    #[test]
    fn allows_for_what_agents_do_to_a_result() {
        let long: String = (0..20_000).map(|line| format!("line {line} of the log\n")).collect();
        let cases = [
            ("buy milk", r#"<tool>{"result": "buy milk"}</tool>"#, true),
            ("größe\n5", r#""gr\u00f6\u00dfe\n5""#, true),
            (r#"{"b": true, "a": 7}"#, "{'a': 7, 'b': True}", true),
            ("sunny", "结果：“sunny”。", true),
            ("5.0", r#"{"result":5}"#, true),
            (&long, "line 0 of the log\nli… [truncated]", true),
            (&long, "[truncated] line 19999 of the log", true),
            ("[]", r#"{"result": "[]"}"#, true),
            ("[]", "", false),
            ("0", "", false),
            ("5", "error 500", false),
            ("40", "-40", false),
            ("buy milk", "All done.", false),
            (&long, "[object Object]", false),
            ("The file was written successfully to disk", "Tool ran successfully.", false),
        ];
        assert!(!pieces(" ").has_text());
        for (result, told, expected) in cases {
            assert_eq!(RecentResults::default().is_forwarded(&pieces(result), told, &[]), expected, "{told}");
        }
    }

    #[test]
    fn structured_content_counts_in_place_of_the_text() {
        let result = ToolResult {
            texts: vec!["Done".to_owned()],
            structured: Some(json!({ "n": 17 })),
            ..ToolResult::default()
        };
        assert!(RecentResults::default().is_forwarded(&ResultPieces::of(&result), r#"{"n":17}"#, &[]));
        assert!(!RecentResults::default().is_forwarded(&ResultPieces::of(&result), r#"{"n":18}"#, &[]));
    }

    #[test]
    fn only_what_is_its_own_counts() {
        let (paris, rome) = ("The weather in Paris is fair", "The weather in Rome is wet");
        let (there, back) = (r#"{"from": "Oslo", "to": "Rome"}"#, r#"{"from": "Rome", "to": "Oslo"}"#);
        let arguments = r#"{"city": "San Francisco"}"#;
        for (own, other, told, expected) in [
            (paris, rome, rome, false),
            (paris, rome, "The weather in Rome… [cut]", false),
            (paris, rome, "The weather in Par…", true),
            (&format!("{paris}. {rome}"), paris, paris, false),
            ("The balance is 40", "The balance is -40", "The balance is -40", false),
            (there, back, back, false),
            (there, back, "to: Rome\nfrom: Oslo", true),
            ("[1, 2]", "[2, 1]", "2\n1", false),
            ("ok", "not ok", "not ok", false),
            ("ok", "not ok", "1: not ok, 2: ok", true),
            (r#"{"city": "San Francisco", "degrees": 17}"#, "", arguments, false),
            ("San Francisco", "", "San Francisco", true),
        ] {
            let mut recent = RecentResults::default();
            [other, own].into_iter().for_each(|text| assert!(!recent.add(pieces(text), text.to_owned())));
            assert_eq!(
                recent.is_forwarded(&pieces(own), told, &[Words::of(arguments)]),
                expected,
                "{own}, told {told}"
            );
        }
    }

    #[test]
    fn two_calls_with_one_result_are_ambiguous() {
        let mut recent = RecentResults::default();
        assert_eq!(["a", "a", "b"].map(|call| recent.add(pieces("ok"), call.to_owned())), [false, false, true]);
    }
}
